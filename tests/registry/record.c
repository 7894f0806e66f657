/* Describes, makes and compares the values of record.h. */
#include "record.h"

#include <string.h>

#define MAX_VERTICES 12

PROCSTART_DEFINE_STRUCT(Pair, PROCSTART_FIELDS(Pair, key, value));
PROCSTART_DEFINE_STRUCT(Vertex, PROCSTART_FIELDS(Vertex, id, label),
                        PROCSTART_FIELD_REF(Vertex, left, Vertex),
                        PROCSTART_FIELD_REF(Vertex, right, Vertex),
                        PROCSTART_FIELD_OPTIONAL(Vertex, label));
PROCSTART_DEFINE_STRUCT(Edge, PROCSTART_FIELD_REF(Edge, from, Vertex),
                        PROCSTART_FIELD_REF(Edge, to, Vertex));
PROCSTART_DEFINE_STRUCT(
    Record,
    PROCSTART_FIELDS(Record, letter, tiny, octet, brief, port, count, mask, offset, length, total,
                     hash, size, delta, created, stamp, flag, enabled, colour, ratio, weight, name,
                     tags, code, limits, matrix, aliases, bytes, text, when, failure),
    PROCSTART_FIELD_FIXED(Record, cube, int16), PROCSTART_FIELD_BLOB(Record, blob, blob_size),
    PROCSTART_FIELD_POINTERS(Record, pairs, n_pairs, Pair),
    PROCSTART_FIELD_LIST(Record, names, string), PROCSTART_FIELD_LIST(Record, history, Pair),
    PROCSTART_FIELD_GARRAY(Record, samples, double), PROCSTART_FIELD_GARRAY(Record, edges, Edge),
    PROCSTART_FIELD_REF(Record, start, Vertex));

static Pair *new_pair(const char *key, long value) {
    return g_memdup2(&(Pair){g_strdup(key), value}, sizeof(Pair));
}

static Vertex *new_vertex(int id, const char *label) {
    return g_memdup2(&(Vertex){id, g_strdup(label), NULL, NULL}, sizeof(Vertex));
}

static GDateTime *new_time(gint64 microseconds, gint32 offset) {
    GTimeZone *zone = g_time_zone_new_offset(offset);
    GDateTime *start = g_date_time_new(zone, 2000, 1, 1, 0, 0, 0);
    GDateTime *time = g_date_time_add(start, microseconds);
    g_date_time_unref(start);
    g_time_zone_unref(zone);
    return time;
}

void record_make_sample(Record *value) {
    *value = (Record){
        .letter = '\xe9',
        .tiny = -128,
        .octet = 255,
        .brief = -300,
        .port = 65535,
        .count = 7,
        .mask = 0x80000000,
        .offset = -70000,
        .length = 0xffffffff,
        .total = G_MININT64,
        .hash = G_MAXUINT64,
        .size = 24,
        .delta = -1,
        .created = 1700000000,
        .stamp = (gint64)1 << 40,
        .flag = true,
        .enabled = TRUE,
        .colour = COLOUR_GREEN,
        .ratio = 1.5F,
        .weight = 0.1,
        .name = g_strdup("name"),
        .tags = g_strsplit("a,b", ",", -1),
        .code = "code",
        .limits = {-2, 3},
        .matrix = {{1, 2, 3}, {4, 5, 6}},
        .aliases = {"x", "yz"},
        .bytes = g_bytes_new("\0\1", 2),
        .text = g_string_new_len("a\0b", 3),
        .when = new_time(1500000, 5400),
        .failure = g_error_new_literal(G_FILE_ERROR, G_FILE_ERROR_ISDIR, "a folder"),
        .cube = {{{1, 2}}, {{3, -4}}},
        .blob = g_memdup2("blob", 4),
        .blob_size = 4,
        .pairs = g_new0(Pair *, 2),
        .n_pairs = 2,
        .names = g_list_append(g_list_append(NULL, g_strdup("first")), NULL),
        .history = g_slist_append(NULL, new_pair("old", -1)),
        .samples =
            g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(double)), (double[]){0.5, 2}, 2),
        .edges = g_array_new(FALSE, FALSE, sizeof(Edge)),
    };
    value->pairs[1] = new_pair("key", 5);
    Edge edge = {new_vertex(1, "one"), new_vertex(2, NULL)};
    edge.from->left = edge.from->right = value->start = edge.to;
    edge.to->left = edge.from;
    g_array_append_val(value->edges, edge);
}

