/* The machinery behind the macros of registry.h. Nothing here is for direct use.
 *
 * Compiled programs call the functions below with these constants, so neither may change. They
 * depend on no struct layout: a new feature is a new function. */
#ifndef PROCSTART_REGISTRY_MACROS_H
#define PROCSTART_REGISTRY_MACROS_H

#include "base.h"

#include <limits.h>
#include <stddef.h>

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
 * module's ordinary constructors. The name must be unique in the module. */
#if defined(_MSC_VER) && !defined(__clang__)
#pragma section(".CRT$XCT", read)
#ifdef _M_IX86
#define PROCSTART_KEEP_(name) __pragma(comment(linker, "/include:_" #name))
#else
#define PROCSTART_KEEP_(name) __pragma(comment(linker, "/include:" #name))
#endif
#define PROCSTART_CONSTRUCTOR_(fn)                                                                 \
    static void fn(void);                                                                          \
    PROCSTART_EXTERN_ __declspec(allocate(".CRT$XCT")) void (*const fn##_entry)(void) = fn;        \
    PROCSTART_KEEP_(fn##_entry) static void fn(void)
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
    PROCSTART_FORM_SKIP_ = 8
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

PROCSTART_API_ const struct ProcstartTask *
procstart__register_task(gpointer *once, gpointer *module, const char *name, ProcstartGetter_ in,
                         ProcstartGetter_ out, ProcstartThunk_ run);
PROCSTART_API_ void procstart__register_callback(gpointer *module, const char *name,
                                                 ProcstartGetter_ type, void (*function)(void));

G_END_DECLS

/* ---- compile-time checks. C only warns of most wrong pointers, so each is an assertion ---- */

#ifdef __cplusplus

extern "C++" {
#include <type_traits>

template <class C, class P> struct procstart__reads : std::is_same<const C, const P> {};
template <> struct procstart__reads<char *, const char *> : std::true_type {};
template <> struct procstart__reads<char *, const char *const> : std::true_type {};

template <class C> struct procstart__pointer {
    template <class P> static const void *in(P *p) {
        static_assert(procstart__reads<C, P>::value, "procstart: the argument has the wrong type");
        return p;
    }
    template <class P> static void *out(P *p) {
        static_assert(std::is_same<C, P>::value, "procstart: the result has the wrong type");
        return p;
    }
    template <class V = C, class = typename std::enable_if<std::is_void<V>::value>::type>
    static const void *in(decltype(nullptr)) {
        return nullptr;
    }
    template <class V = C, class = typename std::enable_if<std::is_void<V>::value>::type>
    static void *out(decltype(nullptr)) {
        return nullptr;
    }
};

template <class I, bool = std::is_enum<I>::value> struct procstart__signed : std::is_signed<I> {
    static_assert(std::is_integral<I>::value, "procstart: an integer or enum has the wrong type");
};
template <class E>
struct procstart__signed<E, true> : std::is_signed<typename std::underlying_type<E>::type> {};

/* Converts to any pointer, as void * does in C. */
struct procstart__any {
    const void *pointer;
    template <class P> operator P *() const {
        return static_cast<P *>(const_cast<void *>(pointer));
    }
};
}

#define PROCSTART_CAST_(Type, x) static_cast<Type>(x)
#define PROCSTART_NULL_(C) static_cast<C *>(nullptr)
#define PROCSTART_ANY_(p) (procstart__any{p})
#define PROCSTART_ERASE_(fn) reinterpret_cast<void (*)(void)>(fn)
#define PROCSTART_ASSERT_(ok, text) static_assert(ok, text)
#define PROCSTART_REQUIRE_(ok, text) static_cast<void>([] { static_assert(ok, text); })
#define PROCSTART_IS_(x, ...) (std::is_same<decltype(x), __VA_ARGS__>::value)
#define PROCSTART_FITS_(fn, ...) (std::is_convertible<decltype(fn), __VA_ARGS__>::value)
#define PROCSTART_IS_NULL_(x) (!std::is_function<std::remove_pointer<decltype(x)>::type>::value)
#define PROCSTART_IS_SIGNED_(x) (procstart__signed<std::decay<decltype(x)>::type>::value)
#define PROCSTART_IS_POINTER_(C, spelling) (std::is_pointer<C>::value)
#define PROCSTART_ALIGNOF_(C) alignof(C)
#define PROCSTART_IN_(C, p) procstart__pointer<C>::in(p)
#define PROCSTART_OUT_(C, p) procstart__pointer<C>::out(p)

#else

#define PROCSTART_CAST_(Type, x) ((Type)(x))
#define PROCSTART_NULL_(C) ((C *)0)
#define PROCSTART_ANY_(p) (p)
#define PROCSTART_ERASE_(fn) ((void (*)(void))(fn))
#define PROCSTART_ASSERT_(ok, text) _Static_assert(ok, text)
#define PROCSTART_IS_(x, ...) _Generic((x), __VA_ARGS__ : 1, default : 0)
#define PROCSTART_FITS_ PROCSTART_IS_
#define PROCSTART_IS_SIGNED_(x)                                                                    \
    _Generic((x), _Bool : 0, char                                                                  \
             : CHAR_MIN < 0, signed char : 1, short : 1, int : 1, long : 1, long long : 1,         \
               unsigned char : 0, unsigned short : 0, unsigned : 0, unsigned long : 0,             \
               unsigned long long : 0)
#define PROCSTART_ALIGNOF_(C) _Alignof(C)

#if __STDC_VERSION__ >= 202311L
#define PROCSTART_IS_NULL_(x) (PROCSTART_IS_(x, void *) || PROCSTART_IS_(x, typeof(nullptr)))
#else
#define PROCSTART_IS_NULL_(x) PROCSTART_IS_(x, void *)
#endif

#if defined(__GNUC__) || defined(__clang__)
#define PROCSTART_REQUIRE_(ok, text)                                                               \
    ((void)sizeof(__extension__({                                                                  \
        _Static_assert(ok, text);                                                                  \
        'x';                                                                                       \
    })))
                                                  /* 5 is the class of pointers, and of arrays, which the comma then tells apart. */
#define PROCSTART_IS_POINTER_(C, spelling)                                                         \
    (__builtin_classify_type(*(C *)0) == 5 &&                                                      \
     __builtin_types_compatible_p(C, __typeof__((void)0, *(C *)0)))
#else
#define PROCSTART_REQUIRE_(ok, text) ((void)sizeof(char[(ok) ? 1 : -1]))
#define PROCSTART_IS_POINTER_(C, spelling)                                                         \
    (spelling[sizeof(spelling) - 2] == '*' ? 1 : sizeof(C) == sizeof(void *) ? -1 : 0)
#endif

#define PROCSTART_IS_NONE_(C, p) (PROCSTART_IS_((C *)0, void *) && PROCSTART_IS_NULL_(p))
#define PROCSTART_IN_(C, p)                                                                        \
    (PROCSTART_REQUIRE_(PROCSTART_READS_(p, C) || PROCSTART_IS_NONE_(C, p),                        \
                        "procstart: the argument has the wrong type"),                             \
     (p))
#define PROCSTART_OUT_(C, p)                                                                       \
    (PROCSTART_REQUIRE_(PROCSTART_IS_(p, C *) || PROCSTART_IS_NONE_(C, p),                         \
                        "procstart: the result has the wrong type"),                               \
     (p))

#endif

#define PROCSTART_ARG_(fn, p) PROCSTART_TASK(fn), PROCSTART_IN_(procstart__in_##fn, p)
#define PROCSTART_RESULT_(fn, p) PROCSTART_OUT_(procstart__out_##fn, p)

#define PROCSTART_IS_STRING_(C) PROCSTART_IS_(PROCSTART_NULL_(C), char **)
#define PROCSTART_POINTS_(p, C) (PROCSTART_IS_(p, C *) || PROCSTART_IS_(p, C const *))

/* Whether a C can be read at p, and whether one can be read through the pointer at p. */
#define PROCSTART_READS_(p, C)                                                                     \
    (PROCSTART_POINTS_(p, C) || (PROCSTART_IS_STRING_(C) && PROCSTART_POINTS_(p, const char *)))
#define PROCSTART_READS_THROUGH_(p, C)                                                             \
    (PROCSTART_POINTS_(p, C *) || PROCSTART_POINTS_(p, C const *) ||                               \
     (PROCSTART_IS_STRING_(C) &&                                                                   \
      (PROCSTART_POINTS_(p, const char **) || PROCSTART_POINTS_(p, const char *const *))))

/* Whether fn is `Result fn(const In *, ...)`. */
#define PROCSTART_TAKES_(fn, Result, In, ...)                                                      \
    (PROCSTART_FITS_(fn, Result(*)(const In *, __VA_ARGS__)) ||                                    \
     (PROCSTART_IS_STRING_(In) &&                                                                  \
      PROCSTART_FITS_(fn, Result(*)(const char *const *, __VA_ARGS__))))

/* ---- members ---- */

#define PROCSTART_MEMBER_(S, m) (PROCSTART_NULL_(S)->m)
#define PROCSTART_AT_(S, m) (&PROCSTART_MEMBER_(S, m))
#define PROCSTART_IS_ARRAY_(S, m, C)                                                               \
    (PROCSTART_READS_(&PROCSTART_MEMBER_(S, m)[0], C) &&                                           \
     !PROCSTART_READS_THROUGH_(PROCSTART_AT_(S, m), C))

#if defined(__GNUC__) || defined(__clang__)
#define PROCSTART_MEMBER_ALIGNMENT_(S, m) __alignof__(PROCSTART_NULL_(S)->m)
#else
#define PROCSTART_MEMBER_ALIGNMENT_(S, m) 0
#endif

/* NOLINTBEGIN(bugprone-sizeof-expression) */
#define PROCSTART_FIELD_(S, m, form, getter, ok)                                                   \
    (PROCSTART_REQUIRE_(ok, "procstart: " #S "." #m " has the wrong type for its description"),    \
     procstart__add_field(procstart__self, PROCSTART_FORM_##form##_, #m, offsetof(S, m),           \
                          sizeof(PROCSTART_MEMBER_(S, m)), PROCSTART_MEMBER_ALIGNMENT_(S, m),      \
                          getter))
#define PROCSTART_SELECTOR_(S, m, value)                                                           \
    procstart__set_selector(procstart__self, #m, offsetof(S, m), sizeof(PROCSTART_MEMBER_(S, m)),  \
                            PROCSTART_IS_SIGNED_(PROCSTART_MEMBER_(S, m)),                         \
                            PROCSTART_CAST_(gint64, value))
/* NOLINTEND(bugprone-sizeof-expression) */

/* ---- definitions ---- */

#define PROCSTART_BUILT_IN_(T, CType)                                                              \
    typedef CType procstart__c_##T;                                                                \
    PROCSTART_API_ const struct ProcstartType *procstart__type_##T(void)

/* A GDestroyNotify takes no data, so each type needs its own for the containers that hold it. */
#define PROCSTART_GETTER_(T, is_pointer, ...)                                                      \
    static void procstart__free_##T(gpointer procstart__element) {                                 \
        procstart__free_element(procstart__type_##T(), procstart__element);                        \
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
        procstart__task_##fn();                                                                    \
    }                                                                                              \
    PROCSTART_END_

/* NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

#endif
