/* The role of a pool's worker: the child's half of what worker_memory.h describes. */
#include "src/pool/transport/worker_memory.h"

#include "block_reader.h"
#include "entry.h"
#include "number_loop.h"
#include "platform/memory.h"
#include "platform/resident.h"
#include "platform/self.h"
#include "runner.h"
#include "src/wire/description.h"

typedef struct {
    PstFrame description;
    PstRunner runner; /* its task is NULL until the first item */
    PstNumberTask numbers;
} Definition;

typedef struct {
    PstParent *parent;
    PstWorkerMemory *memory;
    GPtrArray *definitions; /* by the task's number */
    PstFrame out_of_line;   /* an argument that came as a frame; its kind is 0 if there is none */
    const PstNumberTask *numbers; /* the last task, if it takes and gives a number */
    PstBlockReader block_reader;
    PstSpinner for_items, for_block;
    PstWorkerPosition at;
    guint8 *unwrapped; /* a request that went round the end of the ring */
    guint8 *result_room;
    guint64 inherited_memory; /* a copy shares this much with its parent, and it does not count */
    struct { /* its argument, and the frame that this may point into, last as long as the worker */
        PstFrame frame;
        PstRunner runner;
        guint8 stage;
    } initializer;
} Worker;

static void tell_parent(Worker *worker, PstFrameKind kind) {
    pst_notice_add(&worker->parent->outbox, kind);
    pst_parent_flush(worker->parent);
}

/* Our own count is still good, and lets the parent run the rest elsewhere. */
G_GNUC_NORETURN static void report_corruption(Worker *worker) {
    pst_count_add(&worker->parent->outbox, PST_FRAME_MEMORY_CORRUPT, worker->at.next);
    pst_parent_flush(worker->parent);
    pst_self_exit(1);
}

static inline guint32 read_claim(Worker *worker) {
    guint32 claim = pst_word_load(&worker->memory->claim);
    if (!pst_claim_is_sound(claim, worker->at.next))
        report_corruption(worker);
    return claim;
}

static gboolean has_items(Worker *worker) {
    return pst_items_between(worker->at.next, read_claim(worker) >> 16) > 0;
}

PST_ALWAYS_INLINE static inline gboolean claim_item(Worker *worker) {
    *(volatile guint8 *)&worker->memory->stage = PST_STAGE_DECODING_ARGUMENT;
    guint32 claim;
    do {
        claim = read_claim(worker);
        if (pst_items_between(worker->at.next, pst_claim_get_limit(claim)) == 0)
            return FALSE;
    } while (!pst_word_replace(&worker->memory->claim, claim,
                               pst_claim_make(worker->at.next + 1, pst_claim_get_limit(claim))));
    worker->at.next++;
    return TRUE;
}

static void read_frame(Worker *worker) {
    PstFrame frame;
    pst_parent_read(worker->parent, &frame);
    if (frame.kind == PST_FRAME_TASK) {
        Definition *definition = g_new0(Definition, 1);
        definition->description = frame;
        definition->numbers =
            (PstNumberTask){.runner = &definition->runner, .tag = worker->definitions->len};
        g_ptr_array_add(worker->definitions, definition);
    } else if (frame.kind == PST_FRAME_VALUE) {
        worker->out_of_line = frame;
    } else if (frame.kind == PST_FRAME_BLOCK) {
        pst_block_reader_replace(&worker->block_reader, worker->memory, &frame);
    } else if (frame.kind == PST_FRAME_QUIT) {
        pst_child_exit(0);
    } else {
        pst_frame_clear(&frame);
    }
}

/* The flag is set before the last look, and the parent looks at it after each change, so one of the
 * two always sees the other. */
static void sleep_until(Worker *worker, gboolean (*can_go_on)(Worker *)) {
    while (!can_go_on(worker)) {
        pst_word_store(&worker->memory->is_sleeping, TRUE);
        if (!can_go_on(worker))
            read_frame(worker);
        pst_word_store(&worker->memory->is_sleeping, FALSE);
    }
}

static gboolean has_room(Worker *worker) {
    read_claim(worker);
    guint32 used =
        (worker->at.result_offset - pst_word_load(&worker->memory->consumed)) & PST_OFFSET_MASK;
    if (used > PST_RING_SIZE)
        report_corruption(worker);
    worker->at.room_until = worker->at.result_offset + (PST_RING_SIZE - used);
    return PST_RING_SIZE - used >= PST_MAX_RECORD;
}

/* A result is encoded straight into the ring where that has room in one piece. */
static guint8 *choose_place(Worker *worker) {
    guint32 at = worker->at.result_offset % PST_RING_SIZE;
    gboolean fits =
        at <= PST_RING_SIZE - PST_MAX_RECORD &&
        (worker->at.room_until - worker->at.result_offset >= PST_MAX_RECORD || has_room(worker));
    return fits ? worker->memory->results + at : worker->result_room;
}

