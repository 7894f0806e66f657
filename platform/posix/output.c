/* A child's buffered output, in stdio and in C++'s standard streams.
 *
 * fflush(NULL) takes the lock of every stream, and so waits for ever for a thread that is blocked
 * in a read. With glibc the streams can be visited one by one instead. */
#include "ending.h"
#include "libc.h"
#include "os.h"
#include "platform/self.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>

/* How long another thread may hold a stream before it counts as blocked. */
#define PATIENCE (200 * G_TIME_SPAN_MILLISECOND)

#ifdef __linux__
#define FLUSH_WITHOUT_LOCK(stream) fflush_unlocked(stream)
#else
#define FLUSH_WITHOUT_LOCK(stream) (errno = EAGAIN, EOF)
#endif

static int lost_errno;

/* ---- C++ ---- */

/* After sync_with_stdio(false), libstdc++ gives its streams buffers of their own. libc++ never
 * does. The library links no C++, so it knows them by the linker's names. */
#define COUT "_ZSt4cout"
#define CLOG "_ZSt4clog"
#define WCOUT "_ZSt5wcout"
#define WCLOG "_ZSt5wclog"
#define FLUSH "_ZNSo5flushEv"
#define WIDE_FLUSH "_ZNSt13basic_ostreamIwSt11char_traitsIwEE5flushEv"

typedef void *(*CxxFlush)(void *stream);

typedef struct {
    void *streams[4];  /* cout, clog, wcout and wclog */
    CxxFlush flush[2]; /* for narrow ones and for wide ones */
} CxxStreams;

#ifdef __ELF__
extern char pst_cxx_cout[] __asm__(COUT) __attribute__((weak, visibility("default")));
extern char pst_cxx_clog[] __asm__(CLOG) __attribute__((weak, visibility("default")));
extern char pst_cxx_wcout[] __asm__(WCOUT) __attribute__((weak, visibility("default")));
extern char pst_cxx_wclog[] __asm__(WCLOG) __attribute__((weak, visibility("default")));
void *pst_cxx_flush(void *stream) __asm__(FLUSH) __attribute__((weak, visibility("default")));
void *pst_cxx_wide_flush(void *stream) __asm__(WIDE_FLUSH)
    __attribute__((weak, visibility("default")));

static const CxxStreams linked = {{pst_cxx_cout, pst_cxx_clog, pst_cxx_wcout, pst_cxx_wclog},
                                  {pst_cxx_flush, pst_cxx_wide_flush}};
#else
static const CxxStreams linked;
#endif

static CxxStreams *loaded; /* atomic; those of a C program's first C++ plugin */

static const CxxStreams *get_cxx_streams(void) {
    return linked.streams[0] != NULL ? &linked : g_atomic_pointer_get(&loaded);
}

void pst_output_note_module(void *handle) {
    if (handle == NULL || get_cxx_streams() != NULL)
        return;
    void *cout = dlsym(handle, COUT);
    if (cout != NULL) {
        CxxStreams found = {{cout, dlsym(handle, CLOG), dlsym(handle, WCOUT), dlsym(handle, WCLOG)},
                            {(CxxFlush)dlsym(handle, FLUSH), (CxxFlush)dlsym(handle, WIDE_FLUSH)}};
        CxxStreams *copy = g_memdup2(&found, sizeof found);
        if (!g_atomic_pointer_compare_and_exchange(&loaded, NULL, copy))
            g_free(copy);
    }
    (void)dlerror(); /* the host must not find ours */
}

/* Flushes the first n. Returns an errno if a write failed, which the streams have no call for. */
static int flush_cxx(gsize n) {
    const CxxStreams *cxx = get_cxx_streams();
    errno = 0;
    /* A stream is all zeros until some file that includes <iostream> has constructed it. */
    for (gsize i = 0; cxx != NULL && i < n; i++)
        if (cxx->streams[i] != NULL && cxx->flush[i / 2] != NULL &&
            *(void **)cxx->streams[i] != NULL)
            cxx->flush[i / 2](cxx->streams[i]);
    return errno == EINTR ? 0 : errno;
}

static void drop_cxx_output(void) {
    int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, PST_FIRST_FREE_FD);
    int err = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, PST_FIRST_FREE_FD);
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (out >= 0 && err >= 0 && null >= 0) {
        if (pst_move_descriptor(null, STDOUT_FILENO) && pst_move_descriptor(null, STDERR_FILENO))
            flush_cxx(G_N_ELEMENTS(linked.streams));
        pst_move_descriptor(out, STDOUT_FILENO);
        pst_move_descriptor(err, STDERR_FILENO);
    }
    close(out);
    close(err);
    close(null);
}

/* ---- stdio ---- */

static void note_loss(int number) {
    if (lost_errno == 0)
        lost_errno = number;
}

