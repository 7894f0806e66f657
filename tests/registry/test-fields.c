/* PROCSTART_FIELDS, and the tokens and field forms for what C programs and GLib have. */
#include "checks.h"
#include "record.h"

#include <string.h>

static void assert_is_record(GBytes *bytes, const Record *expected) {
    Record copy;
    GError *error = NULL;
    ASSERT_OK(procstart_decode(Record, bytes, &copy, &error), error);
    ck_assert_pstr_eq(record_compare(expected, &copy), NULL);
    procstart_clear(Record, &copy);
    g_bytes_unref(bytes);
}

TEST(generated_records_come_back_equal_in_both_forms) {
    for (int seed = 0; seed < 20 + test_scale(500); seed++) {
        Record value;
        record_generate(&value, seed);
        assert_is_record(procstart_encode(Record, &value, NULL), &value);
        assert_is_record(procstart_encode_named(Record, &value, NULL), &value);
        procstart_clear(Record, &value);
        ck_assert_pstr_eq(record_compare(&value, &(Record){0}), NULL);
    }
}

static void save(const char *name, GBytes *bytes) {
    ck_assert(g_file_set_contents(test_tmp_path(name), g_bytes_get_data(bytes, NULL),
                                  (gssize)g_bytes_get_size(bytes), NULL));
    g_bytes_unref(bytes);
}

TEST(cbor2_reads_and_writes_both_forms_of_a_record_with_its_cycles) {
    if (!g_file_test(PYTHON, G_FILE_TEST_IS_EXECUTABLE))
        SKIP("this platform has no Python");
    Record sample;
    record_make_sample(&sample);
    save("positional", procstart_encode(Record, &sample, NULL));
    save("named", procstart_encode_named(Record, &sample, NULL));
    test_run_free(ASSERT_SUCCEEDS(test_start(ARGV(PYTHON, INTEROP_RECORD, test_tmp_dir()), NULL)));
    for (char name[] = "theirs-0"; name[7] < '3'; name[7]++) {
        char *data;
        gsize size;
        ck_assert(g_file_get_contents(test_tmp_path(name), &data, &size, NULL));
        assert_is_record(g_bytes_new_take(data, size), &sample);
    }
    procstart_clear(Record, &sample);
}

/* Stored data depends on these bytes: they may never change. */
TEST(the_sample_record_has_these_bytes) {
    Record sample;
    record_make_sample(&sample);
    assert_bytes(
        PROCSTART_TYPE(Record), &sample,
        "9826 18e9 387f 18ff 39012b 19ffff 07 1a80000000 3a0001116f 1affffffff 3b7fffffffffffffff"
        "1bffffffffffffffff 1818 20 1a6553f100 1b0000010000000000 f5 01 01 fa3fc00000 "
        "fb3fb999999999999a"
        /* name, tags, code, limits, matrix, aliases */
        "646e616d65 82 6161 6162 64636f6465 d84f 50 feffffffffffffff 0300000000000000"
        "82 d856 5818 000000000000f03f 0000000000000040 0000000000000840"
        "d856 5818 0000000000001040 0000000000001440 0000000000001840 82 6178 62797a"
        /* bytes, text, when, failure */
        "420001 43610062 c0 7820 323030302d30312d3031 54 30303a30303a30312e353030303030 "
        "2b30313a3330"
        "83 72672d66696c652d6572726f722d717561726b 01 686120666f6c646572"
        /* cube, blob, pairs, names, history, samples */
        "82 81 d84d4401000200 81 d84d440300fcff 44626c6f62 82 f6 82636b657905 82 656669727374 f6"
        "81 82636f6c6420 d856 50 000000000000e03f 0000000000000040"
        /* edges, start */
        "81 82 d81c 84 01 636f6e65 d81c 84 02 f6 d81d00 f6 d81d01 d81d01 d81d01");
    procstart_clear(Record, &sample);
}

