/* A story of sends, receives and stray writes, for a test and for the fuzzer. */
#ifndef TEST_IPC_SCRIBBLE_H
#define TEST_IPC_SCRIBBLE_H

#include <glib.h>

/* Plays the script, which may be any bytes, on a new channel. It aborts if a call fails without an
 * error, or if a channel that was not yet written over loses or changes a message. Returns how many
 * calls gave BAD_MESSAGE. */
int play_scribbles(const guint8 *script, gsize size);

#endif
