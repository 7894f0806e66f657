/* Ending a child in order. */
#include "exit.h"

#include "platform/self.h"
#include "src/registry/registry.h"

void pst_child_exit(int code) {
    pst_resources_close();
    pst_self_exit(code);
}
