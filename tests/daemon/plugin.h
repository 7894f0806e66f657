/* What a plugin exports, under the name "plugin". Each has only some of it. */
#ifndef TESTS_DAEMON_PLUGIN_H
#define TESTS_DAEMON_PLUGIN_H

typedef struct {
    void (*init)(int argc, char **argv);
    int (*leave_child)(const char *const *argv); /* its pid, or 0 */
    int (*call_twice)(int number);               /* or -1 */
} Plugin;

#endif
