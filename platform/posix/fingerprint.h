/* Telling whether a descriptor still leads to the file that it once did. */
#ifndef PST_POSIX_FINGERPRINT_H
#define PST_POSIX_FINGERPRINT_H

#include <glib.h>
#include <sys/types.h>

typedef struct {
    dev_t device;
    ino_t inode;
    mode_t format;
    int owner; /* of a file without an inode of its own, or 0 */
} PstFingerprint;

gboolean pst_fingerprint_take(int fd, PstFingerprint *fingerprint);

/* Safe in a signal handler, and keeps errno. TRUE if the OS cannot say just now. */
gboolean pst_fingerprint_matches(int fd, const PstFingerprint *fingerprint);

#endif
