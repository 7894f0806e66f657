/* WaitOnAddress() works within one process only. So each round of sleep has a named event, which
 * exists only while somebody sleeps on it. */
#include "platform/sleepers.h"

#include "internal.h"

static HANDLE open_event(const PstSleepers *sleepers, guint32 round) {
    char name[64];
    g_snprintf(name, sizeof name, "procstart-%" G_GINT64_MODIFIER "x-%x", sleepers->name, round);
    return CreateEventA(NULL, TRUE, FALSE, name);
}

void pst_sleepers_sleep(PstSleepers *sleepers, guint32 round, gint64 timeout) {
    HANDLE event = open_event(sleepers, round);
    if (event == NULL)
        Sleep(1);
    else if (pst_atomic_load(&sleepers->round) == round)
        WaitForSingleObject(event, (DWORD)((timeout + 999) / 1000));
    pst_handle_clear(&event);
}

void pst_os_wake_round(PstSleepers *sleepers, guint32 round) {
    HANDLE event = open_event(sleepers, round);
    if (event != NULL)
        SetEvent(event);
    pst_handle_clear(&event);
}
