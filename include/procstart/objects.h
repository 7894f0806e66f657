/** # Handles, channels, shared memory and locks
 *
 * These values hold an OS object. They are reference counted, and cross under any method as the
 * types `handle`, `channel`, `shared` and `lock`. */
#ifndef PROCSTART_OBJECTS_H
#define PROCSTART_OBJECTS_H

#include "registry.h"

G_BEGIN_DECLS

/** Duplicates an open descriptor, which on Windows is one of the C runtime. Sending a handle
 * duplicates it again; all copies share one file position. */
PROCSTART_API_ ProcstartHandle *procstart_handle_new(int fd, GError **error);

/** The descriptor, borrowed from the handle. */
PROCSTART_API_ int procstart_handle_get_fd(ProcstartHandle *handle);

/** The last reference closes the descriptor. */
PROCSTART_API_ ProcstartHandle *procstart_handle_ref(ProcstartHandle *handle);
PROCSTART_API_ void procstart_handle_unref(ProcstartHandle *handle);

/** Makes the two ends of a two-way channel. Sending an end duplicates it. Any number of threads and
 * processes may send and receive on an end and its copies: each message goes to one receiver. */
PROCSTART_API_ gboolean procstart_channel_new_pair(ProcstartChannel **a, ProcstartChannel **b,
                                                   GError **error);

/** Returns once the channel holds the whole message, which then outlives the sender. After
 * TIMED_OUT none of it was sent. CLOSED means that every copy of the other end is gone.
 *
 *     procstart_channel_send(channel, T, value, timeout, error)
 */
#define procstart_channel_send(channel, T, ...)                                                    \
    procstart_channel_send_full(channel, PROCSTART_TYPE(T),                                        \
                                PROCSTART_VALUE_2_(procstart__c_##T, __VA_ARGS__))
PROCSTART_API_ gboolean procstart_channel_send_full(ProcstartChannel *channel,
                                                    const ProcstartType *type, const void *value,
                                                    gint64 timeout, GError **error);

/** Takes the next message. One of another type is dropped with MISMATCH. CLOSED comes when every
 * copy of the other end is gone and all is read. */
#define procstart_channel_receive(channel, T, value, timeout, error)                               \
    procstart_channel_receive_full(channel, PROCSTART_TYPE(T),                                     \
                                   PROCSTART_OUT_(procstart__c_##T, value), timeout, error)
PROCSTART_API_ gboolean procstart_channel_receive_full(ProcstartChannel *channel,
                                                       const ProcstartType *type, void *value,
                                                       gint64 timeout, GError **error);

/** Limits one message that this copy of the end sends or receives; more gives TOO_LARGE, and the
 * channel stays usable. The default is the same as a launcher's. */
PROCSTART_API_ void procstart_channel_set_size_limit(ProcstartChannel *channel, guint64 bytes);

/** For an event loop: ready while a receive would not block. It is valid as long as the channel.
 * Where an end has several receivers another may come first, so receive with a timeout of 0. */
PROCSTART_API_ gboolean procstart_channel_get_pollfd(ProcstartChannel *channel, GPollFD *pollfd,
                                                     GError **error);

/** The last reference closes this copy of the end. */
PROCSTART_API_ ProcstartChannel *procstart_channel_ref(ProcstartChannel *channel);
PROCSTART_API_ void procstart_channel_unref(ProcstartChannel *channel);

/** Makes zeroed memory that every process which receives it shares. It has no name, and all of it
 * is reserved now, so running out is TOO_LARGE here and not a crash later. */
PROCSTART_API_ ProcstartShared *procstart_shared_new(gsize size, GError **error);

/** The memory, at this process's own address for it. size may be NULL. */
PROCSTART_API_ void *procstart_shared_get_data(ProcstartShared *shared, gsize *size);

/** The last reference unmaps the memory in this process. */
PROCSTART_API_ ProcstartShared *procstart_shared_ref(ProcstartShared *shared);
PROCSTART_API_ void procstart_shared_unref(ProcstartShared *shared);

/** Makes a lock that up to n_holders threads, of any processes, hold at once: a mutex for 1, and a
 * semaphore for more. Sending it shares it. Returns a new reference, or NULL with the error set,
 * which is CONFIG unless n_holders is from 1 to 1,048,576. Since 0.2.0. */
PROCSTART_API_ ProcstartLock *procstart_lock_new(guint n_holders, GError **error);

/** Makes the calling thread a holder, or gives TIMED_OUT. A holder whose process or thread ends
 * gives its place up, and *holder_died is TRUE for the one who takes that place: what the lock
 * guards may then be half changed. holder_died may be NULL. A thread that acquires twice takes two
 * places. Since 0.2.0. */
PROCSTART_API_ gboolean procstart_lock_acquire(ProcstartLock *lock, gint64 timeout,
                                               gboolean *holder_died, GError **error);

/** Gives up a place that the calling thread holds, or else one that another thread of this process
 * holds. Any copy of the lock will do. Since 0.2.0. */
PROCSTART_API_ void procstart_lock_release(ProcstartLock *lock);

/** The last reference frees this copy of the lock, and releases nothing. procstart_lock_unref()
 * takes NULL. Since 0.2.0. */
PROCSTART_API_ ProcstartLock *procstart_lock_ref(ProcstartLock *lock);
PROCSTART_API_ void procstart_lock_unref(ProcstartLock *lock);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartHandle, procstart_handle_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartChannel, procstart_channel_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartShared, procstart_shared_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartLock, procstart_lock_unref)

G_END_DECLS

#endif
