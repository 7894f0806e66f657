/* Starting a task or a program as a ProcstartProcess. */
#include "process.h"

#include "src/config/debug.h"
#include "src/config/settings.h"
#include "src/start/setup.h"

#include <string.h>

static gboolean encode_argument(const PstFactory *factory, const ProcstartTask *task,
                                const void *arg, PstEncoded *out, GError **error) {
    PstCodecFlags flags = PST_CODEC_OBJECTS | PST_CODEC_RESOURCES | PST_CODEC_BORROW |
                          (pst_factory_copies(factory) ? PST_CODEC_INHERITED : 0);
    if (pst_encode(pst_task_get_input(task), arg, flags, factory->launcher->size_limit, out, error))
        return TRUE;
    pst_factory_refuse(factory, "send", pst_task_get_name(task), error);
    return FALSE;
}

static gboolean launch_task(ProcstartProcess *process, const PstEncoded *argument, GError **error) {
    pst_factory_greet(&process->factory, PST_ROLE_TASK, &process->peer);
    pst_task_add(&process->peer.outbox, process->task);
    pst_outbox_add(&process->peer.outbox, (PstLabel){.kind = PST_FRAME_VALUE}, argument, NULL,
                   NULL);
    if (!pst_factory_start(&process->factory, &process->peer, process->streams.pipes, error)) {
        pst_factory_refuse(&process->factory, "start", process->name, error);
        return FALSE;
    }
    pst_factory_commit(&process->factory, process->name);
    g_clear_pointer(&process->factory.snapshot, pst_snapshot_unref);
    pst_process_begin(process);
    /* A large argument is written straight from the caller's memory. */
    pst_driver_wait(&process->driver, pst_process_has_its_argument, process, PST_NEVER);
    return TRUE;
}

/* The process is returned entered. The application's own code, in a proxy, runs before that. */
static ProcstartProcess *start_task(const ProcstartLauncher *launcher, const ProcstartTask *task,
                                    const void *arg, GError **error) {
    guint8 room[256];
    PstEncoded argument = {.data = room, .capacity = sizeof room};
    PstFactory factory;
    ProcstartProcess *process = NULL;
    if (!pst_factory_init(&factory, launcher, PST_LAUNCH_TASK, error) ||
        !pst_factory_check(&factory, task, error) ||
        (factory.snapshot = pst_snapshot_take(launcher, PST_LAUNCH_TASK,
                                              pst_factory_copies(&factory), error)) == NULL)
        pst_factory_refuse(&factory, "start", pst_task_get_name(task), error);
    else if (encode_argument(&factory, task, arg, &argument, error))
        process = pst_process_new(launcher, task, pst_task_get_name(task));

    if (process == NULL) {
        pst_factory_clear(&factory);
    } else {
        process->factory = factory;
        if (!launch_task(process, &argument, error))
            g_clear_pointer(&process, pst_process_destroy);
    }
    pst_encoded_clear(&argument);
    return process;
}

/* Leaves the process. */
static ProcstartProcess *hand_over(ProcstartProcess *process, GError **error) {
    if (process == NULL)
        return NULL;
    if (!pst_process_needs_background(process) || pst_driver_attend(&process->driver, error)) {
        pst_driver_leave(&process->driver);
        return process;
    }
    pst_factory_refuse(NULL, "watch the child", NULL, error);
    pst_process_kill(process);
    pst_process_destroy(process);
    return NULL;
}

ProcstartProcess *procstart_start_full(const ProcstartLauncher *launcher, const ProcstartTask *task,
                                       const void *arg, GError **error) {
    g_return_val_if_fail(task != NULL && pst_task_takes(task, arg), NULL);
    return hand_over(start_task(pst_launcher_or_default(launcher), task, arg, error), error);
}

gboolean procstart_call_full(const ProcstartLauncher *launcher, const ProcstartTask *task,
                             const void *arg, void *result, GError **error) {
    g_return_val_if_fail(task != NULL && pst_task_takes(task, arg), FALSE);
    gsize result_size = pst_type_get_size(pst_task_get_output(task));
    g_return_val_if_fail(result != NULL || result_size == 0, FALSE);

    /* The result may be the argument, so it is not touched until that has been sent. */
    ProcstartProcess *process = start_task(pst_launcher_or_default(launcher), task, arg, error);
    if (process == NULL) {
        if (result != NULL)
            memset(result, 0, result_size);
        return FALSE;
    }
    pst_streams_close_plain(&process->streams); /* nobody could take them */
    pst_driver_leave(&process->driver);
    gboolean ok = procstart_process_join_full(process, task, result, error);
    procstart_process_free(process);
    return ok;
}

ProcstartProcess *procstart_start_program(const ProcstartLauncher *launcher,
                                          const char *const *argv, GError **error) {
    g_return_val_if_fail(argv != NULL && argv[0] != NULL, NULL);
    gboolean debug;
    launcher = pst_launcher_or_default(launcher);
    if (!pst_launcher_check(launcher, PST_LAUNCH_PROGRAM, error) ||
        !pst_setting_get_debug(&debug, error))
        return NULL;

    PstSnapshot *snapshot = pst_snapshot_take(launcher, PST_LAUNCH_PROGRAM, FALSE, error);
    if (snapshot == NULL)
        return NULL;

    ProcstartProcess *process = pst_process_new(launcher, NULL, argv[0]);
    PstChildSetup setup;
    if (pst_setup_init(&setup, snapshot, NULL, process->streams.pipes, error))
        process->peer.child = pst_child_spawn(argv, &setup, error);
    pst_setup_clear(&setup);
    pst_snapshot_unref(snapshot);
    if (process->peer.child == NULL) {
        pst_note_start_failure(error);
        pst_process_destroy(process);
        return NULL;
    }
    pst_process_begin(process);
    pst_debug("Started process %" G_GINT64_FORMAT ", for the program %s.", process->pid, argv[0]);
    return hand_over(process, error);
}
