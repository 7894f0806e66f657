/* Lending one block again and again. */
#include "agent_room.h"

#include "platform/memory.h"
#include "src/loop/wait_set.h"

#define TIME_KEPT PST_MILLISECONDS(1000)

static void take_back(gpointer data) {
    PstRoom *room = data;
    room->is_lent = FALSE;
    room->kept_until = pst_deadline_after(TIME_KEPT);
}

static void release(PstRoom *room) {
    g_clear_pointer(&room->data, g_free);
    room->size = 0;
}

GBytes *pst_room_lend(PstRoom *room, guint64 size) {
    if (room->is_lent || size > G_MAXSSIZE)
        return NULL;
    if (size > room->size) {
        release(room);
        room->data = g_try_malloc((gsize)size);
        if (room->data == NULL)
            return NULL;
        room->size = (gsize)size;
        pst_memory_advise_fill(room->data, room->size);
    }
    room->is_lent = TRUE;
    return g_bytes_new_with_free_func(room->data, room->size, take_back, room);
}

gint64 pst_room_tidy(PstRoom *room, gint64 now) {
    if (room->data == NULL || room->is_lent)
        return PST_NEVER;
    if (now < room->kept_until)
        return room->kept_until;
    release(room);
    return PST_NEVER;
}
