/* A C++ application. With "throw" its tasks throw, and with "print" they use std::cout. */
#include <procstart.h>

#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>

namespace {

int scale = 1;
PROCSTART_DEFINE_GLOBAL(scale, int);

struct Guard {
    ~Guard() {
        std::cout << "the caller's destructor ran" << std::endl;
    }
};

gboolean fail(const void *, void *, GError **) {
    throw std::runtime_error("thrown by the task");
}

gboolean print(const int *code, void *, GError **) {
    std::cout << "task " << scale << ";";
    std::clog << "logged;";
    if (*code != 0)
        std::exit(*code);
    return TRUE;
}

void report(const char *what, gboolean ok, GError **error) {
    bool died = ok == FALSE && (*error)->code == PROCSTART_ERROR_DIED;
    std::cout << what << (died ? " died" : " did not die") << std::endl;
    g_clear_error(error);
}

} // namespace

PROCSTART_DEFINE_TASK(fail, none, none);
PROCSTART_DEFINE_TASK(print, int, none);

static void throw_in_tasks() {
    GError *error = nullptr;
    Guard guard;
    report("the call", procstart_call(nullptr, fail, nullptr, nullptr, &error), &error);
    ProcstartPool *pool = procstart_pool_new(nullptr, 1);
    report("the item", procstart_pool_map(pool, fail, nullptr, nullptr, 1, &error), &error);
    procstart_pool_free(pool);
}

static void print_in_tasks() {
    int code = 0;
    scale = 7;
    std::cout << "caller;";
    procstart_call(nullptr, print, &code, nullptr, nullptr);
    ProcstartPool *pool = procstart_pool_new(nullptr, 1);
    procstart_pool_map(pool, print, &code, nullptr, 1, nullptr);
    procstart_pool_close(pool, nullptr);
    procstart_pool_free(pool);
    code = 3;
    procstart_call(nullptr, print, &code, nullptr, nullptr);
}

int main(int argc, char **argv) {
    std::ios::sync_with_stdio(false);
    try {
        procstart_init(argc, argv);
        if (std::string(argv[1]) == "throw")
            throw_in_tasks();
        else
            print_in_tasks();
    } catch (...) {
        std::cout << "the caller's handler ran" << std::endl;
    }
    return 0;
}
