/* A program that uses each part of 0.1.0's interface, and nothing newer. */
#include "tests/support/test.h"
#include "values.h"

#include <stdio.h>
#include <stdlib.h>

G_STATIC_ASSERT(PROCSTART_CHECK_VERSION(0, 2, 0) == !HAS_OLD_HEADERS);

static gboolean describe(const Specials *specials, char **text, GError **error) {
    (void)error;
    *text = g_strdup_printf("%s %s %d", specials->text->str, specials->shapes[2].as.word,
                            specials->operation(4));
    return TRUE;
}
PROCSTART_DEFINE_TASK(describe, Specials, string);

/* It fails for 0, exits for a negative number, and hangs for G_MAXINT. */
static gboolean square(const int *number, gint64 *result, GError **error) {
    if (*number < 0)
        _Exit(-*number);
    while (*number == G_MAXINT)
        g_usleep(G_USEC_PER_SEC);
    if (*number == 0)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "zero");
    *result = (gint64)*number * *number;
    return *number != 0;
}
PROCSTART_DEFINE_TASK(square, int, int64);

TEST(a_task_gets_its_argument_and_gives_its_result) {
    GError *error = NULL;
    Specials specials;
    g_autofree char *text = NULL;
    samples[3].make(&specials);

    ASSERT_OK(procstart_call(NULL, describe, &specials, &text, &error), error);
    ck_assert_str_eq(text, "by proxy square -4");
    procstart_clear(Specials, &specials);
}

TEST(failures_have_their_old_codes) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    GError *error = NULL;
    int numbers[] = {0, -3, G_MAXINT};
    gint64 result;

    ck_assert(!procstart_call(NULL, square, &numbers[0], &result, &error));
    ASSERT_ERROR_IN(&error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "zero");
    ck_assert(!procstart_call(NULL, square, &numbers[1], &result, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
    procstart_launcher_set_time_limit(launcher, 50000);
    ck_assert(!procstart_call(launcher, square, &numbers[2], &result, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_TIME_LIMIT);
    ck_assert_ptr_null(procstart_start_program(NULL, ARGV("no-such-program"), &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_FOUND);
}

TEST(only_the_owner_chooses_the_method) {
    GError *error = NULL;
    ProcstartMethod method = procstart_get_method();

    ASSERT_OK(procstart_set_method(test_owner, method, &error), error);
    ck_assert(!procstart_set_method(NULL, method, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_METHOD_REFUSED);
    ck_assert_str_eq(procstart_method_to_string(PROCSTART_METHOD_FORKSERVER), "forkserver");
}

SCENARIO(print_the_greeting) {
    printf("%s", g_getenv("GREETING"));
}

static gboolean quit(gpointer loop) {
    g_main_loop_quit(loop);
    return G_SOURCE_REMOVE;
}

TEST(a_program_is_captured_from_an_event_loop) {
    g_autoptr(ProcstartLauncher) launcher = procstart_launcher_new();
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    GError *error = NULL;
    GPollFD pollfd;
    procstart_launcher_setenv(launcher, "GREETING", "hello");
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDOUT, PROCSTART_REDIRECT_CAPTURE);
    g_autoptr(ProcstartProcess) process = procstart_start_program(
        launcher, ARGV(test_executable(), "--scenario", "print_the_greeting"), &error);
    ASSERT_OK(process, error);
    ASSERT_OK(procstart_process_get_pollfd(process, &pollfd, &error), error);
    g_autoptr(GSource) source = procstart_source_new(&pollfd);
    g_source_set_callback(source, quit, loop, NULL);
    g_source_attach(source, NULL);
    g_main_loop_run(loop);

    ASSERT_OK(procstart_process_check(process, &error), error);
    g_autoptr(GBytes) expected = g_bytes_new_static("hello", 5);
    ck_assert(
        g_bytes_equal(procstart_process_get_output(process, PROCSTART_STREAM_STDOUT), expected));
}

static gboolean name_resource(GString *resource, char **key, GError **error) {
    (void)error;
    *key = g_strdup(resource->str);
    return TRUE;
}

static GString *open_resource(char *const *key, GError **error) {
    (void)error;
    return g_string_append(g_string_new(*key), ", opened");
}

static void close_resource(GString *resource) {
    g_string_free(resource, TRUE);
}
PROCSTART_DEFINE_RESOURCE(Resource, GString *, string, name_resource, open_resource,
                          close_resource);

typedef struct {
    ProcstartChannel *channel;
    ProcstartShared *shared;
    GString *resource;
} Objects;
PROCSTART_DEFINE_STRUCT(Objects, PROCSTART_FIELD(Objects, channel, channel),
                        PROCSTART_FIELD(Objects, shared, shared),
                        PROCSTART_FIELD(Objects, resource, Resource));

static gboolean use_objects(const Objects *objects, void *nothing, GError **error) {
    (void)nothing;
    *(int *)procstart_shared_get_data(objects->shared, NULL) = 42;
    return procstart_channel_send(objects->channel, string, &objects->resource->str, -1, error);
}
PROCSTART_DEFINE_TASK(use_objects, Objects, none);

TEST(channels_shared_memory_and_resources_cross) {
    g_autoptr(ProcstartChannel) ours = NULL;
    g_autofree char *text = NULL;
    GError *error = NULL;
    Objects objects = {NULL, procstart_shared_new(sizeof(int), NULL), g_string_new("base")};
    ASSERT_OK(procstart_channel_new_pair(&ours, &objects.channel, &error), error);
    g_autoptr(ProcstartProcess) process = procstart_start(NULL, use_objects, &objects, &error);
    ASSERT_OK(process, error);

    ASSERT_OK(procstart_channel_receive(ours, string, &text, -1, &error), error);
    ASSERT_OK(procstart_process_join(process, use_objects, NULL, &error), error);
    ck_assert_str_eq(text, "base, opened");
    ck_assert_int_eq(*(int *)procstart_shared_get_data(objects.shared, NULL), 42);
    close_resource(objects.resource);
    procstart_clear(Objects, &objects);
}

static void note_progress(guint64 done, guint64 total, gpointer left) {
    *(guint64 *)left = total - done;
}

TEST(a_pool_maps_and_outlives_a_worker) {
    g_autoptr(ProcstartPool) pool = procstart_pool_new(NULL, 2);
    GError *error = NULL;
    int numbers[] = {1, 2, 3, -1};
    gint64 results[3];
    guint64 left = 3;
    procstart_pool_set_progress(pool, note_progress, &left, NULL);
    ASSERT_OK(procstart_pool_set_initializer(pool, square, &numbers[0], &error), error);

    g_autoptr(ProcstartFuture) future = procstart_pool_submit(pool, square, &numbers[3], &error);
    ck_assert_ptr_eq(procstart_pool_wait_next(pool, -1, &error), future);
    ck_assert(!procstart_future_join(future, square, &results[0], &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_DIED);
    ASSERT_OK(procstart_pool_map(pool, square, numbers, results, 3, &error), error);
    ck_assert(results[0] == 1 && results[1] == 4 && results[2] == 9 && left == 0);
    ASSERT_OK(procstart_pool_close(pool, &error), error);
}
