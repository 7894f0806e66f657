/* Atomic little-endian words, for memory that is shared with a process of any byte order. */
#ifndef PST_PLATFORM_WORD_H
#define PST_PLATFORM_WORD_H

#include "atomic.h"

static inline guint32 pst_word_load(const guint32 *word) {
    guint32 value = pst_atomic_load(word);
    return GUINT32_FROM_LE(value);
}

/* No later load overtakes it, as a side that is about to sleep needs. */
static inline void pst_word_store(guint32 *word, guint32 value) {
    pst_atomic_store(word, GUINT32_TO_LE(value));
}

/* A cheaper store, which a later load may overtake. */
static inline void pst_word_release(guint32 *word, guint32 value) {
    pst_atomic_release(word, GUINT32_TO_LE(value));
}

static inline gboolean pst_word_replace(guint32 *word, guint32 old, guint32 value) {
    return pst_atomic_replace(word, GUINT32_TO_LE(old), GUINT32_TO_LE(value));
}

#endif
