/* The child's side of a pool. */
#include "src/pool/area.h"

#include "entry.h"
#include "platform/memory.h"
#include "platform/self.h"
#include "runner.h"

typedef struct {
    PstFrame description;
    PstRunner runner; /* its task is NULL until the first item */
} Definition;

typedef struct {
    PstParent *parent;
    PstArea *area;
    GPtrArray *definitions; /* by the task's number */
    PstFrame beside;        /* an argument that came as a frame; its kind is 0 if there is none */
    guint32 next;
    guint32 request_offset;
    guint32 result_offset;
    guint32 room_until; /* results fit up to this offset, as far as we know */
    guint8 *unwrapped;  /* a request that went round the end of the ring */
    guint8 *result_room;
    struct { /* its argument, and the frame that this may point into, last as long as the worker */
        PstFrame frame;
        PstRunner runner;
        guint8 stage;
    } initializer;
} Worker;

#define RECORD_ROOM (PST_RECORD_HEADER + PST_MAX_INLINE)

static void signal_parent(Worker *worker, guint8 kind, guint32 number) {
    pst_outbox_add_copy(&worker->parent->outbox, (PstLabel){.kind = kind, .number = number}, NULL,
                        0);
    pst_parent_flush(worker->parent);
}

/* Our own count is still good, and lets the parent run the rest elsewhere. */
G_GNUC_NORETURN static void say_farewell(Worker *worker) {
    signal_parent(worker, PST_FRAME_FAREWELL, worker->next);
    pst_self_exit(1);
}

static inline guint32 read_claim(Worker *worker) {
    guint32 claim = pst_word_get(&worker->area->claim);
    if (claim != pst_claim_make(worker->next, claim >> 16) ||
        pst_items_between(worker->next, claim >> 16) > PST_MAX_OUTSTANDING)
        say_farewell(worker);
    return claim;
}

static gboolean has_items(Worker *worker) {
    return pst_items_between(worker->next, read_claim(worker) >> 16) > 0;
}

static gboolean claim_item(Worker *worker) {
    *(volatile guint8 *)&worker->area->stage = PST_STAGE_DECODING_ARGUMENT;
    guint32 claim;
    do {
        claim = read_claim(worker);
        if (pst_items_between(worker->next, claim >> 16) == 0)
            return FALSE;
    } while (
        !pst_word_swap(&worker->area->claim, claim, pst_claim_make(worker->next + 1, claim >> 16)));
    worker->next++;
    return TRUE;
}

static void read_frame(Worker *worker) {
    PstFrame frame;
    pst_parent_read(worker->parent, &frame);
    if (frame.label.kind == PST_FRAME_TASK) {
        Definition *definition = g_new0(Definition, 1);
        definition->description = frame;
        g_ptr_array_add(worker->definitions, definition);
    } else if (frame.label.kind == PST_FRAME_VALUE) {
        worker->beside = frame;
    } else if (frame.label.kind == PST_FRAME_QUIT) {
        pst_child_exit(0);
    } else {
        pst_frame_clear(&frame);
    }
}

/* The flag is set before the last look, and the parent looks at it after each change, so one of the
 * two always sees the other. */
static void sleep_until(Worker *worker, gboolean (*can_go_on)(Worker *)) {
    while (!can_go_on(worker)) {
        pst_word_set(&worker->area->sleeping, TRUE);
        if (!can_go_on(worker))
            read_frame(worker);
        pst_word_set(&worker->area->sleeping, FALSE);
    }
}

static gboolean has_room(Worker *worker) {
    read_claim(worker);
    guint32 used =
        (worker->result_offset - pst_word_get(&worker->area->consumed)) & PST_OFFSET_MASK;
    if (used > PST_RING_SIZE)
        say_farewell(worker);
    worker->room_until = worker->result_offset + (PST_RING_SIZE - used);
    return PST_RING_SIZE - used >= RECORD_ROOM;
}

/* A result is encoded straight into the ring where that has room in one piece. */
static guint8 *choose_place(Worker *worker) {
    guint32 at = worker->result_offset % PST_RING_SIZE;
    gboolean fits = at <= PST_RING_SIZE - RECORD_ROOM &&
                    (worker->room_until - worker->result_offset >= RECORD_ROOM || has_room(worker));
    return fits ? worker->area->results + at : worker->result_room;
}

static void publish(Worker *worker, guint8 *record, gsize size) {
    PstArea *area = worker->area;
    guint length = PST_RECORD_HEADER + (size == PST_BESIDE ? 0 : (guint)size);
    read_claim(worker); /* the task may have scribbled */
    pst_record_set_size(record, size);
    pst_record_set_tag(record, (worker->next - 1) & PST_ITEM_MASK);
    if (record != area->results + worker->result_offset % PST_RING_SIZE) {
        if (worker->room_until - worker->result_offset < length && !has_room(worker)) {
            signal_parent(worker, PST_FRAME_BELL, 0);
            sleep_until(worker, has_room);
        }
        pst_ring_put(area->results, worker->result_offset, record, length);
    }
    worker->result_offset += length;
    pst_word_set(&area->published, pst_published_make(worker->next, worker->result_offset));

    guint32 alarm = pst_word_get(&area->alarm);
    gboolean early = (alarm & ~PST_ITEM_MASK) == PST_ALARM_TAGS &&
                     pst_items_between(alarm, worker->next) > PST_MAX_OUTSTANDING;
    if (alarm != PST_ALARM_OFF && !early) {
        pst_word_swap(&area->alarm, alarm, PST_ALARM_OFF);
        signal_parent(worker, PST_FRAME_BELL, 0);
    }
}

