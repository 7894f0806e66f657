/* Where this process stands: whether it has called procstart_init(), and whether it is a child. */
#ifndef PST_CONFIG_LINEAGE_H
#define PST_CONFIG_LINEAGE_H

#include "platform/fork.h"

/* Where a call of procstart_init() stands. The call of the highest rank owns the start method, and
 * is where spawned children turn aside. */
typedef enum {
    PST_INIT_NONE,
    PST_INIT_IN_LIBRARY, /* in a shared object */
    PST_INIT_IN_PROGRAM, /* in the program, and not known to be in main() */
    PST_INIT_IN_MAIN,
} PstInitRank;

/* That of the owner's call. A process that was spawned under a lower one knows fewer tasks. */
PstInitRank pst_get_init_rank(void);
void pst_set_init_rank(PstInitRank rank);
gboolean pst_is_initialized(void);

gboolean pst_is_child(void);
void pst_note_child(void);

/* How many procstart ancestors this process has. A callback's module is loaded only for a message
 * from an older generation, so the topmost process never loads one. */
guint32 pst_get_generation(void);
void pst_set_generation(guint32 generation);

/* Where a forked child begins. src/child/ hands it down when the library loads, so that the code
 * which forks makes no call upwards. It is NULL in a static link that left src/child/ out. */
PstChildMain pst_get_child_main(void);
void pst_set_child_main(PstChildMain function);

/* Sets what procstart_worker_get_index() gives. */
void pst_set_worker_index(int index);

/* The node of a job that this process is on. That of main() is 0. */
guint32 pst_get_node(void);
void pst_set_node(guint32 node);

#endif
