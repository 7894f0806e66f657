/* Holders in another pid namespace, whose pids mean nothing here. */
#include "src/ipc/channel.h"
#include "src/ipc/holder.h"
#include "tests/ipc/fixture.h"

#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STARTING,
    REFUSED,
    HOLDING,
    TOLD_TO_DIE,
};

typedef struct {
    Pair pair;
    ProcstartLock *lock;
    ProcstartShared *memory;
    int *stage;
} Scene;

static void hold_everything(const Scene *scene) {
    ProcstartChannel *end = scene->pair.far;

    if (!procstart_lock_acquire(scene->lock, 0, NULL, NULL) ||
        !pst_holder_try(end->region->file, &end->in.state->sender) ||
        !pst_holder_try(end->region->file, &end->in.state->receiver))
        _exit(1);
}

/* Forks a copy that is the first process of a new namespace. Returns 0 there, and here the pid of
 * the process in between, which passes on its exit code. */
static pid_t fork_into_namespace(const Scene *scene) {
    pid_t pid = fork();
    int status = 0;

    if (pid != 0)
        return pid;
    if (unshare(CLONE_NEWPID) < 0 && unshare(CLONE_NEWUSER | CLONE_NEWPID) < 0) {
        g_atomic_int_set(scene->stage, REFUSED);
        _exit(0);
    }
    pid = fork();
    if (pid == 0)
        return prctl(PR_SET_PDEATHSIG, SIGKILL);
    _exit(pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0);
}

static Scene open_scene(void) {
    if (test_is_under("gvisor") || test_is_under("qemu") || test_is_under("valgrind"))
        SKIP("pid namespaces cannot be told apart here");
    Scene scene = {new_pair(), new_lock(1), new_shared(sizeof(int)), NULL};
    scene.stage = procstart_shared_get_data(scene.memory, NULL);
    return scene;
}

static void close_scene(Scene *scene, pid_t pid) {
    int status;

    ck_assert(waitpid(pid, &status, 0) == pid && status == 0);
    if (g_atomic_int_get(scene->stage) == REFUSED)
        SKIP("this process may not make a pid namespace");
    clear_pair(&scene->pair);
    procstart_lock_unref(scene->lock);
    procstart_shared_unref(scene->memory);
}

static void await_stage(const Scene *scene, int stage) {
    while (g_atomic_int_get(scene->stage) != stage)
        g_usleep(1000);
}

/* Sees the holder keep everything while it lives, has it die, and takes everything over. */
static gboolean outlive_holder(const Scene *scene) {
    gboolean died = FALSE;
    int number = 7;

    if (procstart_lock_acquire(scene->lock, 5000, NULL, NULL) ||
        procstart_channel_send(scene->pair.near, int, &number, 5000, NULL))
        return FALSE;
    g_atomic_int_set(scene->stage, TOLD_TO_DIE);
    if (!procstart_lock_acquire(scene->lock, -1, &died, NULL))
        return FALSE;
    procstart_lock_release(scene->lock);
    return died && procstart_channel_send(scene->pair.near, int, &number, -1, NULL) &&
           procstart_channel_receive(scene->pair.far, int, &number, -1, NULL) && number == 7;
}

TEST(the_death_of_a_holder_inside_a_namespace_is_noticed_outside) {
    Scene scene = open_scene();

    /* The copy must not count on the mark that this leaves. */
    ck_assert(procstart_lock_acquire(scene.lock, 0, NULL, NULL));
    procstart_lock_release(scene.lock);
    pid_t pid = fork_into_namespace(&scene);
    if (pid == 0) {
        hold_everything(&scene);
        g_atomic_int_set(scene.stage, HOLDING);
        await_stage(&scene, TOLD_TO_DIE);
        _exit(0);
    }
    WAIT_UNTIL(g_atomic_int_get(scene.stage) != STARTING);
    ck_assert(g_atomic_int_get(scene.stage) == REFUSED || outlive_holder(&scene));
    close_scene(&scene, pid);
}

/* The one inside is a copy of the holder, and must not keep the holder's mark alive. */
TEST(the_death_of_a_holder_outside_a_namespace_is_noticed_inside) {
    Scene scene = open_scene();
    pid_t pid = fork();

    if (pid == 0) {
        hold_everything(&scene);
        if (fork_into_namespace(&scene) == 0) {
            if (outlive_holder(&scene))
                g_atomic_int_set(scene.stage, HOLDING);
            _exit(0);
        }
        while (g_atomic_int_get(scene.stage) == STARTING)
            g_usleep(1000);
        _exit(0);
    }
    WAIT_UNTIL(g_atomic_int_get(scene.stage) == HOLDING ||
               g_atomic_int_get(scene.stage) == REFUSED);
    close_scene(&scene, pid);
}
