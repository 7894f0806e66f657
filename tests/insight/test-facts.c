/* What an error tells beside its message. */
#include "tests/support/test.h"

#include <errno.h>

TEST(a_missing_program_or_directory_carries_its_errno) {
    GError *error = NULL;
    ck_assert_ptr_null(procstart_start_program(NULL, ARGV("no-such-program"), &error));
    g_autoptr(GError) copy = g_error_copy(error);
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_FOUND, "no-such-program");
    g_prefix_error(&copy, "And so: ");
    ck_assert_int_eq(procstart_error_get_errno(copy), ENOENT);

    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    procstart_launcher_set_cwd(launcher, test_tmp_path("missing"));
    ck_assert_ptr_null(procstart_start_program(launcher, ARGV(test_executable()), &error));
    ck_assert_int_eq(procstart_error_get_errno(error), ENOENT);
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_FOUND, "missing");
}

TEST(other_errors_have_no_facts) {
    g_autoptr(GError) foreign = g_error_new_literal(G_FILE_ERROR, G_FILE_ERROR_NOENT, "No.");
    g_autoptr(GError) plain = g_error_new_literal(PROCSTART_ERROR, PROCSTART_ERROR_DIED, "No.");
    const GError *errors[] = {NULL, foreign, plain};
    for (gsize i = 0; i < G_N_ELEMENTS(errors); i++) {
        ck_assert_int_eq(procstart_error_get_errno(errors[i]), 0);
        ck_assert_int_eq(procstart_error_get_signal(errors[i]), 0);
        ck_assert(!procstart_error_get_exit_code(errors[i], NULL));
        ck_assert_ptr_null(procstart_error_get_backtrace(errors[i]));
    }
}
