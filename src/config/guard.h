/* The global start method, and who may change it. */
#ifndef PST_CONFIG_GUARD_H
#define PST_CONFIG_GUARD_H

#include "lineage.h"
#include "settings.h"

typedef struct {
    ProcstartMethod method;
    char *chooser; /* follows "spawn, ": "the default" or "chosen by ..." */
} PstChoice;

/* Gives the owner to a call of procstart_init(). If a call of a lower rank had it, what that one
 * chose is undone, with a warning. NULL, with a critical, if a call of this rank or a higher one
 * had it. A spawned child, which repeats its parent's calls, logs nothing. */
ProcstartOwner *pst_guard_take_owner(const char *where, PstInitRank rank, gboolean in_child);

/* Reads the global method for a start, and keeps procstart_set_method() from changing it until
 * pst_guard_end_use(). The caller frees the chooser. */
gboolean pst_guard_begin_use(PstChoice *choice, GError **error);

/* user is the task or call that used the method, or NULL if the start was refused. */
void pst_guard_end_use(const char *user);

/* What a child inherits of the guard. It owns its strings. */
typedef struct {
    char *settings[PST_N_SETTINGS];
    gboolean method_is_operators; /* of PROCSTART_METHOD among the settings */
    int method;                   /* the owner's choice, or 0 */
    char *chooser;
    int owner_rank;
    char **outranked_calls; /* the places of the calls of procstart_init() before the owner's */
} PstGuardRecord;

void pst_guard_export(PstGuardRecord *record);

/* From now on, nobody in this process is the owner. */
void pst_guard_import(const PstGuardRecord *record);

/* FORK_UNSAFE if procstart_forbid_fork() was called. */
gboolean pst_guard_check_fork(GError **error);

#endif
