/* What the tests of a child's inheritance and its end share. */
#ifndef TEST_CHILD_COMMON_H
#define TEST_CHILD_COMMON_H

#include "tests/support/test.h"

#include <string.h>

static inline int count_in(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)) != NULL; text += strlen(part))
        count++;
    return count;
}

/* Runs a helper program, which must succeed. */
#define RUN_HELPER(argv, env) ASSERT_SUCCEEDS(test_start(argv, env))

/* namesake.c has a static variable of the same name as test-globals.c has. */
int *namesake_get_address(void);

#endif
