/* A program for procstart-mpi to run. It takes commands from stdin, one to a line, and answers each
 * with a line. They act on the newest pool that is left. */
#include <procstart.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_HOLD (300 * G_TIME_SPAN_SECOND)

/* ---- tasks ---- */

/* Writes "PID PARENT HOST" to a file named after its node, and waits for a file named "go". */
static gboolean hold(char *const *folder, gint32 *node, GError **error) {
    *node = procstart_worker_get_node();
    g_autofree char *path = g_strdup_printf("%s/%d", *folder, *node);
    g_autofree char *go = g_build_filename(*folder, "go", NULL);
    g_autofree char *text = g_strdup_printf("%d %d %s", getpid(), getppid(), g_get_host_name());
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, error))
        return FALSE;
    for (gint64 end = g_get_monotonic_time() + LONGEST_HOLD;
         !g_file_test(go, G_FILE_TEST_EXISTS) && g_get_monotonic_time() < end;)
        g_usleep(10000);
    return TRUE;
}
PROCSTART_DEFINE_TASK(hold, string, int32);

static gboolean hold_at_home(char *const *folder, gint32 *node, GError **error) {
    *node = procstart_worker_get_node();
    return *node != 0 || hold(folder, node, error);
}
PROCSTART_DEFINE_TASK(hold_at_home, string, int32);

/* Gives ten times the item plus its node. A negative item crashes. */
static gboolean work(const gint32 *item, gint32 *result, GError **error) {
    (void)error;
    if (*item < 0)
        (void)raise(SIGSEGV);
    g_usleep(1000);
    *result = *item * 10 + procstart_worker_get_node();
    return TRUE;
}
PROCSTART_DEFINE_TASK(work, int32, int32);

typedef struct {
    guint64 *values;
    gsize n;
    gint32 node;
} Numbers;
PROCSTART_DEFINE_STRUCT(Numbers, PROCSTART_FIELD_ARRAY(Numbers, values, n, uint64),
                        PROCSTART_FIELD(Numbers, node, int32));

static Numbers make_numbers(gsize n, gint32 node) {
    Numbers numbers = {g_new(guint64, n), n, node};
    for (gsize i = 0; i < n; i++)
        numbers.values[i] = i;
    return numbers;
}

static gboolean check_numbers(const Numbers *numbers, GError **error) {
    gsize i = 0;
    while (i < numbers->n && numbers->values[i] == i)
        i++;
    if (i < numbers->n)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "Number %zu is wrong.", i);
    return i == numbers->n;
}

/* Answers with an eighth as many. */
static gboolean swap_numbers(const Numbers *numbers, Numbers *fewer, GError **error) {
    *fewer = make_numbers(numbers->n / 8, procstart_worker_get_node());
    return check_numbers(numbers, error);
}
PROCSTART_DEFINE_TASK(swap_numbers, Numbers, Numbers);

/* ---- commands ---- */

static GQueue pools;
static GQueue holds;
static ProcstartFuture *large;
static GError *failure;

static ProcstartPool *get_pool(void) {
    return g_queue_peek_tail(&pools);
}

static void print_failure(void) {
    const char *code = failure->domain != PROCSTART_ERROR           ? "OTHER"
                       : failure->code == PROCSTART_ERROR_NODE_LOST ? "NODE_LOST"
                       : failure->code == PROCSTART_ERROR_DIED      ? "DIED"
                       : failure->code == PROCSTART_ERROR_MISMATCH  ? "MISMATCH"
                                                                    : "OTHER";
    printf("%s %s", code, g_strdelimit(failure->message, "\n|", ' '));
    g_clear_error(&failure);
}

static void start_pool(const char *unused) {
    (void)unused;
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_size_limit(launcher, G_MAXUINT64);
    g_queue_push_tail(&pools, procstart_pool_new(launcher, 0));
    if (procstart_pool_start(get_pool(), &failure))
        printf("%u nodes, %u workers", procstart_pool_get_n_nodes(get_pool()),
               procstart_pool_get_n_workers(get_pool()));
}

static void free_pool(const char *unused) {
    (void)unused;
    procstart_pool_free(g_queue_pop_tail(&pools));
}

