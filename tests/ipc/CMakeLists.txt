# In turn, since Linux limits the descriptors in flight for each user.
procstart_add_test(channel IN_TURN SOURCES
    fixture.c test-events.c test-limits.c test-messages.c test-objects.c test-shared.c)

if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT PROCSTART_PORTABLE)
    procstart_add_test(channel-forged-memory SOURCES test-forged-memory.c ONCE STATIC)
endif()
