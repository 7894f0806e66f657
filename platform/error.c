/* The library's error domain, which is one of GLib's extended ones. */
#include "error.h"

#include "module.h"

#include <procstart/registry.h>
#include <string.h>

#define DOMAIN_NAME "procstart-error-quark"

/* This quark exists once some copy of the library has given the domain its facts. */
#define EXTENDED_MARK "procstart-error-has-facts"

G_STATIC_ASSERT(sizeof(PstErrorFacts) <= 64);
#define FACTS_SIZE 64 /* a multiple of the alignment that GLib rounds it up to */

/* Atomic, since ThreadSanitizer cannot see the order that GLib's g_once gives them. */
static gint domain;
static gboolean has_facts;

PstBacktrace *pst_backtrace_new(char *record) {
    PstBacktrace *backtrace = g_atomic_rc_box_new0(PstBacktrace);
    backtrace->record = record;
    return backtrace;
}

static void clear_backtrace(gpointer data) {
    PstBacktrace *backtrace = data;
    g_free(backtrace->record);
    g_free(backtrace->text);
}

void pst_backtrace_unref(PstBacktrace *backtrace) {
    if (backtrace != NULL)
        g_atomic_rc_box_release_full(backtrace, clear_backtrace);
}

/* GLib puts the private part just before the GError. */
static PstErrorFacts *locate_facts(const GError *error) {
    return (PstErrorFacts *)((guintptr)error - FACTS_SIZE);
}

static void init_facts(GError *error) {
    memset(locate_facts(error), 0, FACTS_SIZE);
}

static void copy_facts(const GError *from, GError *to) {
    PstErrorFacts *facts = locate_facts(to);
    *facts = *locate_facts(from);
    if (facts->backtrace != NULL)
        g_atomic_rc_box_acquire(facts->backtrace);
}

static void clear_facts(GError *error) {
    pst_backtrace_unref(locate_facts(error)->backtrace);
}

/* A domain can be extended only once, and only while it has no errors. If its name is known
 * already, another copy of the library was here first. That of 0.1.0 leaves the domain without
 * facts. */
static void register_domain(void) {
    if (g_quark_try_string(DOMAIN_NAME) == 0) {
        g_error_domain_register_static(DOMAIN_NAME, FACTS_SIZE, init_facts, copy_facts,
                                       clear_facts);
        g_quark_from_static_string(EXTENDED_MARK);
    }
    g_atomic_int_set(&has_facts, g_quark_try_string(EXTENDED_MARK) != 0);
    g_atomic_int_set(&domain, (gint)g_quark_try_string(DOMAIN_NAME));
}

/* A constructor cannot do this, since a static GLib is set up only after it. */
GQuark procstart_error_quark(void) {
    static gsize is_registered;
    if (g_once_init_enter(&is_registered)) {
        register_domain();
        g_once_init_leave(&is_registered, TRUE);
    }
    return (GQuark)g_atomic_int_get(&domain);
}

/* The library must never be unloaded: GLib keeps the domain's functions for good, and the
 * background thread runs its code. This is a constructor because the first error may come where the
 * loader must not be entered. A shared ELF library is linked with -z nodelete instead, which costs
 * a spawned child nothing. */
#if defined(PROCSTART_STATIC) || !defined(__ELF__)
PROCSTART_CONSTRUCTOR_(pst_keep_library_loaded) {
    g_free(pst_module_pin(&domain));
}
#endif

PstErrorFacts *pst_error_get_facts(const GError *error) {
    return error != NULL && error->domain == PROCSTART_ERROR && g_atomic_int_get(&has_facts)
               ? locate_facts(error)
               : NULL;
}

void pst_error_set_exit(GError *error, PstExit exit, PstBacktrace *backtrace) {
    PstErrorFacts *facts = pst_error_get_facts(error);
    if (facts == NULL)
        return;
    facts->signal = exit.kind == PST_EXIT_SIGNAL ? exit.value : 0;
    facts->has_exit_code = exit.kind == PST_EXIT_CODE;
    facts->exit_code = exit.value;
    pst_backtrace_unref(facts->backtrace);
    facts->backtrace = backtrace != NULL ? g_atomic_rc_box_acquire(backtrace) : NULL;
}

void pst_error_set_errno(GError **error, int number) {
    PstErrorFacts *facts = error != NULL ? pst_error_get_facts(*error) : NULL;
    if (facts != NULL)
        facts->errno_value = number;
}

int procstart_error_get_signal(const GError *error) {
    const PstErrorFacts *facts = pst_error_get_facts(error);
    return facts != NULL ? facts->signal : 0;
}

gboolean procstart_error_get_exit_code(const GError *error, int *code) {
    const PstErrorFacts *facts = pst_error_get_facts(error);
    gboolean has_code = facts != NULL && facts->has_exit_code;
    if (code != NULL)
        *code = has_code ? facts->exit_code : 0;
    return has_code;
}

int procstart_error_get_errno(const GError *error) {
    const PstErrorFacts *facts = pst_error_get_facts(error);
    return facts != NULL ? facts->errno_value : 0;
}
