/* The values that 0.1.0/stored.inc holds. Neither they nor their types may change. */
#include "values.h"

PROCSTART_DEFINE_STRUCT(Numbers, PROCSTART_FIELD(Numbers, yes, boolean),
                        PROCSTART_FIELD(Numbers, no, cbool), PROCSTART_FIELD(Numbers, whole, int),
                        PROCSTART_FIELD(Numbers, natural, uint), PROCSTART_FIELD(Numbers, i8, int8),
                        PROCSTART_FIELD(Numbers, u8, uint8), PROCSTART_FIELD(Numbers, i16, int16),
                        PROCSTART_FIELD(Numbers, u16, uint16), PROCSTART_FIELD(Numbers, i32, int32),
                        PROCSTART_FIELD(Numbers, u32, uint32), PROCSTART_FIELD(Numbers, i64, int64),
                        PROCSTART_FIELD(Numbers, u64, uint64), PROCSTART_FIELD(Numbers, size, size),
                        PROCSTART_FIELD(Numbers, single, float),
                        PROCSTART_FIELD(Numbers, twice, double));

static void make_numbers(void *value) {
    *(Numbers *)value = (Numbers){TRUE,       false,       -24,         24,         G_MININT8,
                                  G_MAXUINT8, G_MININT16,  G_MAXUINT16, G_MININT32, G_MAXUINT32,
                                  G_MININT64, G_MAXUINT64, 65536,       1.5F,       -0.125};
}

PROCSTART_DEFINE_STRUCT(Texts, PROCSTART_FIELD(Texts, name, string),
                        PROCSTART_FIELD(Texts, not_utf8, string),
                        PROCSTART_FIELD(Texts, missing, string), PROCSTART_FIELD_TEXT(Texts, label),
                        PROCSTART_FIELD(Texts, words, strv), PROCSTART_FIELD(Texts, bytes, bytes),
                        PROCSTART_FIELD(Texts, variant, variant));

static void make_texts(void *value) {
    *(Texts *)value = (Texts){.name = g_strdup("na\xc3\xafve"),
                              .not_utf8 = g_strdup("\xff\xfe"),
                              .label = "seven..",
                              .words = g_strsplit("one,,three", ",", -1),
                              .bytes = g_bytes_new("a\0b", 3),
                              .variant = g_variant_ref_sink(g_variant_new("(si)", "key", 258))};
}

PROCSTART_DEFINE_STRUCT(Link, PROCSTART_FIELD(Link, value, int),
                        PROCSTART_FIELD_POINTER(Link, next, Link));
PROCSTART_DEFINE_STRUCT(Containers, PROCSTART_FIELD_ARRAY(Containers, weights, n, double),
                        PROCSTART_FIELD_ARRAY(Containers, names, n, string),
                        PROCSTART_FIELD_ARRAY(Containers, octets, n_octets, uint8),
                        PROCSTART_FIELD_FIXED(Containers, corner, int16),
                        PROCSTART_FIELD_POINTER(Containers, chain, Link),
                        PROCSTART_FIELD_PTR_ARRAY(Containers, links, Link),
                        PROCSTART_FIELD_TABLE(Containers, table, string));

static Link *link_new(int value, Link *next) {
    return g_memdup2(&(Link){value, next}, sizeof(Link));
}

static void make_containers(void *value) {
    static const double weights[] = {0.5, -2};
    Containers *made = value;
    *made = (Containers){.weights = g_memdup2(weights, sizeof weights),
                         .names = g_strsplit("left right", " ", -1),
                         .n = 2,
                         .octets = g_memdup2("\1\2\377", 3),
                         .n_octets = 3,
                         .corner = {-1, 0, 300},
                         .chain = link_new(1, link_new(2, NULL)),
                         .links = g_ptr_array_new_with_free_func(g_free),
                         .table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_ptr_array_add(made->links, link_new(7, NULL));
    g_ptr_array_add(made->links, NULL);
    g_hash_table_insert(made->table, g_strdup("b"), g_strdup("second"));
    g_hash_table_insert(made->table, g_strdup("a"), NULL);
}

static gboolean text_to_string(GString *const *text, char **string, GError **error) {
    (void)error;
    *string = g_strdup((*text)->str);
    return TRUE;
}

static gboolean text_from_string(char *const *string, GString **text, GError **error) {
    (void)error;
    *text = g_string_new(*string);
    return TRUE;
}

static void clear_text(GString **text) {
    g_string_free(*text, TRUE);
}

static int negate(int value) {
    return -value;
}

PROCSTART_DEFINE_ENUM(ShapeKind);
PROCSTART_DEFINE_PROXY(Text, GString *, string, text_to_string, text_from_string, clear_text);
PROCSTART_DEFINE_LOCAL(Local, void *, "it is an address");
PROCSTART_DEFINE_CALLBACK_TYPE(Operation);
PROCSTART_DEFINE_CALLBACK(negate, Operation);
PROCSTART_DEFINE_STRUCT(Shape, PROCSTART_FIELD_CASE(Shape, as, none, kind, SHAPE_NONE),
                        PROCSTART_FIELD_CASE(Shape, as.radius, double, kind, SHAPE_CIRCLE),
                        PROCSTART_FIELD_CASE(Shape, as.word, string, kind, SHAPE_WORD));
PROCSTART_DEFINE_STRUCT(Specials, PROCSTART_FIELD_FIXED(Specials, shapes, Shape),
                        PROCSTART_FIELD(Specials, favourite, ShapeKind),
                        PROCSTART_FIELD(Specials, text, Text),
                        PROCSTART_FIELD(Specials, operation, Operation),
                        PROCSTART_FIELD(Specials, local, Local),
                        PROCSTART_FIELD_SKIP(Specials, skipped));

static void make_specials(void *value) {
    *(Specials *)value = (Specials){.shapes = {{.kind = SHAPE_NONE},
                                               {SHAPE_CIRCLE, {.radius = 2.5}},
                                               {SHAPE_WORD, {.word = g_strdup("square")}}},
                                    .favourite = SHAPE_WORD,
                                    .text = g_string_new("by proxy"),
                                    .operation = negate};
}

const Sample samples[N_SAMPLES] = {
    {"Numbers", procstart__type_Numbers, sizeof(Numbers), make_numbers},
    {"Texts", procstart__type_Texts, sizeof(Texts), make_texts},
    {"Containers", procstart__type_Containers, sizeof(Containers), make_containers},
    {"Specials", procstart__type_Specials, sizeof(Specials), make_specials},
};
