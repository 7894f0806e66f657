# What every compiler must build and run, Microsoft's cl included. None of it needs Check.

# add_manual_test(<name> <page> <output>): the page's first C block is a program that starts a
# line with this.
function(add_manual_test name page output)
    set(page ${PROJECT_SOURCE_DIR}/${page})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
    file(READ ${page} text)
    string(REGEX MATCH "```c\r?\n([^`]*)```" block "${text}")
    set(program "${CMAKE_MATCH_1}")
    file(CONFIGURE OUTPUT ${name}.c CONTENT "@program@" @ONLY)
    add_executable(manual-${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    target_link_libraries(manual-${name} PRIVATE procstart)
    add_test(NAME manual-${name} COMMAND manual-${name})
    set_tests_properties(manual-${name} PROPERTIES PASS_REGULAR_EXPRESSION "(^|\n)${output}"
                         TIMEOUT 120 LABELS once)
endfunction()

add_manual_test(readme README.md "HELLO FROM ANOTHER PROCESS")
add_manual_test(getting-started docs/getting-started.md "2 long words")

add_executable(plain-tour tour.c)
target_link_libraries(plain-tour PRIVATE procstart)
procstart_add_method_tests(NAME plain-tour COMMAND plain-tour PROPERTIES TIMEOUT 120)

# The same source as C++, which takes other branches of the macros.
include(CheckLanguage)
if(NOT CMAKE_CROSSCOMPILING)
    check_language(CXX)
endif()
if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
    file(CONFIGURE OUTPUT tour.cpp CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/tour.c\"\n")
    add_executable(plain-tour-cxx ${CMAKE_CURRENT_BINARY_DIR}/tour.cpp)
    target_compile_features(plain-tour-cxx PRIVATE cxx_std_11)
    target_link_libraries(plain-tour-cxx PRIVATE procstart)
    add_test(NAME plain-tour-cxx COMMAND plain-tour-cxx)
    set_tests_properties(plain-tour-cxx PROPERTIES TIMEOUT 120 LABELS once)
endif()
