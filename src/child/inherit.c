/* Making a child, however it was started, like its caller. */
#include "inherit.h"

#include "platform/module.h"
#include "src/registry/global.h"

static gboolean check_build(const PstHello *hello, GError **error) {
    char *own = hello->build != NULL ? pst_module_get_build_id(NULL) : NULL;
    gboolean is_same = g_strcmp0(own, hello->build) == 0;
    g_free(own);
    if (!is_same)
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_MISMATCH,
                            "The program there is another build than the one that runs main(). "
                            "Give every node the same file, as a shared file system does.");
    return is_same;
}

/* A spawned child has loaded under its parent's first variables and directory. */
static gboolean leave_loader(const PstHello *hello, GError **error) {
    for (char **entry = hello->variables; entry != NULL && *entry != NULL; entry++) {
        char **parts = g_strsplit(*entry, "=", 2);
        if (parts[1] != NULL)
            g_setenv(parts[0], parts[1], TRUE);
        else
            g_unsetenv(parts[0]);
        g_strfreev(parts);
    }
    return hello->directory == NULL || pst_directory_enter(hello->directory, error);
}

/* Another program may have another C library, with other names for its locales. */
static gboolean restore_locale(const PstHello *hello, GError **error) {
    return hello->locale.process == NULL ||
           pst_locale_restore(&hello->locale, hello->foreign ? NULL : error) || hello->foreign;
}

static gboolean set_global(const PstGlobal *global, PstFrame *value, gboolean is_copy,
                           GError **error) {
    PstCodecFlags flags = PST_CODEC_OBJECTS | PST_CODEC_RESOURCES | PST_CODEC_LOAD |
                          (is_copy ? PST_CODEC_INHERITED : 0);
    if (value->failure != NULL)
        g_propagate_error(error, g_steal_pointer(&value->failure));
    else if (pst_decode(global->type(), &value->body, flags, pst_global_abandon_value(global),
                        error))
        return TRUE;
    g_prefix_error(error, "The child cannot set the global \"%s\": ", global->symbol.name);
    return FALSE;
}

/* Every module is loaded before any value is set, since a constructor may write to a global. */
static gboolean set_globals(PstParent *parent, GError **error) {
    const PstHello *hello = &parent->hello;
    const PstGlobal **globals = g_new0(const PstGlobal *, hello->n_globals);
    gboolean ok = TRUE;
    for (guint i = 0; ok && i < hello->n_globals; i++)
        ok = pst_global_resolve(hello->globals[i], &globals[i], error);
    for (guint i = 0; ok && i < hello->n_globals; i++) {
        PstFrame value;
        pst_parent_read(parent, &value);
        ok = globals[i] == NULL || set_global(globals[i], &value, hello->copy, error);
        pst_frame_clear(&value);
    }
    g_free((gpointer)globals);
    return ok;
}

void pst_child_inherit(PstParent *parent, gboolean spawned) {
    const PstHello *hello = &parent->hello;
    GError *failure = NULL;
    pst_note_child();
    pst_guard_import(&hello->guard);
    pst_set_generation(hello->generation);
    pst_set_node(hello->node);
    if (hello->foreign)
        pst_registry_set_foreign(TRUE);
    if (spawned && hello->state != NULL)
        pst_process_state_restore(hello->state, !hello->foreign);
    if (!check_build(hello, &failure) || (spawned && !leave_loader(hello, &failure)) ||
        !restore_locale(hello, &failure) || !set_globals(parent, &failure))
        pst_parent_give_up(parent, PST_STAGE_STARTING, failure);
}
