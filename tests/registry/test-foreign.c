/* CBOR as other encoders write it. */
#include "checks.h"

#include <string.h>

typedef struct {
    gint32 id;
    double weight;
    char *name;
    double *samples;
    gsize n;
} Reading;
PROCSTART_DEFINE_STRUCT(Reading, PROCSTART_FIELDS(Reading, id, weight, name),
                        PROCSTART_FIELD_ARRAY(Reading, samples, n, double));

typedef struct {
    GHashTable *table;
    float floats[2];
} Mixed;
PROCSTART_DEFINE_STRUCT(Mixed, PROCSTART_FIELD_TABLE(Mixed, table, strv),
                        PROCSTART_FIELDS(Mixed, floats));

#define ZEROS "d855 48 0000000000000000"

TEST(one_record_reads_the_same_from_six_encoders) {
    /* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
    static const char *const written[] = {
        /* cbor2, default dict */
        "a46269641a0001e24066776569676874fb3fb999999999999a646e616d656568656c6c6f6773616d706c6573"
        "83fb3fe0000000000000fb3ff199999999999afb4000000000000000",
        /* cbor2, namedtuple; libcbor, definite array; fxamacker, toarray */
        "841a0001e240fb3fb999999999999a6568656c6c6f83fb3fe0000000000000fb3ff199999999999afb400000"
        "0000000000",
        /* cbor2, tuple, canonical (half floats); fxamacker, toarray, CoreDet (half floats) */
        "841a0001e240fb3fb999999999999a6568656c6c6f83f93800fb3ff199999999999af94000",
        /* cbor2, tuple + tag 55799 */
        "d9d9f7841a0001e240fb3fb999999999999a6568656c6c6f83fb3fe0000000000000fb3ff199999999999afb"
        "4000000000000000",
        /* cbor2, tuple, value_sharing */
        "d81c841a0001e240fb3fb999999999999a6568656c6c6fd81c83fb3fe0000000000000fb3ff199999999999a"
        "fb4000000000000000",
        /* npm cbor, default object */
        "a46269641a0001e24066776569676874fb3fb999999999999a646e616d656568656c6c6f6773616d706c6573"
        "83fa3f000000fb3ff199999999999a02",
        /* npm cbor, array */
        "841a0001e240fb3fb999999999999a6568656c6c6f83fa3f000000fb3ff199999999999a02",
        /* npm cbor, array with Float64Array */
        "841a0001e240fb3fb999999999999a6568656c6c6fd8565818000000000000e03f9a9999999999f13f000000"
        "0000000040",
        /* npm cbor, array, canonical */
        "841a0001e240fb3fb999999999999a6568656c6c6f83f93800fb3ff199999999999a02",
        /* libcbor, indefinite array; Jackson, Shape.ARRAY */
        "9f1a0001e240fb3fb999999999999a6568656c6c6f9ffb3fe0000000000000fb3ff199999999999afb400000"
        "0000000000ffff",
        /* fxamacker, default struct */
        "a46249641a0001e24066576569676874fb3fb999999999999a644e616d656568656c6c6f6753616d706c6573"
        "83fb3fe0000000000000fb3ff199999999999afb4000000000000000",
        /* Jackson, default POJO */
        "bf6269641a0001e24066776569676874fb3fb999999999999a646e616d656568656c6c6f6773616d706c6573"
        "9ffb3fe0000000000000fb3ff199999999999afb4000000000000000ffff",
    };
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    for (gsize i = 0; i < G_N_ELEMENTS(written); i++)
        ASSERT_READS_AS(Reading, written[i],
                        "84 1a0001e240 fb3fb999999999999a 6568656c6c6f"
                        "d856 5818 000000000000e03f 9a9999999999f13f 0000000000000040");
}

TEST(every_length_may_be_indefinite) {
    ASSERT_READS_AS(Point, "9f 01 02 ff", "82 01 02");
    ASSERT_READS_AS(Point, "bf 7f 6178 60 ff 01 6179 c2 5f 4101 4100 ff ff", "82 01 190100");
    ASSERT_READS_AS(string, "7f 6161 626263 ff", "63 616263");
    ASSERT_READS_AS(string, "7f ff", "60");
    ASSERT_READS_AS(bytes, "5f 41ff 4100 ff", "42 ff00");
    ASSERT_READS_AS(Hook, "7f 627477 63696365 ff", "65 7477696365");
    ASSERT_READS_AS(Shape, "81 9f 03 9f 01 02 ff ff", "81 82 03 820102");
    ASSERT_READS_AS(variant, "9f 6179 5f 4107 ff ff", "82 6179 4107");
    ASSERT_READS_AS(Mixed,
                    "82 bf 6161 9f ff 6162 82 7f ff 6163 ff d855 5f 43000000 450000000000 ff",
                    "82 a2 6161 80 6162 82 60 6163" ZEROS);
}

TEST(an_indefinite_length_must_be_well_formed) {
    ASSERT_BAD(Point, "9f 01 02", "cut short");
    ASSERT_BAD(Point, "9f 01 02 03 ff", "has 3 items");
    ASSERT_BAD(Point, "9f 01 02 ff ff", "0xff");
    ASSERT_BAD(Point, "9f 01 02 ff 00", "followed by 1 more");
    ASSERT_BAD(Point, "bf 6178 ff", "not well-formed");
    ASSERT_BAD(Point, "9f 01 82 02 ff", "not well-formed");
    ASSERT_BAD(Point, "9f 01 c2 ff", "not well-formed");
    ASSERT_BAD(Point, "9f 01 bb ffffffffffffffff 00 ff", "not well-formed");
    ASSERT_BAD(string, "7f 4161 ff", "chunk of another kind");
    ASSERT_BAD(string, "7f 7f ff ff", "not well-formed");
    ASSERT_BAD(string, "7f 7b ffffffffffffffff", "cut short");
    ASSERT_BAD(int, "1f", "0x1f");
}

