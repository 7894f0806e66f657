cmake_minimum_required(VERSION 3.21)

# Fails if LIBRARY imports a function that is neither in WRAPPED nor excused here.

set(excused
    # The library's own, the compiler's, and data.
    "(pst|procstart)_.*" "_GLOBAL_OFFSET_TABLE_" "__(asan|msan|tsan|ubsan|gcov|stack_chk)_.*"
    "__(tls_get_addr|errno_location|libc_single_threaded)" environ "glib_m[a-z]+_version" "std(in|out|err)"
    # They work in memory alone.
    "(mem|str)[a-z]+" "__isoc23_strtol" qsort free "sig(add|del|empty|fill)set" __sched_cpucount
    __fpending __fpurge clearerr dlerror dl_iterate_phdr getauxval getenv __cmsg_nxthdr
    # With valid arguments they cannot fail.
    _exit "get(e?[ug]id|groups|p?pid|pgid|pgrp|priority|rlimit|sid|sockopt)" sched_getscheduler sysconf
    sigaction sigpending "pthread_(detach|join|kill|once|self|sigmask|mutex_[a-z]+)"
    "posix_spawnattr_(set[a-z]+|destroy)"
    posix_spawn_file_actions_destroy closedir readdir setsockopt shm_unlink umask
    # Nor can these, which lower a limit and give a new process its own group.
    setrlimit setpgid
    # It is called with every signal blocked, for a child that has failed its exec or been killed.
    waitpid
    # They follow a look that has shown the child to be there, or its want of a terminal is no failure.
    wait4 clock_getcpuclockid clock_gettime getrusage getgrouplist sigismember ioctl isatty
    # Its child cannot return from a wrapper.
    vfork
    # Its failure is the application's, and stays on the stream.
    fflush fflush_unlocked
    # They run only while a module loads. tests/modules has those that cannot be loaded.
    dlopen realpath pthread_atfork
    # They make and undo a frame that a cancelled thread leaves through.
    "__pthread_((un)?register_cancel|unwind_next)" __sigsetjmp "pthread_(setcancelstate|testcancel)"
    # They read this process's locale. tests/config has one that a child cannot load.
    nl_langinfo_l uselocale setlocale newlocale
    # They only explain a start that would fail anyway.
    getxattr prctl
    # They look at a child's streams as it ends, and belong to C++ or a sanitizer if it has them.
    "f(try|un)lockfile" "(ferror|feof)_unlocked" fileno "_IO_list_(all|lock|unlock)" alarm at_quick_exit dlsym
    "_Z[A-Za-z0-9_]+" "__(lsan|sanitizer|llvm_profile)_.*"
    # They serve a crash, whose record is a best effort, and the taking over of GLib's log.
    sigaltstack raise abort __libc_current_sigrtmin dladdr "_?(sig)?(set|long)jmp" "__(sig)?longjmp" g_file_read_link g_file_test
    # The call is never made: see include/procstart/coverage.h.
    execv
    # They serve a directory that has been opened.
    "g_dir_(read_name|close)")

# The rest of GLib works in memory, and ends the process when that runs out.
set(fallible_glib "^g_(try|file|dir|mapped|io|spawn|unix|poll|thread_(try_)?new|open|close|mk)")

execute_process(COMMAND ${NM} -u ${LIBRARY} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " [Uw] [A-Za-z0-9_]+" imports "${listing}")
list(TRANSFORM imports REPLACE "^ . " "")
list(REMOVE_DUPLICATES imports)
if(NOT "posix_spawn" MATCHES "^(${WRAPPED})$" OR NOT imports MATCHES posix_spawn)
    message(FATAL_ERROR "FAIL every_fallible_call_is_wrapped: the lists could not be read")
endif()

set(missing)
foreach(name IN LISTS imports)
    string(REGEX REPLACE "^__(.*)_chk$" "\\1" plain ${name})
    if(name MATCHES "^(${WRAPPED})$" OR (name MATCHES "^g_" AND NOT name MATCHES "${fallible_glib}"))
        continue()
    endif()
    list(APPEND missing ${name})
    foreach(excuse IN LISTS excused)
        if(plain MATCHES "^${excuse}(64)?$")
            list(REMOVE_ITEM missing ${name})
        endif()
    endforeach()
endforeach()
if(missing)
    message(FATAL_ERROR "FAIL every_fallible_call_is_wrapped: add to tests/faults/calls.c, "
                        "or excuse in complete.cmake: ${missing}")
endif()
message("ok   every_fallible_call_is_wrapped (0 ms)")
