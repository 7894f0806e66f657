#include "variant.h"

static gboolean has_long_tuple(const char *at, gsize size) {
    if (size <= PST_MAX_TUPLE_TYPE)
        return FALSE;
    const char *end = at + size;
    while ((at = memchr(at, '(', (gsize)(end - at))) != NULL) {
        const char *after;
        if (!g_variant_type_string_scan(at, end, &after))
            after = at + 1;
        if (after - at > PST_MAX_TUPLE_TYPE)
            return TRUE;
        at = after;
    }
    return FALSE;
}

gboolean pst_variant_check(PstWalk *walk, ProcstartError code, const char *type, const void *data,
                           gsize size) {
    if (!has_long_tuple(type, strlen(type)) &&
        (strchr(type, 'v') == NULL || !has_long_tuple(data, size)))
        return TRUE;
    return pst_walk_fail(walk, code,
                         "is a GVariant with a tuple type of more than %d characters.\nUse an "
                         "array or a dictionary for so many members.",
                         PST_MAX_TUPLE_TYPE);
}
