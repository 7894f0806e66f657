/* A growing array of bytes for the codec's own records. Unlike a GArray, it reports a lack of
 * memory and does not end the process. */
#ifndef PST_CODEC_STACK_H
#define PST_CODEC_STACK_H

#include <glib.h>

/* Starts zeroed, and is freed by g_free() of its data. */
typedef struct {
    gpointer data;
    gsize size;
    gsize capacity;
} PstStack;

gboolean pst_stack_grow(PstStack *stack, gsize extra);

/* Appends size bytes, which are not cleared, and returns them. NULL if memory is short. The earlier
 * ones may move. */
static inline gpointer pst_stack_push(PstStack *stack, gsize size) {
    if ((stack->data == NULL || stack->capacity - stack->size < size) &&
        !pst_stack_grow(stack, size))
        return NULL;
    stack->size += size;
    return (guint8 *)stack->data + stack->size - size;
}

static inline gpointer pst_stack_at(const PstStack *stack, gsize offset) {
    return (guint8 *)stack->data + offset;
}

/* The last size bytes, or NULL if the stack is empty. */
static inline gpointer pst_stack_top(const PstStack *stack, gsize size) {
    return stack->size != 0 ? pst_stack_at(stack, stack->size - size) : NULL;
}

#endif
