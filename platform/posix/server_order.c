/* A fork request as the server's side has it: reading one, and becoming the child that it asks for.
 */
#include "server.h"

#include "options.h"
#include "platform/file.h"
#include "platform/link.h"
#include "platform/self.h"

#include <unistd.h>

/* If the parent has closed the pipe this raises SIGPIPE, which is blocked here. */
gboolean pst_report_send(PstObject *reports, PstReport report) {
    gsize moved = 0;
    return pst_pipe_write(reports, &report, sizeof report, &moved, NULL) == PST_IO_DONE;
}

gboolean pst_request_read(PstObject *link, void *data, gsize size) {
    gsize moved = 0;
    for (gsize done = 0; done < size; done += moved)
        if (pst_link_read(link, (char *)data + done, size - done, TRUE, &moved, NULL) !=
            PST_IO_DONE)
            return FALSE;
    return TRUE;
}

static gsize measure_body(const PstRequest *request) {
    return request->user_size + request->n_grants * sizeof(int) + (gsize)request->environment_size;
}

PstIo pst_order_read(PstOrder *order, PstObject *link) {
    const PstRequest *request = &order->request;
    guint n = PST_REQUEST_GRANTS + request->n_grants + (request->has_lifeline ? 2 : 0);
    order->body = g_malloc(measure_body(request));
    order->objects = g_ptr_array_new_full(n, (GDestroyNotify)pst_object_unref);
    if (!pst_request_read(link, order->body, measure_body(request)))
        return PST_IO_CLOSED;
    return pst_link_claim(link, n, order->objects, NULL) ? PST_IO_DONE : PST_IO_FAILED;
}

gboolean pst_order_forward(const PstOrder *order, PstObject *link) {
    PstSpan spans[] = {{&order->request, sizeof order->request},
                       {order->body, measure_body(&order->request)}};
    gsize moved = 0;
    pst_link_write(link, spans, G_N_ELEMENTS(spans), (PstObject **)order->objects->pdata,
                   order->objects->len, &moved, NULL);
    return moved == spans[0].size + spans[1].size;
}

void pst_order_clear(PstOrder *order) {
    g_clear_pointer(&order->objects, g_ptr_array_unref);
    g_clear_pointer(&order->body, g_free);
}

static PstChildSetup make_setup(const PstOrder *order) {
    const PstRequest *request = &order->request;
    PstObject **objects = (PstObject **)order->objects->pdata;
    int *targets = (void *)((char *)order->body + request->user_size);
    PstGrant *grants = g_new(PstGrant, request->n_grants);
    for (guint i = 0; i < request->n_grants; i++)
        grants[i] = (PstGrant){objects[PST_REQUEST_GRANTS + i], targets[i]};
    return (PstChildSetup){
        .environment = pst_split_strings((char *)(targets + request->n_grants),
                                         (gsize)request->environment_size),
        .grants = grants,
        .n_grants = request->n_grants,
        .link = objects[PST_REQUEST_LINK],
        .own_group = request->own_group,
        .options = {.own_session = request->own_session,
                    .resets_signals = request->resets_signals,
                    .has_priority = request->has_priority,
                    .priority = request->priority,
                    .user = request->user_size != 0 ? order->body : NULL},
    };
}

void pst_order_become_child(const PstOrder *order, PstChildMain child_main) {
    const PstRequest *request = &order->request;
    PstObject **objects = (PstObject **)order->objects->pdata;
    PstChildSetup setup = make_setup(order);
    PstObject **ends = objects + PST_REQUEST_GRANTS + request->n_grants;
    PstLifeline lifeline = {{NULL, NULL}};
    if (request->has_lifeline)
        lifeline = (PstLifeline){{ends[0], ends[1]}};

    PstObject *directory = request->has_directory ? objects[PST_REQUEST_DIRECTORY] : NULL;
    pst_signals_handle_children(SIG_DFL);
    PstOptionFailure failure =
        pst_fork_isolate(&setup, directory, &lifeline, objects[PST_REQUEST_REPORTS]);
    /* The parent waits for this, or for the report of our end. */
    PstReport report = {.kind = failure.number == 0 ? PST_REPORT_STARTED : PST_REPORT_FAILED,
                        .pid = getpid(),
                        .failure = failure};
    if (!pst_report_send(objects[PST_REQUEST_REPORTS], report) || failure.number != 0)
        pst_self_exit(1);
    pst_fork_enter(&setup, directory, child_main);
}
