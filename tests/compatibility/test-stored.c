/* The bytes that 0.1.0 stored open, whole. */
#include "tests/support/test.h"
#include "values.h"

#define STORED(bytes)                                                                              \
    { bytes, sizeof(bytes) - 1 }

static const struct {
    const char *data;
    gsize size;
} stored[N_SAMPLES] = {
#include "0.1.0/stored.inc"
};

static void open_stored(gsize index, void *value) {
    GError *error = NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_static(stored[index].data, stored[index].size);
    ASSERT_OK(procstart_decode_full(samples[index].get_type(), bytes, value, &error), error);
}

static GBytes *encode_and_free(const Sample *sample, void *value) {
    GError *error = NULL;
    GBytes *bytes = procstart_encode_full(sample->get_type(), value, &error);
    ASSERT_OK(bytes, error);
    procstart_clear_full(sample->get_type(), value);
    g_free(value);
    return bytes;
}

TEST(stored_bytes_give_the_values_that_were_stored_and_are_written_the_same) {
    for (gsize i = 0; i < N_SAMPLES; i++) {
        void *opened = g_malloc0(samples[i].size);
        void *made = g_malloc0(samples[i].size);
        open_stored(i, opened);
        samples[i].make(made);
        g_autoptr(GBytes) from_opened = encode_and_free(&samples[i], opened);
        g_autoptr(GBytes) from_made = encode_and_free(&samples[i], made);
        g_autoptr(GBytes) old = g_bytes_new_static(stored[i].data, stored[i].size);

        ck_assert_msg(g_bytes_equal(from_opened, from_made), "%s differs", samples[i].name);
        ck_assert_msg(g_bytes_equal(from_made, old), "%s is written differently", samples[i].name);
    }
}

TEST(stored_members_arrive_in_their_places) {
    Numbers numbers;
    Texts texts;
    Containers containers;
    Specials specials;
    open_stored(0, &numbers);
    open_stored(1, &texts);
    open_stored(2, &containers);
    open_stored(3, &specials);

    ck_assert(numbers.i64 == G_MININT64 && numbers.u64 == G_MAXUINT64 && numbers.twice == -0.125);
    ck_assert_str_eq(texts.not_utf8, "\xff\xfe");
    ck_assert_str_eq(texts.words[2], "three");
    ck_assert(containers.n == 2 && containers.weights[1] == -2 && containers.corner[2] == 300);
    ck_assert_int_eq(containers.chain->next->value, 2);
    ck_assert_str_eq(g_hash_table_lookup(containers.table, "b"), "second");
    ck_assert_str_eq(specials.shapes[2].as.word, "square");
    ck_assert_str_eq(specials.text->str, "by proxy");
    ck_assert_int_eq(specials.operation(3), -3);
    procstart_clear(Texts, &texts);
    procstart_clear(Containers, &containers);
    procstart_clear(Specials, &specials);
}
