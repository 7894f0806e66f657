/* A link is a Unix stream socket, and objects go as SCM_RIGHTS.
 *
 * One message holds about 250 descriptors at most. More than that are written in batches into spare
 * sockets, the carriers, which then travel in their place. So a write has all of them or none. */
#include "platform/link.h"

#include "os.h"
#include "platform/wait.h"
#include "transit.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define BATCH 240
#define PER_CARRIER ((gsize)BATCH * 64)

/* The descriptors in transit that channels leave to everything else. */
#define SPARE_IN_TRANSIT 64

/* A reader claims as it goes, so more than this means that the peer sends objects unannounced. */
#define MAX_ARRIVALS 8

/* macOS refuses a write whose parts add up to more than INT_MAX. */
#define MAX_TRANSFER ((gsize)1 << 30)

/* How often, a millisecond apart, to try again while the user has too many descriptors in transit.
 * Channels leave room for links, so that passes unless another program is the cause. */
#define MAX_RETRIES 200

#ifndef MSG_NOSIGNAL
#define MSG_NOSIGNAL 0 /* then the socket has SO_NOSIGPIPE */
#endif

typedef union {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE((BATCH + 1) * sizeof(int))]; /* one more for a receipt */
} Control;

gboolean pst_link_new_pair(PstObject **a, PstObject **b, GError **error) {
    return pst_object_open_pair(pst_os_socketpair, a, b, "make a connection", error);
}

gboolean pst_link_accept(PstObject *link, GError **error) {
    int type = 0;
    socklen_t size = sizeof type;
    if (getsockopt(link->fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM)
        return TRUE;
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "The descriptor is not a connection.");
    return FALSE;
}

void pst_link_widen(PstObject *link, gsize size) {
    setsockopt(link->fd, SOL_SOCKET, SO_SNDBUF, &(int){(int)size}, sizeof(int));
}

static PstIo judge_failure(const char *what, GError **error) {
    if (errno == EAGAIN)
        return PST_IO_AGAIN;
    /* A peer that ends with unread data leaves ECONNRESET, once all that it wrote has been read. */
    if (errno == EPIPE || errno == ECONNRESET || errno == ENOTCONN)
        return PST_IO_CLOSED;
    pst_fail_errno(error, PROCSTART_ERROR_IO, "%s", what);
    return PST_IO_FAILED;
}

static void attach_objects(struct msghdr *message, Control *control, PstObject *const *objects,
                           gsize n) {
    memset(control, 0, CMSG_SPACE(n * sizeof(int)));
    message->msg_control = control;
    message->msg_controllen = (socklen_t)CMSG_SPACE(n * sizeof(int));
    struct cmsghdr *header = CMSG_FIRSTHDR(message);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = (socklen_t)CMSG_LEN(n * sizeof(int));
    for (gsize i = 0; i < n; i++)
        memcpy(CMSG_DATA(header) + i * sizeof(int), &objects[i]->fd, sizeof(int));
}

static ssize_t send_message(int fd, const struct msghdr *message) {
    for (int retries = 0;;) {
        ssize_t count = sendmsg(fd, message, MSG_DONTWAIT | MSG_NOSIGNAL);
        /* This is what macOS says when the descriptors do not fit in a nearly full socket. */
        if (count < 0 && errno == EMSGSIZE && message->msg_controllen > 0)
            errno = EAGAIN;
        if (count < 0 && errno == ETOOMANYREFS && retries++ < MAX_RETRIES)
            g_usleep(1000);
        else if (count >= 0 || errno != EINTR)
            return count;
    }
}

static PstIo write_batch(PstObject *link, const PstSpan *spans, gsize n_spans,
                         PstObject *const *objects, gsize n_objects, gsize *moved, GError **error) {
    struct iovec parts[PST_LINK_MAX_SPANS];
    struct msghdr message = {.msg_iov = parts};
    gsize room = MAX_TRANSFER;
    for (gsize i = 0; i < n_spans && room > 0; i++) {
        parts[i].iov_base = (void *)(guintptr)spans[i].data;
        parts[i].iov_len = MIN(spans[i].size, room);
        room -= parts[i].iov_len;
        message.msg_iovlen++;
    }
    Control control;
    if (n_objects > 0)
        attach_objects(&message, &control, objects, n_objects);

    ssize_t count = send_message(link->fd, &message);
    if (count < 0)
        return judge_failure("write to the connection", error);
    *moved = (gsize)count;
    return PST_IO_DONE;
}

