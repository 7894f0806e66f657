/* A link is a private two-way byte stream that can carry objects. An end can itself be sent, which
 * duplicates it. What was written, objects included, can still be read after the writer has exited.
 * An end has one reader and one writer at a time; they may be different threads, and different ones
 * from call to call. No call raises a signal. */
#ifndef PST_PLATFORM_LINK_H
#define PST_PLATFORM_LINK_H

#include "object.h"

#define PST_LINK_MAX_SPANS 16

typedef struct {
    const void *data;
    gsize size;
} PstSpan;

gboolean pst_link_new_pair(PstObject **a, PstObject **b, GError **error);

/* Readies a received object for use as a link end. BAD_MESSAGE if it is not one. */
gboolean pst_link_accept(PstObject *link, GError **error);

/* A hint that the link should hold that many of the bytes that this end writes. */
void pst_link_widen(PstObject *link, gsize size);

/* Writes the front of the spans, which hold at least one byte, and may stop after any of them.
 * Copies of any number of objects go with the first byte: all of them on DONE, and otherwise none.
 */
PstIo pst_link_write(PstObject *link, const PstSpan *spans, gsize n_spans,
                     PstObject *const *objects, gsize n_objects, gsize *moved, GError **error);

/* Takes no more than size bytes from the link, so that another copy of the end can read on. With
 * block it waits instead of giving AGAIN. */
PstIo pst_link_read(PstObject *link, void *data, gsize size, gboolean block, gsize *moved,
                    GError **error);

/* Appends the n objects of the oldest unclaimed write whose first byte has been read. BAD_MESSAGE
 * if there is no such write with n objects, and IO if this process cannot hold them. Later writes
 * can be claimed either way. */
gboolean pst_link_claim(PstObject *link, gsize n, GPtrArray *objects, GError **error);

/* Like a read of one byte that does not block, but leaves the byte and its objects in the link. */
PstIo pst_link_peek(PstObject *link, guint8 *byte, GError **error);

/* Copies one of the objects of the write whose first byte is next, and leaves them all in the link.
 * BAD_MESSAGE if there is no such object, and IO if this process cannot hold them. Only Linux can
 * do that, which the first call tells. */
gboolean pst_link_can_peek_objects(void);
PstObject *pst_link_peek_object(PstObject *link, guint index, GError **error);

/* Whether every copy of the other end is gone, though there may be bytes left to read. */
gboolean pst_link_is_closed(PstObject *link);

/* Linux limits how many descriptors one user has in transit. This tells whether the objects could
 * be sent now and still leave room for others. */
gboolean pst_link_has_room_in_transit(PstObject *const *objects, gsize n);

#endif
