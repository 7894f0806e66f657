/* Shared nodes and cycles. The sanitizer builds show that each node is freed exactly once. */
#include "checks.h"
#include "record.h"

static void copy_value(const ProcstartType *type, const void *from, void *to) {
    GError *error = NULL;
    GBytes *bytes = procstart_encode_full(type, from, &error);
    ASSERT_OK(bytes && procstart_decode_full(type, bytes, to, &error), error);
    g_bytes_unref(bytes);
}

TEST(a_graph_of_25_shared_nodes_takes_a_few_bytes_for_each) {
    Vertex nodes[25] = {{0}};
    for (int i = 0; i < 24; i++)
        nodes[i].left = nodes[i].right = &nodes[i + 1];
    GBytes *bytes = procstart_encode(Vertex, nodes, NULL);
    ck_assert_uint_lt(g_bytes_get_size(bytes), 250);
    Vertex copy;
    ck_assert(procstart_decode(Vertex, bytes, &copy, NULL));
    int count = 0;
    for (const Vertex *at = &copy; at != NULL && at->left == at->right; at = at->left)
        count++;
    ck_assert_int_eq(count, 25);
    procstart_clear(Vertex, &copy);
    g_bytes_unref(bytes);
}

TEST(a_reference_may_lead_back_to_the_value_itself) {
    Vertex head = {1, NULL, &head, &(Vertex){2, NULL, &head, NULL}};
    assert_bytes(PROCSTART_TYPE(Vertex), &head, "d81c 84 01 f6 d81d00 d81c 84 02 f6 d81d00 f6");
    Vertex copy;
    copy_value(PROCSTART_TYPE(Vertex), &head, &copy);
    ck_assert(copy.left == &copy && copy.right->left == &copy);
    procstart_clear(Vertex, &copy);
}

TEST_WITH_TIMEOUT(a_doubly_linked_list_of_a_million_nodes_crosses_and_is_cleared, 120) {
    int length = test_scale(1000000) + 10;
    Edge list = {g_new0(Vertex, 1), NULL};
    list.to = list.from;
    for (int i = 1; i < length; i++)
        list.to = list.to->right = g_memdup2(&(Vertex){i, NULL, list.to, NULL}, sizeof(Vertex));
    Edge copy;
    copy_value(PROCSTART_TYPE(Edge), &list, &copy);
    procstart_clear(Edge, &list);

    const Vertex *at = copy.to;
    for (; at->left != NULL && at->left->right == at && at->id == length - 1; at = at->left)
        length--;
    ck_assert(length == 1 && at == copy.from);
    procstart_clear(Edge, &copy);
}

/* The usual tree: a container holds the children, and only the pointer back is a REF. */
typedef struct Branch {
    char *name;
    struct Branch *parent;
    GPtrArray *children;
} Branch;
PROCSTART_DEFINE_STRUCT(Branch, PROCSTART_FIELDS(Branch, name),
                        PROCSTART_FIELD_REF(Branch, parent, Branch),
                        PROCSTART_FIELD_PTR_ARRAY(Branch, children, Branch));

typedef struct {
    Branch *cursor;
    Branch *root;
} Document;
PROCSTART_DEFINE_STRUCT(Document, PROCSTART_FIELD_REF(Document, cursor, Branch),
                        PROCSTART_FIELD_POINTER(Document, root, Branch));

static void free_branch(gpointer branch) {
    procstart_clear(Branch, (Branch *)branch);
    g_free(branch);
}

static Branch *add_branch(Branch *parent, const char *name) {
    Branch *branch =
        g_memdup2(&(Branch){g_strdup(name), parent, g_ptr_array_new_with_free_func(free_branch)},
                  sizeof *branch);
    if (parent != NULL)
        g_ptr_array_add(parent->children, branch);
    return branch;
}

