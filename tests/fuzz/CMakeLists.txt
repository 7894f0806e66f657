option(PROCSTART_FUZZ "Build the libFuzzer target, which needs clang" OFF)
if(NOT PROCSTART_FUZZ)
    return()
endif()

# What is fuzzed is compiled again, with instrumentation. The static library gives the rest.
file(GLOB fuzzed CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/registry/*.c
     ${PROJECT_SOURCE_DIR}/src/codec/*.c)
add_executable(fuzz-messages messages.c ../registry/everything.c ../registry/record.c ${fuzzed}
               ${PROJECT_SOURCE_DIR}/src/wire/inbox.c)
target_include_directories(fuzz-messages PRIVATE ${PROJECT_SOURCE_DIR})
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz-messages PRIVATE ${sanitizers})
target_link_options(fuzz-messages PRIVATE ${sanitizers}
                    LINKER:--wrap=pst_link_read LINKER:--wrap=pst_link_claim)
target_link_libraries(fuzz-messages PRIVATE procstart_static)

set(PROCSTART_FUZZ_SECONDS 20 CACHE STRING "How long the test named fuzz runs")
set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus)
add_test(NAME fuzz COMMAND fuzz-messages -max_total_time=${PROCSTART_FUZZ_SECONDS} -max_len=4096
                           -timeout=10 -malloc_limit_mb=16 ${corpus})
set_tests_properties(fuzz PROPERTIES LABELS fuzz TIMEOUT 0
                     ENVIRONMENT "FUZZ_SEEDS=${corpus};G_SLICE=always-malloc;G_DEBUG=fatal-criticals")

file(GLOB fuzzed CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/ipc/*.c)
add_executable(fuzz-channel scribbles.c ../ipc/scribble.c ${fuzzed})
target_include_directories(fuzz-channel PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(fuzz-channel PRIVATE ${sanitizers})
target_link_options(fuzz-channel PRIVATE ${sanitizers})
target_link_libraries(fuzz-channel PRIVATE procstart_static)

add_test(NAME fuzz-channel COMMAND fuzz-channel -max_total_time=${PROCSTART_FUZZ_SECONDS}
                                   -max_len=1024 -len_control=0 -timeout=10 -malloc_limit_mb=16)
set_tests_properties(fuzz-channel PROPERTIES LABELS fuzz TIMEOUT 0
                     ENVIRONMENT "G_SLICE=always-malloc;G_DEBUG=fatal-criticals")

include(../nodes/false-agent.cmake)
file(GLOB fuzzed CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/pool/nodes/*.c)
add_executable(fuzz-node news.c ../nodes/false-agent.c ${fuzzed})
foreach(file peer/death.c pool/future.c pool/map.c pool/roster.c pool/worker.c wire/inbox.c)
    target_sources(fuzz-node PRIVATE ${PROJECT_SOURCE_DIR}/src/${file})
endforeach()
target_include_directories(fuzz-node PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzz-node PRIVATE G_LOG_DOMAIN="procstart")
target_compile_options(fuzz-node PRIVATE ${sanitizers})
target_link_options(fuzz-node PRIVATE ${sanitizers} ${false_agent_wraps})
target_link_libraries(fuzz-node PRIVATE procstart_static)

add_test(NAME fuzz-node COMMAND fuzz-node -max_total_time=${PROCSTART_FUZZ_SECONDS}
                                -max_len=1024 -len_control=0 -timeout=10 -malloc_limit_mb=16)
set_tests_properties(fuzz-node PROPERTIES LABELS fuzz TIMEOUT 0
                     ENVIRONMENT "G_SLICE=always-malloc;G_DEBUG=fatal-criticals")
