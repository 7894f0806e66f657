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
add_custom_target(bench DEPENDS checksum procstart-gzip)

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

add_contender(many-nodes many_nodes.c procstart_static -Wl,--wrap=pst_cluster_find,--wrap=pst_cluster_connect)
target_include_directories(bench-many-nodes PRIVATE ${PROJECT_SOURCE_DIR})

add_contender(glib glib.c PkgConfig::PROCSTART_GLIB)
add_contender(gio gio.c PkgConfig::BENCH_GIO)
add_contender(libuv libuv.c PkgConfig::BENCH_LIBUV)
add_contender(boxfort boxfort.c PkgConfig::BENCH_BOXFORT)
add_contender(boxfort-glib boxfort.c PkgConfig::BENCH_BOXFORT
              -Wl,--push-state,--no-as-needed ${PROCSTART_GLIB_LINK_LIBRARIES} -Wl,--pop-state)

find_package(OpenMP REQUIRED COMPONENTS C)
add_contender(openmp openmp.c OpenMP::OpenMP_C)

add_library(bench-stream OBJECT contenders/stream.c)
add_contender(channel channel.c bench-stream procstart)
add_contender(socketpair socketpair.c bench-stream)
add_contender(zeromq zeromq.c bench-stream PkgConfig::BENCH_ZEROMQ)

pkg_search_module(BENCH_MSGPACK REQUIRED IMPORTED_TARGET msgpack-c msgpack)
add_contender(msgpack msgpack.c PkgConfig::BENCH_MSGPACK)

# These two generate their code from a schema. It is not ours, so its warnings are not shown.
set(schemas ${CMAKE_CURRENT_SOURCE_DIR}/contenders)
pkg_check_modules(BENCH_PROTOBUF REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(BENCH_PROTOC protoc-c REQUIRED)
add_custom_command(OUTPUT record.pb-c.c record.pb-c.h DEPENDS contenders/record.proto
                   COMMAND ${BENCH_PROTOC} -I${schemas} --c_out=. ${schemas}/record.proto)
add_contender(protobuf protobuf.c PkgConfig::BENCH_PROTOBUF)
target_sources(bench-protobuf PRIVATE record.pb-c.c)
target_include_directories(bench-protobuf SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

enable_language(CXX)
find_program(BENCH_FLATC flatc REQUIRED)
add_custom_command(OUTPUT record_generated.h DEPENDS contenders/record.fbs
                   COMMAND ${BENCH_FLATC} --cpp ${schemas}/record.fbs)
add_contender(flatbuffers flatbuffers.cpp)
target_sources(bench-flatbuffers PRIVATE record_generated.h)
target_include_directories(bench-flatbuffers SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# The linter reads the generated headers too.
add_custom_target(bench-schemas DEPENDS record.pb-c.h record_generated.h)

if(TARGET procstart-mpi)
    add_contender(nodes nodes.c procstart)
    add_contender(mpi mpi.c MPI::MPI_C)
    target_sources(bench-nodes PRIVATE contenders/warm.c)
    target_sources(bench-mpi PRIVATE contenders/warm.c)
    add_dependencies(bench procstart-mpi)
endif()
