# procstart_find_glib([GLOBAL])
#
# Makes the target PkgConfig::PROCSTART_GLIB, and sets PROCSTART_GLIB_FOUND, or else
# PROCSTART_GLIB_PROBLEM. It asks pkg-config, and looks for the files under CMAKE_PREFIX_PATH. With
# Visual Studio the files come first, since a pkg-config there is mostly Perl's or MinGW's.
macro(procstart_find_glib)
    find_package(PkgConfig QUIET)
    set(_procstart_has_glib FALSE)
    if(MSVC)
        _procstart_find_glib_files(${ARGN})
        set(_procstart_has_glib ${PROCSTART_GLIB_FOUND})
    endif()
    if(PKG_CONFIG_FOUND AND NOT _procstart_has_glib)
        unset(PROCSTART_GLIB_FOUND)
        pkg_check_modules(PROCSTART_GLIB QUIET IMPORTED_TARGET ${ARGN} glib-2.0>=2.68)
        set(_procstart_has_glib ${PROCSTART_GLIB_FOUND})
    endif()
    if(NOT _procstart_has_glib)
        _procstart_find_glib_files(${ARGN})
    endif()
endmacro()

function(_procstart_find_glib_files)
    find_library(PROCSTART_GLIB_LIBRARY glib-2.0)
    get_filename_component(library_folder "${PROCSTART_GLIB_LIBRARY}" DIRECTORY)
    find_path(PROCSTART_GLIB_HEADER_DIR glib.h PATH_SUFFIXES glib-2.0)
    find_path(PROCSTART_GLIB_CONFIG_DIR glibconfig.h HINTS "${library_folder}"
              PATH_SUFFIXES glib-2.0/include lib/glib-2.0/include)

    set(minor 0)
    if(PROCSTART_GLIB_LIBRARY AND PROCSTART_GLIB_HEADER_DIR AND PROCSTART_GLIB_CONFIG_DIR)
        file(STRINGS "${PROCSTART_GLIB_CONFIG_DIR}/glibconfig.h" line REGEX "define GLIB_MINOR_VERSION")
        string(REGEX MATCH "[0-9]+" minor "${line}")
    endif()
    if(NOT minor GREATER_EQUAL 68)
        set(found "none")
        if(minor)
            set(found "only 2.${minor}, in ${library_folder}")
        endif()
        string(CONCAT problem "procstart needs GLib 2.68 or newer with its headers, and found ${found}. "
               "Install it, or set CMAKE_PREFIX_PATH to the folder that has its include and lib folders.")
        set(PROCSTART_GLIB_PROBLEM "${problem}" PARENT_SCOPE)
        set(PROCSTART_GLIB_FOUND FALSE PARENT_SCOPE)
        return()
    endif()

    set(headers "${PROCSTART_GLIB_HEADER_DIR}" "${PROCSTART_GLIB_CONFIG_DIR}")
    if(NOT TARGET PkgConfig::PROCSTART_GLIB)
        add_library(PkgConfig::PROCSTART_GLIB INTERFACE IMPORTED ${ARGN})
        set_target_properties(PkgConfig::PROCSTART_GLIB PROPERTIES
                              INTERFACE_INCLUDE_DIRECTORIES "${headers}"
                              INTERFACE_LINK_LIBRARIES "${PROCSTART_GLIB_LIBRARY}")
    endif()
    list(TRANSFORM headers PREPEND -I OUTPUT_VARIABLE flags)
    set(PROCSTART_GLIB_INCLUDE_DIRS "${headers}" PARENT_SCOPE)
    set(PROCSTART_GLIB_CFLAGS "${flags}" PARENT_SCOPE)
    set(PROCSTART_GLIB_FOUND TRUE PARENT_SCOPE)
endfunction()
