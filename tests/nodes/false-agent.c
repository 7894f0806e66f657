/* Each read of the node's link gets the next step of the script. Most steps are well-formed news
 * with arbitrary contents, since arbitrary bytes would hardly get past the first check. */
#include "tests/nodes/false-agent.h"

#include "src/pool/nodes/cluster.h"
#include "src/pool/nodes/messages.h"

#include <procstart.h>
#include <string.h>

#define N_WORKERS 2
#define N_MAPPED 40

/* It is used under the pool's lock, on any thread. */
static struct {
    PstObject *link;
    PstObject *other_end;
    const guint8 *script;
    gsize size;
    GByteArray *unread;
    gboolean is_pausing; /* so that the pool acts between two steps */
} agent;

static guint8 take_byte(void) {
    if (agent.size == 0)
        return 0;
    agent.size--;
    return *agent.script++;
}

/* Mostly small, and now and then at the end of its range. */
static gint64 take_number(void) {
    guint8 byte = take_byte();
    return byte < 0xFC ? byte % 4 : byte == 0xFC ? G_MAXINT64 : byte == 0xFD ? G_MININT64 : -1;
}

static void append_script(GByteArray *bytes) {
    for (guint n = take_byte() % 32; n > 0; n--)
        g_byte_array_append(bytes, &(guint8){take_byte()}, 1);
}

static void say(guint8 kind, const guint8 *body, gsize size) {
    guint8 header[PST_FRAME_HEADER_SIZE] = {'P', 'r', 'S', 't', PST_FRAME_VERSION, kind};
    pst_put_number(header + 12, size, 8);
    g_byte_array_append(agent.unread, header, sizeof header);
    g_byte_array_append(agent.unread, body, (guint)size);
}

static void say_arbitrary_frame(guint8 kind) {
    g_autoptr(GByteArray) body = g_byte_array_new();
    append_script(body);
    say(kind, body->data, body->len);
}

static void say_news(PstNews news) {
    PstEncoded body = {.data = NULL};
    pst_encode(PROCSTART_TYPE(PstNews), &news, 0, G_MAXUINT64, &body, NULL);
    say(PST_FRAME_NODE_NEWS, body.data, body.size);
    pst_encoded_clear(&body);
}

static void say_results(guint worker) {
    GByteArray *records = g_byte_array_new();
    guint count = 1 + take_byte() % 8 / 6;
    for (guint i = 0; i < count; i++)
        g_byte_array_append(records, (const guint8[]){1, 0, 0, 0, take_byte() % 32}, 5);
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(records);
    say_news(
        (PstNews){.kind = PST_EVENT_RESULTS, .worker = worker, .count = count, .records = bytes});
}

static char *take_text(void) {
    static char texts[][16] = {"", "%s%n", "\xff\n", "10 /no/such\n"};
    guint choice = take_byte() % 8;
    return choice < G_N_ELEMENTS(texts) ? texts[choice] : NULL;
}

static void say_arbitrary_news(guint worker) {
    PstDeathNotice death = {.pid = take_number()};
    death.exit_kind = (guint32)take_number();
    death.exit_value = (gint32)take_number();
    death.reason = take_byte() % 9;
    death.backtrace = take_text();
    death.cause = take_text();
    death.executable = take_text();
    death.cause_code = take_byte() % 24;
    death.stage = take_byte();
    death.time_limit = take_number();

    GByteArray *records = g_byte_array_new();
    append_script(records);
    g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(records);
    PstNews news = {.kind = take_byte() % 9, .worker = worker};
    news.count = (guint32)take_number();
    news.cpu_time = take_number();
    guint8 parts = take_byte();
    news.has_frame = parts & 1;
    news.records = parts & 2 ? bytes : NULL;
    news.death = parts & 12 ? &death : NULL;
    death.has_greeted = (parts & 16) != 0;
    death.was_warned = (parts & 32) != 0;
    say_news(news);
    if (news.has_frame)
        say_arbitrary_frame(parts & 64 ? PST_FRAME_VALUE : PST_FRAME_FAILURE);
}

