/* How much memory this process really holds. */
#ifndef PST_PLATFORM_RESIDENT_H
#define PST_PLATFORM_RESIDENT_H

#include <glib.h>

/* The bytes that are in RAM now, or 0 if that cannot be learnt. */
guint64 pst_self_measure_resident_memory(void);

#endif
