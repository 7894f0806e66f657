/* A core dump is the same with backtraces as without. */
#include "fixture.h"

#include <elf.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void need_cores_in_the_working_directory(void) {
    g_autofree char *pattern = NULL;
    struct rlimit limit;

    need_plain_faults();
    if (test_is_under("qemu") || test_is_under("gvisor") ||
        !g_file_get_contents("/proc/sys/kernel/core_pattern", &pattern, NULL, NULL) ||
        strpbrk(pattern, "/|@") != NULL)
        SKIP("core dumps do not go to the working directory here");
    if (getrlimit(RLIMIT_CORE, &limit) < 0 || limit.rlim_max < (1 << 20))
        SKIP("core dumps are forbidden here");
    limit.rlim_cur = 1 << 20; /* the notes come first */
    ck_assert_int_eq(setrlimit(RLIMIT_CORE, &limit), 0);
    g_setenv("TEST_DUMP_CORE", "1", TRUE);
}

/* The first note of that type in the core. */
static const char *find_note(const char *core, guint32 type) {
    const ElfW(Ehdr) *header = (const void *)core;
    const ElfW(Phdr) *notes = (const void *)(core + header->e_phoff);

    ck_assert_uint_eq(notes->p_type, PT_NOTE);
    for (const char *at = core + notes->p_offset; at < core + notes->p_offset + notes->p_filesz;) {
        const ElfW(Nhdr) *note = (const void *)at;
        const char *body = at + sizeof *note + (gsize)(note->n_namesz + 3) / 4 * 4;
        if (note->n_type == type)
            return body;
        at = body + (gsize)(note->n_descsz + 3) / 4 * 4;
    }
    ck_abort_msg("The core has no note of type %u", type);
    return NULL;
}

static siginfo_t crash_and_read_core(Ending ending, gboolean wants_backtrace) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autofree char *folder = g_build_filename(test_tmp_dir(), "XXXXXX", NULL);
    g_autofree char *core = NULL;
    siginfo_t info;

    if (wants_backtrace)
        need_unwinder();
    ck_assert(g_mkdtemp(folder) != NULL && chdir(folder) == 0);
    procstart_launcher_set_backtrace(launcher, wants_backtrace);
    g_autoptr(GError) error = end_task(launcher, FALSE, ending);
    ck_assert_int_eq(procstart_error_get_backtrace(error) != NULL, wants_backtrace);

    g_autoptr(GDir) files = g_dir_open(".", 0, NULL);
    const char *name = g_dir_read_name(files);
    ck_assert(name != NULL && g_file_get_contents(name, &core, NULL, NULL));
    memcpy(&info, find_note(core, NT_SIGINFO), sizeof info);
    return info;
}

TEST(a_core_dump_has_the_signal_and_its_cause) {
    static const Ending endings[] = {END_BY_FAULT, END_BY_OVERFLOW, END_BY_ABORT};

    need_cores_in_the_working_directory();
    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++) {
        siginfo_t plain = crash_and_read_core(endings[i], FALSE);
        siginfo_t watched = crash_and_read_core(endings[i], TRUE);

        ck_assert_int_eq(watched.si_signo, endings[i] == END_BY_ABORT ? SIGABRT : SIGSEGV);
        ck_assert_int_eq(watched.si_signo, plain.si_signo);
        ck_assert_int_eq(watched.si_code, plain.si_code);
        if (endings[i] == END_BY_FAULT)
            ck_assert_ptr_null(watched.si_addr);
    }
}
