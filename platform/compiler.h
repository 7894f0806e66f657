/* Hints on inlining, which GLib has only from 2.74. They go first in a declaration. */
#ifndef PST_PLATFORM_COMPILER_H
#define PST_PLATFORM_COMPILER_H

#if defined(__GNUC__) || defined(__clang__)
#define PST_ALWAYS_INLINE __attribute__((__always_inline__))
#define PST_NO_INLINE __attribute__((__noinline__))
#elif defined(_MSC_VER)
#define PST_ALWAYS_INLINE __forceinline
#define PST_NO_INLINE __declspec(noinline)
#else
#define PST_ALWAYS_INLINE
#define PST_NO_INLINE
#endif

#endif
