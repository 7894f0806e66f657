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

/* A hint that blocks of about that much in all will be allocated and freed again and again. glibc
 * gives such memory back to the OS each time, and faults it in anew, until it has seen one block of
 * that size freed; see mallopt(3). It ignores this if the program has tuned malloc() itself. */
static inline void pst_memory_advise_reuse(gsize size) {
    g_free(g_try_malloc(size));
}

#endif
