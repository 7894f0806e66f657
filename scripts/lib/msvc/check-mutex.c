/* Check's release archive names lib/pthread_mutex.c for a compiler without pthreads, and lacks it.
 * Its mutexes are static and start as zeros, which is also an unlocked SRWLOCK. */
#include "libcompat.h"

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)&mutex->mutex);
    return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)&mutex->mutex);
    return 0;
}
