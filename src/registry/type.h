/* A type as the codec sees it.
 *
 * The macros record a struct's members as they were written. The first check turns them into
 * fields, each with a type of its own: `T *m` gets an unnamed POINTER type whose target is T, and
 * so on. The walks therefore know kinds of types, and no forms of members. */
#ifndef PST_REGISTRY_TYPE_H
#define PST_REGISTRY_TYPE_H

#include "registry.h"

#include <string.h>

typedef enum {
    PST_TYPE_NONE,
    PST_TYPE_BOOLEAN,
    PST_TYPE_INTEGER,
    PST_TYPE_FLOAT,
    PST_TYPE_STRING,
    PST_TYPE_TEXT,
    PST_TYPE_STRV,
    PST_TYPE_BYTES,
    PST_TYPE_VARIANT,
    PST_TYPE_OBJECT,
    PST_TYPE_INHERITED,
    PST_TYPE_LOCAL,
    PST_TYPE_CALLBACK,
    /* These hold other values. From PTR_ARRAY on, the library does not free them itself; from TABLE
     * on, their children are copies that a frame owns. */
    PST_TYPE_STRUCT,
    PST_TYPE_UNION,
    PST_TYPE_POINTER,
    PST_TYPE_ARRAY,
    PST_TYPE_FIXED,
    PST_TYPE_PTR_ARRAY,
    PST_TYPE_TABLE,
    PST_TYPE_PROXY,
    PST_TYPE_RESOURCE,
} PstTypeKind;

/* An array's count or a union's tag. */
typedef struct {
    const char *name;
    gssize offset; /* from the struct in a member, from the value in a type */
    const ProcstartType *type;
} PstSelector;

typedef struct {
    int form;
    const char *name;
    gsize offset;
    gsize size;
    gsize alignment;
    ProcstartGetter_ getter;
    PstSelector selector;
    gint64 tag;
} PstMember;

/* A field of a struct, or an arm of a union. A union is a field with no name at offset 0, so the
 * offsets of its arms are from the struct too. */
typedef struct {
    const char *name;
    gsize offset;
    ProcstartType *type;
    gsize min_after; /* the fewest bytes that the later fields encode to */
    gint64 tag;
} PstField;

typedef enum {
    PST_CHECK_DESCRIBED,
    PST_CHECK_BUILT,
    PST_CHECK_MEASURING,
    PST_CHECK_MEASURED,
} PstCheckProgress;

struct ProcstartType {
    PstTypeKind kind;
    gint checked; /* atomic; it publishes all that the check computes, for every type reached */
    gsize size;
    guint8 is_signed;
    guint8 packed_size;  /* of an element of a typed array, or 0 if this is not a plain number */
    guint8 owns;         /* there may be something to free */
    guint8 nullable;     /* a value may encode as null */
    guint8 recursive;    /* it reaches a type that reaches itself */
    guint8 holds_proxy;  /* in its own bytes */
    guint8 shares_count; /* an earlier array has the same count */
    guint8 native_tag;   /* of a FIXED whose bytes are those of a typed array; else 0 */
    guint8 is_flat;      /* a struct in which only leaves own anything */
    gint8 is_pointer;
    guint8 progress;
    gsize min_size; /* the fewest bytes that a value encodes to; at least 1 */
    ProcstartType *target;
    PstField *fields;
    gsize count; /* of fields, or of a FIXED's elements */
    PstSelector selector;

    const char *name;
    guint64 fingerprint;
    char *fault; /* what is wrong with the definition */

    gsize alignment;
    gpointer *anchor; /* the defining module's; NULL for a built-in or unnamed type */
    PstMember *members;
    gsize n_members;
    ProcstartGetter_ getter;
    ProcstartThunk_ to;
    ProcstartThunk_ from;
    GDestroyNotify release;
    GDestroyNotify free_element;
    const PstObjectClass *object_class;
    char *reason;
};

const ProcstartType *pst_type_for_integer(gsize size, gboolean is_signed);

/* What frees the pointer that is a value of an owning type. It takes NULL. */
GDestroyNotify pst_type_get_free(const ProcstartType *type);

/* What frees one element of a container, or NULL if the container does not own it. */
GDestroyNotify pst_type_get_element_free(const ProcstartType *container);

/* Makes the fields, or sets the fault. Every type that it names has been through its getter. */
void pst_struct_build(ProcstartType *type);

/* The named types that a type reaches, itself first, in an order that only the definitions fix. */
typedef struct {
    ProcstartType **types;
    gsize count;
    gboolean recursive;
} PstGraph;

void pst_graph_collect(PstGraph *graph, const ProcstartType *root);
guint64 pst_graph_get_fingerprint(const PstGraph *graph);

/* A checked type's signature as text, one line for each field. */
char *pst_type_get_signature(const ProcstartType *type);

/* A sentence that names the first difference. */
char *pst_signature_compare(const char *parent, const char *child);

static inline gboolean pst_type_is_usable(const ProcstartType *type, GError **error) {
    return G_LIKELY(g_atomic_int_get(&type->checked)) || pst_type_check(type, error);
}

static inline gboolean pst_type_is_leaf(const ProcstartType *type) {
    return type->kind < PST_TYPE_STRUCT;
}

/* Members are read and written with memcpy(): a struct may be packed, and its types are not ours.
 */

static inline gpointer pst_load_pointer(const void *at) {
    gpointer pointer;
    memcpy(&pointer, at, sizeof pointer);
    return pointer;
}

static inline void pst_store_pointer(void *at, gconstpointer pointer) {
    memcpy(at, &pointer, sizeof pointer);
}

static inline gboolean pst_is_zero(const guint8 *bytes, gsize size) {
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Zeroes a value, with no call for the usual scalars. */
static inline void pst_zero(const ProcstartType *type, void *value) {
    if (type->size == 8)
        memset(value, 0, 8);
    else if (type->size == 4)
        memset(value, 0, 4);
    else if (type->size != 0)
        memset(value, 0, type->size);
}

#endif
