/* A GSource for the pollfd of a process, channel or pool. */
#include <procstart/source.h>

typedef struct {
    GSource source;
    GPollFD pollfd;
} Source;

static gboolean check(GSource *source) {
    return ((Source *)source)->pollfd.revents != 0;
}

static gboolean dispatch(GSource *source, GSourceFunc callback, gpointer user_data) {
    (void)source;
    g_return_val_if_fail(callback != NULL, G_SOURCE_REMOVE);
    return callback(user_data);
}

GSource *procstart_source_new(const GPollFD *pollfd) {
    static GSourceFuncs methods = {.check = check, .dispatch = dispatch};
    g_return_val_if_fail(pollfd != NULL, NULL);

    Source *source = (Source *)g_source_new(&methods, sizeof(Source));
    source->pollfd = *pollfd;
    source->pollfd.revents = 0;
    g_source_add_poll(&source->source, &source->pollfd);
    g_source_set_name(&source->source, "procstart");
    return &source->source;
}
