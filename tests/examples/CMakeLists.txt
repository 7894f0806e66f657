find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT PROCSTART_EXAMPLES OR NOT Python3_FOUND OR CMAKE_HOST_WIN32)
    message(STATUS "The examples' tests are left out: they need the examples, Python and a POSIX host")
    return()
endif()

add_executable(example-actor actor.c)
target_link_libraries(example-actor PRIVATE PkgConfig::PROCSTART_GLIB)

list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
set(python ${CMAKE_COMMAND} -E env EXAMPLES_BIN=$<TARGET_FILE_DIR:checksum>
    "EXAMPLES_EMULATOR=${emulator}" EXAMPLES_SYSTEM=${CMAKE_SYSTEM_NAME}
    EXAMPLES_PORTABLE=$<BOOL:${PROCSTART_PORTABLE}>
    EXAMPLES_BYTE_ORDER=${CMAKE_C_BYTE_ORDER} ${Python3_EXECUTABLE} -B)
set(properties SKIP_RETURN_CODE 77 TIMEOUT 900)

foreach(example checksum forced_spawn loader plugin)
    procstart_add_method_tests(NAME example-${example} PROPERTIES ${properties}
                               COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_${example}.py)
endforeach()

if(TARGET procstart-gzip)
    procstart_add_method_tests(NAME example-gzip PROPERTIES ${properties}
                               COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_gzip.py)
endif()

if(TARGET thumbnail)
    procstart_add_method_tests(NAME example-thumbnail PROPERTIES ${properties}
                               COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_thumbnail.py)
endif()
if(TARGET thumbnail AND CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_library(bad-png MODULE bad-png.c)
    set_target_properties(bad-png PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:thumbnail>)
    target_compile_options(bad-png PRIVATE -g)
    target_include_directories(bad-png SYSTEM PRIVATE ${EXAMPLE_THUMBNAIL_INCLUDE_DIRS})
    target_link_libraries(bad-png PRIVATE ${CMAKE_DL_LIBS})
elseif(TARGET thumbnail AND MINGW)
    set(folder ${PROJECT_SOURCE_DIR}/examples/thumbnail)
    add_executable(bad-png bad-png.c ${folder}/thumbnail.c ${folder}/confine.c)
    target_compile_options(bad-png PRIVATE -gdwarf-4)
    target_include_directories(bad-png SYSTEM PRIVATE ${EXAMPLE_THUMBNAIL_INCLUDE_DIRS})
    target_link_libraries(bad-png PRIVATE procstart::procstart ${EXAMPLE_THUMBNAIL_LDFLAGS})
    target_link_options(bad-png PRIVATE -Wl,--wrap=png_image_finish_read)
endif()

# The runner starts only programs, which no method affects.
add_test(NAME example-runner COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/test_runner.py)
set_tests_properties(example-runner PROPERTIES ${properties} LABELS once)
