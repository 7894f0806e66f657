/* The ways in which the tasks of these tests end. */
#ifndef TESTS_INSIGHT_FIXTURE_H
#define TESTS_INSIGHT_FIXTURE_H

#include "tests/support/test.h"

typedef enum {
    END_WELL,
    END_BY_FAULT,
    END_BY_FAULT_ON_THREAD,
    END_BY_ABORT,
    END_BY_OVERFLOW,
    END_BY_OVERFLOW_ON_THREAD,
    END_BY_WILD_CALL,
    END_BY_EXIT_7,
    END_NEVER,
} Ending;

extern const int line_of_fault;

/* Runs the task come_to_end(), in a call or else in a pool of one, and gives its error. */
GError *end_task(const ProcstartLauncher *launcher, gboolean in_pool, Ending ending);

/* Skips the test where a sanitizer or Valgrind would turn a fault into its own report. */
void need_plain_faults(void);

/* Skips the test where a child cannot walk its stack. */
void need_unwinder(void);

#endif
