/* Windows cancels pending I/O when the thread that began it exits, and any caller's thread may. So
 * all I/O that stays pending is begun by the I/O thread, which starts on first use and
 * never ends. The data of a link does not pass through it. */
#ifndef PST_PLATFORM_WINDOWS_IO_THREAD_H
#define PST_PLATFORM_WINDOWS_IO_THREAD_H

#include "internal.h"

typedef struct PstTransfer PstTransfer;

/* Runs on the I/O thread, under its lock. The transfer is gone afterwards. */
typedef void (*PstTransferDone)(void *owner, DWORD status, const void *bytes, DWORD size);

void pst_io_thread_lock(void);
void pst_io_thread_unlock(void);

/* Starts the thread unless it runs. Call it without the lock. */
gboolean pst_io_thread_start(GError **error);

/* The rest needs the lock, and a thread that runs. */

/* Reads size bytes from an overlapped pipe if bytes is NULL, and else writes a copy of them. */
PstTransfer *pst_io_thread_transfer(HANDLE pipe, const void *bytes, DWORD size,
                                    PstTransferDone done, void *owner, GError **error);

/* From now on neither the pipe nor the owner is used. It clears *transfer, which may be NULL. */
void pst_io_thread_cancel(PstTransfer **transfer);

#endif
