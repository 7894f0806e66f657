#include "entry.h"

#include "platform/fork.h"
#include "platform/self.h"
#include "platform/thread.h"
#include "runner.h"
#include "src/config/guard.h"
#include "src/config/lineage.h"
#include "src/loop/wait_set.h"

#include <procstart/pool.h>

#define EXIT_FAILED 1
#define EXIT_NO_PARENT 125

static int worker_index = -1;
static guint worker_fork_count;

void pst_set_worker_index(int index) {
    worker_index = index;
    worker_fork_count = pst_get_fork_count();
}

int procstart_worker_get_index(void) {
    return worker_fork_count == pst_get_fork_count() ? worker_index : -1;
}

void pst_child_exit(int code) {
    pst_resources_close();
    pst_self_exit(code);
}

void pst_parent_flush(PstParent *parent) {
    if (pst_outbox_drain(&parent->outbox, parent->link, PST_NEVER, NULL) != PST_IO_DONE)
        pst_child_exit(EXIT_NO_PARENT);
}

void pst_parent_send_failure(PstParent *parent, PstStage stage, const GError *failure) {
    pst_failure_add(&parent->outbox, stage, failure);
    pst_parent_flush(parent);
}

void pst_parent_give_up(PstParent *parent, PstStage stage, const GError *failure) {
    pst_parent_send_failure(parent, stage, failure);
    pst_child_exit(EXIT_FAILED);
}

gboolean pst_parent_send_result(PstParent *parent, const PstEncoded *result) {
    GError *failure = NULL;
    pst_outbox_add(&parent->outbox, (PstLabel){.kind = PST_FRAME_VALUE}, result, NULL, NULL);
    PstIo io = pst_outbox_drain(&parent->outbox, parent->link, PST_NEVER, &failure);
    if (io == PST_IO_DONE)
        return TRUE;
    if (io != PST_IO_FAILED || parent->outbox.begun)
        pst_child_exit(EXIT_NO_PARENT);
    pst_outbox_clear(&parent->outbox);
    pst_parent_send_failure(parent, PST_STAGE_ENCODING_RESULT, failure);
    g_error_free(failure);
    return FALSE;
}

void pst_parent_read(PstParent *parent, PstFrame *frame) {
    GError *failure = NULL;
    PstIo io;
    while ((io = pst_inbox_read(&parent->inbox, parent->link, TRUE, frame, &failure)) ==
           PST_IO_AGAIN)
        pst_wait_for(parent->link, FALSE, PST_NEVER);
    if (io == PST_IO_FAILED)
        pst_parent_give_up(parent, PST_STAGE_DECODING_ARGUMENT, failure);
    if (io == PST_IO_CLOSED)
        pst_child_exit(EXIT_NO_PARENT);
}

void pst_parent_apply_limits(PstParent *parent) {
    GError *failure = NULL;
    if (parent->hello.memory_limit != 0 &&
        !pst_self_limit_memory(parent->hello.memory_limit, &failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
}

const ProcstartTask *pst_parent_read_call(PstParent *parent, PstFrame *argument) {
    GError *failure = NULL;
    PstFrame frame;
    pst_parent_read(parent, &frame);
    const ProcstartTask *task = pst_task_resolve(frame.body.data, frame.body.size, &failure);
    if (task == NULL)
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
    pst_frame_clear(&frame);

    pst_parent_read(parent, argument);
    if (argument->failure != NULL)
        pst_parent_give_up(parent, PST_STAGE_DECODING_ARGUMENT, argument->failure);
    return task;
}

G_GNUC_NORETURN static void run_task(PstParent *parent) {
    GError *failure = NULL;
    PstFrame frame;
    pst_parent_apply_limits(parent);
    const ProcstartTask *task = pst_parent_read_call(parent, &frame);
    guint8 stage;
    guint8 room[256];
    PstEncoded result = {.data = room, .capacity = sizeof room};
    PstRunner runner;
    pst_runner_init(&runner, task, parent->hello.copy, parent->hello.size_limit, &stage);
    gboolean ok = pst_runner_run(&runner, &frame.body, &result, &failure);
    if (ok)
        ok = pst_parent_send_result(parent, &result);
    else
        pst_parent_send_failure(parent, (PstStage)stage, failure);
    pst_runner_reset(&runner, &frame.body);
    pst_child_exit(ok ? 0 : EXIT_FAILED);
}

G_GNUC_NORETURN static void run_server(PstParent *parent) {
    GError *failure = NULL;
    if (!pst_guard_check_fork(&failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
    guint n_threads = parent->hello.copy ? 1 : pst_fork_count_threads(&failure);
    if (failure != NULL)
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
    pst_outbox_add_copy(&parent->outbox, (PstLabel){.kind = PST_FRAME_READY, .number = n_threads},
                        NULL, 0);
    pst_parent_flush(parent);
    pst_server_serve(parent->link, pst_get_child_main());
}

G_GNUC_NORETURN static void play_role(PstObject *link, gboolean spawned, const GError *failure) {
    PstParent parent = {.link = link, .inbox = {.mode = PST_INBOX_TRUSTED, .limit = G_MAXUINT64}};
    pst_note_child();
    if (spawned) {
        /* A detached child's parent may be gone by now, and its work is still to be done. */
        pst_outbox_add_copy(&parent.outbox, (PstLabel){.kind = PST_FRAME_HELLO}, NULL, 0);
        pst_outbox_drain(&parent.outbox, link, PST_NEVER, NULL);
        pst_outbox_clear(&parent.outbox);
    }
    if (failure != NULL)
        pst_parent_give_up(&parent, PST_STAGE_STARTING, failure);

    PstFrame frame;
    pst_parent_read(&parent, &frame);
    gboolean understood = pst_hello_accept(&frame, &parent.hello);
    pst_frame_clear(&frame);
    if (understood && parent.hello.role == PST_ROLE_TASK)
        run_task(&parent);
    if (understood && parent.hello.role == PST_ROLE_SERVER)
        run_server(&parent);
    if (understood && parent.hello.role == PST_ROLE_WORKER)
        pst_worker_main(&parent);
    pst_parent_give_up(&parent, PST_STAGE_STARTING,
                       g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                                           "The child does not understand its parent's greeting."));
}

static void enter_forked_child(PstObject *link, const GError *failure) {
    play_role(link, FALSE, failure);
}

PROCSTART_CONSTRUCTOR_(pst_hand_down_child_main) {
    pst_set_child_main(enter_forked_child);
}

ProcstartOwner *procstart_init_at(int argc, char **argv, const char *where) {
    pst_set_child_main(enter_forked_child); /* in a static program this may run before that */
    ProcstartOwner *owner = pst_guard_take_owner(where);
    if (owner == NULL)
        return NULL;
    pst_self_init(argc, argv);
    pst_note_initialized();

    GError *failure = NULL;
    PstObject *link = pst_self_take_link(&failure);
    if (link != NULL)
        play_role(link, TRUE, NULL);
    if (failure == NULL)
        return owner;

    /* It was meant to be a child. Going on into main() could start children without end. */
    g_log(G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE,
          "This process is marked as a child, but cannot be one. %s", failure->message);
    pst_self_exit(EXIT_NO_PARENT);
}
