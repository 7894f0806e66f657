/* Bytes that are no value of the type. The sanitizer builds show that none of them leaks. */
#include "checks.h"

#include <string.h>

typedef struct Tree {
    struct Tree *branches;
    gint8 n;
    GPtrArray *leaves;
    GHashTable *names;
} Tree;
PROCSTART_DEFINE_STRUCT(Tree, PROCSTART_FIELD_ARRAY(Tree, branches, n, Tree),
                        PROCSTART_FIELD_PTR_ARRAY(Tree, leaves, string),
                        PROCSTART_FIELD_TABLE(Tree, names, Point));

typedef struct Nest {
    struct Nest *inner;
    gsize n;
} Nest;
PROCSTART_DEFINE_STRUCT(Nest, PROCSTART_FIELD_ARRAY(Nest, inner, n, Nest));

typedef struct {
    char code[4];
} Code;
PROCSTART_DEFINE_STRUCT(Code, PROCSTART_FIELD_TEXT(Code, code));

typedef struct {
    char text[1 << 24];
} Huge;
PROCSTART_DEFINE_STRUCT(Huge, PROCSTART_FIELD_TEXT(Huge, text));

typedef struct {
    Huge *items;
    gsize n;
} Huges;
PROCSTART_DEFINE_STRUCT(Huges, PROCSTART_FIELD_ARRAY(Huges, items, n, Huge));

/* The head, repeated, and then zeros up to the size. */
static GBytes *repeat(const char *hex, gsize times, gsize size) {
    GBytes *head = from_hex(hex);
    gsize length = g_bytes_get_size(head);
    guint8 *data = g_malloc0(size);
    for (gsize i = 0; i < times; i++)
        memcpy(data + i * length, g_bytes_get_data(head, NULL), length);
    g_bytes_unref(head);
    return g_bytes_new_take(data, size);
}

TEST(an_item_of_the_wrong_kind_is_named_with_its_path) {
    ASSERT_BAD(Point, "82 01 6161", "Point.y is a text string, where a number belongs");
    ASSERT_BAD(Point, "01", "Point is an integer, where an array or a map belongs");
    ASSERT_BAD(Point, "83 010203", "Point has 3 items, where 2 belong");
    ASSERT_BAD(Point, "f6", "Point is null");
    ASSERT_BAD(boolean, "01", "where a boolean belongs");
    ASSERT_BAD(bytes, "60", "where a byte string belongs");
    ASSERT_BAD(strv, "82 60 f6", "strv is null, where a string belongs");
    ASSERT_BAD(Loop, "00", "where null belongs");
    ASSERT_BAD(Tree, "83 82 83f6f6f6 83 f6 82 6161 01 f6 f6 f6",
               "Tree.branches[1].leaves[1] is an integer");
    ASSERT_BAD(Tree, "83 f6 f6 a2 6161 820102 6162 8201f4", "Tree.names[\"b\"].y is a boolean");
    ASSERT_BAD(Tree, "83 f6 f6 a2 6161 820102 01 f6", "Tree.names is an integer, where a string");
}

TEST(malformed_cbor_is_refused) {
    ASSERT_BAD(int, "", "cut short");
    ASSERT_BAD(int, "1c", "0x1c");
    ASSERT_BAD(int, "ff", "0xff");
    ASSERT_BAD(int, "01 02", "followed by 1 more");
    ASSERT_BAD(string, "61 ff", "not UTF-8");
}

TEST(a_string_must_fit_in_c) {
    ASSERT_BAD(string, "63 610062", "NUL");
    ASSERT_BAD(string, "49 313233343536373800", "NUL");
    ASSERT_READS_AS(Code, "81 63 616263", "81 63 616263");
    ASSERT_BAD(Code, "81 64 61626364", "Code.code", "char[4]");
}

TEST(an_unknown_union_tag_is_refused) {
    ASSERT_BAD(Shape, "81 82 07 f6", "Shape.kind is 7", "no case");
    ASSERT_BAD(Shape, "81 82 03 82 01 f6", "Shape.as.dot.y is null");
}

