/* The facts of lineage.h. */
#include "lineage.h"

static gint initialized;
static gboolean is_child;
static guint32 own_generation;
static PstChildMain child_main;

gboolean pst_is_initialized(void) {
    return g_atomic_int_get(&initialized);
}

void pst_note_initialized(void) {
    g_atomic_int_set(&initialized, TRUE);
}

gboolean pst_is_child(void) {
    return is_child;
}

void pst_note_child(void) {
    is_child = TRUE;
}

guint32 pst_get_generation(void) {
    return own_generation;
}

void pst_set_generation(guint32 generation) {
    own_generation = generation;
}

PstChildMain pst_get_child_main(void) {
    return child_main;
}

void pst_set_child_main(PstChildMain function) {
    child_main = function;
}
