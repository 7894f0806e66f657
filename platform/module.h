/* The program and its shared objects. These calls take the loader's lock, which constructors run
 * under, so make them with no lock of the library held. */
#ifndef PST_PLATFORM_MODULE_H
#define PST_PLATFORM_MODULE_H

#include <procstart/error.h>

/* Keeps the module that holds address loaded for good. Returns its absolute path, or NULL for the
 * main program. Safe in that module's constructor. */
char *pst_module_pin(const void *address);

/* FALSE if address lies in a shared object. */
gboolean pst_module_is_program(const void *address);

/* Text that tells builds of the module at address apart, read from the loaded image and not from
 * the file. NULL if the module carries nothing of the kind. NULL as the address is the program. */
char *pst_module_get_build_id(const void *address);

/* Loads a module for good. MISMATCH, with the loader's reason, if it cannot. */
gboolean pst_module_load(const char *path, GError **error);

#endif