TEST(a_reference_may_point_to_what_another_field_holds_whichever_comes_first) {
    Document document = {.root = add_branch(NULL, "root")};
    add_branch(document.root, "first");
    document.cursor = add_branch(add_branch(document.root, "second"), "leaf");
    Document copy;
    copy_value(PROCSTART_TYPE(Document), &document, &copy);
    procstart_clear(Document, &document);

    Branch *second = copy.root->children->pdata[1];
    ck_assert(second->parent == copy.root && copy.cursor->parent == second);
    ck_assert_ptr_eq(second->children->pdata[0], copy.cursor);
    g_ptr_array_remove_index(copy.root->children, 0);
    ck_assert_str_eq(copy.root->name, "root");
    procstart_clear(Document, &copy);
}

typedef struct Chain {
    struct Chain *next;
    struct Chain *previous;
} Chain;
PROCSTART_DEFINE_STRUCT(Chain, PROCSTART_FIELD_POINTER(Chain, next, Chain),
                        PROCSTART_FIELD_REF(Chain, previous, Chain));

TEST(the_advice_for_a_cycle_works) {
    Node node = {0, &node};
    ASSERT_REFUSED(Node, &node, PROCSTART_ERROR_NOT_SENDABLE, "cycle", "PROCSTART_FIELD_REF");
    Chain links[3] = {{&links[1], NULL}, {&links[2], &links[0]}, {NULL, &links[1]}};
    assert_bytes(PROCSTART_TYPE(Chain), links, "d81c 82 d81c 82 d81c 82 f6 d81d01 d81d00 f6");
}

TEST(pointers_that_hold_one_another_are_still_a_cycle) {
    Chain links[3] = {{NULL, &links[1]}, {&links[2], NULL}, {&links[1], NULL}};
    ASSERT_REFUSED(Chain, links, PROCSTART_ERROR_NOT_SENDABLE,
                   "Chain.previous.next.next leads back", "cycle");
    links[0].next = links;
    ASSERT_REFUSED(Chain, links, PROCSTART_ERROR_NOT_SENDABLE, "Chain.next leads back to Chain,");
    ASSERT_BAD(Chain, "82 f6 d81c 82 82 d81d00 f6 f6", "Chain.previous.next.next", "holds it");
    ASSERT_BAD(Chain, "82 f6 d81c 82 f6 d81c 82 d81d00 82 82 d81d00 f6 f6", "another field holds");
    ASSERT_BAD(Chain, "d81c 82 d81d00 f6", "Chain.next", "another field holds");
}

typedef struct {
    Vertex *vertices;
    int n;
    GHashTable *edges;
} Graph;
PROCSTART_DEFINE_STRUCT(Graph, PROCSTART_FIELD_ARRAY(Graph, vertices, n, Vertex),
                        PROCSTART_FIELD_TABLE(Graph, edges, Edge));

static void free_edge(gpointer edge) {
    procstart_clear(Edge, (Edge *)edge);
    g_free(edge);
}

static Graph make_graph(void) {
    Graph graph = {g_new0(Vertex, 2), 2,
                   g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_edge)};
    Vertex *loose = g_memdup2(&(Vertex){7, g_strdup("loose"), NULL, NULL}, sizeof *loose);
    graph.vertices[1].left = graph.vertices;
    g_hash_table_insert(graph.edges, "a",
                        g_memdup2(&(Edge){&graph.vertices[1], loose}, sizeof(Edge)));
    g_hash_table_insert(graph.edges, "b", g_memdup2(&(Edge){loose, loose}, sizeof(Edge)));
    return graph;
}

TEST(the_elements_of_a_container_may_share_nodes_and_point_into_an_array) {
    Graph graph = make_graph();
    Graph copy;
    copy_value(PROCSTART_TYPE(Graph), &graph, &copy);
    procstart_clear(Graph, &graph);
    const Edge *a = g_hash_table_lookup(copy.edges, "a");
    const Edge *b = g_hash_table_lookup(copy.edges, "b");
    ck_assert(a->from == &copy.vertices[1] && a->from->left == copy.vertices);
    ck_assert(a->to == b->from && b->from == b->to);
    procstart_clear(Graph, &copy);
}

