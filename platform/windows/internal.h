/* What the files of the Windows layer share. */
#ifndef PST_PLATFORM_WINDOWS_INTERNAL_H
#define PST_PLATFORM_WINDOWS_INTERNAL_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "platform/object.h"

/* The exit code that abort() gives where it may report to Windows. */
#define PST_ABORTED 0xC0000409U

/* The first three can be sent, so their numbers are part of the protocol. */
typedef enum {
    PST_OBJECT_FILE = 1,
    PST_OBJECT_MEMORY,
    PST_OBJECT_LINK,
    PST_OBJECT_LOCAL,
} PstObjectKind;

#define PST_KIND_LOCAL PST_OBJECT_LOCAL

/* The handles of a link end. Every other object has at most one that travels, at index 0. */
enum {
    PST_LINK_SECTION,
    PST_LINK_IN_LOCK,
    PST_LINK_IN_DATA,
    PST_LINK_IN_ROOM,
    PST_LINK_OUT_LOCK,
    PST_LINK_OUT_DATA,
    PST_LINK_OUT_ROOM,
    PST_LINK_LIFE,      /* a pipe's writing end, which only copies of this link end hold */
    PST_LINK_PEER_LIFE, /* the reading end of the other side's; it breaks when they are all gone */
    PST_MAX_HANDLES,
};

struct PstObject {
    gatomicrefcount refs;
    PstObjectKind kind;
    HANDLE handles[PST_MAX_HANDLES]; /* owned, or NULL */
    guint64 detail;                  /* travels with the handles: a size, or a link's side */

    /* A received object has none of these until it is accepted. */
    HANDLE readable, writable; /* what to wait for; each is one of handles */
    gboolean (*prepare_wait)(PstObject *object, GError **error);
    void (*release)(PstObject *object); /* runs before the handles are closed */
    void *state;
};

/* Takes over handle, which may be NULL. */
PstObject *pst_object_new(PstObjectKind kind, HANDLE handle);

/* Closes the handle unless it is NULL, and sets it to NULL. */
void pst_handle_clear(HANDLE *handle);

/* A duplicate within this process, or NULL. */
HANDLE pst_handle_copy(HANDLE handle, gboolean inheritable);

/* A manual-reset event, or NULL. */
HANDLE pst_event_new(gboolean set);

gboolean pst_handle_is_signalled(HANDLE handle);

/* Sets "Cannot WHAT: REASON." from GetLastError(), and returns FALSE. */
gboolean pst_fail(GError **error, ProcstartError code, const char *what, ...) G_GNUC_PRINTF(3, 4);

/* CONFIG, naming the field, if text is not UTF-8. */
wchar_t *pst_widen(const char *text, const char *field, GError **error);

/* For messages: what is not valid UTF-16 is replaced. */
char *pst_narrow(const wchar_t *text);

/* Unpredictable, and never 0. */
guint64 pst_random(void);

/* A zeroed, committed section, or NULL. */
HANDLE pst_section_new(guint64 size);

/* Maps all of a section, and gives how much of it may be touched. NULL if that is under least. */
void *pst_section_map(HANDLE section, guint64 least, gsize *size);

/* The path of a module, or of the program for NULL. */
wchar_t *pst_module_get_path(HMODULE module);

const IMAGE_NT_HEADERS *pst_module_get_headers(HMODULE module);

/* In a child that has loaded a module: has exit() and C++'s streams there end as the others do. */
void pst_exit_note_modules(void);

typedef void (*PstAnyFunction)(void);

/* For what Windows has and no import library offers. NULL if it is missing. */
PstAnyFunction pst_find_in_ntdll(const char *name);

/* How many times over a process is suspended, or -1 if that is unknown. */
int pst_process_count_suspensions(HANDLE process);

/* Starts a thread and keeps this library loaded under it. NULL on failure. */
HANDLE pst_thread_create(unsigned(__stdcall *run)(void *), void *data);

typedef enum {
    PST_FLOW_IN,
    PST_FLOW_OUT,
    PST_FLOW_MESSAGES_IN,
} PstFlow;

/* A one-way pipe of which ours is overlapped and theirs is not. */
gboolean pst_named_pipe_new(PstFlow flow, HANDLE *ours, HANDLE *theirs, GError **error);

#endif
