/* Starting a process. It inherits fresh copies of exactly the handles that it is meant to have, and
 * is born into its job, so there is no moment at which this process could die and leave it behind.
 */
#include "spawn.h"

#include "broker.h"
#include "platform/file.h"

#include <string.h>

#define N_STREAMS 3

/* The C runtime's table of descriptors travels in STARTUPINFO: an int that counts them, a byte of
 * flags for each, and then a handle for each. Some versions read only 2048. */
#define TABLE_ENTRY_SIZE (1 + sizeof(HANDLE))
#define MAX_DESCRIPTORS 2048
enum {
    DESCRIPTOR_OPEN = 0x01,
    DESCRIPTOR_PIPE = 0x08,
    DESCRIPTOR_DEVICE = 0x40,
};

typedef struct {
    const PstChildSetup *setup;
    wchar_t *directory, *environment, *command_line;
    GPtrArray *inherited; /* owns them */
    HANDLE job;
    STARTUPINFOEXW startup;
} Plan;

static void close_handle(gpointer handle) {
    CloseHandle(handle);
}

static gboolean begin_plan(Plan *plan, const PstChildSetup *setup, GError **error) {
    *plan = (Plan){.setup = setup, .inherited = g_ptr_array_new_with_free_func(close_handle)};
    plan->startup.StartupInfo.cb = sizeof plan->startup;
    plan->startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    /* The task of a graphical program opens no window, so the busy cursor would stay for seconds.
     */
    if (setup->link != NULL)
        plan->startup.StartupInfo.dwFlags |= STARTF_FORCEOFFFEEDBACK;
    if (!pst_directory_find(setup->directory, &plan->directory, error))
        return FALSE;
    if (setup->environment == NULL)
        return TRUE;
    plan->environment = pst_environment_block_new(setup->environment, error);
    return plan->environment != NULL;
}

static void clear_attributes(Plan *plan) {
    if (plan->startup.lpAttributeList != NULL)
        DeleteProcThreadAttributeList(plan->startup.lpAttributeList);
    g_clear_pointer(&plan->startup.lpAttributeList, g_free);
}

static void clear_plan(Plan *plan) {
    clear_attributes(plan);
    g_free(plan->startup.StartupInfo.lpReserved2);
    pst_handle_clear(&plan->job);
    g_ptr_array_unref(plan->inherited);
    g_free(plan->command_line);
    g_free(plan->environment);
    g_free(plan->directory);
}

/* Takes an inheritable copy, or reports that there is none. Gives its value in the child. */
static HANDLE bequeath(Plan *plan, HANDLE copy, GError **error) {
    if (copy != NULL)
        g_ptr_array_add(plan->inherited, copy);
    else
        pst_fail(error, PROCSTART_ERROR_START_FAILED, "duplicate a handle for the child");
    return copy;
}

static void set_descriptor(BYTE *table, int count, int fd, HANDLE handle) {
    BYTE flags = 0;
    if (handle != INVALID_HANDLE_VALUE) {
        DWORD type = GetFileType(handle);
        flags = DESCRIPTOR_OPEN | (type == FILE_TYPE_PIPE ? DESCRIPTOR_PIPE : 0) |
                (type == FILE_TYPE_CHAR ? DESCRIPTOR_DEVICE : 0);
    }
    table[sizeof count + fd] = flags;
    memcpy(table + sizeof count + count + fd * sizeof handle, &handle, sizeof handle);
}

/* The standard streams are left out of the table, so that they get their usual text mode. */
static void make_table(STARTUPINFOW *startup, int count) {
    startup->cbReserved2 = (WORD)(sizeof count + count * TABLE_ENTRY_SIZE);
    startup->lpReserved2 = g_malloc(startup->cbReserved2);
    memcpy(startup->lpReserved2, &count, sizeof count);
    for (int fd = 0; fd < count; fd++)
        set_descriptor(startup->lpReserved2, count, fd, INVALID_HANDLE_VALUE);
}

