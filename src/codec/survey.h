/* Finds the nodes of a value that is about to be cleared. */
#ifndef PST_CODEC_SURVEY_H
#define PST_CODEC_SURVEY_H

#include "nodes.h"

typedef struct PstSurvey {
    PstNodes nodes;
    gboolean is_held_twice;  /* two fields that are not REF lead to one struct, as in a cycle */
    gboolean is_incomplete;  /* memory was short, so no node is known to be loose */
    struct PstSurvey *outer; /* of a value that this thread is clearing too, or NULL */
} PstSurvey;

/* Starts from a survey that is zeroed but for outer. It leaves out the nodes that an outer one has,
 * since that will free them. */
void pst_survey_run(PstSurvey *survey, const ProcstartType *type, guint8 *value);

#endif
