if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    procstart_add_test(faults SOURCES unsupported.c ONCE NO_LIBRARY)
    return()
endif()

procstart_add_test(faults STATIC LIBRARIES rt SOURCES
    calls.c inject.c story.c sweep.c trial.c
    test-channel.c test-jobs.c test-pool.c test-start.c test-trial.c test-wait.c)

if(PROCSTART_PORTABLE)
    target_compile_definitions(test-faults PRIVATE TEST_PORTABLE)
endif()

# calls.c is the one list of what is wrapped. glibc adds 64 to some of the names.
check_symbol_exists(__GLIBC__ features.h PST_HAVE_GLIBC)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS calls.c)
set(pattern "^WRAP[A-Z_]*\\([^,]+, (LARGE\\()?([a-z0-9_]+)")
file(STRINGS calls.c lines REGEX ${pattern})
set(wrapped)
foreach(line IN LISTS lines)
    string(REGEX MATCH ${pattern} match "${line}")
    if(CMAKE_MATCH_1 AND PST_HAVE_GLIBC)
        list(APPEND wrapped ${CMAKE_MATCH_2}64)
    else()
        list(APPEND wrapped ${CMAKE_MATCH_2})
    endif()
endforeach()
list(TRANSFORM wrapped PREPEND -Wl,--wrap= OUTPUT_VARIABLE options)
target_link_options(test-faults PRIVATE ${options})

list(JOIN wrapped | wrapped)
add_test(NAME faults.complete
         COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:procstart_static>
                 -DWRAPPED=${wrapped} -P ${CMAKE_CURRENT_SOURCE_DIR}/complete.cmake)
set_tests_properties(faults.complete PROPERTIES LABELS tools)
