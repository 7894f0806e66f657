option(PROCSTART_FUZZ "Build the libFuzzer target, which needs clang" OFF)
if(NOT PROCSTART_FUZZ)
    return()
endif()

# What is fuzzed is compiled again, with instrumentation. The static library gives the rest.
file(GLOB fuzzed CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/registry/*.c
     ${PROJECT_SOURCE_DIR}/src/codec/*.c)
add_executable(fuzz-messages messages.c ../registry/everything.c ${fuzzed}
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
