#include "tests/cross/tasks.h"

#include <stdlib.h>
#include <string.h>
#ifdef G_OS_WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

PROCSTART_DEFINE_ENUM(ShapeKind);
PROCSTART_DEFINE_STRUCT(Shape, PROCSTART_FIELD_CASE(Shape, as, none, kind, SHAPE_EMPTY),
                        PROCSTART_FIELD_CASE(Shape, as.radius, double, kind, SHAPE_CIRCLE),
                        PROCSTART_FIELD_CASE(Shape, as.name, string, kind, SHAPE_NAMED));
PROCSTART_DEFINE_STRUCT(Node, PROCSTART_FIELD(Node, value, int64),
                        PROCSTART_FIELD_POINTER(Node, next, Node));
PROCSTART_DEFINE_LOCAL(Local, void *, "it is an address");

static gboolean unwrap(GString *const *value, char **out, G_GNUC_UNUSED GError **error) {
    *out = g_strdup((*value)->str);
    return TRUE;
}

static gboolean wrap(char *const *text, GString **out, G_GNUC_UNUSED GError **error) {
    *out = g_string_new(*text);
    return TRUE;
}

static void clear_wrapped(GString **value) {
    g_string_free(*value, TRUE);
}
PROCSTART_DEFINE_PROXY(Wrapped, GString *, string, unwrap, wrap, clear_wrapped);

static int triple(int n) {
    return 3 * n;
}
PROCSTART_DEFINE_CALLBACK_TYPE(Transform);
PROCSTART_DEFINE_CALLBACK(triple, Transform);

#define FIELD(member, T) PROCSTART_FIELD(Everything, member, T)
#define ARRAY(member, T) PROCSTART_FIELD_ARRAY(Everything, member, count, T)
PROCSTART_DEFINE_STRUCT(
    Everything, FIELD(truth, boolean), FIELD(c_truth, cbool), FIELD(i8, int8), FIELD(u8, uint8),
    FIELD(i16, int16), FIELD(u16, uint16), FIELD(i32, int32), FIELD(u32, uint32), FIELD(i64, int64),
    FIELD(u64, uint64), FIELD(plain, int), FIELD(plain_unsigned, uint), FIELD(size, size),
    FIELD(single, float), FIELD(precise, double), FIELD(string, string), FIELD(strings, strv),
    FIELD(bytes, bytes), FIELD(variant, variant), PROCSTART_FIELD_TEXT(Everything, text),
    PROCSTART_FIELD_FIXED(Everything, fixed, int16), ARRAY(words, uint32), ARRAY(longs, int64),
    ARRAY(sizes, size), ARRAY(floats, float), ARRAY(doubles, double), ARRAY(shapes, Shape),
    PROCSTART_FIELD_POINTER(Everything, list, Node),
    PROCSTART_FIELD_PTR_ARRAY(Everything, names, string),
    PROCSTART_FIELD_TABLE(Everything, table, int32), FIELD(proxied, Wrapped),
    FIELD(transform, Transform), FIELD(local, Local), PROCSTART_FIELD_SKIP(Everything, skipped));

static gboolean describe_store(Store *store, char **name, G_GNUC_UNUSED GError **error) {
    *name = g_strdup(store->name);
    return TRUE;
}

static Store *open_store(char *const *name, G_GNUC_UNUSED GError **error) {
    Store store = {g_strconcat("opened ", *name, NULL)};
    return g_memdup2(&store, sizeof store);
}

static void close_store(Store *store) {
    g_free(store->name);
    g_free(store);
}
PROCSTART_DEFINE_RESOURCE(OpenStore, Store *, string, describe_store, open_store, close_store);

PROCSTART_DEFINE_STRUCT(Objects, PROCSTART_FIELD(Objects, file, handle),
                        PROCSTART_FIELD(Objects, channel, channel),
                        PROCSTART_FIELD(Objects, memory, shared),
                        PROCSTART_FIELD(Objects, store, OpenStore));

