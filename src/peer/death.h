/* The one record of how a child came to its end, for a process and for a pool's worker alike. */
#ifndef PST_PEER_DEATH_H
#define PST_PEER_DEATH_H

#include "platform/error.h"
#include "src/config/guard.h"

typedef enum {
    PST_KILL_NO_REASON,   /* it ended by itself, or the way that it ended says enough */
    PST_KILL_NOT_STARTED, /* it never got its work; see the cause */
    PST_KILL_SILENT,      /* another program did not greet us in time */
    PST_KILL_TIME_LIMIT,
    PST_KILL_CPU_LIMIT,
    PST_KILL_CANCELLED,
    PST_KILL_FAULT,     /* see the cause */
    PST_KILL_NODE_LOST, /* nothing is known of it but the cause, which begins with its node */
} PstKillReason;

/* How long another program may take to show that it speaks the protocol. */
#define PST_GREETING_SECONDS 20

/* It starts zeroed, and is filled in as things happen. The first reason stands. */
typedef struct {
    gint64 pid;
    PstExit exit;
    PstBacktrace *backtrace; /* or NULL */
    gboolean has_greeted;    /* it is known to have reached the library */
    gboolean was_sent_kill;  /* by the application, through us */
    gboolean was_killed;     /* by us, with or without a reason */
    gboolean was_warned;     /* it was asked to end, and given its grace */
    PstKillReason reason;
    GError *cause;
    gint64 time_limit; /* the one that it passed, on its time or its CPU time */
    gboolean has_memory_limit;
    char *executable; /* the launcher's, or NULL */
    const char *node; /* the title of the one that it ran on, or NULL for this one */
} PstDeath;

void pst_death_clear(PstDeath *death);

/* Takes the cause, which may be NULL. */
void pst_death_set_reason(PstDeath *death, PstKillReason reason, GError *cause);

/* The error for work that was lost with the child. name is a task, with the choice of its method,
 * or else a program, with NULL. when is like "while running", and matters only for a task. */
GError *pst_death_report(const PstDeath *death, const PstChoice *choice, const char *name,
                         const char *when);

/* The error for a task's child that did its work, and then did not exit with 0. */
GError *pst_death_report_late(const PstDeath *death, const PstChoice *choice, const char *name);

#endif
