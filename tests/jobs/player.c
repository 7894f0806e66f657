/* The steps that a child can play. */
#include "tests/jobs/player.h"

#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef G_OS_WIN32
#include <windows.h>
#else
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>
#endif

#define LONGEST_WAIT_MS 300000

static volatile sig_atomic_t was_asked;
static char *volatile held;

#ifdef G_OS_WIN32
static BOOL WINAPI note_request(DWORD event) {
    was_asked = event == CTRL_BREAK_EVENT;
    return TRUE;
}
/* A new group ignores Ctrl-C, and Wine takes that to cover Ctrl-Break. */
#define CATCH_REQUESTS()                                                                           \
    (SetConsoleCtrlHandler(note_request, TRUE), SetConsoleCtrlHandler(NULL, FALSE))
#else
static void note_request(G_GNUC_UNUSED int number) {
    was_asked = TRUE;
}
#define CATCH_REQUESTS() signal(SIGTERM, note_request)
#endif

static gint64 get_cpu_ms(void) {
#ifdef G_OS_WIN32
    FILETIME created, ended, kernel, user;
    GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user);
    return ((gint64)kernel.dwLowDateTime + user.dwLowDateTime) / 10000;
#else
    return (gint64)clock() * 1000 / CLOCKS_PER_SEC;
#endif
}

static void spin(gint64 ms) {
    for (gint64 end = get_cpu_ms() + ms; get_cpu_ms() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

static void take(gsize size) {
    held = malloc(size);
    for (gsize at = 0; held != NULL && at < size; at += 4096)
        held[at] = 1;
    fputs(held != NULL ? "" : "refused", stdout);
}

/* What the options of job control decide. */
static void describe(void) {
#ifdef G_OS_WIN32
    DWORD ids[8];
    printf("class=%lx; console=%lu;", GetPriorityClass(GetCurrentProcess()),
           GetConsoleProcessList(ids, 8));
#else
    gid_t groups[64];
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    printf("nice=%d; leader=%d; terminal=%d; nohup=%d; uid=%u,%u; gid=%u,%u; groups=",
           getpriority(PRIO_PROCESS, 0), getsid(0) == getpid(), tcgetpgrp(0) == getpid(),
           hangup.sa_handler == SIG_IGN, getuid(), geteuid(), getgid(), getegid());
    for (int i = 0, n = getgroups(64, groups); i < n; i++)
        printf("%u,", groups[i]);
    printf("; root=%d;", seteuid(0) == 0);
#endif
}

static void await(const char *path) {
    for (int i = 0; i < LONGEST_WAIT_MS; i++) {
        if (g_str_equal(path, "request") ? was_asked : g_file_test(path, G_FILE_TEST_EXISTS))
            return;
        g_usleep(1000);
    }
}

static void play_step(const char *verb, const char *word) {
    gint64 number = g_ascii_strtoll(word, NULL, 10);
    if (g_str_equal(verb, "say"))
        fputs(word, stdout);
    else if (g_str_equal(verb, "warn"))
        fputs(word, stderr);
    else if (g_str_equal(verb, "echo"))
        for (int c; (c = getchar()) != EOF;)
            putchar(c);
    else if (g_str_equal(verb, "spin"))
        spin(number);
    else if (g_str_equal(verb, "sleep"))
        g_usleep((gulong)number * 1000);
    else if (g_str_equal(verb, "take"))
        take((gsize)number << 20);
    else if (g_str_equal(verb, "catch"))
        CATCH_REQUESTS();
    else if (g_str_equal(verb, "await"))
        await(word);
    else if (g_str_equal(verb, "create"))
        fclose(fopen(word, "w"));
    else if (g_str_equal(verb, "describe"))
        describe();
    else
        abort();
    fflush(stdout);
    fflush(stderr);
}

void play(char *const *steps) {
    for (; steps[0] != NULL && steps[1] != NULL; steps += 2)
        play_step(steps[0], steps[1]);
}
