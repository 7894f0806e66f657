set(sources fixture.c test-backtraces.c test-deaths.c test-facts.c test-logs.c)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    list(APPEND sources test-cores.c)
endif()
procstart_add_test(insight SOURCES ${sources} LIBRARIES ${CMAKE_DL_LIBS})
if(NOT MSVC) # Wine's DbgHelp reads no later version.
    set_source_files_properties(fixture.c PROPERTIES COMPILE_OPTIONS -gdwarf-4)
endif()

pkg_check_modules(INSIGHT_SECCOMP QUIET IMPORTED_TARGET libseccomp)
if(INSIGHT_SECCOMP_FOUND)
    procstart_add_test(confined SOURCES test-confined.c LIBRARIES PkgConfig::INSIGHT_SECCOMP
                       DEFINITIONS MANUAL_PAGE="${PROJECT_SOURCE_DIR}/docs/debugging.md")
endif()
