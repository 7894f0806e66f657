/* What the tests of handles, channels, shared memory and locks share. */
#ifndef TEST_CHANNEL_FIXTURE_H
#define TEST_CHANNEL_FIXTURE_H

#include "tests/support/test.h"

/* The two ends of a channel. */
typedef struct {
    ProcstartChannel *near, *far;
} Pair;

Pair new_pair(void);
void clear_pair(Pair *pair);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pair, clear_pair)

void send_int(ProcstartChannel *channel, int number);
int receive_int(ProcstartChannel *channel);

/* A receive that does not wait gives this error. */
void assert_receive_gives(ProcstartChannel *channel, ProcstartError code);

/* Bytes that depend on their size and on the serial number. */
GBytes *new_message(gsize size, int serial);
gboolean is_message(GBytes *bytes, gsize size, int serial);

/* Sends messages with serial numbers from 0, for ever if count is -1. */
typedef struct {
    ProcstartChannel *channel;
    gsize size;
    int count;
} Flood;

PROCSTART_DECLARE_TYPE(Flood, Flood);
PROCSTART_DECLARE_TASK(flood, Flood, none);
gboolean send_flood(const Flood *order, GError **error);

/* Starts a child that floods the far end, and gives up this process's copy of that end. */
ProcstartProcess *start_flood(Pair *pair, gsize size, int count);

/* Answers each number with the next, until the channel is closed. */
PROCSTART_DECLARE_TASK(count_on, channel, none);

/* A handle to a new file in the test's folder that holds the text, positioned at its start. */
ProcstartHandle *new_file(const char *name, const char *text);

/* Up to 63 bytes from the handle's position. Do not free them. */
const char *read_some(ProcstartHandle *handle, int size);

ProcstartShared *new_shared(gsize size);
ProcstartLock *new_lock(guint n_holders);

#ifndef G_OS_WIN32
/* Runs body in a thread, which must still be in there when it is cancelled. */
void cancel_after_a_moment(GThreadFunc body, gpointer data);
#endif

#endif
