/* Running the player as a task, as a pool's item and as a program. */
#include "tests/jobs/fixture.h"

#include "tests/jobs/player.h"

#include <string.h>

static gboolean play_task(char **const *steps, G_GNUC_UNUSED void *none,
                          G_GNUC_UNUSED GError **error) {
    play(*steps);
    return TRUE;
}
PROCSTART_DEFINE_TASK(play_task, strv, none);

ProcstartLauncher *new_capturing_launcher(void) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    return launcher;
}

ProcstartProcess *try_start(const ProcstartLauncher *launcher, Role role, const char *const *steps,
                            GError **error) {
    char **words = (char **)(guintptr)steps;
    if (role == AS_TASK)
        return procstart_start(launcher, play_task, &words, error);
    const char *argv[32] = {PLAYER_PATH};
    memcpy((void *)(argv + 1), (const void *)steps, g_strv_length(words) * sizeof *steps);
    return procstart_start_program(launcher, argv, error);
}

ProcstartProcess *start(const ProcstartLauncher *launcher, Role role, const char *const *steps) {
    GError *error = NULL;
    ProcstartProcess *process;
    ASSERT_OK(process = try_start(launcher, role, steps, &error), error);
    return process;
}

gboolean finish(ProcstartProcess *process, GError **error) {
    return procstart_process_wait(process, -1, error) && procstart_process_check(process, error);
}

ProcstartFuture *submit(ProcstartPool *pool, const char *const *steps) {
    GError *error = NULL;
    char **words = (char **)(guintptr)steps;
    ProcstartFuture *future;
    ASSERT_OK(future = procstart_pool_submit(pool, play_task, &words, &error), error);
    return future;
}

gboolean finish_item(ProcstartFuture *future, GError **error) {
    gboolean ok = procstart_future_join(future, play_task, NULL, error);
    procstart_future_free(future);
    return ok;
}

gboolean run(const ProcstartLauncher *launcher, Role role, const char *const *steps,
             GError **error) {
    if (role == AS_ITEM) {
        g_autoptr(ProcstartPool) pool = procstart_pool_new(launcher, 1);
        return procstart_pool_start(pool, error) && finish_item(submit(pool, steps), error);
    }
    g_autoptr(ProcstartProcess) process = try_start(launcher, role, steps, error);
    if (process == NULL)
        return FALSE;
    return role == AS_TASK ? procstart_process_join(process, play_task, NULL, error)
                           : finish(process, error);
}

char *run_for_output(ProcstartLauncher *launcher, Role role, const char *const *steps) {
    GError *error = NULL;
    char *text = NULL;
    procstart_launcher_redirect_to_file(launcher, PROCSTART_STREAM_STDOUT, test_tmp_path("output"),
                                        FALSE);
    ASSERT_OK(run(launcher, role, steps, &error), error);
    ASSERT_OK(g_file_get_contents(test_tmp_path("output"), &text, NULL, &error), error);
    return text;
}

void expect_output(ProcstartProcess *process, const char *text) {
    GError *error = NULL;
    g_autoptr(GString) seen = g_string_new(NULL);
    while (seen->len < strlen(text)) {
        g_autoptr(GBytes) bytes = NULL;
        ASSERT_OK(bytes =
                      procstart_process_read_output(process, PROCSTART_STREAM_STDOUT, -1, &error),
                  error);
        g_string_append_len(seen, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    }
    ck_assert_str_eq(seen->str, text);
}

void expect_file(const char *path, const char *text) {
    GError *error = NULL;
    g_autofree char *contents = NULL;
    ASSERT_OK(g_file_get_contents(path, &contents, NULL, &error), error);
    ck_assert_str_eq(contents, text);
}