TEST(a_count_must_fit_its_member_and_its_other_array) {
    GError *error = decode_badly(PROCSTART_TYPE(Tree), repeat("83 98 80", 1, 1000));
    ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "Tree.branches has 128 items", "count, n");
    ASSERT_BAD(Numbers,
               "8b 8101 820102 420000 420000 420000 420000 420000 420000 420000 420000 420000",
               "Numbers.sizes has 2 items, where 1 belong");
    ASSERT_BAD(Numbers, "8b 8101 f6 420000 420000 420000 420000 420000 420000 420000 420000 420000",
               "Numbers.sizes has 0 items");
}

TEST(a_key_may_come_once) {
    ASSERT_BAD(Tree, "83 f6 f6 a3 6161 820102 4161 820304 6162 820506",
               "Tree.names[\"a\"] is in its map twice");
}

TEST(a_proxy_may_refuse_its_stand_in) {
    ASSERT_BAD(Nibbles, "19 0100", "Nibbles cannot be made", "256 is more than two nibbles");
}

TEST(a_variant_must_have_a_definite_type_and_normal_form) {
    ASSERT_BAD(variant, "82 6161 40", "no valid type");
    ASSERT_BAD(variant, "82 612a 40", "no valid type");
    ASSERT_BAD(variant, "82 626969 40", "no valid type");
    ASSERT_BAD(variant, "82 6169 43 000000", "normal form");
    ASSERT_BAD(variant, "82 6169 40", "normal form");
    ASSERT_BAD(variant, "82 6162 41 02", "normal form");
    ASSERT_BAD(variant, "82 6173 41 61", "normal form");
}

/* GLib would take quadratic time to check an array of such tuples. */
TEST(a_variant_with_a_long_tuple_type_is_refused_on_both_sides) {
    GVariant *members[254];
    for (gsize n = 253; n <= 254; n++) {
        for (gsize i = 0; i < n; i++)
            members[i] = g_variant_new_byte(0);
        GVariant *boxed =
            g_variant_ref_sink(g_variant_new_variant(g_variant_new_tuple(members, n)));
        GBytes *bytes = procstart_encode(variant, &boxed, NULL);
        ck_assert((bytes != NULL) == (n == 253));
        g_bytes_unref(bytes);

        if (n == 254) {
            ASSERT_REFUSED(variant, &boxed, PROCSTART_ERROR_NOT_SENDABLE, "255 characters");
            GByteArray *forged = g_bytes_unref_to_array(from_hex("82 6176 59 01ff"));
            g_byte_array_append(forged, g_variant_get_data(boxed), 0x1ff);
            GError *error =
                decode_badly(PROCSTART_TYPE(variant), g_byte_array_free_to_bytes(forged));
            ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "255 characters");
        }
        g_variant_unref(boxed);
    }
}

TEST(plain_bytes_give_no_object_and_no_address) {
    ASSERT_BAD(handle, "00", "did not come with the bytes");
    ASSERT_BAD(inherited, "19 1000", "inherited");
}

TEST(an_unknown_callback_is_a_mismatch) {
    GError *error = decode_badly(PROCSTART_TYPE(Hook), from_hex("64 65786974"));
    ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "exit()", "PROCSTART_DEFINE_CALLBACK");
    ASSERT_BAD(Hook, "19 1000", "where a string belongs");
    ASSERT_BAD(Hook, "83 657477696365 60 60", "where a string belongs");
}

TEST(a_head_that_claims_too_much_is_refused_at_once) {
    ASSERT_BAD(string, "7b 1000000000000000", "claims 1152921504606846976 bytes");
    ASSERT_BAD(bytes, "5b ffffffffffffffff", "claims");
    ASSERT_BAD(strv, "9b 1000000000000000", "claims 1152921504606846976 items");
    ASSERT_BAD(strv, "9b 0000000100000001 60", "claims");
    ASSERT_BAD(Nest, "81 9b 1000000000000000", "Nest.inner", "claims");
    ASSERT_BAD(Tree, "83 f6 9b 1000000000000000 f6", "Tree.leaves", "claims");
    ASSERT_BAD(Tree, "83 f6 f6 bb 1000000000000000", "Tree.names", "claims");
}

