/* A child's working directory: its true path, and holding it open. */
#include "platform/inherit.h"
#include "posix.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *pst_directory_get_path(const char *directory) {
    /* The dot makes a file fail. */
    char *inside = g_build_filename(directory != NULL ? directory : ".", ".", NULL);
    char *resolved = directory == NULL || *directory != '\0' ? realpath(inside, NULL) : NULL;
    char *path = g_strdup(resolved);
    free(resolved);
    g_free(inside);
    return path;
}

gboolean pst_directory_has_path(const char *directory, const char *path) {
    struct stat real;
    struct stat named;
    return *path == '/' && stat(directory != NULL ? directory : ".", &real) == 0 &&
           stat(path, &named) == 0 && real.st_dev == named.st_dev && real.st_ino == named.st_ino;
}

gboolean pst_directory_can_enter(const char *directory) {
    return pst_may_execute(AT_FDCWD, directory != NULL ? directory : ".");
}

gboolean pst_directory_hold(const char *directory, PstObject **held, GError **error) {
    *held = pst_directory_open(directory != NULL ? directory : ".", error);
    return *held != NULL;
}

gboolean pst_directory_enter(const char *path, GError **error) {
    return chdir(path) == 0 || pst_fail_errno(error, PROCSTART_ERROR_START_FAILED,
                                              "enter the working directory \"%s\"", path);
}

gboolean pst_setup_open_directory(const PstChildSetup *setup, PstObject **directory,
                                  GError **error) {
    *directory = NULL;
    if (setup->open_directory != NULL)
        *directory = pst_object_ref(setup->open_directory);
    else if (setup->directory != NULL)
        *directory = pst_directory_open(setup->directory, error);
    return *directory != NULL || setup->directory == NULL;
}
