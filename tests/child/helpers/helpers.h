/* What the helper libraries export. */
#ifndef TEST_CHILD_HELPERS_H
#define TEST_CHILD_HELPERS_H

#if defined(HELPERS_ARE_STATIC) || (defined(_WIN32) && !defined(DEFINES_HELPER))
#define HELPER_API
#elif defined(_WIN32)
#define HELPER_API __declspec(dllexport)
#else
#define HELPER_API __attribute__((visibility("default")))
#endif

#ifdef _MSC_VER
#pragma section(".CRT$XCU", read)
#define AT_LOAD(function)                                                                          \
    static void function(void);                                                                    \
    __pragma(comment(linker, "/include:" #function "_pointer")) __declspec(                        \
        allocate(".CRT$XCU")) void (*function##_pointer)(void) = function;                         \
    static void function(void)
#else
#define AT_LOAD(function) __attribute__((constructor)) static void function(void)
#endif

/* claimer.c: the owner that its constructor got, and a call of procstart_init() for main(). */
HELPER_API struct ProcstartOwner *claimer_get_owner(void);
HELPER_API struct ProcstartOwner *claimer_init(int argc, char **argv);

/* setter.c: only there to be linked. */
HELPER_API void setter_link(void);

/* bundle.c: which copy of the library this is. */
HELPER_API int bundle_get_copy(void);

#endif