static void make_arrays(guint32 seed, Everything *value) {
    gsize n = value->count = 3 + seed % 5 * 1000;

    value->words = g_new(guint32, n);
    value->longs = g_new(gint64, n);
    value->sizes = g_new(gsize, n);
    value->floats = g_new(float, n);
    value->doubles = g_new(double, n);
    value->shapes = g_new0(Shape, n);
    for (guint32 i = 0; i < n; i++) {
        value->words[i] = 0x01020304 + seed + i;
        value->longs[i] = G_GINT64_CONSTANT(-0x0102030405060708) + seed + i;
        value->sizes[i] = 0xf1020304 + i;
        value->floats[i] = (float)i + 0.25F;
        value->doubles[i] = seed - 1048576.5 * i;
        value->shapes[i].kind = SHAPE_EMPTY;
    }
    value->shapes[1] = (Shape){SHAPE_CIRCLE, {.radius = seed + 0.5}};
    value->shapes[2] = (Shape){SHAPE_NAMED, {.name = g_strdup_printf("shape %u", seed)}};
}

static void make_containers(guint32 seed, Everything *value) {
    gint32 entry = -0x01020304 - (gint32)seed;

    value->string = g_strdup_printf("caf\xc3\xa9 %u", seed);
    value->strings = g_strsplit("one,,not UTF-8 \xff", ",", -1);
    value->bytes = g_bytes_new("a\0b", 3);
    value->variant = g_variant_ref_sink(g_variant_new_parsed(
        "(%u, {'key': <[int16 258, -3]>}, 2.5, int64 -72623859790382856)", seed));
    value->names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(value->names, g_strdup(value->string));
    value->table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(value->table, g_strdup("key"), g_memdup2(&entry, sizeof entry));
    value->proxied = g_string_new(value->string);
    for (gint64 i = 0; i < 3; i++) {
        Node node = {G_MININT64 + i + seed, value->list};
        value->list = g_memdup2(&node, sizeof node);
    }
}

void make_everything(guint32 seed, Everything *value) {
    *value = (Everything){
        .truth = seed % 2 == 0,
        .c_truth = seed % 2 != 0,
        .i8 = G_MININT8,
        .u8 = G_MAXUINT8,
        .i16 = -0x0102,
        .u16 = (guint16)seed,
        .i32 = G_MININT32 + (gint32)seed,
        .u32 = G_MAXUINT32 - seed,
        .i64 = G_MININT64 + seed,
        .u64 = G_MAXUINT64 - seed,
        .plain = -(int)seed,
        .plain_unsigned = 0x80000000 + seed,
        .size = G_MAXUINT32 - seed,
        .single = G_MAXFLOAT,
        .precise = -G_PI,
        .text = "seven..",
        .fixed = {1, -0x0203, (gint16)seed},
        .transform = triple,
    };
    make_arrays(seed, value);
    make_containers(seed, value);
}

static gboolean same_shapes(const Shape *a, const Shape *b) {
    return a[0].kind == b[0].kind && a[1].kind == b[1].kind && a[2].kind == b[2].kind &&
           a[1].as.radius == b[1].as.radius && g_str_equal(a[2].as.name, b[2].as.name);
}

static gboolean same_list(const Node *a, const Node *b) {
    for (; a && b && a->value == b->value; b = b->next)
        a = a->next;
    return !a && !b;
}

static gboolean same_strv(char **a, char **b) {
    return g_strv_equal((const char *const *)a, (const char *const *)b);
}

static gboolean same_names(GPtrArray *a, GPtrArray *b) {
    return a->len == b->len && g_str_equal(a->pdata[0], b->pdata[0]);
}

static gboolean same_table(GHashTable *a, GHashTable *b) {
    return g_hash_table_size(a) == g_hash_table_size(b) &&
           g_int_equal(g_hash_table_lookup(a, "key"), g_hash_table_lookup(b, "key"));
}

