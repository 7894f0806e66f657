/* Sending a child's log messages to its parent, from any thread, and watching for its crash. */
#include "journal.h"

#include "platform/crash.h"
#include "platform/memory.h"
#include "platform/thread.h"
#include "src/loop/wait_set.h"
#include "src/wire/journal.h"

#include <setjmp.h>
#include <string.h>

#define CUT_MARK " [cut]"

static struct {
    PstObject *link;
    PstMutex *mutex;
    guint fork_count; /* a copy of this process must keep off the link */
} forwarding;

/* ---- sending ---- */

/* length is negative for a string that ends in NUL. */
static char *copy_at_most(const char *text, gssize length, gsize most) {
    gsize size = length >= 0 ? (gsize)length : strlen(text);
    if (size <= most)
        return g_strndup(size > 0 ? text : "", size);
    gsize kept = most - strlen(CUT_MARK);
    for (int i = 0; i < 3 && (text[kept] & 0xC0) == 0x80; i++)
        kept--; /* to the start of a character */
    char *copy = g_strndup(text, most);
    memcpy(copy + kept, CUT_MARK, sizeof CUT_MARK);
    return copy;
}

/* Takes the message's strings. It waits while the link is full, which the parent never lets last.
 */
static gboolean send_message(PstLogMessage *message) {
    PstOutbox outbox = {.pieces = NULL};
    PstIo io = PST_IO_CLOSED;
    if (forwarding.fork_count == pst_get_fork_count()) {
        pst_message_add(&outbox, PST_FRAME_LOG, PROCSTART_TYPE(PstLogMessage), message, NULL);
        pst_mutex_lock(forwarding.mutex);
        io = pst_outbox_drain(&outbox, forwarding.link, PST_NEVER, NULL);
        pst_mutex_unlock(forwarding.mutex);
        pst_outbox_clear(&outbox);
    }
    procstart_clear(PstLogMessage, message);
    return io == PST_IO_DONE;
}

/* Before 2.86, GLib tells this mask only to one who sets it. */
static gboolean is_always_fatal(GLogLevelFlags level) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    GLogLevelFlags mask = g_log_set_always_fatal(G_LOG_FATAL_MASK);
    g_log_set_always_fatal(mask);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return (level & mask) != 0;
}

/* For g_log(), which ends the process by itself if the message is fatal. */
static void handle_message(const char *domain, GLogLevelFlags level, const char *text,
                           gpointer unused) {
    PstLogMessage message = {
        .domain = domain != NULL ? copy_at_most(domain, -1, PST_MAX_LOG_DOMAIN) : NULL,
        .level = (guint32)level,
        .text = text != NULL ? copy_at_most(text, -1, PST_MAX_LOG_TEXT) : NULL,
    };
    if (!send_message(&message))
        g_log_default_handler(domain, level, text, unused);
}

static char *copy_field(const GLogField *fields, gsize n_fields, const char *key, gsize most) {
    for (gsize i = 0; i < n_fields; i++)
        if (strcmp(fields[i].key, key) == 0 && fields[i].value != NULL)
            return copy_at_most(fields[i].value, fields[i].length, most);
    return NULL;
}

/* For structured messages. Among those, it is up to the writer to act on G_DEBUG=fatal-warnings. */
static GLogWriterOutput write_message(GLogLevelFlags level, const GLogField *fields, gsize n_fields,
                                      gpointer unused) {
    gboolean is_fatal = is_always_fatal(level);
    PstLogMessage message = {
        .domain = copy_field(fields, n_fields, "GLIB_DOMAIN", PST_MAX_LOG_DOMAIN),
        .level = (guint32)level | (is_fatal ? G_LOG_FLAG_FATAL : 0),
        .text = copy_field(fields, n_fields, "MESSAGE", PST_MAX_LOG_TEXT),
    };
    if (!send_message(&message))
        return g_log_writer_default(level, fields, n_fields, unused);
    if (is_fatal && strcmp(fields[0].key, "GLIB_OLD_LOG_API") != 0)
        g_abort();
    return G_LOG_WRITER_HANDLED;
}

/* ---- taking over GLib's log ---- */

typedef struct {
    jmp_buf refused;
    GThread *thread;
} WriterAttempt;

static void escape_refusal(const char *domain, GLogLevelFlags level, const char *text,
                           gpointer data) {
    WriterAttempt *attempt = data;
    if (g_atomic_pointer_get(&attempt->thread) == g_thread_self()) {
        pst_keep_reachable((gpointer)(guintptr)text);
        longjmp(attempt->refused, 1);
    }
    handle_message(domain, level, text, NULL);
}

static void attempt_to_set_writer(gpointer data) {
    WriterAttempt *attempt = data;
    g_atomic_pointer_set(&attempt->thread, g_thread_self());
    if (setjmp(attempt->refused) == 0)
        g_log_set_writer_func(write_message, NULL, NULL);
}

/* GLib has no way to ask whether the application has set a writer, and answers a second one with
 * g_error(). It holds no lock then, so our handler can jump out. That leaves the thread marked as
 * being inside a handler, which is why the attempt has a thread to itself. */
static gboolean set_writer_unless_taken(GError **error) {
    static WriterAttempt attempt;
    guint handler =
        g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, escape_refusal, &attempt);
    PstThread *thread = pst_thread_start(attempt_to_set_writer, &attempt, error);
    if (thread != NULL)
        pst_thread_join(thread);
    g_log_remove_handler("GLib", handler);
    return thread != NULL;
}

/* The newest handler of a domain is the one that counts. GLib cannot list the domains that have
 * one, so only those that are known to all can be taken over. */
static void take_over_common_domains(void) {
    static const char *const domains[] = {"", "GLib", "GLib-GObject", "GLib-GIO", G_LOG_DOMAIN};
    for (gsize i = 0; i < G_N_ELEMENTS(domains); i++)
        g_log_set_handler(domains[i], G_LOG_LEVEL_MASK | G_LOG_FLAG_FATAL, handle_message, NULL);
}

static gboolean forward_logs(PstObject *link, GError **error) {
    gboolean is_writer_settled =
        forwarding.link != NULL; /* in the process that this is a copy of */
    pst_keep_reachable(forwarding.link);
    pst_keep_reachable(forwarding.mutex);
    forwarding.link = link;
    forwarding.mutex = pst_mutex_new();
    forwarding.fork_count = pst_get_fork_count();
    g_log_set_default_handler(handle_message, NULL);
    take_over_common_domains();
    return is_writer_settled || set_writer_unless_taken(error);
}

void pst_child_open_journal(PstParent *parent) {
    GError *failure = NULL;
    PstObject *link;
    PstObject *memory;
    if (parent->journal.kind != PST_FRAME_JOURNAL)
        return;
    if (!pst_journal_read(&parent->journal, &link, &memory, &failure) ||
        (link != NULL && !forward_logs(link, &failure)))
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
    pst_frame_clear(&parent->journal);
    if (memory != NULL) {
        gsize size;
        pst_keep_reachable(memory);
        pst_crash_watch(pst_memory_get_data(memory, &size));
    }
}
