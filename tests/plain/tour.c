/* A short tour of the library in the C and C++ that every compiler has: a struct with an enum, an
 * array and a union, a pool, a channel, shared memory and a crash. */
#include <procstart.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static GError *failure;

static void check(gboolean holds, const char *name) {
    if (holds) {
        printf("ok   %s (0 ms)\n", name);
        return;
    }
    printf("FAIL %s: %s\n", name, failure != NULL ? failure->message : "the result is wrong");
    exit(EXIT_FAILURE);
}

typedef enum {
    SCALE_NONE,
    SCALE_BY_FACTOR,
} Scale;

typedef struct {
    double *values;
    gsize n_values;
    Scale scale;
    union {
        double factor;
    } by;
    char unit[8];
} Series;
PROCSTART_DEFINE_STRUCT(Series, PROCSTART_FIELD_ARRAY(Series, values, n_values, double),
                        PROCSTART_FIELD_CASE(Series, by, none, scale, SCALE_NONE),
                        PROCSTART_FIELD_CASE(Series, by.factor, double, scale, SCALE_BY_FACTOR),
                        PROCSTART_FIELD_TEXT(Series, unit));

static gboolean add_up(const Series *series, char **text, GError **error) {
    double sum = 0;
    (void)error;
    for (gsize i = 0; i < series->n_values; i++)
        sum += series->values[i] * (series->scale == SCALE_BY_FACTOR ? series->by.factor : 1);
    *text = g_strdup_printf("%d %s", (int)sum, series->unit);
    return TRUE;
}
PROCSTART_DEFINE_TASK(add_up, Series, string);

static void call_with_a_struct(void) {
    double values[] = {1, 2, 4};
    Series series = {values, G_N_ELEMENTS(values), SCALE_BY_FACTOR, {3}, "m"};
    char *text = NULL;
    check(procstart_call(NULL, add_up, &series, &text, &failure) && strcmp(text, "21 m") == 0,
          "a_struct_crosses");
    procstart_clear(string, &text);
}

static gboolean square(const int *number, int *result, GError **error) {
    (void)error;
    if (*number < 0)
        _Exit(7);
    *result = *number * *number;
    return TRUE;
}
PROCSTART_DEFINE_TASK(square, int, int);

static void map_and_crash(void) {
    int numbers[1000], squares[1000], negative = -1;
    for (int i = 0; i < 1000; i++)
        numbers[i] = i;
    ProcstartPool *pool = procstart_pool_new(NULL, 2);
    check(procstart_pool_map(pool, square, numbers, squares, 1000, &failure) &&
              squares[999] == 998001,
          "a_pool_maps");
    check(!procstart_pool_map(pool, square, &negative, squares, 1, &failure) &&
              g_error_matches(failure, PROCSTART_ERROR, PROCSTART_ERROR_DIED),
          "a_death_is_an_error");
    g_clear_error(&failure);
    procstart_pool_free(pool);
}

static gboolean fill_shared(ProcstartChannel *const *channel, void *none, GError **error) {
    ProcstartShared *shared = NULL;
    (void)none;
    if (!procstart_channel_receive(*channel, shared, &shared, -1, error))
        return FALSE;
    *(int *)procstart_shared_get_data(shared, NULL) = 42;
    procstart_shared_unref(shared);
    return TRUE;
}
PROCSTART_DEFINE_TASK(fill_shared, channel, none);

static void share_over_a_channel(void) {
    ProcstartChannel *ours = NULL, *theirs = NULL;
    ProcstartShared *shared = procstart_shared_new(sizeof(int), &failure);
    check(shared != NULL && procstart_channel_new_pair(&ours, &theirs, &failure) &&
              procstart_channel_send(ours, shared, &shared, -1, &failure) &&
              procstart_call(NULL, fill_shared, &theirs, NULL, &failure) &&
              *(int *)procstart_shared_get_data(shared, NULL) == 42,
          "memory_is_shared_over_a_channel");
    procstart_channel_unref(ours);
    procstart_channel_unref(theirs);
    procstart_shared_unref(shared);
}

int main(int argc, char **argv) {
    procstart_init(argc, argv);
    call_with_a_struct();
    map_and_crash();
    share_over_a_channel();
    return 0;
}
