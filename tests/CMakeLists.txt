# The suite uses g_autoptr, which Microsoft's cl lacks. That compiler gets the tests that do without.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::PROCSTART_GLIB)
check_c_source_compiles("#include <glib.h>\n#ifndef g_autoptr\n#error\n#endif\nint main(void) { return 0; }"
                        PST_HAVE_AUTOPTR)
unset(CMAKE_REQUIRED_LIBRARIES)
if(MSVC AND NOT PST_HAVE_AUTOPTR)
    message(STATUS "This compiler has no g_autoptr, so most tests are left out; clang-cl builds them")
    add_subdirectory(compile)
    add_subdirectory(plain)
    return()
endif()

if(MSVC) # Check's pkg-config file is written for Unix.
    find_package(check CONFIG REQUIRED)
    set(check_library $<IF:$<TARGET_EXISTS:Check::check>,Check::check,Check::checkShared>)
else()
    pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)
    set(check_library PkgConfig::CHECK)
endif()

# procstart_add_test(<name> SOURCES <file>... [LIBRARIES <library>...] [DEFINITIONS <macro>...]
#                    [DEPENDS <target>...] [UNDER <target> <argument>... METHODS <method>...]
#                    [ONCE] [IN_TURN] [STATIC] [NO_LIBRARY])
#
# Makes the program and target test-<name> from tests written with tests/support/test.h, and adds it
# to CTest as <name>.<method> for each method of the platform.
#   UNDER       runs it through that program, and under those methods alone
#   ONCE        adds it once, as <name>, with PROCSTART_METHOD unset
#   IN_TURN     never runs it under two methods at once, for tests of a limit that is per user
#   STATIC      links the static library, whose pst_* functions can be called
#   NO_LIBRARY  neither links the library nor calls procstart_init(); SOURCES names what is tested
function(procstart_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "ONCE;IN_TURN;STATIC;NO_LIBRARY" ""
                          "SOURCES;LIBRARIES;DEFINITIONS;DEPENDS;UNDER;METHODS")
    set(target test-${name})
    add_executable(${target} ${arg_SOURCES})
    target_compile_definitions(${target} PRIVATE ${arg_DEFINITIONS})
    if(arg_NO_LIBRARY)
        target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests/support/main.c)
        target_compile_definitions(${target} PRIVATE TEST_NO_LIBRARY PROCSTART_STATIC)
        target_link_libraries(${target} PRIVATE test_support ${system_libraries})
    else()
        target_link_libraries(${target} PRIVATE
                              test_main test_support $<IF:$<BOOL:${arg_STATIC}>,procstart_static,procstart>)
    endif()
    target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
    if(arg_DEPENDS)
        add_dependencies(${target} ${arg_DEPENDS})
    endif()

    # The harness limits the time of each test. It exits with 77 if it skipped them all.
    set(properties SKIP_RETURN_CODE 77 TIMEOUT 3600)
    if(arg_IN_TURN)
        list(APPEND properties RESOURCE_LOCK ${name})
    endif()
    if(arg_ONCE)
        add_test(NAME ${name} COMMAND ${target})
        set_tests_properties(${name} PROPERTIES ${properties} LABELS once ENVIRONMENT PROCSTART_METHOD=)
    elseif(arg_UNDER)
        list(GET arg_UNDER 0 program)
        add_dependencies(${target} ${program})
        foreach(method IN LISTS arg_METHODS)
            add_test(NAME ${name}.${method} COMMAND ${arg_UNDER} $<TARGET_FILE:${target}>)
            set_tests_properties(${name}.${method} PROPERTIES ${properties} LABELS ${method}
                                 ENVIRONMENT PROCSTART_METHOD=${method})
        endforeach()
    else()
        procstart_add_method_tests(NAME ${name} COMMAND ${target} PROPERTIES ${properties})
    endif()
endfunction()

add_subdirectory(support)
file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX /support/CMakeLists.txt$)
foreach(suite IN LISTS suites)
    get_filename_component(folder ${suite} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
