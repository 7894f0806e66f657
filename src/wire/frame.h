/* Messages on a link. A frame is a header, a body, and a list of objects that go with them.
 *
 *   offset  0      4        5     6     7  8          12
 *           "PrSt" version  kind  skew  0  n_objects  size (8 bytes)     (little-endian)
 *
 * The magic and the version come first in every frame, since different builds can meet. protocol.h
 * has the kinds. The receiver puts the body skew bytes past an aligned address, which aligns its
 * largest span, so that decoding need not copy it. */
#ifndef PST_WIRE_FRAME_H
#define PST_WIRE_FRAME_H

#include "platform/link.h"
#include "src/codec/codec.h"

#define PST_FRAME_MAGIC "PrSt"
#define PST_FRAME_VERSION 2
#define PST_FRAME_HEADER_SIZE 20
#define PST_FRAME_ALIGNMENT 16

/* Little-endian numbers at any address. */
void pst_put_number(guint8 *at, guint64 number, gsize size);
guint64 pst_get_number(const guint8 *at, gsize size);

/* ---- sending ---- */

/* Frames that wait to be written. It starts zeroed. */
typedef struct {
    GArray *pieces;
    guint first;
    gboolean begun; /* some of what is queued has been written */
} PstOutbox;

/* The size with the borrowed spans, and the skew that suits them. */
guint64 pst_encoded_measure(const PstEncoded *body, guint8 *skew);

/* Calls take for each part of the body, borrowed spans included, in order. */
void pst_encoded_walk(const PstEncoded *body, void (*take)(PstSpan part, gpointer data),
                      gpointer data);

/* Borrows the body until it is written or the outbox is cleared; release(owner) is then called. */
void pst_outbox_add(PstOutbox *outbox, guint8 kind, const PstEncoded *body, GDestroyNotify release,
                    gpointer owner);

/* Copies a small body, which may be empty. */
void pst_outbox_add_copy(PstOutbox *outbox, guint8 kind, const void *data, gsize size);

/* For a queued body with that owner, one of whose borrowed spans has been copied: what is left of
 * it is written from the copy. */
void pst_outbox_move_span(PstOutbox *outbox, gconstpointer owner, PstSpan span, const guint8 *copy);

gboolean pst_outbox_is_empty(const PstOutbox *outbox);

/* Never blocks. DONE means that the outbox is empty. */
PstIo pst_outbox_write(PstOutbox *outbox, PstObject *link, GError **error);

/* Blocks. It gives AGAIN only if the deadline passes before the first byte is written. */
PstIo pst_outbox_drain(PstOutbox *outbox, PstObject *link, gint64 deadline, GError **error);

void pst_outbox_clear(PstOutbox *outbox);

/* ---- receiving ---- */

typedef struct {
    guint8 kind;
    PstSource body;
    GError *failure; /* its objects or its body were lost; later frames are not affected */
} PstFrame;

void pst_frame_clear(PstFrame *frame);

/* Its body in a form that can be sent on, and will be aligned as it is here. The bytes are
 * borrowed, and the rest must be cleared. */
PstEncoded pst_frame_get_body(const PstFrame *frame);

typedef enum {
    PST_INBOX_PRIVATE, /* reads ahead; memory grows with the bytes that really arrive */
    PST_INBOX_TRUSTED, /* from the parent: reads ahead, and believes a frame's size */
} PstInboxMode;

/* It starts zeroed, but for the first three. */
typedef struct {
    PstInboxMode mode;
    guint64 limit;
    gboolean is_shared; /* by many workers, so a body that there is no memory for fails alone */

    /* The owner may put memory here for the next body, with PST_FRAME_ALIGNMENT bytes to spare. The
     * inbox takes it over. */
    GBytes *room;

    guint8 ahead[512];
    gsize start;
    gsize end;
    gboolean in_body;
    gboolean is_skipping;
    PstFrame frame;
    guint8 *block;
    gsize skew;
    gsize filled;
    gsize capacity;
} PstInbox;

/* DONE hands a whole frame over. After FAILED the stream is lost: that is MISMATCH for another
 * version, TOO_LARGE past the limit, and BAD_MESSAGE for anything that is not a frame. */
PstIo pst_inbox_read(PstInbox *inbox, PstObject *link, gboolean block, PstFrame *frame,
                     GError **error);

/* Whether there are bytes that waiting for the link would not tell of. */
gboolean pst_inbox_has_more(const PstInbox *inbox);

/* Whether they are enough for a header, so that reading on would get somewhere. */
gboolean pst_inbox_has_frame(const PstInbox *inbox);

void pst_inbox_clear(PstInbox *inbox);

#endif
