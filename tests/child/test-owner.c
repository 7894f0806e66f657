/* No library takes the start method from main(), by procstart_init() or by the variable. */
#include "tests/child/common.h"

#define OPEN "PROCSTART_METHOD" /* unsets it */

static char *make_choice(void) {
    return g_strconcat("CHOOSE=", procstart_method_to_string(procstart_get_method()), NULL);
}

static void assert_main_owns(const char *program, const char *claim, const char *init) {
    g_autofree char *choice = make_choice();
    g_autoptr(TestRun) run = RUN_HELPER(ARGV(program), ARGV(OPEN, choice, claim, init));

    ASSERT_CONTAINS(run->out, "the owner", "the choice holds", "the library is refused",
                    "the tasks gave 42 and 42", "chosen by procstart_set_method() at", "claimer.c",
                    "undone");
    ck_assert_int_eq(count_in(run->out, "main runs"), 1);
    ck_assert_int_eq(count_in(run->err, "WARNING"), 1);
    ASSERT_CONTAINS(run->err, "claimer.c", "guarded.c", "undone");
}

TEST(main_gets_the_owner_after_a_librarys_constructor) {
    assert_main_owns(GUARDED, "CLAIM=set", "INIT");
    assert_main_owns(GUARDED, "CLAIM=set,twice", "INIT");
}

TEST(main_gets_the_owner_after_a_static_librarys_constructor) {
    assert_main_owns(GUARDED_STATIC, "CLAIM=set", "INIT");
}

TEST(a_program_outranks_its_libraries_with_old_headers_or_from_a_helper) {
    assert_main_owns(GUARDED, "CLAIM=set", "INIT=as-0.1.0");
    assert_main_owns(GUARDED, "CLAIM=set", "INIT=helper");
}

TEST(a_task_that_a_library_ran_before_main_fixes_nothing) {
#ifdef G_OS_WIN32
    SKIP("a DLL's constructor cannot wait for threads");
#endif
    assert_main_owns(GUARDED, "CLAIM=set,use", "INIT");
}

TEST(another_executable_passes_the_librarys_call_too) {
    g_autoptr(TestRun) run = RUN_HELPER(ARGV(GUARDED), ARGV("CLAIM=only", "AS_EXECUTABLE=1"));

    ASSERT_CONTAINS(run->out, "the executable gave 42 and 42");
    ck_assert_int_eq(count_in(run->out, "main runs"), 1);
}

TEST(a_frameworks_call_is_the_owner_if_it_is_the_only_one) {
    g_autofree char *choice = make_choice();
    g_autoptr(TestRun) run = RUN_HELPER(ARGV(GUARDED), ARGV(OPEN, choice, "INIT=framework"));

    ASSERT_CONTAINS(run->out, "the owner", "the choice holds", "the tasks gave 42 and 42");
    ck_assert_int_eq(count_in(run->out, "main runs"), 1);
    ck_assert_str_eq(run->err, "");
}

/* Skips the test where a process cannot tell what it was started with. */
static void need_first_environment(void) {
    g_autoptr(TestRun) run = RUN_HELPER(ARGV(GUARDED), ARGV(OPEN, "SET_METHOD=spawn"));

#ifndef __linux__
    if (strstr(run->out, "set inside") == NULL)
        SKIP("this OS does not tell what a process was started with");
#endif
    ASSERT_CONTAINS(run->out, "spawn, the default", "PROCSTART_METHOD", "set inside", "gave 42");
}

TEST(a_variable_that_a_library_set_is_a_default_that_yields_to_the_owner) {
    g_autofree char *choice = make_choice();

    need_first_environment();
    for (const char *const *set = ARGV("SET_METHOD=fork", "SET_METHOD=spawn", "SET_METHOD=spwan");
         *set; set++) {
        g_autoptr(TestRun) run = RUN_HELPER(ARGV(GUARDED), ARGV(OPEN, *set, choice));
        ASSERT_CONTAINS(run->out, "the choice holds", "gave 42", "by procstart_set_method()");
    }
}

TEST(a_library_can_neither_change_nor_remove_the_operators_variable) {
    need_first_environment();
    for (const char *const *set = ARGV("SET_METHOD=fork", "SET_METHOD= "); *set; set++) {
        g_autoptr(TestRun) run =
            RUN_HELPER(ARGV(GUARDED), ARGV("PROCSTART_METHOD=spawn", *set, "CHOOSE=fork"));
        ASSERT_CONTAINS(run->out, "is refused", "gave 42", "spawn, chosen by PROCSTART_METHOD");
    }
}
