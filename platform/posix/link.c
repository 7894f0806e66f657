/* A link is a Unix stream socket, and objects go as SCM_RIGHTS.
 *
 * One message holds about 250 descriptors at most. More than that are written in batches into spare
 * sockets, the carriers, which then travel in their place. So a write has all of them or none. */
#include "platform/link.h"

#include "os.h"
#include "platform/wait.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define BATCH 240
#define PER_CARRIER ((gsize)BATCH * 64)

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
    char bytes[CMSG_SPACE(BATCH * sizeof(int))];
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
    if (!check_open(&link, 1, error) || !check_open(objects, n_objects, error))
        return PST_IO_FAILED;
    if (n_objects <= BATCH)
        return write_batch(link, spans, n_spans, objects, n_objects, moved, error);
    if (n_objects > PER_CARRIER * BATCH) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                    "One message cannot hold %" G_GSIZE_FORMAT " descriptors.", n_objects);
        return PST_IO_FAILED;
    }

    PstObject *carriers[BATCH];
    gsize n = 0;
    PstIo io = PST_IO_DONE;
    for (gsize done = 0; done < n_objects && io == PST_IO_DONE; done += PER_CARRIER) {
        carriers[n] = load_carrier(objects + done, MIN(n_objects - done, PER_CARRIER), error);
        if (carriers[n++] == NULL)
            io = PST_IO_FAILED;
    }
    if (io == PST_IO_DONE)
        io = write_batch(link, spans, n_spans, carriers, n, moved, error);
    while (n > 0)
        pst_object_unref(carriers[--n]);
    return io;
}

/* An arrival that lost descriptors is empty. */
static void note_arrival(PstObject *link, struct msghdr *message) {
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
    g_queue_push_tail(&link->arrivals, arrival);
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
    if (!check_open(&link, 1, error))
        return PST_IO_FAILED;

    Control control;
    struct iovec part = {.iov_base = data, .iov_len = MIN(size, MAX_TRANSFER)};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control};
    ssize_t count = receive_message(link, &message, block);
    if (count < 0)
        return judge_failure("read from the connection", error);

    if (message.msg_controllen > 0 || (message.msg_flags & MSG_CTRUNC))
        note_arrival(link, &message);
    if (link->arrivals.length > MAX_ARRIVALS) {
        g_ptr_array_unref(g_queue_pop_tail(&link->arrivals));
        refuse_objects(error);
        return PST_IO_FAILED;
    }
    *moved = (gsize)count;
    return count > 0 ? PST_IO_DONE : PST_IO_CLOSED;
}

static gboolean claim_batch(PstObject *link, gsize n, GPtrArray *objects, GError **error) {
    GPtrArray *arrival = g_queue_pop_head(&link->arrivals);
    if (arrival == NULL)
        return refuse_objects(error);

    gboolean whole = arrival->len == n;
    if (arrival->len == 0) {
        errno = EMFILE;
        pst_fail_errno(error, PROCSTART_ERROR_IO, "receive the message's descriptors");
    } else if (!whole) {
        refuse_objects(error);
    }
    for (gsize i = 0; whole && i < n; i++)
        g_ptr_array_add(objects, pst_object_ref(arrival->pdata[i]));
    g_ptr_array_unref(arrival);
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
