/* One call of Windows waits for at most 64 handles. For more, the caller takes the first group and
 * a short-lived thread each of the others, and whoever wakes first sets an event that all include.
 */
#include "platform/wait.h"

#include "internal.h"

#define GROUP_SIZE (MAXIMUM_WAIT_OBJECTS - 1)
#define RETRY_MILLISECONDS 10

typedef struct {
    HANDLE handles[MAXIMUM_WAIT_OBJECTS]; /* the shared event, then the group's own */
    DWORD n;
    HANDLE thread;
} Group;

static HANDLE get_handle(const PstWaitItem *item) {
    return item->writing ? item->object->writable : item->object->readable;
}

static DWORD to_milliseconds(gint64 timeout) {
    if (timeout < 0)
        return INFINITE;
    return (DWORD)MIN(timeout / 1000 + (timeout % 1000 != 0), (gint64)INFINITE - 1);
}

/* Appends the items' handles, each once, as WaitForMultipleObjects demands. */
static void fill_group(Group *group, const PstWaitItem *items, gsize n) {
    for (gsize i = 0; i < MIN(n, GROUP_SIZE); i++) {
        HANDLE handle = get_handle(&items[i]);
        DWORD at = 0;
        while (at < group->n && group->handles[at] != handle)
            at++;
        if (at == group->n)
            group->handles[group->n++] = handle;
    }
}

/* Waits for one group's worth of items, and marks all that are ready then. */
static gboolean wait_for_few(PstWaitItem *items, gsize n, DWORD milliseconds) {
    Group group = {.n = 0};
    gboolean any = FALSE;
    fill_group(&group, items, n);
    for (DWORD from = 0; from < group.n; milliseconds = 0) {
        DWORD left = group.n - from;
        DWORD result = WaitForMultipleObjects(left, group.handles + from, FALSE, milliseconds);
        if (result == WAIT_TIMEOUT)
            break;
        gboolean failed = result >= left;
        for (gsize i = 0; i < n; i++)
            items[i].fired |= failed || get_handle(&items[i]) == group.handles[from + result];
        if (failed && milliseconds != 0)
            Sleep(1);
        any = TRUE;
        from = failed ? group.n : from + result + 1;
    }
    return any;
}

static gboolean mark_ready(PstWaitItem *items, gsize n) {
    gboolean any = FALSE;
    for (gsize from = 0; from < n; from += GROUP_SIZE)
        any |= wait_for_few(items + from, MIN(n - from, GROUP_SIZE), 0);
    return any;
}

static unsigned __stdcall help(void *data) {
    Group *group = data;
    WaitForMultipleObjects(group->n, group->handles, FALSE, INFINITE);
    SetEvent(group->handles[0]);
    return 0;
}

static void wait_for_many(const PstWaitItem *items, gsize n, DWORD milliseconds) {
    HANDLE woken = pst_event_new(FALSE);
    if (woken == NULL) {
        Sleep(MIN(milliseconds, RETRY_MILLISECONDS));
        return;
    }
    gsize n_groups = (n + GROUP_SIZE - 1) / GROUP_SIZE;
    Group *groups = g_new0(Group, n_groups);
    for (gsize i = 0; i < n_groups; i++) {
        groups[i].handles[groups[i].n++] = woken;
        fill_group(&groups[i], items + i * GROUP_SIZE, n - i * GROUP_SIZE);
        if (i == 0)
            continue;
        groups[i].thread = pst_thread_create(help, &groups[i]);
        if (groups[i].thread == NULL)
            milliseconds = MIN(milliseconds, RETRY_MILLISECONDS);
    }
    WaitForMultipleObjects(groups[0].n, groups[0].handles, FALSE, milliseconds);
    SetEvent(woken);
    for (gsize i = 1; i < n_groups; i++) {
        if (groups[i].thread != NULL)
            WaitForSingleObject(groups[i].thread, INFINITE);
        pst_handle_clear(&groups[i].thread);
    }
    g_free(groups);
    CloseHandle(woken);
}

void pst_wait(PstWaitItem *items, gsize n, gint64 timeout) {
    DWORD milliseconds = to_milliseconds(timeout);
    for (gsize i = 0; i < n; i++) {
        PstObject *object = items[i].object;
        items[i].fired = object->prepare_wait != NULL && !object->prepare_wait(object, NULL);
        if (items[i].fired)
            milliseconds = MIN(milliseconds, RETRY_MILLISECONDS);
    }
    if (n == 0) {
        Sleep(milliseconds);
    } else if (n <= GROUP_SIZE) {
        wait_for_few(items, n, milliseconds);
    } else if (!mark_ready(items, n) && milliseconds != 0) {
        wait_for_many(items, n, milliseconds);
        mark_ready(items, n);
    }
}

PstObject *pst_flag_new(GError **error) {
    HANDLE event = pst_event_new(FALSE);
    if (event == NULL) {
        pst_fail(error, PROCSTART_ERROR_IO, "make an event");
        return NULL;
    }
    PstObject *flag = pst_object_new(PST_OBJECT_LOCAL, event);
    flag->readable = event;
    return flag;
}

void pst_flag_raise(PstObject *flag) {
    SetEvent(flag->readable);
}

void pst_flag_lower(PstObject *flag) {
    ResetEvent(flag->readable);
}