#define EQUAL(x, y) ((x) == (y))
#define SAME_FIXED(x, y) (memcmp(x, y, sizeof(x)) == 0)
#define SAME_ARRAY(x, y) (a->count == b->count && memcmp(x, y, a->count * sizeof *(x)) == 0)
#define BY(same, member)                                                                           \
    { #member, same(a->member, b->member) }

const char *find_difference(const Everything *a, const Everything *b) {
    const struct {
        const char *member;
        gboolean same;
    } checks[] = {
        BY(EQUAL, truth),
        BY(EQUAL, c_truth),
        BY(EQUAL, i8),
        BY(EQUAL, u8),
        BY(EQUAL, i16),
        BY(EQUAL, u16),
        BY(EQUAL, i32),
        BY(EQUAL, u32),
        BY(EQUAL, i64),
        BY(EQUAL, u64),
        BY(EQUAL, plain),
        BY(EQUAL, plain_unsigned),
        BY(EQUAL, size),
        BY(EQUAL, single),
        BY(EQUAL, precise),
        BY(g_str_equal, string),
        BY(same_strv, strings),
        BY(g_bytes_equal, bytes),
        BY(g_variant_equal, variant),
        BY(g_str_equal, text),
        BY(SAME_FIXED, fixed),
        BY(SAME_ARRAY, words),
        BY(SAME_ARRAY, longs),
        BY(SAME_ARRAY, sizes),
        BY(SAME_ARRAY, floats),
        BY(SAME_ARRAY, doubles),
        BY(same_shapes, shapes),
        BY(same_list, list),
        BY(same_names, names),
        BY(same_table, table),
        BY(g_string_equal, proxied),
        BY(EQUAL, transform),
        BY(EQUAL, local),
        BY(EQUAL, skipped),
    };

    for (gsize i = 0; i < G_N_ELEMENTS(checks); i++) {
        if (!checks[i].same)
            return checks[i].member;
    }
    return NULL;
}

static gboolean describe_platform(G_GNUC_UNUSED const void *nothing, char **platform,
                                  G_GNUC_UNUSED GError **error) {
    *platform = g_strdup_printf("%d %s", GLIB_SIZEOF_VOID_P * 8,
                                G_BYTE_ORDER == G_BIG_ENDIAN ? "big" : "little");
    return TRUE;
}
PROCSTART_DEFINE_TASK(describe_platform, none, string);

static gboolean advance(const Everything *value, Everything *next, GError **error) {
    Everything expected;

    make_everything(value->u16, &expected);
    const char *member = find_difference(value, &expected);
    procstart_clear(Everything, &expected);
    if (member)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s arrived changed", member);
    else
        make_everything(value->u16 + 1U, next);
    return member == NULL;
}
PROCSTART_DEFINE_TASK(advance, Everything, Everything);

static gboolean use_objects(const Objects *objects, ProcstartShared **answer, GError **error) {
    Everything received = {0}, next = {0};
    gsize size = strlen(objects->store->name) + 1;

    gboolean ok = read(procstart_handle_get_fd(objects->file),
                       procstart_shared_get_data(objects->memory, NULL), 4) == 4 &&
                  procstart_channel_receive(objects->channel, Everything, &received, -1, error) &&
                  advance(&received, &next, error) &&
                  procstart_channel_send(objects->channel, Everything, &next, -1, error);
    procstart_clear(Everything, &received);
    procstart_clear(Everything, &next);
    *answer = ok ? procstart_shared_new(size, error) : NULL;
    if (*answer)
        memcpy(procstart_shared_get_data(*answer, NULL), objects->store->name, size);
    return *answer != NULL;
}
PROCSTART_DEFINE_TASK(use_objects, Objects, shared);

static gboolean square(const gint64 *n, gint64 *result, G_GNUC_UNUSED GError **error) {
    if (*n == -1)
        _Exit(42);
    *result = *n * *n;
    return TRUE;
}
PROCSTART_DEFINE_TASK(square, int64, int64);

static gboolean echo_size(const gsize *size, gsize *result, G_GNUC_UNUSED GError **error) {
    *result = *size;
    return TRUE;
}
PROCSTART_DEFINE_TASK(echo_size, size, size);

static gboolean refuse(char *const *message, G_GNUC_UNUSED void *nothing, GError **error) {
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC, *message);
    return FALSE;
}
PROCSTART_DEFINE_TASK(refuse, string, none);

static gboolean echo_long(const long *number, long *result, G_GNUC_UNUSED GError **error) {
    *result = *number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(echo_long, long, long);

static gboolean advance_record(const Record *value, Record *next, GError **error) {
    Record expected;

    record_generate(&expected, value->count);
    const char *member = record_compare(&expected, value);
    procstart_clear(Record, &expected);
    if (member)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s arrived changed", member);
    else
        record_generate(next, value->count + 1);
    return member == NULL;
}
PROCSTART_DEFINE_TASK(advance_record, Record, Record);

static gboolean store_sample(G_GNUC_UNUSED const void *nothing, GBytes **bytes, GError **error) {
    Record sample;

    record_make_sample(&sample);
    *bytes = procstart_encode_named(Record, &sample, error);
    procstart_clear(Record, &sample);
    return *bytes != NULL;
}
PROCSTART_DEFINE_TASK(store_sample, none, bytes);
