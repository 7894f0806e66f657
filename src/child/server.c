/* The role of a child that forks other children: the fork server, or a pool's template. */
#include "entry.h"

#include "platform/fork.h"
#include "src/config/guard.h"
#include "src/config/lineage.h"

void pst_server_main(PstParent *parent) {
    GError *failure = NULL;
    if (!pst_guard_check_fork(&failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
    guint n_threads = parent->hello.copy ? 1 : pst_fork_count_threads(&failure);
    if (failure != NULL)
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
    pst_count_add(&parent->outbox, PST_FRAME_READY, n_threads);
    pst_parent_flush(parent);
    pst_descriptions_prepare();

    /* A template may be large, and is asked for a child too seldom. */
    gboolean keeps_spare = !parent->hello.copy && n_threads == 1;
    pst_server_serve(parent->link, pst_get_child_main(), keeps_spare ? pst_hello_rehearse : NULL);
}
