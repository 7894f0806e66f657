/* Finding the file that a child is to run. */
#include "libc.h"
#include "os.h"
#include "platform/error.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* Returns 0 if path can be run, and otherwise an errno. posix_spawn would say the same, but not
 * under every emulator, and it cannot tell a missing file from a missing interpreter. */
static int check_file(PstObject *directory, const char *path) {
    int base = directory != NULL ? directory->fd : AT_FDCWD;
    struct stat status;
    if (fstatat(base, path, &status, 0) < 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    return pst_may_execute(base, path) ? 0 : errno;
}

static void refuse_file(const char *path, int number, GError **error) {
    gboolean missing = number == ENOENT || number == ENOTDIR;
    errno = number;
    pst_fail_errno(error, missing ? PROCSTART_ERROR_NOT_FOUND : PROCSTART_ERROR_START_FAILED,
                   "%s the program \"%s\"", missing ? "find" : "run", path);
}

static const char *get_search_path(char **environment) {
    const char *path = environment != NULL ? g_environ_getenv(environment, "PATH") : NULL;
    if (path == NULL)
        path = g_getenv("PATH");
    return path != NULL ? path : "/usr/bin:/bin";
}

/* As in a shell, a file that cannot be run is reported only if no later one can. */
static char *search(const char *name, PstObject *directory, char **environment, GError **error) {
    const char *search_path = get_search_path(environment);
    char **folders = g_strsplit(search_path, ":", -1);
    char *found = NULL;
    char *unusable = NULL;
    for (char **folder = folders; *folder != NULL && found == NULL; folder++) {
        char *path = g_build_filename(**folder != '\0' ? *folder : ".", name, NULL);
        int number = check_file(directory, path);
        int base = directory != NULL ? directory->fd : AT_FDCWD;
        struct stat status;
        if (number == 0)
            found = path;
        else if (number == EACCES && unusable == NULL && fstatat(base, path, &status, 0) == 0)
            unusable = path;
        else
            g_free(path);
    }
    if (found == NULL && unusable != NULL) {
        refuse_file(unusable, EACCES, error);
    } else if (found == NULL) {
        g_set_error(error, PROCSTART_ERROR, PROCSTART_ERROR_NOT_FOUND,
                    "Cannot find the program \"%s\" in PATH, which is \"%s\".", name, search_path);
        pst_error_set_errno(error, ENOENT);
    }
    g_free(unusable);
    g_strfreev(folders);
    return found;
}

static char *locate(const char *name, PstObject *directory, char **environment, GError **error) {
    if (*name != '\0' && strchr(name, '/') == NULL)
        return search(name, directory, environment, error);
    int number = check_file(directory, name);
    if (number == 0)
        return g_strdup(name);
    refuse_file(name, number, error);
    return NULL;
}

PstChild *pst_child_spawn(const char *const *argv, const PstChildSetup *setup, GError **error) {
    PstObject *directory = NULL;
    if (!pst_setup_open_directory(setup, &directory, error))
        return NULL;

    char *path = locate(argv[0], directory, setup->environment, error);
    PstChild *child = path != NULL ? pst_spawn(path, argv, directory, setup, error) : NULL;
    g_free(path);
    pst_object_unref(directory);
    return child;
}

PstChild *pst_child_spawn_self(const PstChildSetup *setup, GError **error) {
    if (getuid() != geteuid() || getgid() != getegid()) {
        g_set_error_literal(error, PROCSTART_ERROR, PROCSTART_ERROR_START_FAILED,
                            "A program whose real and effective ids differ cannot start itself "
                            "again, since its child could not tell who started it. Make the ids "
                            "equal first, or use fork.");
        return NULL;
    }
    PstObject *directory = NULL;
    if (!pst_setup_open_directory(setup, &directory, error))
        return NULL;

    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);
    PstObject *hold = NULL;
    PstChild *child = NULL;
    char *path = pst_os_self_command(argv, &hold, error);
    if (path != NULL) {
        if (argv->len == 0)
            g_ptr_array_add(argv, g_strdup(pst_self_get_name()));
        g_ptr_array_add(argv, NULL);
        child = pst_spawn(path, (const char *const *)argv->pdata, directory, setup, error);
    }
    g_free(path);
    g_ptr_array_unref(argv);
    pst_object_unref(hold);
    pst_object_unref(directory);
    return child;
}
