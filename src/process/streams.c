/* Feeding a child's input and capturing its output, without blocking. */
#include "streams.h"

#include "platform/file.h"

#define FIRST_CAPACITY ((gsize)4096)

/* More than a pipe holds, and so little that a child which never stops writing cannot keep us from
 * our deadlines. */
#define MAX_PER_MOVE ((gsize)4 << 20)

void pst_streams_init(PstStreams *streams, const ProcstartLauncher *launcher) {
    *streams = (PstStreams){.limit = MIN(launcher->size_limit, (guint64)G_MAXSSIZE - 1)};
    for (int i = 0; i < PST_N_STREAMS; i++)
        streams->captures[i].on = launcher->redirects[i] == PROCSTART_REDIRECT_CAPTURE;
    if (launcher->input == NULL)
        return;

    /* A detached child's input may be freed by the background thread, where the free function of
     * the application's GBytes must not run. */
    gsize size;
    const void *data = g_bytes_get_data(launcher->input, &size);
    streams->is_input_borrowed = !launcher->detached;
    streams->input = launcher->detached ? g_bytes_new(data, size) : g_bytes_ref(launcher->input);
}

void pst_streams_clear(PstStreams *streams) {
    for (int i = 0; i < PST_N_STREAMS; i++) {
        g_clear_pointer(&streams->pipes[i], pst_object_unref);
        g_clear_pointer(&streams->captures[i].data, g_free);
        g_clear_pointer(&streams->captures[i].whole, g_bytes_unref);
        g_clear_pointer(&streams->captures[i].taken, g_bytes_unref);
        g_clear_pointer(&streams->captures[i].flag, pst_object_unref);
    }
    g_clear_pointer(&streams->input, g_bytes_unref);
}

static gboolean is_moved_by_us(const PstStreams *streams, int stream) {
    return stream == PROCSTART_STREAM_STDIN ? streams->input != NULL : streams->captures[stream].on;
}

static PstObject *get_moved_pipe(const PstStreams *streams, int stream) {
    return is_moved_by_us(streams, stream) ? streams->pipes[stream] : NULL;
}

gboolean pst_streams_need_moving(const PstStreams *streams) {
    for (int i = 0; i < PST_N_STREAMS; i++)
        if (get_moved_pipe(streams, i) != NULL)
            return TRUE;
    return FALSE;
}

void pst_streams_prepare(const PstStreams *streams, PstWaitSet *set) {
    pst_wait_set_write(set, get_moved_pipe(streams, PROCSTART_STREAM_STDIN));
    pst_wait_set_read(set, get_moved_pipe(streams, PROCSTART_STREAM_STDOUT));
    pst_wait_set_read(set, get_moved_pipe(streams, PROCSTART_STREAM_STDERR));
}

static PstIo feed(PstStreams *streams, GError **error) {
    gsize size;
    const guint8 *data = g_bytes_get_data(streams->input, &size);
    PstIo io = PST_IO_DONE;
    for (gsize start = streams->n_fed;
         io == PST_IO_DONE && streams->n_fed - start < MAX_PER_MOVE;) {
        if (streams->n_fed == size)
            return PST_IO_CLOSED;
        gsize moved = 0;
        io = pst_pipe_write(streams->pipes[PROCSTART_STREAM_STDIN], data + streams->n_fed,
                            size - streams->n_fed, &moved, error);
        streams->n_fed += moved;
    }
    return io;
}

/* It goes one byte past the limit, which is how passing it shows. */
static gboolean make_room(PstCapture *capture, guint64 limit) {
    if (capture->size < capture->capacity)
        return TRUE;
    gsize capacity = (gsize)MIN(MAX((guint64)capture->capacity * 2, FIRST_CAPACITY), limit + 1);
    guint8 *data = capture->size <= limit ? g_try_realloc(capture->data, capacity) : NULL;
    if (data == NULL)
        return FALSE;
    capture->data = data;
    capture->capacity = capacity;
    return TRUE;
}

static PstIo collect(PstStreams *streams, int stream, GError **error) {
    PstCapture *capture = &streams->captures[stream];
    PstIo io = PST_IO_DONE;
    for (gsize total = 0, moved = 0; io == PST_IO_DONE && total < MAX_PER_MOVE; total += moved) {
        if (streams->discarding)
            capture->size = 0;
        if (!make_room(capture, streams->limit))
            break;
        moved = 0;
        io = pst_pipe_read(streams->pipes[stream], capture->data + capture->size,
                           capture->capacity - capture->size, &moved, error);
        capture->size += moved;
    }
    if (io != PST_IO_DONE || streams->discarding || make_room(capture, streams->limit))
        return io;

    capture->size = (gsize)MIN(capture->size, streams->limit);
    g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_TOO_LARGE,
                "Its %s passed %" G_GSIZE_FORMAT " bytes, which is all that %s.",
                stream == PROCSTART_STREAM_STDOUT ? "stdout" : "stderr", capture->size,
                capture->size == streams->limit
                    ? "the limit allows. Raise it with procstart_launcher_set_size_limit()"
                    : "memory holds");
    return PST_IO_FAILED;
}