/* Sends the first n objects. The rest are inside those, and may need keeping too (see transit.h).
 * The receipt, if there is one, goes last. */
static PstIo write_kept(PstObject *link, const PstSpan *spans, gsize n_spans,
                        PstObject *const *objects, gsize n, gsize n_in_all, gsize *moved,
                        GError **error) {
    PstObject *batch[BATCH + 1];
    if (!pst_transit_keep(link, objects, n_in_all, &batch[n], error))
        return PST_IO_FAILED;
    if (batch[n] == NULL)
        return write_batch(link, spans, n_spans, objects, n, moved, error);

    memcpy(batch, objects, n * sizeof(PstObject *));
    PstIo io = write_batch(link, spans, n_spans, batch, n + 1, moved, error);
    pst_object_unref(batch[n]);
    if (io != PST_IO_DONE)
        pst_transit_sweep();
    return io;
}

static PstObject *load_carrier(PstObject *const *objects, gsize n, GError **error) {
    static const PstSpan filler = {"", 1};
    PstObject *in = NULL;
    PstObject *out = NULL;
    if (!pst_link_new_pair(&in, &out, error))
        return NULL;

    for (gsize done = 0; done < n && out != NULL; done += BATCH) {
        gsize moved = 0;
        PstIo io = write_batch(in, &filler, 1, objects + done, MIN(n - done, BATCH), &moved, error);
        if (io != PST_IO_DONE && io != PST_IO_FAILED)
            pst_fail_errno(error, PROCSTART_ERROR_IO, "send so many descriptors");
        if (io != PST_IO_DONE)
            g_clear_pointer(&out, pst_object_unref);
    }
    pst_object_unref(in);
    return out;
}

static gboolean check_open(PstObject *const *objects, gsize n, GError **error) {
    for (gsize i = 0; i < n; i++) {
        if (objects[i]->fd < 0) {
            g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                                "A handle, channel or shared memory belongs to the parent of this "
                                "forked process. Pass it in the task's argument.");
            return FALSE;
        }
    }
    return TRUE;
}

PstIo pst_link_write(PstObject *link, const PstSpan *spans, gsize n_spans,
                     PstObject *const *objects, gsize n_objects, gsize *moved, GError **error) {
    *moved = 0;
    if (pst_object_is_lost(link))
        return PST_IO_CLOSED;
    if (!check_open(&link, 1, error) || !check_open(objects, n_objects, error))
        return PST_IO_FAILED;
    if (n_objects <= BATCH)
        return write_kept(link, spans, n_spans, objects, n_objects, n_objects, moved, error);
    if (n_objects > PER_CARRIER * BATCH) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                    "One message cannot hold %" G_GSIZE_FORMAT " descriptors.", n_objects);
        return PST_IO_FAILED;
    }

    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    PstIo io = PST_IO_DONE;
    for (gsize done = 0; done < n_objects && io == PST_IO_DONE; done += PER_CARRIER) {
        PstObject *carrier =
            load_carrier(objects + done, MIN(n_objects - done, PER_CARRIER), error);
        g_ptr_array_add(all, carrier);
        if (carrier == NULL)
            io = PST_IO_FAILED;
        else
            pst_object_publish(carrier); /* so that it is kept as the application's sockets are */
    }
    gsize n_carriers = all->len;
    for (gsize i = 0; i < n_objects; i++)
        g_ptr_array_add(all, pst_object_ref(objects[i]));
    PstObject *const *list = (PstObject *const *)all->pdata;
    if (io == PST_IO_DONE)
        io = write_kept(link, spans, n_spans, list, n_carriers, all->len, moved, error);
    g_ptr_array_unref(all);
    return io;
}

/* The kernel does not tell the count, and refuses a write only once it is past the limit. So this
 * puts that many copies of one object in transit, and sees whether one more is refused. */