TEST(every_truncation_of_a_record_is_refused) {
    Record sample;
    record_make_sample(&sample);
    GBytes *forms[] = {procstart_encode(Record, &sample, NULL),
                       procstart_encode_named(Record, &sample, NULL)};
    for (gsize i = 0; i < G_N_ELEMENTS(forms); i++) {
        for (gsize size = 0; size < g_bytes_get_size(forms[i]); size++) {
            GError *error = decode_badly(PROCSTART_TYPE(Record),
                                         g_bytes_new(g_bytes_get_data(forms[i], NULL), size));
            ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "Record", "cut short");
        }
        g_bytes_unref(forms[i]);
    }
    procstart_clear(Record, &sample);
}

typedef struct {
    long values[1];
} Longs;
PROCSTART_DEFINE_STRUCT(Longs, PROCSTART_FIELD_FIXED(Longs, values, long));

TEST(the_integers_of_c_cross_by_value) {
    ASSERT_BYTES(uchar, "18 ff", 255);
    ASSERT_BYTES(short, "39 7fff", G_MINSHORT);
    ASSERT_BYTES(ushort, "19 ffff", G_MAXUSHORT);
    ASSERT_BYTES(long, "3a 7fffffff", G_MININT32);
    ASSERT_BYTES(ulong, "1a ffffffff", G_MAXUINT32);
    ASSERT_BYTES(llong, "3b 7fffffffffffffff", G_MININT64);
    ASSERT_BYTES(ullong, "1b ffffffffffffffff", G_MAXUINT64);
    ASSERT_BYTES(ssize, "20", -1);
    ASSERT_BYTES(Longs, "81 d84f 48 feffffffffffffff", {-2});
    ASSERT_BAD(short, "19 8000", "short is 32768", "range");
    ASSERT_BAD(ulong, "20", "ulong is -1");
    if (sizeof(long) == 4) {
        ASSERT_BAD(long, "1a 80000000", "long is 2147483648", "range");
        ASSERT_BAD(Longs, "81 d84f 48 0000008000000000", "Longs.values[0] is 2147483648");
    }
}

typedef struct {
    char magic[4];
} Header;
PROCSTART_DEFINE_STRUCT(Header, PROCSTART_FIELDS(Header, magic));
typedef Header RawHeader;
PROCSTART_DEFINE_STRUCT(RawHeader, PROCSTART_FIELD_FIXED(RawHeader, magic, char));

TEST(a_char_crosses_as_a_byte_whatever_its_sign) {
    ASSERT_BYTES(char, "18 e9", '\xe9');
    ASSERT_READS_AS(char, "36", "18 e9");
    ASSERT_BAD(char, "38 80", "is -129");
    ASSERT_BAD(char, "19 0100", "is 256");
}

TEST(the_advice_for_text_with_no_nul_works) {
    Header header = {{'R', 'I', 'F', '\xff'}};
    ASSERT_REFUSED(Header, &header, PROCSTART_ERROR_NOT_SENDABLE, "Header.magic has no NUL",
                   "PROCSTART_FIELD_FIXED and the token char");
    assert_bytes(PROCSTART_TYPE(RawHeader), &header, "81 d840 44 524946ff");
    ASSERT_READS_AS(RawHeader, "81 64 52494646", "81 d840 44 52494646");
}

typedef struct {
    gboolean on;
    const volatile int level;
    const char *name;
    const char *const *words;
    const guint8 key[2];
    int one[1];
    Colour colour;
    struct {
        short depth;
    } inner;
} Qualified;
PROCSTART_DEFINE_STRUCT(Qualified, PROCSTART_FIELDS(Qualified, on, level, name, words),
                        PROCSTART_FIELDS(Qualified, key, one, colour, inner.depth));

TEST(fields_sees_through_qualifiers_and_reads_true_for_a_gboolean) {
    const char *ours = "88 01 02 6161 816162 d840420304 d84e4405000000 01 06";
    ASSERT_BYTES(Qualified, ours, TRUE, 2, "a", ARGV("b"), {3, 4}, {5}, COLOUR_GREEN, {6});
    ASSERT_READS_AS(Qualified, "88 f5 02 6161 816162 820304 8105 01 06", ours);
    ASSERT_BAD(Qualified, "88 f5 02 6161 816162 820304 8105 01 f5",
               "Qualified.inner.depth is a boolean");
    ASSERT_BAD(int, "f5", "where a number belongs");
}