static int below(GRand *rand, int bound) {
    return g_rand_int_range(rand, 0, bound);
}

/* Of every width up to 32 bits, which is all that a long has everywhere, and of either sign. */
static gint32 any_int(GRand *rand) {
    guint32 bits = g_rand_int(rand);
    bits >>= below(rand, 32);
    return (gint32)(below(rand, 2) ? bits : ~bits);
}

static void generate_numbers(GRand *rand, Record *value) {
    gint32 number = any_int(rand);
    value->letter = (char)number;
    value->tiny = (signed char)number;
    value->octet = (unsigned char)number;
    value->brief = (short)number;
    value->port = (unsigned short)number;
    value->size = value->length = value->mask = (guint32)any_int(rand);
    value->created = value->delta = value->offset = value->limits[0] = any_int(rand);
    value->stamp = value->total = (gint64)any_int(rand) * G_MAXINT32;
    value->hash = (guint64)value->total;
    value->flag = below(rand, 2);
    value->enabled = below(rand, 2);
    value->colour = (Colour)below(rand, 2);
    value->ratio = (float)below(rand, 1000) / 8;
    value->matrix[1][2] = value->weight = (double)any_int(rand) / 1024;
    value->cube[1][0][1] = value->brief;
}

/* Every vertex is reached by an edge, so none is lost. */
static void generate_graph(GRand *rand, Record *value) {
    Vertex *vertices[MAX_VERTICES + 1] = {NULL};
    int n = below(rand, MAX_VERTICES + 1);
    for (int i = 0; i < n; i++)
        vertices[i] = new_vertex(i, i % 2 ? "odd" : NULL);
    value->edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    for (int i = 0; i < n; i++) {
        Edge edge = {vertices[below(rand, n + 1)], vertices[i]};
        vertices[i]->left = vertices[below(rand, n + 1)];
        vertices[i]->right = vertices[below(rand, n + 1)];
        g_array_append_val(value->edges, edge);
    }
    value->start = vertices[below(rand, n + 1)];
}

static void generate_pointers(GRand *rand, Record *value) {
    value->text = g_string_new(NULL);
    for (int n = below(rand, 40), top = below(rand, 2) ? 128 : 256; n > 0; n--)
        g_string_append_c(value->text, (char)below(rand, top));
    const char *text = value->text->str;
    value->name = g_strdup(text);
    value->tags = g_strsplit(text, "e", -1);
    g_strlcpy(value->code, text, sizeof value->code);
    g_strlcpy(value->aliases[1], text, sizeof value->aliases[1]);
    value->bytes = g_bytes_new(text, value->text->len);
    value->blob_size = value->text->len;
    value->blob = g_memdup2(text, value->blob_size);
    value->failure = g_error_new_literal(G_SHELL_ERROR, any_int(rand), text);
    gint64 microseconds = (gint64)any_int(rand) * 10000019;
    gint32 offset = below(rand, 1440) - 720;
    value->when = new_time(microseconds, offset * (below(rand, 4) ? 60 : 1));

    value->n_pairs = below(rand, 5);
    value->pairs = g_new0(Pair *, value->n_pairs);
    value->samples = g_array_new(FALSE, FALSE, sizeof(double));
    for (int i = 0; i < value->n_pairs; i++) {
        value->pairs[i] = below(rand, 3) ? new_pair(text, any_int(rand)) : NULL;
        value->names = g_list_prepend(value->names, below(rand, 3) ? g_strdup(text) : NULL);
        value->history = g_slist_prepend(value->history, below(rand, 3) ? new_pair(NULL, i) : NULL);
        g_array_append_val(value->samples, value->weight);
    }
}

void record_generate(Record *value, int seed) {
    GRand *rand = g_rand_new_with_seed((guint32)seed);
    *value = (Record){.count = seed};
    generate_numbers(rand, value);
    if (below(rand, 6))
        generate_pointers(rand, value);
    if (below(rand, 6))
        generate_graph(rand, value);
    g_rand_free(rand);
}

#define REQUIRE(member, condition)                                                                 \
    if (!(condition))                                                                              \
    return #member
