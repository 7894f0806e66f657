/* A map over SIZE simulated nodes, through the real transport. One other process plays all the
 * agents, and only lets the time of each item pass. The program is linked so that the pool finds
 * these nodes, and gets links to that process. */
#include "harness.h"

#include "src/pool/pool.h"

#include <procstart.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WORKERS_PER_NODE 8
#define SLOW_ITEM PST_MILLISECONDS(250)
#define QUICK_ITEMS_PER_WORKER 512
#define SLOW_ITEMS_PER_WORKER 6

/* ---- the agents ---- */

typedef struct {
    PstConnection *pool;
    guint index;
    guint n_outstanding;
    gint64 due_at; /* of its first item */
} Worker;

static const guint8 result_record[] = {9, 0, 0, 0, 0x1B, 0, 0, 0, 0, 0, 0, 0, 7};

static gint64 item_time;
static Worker *workers;
static GQueue running; /* of Worker. All items take as long, so the first is due first. */

static void tell(const Worker *worker, PstNews news) {
    news.worker = worker->index;
    pst_message_add(&worker->pool->outbox, PST_FRAME_NODE_NEWS, PROCSTART_TYPE(PstNews), &news,
                    NULL);
}

static void finish(Worker *worker, guint n) {
    GByteArray *records = g_byte_array_sized_new(n * sizeof result_record);
    for (guint i = 0; i < n; i++)
        g_byte_array_append(records, result_record, sizeof result_record);
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(records);
    tell(worker, (PstNews){.kind = PST_EVENT_RESULTS, .count = n, .records = bytes});
    worker->n_outstanding -= n;
}

static void begin_item(Worker *worker) {
    worker->due_at = g_get_monotonic_time() + item_time;
    g_queue_push_tail(&running, worker);
}

static void obey(PstConnection *pool, const PstOrder *order) {
    Worker *worker = &workers[order->worker];
    if (order->kind == PST_ORDER_OPEN) {
        *worker = (Worker){pool, order->worker, 0, 0};
        tell(worker, (PstNews){.kind = PST_EVENT_READY});
    } else if (order->kind == PST_ORDER_GIVE) {
        worker->n_outstanding += order->count;
        if (item_time == 0)
            finish(worker, order->count);
        else if (worker->n_outstanding == order->count)
            begin_item(worker);
    } else {
        CHECK(order->kind == PST_ORDER_REVOKE);
        worker->n_outstanding = MIN(worker->n_outstanding, MAX(order->count, 1));
        tell(worker, (PstNews){.kind = PST_EVENT_REVOKED, .count = worker->n_outstanding});
    }
}

static void flush(PstConnection *pool) {
    if (pst_outbox_drain(&pool->outbox, pool->link, PST_NEVER, NULL) != PST_IO_DONE)
        _exit(0);
}

static void read_orders(PstConnection *pool) {
    do {
        PstFrame frame;
        PstOrder order;
        PstIo io = pst_inbox_read(&pool->inbox, pool->link, FALSE, &frame, NULL);
        if (io == PST_IO_AGAIN)
            break;
        if (io != PST_IO_DONE)
            _exit(0);
        if (frame.kind == PST_FRAME_NODE_SETUP)
            pst_notice_add(&pool->outbox, PST_FRAME_READY);
        if (frame.kind == PST_FRAME_NODE_ORDER) {
            CHECK(pst_decode(PROCSTART_TYPE(PstOrder), &frame.body, 0, &order, NULL));
            obey(pool, &order);
            procstart_clear(PstOrder, &order);
        }
        pst_frame_clear(&frame);
    } while (pst_inbox_has_more(&pool->inbox));
    flush(pool);
}

/* Returns when the next one is due. */
static gint64 finish_due_items(void) {
    Worker *worker;
    while ((worker = g_queue_peek_head(&running)) != NULL &&
           worker->due_at <= g_get_monotonic_time()) {
        finish(g_queue_pop_head(&running), 1);
        flush(worker->pool);
        if (worker->n_outstanding > 0)
            begin_item(worker);
    }
    return worker != NULL ? worker->due_at : PST_NEVER;
}

