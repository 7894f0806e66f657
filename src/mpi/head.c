/* Serving the program, and then winding up the other nodes. */
#include "head.h"

#include "platform/rank.h"
#include "program.h"
#include "refusal.h"
#include "relay.h"
#include "say.h"
#include "src/wire/protocol.h"

#define MAX_REQUEST_SIZE 1024
#define MAX_REQUESTS_AT_ONCE 64

/* It covers the time that a node gives its agents. */
#define TIME_TO_END (10 * G_TIME_SPAN_SECOND)

typedef struct {
    int stop_signal; /* that has ended its agents, or 0 */
    gboolean has_ended;
} NodeState;

typedef struct {
    const PstRoll *roll;
    PstRelay relay;
    PstProgram program;
    PstInbox requests;
    NodeState *nodes;  /* by rank */
    guint32 n_streams; /* ever asked for */
} Head;

static gboolean hear(gpointer data, guint rank, PstPacketHeader header) {
    Head *head = data;
    if (header.kind == PST_PACKET_SIGNALLED)
        head->nodes[rank].stop_signal = (int)CLAMP(header.count, 1, G_MAXINT8);
    else if (header.kind == PST_PACKET_ENDED)
        head->nodes[rank].has_ended = TRUE;
    else
        return header.kind == PST_PACKET_CLOSE;
    return TRUE;
}

/* ---- requests ---- */

/* NULL if a stream can be opened to that node. */
static GError *find_obstacle(const Head *head, guint32 rank) {
    if (rank == 0 || rank >= head->roll->world.size)
        return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                           "The job has no other node with the number %u.", rank);
    if (head->nodes[rank].stop_signal != 0)
        return g_error_new(PROCSTART_ERROR, PROCSTART_ERROR_NODE_LOST,
                           "its procstart-mpi was told to end, by signal %d",
                           head->nodes[rank].stop_signal);
    char *loss = pst_relay_describe_loss(&head->relay, rank);
    GError *obstacle =
        loss != NULL ? g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_NODE_LOST, loss) : NULL;
    g_free(loss);
    return obstacle;
}

static void open_stream(Head *head, guint32 rank, PstObject *link) {
    guint32 id = ++head->n_streams;
    GError *obstacle = find_obstacle(head, rank);
    if (obstacle != NULL) {
        pst_refuse_stream(link, obstacle);
        return;
    }
    pst_post_tell(head->relay.post, rank, (PstPacketHeader){PST_PACKET_OPEN, id, 0});
    pst_relay_add_stream(&head->relay, rank, id, pst_object_ref(link));
}

static void answer_request(Head *head, const PstFrame *frame) {
    const GPtrArray *objects = frame->body.objects;
    if (frame->failure != NULL)
        pst_say("%s", frame->failure->message);
    else if (frame->kind == PST_FRAME_CONNECT && objects != NULL && objects->len == 1 &&
             pst_link_accept(objects->pdata[0], NULL))
        open_stream(head, pst_count_read(frame), objects->pdata[0]);
    else
        pst_say("The program has made an unknown request. Use the procstart-mpi of its procstart.");
}

static void read_requests(Head *head) {
    PstIo io = head->program.control != NULL ? PST_IO_DONE : PST_IO_AGAIN;
    GError *failure = NULL;
    for (int i = 0; io == PST_IO_DONE && i < MAX_REQUESTS_AT_ONCE; i++) {
        PstFrame frame;
        io = pst_inbox_read(&head->requests, head->program.control, FALSE, &frame, &failure);
        if (io == PST_IO_DONE) {
            answer_request(head, &frame);
            pst_frame_clear(&frame);
        }
    }
    if (failure != NULL)
        pst_say("Cannot understand the program. %s", failure->message);
    g_clear_error(&failure);
    if (io == PST_IO_CLOSED || io == PST_IO_FAILED)
        g_clear_pointer(&head->program.control, pst_object_unref);
}

/* Returns the job's exit code. */
static int serve_program(Head *head) {
    int code = 0;
    while (!pst_program_reap(&head->program, &code)) {
        pst_relay_run(&head->relay, head->program.control);
        read_requests(head);
    }
    if (head->n_streams == 0 && head->roll->world.size > 1 && pst_rank_get_stop_signal() == 0)
        pst_say(
            "Warning: no pool used the other nodes, so all work ran on %s. A pool spans them if "
            "it asks for 0 workers and is not set to be local, and if the program runs with "
            "procstart 0.2.0 or later.",
            head->roll->nodes[0].name);
    return code;
}

/* ---- the end ---- */

static void tell_nodes(Head *head, PstPacketKind kind) {
    for (guint rank = 1; rank < head->roll->world.size; rank++)
        if (head->relay.partners[rank].failure == NULL)
            pst_post_tell(head->relay.post, rank, (PstPacketHeader){.kind = kind});
}

static gboolean is_ending(const Head *head, guint rank) {
    return !head->nodes[rank].has_ended && !pst_relay_has_lost(&head->relay, rank);
}

static gboolean is_missing(const Head *head, guint rank) {
    return !head->nodes[rank].has_ended || pst_relay_has_lost(&head->relay, rank);
}

static gboolean is_being_told(const Head *head, guint rank) {
    return !is_missing(head, rank) && pst_post_is_sending(head->relay.post, rank);
}

/* The first other node of which that is true, or 0. */
static guint find_node(const Head *head, gboolean (*is_such)(const Head *, guint)) {
    for (guint rank = 1; rank < head->roll->world.size; rank++)
        if (is_such(head, rank))
            return rank;
    return 0;
}

static void wait_while_any(Head *head, gboolean (*is_such)(const Head *, guint)) {
    PstCountdown patience;
    pst_countdown_start(&patience, TIME_TO_END, g_get_monotonic_time());
    while (find_node(head, is_such) != 0 &&
           !pst_countdown_update(&patience, g_get_monotonic_time()))
        pst_relay_run(&head->relay, NULL);
}

/* MPI_Finalize() waits for every rank, and so does a launcher. After Ctrl-C, MPICH's exits with 0
 * unless the job is aborted. */
G_GNUC_NORETURN static void end_job(Head *head, int code) {
    tell_nodes(head, PST_PACKET_END);
    wait_while_any(head, is_ending);
    guint missing = find_node(head, is_missing);
    if (missing != 0)
        pst_say("Node %u (%s) does not answer, so MPI is told to abort the job, with the program's "
                "exit code %d. The launcher may go on waiting for that node.",
                missing, head->roll->nodes[missing].name, code);
    gboolean must_abort = missing != 0 || pst_rank_get_stop_signal() != 0;
    tell_nodes(head, must_abort ? PST_PACKET_ABORT : PST_PACKET_LEAVE);
    wait_while_any(head, is_being_told);
    if (must_abort)
        pst_world_abort(code);
    pst_world_leave(code);
}

void pst_head_main(const PstRoll *roll, const char *const *argv, char **environment) {
    Head head = {.roll = roll,
                 .requests = {.mode = PST_INBOX_PRIVATE, .limit = MAX_REQUEST_SIZE},
                 .nodes = g_new0(NodeState, roll->world.size)};
    pst_relay_init(&head.relay, roll, hear, &head);
    int code = pst_program_start(&head.program, argv, environment, roll);
    if (code == 0)
        code = serve_program(&head);
    pst_program_clear(&head.program);
    end_job(&head, code);
}