TEST(tags_that_change_no_meaning_are_passed_over) {
    ASSERT_READS_AS(int, "d9d9f7 05", "05");
    ASSERT_READS_AS(string, "d9d9f7 f6", "f6");
    ASSERT_READS_AS(Point, "d9d9f7 d90103 a2 6178 d9d9f7 01 6179 02", "82 01 02");
    ASSERT_READS_AS(Mixed, "d81c 82 d90103 a1 6161 d81c 81 6162 d81c 82 00 00",
                    "82 a1 6161 81 6162" ZEROS);
}

TEST(an_unknown_tag_is_refused_by_its_number) {
    ASSERT_BAD(Point, "d9 03e7 82 01 02", "Point is a tagged item (tag 999)");
    ASSERT_BAD(Point, "82 01 c4 82 21 01", "Point.y is a tagged item (tag 4)");
    ASSERT_BAD(Point, "d90103 82 01 02", "tag 259");
    ASSERT_BAD(Point, "a1 d819 00 01", "tag 25");
    ASSERT_BAD(string, "d820 6161", "tag 32");
    ASSERT_BAD(strv, "d90102 80", "tag 258");
    ASSERT_BAD(bytes, "d818 40", "tag 24");
    ASSERT_BAD(datetime, "d903e9 a0", "tag 1001");
    ASSERT_BAD(Mixed, "82 a2 6161 d81c 80 6162 d81d 00" ZEROS, "Mixed.table[\"b\"]", "tag 29",
               "repeat the value");
}

TEST(bytes_may_be_an_array_of_small_numbers) {
    ASSERT_READS_AS(bytes, "82 01 18ff", "42 01ff");
    ASSERT_READS_AS(bytes, "80", "40");
    ASSERT_READS_AS(bytes, "d840 42 01ff", "42 01ff");
    ASSERT_READS_AS(bytes, "d844 42 01ff", "42 01ff");
    ASSERT_READS_AS(bytes, "d845 44 0100 ff00", "42 01ff");
    ASSERT_BAD(bytes, "82 01 190100", "is 256");
    ASSERT_BAD(bytes, "d848 42 01ff", "bytes[1] is -1");
}

TEST(a_bare_byte_string_is_no_array_of_floats) {
    ASSERT_BAD(Mixed, "82 f6 42 0102", "Mixed.floats is a bare byte string", "width", "tag 85");
    ASSERT_BAD(Reading, "84 00 00 60 48 000000000000f03f", "Reading.samples is a bare byte string",
               "tag 86");
}

/* Takes the bytes. */
static void assert_time(GBytes *bytes, const char *expected) {
    GDateTime *time;
    GError *error = NULL;
    ASSERT_OK(procstart_decode(datetime, bytes, &time, &error), error);
    char *text = g_date_time_format(time, "%F %T.%f %:z");
    ck_assert_str_eq(text, expected);
    g_free(text);
    g_date_time_unref(time);
    g_bytes_unref(bytes);
}

static GBytes *tag_text(const char *tag, const char *text) {
    return g_string_free_to_bytes(g_string_append(
        g_string_append_c(g_string_append_c(g_string_new(tag), 0x78), (char)strlen(text)), text));
}

TEST(a_time_may_have_any_of_the_date_tags) {
    assert_time(tag_text("\xc0", "2013-03-21T20:04:00Z"), "2013-03-21 20:04:00.000000 +00:00");
    assert_time(tag_text("\xc0", "2013-03-21t20:04:00.123456789z"),
                "2013-03-21 20:04:00.123456 +00:00");
    assert_time(tag_text("", "2013-03-21 20:04:00.5-0330"), "2013-03-21 20:04:00.500000 -03:30");
    assert_time(tag_text("\xd9\x03\xec", "1940-10-09"), "1940-10-09 00:00:00.000000 +00:00");
    assert_time(from_hex("c1 1a514b67b0"), "2013-03-21 20:04:00.000000 +00:00");
    assert_time(from_hex("c1 fb41d452d9ec200000"), "2013-03-21 20:04:00.500000 +00:00");
    assert_time(from_hex("c1 f9 be00"), "1969-12-31 23:59:58.500000 +00:00");
    assert_time(from_hex("d864 3929b3"), "1940-10-09 00:00:00.000000 +00:00");
}

TEST(a_time_that_is_ambiguous_or_out_of_range_is_refused) {
    const char *const *text =
        ARGV("2013-03-21T20:04:00", "2013-02-30T20:04:00Z", "0000-01-01T00:00:00Z",
             "2013-03-21T20:04:00Europe", "2013-03-21T20:04:00+99:99", "");
    for (; *text != NULL; text++) {
        GError *error = decode_badly(PROCSTART_TYPE(datetime), tag_text("\xc0", *text));
        ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE, "is no time", "offset");
    }
    ASSERT_BAD(datetime, "1a514b67b0", "bare number", "tag 1");
    ASSERT_BAD(datetime, "c1 1b0000003afff44180", "is no time");
    ASSERT_BAD(datetime, "c1 f9 7e00", "is no time");
    ASSERT_BAD(datetime, "c0 00", "where a string belongs");
}
