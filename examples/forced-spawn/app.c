/* forced-spawn
 *
 * A regression known from Python's multiprocessing. An application chooses fork, and gives its
 * workers a function that only a forked child can use. A library then forces spawn on the whole
 * process, and the application fails far away, with an error that names neither of them.
 *
 * Here the library's early claim is undone, with a warning, its later attempts are refused, and the
 * application goes on working. Where the method really is another, on Windows or under
 * PROCSTART_METHOD=spawn, the error names the value and who chose.
 */
#include <stdio.h>

#include <procstart.h>

#include "metrics.h"

typedef int (*Transform)(int value);
PROCSTART_DEFINE_CALLBACK_TYPE(Transform);

static int square(int value) {
    return value * value;
}
PROCSTART_DEFINE_CALLBACK(square, Transform);

/* This job leans on fork, and has to say so: it holds an address in the parent's memory. */
typedef struct {
    int value;
    void *transform;
} ForkJob;
PROCSTART_DEFINE_STRUCT(ForkJob, PROCSTART_FIELDS(ForkJob, value),
                        PROCSTART_FIELD(ForkJob, transform, inherited));

static gboolean run_fork_job(const ForkJob *job, int *result, GError **error) {
    (void)error;
    const Transform *transform = job->transform;
    *result = (*transform)(job->value);
    return TRUE;
}
PROCSTART_DEFINE_TASK(run_fork_job, ForkJob, int);

/* main() sets this. Under fork a task would see that by luck, and under spawn it would see 0. The
 * second line is the whole port. */
static int bonus;
PROCSTART_DEFINE_GLOBAL(bonus, int);

/* This one works under every method: its function crosses by name. */
typedef struct {
    int value;
    Transform transform;
} Job;
PROCSTART_DEFINE_STRUCT(Job, PROCSTART_FIELDS(Job, value),
                        PROCSTART_FIELD(Job, transform, Transform));

static gboolean run_job(const Job *job, int *result, GError **error) {
    (void)error;
    *result = job->transform(job->value) + bonus;
    return TRUE;
}
PROCSTART_DEFINE_TASK(run_job, Job, int);

static void show_error(GError **error) {
    printf("   %s\n", (*error)->message);
    g_clear_error(error);
}

static void try_fork_job(const ProcstartLauncher *launcher) {
    GError *error = NULL;
    Transform transform = square;
    ForkJob job = {7, &transform};
    int result = 0;
    if (procstart_call(launcher, run_fork_job, &job, &result, &error))
        printf("   result: %d\n", result);
    else
        show_error(&error);
}

static gboolean try_job(const ProcstartLauncher *launcher) {
    GError *error = NULL;
    Job job = {7, square};
    int result = 0;
    gboolean ok = procstart_call(launcher, run_job, &job, &result, &error);
    if (ok)
        printf("   result: %d\n", result);
    else
        show_error(&error);
    return ok;
}

int main(int argc, char **argv) {
    ProcstartOwner *owner = procstart_init(argc, argv);
    GError *error = NULL;

    puts("1. The application chooses fork.");
    if (!procstart_set_method(owner, PROCSTART_METHOD_FORK, &error))
        show_error(&error);

    puts("2. A library, which claimed the method as it loaded, tries again to force spawn.");
    gboolean ok = metrics_init(&error);
    if (!ok)
        show_error(&error);

    puts("3. The application runs a job that needs fork.");
    try_fork_job(NULL);

    puts("4. The same job, had the library got its way.");
    ProcstartLauncher *spawn = procstart_launcher_new();
    procstart_launcher_set_method(spawn, PROCSTART_METHOD_SPAWN);
    try_fork_job(spawn);

    puts("5. The job with a registered function, which needs no fork.");
    ok &= try_job(NULL);

    puts("6. That job reads a global that main() sets, under this method and under spawn.");
    bonus = 100;
    ok &= try_job(NULL);
    ok &= try_job(spawn);
    procstart_launcher_free(spawn);

    char *explanation = procstart_explain_method();
    printf("7. The record.\n%s\n", g_strchomp(explanation));
    g_free(explanation);
    return ok ? 0 : 1;
}