static void spin_for_items(Worker *worker) {
    if (pst_word_load(&worker->memory->may_spin))
        pst_spinner_wait(&worker->for_items, &worker->memory->claim,
                         GUINT32_TO_LE(pst_claim_make(worker->at.next, worker->at.next)),
                         PST_NEVER);
}

static void publish(Worker *worker, guint8 *record, gsize size) {
    PstWorkerMemory *memory = worker->memory;
    guint length = PST_RECORD_HEADER + (size == PST_OUT_OF_LINE ? 0 : (guint)size);
    read_claim(worker); /* the task may have scribbled */
    pst_record_set_header(
        record, pst_record_make_header((guint)size, (worker->at.next - 1) & PST_ITEM_MASK));
    if (record != memory->results + worker->at.result_offset % PST_RING_SIZE) {
        if (worker->at.room_until - worker->at.result_offset < length && !has_room(worker)) {
            tell_parent(worker, PST_FRAME_WAKE);
            sleep_until(worker, has_room);
        }
        pst_ring_put(memory->results, worker->at.result_offset, record, length);
    }
    worker->at.result_offset += length;
    pst_word_store(&memory->published,
                   pst_published_make(worker->at.next, worker->at.result_offset));
}

/* Each side changes its word, passes a barrier, and looks at the other's. So either the parent sees
 * the results, or this sees its wish. */
PST_ALWAYS_INLINE static inline void notify_if_asked(Worker *worker, guint32 n_published) {
    PstWorkerMemory *memory = worker->memory;
    guint32 notify_at = pst_word_load(&memory->notify_at);
    if (pst_notify_is_due(notify_at, n_published)) {
        pst_word_replace(&memory->notify_at, notify_at, PST_NOTIFY_NEVER);
        tell_parent(worker, PST_FRAME_WAKE);
    }
}

static gboolean has_large_argument(Worker *worker) {
    return worker->out_of_line.kind != 0 ||
           pst_block_reader_has_argument(worker->memory, worker->at.next - 1);
}

static void take_large_argument(Worker *worker, PstSource *source) {
    PstWorkerMemory *memory = worker->memory;
    if (worker->block_reader.block != NULL && pst_word_load(&memory->may_spin) &&
        !has_large_argument(worker))
        pst_spinner_wait(&worker->for_block, &memory->block.filled_for, 0, PST_NEVER);
    sleep_until(worker, has_large_argument);
    if (worker->out_of_line.kind != 0)
        *source = worker->out_of_line.body;
    else if (!pst_block_reader_take(&worker->block_reader, memory, source))
        report_corruption(worker);
}

/* Returns the task's number. */
static guint take_request(Worker *worker, PstSource *source) {
    const guint8 *ring = worker->memory->requests;
    const guint8 *record = ring + worker->at.request_offset % PST_RING_SIZE;
    gsize to_end = (gsize)(ring + PST_RING_SIZE - record);
    if (to_end < PST_RECORD_HEADER || to_end < pst_record_get_length(record)) {
        pst_ring_get(ring, worker->at.request_offset, worker->unwrapped, PST_MAX_RECORD);
        record = worker->unwrapped;
    }
    if (pst_record_get_length(record) > PST_MAX_RECORD)
        report_corruption(worker);
    worker->at.request_offset += pst_record_get_length(record);

    guint task = pst_record_get_tag(record);
    while (task >= worker->definitions->len)
        read_frame(worker);
    if (pst_record_get_size(record) == PST_OUT_OF_LINE)
        take_large_argument(worker, source);
    else
        *source = (PstSource){record + PST_RECORD_HEADER, pst_record_get_size(record), NULL, NULL};
    return task;
}

static gboolean resolve(Worker *worker, Definition *definition, GError **error) {
    guint64 size_limit = worker->parent->hello.size_limit;
    worker->memory->stage = PST_STAGE_STARTING;
    const ProcstartTask *task = pst_task_resolve(definition->description.body.data,
                                                 definition->description.body.size, error);
    if (task == NULL)
        return FALSE;
    /* The worker has the memory of the pool's start, in which a later address would mean nothing.
     */
    pst_runner_init(&definition->runner, task, FALSE, size_limit, &worker->memory->stage);
    definition->runner.result_flags |= worker->parent->hello.codec_flags;
    definition->numbers.arg = pst_number_layout_for(definition->runner.input, size_limit);
    definition->numbers.result = pst_number_layout_for(definition->runner.output, size_limit);
    return TRUE;
}

static PstRunner *get_runner(Worker *worker, guint number, GError **error) {
    Definition *definition = g_ptr_array_index(worker->definitions, number);
    if (definition->runner.task == NULL && !resolve(worker, definition, error))
        return NULL;
    gboolean is_of_numbers =
        definition->numbers.arg.width != 0 && definition->numbers.result.width != 0;
    worker->numbers = is_of_numbers ? &definition->numbers : NULL;
    return &definition->runner;
}

