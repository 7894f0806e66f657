/* Gathering each rank's answer, and sharing out the CPUs of ranks on one machine. */
#include "roll.h"

#include "packet.h"
#include "platform/rank.h"
#include "platform/self.h"
#include "say.h"
#include "src/config/settings.h"
#include "src/wire/frame.h"

#include <procstart.h>

/* Different versions meet here, so this layout must never change. Numbers are little-endian. */
typedef struct {
    char version[64];
    char name[256];
    guint32 n_cpus;
    guint32 cpus_hash;
} Answer;

static Answer make_answer(void) {
    Answer answer = {.n_cpus = GUINT32_TO_LE(pst_self_count_cpus()),
                     .cpus_hash = pst_rank_hash_cpus()};
    g_snprintf(answer.version, sizeof answer.version, "%s (protocol %d.%d)",
               procstart_get_version(), PST_FRAME_VERSION, PST_PACKET_VERSION);
    g_strlcpy(answer.name, g_get_host_name(), sizeof answer.name);
    return answer;
}

/* Whatever a node has sent, this leaves text that can be printed and a count that can be used. */
static void tidy_answer(Answer *answer) {
    static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_() ";
    answer->version[sizeof answer->version - 1] = '\0';
    answer->name[sizeof answer->name - 1] = '\0';
    g_strcanon(answer->version, allowed, '?');
    g_strcanon(answer->name, allowed, '?');
    answer->n_cpus = CLAMP(GUINT32_FROM_LE(answer->n_cpus), 1, PST_MAX_WORKERS);
}

static gboolean check_versions(const Answer *answers, guint n) {
    for (guint i = 1; i < n; i++) {
        if (g_str_equal(answers[i].version, answers[0].version))
            continue;
        pst_say("Node %u (%s) has procstart %s, and node 0 (%s) has %s. Install the same on every "
                "node.",
                i, answers[i].name, answers[i].version, answers[0].name, answers[0].version);
        return FALSE;
    }
    return TRUE;
}

static gboolean have_same_cpus(const Answer *a, const Answer *b) {
    return a->cpus_hash == b->cpus_hash && g_str_equal(a->name, b->name);
}

/* Ranks that may use the same CPUs divide them, and the first ones get what is left over. */
static guint count_share(const Answer *answers, guint n, guint rank) {
    guint n_before = 0;
    guint n_sharers = 1;
    for (guint i = 0; i < n; i++) {
        if (i != rank && have_same_cpus(&answers[i], &answers[rank])) {
            n_before += i < rank;
            n_sharers++;
        }
    }
    guint n_cpus = answers[rank].n_cpus;
    return MAX(n_cpus / n_sharers + (n_before < n_cpus % n_sharers), 1);
}

/* Rank 0's part. The timeout stays 0 if the job cannot go on. */
static void read_answers(PstRoll *roll, Answer *answers) {
    guint n = roll->world.size;
    GError *failure = NULL;
    for (guint i = 0; i < n; i++)
        tidy_answer(&answers[i]);
    roll->nodes = g_new(PstNodeInfo, n);
    for (guint i = 0; i < n; i++)
        roll->nodes[i] = (PstNodeInfo){g_strdup(answers[i].name), count_share(answers, n, i)};
    if (check_versions(answers, n) && !pst_setting_get_node_timeout(&roll->timeout, &failure))
        pst_say("%s", failure->message);
    g_clear_error(&failure);
}

gboolean pst_roll_call(PstRoll *roll, PstWorld world) {
    *roll = (PstRoll){.world = world};
    Answer own = make_answer();
    Answer *answers = world.rank == 0 ? g_new0(Answer, world.size) : NULL;
    pst_world_gather(&own, answers, sizeof own);
    if (answers != NULL)
        read_answers(roll, answers);
    g_free(answers);

    gint64 timeout = GINT64_TO_LE(roll->timeout);
    pst_world_broadcast(&timeout, sizeof timeout);
    roll->timeout = GINT64_FROM_LE(timeout);
    return roll->timeout > 0;
}
