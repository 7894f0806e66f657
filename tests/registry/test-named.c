/* Structs as maps, and stored bytes that outlive a change of their type. */
#include "checks.h"

#include <string.h>

typedef struct {
    int w, h;
    char *old;
} First;
PROCSTART_DEFINE_STRUCT(First, PROCSTART_FIELDS(First, w, h, old));

typedef struct {
    long h;
    Point at;
    double *d;
    int n;
    long w;
} Second;
PROCSTART_DEFINE_STRUCT(Second, PROCSTART_FIELD_OPTIONAL(Second, at), PROCSTART_FIELDS(Second, h),
                        PROCSTART_FIELD(Second, at, Point),
                        PROCSTART_FIELD_ARRAY(Second, d, n, double),
                        PROCSTART_FIELD_OPTIONAL(Second, d), PROCSTART_FIELDS(Second, w));

static void assert_named(const ProcstartType *type, const void *value, const char *hex) {
    GBytes *bytes = procstart_encode_named_full(type, value, NULL);
    GBytes *expected = from_hex(hex);
    ck_assert(g_bytes_equal(bytes, expected));
    g_bytes_unref(bytes);
    g_bytes_unref(expected);
}

TEST(the_named_form_has_these_bytes) {
    assert_named(PROCSTART_TYPE(Second), &(Second){1, {2, 3}, NULL, 0, 4},
                 "a4 6168 01 626174 a2 6178 02 6179 03 6164 f6 6177 04");
    assert_named(PROCSTART_TYPE(Shape), &(Shape){SHAPE_DOT, {.dot = {1, 2}}},
                 "a1 646b696e64 82 03 a2 6178 01 6179 02");
    assert_named(PROCSTART_TYPE(int), &(int){5}, "05");
}

TEST(every_generated_value_comes_back_from_the_named_form) {
    for (int seed = 0; seed < 5 + test_scale(100); seed++) {
        Everything value;
        Everything copy;
        GError *error = NULL;
        everything_generate(&value, (guint32)seed);
        GBytes *bytes = procstart_encode_named(Everything, &value, &error);
        ASSERT_OK(bytes && procstart_decode(Everything, bytes, &copy, &error), error);
        assert_same(&value, &copy);
        procstart_clear(Everything, &value);
        procstart_clear(Everything, &copy);
        g_bytes_unref(bytes);
    }
}

TEST(named_bytes_open_after_members_are_reordered_widened_removed_and_added) {
    Second second;
    GError *error = NULL;
    GBytes *bytes = procstart_encode_named(First, &(First){640, 480, "gone"}, NULL);
    ASSERT_OK(procstart_decode(Second, bytes, &second, &error), error);
    ck_assert(second.w == 640 && second.h == 480 && second.at.x == 0 && second.d == NULL &&
              second.n == 0);
    g_bytes_unref(bytes);
}

TEST(unknown_keys_of_any_kind_are_skipped_with_their_values) {
    ASSERT_READS_AS(Point, "a2 6179 02 4178 01", "82 01 02");
    ASSERT_READS_AS(Point,
                    "a7 6161 a1 6178 82 f6 d903e7 40  6178 01  01 f7  20 f9 7e00  8100 00  60 bf "
                    "00 9f ff ff  6179 02",
                    "82 01 02");
    ASSERT_BAD(Point, "a3 6178 01 6179 02 6161 9a ffffffff", "Point is cut short");
}

typedef struct {
    int ab, AB, c;
} Cases;
PROCSTART_DEFINE_STRUCT(Cases, PROCSTART_FIELDS(Cases, ab, AB, c));

TEST(letter_case_counts_only_where_it_tells_members_apart) {
    ASSERT_READS_AS(Cases, "a3 624142 02 6143 03 626162 01", "83 01 02 03");
    ASSERT_BAD(Cases, "a3 624162 02 6143 03 626162 01", "Cases has the key \"Ab\"", "ab or AB");
}

