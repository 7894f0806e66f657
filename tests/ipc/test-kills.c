/* Kills senders, receivers and lock holders at random moments, and audits every message.
 *
 * Each child does nothing but its one job, so a kill most likely lands inside the library. The
 * children keep books in shared memory. TEST_SEED repeats the choices of a run. */
#include "tests/ipc/fixture.h"

#ifndef G_OS_WIN32
#include <signal.h>
#endif

enum {
    N_OF_EACH_ROLE = 2,
    MAX_KILLS = 1000,
    MAX_LIVES = MAX_KILLS + 3 * N_OF_EACH_ROLE,
    MAX_SERIAL = 20000,
};

typedef enum {
    ROLE_SENDER,
    ROLE_RECEIVER,
    ROLE_HOLDER,
    N_ROLES
} Role;

typedef struct {
    int beats; /* it grows while that child gets on */
    int sent;  /* the sends that have returned */
    guint8 receipts[MAX_SERIAL];
} Life;

typedef struct {
    int stopping;
    int complaint; /* the line of a check that failed in a child */
    int inside;    /* one more than the life that is inside the lock */
    int successions;
    Life lives[MAX_LIVES];
} Books;

#define CHECK(books, condition)                                                                    \
    if (!(condition))                                                                              \
    g_atomic_int_set(&(books)->complaint, __LINE__)

typedef struct {
    ProcstartChannel *channel;
    ProcstartLock *lock;
    ProcstartShared *books;
    int role, life;
} Part;
PROCSTART_DEFINE_STRUCT(Part, PROCSTART_FIELD(Part, channel, channel),
                        PROCSTART_FIELD(Part, lock, lock), PROCSTART_FIELD(Part, books, shared),
                        PROCSTART_FIELD(Part, role, int), PROCSTART_FIELD(Part, life, int));

typedef struct {
    int life, serial;
    GBytes *text;
    ProcstartLock *object;
} Letter;
PROCSTART_DEFINE_STRUCT(Letter, PROCSTART_FIELD(Letter, life, int),
                        PROCSTART_FIELD(Letter, serial, int), PROCSTART_FIELD(Letter, text, bytes),
                        PROCSTART_FIELD(Letter, object, lock));

/* A third of the senders mix in blocks, and a third objects. */
static gsize get_size(int life, int serial) {
    return life % 3 == 1 && serial % 4 == 3 ? (gsize)(serial % 8 * 30000)
                                            : (gsize)(serial * 37 % 3000);
}

static gboolean has_object(int life, int serial) {
    return life % 3 == 2 && serial % 3 == 2;
}

static void be_sender(const Part *part, Books *books) {
    Life *life = &books->lives[part->life];

    for (int serial = 0; serial < MAX_SERIAL && !g_atomic_int_get(&books->stopping); serial++) {
        g_autoptr(GBytes) text = new_message(get_size(part->life, serial), serial);
        const Letter letter = {part->life, serial, text,
                               has_object(part->life, serial) ? part->lock : NULL};

        CHECK(books, procstart_channel_send(part->channel, Letter, &letter, -1, NULL));
        g_atomic_int_set(&life->sent, serial + 1);
        g_atomic_int_inc(&life->beats);
        if (serial % 256 == 255) /* lets the channel run dry, and the receivers fall asleep */
            g_usleep(200);
    }
    while (!g_atomic_int_get(&books->stopping))
        g_usleep(1000);
}

static void be_receiver(const Part *part, Books *books) {
    g_autofree int *next = g_new0(int, MAX_LIVES);
    g_autoptr(GError) end = NULL;

    for (Letter letter; procstart_channel_receive(part->channel, Letter, &letter, -1, &end);) {
        books->lives[letter.life].receipts[letter.serial]++;
        CHECK(books, letter.serial >= next[letter.life]);
        CHECK(books, is_message(letter.text, get_size(letter.life, letter.serial), letter.serial));
        CHECK(books, (letter.object != NULL) == has_object(letter.life, letter.serial));
        next[letter.life] = letter.serial + 1;
        procstart_clear(Letter, &letter);
        g_atomic_int_inc(&books->lives[part->life].beats);
    }
    if (end->code != PROCSTART_ERROR_CLOSED)
        g_printerr("%s\n", end->message);
    CHECK(books, end->code == PROCSTART_ERROR_CLOSED);
}

