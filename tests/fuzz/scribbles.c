/* Fuzzes both sides of a channel whose memory and link are written over. */
#include "tests/ipc/scribble.h"

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size);

int LLVMFuzzerTestOneInput(const guint8 *data, gsize size) {
    play_scribbles(data, size);
    return 0;
}
