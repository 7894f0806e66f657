# The shared library, the static library and the procstart-host program.

include(CheckSymbolExists)
include(CMakePushCheckState)

set(folders platform src/config src/registry src/codec src/loop src/wire src/ipc src/start
    src/peer src/process src/pool src/pool/transport src/pool/nodes src/child)
if(WIN32)
    list(APPEND folders platform/windows)
elseif(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT PROCSTART_PORTABLE)
    list(APPEND folders platform/posix platform/posix/linux)
elseif(CMAKE_SYSTEM_NAME STREQUAL Linux)
    list(APPEND folders platform/posix platform/posix/portable platform/posix/portable/linux)
elseif(APPLE)
    list(APPEND folders platform/posix platform/posix/portable platform/posix/macos)
elseif(CMAKE_SYSTEM_NAME STREQUAL FreeBSD)
    list(APPEND folders platform/posix platform/posix/portable platform/posix/freebsd)
else()
    message(FATAL_ERROR "procstart supports Linux, Windows, macOS and FreeBSD, not ${CMAKE_SYSTEM_NAME}.")
endif()
list(TRANSFORM folders APPEND /*.c)
file(GLOB sources CONFIGURE_DEPENDS ${folders})
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND PROCSTART_PORTABLE) # Each OS has its own way to do these.
    list(APPEND sources platform/posix/linux/epoll.c platform/posix/linux/proc.c platform/posix/linux/threads.c)
endif()

set(features)
if(NOT WIN32)
    cmake_push_check_state(RESET)
    set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
    check_symbol_exists(posix_spawn_file_actions_addclosefrom_np spawn.h PST_HAVE_ADDCLOSEFROM)
    check_symbol_exists(on_exit stdlib.h PST_HAVE_ON_EXIT)
    cmake_pop_check_state()
    if(PST_HAVE_ADDCLOSEFROM AND NOT PROCSTART_PORTABLE)
        list(APPEND features PST_HAVE_ADDCLOSEFROM)
    endif()
    if(PST_HAVE_ON_EXIT)
        list(APPEND features PST_HAVE_ON_EXIT)
    endif()
endif()

# The library finds procstart-host from its own place, so that an installed tree can be moved.
if(WIN32)
    set(host_install_dir ${CMAKE_INSTALL_BINDIR})
    set(library_to_host .)
    set(system_libraries ws2_32 advapi32)
else()
    set(host_install_dir ${CMAKE_INSTALL_LIBEXECDIR})
    file(RELATIVE_PATH library_to_host ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR})
    set(system_libraries ${CMAKE_DL_LIBS} ${CMAKE_THREAD_LIBS_INIT})
    check_symbol_exists(shm_open sys/mman.h PST_HAVE_SHM_OPEN)
    if(NOT PST_HAVE_SHM_OPEN) # glibc before 2.34
        list(APPEND system_libraries rt)
    endif()
endif()

add_library(procstart_static STATIC ${sources})
if(NOT WIN32 AND CMAKE_BUILD_TYPE MATCHES "^(None|Debug)$")
    # With neither exports to mark nor link-time optimisation, one set of objects serves both.
    add_library(procstart SHARED $<TARGET_OBJECTS:procstart_static>)
    add_dependencies(procstart procstart_static)
else()
    add_library(procstart SHARED ${sources})
endif()
foreach(library procstart procstart_static)
    add_library(procstart::${library} ALIAS ${library})
    target_include_directories(${library}
        PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        PRIVATE ${PROJECT_SOURCE_DIR})
    target_compile_definitions(${library} PRIVATE
        PROCSTART_COMPILATION G_LOG_DOMAIN="procstart" PST_HOST_DIR="${library_to_host}" ${features})
    target_compile_features(${library} PUBLIC c_std_11)
    target_link_libraries(${library} PUBLIC PkgConfig::PROCSTART_GLIB PRIVATE ${system_libraries})
    if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
        # A child tells by the build id whether it runs the same build as its parent.
        target_link_options(${library} INTERFACE -Wl,--build-id=sha1)
    endif()
endforeach()

set_target_properties(procstart PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 DEFINE_SYMBOL "")
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    # now: a forked child must not enter the loader. nodelete: a thread and fork handlers stay.
    target_link_options(procstart PRIVATE -Wl,-z,now -Wl,-z,relro -Wl,-z,nodelete)
    # Every spawned child looks up each function that is called through the loader's tables.
    target_compile_options(procstart PRIVATE -fno-semantic-interposition -fno-plt)
endif()

# Inlining across the layers shortens a pool's path per item. The static library stays plain, for
# any compiler to link.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_EXECUTABLE_FORMAT STREQUAL ELF
   AND NOT CMAKE_CROSSCOMPILING AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    include(CheckIPOSupported)
    if(NOT DEFINED PST_HAVE_IPO)
        check_ipo_supported(RESULT supported LANGUAGES C)
        set(PST_HAVE_IPO ${supported} CACHE INTERNAL "")
    endif()
    set_target_properties(procstart PROPERTIES
                          INTERPROCEDURAL_OPTIMIZATION_RELEASE ${PST_HAVE_IPO}
                          INTERPROCEDURAL_OPTIMIZATION_RELWITHDEBINFO ${PST_HAVE_IPO})
endif()

target_compile_definitions(procstart_static PUBLIC PROCSTART_STATIC)
set_target_properties(procstart_static PROPERTIES POSITION_INDEPENDENT_CODE ON)
if(NOT PROCSTART_INSTALL)
    set_target_properties(procstart_static PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
if(NOT MSVC) # There procstart.lib is the import library.
    set_target_properties(procstart_static PROPERTIES OUTPUT_NAME procstart)
endif()

add_executable(procstart-host src/host/main.c)
target_include_directories(procstart-host PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(procstart-host PRIVATE procstart)
if(NOT WIN32) # In a build tree it is beside the library, wherever an outer project puts that.
    set_target_properties(procstart-host PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:procstart>)
endif()