/* Each claim alone would fit, and together they would take 100 GB. */
TEST(nested_heads_cannot_claim_the_same_bytes) {
    GError *error = decode_badly(PROCSTART_TYPE(Nest), repeat("81 9a 00010000", 100000, 800000));
    ck_assert_uint_lt(strlen(error->message), 200);
    ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "claims 65536 items");
}

/* On the word of the head it would be 16 TiB, and so TOO_LARGE. */
TEST(large_elements_are_allocated_as_they_arrive) {
    GError *error =
        decode_badly(PROCSTART_TYPE(Huges), repeat("81 9a 00100000 8160 8160", 1, 3 << 20));
    ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "Huges.items[2] is an integer");
}

/* "Ez" and "FY" hash alike, and so do all strings of as many of them. With g_str_hash() this would
 * take some 30 billion comparisons. */
TEST(keys_that_collide_in_glibs_hash_do_not_stall_the_decoder) {
    const guint n_pairs = test_slowdown() > 1 ? 14 : 18;
    guint8 head[] = {
        0x83, 0xf6, 0xf6, 0xba, 0, (guint8)((1U << n_pairs) >> 16), (guint8)((1U << n_pairs) >> 8),
        0};
    GString *data = g_string_new_len((char *)head, sizeof head);
    for (guint i = 0; i < 1U << n_pairs; i++) {
        g_string_append_printf(data, "\x78%c", (char)(2 * n_pairs));
        for (guint bit = 0; bit < n_pairs; bit++)
            g_string_append(data, i >> bit & 1 ? "Ez" : "FY");
        g_string_append(data, "\xf6");
    }
    ck_assert_uint_eq(g_str_hash("Ez"), g_str_hash("FY"));
    char *last = g_strndup(data->str + data->len - 1 - 2 * n_pairs, 2 * n_pairs);

    Tree tree;
    GError *error = NULL;
    GBytes *bytes = g_string_free_to_bytes(data);
    ASSERT_OK(procstart_decode(Tree, bytes, &tree, &error), error);
    ck_assert_uint_eq(g_hash_table_size(tree.names), 1U << n_pairs);
    ck_assert(g_hash_table_contains(tree.names, last));
    procstart_clear(Tree, &tree);
    g_bytes_unref(bytes);
    g_free(last);
}

static GBytes *encode_sample(void) {
    Everything sample;
    everything_make_sample(&sample);
    GBytes *bytes = procstart_encode(Everything, &sample, NULL);
    procstart_clear(Everything, &sample);
    return bytes;
}

TEST(every_truncation_is_refused_with_a_path) {
    GBytes *whole = encode_sample();
    for (gsize size = 0; size < g_bytes_get_size(whole); size++) {
        GError *error = decode_badly(PROCSTART_TYPE(Everything),
                                     g_bytes_new(g_bytes_get_data(whole, NULL), size));
        ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "Everything", "cut short");
    }
    g_bytes_unref(whole);
}

TEST(damaged_bytes_give_a_value_or_an_error) {
    GBytes *whole = encode_sample();
    gsize size = g_bytes_get_size(whole);
    GRand *rand = g_rand_new_with_seed(1);
    int outcomes[2] = {0};
    for (int i = 0; i < 200 + test_scale(20000); i++) {
        guint8 *data = g_memdup2(g_bytes_get_data(whole, NULL), size);
        for (int n = 0; n <= i % 3; n++) {
            int at = g_rand_int_range(rand, 0, (int)size);
            data[at] = (guint8)g_rand_int(rand);
        }
        Everything value;
        GError *error = NULL;
        GBytes *bytes = g_bytes_new_take(data, size);
        gboolean decoded = procstart_decode(Everything, bytes, &value, &error);
        if (decoded == (error != NULL))
            ck_abort_msg("round %d: the outcome and the error disagree", i);
        outcomes[decoded]++;
        procstart_clear(Everything, &value);
        g_clear_error(&error);
        g_bytes_unref(bytes);
    }
    ck_assert(outcomes[FALSE] > 0 && outcomes[TRUE] > 0);
    g_rand_free(rand);
    g_bytes_unref(whole);
}
