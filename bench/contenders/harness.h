/* What every benchmark program shares. It uses libc alone, so that it adds nothing to a start.
 *
 *     PROGRAM CASE [SIZE [BALLAST_MIB]]
 *
 * The program prepares the case, and then takes a turn for each line on stdin, which holds a time
 * in seconds. It repeats the case for that long, at least once, and prints the mean nanoseconds of
 * one run. A wrong result ends it with exit code 1. Its caller measures the CPU time, unless a
 * program that times only a part of its turn prints that too, as a second number.
 */
#ifndef BENCH_HARNESS_H
#define BENCH_HARNESS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;
    void (*run)(void);
    void (*prepare)(void);   /* may be NULL */
    double (*measure)(void); /* in place of run: a turn prints this value, which is not a time */
    int pause_ms;            /* it sleeps this long before each run, and does not count that */
} Case;

/* The SIZE argument: items, bytes or processes, as the case has it. */
extern size_t bench_size;

/* Each list ends with a case that has no name. more_cases may be NULL. */
int bench_main(int argc, char **argv, const Case *cases, const Case *more_cases);

#define CHECK(condition) ((condition) ? (void)0 : bench_fail(#condition, __FILE__, __LINE__))
_Noreturn void bench_fail(const char *what, const char *file, int line);

double bench_now(void); /* in nanoseconds */

/* A line such as "VmHWM:" of a file such as "status" under /proc/PID, in bytes. */
double bench_read_proc(long pid, const char *file, const char *key);
double bench_private_memory(long pid);

#endif
