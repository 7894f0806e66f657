/* What the other layers use of the codec. Errors here give the path, the cause and the fix, as
 * whole sentences; the caller adds the task and the start method. */
#ifndef PST_CODEC_CODEC_H
#define PST_CODEC_CODEC_H

#include "src/registry/registry.h"

#define PST_DEFAULT_SIZE_LIMIT ((guint64)1 << (sizeof(gpointer) > 4 ? 34 : 30))

/* What a value may hold, and how it is treated, in the place where it crosses. */
typedef enum {
    PST_CODEC_OBJECTS = 1 << 0,   /* handles, channels and shared memory */
    PST_CODEC_RESOURCES = 1 << 1, /* it is an argument */
    PST_CODEC_INHERITED = 1 << 2, /* the other side is a fork of this one */
    PST_CODEC_LOAD = 1 << 3,      /* decoding: the sender may have a callback's module loaded */
    PST_CODEC_BORROW = 1 << 4,    /* large runs of bytes are pointed to, not copied; see below */
    PST_CODEC_STORED = 1 << 5,    /* the bytes outlive the build: procstart_encode() and its pair */
    PST_CODEC_NAMED = 1 << 6,     /* encoding: a struct is a map from its members' names */
    PST_CODEC_NODES = 1 << 7,     /* encoding: it may go to another machine, so OBJECTS is void */
} PstCodecFlags;

/* ---- encoding ---- */

/* Bytes that belong at offset in the encoder's data, but were left in the value. */
typedef struct {
    gsize offset;
    const void *data;
    gsize size;
} PstBorrowedSpan;

/* Starts zeroed, or with data pointing at the caller's own storage and heap FALSE. */
typedef struct {
    guint8 *data;
    gsize size;
    gsize capacity;
    gboolean heap;      /* data is from g_malloc() */
    GArray *borrowed;   /* of PstBorrowedSpan, in order, or NULL. With BORROW only; the value must
                           outlive them */
    GPtrArray *objects; /* of PstObject, owned, or NULL. The bytes hold indexes into it */
} PstEncoded;

/* Makes room for extra more bytes. FALSE if memory is short. */
gboolean pst_encoded_reserve(PstEncoded *out, gsize extra);
void pst_encoded_clear(PstEncoded *out);

/* Checks the type and appends the value. On failure, out holds what it held. limit is for this
 * value alone, borrowed spans included; TOO_LARGE comes before a run of bytes that would pass it is
 * copied.
 */
gboolean pst_encode(const ProcstartType *type, const void *value, PstCodecFlags flags,
                    guint64 limit, PstEncoded *out, GError **error);

/* ---- decoding ---- */

typedef struct {
    const guint8 *data;
    gsize size;
    GBytes *owner; /* holds data, or NULL. A well-aligned `bytes` that is most of it shares it */
    GPtrArray *objects; /* of PstObject, or NULL */
} PstSource;

/* Overwrites value, and zeroes it on failure. With BORROW, a large well-aligned array of numbers
 * may point into the source, and the value must be freed with pst_clear_borrowed(). */
gboolean pst_decode(const ProcstartType *type, const PstSource *source, PstCodecFlags flags,
                    void *value, GError **error);
void pst_clear_borrowed(const ProcstartType *type, void *value, const PstSource *source);

#endif
