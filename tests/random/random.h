/* A seeded tester, in which several threads call the pool and process API at random.
 *
 *     TEST_SEED=N       repeats each thread's choices, though not how the threads interleave
 *     TEST_SECONDS=N    runs for that long, up to an hour, and not for two seconds
 */
#ifndef TESTS_RANDOM_RANDOM_H
#define TESTS_RANDOM_RANDOM_H

#include "tests/support/test.h"

#define CODE(name) (1U << PROCSTART_ERROR_##name)
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : fail_with_seed(G_STRLOC, "this is false", #condition))

G_GNUC_NORETURN void fail_with_seed(const char *where, const char *what, const char *detail);

static inline int pick(GRand *random, int n) {
    return g_rand_int_range(random, 0, n);
}

/* ---- items.c ---- */

typedef enum {
    FATE_ANSWER,
    FATE_NAP,
    FATE_FAIL,
    FATE_EXIT,
    FATE_HANG,
} Fate;

typedef struct {
    int id;
    int fate;
    int answer_size;
    gboolean is_target; /* its process may be sent signals from then on */
    char *text;
    ProcstartShared *board; /* NULL in a pool, whose initializer brings it */
} Item;

#define MAX_ITEMS 8192 /* more than a round can make */
#define N_TARGETS 8

/* What all the processes share. */
typedef struct {
    int targets[N_TARGETS]; /* pids */
    int runs[MAX_ITEMS];
} Board;

extern Board *board;
extern ProcstartShared *board_memory;

PROCSTART_DECLARE_TYPE(Item, Item);
PROCSTART_DECLARE_TASK(run_item, Item, string);

void board_open(void);
void board_give_to(ProcstartPool *pool);

/* It never hangs, and one in `odds` fails or exits. Free its text. */
Item item_new(GRand *random, int odds, gboolean is_target);

/* The codes that the item's own fate can give. */
guint item_get_codes(const Item *item);

/* Each takes the answer or the error. A failure must have one of the codes. */
void audit_error(const char *call, gboolean ok, GError *error, guint codes);
void audit_item(const char *call, const Item *item, char *answer, GError *error, guint codes);

/* Once no child is left: no item ran twice. Returns how many ran, and starts afresh. */
int audit_runs(void);

/* ---- pools.c ---- */

typedef struct {
    ProcstartPool *pool;
    gboolean is_target;
    gboolean may_end_early;
    guint codes; /* atomic; what any call may give by now */
} Pool;

/* A pool that forks starts here, while the caller has no other thread. */
void pool_open(Pool *pool, GRand *random, const ProcstartLauncher *launcher);
void pool_finish(Pool *pool, GRand *random);
void use_shared_pool(Pool *pool, GRand *random);
void use_own_pool(GRand *random);

/* ---- processes.c ---- */

typedef struct {
    ProcstartProcess *process;
    Item item;
} Child;

/* It follows the global method, unless that is fork, which is not safe among threads. */
ProcstartLauncher *new_launcher_for_threads(void);

void child_start(Child *child, GRand *random, const ProcstartLauncher *launcher);
void child_finish(Child *child, GRand *random);
void use_processes(GRand *random);

/* ---- signals.c ---- */

/* Kills, suspends or interrupts one target, or interrupts this process. Nothing on Windows. */
void send_a_signal(GRand *random);

#endif
