/* A decode that runs out of memory gives an error, whichever allocation it is that fails. */
#include "checks.h"
#include "record.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MIB ((gsize)1 << 20)

#define DEFINE_ARRAY(S, T)                                                                         \
    typedef struct {                                                                               \
        procstart__c_##T *m;                                                                       \
        gsize n;                                                                                   \
    } S; /* NOLINT(bugprone-macro-parentheses) */                                                  \
    PROCSTART_DEFINE_STRUCT(S, PROCSTART_FIELD_ARRAY(S, m, n, T))

typedef struct {
    GList *list;
    GArray *array;
    GPtrArray *pointers;
    GHashTable *table;
} Bag;
PROCSTART_DEFINE_STRUCT(Bag, PROCSTART_FIELD_LIST(Bag, list, string),
                        PROCSTART_FIELD_GARRAY(Bag, array, string),
                        PROCSTART_FIELD_PTR_ARRAY(Bag, pointers, string),
                        PROCSTART_FIELD_TABLE(Bag, table, string));

DEFINE_ARRAY(Pairs, Pair);
DEFINE_ARRAY(Edges, Edge);
DEFINE_ARRAY(Bags, Bag);
DEFINE_ARRAY(ManyBytes, bytes);
DEFINE_ARRAY(Variants, variant);
DEFINE_ARRAY(Strings, gstring);
DEFINE_ARRAY(Times, datetime);
DEFINE_ARRAY(Errors, error);
DEFINE_ARRAY(Buffers, Buffer);

typedef struct {
    const ProcstartType *(*type)(void);
    const char *before; /* and then the count of items in 4 bytes, if it ends in 9a */
    const char *item;
    const char *after;
    guint32 count;
} Flood;

#define FLOOD(T, ...)                                                                              \
    { procstart__type_##T, __VA_ARGS__ }

static const Flood floods[] = {
    FLOOD(strv, "9a", "60", "", 1000000),
    FLOOD(strv, "9f", "7fff", "ff", 1000000),
    FLOOD(Node, "", "8200", "f6", 900000),
    FLOOD(Vertex, "", "d81c 84 00 f6 f6", "f6", 500000),
    FLOOD(Pairs, "81 9a", "82 60 00", "", 700000),
    FLOOD(Pairs, "81 9a", "a2 636b6579 60 6576616c7565 00", "", 700000),
    FLOOD(Edges, "81 9a", "82 d81c 840060f6f6 f6", "", 300000),
    FLOOD(Bag, "84 9a", "f6", "f6 f6 f6", 2000000),
    FLOOD(Bag, "84 f6 9a", "60", "f6 f6", 700000),
    FLOOD(Bag, "84 f6 f6 9a", "60", "f6", 700000),
    FLOOD(Bags, "81 9a", "84 8160 80 80 a16060", "", 100000),
    FLOOD(ManyBytes, "81 9a", "40", "", 500000),
    FLOOD(Variants, "81 9a", "82 6179 4100", "", 300000),
    FLOOD(Strings, "81 9a", "60", "", 700000),
    FLOOD(Times, "81 9a", "c1 00", "", 800000),
    FLOOD(Errors, "81 9a", "83 6161 00 60", "", 700000),
    FLOOD(Buffers, "81 9a", "40", "", 700000),
};

static void append_hex(GByteArray *bytes, const char *hex, guint32 times) {
    GBytes *part = from_hex(hex);
    for (guint32 i = 0; i < times; i++)
        g_byte_array_append(bytes, g_bytes_get_data(part, NULL), (guint)g_bytes_get_size(part));
    g_bytes_unref(part);
}

static GBytes *make_bytes(const Flood *flood) {
    GByteArray *bytes = g_byte_array_new();
    guint32 count = GUINT32_TO_BE(flood->count);
    append_hex(bytes, flood->before, 1);
    if (g_str_has_suffix(flood->before, "9a"))
        g_byte_array_append(bytes, (const guint8 *)&count, sizeof count);
    append_hex(bytes, flood->item, flood->count);
    append_hex(bytes, flood->after, 1);
    return g_byte_array_free_to_bytes(bytes);
}

static void allow_only(gsize more) {
    char *pages;
    struct rlimit limit;
    ck_assert(g_file_get_contents("/proc/self/statm", &pages, NULL, NULL));
    ck_assert_int_eq(getrlimit(RLIMIT_AS, &limit), 0);
    limit.rlim_cur = g_ascii_strtoull(pages, NULL, 10) * (guint64)getpagesize() + more;
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &limit), 0);
    g_free(pages);
}

/* Each flood has a process of its own, since freed memory stays in the address space. */
SCENARIO(decode_a_flood) {
    const Flood *flood = &floods[g_ascii_strtoull(g_getenv("FLOOD"), NULL, 10)];
    GBytes *bytes = make_bytes(flood);
    allow_only(g_ascii_strtoull(g_getenv("ROOM"), NULL, 10) * MIB);
    GError *error = decode_badly(flood->type(), bytes);
    ASSERT_ERROR(&error, PROCSTART_ERROR_TOO_LARGE, "more memory than there is");
}

static void run_floods(int first_room, int last_room) {
    if (test_slowdown() > 1 || sizeof(gpointer) < 8)
        SKIP("this needs a limit on the address space, and blocks of their usual size");
    for (gsize i = 0; i < G_N_ELEMENTS(floods); i++) {
        for (int room = first_room; room <= last_room; room++) {
            char *flood = g_strdup_printf("FLOOD=%" G_GSIZE_FORMAT, i);
            char *megabytes = g_strdup_printf("ROOM=%d", room);
            ASSERT_SCENARIO(decode_a_flood, flood, megabytes);
            g_free(flood);
            g_free(megabytes);
        }
    }
}

TEST_WITH_TIMEOUT(running_out_of_memory_in_a_decode_is_too_large, 120) {
    run_floods(16, 16);
}

SLOW_TEST(running_out_of_memory_is_too_large_wherever_it_happens) {
    run_floods(2, 20);
}
