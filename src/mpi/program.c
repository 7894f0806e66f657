/* Starting the program, stopping it, and turning its end into the job's exit code.
 *
 * It stays in this process's group, so that it can read a terminal, and so that a launcher's
 * signals reach it as they would reach a rank. */
#include "program.h"

#include "platform/child_control.h"
#include "platform/file.h"
#include "platform/link.h"
#include "platform/rank.h"
#include "say.h"

/* Above the numbers that a shell script, which may stand before the program, uses for itself. */
#define CONTROL_FD 40

/* The program has usually had the signal too, and many take a second one as an order to give up
 * their cleaning. So it is passed on only to a program that is still there after a while. */
#define TIME_UNTIL_SIGNAL (2 * G_TIME_SPAN_SECOND)

/* After Ctrl-C only. A launcher follows its other signals with a kill, in its own time. */
#define TIME_UNTIL_KILL (5 * G_TIME_SPAN_SECOND)

static PstChild *spawn(const char *const *argv, char **environment, const PstRoll *roll,
                       PstObject *control, GError **error) {
    PstGrant grants[] = {{NULL, 0}, {NULL, 1}, {NULL, 2}, {pst_object_ref(control), CONTROL_FD}};
    gboolean ok = TRUE;
    for (int i = 0; ok && grants[i].file == NULL; i++) {
        grants[i].file = pst_file_get_standard(i, error);
        ok = grants[i].file != NULL;
    }
    char *nodes = pst_cluster_describe(control, CONTROL_FD, roll->nodes, roll->world.size);
    PstChildSetup setup = {
        .environment = g_environ_setenv(g_strdupv(environment), PST_CLUSTER_VARIABLE, nodes, TRUE),
        .grants = grants,
        .n_grants = G_N_ELEMENTS(grants),
    };
    PstChild *child = ok ? pst_child_spawn(argv, &setup, error) : NULL;
    g_strfreev(setup.environment);
    g_free(nodes);
    for (gsize i = 0; i < G_N_ELEMENTS(grants); i++)
        pst_object_unref(grants[i].file);
    return child;
}

int pst_program_start(PstProgram *program, const char *const *argv, char **environment,
                      const PstRoll *roll) {
    *program = (PstProgram){.name = argv[0]};
    if (pst_rank_get_stop_signal() != 0)
        return PST_EXIT_SIGNALLED + pst_rank_get_stop_signal();

    PstObject *theirs = NULL;
    GError *failure = NULL;
    if (pst_link_new_pair(&program->control, &theirs, &failure))
        program->child = spawn(argv, environment, roll, theirs, &failure);
    pst_object_unref(theirs);
    if (failure == NULL)
        return 0;
    pst_say("%s", failure->message);
    int code =
        failure->code == PROCSTART_ERROR_NOT_FOUND ? PST_EXIT_NOT_FOUND : PST_EXIT_CANNOT_RUN;
    g_error_free(failure);
    return code;
}

static void stop(PstProgram *program, int signal_number) {
    gint64 now = g_get_monotonic_time();
    if (!program->is_stopping) {
        program->is_stopping = TRUE;
        pst_countdown_start(&program->until_signal, TIME_UNTIL_SIGNAL, now);
        if (pst_rank_is_interrupt(signal_number))
            pst_countdown_start(&program->until_kill, TIME_UNTIL_KILL, now);
    }
    if (pst_countdown_update(&program->until_signal, now)) {
        pst_countdown_stop(&program->until_signal);
        pst_child_signal(program->child, signal_number, NULL);
    }
    if (pst_countdown_update(&program->until_kill, now))
        pst_child_stop(program->child, PST_STOP_KILL);
}

static int judge_exit(const PstProgram *program, PstExit exit) {
    int stop_signal = pst_rank_get_stop_signal();
    if (exit.kind == PST_EXIT_CODE && (exit.value != 0 || stop_signal == 0))
        return exit.value;
    if (stop_signal != 0)
        return PST_EXIT_SIGNALLED + stop_signal;

    char *ending = pst_exit_describe(exit);
    pst_say("The program \"%s\" %s.", program->name, ending);
    g_free(ending);
    return exit.kind == PST_EXIT_SIGNAL ? PST_EXIT_SIGNALLED + exit.value : PST_EXIT_HELPER_FAILED;
}

gboolean pst_program_reap(PstProgram *program, int *code) {
    PstExit exit;
    if (pst_child_reap(program->child, &exit)) {
        *code = judge_exit(program, exit);
        return TRUE;
    }
    if (pst_rank_get_stop_signal() != 0)
        stop(program, pst_rank_get_stop_signal());
    return FALSE;
}

void pst_program_clear(PstProgram *program) {
    g_clear_pointer(&program->child, pst_child_free);
    g_clear_pointer(&program->control, pst_object_unref);
}