static void hold_every_worker(const char *folder) {
    char *copy = g_strdup(folder);
    for (guint i = procstart_pool_get_n_workers(get_pool()); i > 0 && failure == NULL; i--)
        g_queue_push_tail(&holds, procstart_pool_submit(get_pool(), hold, &copy, &failure));
    g_free(copy);
}

/* Prints each held item's node or failure. */
static void collect(const char *unused) {
    (void)unused;
    for (ProcstartFuture *future; (future = g_queue_pop_head(&holds)) != NULL; printf("|")) {
        gint32 node = -1;
        if (procstart_future_join(future, hold, &node, &failure))
            printf("%d", node);
        else
            print_failure();
        procstart_future_free(future);
    }
}

/* Keeps node 0's one worker busy, so that later items go to other nodes. */
static void occupy_home(const char *folder) {
    g_autofree char *copy = g_strdup(folder);
    g_autofree char *sign = g_build_filename(folder, "0", NULL);
    for (int i = 0; i < 100 && failure == NULL && !g_file_test(sign, G_FILE_TEST_EXISTS); i++) {
        ProcstartFuture *future = procstart_pool_submit(get_pool(), hold_at_home, &copy, &failure);
        while (future != NULL && !g_file_test(sign, G_FILE_TEST_EXISTS) &&
               !procstart_future_wait(future, 10000, NULL))
            continue;
    }
}

/* Of 1,000 items, so many crash. Prints the number of right results from each node, and of deaths.
 */
static void run_items(const char *text) {
    int n_crashes = (int)strtol(text, NULL, 10);
    int counts[4] = {0};
    ProcstartFuture *futures[1000] = {NULL};
    for (gint32 i = 0; i < 1000 && failure == NULL; i++) {
        gint32 item = i % 100 == 50 && i / 100 < n_crashes ? -1 : i;
        futures[i] = procstart_pool_submit(get_pool(), work, &item, &failure);
    }
    for (gint32 i = 0; i < 1000 && failure == NULL; i++) {
        gint32 result = 0;
        if (procstart_future_join(futures[i], work, &result, &failure)) {
            counts[result % 10 % 3] += result / 10 == i;
        } else if (g_error_matches(failure, PROCSTART_ERROR, PROCSTART_ERROR_DIED)) {
            counts[3]++;
            g_clear_error(&failure);
        }
        procstart_future_free(futures[i]);
    }
    if (failure == NULL)
        printf("%d %d %d %d", counts[0], counts[1], counts[2], counts[3]);
}

static void send_large(const char *mebibytes) {
    Numbers numbers = make_numbers(strtoul(mebibytes, NULL, 10) << 17, 0);
    large = procstart_pool_submit(get_pool(), swap_numbers, &numbers, &failure);
    g_free(numbers.values);
}

static void join_large(const char *unused) {
    (void)unused;
    Numbers fewer = {NULL, 0, 0};
    if (procstart_future_join(large, swap_numbers, &fewer, &failure) &&
        check_numbers(&fewer, &failure))
        printf("%zu MiB from node %d", fewer.n >> 17, fewer.node);
    g_free(fewer.values);
    g_clear_pointer(&large, procstart_future_free);
}

static void print_pids(const char *unused) {
    (void)unused;
    printf("%d %d", getpid(), getppid());
}

static void end(const char *how) {
    if (strcmp(how, "crash") == 0)
        (void)raise(SIGSEGV);
    exit((int)strtol(how, NULL, 10));
}

static void obey(const char *name, const char *argument) {
    static const struct {
        const char *name;
        void (*run)(const char *argument);
    } commands[] = {
        {"pool", start_pool}, {"free", free_pool},     {"hold", hold_every_worker},
        {"collect", collect}, {"occupy", occupy_home}, {"items", run_items},
        {"send", send_large}, {"join", join_large},    {"pids", print_pids},
        {"end", end},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            commands[i].run(argument);
    if (failure != NULL)
        print_failure();
    printf("\n");
    (void)fflush(stdout);
}

int main(int argc, char **argv) {
    procstart_init(argc, argv);
    for (char line[4096]; fgets(line, sizeof line, stdin) != NULL;) {
        g_auto(GStrv) words = g_strsplit(g_strchomp(line), " ", 2);
        if (words[0] != NULL)
            obey(words[0], words[1]);
    }
    return 0;
}
