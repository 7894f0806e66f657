/* Finding this process's control groups through /proc. */
#include "cgroup.h"

#include "proc.h"

#include <string.h>

char *pst_cgroup_read(const char *folder, const char *name) {
    char *path = g_strconcat(folder, "/", name, NULL);
    char *text = pst_proc_read(path, NULL);
    g_free(path);
    return text;
}

static char **read_lines(const char *root, const char *name) {
    char *text = pst_cgroup_read(root, name);
    char **lines = g_strsplit(text != NULL ? text : "", "\n", -1);
    g_free(text);
    return lines;
}

static gboolean lists(const char *list, const char *word) {
    char **words = g_strsplit(list, ",", -1);
    gboolean found = g_strv_contains((const char *const *)words, word);
    g_strfreev(words);
    return found;
}

/* A line is "id:controllers:path". Version 2 lists no controllers, and NULL asks for it. */
static char *find_group(char **memberships, const char *controller) {
    char *group = NULL;
    for (char **line = memberships; *line != NULL && group == NULL; line++) {
        char **fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 &&
            (controller != NULL ? lists(fields[1], controller) : *fields[1] == '\0'))
            group = g_strdup(fields[2]);
        g_strfreev(fields);
    }
    return group;
}

/* In a container the mount may show only a part of the hierarchy, which starts at top. */
static void add_ancestry(GPtrArray *folders, const char *mount_point, const char *top,
                         const char *group) {
    gsize skip = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(group, top, skip) != 0 || (group[skip] != '/' && group[skip] != '\0'))
        return;
    char *rest = g_strdup(group + skip);
    for (char *slash = rest + strlen(rest); slash != NULL; slash = strrchr(rest, '/')) {
        *slash = '\0';
        g_ptr_array_add(folders, g_strconcat(mount_point, rest, NULL));
    }
    g_free(rest);
}

/* A line is "id parent device top mount-point options... - type source options". */
static void add_mount(GPtrArray *folders, const char *root, const char *line, char **memberships,
                      const char *controller) {
    const char *tail = strstr(line, " - cgroup");
    if (tail == NULL)
        return;
    char **front = g_strsplit(line, " ", 6);
    char **back = g_strsplit(tail + strlen(" - "), " ", 3);
    char *group = NULL;
    if (g_strv_length(front) == 6 && g_strv_length(back) == 3) {
        if (strcmp(back[0], "cgroup2") == 0)
            group = find_group(memberships, NULL);
        else if (lists(back[2], controller))
            group = find_group(memberships, controller);
    }
    if (group != NULL) {
        char *top = g_strcompress(front[3]); /* spaces are octal escapes */
        char *place = g_strcompress(front[4]);
        char *mount_point = g_strconcat(root, place, NULL);
        add_ancestry(folders, mount_point, top, group);
        g_free(mount_point);
        g_free(place);
        g_free(top);
    }
    g_free(group);
    g_strfreev(back);
    g_strfreev(front);
}

GPtrArray *pst_cgroup_list(const char *root, const char *controller) {
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    char **memberships = read_lines(root, "proc/self/cgroup");
    char **mounts = read_lines(root, "proc/self/mountinfo");
    for (char **line = mounts; *line != NULL; line++)
        add_mount(folders, root, *line, memberships, controller);
    g_strfreev(mounts);
    g_strfreev(memberships);
    return folders;
}
