/* A stack frame that stops C++ exceptions.
 *
 * The build gives this file no unwind tables. To the unwinder the stack then ends here, so it finds
 * no handler, runs no destructor of the frames above, and has std::terminate() called. */
#include "ending.h"

void pst_call_behind_barrier(void (*body)(gpointer), gpointer data) {
    volatile gboolean returned = FALSE;
    body(data);
    returned = TRUE; /* a tail call would leave no frame */
    (void)returned;
}
