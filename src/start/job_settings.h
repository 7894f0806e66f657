/* The part of a launcher that is about job control, and what a start makes of it. */
#ifndef PST_START_JOB_SETTINGS_H
#define PST_START_JOB_SETTINGS_H

#include "platform/child_options.h"

#define PST_N_STREAMS 3

typedef struct {
    char *path; /* or NULL */
    gboolean appends;
} PstStreamFile;

/* All zero is the default. It owns its strings. */
typedef struct {
    gint64 grace;
    gboolean has_cpu_limit;
    gint64 cpu_limit;
    gboolean has_priority;
    int priority;
    gboolean own_session;
    gboolean resets_signals;
    gboolean is_verbatim;
    char *user;
    char *argv0;
    PstStreamFile files[PST_N_STREAMS];
} PstJobSettings;

void pst_job_settings_copy(PstJobSettings *copy, const PstJobSettings *settings);
void pst_job_settings_clear(PstJobSettings *settings);

/* What the settings name, looked up and opened. */
typedef struct {
    PstChildOptions options; /* it borrows from the settings */
    PstUser *user;
    PstObject *files[PST_N_STREAMS];
} PstJobSetup;

/* memory_limit is a program's, or 0. Clear the setup even if this fails. */
gboolean pst_job_setup_init(PstJobSetup *setup, const PstJobSettings *settings, gboolean is_program,
                            guint64 memory_limit, GError **error);
void pst_job_setup_clear(PstJobSetup *setup);

#endif
