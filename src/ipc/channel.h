#ifndef PST_IPC_CHANNEL_H
#define PST_IPC_CHANNEL_H

#include <glib.h>

/* How many procstart ancestors this process has. A callback's module is loaded only for a message
 * from an older generation, so the topmost process never loads one. */
guint32 pst_get_generation(void);
void pst_set_generation(guint32 generation);

#endif
