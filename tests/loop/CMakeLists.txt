procstart_add_test(loop SOURCES attention.c cancellation.c polling.c threads.c waiting.c
                   LIBRARIES test_actors)
