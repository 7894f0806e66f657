/* Writing and reading the greeting, which crosses like any other described struct. */
#include "hello.h"

PROCSTART_DEFINE_ENUM(PstRole);

PROCSTART_DEFINE_STRUCT(PstGuardRecord, PROCSTART_FIELD_FIXED(PstGuardRecord, settings, string),
                        PROCSTART_FIELD(PstGuardRecord, method_is_operators, boolean),
                        PROCSTART_FIELD(PstGuardRecord, method, int),
                        PROCSTART_FIELD(PstGuardRecord, chooser, string),
                        PROCSTART_FIELD(PstGuardRecord, owner_rank, int),
                        PROCSTART_FIELD(PstGuardRecord, outranked_calls, strv));

PROCSTART_DEFINE_STRUCT(PstLocale, PROCSTART_FIELD(PstLocale, process, string),
                        PROCSTART_FIELD(PstLocale, thread, strv),
                        PROCSTART_FIELD(PstLocale, search_path, string));

PROCSTART_DEFINE_STRUCT(PstProcessState, PROCSTART_FIELD(PstProcessState, umask, int),
                        PROCSTART_FIELD(PstProcessState, ignored_signals, uint64),
                        PROCSTART_FIELD_FIXED(PstProcessState, limits, uint64));

PROCSTART_DEFINE_STRUCT(
    PstHello, PROCSTART_FIELD(PstHello, role, PstRole), PROCSTART_FIELD(PstHello, foreign, boolean),
    PROCSTART_FIELD(PstHello, copy, boolean), PROCSTART_FIELD(PstHello, generation, uint32),
    PROCSTART_FIELD(PstHello, node, uint32), PROCSTART_FIELD(PstHello, build, string),
    PROCSTART_FIELD(PstHello, guard, PstGuardRecord), PROCSTART_FIELD(PstHello, locale, PstLocale),
    PROCSTART_FIELD(PstHello, variables, strv), PROCSTART_FIELD(PstHello, directory, string),
    PROCSTART_FIELD_POINTER(PstHello, state, PstProcessState),
    PROCSTART_FIELD_ARRAY(PstHello, globals, n_globals, bytes),
    PROCSTART_FIELD(PstHello, size_limit, uint64), PROCSTART_FIELD(PstHello, memory_limit, uint64),
    PROCSTART_FIELD(PstHello, codec_flags, uint32));

void pst_hello_add(PstOutbox *outbox, const PstHello *hello) {
    guint8 room[4096];
    PstEncoded body = {.data = room, .capacity = sizeof room};
    /* Only a lack of memory fails this. The child then reports an empty greeting. */
    pst_encode(PROCSTART_TYPE(PstHello), hello, 0, G_MAXUINT64, &body, NULL);
    pst_outbox_add_copy(outbox, PST_FRAME_HELLO, body.data, body.size);
    pst_encoded_clear(&body);
}

gboolean pst_hello_read(const PstFrame *frame, PstHello *hello, GError **error) {
    GError *failure = NULL;
    if (frame->kind == PST_FRAME_HELLO &&
        pst_decode(PROCSTART_TYPE(PstHello), &frame->body, 0, hello, &failure))
        return TRUE;
    if (g_error_matches(failure, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE)) {
        g_propagate_error(error, failure); /* memory is short */
        return FALSE;
    }
    g_clear_error(&failure);
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                        "The child does not understand its parent's greeting. Link both programs "
                        "with the same version of procstart.");
    return FALSE;
}

void pst_hello_clear(PstHello *hello) {
    procstart_clear(PstHello, hello);
}

void pst_hello_rehearse(void) {
    PstHello hello = {.role = PST_ROLE_TASK};
    pst_guard_export(&hello.guard);
    GBytes *bytes = procstart_encode(PstHello, &hello, NULL);
    pst_hello_clear(&hello);
    if (bytes != NULL && procstart_decode(PstHello, bytes, &hello, NULL))
        pst_hello_clear(&hello);
    g_bytes_unref(bytes);
}
