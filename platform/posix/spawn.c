/* Starting a program with exactly the descriptors that it was given. This file plans the start;
 * launch.c or the OS's own code carries the plan out. */
#include "libc.h"
#include "os.h"

#include <unistd.h>

typedef struct {
    GArray *grants; /* of PstGrant: the setup's, the link and perhaps the lifeline */
    GArray *steps;
} Plan;

static void add_step(Plan *plan, int source, int target) {
    PstStep step = {source, target};
    g_array_append_val(plan->steps, step);
}

static const PstGrant *find_target(const Plan *plan, int fd) {
    for (guint i = 0; i < plan->grants->len; i++)
        if (g_array_index(plan->grants, PstGrant, i).target == fd)
            return &g_array_index(plan->grants, PstGrant, i);
    return NULL;
}

static gboolean is_source(const Plan *plan, int fd) {
    for (guint i = 0; i < plan->grants->len; i++)
        if (g_array_index(plan->grants, PstGrant, i).file->fd == fd)
            return TRUE;
    return FALSE;
}

/* Whether the child has the right file under that number with no step of ours. */
static gboolean is_in_place(const PstGrant *grant) {
    return !PST_SPAWN_CLOSES_ALL && grant->file->fd == grant->target && grant->file->inheritable;
}

/* A source that sits on a target goes by way of a spare number, or swapping 3 and 4 would give one
 * file twice. That is done in the child: closing a copy here would drop the host's record locks.
 * Returns the highest number used. */
static int plan_moves(Plan *plan) {
    int *sources = g_new(int, plan->grants->len);
    int spare = PST_FIRST_FREE_FD - 1;
    for (guint i = 0; i < plan->grants->len; i++) {
        sources[i] = g_array_index(plan->grants, PstGrant, i).file->fd;
        const PstGrant *occupant = find_target(plan, sources[i]);
        if (occupant == NULL || is_in_place(occupant))
            continue;
        do
            spare++;
        while (find_target(plan, spare) != NULL || is_source(plan, spare));
        add_step(plan, sources[i], spare);
        sources[i] = spare;
    }

    int highest = spare;
    for (guint i = 0; i < plan->grants->len; i++) {
        int target = g_array_index(plan->grants, PstGrant, i).target;
        if (sources[i] != target)
            add_step(plan, sources[i], target);
        highest = MAX(highest, target);
    }
    g_free(sources);
    return highest;
}

static int plan_descriptors(Plan *plan) {
    int highest = plan_moves(plan);
    for (int fd = PST_FIRST_FREE_FD; fd <= highest; fd++)
        if (find_target(plan, fd) == NULL)
            add_step(plan, PST_STEP_CLOSE, fd);
    return highest;
}

static int grant_anywhere(Plan *plan, PstObject *file) {
    PstGrant grant = {file, PST_FIRST_FREE_FD};
    while (find_target(plan, grant.target) != NULL)
        grant.target++;
    g_array_append_val(plan->grants, grant);
    return grant.target;
}

static char *make_mark(Plan *plan, const PstChild *child, PstObject *link) {
    int number = grant_anywhere(plan, link);
    if (child->kernel_kills || child->lifeline.ends[0] == NULL)
        return g_strdup_printf(PST_MARK "%d", number);
    return g_strdup_printf(PST_MARK "%d,%d", number, grant_anywhere(plan, child->lifeline.ends[0]));
}

/* Returns an errno. A task needs no tie before it runs, since it gets no work until afterwards. */
static int launch_and_tie(const PstLaunch *launch, PstChild *child, gboolean is_task) {
    pid_t pid = 0;
    int failure = child->kernel_kills && !is_task
                      ? pst_os_launch_tied(launch, &child->lifeline, &pid)
                      : ENOSYS;
    gboolean tied = failure != ENOSYS || !child->kernel_kills;
    if (failure == ENOSYS)
        failure = pst_launch(launch, &pid);
    if (failure != 0)
        return failure;

    if (launch->own_group)
        setpgid(pid, pid); /* under an emulator the child may not have run yet */
    if (!tied && !pst_os_lifeline_aim(&child->lifeline, launch->own_group ? -pid : pid) &&
        errno != ESRCH)
        failure = errno;
    pst_child_attach(child, pid);
    return failure;
}

PstChild *pst_spawn(const char *path, const char *const *argv, PstObject *directory,
                    const PstChildSetup *setup, GError **error) {
    static char *const no_variables[] = {NULL};
    PstChild *child = pst_child_new(setup, error);
    if (child == NULL)
        return NULL;

    Plan plan = {g_array_new(FALSE, FALSE, sizeof(PstGrant)),
                 g_array_new(FALSE, FALSE, sizeof(PstStep))};
    g_array_append_vals(plan.grants, setup->grants, (guint)setup->n_grants);
    GPtrArray *arguments = g_ptr_array_new();
    for (const char *const *argument = argv; *argument != NULL; argument++)
        g_ptr_array_add(arguments, (gpointer)(guintptr)*argument);
    char *mark = setup->link != NULL ? make_mark(&plan, child, setup->link) : NULL;
    g_ptr_array_add(arguments, mark);
    g_ptr_array_add(arguments, NULL);

    int highest = plan_descriptors(&plan);
    char *const *environment = setup->environment != NULL ? setup->environment : PST_ENVIRON;
    PstLaunch launch = {
        .path = path,
        .argv = (char **)arguments->pdata,
        .environment = environment != NULL ? environment : no_variables,
        .directory = directory != NULL ? directory->fd : -1,
        .steps = (const PstStep *)(gconstpointer)plan.steps->data,
        .n_steps = plan.steps->len,
        .highest = highest,
        .own_group = setup->own_group,
    };
    int failure = launch_and_tie(&launch, child, setup->link != NULL);
    g_free(mark);
    g_ptr_array_unref(arguments);
    g_array_unref(plan.grants);
    g_array_unref(plan.steps);
    if (failure == 0)
        return child;

    /* The caller has seen the file, so what is missing is its interpreter. */
    errno = failure;
    pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "run %s\"%s\"",
                   failure == ENOENT ? "the interpreter of " : "", path);
    if (child->pid != 0)
        pst_child_discard(child);
    else
        pst_child_free(child);
    return NULL;
}
