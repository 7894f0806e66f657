/* Writing the counts of a program that was built for coverage. Each module has its own copy of the
 * compiler's run-time library, and tells us of it through procstart/coverage.h. */
#include "exit.h"

#include <procstart/coverage.h>

typedef struct Recorder {
    void (*write)(void);
    void (*reset)(void);
    struct Recorder *next;
} Recorder;

static Recorder *recorders; /* atomic; modules that define tasks are never unloaded */

void procstart__register_coverage(void (*write)(void), void (*reset)(void)) {
    for (const Recorder *known = g_atomic_pointer_get(&recorders); known; known = known->next)
        if (known->write == write)
            return;
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){write, reset, NULL};
    do
        recorder->next = g_atomic_pointer_get(&recorders);
    while (!g_atomic_pointer_compare_and_exchange(&recorders, recorder->next, recorder));
}

/* This finds the library's own counts, and those of a program that exports the functions. */
static const Recorder *list_recorders(void) {
    PROCSTART_NOTE_COVERAGE_();
    return g_atomic_pointer_get(&recorders);
}

void pst_coverage_write(void) {
    for (const Recorder *recorder = list_recorders(); recorder != NULL; recorder = recorder->next)
        recorder->write();
}

void pst_coverage_reset(void) {
    for (const Recorder *recorder = list_recorders(); recorder != NULL; recorder = recorder->next)
        if (recorder->reset != NULL)
            recorder->reset();
}
