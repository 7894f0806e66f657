/* Every type and field form goes to a real child and back, under each start method. */
#include "checks.h"
#include "record.h"

static gboolean copy_value(const ProcstartType *type, const void *from, void *to, GError **error) {
    GBytes *bytes = procstart_encode_full(type, from, error);
    gboolean ok = bytes != NULL && procstart_decode_full(type, bytes, to, error);
    g_bytes_unref(bytes);
    return ok;
}

#define DEFINE_ECHO(T)                                                                             \
    static gboolean echo_##T(const procstart__c_##T *arg, procstart__c_##T *result,                \
                             GError **error) {                                                     \
        return copy_value(PROCSTART_TYPE(T), arg, result, error);                                  \
    }                                                                                              \
    PROCSTART_DEFINE_TASK(echo_##T, T, T)

#define ASSERT_ECHOES(T, ...)                                                                      \
    assert_echoes(PROCSTART_TASK(echo_##T), PROCSTART_TYPE(T), &(procstart__c_##T){__VA_ARGS__})

DEFINE_ECHO(none);
DEFINE_ECHO(cbool);
DEFINE_ECHO(int8);
DEFINE_ECHO(uint64);
DEFINE_ECHO(float);
DEFINE_ECHO(string);
DEFINE_ECHO(strv);
DEFINE_ECHO(bytes);
DEFINE_ECHO(variant);
DEFINE_ECHO(Hook);
DEFINE_ECHO(Buffer);
DEFINE_ECHO(Node);
DEFINE_ECHO(Everything);
DEFINE_ECHO(Record);
DEFINE_ECHO(Vertex);
DEFINE_ECHO(Point);

static void assert_echoes(const ProcstartTask *task, const ProcstartType *type, const void *value) {
    guint64 result[2];
    GError *error = NULL;
    ASSERT_OK(procstart_call_full(NULL, task, value, result, &error), error);
    GBytes *sent = procstart_encode_full(type, value, NULL);
    GBytes *received = procstart_encode_full(type, result, NULL);
    ck_assert(g_bytes_equal(sent, received));
    procstart_clear_full(type, result);
    g_bytes_unref(sent);
    g_bytes_unref(received);
}

TEST(a_lone_value_of_each_kind_crosses) {
    GError *error = NULL;
    ASSERT_OK(procstart_call(NULL, echo_none, NULL, NULL, &error), error);
    Everything sample;
    everything_make_sample(&sample);
    ASSERT_ECHOES(cbool, true);
    ASSERT_ECHOES(int8, -128);
    ASSERT_ECHOES(uint64, G_MAXUINT64);
    ASSERT_ECHOES(float, -0.25F);
    ASSERT_ECHOES(string, "\xff");
    ASSERT_ECHOES(string, NULL);
    ASSERT_ECHOES(strv, sample.strv);
    ASSERT_ECHOES(bytes, sample.bytes);
    ASSERT_ECHOES(variant, sample.variant);
    ASSERT_ECHOES(Hook, negate);
    ASSERT_ECHOES(Buffer, sample.buffer);
    procstart_clear(Everything, &sample);
}

TEST(every_type_and_field_form_crosses_both_ways) {
    for (int seed = 0; seed <= test_scale(20); seed++) {
        Everything value;
        Everything result;
        GError *error = NULL;
        if (seed == 0)
            everything_make_sample(&value);
        else
            everything_generate(&value, (guint32)seed);
        value.cache = &value;
        ASSERT_OK(procstart_call(NULL, echo_Everything, &value, &result, &error), error);
        value.cache = NULL;
        assert_same(&value, &result);
        procstart_clear(Everything, &value);
        procstart_clear(Everything, &result);
    }
}

TEST(runs_that_are_long_enough_to_be_borrowed_cross) {
    char *text = g_strnfill(300000, 'x');
    GBytes *bytes = g_bytes_new(text, 300000);
    GString *buffer = g_string_new(text);
    GVariant *variant = g_variant_ref_sink(g_variant_new_string(text));
    ASSERT_ECHOES(strv, (char *[]){text, "short", text, NULL});
    ASSERT_ECHOES(bytes, bytes);
    ASSERT_ECHOES(Buffer, buffer);
    ASSERT_ECHOES(variant, variant);
    g_variant_unref(variant);
    g_string_free(buffer, TRUE);
    g_bytes_unref(bytes);
    g_free(text);
}

TEST(a_list_of_100000_nodes_crosses) {
    Node head = make_list(100000);
    ASSERT_ECHOES(Node, head.value, head.next);
    procstart_clear(Node, &head);
}

static gboolean make_ring(const int *length, Node *result, G_GNUC_UNUSED GError **error) {
    *result = make_list(*length);
    Node *last = result;
    while (last->next != NULL)
        last = last->next;
    last->next = result;
    return TRUE;
}
PROCSTART_DEFINE_TASK(make_ring, int, Node);

TEST(a_result_with_a_cycle_is_refused_and_does_not_crash_the_child) {
    Node result;
    GError *error = NULL;
    ck_assert(!procstart_call(NULL, make_ring, &(int){3}, &result, &error));
    ASSERT_ERROR(&error, PROCSTART_ERROR_NOT_SENDABLE, "make_ring",
                 "Node.next.next.next leads back to Node");
}

TEST(records_with_graphs_cross_in_a_call_and_in_a_pool) {
    Record values[30];
    Record results[G_N_ELEMENTS(values)];
    GError *error = NULL;
    record_make_sample(&values[0]);
    for (gsize i = 1; i < G_N_ELEMENTS(values); i++)
        record_generate(&values[i], (int)i);
    ProcstartPool *pool = procstart_pool_new(NULL, 2);
    ASSERT_OK(procstart_call(NULL, echo_Record, values, results, &error), error);
    ASSERT_OK(procstart_pool_map(pool, echo_Record, values + 1, results + 1,
                                 G_N_ELEMENTS(values) - 1, &error),
              error);
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++) {
        ck_assert_pstr_eq(record_compare(&values[i], &results[i]), NULL);
        procstart_clear(Record, &values[i]);
        procstart_clear(Record, &results[i]);
    }
    procstart_pool_free(pool);
}

static void assert_leads_back(Vertex *result) {
    ck_assert(result->left == result && result->right->left == result);
    procstart_clear(Vertex, result);
}

/* The result has to be decoded where the caller wants it, and not moved there. */
TEST(a_reference_to_the_value_itself_holds_wherever_the_value_arrives) {
    Vertex head = {1, NULL, &head, &(Vertex){2, "two", &head, NULL}};
    Vertex result;
    GError *error = NULL;
    ASSERT_OK(procstart_call(NULL, echo_Vertex, &head, &result, &error), error);
    assert_leads_back(&result);

    ProcstartPool *pool = procstart_pool_new(NULL, 1);
    ASSERT_OK(procstart_pool_map(pool, echo_Vertex, &head, &result, 1, &error), error);
    assert_leads_back(&result);
    ProcstartFuture *future = procstart_pool_submit(pool, echo_Vertex, &head, &error);
    ASSERT_OK(future && procstart_future_join(future, echo_Vertex, &result, &error), error);
    assert_leads_back(&result);
    procstart_future_free(future);
    procstart_pool_free(pool);

    ProcstartChannel *ends[2];
    ASSERT_OK(procstart_channel_new_pair(&ends[0], &ends[1], &error), error);
    ASSERT_OK(procstart_channel_send(ends[0], Vertex, &head, -1, &error), error);
    ASSERT_OK(procstart_channel_receive(ends[1], Vertex, &result, -1, &error), error);
    assert_leads_back(&result);
    procstart_channel_unref(ends[0]);
    procstart_channel_unref(ends[1]);
}

TEST(an_argument_may_be_a_compound_literal_with_commas) {
    Point results[2];
    GError *error = NULL;
    ASSERT_OK(procstart_call(NULL, echo_Point, &(Point){.x = 1, .y = 2}, results, &error), error);
    ck_assert(results[0].x == 1 && results[0].y == 2);
    ProcstartPool *pool = procstart_pool_new(NULL, 1);
    ASSERT_OK(procstart_pool_map(pool, echo_Point, (Point[]){{3, 4}, {5, 6}}, results, 2, &error),
              error);
    ck_assert(results[0].x == 3 && results[1].y == 6);
    procstart_pool_free(pool);
}
