/* What the tests of the start method share. They expect PROCSTART_METHOD to be unset. */
#ifndef TEST_METHOD_COMMON_H
#define TEST_METHOD_COMMON_H

#include "tests/support/test.h"

#define SPAWN PROCSTART_METHOD_SPAWN
#define FORK PROCSTART_METHOD_FORK
#define FORKSERVER PROCSTART_METHOD_FORKSERVER

#define FOR_EACH_METHOD(method)                                                                    \
    for (ProcstartMethod method = SPAWN; (method) <= FORKSERVER; (method)++)                       \
        if (procstart_method_is_available(method))

/* Gives the method that made its process, told by memory and parentage and not by the library. */
PROCSTART_DECLARE_TASK(find_origin, int64, int);

/* Runs find_origin. 0 if it fails. */
ProcstartMethod try_task(const ProcstartLauncher *launcher, GError **error);
void assert_tasks_run_by(const ProcstartLauncher *launcher, ProcstartMethod method);

/* A launcher whose method was set at "library.c:7". */
ProcstartLauncher *launcher_for(ProcstartMethod method);

/* Sets the global method as its owner, at "first.c:1". */
void choose(ProcstartMethod method);

/* Skips the test on an OS that has only spawn. */
void need_fork(void);

#define ASSERT_EXPLAINS(...)                                                                       \
    do {                                                                                           \
        g_autofree char *explanation_ = procstart_explain_method();                                \
        ASSERT_CONTAINS(explanation_, __VA_ARGS__);                                                \
    } while (0)

#endif
