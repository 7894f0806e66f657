/* Every macro, in every form that must compile with no warning, as C and as C++. */
#include <procstart.h>
#include <time.h>

#ifdef __cplusplus
#define NOTHING nullptr
#else
#define NOTHING NULL
#endif

typedef enum {
    SHAPE_EMPTY,
    SHAPE_CIRCLE,
    SHAPE_LABEL
} Shape;
PROCSTART_DEFINE_ENUM(Shape);

typedef int (*Hook)(int);
PROCSTART_DECLARE_TYPE(Hook, Hook);
PROCSTART_DEFINE_CALLBACK_TYPE(Hook);

static int twice(int x) {
    return 2 * x;
}
PROCSTART_DEFINE_CALLBACK(twice, Hook);

static gboolean uri_to(GUri *const *uri, char **out, GError **error) {
    (void)error;
    *out = g_uri_to_string(*uri);
    return TRUE;
}

static gboolean uri_from(const char *const *text, GUri **out, GError **error) {
    *out = g_uri_parse(*text, G_URI_FLAGS_NONE, error);
    return *out != NULL;
}

static void uri_clear(GUri **uri) {
    g_uri_unref(*uri);
}
PROCSTART_DEFINE_PROXY(Uri, GUri *, string, uri_to, uri_from, uri_clear);

typedef struct {
    unsigned low : 4;
} Bits;

static gboolean bits_to(const Bits *bits, guint *out, GError **error) {
    (void)error;
    *out = bits->low;
    return TRUE;
}

static gboolean bits_from(const guint *number, Bits *out, GError **error) {
    (void)error;
    out->low = *number & 15U;
    return TRUE;
}
PROCSTART_DEFINE_PROXY(Bits, Bits, uint, bits_to, bits_from, NULL);

static gboolean folder_describe(GDir *folder, char **out, GError **error) {
    (void)folder;
    (void)error;
    *out = g_strdup(".");
    return TRUE;
}

static GDir *folder_open(char *const *path, GError **error) {
    return g_dir_open(*path, 0, error);
}
PROCSTART_DEFINE_RESOURCE(Folder, GDir *, string, folder_describe, folder_open, g_dir_close);

PROCSTART_DEFINE_LOCAL(Loop, GMainLoop *, "a main loop belongs to its process");

typedef struct Everything Everything;
PROCSTART_DECLARE_TYPE(Everything, Everything);

struct Everything {
    const char *name;
    bool flag;
    Everything *next;
    const double *weights;
    const char **words;
    int n;
    gint16 fixed[3];
    const char *pair[2];
    char text[8];
    GPtrArray *hooks;
    GHashTable *links;
    Shape shape;
    union {
        double radius;
        char *label;
    } as;
    Bits bits;
    GDir *folder;
    GMainLoop *loop;
    void *address;
    ProcstartHandle *file;
    void *cache;
};
PROCSTART_DEFINE_STRUCT(
    Everything, PROCSTART_FIELD(Everything, name, string), PROCSTART_FIELD(Everything, flag, cbool),
    PROCSTART_FIELD_POINTER(Everything, next, Everything),
    PROCSTART_FIELD_ARRAY(Everything, weights, n, double),
    PROCSTART_FIELD_ARRAY(Everything, words, n, string),
    PROCSTART_FIELD_FIXED(Everything, fixed, int16),
    PROCSTART_FIELD_FIXED(Everything, pair, string), PROCSTART_FIELD_TEXT(Everything, text),
    PROCSTART_FIELD_PTR_ARRAY(Everything, hooks, Hook),
    PROCSTART_FIELD_TABLE(Everything, links, Uri),
    PROCSTART_FIELD_CASE(Everything, as, none, shape, SHAPE_EMPTY),
    PROCSTART_FIELD_CASE(Everything, as.radius, double, shape, SHAPE_CIRCLE),
    PROCSTART_FIELD_CASE(Everything, as.label, string, shape, SHAPE_LABEL),
    PROCSTART_FIELD(Everything, bits, Bits), PROCSTART_FIELD(Everything, folder, Folder),
    PROCSTART_FIELD(Everything, loop, Loop), PROCSTART_FIELD(Everything, address, inherited),
    PROCSTART_FIELD(Everything, file, handle), PROCSTART_FIELD_SKIP(Everything, cache));

