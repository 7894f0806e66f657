/* Deferring and surviving pthread_cancel(). */
#include "platform/cancel.h"

#include <pthread.h>

static _Thread_local struct {
    guint depth;
    int state_before;
} deferral;

void pst_cancel_defer(void) {
    if (deferral.depth++ == 0)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &deferral.state_before);
}

void pst_cancel_resume(void) {
    int ignored;
    if (--deferral.depth == 0)
        pthread_setcancelstate(deferral.state_before, &ignored);
}

void pst_cancel_point(void) {
    pthread_testcancel();
}

void pst_call_with_cleanup(void (*body)(gpointer), void (*cleanup)(gpointer), gpointer data) {
    pthread_cleanup_push(cleanup, data);
    body(data);
    pthread_cleanup_pop(0);
}
