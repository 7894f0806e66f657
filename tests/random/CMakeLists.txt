procstart_add_test(random SOURCES items.c pools.c processes.c signals.c test-random.c)
