# Each peer has a program of its own: a library linked into procstart's would slow every spawn.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    message(FATAL_ERROR "The benchmarks run on Linux only.")
endif()
pkg_check_modules(BENCH_GIO REQUIRED IMPORTED_TARGET gio-2.0)
pkg_check_modules(BENCH_LIBUV REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(BENCH_BOXFORT REQUIRED IMPORTED_TARGET boxfort)
pkg_check_modules(BENCH_ZEROMQ REQUIRED IMPORTED_TARGET libzmq)
find_library(BENCH_STATIC_GLIB libglib-2.0.a HINTS ${PROCSTART_GLIB_LIBDIR} REQUIRED)
find_library(BENCH_STATIC_PCRE2 libpcre2-8.a HINTS ${PROCSTART_GLIB_LIBDIR} REQUIRED)

add_library(bench-harness STATIC contenders/harness.c contenders/work.c)
add_custom_target(bench DEPENDS checksum)

# add_contender(<name> <source in contenders/> <library>...)
function(add_contender name source)
    add_executable(bench-${name} contenders/${source})
    target_link_libraries(bench-${name} PRIVATE bench-harness ${ARGN})
    add_dependencies(bench bench-${name})
endfunction()

add_contender(procstart procstart.c procstart m)
target_sources(bench-procstart PRIVATE contenders/floor.c)

# procstart and GLib are linked statically, and libc is not.
add_contender(static procstart.c $<TARGET_FILE:procstart_static> ${BENCH_STATIC_GLIB}
              ${BENCH_STATIC_PCRE2} Threads::Threads ${CMAKE_DL_LIBS} m)
target_sources(bench-static PRIVATE contenders/floor.c)
target_include_directories(bench-static PRIVATE
                           ${PROJECT_SOURCE_DIR}/include ${PROCSTART_GLIB_INCLUDE_DIRS})

add_contender(glib glib.c PkgConfig::PROCSTART_GLIB)
add_contender(gio gio.c PkgConfig::BENCH_GIO)
add_contender(libuv libuv.c PkgConfig::BENCH_LIBUV)
add_contender(boxfort boxfort.c PkgConfig::BENCH_BOXFORT)
add_contender(boxfort-glib boxfort.c PkgConfig::BENCH_BOXFORT
              -Wl,--push-state,--no-as-needed ${PROCSTART_GLIB_LINK_LIBRARIES} -Wl,--pop-state)

add_library(bench-stream OBJECT contenders/stream.c)
add_contender(channel channel.c bench-stream procstart)
add_contender(socketpair socketpair.c bench-stream)
add_contender(zeromq zeromq.c bench-stream PkgConfig::BENCH_ZEROMQ)
