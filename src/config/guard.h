/* The global start method, and who may change it. */
#ifndef PST_CONFIG_GUARD_H
#define PST_CONFIG_GUARD_H

#include <procstart/error.h>
#include <procstart/method.h>

typedef struct {
    ProcstartMethod method;
    char *chooser; /* follows "spawn, ": "the default" or "chosen by ..." */
} PstChoice;

/* The owner, or NULL with a critical if it has been given out. */
ProcstartOwner *pst_guard_take_owner(const char *where);

/* Reads the global method for a start, and keeps procstart_set_method() from changing it until
 * pst_guard_end_use(). The caller frees the chooser. */
gboolean pst_guard_begin_use(PstChoice *choice, GError **error);

/* user is the task or call that used the method, or NULL if the start was refused. */
void pst_guard_end_use(const char *user);

/* What a child inherits, as strings that each end in a NUL. From the import on, nobody in this
 * process is the owner. */
void pst_guard_export(GString *out);
gboolean pst_guard_import(const char *data, gsize size);

/* FORK_UNSAFE if procstart_forbid_fork() was called. */
gboolean pst_guard_check_fork(GError **error);

#endif
