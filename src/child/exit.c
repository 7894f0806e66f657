/* Ending a child in order. */
#include "exit.h"

#include "platform/exit.h"
#include "platform/self.h"
#include "src/registry/registry.h"

void pst_child_exit(int code) {
    pst_resources_close();
    if (code == PST_EXIT_NO_PARENT)
        pst_self_exit(code); /* nobody would hear of a leak or a loss */
    pst_exit_after_task(code);
}
