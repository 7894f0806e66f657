/* OpenMP's cases, and the plain loop. Items are all alike, so each thread takes one half. */
#include "work.h"

static void map(void) {
#pragma omp parallel for schedule(static) num_threads(N_WORKERS)
    for (size_t i = 0; i < bench_size; i++)
        work_results[i] = work_apply(work_items[i]);
    work_check_map();
}

static void map_mixing(int rounds, int n_threads) {
#pragma omp parallel for schedule(static) num_threads(n_threads)
    for (size_t i = 0; i < bench_size; i++)
        work_results[i] = work_mix(work_items[i], rounds);
    work_check_mixed();
}

static void map_short(void) {
    map_mixing(SHORT_ROUNDS, N_WORKERS);
}

static void map_long(void) {
    map_mixing(LONG_ROUNDS, N_WORKERS);
}

static void loop_short(void) {
    map_mixing(SHORT_ROUNDS, 1);
}

static void loop_long(void) {
    map_mixing(LONG_ROUNDS, 1);
}

int main(int argc, char **argv) {
    static const Case cases[] = {
        {"map", .run = map, .prepare = work_prepare_map},
        {"map-short", .run = map_short, .prepare = work_prepare_short},
        {"map-long", .run = map_long, .prepare = work_prepare_long},
        {"loop-short", .run = loop_short, .prepare = work_prepare_short},
        {"loop-long", .run = loop_long, .prepare = work_prepare_long},
        {0},
    };
    return bench_main(argc, argv, cases, NULL);
}
