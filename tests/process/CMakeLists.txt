add_executable(actor actor-main.c actor.c)
target_include_directories(actor PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(actor PRIVATE PkgConfig::PROCSTART_GLIB Threads::Threads)
target_compile_definitions(actor PRIVATE ACTOR_PATH="$<TARGET_FILE:actor>")

# The tests of event loops use these too.
add_library(test_actors OBJECT actor.c common.c)
target_link_libraries(test_actors PUBLIC test_support procstart)
target_compile_definitions(test_actors PUBLIC ACTOR_PATH="$<TARGET_FILE:actor>")
add_dependencies(test_actors actor)

set(sources tasks.c programs.c options.c streams.c limits.c lifetime.c resources.c)
if(UNIX)
    list(APPEND sources host.c inheritance.c server.c)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    list(APPEND sources self.c spare.c)
endif()
procstart_add_test(process SOURCES ${sources} LIBRARIES test_actors)