#define SAME(member) REQUIRE(member, same_bytes(&a->member, &b->member, sizeof a->member))
#define SAME_IF_SET(member, condition)                                                             \
    REQUIRE(member, a->member && b->member ? (condition) : a->member == b->member)

static gboolean same_bytes(const void *a, const void *b, gsize size) {
    return size == 0 || memcmp(a, b, size) == 0;
}

static gboolean same_pair(const Pair *a, const Pair *b) {
    return a && b ? a->value == b->value && g_strcmp0(a->key, b->key) == 0 : a == b;
}

/* The ids are distinct, so the graphs have the same shape if each id stands for one vertex. */
static gboolean same_vertex(const Vertex *a, const Vertex *b, const Vertex **met) {
    if (a == NULL || b == NULL || a->id != b->id)
        return a == NULL && b == NULL;
    if (met[a->id] != NULL)
        return met[a->id] == b;
    met[a->id] = b;
    return g_strcmp0(a->label, b->label) == 0 && same_vertex(a->left, b->left, met) &&
           same_vertex(a->right, b->right, met);
}

static const char *compare_graphs(const Record *a, const Record *b) {
    const Vertex *met[MAX_VERTICES] = {NULL};
    REQUIRE(start, same_vertex(a->start, b->start, met));
    SAME_IF_SET(edges, a->edges->len == b->edges->len);
    for (guint i = 0; a->edges != NULL && i < a->edges->len; i++) {
        Edge x = g_array_index(a->edges, Edge, i);
        Edge y = g_array_index(b->edges, Edge, i);
        REQUIRE(edges, same_vertex(x.from, y.from, met) && same_vertex(x.to, y.to, met));
    }
    return NULL;
}

static const char *compare_containers(const Record *a, const Record *b) {
    SAME(n_pairs);
    for (int i = 0; i < a->n_pairs; i++)
        REQUIRE(pairs, same_pair(a->pairs[i], b->pairs[i]));
    REQUIRE(names, g_list_length(a->names) == g_list_length(b->names));
    for (GList *x = g_list_last(a->names), *y = g_list_last(b->names); x; x = x->prev, y = y->prev)
        REQUIRE(names, g_strcmp0(x->data, y->data) == 0);
    REQUIRE(history, g_slist_length(a->history) == g_slist_length(b->history));
    for (GSList *x = a->history, *y = b->history; x; x = x->next, y = y->next)
        REQUIRE(history, same_pair(x->data, y->data));
    SAME_IF_SET(samples,
                a->samples->len == b->samples->len && same_bytes(a->samples->data, b->samples->data,
                                                                 a->samples->len * sizeof(double)));
    return compare_graphs(a, b);
}

static const char *compare_pointers(const Record *a, const Record *b) {
    REQUIRE(name, g_strcmp0(a->name, b->name) == 0);
    SAME_IF_SET(tags, g_strv_equal((const char *const *)a->tags, (const char *const *)b->tags));
    SAME_IF_SET(bytes, g_bytes_equal(a->bytes, b->bytes));
    SAME_IF_SET(text, g_string_equal(a->text, b->text));
    SAME_IF_SET(when,
                g_date_time_equal(a->when, b->when) &&
                    g_date_time_get_utc_offset(a->when) == g_date_time_get_utc_offset(b->when));
    SAME_IF_SET(failure, g_error_matches(a->failure, b->failure->domain, b->failure->code) &&
                             g_str_equal(a->failure->message, b->failure->message));
    SAME(blob_size);
    REQUIRE(blob, same_bytes(a->blob, b->blob, a->blob_size));
    return compare_containers(a, b);
}

const char *record_compare(const Record *a, const Record *b) {
    SAME(letter);
    SAME(tiny);
    SAME(octet);
    SAME(brief);
    SAME(port);
    SAME(count);
    SAME(mask);
    SAME(offset);
    SAME(length);
    SAME(total);
    SAME(hash);
    SAME(size);
    SAME(delta);
    SAME(created);
    SAME(stamp);
    SAME(flag);
    SAME(enabled);
    SAME(colour);
    SAME(ratio);
    SAME(weight);
    SAME(code);
    SAME(limits);
    SAME(matrix);
    SAME(aliases);
    SAME(cube);
    return compare_pointers(a, b);
}
