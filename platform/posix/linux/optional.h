/* What a Linux program may or may not have: a sanitizer, and a call that older headers lack. */
#ifndef PST_LINUX_OPTIONAL_H
#define PST_LINUX_OPTIONAL_H

#include <sys/syscall.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): each is NULL without its sanitizer */
extern void __asan_init(void) __attribute__((weak));
extern void __msan_init(void) __attribute__((weak));
extern void __tsan_init(void) __attribute__((weak));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

#endif
