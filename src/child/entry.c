/* Where a child begins: procstart_init() turns it aside, and its parent gives it a role.
 *
 * A spawned child repeats all of its parent's calls of procstart_init(). At a library's call the
 * application's tasks may not be registered yet, so the child goes on to the call that got the
 * owner in its parent. It never goes past the call in main(). */
#include "entry.h"

#include "inherit.h"
#include "journal.h"
#include "platform/exit.h"
#include "platform/module.h"
#include "platform/self.h"
#include "src/loop/wait_set.h"

static void (*const roles[])(PstParent *parent) = {
    [PST_ROLE_TASK] = pst_task_main,
    [PST_ROLE_SERVER] = pst_server_main,
    [PST_ROLE_WORKER] = pst_worker_main,
    [PST_ROLE_AGENT] = pst_agent_main,
};

/* In a spawned child, from its first call of procstart_init(). */
static PstParent spawner;

static PstParent make_parent(PstObject *link) {
    return (PstParent){.link = link, .inbox = {.mode = PST_INBOX_TRUSTED, .limit = G_MAXUINT64}};
}

static void read_greeting(PstParent *parent) {
    GError *failure = NULL;
    PstFrame frame;
    pst_parent_read(parent, &frame);
    if (frame.kind == PST_FRAME_JOURNAL) {
        parent->journal = frame;
        pst_parent_read(parent, &frame);
    }
    if (!pst_hello_read(&frame, &parent->hello, &failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
    pst_frame_clear(&frame);
}

G_GNUC_NORETURN static void play_role(gpointer data) {
    PstParent *parent = data;
    pst_child_inherit(parent, parent == &spawner);
    pst_child_open_journal(parent);
    if ((gsize)parent->hello.role < G_N_ELEMENTS(roles))
        roles[parent->hello.role](parent);
    pst_parent_give_up(parent, PST_STAGE_STARTING,
                       g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                                           "The child does not know its role. Link both programs "
                                           "with the same version of procstart."));
}

static void enter_forked_child(PstObject *link, const GError *failure) {
    PstParent parent = make_parent(link);
    if (failure != NULL)
        pst_parent_give_up(&parent, PST_STAGE_STARTING, failure);
    read_greeting(&parent);
    pst_exit_confine(play_role, &parent);
}

PROCSTART_CONSTRUCTOR_(pst_hand_down_child_main) {
    pst_set_child_main(enter_forked_child);
}

/* If this process is a spawned child, exchanges greetings with its parent. */
static void meet_spawner(void) {
    GError *failure = NULL;
    PstObject *link = pst_self_take_link(&failure);
    if (failure != NULL) {
        /* Going on into main() could start children without end. */
        g_log(G_LOG_DOMAIN, G_LOG_LEVEL_MESSAGE,
              "This process is marked as a child, but cannot be one. %s", failure->message);
        pst_self_exit(PST_EXIT_NO_PARENT);
    }
    if (link == NULL)
        return;

    /* A detached child's parent may be gone by now, and its work is still to be done. */
    spawner = make_parent(link);
    pst_outbox_add_copy(&spawner.outbox, PST_FRAME_HELLO, NULL, 0);
    pst_outbox_drain(&spawner.outbox, link, PST_NEVER, NULL);
    pst_outbox_clear(&spawner.outbox);
    read_greeting(&spawner);
}

static gboolean turns_aside_at(const char *where, PstInitRank rank) {
    const PstGuardRecord *parents = &spawner.hello.guard;
    if (rank == PST_INIT_IN_MAIN)
        return TRUE;
    /* Another program may have no call of a higher rank. It passes only what its parent passed. */
    if (spawner.hello.foreign)
        return where == NULL ||
               !g_strv_contains((const char *const *)parents->outranked_calls, where);
    return (int)rank >= parents->owner_rank;
}

/* where is a literal in the module that calls. function is NULL if it is not known. */
static PstInitRank rank_call(const char *where, const char *function) {
    static const char *const mains[] = {"main", "wmain", "WinMain", "wWinMain", "SDL_main", NULL};
    gboolean in_main = function != NULL && g_strv_contains(mains, function);
    if (pst_module_is_program(where))
        return in_main ? PST_INIT_IN_MAIN : PST_INIT_IN_PROGRAM;
    return in_main ? PST_INIT_IN_PROGRAM : PST_INIT_IN_LIBRARY;
}

ProcstartOwner *procstart__init(int argc, char **argv, const char *where, const char *function) {
    pst_set_child_main(enter_forked_child); /* in a static program this may run before that */
    PstInitRank rank = rank_call(where, function);
    if (pst_is_child() || rank <= pst_get_init_rank())
        return pst_guard_take_owner(where, rank, FALSE); /* which refuses */

    pst_self_init(argc, argv);
    if (spawner.link == NULL)
        meet_spawner();
    gboolean spawned = spawner.link != NULL;
    ProcstartOwner *owner = pst_guard_take_owner(where, rank, spawned);
    if (spawned && !turns_aside_at(where, rank))
        return owner;

    pst_set_init_rank(rank);
    if (spawned)
        pst_exit_confine(play_role, &spawner);
    return owner;
}

ProcstartOwner *procstart_init_at(int argc, char **argv, const char *where) {
    return procstart__init(argc, argv, where, NULL);
}