typedef struct {
    Pair grid[2][1];
    guint8 space[1][2][1][2];
} Grids;
PROCSTART_DEFINE_STRUCT(Grids, PROCSTART_FIELD_FIXED(Grids, grid, Pair),
                        PROCSTART_FIELD_FIXED(Grids, space, uint8));

TEST(an_array_of_several_dimensions_is_an_array_of_its_rows) {
    ASSERT_BYTES(Grids, "82 82 81 82616101 81 82f602 81 82 81 d840420102 81 d840420304",
                 {{{"a", 1}}, {{NULL, 2}}}, {{{{1, 2}}, {{3, 4}}}});
    ASSERT_BAD(Grids, "82 82 81 82616101 81 82f6f6 81 82 81 820102 81 820304",
               "Grids.grid[1][0].value is null");
    ASSERT_BAD(Grids, "82 82 81 82616101 81 82f602 81 82 81 820102 81 83030405",
               "Grids.space[0][1][0] has 3 items, where 2 belong");
}

typedef struct {
    const char *data;
    guint8 size;
} Blob;
PROCSTART_DEFINE_STRUCT(Blob, PROCSTART_FIELD_BLOB(Blob, data, size));

TEST(a_blob_is_a_byte_string_whose_size_must_fit) {
    ASSERT_BYTES(Blob, "81 43 6100ff", "a\0\xff", 3);
    ASSERT_BYTES(Blob, "81 f6", NULL, 0);
    ASSERT_READS_AS(Blob, "81 40", "81 f6");
    ASSERT_READS_AS(Blob, "81 62 6162", "81 42 6162");
    ASSERT_READS_AS(Blob, "81 82 01 02", "81 42 0102");
    ASSERT_REFUSED(Blob, (&(Blob){NULL, 2}), PROCSTART_ERROR_NOT_SENDABLE, "Blob.data is NULL",
                   "size, is 2");
    guint8 large[4 + 256] = {0x81, 0x59, 1, 0};
    GError *error = decode_badly(PROCSTART_TYPE(Blob), g_bytes_new(large, sizeof large));
    ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "Blob.data has 256 items");
}

typedef struct {
    GList *list;
    GArray *pairs;
    GArray *words;
} Holders;
PROCSTART_DEFINE_STRUCT(Holders, PROCSTART_FIELD_LIST(Holders, list, Pair),
                        PROCSTART_FIELD_GARRAY(Holders, pairs, Pair),
                        PROCSTART_FIELD_GARRAY(Holders, words, string));

TEST(a_decoded_garray_frees_its_elements_and_may_outlive_its_value) {
    Holders value;
    GBytes *bytes = from_hex("83 80 82 82616101 82616202 81 6163");
    ck_assert(procstart_decode(Holders, bytes, &value, NULL));
    GArray *pairs = g_array_ref(value.pairs);
    ck_assert_str_eq(g_array_index(value.words, char *, 0), "c");
    procstart_clear(Holders, &value);
    g_array_remove_index(pairs, 0);
    ck_assert_str_eq(g_array_index(pairs, Pair, 0).key, "b");
    g_array_unref(pairs);
    g_bytes_unref(bytes);
    ASSERT_READS_AS(Holders, "83 f6 80 f6", "83 80 80 f6");
    ASSERT_BAD(Holders, "83 82 82616101 826162f6 f6 f6", "Holders.list[1].value is null");
    ASSERT_BAD(Holders, "83 80 82 82616101 826162f6 f6", "Holders.pairs[1].value is null");
}

typedef struct {
    GArray *files;
} Files;
PROCSTART_DEFINE_STRUCT(Files, PROCSTART_FIELD_GARRAY(Files, files, handle));

TEST(a_garray_of_another_type_and_a_list_with_no_end_are_refused) {
    Holders value = {.pairs = g_array_new(FALSE, FALSE, 1)};
    ASSERT_REFUSED(Holders, &value, PROCSTART_ERROR_NOT_SENDABLE, "Holders.pairs", "have 1 bytes");
    GList links[3] = {{.next = &links[1]}, {.next = &links[2]}, {.next = &links[1]}};
    value.list = links;
    ASSERT_REFUSED(Holders, &value, PROCSTART_ERROR_NOT_SENDABLE, "Holders.list", "circle");
    procstart_clear(Holders, &value);
    ASSERT_REFUSED(Files, &(Files){0}, PROCSTART_ERROR_CONFIG, "Files.files",
                   "PROCSTART_FIELD_PTR_ARRAY");
}

