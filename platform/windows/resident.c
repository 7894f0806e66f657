/* Resident memory is what Windows calls the working set. */
#include "platform/resident.h"

#include "internal.h"

#include <psapi.h>

guint64 pst_self_measure_resident_memory(void) {
    PROCESS_MEMORY_COUNTERS counters = {.cb = sizeof counters};
    return K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters)
               ? counters.WorkingSetSize
               : 0;
}