/* Takes the failure. */
static void send_failure(Worker *worker, GError *failure) {
    pst_parent_send_failure(worker->parent, (PstStage)worker->memory->stage, failure);
    g_error_free(failure);
}

static void send_out_of_line(Worker *worker, const PstEncoded *record) {
    PstEncoded value = *record;
    value.data += PST_RECORD_HEADER;
    value.size -= PST_RECORD_HEADER;
    for (guint i = 0; value.borrowed != NULL && i < value.borrowed->len; i++)
        g_array_index(value.borrowed, PstBorrowedSpan, i).offset -= PST_RECORD_HEADER;
    pst_parent_send_result(worker->parent, &value);
}

/* Returns the size of the value. */
static gsize put_number(const PstNumberTask *task, guint8 *record) {
    pst_number_record_put(task->result, record, 0, task->runner->result);
    return task->result.length - PST_RECORD_HEADER;
}

static void run_item(Worker *worker) {
    PstSource source;
    GError *failure = NULL;
    guint task = take_request(worker, &source);
    gboolean came_out_of_line =
        worker->out_of_line.kind != 0 && source.data == worker->out_of_line.body.data;
    if (came_out_of_line)
        failure = g_steal_pointer(&worker->out_of_line.failure);
    PstRunner *runner = failure == NULL ? get_runner(worker, task, &failure) : NULL;

    PstEncoded record = {
        .data = choose_place(worker), .size = PST_RECORD_HEADER, .capacity = PST_MAX_RECORD};
    gsize size = PST_OUT_OF_LINE;
    if (runner == NULL || !pst_runner_run(runner, &source, &record, &failure)) {
        send_failure(worker, failure);
    } else if (pst_record_must_go_out_of_line(&record)) {
        send_out_of_line(worker, &record);
    } else if (worker->numbers != NULL) { /* like its neighbours, which are read together */
        size = put_number(worker->numbers, record.data);
    } else {
        size = record.size - PST_RECORD_HEADER;
    }

    /* A complete result is a success even if freeing it crashes, as it is from a call. */
    publish(worker, record.data, size);
    if (runner != NULL)
        pst_runner_reset(runner, &source);
    if (came_out_of_line)
        pst_frame_clear(&worker->out_of_line);
    notify_if_asked(worker, worker->at.next);
    if (record.heap || size == PST_OUT_OF_LINE)
        pst_encoded_clear(&record);
}

/* Runs the claimed item, and perhaps many more. FALSE if it leaves one that is only claimed. */
static gboolean run_numbers(Worker *worker) {
    const PstNumberTask *task = worker->numbers;
    GError *failure = NULL;
    PstItemProgress progress = pst_number_loop_run(worker->memory, &worker->at, task, &failure);
    if (progress == PST_ITEM_RUN) {
        guint8 record[PST_MAX_NUMBER_RECORD];
        gsize size = failure == NULL ? put_number(task, record) : PST_OUT_OF_LINE;
        if (failure != NULL)
            send_failure(worker, failure);
        publish(worker, record, size);
        pst_runner_reset(task->runner, NULL);
    }
    notify_if_asked(worker, worker->at.next - (progress == PST_ITEM_CLAIMED));
    return progress != PST_ITEM_CLAIMED;
}

static void retire_if_too_large(Worker *worker, guint32 max_units) {
    if (pst_self_measure_resident_memory() <=
        worker->inherited_memory + (guint64)max_units * PST_MEMORY_UNIT)
        return;
    tell_parent(worker, PST_FRAME_RETIRING);
    pst_child_exit(0);
}

PST_HOT static void run_items(Worker *worker) {
    while (claim_item(worker)) {
        if (worker->numbers == NULL || !run_numbers(worker))
            run_item(worker);
        guint32 max_units = pst_word_load(&worker->memory->max_memory);
        if (max_units != 0)
            retire_if_too_large(worker, max_units);
    }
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
    PstWorkerWelcome welcome;
    if (frame.failure != NULL ||
        !pst_decode(PROCSTART_TYPE(PstWorkerWelcome), &frame.body, 0, &welcome, &frame.failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, frame.failure);
    PstObject *object = g_ptr_array_index(frame.body.objects, 0);
    if (!pst_memory_accept(object, &frame.failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, frame.failure);

    gsize size;
    Worker worker = {
        .parent = parent,
        .memory = pst_memory_get_data(object, &size),
        .inherited_memory = parent->hello.copy ? pst_self_measure_resident_memory() : 0,
        .definitions = g_ptr_array_new(),
        .unwrapped = g_malloc(PST_MAX_RECORD),
        .result_room = g_malloc(PST_MAX_RECORD),
    };
    pst_set_worker_index((int)welcome.index);
    pst_parent_apply_limits(parent);
    if (welcome.has_initializer)
        run_initializer(&worker);
    tell_parent(&worker, PST_FRAME_READY);

    for (;;) {
        run_items(&worker);
        spin_for_items(&worker);
        sleep_until(&worker, has_items);
    }
}
