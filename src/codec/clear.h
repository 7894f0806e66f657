/* What the decoder uses of clear.c, to free a value whose nodes it knows. */
#ifndef PST_CODEC_CLEAR_H
#define PST_CODEC_CLEAR_H

#include "codec.h"
#include "nodes.h"

/* Clears a value that the decoder made, and frees the loose nodes of the innermost scope. */
void pst_clear_decoded(const ProcstartType *type, void *value, const PstSource *source,
                       const PstNodes *nodes);

#endif
