set(definitions)
set(helpers)

# Makes the path of a module or program known to the tests, as the macro.
macro(add_helper target macro)
    list(APPEND helpers ${target})
    list(APPEND definitions ${macro}="$<TARGET_FILE:${target}>")
endmacro()

# A program whose libraries meddle before main(). The one that sets the variable knows nothing of
# procstart, and is named where the loader initialises it first.
add_library(child-claimer SHARED helpers/claimer.c)
target_link_libraries(child-claimer PRIVATE procstart)
add_library(child-setter SHARED helpers/setter.c)
# MinGW orders DLLs by the paths of their import libraries.
set_target_properties(child-setter PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_executable(child-guarded helpers/guarded.c)
if(WIN32 OR APPLE OR (CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT PST_HAVE_ON_EXIT)) # the last is musl
    target_link_libraries(child-guarded PRIVATE child-setter child-claimer procstart)
else()
    target_link_libraries(child-guarded PRIVATE child-claimer procstart child-setter)
endif()
add_helper(child-guarded GUARDED)

add_executable(child-guarded-static helpers/guarded.c helpers/claimer.c helpers/setter.c)
target_link_libraries(child-guarded-static PRIVATE procstart_static)
target_compile_definitions(child-guarded-static PRIVATE HELPERS_ARE_STATIC)
add_helper(child-guarded-static GUARDED_STATIC)

# Two copies of one library, in folders of their own, and programs that find it in different ways.
foreach(copy 1 2)
    add_library(child-bundle-${copy} SHARED helpers/bundle.c)
    target_compile_definitions(child-bundle-${copy} PRIVATE COPY=${copy})
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/copy${copy})
    set_target_properties(child-bundle-${copy} PROPERTIES OUTPUT_NAME bundle
        LIBRARY_OUTPUT_DIRECTORY ${folder} RUNTIME_OUTPUT_DIRECTORY ${folder} ARCHIVE_OUTPUT_DIRECTORY ${folder})
    add_helper(child-bundle-${copy} BUNDLE_${copy})
endforeach()
add_executable(child-bundled helpers/bundled.c)
target_link_libraries(child-bundled PRIVATE child-bundle-1 procstart)
add_helper(child-bundled BUNDLED)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    target_link_options(child-bundled PRIVATE -Wl,--enable-new-dtags)
    add_executable(child-bundled-relative helpers/bundled.c)
    target_link_libraries(child-bundled-relative PRIVATE child-bundle-1 procstart)
    target_link_options(child-bundled-relative PRIVATE -Wl,-rpath,copy2)
    add_helper(child-bundled-relative BUNDLED_RELATIVE)
endif()

add_library(child-plugin MODULE helpers/plugin.c)
target_link_libraries(child-plugin PRIVATE procstart)
add_helper(child-plugin PLUGIN)

add_executable(child-other helpers/other.c)
target_link_libraries(child-other PRIVATE procstart)
add_helper(child-other OTHER)

if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    add_executable(child-covered helpers/covered.c)
    target_link_libraries(child-covered PRIVATE procstart)
    target_compile_options(child-covered PRIVATE --coverage)
    target_link_options(child-covered PRIVATE --coverage)
    add_helper(child-covered COVERED)
endif()

include(CheckLanguage)
if(NOT CMAKE_CROSSCOMPILING)
    check_language(CXX)
endif()
if(CMAKE_CXX_COMPILER AND NOT CMAKE_CROSSCOMPILING)
    enable_language(CXX)
    # A sanitizer's flags may have been given for C alone.
    string(REGEX MATCHALL "-(fsanitize=[a-z,]+|m32)" shared_flags "${CMAKE_C_FLAGS}")
    if(CMAKE_CXX_COMPILER_ID STREQUAL CMAKE_C_COMPILER_ID AND NOT shared_flags MATCHES m32
       AND NOT CMAKE_C_COMPILER MATCHES musl)
        add_executable(child-cxx helpers/cxx.cc)
        target_link_libraries(child-cxx PRIVATE procstart)
        target_compile_features(child-cxx PRIVATE cxx_std_11)
        target_compile_options(child-cxx PRIVATE ${shared_flags})
        target_link_options(child-cxx PRIVATE ${shared_flags})
        add_helper(child-cxx CXX_PROGRAM)
    endif()
endif()

procstart_add_test(child
    SOURCES namesake.c test-ending.c test-globals.c test-libraries.c test-owner.c test-surroundings.c
    DEFINITIONS ${definitions}
    LIBRARIES ${CMAKE_DL_LIBS} Threads::Threads
    DEPENDS ${helpers} procstart-host)
procstart_add_test(description ONCE STATIC SOURCES test-description.c)
