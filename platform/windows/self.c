/* What this process was started as. */
#include "platform/self.h"

#include "broker.h"
#include "platform/link.h"
#include "spawn.h"

#include <corecrt_startup.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#ifdef __MINGW32__ /* Its headers lack this part of the UCRT. */
_CRTIMP char **__cdecl _get_initial_narrow_environment(void);
#endif

typedef struct {
    DWORD volume, index_high, index_low, size;
    FILETIME written;
} Identity;

static wchar_t *program;
static Identity program_identity;

/* All zero if the file cannot be opened. */
static Identity identify(const wchar_t *path) {
    BY_HANDLE_FILE_INFORMATION about;
    Identity identity = {.volume = 0};
    HANDLE file = CreateFileW(path, FILE_READ_ATTRIBUTES,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return identity;
    if (GetFileInformationByHandle(file, &about))
        identity = (Identity){about.dwVolumeSerialNumber, about.nFileIndexHigh, about.nFileIndexLow,
                              about.nFileSizeLow, about.ftLastWriteTime};
    CloseHandle(file);
    return identity;
}

void pst_self_init(int argc, char **argv) {
    (void)argc, (void)argv;
    if (program != NULL)
        return;
    program = pst_module_get_path(NULL);
    program_identity = identify(program);
}

/* A running program cannot be deleted, but an upgrade can rename it and put another in its place.
 */
const wchar_t *pst_self_get_program(GError **error) {
    Identity now = identify(program);
    if (memcmp(&now, &program_identity, sizeof now) == 0)
        return program;
    char *name = pst_narrow(program);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                "Cannot start this program again: \"%s\" was replaced or removed while it ran. "
                "Restart the program.",
                name);
    g_free(name);
    return NULL;
}

/* What follows the mark in argv[1], or NULL. */
static const wchar_t *find_mark(void) {
    static const wchar_t mark[] = L"" PST_MARK;
    const wchar_t *at = GetCommandLineW();
    for (gboolean quoted = FALSE; *at != L'\0' && (quoted || (*at != L' ' && *at != L'\t')); at++)
        quoted ^= *at == L'"';
    at += wcsspn(at, L" \t");
    at += *at == L'"';
    return wcsncmp(at, mark, wcslen(mark)) == 0 ? at + wcslen(mark) : NULL;
}

gboolean pst_self_is_marked(void) {
    return find_mark() != NULL;
}

/* Appends the handles of a mark. FALSE unless it is well formed and all of them were inherited. */
static gboolean parse_mark(const wchar_t *text, guint64 *side, GPtrArray *handles) {
    wchar_t *end;
    *side = wcstoul(text, &end, 16);
    while (*end == L',') {
        HANDLE handle = ULongToHandle(wcstoul(end + 1, &end, 16));
        DWORD flags;
        if (!GetHandleInformation(handle, &flags) || !(flags & HANDLE_FLAG_INHERIT))
            return FALSE;
        g_ptr_array_add(handles, handle);
    }
    return *end == L':' && handles->len > PST_MAX_HANDLES &&
           (handles->len - PST_MAX_HANDLES) % 2 == 0;
}

static gboolean adopt_handles(PstObject *link, const GPtrArray *handles) {
    memcpy(link->handles, handles->pdata, sizeof link->handles);
    if (!pst_link_accept(link, NULL)) {
        memset(link->handles, 0, sizeof link->handles); /* they are not ours to close */
        return FALSE;
    }
    for (guint i = 0; i < handles->len; i++)
        SetHandleInformation(handles->pdata[i], HANDLE_FLAG_INHERIT, 0);
    for (guint i = PST_MAX_HANDLES; i < handles->len; i += 2)
        pst_broker_add_ancestor(handles->pdata[i], handles->pdata[i + 1]);
    pst_link_lead_to_parent(link);
    return TRUE;
}

PstObject *pst_self_take_link(GError **error) {
    const wchar_t *mark = find_mark();
    if (mark == NULL)
        return NULL;
    PstObject *link = pst_object_new(PST_OBJECT_LINK, NULL);
    GPtrArray *handles = g_ptr_array_new();
    if (!parse_mark(mark, &link->detail, handles) || !adopt_handles(link, handles)) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                            "Cannot use the handles that " PST_MARK " names. That option is only "
                            "for children that procstart starts.");
        g_clear_pointer(&link, pst_object_unref);
    }
    g_ptr_array_unref(handles);
    return link;
}

gboolean pst_self_check_privileges(GError **error) {
    (void)error;
    return TRUE; /* a new process has its parent's token */
}

char *pst_self_get_setting(const char *name) {
    enum {
        LONGEST_VALUE = 32768
    };
    wchar_t *wide_name = g_utf8_to_utf16(name, -1, NULL, NULL, NULL);
    wchar_t *wide = g_new(wchar_t, LONGEST_VALUE);
    wide[0] = L'\0';
    SetLastError(ERROR_SUCCESS);
    gboolean set = GetEnvironmentVariableW(wide_name, wide, LONGEST_VALUE) > 0 ||
                   GetLastError() == ERROR_SUCCESS;
    char *value = set ? pst_narrow(wide) : NULL;
    g_free(wide);
    g_free(wide_name);
    return value;
}

/* Windows keeps no first environment. The C runtime's copy is the nearest thing, and is in the ANSI
 * code page. */
gboolean pst_self_get_first_setting(const char *name, char **value) {
    gsize length = strlen(name);
    char **entry = _get_initial_narrow_environment();
    if (entry == NULL)
        return FALSE;
    while (*entry != NULL &&
           (g_ascii_strncasecmp(*entry, name, length) != 0 || (*entry)[length] != '='))
        entry++;
    if (*entry != NULL && !g_str_is_ascii(*entry))
        return FALSE;
    *value = *entry != NULL ? g_strdup(*entry + length + 1) : NULL;
    return TRUE;
}

static BOOL WINAPI swallow_interrupt(DWORD event) {
    return event == CTRL_C_EVENT;
}

/* A handler is not inherited, as ignoring Ctrl-C would be. */
void pst_self_ignore_interrupts(void) {
    SetConsoleCtrlHandler(swallow_interrupt, TRUE);
}
