/* The machinery behind the macros of registry.h. Nothing here is for direct use.
 *
 * Compiled programs call the functions below with these constants, so neither may change. They
 * depend on no struct layout: a new feature is a new function. */
#ifndef PROCSTART_REGISTRY_MACROS_H
#define PROCSTART_REGISTRY_MACROS_H

#include "base.h"
#include "coverage.h"
#include "registry-checks.h"

#ifdef __GNUC__ /* See registry-checks.h. */
#pragma GCC system_header
#endif

struct ProcstartType;
struct ProcstartTask;

/* The arguments of these macros are types and member names, which take no parentheses. */
/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

/* ---- linkage ---- */

#ifdef __cplusplus
#define PROCSTART_EXTERN_ extern "C"
#else
#define PROCSTART_EXTERN_ extern
#endif

/* PE has no hidden visibility, and MinGW exports every symbol of a DLL that marks none for export.
 * GNU ld and LLD both leave out names that end in "_iname". */
#if defined(__MINGW32__) || defined(__CYGWIN__)
#define PROCSTART_HIDDEN_(name) __asm__(G_STRINGIFY(__USER_LABEL_PREFIX__) #name "_iname")
#elif defined(_WIN32)
#define PROCSTART_HIDDEN_(name)
#else
#define PROCSTART_HIDDEN_(name) __attribute__((visibility("hidden")))
#endif

/* PROCSTART_CONSTRUCTOR_(name) { ... } runs when its module loads, where possible before the
 * module's ordinary constructors.
 *
 * With cl the entry is static, so that two files may use one name. An optimiser would drop it, but
 * for the pointer to it that the linker is told to keep. */
