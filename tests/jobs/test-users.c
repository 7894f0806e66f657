/* Children of another user. Most of it takes root. */
#include "tests/jobs/fixture.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

#define STRAY_GROUP 4242

static const struct passwd *need_nobody(void) {
    const struct passwd *nobody = getpwnam("nobody");
    const gid_t group = STRAY_GROUP;
    if (geteuid() != 0 || nobody == NULL || setgroups(1, &group) < 0)
        SKIP("it takes root, and the user nobody");
    return nobody;
}

TEST(a_task_has_the_users_ids_and_groups_and_no_way_back) {
    const struct passwd *nobody = need_nobody();
    g_autofree char *number = g_strdup_printf("%u", nobody->pw_uid);
    g_autofree char *ids =
        g_strdup_printf("uid=%u,%u; gid=%u,%u; groups=%u,; root=0;", nobody->pw_uid, nobody->pw_uid,
                        nobody->pw_gid, nobody->pw_gid, nobody->pw_gid);
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_cwd(launcher, test_tmp_dir()); /* which is closed to that user */
    for (Role role = AS_TASK; role <= AS_ITEM; role += AS_ITEM) {
        procstart_launcher_set_user(launcher, role == AS_TASK ? "nobody" : number);
        g_autofree char *text = run_for_output(launcher, role, ARGV("describe", ""));
        ASSERT_CONTAINS(text, ids);
    }
}

TEST(a_program_is_the_users_and_the_caller_is_unchanged) {
    GError *error = NULL;
    const struct passwd *nobody = need_nobody();
    g_autofree char *ids = g_strdup_printf("%u\n%u\n", nobody->pw_uid, nobody->pw_gid);
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    procstart_launcher_set_user(launcher, "nobody");
    g_autoptr(ProcstartProcess) process =
        procstart_start_program(launcher, ARGV("/bin/sh", "-c", "id -u; id -G"), &error);
    ASSERT_OK(process, error);
    expect_output(process, ids);
    ck_assert_uint_eq(geteuid(), 0);
#ifdef __linux__
    ck_assert_int_eq(prctl(PR_GET_DUMPABLE, 0, 0, 0, 0), 1);
#endif
}

SCENARIO(parent_of_nobodys_children) {
    g_autoptr(ProcstartLauncher) launcher = new_capturing_launcher();
    procstart_launcher_set_user(launcher, "nobody");
    procstart_launcher_set_own_session(launcher, TRUE);
    ProcstartProcess *task = start(launcher, AS_TASK, ARGV("say", "x", FOR_EVER));
    ProcstartProcess *program =
        procstart_start_program(launcher, ARGV("/bin/sh", "-c", "printf x; exec sleep 20"), NULL);
    expect_output(task, "x");
    expect_output(program, "x");
    printf("%d %d.", (int)procstart_process_get_pid(task), (int)procstart_process_get_pid(program));
    fflush(stdout);
    g_usleep(60 * G_TIME_SPAN_SECOND);
}

TEST(another_users_child_dies_with_its_parent) {
    need_nobody();
    g_autoptr(TestRun) parent = test_start_scenario("parent_of_nobodys_children", NULL);
    WAIT_UNTIL(test_has_printed(parent, "."));
    char *rest = NULL;
    gint64 task = g_ascii_strtoll(parent->out, &rest, 10);
    gint64 program = g_ascii_strtoll(rest, NULL, 10);
    test_kill(parent->pid);
    WAIT_UNTIL_GONE(task);
#ifdef __linux__
    if (!test_is_under("portable") && !test_is_under("bsd-traits")) {
        WAIT_UNTIL_GONE(program);
        return;
    }
#endif
    test_kill(program);
}

static void give_up_rights(void) {
    const struct rlimit none = {0, 0};
    if (geteuid() != 0)
        return;
#ifdef RLIMIT_NICE
    setrlimit(RLIMIT_NICE, &none);
#endif
    (void)none;
    const struct passwd *nobody = need_nobody();
    ck_assert(setgroups(0, NULL) == 0 && setgid(nobody->pw_gid) == 0 &&
              setuid(nobody->pw_uid) == 0);
    if (access(PLAYER_PATH, X_OK) < 0 || chdir("/") < 0)
        SKIP("that user cannot reach the build");
}

SCENARIO(without_rights) {
    GError *error = NULL;
    give_up_rights();
    FOR_EACH_PROCESS(role) {
        g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
        procstart_launcher_set_user(launcher, "root");
        ck_assert_ptr_null(try_start(launcher, role, ARGV(FOR_EVER), &error));
        ck_assert_int_eq(procstart_error_get_errno(error), EPERM);
        ASSERT_ERROR(&error, PROCSTART_ERROR_START_FAILED, "\"root\"");

        procstart_launcher_set_user(launcher, NULL);
        procstart_launcher_set_priority(launcher, -20);
        if (test_is_under("gvisor"))
            continue; /* it lets anybody have any priority */
        ck_assert_ptr_null(try_start(launcher, role, ARGV(FOR_EVER), &error));
        ck_assert_int_eq(procstart_error_get_errno(error), EACCES);
        ASSERT_ERROR(&error, PROCSTART_ERROR_START_FAILED, "priority -20");
    }
    ck_assert_int_le(test_count_children(), 1); /* a fork server */
    ck_assert_int_eq(test_count_zombies(), 0);
    _exit(0); /* a leak checker could no longer look at this process */
}

TEST(a_right_that_the_caller_lacks_fails_the_start) {
    ASSERT_SCENARIO(without_rights, NULL);
}
