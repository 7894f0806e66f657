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
    PST_TYPE_GSTRING,
    PST_TYPE_DATETIME,
    PST_TYPE_ERROR,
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
    PST_TYPE_LIST,
    PST_TYPE_REF,
    PST_TYPE_PTR_ARRAY,
    PST_TYPE_GARRAY,
    PST_TYPE_TABLE,
    PST_TYPE_PROXY,
    PST_TYPE_RESOURCE,
} PstTypeKind;

#define PST_MAX_RANK 4

/* The quick path copies no run of bytes that is this long. */
#define PST_LONG_RUN ((gsize)64 * 1024)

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
    int rank;                          /* the dimensions of a fixed array, or 0 */
    gsize row_sizes[PST_MAX_RANK - 1]; /* of m[0], m[0][0] and so on, while those are arrays */
    gboolean is_deduced; /* PROCSTART_FIELDS chose the getter by the member's C type */
} PstMember;

/* How the codec's quick path treats a field. It leaves a WALK, and all after it, to the walk. */
typedef enum {
    PST_STEP_WALK,
    PST_STEP_INT32,
    PST_STEP_INT64,
    PST_STEP_DOUBLE,
    PST_STEP_SCALAR, /* any other number, or a boolean */
    PST_STEP_STRING,
    PST_STEP_NUMBERS, /* a short fixed array whose bytes are those of a typed array */
    PST_STEP_BYTES,   /* only as a whole value, since it does not guard GLib's allocation */
} PstStep;

/* A field of a struct, or an arm of a union. A union is a field with no name at offset 0, so the
 * offsets of its arms are from the struct too. A struct's last field is followed by a zeroed one.
 */
typedef struct {
    const char *name;
    gsize offset;
    ProcstartType *type;
    gsize min_after; /* the fewest bytes that the later fields encode to */
    gint64 tag;
    const char *key; /* in the named form: the name, or that of a union's tag */
    gsize key_size;
    gboolean is_optional;
    PstStep step;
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
    guint8 shares_count; /* an array whose count another has too, or a struct with such arrays */
    guint8 native_tag;   /* of a FIXED whose bytes are those of a typed array; else 0 */
    guint8 is_flat;      /* a struct in which only leaves own anything */
    guint8 is_plain;     /* a struct of fewer than 24 fields, none of whose steps is WALK */
    guint8 has_strings;  /* a struct with a field whose step is STRING */
    guint8 is_char;      /* a plain char, which crosses as a byte whatever its sign is here */
    guint8 is_deduced;   /* an integer of PROCSTART_FIELDS, whose C type may differ elsewhere */
    guint8 is_blob;      /* an ARRAY that is written as a byte string */
    guint8 is_glist;     /* a LIST that is a GList and not a GSList */
    gint8 is_pointer;
    guint8 progress;
    gsize min_size; /* the fewest bytes that a value encodes to; at least 1 */
    ProcstartType *target;
    PstField *fields;
    gsize count; /* of fields, or of a FIXED's elements */
    PstSelector selector;

    /* The steps of a value that needs no walk: a plain struct's fields, or a lone leaf's one step.
     * NULL until the type is checked. Atomic. */
    const PstField *steps;

    /* The types to which its REF members point, at any depth, and then NULL. NULL if it has none.
     */
    const ProcstartType **ref_targets;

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
    GDestroyNotify free_element;  /* frees an element of a container, and takes NULL */
    GDestroyNotify clear_element; /* for a GArray, or NULL if the type has no such function */
    const PstObjectClass *object_class;
    char *reason;
};

const ProcstartType *pst_type_for_integer(gsize size, gboolean is_signed);

/* What frees one element of a container, or NULL if the container does not own it. */
GDestroyNotify pst_type_get_element_free(const ProcstartType *container);

/* Sets the type's fault, and returns FALSE. */
gboolean pst_type_set_fault(ProcstartType *type, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether two members are arrays with one count, or cases with one tag. */
static inline gboolean pst_members_share_selector(const PstMember *a, const PstMember *b) {
    return a->selector.type != NULL && b->selector.type != NULL &&
           (a->form == PROCSTART_FORM_CASE_) == (b->form == PROCSTART_FORM_CASE_) &&
           a->selector.offset == b->selector.offset;
}

static inline gboolean pst_member_is_none(const PstMember *member) {
    return member->getter != NULL && member->getter()->kind == PST_TYPE_NONE;
}

/* Sets the fault unless the members describe each byte of the struct once. */
gboolean pst_struct_check_layout(ProcstartType *type);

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

/* The cast is for GLib's macro, which under clang takes no const. */
static inline const PstField *pst_type_get_steps(const ProcstartType *type) {
    return g_atomic_pointer_get(&((ProcstartType *)type)->steps);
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
