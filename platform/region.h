/* Shared memory of which a process can have thousands: it takes pages only as they are reserved,
 * and next to no descriptors, because many regions lie in one file. */
#ifndef PST_PLATFORM_REGION_H
#define PST_PLATFORM_REGION_H

#include "object.h"

typedef struct {
    guint8 *data; /* aligned to 128 bytes */
    gsize size;
    PstObject *file; /* with the place, what another process needs to open it */
    guint32 place;
} PstRegion;

/* Zeroed. Under a limit on the size of files it may be smaller than wanted, but not than least. */
PstRegion *pst_region_new(gsize wanted, gsize least, GError **error);

/* The sizes are those that it was made with. BAD_MESSAGE if there is no such region. */
PstRegion *pst_region_open(PstObject *file, guint32 place, gsize wanted, gsize least,
                           GError **error);

PstRegion *pst_region_ref(PstRegion *region);
void pst_region_unref(PstRegion *region);

/* A process must reserve a range before it touches it. That keeps what the range holds. */
gboolean pst_region_reserve(PstRegion *region, gsize offset, gsize size, GError **error);

/* Says that nobody needs a range any more, which may then be zeroed. Otherwise its pages last as
 * long as any region of the file. */
void pst_region_discard(PstRegion *region, gsize offset, gsize size);

#endif
