/* Every descriptor that the library owns is on one list, so that a forked child can close them.
 * Otherwise one child would hold another's connection and lifeline open. */
#include "posix.h"

#include "fingerprint.h"
#include "identity.h"
#include "platform/thread.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

typedef enum {
    UNMARKED,
    LASTING,
    LOST,
} State;

/* An object, with what only this file knows of it. */
typedef struct {
    PstObject object;
    gint state;                 /* atomic */
    PstFingerprint fingerprint; /* of a lasting one */
    gboolean was_swept;         /* by pst_objects_mark_lasting(), as were all the older ones */
    PstMark mark;
} Record;

/* Under the leaf lock. */
static GQueue owned = G_QUEUE_INIT;
static GPtrArray *lasting; /* for each number, the Record that was last marked with it, or NULL */

PstObject *pst_object_borrow(int fd) {
    Record *record = g_new0(Record, 1);
    PstObject *object = &record->object;
    object->refs = 1;
    object->fd = fd;
    object->borrowed = TRUE;
    return object;
}

/* A host that closed a standard stream must not find ours in its place. */
static PstObject *adopt_locked(int fd) {
    if (fd >= 0 && fd < PST_FIRST_FREE_FD) {
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, PST_FIRST_FREE_FD);
        int saved = errno == EINVAL ? EMFILE : errno;
        close(low);
        errno = saved;
    }
    if (fd < 0)
        return NULL;

    PstObject *object = pst_object_borrow(fd);
    object->borrowed = FALSE;
    object->node.data = object;
    g_queue_push_tail_link(&owned, &object->node);
    return object;
}

PstObject *pst_object_adopt(int fd, const char *what, GError **error) {
    int saved = errno;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    errno = saved;
    PstObject *object = adopt_locked(fd);
    saved = errno;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    errno = saved;
    if (object == NULL)
        pst_fail_errno(error, PROCSTART_ERROR_IO, "%s", what);
    return object;
}

gboolean pst_object_open_pair(int (*open_pair)(int[2]), PstObject **a, PstObject **b,
                              const char *what, GError **error) {
    int fds[2];
    *a = *b = NULL;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    if (open_pair(fds) == 0) {
        *a = adopt_locked(fds[0]);
        if (*a != NULL)
            *b = adopt_locked(fds[1]);
        else
            close(fds[1]);
    }
    int saved = errno;
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (*b != NULL)
        return TRUE;

    g_clear_pointer(a, pst_object_unref);
    errno = saved;
    return pst_fail_errno(error, PROCSTART_ERROR_IO, "%s", what);
}

PstObject *pst_object_ref(PstObject *object) {
    g_atomic_int_inc(&object->refs);
    return object;
}

PstMark *pst_object_get_mark(PstObject *memory) {
    return &((Record *)memory)->mark;
}

static void mark_locked(Record *record) {
    int fd = record->object.fd;
    if (fd < 0 || record->object.borrowed || g_atomic_int_get(&record->state) != UNMARKED ||
        !pst_fingerprint_take(fd, &record->fingerprint))
        return;
    if (lasting == NULL)
        lasting = g_ptr_array_new();
    if (lasting->len <= (guint)fd)
        g_ptr_array_set_size(lasting, fd + 1);

    /* Two of our own may have the same fingerprint, but only the newer can have the number. */
    Record *older = lasting->pdata[fd];
    if (older != NULL)
        g_atomic_int_set(&older->state, LOST);
    lasting->pdata[fd] = record;
    g_atomic_int_set(&record->state, LASTING);
}

void pst_object_mark_lasting(PstObject *object) {
    if (object == NULL)
        return;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    mark_locked((Record *)object);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
}

void pst_objects_mark_lasting(void) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (GList *node = owned.tail; node != NULL; node = node->prev) {
        Record *record = node->data;
        if (record->was_swept)
            break;
        record->was_swept = TRUE;
        if (!record->object.published)
            mark_locked(record);
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
}

gboolean pst_object_is_lost(PstObject *object) {
    Record *record = (Record *)object;
    if (g_atomic_int_get(&record->state) == LASTING &&
        !pst_fingerprint_matches(object->fd, &record->fingerprint))
        g_atomic_int_set(&record->state, LOST);
    return g_atomic_int_get(&record->state) == LOST;
}

