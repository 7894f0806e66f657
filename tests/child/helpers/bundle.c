/* A library of which there are two copies. */
#define DEFINES_HELPER
#include "helpers.h"

int bundle_get_copy(void) {
    return COPY;
}
