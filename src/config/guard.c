/* The rules by which the global start method is chosen, and the record of who tried. */
#include "guard.h"

#include "debug.h"
#include "methods.h"
#include "platform/thread.h"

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
    ProcstartOwner owners[PST_INIT_IN_MAIN + 1]; /* by rank; only that of owner_rank counts */
    PstInitRank owner_rank;
    GPtrArray *init_calls; /* the places of the calls so far */
    guint n_outranked;     /* those of them that came before the owner's */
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
    if (state.chosen.method != 0) {
        *method = state.chosen.method;
        *chooser = state.chosen.chooser;
        return TRUE;
    }
    gboolean ok = pst_setting_get_method(method, error);
    if (*method == 0)
        *chooser = "the default";
    else if (pst_setting_method_is_operators())
        *chooser = "chosen by PROCSTART_METHOD";
    else
        *chooser = "the default, by a PROCSTART_METHOD that was set inside the process";
    if (*method == 0)
        *method = PROCSTART_METHOD_SPAWN;
    return ok;
}

ProcstartMethod procstart_get_method(void) {
    ProcstartMethod method;
    const char *chooser;
    lock();
    read_choice(&method, &chooser, NULL);
    unlock();
    return method;
}

/* "spawn, the default, first used by train()". */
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

/* Returns the warning. */
static char *undo_claim(const char *new_where) {
    char *before = describe_state();
    char *warning = g_strdup_printf(
        "procstart_init() at %s ran before the application's call at %s, and its claim on the "
        "start method is undone. The method was %s. Only main() calls procstart_init(); a library "
        "uses a launcher with a method of its own.",
        state.owners[state.owner_rank].where, new_where, before);
    remember(warning);
    g_free(before);
    g_clear_pointer(&state.first_user, g_free);
    g_free(state.chosen.chooser);
    state.chosen = (PstChoice){0, NULL};
    return warning;
}

/* Returns how many came before. */
static guint note_init_call(const char *where) {
    if (state.init_calls == NULL)
        state.init_calls = g_ptr_array_new();
    guint n_before = state.init_calls->len;
    if (n_before < MAX_HISTORY)
        g_ptr_array_add(state.init_calls, g_strdup(where));
    return n_before;
}

ProcstartOwner *pst_guard_take_owner(const char *where, PstInitRank rank, gboolean in_child) {
    ProcstartOwner *owner = NULL;
    char *complaint = NULL;
    where = or_unknown(where);
    lock();
    guint n_before = note_init_call(where);
    if (state.is_child || rank <= state.owner_rank) {
        complaint = g_strdup_printf(
            "procstart_init() at %s is ignored: it has already run, at %s. Only main() calls it.",
            where,
            state.is_child ? "the start of this child" : state.owners[state.owner_rank].where);
    } else {
        if (state.owner_rank != PST_INIT_NONE)
            complaint = undo_claim(where);
        state.owner_rank = rank;
        state.n_outranked = n_before;
        owner = &state.owners[rank];
        owner->where = g_strdup(where);
        /* Now, since main() may write over its first environment, as setproctitle() does. */
        if (!in_child)
            (void)pst_setting_method_is_operators();
    }
    unlock();

    if (complaint != NULL && !in_child)
        g_log(G_LOG_DOMAIN, owner != NULL ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_CRITICAL, "%s",
              complaint);
    g_free(complaint);
    return owner;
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
    if (state.owner_rank == PST_INIT_NONE || attempt->owner != &state.owners[state.owner_rank])
        return "Only the owner, which procstart_init() returns to the application, chooses the "
               "global method. A library uses a launcher with a method of its own.";
    return NULL;
}

static const char *object_to_change(const Attempt *attempt, ProcstartMethod operators_choice) {
    ProcstartMethod present;
    const char *chooser;
    read_choice(&present, &chooser, NULL);
    if (attempt->overriding && is_blank(attempt->reason))
        return "An override needs a reason.";
    if (operators_choice != 0 && (attempt->overriding || attempt->method != present))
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

    /* A variable that was set inside the process yields to the owner, even if it is bad. */
    ProcstartMethod operators_choice = 0;
    if (pst_setting_method_is_operators() && !pst_setting_get_method(&operators_choice, error))
        return FALSE;
    if (!pst_check_method(attempt->method, error))
        return FALSE;
    objection = object_to_change(attempt, operators_choice);
    if (objection != NULL)
        return refuse(attempt, objection, error);
    if (attempt->overriding || (operators_choice == 0 && state.chosen.method == 0))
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

void pst_guard_export(PstGuardRecord *record) {
    lock();
    *record = (PstGuardRecord){
        .method_is_operators = pst_setting_method_is_operators(),
        .method = (int)state.chosen.method,
        .chooser = g_strdup(state.chosen.chooser),
        .owner_rank = (int)state.owner_rank,
        .outranked_calls = g_new0(char *, state.n_outranked + 1),
    };
    for (int i = 0; i < PST_N_SETTINGS; i++)
        record->settings[i] = g_strdup(pst_setting_get_text((PstSetting)i));
    for (guint i = 0; i < state.n_outranked; i++)
        record->outranked_calls[i] = g_strdup(state.init_calls->pdata[i]);
    unlock();
}

void pst_guard_import(const PstGuardRecord *record) {
    lock();
    pst_settings_inherit(record->settings, record->method_is_operators);
    g_free(state.chosen.chooser);
    state.chosen = (PstChoice){(ProcstartMethod)record->method, g_strdup(record->chooser)};
    state.is_child = TRUE;
    /* So that a forked child explains the method as a spawned one does. */
    g_clear_pointer(&state.first_user, g_free);
    if (state.history.length > 0)
        g_queue_clear_full(&state.history, g_free);
    state.n_forgotten = 0;
    unlock();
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
