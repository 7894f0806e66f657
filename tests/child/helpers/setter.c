/* A library whose constructor gives PROCSTART_METHOD the value of SET_METHOD. */
#define DEFINES_HELPER
#include "helpers.h"

#include <stdlib.h>

AT_LOAD(set_variable) {
    const char *value = getenv("SET_METHOD");
    if (value == NULL)
        return;
#ifdef _WIN32
    _putenv_s("PROCSTART_METHOD", value);
#else
    setenv("PROCSTART_METHOD", value, 1);
#endif
}

void setter_link(void) {
}
