/* Looks for a tuple type that is too long, in a GVariant and in those that it boxes. */
#include "variant.h"

/* GLib lets values nest this deep. */
#define MAX_NESTING 128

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

/* Visits the values that hold boxed variants, and recurses as deep as GLib lets those nest. In
 * normal form no byte lies in more than MAX_NESTING values, so data that uses up the visits is
 * refused as well. */
static gboolean boxes_long_tuple(GVariant *variant, guint64 *visits_left) {
    const char *type = g_variant_get_type_string(variant);
    if (has_long_tuple(type, strlen(type)))
        return TRUE;
    if (strchr(type, 'v') == NULL || g_variant_get_size(variant) <= PST_MAX_TUPLE_TYPE)
        return FALSE;
    gsize count = g_variant_n_children(variant);
    gboolean found = FALSE;
    for (gsize i = 0; i < count && !found; i++) {
        GVariant *child = g_variant_get_child_value(variant, i);
        found = (*visits_left)-- == 0 || boxes_long_tuple(child, visits_left);
        g_variant_unref(child);
    }
    return found;
}

gboolean pst_variant_check(PstWalk *walk, ProcstartError code, GVariant *variant, const char *type,
                           const void *data, gsize size) {
    guint64 visits_left = (guint64)size * MAX_NESTING;
    /* A string may look like a type, so the search of the data only says whether to look closer. */
    gboolean is_suspect =
        has_long_tuple(type, strlen(type)) ||
        (size > PST_MAX_TUPLE_TYPE && strchr(type, 'v') != NULL && has_long_tuple(data, size));
    if (!is_suspect || !boxes_long_tuple(variant, &visits_left))
        return TRUE;
    return pst_walk_fail(walk, code,
                         "is a GVariant with a tuple type of more than %d characters.\nUse an "
                         "array or a dictionary for so many members.",
                         PST_MAX_TUPLE_TYPE);
}
