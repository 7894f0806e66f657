/* A libFuzzer target for the decoder and the frame parser. The first byte of an input picks a type,
 * and whether the rest is one value or a stream of frames that hold such values.
 *
 * With FUZZ_SEEDS set, it first writes valid inputs into that folder. */
#include "src/wire/frame.h"
#include "tests/registry/everything.h"
#include "tests/registry/record.h"

#include <string.h>

#define AS_FRAMES 0x80

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const guint8 *data, size_t size);
PstIo __wrap_pst_link_read(PstObject *link, void *data, gsize size, gboolean block, gsize *moved,
                           GError **error);
gboolean __wrap_pst_link_claim(PstObject *link, gsize n, GPtrArray *objects, GError **error);

static gboolean describe_name(char *name, char **key, G_GNUC_UNUSED GError **error) {
    *key = g_strdup(name);
    return TRUE;
}

/* Each key that opens stays in memory, so few do. */
static char *open_name(char *const *key, G_GNUC_UNUSED GError **error) {
    return *key != NULL && strlen(*key) == 1 ? g_strdup(*key) : NULL;
}
PROCSTART_DEFINE_RESOURCE(Name, char *, string, describe_name, open_name, NULL);

/* What only crosses between processes. */
typedef struct {
    char *name;
    void *address;
    ProcstartHandle *file;
    Hook hook;
    GPtrArray *buffers;
} Live;
PROCSTART_DEFINE_STRUCT(Live, PROCSTART_FIELD(Live, name, Name),
                        PROCSTART_FIELD(Live, address, inherited),
                        PROCSTART_FIELD(Live, file, handle), PROCSTART_FIELD(Live, hook, Hook),
                        PROCSTART_FIELD_PTR_ARRAY(Live, buffers, Buffer));

static gboolean id_to(const int *id, Edge *edge, G_GNUC_UNUSED GError **error) {
    edge->from = edge->to = g_memdup2(&(Vertex){.id = *id}, sizeof(Vertex));
    return TRUE;
}

static gboolean id_from(const Edge *edge, int *id, G_GNUC_UNUSED GError **error) {
    *id = edge->to != NULL ? edge->to->id : 0;
    return *id >= 0;
}
PROCSTART_DEFINE_PROXY(Id, int, Edge, id_to, id_from, NULL);

/* Nodes that are shared, and held by every kind of field. All is optional, to keep inputs short. */
typedef struct Web {
    struct Web *a, *b, *held;
    GPtrArray *array;
    GHashTable *table;
    GList *list;
    int id;
    Vertex *vertex;
    char **text;
} Web;
#define OPTIONAL(m) PROCSTART_FIELD_OPTIONAL(Web, m)
PROCSTART_DEFINE_STRUCT(Web, PROCSTART_FIELD_REF(Web, a, Web),
                        PROCSTART_FIELD_POINTER(Web, held, Web),
                        PROCSTART_FIELD_PTR_ARRAY(Web, array, Web),
                        PROCSTART_FIELD_TABLE(Web, table, Web),
                        PROCSTART_FIELD_LIST(Web, list, Web), PROCSTART_FIELD(Web, id, Id),
                        PROCSTART_FIELD_REF(Web, vertex, Vertex),
                        PROCSTART_FIELD_REF(Web, text, string), PROCSTART_FIELD_REF(Web, b, Web),
                        OPTIONAL(a), OPTIONAL(b), OPTIONAL(held), OPTIONAL(array), OPTIONAL(table),
                        OPTIONAL(list), OPTIONAL(id), OPTIONAL(vertex), OPTIONAL(text));

enum {
    CHOICE_LIVE = 4,
    CHOICE_RECORD = 8,
    CHOICE_WEB,
    CHOICE_TIME,
};

static const ProcstartType *pick_type(guint8 choice) {
    const ProcstartType *types[] = {
        PROCSTART_TYPE(Everything), PROCSTART_TYPE(Scalars),  PROCSTART_TYPE(Numbers),
        PROCSTART_TYPE(variant),    PROCSTART_TYPE(Live),     PROCSTART_TYPE(Node),
        PROCSTART_TYPE(int64),      PROCSTART_TYPE(float),    PROCSTART_TYPE(Record),
        PROCSTART_TYPE(Web),        PROCSTART_TYPE(datetime), PROCSTART_TYPE(Vertex),
        PROCSTART_TYPE(Shape),      PROCSTART_TYPE(bytes),    PROCSTART_TYPE(gstring),
        PROCSTART_TYPE(Pair)};
    return types[choice % G_N_ELEMENTS(types)];
}

static GBytes *encode(const ProcstartType *type, const void *value, PstCodecFlags flags) {
    PstEncoded out = {0};
    GError *error = NULL;
    pst_encode(type, value, flags, G_MAXUINT64, &out, &error);
    g_assert_no_error(error);
    return g_bytes_new_take(out.data, out.size);
}

/* A failure leaves an error and zeros. What decodes encodes, to bytes that are then stable, also by
 * way of the named form. */
static void try_value(const ProcstartType *type, const PstSource *source, PstCodecFlags flags) {
    gsize size = pst_type_get_size(type);
    guint8 *value = memset(g_malloc(size), 0xa5, size);
    GError *error = NULL;
    if (pst_decode(type, source, flags, value, &error)) {
        GBytes *first = encode(type, value, flags);
        GBytes *named = encode(type, value, flags | PST_CODEC_NAMED);
        PstSource again = {0};
        again.data = g_bytes_get_data(source->size % 2 ? named : first, &again.size);
        pst_clear_borrowed(type, value, source);
        pst_decode(type, &again, flags, value, &error);
        g_assert_no_error(error);
        GBytes *second = encode(type, value, flags);
        g_assert_true(g_bytes_equal(first, second));
        procstart_clear_full(type, value);
        g_bytes_unref(first);
        g_bytes_unref(named);
        g_bytes_unref(second);
    } else {
        g_assert_nonnull(error);
        g_error_free(error);
    }
    for (gsize i = 0; i < size; i++)
        g_assert_true(value[i] == 0);
    g_free(value);
}

