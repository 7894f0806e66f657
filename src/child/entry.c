/* Where a child begins: procstart_init() turns it aside, and its parent gives it a role. */
#include "entry.h"

#include "platform/self.h"
#include "src/config/guard.h"

static void (*const roles[])(PstParent *parent) = {
    [PST_ROLE_TASK] = pst_task_main,
    [PST_ROLE_SERVER] = pst_server_main,
    [PST_ROLE_WORKER] = pst_worker_main,
};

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
    if (understood && (gsize)parent.hello.role < G_N_ELEMENTS(roles))
        roles[parent.hello.role](&parent);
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
    pst_self_exit(PST_EXIT_NO_PARENT);
}