gboolean pst_streams_move(PstStreams *streams, const PstWaitSet *fired, gboolean all,
                          GError **error) {
    for (int i = 0; i < PST_N_STREAMS; i++) {
        PstObject *pipe = get_moved_pipe(streams, i);
        if (pipe == NULL || !(all || pst_wait_set_fired(fired, pipe)))
            continue;
        PstIo io = i == PROCSTART_STREAM_STDIN ? feed(streams, error) : collect(streams, i, error);
        if (io == PST_IO_CLOSED || io == PST_IO_FAILED)
            g_clear_pointer(&streams->pipes[i], pst_object_unref);
        if (io == PST_IO_FAILED)
            return FALSE;
    }
    return TRUE;
}

/* With a NUL after it, so that text can be used as it is. */
static guint8 *take_data(PstCapture *capture) {
    guint8 *old = g_steal_pointer(&capture->data);
    guint8 *data = g_try_realloc(old, capture->size + 1);
    capture->capacity = 0;
    if (data == NULL)
        return old;
    data[capture->size] = '\0';
    return data;
}

void pst_streams_finish(PstStreams *streams) {
    for (int i = 0; i < PST_N_STREAMS; i++) {
        PstCapture *capture = &streams->captures[i];
        if (is_moved_by_us(streams, i))
            g_clear_pointer(&streams->pipes[i], pst_object_unref);
        if (capture->on)
            capture->whole = g_bytes_new_take(take_data(capture), capture->size);
    }
}

void pst_streams_discard(PstStreams *streams) {
    streams->discarding = TRUE;
    if (streams->is_input_borrowed) {
        g_clear_pointer(&streams->pipes[PROCSTART_STREAM_STDIN], pst_object_unref);
        g_clear_pointer(&streams->input, g_bytes_unref);
    }
    pst_streams_close_plain(streams);
}

void pst_streams_close_plain(PstStreams *streams) {
    for (int i = 0; i < PST_N_STREAMS; i++)
        if (!is_moved_by_us(streams, i))
            g_clear_pointer(&streams->pipes[i], pst_object_unref);
}

int pst_streams_take(PstStreams *streams, ProcstartStream stream) {
    if (is_moved_by_us(streams, (int)stream) || streams->pipes[stream] == NULL)
        return -1;
    return pst_file_release_fd(g_steal_pointer(&streams->pipes[stream]));
}

gboolean pst_streams_can_read(const PstStreams *streams, ProcstartStream stream) {
    return streams->captures[stream].size > 0 || streams->pipes[stream] == NULL;
}

GBytes *pst_streams_read(PstStreams *streams, ProcstartStream stream) {
    PstCapture *capture = &streams->captures[stream];
    if (capture->size == 0)
        return NULL;
    GBytes *bytes;
    if (capture->whole != NULL) {
        capture->taken = capture->whole;
        capture->whole = g_bytes_new_static("", 0);
        bytes = g_bytes_ref(capture->taken);
    } else {
        bytes = g_bytes_new_take(take_data(capture), capture->size);
    }
    capture->size = 0;
    pst_streams_announce(streams);
    return bytes;
}

PstObject *pst_streams_get_flag(PstStreams *streams, ProcstartStream stream, GError **error) {
    PstCapture *capture = &streams->captures[stream];
    if (capture->flag == NULL) {
        capture->flag = pst_flag_new(error);
        capture->is_read_live = TRUE;
        capture->is_announced = FALSE;
        pst_streams_announce(streams);
    }
    return capture->flag;
}

gboolean pst_streams_announce(PstStreams *streams) {
    gboolean is_news = FALSE;
    for (int i = 0; i < PST_N_STREAMS; i++) {
        PstCapture *capture = &streams->captures[i];
        gboolean can_read =
            capture->is_read_live && pst_streams_can_read(streams, (ProcstartStream)i);
        if (can_read == capture->is_announced)
            continue;
        capture->is_announced = can_read;
        is_news |= can_read;
        if (capture->flag != NULL)
            (can_read ? pst_flag_raise : pst_flag_lower)(capture->flag);
    }
    return is_news;
}
