#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

size_t bench_size;

void bench_fail(const char *what, const char *file, int line) {
    (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
    _Exit(1);
}

double bench_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double bench_read_proc(long pid, const char *file, const char *key) {
    char line[256];
    (void)snprintf(line, sizeof line, "/proc/%ld/%s", pid, file);
    FILE *stream = fopen(line, "re");
    CHECK(stream != NULL);
    do
        CHECK(fgets(line, sizeof line, stream) != NULL);
    while (strncmp(line, key, strlen(key)) != 0);
    CHECK(fclose(stream) == 0);
    return strtod(line + strlen(key), NULL) * 1024;
}

double bench_private_memory(long pid) {
    return bench_read_proc(pid, "smaps_rollup", "Private_Clean:") +
           bench_read_proc(pid, "smaps_rollup", "Private_Dirty:");
}

/* Makes the process large. The pages are small ones, whatever the machine's default is. */
static void add_ballast(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
}

static double take_turn(const Case *chosen, double seconds) {
    double start = bench_now();
    double elapsed = 0;
    double runs = 0;
    do {
        chosen->run();
        runs++;
        elapsed = bench_now() - start;
    } while (elapsed < seconds * 1e9);
    return elapsed / runs;
}

static double take_turn_with_pauses(const Case *chosen, double seconds) {
    double end = bench_now() + seconds * 1e9;
    double elapsed = 0;
    double runs = 0;
    do {
        nanosleep(&(struct timespec){.tv_nsec = chosen->pause_ms * 1000000L}, NULL);
        elapsed += take_turn(chosen, 0);
        runs++;
    } while (bench_now() < end);
    return elapsed / runs;
}

static double get_value(const Case *chosen, double seconds) {
    if (!chosen->run)
        return chosen->measure();
    return chosen->pause_ms ? take_turn_with_pauses(chosen, seconds) : take_turn(chosen, seconds);
}

static const Case *find_case(const Case *cases, const char *name) {
    while (cases && cases->name && strcmp(cases->name, name) != 0)
        cases++;
    return cases && cases->name ? cases : NULL;
}

int bench_main(int argc, char **argv, const Case *cases, const Case *more_cases) {
    CHECK(argc >= 2);
    const Case *chosen = find_case(cases, argv[1]);
    if (!chosen)
        chosen = find_case(more_cases, argv[1]);
    CHECK(chosen != NULL);
    bench_size = argc > 2 ? strtoul(argv[2], NULL, 10) : 1;
    size_t ballast = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    if (ballast > 0)
        add_ballast(ballast << 20);
    if (chosen->prepare)
        chosen->prepare();

    char line[64];
    while (fgets(line, sizeof line, stdin)) {
        printf("%.17g\n", get_value(chosen, strtod(line, NULL)));
        CHECK(fflush(stdout) == 0);
    }
    return 0;
}
