/* Where the workers of a pool go, and how long it waits for a node. */
#include "tests/support/test.h"

#include "src/config/settings.h"
#include "src/pool/nodes/placement.h"

TEST(workers_go_round_the_nodes_and_stay_while_there_is_room) {
    static const struct {
        guint n_per_node;
        const char *places;
    } steps[] = {
        {0, "012022"},    /* the nodes have 2, 1 and 3 CPUs */
        {1, "012022"},    /* those beyond the third are left as they are */
        {2, "012021"},    /* node 2 has one too many, which moves */
        {3, "012021012"}, /* growing moves none */
        {0, "012022012"},
    };
    PstNodeInfo nodes[] = {{"a", 2}, {"b", 1}, {"c", 3}};
    const PstCluster cluster = {G_N_ELEMENTS(nodes), nodes, NULL};
    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(guint));

    for (gsize i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        pst_placement_update(places, &cluster, steps[i].n_per_node);
        for (guint index = 0; index < places->len; index++)
            g_string_append_printf(text, "%u", g_array_index(places, guint, index));
        ck_assert_str_eq(text->str, steps[i].places);
    }
}

static gint64 read_timeout(const char *text, GError **error) {
    g_autofree char *copy = g_strdup(text);
    char *settings[PST_N_SETTINGS] = {[PST_SETTING_NODE_TIMEOUT] = copy};
    gint64 timeout;
    pst_settings_inherit(settings, TRUE);
    return pst_setting_get_node_timeout(&timeout, error) ? timeout : -1;
}

TEST(the_timeout_is_in_seconds_as_people_write_them) {
    static const char *const ninety[] = {"90", " 90\r", "+90", "90.0", "90s", "90 s", "\"90\""};
    static const char *const bad[] = {"0", "-1", "soon", "2m", "1,5", "s", "nan", "inf"};
    GError *error = NULL;

    ck_assert_int_eq(read_timeout("", NULL), 30 * G_TIME_SPAN_SECOND);
    ck_assert_int_eq(read_timeout("0.5", NULL), G_TIME_SPAN_SECOND / 2);
    for (gsize i = 0; i < G_N_ELEMENTS(ninety); i++)
        ck_assert_int_eq(read_timeout(ninety[i], NULL), 90 * G_TIME_SPAN_SECOND);
    for (gsize i = 0; i < G_N_ELEMENTS(bad); i++) {
        ck_assert_int_eq(read_timeout(bad[i], &error), -1);
        ASSERT_ERROR(&error, PROCSTART_ERROR_CONFIG, "PROCSTART_NODE_TIMEOUT", bad[i], "seconds");
    }
}
