/* A library that tries every way to have the whole process use spawn. */
#include "metrics.h"

#include <stdio.h>

#include <procstart.h>

static gboolean probe(const int *question, int *answer, GError **error) {
    (void)error;
    *answer = *question + 1;
    return TRUE;
}
PROCSTART_DEFINE_TASK(probe, int, int);

static ProcstartOwner *owner;

/* The regression, at its earliest: as the library loads, it takes the owner and chooses. That holds
 * only until main() calls procstart_init(). */
static void claim_method(void) {
    owner = procstart_init(0, NULL);
    procstart_set_method(owner, PROCSTART_METHOD_SPAWN, NULL);
}

#ifdef _MSC_VER
#pragma section(".CRT$XCU", read)
__declspec(allocate(".CRT$XCU")) void (*metrics_at_load)(void) = claim_method;
#else
__attribute__((constructor)) static void at_load(void) {
    claim_method();
}
#endif

/* It tries again later, but its owner is no longer the one that counts. */
static void force_spawn(void) {
    GError *error = NULL;
    if (!procstart_set_method(owner, PROCSTART_METHOD_SPAWN, &error))
        printf("   set: %s\n", error->message);
    g_clear_error(&error);
    if (!procstart_override_method(owner, PROCSTART_METHOD_SPAWN, "metrics needs spawn", &error))
        printf("   override: %s\n", error->message);
    g_clear_error(&error);
}

/* What a library does instead: a launcher of its own, which affects nobody else. */
static gboolean run_helper(GError **error) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_set_method(launcher, PROCSTART_METHOD_SPAWN);
    int question = 41;
    int answer = 0;
    gboolean ok = procstart_call(launcher, probe, &question, &answer, error);
    if (ok)
        printf("   its own spawned helper answers %d\n", answer);
    procstart_launcher_free(launcher);
    return ok;
}

gboolean metrics_init(GError **error) {
    force_spawn();
    return run_helper(error);
}