G_GNUC_NORETURN static void play_agents(PstObject **links, guint n_nodes) {
    PstMonitor monitor = {.watches = NULL};
    PstMonitorEntry *entries = g_new(PstMonitorEntry, n_nodes);
    PstWaitSet set;
    workers = g_new(Worker, (gsize)n_nodes * WORKERS_PER_NODE);
    pst_wait_set_init(&set);
    for (guint i = 0; i < n_nodes; i++) {
        PstConnection pool = {.link = links[i], .inbox.limit = G_MAXUINT64};
        pst_monitor_entry_init(&entries[i], g_memdup2(&pool, sizeof pool));
        pst_wait_set_read(&set, links[i]);
        pst_monitor_update(&monitor, &entries[i], &set);
    }
    for (;;) {
        pst_wait_set_wake_by(&set, finish_due_items());
        pst_monitor_prepare(&monitor, &set);
        pst_wait_set_wait(&set);
        pst_monitor_collect(&monitor, &set, 0);
        pst_wait_set_clear(&set);
        for (PstMonitorEntry *entry; (entry = pst_monitor_take_ready(&monitor)) != NULL;) {
            pst_wait_set_unmark_all(&entry->awaited);
            read_orders(entry->owner);
        }
    }
}

/* ---- the pool ---- */

static PstObject **pool_links;
static ProcstartPool *pool;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
gboolean __wrap_pst_cluster_find(PstCluster **cluster, GError **error);
gboolean __wrap_pst_cluster_find(PstCluster **cluster, G_GNUC_UNUSED GError **error) {
    *cluster = g_new0(PstCluster, 1);
    (*cluster)->n_nodes = (guint)bench_size + 1;
    (*cluster)->nodes = g_new(PstNodeInfo, bench_size + 1);
    for (gsize i = 0; i <= bench_size; i++)
        (*cluster)->nodes[i] = (PstNodeInfo){"simulated", i == 0 ? 0 : WORKERS_PER_NODE};
    return TRUE;
}

PstObject *__wrap_pst_cluster_connect(const PstCluster *cluster, guint node, gint64 timeout,
                                      GError **error);
PstObject *__wrap_pst_cluster_connect(G_GNUC_UNUSED const PstCluster *cluster, guint node,
                                      G_GNUC_UNUSED gint64 timeout, G_GNUC_UNUSED GError **error) {
    return pool_links[node - 1];
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static gboolean simulated(const gint64 *number, gint64 *result, G_GNUC_UNUSED GError **error) {
    *result = *number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(simulated, int64, int64);

/* Only a published object stays open in a fork. */
static void start_pool(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0);
    g_autofree PstObject **agent_links = g_new(PstObject *, bench_size);
    pool_links = g_new(PstObject *, bench_size);
    for (gsize i = 0; i < bench_size; i++) {
        CHECK(pst_link_new_pair(&pool_links[i], &agent_links[i], NULL));
        pst_object_publish(agent_links[i]);
    }
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0)
        play_agents(agent_links, (guint)bench_size);
    for (gsize i = 0; i < bench_size; i++)
        pst_object_unref(agent_links[i]);
    pool = procstart_pool_new(NULL, 0);
    pool->node_context.timeout = G_TIME_SPAN_HOUR; /* they send no pulses */
    CHECK(procstart_pool_start(pool, NULL));
}

static void start_slow_pool(void) {
    item_time = SLOW_ITEM;
    start_pool();
}

static double get_cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* This process's CPU time for each item. */
static double measure_map(void) {
    gsize n = bench_size * WORKERS_PER_NODE *
              (item_time == 0 ? QUICK_ITEMS_PER_WORKER : SLOW_ITEMS_PER_WORKER);
    g_autofree gint64 *numbers = g_new0(gint64, n);
    g_autofree gint64 *results = g_new(gint64, n);
    double before = get_cpu_time();
    CHECK(procstart_pool_map(pool, simulated, numbers, results, n, NULL));
    double used = get_cpu_time() - before;
    for (gsize i = 0; i < n; i++)
        CHECK(results[i] == 7);
    return used / (double)n;
}

int main(int argc, char **argv) {
    static const Case cases[] = {
        {"quick", .prepare = start_pool, .measure = measure_map},
        {"slow", .prepare = start_slow_pool, .measure = measure_map},
        {0},
    };
    procstart_init(argc, argv);
    return bench_main(argc, argv, cases, NULL);
}
