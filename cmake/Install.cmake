# What `cmake --install` and CPack give. No installed file names the prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

install(TARGETS procstart procstart_static EXPORT procstart
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

file(RELATIVE_PATH host_to_library ${CMAKE_INSTALL_FULL_LIBEXECDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET procstart-host APPEND PROPERTY INSTALL_RPATH
             $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${host_to_library})
install(TARGETS procstart-host RUNTIME DESTINATION ${host_install_dir})

# find_package(procstart). A program that asks for one release works with every later one.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/procstart)
write_basic_package_version_file(procstartConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT procstart NAMESPACE procstart:: FILE procstartTargets.cmake DESTINATION ${package_dir})
install(FILES cmake/procstartConfig.cmake cmake/ProcstartGLib.cmake cmake/ProcstartMethodTests.cmake
              ${PROJECT_BINARY_DIR}/procstartConfigVersion.cmake
        DESTINATION ${package_dir})

# pkg-config
set(pc_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
if(CMAKE_SYSTEM_NAME STREQUAL FreeBSD) # Its pkgconf does not look under lib.
    set(pc_dir libdata/pkgconfig)
endif()
cmake_path(ABSOLUTE_PATH pc_dir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE pc_full_dir)
file(RELATIVE_PATH pc_to_libraries ${pc_full_dir} ${CMAKE_INSTALL_FULL_LIBDIR})
string(REGEX REPLACE "/$" "" pc_to_libraries ${pc_to_libraries})
file(RELATIVE_PATH pc_to_headers ${pc_full_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM system_libraries REPLACE "^([^-].*)" "-l\\1" OUTPUT_VARIABLE pc_private_libraries)
list(JOIN pc_private_libraries " " pc_private_libraries)
set(pc_link_options)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    set(pc_link_options -Wl,--build-id=sha1)
elseif(APPLE) # The library's install name starts with @rpath, so that the tree can be moved.
    set(pc_link_options "-Wl,-rpath,\${libdir}")
endif()
configure_file(cmake/procstart.pc.in procstart.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/procstart.pc DESTINATION ${pc_dir})

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_CONTACT "The procstart authors")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_PACKAGE_NAME libprocstart-dev)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "libglib2.0-dev (>= 2.68)")
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    include(CPack)
endif()
