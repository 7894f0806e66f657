/* The memory into which an agent reads large arguments. Fresh pages cost more than the bytes that
 * go into them, so it is kept for as long as such arguments keep coming. */
#ifndef PST_CHILD_AGENT_ROOM_H
#define PST_CHILD_AGENT_ROOM_H

#include <glib.h>

/* It starts zeroed. */
typedef struct {
    guint8 *data;
    gsize size;
    gboolean is_lent;
    gint64 kept_until;
} PstRoom;

/* Lends at least that much until the bytes are freed. NULL if it is lent already, or if memory is
 * short. */
GBytes *pst_room_lend(PstRoom *room, guint64 size);

/* Frees it if it has not been used for a while. Returns when to call again, or PST_NEVER. */
gint64 pst_room_tidy(PstRoom *room, gint64 now);

#endif
