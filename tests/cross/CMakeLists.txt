add_executable(cross-worker worker.c tasks.c ../registry/record.c)
target_include_directories(cross-worker PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cross-worker PRIVATE procstart)

procstart_add_test(cross SOURCES test-cross.c tasks.c ../registry/record.c ONCE DEPENDS cross-worker
                   DEFINITIONS NATIVE_WORKER="$<TARGET_FILE:cross-worker>")
set_property(TEST cross APPEND PROPERTY LABELS cross)
