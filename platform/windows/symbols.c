/* Turning offsets into functions and lines. DbgHelp reads the debug information of Microsoft's
 * compilers, and addr2line that of GCC. */
#include "platform/crash.h"

#include "internal.h"

#include <dbghelp.h>

#define MAX_NAME 512

/* DbgHelp is loaded only when something has crashed. */
typedef struct {
    DWORD(WINAPI *set_options)(DWORD);
    DWORD(WINAPI *get_options)(void);
    BOOL(WINAPI *initialize)(HANDLE, PCWSTR, BOOL);
    DWORD64(WINAPI *load)(HANDLE, HANDLE, PCWSTR, PCWSTR, DWORD64, DWORD, void *, DWORD);
    BOOL(WINAPI *find_symbol)(HANDLE, DWORD64, DWORD64 *, SYMBOL_INFOW *);
    BOOL(WINAPI *find_line)(HANDLE, DWORD64, DWORD *, IMAGEHLP_LINEW64 *);
    BOOL(WINAPI *clean_up)(HANDLE);
} DbgHelp;

static gboolean load_dbghelp(DbgHelp *dbghelp) {
    static const char *const names[] = {
        "SymSetOptions", "SymGetOptions",         "SymInitializeW", "SymLoadModuleExW",
        "SymFromAddrW",  "SymGetLineFromAddrW64", "SymCleanup"};
    FARPROC functions[G_N_ELEMENTS(names)];
    G_STATIC_ASSERT(sizeof functions == sizeof *dbghelp);
    HMODULE library = LoadLibraryExW(L"dbghelp.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (library == NULL || (functions[i] = GetProcAddress(library, names[i])) == NULL)
            return FALSE;
    memcpy(dbghelp, (const void *)functions, sizeof functions);
    return TRUE;
}

static char *find_function(const DbgHelp *dbghelp, HANDLE session, DWORD64 address) {
    SYMBOL_INFOW *symbol = g_malloc0(sizeof *symbol + MAX_NAME * sizeof(wchar_t));
    symbol->SizeOfStruct = sizeof *symbol;
    symbol->MaxNameLen = MAX_NAME;
    DWORD64 distance;
    char *name =
        dbghelp->find_symbol(session, address, &distance, symbol) ? pst_narrow(symbol->Name) : NULL;
    g_free(symbol);
    return name;
}

static char *find_place(const DbgHelp *dbghelp, HANDLE session, DWORD64 address) {
    IMAGEHLP_LINEW64 line = {.SizeOfStruct = sizeof line};
    DWORD distance;
    if (!dbghelp->find_line(session, address, &distance, &line))
        return NULL;
    char *file = pst_narrow(line.FileName);
    char *place = g_strdup_printf("%s:%lu", file, line.LineNumber);
    g_free(file);
    return place;
}

/* Fills in what it finds, and returns whether that includes a line. */
static gboolean ask_dbghelp(const PstSymbolQuery *query, char **functions, char **places) {
    static SRWLOCK lock = SRWLOCK_INIT; /* DbgHelp is for one thread at a time */
    const DWORD64 base = 0x10000000;
    DbgHelp dbghelp;
    HANDLE session = &lock; /* any value that is not the application's own */
    wchar_t *module = pst_widen(query->module, "a module's name", NULL);
    gboolean has_lines = FALSE;
    AcquireSRWLockExclusive(&lock);
    if (module != NULL && load_dbghelp(&dbghelp) && dbghelp.initialize(session, NULL, FALSE)) {
        DWORD options = dbghelp.get_options();
        dbghelp.set_options(SYMOPT_LOAD_LINES | SYMOPT_UNDNAME | SYMOPT_FAIL_CRITICAL_ERRORS);
        gboolean is_loaded = dbghelp.load(session, NULL, module, NULL, base, 0, NULL, 0) != 0;
        for (gsize i = 0; is_loaded && i < query->n_offsets; i++) {
            functions[i] = find_function(&dbghelp, session, base + query->offsets[i]);
            places[i] = find_place(&dbghelp, session, base + query->offsets[i]);
            has_lines |= places[i] != NULL;
        }
        dbghelp.clean_up(session);
        dbghelp.set_options(options);
    }
    ReleaseSRWLockExclusive(&lock);
    g_free(module);
    return has_lines;
}

/* addr2line counts from the address that the file asks to be loaded at. 0 if the module has no
 * table of symbols of GCC's kind, or is no module. */
static guint64 read_base_of_gcc_module(const char *path) {
    GMappedFile *file = g_mapped_file_new(path, FALSE, NULL);
    if (file == NULL)
        return 0;
    const char *data = g_mapped_file_get_contents(file);
    gsize size = g_mapped_file_get_length(file);
    IMAGE_NT_HEADERS headers = {.Signature = 0};
    if (size >= sizeof(IMAGE_DOS_HEADER) + sizeof headers) {
        gsize at = (DWORD)((const IMAGE_DOS_HEADER *)(const void *)data)->e_lfanew;
        if (at <= size - sizeof headers)
            memcpy(&headers, data + at, sizeof headers);
    }
    g_mapped_file_unref(file);
    return headers.Signature == IMAGE_NT_SIGNATURE && headers.FileHeader.NumberOfSymbols > 0
               ? headers.OptionalHeader.ImageBase
               : 0;
}

void pst_symbols_find(const PstSymbolQuery *query) {
    char **functions = g_new0(char *, query->n_offsets);
    char **places = g_new0(char *, query->n_offsets);
    guint64 base =
        ask_dbghelp(query, functions, places) ? 0 : read_base_of_gcc_module(query->module);
    gboolean is_reported = base != 0 && pst_symbols_ask_addr2line(query, base);
    for (gsize i = 0; i < query->n_offsets; i++) {
        if (!is_reported)
            query->report(i, functions[i], places[i], query->data);
        g_free(functions[i]);
        g_free(places[i]);
    }
    g_free((gpointer)functions);
    g_free((gpointer)places);
}
