/* procstart runs a C function, or a program, in another process.
 *
 * The conventions are GLib's: FALSE or NULL plus a GError on failure, g_return_if_fail for a
 * caller's bug, g_autoptr for every object, g_malloc for all memory, GLib's file name encoding.
 * Times are in microseconds, and -1 means no limit. Unless its comment says otherwise, a call only
 * borrows its arguments, and copies what it keeps. The error and user_data may always be NULL, and
 * other pointers only where the comment says so.
 *
 * Names with a double underscore, or that end in an underscore, serve the macros. Do not use them.
 */
#ifndef PROCSTART_H
#define PROCSTART_H

#include "procstart/base.h"
#include "procstart/debugging.h"
#include "procstart/error.h"
#include "procstart/global.h"
#include "procstart/job-control.h"
#include "procstart/launcher.h"
#include "procstart/method.h"
#include "procstart/objects.h"
#include "procstart/pool.h"
#include "procstart/process.h"
#include "procstart/registry.h"
#include "procstart/source.h"

#endif
