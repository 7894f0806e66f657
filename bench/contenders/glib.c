/* The peers in GLib itself: g_spawn_sync, GThreadPool and GVariant. */
#include <string.h>
#include <unistd.h>

#include <glib.h>

#include "floor.h"

static void spawn_with(GSpawnFlags flags) {
    int status = -1;
    CHECK(g_spawn_sync(NULL, (char *[]){TRUE_PROGRAM, NULL}, NULL, flags, NULL, NULL, NULL, NULL,
                       &status, NULL));
    CHECK(status == 0);
}

static void spawn(void) {
    spawn_with(G_SPAWN_DEFAULT);
}

/* This lets GLib use posix_spawn, and gives the child every inheritable descriptor. */
static void spawn_leaving_descriptors(void) {
    spawn_with(G_SPAWN_LEAVE_DESCRIPTORS_OPEN);
}

static void apply(gpointer data, gpointer unused) {
    (void)unused;
    const int64_t *item = data;
    work_results[item - work_items] = work_apply(*item);
}

static void map_in_threads(void) {
    GThreadPool *pool = g_thread_pool_new(apply, NULL, N_WORKERS, FALSE, NULL);
    for (gsize i = 0; i < bench_size; i++)
        CHECK(g_thread_pool_push(pool, &work_items[i], NULL));
    g_thread_pool_free(pool, FALSE, TRUE);
    work_check_map();
}

static GBytes *encode(const Record *record) {
    GVariant *samples = g_variant_new_fixed_array(G_VARIANT_TYPE_DOUBLE, record->samples,
                                                  G_N_ELEMENTS(record->samples), sizeof(double));
    GVariant *value = g_variant_new("(ids@ad)", record->id, record->weight, record->name, samples);
    GBytes *bytes = g_variant_get_data_as_bytes(value);
    g_variant_unref(value);
    return bytes;
}

static void decode(GBytes *bytes, Record *record) {
    GVariant *value = g_variant_new_from_bytes(G_VARIANT_TYPE("(idsad)"), bytes, FALSE);
    GVariant *samples = NULL;
    gsize n = 0;
    g_variant_get(value, "(ids@ad)", &record->id, &record->weight, &record->name, &samples);
    const double *numbers = g_variant_get_fixed_array(samples, &n, sizeof(double));
    CHECK(n == G_N_ELEMENTS(record->samples));
    memcpy(record->samples, numbers, sizeof record->samples);
    g_variant_unref(samples);
    g_variant_unref(value);
}

static void code_records(void) {
    for (gsize i = 0; i < bench_size; i++) {
        Record record;
        GBytes *bytes = encode(&work_record);
        decode(bytes, &record);
        work_check_record(&record);
        g_free(record.name);
        g_bytes_unref(bytes);
    }
}

static double weigh_self(void) {
    return bench_private_memory(getpid());
}

static const Case cases[] = {
    {"true", .run = spawn},
    {"true-leaving-descriptors", .run = spawn_leaving_descriptors},
    {"map", .run = map_in_threads, .prepare = work_prepare_map},
    {"codec", .run = code_records},
    {"idle-memory", .measure = weigh_self},
    {0},
};

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], BARE_START) == 0)
        return 0;
    return bench_main(argc, argv, cases, NULL);
}
