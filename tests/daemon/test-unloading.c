/* Unloading a plugin that linked the static library. unloader.c makes the checks. */
#include "tests/support/test.h"

TEST(a_detached_child_is_reaped_after_its_plugin_is_unloaded) {
    const char *const *argv = ARGV(UNLOADER, "detach", test_tmp_path("go"));
    test_run_free(ASSERT_SUCCEEDS(test_start(argv, NULL)));
}

TEST(a_plugin_that_ran_a_task_can_be_unloaded_and_loaded_again) {
    test_run_free(ASSERT_SUCCEEDS(test_start(ARGV(UNLOADER, "call"), NULL)));
}
