/* Windows cannot cancel a thread, so there is nothing to defer or to clean up after. */
#include "platform/cancel.h"

void pst_cancel_defer(void) {
}

void pst_cancel_resume(void) {
}

void pst_cancel_point(void) {
}

void pst_call_with_cleanup(void (*body)(gpointer), void (*cleanup)(gpointer), gpointer data) {
    (void)cleanup;
    body(data);
}
