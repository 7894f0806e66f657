/* A second static global that is called count. */
#include "tests/child/common.h"

static int count;
PROCSTART_DEFINE_GLOBAL(count, int);

int *namesake_get_address(void) {
    return &count;
}
