# In turn, since Linux limits the descriptors in flight for each user.
procstart_add_test(channel IN_TURN SOURCES
    fixture.c test-events.c test-limits.c test-locks.c test-messages.c test-objects.c test-queues.c
    test-shared.c)
procstart_add_test(channel-kills SOURCES fixture.c test-kills.c)
procstart_add_test(channel-scribbles SOURCES fixture.c scribble.c test-blocks.c test-scribbles.c ONCE STATIC)

if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT PROCSTART_PORTABLE)
    procstart_add_test(channel-forged-memory SOURCES test-forged-memory.c ONCE STATIC)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    procstart_add_test(channel-namespaces SOURCES fixture.c test-namespaces.c ONCE STATIC)
endif()