gboolean pst_link_has_room_in_transit(PstObject *const *objects, gsize n) {
    struct rlimit limit;
    PstObject *in = NULL;
    PstObject *out = NULL;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || !pst_link_new_pair(&in, &out, NULL))
        return TRUE;

    PstObject *copies[BATCH];
    for (gsize i = 0; i < BATCH; i++)
        copies[i] = objects[0];
    gsize left =
        (gsize)MIN(MIN(n + SPARE_IN_TRANSIT, PER_CARRIER), (guint64)limit.rlim_cur / 2) + 1;
    ssize_t count = 1;
    while (left > 0 && count > 0) {
        gsize step = CLAMP(left - 1, 1, BATCH);
        Control control;
        struct msghdr message = {.msg_iov = &(struct iovec){&left, 1}, .msg_iovlen = 1};
        attach_objects(&message, &control, copies, step);
        count = sendmsg(in->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        left -= step;
    }
    gboolean refused = count < 0 && errno == ETOOMANYREFS;
    pst_object_unref(out);
    pst_object_unref(in);
    return !refused;
}

/* An arrival that lost descriptors is empty. */
static GPtrArray *adopt_arrival(struct msghdr *message) {
    GPtrArray *arrival = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    gboolean whole = !(message->msg_flags & MSG_CTRUNC);
    struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (header != NULL && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        gsize size = MIN((gsize)header->cmsg_len, (gsize)message->msg_controllen) - CMSG_LEN(0);
        for (gsize i = 0; i < size / sizeof(int); i++) {
            int fd;
            memcpy(&fd, CMSG_DATA(header) + i * sizeof fd, sizeof fd);
            if (pst_os_receive_flags == 0)
                fcntl(fd, F_SETFD, FD_CLOEXEC);
            PstObject *object = pst_object_adopt(fd, "", NULL);
            whole = whole && object != NULL;
            g_ptr_array_add(arrival, object);
        }
    }
    if (!whole)
        g_ptr_array_set_size(arrival, 0);
    return arrival;
}

static gboolean refuse_objects(GError **error) {
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE,
                        "The descriptors that arrived are not those that the message announced.");
    return FALSE;
}

static ssize_t receive_message(PstObject *link, struct msghdr *message, gboolean block) {
    for (gboolean lost = FALSE;;) {
        message->msg_controllen = sizeof(Control);
        ssize_t count =
            recvmsg(link->fd, message, pst_os_receive_flags | (block ? 0 : MSG_DONTWAIT));
        if (count >= 0) {
            message->msg_flags |= lost ? MSG_CTRUNC : 0;
            return count;
        }
        /* Where a process has no room for the descriptors, the BSDs drop them and fail the call.
         * The bytes are left for the next one. */
        if ((errno == EMSGSIZE || errno == EMFILE) && !lost)
            lost = TRUE;
        else if (errno == EAGAIN && block)
            pst_wait(&(PstWaitItem){.object = link}, 1, -1);
        else if (errno != EINTR)
            return count;
    }
}

PstIo pst_link_read(PstObject *link, void *data, gsize size, gboolean block, gsize *moved,
                    GError **error) {
    *moved = 0;
    if (pst_object_is_lost(link))
        return PST_IO_CLOSED;
    if (!check_open(&link, 1, error))
        return PST_IO_FAILED;

    Control control;
    struct iovec part = {.iov_base = data, .iov_len = MIN(size, MAX_TRANSFER)};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control};
    ssize_t count = receive_message(link, &message, block);
    if (count < 0)
        return judge_failure("read from the connection", error);

    if (message.msg_controllen > 0 || (message.msg_flags & MSG_CTRUNC))
        g_queue_push_tail(&link->arrivals, adopt_arrival(&message));
    if (link->arrivals.length > MAX_ARRIVALS) {
        g_ptr_array_unref(g_queue_pop_tail(&link->arrivals));
        refuse_objects(error);
        return PST_IO_FAILED;
    }
    *moved = (gsize)count;
    return count > 0 ? PST_IO_DONE : PST_IO_CLOSED;
}

PstIo pst_link_peek(PstObject *link, guint8 *byte, GError **error) {
    struct msghdr message = {.msg_iov = &(struct iovec){byte, 1}, .msg_iovlen = 1};
    ssize_t count;
    pst_transit_sweep(); /* this process may be keeping the other end's last copy */
    do
        count = recvmsg(link->fd, &message, MSG_PEEK | MSG_DONTWAIT);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        return judge_failure("read from the connection", error);
    return count > 0 ? PST_IO_DONE : PST_IO_CLOSED;
}

/* macOS reports a hang-up only if it is asked about reading. */
gboolean pst_link_is_closed(PstObject *link) {
    struct pollfd item = {link->fd, POLLIN, 0};
    pst_transit_sweep();
    return link->fd < 0 || (poll(&item, 1, 0) == 1 &&
                            ((item.revents & POLLHUP) || pst_os_has_hung_up_silently(link->fd)));
}