static gboolean is_full(FILE *stream) {
    struct pollfd file = {.fd = fileno(stream), .events = POLLOUT};
    return poll(&file, 1, 0) == 0;
}

/* A full stdout or stderr is waited for, since its reader may only be slow. */
static gboolean lock_patiently(FILE *stream) {
    gint64 deadline = 0;
    while (ftrylockfile(stream) != 0) {
        gint64 now = g_get_monotonic_time();
        if (deadline == 0 || ((stream == stdout || stream == stderr) && is_full(stream)))
            deadline = now + PATIENCE;
        else if (now > deadline)
            return FALSE;
        g_usleep(100);
    }
    return TRUE;
}

static void flush_stream(FILE *stream) {
    if (!PST_MAY_HOLD_OUTPUT(stream))
        return;
    if (lock_patiently(stream)) {
        if (fflush(stream) != 0)
            note_loss(errno);
        funlockfile(stream);
    } else if (is_full(stream)) {
        note_loss(EAGAIN); /* its holder is blocked in a write, as we would be */
    } else if (FLUSH_WITHOUT_LOCK(stream) != 0) {
        note_loss(errno);
    }
}

/* A C++ stream that has no buffer flushes its FILE instead, and would wait for the lock. */
static void flush_standard(gsize n_cxx_streams) {
    if (get_cxx_streams() != NULL && lock_patiently(stdout)) {
        note_loss(flush_cxx(1));
        if (n_cxx_streams > 1 && lock_patiently(stderr)) {
            note_loss(flush_cxx(n_cxx_streams));
            funlockfile(stderr);
        }
        funlockfile(stdout);
    }
    flush_stream(stdout);
    flush_stream(stderr);
}

void pst_self_flush_output(void) {
    if (get_cxx_streams() != NULL || PST_MAY_HOLD_OUTPUT(stdout) || PST_MAY_HOLD_OUTPUT(stderr))
        flush_standard(1);
}

void pst_output_flush_before_fork(void) {
    flush_cxx(G_N_ELEMENTS(linked.streams));
    (void)fflush(NULL);
}

static void drop_output(FILE *stream) {
    if (PST_MAY_HOLD_OUTPUT(stream))
        PST_DISCARD_BUFFER(stream);
}

#ifdef __GLIBC__

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): glibc exports these, with no header */
extern FILE *_IO_list_all;
void _IO_list_lock(void);
void _IO_list_unlock(void);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static void drop_other_streams(gboolean flushed) {
    (void)flushed;
    for (FILE *stream = _IO_list_all; stream != NULL; stream = stream->_chain)
        drop_output(stream);
}

static void flush_other_streams(int code) {
    (void)code;
    if (_IO_list_all == stderr && stderr->_chain == stdout)
        return; /* a stream that is opened goes before these */
    _IO_list_lock();
    for (FILE *stream = _IO_list_all; stream != NULL; stream = stream->_chain)
        if (stream != stdout && stream != stderr)
            flush_stream(stream);
    _IO_list_unlock();
}

#else

static gboolean holds_parents_output;
static int exit_code;

static void drop_other_streams(gboolean flushed) {
    holds_parents_output |= !flushed;
}

static void stop_waiting(int signal_number) {
    (void)signal_number;
    _exit(exit_code == 0 && lost_errno != 0 ? PST_EXIT_OUTPUT_LOST : exit_code);
}

/* With other threads, an alarm ends the wait for one that is blocked. */
static void flush_other_streams(int code) {
    if (holds_parents_output)
        return;
    if (pst_os_count_threads(2) != 1) {
        struct sigaction action = {.sa_flags = 0};
        action.sa_handler = stop_waiting;
        exit_code = code;
        sigaction(SIGALRM, &action, NULL);
        pst_signals_unblock();
        alarm(1);
    }
    if (fflush(NULL) != 0)
        note_loss(errno);
}

#endif

/* Taking a stream's lock would make a new copy of a process copy two more pages. */
static void clear_marks(FILE *stream) {
    if (ferror_unlocked(stream) || feof_unlocked(stream))
        clearerr(stream);
}

void pst_output_forget_parents(gboolean flushed) {
    lost_errno = 0;
    PST_DISCARD_BUFFER(stdin);
    drop_output(stdout);
    drop_output(stderr);
    drop_other_streams(flushed);
    if (!flushed && get_cxx_streams() != NULL)
        drop_cxx_output();
    clear_marks(stdin);
    clear_marks(stdout);
}

int pst_output_flush_all(int code) {
    flush_standard(G_N_ELEMENTS(linked.streams));
    /* A write that failed earlier, when the buffer filled, has left only this mark. */
    if (ferror_unlocked(stdout))
        note_loss(EIO);
    flush_other_streams(code);
    return lost_errno;
}
