/* What src/registry/registry.h promises to the other layers. */
#include "checks.h"
#include "src/codec/codec.h"

#include <string.h>

#define LARGE ((gsize)100000)

typedef struct {
    GBytes *bytes;
    guint8 *numbers;
    gsize n;
    char *text;
    GString *buffer;
    GPtrArray *inner;
} Bulk;
PROCSTART_DEFINE_STRUCT(Bulk, PROCSTART_FIELD(Bulk, bytes, bytes),
                        PROCSTART_FIELD_ARRAY(Bulk, numbers, n, uint8),
                        PROCSTART_FIELD(Bulk, text, string), PROCSTART_FIELD(Bulk, buffer, Buffer),
                        PROCSTART_FIELD_PTR_ARRAY(Bulk, inner, Bulk));

static Bulk make_bulk(void) {
    char *text = g_strnfill(LARGE, 'x');
    return (Bulk){
        g_bytes_new(text, LARGE), g_malloc0(LARGE), LARGE, text, g_string_new(text), NULL};
}

TEST(large_runs_are_borrowed_but_never_those_of_a_stand_in) {
    Bulk bulk = make_bulk();
    PstEncoded out = {0};
    ck_assert(pst_encode(PROCSTART_TYPE(Bulk), &bulk, PST_CODEC_BORROW, G_MAXUINT64, &out, NULL));
    const void *runs[] = {g_bytes_get_data(bulk.bytes, NULL), bulk.numbers, bulk.text};
    ck_assert_uint_eq(out.borrowed->len, G_N_ELEMENTS(runs));

    GString *joined = g_string_new_len((char *)out.data, (gssize)out.size);
    for (guint i = out.borrowed->len; i-- > 0;) {
        PstBorrowedSpan span = g_array_index(out.borrowed, PstBorrowedSpan, i);
        ck_assert_ptr_eq(span.data, runs[i]);
        g_string_insert_len(joined, (gssize)span.offset, span.data, (gssize)span.size);
    }
    GBytes *plain = procstart_encode(Bulk, &bulk, NULL);
    ck_assert_uint_eq(joined->len, g_bytes_get_size(plain));
    ck_assert(memcmp(joined->str, g_bytes_get_data(plain, NULL), joined->len) == 0);
    g_bytes_unref(plain);
    g_string_free(joined, TRUE);
    pst_encoded_clear(&out);
    procstart_clear(Bulk, &bulk);
}

