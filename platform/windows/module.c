/* Pinning, identifying and loading DLLs. */
#include "platform/module.h"

#include "internal.h"

static HMODULE find_module(const void *address, DWORD flags) {
    HMODULE module = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address, &module);
    return module;
}

wchar_t *pst_module_get_path(HMODULE module) {
    for (DWORD room = MAX_PATH;; room *= 2) {
        wchar_t *path = g_new0(wchar_t, room);
        if (GetModuleFileNameW(module, path, room) < room)
            return path;
        g_free(path);
    }
}

const IMAGE_NT_HEADERS *pst_module_get_headers(HMODULE module) {
    return (const void *)((const guint8 *)module + ((const IMAGE_DOS_HEADER *)module)->e_lfanew);
}

char *pst_module_pin(const void *address) {
    HMODULE module = find_module(address, GET_MODULE_HANDLE_EX_FLAG_PIN);
    if (module == NULL || module == GetModuleHandleW(NULL))
        return NULL;
    wchar_t *wide = pst_module_get_path(module);
    char *path = pst_narrow(wide);
    g_free(wide);
    return path;
}

gboolean pst_module_is_program(const void *address) {
    HMODULE module = find_module(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
    return module == NULL || module == GetModuleHandleW(NULL);
}

/* A CodeView record holds a GUID that the linker makes anew for each build. */
static void append_debug_id(GString *id, const guint8 *base, const IMAGE_OPTIONAL_HEADER *header) {
    enum {
        SIGNATURE_GUID_AND_AGE = 24
    };
    if (header->NumberOfRvaAndSizes <= IMAGE_DIRECTORY_ENTRY_DEBUG)
        return;
    const IMAGE_DATA_DIRECTORY *directory = &header->DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
    const IMAGE_DEBUG_DIRECTORY *entries = (const void *)(base + directory->VirtualAddress);
    for (gsize i = 0; i < directory->Size / sizeof *entries; i++) {
        if (entries[i].Type != IMAGE_DEBUG_TYPE_CODEVIEW || entries[i].AddressOfRawData == 0 ||
            entries[i].SizeOfData < SIGNATURE_GUID_AND_AGE)
            continue;
        for (int at = 0; at < SIGNATURE_GUID_AND_AGE; at++)
            g_string_append_printf(id, "%02x", base[entries[i].AddressOfRawData + at]);
    }
}

char *pst_module_get_build_id(const void *address) {
    HMODULE module = find_module(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
    if (module == NULL)
        return NULL;
    const IMAGE_NT_HEADERS *headers = pst_module_get_headers(module);
    /* Microsoft's linker leaves the checksum 0, and a reproducible GNU link the time. */
    GString *id = g_string_new(NULL);
    g_string_printf(id, "%08lx%08lx%08lx", headers->FileHeader.TimeDateStamp,
                    headers->OptionalHeader.CheckSum, headers->OptionalHeader.SizeOfImage);
    append_debug_id(id, (const guint8 *)module, &headers->OptionalHeader);
    return g_string_free(id, FALSE);
}

gboolean pst_module_load(const char *path, GError **error) {
    /* With the altered search path, which finds its dependencies beside it, slashes are undefined.
     */
    char *native = g_strdelimit(g_strdup(path), "/", '\\');
    wchar_t *wide = g_utf8_to_utf16(native, -1, NULL, NULL, NULL);
    HMODULE module = NULL;
    DWORD mode = 0;

    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
    if (wide != NULL)
        module = LoadLibraryExW(wide, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
    else
        SetLastError(ERROR_NO_UNICODE_TRANSLATION);
    if (module == NULL)
        pst_fail(error, PROCSTART_ERROR_MISMATCH, "load \"%s\"", path);
    SetThreadErrorMode(mode, NULL);
    pst_exit_note_modules();
    g_free(wide);
    g_free(native);
    return module != NULL;
}
