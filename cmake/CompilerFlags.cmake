# Flags for everything in this project: the library, tests, examples and benchmarks.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_compile_definitions(GLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68
                        GLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68)
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
elseif(WIN32)
    add_compile_definitions(_WIN32_WINNT=0x0A00 _CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
endif()

if(MSVC)
    add_compile_options(/W3 /utf-8)
else()
    add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wpointer-arith
                        "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
    if(PROCSTART_WERROR)
        add_compile_options(-Werror)
    endif()
endif()

if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    # Every spawn loads the program again, and pays for each library that it names.
    add_link_options(-Wl,--as-needed -Wl,--build-id=sha1)
endif()

if(NOT WIN32) # C++ exceptions stop at a frame that has no unwind table.
    set_source_files_properties(${PROJECT_SOURCE_DIR}/platform/posix/barrier.c PROPERTIES COMPILE_OPTIONS
        "-fno-asynchronous-unwind-tables;-fno-unwind-tables;-fno-exceptions;-fno-lto;-fno-sanitize=all")
endif()

if(PROCSTART_COVERAGE)
    # GCC would write the counts before each execve, where the child still shares its parent's memory.
    add_compile_options(--coverage -fprofile-update=atomic -fno-builtin-execve)
    add_compile_definitions(PST_COVERAGE)
    add_link_options(--coverage)
endif()
