/* Writing and reading the greeting. */
#include "hello.h"

#include "src/config/guard.h"
#include "src/config/lineage.h"

/* A HELLO's body: role, foreign, copy, 0, generation (4), size limit (8), memory limit (8), and the
 * guard's state. */
#define HELLO_SIZE 24

void pst_hello_add(PstOutbox *outbox, const PstHello *hello) {
    guint8 head[HELLO_SIZE] = {(guint8)hello->role, hello->foreign != FALSE, hello->copy != FALSE};
    pst_put_number(head + 4, pst_get_generation() + 1, 4);
    pst_put_number(head + 8, hello->size_limit, 8);
    pst_put_number(head + 16, hello->memory_limit, 8);
    GString *body = g_string_append_len(g_string_sized_new(127), (const char *)head, sizeof head);
    pst_guard_export(body);
    pst_outbox_add_copy(outbox, (PstLabel){.kind = PST_FRAME_HELLO}, body->str, body->len);
    g_string_free(body, TRUE);
}

gboolean pst_hello_accept(const PstFrame *frame, PstHello *hello) {
    const guint8 *body = frame->body.data;
    if (frame->label.kind != PST_FRAME_HELLO || frame->body.size < HELLO_SIZE ||
        !pst_guard_import((const char *)body + HELLO_SIZE, frame->body.size - HELLO_SIZE))
        return FALSE;
    *hello = (PstHello){(PstRole)body[0], body[1], body[2], pst_get_number(body + 8, 8),
                        pst_get_number(body + 16, 8)};
    pst_set_generation((guint32)pst_get_number(body + 4, 4));
    if (hello->foreign)
        pst_registry_set_foreign(TRUE);
    return TRUE;
}