typedef struct Modern {
    char letter;
    signed char tiny;
    unsigned long long large;
    wchar_t wide;
    time_t time;
    bool flag;
    Shape shape;
    const float ratio;
    const char *name;
    const char *const *words;
    char text[8];
    char rows[2][8];
    double matrix[2][3];
    GString *string;
    GDateTime *when;
    GError *failure;
    ProcstartShared *memory;
    Bits cube[2][3][4];
    char *names[2][2];
    char magic[4];
    const void *blob;
    guint8 *raw;
    Bits **many;
    gsize size;
    GList *list;
    GSList *single;
    GArray *array;
    struct Modern *other;
} Modern;
PROCSTART_DEFINE_STRUCT(
    Modern,
    PROCSTART_FIELDS(Modern, letter, tiny, large, wide, time, flag, shape, ratio, name, words, text,
                     rows, matrix, string, when, failure, memory),
    PROCSTART_FIELD_FIXED(Modern, cube, Bits), PROCSTART_FIELD_FIXED(Modern, names, string),
    PROCSTART_FIELD_FIXED(Modern, magic, char), PROCSTART_FIELD_BLOB(Modern, blob, size),
    PROCSTART_FIELD_BLOB(Modern, raw, size), PROCSTART_FIELD_POINTERS(Modern, many, size, Bits),
    PROCSTART_FIELD_LIST(Modern, list, error), PROCSTART_FIELD_LIST(Modern, single, long),
    PROCSTART_FIELD_GARRAY(Modern, array, Modern), PROCSTART_FIELD_REF(Modern, other, Modern),
    PROCSTART_FIELD_OPTIONAL(Modern, other));

typedef struct {
    int a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z, A, B, C, D, E,
        F;
} Most;
PROCSTART_DEFINE_STRUCT(Most, PROCSTART_FIELDS(Most, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p,
                                               q, r, s, t, u, v, w, x, y, z, A, B, C, D, E, F));

#ifdef __cplusplus
enum class Level : unsigned char {
    low
};

/* Its members have initializers, but nothing has to run to copy or to end it. */
struct Defaults {
    Level level = Level::low;
    char16_t units[2] = {};
};
PROCSTART_DEFINE_STRUCT(Defaults, PROCSTART_FIELDS(Defaults, level, units));
#endif

PROCSTART_DECLARE_TASK(count, Everything, uint64);

static gboolean count(const Everything *everything, guint64 *result, GError **error) {
    (void)error;
    *result = everything->bits.low;
    return TRUE;
}
PROCSTART_DEFINE_TASK(count, Everything, uint64);

static gboolean idle(const void *arg, void *result, GError **error) {
    (void)arg;
    (void)result;
    (void)error;
    return TRUE;
}
PROCSTART_DEFINE_TASK(idle, none, none);

static gboolean copy(const char *const *text, char **result, GError **error) {
    (void)error;
    *result = g_strdup(*text);
    return TRUE;
}
PROCSTART_DEFINE_TASK(copy, string, string);

void use(const Everything *everything, ProcstartPool *pool, GBytes *bytes);

void use(const Everything *everything, ProcstartPool *pool, GBytes *bytes) {
    const char *constant = "text";
    const char *const texts[] = {"a", "b"};
    char *results[2];
    char *text = NULL;
    guint64 number;

    procstart_call(NULL, count, everything, &number, NULL);
    procstart_call(NULL, idle, NULL, NULL, NULL);
    procstart_call(NULL, idle, NOTHING, NOTHING, NULL);
    procstart_call(NULL, copy, &constant, &text, NULL);
    procstart_call(NULL, copy, &text, &results[0], NULL);
    procstart_pool_map(pool, copy, texts, results, 2, NULL);
    g_bytes_unref(procstart_encode(string, &constant, NULL));
    procstart_decode(uint64, bytes, &number, NULL);
    procstart_clear(string, &text);
    procstart_clear(none, NULL);
    g_bytes_unref(procstart_encode_named(Everything, everything, NULL));
#ifndef __cplusplus
    g_bytes_unref(procstart_encode(Most, &(Most){.a = 1, .b = 2}, NULL));
    procstart_start(NULL, count, &(Everything){.name = "a", .n = 0}, NULL);
    procstart_pool_submit(pool, count, &(Everything){.fixed = {1, 2, 3}}, NULL);
    procstart_pool_map(pool, copy, (const char *[]){"a", "b"}, results, 2, NULL);
    g_bytes_unref(procstart_encode(uint64, &(guint64){number + 1}, NULL));
#endif
}
