procstart_add_test(pool SOURCES
    fixture.c test-batching.c test-blocks.c test-numbers.c
    test-chaos.c test-death.c test-events.c test-fairness.c test-footprint.c
    test-futures.c test-launcher.c test-lifecycle.c test-map.c test-scribble.c test-signals.c
    test-size.c test-steering.c test-stopping.c test-stream.c test-threads.c test-values.c)

procstart_add_test(pool-scheduler SOURCES test-scheduler.c ONCE STATIC)

if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT PROCSTART_PORTABLE)
    procstart_add_test(pool-quota SOURCES test-quota.c ONCE STATIC)
endif()