TEST(a_reference_ahead_into_an_array_is_refused_and_can_be_cleared) {
    Graph graph = make_graph();
    graph.vertices[0].right = &graph.vertices[1];
    ASSERT_REFUSED(Graph, &graph, PROCSTART_ERROR_NOT_SENDABLE, "Graph.vertices[1] lies inside",
                   "PROCSTART_FIELD_POINTERS");
    procstart_clear(Graph, &graph);
}

static gboolean id_to(const int *id, Edge *edge, G_GNUC_UNUSED GError **error) {
    edge->from = edge->to = g_memdup2(&(Vertex){.id = *id}, sizeof(Vertex));
    return TRUE;
}

static gboolean id_from(const Edge *edge, int *id, G_GNUC_UNUSED GError **error) {
    *id = edge->from != NULL && edge->from == edge->to ? edge->from->id : -1;
    return TRUE;
}
PROCSTART_DEFINE_PROXY(Id, int, Edge, id_to, id_from, NULL);

typedef struct {
    Vertex *before;
    int ids[2];
    Vertex *after;
    char **first, **second;
} Scoped;
PROCSTART_DEFINE_STRUCT(Scoped, PROCSTART_FIELD_REF(Scoped, before, Vertex),
                        PROCSTART_FIELD_FIXED(Scoped, ids, Id),
                        PROCSTART_FIELD_REF(Scoped, after, Vertex),
                        PROCSTART_FIELD_REF(Scoped, first, string),
                        PROCSTART_FIELD_REF(Scoped, second, string));

#define VERTEX(id) "d81c 84" id "f6f6f6"

/* The second stand-in is likely to get the address that the first had. */
TEST(each_stand_in_has_nodes_of_its_own) {
    Vertex vertex = {.id = 9};
    char *text = NULL;
    ASSERT_BYTES(Scoped,
                 "85" VERTEX("09") "82 82" VERTEX("01") "d81d01 82" VERTEX(
                     "02") "d81d02 d81d00 d81c 81 f6 d81d03",
                 &vertex, {1, 2}, &vertex, &text, &text);
    ASSERT_BAD(Scoped, "85" VERTEX("09") "82 82 d81d00 f6 82f6f6 f6 f6 f6", "Scoped.ids[0].from",
               "within its reach");
    ASSERT_BAD(Scoped, "85 f6 82 82" VERTEX("01") "f6 82f6f6 d81d00 f6 f6", "Scoped.after",
               "within its reach");
    ASSERT_BAD(Scoped, "85 f6 82 82" VERTEX("01") "f6 82" VERTEX("02") "d81d00 f6 f6 f6",
               "Scoped.ids[1].to", "within its reach");
}

TEST(a_forged_reference_is_refused) {
    ASSERT_BAD(Edge, "82 d81d00 f6",
               "Edge.from refers to the shared value 0, which has not been seen");
    ASSERT_BAD(Edge, "82" VERTEX("01") "d81d 1bffffffffffffffff", "Edge.to", "not been seen");
    ASSERT_BAD(Edge, "82" VERTEX("01") "d81d 20", "Edge.to is -1");
    ASSERT_BAD(Edge, "d81c 82 d81d00 f6", "Edge.from", "which is a Edge and not a Vertex");
    ASSERT_BAD(Edge, "82 84 01 d81c 6161 d81d00 f6 f6", "Edge.from.left", "no Vertex");
    ASSERT_BAD(Edge, "a3 6161" VERTEX("01") "6466726f6d d81d00 62746f f6", "Edge.from",
               "unknown key");
    ASSERT_BAD(Scoped, "85" VERTEX("09") "82 82f6f6 82f6f6 f6 d81d00 f6", "Scoped.first",
               "a Vertex and not a string");
    ASSERT_BAD(Graph, "82 82" VERTEX("01") "d81d00 f6", "Graph.vertices[1] is a reference");
}

TEST(bytes_that_were_stored_with_pointers_open_with_references) {
    ASSERT_READS_AS(Edge, "82 8401f6f6f6 8402f6f6f6", "82" VERTEX("01") VERTEX("02"));
}
