/* The version that a program sees when it is compiled, and when it runs. */
#include "tests/support/test.h"

#define MAJOR PROCSTART_MAJOR_VERSION
#define MINOR PROCSTART_MINOR_VERSION
#define MICRO PROCSTART_MICRO_VERSION

#if !PROCSTART_CHECK_VERSION(0, 1, 0)
#error "The check must work in the preprocessor."
#endif

TEST(the_library_has_the_version_of_its_headers) {
    g_autofree char *expected = g_strdup_printf("%d.%d.%d", MAJOR, MINOR, MICRO);

    ck_assert_str_eq(procstart_get_version(), expected);
}

TEST(the_version_check_holds_for_this_version_and_older_ones) {
    ck_assert(PROCSTART_CHECK_VERSION(MAJOR, MINOR, MICRO));
    ck_assert(PROCSTART_CHECK_VERSION(0, 0, 99));
    ck_assert(!PROCSTART_CHECK_VERSION(MAJOR, MINOR, MICRO + 1));
    ck_assert(!PROCSTART_CHECK_VERSION(MAJOR, MINOR + 1, 0));
    ck_assert(!PROCSTART_CHECK_VERSION(MAJOR + 1, 0, 0));
}