/* Returns the task's number. */
static guint take_request(Worker *worker, PstSource *source) {
    const guint8 *ring = worker->area->requests;
    const guint8 *record = ring + worker->request_offset % PST_RING_SIZE;
    gsize to_end = (gsize)(ring + PST_RING_SIZE - record);
    if (to_end < PST_RECORD_HEADER || to_end < pst_record_get_length(record)) {
        pst_ring_get(ring, worker->request_offset, worker->unwrapped, RECORD_ROOM);
        record = worker->unwrapped;
    }
    if (pst_record_get_length(record) > RECORD_ROOM)
        say_farewell(worker);
    worker->request_offset += pst_record_get_length(record);

    guint task = pst_record_get_tag(record);
    gboolean beside = pst_record_get_size(record) == PST_BESIDE;
    while (task >= worker->definitions->len || (beside && worker->beside.label.kind == 0))
        read_frame(worker);
    *source =
        beside ? worker->beside.body
               : (PstSource){record + PST_RECORD_HEADER, pst_record_get_size(record), NULL, NULL};
    return task;
}

static PstRunner *get_runner(Worker *worker, guint number, GError **error) {
    Definition *definition = g_ptr_array_index(worker->definitions, number);
    if (definition->runner.task != NULL)
        return &definition->runner;

    worker->area->stage = PST_STAGE_STARTING;
    const ProcstartTask *task = pst_task_resolve(definition->description.body.data,
                                                 definition->description.body.size, error);
    if (task == NULL)
        return NULL;
    /* The worker has the memory of the pool's start, in which a later address would mean nothing.
     */
    pst_runner_init(&definition->runner, task, FALSE, worker->parent->hello.size_limit,
                    &worker->area->stage);
    return &definition->runner;
}

static void send_beside(Worker *worker, const PstEncoded *record) {
    PstEncoded value = *record;
    value.data += PST_RECORD_HEADER;
    value.size -= PST_RECORD_HEADER;
    for (guint i = 0; value.borrowed != NULL && i < value.borrowed->len; i++)
        g_array_index(value.borrowed, PstBorrowedSpan, i).offset -= PST_RECORD_HEADER;
    pst_parent_send_result(worker->parent, &value);
}

static void run_item(Worker *worker) {
    PstSource source;
    GError *failure = NULL;
    guint task = take_request(worker, &source);
    gboolean came_beside =
        worker->beside.label.kind != 0 && source.data == worker->beside.body.data;
    if (came_beside)
        failure = g_steal_pointer(&worker->beside.failure);
    PstRunner *runner = failure == NULL ? get_runner(worker, task, &failure) : NULL;

    PstEncoded record = {
        .data = choose_place(worker), .size = PST_RECORD_HEADER, .capacity = RECORD_ROOM};
    gsize size = PST_BESIDE;
    if (runner == NULL || !pst_runner_run(runner, &source, &record, &failure)) {
        pst_parent_send_failure(worker->parent, (PstStage)worker->area->stage, failure);
        g_error_free(failure);
    } else if (pst_record_is_unfit(&record, 0)) {
        send_beside(worker, &record);
    } else {
        size = record.size - PST_RECORD_HEADER;
    }

    /* Before the result is published, so that a crash in freeing is still this item's. */
    if (runner != NULL)
        pst_runner_reset(runner, &source);
    if (came_beside)
        pst_frame_clear(&worker->beside);
    publish(worker, record.data, size);
    if (record.heap || size == PST_BESIDE)
        pst_encoded_clear(&record);
}

/* GCC takes all that lies behind a call that never returns for cold, and compiles it for size. */
#ifdef __GNUC__
__attribute__((hot, noinline))
#endif
static void
run_items(Worker *worker) {
    while (claim_item(worker))
        run_item(worker);
}

static void run_initializer(Worker *worker) {
    PstParent *parent = worker->parent;
    PstRunner *runner = &worker->initializer.runner;
    GError *failure = NULL;
    const ProcstartTask *task = pst_parent_read_call(parent, &worker->initializer.frame);
    pst_runner_init(runner, task, parent->hello.copy, parent->hello.size_limit,
                    &worker->initializer.stage);
    if (!pst_runner_run(runner, &worker->initializer.frame.body, NULL, &failure))
        pst_parent_give_up(parent, (PstStage)worker->initializer.stage, failure);
    procstart_clear_full(runner->output, runner->result);
}

void pst_worker_main(PstParent *parent) {
    PstFrame frame;
    pst_self_ignore_interrupts();
    pst_parent_read(parent, &frame);
    if (frame.failure != NULL)
        pst_parent_give_up(parent, PST_STAGE_STARTING, frame.failure);
    PstObject *memory = g_ptr_array_index(frame.body.objects, 0);
    if (!pst_memory_accept(memory, &frame.failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, frame.failure);

    gsize size;
    Worker worker = {
        .parent = parent,
        .area = pst_memory_get_data(memory, &size),
        .definitions = g_ptr_array_new(),
        .unwrapped = g_malloc(RECORD_ROOM),
        .result_room = g_malloc(RECORD_ROOM),
    };
    pst_set_worker_index((int)frame.label.number);
    pst_parent_apply_limits(parent);
    if (frame.label.stamp != 0)
        run_initializer(&worker);
    signal_parent(&worker, PST_FRAME_READY, 0);

    for (;;) {
        run_items(&worker);
        sleep_until(&worker, has_items);
    }
}
