#include "tests/faults/trial.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE (20 * test_slowdown()) /* seconds */

/* For what may take a moment to come true, such as the end of a thread. */
#define EVENTUALLY(condition, ...)                                                                 \
    for (gint64 since = g_get_monotonic_time(); !(condition); g_usleep(200))                       \
        if (g_get_monotonic_time() - since > PATIENCE * G_TIME_SPAN_SECOND / 2) {                  \
            complain(__VA_ARGS__);                                                                 \
            break;                                                                                 \
        }

/* What a process holds after a call without faults, which is more if that left a fork server. */
static struct {
    int descriptors;
    int processes;
    int server_descriptors;
} * usual;

static gboolean add_one(const int *number, int *sum, G_GNUC_UNUSED GError **error) {
    *sum = *number + 1;
    return TRUE;
}
PROCSTART_DEFINE_TASK(add_one, int, int);

static void expect_a_call_to_work(void) {
    g_autoptr(GError) error = NULL;
    int sum;

    if (procstart_call(NULL, add_one, &(int){1}, &sum, &error))
        EXPECT(sum == 2);
    else
        complain("the library does not work afterwards: %s", error->message);
}

static int count_entries(int pid, const char *folder) {
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, folder);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    int count = 0;

    while (entries && g_dir_read_name(entries))
        count++;
    return count;
}

/* Of those that the library started, zombies included. *oldest is 0 if there is none. */
static int count_processes(int *oldest) {
    int count = 0;

    *oldest = 0;
    for (int i = MIN(g_atomic_int_get(&board->n_processes), MAX_PROCESSES) - 1; i >= 0; i--) {
        int pid = g_atomic_int_get(&board->processes[i]);
        if (pid > 0 && getpgid(pid) >= 0) {
            *oldest = pid;
            count++;
        }
    }
    return count;
}

static void expect_nothing_left(void) {
    int server;

    EVENTUALLY(count_entries(getpid(), "task") == 1, "a thread is left")
    expect_a_call_to_work();
    EVENTUALLY(count_processes(&server) <= usual->processes, "a child is left")
    EVENTUALLY(count_entries(server, "fd") <= usual->server_descriptors,
               "a descriptor is left in the fork server")

    /* A server that met the fault may lack its pidfd. A new umask has it replaced. */
    if (server != 0 && count_entries(getpid(), "fd") < usual->descriptors) {
        umask(umask(0) ^ S_IWOTH);
        expect_a_call_to_work();
    }
    if (count_entries(getpid(), "fd") != usual->descriptors)
        complain("a descriptor is left, or was taken");
    if (g_atomic_int_get(&board->n_pages) != 0)
        complain("a mapping is left");
}

void judge_error(const GError *error) {
    if (board->fault.kind != FAULT_ONCE && board->fault.kind != FAULT_LASTING) {
        complain("it failed, though no call did: %s", error->message);
        return;
    }
    switch (error->domain == PROCSTART_ERROR && board->struck > 0 ? error->code : -1) {
    case PROCSTART_ERROR_TOO_LARGE:
    case PROCSTART_ERROR_START_FAILED:
    case PROCSTART_ERROR_TASK_FAILED:
    case PROCSTART_ERROR_DIED:
    case PROCSTART_ERROR_CLOSED:
    case PROCSTART_ERROR_IO:
        break;
    default:
        complain("error %d blames the wrong thing: %s", error->code, error->message);
    }
}

static void tell(Story story) {
    g_autoptr(GError) error = NULL;
    gboolean ok = story(&error);
    sigset_t blocked;

    faults_end();
    if (ok == (error != NULL))
        complain(ok ? "it succeeded with an error" : "it failed without an error");
    if (error)
        judge_error(error);
    if (g_getenv("FAULTS_ONLY"))
        printf("     %s\n", error ? error->message : "It succeeded.");
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    if (sigismember(&blocked, SIGTERM))
        complain("signals are left blocked");
    expect_nothing_left();
}

static void measure_usual(G_GNUC_UNUSED Story story) {
    int server;

    expect_a_call_to_work();
    usual->descriptors = count_entries(getpid(), "fd");
    usual->processes = procstart_get_method() == PROCSTART_METHOD_FORKSERVER;
    count_processes(&server);
    usual->server_descriptors = count_entries(server, "fd");
}

static gboolean is_childless(void) {
    pid_t pid;

    while ((pid = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return pid < 0;
}

/* Orphans come to this process, and a child keeps its pid until it is reaped here. */
static void kill_orphans(void) {
    for (int i = 0; i < MIN(board->n_processes, MAX_PROCESSES); i++) {
        pid_t pid = board->processes[i];
        if (pid > 0 && waitpid(pid, NULL, WNOHANG) == 0 && kill(pid, SIGKILL) == 0)
            waitpid(pid, NULL, 0);
    }
}

/* A fresh process has no fork server yet, so that server's start meets the faults too. */
static void run_apart(void (*body)(Story), Story story, Fault fault) {
    int status = 0;

    *board = (Board){.fault = fault};
    fflush(stdout);
    pid_t pid = fork_unnoticed();
    if (pid == 0) {
        alarm((unsigned)PATIENCE);
        body(story);
        exit(0); /* LeakSanitizer looks now */
    }
    while (waitpid(-1, &status, 0) != pid)
        continue;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        complain("it hung");
    else if (status != 0)
        complain("it ended with wait status 0x%x", (unsigned)status);
    EVENTUALLY(is_childless(), "a process outlived the caller")
    kill_orphans();
}

void trials_open_lane(void) {
    if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) < 0)
        g_error("Cannot adopt orphans: %s", g_strerror(errno));
    board_create();
}

void trials_prepare(void) {
    if (test_is_under("qemu") || test_is_under("valgrind"))
        SKIP("thousands of process starts would take hours under an emulator");
    if (test_is_under("gvisor"))
        SKIP("gVisor lets no process adopt orphans, so a stray child would go unseen");
    if (test_is_under("tsan"))
        SKIP("ThreadSanitizer's own threads cannot be told from stray ones, or survive the forks");

    usual = mmap(NULL, sizeof *usual, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(usual, MAP_FAILED);
    trials_open_lane();
    run_apart(measure_usual, NULL, (Fault){.kind = FAULT_NONE});
    ck_assert_msg(!board->complained, "Without any fault, %s", board->complaint);
}

void trial_run(Story story, Fault fault) {
    run_apart(tell, story, fault);
}
