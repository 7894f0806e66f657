/* The loop works out beforehand how many items need no care, so that each word only counts up. */
#include "number_loop.h"

#define PREFETCH_DISTANCE 512

/* How many items, from the claimed one on, lie before the limit, the end of a ring, the item at
 * which the parent wants to be woken, and the one at which their numbers begin again. */
static guint count_plain_items(const PstWorkerPosition *position, const PstNumberTask *task,
                               guint32 claim, guint32 notify_at) {
    guint32 item = position->next - 1;
    guint32 result_room = MIN(position->room_until - position->result_offset,
                              PST_RING_SIZE - position->result_offset % PST_RING_SIZE);
    guint n = pst_items_between(item, pst_claim_get_limit(claim));
    n = MIN(n, PST_ITEM_MASK - (item & PST_ITEM_MASK));
    n = MIN(n, (PST_RING_SIZE - position->request_offset % PST_RING_SIZE) / task->arg.length);
    n = MIN(n, result_room / task->result.length);
    if (notify_at == PST_NOTIFY_NEVER)
        return n;
    return pst_notify_is_due(notify_at, position->next)
               ? 0
               : MIN(n, pst_items_between(item, notify_at));
}

PST_ALWAYS_INLINE static inline PstItemProgress
run_loop(PstWorkerMemory *memory, PstWorkerPosition *position, const PstNumberTask *task,
         PstNumberLayout arg, PstNumberLayout result, GError **failure) {
    guint32 claim = pst_word_load(&memory->claim);
    guint32 notify_at = pst_word_load(&memory->notify_at);
    if (!pst_claim_is_sound(claim, position->next) || pst_word_load(&memory->max_memory) != 0)
        return PST_ITEM_CLAIMED;
    guint n = count_plain_items(position, task, claim, notify_at);
    if (n == 0)
        return PST_ITEM_CLAIMED;

    PstRunner *runner = task->runner;
    guint32 header = pst_record_make_header(arg.width + 1U, task->tag);
    guint32 first_claim = claim;
    guint32 last_claim = claim + n - 1;
    guint32 published = pst_published_make(position->next - 1, position->result_offset);
    const guint8 *request = memory->requests + position->request_offset % PST_RING_SIZE;
    guint8 *record = memory->results + position->result_offset % PST_RING_SIZE;
    PstItemProgress progress = PST_ITEM_CLAIMED;
    while (pst_word_load(&memory->notify_at) == notify_at &&
           pst_record_get_header(request) == header &&
           pst_number_record_get(arg, request, runner->arg)) {
        if (!pst_runner_invoke(runner, failure) || pst_word_load(&memory->claim) != claim) {
            progress = PST_ITEM_RUN;
            break;
        }
        pst_number_record_put(result, record, published & PST_ITEM_MASK, runner->result);
        published += (guint32)result.length << PST_ITEM_BITS | 1;
        pst_word_release(&memory->published, published);
        pst_store_bits(runner->result, result.width, 0);
        if (claim == last_claim || pst_word_load(&memory->max_memory) != 0 ||
            !pst_word_replace(&memory->claim, claim, claim + 1)) {
            pst_word_store(&memory->published, published); /* the barrier that a claim would be */
            progress = PST_ITEM_PUBLISHED;
            break;
        }
        pst_atomic_prefetch_for_write(record + PREFETCH_DISTANCE);
        claim++;
        request += arg.length;
        record += result.length;
    }

    guint n_before = claim - first_claim;
    position->next += n_before;
    position->request_offset += (n_before + (progress != PST_ITEM_CLAIMED)) * arg.length;
    position->result_offset += (n_before + (progress == PST_ITEM_PUBLISHED)) * result.length;
    return progress;
}

/* The usual width gets a loop of its own, in which it is a constant. */
PST_HOT PstItemProgress pst_number_loop_run(PstWorkerMemory *memory, PstWorkerPosition *position,
                                            const PstNumberTask *task, GError **failure) {
    if (task->arg.width == 8 && task->result.width == 8)
        return run_loop(memory, position, task, pst_number_layout_fix(task->arg, 8),
                        pst_number_layout_fix(task->result, 8), failure);
    return run_loop(memory, position, task, task->arg, task->result, failure);
}
