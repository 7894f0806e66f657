/* Grows a walk's stack, and words its errors. */
#include "walk.h"

#include "src/registry/number.h"

/* How much of a path is shown: the steps at each end, and the bytes of a key. */
#define SHOWN_STEPS ((gsize)12)
#define SHOWN_KEY 60

gboolean pst_walk_grow(PstWalk *walk, gsize limit, ProcstartError code) {
    if (walk->depth >= limit)
        return pst_walk_fail(
            walk, code, "is nested more than %d levels deep.\nHold so long a chain in an array.",
            PST_MAX_DEPTH);
    gsize capacity = MIN(walk->capacity * 2, limit);
    gboolean was_inside = walk->frames == walk->first;
    PstWalkFrame *frames = g_try_renew(PstWalkFrame, was_inside ? NULL : walk->frames, capacity);
    if (frames == NULL)
        return pst_walk_fail_memory(walk, capacity, sizeof(PstWalkFrame));
    if (was_inside)
        memcpy(frames, walk->first, sizeof walk->first);
    walk->frames = frames;
    walk->capacity = capacity;
    return TRUE;
}

/* Brent's method: the link to compare with moves on whenever the count doubles. */
gboolean pst_list_count(gconstpointer list, gsize *count) {
    gconstpointer landmark = NULL;
    for (*count = 0; list != NULL; list = pst_list_next(list)) {
        if (list == landmark)
            return FALSE;
        if ((*count & (*count + 1)) == 0)
            landmark = list;
        ++*count;
    }
    return TRUE;
}

char *pst_quote_key(const char *key, gsize size) {
    char *valid = g_utf8_make_valid(key, (gssize)MIN(size, SHOWN_KEY));
    for (char *at = valid; *at != '\0'; at++) {
        if (g_ascii_iscntrl(*at))
            *at = '?';
    }
    char *quoted = g_strdup_printf("\"%s%s\"", valid, size > SHOWN_KEY ? "..." : "");
    g_free(valid);
    return quoted;
}

static void append_key(GString *path, const char *key) {
    char *quoted = pst_quote_key(key, strlen(key));
    g_string_append_printf(path, "[%s]", quoted);
    g_free(quoted);
}

static void append_step(GString *path, const PstWalkFrame *frame) {
    const ProcstartType *type = frame->type;
    if (frame->index == 0 || type->kind == PST_TYPE_PROXY || type->kind == PST_TYPE_RESOURCE)
        return;
    gsize index = frame->index - 1;
    if (type->fields != NULL) {
        const PstField *field = &type->fields[index];
        if (field->name != NULL)
            g_string_append_printf(path, ".%s", field->name);
    } else if (type->kind == PST_TYPE_TABLE) {
        append_key(path, ((const PstEntry *)(void *)frame->base)[index].key);
    } else {
        g_string_append_printf(path, "[%" G_GSIZE_FORMAT "]", index);
    }
}

char *pst_walk_get_path(const PstWalk *walk, gsize depth) {
    GString *path = g_string_new(walk->root->name);
    for (gsize i = 0; i < depth; i++) {
        if (i == SHOWN_STEPS && depth > 3 * SHOWN_STEPS) {
            g_string_append_printf(path, ".(%" G_GSIZE_FORMAT " more)", depth - 2 * SHOWN_STEPS);
            i = depth - SHOWN_STEPS;
        }
        append_step(path, &walk->frames[i]);
    }
    return g_string_free(path, FALSE);
}

gboolean pst_walk_fail(PstWalk *walk, ProcstartError code, const char *format, ...) {
    if (walk->error == NULL)
        return FALSE;
    va_list arguments;
    va_start(arguments, format);
    char *rest = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *path = pst_walk_get_path(walk, walk->depth);
    g_set_error(walk->error, PROCSTART_ERROR, code, "%s%s%s", path,
                g_ascii_isalpha(*rest) ? " " : "", rest);
    g_free(path);
    g_free(rest);
    return FALSE;
}

gboolean pst_walk_fail_memory(PstWalk *walk, guint64 count, gsize size) {
    g_clear_pointer(&walk->reserve, g_free);
    return pst_walk_fail(walk, PROCSTART_ERROR_TOO_LARGE,
                         "needs %.0f bytes, which is more memory than there is.\nSend it in parts, "
                         "or in a ProcstartShared.",
                         (double)count * (double)size);
}

gboolean pst_walk_fail_tag(PstWalk *walk, ProcstartError code, const ProcstartType *type,
                           const guint8 *value) {
    PstNumberText text;
    PstNumber tag = pst_load_integer(type->selector.type, value + type->selector.offset);
    return pst_walk_fail(walk, code,
                         ".%s is %s, a tag with no case.\nAdd a PROCSTART_FIELD_CASE for it, with "
                         "the type none if it carries nothing.",
                         type->selector.name, pst_number_format(tag, &text));
}

gboolean pst_walk_add_path(PstWalk *walk, GError *cause) {
    char *path = pst_walk_get_path(walk, walk->depth);
    g_propagate_prefixed_error(walk->error, cause, "%s ", path);
    g_free(path);
    return FALSE;
}

gboolean pst_walk_fail_for(PstWalk *walk, ProcstartError code, const char *what, GError *cause) {
    const char *message = cause != NULL ? cause->message : "its function gave no reason";
    pst_walk_fail(walk, code, "%s: %s%s", what, message, g_str_has_suffix(message, ".") ? "" : ".");
    g_clear_error(&cause);
    return FALSE;
}

gboolean pst_walk_pass_on(PstWalk *walk, const char *what, GError *cause) {
    GQuark domain = cause != NULL ? cause->domain : PROCSTART_ERROR;
    int code = cause != NULL ? cause->code : PROCSTART_ERROR_TASK_FAILED;
    pst_walk_fail_for(walk, PROCSTART_ERROR_TASK_FAILED, what, cause);
    if (walk->error != NULL) {
        /* A new one, because a domain may keep private data in front of its errors. */
        GError *ours = *walk->error;
        *walk->error = g_error_new_literal(domain, code, ours->message);
        g_error_free(ours);
    }
    return FALSE;
}
