/* Finding a module and its UUID among the loaded Mach-O images. */
#include "../os.h"

#include "platform/module.h"

#include <crt_externs.h>
#include <dlfcn.h>
#include <mach-o/loader.h>

static const struct mach_header_64 *find_image(const void *address, const char **name) {
    Dl_info info;
    if (dladdr(address, &info) == 0)
        return NULL;
    *name = info.dli_fname;
    return info.dli_fbase;
}

const char *pst_os_find_module(const void *address) {
    const char *name = NULL;
    const struct mach_header_64 *image = find_image(address, &name);
    return image != NULL && image->filetype != MH_EXECUTE ? name : NULL;
}

char *pst_module_get_build_id(const void *address) {
    const char *name = NULL;
    const struct mach_header_64 *image =
        address != NULL ? find_image(address, &name) : _NSGetMachExecuteHeader();
    if (image == NULL)
        return NULL;
    const char *at = (const char *)(image + 1);
    for (uint32_t i = 0; i < image->ncmds; i++) {
        const struct uuid_command *command = (const void *)at;
        if (command->cmd == LC_UUID)
            return g_base64_encode(command->uuid, sizeof command->uuid);
        at += command->cmdsize;
    }
    return NULL;
}
