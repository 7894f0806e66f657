/* The one task of the tester, and the audit of what it answers. */
#include "random.h"

#include <stdlib.h>
#include <string.h>

#define EXIT_CODE 3

PROCSTART_DEFINE_STRUCT(Item, PROCSTART_FIELD(Item, id, int), PROCSTART_FIELD(Item, fate, int),
                        PROCSTART_FIELD(Item, answer_size, int),
                        PROCSTART_FIELD(Item, is_target, int), PROCSTART_FIELD(Item, text, string),
                        PROCSTART_FIELD(Item, board, shared));

Board *board;
ProcstartShared *board_memory;
static int n_items;

static char *new_text(int id, int size) {
    g_autofree char *padding = g_strnfill((gsize)size, (char)('a' + id % 26));
    return g_strdup_printf("%d%s", id, padding);
}

static char *new_answer(const Item *item) {
    g_autofree char *text = new_text(item->id, item->answer_size);
    return g_strdup_printf("%s %u", text, g_str_hash(item->text));
}

static gboolean run_item(const Item *item, char **answer, G_GNUC_UNUSED GError **error) {
    Board *ours = item->board != NULL ? procstart_shared_get_data(item->board, NULL) : board;
    g_atomic_int_inc(&ours->runs[item->id]);
    if (item->is_target)
        g_atomic_int_set(&ours->targets[item->id % N_TARGETS], (int)test_get_pid());
    if (item->fate == FATE_EXIT)
        _Exit(EXIT_CODE);
    if (item->fate == FATE_FAIL)
        return FALSE;
    if (item->fate == FATE_NAP)
        g_usleep((gulong)(item->id % 3000));
    while (item->fate == FATE_HANG)
        g_usleep(G_USEC_PER_SEC);
    *answer = new_answer(item);
    return TRUE;
}
PROCSTART_DEFINE_TASK(run_item, Item, string);

static gboolean take_board(ProcstartShared *const *memory, int *unused,
                           G_GNUC_UNUSED GError **error) {
    board = procstart_shared_get_data(*memory, NULL);
    *unused = 0;
    return TRUE;
}
PROCSTART_DEFINE_TASK(take_board, shared, int);

void board_open(void) {
    GError *error = NULL;
    ASSERT_OK(board_memory = procstart_shared_new(sizeof(Board), &error), error);
    board = procstart_shared_get_data(board_memory, NULL);
}

void board_give_to(ProcstartPool *pool) {
    REQUIRE(procstart_pool_set_initializer(pool, take_board, &board_memory, NULL));
}

/* A few are too long for a worker's shared memory and for a socket's buffer. */
static int pick_size(GRand *random) {
    return pick(random, pick(random, 40) == 0 ? 600000 : 40);
}

Item item_new(GRand *random, int odds, gboolean is_target) {
    Item item = {.id = g_atomic_int_add(&n_items, 1), .is_target = is_target};
    REQUIRE(item.id < MAX_ITEMS);
    if (pick(random, odds) == 0)
        item.fate = pick(random, 2) ? FATE_FAIL : FATE_EXIT;
    else
        item.fate = pick(random, 8) ? FATE_ANSWER : FATE_NAP;
    item.answer_size = pick_size(random);
    item.text = new_text(item.id, pick_size(random));
    return item;
}

guint item_get_codes(const Item *item) {
    return (item->fate == FATE_FAIL ? CODE(TASK_FAILED) : 0) |
           (item->fate == FATE_EXIT || item->is_target ? CODE(DIED) : 0);
}

void audit_error(const char *call, gboolean ok, GError *error, guint codes) {
    if (ok != (error == NULL))
        fail_with_seed(call, "its result and its error disagree", ok ? error->message : "no error");
    if (error != NULL && (error->domain != PROCSTART_ERROR || !(codes & 1U << error->code)))
        fail_with_seed(call, g_strdup_printf("code %d cannot happen", error->code), error->message);
    g_clear_error(&error);
}

void audit_item(const char *call, const Item *item, char *answer, GError *error, guint codes) {
    if (answer != NULL || g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_TASK_FAILED))
        REQUIRE(g_atomic_int_get(&board->runs[item->id]) == 1);
    audit_error(call, answer != NULL, error, codes | item_get_codes(item));
    if (answer == NULL)
        return;
    g_autofree char *expected = new_answer(item);
    REQUIRE(item->fate == FATE_ANSWER || item->fate == FATE_NAP);
    REQUIRE(strcmp(answer, expected) == 0);
    g_free(answer);
}

int audit_runs(void) {
    int n_run = 0;
    for (int id = 0; id < MAX_ITEMS; id++) {
        int runs = (int)g_atomic_int_and((guint *)&board->runs[id], 0);
        REQUIRE(runs <= 1);
        n_run += runs;
    }
    n_items = 0;
    return n_run;
}
