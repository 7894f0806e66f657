/* A worker's quick way through items that go from one number to another. It does only what is
 * usual, and stops wherever the rest of the worker has to take over. */
#ifndef PST_CHILD_NUMBER_LOOP_H
#define PST_CHILD_NUMBER_LOOP_H

#include "runner.h"
#include "src/pool/transport/numbers.h"
#include "src/pool/transport/worker_memory.h"

/* GCC takes all that lies behind a call that never returns for cold, and compiles it for size. */
#ifdef __GNUC__
#define PST_HOT __attribute__((hot, noinline))
#else
#define PST_HOT
#endif

/* Where a worker is in its memory. */
typedef struct {
    guint32 next; /* the first item that it has not claimed */
    guint32 request_offset;
    guint32 result_offset;
    guint32 room_until; /* results fit up to this offset, as far as it knows */
} PstWorkerPosition;

typedef struct {
    PstRunner *runner;
    guint tag; /* of its requests */
    PstNumberLayout arg;
    PstNumberLayout result;
} PstNumberTask;

/* How far the last item that was claimed has come. */
typedef enum {
    PST_ITEM_CLAIMED,
    PST_ITEM_RUN, /* its result is in the runner, unless there is a failure */
    PST_ITEM_PUBLISHED,
} PstItemProgress;

/* Begins with the item that has just been claimed. The caller must then notify the parent if it
 * asks. */
PstItemProgress pst_number_loop_run(PstWorkerMemory *memory, PstWorkerPosition *position,
                                    const PstNumberTask *task, GError **failure);

#endif
