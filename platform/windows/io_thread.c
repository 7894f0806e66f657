/* The thread that begins, and so owns, all I/O that stays pending. */
#include "io_thread.h"

#include <string.h>

struct PstTransfer {
    OVERLAPPED overlapped; /* first, so that a completion finds the rest */
    HANDLE pipe;
    gboolean writing, begun;
    PstTransferDone done; /* NULL once cancelled */
    void *owner;
    DWORD size;
    guint8 bytes[];
};

static SRWLOCK lock = SRWLOCK_INIT;
static HANDLE io_thread;

void pst_io_thread_lock(void) {
    AcquireSRWLockExclusive(&lock);
}

void pst_io_thread_unlock(void) {
    ReleaseSRWLockExclusive(&lock);
}

static unsigned __stdcall serve(void *data) {
    (void)data;
    while (SleepEx(INFINITE, TRUE) == WAIT_IO_COMPLETION)
        continue;
    return 0;
}

gboolean pst_io_thread_start(GError **error) {
    static SRWLOCK starting = SRWLOCK_INIT;
    AcquireSRWLockExclusive(&starting);
    if (io_thread == NULL)
        io_thread = pst_thread_create(serve, NULL);
    gboolean ok = io_thread != NULL || pst_fail(error, PROCSTART_ERROR_IO, "start a thread");
    ReleaseSRWLockExclusive(&starting);
    return ok;
}

static void finish(PstTransfer *transfer, DWORD status, DWORD size) {
    if (transfer->done != NULL)
        transfer->done(transfer->owner, status, transfer->bytes, size);
    g_free(transfer);
}

static void CALLBACK complete(DWORD status, DWORD size, OVERLAPPED *overlapped) {
    pst_io_thread_lock();
    finish((PstTransfer *)overlapped, status, size);
    pst_io_thread_unlock();
}

static void CALLBACK begin(ULONG_PTR data) {
    PstTransfer *transfer = (PstTransfer *)data;
    pst_io_thread_lock();
    if (transfer->done != NULL && transfer->writing)
        transfer->begun = WriteFileEx(transfer->pipe, transfer->bytes, transfer->size,
                                      &transfer->overlapped, complete);
    else if (transfer->done != NULL)
        transfer->begun = ReadFileEx(transfer->pipe, transfer->bytes, transfer->size,
                                     &transfer->overlapped, complete);
    if (!transfer->begun)
        finish(transfer, GetLastError(), 0);
    pst_io_thread_unlock();
}

PstTransfer *pst_io_thread_transfer(HANDLE pipe, const void *bytes, DWORD size,
                                    PstTransferDone done, void *owner, GError **error) {
    PstTransfer *transfer = g_malloc0(sizeof *transfer + size);
    transfer->pipe = pipe;
    transfer->writing = bytes != NULL;
    transfer->done = done;
    transfer->owner = owner;
    transfer->size = size;
    if (bytes != NULL)
        memcpy(transfer->bytes, bytes, size);
    if (QueueUserAPC(begin, io_thread, (ULONG_PTR)transfer))
        return transfer;
    pst_fail(error, PROCSTART_ERROR_IO, "watch a pipe");
    g_free(transfer);
    return NULL;
}

void pst_io_thread_cancel(PstTransfer **transfer) {
    if (*transfer == NULL)
        return;
    (*transfer)->done = NULL;
    if ((*transfer)->begun)
        CancelIoEx((*transfer)->pipe, &(*transfer)->overlapped);
    *transfer = NULL;
}