static gboolean add_grants(Plan *plan, GError **error) {
    const PstChildSetup *setup = plan->setup;
    STARTUPINFOW *startup = &plan->startup.StartupInfo;
    HANDLE *streams[N_STREAMS] = {&startup->hStdInput, &startup->hStdOutput, &startup->hStdError};
    int highest = 0;
    for (gsize i = 0; i < setup->n_grants; i++)
        highest = MAX(highest, setup->grants[i].target);
    if (highest >= MAX_DESCRIPTORS) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                    "The child cannot have descriptor %d, since its limit is %d. Pass it under a "
                    "lower number.",
                    highest, MAX_DESCRIPTORS);
        return FALSE;
    }
    make_table(startup, highest + 1);
    for (gsize i = 0; i < setup->n_grants; i++) {
        int target = setup->grants[i].target;
        PstObject *file = setup->grants[i].file;
        HANDLE handle = bequeath(
            plan, pst_file_copy_for_child(file->handles[0], pst_file_get_fd(file), target, TRUE),
            error);
        if (handle == NULL)
            return FALSE;
        if (target < N_STREAMS)
            *streams[target] = handle;
        else
            set_descriptor(startup->lpReserved2, highest + 1, target, handle);
    }
    if (highest < N_STREAMS) {
        g_clear_pointer(&startup->lpReserved2, g_free);
        startup->cbReserved2 = 0;
    }
    return TRUE;
}

static gboolean add_link(Plan *plan, const char *program, GError **error) {
    PstObject *link = plan->setup->link;
    GPtrArray *handles = g_ptr_array_new();
    GString *mark = g_string_new(PST_MARK);
    g_string_append_printf(mark, "%x", (guint)link->detail);
    for (int i = 0; i < PST_MAX_HANDLES; i++)
        g_ptr_array_add(handles, link->handles[i]);
    gboolean ok = pst_broker_list(handles, error);
    for (guint i = 0; i < handles->len && ok; i++) {
        HANDLE handle = bequeath(plan, pst_handle_copy(handles->pdata[i], TRUE), error);
        g_string_append_printf(mark, ",%lx", HandleToULong(handle));
        ok = handle != NULL;
    }
    g_string_append_printf(mark, ":%s", plan->setup->role);
    if (ok) {
        const char *argv[] = {program, mark->str, NULL};
        plan->command_line = pst_command_line_new(argv, &plan->setup->options, error);
    }
    g_string_free(mark, TRUE);
    g_ptr_array_unref(handles);
    return plan->command_line != NULL;
}

static gboolean add_arguments(Plan *plan, const char *const *argv, GError **error) {
    if (plan->setup->link != NULL)
        return add_link(plan, argv[0], error);
    plan->command_line = pst_command_line_new(argv, &plan->setup->options, error);
    return plan->command_line != NULL;
}

/* Windows refuses an attribute whose list is empty. */
static gboolean add_list(Plan *plan, DWORD_PTR attribute, HANDLE *handles, gsize n) {
    return n == 0 || UpdateProcThreadAttribute(plan->startup.lpAttributeList, 0, attribute, handles,
                                               n * sizeof *handles, NULL, NULL);
}

static gboolean set_attributes(Plan *plan, gboolean with_job) {
    SIZE_T size = 0;
    clear_attributes(plan);
    InitializeProcThreadAttributeList(NULL, 2, 0, &size);
    LPPROC_THREAD_ATTRIBUTE_LIST list = g_malloc(size);
    if (!InitializeProcThreadAttributeList(list, 2, 0, &size)) {
        g_free(list);
        return FALSE;
    }
    plan->startup.lpAttributeList = list;
    return add_list(plan, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, plan->inherited->pdata,
                    plan->inherited->len) &&
           add_list(plan, PROC_THREAD_ATTRIBUTE_JOB_LIST, &plan->job, with_job ? 1 : 0);
}

/* The real-time class would starve the system's own threads, and is never chosen. */
static DWORD choose_priority_class(int nice) {
    return nice >= 15   ? IDLE_PRIORITY_CLASS
           : nice >= 5  ? BELOW_NORMAL_PRIORITY_CLASS
           : nice > -5  ? NORMAL_PRIORITY_CLASS
           : nice > -15 ? ABOVE_NORMAL_PRIORITY_CLASS
                        : HIGH_PRIORITY_CLASS;
}

