/* The same work in bare MPI: rank 0 sends batches, and rank 1 answers them. Both spin in MPI's
 * blocking calls during a turn. Between turns rank 1 naps, or it would slow the other contenders.
 */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

#include "warm.h"
#include "work.h"

#define BATCH 16384

enum {
    TAG_ITEMS,
    TAG_NUMBERS,
    TAG_NAP,
    TAG_END
};

static uint64_t *numbers;

static void nap_until_a_message_comes(void) {
    for (int has_come = 0; !has_come; usleep(has_come ? 0 : 10000))
        MPI_Iprobe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
}

static void serve(size_t size) {
    int capacity = (int)(size / sizeof(int64_t) > BATCH ? size / sizeof(int64_t) : BATCH);
    int64_t *values = calloc((size_t)capacity, sizeof *values);
    CHECK(values != NULL);
    for (MPI_Status status = {.MPI_TAG = TAG_NAP}; status.MPI_TAG != TAG_END;) {
        int n = 0;
        if (status.MPI_TAG == TAG_NAP)
            nap_until_a_message_comes();
        MPI_Recv(values, capacity, MPI_INT64_T, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_INT64_T, &n);
        if (status.MPI_TAG == TAG_NUMBERS) {
            uint64_t sum = work_sum((const uint64_t *)values, (size_t)n);
            MPI_Send(&sum, 1, MPI_UINT64_T, 0, TAG_NUMBERS, MPI_COMM_WORLD);
        } else if (status.MPI_TAG == TAG_ITEMS) {
            for (int i = 0; i < n; i++)
                values[i] = work_apply(values[i]);
            MPI_Send(values, n, MPI_INT64_T, 0, TAG_ITEMS, MPI_COMM_WORLD);
        }
    }
    free(values);
}

static void exchange(const int64_t *items, int64_t *results, int n) {
    MPI_Send(items, n, MPI_INT64_T, 1, TAG_ITEMS, MPI_COMM_WORLD);
    MPI_Recv(results, n, MPI_INT64_T, 1, TAG_ITEMS, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void round_trip(void) {
    int64_t argument = work_next_argument();
    int64_t result = 0;
    exchange(&argument, &result, 1);
    CHECK(result == work_apply(argument));
}

static void map(void) {
    for (size_t i = 0; i < bench_size; i += BATCH)
        exchange(work_items + i, work_results + i,
                 (int)(bench_size - i < BATCH ? bench_size - i : BATCH));
    work_check_map();
}

static void prepare_argument(void) {
    numbers = work_new_numbers();
}

static void send_argument(void) {
    uint64_t sum = 0;
    MPI_Send(numbers, (int)work_count_numbers(), MPI_INT64_T, 1, TAG_NUMBERS, MPI_COMM_WORLD);
    MPI_Recv(&sum, 1, MPI_UINT64_T, 1, TAG_NUMBERS, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    work_check_sum(sum);
}

static double take_turn(void (*run)(void)) {
    double time = warm_time(run);
    MPI_Send(NULL, 0, MPI_INT64_T, 1, TAG_NAP, MPI_COMM_WORLD);
    return time;
}

static double time_round_trip(void) {
    return take_turn(round_trip);
}

static double time_map(void) {
    return take_turn(map);
}

static double time_argument(void) {
    return take_turn(send_argument);
}

static const Case cases[] = {
    {"round-trip", .measure = time_round_trip},
    {"map", .measure = time_map, .prepare = work_prepare_map},
    {"argument", .measure = time_argument, .prepare = prepare_argument},
    {0},
};

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        bench_main(argc, argv, cases, NULL);
        MPI_Send(NULL, 0, MPI_INT64_T, 1, TAG_END, MPI_COMM_WORLD);
    } else {
        serve(argc > 2 ? strtoul(argv[2], NULL, 10) : 0);
    }
    return MPI_Finalize();
}
