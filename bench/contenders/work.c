#include "work.h"

#include <stdlib.h>
#include <string.h>

int64_t *work_items;
int64_t *work_results;

const Record work_record = {
    123456,
    0.1,
    "twenty characters ok",
    {0.1, 1.1, 2.1, 3.1, 4.1, 5.1, 6.1, 7.1, 8.1, 9.1, 10.1, 11.1, 12.1, 13.1, 14.1, 15.1},
};

int64_t work_apply(int64_t value) {
    return 2 * value + 1;
}

int64_t work_next_argument(void) {
    static int64_t count;
    return count++ % 100; /* BoxFort's result has to fit an exit code */
}

void work_prepare_map(void) {
    work_items = calloc(bench_size, sizeof(int64_t));
    work_results = calloc(bench_size, sizeof(int64_t));
    CHECK(work_items && work_results);
    for (size_t i = 0; i < bench_size; i++)
        work_items[i] = (int64_t)i;
}

void work_check_map(void) {
    for (size_t i = 0; i < bench_size; i++) {
        CHECK(work_results[i] == work_apply(work_items[i]));
        work_results[i] = 0;
    }
}

int64_t work_mix(int64_t value, int rounds) {
    uint64_t bits = (uint64_t)value;
    for (int i = 0; i < rounds; i++)
        bits = (bits ^ bits >> 29) * 0x9E3779B97F4A7C15U;
    return (int64_t)bits;
}

static int64_t *mixed;

static void prepare_mixed(int rounds) {
    work_prepare_map();
    mixed = calloc(bench_size, sizeof *mixed);
    CHECK(mixed != NULL);
    for (size_t i = 0; i < bench_size; i++)
        mixed[i] = work_mix(work_items[i], rounds);
}

void work_prepare_short(void) {
    prepare_mixed(SHORT_ROUNDS);
}

void work_prepare_long(void) {
    prepare_mixed(LONG_ROUNDS);
}

void work_check_mixed(void) {
    for (size_t i = 0; i < bench_size; i++) {
        CHECK(work_results[i] == mixed[i]);
        work_results[i] = 0;
    }
}

size_t work_count_numbers(void) {
    return bench_size / sizeof(uint64_t);
}

uint64_t *work_new_numbers(void) {
    uint64_t *numbers = malloc(bench_size);
    CHECK(numbers != NULL);
    work_fill_numbers(numbers);
    return numbers;
}

void work_fill_numbers(uint64_t *numbers) {
    for (size_t i = 0, n = work_count_numbers(); i < n; i++)
        numbers[i] = i;
}

uint64_t work_sum(const uint64_t *numbers, size_t n) {
    uint64_t sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += numbers[i];
    return sum;
}

void work_check_sum(uint64_t sum) {
    uint64_t n = work_count_numbers();
    CHECK(sum == n * (n - 1) / 2);
}

void work_check_record(const Record *record) {
    CHECK(record->id == work_record.id && record->weight == work_record.weight);
    CHECK(strcmp(record->name, work_record.name) == 0);
    CHECK(memcmp((const char *)record->samples, (const char *)work_record.samples,
                 sizeof record->samples) == 0);
}
