/* Holding children's log messages in bounded memory, and logging them without ending this process.
 */
#include "log_queue.h"

#include "platform/thread.h"

#include <string.h>

#define MAX_BYTES ((gsize)16 << 20)
#define MAX_SPARED_BYTES ((gsize)4 << 20)

typedef struct {
    GList node;
    guint64 number;
    gsize size;
    guint level;
    const char *domain; /* after the text, or NULL */
    char text[];
} Message;

typedef struct {
    GQueue messages;
    gsize size;
} MessageList;

struct PstLogQueue {
    PstMutex *flushing; /* held while the application's handler runs */
    PstMutex *mutex;    /* for the rest */
    MessageList spared; /* fatal messages from among those that were dropped */
    MessageList waiting;
    guint64 n_added;
    guint64 n_dropped; /* and not yet reported */
    guint n_flushing;
};

static GPrivate is_in_handler;

static void push(MessageList *list, Message *message) {
    g_queue_push_tail_link(&list->messages, &message->node);
    list->size += message->size;
}

static Message *pop(MessageList *list) {
    Message *message = g_queue_pop_head_link(&list->messages)->data;
    list->size -= message->size;
    return message;
}

PstLogQueue *pst_log_queue_new(void) {
    PstLogQueue *queue = g_atomic_rc_box_new0(PstLogQueue);
    queue->flushing = pst_mutex_new();
    queue->mutex = pst_mutex_new();
    return queue;
}

PstLogQueue *pst_log_queue_ref(PstLogQueue *queue) {
    return queue != NULL ? g_atomic_rc_box_acquire(queue) : NULL;
}

static void clear_queue(gpointer data) {
    PstLogQueue *queue = data;
    while (queue->spared.size > 0)
        g_free(pop(&queue->spared));
    while (queue->waiting.size > 0)
        g_free(pop(&queue->waiting));
    pst_mutex_free(queue->flushing);
    pst_mutex_free(queue->mutex);
}

void pst_log_queue_unref(PstLogQueue *queue) {
    if (queue != NULL)
        g_atomic_rc_box_release_full(queue, clear_queue);
}

/* ---- adding ---- */

static void drop_oldest(PstLogQueue *queue) {
    Message *oldest = pop(&queue->waiting);
    if ((oldest->level & G_LOG_FLAG_FATAL) && queue->spared.size < MAX_SPARED_BYTES) {
        push(&queue->spared, oldest);
        return;
    }
    g_free(oldest);
    queue->n_dropped++;
}

void pst_log_queue_add(PstLogQueue *queue, const char *domain, guint level, const char *text) {
    gsize text_size = strlen(text) + 1;
    gsize domain_size = domain != NULL ? strlen(domain) + 1 : 0;
    gsize size = sizeof(Message) + text_size + domain_size;
    Message *message = g_malloc(size);
    *message = (Message){.node.data = message, .size = size, .level = level};
    memcpy(message->text, text, text_size);
    if (domain != NULL)
        message->domain = memcpy(message->text + text_size, domain, domain_size);

    pst_mutex_lock(queue->mutex);
    message->number = queue->n_added++;
    push(&queue->waiting, message);
    while (queue->waiting.size > MAX_BYTES)
        drop_oldest(queue);
    pst_mutex_unlock(queue->mutex);
}

/* ---- logging ---- */

/* Before 2.86, GLib tells its masks only to one who sets them. */
static guint get_fatal_levels(const char *domain) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    GLogLevelFlags everywhere = g_log_set_always_fatal(G_LOG_FATAL_MASK);
    g_log_set_always_fatal(everywhere);
    GLogLevelFlags in_domain = g_log_set_fatal_mask(domain, G_LOG_FATAL_MASK);
    g_log_set_fatal_mask(domain, in_domain);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return (guint)everywhere | (guint)in_domain;
}

/* A level that would end this process gives way to the next one that would not. */
static gboolean log_safely(const char *domain, guint levels, const char *text, gpointer unused) {
    (void)unused;
    levels &= (guint)G_LOG_LEVEL_MASK;
    guint level = levels & (0 - levels); /* the most severe */
    guint fatal = get_fatal_levels(domain);
    while (level & fatal)
        level <<= 1;
    if (level != 0)
        g_log(domain, (GLogLevelFlags)level, "%s", text);
    return TRUE;
}

static void report_dropped(guint64 n, PstLogFunc func, gpointer data) {
    char *text = g_strdup_printf("%" G_GUINT64_FORMAT " log messages of children were dropped, "
                                 "because no thread was waiting to log them.",
                                 n);
    func(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, text, data);
    g_free(text);
}

/* Hands the oldest message over, if its number is below end. Returns whether to go on. */
static gboolean take_next(PstLogQueue *queue, guint64 end, PstLogFunc func, gpointer data) {
    pst_mutex_lock(queue->mutex);
    guint64 n_dropped = queue->n_dropped;
    queue->n_dropped = 0;
    MessageList *list = queue->spared.size > 0 ? &queue->spared : &queue->waiting;
    Message *message = g_queue_peek_head(&list->messages);
    message = message != NULL && message->number < end ? pop(list) : NULL;
    pst_mutex_unlock(queue->mutex);

    if (n_dropped > 0)
        report_dropped(n_dropped, func, data);
    if (message == NULL)
        return FALSE;
    gboolean goes_on = func(message->domain, message->level, message->text, data);
    g_free(message);
    return goes_on;
}

void pst_log_queue_take(PstLogQueue *queue, PstLogFunc func, gpointer data) {
    while (take_next(queue, G_MAXUINT64, func, data))
        continue;
}

void pst_log_queue_flush(PstLogQueue *queue) {
    if (queue == NULL || g_private_get(&is_in_handler) != NULL)
        return;
    pst_mutex_lock(queue->mutex);
    guint64 end = queue->n_added;
    gboolean is_needed = queue->waiting.size > 0 || queue->spared.size > 0 || queue->n_flushing > 0;
    queue->n_flushing += is_needed ? 1 : 0;
    pst_mutex_unlock(queue->mutex);
    if (!is_needed)
        return;

    g_private_set(&is_in_handler, queue);
    pst_mutex_lock(queue->flushing);
    while (take_next(queue, end, log_safely, NULL))
        continue;
    pst_mutex_lock(queue->mutex);
    queue->n_flushing--;
    pst_mutex_unlock(queue->mutex);
    pst_mutex_unlock(queue->flushing);
    g_private_set(&is_in_handler, NULL);
}
