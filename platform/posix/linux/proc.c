/* What /proc says about this process. */
#include "proc.h"

#include "../os.h"
#include "platform/resident.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* g_file_get_contents() would do, at twice the system calls, and on the path of every start. */
char *pst_proc_read(const char *path, gsize *size) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    GString *text = g_string_sized_new(2047);
    ssize_t count;
    do {
        char block[2048];
        count = read(fd, block, sizeof block);
        if (count > 0)
            g_string_append_len(text, block, count);
    } while (count > 0 || (count < 0 && errno == EINTR));
    int saved = errno;
    close(fd);
    errno = saved;
    if (size != NULL)
        *size = text->len;
    return g_string_free(text, count < 0);
}

guint64 pst_proc_find_number(const char *text, const char *key) {
    for (const char *line = text; line != NULL; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (g_str_has_prefix(line, key))
            return g_ascii_strtoull(line + strlen(key), NULL, 10);
    }
    return 0;
}

guint64 pst_os_measure_address_space(void) {
    char *text = pst_proc_read("/proc/self/statm", NULL);
    guint64 pages = pst_proc_find_number(text, "");
    g_free(text);
    return pages * (guint64)sysconf(_SC_PAGESIZE);
}

guint64 pst_self_measure_resident_memory(void) {
    char *text = pst_proc_read("/proc/self/statm", NULL);
    guint64 pages = pst_proc_find_number(text != NULL ? strchr(text, ' ') : NULL, "");
    g_free(text);
    return pages * (guint64)sysconf(_SC_PAGESIZE);
}

char *pst_os_get_program(void) {
    return g_file_read_link("/proc/self/exe", NULL);
}

char **pst_os_get_arguments(void) {
    gsize size = 0;
    char *text = pst_proc_read("/proc/self/cmdline", &size);
    char **arguments = text != NULL ? pst_split_strings(text, size) : NULL;
    char **copy = g_strdupv(arguments);
    g_free(arguments);
    g_free(text);
    return copy;
}
