/* A turn for contenders that doze between turns, as those over MPI do. */
#ifndef BENCH_WARM_H
#define BENCH_WARM_H

/* Runs once to wake everything, and then gives the mean nanoseconds of 50 ms of further runs. */
double warm_time(void (*run)(void));

#endif