static void be_holder(const Part *part, Books *books) {
    for (gboolean died; !g_atomic_int_get(&books->stopping); g_usleep(200)) {
        CHECK(books, procstart_lock_acquire(part->lock, -1, &died, NULL));
        CHECK(books, died || g_atomic_int_get(&books->inside) == 0);
        g_atomic_int_add(&books->successions, died);
        g_atomic_int_set(&books->inside, part->life + 1);
        g_atomic_int_inc(&books->lives[part->life].beats);
        g_usleep(300);
        CHECK(books, g_atomic_int_compare_and_exchange(&books->inside, part->life + 1, 0));
        procstart_lock_release(part->lock);
    }
}

static gboolean play(const Part *part, G_GNUC_UNUSED void *result, G_GNUC_UNUSED GError **error) {
    static void (*const roles[])(const Part *, Books *) = {be_sender, be_receiver, be_holder};

    roles[part->role](part, procstart_shared_get_data(part->books, NULL));
    return TRUE;
}
PROCSTART_DEFINE_TASK(play, Part, none);

typedef struct {
    Pair pair;
    ProcstartLock *lock;
    ProcstartShared *memory;
    Books *books;
    GRand *random;
    guint32 seed;
    int n_lives;
    int kills[N_ROLES];
    struct {
        ProcstartProcess *process;
        int life;
    } cast[N_ROLES][N_OF_EACH_ROLE];
} Stage;

static void cast(Stage *stage, Role role, int index) {
    ProcstartChannel *ends[] = {stage->pair.near, stage->pair.far, NULL};
    const Part part = {ends[role], stage->lock, stage->memory, (int)role, stage->n_lives++};
    GError *error = NULL;

    stage->cast[role][index].life = part.life;
    ASSERT_OK(stage->cast[role][index].process = procstart_start(NULL, play, &part, &error), error);
}

static void open_stage(Stage *stage) {
    const char *seed = g_getenv("TEST_SEED");

    *stage = (Stage){new_pair(), new_lock(1), new_shared(sizeof(Books)),
                     .seed = seed ? (guint32)g_ascii_strtoull(seed, NULL, 10) : 1};
    stage->books = procstart_shared_get_data(stage->memory, NULL);
    stage->random = g_rand_new_with_seed(stage->seed);
    for (int i = 0; i < N_ROLES * N_OF_EACH_ROLE; i++)
        cast(stage, (Role)(i % N_ROLES), i / N_ROLES);
}

/* Waits until the child has done something, but not for long: another may be getting all the work.
 */
static gint64 await_work(Stage *stage, Role role, int index) {
    const Life *life = &stage->books->lives[stage->cast[role][index].life];

    for (int i = 0; i < 100 * test_slowdown() && !g_atomic_int_get(&life->beats); i++)
        g_usleep(200);
    g_usleep((gulong)g_rand_int_range(stage->random, 0, 500));
    return procstart_process_get_pid(stage->cast[role][index].process);
}

static void kill_one(Stage *stage) {
    Role role = (Role)g_rand_int_range(stage->random, 0, N_ROLES);
    int index = g_rand_int_range(stage->random, 0, N_OF_EACH_ROLE);
    ProcstartProcess *victim = stage->cast[role][index].process;

    await_work(stage, role, index);
    procstart_process_free(victim); /* which kills it outright */
    stage->kills[role]++;
    cast(stage, role, index);
}

