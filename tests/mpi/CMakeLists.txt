# The tests of procstart-mpi. The legs mpi, mpi-short and slurm of scripts/matrix run them, as the
# configuration "mpi", which a plain run of CTest leaves out. Each MPI gets a helper of its own here,
# so that one build of the library serves both.
procstart_add_test(launchers ONCE STATIC SOURCES test-launchers.c ${PROJECT_SOURCE_DIR}/src/mpi/environment.c)

find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT TARGET procstart-mpi OR NOT PROCSTART_EXAMPLES OR NOT Python3_FOUND OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    return()
endif()
pkg_check_modules(TEST_openmpi QUIET IMPORTED_TARGET ompi-c)
pkg_check_modules(TEST_mpich QUIET IMPORTED_TARGET mpich)

add_executable(mpi-job EXCLUDE_FROM_ALL job.c)
target_link_libraries(mpi-job PRIVATE procstart)
add_custom_target(mpi-tests DEPENDS mpi-job checksum procstart procstart_static procstart-host procstart-mpi)

# add_mpi_test(<label> <family> <script> [<command before it>...])
function(add_mpi_test label family script)
    set(name ${label}-${script}-${family})
    add_test(NAME ${name} CONFIGURATIONS mpi
             COMMAND ${ARGN} ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${script}.py)
    set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 900 SKIP_RETURN_CODE 77 ENVIRONMENT
        "MPI_FAMILY=${family};EXAMPLES_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/examples")
endfunction()

get_target_property(helper_sources procstart_mpi SOURCES)
get_target_property(helper_definitions procstart_mpi COMPILE_DEFINITIONS)
foreach(family openmpi mpich)
    if(NOT TEST_${family}_FOUND)
        continue()
    endif()
    add_library(mpi-objects-${family} OBJECT EXCLUDE_FROM_ALL ${helper_sources})
    target_include_directories(mpi-objects-${family} PUBLIC ${PROJECT_SOURCE_DIR})
    target_compile_definitions(mpi-objects-${family} PRIVATE ${helper_definitions})
    target_link_libraries(mpi-objects-${family} PUBLIC procstart_static PkgConfig::TEST_${family})
    add_executable(procstart-mpi-${family} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/mpi/main.c)
    add_executable(mpi-rogue-${family} EXCLUDE_FROM_ALL rogue.c)
    foreach(program procstart-mpi-${family} mpi-rogue-${family})
        target_link_libraries(${program} PRIVATE mpi-objects-${family})
        add_dependencies(mpi-tests ${program})
    endforeach()

    add_mpi_test(mpi-short ${family} job)
    foreach(script job helper network builds)
        add_mpi_test(mpi ${family} ${script} ${PROJECT_SOURCE_DIR}/scripts/with-nodes)
    endforeach()
    # The library's own tests, with the real helper in place of their stand-in.
    foreach(run nodes.spawn nodes.forkserver pool-nodes.spawn)
        string(REPLACE . ";" words ${run})
        list(POP_FRONT words program method)
        add_test(NAME mpi-${family}-${run} CONFIGURATIONS mpi
                 COMMAND ${PROJECT_SOURCE_DIR}/scripts/with-nodes mpiexec.${family} -n 3
                         $<TARGET_FILE:procstart-mpi-${family}> $<TARGET_FILE:test-${program}>)
        set_tests_properties(mpi-${family}-${run} PROPERTIES LABELS mpi TIMEOUT 900
                             ENVIRONMENT PROCSTART_METHOD=${method})
    endforeach()
    add_mpi_test(slurm ${family} slurm ${PROJECT_SOURCE_DIR}/scripts/with-nodes)
endforeach()