TEST(a_missing_member_and_a_key_that_comes_twice_are_named_with_the_path) {
    ASSERT_BAD(Second, "a3 6168 01 6177 02 626174 a1 6178 03", "Second.at.y is missing",
               "PROCSTART_FIELD_OPTIONAL(Point, y)");
    ASSERT_BAD(Shape, "a1 6161 00", "Shape.kind is missing");
    ASSERT_BAD(First, "a4 636f6c64 6161 6177 01 6168 02 636f6c64 6162",
               "First.old is in its map twice");
    ASSERT_BAD(Point, "a3 6178 01 6179 02 6158 03", "Point.x is in its map twice");
    ASSERT_BAD(Point, "a5 6161 00 6178 01 6162 00 6179 02 4161 00",
               "Point has the key \"a\" twice");
    ASSERT_BAD(Point, "a4 21 00 6178 01 6179 02 3801 00", "Point has the key -2 twice");
    ASSERT_BAD(Point, "a2 6179 f6 6178 01", "Point.y is null");
}

TEST(null_and_undefined_stand_for_an_optional_member_that_is_absent) {
    ASSERT_READS_AS(Second, "a4 6168 01 6177 02 626174 f6 6164 f7", "84 01 820000 f6 02");
    ASSERT_BAD(Second, "a4 6168 01 6177 02 626174 f6 626174 f6", "Second.at is in its map twice");
    ASSERT_BAD(Second, "83 01 820000 f6", "has 3 items, where 4 belong");
}

typedef struct {
    char **a;
    int *b;
    int n;
} Columns;
PROCSTART_DEFINE_STRUCT(Columns, PROCSTART_FIELD_ARRAY(Columns, a, n, string),
                        PROCSTART_FIELD_ARRAY(Columns, b, n, int),
                        PROCSTART_FIELD_OPTIONAL(Columns, n));

TEST(arrays_that_share_a_count_agree_in_any_order) {
    ASSERT_READS_AS(Columns, "a2 6162 8107 6161 8160", "82 8160 d84e4407000000");
    ASSERT_READS_AS(Columns, "a0", "82 f6 f6");
    ASSERT_BAD(Columns, "a2 6162 8107 6161 826060", "Columns.a has 2 items, where 1 belong");
    ASSERT_BAD(Columns, "a2 6162 80 6161 8160", "Columns.b has 0 items, where 1 belong");
    ASSERT_BAD(Columns, "a1 6162 8107", "Columns.a has 0 items, where 1 belong");
}

typedef struct {
    Columns *rows;
    int n;
} Sheet;
PROCSTART_DEFINE_STRUCT(Sheet, PROCSTART_FIELD_ARRAY(Sheet, rows, n, Columns));

TEST(a_map_may_be_shorter_than_any_array_of_its_struct) {
    ASSERT_READS_AS(Sheet, "81 83 a0 a0 a0", "81 83 82f6f6 82f6f6 82f6f6");
}

typedef struct {
    char a, b;
} Lonely;
PROCSTART_DEFINE_STRUCT(Lonely, PROCSTART_FIELDS(Lonely, a), PROCSTART_FIELD_OPTIONAL(Lonely, b));

TEST(an_optional_member_needs_its_own_field) {
    ASSERT_REFUSED(Lonely, &(Lonely){0}, PROCSTART_ERROR_CONFIG,
                   "Lonely.b is optional, but has no field");
}

/* Comparing each key with those before it would take 20 billion steps. */
TEST(many_unknown_keys_and_deep_unknown_values_do_not_stall_the_decoder) {
    guint32 n = (guint32)test_scale(200000);
    guint32 n_pairs = GUINT32_TO_BE(n + 3);
    GString *data = g_string_append_len(g_string_new("\xba"), (char *)&n_pairs, 4);
    for (guint32 i = 0; i < n; i++)
        g_string_append_printf(data, "\x68%08x\x01", i);
    g_string_append(data, "\x60");
    for (guint32 i = 0; i < 2 * n; i++)
        g_string_append_c(data, i < n ? '\x9f' : '\xff');
    g_string_append(data, "\x61x\x01\x61y\x02");

    Point point;
    GError *error = NULL;
    GBytes *bytes = g_string_free_to_bytes(data);
    ASSERT_OK(procstart_decode(Point, bytes, &point, &error), error);
    ck_assert(point.x == 1 && point.y == 2);
    g_bytes_unref(bytes);
}
