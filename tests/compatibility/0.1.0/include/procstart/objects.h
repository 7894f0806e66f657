/** # Handles, channels and shared memory
 *
 * These values hold an OS object. They are reference counted, and cross under any method as the
 * types `handle`, `channel` and `shared`. */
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

/** Makes the two ends of a two-way channel. Sending an end duplicates it. An end has one sender and
 * one receiver at a time. */
PROCSTART_API_ gboolean procstart_channel_new_pair(ProcstartChannel **a, ProcstartChannel **b,
                                                   GError **error);

/** Returns once the OS holds the whole message, which then outlives the sender. After TIMED_OUT
 * none of it was sent. CLOSED means that every copy of the other end is gone. */
#define procstart_channel_send(channel, T, value, timeout, error)                                  \
    procstart_channel_send_full(channel, PROCSTART_TYPE(T),                                        \
                                PROCSTART_IN_(procstart__c_##T, value), timeout, error)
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

/** For an event loop: ready while a receive would not block. It is valid as long as the channel. */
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

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartHandle, procstart_handle_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartChannel, procstart_channel_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcstartShared, procstart_shared_unref)

G_END_DECLS

#endif
