/* The pipes of a child's standard streams. */
#include "platform/file.h"

#include "io_thread.h"

#define CHUNK_SIZE 65536

enum {
    PIPE,
    READY,     /* set except while the I/O thread has a transfer pending */
    READ_DONE, /* for the reads that the caller makes itself */
};

/* Under the I/O thread's lock. */
typedef struct {
    PstTransfer *pending;
    gboolean finished; /* a write has ended, and the caller has not heard of it */
    DWORD status, moved;
} Writer;

static void stop_pump(PstObject *pipe) {
    Writer *writer = pipe->state;
    pst_io_thread_lock();
    pst_io_thread_cancel(&writer->pending);
    pst_io_thread_unlock();
    g_free(writer);
}

static gboolean open_plain(gboolean child_reads, PstObject *ours, PstObject *theirs,
                           GError **error) {
    HANDLE reader, writer;
    if (!CreatePipe(&reader, &writer, NULL, CHUNK_SIZE))
        return pst_fail(error, PROCSTART_ERROR_IO, "make a pipe");
    ours->handles[PIPE] = child_reads ? writer : reader;
    theirs->handles[PIPE] = child_reads ? reader : writer;
    return pst_file_accept(ours, error);
}

static gboolean open_nonblocking(gboolean child_reads, PstObject *ours, PstObject *theirs,
                                 GError **error) {
    for (int i = READY; i <= READ_DONE; i++) {
        ours->handles[i] = pst_event_new(TRUE);
        if (ours->handles[i] == NULL)
            return pst_fail(error, PROCSTART_ERROR_IO, "make an event");
    }
    ours->kind = PST_OBJECT_LOCAL;
    ours->readable = ours->writable = ours->handles[READY];
    ours->state = g_new0(Writer, 1);
    ours->release = stop_pump;
    return pst_io_thread_start(error) &&
           pst_named_pipe_new(child_reads ? PST_FLOW_OUT : PST_FLOW_IN, &ours->handles[PIPE],
                              &theirs->handles[PIPE], error);
}

gboolean pst_pipe_new(PstPipeUse use, gboolean child_reads, PstObject **ours, PstObject **theirs,
                      GError **error) {
    *ours = pst_object_new(PST_OBJECT_FILE, NULL);
    *theirs = pst_object_new(PST_OBJECT_FILE, NULL);
    if ((use == PST_PIPE_PLAIN ? open_plain : open_nonblocking)(child_reads, *ours, *theirs, error))
        return TRUE;
    g_clear_pointer(ours, pst_object_unref);
    g_clear_pointer(theirs, pst_object_unref);
    return FALSE;
}

static PstIo judge_failure(DWORD status, const char *what, GError **error) {
    if (status == ERROR_BROKEN_PIPE || status == ERROR_NO_DATA ||
        status == ERROR_PIPE_NOT_CONNECTED)
        return PST_IO_CLOSED;
    SetLastError(status);
    pst_fail(error, PROCSTART_ERROR_IO, "%s", what);
    return PST_IO_FAILED;
}

static void transfer_done(void *owner, DWORD status, const void *bytes, DWORD size) {
    PstObject *pipe = owner;
    (void)bytes;
    *(Writer *)pipe->state = (Writer){.finished = TRUE, .status = status, .moved = size};
    SetEvent(pipe->handles[READY]);
}

/* Needs the I/O thread's lock. */
static PstIo ensure_pending(PstObject *pipe, const void *bytes, DWORD size, GError **error) {
    Writer *writer = pipe->state;
    if (writer->pending != NULL)
        return PST_IO_AGAIN;
    writer->pending =
        pst_io_thread_transfer(pipe->handles[PIPE], bytes, size, transfer_done, pipe, error);
    if (writer->pending == NULL)
        return PST_IO_FAILED;
    ResetEvent(pipe->handles[READY]);
    return PST_IO_AGAIN;
}

/* The bytes are there and nobody else takes any, so this does not wait. */
static gboolean read_present(PstObject *pipe, void *data, DWORD size, DWORD *count) {
    OVERLAPPED overlapped = {.hEvent = pipe->handles[READ_DONE]};
    return (ReadFile(pipe->handles[PIPE], data, size, NULL, &overlapped) ||
            GetLastError() == ERROR_IO_PENDING) &&
           GetOverlappedResult(pipe->handles[PIPE], &overlapped, count, TRUE);
}

PstIo pst_pipe_read(PstObject *pipe, void *data, gsize size, gsize *moved, GError **error) {
    DWORD present = 0, count = 0;
    *moved = 0;
    /* A child's write of no bytes can come out as a read of none. */
    do {
        if (!PeekNamedPipe(pipe->handles[PIPE], NULL, 0, NULL, &present, NULL) ||
            (present > 0 && !read_present(pipe, data, (DWORD)MIN(size, present), &count)))
            return judge_failure(GetLastError(), "read the child's output", error);
    } while (present > 0 && size > 0 && count == 0);
    *moved = count;
    if (count > 0)
        return PST_IO_DONE;

    /* A read of no bytes ends when there are some, and leaves them in the pipe. */
    pst_io_thread_lock();
    PstIo io = ensure_pending(pipe, NULL, 0, error);
    pst_io_thread_unlock();
    return io;
}

PstIo pst_pipe_write(PstObject *pipe, const void *data, gsize size, gsize *moved, GError **error) {
    Writer *writer = pipe->state;
    PstIo io = PST_IO_DONE;
    *moved = 0;
    pst_io_thread_lock();
    if (!writer->finished)
        io = ensure_pending(pipe, data, (DWORD)MIN(size, CHUNK_SIZE), error);
    else if (writer->status != ERROR_SUCCESS)
        io = judge_failure(writer->status, "write the child's input", error);
    else
        *moved = writer->moved;
    writer->finished = FALSE;
    pst_io_thread_unlock();
    return io;
}
