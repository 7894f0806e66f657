/* Moving the limit, and harvesting results. */
#include "exchange.h"

/* A worker moves the claim word once for each item, so it cannot honestly beat us more often. */
#define MAX_SWAPS (2 * PST_MAX_OUTSTANDING)

PROCSTART_DEFINE_STRUCT(PstWorkerWelcome, PROCSTART_FIELD(PstWorkerWelcome, index, uint32),
                        PROCSTART_FIELD(PstWorkerWelcome, has_initializer, boolean));

void pst_exchange_init(PstExchange *exchange, PstWorkerMemory *memory) {
    *exchange = (PstExchange){.memory = memory};
    pst_word_store(&memory->claim, pst_claim_make(0, 0));
    pst_word_store(&memory->notify_at, PST_NOTIFY_NEVER);
}

void pst_exchange_mark_corrupt(PstExchange *exchange) {
    exchange->is_corrupt = TRUE;
    exchange->n_harvested = 0;
    pst_word_store(&exchange->memory->claim, 0);
}

/* How many outstanding items are claimed. FALSE if the word is not one that the two sides made. */
static gboolean read_claim(PstExchange *exchange, guint32 *claim, guint *n_claimed) {
    if (exchange->is_corrupt)
        return FALSE;
    *claim = pst_word_load(&exchange->memory->claim);
    *n_claimed = pst_items_between(exchange->n_finished, *claim);
    if (*claim == pst_claim_make(*claim, exchange->n_finished + exchange->n_outstanding) &&
        *n_claimed <= exchange->n_outstanding)
        return TRUE;
    pst_exchange_mark_corrupt(exchange);
    return FALSE;
}

void pst_exchange_set_limit(PstExchange *exchange, guint n) {
    guint32 claim;
    guint n_claimed;
    for (guint attempt = 0; read_claim(exchange, &claim, &n_claimed); attempt++) {
        n = MAX(n, MAX(n_claimed, exchange->n_harvested));
        if (pst_word_replace(&exchange->memory->claim, claim,
                             pst_claim_make(claim, exchange->n_finished + n))) {
            exchange->n_outstanding = n;
            return;
        }
        if (attempt == MAX_SWAPS)
            pst_exchange_mark_corrupt(exchange);
    }
}

gboolean pst_exchange_has_claimed(PstExchange *exchange) {
    guint32 claim;
    guint n_claimed;
    return read_claim(exchange, &claim, &n_claimed) && n_claimed > 0;
}

gboolean pst_exchange_harvest(PstExchange *exchange, guint8 *scratch) {
    if (exchange->is_corrupt || exchange->n_harvested > 0)
        return FALSE;
    PstWorkerMemory *memory = exchange->memory;
    guint32 published = pst_word_load(&memory->published);
    guint n = pst_items_between(exchange->n_finished, published);
    guint32 size =
        (pst_published_get_offset(published) - exchange->result_offset) & PST_OFFSET_MASK;
    if (n == 0 && size == 0)
        return FALSE;
    if (n == 0 || n > exchange->n_outstanding || size > PST_RING_SIZE) {
        pst_exchange_mark_corrupt(exchange);
        return FALSE;
    }

    pst_ring_get(memory->results, exchange->result_offset, scratch, size);
    exchange->n_harvested = n;
    exchange->harvest = scratch;
    exchange->harvest_size = size;
    exchange->result_offset += size;
    pst_word_store(&memory->consumed, exchange->result_offset & PST_OFFSET_MASK);
    return TRUE;
}

static void drop_harvested(PstExchange *exchange, guint n, gsize size) {
    exchange->n_finished += n;
    exchange->n_outstanding -= n;
    exchange->n_harvested -= n;
    exchange->harvest += size;
    exchange->harvest_size -= size;
    if (exchange->n_harvested == 0 && exchange->harvest_size > 0)
        pst_exchange_mark_corrupt(exchange);
}

/* How many of n records in a row have that size and the items' tags. Knowing the size beforehand,
 * the CPU need not wait for one record to find the next. */
static guint count_of_size(const guint8 *record, guint n, guint size, guint32 first_item) {
    guint count = 0;
    while (count < n && pst_record_get_header(record) ==
                            pst_record_make_header(size, (first_item + count) & PST_ITEM_MASK)) {
        record += PST_RECORD_HEADER + size;
        count++;
    }
    return count;
}

guint pst_exchange_take_inline(PstExchange *exchange, guint most, const guint8 **records,
                               gsize *size) {
    const guint8 *harvest = exchange->harvest;
    guint end = (guint)exchange->harvest_size;
    guint at = 0;
    guint n = 0;
    for (most = MIN(most, exchange->n_harvested); n < most && end - at >= PST_RECORD_HEADER;) {
        guint value_size = pst_record_get_size(harvest + at);
        guint length = PST_RECORD_HEADER + value_size;
        guint n_fitting = value_size > PST_MAX_INLINE ? 0 : MIN(most - n, (end - at) / length);
        guint count = count_of_size(harvest + at, n_fitting, value_size, exchange->n_finished + n);
        if (count == 0)
            break;
        n += count;
        at += count * length;
    }
    *records = harvest;
    *size = at;
    drop_harvested(exchange, n, at);
    return n;
}

gboolean pst_exchange_take_out_of_line(PstExchange *exchange) {
    if (exchange->harvest_size < PST_RECORD_HEADER ||
        pst_record_get_size(exchange->harvest) != PST_OUT_OF_LINE ||
        pst_record_get_tag(exchange->harvest) != (exchange->n_finished & PST_ITEM_MASK))
        return FALSE;
    drop_harvested(exchange, 1, PST_RECORD_HEADER);
    return TRUE;
}

gboolean pst_exchange_needs_wake(PstExchange *exchange) {
    if (exchange->n_outstanding == exchange->n_harvested ||
        !pst_word_load(&exchange->memory->is_sleeping))
        return FALSE;
    pst_word_store(&exchange->memory->is_sleeping, FALSE);
    return TRUE;
}

gboolean pst_exchange_notify_after(PstExchange *exchange, guint n) {
    PstWorkerMemory *memory = exchange->memory;
    pst_word_store(&memory->notify_at,
                   PST_NOTIFY_CHECK | ((exchange->n_finished + n) & PST_ITEM_MASK));
    return pst_items_between(exchange->n_finished, pst_word_load(&memory->published)) < n;
}
