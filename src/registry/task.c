/* The tasks that PROCSTART_DEFINE_TASK defines. */
#include "symbol.h"

struct ProcstartTask {
    PstSymbol symbol;
    ProcstartGetter_ input;
    ProcstartGetter_ output;
    ProcstartThunk_ run;
};

const ProcstartTask *procstart__register_task(gpointer *once, gpointer *module, const char *name,
                                              ProcstartGetter_ in, ProcstartGetter_ out,
                                              ProcstartThunk_ run) {
    ProcstartTask *task = g_new(ProcstartTask, 1);
    *task = (ProcstartTask){.symbol.name = name, .input = in, .output = out, .run = run};
    if (!pst_symbol_link(&task->symbol, PST_SYMBOL_TASK, module, once))
        g_free(task);
    return g_atomic_pointer_get(once);
}

const PstSymbol *pst_task_get_symbol(const ProcstartTask *task) {
    return &task->symbol;
}

const char *pst_task_get_name(const ProcstartTask *task) {
    return task->symbol.name;
}

const ProcstartType *pst_task_get_input(const ProcstartTask *task) {
    return task->input();
}

const ProcstartType *pst_task_get_output(const ProcstartTask *task) {
    return task->output();
}

gboolean pst_task_is_in_main_program(const ProcstartTask *task) {
    return task->symbol.module->path == NULL;
}

gboolean pst_task_invoke(const ProcstartTask *task, const void *arg, void *result, GError **error) {
    return task->run(arg, result, error);
}

/* The linker refuses two tasks of one name, unless it was told to hide one from the other. */
static gboolean check_unique(const ProcstartTask *task, GError **error) {
    const PstModule *module = task->symbol.module;
    for (const PstSymbol *other = pst_module_symbols(module, PST_SYMBOL_TASK); other != NULL;
         other = other->next) {
        if (other != &task->symbol && strcmp(other->name, task->symbol.name) == 0) {
            g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_CONFIG,
                        "Two tasks in %s are named %s.\nRename one of them.",
                        pst_module_describe(module->path), other->name);
            return FALSE;
        }
    }
    return TRUE;
}

gboolean pst_task_check(const ProcstartTask *task, GError **error) {
    return pst_type_check(task->input(), error) && pst_type_check(task->output(), error) &&
           check_unique(task, error);
}