static void take_step(void) {
    guint8 step = take_byte();
    guint worker = step % N_WORKERS;
    if (step < 128)
        say_results(worker);
    else if (step < 144)
        say_news((PstNews){.kind = PST_EVENT_READY, .worker = worker});
    else if (step < 160)
        say(PST_FRAME_WAKE, NULL, 0);
    else if (step < 240)
        say_arbitrary_news(worker);
    else if (step < 252)
        say_arbitrary_frame(take_byte() % 20);
    else
        append_script(agent.unread);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAP(gboolean, pst_cluster_find, PstCluster **cluster, G_GNUC_UNUSED GError **error) {
    static const PstNodeInfo nodes[] = {{"home", 0}, {"false", N_WORKERS}};
    *cluster = g_memdup2(&(PstCluster){2, g_memdup2(nodes, sizeof nodes), NULL}, sizeof **cluster);
    return TRUE;
}

/* The link is always ready, since its one real byte is never read. */
WRAP(PstObject *, pst_cluster_connect, G_GNUC_UNUSED const PstCluster *cluster,
     G_GNUC_UNUSED guint node, G_GNUC_UNUSED gint64 timeout, GError **error) {
    gsize moved;
    g_clear_pointer(&agent.link, pst_object_unref); /* of a start that failed */
    g_clear_pointer(&agent.other_end, pst_object_unref);
    if (!pst_link_new_pair(&agent.link, &agent.other_end, error))
        return NULL;
    pst_link_write(agent.other_end, &(PstSpan){"", 1}, 1, NULL, 0, &moved, NULL);
    return pst_object_ref(agent.link);
}

WRAP(PstIo, pst_link_write, PstObject *link, const PstSpan *spans, gsize n_spans,
     PstObject *const *objects, gsize n_objects, gsize *moved, GError **error) {
    if (link != agent.link)
        return __real_pst_link_write(link, spans, n_spans, objects, n_objects, moved, error);
    *moved = spans[0].size;
    return PST_IO_DONE;
}

WRAP(PstIo, pst_link_read, PstObject *link, void *data, gsize size, gboolean block, gsize *moved,
     GError **error) {
    if (link != agent.link)
        return __real_pst_link_read(link, data, size, block, moved, error);
    if (agent.unread->len == 0) {
        agent.is_pausing = !agent.is_pausing;
        if (agent.size == 0)
            return PST_IO_CLOSED;
        if (!agent.is_pausing)
            take_step();
    }
    *moved = MIN(size, agent.unread->len);
    if (*moved == 0)
        return PST_IO_AGAIN;
    memcpy(data, agent.unread->data, *moved);
    g_byte_array_remove_range(agent.unread, 0, (guint)*moved);
    return PST_IO_DONE;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static gboolean never_run(const gint64 *number, gint64 *result, G_GNUC_UNUSED GError **error) {
    *result = *number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(never_run, int64, int64);

static FalseAgentOutcome use_pool(ProcstartPool *pool) {
    ProcstartFuture *futures[FALSE_AGENT_FUTURES];
    gint64 numbers[N_MAPPED] = {0};
    gint64 results[N_MAPPED];
    FalseAgentOutcome outcome = {0, 0};

    for (int i = 0; i < FALSE_AGENT_FUTURES; i++)
        futures[i] = procstart_pool_submit(pool, never_run, &numbers[i], NULL);
    if (futures[1] != NULL)
        procstart_future_cancel(futures[1]);
    procstart_pool_map(pool, never_run, numbers, results, N_MAPPED, NULL);
    for (int i = 0; i < FALSE_AGENT_FUTURES; i++) {
        g_autoptr(GError) error = NULL;
        if (futures[i] != NULL && procstart_future_join(futures[i], never_run, results, &error))
            outcome.n_results++;
        else if (futures[i] == NULL || error != NULL)
            outcome.n_errors++;
        procstart_future_free(futures[i]);
    }
    return outcome;
}

FalseAgentOutcome false_agent_play(const guint8 *script, gsize size) {
    agent.script = script;
    agent.size = size;
    agent.is_pausing = FALSE;
    agent.unread = g_byte_array_new();
    guint8 options = take_byte();
    if (options % 16 != 0) {
        say(PST_FRAME_READY, NULL, 0);
        for (guint worker = 0; worker < N_WORKERS; worker++)
            say_news((PstNews){.kind = PST_EVENT_READY, .worker = worker});
    }

    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_time_limit(launcher, options & 16 ? 0 : -1);
    procstart_launcher_set_cpu_limit(launcher, options & 32 ? 1 : -1);
    ProcstartPool *pool = procstart_pool_new(launcher, 0);
    FalseAgentOutcome outcome = use_pool(pool);
    procstart_pool_free(pool);
    g_clear_pointer(&agent.link, pst_object_unref);
    g_clear_pointer(&agent.other_end, pst_object_unref);
    g_byte_array_unref(agent.unread);
    return outcome;
}
