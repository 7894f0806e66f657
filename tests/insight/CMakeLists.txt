procstart_add_test(insight SOURCES test-facts.c)
