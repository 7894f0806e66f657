#include "warm.h"

#include "harness.h"

double warm_time(void (*run)(void)) {
    run();
    double start = bench_now();
    double elapsed = 0;
    double runs = 0;
    do {
        run();
        runs++;
        elapsed = bench_now() - start;
    } while (elapsed < 50e6);
    return elapsed / runs;
}
