/* Each step of a script is eight bytes: what to do, on which word or byte, and with what value. */
#include "tests/ipc/scribble.h"

#include "src/ipc/channel.h"

#include <string.h>

typedef struct {
    guint8 action, detail;
    guint16 place;
    guint32 value;
} Step;

typedef struct {
    GBytes *text;
    ProcstartShared *object;
} Note;
PROCSTART_DEFINE_STRUCT(Note, PROCSTART_FIELD(Note, text, bytes),
                        PROCSTART_FIELD(Note, object, shared));

typedef struct {
    ProcstartChannel *from, *to;
    ProcstartShared *object;
    GQueue sizes; /* of the messages under way */
    gboolean spoiled;
    int n_refusals;
} Story;

static void judge(Story *story, gboolean ok, GError *error) {
    if (ok == (error != NULL))
        g_error("A call failed without an error, or succeeded with one");
    if (!ok && !story->spoiled && error->code != PROCSTART_ERROR_TIMED_OUT)
        g_error("A sound channel failed: %s", error->message);
    story->n_refusals += !ok && error->code == PROCSTART_ERROR_BAD_MESSAGE;
    g_clear_error(&error);
}

static void send_note(Story *story, Step step) {
    static const guint8 zeros[1 << 18];
    gsize size = (gsize)step.place * 4 >> step.detail % 16;
    g_autoptr(GBytes) text = g_bytes_new_static(zeros, size);
    const Note note = {text, step.detail >= 224 ? story->object : NULL};
    GError *error = NULL;
    gboolean ok = procstart_channel_send(story->from, Note, &note, 0, &error);

    if (ok)
        g_queue_push_tail(&story->sizes, GSIZE_TO_POINTER(size));
    judge(story, ok, error);
}

static void receive_note(Story *story) {
    GError *error = NULL;
    Note note;
    gboolean ok = procstart_channel_receive(story->to, Note, &note, 0, &error);

    if (!story->spoiled &&
        (ok == g_queue_is_empty(&story->sizes) ||
         (ok && g_bytes_get_size(note.text) != GPOINTER_TO_SIZE(g_queue_pop_head(&story->sizes)))))
        g_error("A sound channel lost or changed a message");
    procstart_clear(Note, &note);
    judge(story, ok, error);
}

/* The words that processes take turns by are left to test-scribbles.c. */
static guint32 *choose_word(PstQueue *queue, Step step) {
    PstQueueState *state = queue->state;
    guint32 *words[] = {&state->origin, &state->polled,     &state->staged,
                        &state->tail,   &state->known_head, &state->known_tail,
                        &state->head,   &state->reached,    &state->room.round};
    gsize near_the_head = (state->head - state->origin) / 4 + step.place % 32;

    if (step.detail % 16 < G_N_ELEMENTS(words))
        return words[step.detail % 16];
    return (guint32 *)queue->ring + near_the_head % (queue->capacity / 4);
}

static void take_step(Story *story, Step step) {
    GPollFD pollfd;
    gsize moved;

    switch (step.action % 8) {
    case 0:
    case 1:
        send_note(story, step);
        return;
    case 2:
    case 3:
        receive_note(story);
        return;
    case 4:
        procstart_channel_get_pollfd(story->to, &pollfd, NULL);
        return;
    case 5:
        *choose_word(&story->to->in, step) = step.value;
        break;
    case 6:
        *choose_word(&story->to->in, step) += (guint32)(gint8)step.value << step.value / 256 % 32;
        break;
    default: /* a stray token, with or without an object */
        pst_link_write(story->from->link, &(PstSpan){&step.detail, 1}, 1,
                       (PstObject **)&story->object, step.place % 2, &moved, NULL);
    }
    story->spoiled = TRUE;
}

int play_scribbles(const guint8 *script, gsize size) {
    Story story = {.object = procstart_shared_new(100, NULL)};

    if (!story.object || !procstart_channel_new_pair(&story.from, &story.to, NULL))
        g_error("Cannot make a channel");
#ifdef G_OS_WIN32 /* only there would the stray writes themselves crash */
    pst_region_reserve(story.to->region, 0, story.to->region->size, NULL);
#endif
    for (Step step; size >= sizeof step; script += sizeof step, size -= sizeof step) {
        memcpy(&step, script, sizeof step);
        take_step(&story, step);
    }
    g_queue_clear(&story.sizes);
    procstart_channel_unref(story.from);
    procstart_channel_unref(story.to);
    procstart_shared_unref(story.object);
    return story.n_refusals;
}
