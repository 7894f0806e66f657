/* Waiting with poll(), and flags. */
#include "platform/wait.h"

#include "os.h"
#include "platform/cancel.h"
#include "platform/thread.h"

#include <poll.h>
#include <unistd.h>

#define ON_STACK 32

/* The background thread waits without its lock. This one keeps a fork from meeting it inside an
 * allocator that does not survive that, such as AddressSanitizer's. With n of 0, it frees. */
static struct pollfd *resize(struct pollfd *fds, gsize n) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    fds = g_renew(struct pollfd, fds, n);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return fds;
}

typedef struct {
    PstWaitItem *items;
    struct pollfd *fds;
    gsize n;
    gint64 timeout;
} Wait;

static void poll_items(gpointer data) {
    Wait *wait = data;
    for (gsize i = 0; i < wait->n; i++) {
        PstWaitItem *item = &wait->items[i];
        item->fired = pst_object_is_lost(item->object);
        if (item->fired)
            wait->timeout = 0;
        wait->fds[i] = (struct pollfd){item->fired ? -1 : item->object->fd,
                                       item->writing ? POLLOUT : POLLIN, 0};
    }

    int milliseconds =
        wait->timeout < 0 ? -1 : (int)((MIN(wait->timeout, (gint64)G_MAXINT) + 999) / 1000);
    gboolean failed = poll(wait->fds, (nfds_t)wait->n, milliseconds) < 0 && errno != EINTR;
    if (failed && wait->timeout != 0)
        g_usleep(1000); /* the caller tries everything, and must not spin */

    for (gsize i = 0; i < wait->n; i++)
        wait->items[i].fired |= failed || wait->fds[i].revents != 0;
}

static void free_descriptors(gpointer wait) {
    resize(((Wait *)wait)->fds, 0);
}

void pst_wait(PstWaitItem *items, gsize n, gint64 timeout) {
    struct pollfd few[ON_STACK];
    Wait wait = {items, few, n, timeout};
    if (n <= ON_STACK) {
        poll_items(&wait);
        return;
    }
    wait.fds = resize(NULL, n);
    pst_call_with_cleanup(poll_items, free_descriptors, &wait);
    free_descriptors(&wait);
}

PstObject *pst_flag_new(GError **error) {
    return pst_os_open_flag(error);
}

void pst_flag_raise(PstObject *flag) {
    static const guint64 one = 1;
    PstObject *end = flag->paired != NULL ? flag->paired : flag;
    if (pst_object_is_lost(flag) || (end != flag && pst_object_is_lost(end)))
        return;
    int saved = errno;
    while (write(end->fd, &one, sizeof one) < 0 && errno == EINTR)
        continue; /* EAGAIN means that it is raised already */
    errno = saved;
}

void pst_flag_lower(PstObject *flag) {
    guint64 counts[32]; /* a signalfd gives 128 bytes at a time */
    ssize_t size;
    if (pst_object_is_lost(flag))
        return;
    do
        size = read(flag->fd, counts, sizeof counts);
    while (size == (ssize_t)sizeof counts || (size < 0 && errno == EINTR));
}