/* Stands in for a link. It gives the input in pieces of changing size, with pauses. */
static struct {
    const guint8 *data;
    gsize size;
    guint turn;
} stream;

PstIo __wrap_pst_link_read(G_GNUC_UNUSED PstObject *link, void *data, gsize size,
                           G_GNUC_UNUSED gboolean block, gsize *moved,
                           G_GNUC_UNUSED GError **error) {
    g_assert_true(size > 0);
    gsize piece = (gsize)1 << (stream.turn++ * 5 % 12);
    if (stream.size == 0)
        return PST_IO_CLOSED;
    if (piece == 8)
        return PST_IO_AGAIN;
    *moved = MIN(MIN(size, piece), stream.size);
    memcpy(data, stream.data, *moved);
    stream.data += *moved;
    stream.size -= *moved;
    return PST_IO_DONE;
}

gboolean __wrap_pst_link_claim(G_GNUC_UNUSED PstObject *link, G_GNUC_UNUSED gsize n,
                               G_GNUC_UNUSED GPtrArray *objects, GError **error) {
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_BAD_MESSAGE, "No objects came.");
    return FALSE;
}

static void try_frames(guint8 choice, const guint8 *data, gsize size) {
    PstInbox inbox = {.mode = PST_INBOX_PRIVATE, .limit = PST_DEFAULT_SIZE_LIMIT};
    GError *error = NULL;
    PstIo io = PST_IO_AGAIN;
    stream.data = data;
    stream.size = size;
    stream.turn = (guint)size;
    while (io == PST_IO_DONE || io == PST_IO_AGAIN) {
        PstFrame frame;
        io = pst_inbox_read(&inbox, NULL, FALSE, &frame, &error);
        if (io != PST_IO_DONE)
            continue;
        try_value(pick_type(choice), &frame.body,
                  PST_CODEC_OBJECTS | PST_CODEC_RESOURCES | PST_CODEC_INHERITED);
        pst_frame_clear(&frame);
    }
    g_assert_true((io == PST_IO_FAILED) == (error != NULL));
    g_clear_error(&error);
    pst_inbox_clear(&inbox);
}

int LLVMFuzzerTestOneInput(const guint8 *data, size_t size) {
    if (size > 0 && (data[0] & AS_FRAMES))
        try_frames(data[0], data + 1, size - 1);
    else if (size > 0)
        try_value(pick_type(data[0]), &(PstSource){.data = data + 1, .size = size - 1},
                  PST_CODEC_STORED);
    return 0;
}

static void write_seed(const char *folder, guint8 choice, const void *value) {
    static int n_seeds;
    GBytes *body = encode(pick_type(choice), value,
                          (choice & AS_FRAMES ? PST_CODEC_RESOURCES : PST_CODEC_STORED) |
                              (n_seeds % 3 == 0 ? PST_CODEC_NAMED : 0));
    guint8 header[PST_FRAME_HEADER_SIZE] = PST_FRAME_MAGIC;
    header[strlen(PST_FRAME_MAGIC)] = PST_FRAME_VERSION;
    pst_put_number(header + 12, g_bytes_get_size(body), 8);

    GByteArray *seed = g_byte_array_append(g_byte_array_new(), &choice, 1);
    if (choice & AS_FRAMES)
        g_byte_array_append(seed, header, sizeof header);
    g_byte_array_append(seed, g_bytes_get_data(body, NULL), (guint)g_bytes_get_size(body));
    char *path = g_strdup_printf("%s/seed-%d", folder, n_seeds++);
    g_assert_true(g_file_set_contents_full(path, (char *)seed->data, seed->len, 0, 0666, NULL));
    g_free(path);
    g_byte_array_unref(seed);
    g_bytes_unref(body);
}

static void write_record_seeds(const char *folder, int seed) {
    Record value;
    record_generate(&value, seed);
    write_seed(folder, CHOICE_RECORD, &value);
    write_seed(folder, CHOICE_TIME, &value.when);

    Web leaf = {.vertex = value.start, .text = &value.name};
    Web web = {.a = &leaf, .b = &web, .id = seed, .text = &value.name};
    leaf.a = &web;
    web.held = seed % 2 ? &leaf : NULL;
    web.list = seed % 2 ? NULL : &(GList){.data = &leaf};
    write_seed(folder, CHOICE_WEB, &web);
    write_seed(folder, CHOICE_WEB, &leaf);
    procstart_clear(Record, &value);
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv) {
    const char *folder = g_getenv("FUZZ_SEEDS");
    if (folder == NULL)
        return 0;
    g_mkdir_with_parents(folder, 0777);
    for (guint32 seed = 0; seed < 8; seed++) {
        Everything value;
        if (seed < 2)
            everything_make_sample(&value);
        else
            everything_generate(&value, seed);
        const void *parts[] = {&value, &value.scalars, &value.numbers, &value.variant};
        for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
            write_seed(folder, (guint8)(i | (seed % 2 ? AS_FRAMES : 0)), parts[i]);
        procstart_clear(Everything, &value);
        write_record_seeds(folder, (int)seed);
    }
    write_seed(folder, AS_FRAMES | CHOICE_LIVE, &(Live){.name = "a", .hook = twice});
    return 0;
}