static void unlist_lasting(const PstObject *object) {
    if (lasting != NULL && (guint)object->fd < lasting->len && lasting->pdata[object->fd] == object)
        lasting->pdata[object->fd] = NULL;
}

/* Needs the lock. Returns whether the descriptor was still ours. */
static gboolean unlist(PstObject *object) {
    g_queue_unlink(&owned, &object->node);
    unlist_lasting(object);
    return !pst_object_is_lost(object);
}

static void disown(PstObject *object, gboolean and_close) {
    if (object->borrowed || object->fd < 0)
        return;

    /* Closing under the lock leaves a fork no moment in which to miss a descriptor. But closing one
     * of the application's can take long, as with a file on a network. */
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    and_close = unlist(object) && and_close;
    if (and_close && !object->published)
        close(object->fd);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    if (and_close && object->published)
        close(object->fd);
}

void pst_object_unref(PstObject *object) {
    while (object != NULL && g_atomic_int_dec_and_test(&object->refs)) {
        PstObject *paired = object->paired;
        if (object->map != NULL)
            munmap(object->map, object->map_size);
        pst_mark_remove(pst_object_get_mark(object));
        disown(object, TRUE);
        while (object->arrivals.length > 0)
            g_ptr_array_unref(g_queue_pop_head(&object->arrivals));
        g_free(object);
        object = paired;
    }
}

int pst_object_release(PstObject *object) {
    int fd = object->fd;
    disown(object, FALSE);
    g_free(object);
    return fd;
}

void pst_object_publish(PstObject *object) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    object->published = TRUE;
    /* It may have been marked on its way here. The application holds it from now on. */
    if (g_atomic_int_compare_and_exchange(&((Record *)object)->state, LASTING, UNMARKED))
        unlist_lasting(object);
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
}

gboolean pst_objects_hide(int fd) {
    if (fd < PST_FIRST_FREE_FD)
        return FALSE;
    gboolean found = FALSE;
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_LEAF));
    for (const GList *node = owned.head; node != NULL && !found; node = node->next) {
        PstObject *object = node->data;
        found = object->fd == fd && !object->published && !pst_object_is_lost(object);
    }
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_LEAF));
    return found;
}

gboolean pst_object_get_pollfd(PstObject *object, GPollFD *pollfd, GError **error) {
    if (object->fd < 0) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CLOSED,
                            "The object belongs to the parent of this forked process.");
        return FALSE;
    }
    *pollfd = (GPollFD){.fd = object->fd, .events = G_IO_IN | G_IO_HUP | G_IO_ERR};
    return TRUE;
}

void pst_object_close(PstObject *object) {
    if (object->borrowed || object->fd < 0)
        return;
    if (unlist(object))
        close(object->fd);
    object->fd = -1;
}

void pst_objects_close(gboolean published_too) {
    GList *next = NULL;
    for (GList *node = owned.head; node != NULL; node = next) {
        PstObject *object = node->data;
        next = node->next;
        if (object->kept || (object->published && !published_too)) {
            object->kept = FALSE;
            continue;
        }
        pst_object_close(object);
        /* The application may hold pointers into its own shared memory. */
        if (object->map != NULL && !object->published)
            munmap(g_steal_pointer(&object->map), object->map_size);
    }
}

static gboolean move_off_targets(PstObject *object, const PstGrant *grants, gsize n) {
    int fd = object->fd;
    while (fd < PST_FIRST_FREE_FD || pst_grants_have_target(grants, n, fd)) {
        /* The copies left behind are all on numbers that are about to be overwritten. */
        fd = fcntl(fd, F_DUPFD_CLOEXEC, PST_FIRST_FREE_FD);
        if (fd < 0)
            return FALSE;
    }
    if (fd != object->fd && object->borrowed) {
        object->borrowed = FALSE;
        object->node.data = object;
        g_queue_push_tail_link(&owned, &object->node);
    }
    unlist_lasting(object);
    object->fd = fd;
    return TRUE;
}

gboolean pst_objects_make_way(const PstGrant *grants, gsize n) {
    for (GList *node = owned.head; node != NULL; node = node->next)
        if (!move_off_targets(node->data, grants, n))
            return FALSE;
    for (gsize i = 0; i < n; i++)
        if (grants[i].file->fd != grants[i].target && !move_off_targets(grants[i].file, grants, n))
            return FALSE;
    return TRUE;
}
