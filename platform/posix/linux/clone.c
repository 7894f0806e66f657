/* A clone whose child has no signal handlers (Linux 5.5). Without it the child has to ask about
 * each of 64 signals, which is a twentieth of a program's start. No C library offers clone3(), and
 * syscall() cannot return on a new stack, so this takes a few instructions. */
#include "clone.h"

#include <errno.h>
#include <signal.h>

#if defined(__x86_64__) && defined(__LP64__)

#define CLONE3 435
#define CLEAR_HANDLERS ((guint64)1 << 32)

/* The first version of struct clone_args. */
typedef struct {
    guint64 flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
} Arguments;

pid_t pst_clone_without_handlers(int (*run)(void *), void *stack, gsize stack_size, int flags,
                                 void *data) {
    Arguments arguments = {.flags = (guint64)flags | CLEAR_HANDLERS,
                           .exit_signal = SIGCHLD,
                           .stack = (guintptr)stack,
                           .stack_size = stack_size};
    long result = CLONE3;
    __asm__ volatile("syscall\n\t"
                     "test %%rax, %%rax\n\t"
                     "jnz 1f\n\t"
                     "mov %[data], %%rdi\n\t" /* only the child comes here */
                     "call *%[run]\n\t"
                     "ud2\n"
                     "1:"
                     : "+a"(result)
                     : "D"(&arguments), "S"(sizeof arguments), [run] "d"(run), [data] "b"(data)
                     : "rcx", "r11", "cc", "memory");
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : (pid_t)result;
}

#else

pid_t pst_clone_without_handlers(int (*run)(void *), void *stack, gsize stack_size, int flags,
                                 void *data) {
    (void)run, (void)stack, (void)stack_size, (void)flags, (void)data;
    errno = ENOSYS;
    return -1;
}

#endif
