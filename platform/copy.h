/* memcpy() for addresses that are not aligned alike, as those in an encoded value seldom are. */
#ifndef PST_PLATFORM_COPY_H
#define PST_PLATFORM_COPY_H

#include <glib.h>

void pst_copy(void *to, const void *from, gsize size);

#endif
