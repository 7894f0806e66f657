foreach(build 1 2)
    add_library(registry-plugin-${build} MODULE plugin.c)
    target_compile_definitions(registry-plugin-${build} PRIVATE BUILD=${build})
    target_link_libraries(registry-plugin-${build} PRIVATE procstart)
    # The macros must hide their symbols by themselves.
    set_target_properties(registry-plugin-${build} PROPERTIES C_VISIBILITY_PRESET default)
endforeach()

# The system's Python comes first, since that is where a package manager puts cbor2.
set(python "")
if(NOT WIN32)
    find_program(REGISTRY_PYTHON python3 HINTS /usr/bin NO_CMAKE_FIND_ROOT_PATH)
    set(python ${REGISTRY_PYTHON})
endif()

set(shared checks.c everything.c record.c)
set(tests namesake.c test-bad-bytes.c test-bad-values.c test-definitions.c test-fields.c
          test-foreign.c test-format.c test-named.c test-refs.c test-round-trip.c test-stored.c)
if(CMAKE_SYSTEM_NAME STREQUAL Linux) # It limits its address space to what /proc says it has, and some more.
    list(APPEND tests test-memory.c)
endif()
if(NOT MSVC) # It sets the size of a stack through pthreads.
    list(APPEND tests test-depth.c)
endif()

procstart_add_test(registry ONCE SOURCES ${shared} ${tests}
    DEFINITIONS PYTHON="${python}" INTEROP="${CMAKE_CURRENT_SOURCE_DIR}/interop.py"
                INTEROP_RECORD="${CMAKE_CURRENT_SOURCE_DIR}/interop-record.py"
                FIRST_BUILD="$<TARGET_FILE:registry-plugin-1>"
                SECOND_BUILD="$<TARGET_FILE:registry-plugin-2>"
    LIBRARIES Threads::Threads ${CMAKE_DL_LIBS}
    DEPENDS registry-plugin-1 registry-plugin-2)
procstart_add_test(registry-interface ONCE STATIC SOURCES ${shared} test-interface.c)
procstart_add_test(registry-crossing SOURCES ${shared} test-crossing.c)
