/* Unnamed memory that processes share. */
#ifndef PST_PLATFORM_MEMORY_H
#define PST_PLATFORM_MEMORY_H

#include "object.h"

/* Zeroed, mapped, and reserved, so that touching it cannot fail; no holder can shrink it. The size
 * may be 0. TOO_LARGE if there is not that much. */
PstObject *pst_memory_new(gsize size, GError **error);

/* Maps a received object. BAD_MESSAGE if it is not such memory. */
gboolean pst_memory_accept(PstObject *memory, GError **error);

/* The same for memory of that size from our parent. It makes no system call but those that map,
 * since the child may have confined itself. */
gboolean pst_memory_accept_trusted(PstObject *memory, gsize size);

/* The mapping, which lasts as long as the object, and its exact size. Never NULL. */
void *pst_memory_get_data(PstObject *memory, gsize *size);

/* A hint that a large block from g_malloc() is about to be written from start to end. */
void pst_memory_advise_fill(void *data, gsize size);

#endif