TEST(a_gstring_holds_any_bytes) {
    ASSERT_READS_AS(gstring, "62 c3a9", "62 c3a9");
    ASSERT_READS_AS(gstring, "63 6100 62", "43 6100 62");
    ASSERT_READS_AS(gstring, "41 ff", "41 ff");
    ASSERT_READS_AS(gstring, "60", "60");
    ASSERT_BYTES(gstring, "f6", NULL);
    ASSERT_BAD(gstring, "63 6100ff", "not UTF-8");
}

TEST(an_error_keeps_its_domain_code_and_message) {
    GError *original =
        g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_DIED, "not UTF-8: \xff");
    GError *copy;
    GBytes *bytes = procstart_encode(error, &original, NULL);
    ck_assert(procstart_decode(error, bytes, &copy, NULL));
    ASSERT_ERROR(&copy, PROCSTART_ERROR_DIED, "not UTF-8: \xff");
    procstart_clear(error, &original);
    g_bytes_unref(bytes);
    ASSERT_READS_AS(error, "83 63 6e6577 20 60", "83 63 6e6577 20 60");
    ASSERT_BAD(error, "83 f6 00 60", "where a string belongs");
    ASSERT_REFUSED(error, &(GError *){&(GError){0}}, PROCSTART_ERROR_NOT_SENDABLE, "no domain");
}

static void assert_time_crosses(GDateTime *time) {
    GDateTime *copy;
    GError *error = NULL;
    GBytes *bytes = procstart_encode(datetime, &time, NULL);
    if (!procstart_decode(datetime, bytes, &copy, &error) || !g_date_time_equal(time, copy) ||
        g_date_time_get_utc_offset(time) != g_date_time_get_utc_offset(copy))
        ck_abort_msg("%s changed", g_date_time_format_iso8601(time));
    g_date_time_unref(time);
    g_date_time_unref(copy);
    g_bytes_unref(bytes);
}

TEST(a_time_keeps_every_microsecond_and_any_offset_in_any_year) {
    static const gint32 offsets[] = {0, 3600, -12 * 3600, 14 * 3600, 20700, 561, -1, 86399, -86400};
    for (gsize i = 0; i < G_N_ELEMENTS(offsets); i++) {
        GTimeZone *zone = g_time_zone_new_offset(offsets[i]);
        assert_time_crosses(g_date_time_new(zone, 1, 1, 1, 0, 0, 0));
        assert_time_crosses(g_date_time_new(zone, 9999, 12, 31, 23, 59, 59.9999995));
        g_time_zone_unref(zone);
    }
    GDateTime *start = g_date_time_new_utc(1969, 12, 31, 23, 59, 59);
    for (gint64 step = 0; step < G_USEC_PER_SEC; step += 97 * (gint64)test_slowdown())
        assert_time_crosses(g_date_time_add(start, step));
    g_date_time_unref(start);
    assert_time_crosses(g_date_time_new_now_local());
}

TEST(a_variant_is_not_refused_for_data_that_looks_like_a_long_type) {
    char *members = g_strnfill(300, 'i');
    char *text = g_strdup_printf("(%s)", members);
    GVariant *value =
        g_variant_ref_sink(g_variant_new_parsed("{'a': <%s>, 'b': <[<%^ay>]>}", text, text));
    GVariant *copy = NULL;
    GError *error = NULL;
    GBytes *bytes = procstart_encode(variant, &value, &error);
    ASSERT_OK(bytes && procstart_decode(variant, bytes, &copy, &error), error);
    ck_assert(g_variant_equal(value, copy));
    g_variant_unref(value);
    g_variant_unref(copy);
    g_bytes_unref(bytes);
    g_free(text);
    g_free(members);
}

TEST(a_compound_literal_with_commas_is_one_argument) {
    GBytes *bytes = procstart_encode(Point, &(Point){1, 2}, NULL);
    GBytes *expected = from_hex("82 01 02");
    ck_assert(g_bytes_equal(bytes, expected));
    g_bytes_unref(bytes);
    g_bytes_unref(expected);
}
