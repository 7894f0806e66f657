/* What a new run of a program would not get from its parent, or not as it was at a pool's start:
 * the locale, the directory, the shared libraries, and the umask and its like. */
#ifndef PST_PLATFORM_INHERIT_H
#define PST_PLATFORM_INHERIT_H

#include "object.h"

/* ---- the locale ---- */

/* It owns its strings. */
typedef struct {
    char *process;     /* as setlocale() names it */
    char **thread;     /* by category, if the thread has a locale of its own; or NULL */
    char *search_path; /* where the C library looked for them, or NULL */
} PstLocale;

/* That of the calling thread. */
void pst_locale_save(PstLocale *locale);

/* In a new child. START_FAILED if the system no longer has it. */
gboolean pst_locale_restore(const PstLocale *locale, GError **error);

/* ---- the working directory. NULL stands for the present one ---- */

/* Its absolute path, or NULL if there is no such directory. */
char *pst_directory_get_path(const char *directory);

/* Whether path is absolute and leads to it. */
gboolean pst_directory_has_path(const char *directory, const char *path);

gboolean pst_directory_can_enter(const char *directory);

/* Opens it, so that it can be entered whatever becomes of its name. *held is NULL where the OS has
 * no such thing. Errors are as for a start in it. */
gboolean pst_directory_hold(const char *directory, PstObject **held, GError **error);

gboolean pst_directory_enter(const char *path, GError **error);

/* ---- shared libraries ---- */

/* The names of the variables that steer the loader, and NULL. */
extern const char *const pst_loader_variables[];

/* The value, or NULL, that makes a new run of this program load the libraries that this run did.
 * wanted is what the child's environment has, or NULL; it can add libraries and replace none. */
char *pst_loader_choose_value(const char *name, const char *wanted);

/* The directory that this run began in, if it found a library by a relative path; or NULL. */
const char *pst_loader_get_directory(void);

/* ---- what a process passes on to its children as it is at that moment ---- */

#define PST_MAX_LIMITS 16

typedef struct {
    int umask;
    guint64 ignored_signals;        /* bit n - 1 for signal n */
    guint64 limits[PST_MAX_LIMITS]; /* the soft ones */
} PstProcessState;

void pst_process_state_save(PstProcessState *state);

/* In a new child, as far as its rights allow. Another program may number signals and limits in its
 * own way, and takes only the umask. */
void pst_process_state_restore(const PstProcessState *state, gboolean same_program);

#endif
