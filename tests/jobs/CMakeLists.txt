add_executable(jobs-player player-main.c player.c)
target_include_directories(jobs-player PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(jobs-player PRIVATE PkgConfig::PROCSTART_GLIB)

set(sources fixture.c player.c test-files.c test-limits.c test-output.c test-usage.c)
if(WIN32)
    list(APPEND sources console.c test-windows.c)
else()
    list(APPEND sources test-posix.c test-users.c)
endif()
procstart_add_test(jobs SOURCES ${sources} DEPENDS jobs-player
                   DEFINITIONS PLAYER_PATH="$<TARGET_FILE:jobs-player>")
