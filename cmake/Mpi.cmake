# The procstart-mpi program, which is built if an MPI is found. Nothing else links MPI.

set(PROCSTART_MPI AUTO CACHE STRING "Build procstart-mpi: ON, OFF, or AUTO for when an MPI is found")
set_property(CACHE PROCSTART_MPI PROPERTY STRINGS AUTO ON OFF)

if(NOT PROCSTART_MPI)
    return()
elseif(NOT PROCSTART_MPI STREQUAL AUTO)
    if(WIN32)
        message(FATAL_ERROR "procstart-mpi does not run on Windows. Leave PROCSTART_MPI out.")
    endif()
    find_package(MPI 3.0 REQUIRED COMPONENTS C)
elseif(PROJECT_IS_TOP_LEVEL AND NOT WIN32 AND NOT CMAKE_CROSSCOMPILING)
    find_package(MPI 3.0 QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND OR WIN32)
    return()
endif()

# All but main(), for the tests to link as well.
file(GLOB mpi_sources CONFIGURE_DEPENDS src/mpi/*.c platform/posix/rank/*.c)
list(FILTER mpi_sources EXCLUDE REGEX /main.c$)
file(RELATIVE_PATH program_to_host ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR})
add_library(procstart_mpi OBJECT ${mpi_sources})
target_include_directories(procstart_mpi PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(procstart_mpi PRIVATE PST_HOST_DIR="${program_to_host}")
target_link_libraries(procstart_mpi PUBLIC procstart_static MPI::MPI_C)

add_executable(procstart-mpi src/mpi/main.c)
target_link_libraries(procstart-mpi PRIVATE procstart_mpi)
add_dependencies(procstart-mpi procstart-host)
# On a cluster MPI is seldom where the loader looks, and a launcher may not pass LD_LIBRARY_PATH on.
set_target_properties(procstart-mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                      RUNTIME_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:procstart-host>)
if(PROCSTART_INSTALL)
    install(TARGETS procstart-mpi)
endif()
