/* Atomic words for memory that processes share. GLib's atomics will not do there: before 2.87.3
 * they lack barriers on ARM64 with MSVC, and they have no 64-bit form on a 32-bit machine.
 *
 * A word must be aligned to its size. Every call is sequentially consistent, except that a
 * pst_atomic_release() may be overtaken by a later load. */
#ifndef PST_PLATFORM_ATOMIC_H
#define PST_PLATFORM_ATOMIC_H

#include <glib.h>

#if defined(_MSC_VER) && !defined(__ATOMIC_SEQ_CST)

#include <intrin.h>

#if defined(_M_ARM64) || defined(_M_ARM64EC)
#define PST_ATOMIC_BARRIER() __dmb(_ARM64_BARRIER_ISH)
#define PST_ATOMIC_PAUSE() __yield()
#else
#define PST_ATOMIC_BARRIER() _ReadWriteBarrier()
#define PST_ATOMIC_PAUSE() _mm_pause()
#endif

static inline guint32 pst_atomic_load(const guint32 *word) {
    guint32 value = *(const volatile guint32 *)word;
    PST_ATOMIC_BARRIER();
    return value;
}

static inline void pst_atomic_release(guint32 *word, guint32 value) {
    PST_ATOMIC_BARRIER();
    *(volatile guint32 *)word = value;
}

static inline guint32 pst_atomic_exchange(guint32 *word, guint32 value) {
    return (guint32)_InterlockedExchange((volatile long *)word, (long)value);
}

static inline gboolean pst_atomic_replace(guint32 *word, guint32 old, guint32 value) {
    return _InterlockedCompareExchange((volatile long *)word, (long)value, (long)old) == (long)old;
}

static inline guint64 pst_atomic_load64(guint64 *word) {
    return (guint64)_InterlockedCompareExchange64((volatile __int64 *)word, 0, 0);
}

static inline gboolean pst_atomic_replace64(guint64 *word, guint64 old, guint64 value) {
    return _InterlockedCompareExchange64((volatile __int64 *)word, (__int64)value, (__int64)old) ==
           (__int64)old;
}

static inline void pst_atomic_release64(guint64 *word, guint64 value) {
    while (!pst_atomic_replace64(word, *(volatile guint64 *)word, value))
        continue;
}

#else

#if defined(__x86_64__) || defined(__i386__)
#define PST_ATOMIC_PAUSE() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define PST_ATOMIC_PAUSE() __asm__ volatile("yield")
#else
#define PST_ATOMIC_PAUSE() ((void)0)
#endif

/* NOLINTBEGIN(readability-non-const-parameter): the built-ins do write. */

static inline guint32 pst_atomic_load(const guint32 *word) {
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static inline void pst_atomic_release(guint32 *word, guint32 value) {
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

static inline guint32 pst_atomic_exchange(guint32 *word, guint32 value) {
    return __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST);
}

static inline gboolean pst_atomic_replace(guint32 *word, guint32 old, guint32 value) {
    return __atomic_compare_exchange_n(word, &old, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* Without this, 32-bit x86 takes a guint64 to be aligned to only 4 bytes. */
typedef guint64 PstAligned64 __attribute__((aligned(8)));

static inline guint64 pst_atomic_load64(guint64 *word) {
    return __atomic_load_n((PstAligned64 *)word, __ATOMIC_SEQ_CST);
}

static inline gboolean pst_atomic_replace64(guint64 *word, guint64 old, guint64 value) {
    return __atomic_compare_exchange_n((PstAligned64 *)word, &old, value, 0, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static inline void pst_atomic_release64(guint64 *word, guint64 value) {
    __atomic_store_n((PstAligned64 *)word, value, __ATOMIC_RELEASE);
}

/* NOLINTEND(readability-non-const-parameter) */

#endif

static inline void pst_atomic_store(guint32 *word, guint32 value) {
    (void)pst_atomic_exchange(word, value);
}

/* A hint to fetch a cache line that another CPU has read, and that is about to be written.
 * Otherwise the next atomic operation after that write would wait for it. Any address will do. */
static inline void pst_atomic_prefetch_for_write(const void *address) {
#if defined(__GNUC__) && defined(__x86_64__)
    __asm__("prefetchw (%0)" : : "r"(address)); /* the built-in gives that only with -mprfchw */
#elif defined(__GNUC__)
    __builtin_prefetch(address, 1);
#else
    (void)address;
#endif
}

/* For each turn of a loop that spins on a word. */
static inline void pst_atomic_pause(void) {
    PST_ATOMIC_PAUSE();
}

#endif
