#include "guard.h"

#include "debug.h"
#include "methods.h"
#include "platform/thread.h"
#include "settings.h"

#include <string.h>

#define MAX_HISTORY 64

struct ProcstartOwner {
    char *where; /* of procstart_init() */
};

typedef struct {
    ProcstartOwner *owner;
    ProcstartMethod method;
    const char *reason;
    const char *where;
    gboolean overriding;
} Attempt;

static struct {
    ProcstartOwner owner;
    gboolean is_child;
    PstChoice chosen; /* zero until set or override succeeds */
    char *first_user;
    guint n_starting;
    guint starting_fork_count; /* starts by other threads are not in a fork's copy */
    GQueue history;
    guint64 n_forgotten;
    char *fork_ban;
} state;

static void lock(void) {
    pst_mutex_lock(pst_global_mutex(PST_MUTEX_METHOD));
    if (state.starting_fork_count != pst_get_fork_count()) {
        state.starting_fork_count = pst_get_fork_count();
        state.n_starting = 0;
    }
}

static void unlock(void) {
    pst_mutex_unlock(pst_global_mutex(PST_MUTEX_METHOD));
}

static const char *or_unknown(const char *where) {
    return where != NULL ? where : "an unknown place";
}

/* With a bad PROCSTART_METHOD it fails, and still gives spawn. */
static gboolean read_choice(ProcstartMethod *method, const char **chooser, GError **error) {
    gboolean ok = pst_setting_get_method(method, error);
    *chooser = *method != 0 ? "chosen by PROCSTART_METHOD" : "the default";
    if (state.chosen.method != 0) {
        *method = state.chosen.method;
        *chooser = state.chosen.chooser;
    }
    if (*method == 0)
        *method = PROCSTART_METHOD_SPAWN;
    return ok;
}

ProcstartOwner *pst_guard_take_owner(const char *where) {
    lock();
    char *first = g_strdup(state.is_child ? "the start of this child" : state.owner.where);
    if (first == NULL)
        state.owner.where = g_strdup(or_unknown(where));
    unlock();
    if (first == NULL)
        return &state.owner;
    g_log(G_LOG_DOMAIN, G_LOG_LEVEL_CRITICAL,
          "procstart_init() at %s is ignored: it has already run, at %s. Only main() calls it.",
          or_unknown(where), first);
    g_free(first);
    return NULL;
}

ProcstartMethod procstart_get_method(void) {
    ProcstartMethod method;
    const char *chooser;
    lock();
    read_choice(&method, &chooser, NULL);
    unlock();
    return method;
}

/* "spawn, the default, in use since train()". */
static char *describe_state(void) {
    ProcstartMethod method;
    const char *chooser;
    read_choice(&method, &chooser, NULL);
    const char *user = state.first_user;
    return g_strconcat(procstart_method_to_string(method), ", ", chooser,
                       state.is_child ? ", inherited from the parent process" : "",
                       user != NULL ? ", first used by " : NULL, user, "()", NULL);
}

char *procstart_explain_method(void) {
    GString *text = g_string_new(NULL);
    GError *problem = NULL;
    ProcstartMethod ignored;
    lock();
    char *present = describe_state();
    g_string_append_printf(text, "Start method: %s.", present);
    if (!pst_setting_get_method(&ignored, &problem))
        g_string_append_printf(text, "\n%s", problem->message);
    if (state.fork_ban != NULL)
        g_string_append_printf(text, "\n%s", state.fork_ban);
    for (GList *entry = state.history.head; entry != NULL; entry = entry->next)
        g_string_append_printf(text, "\n%s", (char *)entry->data);
    if (state.n_forgotten > 0)
        g_string_append_printf(text, "\n%" G_GUINT64_FORMAT " more attempts are not listed.",
                               state.n_forgotten);
    unlock();
    g_clear_error(&problem);
    g_free(present);
    return g_string_free(text, FALSE);
}

/* The first attempts and the latest one are kept. */
static void remember(const char *event) {
    if (state.history.length == MAX_HISTORY) {
        g_free(g_queue_pop_tail(&state.history));
        state.n_forgotten++;
    }
    g_queue_push_tail(&state.history, g_strdup(event));
}

static gboolean is_blank(const char *text) {
    while (text != NULL && g_ascii_isspace(*text))
        text++;
    return text == NULL || *text == '\0';
}

static const char *object_to_caller(const Attempt *attempt) {
    if (state.is_child)
        return "A child inherits its parent's method and cannot change it. Use a launcher with a "
               "method of its own.";
    if (attempt->owner != &state.owner || state.owner.where == NULL)
        return "Only the owner, which procstart_init() returns to the application, chooses the "
               "global method. A library uses a launcher with a method of its own.";
    return NULL;
}

static const char *object_to_change(const Attempt *attempt, ProcstartMethod from_variable) {
    ProcstartMethod present;
    const char *chooser;
    read_choice(&present, &chooser, NULL);
    if (attempt->overriding && is_blank(attempt->reason))
        return "An override needs a reason.";
    if (from_variable != 0 && (attempt->overriding || attempt->method != present))
        return "The operator's choice stands. Change or unset PROCSTART_METHOD, or use a launcher "
               "with a method of its own.";
    gboolean fixed = state.chosen.method != 0 || state.first_user != NULL || state.n_starting > 0;
    if (!attempt->overriding && fixed && attempt->method != present)
        return "The first choice or use stands. Choose once, early in main(), or call "
               "procstart_override_method() with a reason.";
    return NULL;
}

