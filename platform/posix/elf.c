/* Finding a module and its build id among the loaded ELF images. */
#include "os.h"
#include "platform/module.h"

#ifdef __ELF__

#include <link.h>
#include <string.h>

#define BUILD_ID_NOTE 3

typedef struct {
    guintptr address;
    guint n_passed;
    struct dl_phdr_info found;
} Search;

static int match_image(struct dl_phdr_info *image, size_t size, void *data) {
    Search *search = data;
    (void)size;
    for (int i = 0; i < image->dlpi_phnum; i++) {
        guintptr start = image->dlpi_addr + image->dlpi_phdr[i].p_vaddr;
        if (image->dlpi_phdr[i].p_type == PT_LOAD &&
            (search->address == 0 || search->address - start < image->dlpi_phdr[i].p_memsz)) {
            search->found.dlpi_addr = image->dlpi_addr;
            search->found.dlpi_name = image->dlpi_name;
            search->found.dlpi_phdr = image->dlpi_phdr;
            search->found.dlpi_phnum = image->dlpi_phnum;
            return 1;
        }
    }
    search->n_passed++;
    return 0;
}

const char *pst_os_find_module(const void *address) {
    Search search = {.address = (guintptr)address};
    /* The main program is always the first image. */
    return dl_iterate_phdr(match_image, &search) && search.n_passed > 0 ? search.found.dlpi_name
                                                                        : NULL;
}

static char *to_hex(const guint8 *bytes, gsize size) {
    char *text = g_malloc0(2 * size + 1);
    for (gsize i = 0; i < size; i++) {
        text[2 * i] = "0123456789abcdef"[bytes[i] >> 4];
        text[2 * i + 1] = "0123456789abcdef"[bytes[i] & 15];
    }
    return text;
}

static char *search_notes(const guint8 *notes, gsize size, gsize alignment) {
    gsize at = 0;
    while (at + 3 * sizeof(guint32) <= size) {
        guint32 head[3]; /* name size, content size, type */
        memcpy(head, notes + at, sizeof head);
        gsize name = at + sizeof head;
        gsize content = (name + head[0] + alignment - 1) / alignment * alignment;
        if (content + head[1] > size)
            break;
        if (head[2] == BUILD_ID_NOTE && head[0] == 4 && memcmp(notes + name, "GNU", 4) == 0)
            return to_hex(notes + content, head[1]);
        at = (content + head[1] + alignment - 1) / alignment * alignment;
    }
    return NULL;
}

char *pst_module_get_build_id(const void *address) {
    Search search = {.address = (guintptr)address};
    dl_iterate_phdr(match_image, &search);

    char *id = NULL;
    for (int i = 0; i < search.found.dlpi_phnum && id == NULL; i++) {
        guintptr start = search.found.dlpi_addr + search.found.dlpi_phdr[i].p_vaddr;
        if (search.found.dlpi_phdr[i].p_type == PT_NOTE)
            id = search_notes((const guint8 *)start, search.found.dlpi_phdr[i].p_memsz,
                              search.found.dlpi_phdr[i].p_align == 8 ? 8 : 4);
    }
    return id;
}

#endif