static void audit(const Stage *stage) {
    int n_sent = 0, n_lost = 0;

    for (int i = 0; i < stage->n_lives; i++) {
        const Life *life = &stage->books->lives[i];

        /* The message that a killed sender was at may have gone or not. */
        for (int serial = 0; serial < MAX_SERIAL; serial++) {
            if (life->receipts[serial] > (serial <= life->sent))
                ck_abort_msg("Seed %u: message %d of life %d came %d times", stage->seed, serial, i,
                             life->receipts[serial]);
            n_lost += serial < life->sent && life->receipts[serial] == 0;
        }
        n_sent += life->sent;
    }
    g_print("     %d messages, %d lost to %d killed receivers; %d killed senders; %d of %d killed "
            "holders succeeded\n",
            n_sent, n_lost, stage->kills[ROLE_RECEIVER], stage->kills[ROLE_SENDER],
            stage->books->successions, stage->kills[ROLE_HOLDER]);
    ck_assert_msg(!stage->books->complaint, "Seed %u: the check at line %d failed", stage->seed,
                  stage->books->complaint);
    ck_assert_int_gt(n_sent, 0);
    ck_assert_int_le(n_lost, stage->kills[ROLE_RECEIVER]);
    ck_assert_int_le(stage->books->successions, stage->kills[ROLE_HOLDER]);
}

/* The receivers end only if CLOSED comes. */
static void close_stage(Stage *stage) {
    GError *error = NULL;

    WAIT_UNTIL(g_atomic_int_get(&stage->books->lives[stage->cast[ROLE_SENDER][0].life].beats));
    g_atomic_int_set(&stage->books->stopping, TRUE);
    clear_pair(&stage->pair);
    for (int i = 0; i < N_ROLES * N_OF_EACH_ROLE; i++) {
        g_autoptr(ProcstartProcess) child =
            stage->cast[i / N_OF_EACH_ROLE][i % N_OF_EACH_ROLE].process;

        ASSERT_OK(procstart_process_join(child, play, NULL, &error), error);
    }
    audit(stage);
    procstart_lock_unref(stage->lock);
    procstart_shared_unref(stage->memory);
    g_rand_free(stage->random);
}

static void survive_kills(int n) {
    Stage stage;

    open_stage(&stage);
    for (int i = 0; i < n; i++)
        kill_one(&stage);
    close_stage(&stage);
}

TEST_WITH_TIMEOUT(a_thousand_kills_lose_only_what_the_killed_had_in_hand, 120) {
    survive_kills(MAX(test_scale(MAX_KILLS), 30));
}

SLOW_TEST(a_thousand_kills_lose_as_little_where_starts_are_slow) {
    survive_kills(MAX_KILLS);
}

#ifndef G_OS_WIN32

static void replace_sender_if_done(Stage *stage) {
    if (g_atomic_int_get(&stage->books->lives[stage->cast[ROLE_SENDER][0].life].sent) < MAX_SERIAL)
        return;
    procstart_process_free(stage->cast[ROLE_SENDER][0].process);
    cast(stage, ROLE_SENDER, 0);
}

/* A wait that had to outlast the stopped child would never end. */
TEST(a_suspended_process_keeps_no_timeout_from_ending_and_loses_nothing) {
    Stage stage;

    open_stage(&stage);
    int own = stage.n_lives++;
    for (int round = 0, serial = 0; round < MAX(test_scale(150), 9); round++) {
        replace_sender_if_done(&stage);
        pid_t pid = (pid_t)await_work(&stage, (Role)(round % N_ROLES), 0);
        g_autoptr(GBytes) text = new_message(get_size(own, serial), serial);
        Letter letter = {own, serial, text, has_object(own, serial) ? stage.lock : NULL};
        gboolean died = FALSE;

        ck_assert_int_eq(kill(pid, SIGSTOP), 0);
        if (procstart_channel_send(stage.pair.near, Letter, &letter, 1000, NULL))
            stage.books->lives[own].sent = ++serial;
        if (procstart_channel_receive(stage.pair.far, Letter, &letter, 1000, NULL))
            stage.books->lives[letter.life].receipts[letter.serial]++;
        procstart_clear(Letter, &letter);
        if (procstart_lock_acquire(stage.lock, 1000, &died, NULL))
            procstart_lock_release(stage.lock);
        ck_assert(!died && kill(pid, SIGCONT) == 0);
    }
    close_stage(&stage);
}

#endif