static gboolean refuse(const Attempt *attempt, const char *objection, GError **error) {
    char *present = describe_state();
    char *message = g_strdup_printf(
        "Refused to %s the start method to %s at %s%s%s: it is %s. %s",
        attempt->overriding ? "override" : "set", procstart_method_to_string(attempt->method),
        attempt->where, is_blank(attempt->reason) ? "" : ", with the reason: ",
        is_blank(attempt->reason) ? "" : attempt->reason, present, objection);
    remember(message);
    pst_debug("%s", message);
    g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_METHOD_REFUSED, message);
    g_free(message);
    g_free(present);
    return FALSE;
}

/* Returns the warning, if one is due. */
static char *accept(const Attempt *attempt) {
    const char *name = procstart_method_to_string(attempt->method);
    char *warning = NULL;
    char *chooser = NULL;
    if (attempt->overriding) {
        char *before = describe_state();
        warning = g_strdup_printf("The start method was overridden to %s at %s: %s. It was %s.",
                                  name, attempt->where, attempt->reason, before);
        chooser = g_strdup_printf("chosen by procstart_override_method() at %s (%s)",
                                  attempt->where, attempt->reason);
        remember(warning);
        g_clear_pointer(&state.first_user, g_free);
        g_free(before);
    } else {
        chooser = g_strconcat("chosen by procstart_set_method() at ", attempt->where, NULL);
    }
    g_free(state.chosen.chooser);
    state.chosen = (PstChoice){attempt->method, chooser};
    pst_debug("Start method: %s, %s.", name, chooser);
    return warning;
}

static gboolean judge(const Attempt *attempt, char **warning, GError **error) {
    gboolean named = pst_method_find(attempt->method) != NULL;
    const char *objection = named ? object_to_caller(attempt) : NULL;
    if (objection != NULL)
        return refuse(attempt, objection, error);

    ProcstartMethod from_variable;
    if (!pst_setting_get_method(&from_variable, error) || !pst_check_method(attempt->method, error))
        return FALSE;
    objection = object_to_change(attempt, from_variable);
    if (objection != NULL)
        return refuse(attempt, objection, error);
    if (attempt->overriding || (from_variable == 0 && state.chosen.method == 0))
        *warning = accept(attempt);
    return TRUE;
}

static gboolean try_change(Attempt attempt, GError **error) {
    char *warning = NULL;
    GError *refusal = NULL;
    attempt.where = or_unknown(attempt.where);
    lock();
    gboolean ok = judge(&attempt, &warning, &refusal);
    unlock();

    if (warning != NULL)
        g_log(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, "%s", warning);
    g_free(warning);
    pst_debug_flush();
    if (!ok)
        g_propagate_error(error, refusal);
    return ok;
}

gboolean procstart_set_method_at(ProcstartOwner *owner, ProcstartMethod method, const char *where,
                                 GError **error) {
    return try_change((Attempt){owner, method, NULL, where, FALSE}, error);
}

gboolean procstart_override_method_at(ProcstartOwner *owner, ProcstartMethod method,
                                      const char *reason, const char *where, GError **error) {
    return try_change((Attempt){owner, method, reason, where, TRUE}, error);
}

gboolean pst_guard_begin_use(PstChoice *choice, GError **error) {
    const char *chooser;
    lock();
    gboolean ok = read_choice(&choice->method, &chooser, error);
    if (ok) {
        choice->chooser = g_strdup(chooser);
        state.n_starting++;
    }
    unlock();
    return ok;
}

void pst_guard_end_use(const char *user) {
    lock();
    state.n_starting--;
    if (state.first_user == NULL)
        state.first_user = g_strdup(user);
    unlock();
}

/* The settings, then the chosen method as one letter with its chooser. */
void pst_guard_export(GString *out) {
    for (int i = 0; i < PST_N_SETTINGS; i++)
        g_string_append_c(g_string_append(out, pst_setting_get_text((PstSetting)i)), '\0');
    lock();
    g_string_append_c(out, (char)('0' + state.chosen.method));
    if (state.chosen.chooser != NULL)
        g_string_append(out, state.chosen.chooser);
    unlock();
    g_string_append_c(out, '\0');
}

gboolean pst_guard_import(const char *data, gsize size) {
    const char *fields[PST_N_SETTINGS + 1];
    for (gsize i = 0, at = 0; i < G_N_ELEMENTS(fields); at += strlen(fields[i++]) + 1) {
        if (at >= size || data[size - 1] != '\0')
            return FALSE;
        fields[i] = data + at;
    }
    const char *choice = fields[PST_N_SETTINGS];
    if (choice[0] != '0' && pst_method_find((ProcstartMethod)(choice[0] - '0')) == NULL)
        return FALSE;

    lock();
    for (int i = 0; i < PST_N_SETTINGS; i++)
        pst_setting_inherit((PstSetting)i, fields[i]);
    g_free(state.chosen.chooser);
    state.chosen = (PstChoice){(ProcstartMethod)(choice[0] - '0'),
                               choice[0] != '0' ? g_strdup(choice + 1) : NULL};
    state.is_child = TRUE;
    /* So that a forked child explains the method as a spawned one does. */
    g_clear_pointer(&state.first_user, g_free);
    if (state.history.length > 0)
        g_queue_clear_full(&state.history, g_free);
    state.n_forgotten = 0;
    unlock();
    return TRUE;
}

void procstart_forbid_fork_at(const char *reason, const char *where) {
    lock();
    if (state.fork_ban == NULL)
        state.fork_ban = g_strdup_printf("Fork was forbidden at %s: %s.", or_unknown(where),
                                         is_blank(reason) ? "no reason was given" : reason);
    unlock();
}

gboolean pst_guard_check_fork(GError **error) {
    lock();
    const char *ban = state.fork_ban; /* never freed */
    unlock();
    if (ban != NULL)
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_FORK_UNSAFE, "%s Use spawn.", ban);
    return ban == NULL;
}
