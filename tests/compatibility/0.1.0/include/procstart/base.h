/** # Version */
#ifndef PROCSTART_BASE_H
#define PROCSTART_BASE_H

#include <glib.h>

/** The version of these headers. */
#define PROCSTART_MAJOR_VERSION 0
#define PROCSTART_MINOR_VERSION 1
#define PROCSTART_MICRO_VERSION 0

/** True if these headers are of the given version or a later one. */
#define PROCSTART_CHECK_VERSION(major, minor, micro)                                               \
    (PROCSTART_MAJOR_VERSION * 1000000 + PROCSTART_MINOR_VERSION * 1000 +                          \
         PROCSTART_MICRO_VERSION >=                                                                \
     (major)*1000000 + (minor)*1000 + (micro))

#if defined(_WIN32) && defined(PROCSTART_STATIC)
#define PROCSTART_API_
#elif defined(_WIN32) && defined(PROCSTART_COMPILATION)
#define PROCSTART_API_ __declspec(dllexport)
#elif defined(_WIN32)
#define PROCSTART_API_ __declspec(dllimport)
#else
#define PROCSTART_API_ __attribute__((visibility("default")))
#endif

G_BEGIN_DECLS

/** The version of the library in use, such as "0.1.0". */
PROCSTART_API_ const char *procstart_get_version(void);

G_END_DECLS

#endif
