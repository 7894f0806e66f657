/* Random calls on processes, which run tasks or a program. */
#include "random.h"

#include <signal.h>
#include <stdio.h>

#define MOST_CHILDREN 3
#define IS_WINDOWS (G_DIR_SEPARATOR == '\\')

ProcstartLauncher *new_launcher_for_threads(void) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    if (procstart_get_method() == PROCSTART_METHOD_FORK)
        procstart_launcher_set_method(launcher, PROCSTART_METHOD_SPAWN);
    return launcher;
}

static Item new_item(GRand *random) {
    Item item = item_new(random, 5, pick(random, 2));
    item.board = board_memory;
    return item;
}

static void start(Child *child, const ProcstartLauncher *launcher) {
    GError *error = NULL;
    child->process = procstart_start(launcher, run_item, &child->item, &error);
    audit_error("start", child->process != NULL, error, 0);
    REQUIRE(procstart_process_get_pid(child->process) > 0);
}

void child_start(Child *child, GRand *random, const ProcstartLauncher *launcher) {
    child->item = new_item(random);
    if (pick(random, 5) == 0)
        child->item.fate = FATE_HANG;
    start(child, launcher);
}

static void wait_a_little(ProcstartProcess *process, GRand *random) {
    GError *error = NULL;
    gboolean ok = procstart_process_wait(process, pick(random, 5000), &error);
    audit_error("process_wait", ok, error, CODE(TIMED_OUT));
}

static void join(Child *child, guint codes) {
    GError *error = NULL;
    char *answer = NULL;
    gboolean ok = procstart_process_join(child->process, run_item, &answer, &error);
    REQUIRE(ok == (answer != NULL));
    audit_item("process_join", &child->item, answer, error, codes);

    int code = -1;
    gboolean has_code = procstart_process_get_exit_code(child->process, &code);
    REQUIRE(has_code != (procstart_process_get_signal(child->process) != 0));
    error = NULL;
    ok = procstart_process_check(child->process, &error);
    REQUIRE(!ok || code == 0);
    audit_error("process_check", ok, error, codes | item_get_codes(&child->item));
}

/* Windows has no signals, and may refuse. */
static void signal_through_handle(ProcstartProcess *process) {
    GError *error = NULL;
    gboolean ok = procstart_process_send_signal(process, SIGTERM, &error);
    audit_error("process_send_signal", ok, error, CODE(CLOSED) | (IS_WINDOWS ? CODE(CONFIG) : 0));
}

static void child_free(Child *child) {
    procstart_process_free(child->process);
    g_free(child->item.text);
}

void child_finish(Child *child, GRand *random) {
    if (pick(random, 2))
        wait_a_little(child->process, random);
    if (child->item.is_target && pick(random, 3) == 0)
        signal_through_handle(child->process);
    int way = pick(random, 5);
    if (way == 1 || (way > 1 && child->item.fate == FATE_HANG)) {
        procstart_process_stop(child->process, pick(random, 3000));
        REQUIRE(procstart_process_wait(child->process, 0, NULL));
        join(child, CODE(DIED));
    } else if (way > 1) {
        GPollFD pollfd;
        REQUIRE(way != 2 || procstart_process_get_pollfd(child->process, &pollfd, NULL));
        while (way == 2 && g_poll(&pollfd, 1, -1) != 1)
            continue;
        join(child, 0);
    }
    child_free(child);
}

static void call(ProcstartLauncher *launcher, GRand *random) {
    Item item = new_item(random);
    guint codes = 0;
    if (pick(random, 3) == 0) {
        item.fate = pick(random, 2) ? FATE_HANG : item.fate;
        procstart_launcher_set_time_limit(launcher, 1 + pick(random, 20000));
        codes = CODE(TIME_LIMIT);
    }
    GError *error = NULL;
    char *answer = NULL;
    gboolean ok = procstart_call(launcher, run_item, &item, &answer, &error);
    REQUIRE(ok == (answer != NULL));
    audit_item("call", &item, answer, error, codes);
    g_free(item.text);
}

static void wait_for_any(ProcstartLauncher *launcher, GRand *random) {
    Child children[MOST_CHILDREN];
    ProcstartProcess *processes[MOST_CHILDREN];
    int n = 1 + pick(random, MOST_CHILDREN);
    for (int i = 0; i < n; i++) {
        child_start(&children[i], random, launcher);
        processes[i] = children[i].process;
    }
    GError *error = NULL;
    gsize index = 0;
    gboolean ok =
        procstart_process_wait_any(processes, (gsize)n, pick(random, 20000), &index, &error);
    audit_error("process_wait_any", ok, error, CODE(TIMED_OUT));
    REQUIRE(!ok || procstart_process_wait(processes[index], 0, NULL));
    for (int i = 0; i < n; i++)
        child_finish(&children[i], random);
}

static void detach(ProcstartLauncher *launcher, GRand *random) {
    Child child = {.item = new_item(random)};
    procstart_launcher_set_detached(launcher, TRUE);
    start(&child, launcher);
    child_free(&child);
}

SCENARIO_WITHOUT_INIT(copy_input) {
    char block[4096];
    for (size_t n; (n = fread(block, 1, sizeof block, stdin)) > 0;)
        REQUIRE(fwrite(block, 1, n, stdout) == n);
}

static void run_program(ProcstartLauncher *launcher, GRand *random) {
    gsize size = (gsize)pick(random, 200000);
    g_autoptr(GBytes) input = g_bytes_new_take(g_strnfill(size, 'x'), size);
    procstart_launcher_set_input(launcher, input);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    GError *error = NULL;
    g_autoptr(ProcstartProcess) process = procstart_start_program(
        launcher, ARGV(test_executable(), "--scenario", "copy_input"), &error);
    audit_error("start_program", process != NULL, error, 0);
    wait_a_little(process, random);
    if (pick(random, 4) == 0)
        return;
    gsize n_taken = 0;
    for (int n = pick(random, 4); n > 0; n--) {
        g_autoptr(GBytes) part =
            procstart_process_read_output(process, PROCSTART_STREAM_STDOUT, -1, &error);
        audit_error("process_read_output", TRUE, error, 0);
        n_taken += part != NULL ? g_bytes_get_size(part) : 0;
    }
    REQUIRE(procstart_process_wait(process, -1, NULL) && procstart_process_check(process, NULL));
    REQUIRE(procstart_process_get_usage(process, NULL, NULL));
    GBytes *rest = procstart_process_get_output(process, PROCSTART_STREAM_STDOUT);
    REQUIRE(n_taken + g_bytes_get_size(rest) == size);
}

void use_processes(GRand *random) {
    static void (*const uses[])(ProcstartLauncher *, GRand *) = {call, call, wait_for_any, detach,
                                                                 run_program};
    g_autoptr(ProcstartLauncher) launcher = new_launcher_for_threads();
    procstart_launcher_set_own_group(launcher, pick(random, 4) == 0);
    if (pick(random, 3) == 0)
        procstart_launcher_set_grace(launcher, pick(random, 3000));
    uses[pick(random, G_N_ELEMENTS(uses))](launcher, random);
}
