/* Encoding the argument of a pool's item. It may run the application's code, so no lock is held. */
#ifndef PST_POOL_ARGUMENT_H
#define PST_POOL_ARGUMENT_H

#include "pool.h"

/* Writes one record with that tag, for which there must be PST_MAX_RECORD bytes of room, and
 * returns its length, or 0 on failure. If the value goes out of line, *out_of_line is set, and may
 * be on loan from arg. */
guint pst_argument_encode(ProcstartPool *pool, const ProcstartTask *task, const void *arg,
                          guint tag, guint8 *record, PstOutOfLine **out_of_line, GError **error);

/* An initializer's argument always goes out of line. */
PstOutOfLine *pst_argument_encode_for_initializer(ProcstartPool *pool, const ProcstartTask *task,
                                                  const void *arg, GError **error);

#endif
