/* A host that knows nothing of the library, and unloads a plugin in which it is still at work.
 *
 *     daemon-unloader detach FILE      the child runs until FILE is made, after the unloading
 *     daemon-unloader call
 */
#include "plugin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *module;

static void require(int condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "Could not %s.\n", what);
    exit(EXIT_FAILURE);
}

static const Plugin *load(const char *path) {
    module = dlopen(path, RTLD_NOW);
    require(module != NULL, "load the plugin");
    return dlsym(module, "plugin");
}

/* A fork runs the handlers that the library has left. */
static void unload_and_fork(void) {
    require(dlclose(module) == 0, "unload the plugin");
    pid_t pid = fork();
    if (pid == 0)
        _exit(0);
    int status = -1;
    require(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0, "fork");
}

static void unload_with_child(const Plugin *plugin, const char *path) {
    const char *script = "while [ ! -e \"$0\" ] && [ -d \"${0%/*}\" ]; do sleep 1; done";
    pid_t pid = plugin->leave_child((const char *const[]){"sh", "-c", script, path, NULL});
    require(pid > 0, "start a child");
    unload_and_fork();
    require(kill(pid, 0) == 0, "find the child");
    close(open(path, O_CREAT | O_WRONLY, 0600));
    while (kill(pid, 0) == 0) /* as it does for a zombie; the test has a time limit */
        poll(NULL, 0, 10);
}

static void unload_between_calls(const Plugin *plugin) {
    require(plugin->call_twice(1) == 2, "call");
    unload_and_fork();
    require(load(PLUGIN)->call_twice(2) == 4, "call after loading again");
    unload_and_fork();
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "detach") == 0) {
        unload_with_child(load(BARE_PLUGIN), argv[2]);
    } else {
        const Plugin *plugin = load(PLUGIN);
        plugin->init(argc, argv);
        unload_between_calls(plugin);
    }
    return 0;
}
