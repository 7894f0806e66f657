/* Lets a task's child write its coverage counts. Nothing here is for direct use.
 *
 * The compiler's run-time library writes them in an exit handler, and a child runs none. So a
 * module that defines a task hands over the functions that do it, if it was linked with them. */
#ifndef PROCSTART_COVERAGE_H
#define PROCSTART_COVERAGE_H

#include "base.h"

G_BEGIN_DECLS

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*) */

PROCSTART_API_ void procstart__register_coverage(void (*write)(void), void (*reset)(void));

#if defined(__GNUC__) && !defined(__APPLE__) && !defined(_MSC_VER)

/* Each is NULL unless something else has had it linked. */
static void procstart__gcov_dump(void) __attribute__((weakref("__gcov_dump"), unused));
static void procstart__gcov_reset(void) __attribute__((weakref("__gcov_reset"), unused));
static void procstart__llvm_write(void)
    __attribute__((weakref("__llvm_profile_write_file"), unused));
static void procstart__llvm_reset(void)
    __attribute__((weakref("__llvm_profile_reset_counters"), unused));

/* GCC links its pair only for code that needs it, and defines no macro for --coverage. It does turn
 * an exec into a call that needs both. This one is never made. */
#ifdef __clang__
#define PROCSTART_LINK_GCOV_()
#else
#define PROCSTART_LINK_GCOV_()                                                                     \
    static char *const *volatile procstart__never;                                                 \
    if (procstart__never)                                                                          \
        __builtin_execv("", procstart__never);
#endif

/* The addresses are read from data, since MinGW's code would not see a missing one as NULL. */
#define PROCSTART_NOTE_COVERAGE_()                                                                 \
    do {                                                                                           \
        PROCSTART_LINK_GCOV_()                                                                     \
        static void (*volatile procstart__hooks[])(void) = {                                       \
            procstart__gcov_dump, procstart__gcov_reset, procstart__llvm_write,                    \
            procstart__llvm_reset};                                                                \
        if (procstart__hooks[0])                                                                   \
            procstart__register_coverage(procstart__hooks[0], procstart__hooks[1]);                \
        if (procstart__hooks[2])                                                                   \
            procstart__register_coverage(procstart__hooks[2], procstart__hooks[3]);                \
    } while (0)

#else
#define PROCSTART_NOTE_COVERAGE_() ((void)0)
#endif

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

G_END_DECLS

#endif
