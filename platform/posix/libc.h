/* Small things that every C library here has, under different names. */
#ifndef PST_POSIX_LIBC_H
#define PST_POSIX_LIBC_H

#include <stdio.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#include <sys/random.h>
#define PST_ENVIRON (*_NSGetEnviron())
#define PST_SPAWN_CLOSES_ALL 1 /* posix_spawn can close all that it was not told to keep */
#else
extern char **environ; /* NOLINT(readability-redundant-declaration): only some headers have it */
#define PST_ENVIRON environ
#define PST_SPAWN_CLOSES_ALL 0
#endif

#ifdef __linux__
#include <stdio_ext.h>
#include <sys/auxv.h>
#define PST_DISCARD_BUFFER(stream) __fpurge(stream)
#ifdef __GLIBC__ /* A worker asks after each item. glibc keeps the layout of FILE for good. */
#define PST_MAY_HOLD_OUTPUT(stream)                                                                \
    ((stream)->_mode > 0 ? __fpending(stream) != 0                                                 \
                         : (stream)->_IO_write_ptr != (stream)->_IO_write_base)
#else
#define PST_MAY_HOLD_OUTPUT(stream) (__fpending(stream) != 0)
#endif
#define PST_IS_SET_UID() (getauxval(AT_SECURE) != 0)
#define PST_OPEN_FDS "/proc/self/fd"
#else
#define PST_DISCARD_BUFFER(stream) fpurge(stream)
#define PST_MAY_HOLD_OUTPUT(stream) 1
#define PST_IS_SET_UID() (issetugid() != 0)
#define PST_OPEN_FDS "/dev/fd"
#endif

#endif
