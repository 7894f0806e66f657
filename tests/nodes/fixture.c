#include "tests/nodes/fixture.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

PROCSTART_DEFINE_STRUCT(Place, PROCSTART_FIELD(Place, node, int),
                        PROCSTART_FIELD(Place, index, int), PROCSTART_FIELD(Place, pid, int),
                        PROCSTART_FIELD(Place, agent, int));

const char *program_elsewhere;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
char *__real_pst_relay_get_program(void);
char *__wrap_pst_relay_get_program(void);
char *__wrap_pst_relay_get_program(void) {
    return program_elsewhere != NULL ? g_strdup(program_elsewhere) : __real_pst_relay_get_program();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

/* An agent leads the group that its workers are in. */
Place get_place(void) {
    return (Place){procstart_worker_get_node(), procstart_worker_get_index(), getpid(), getpgrp()};
}

static gboolean hold(char *const *path, Place *place, GError **error) {
    *place = get_place();
    if (!g_file_set_contents_full(*path, (const char *)place, sizeof *place,
                                  G_FILE_SET_CONTENTS_CONSISTENT, 0600, error))
        return FALSE;
    while (g_file_test(*path, G_FILE_TEST_EXISTS))
        g_usleep(2000);
    return TRUE;
}
PROCSTART_DEFINE_TASK(hold, string, Place);

/* A meeting is "N:PATH". Each arrival adds a byte to that file. */
GStrv new_meeting(guint n) {
    static int n_meetings;
    GStrv meeting = g_new0(char *, n + 1);
    n_meetings++;
    for (guint i = 0; i < n; i++)
        meeting[i] = g_strdup_printf("%u:%s/meeting-%d", n, test_tmp_dir(), n_meetings);
    return meeting;
}

void wait_for_others(const char *meeting) {
    char *colon;
    long n = strtol(meeting, &colon, 10);
    FILE *file = fopen(colon + 1, "a");
    if (file == NULL || fputc('.', file) == EOF || fclose(file) != 0)
        abort();
    for (GStatBuf status; g_stat(colon + 1, &status) == 0 && status.st_size < n;)
        g_usleep(2000);
}

static gboolean meet(char *const *meeting, Place *place, G_GNUC_UNUSED GError **error) {
    wait_for_others(*meeting);
    *place = get_place();
    return TRUE;
}
PROCSTART_DEFINE_TASK(meet, string, Place);

ProcstartPool *new_pool(const ProcstartLauncher *launcher, guint n_per_node) {
    ProcstartPool *pool = procstart_pool_new(launcher, 0);
    GError *error = NULL;

    ck_assert_uint_eq(procstart_pool_get_n_nodes(pool), N_NODES);
    ASSERT_OK(procstart_pool_resize(pool, n_per_node, &error), error);
    return pool;
}

ProcstartFuture *occupy_worker(ProcstartPool *pool, const char *name) {
    g_autofree char *path = g_strdup(test_tmp_path(name));
    ProcstartFuture *future = procstart_pool_submit(pool, hold, &path, NULL);
    WAIT_UNTIL(g_file_test(path, G_FILE_TEST_EXISTS));
    return future;
}

static int compare_places(const void *a, const void *b) {
    const Place *first = a;
    const Place *second = b;
    return first->node != second->node ? first->node - second->node : first->index - second->index;
}

Place *find_workers(ProcstartPool *pool, guint n) {
    g_auto(GStrv) meeting = new_meeting(n);
    Place *places = g_new(Place, n);
    GError *error = NULL;

    ASSERT_OK(procstart_pool_map(pool, meet, meeting, places, n, &error), error);
    qsort(places, n, sizeof *places, compare_places);
    return places;
}