TEST(the_limit_is_exact_and_a_failure_leaves_what_was_there) {
    Bulk bulk = make_bulk();
    GBytes *plain = procstart_encode(Bulk, &bulk, NULL);
    guint64 size = g_bytes_get_size(plain);
    for (PstCodecFlags flags = 0; flags <= PST_CODEC_BORROW; flags += PST_CODEC_BORROW) {
        GError *error = NULL;
        guint8 storage[16];
        PstEncoded out = {.data = storage, .capacity = sizeof storage};
        ck_assert(pst_encode(PROCSTART_TYPE(int), &(int){7}, flags, 1, &out, NULL));
        ck_assert(!pst_encode(PROCSTART_TYPE(int), &(int){24}, flags, 1, &out, NULL));
        ck_assert(!pst_encode(PROCSTART_TYPE(Bulk), &bulk, flags, LARGE + 100, &out, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE, "Bulk.numbers", "limit of 100100 bytes");
        ck_assert(!pst_encode(PROCSTART_TYPE(Bulk), &bulk, flags, size - 1, &out, NULL));
        ck_assert(out.size == 1 && out.data[0] == 7 &&
                  (out.borrowed == NULL || out.borrowed->len == 0));
        ck_assert(pst_encode(PROCSTART_TYPE(Bulk), &bulk, flags, size, &out, NULL));
        pst_encoded_clear(&out);
    }
    g_bytes_unref(plain);
    procstart_clear(Bulk, &bulk);
}

/* Decodes a copy of the value at each alignment, and counts those at which it copied nothing. */
static int count_shared(const Bulk *bulk, const void *(*get_run)(const Bulk *)) {
    GBytes *plain = procstart_encode(Bulk, bulk, NULL);
    gsize size = g_bytes_get_size(plain);
    int count = 0;
    for (gsize skew = 0; skew < 2 * sizeof(gpointer); skew++) {
        guint8 *block = g_malloc(skew + size);
        PstSource source = {memcpy(block + skew, g_bytes_get_data(plain, NULL), size), size,
                            g_bytes_new_take(block, skew + size), NULL};
        Bulk copy;
        ck_assert(pst_decode(PROCSTART_TYPE(Bulk), &source, PST_CODEC_BORROW, &copy, NULL));
        ck_assert(memcmp(get_run(&copy), get_run(bulk), LARGE) == 0);
        count += (guintptr)get_run(&copy) - (guintptr)source.data < size;
        pst_clear_borrowed(PROCSTART_TYPE(Bulk), &copy, &source);
        source.size--;
        ck_assert(!pst_decode(PROCSTART_TYPE(Bulk), &source, PST_CODEC_BORROW, &copy, NULL));
        g_bytes_unref(source.owner);
    }
    g_bytes_unref(plain);
    return count;
}

static const void *get_bytes(const Bulk *bulk) {
    return g_bytes_get_data(bulk->bytes, NULL);
}

static const void *get_numbers(const Bulk *bulk) {
    return bulk->numbers;
}

static const void *get_inner_numbers(const Bulk *bulk) {
    return get_numbers(bulk->inner->pdata[0]);
}

TEST(decoding_copies_no_large_run_that_is_aligned_and_safe_to_share) {
    Bulk bulk = make_bulk();
    Bulk outer = {.inner = g_ptr_array_new()};
    g_ptr_array_add(outer.inner, &bulk);
    ck_assert_int_eq(count_shared(&bulk, get_numbers), 1);
    ck_assert_int_eq(count_shared(&(Bulk){.bytes = bulk.bytes}, get_bytes), 1);
    ck_assert_int_eq(count_shared(&bulk, get_bytes), 0);
    ck_assert_int_eq(count_shared(&outer, get_inner_numbers), 0);
    procstart_clear(Bulk, &outer);
    procstart_clear(Bulk, &bulk);
}

/* Builds for other platforms, and later versions, must arrive at the same numbers. */
TEST(fingerprints_are_the_same_on_every_platform) {
    ck_assert(pst_type_get_fingerprint(PROCSTART_TYPE(size)) ==
              G_GUINT64_CONSTANT(0xacde2574742a9a25));
    ck_assert(pst_type_get_fingerprint(PROCSTART_TYPE(Node)) ==
              G_GUINT64_CONSTANT(0xdd628901a398978a));
    ck_assert_uint_eq(pst_type_get_fingerprint(PROCSTART_TYPE(Everything)),
                      G_GUINT64_CONSTANT(0xe3377fad10824b9a));
}

static gint n_opened;
static GString *closed;

static gboolean describe_door(char *door, char **key, G_GNUC_UNUSED GError **error) {
    *key = g_strdup(door);
    return TRUE;
}

static char *open_door(char *const *key, GError **error) {
    g_atomic_int_inc(&n_opened);
    g_thread_yield();
    if (*key == NULL)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "there is no such door");
    return g_strdup(*key);
}

static void close_door(char *door) {
    g_string_append(closed, door);
    g_free(door);
}
PROCSTART_DEFINE_RESOURCE(Door, char *, string, describe_door, open_door, close_door);

static gpointer receive_door(gpointer encoded) {
    char *door;
    PstSource source = {.data = encoded, .size = strlen(encoded)};
    pst_decode(PROCSTART_TYPE(Door), &source, PST_CODEC_RESOURCES, &door, NULL);
    char *kept = door;
    procstart_clear(Door, &door);
    return kept;
}

TEST(a_resource_opens_once_for_all_threads_and_closes_newest_first) {
    GThread *threads[8];
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("door", receive_door, "\x81\x61z");
    char *first = receive_door("\x81\x61z");
    for (gsize i = 0; i < G_N_ELEMENTS(threads); i++)
        ck_assert_ptr_eq(g_thread_join(threads[i]), first);
    ck_assert_str_eq(receive_door("\x81\x61y"), "y");
    ck_assert_int_eq(n_opened, 2);

    closed = g_string_new(NULL);
    pst_resources_close();
    pst_resources_close();
    ck_assert_str_eq(closed->str, "yz");
}

TEST(a_resource_that_fails_to_open_keeps_its_error_and_is_tried_again) {
    PstSource source = {.data = (const guint8 *)"\x81\xf6", .size = 2};
    for (int attempt = 1; attempt <= 2; attempt++) {
        char *door;
        GError *error = NULL;
        ck_assert(!pst_decode(PROCSTART_TYPE(Door), &source, PST_CODEC_RESOURCES, &door, &error));
        ASSERT_ERROR_IN(&error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                        "Door cannot be opened: there is no such door");
        ck_assert_int_eq(n_opened, attempt);
    }
}

TEST(plain_bytes_neither_hold_nor_open_a_resource) {
    ASSERT_REFUSED(Door, &(char *){"z"}, PROCSTART_ERROR_NOT_SENDABLE, "arguments only");
    ASSERT_BAD(Door, "81 617a", "arguments only");
    ck_assert_int_eq(n_opened, 0);
}
