/* Grows a PstStack. */
#include "stack.h"

#define FIRST_CAPACITY 512

gboolean pst_stack_grow(PstStack *stack, gsize extra) {
    if (extra > G_MAXSSIZE / 2 || stack->size > G_MAXSSIZE / 2)
        return FALSE;
    gsize capacity = MAX(stack->size + MAX(stack->size, extra), FIRST_CAPACITY);
    gpointer data = g_try_realloc(stack->data, capacity);
    if (data == NULL)
        return FALSE;
    stack->data = data;
    stack->capacity = capacity;
    return TRUE;
}
