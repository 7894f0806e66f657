/* Running the player as a task, as a pool's item and as a program. */
#ifndef TEST_JOBS_FIXTURE_H
#define TEST_JOBS_FIXTURE_H

#include "tests/support/test.h"

#define MS(n) ((gint64)(n)*G_TIME_SPAN_MILLISECOND)
#define MIB(n) ((guint64)(n) << 20)
#define FOR_EVER "sleep", "300000"

typedef enum {
    AS_TASK,
    AS_PROGRAM,
    AS_ITEM,
} Role;

#define FOR_EACH_PROCESS(role) for (Role role = AS_TASK; (role) <= AS_PROGRAM; (role)++)
#define FOR_EACH_ROLE(role) for (Role role = AS_TASK; (role) <= AS_ITEM; (role)++)

/* Its stdout is captured. */
ProcstartLauncher *new_capturing_launcher(void);

/* The second must succeed. Neither takes AS_ITEM. */
ProcstartProcess *try_start(const ProcstartLauncher *launcher, Role role, const char *const *steps,
                            GError **error);
ProcstartProcess *start(const ProcstartLauncher *launcher, Role role, const char *const *steps);

/* Waits for it, and gives its outcome. */
gboolean finish(ProcstartProcess *process, GError **error);

ProcstartFuture *submit(ProcstartPool *pool, const char *const *steps);
gboolean finish_item(ProcstartFuture *future, GError **error);

/* From the start to the outcome. */
gboolean run(const ProcstartLauncher *launcher, Role role, const char *const *steps,
             GError **error);

/* It must succeed. Leads the launcher's stdout to a file, and gives what that then holds. */
char *run_for_output(ProcstartLauncher *launcher, Role role, const char *const *steps);

/* The next bytes on its stdout are these. */
void expect_output(ProcstartProcess *process, const char *text);

void expect_file(const char *path, const char *text);

/* For a test in which children are asked to end. It may skip the test. */
#ifdef G_OS_WIN32
void need_requests(void);
#else
#define need_requests() ((void)0)
#endif

#endif
