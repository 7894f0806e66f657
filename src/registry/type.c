/* The built-in types, and the builders that the DEFINE macros call. */
#include "type.h"

#define BUILT_IN(T, ...)                                                                           \
    static ProcstartType built_in_##T = {                                                          \
        .name = #T, .min_size = 1, .progress = PST_CHECK_MEASURED, __VA_ARGS__};                   \
    const ProcstartType *procstart__type_##T(void) {                                               \
        return &built_in_##T;                                                                      \
    }                                                                                              \
    PROCSTART_END_
#define SCALAR(T, ...) BUILT_IN(T, .size = sizeof(procstart__c_##T), __VA_ARGS__)
#define INTEGER(T, sign, width)                                                                    \
    SCALAR(T, .kind = PST_TYPE_INTEGER, .is_signed = (sign), .packed_size = (width))
#define POINTER(T, ...) SCALAR(T, .is_pointer = TRUE, .nullable = TRUE, __VA_ARGS__)

/* A pointer that owns what it points to, with the functions by which a container frees one. */
#define OWNER(T, its_kind, release)                                                                \
    static void free_##T(gpointer pointer) {                                                       \
        if (pointer != NULL)                                                                       \
            release(pointer);                                                                      \
    }                                                                                              \
    static void clear_##T(gpointer element) {                                                      \
        free_##T(pst_load_pointer(element));                                                       \
    }                                                                                              \
    POINTER(T, .kind = (its_kind), .owns = TRUE, .free_element = free_##T,                         \
            .clear_element = clear_##T)

static void free_with_text(GString *string) {
    g_string_free(string, TRUE);
}

BUILT_IN(none, .kind = PST_TYPE_NONE, .nullable = TRUE);
SCALAR(boolean, .kind = PST_TYPE_BOOLEAN);
SCALAR(cbool, .kind = PST_TYPE_BOOLEAN);
INTEGER(int, TRUE, 4);
INTEGER(uint, FALSE, 4);
INTEGER(int8, TRUE, 1);
INTEGER(uint8, FALSE, 1);
INTEGER(int16, TRUE, 2);
INTEGER(uint16, FALSE, 2);
INTEGER(int32, TRUE, 4);
INTEGER(uint32, FALSE, 4);
INTEGER(int64, TRUE, 8);
INTEGER(uint64, FALSE, 8);
INTEGER(size, FALSE, 8);
SCALAR(char, .kind = PST_TYPE_INTEGER, .is_char = TRUE, .packed_size = 1);
INTEGER(uchar, FALSE, 1);
INTEGER(short, TRUE, 2);
INTEGER(ushort, FALSE, 2);
INTEGER(long, TRUE, 8);
INTEGER(ulong, FALSE, 8);
INTEGER(llong, TRUE, 8);
INTEGER(ullong, FALSE, 8);
INTEGER(ssize, TRUE, 8);
SCALAR(float, .kind = PST_TYPE_FLOAT, .packed_size = 4);
SCALAR(double, .kind = PST_TYPE_FLOAT, .packed_size = 8);
OWNER(string, PST_TYPE_STRING, g_free);
OWNER(strv, PST_TYPE_STRV, g_strfreev);
OWNER(bytes, PST_TYPE_BYTES, g_bytes_unref);
OWNER(variant, PST_TYPE_VARIANT, g_variant_unref);
OWNER(gstring, PST_TYPE_GSTRING, free_with_text);
OWNER(datetime, PST_TYPE_DATETIME, g_date_time_unref);
OWNER(error, PST_TYPE_ERROR, g_error_free);
POINTER(inherited, .kind = PST_TYPE_INHERITED);

const ProcstartType *pst_type_for_integer(gsize size, gboolean is_signed) {
    switch (size) {
    case 1:
        return is_signed ? &built_in_int8 : &built_in_uint8;
    case 2:
        return is_signed ? &built_in_int16 : &built_in_uint16;
    case 4:
        return is_signed ? &built_in_int32 : &built_in_uint32;
    default:
        return is_signed ? &built_in_int64 : &built_in_uint64;
    }
}

const char *pst_type_get_name(const ProcstartType *type) {
    return type->name;
}

gsize pst_type_get_size(const ProcstartType *type) {
    return type->size;
}

const ProcstartType *pst_type_for_objects(gpointer *once, const PstObjectClass *object_class) {
    ProcstartType *type = g_atomic_pointer_get(once);
    if (type != NULL)
        return type;
    type = procstart__new_type(NULL, object_class->name, sizeof(gpointer), 0, TRUE,
                               object_class->unref);
    type->kind = PST_TYPE_OBJECT;
    type->owns = TRUE;
    type->nullable = TRUE;
    type->object_class = object_class;
    return procstart__publish_type(once, type);
}

gboolean pst_type_set_fault(ProcstartType *type, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    type->fault = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return FALSE;
}

GDestroyNotify pst_type_get_element_free(const ProcstartType *container) {
    const ProcstartType *element = container->target;
    if (element->kind == PST_TYPE_POINTER)
        return element->target->owns ? element->target->free_element : g_free;
    return element->owns ? element->free_element : NULL;
}

ProcstartType *procstart__new_type(gpointer *module, const char *name, gsize size, gsize alignment,
                                   int is_pointer, GDestroyNotify free_element) {
    ProcstartType *type = g_new(ProcstartType, 1);
    *type = (ProcstartType){.kind = PST_TYPE_STRUCT,
                            .size = size,
                            .is_pointer = (gint8)is_pointer,
                            .min_size = 1,
                            .name = name,
                            .alignment = alignment,
                            .anchor = module,
                            .free_element = free_element};
    return type;
}

void procstart__add_field(ProcstartType *type, int form, const char *name, gsize offset, gsize size,
                          gsize alignment, ProcstartGetter_ target) {
    gsize n = type->n_members++;
    if ((n & (n - 1)) == 0)
        type->members = g_renew(PstMember, type->members, MAX(2 * n, 1));
    type->members[n] = (PstMember){.form = form,
                                   .name = name,
                                   .offset = offset,
                                   .size = size,
                                   .alignment = alignment,
                                   .getter = target,
                                   .rank = form == PROCSTART_FORM_FIXED_};
}

void procstart__set_rows(ProcstartType *type, int rank, gsize first, gsize second, gsize third) {
    PstMember *member = &type->members[type->n_members - 1];
    member->rank = rank;
    member->row_sizes[0] = first;
    member->row_sizes[1] = second;
    member->row_sizes[2] = third;
}

void procstart__add_deduced(ProcstartType *type, const char *name, gsize offset, gsize size,
                            gsize alignment, ProcstartGetter_ target, int rank, gsize row_size) {
    int form = rank > 0 ? PROCSTART_FORM_FIXED_ : PROCSTART_FORM_VALUE_;
    procstart__add_field(type, form, name, offset, size, alignment, target);
    procstart__set_rows(type, rank, row_size, 0, 0);
    type->members[type->n_members - 1].is_deduced = TRUE;
}

void procstart__set_clear(ProcstartType *type, GDestroyNotify clear_element) {
    type->clear_element = clear_element;
}

void procstart__set_selector(ProcstartType *type, const char *name, gsize offset, gsize size,
                             gboolean is_signed, gint64 value) {
    PstMember *member = &type->members[type->n_members - 1];
    member->selector = (PstSelector){name, (gssize)offset, pst_type_for_integer(size, is_signed)};
    member->tag = value;
}

void procstart__set_enum(ProcstartType *type, gboolean is_signed) {
    type->kind = PST_TYPE_INTEGER;
    type->is_signed = is_signed != FALSE;
}

void procstart__set_proxy(ProcstartType *type, ProcstartGetter_ stand_in, ProcstartThunk_ to,
                          ProcstartThunk_ from, GDestroyNotify clear) {
    type->kind = PST_TYPE_PROXY;
    type->owns = TRUE;
    type->getter = stand_in;
    type->to = to;
    type->from = from;
    type->release = clear;
}

void procstart__set_resource(ProcstartType *type, ProcstartGetter_ key, ProcstartThunk_ to,
                             ProcstartThunk_ from, GDestroyNotify clear) {
    procstart__set_proxy(type, key, to, from, clear);
    type->kind = PST_TYPE_RESOURCE;
    type->owns = FALSE;
    type->nullable = TRUE;
}

void procstart__set_local(ProcstartType *type, const char *reason) {
    type->kind = PST_TYPE_LOCAL;
    type->nullable = TRUE;
    type->reason = g_strdup(reason != NULL ? reason : "it is local to its process");
}

void procstart__set_callback(ProcstartType *type) {
    type->kind = PST_TYPE_CALLBACK;
    type->nullable = TRUE;
}

const ProcstartType *procstart__publish_type(gpointer *once, ProcstartType *type) {
    if (g_atomic_pointer_compare_and_exchange(once, NULL, type))
        return type;
    g_free(type->members);
    g_free(type->reason);
    g_free(type);
    return g_atomic_pointer_get(once);
}