#if defined(_MSC_VER) && !defined(__clang__)
#pragma section(".CRT$XCT", read)
#ifdef _M_IX86
#define PROCSTART_KEEP_(name) __pragma(comment(linker, "/include:_" #name))
#else
#define PROCSTART_KEEP_(name) __pragma(comment(linker, "/include:" #name))
#endif
#define PROCSTART_CONSTRUCTOR_(fn)                                                                 \
    static void fn(void);                                                                          \
    __declspec(allocate(".CRT$XCT")) static void (*const fn##_entry)(void) = fn;                   \
    PROCSTART_EXTERN_ __declspec(selectany) void (*const *const fn##_keep)(void) = &fn##_entry;    \
    PROCSTART_KEEP_(fn##_keep) static void fn(void)
#elif defined(__APPLE__)
#define PROCSTART_CONSTRUCTOR_(fn) __attribute__((constructor)) static void fn(void)
#else
#define PROCSTART_CONSTRUCTOR_(fn) __attribute__((constructor(101))) static void fn(void)
#endif

/* Takes the semicolon that follows a macro which ends in a function body. */
#define PROCSTART_END_ struct ProcstartType

G_BEGIN_DECLS

/* The linker keeps one of these in each program and shared object, so it stands for the module. */
#ifdef _WIN32
#define procstart__module procstart__module_iname
__declspec(selectany) gpointer procstart__module = NULL;
#else
extern gpointer procstart__module PROCSTART_HIDDEN_(procstart__module);
__attribute__((weak)) gpointer procstart__module; /* NOLINT(misc-definitions-in-headers) */
#endif

/* ---- builders ---- */

enum {
    PROCSTART_FORM_VALUE_ = 0,
    PROCSTART_FORM_POINTER_ = 1,
    PROCSTART_FORM_ARRAY_ = 2,
    PROCSTART_FORM_FIXED_ = 3,
    PROCSTART_FORM_TEXT_ = 4,
    PROCSTART_FORM_PTR_ARRAY_ = 5,
    PROCSTART_FORM_TABLE_ = 6,
    PROCSTART_FORM_CASE_ = 7,
    PROCSTART_FORM_SKIP_ = 8,
    PROCSTART_FORM_BLOB_ = 9,
    PROCSTART_FORM_POINTERS_ = 10,
    PROCSTART_FORM_LIST_ = 11,
    PROCSTART_FORM_SLIST_ = 12,
    PROCSTART_FORM_GARRAY_ = 13,
    PROCSTART_FORM_REF_ = 14,
    PROCSTART_FORM_OPTIONAL_ = 15
};

typedef const struct ProcstartType *(*ProcstartGetter_)(void);
typedef gboolean (*ProcstartThunk_)(const void *in, void *out, GError **error);

/* A struct, until a setter says otherwise. is_pointer is -1 if the compiler cannot tell. */
PROCSTART_API_ struct ProcstartType *procstart__new_type(gpointer *module, const char *name,
                                                         gsize size, gsize alignment,
                                                         int is_pointer,
                                                         GDestroyNotify free_element);
/* alignment is 0 if the compiler cannot tell. */
PROCSTART_API_ void procstart__add_field(struct ProcstartType *type, int form, const char *name,
                                         gsize offset, gsize size, gsize alignment,
                                         ProcstartGetter_ target);
/* The count or the tag of the field that was added last. */
PROCSTART_API_ void procstart__set_selector(struct ProcstartType *type, const char *name,
                                            gsize offset, gsize size, gboolean is_signed,
                                            gint64 value);
/* The dimensions of the fixed array m that was added last, and the sizes of m[0], m[0][0] and
 * m[0][0][0]. A size counts only if it is that of an array. */
PROCSTART_API_ void procstart__set_rows(struct ProcstartType *type, int rank, gsize first,
                                        gsize second, gsize third);
/* A member of PROCSTART_FIELDS: a value if rank is 0, else an array of one or two dimensions. */
PROCSTART_API_ void procstart__add_deduced(struct ProcstartType *type, const char *name,
                                           gsize offset, gsize size, gsize alignment,
                                           ProcstartGetter_ target, int rank, gsize row_size);
PROCSTART_API_ void procstart__set_clear(struct ProcstartType *type, GDestroyNotify clear_element);
PROCSTART_API_ void procstart__set_enum(struct ProcstartType *type, gboolean is_signed);
PROCSTART_API_ void procstart__set_proxy(struct ProcstartType *type, ProcstartGetter_ stand_in,
                                         ProcstartThunk_ to, ProcstartThunk_ from,
                                         GDestroyNotify clear);
PROCSTART_API_ void procstart__set_resource(struct ProcstartType *type, ProcstartGetter_ key,
                                            ProcstartThunk_ to, ProcstartThunk_ from,
                                            GDestroyNotify clear);
PROCSTART_API_ void procstart__set_local(struct ProcstartType *type, const char *reason);
PROCSTART_API_ void procstart__set_callback(struct ProcstartType *type);
/* Stores the type in *once, unless another thread was first, and returns what is there. */
PROCSTART_API_ const struct ProcstartType *procstart__publish_type(gpointer *once,
                                                                   struct ProcstartType *type);
PROCSTART_API_ void procstart__free_element(const struct ProcstartType *type, gpointer element);
PROCSTART_API_ void procstart__clear_element(const struct ProcstartType *type, gpointer element);

PROCSTART_API_ const struct ProcstartTask *
procstart__register_task(gpointer *once, gpointer *module, const char *name, ProcstartGetter_ in,
                         ProcstartGetter_ out, ProcstartThunk_ run);
PROCSTART_API_ void procstart__register_callback(gpointer *module, const char *name,
                                                 ProcstartGetter_ type, void (*function)(void));

G_END_DECLS

/* ---- definitions ---- */

#define PROCSTART_BUILT_IN_(T, CType)                                                              \
    typedef CType procstart__c_##T;                                                                \
    PROCSTART_API_ const struct ProcstartType *procstart__type_##T(void)

/* A GDestroyNotify takes no data, so each type needs its own for the containers that hold it. */
#define PROCSTART_GETTER_(T, is_pointer, ...)                                                      \
    PROCSTART_ASSERT_(                                                                             \
        PROCSTART_IS_TRIVIAL_(procstart__c_##T),                                                   \
        "procstart: " #T                                                                           \
        " is not a trivial type: hold it by a pointer, with PROCSTART_DEFINE_PROXY");              \
    static void procstart__free_##T(gpointer procstart__element) {                                 \
        procstart__free_element(procstart__type_##T(), procstart__element);                        \
    }                                                                                              \
    static void procstart__clear_##T(gpointer procstart__element) {                                \
        procstart__clear_element(procstart__type_##T(), procstart__element);                       \
    }                                                                                              \
    const struct ProcstartType *procstart__type_##T(void) {                                        \
        static gpointer procstart__once;                                                           \
        struct ProcstartType *procstart__self =                                                    \
            PROCSTART_CAST_(struct ProcstartType *, g_atomic_pointer_get(&procstart__once));       \
        if (G_LIKELY(procstart__self)) {                                                           \
            return procstart__self;                                                                \
        }                                                                                          \
        procstart__self = procstart__new_type(&procstart__module, #T, sizeof(procstart__c_##T),    \
                                              PROCSTART_ALIGNOF_(procstart__c_##T), is_pointer,    \
                                              procstart__free_##T);                                \
        procstart__set_clear(procstart__self, procstart__clear_##T);                               \
        __VA_ARGS__;                                                                               \
        return procstart__publish_type(&procstart__once, procstart__self);                         \
    }                                                                                              \
    PROCSTART_END_

/* The library calls the user's functions through these, and so never by a wrong prototype. */
#define PROCSTART_THUNK_(name)                                                                     \
    static gboolean name(const void *procstart__in, void *procstart__out, GError **procstart__error)
#define PROCSTART_FORWARD_(name, fn)                                                               \
    PROCSTART_THUNK_(name) {                                                                       \
        return fn(PROCSTART_ANY_(procstart__in), PROCSTART_ANY_(procstart__out),                   \
                  procstart__error);                                                               \
    }
#define PROCSTART_RELEASE_(T, fn, Parameter, argument)                                             \
    PROCSTART_ASSERT_(PROCSTART_FITS_(fn, void (*)(Parameter)) || PROCSTART_IS_NULL_(fn),          \
                      "procstart: " #fn " has the wrong type");                                    \
    static void procstart__release_##T(gpointer procstart__value) {                                \
        void (*procstart__function)(Parameter) = fn;                                               \
        if (procstart__function) {                                                                 \
            procstart__function(argument);                                                         \
        }                                                                                          \
    }

#define PROCSTART_DECLARE_TASK_(fn, In, Out)                                                       \
    typedef In procstart__in_##fn;                                                                 \
    typedef Out procstart__out_##fn;                                                               \
    PROCSTART_EXTERN_ const struct ProcstartTask *procstart__task_##fn(void)                       \
        PROCSTART_HIDDEN_(procstart__task_##fn)
#define PROCSTART_TASK_(fn) (procstart__task_##fn())
#define PROCSTART_DEFINE_TASK_(fn, in_getter, out_getter)                                          \
    PROCSTART_ASSERT_(                                                                             \
        PROCSTART_TAKES_(fn, gboolean, procstart__in_##fn, procstart__out_##fn *, GError **),      \
        "procstart: " #fn " has the wrong type for its task");                                     \
    PROCSTART_FORWARD_(procstart__run_##fn, fn)                                                    \
    const struct ProcstartTask *procstart__task_##fn(void) {                                       \
        static gpointer procstart__once;                                                           \
        gpointer procstart__self = g_atomic_pointer_get(&procstart__once);                         \
        return G_LIKELY(procstart__self)                                                           \
                   ? PROCSTART_CAST_(const struct ProcstartTask *, procstart__self)                \
                   : procstart__register_task(&procstart__once, &procstart__module, #fn,           \
                                              in_getter, out_getter, procstart__run_##fn);         \
    }                                                                                              \
    PROCSTART_CONSTRUCTOR_(procstart__link_task_##fn) {                                            \
        PROCSTART_NOTE_COVERAGE_();                                                                \
        procstart__task_##fn();                                                                    \
    }                                                                                              \
    PROCSTART_END_

/* NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

#endif
