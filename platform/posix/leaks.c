/* Letting LeakSanitizer see a task. It checks in an exit handler, which a child does not run. */
#include "ending.h"

#include "linux/proc.h"

#include <string.h>

#ifdef __linux__

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): each is NULL without the sanitizer */
void __lsan_do_leak_check(void) __attribute__((weak, visibility("default")));
void __lsan_ignore_object(const void *inside) __attribute__((weak, visibility("default")));
int __sanitizer_get_ownership(const void *start) __attribute__((weak, visibility("default")));
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

/* The sanitizer's allocator keeps small blocks in one span of addresses, and maps each large one by
 * itself. What is mapped and larger than any heap is its shadow memory. */
#define SMALL_BLOCKS_SPAN ((guint64)4 << 40)
#define LEAST_LARGE_BLOCK ((guint64)64 << 10)
#define LARGEST_HEAP ((guint64)64 << 30)

static gboolean skips_check;

static void ignore_blocks(guint64 start, guint64 end, guint64 a_small_block) {
    if (MAX(start, a_small_block) - MIN(start, a_small_block) < SMALL_BLOCKS_SPAN)
        for (guint64 at = start; at < end; at += 2 * sizeof(gpointer))
            if (__sanitizer_get_ownership((const void *)(guintptr)at))
                __lsan_ignore_object((const void *)(guintptr)at);
    for (guint64 at = start; at < end; at += LEAST_LARGE_BLOCK)
        __lsan_ignore_object((const void *)(guintptr)at);
}

/* The sanitizer has no call that lists the blocks, so every place where one could be is tried. */
void pst_leaks_ignore_parents(void) {
    if (__lsan_ignore_object == NULL || __sanitizer_get_ownership == NULL)
        return;
    char *maps = pst_proc_read("/proc/self/maps", NULL);
    skips_check |= maps == NULL;
    for (char *line = maps, *last; line != NULL && (last = strchr(line, '\n')); line = last + 1) {
        char *rest = NULL;
        *last = '\0';
        guint64 start = g_ascii_strtoull(line, &rest, 16);
        guint64 end = g_ascii_strtoull(rest + 1, &rest, 16);
        if (g_str_has_prefix(rest, " rw-p") && strchr(rest, '/') == NULL &&
            end - start < LARGEST_HEAP)
            ignore_blocks(start, end, (guintptr)maps);
    }
    g_free(maps);
}

void pst_leaks_skip_check(void) {
    skips_check = TRUE;
}

void pst_leaks_check(void) {
    if (__lsan_do_leak_check != NULL && !skips_check)
        __lsan_do_leak_check();
}

#else /* elsewhere the sanitizer does not look for leaks unless it is asked to */

void pst_leaks_ignore_parents(void) {
}
void pst_leaks_skip_check(void) {
}
void pst_leaks_check(void) {
}

#endif