static DWORD choose_flags(const PstChildSetup *setup) {
    DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT;
    if (setup->options.has_priority)
        flags |= choose_priority_class(setup->options.priority);
    if (setup->own_group || setup->options.will_be_asked)
        flags |= CREATE_NEW_PROCESS_GROUP;
    /* With no console to share, a console program would open a window for one of its own. It gets a
     * hidden one, since with none at all each of its own children would open that window. */
    if (setup->options.own_session || GetConsoleCP() == 0)
        flags |= CREATE_NO_WINDOW;
    return flags;
}

static gboolean create(Plan *plan, const wchar_t *path, DWORD more_flags,
                       PROCESS_INFORMATION *started) {
    return CreateProcessW(path, plan->command_line, NULL, NULL, plan->inherited->len > 0,
                          choose_flags(plan->setup) | more_flags, plan->environment,
                          plan->directory, &plan->startup.StartupInfo, started);
}

/* A parent that dies between the two steps leaves a child that never ran. */
static gboolean create_then_assign(Plan *plan, const wchar_t *path, PROCESS_INFORMATION *started) {
    if (!set_attributes(plan, FALSE) || !create(plan, path, CREATE_SUSPENDED, started))
        return FALSE;
    if (AssignProcessToJobObject(plan->job, started->hProcess) &&
        ResumeThread(started->hThread) != (DWORD)-1)
        return TRUE;
    DWORD failure = GetLastError();
    TerminateProcess(started->hProcess, 1);
    CloseHandle(started->hThread);
    CloseHandle(started->hProcess);
    SetLastError(failure);
    return FALSE;
}

/* Some containers and sandboxes refuse the list of jobs, and yet let a process be assigned to one.
 * Their errors do not say what was refused, so another cause is simply met twice. */
static gboolean create_in_job(Plan *plan, const wchar_t *path, PROCESS_INFORMATION *started) {
    if (set_attributes(plan, plan->job != NULL) && create(plan, path, 0, started))
        return TRUE;
    DWORD failure = GetLastError();
    gboolean may_be_the_job = failure == ERROR_ACCESS_DENIED || failure == ERROR_NOT_SUPPORTED ||
                              failure == ERROR_INVALID_PARAMETER || failure == ERROR_INVALID_HANDLE;
    return plan->job != NULL && may_be_the_job && create_then_assign(plan, path, started);
}

static PstChild *launch(Plan *plan, const wchar_t *path, const char *const *argv, GError **error) {
    PROCESS_INFORMATION started;
    PstChild *child = NULL;
    DWORD mode = 0;
    if (!add_grants(plan, error) || !add_arguments(plan, argv, error) ||
        !pst_child_make_job(plan->setup, &plan->job, error))
        return NULL;

    /* A file that cannot be run must give an error, and not a dialog. */
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    if (create_in_job(plan, path, &started)) {
        CloseHandle(started.hThread);
        if (plan->setup->link != NULL)
            pst_link_give_to_child(plan->setup->link, started.hProcess);
        /* Wine does not take the class from the flags. */
        if (plan->setup->options.has_priority)
            SetPriorityClass(started.hProcess,
                             choose_priority_class(plan->setup->options.priority));
        child = pst_child_new(&started, g_steal_pointer(&plan->job), plan->setup);
    } else {
        pst_fail(error, PROCSTART_ERROR_START_FAILED, "run \"%s\"", argv[0]);
    }
    SetThreadErrorMode(mode, NULL);
    return child;
}

PstChild *pst_child_spawn(const char *const *argv, const PstChildSetup *setup, GError **error) {
    Plan plan;
    wchar_t *path =
        begin_plan(&plan, setup, error) ? pst_program_find(argv[0], setup, error) : NULL;
    PstChild *child = path != NULL ? launch(&plan, path, argv, error) : NULL;
    g_free(path);
    clear_plan(&plan);
    return child;
}

PstChild *pst_child_spawn_self(const PstChildSetup *setup, GError **error) {
    Plan plan;
    PstChild *child = NULL;
    const wchar_t *path = begin_plan(&plan, setup, error) ? pst_self_get_program(error) : NULL;
    if (path != NULL) {
        char *name = pst_narrow(path);
        const char *argv[] = {name, NULL};
        child = launch(&plan, path, argv, error);
        g_free(name);
    }
    clear_plan(&plan);
    return child;
}
