/* Starting a program with exactly the descriptors that it was given. This file plans the start;
 * launch.c or the OS's own code carries the plan out. */
#include "libc.h"
#include "options.h"
#include "os.h"

#include <unistd.h>

/* A file that has just been written cannot be run while a child of another thread, between its fork
 * and its exec, still has it open. One that stays busy for this long is being written. */
#define PATIENCE_IF_BUSY (2 * G_TIME_SPAN_SECOND)
#define FIRST_PAUSE 100
#define LONGEST_PAUSE 50000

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

/* user is the one that the child is to become once it has loaded, or NULL. */
static char *make_mark(Plan *plan, const PstChild *child, const PstChildSetup *setup,
                       const PstUser *user) {
    GString *mark = g_string_new(PST_MARK);
    g_string_append_printf(mark, "%d", grant_anywhere(plan, setup->link));
    if (!child->kernel_kills && child->lifeline.ends[0] != NULL)
        g_string_append_printf(mark, ",%d", grant_anywhere(plan, child->lifeline.ends[0]));
    g_string_append_printf(mark, ":%s", setup->role);
    if (user != NULL)
        pst_user_append_to_mark(user, mark);
    return g_string_free(mark, FALSE);
}

/* Returns an errno. */
static int launch_plainly(const PstLaunch *launch, PstChild *child) {
    pid_t pid = 0;
    int failure = child->kernel_kills ? pst_os_launch_tied(launch, &child->lifeline, &pid) : ENOSYS;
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

static PstOptionFailure launch_once(const PstLaunch *launch, PstChild *child) {
    if (!pst_options_need_applying(launch->options))
        return (PstOptionFailure){PST_OPTION_NONE, launch_plainly(launch, child)};
    pid_t pid = 0;
    PstOptionFailure failure =
        !child->kernel_kills && pst_launch_attributes_suffice(launch)
            ? pst_launch_with_attributes(launch, &pid)
            : pst_launch_with_options(launch, child->kernel_kills ? &child->lifeline : NULL, &pid);
    if (failure.number == 0)
        pst_child_attach(child, pid);
    return failure;
}

static PstOptionFailure launch_patiently(const PstLaunch *launch, PstChild *child) {
    PstOptionFailure failure = launch_once(launch, child);
    for (gulong pause = FIRST_PAUSE, total = 0;
         failure.number == ETXTBSY && total < PATIENCE_IF_BUSY;
         pause = MIN(2 * pause, LONGEST_PAUSE)) {
        g_usleep(pause);
        total += pause;
        failure = launch_once(launch, child);
    }
    return failure;
}

static void report_failure(const char *path, const PstChildOptions *options,
                           PstOptionFailure failure, GError **error) {
    errno = failure.number;
    if (failure.option != PST_OPTION_NONE)
        pst_options_report(options, failure, error);
    else if (failure.number == EACCES && options->user != NULL)
        pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "run \"%s\" as the user \"%s\"", path,
                       options->user->name);
    else /* The caller has seen the file, so what is missing is its interpreter. */
        pst_fail_errno(error, PROCSTART_ERROR_START_FAILED, "run %s\"%s\"",
                       failure.number == ENOENT ? "the interpreter of " : "", path);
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
    if (setup->options.argv0 != NULL)
        arguments->pdata[0] = (gpointer)(guintptr)setup->options.argv0;
    const PstUser *later_user = setup->options.loads_as_caller ? setup->options.user : NULL;
    char *mark = setup->link != NULL ? make_mark(&plan, child, setup, later_user) : NULL;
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
        .options = &setup->options,
    };
    PstOptionFailure failure = launch_patiently(&launch, child);
    g_free(mark);
    g_ptr_array_unref(arguments);
    g_array_unref(plan.grants);
    g_array_unref(plan.steps);
    if (failure.number == 0) {
        pst_child_note_spawned(child);
        return child;
    }

    report_failure(path, &setup->options, failure, error);
    if (child->pid != 0)
        pst_child_discard(child);
    else
        pst_child_free(child);
    return NULL;
}