/* gVisor cuts the list of descriptors short without a word. */
static gboolean has_no_descriptor_left(const PstObject *link) {
    int spare = fcntl(link->fd, F_DUPFD_CLOEXEC, 0);
    if (spare >= 0)
        close(spare);
    return spare < 0;
}

static gboolean fail_for_lost_objects(GError **error) {
    errno = EMFILE;
    return pst_fail_errno(error, PROCSTART_ERROR_IO, "receive the message's descriptors");
}

PstObject *pst_link_peek_object(PstObject *link, guint index, GError **error) {
    Control control;
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = pst_os_peeks_descriptors ? sizeof control : 0};
    ssize_t count;
    do
        count = recvmsg(link->fd, &message, pst_os_receive_flags | MSG_PEEK | MSG_DONTWAIT);
    while (count < 0 && errno == EINTR);
    if (count < 0) {
        pst_fail_errno(error, PROCSTART_ERROR_IO, "read from the connection");
        return NULL;
    }
    GPtrArray *arrival = adopt_arrival(&message);
    PstObject *object = index < arrival->len ? pst_object_ref(arrival->pdata[index]) : NULL;
    if (object == NULL && ((message.msg_flags & MSG_CTRUNC) || has_no_descriptor_left(link)))
        fail_for_lost_objects(error);
    else if (object == NULL)
        refuse_objects(error);
    g_ptr_array_unref(arrival);
    return object;
}

/* A kernel that only imitates Linux may not, so it is tried once. */
gboolean pst_link_can_peek_objects(void) {
    enum {
        UNKNOWN,
        YES,
        NO
    };
    static gint answer = UNKNOWN;
    PstObject *in = NULL;
    PstObject *out = NULL;
    gsize moved;
    if (pst_os_peeks_descriptors && g_atomic_int_get(&answer) == UNKNOWN &&
        pst_link_new_pair(&in, &out, NULL) &&
        write_batch(in, &(PstSpan){"", 1}, 1, &in, 1, &moved, NULL) == PST_IO_DONE) {
        PstObject *copy = pst_link_peek_object(out, 0, NULL);
        g_atomic_int_set(&answer, copy != NULL ? YES : NO);
        pst_object_unref(copy);
    }
    pst_object_unref(out);
    pst_object_unref(in);
    return g_atomic_int_get(&answer) == YES;
}

static gboolean claim_batch(PstObject *link, gsize n, GPtrArray *objects, GError **error) {
    GPtrArray *arrival = g_queue_pop_head(&link->arrivals);
    if (arrival == NULL)
        return refuse_objects(error);

    gboolean has_receipt = arrival->len == n + 1;
    gboolean whole = arrival->len == n || has_receipt;
    if (arrival->len == 0 || (arrival->len < n && has_no_descriptor_left(link)))
        fail_for_lost_objects(error);
    else if (!whole)
        refuse_objects(error);
    for (gsize i = 0; whole && i < n; i++)
        g_ptr_array_add(objects, pst_object_ref(arrival->pdata[i]));
    g_ptr_array_unref(arrival);
    if (has_receipt)
        pst_transit_sweep();
    return whole;
}

static gboolean unload_carrier(PstObject *carrier, gsize n, GPtrArray *objects, GError **error) {
    for (gsize done = 0; done < n; done += BATCH) {
        char filler;
        gsize moved = 0;
        if (pst_link_read(carrier, &filler, 1, FALSE, &moved, error) == PST_IO_FAILED ||
            !claim_batch(carrier, MIN(n - done, BATCH), objects, error))
            return FALSE;
    }
    return TRUE;
}

gboolean pst_link_claim(PstObject *link, gsize n, GPtrArray *objects, GError **error) {
    if (n <= BATCH)
        return claim_batch(link, n, objects, error);

    GPtrArray *carriers = g_ptr_array_new_with_free_func((GDestroyNotify)pst_object_unref);
    gboolean ok = claim_batch(link, (n - 1) / PER_CARRIER + 1, carriers, error);
    for (gsize i = 0; ok && i < carriers->len; i++)
        ok = unload_carrier(carriers->pdata[i], MIN(n - i * PER_CARRIER, PER_CARRIER), objects,
                            error);
    g_ptr_array_unref(carriers);
    return ok;
}
