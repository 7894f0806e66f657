/* Sleeping on a word of shared memory. */
#include "../shm.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* <linux/futex.h> is not part of musl. */
#define WAIT 0L
#define WAKE 1L

gboolean pst_os_sleep_on_word(guint32 *word, guint32 value, gint64 timeout) {
    /* This call takes two longs, whatever the size of time_t. */
    long span[2] = {(long)(timeout / G_USEC_PER_SEC), (long)(timeout % G_USEC_PER_SEC) * 1000};
    return syscall(SYS_futex, word, WAIT, (long)value, span) == 0 || errno == EAGAIN ||
           errno == EINTR || errno == ETIMEDOUT;
}

void pst_os_wake_word(guint32 *word) {
    syscall(SYS_futex, word, WAKE, (long)G_MAXINT, NULL);
}
