/** # Errors */
#ifndef PROCSTART_ERROR_H
#define PROCSTART_ERROR_H

#include "base.h"

G_BEGIN_DECLS

/** The domain of the library's errors. A task's own error keeps its domain. */
#define PROCSTART_ERROR (procstart_error_quark())
PROCSTART_API_ GQuark procstart_error_quark(void);

/** The codes of PROCSTART_ERROR. */
typedef enum {
    PROCSTART_ERROR_NOT_INITIALIZED,    /* procstart_init() has not run */
    PROCSTART_ERROR_CONFIG,             /* a bad environment variable, option or definition */
    PROCSTART_ERROR_METHOD_REFUSED,     /* the guard said no */
    PROCSTART_ERROR_METHOD_UNAVAILABLE, /* not on this OS */
    PROCSTART_ERROR_FORK_UNSAFE,        /* other threads run, or fork was forbidden */
    PROCSTART_ERROR_NOT_SENDABLE,       /* a value cannot cross; the message holds its path */
    PROCSTART_ERROR_MISMATCH,           /* the other side lacks the task, or its types differ */
    PROCSTART_ERROR_BAD_MESSAGE,        /* bytes that are not a value of the type */
    PROCSTART_ERROR_TOO_LARGE,          /* over the size limit, or more than memory holds */
    PROCSTART_ERROR_NOT_FOUND,          /* no such program or working directory */
    PROCSTART_ERROR_START_FAILED,       /* the child could not be made, or did not come up */
    PROCSTART_ERROR_TASK_FAILED,        /* FALSE with no GError, or with one of this domain */
    PROCSTART_ERROR_DIED,               /* crashed, was killed, or exited when it should not */
    PROCSTART_ERROR_TIME_LIMIT,         /* the child ran too long and was stopped */
    PROCSTART_ERROR_TIMED_OUT,          /* only this wait ended; the work goes on */
    PROCSTART_ERROR_CANCELLED,          /* the future or its pool was cancelled */
    PROCSTART_ERROR_CLOSED,             /* the other end, the pool or the result is gone */
    PROCSTART_ERROR_IO,                 /* any other failure of a system call */
} ProcstartError;

G_END_DECLS

#endif
