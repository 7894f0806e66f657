/* The answer to a pool whose stream cannot lead to an agent. */
#ifndef PST_MPI_REFUSAL_H
#define PST_MPI_REFUSAL_H

#include "platform/object.h"

/* Writes the failure as a frame into a new link, and frees it. */
void pst_refuse_stream(PstObject *link, GError *failure);

#endif
