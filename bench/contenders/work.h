/* The work that every contender does, and the checks of its results. */
#ifndef BENCH_WORK_H
#define BENCH_WORK_H

#include "harness.h"

#define N_WORKERS 2
#define TRUE_PROGRAM "/bin/true"

/* The function that is called, and a new argument for it each time. */
int64_t work_apply(int64_t value);
int64_t work_next_argument(void);

/* The arrays of a map over bench_size items. The check also wipes the results. */
extern int64_t *work_items;
extern int64_t *work_results;
void work_prepare_map(void);
void work_check_map(void);

/* Items that compute, for about 100 ns or 1 µs on a core of 3 GHz. Each preparation includes that
 * of the map. */
#define SHORT_ROUNDS 64
#define LONG_ROUNDS 640
int64_t work_mix(int64_t value, int rounds);
void work_prepare_short(void);
void work_prepare_long(void);
void work_check_mixed(void);

/* The large argument: the numbers from 0, in bench_size bytes. */
size_t work_count_numbers(void);
uint64_t *work_new_numbers(void);
void work_fill_numbers(uint64_t *numbers);
uint64_t work_sum(const uint64_t *numbers, size_t n);
void work_check_sum(uint64_t sum);

typedef struct {
    int32_t id;
    double weight;
    char *name;
    double samples[16];
} Record;
extern const Record work_record;
void work_check_record(const Record *record);

#endif
