/* The version of the library that is running. */
#include <procstart/base.h>

const char *procstart_get_version(void) {
    return G_STRINGIFY(PROCSTART_MAJOR_VERSION) "." G_STRINGIFY(
        PROCSTART_MINOR_VERSION) "." G_STRINGIFY(PROCSTART_MICRO_VERSION);
}
