/* A signature says all that decides how a type is encoded, and nothing of its layout:
 *
 *     the type Job
 *     Job.path as string
 *     Job.steps as array of Step
 *     the end of Job
 *     Step as enum
 *
 * Different builds compare these lines, and their FNV-1a hash, so the wording is protocol. */
#include "type.h"

typedef struct {
    guint64 hash;
    GString *text; /* NULL if only the hash is wanted */
} Sink;

static void put(Sink *sink, const char *text) {
    if (sink->text != NULL)
        g_string_append(sink->text, text);
    for (; *text != '\0'; text++)
        sink->hash = (sink->hash ^ (guint8)*text) * G_GUINT64_CONSTANT(0x100000001b3);
}

static void put_pair(Sink *sink, const char *first, const char *second) {
    put(sink, first);
    put(sink, second);
}

/* A fresh child would have to page printf in. */
static void put_number(Sink *sink, gint64 number) {
    char digits[21] = "";
    char *at = digits + sizeof digits - 1;
    guint64 rest = number < 0 ? ~(guint64)number + 1 : (guint64)number;
    do {
        *--at = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest != 0);
    put_pair(sink, number < 0 ? "-" : "", at);
}

static const char *describe_holder(const ProcstartType *type) {
    switch (type->kind) {
    case PST_TYPE_POINTER:
        return "pointer to ";
    case PST_TYPE_REF:
        return "reference to ";
    case PST_TYPE_ARRAY:
        return type->is_blob ? "blob of " : "array of ";
    case PST_TYPE_LIST:
        return "list of ";
    case PST_TYPE_GARRAY:
        return "GArray of ";
    case PST_TYPE_TABLE:
        return "GHashTable of ";
    case PST_TYPE_FIXED:
        return type->target->is_char ? "raw " : "";
    case PST_TYPE_TEXT:
        return "char";
    default:
        return "GPtrArray of ";
    }
}

/* A gint64 is a long on one platform and a long long on another, and PROCSTART_FIELDS sees only
 * that, so its integers all have one name. */
static void put_reference(Sink *sink, const ProcstartType *type) {
    const ProcstartType *inner = type;
    for (; inner != NULL && inner->name == NULL; inner = inner->target)
        put(sink, describe_holder(inner));
    if (inner != NULL)
        put(sink, inner->is_deduced ? "integer" : inner->name);
    for (; type != inner; type = type->target) {
        if (type->kind == PST_TYPE_TEXT || type->kind == PST_TYPE_FIXED) {
            put(sink, "[");
            put_number(sink, (gint64)(type->kind == PST_TYPE_FIXED ? type->count : type->size));
            put(sink, "]");
        }
    }
}

static void put_field(Sink *sink, const ProcstartType *owner, const PstField *field) {
    put_pair(sink, owner->name, ".");
    put_pair(sink, field->name, " as ");
    put_reference(sink, field->type);
}

static void put_union(Sink *sink, const ProcstartType *owner, const ProcstartType *type) {
    for (const PstField *arm = type->fields; arm < type->fields + type->count; arm++) {
        put_field(sink, owner, arm);
        put_pair(sink, " when ", type->selector.name);
        put(sink, " is ");
        put_number(sink, arm->tag);
        put(sink, "\n");
    }
}

static void put_struct(Sink *sink, const ProcstartType *type) {
    for (const PstField *field = type->fields; field < type->fields + type->count; field++) {
        if (field->type->kind == PST_TYPE_UNION) {
            put_union(sink, type, field->type);
        } else {
            put_field(sink, type, field);
            put(sink, "\n");
        }
    }
    put_pair(sink, "the end of ", type->name);
}

static const char *describe_kind(PstTypeKind kind) {
    switch (kind) {
    case PST_TYPE_PROXY:
        return " as proxy for ";
    case PST_TYPE_RESOURCE:
        return " as resource with the key ";
    case PST_TYPE_LOCAL:
        return " as local";
    case PST_TYPE_CALLBACK:
        return " as callback";
    default:
        return " as enum";
    }
}

static void put_graph(Sink *sink, const PstGraph *graph) {
    put_pair(sink, "the type ", graph->types[0]->name);
    put(sink, "\n");
    for (gsize i = 0; i < graph->count; i++) {
        const ProcstartType *type = graph->types[i];
        if (type->anchor == NULL)
            continue;
        if (type->kind == PST_TYPE_STRUCT)
            put_struct(sink, type);
        else
            put_pair(sink, type->name, describe_kind(type->kind));
        put_pair(sink, type->target != NULL ? type->target->name : "", "\n");
    }
}

guint64 pst_graph_get_fingerprint(const PstGraph *graph) {
    Sink sink = {G_GUINT64_CONSTANT(0xcbf29ce484222325), NULL};
    put_graph(&sink, graph);
    return sink.hash;
}

char *pst_type_get_signature(const ProcstartType *type) {
    PstGraph graph;
    Sink sink = {0, g_string_new(NULL)};
    pst_graph_collect(&graph, type);
    put_graph(&sink, &graph);
    g_free(graph.types);
    return g_string_free(sink.text, FALSE);
}

static char *copy_line(const char *text) {
    return *text != '\0' ? g_strndup(text, strcspn(text, "\n")) : g_strdup("nothing more");
}

char *pst_signature_compare(const char *parent, const char *child) {
    gsize line = 0;
    for (gsize i = 0; parent[i] != '\0' && parent[i] == child[i]; i++) {
        if (parent[i] == '\n')
            line = i + 1;
    }
    char *theirs = copy_line(parent + line);
    char *ours = copy_line(child + line);
    char *sentence = g_strdup_printf("the parent has %s, where the child has %s", theirs, ours);
    g_free(theirs);
    g_free(ours);
    return sentence;
}
