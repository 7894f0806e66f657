/* Above about 2 KiB glibc copies with "rep movsb", which on some of AMD's processors is up to ten
 * times slower unless both addresses are aligned alike. Far larger copies take another way. */
#include "copy.h"

#include <string.h>

#define LARGE_COPY ((gsize)1 << 20)

void pst_copy(void *to, const void *from, gsize size) {
    /* Given the constant, the compiler would use that instruction itself. */
    static const volatile gsize small_copy = 2048;
    gsize piece = size <= LARGE_COPY ? small_copy : size;
    for (gsize done = 0; done < size; done += piece)
        memcpy((guint8 *)to + done, (const guint8 *)from + done, MIN(piece, size - done));
}
