/* The compile-time checks behind the macros of registry.h, for C and for C++. C only warns of most
 * wrong pointers, so each check is an assertion. Nothing here is for direct use. */
#ifndef PROCSTART_REGISTRY_CHECKS_H
#define PROCSTART_REGISTRY_CHECKS_H

#include "registry-lists.h"

#include <glib.h>
#include <limits.h>
#include <stddef.h>

#if defined(_MSC_VER) && !defined(__cplusplus) &&                                                  \
    (!defined(__STDC_VERSION__) || __STDC_VERSION__ < 201112L)
#error "procstart needs C11: pass /std:c11 or /std:c17."
#elif defined(__cplusplus) && !defined(_MSC_VER) && __cplusplus < 201103L
#error "procstart needs C++11: pass -std=c++11 or later."
#endif

/* With this, GCC reports a mistake at the user's line and lists none of the macros on the way. */
#ifdef __GNUC__
#pragma GCC system_header
#endif

/* Whether the compiler has statement expressions, __typeof__ and GCC's built-in functions. The
 * tests define this as 0, to try with other compilers what cl gets. */
#ifndef PROCSTART_GNU_
#if defined(__GNUC__) || defined(__clang__)
#define PROCSTART_GNU_ 1
#else
#define PROCSTART_GNU_ 0
#endif
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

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
    template <class V = C> static const void *in(decltype(nullptr)) {
        static_assert(std::is_void<V>::value, "procstart: the argument has the wrong type");
        return nullptr;
    }
    template <class V = C> static void *out(decltype(nullptr)) {
        static_assert(std::is_void<V>::value, "procstart: the result has the wrong type");
        return nullptr;
    }
};

template <class I, bool = std::is_enum<I>::value> struct procstart__integer { typedef I type; };
template <class E> struct procstart__integer<E, true> : std::underlying_type<E> {};

/* The library makes values by zeroing memory, and runs no constructor or destructor. */
template <class C, class E = typename std::remove_all_extents<C>::type>
struct procstart__trivial
    : std::integral_constant<bool, std::is_trivially_destructible<E>::value &&
                                       (std::is_trivially_copyable<E>::value ||
                                        std::is_trivially_copy_constructible<E>::value)> {};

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
#define PROCSTART_INTEGER_OF_(x) procstart__integer<std::decay<decltype(x)>::type>::type
#define PROCSTART_IS_INTEGER_(x) (std::is_integral<PROCSTART_INTEGER_OF_(x)>::value)
#define PROCSTART_IS_SIGNED_(x) (std::is_signed<PROCSTART_INTEGER_OF_(x)>::value)
#define PROCSTART_IS_TRIVIAL_(C) (procstart__trivial<C>::value)
#define PROCSTART_IS_POINTER_(C, spelling) (std::is_pointer<C>::value)
#define PROCSTART_ALIGNOF_(C) alignof(C)
#define PROCSTART_IN_(C, ...) procstart__pointer<C>::in(__VA_ARGS__)
#define PROCSTART_OUT_(C, p) procstart__pointer<C>::out(p)

#else

#define PROCSTART_CAST_(Type, x) ((Type)(x))
#define PROCSTART_NULL_(C) ((C *)0)
#define PROCSTART_ANY_(p) (p)
#define PROCSTART_ERASE_(fn) ((void (*)(void))(fn))
#define PROCSTART_IS_(x, ...) _Generic((x), __VA_ARGS__ : 1, default : 0)
#define PROCSTART_FITS_ PROCSTART_IS_
#define PROCSTART_IS_TRIVIAL_(C) 1
#define PROCSTART_ALIGNOF_(C) _Alignof(C)

/* cl before 19.44 refuses char beside signed char in one _Generic, and may match an enum with no
 * integer type. Adding 0 makes an int of either. */
/* clang-format off */
#define PROCSTART_IS_INTEGER_(x) \
    _Generic((x) + 0, int: 1, unsigned: 1, long: 1, unsigned long: 1, long long: 1, \
             unsigned long long: 1, default: 0)
#define PROCSTART_IS_SIGNED_(x) \
    _Generic((x), _Bool: 0, char: CHAR_MIN < 0, unsigned char: 0, unsigned short: 0, default: \
             _Generic((x) + 0, unsigned: 0, unsigned long: 0, unsigned long long: 0, default: 1))
/* clang-format on */

#if PROCSTART_GNU_ && __STDC_VERSION__ >= 202311L
#define PROCSTART_IS_NULL_(x) (PROCSTART_IS_(x, void *) || PROCSTART_IS_(x, typeof(nullptr)))
#else
#define PROCSTART_IS_NULL_(x) PROCSTART_IS_(x, void *)
#endif

#if PROCSTART_GNU_
/* clang prints the condition before the text, so the condition gets a short name. */
#define PROCSTART_ASSERT_(ok, text)                                                                \
    PROCSTART_ASSERT_AS_(G_PASTE(procstart__ok_, __COUNTER__), ok, text)
#define PROCSTART_ASSERT_AS_(name, ok, text)                                                       \
    enum {                                                                                         \
        name = (ok)                                                                                \
    };                                                                                             \
    _Static_assert(name, text)
#define PROCSTART_REQUIRE_(ok, text)                                                               \
    ((void)sizeof(__extension__({                                                                  \
        PROCSTART_ASSERT_AS_(procstart__ok, ok, text);                                             \
        'x';                                                                                       \
    })))
/* The type is named once, so that a wrong token gives one error. The pointer stays out of the enum,
 * where clang would want the items of a compound literal to be constant. */
#define PROCSTART_REQUIRE_OF_(C, check, p, text)                                                   \
    ((void)sizeof(__extension__({                                                                  \
        typedef C procstart__c;                                                                    \
        typedef __typeof__((void)0, p) procstart__p;                                               \
        PROCSTART_ASSERT_AS_(procstart__ok, check(*(procstart__p *)0, procstart__c), text);        \
        'x';                                                                                       \
    })))
/* 5 is the class of pointers, and of arrays, which the comma then tells apart. */
#define PROCSTART_IS_POINTER_(C, spelling)                                                         \
    (__builtin_classify_type(*(C *)0) == 5 &&                                                      \
     __builtin_types_compatible_p(C, __typeof__((void)0, *(C *)0)))
#else
#define PROCSTART_ASSERT_(ok, text) _Static_assert(ok, text)
#define PROCSTART_REQUIRE_(ok, text) ((void)sizeof(char[(ok) ? 1 : -1]))
#define PROCSTART_REQUIRE_OF_(C, check, p, text) PROCSTART_REQUIRE_(check(p, C), text)
#define PROCSTART_IS_POINTER_(C, spelling)                                                         \
    (spelling[sizeof(spelling) - 2] == '*' ? 1 : sizeof(C) == sizeof(void *) ? -1 : 0)
#endif

#define PROCSTART_IS_NONE_(p, C) (PROCSTART_IS_((C *)0, void *) && PROCSTART_IS_NULL_(p))
#define PROCSTART_IS_IN_(p, C) (PROCSTART_READS_(p, C) || PROCSTART_IS_NONE_(p, C))
#define PROCSTART_IS_OUT_(p, C) (PROCSTART_IS_(p, C *) || PROCSTART_IS_NONE_(p, C))
#define PROCSTART_IN_(C, ...)                                                                      \
    (PROCSTART_REQUIRE_OF_(C, PROCSTART_IS_IN_, (__VA_ARGS__),                                     \
                           "procstart: the argument has the wrong type"),                          \
     (__VA_ARGS__))
#define PROCSTART_OUT_(C, p)                                                                       \
    (PROCSTART_REQUIRE_OF_(C, PROCSTART_IS_OUT_, p, "procstart: the result has the wrong type"),   \
     (p))

#endif

#define PROCSTART_ARG_(fn, p) PROCSTART_TASK(fn), PROCSTART_IN_(procstart__in_##fn, p)
#define PROCSTART_RESULT_(fn, p) PROCSTART_OUT_(procstart__out_##fn, p)

/* The arguments of a _full call, from those of a macro whose value or argument may have commas:
 *
 *     PROCSTART_VALUE_1_(C, value, a)                    value, a
 *     PROCSTART_VALUE_2_(C, value, a, b)                 value, a, b
 *     PROCSTART_ARG_1_(fn, arg, a)                       task, arg, a
 *     PROCSTART_ARG_RESULT_1_(fn, arg, result, a)        task, arg, result, a
 *     PROCSTART_ARG_RESULT_2_(fn, arg, result, a, b)     task, arg, result, a, b
 */
#define PROCSTART_VALUE_1_(C, ...) PROCSTART_LAST_1_(PROCSTART_PUT_VALUE_1_, C, __VA_ARGS__)
#define PROCSTART_VALUE_2_(C, ...) PROCSTART_LAST_2_(PROCSTART_PUT_VALUE_2_, C, __VA_ARGS__)
#define PROCSTART_ARG_1_(fn, ...)                                                                  \
    PROCSTART_TASK(fn), PROCSTART_VALUE_1_(procstart__in_##fn, __VA_ARGS__)
#define PROCSTART_ARG_RESULT_1_(fn, ...)                                                           \
    PROCSTART_TASK(fn), PROCSTART_LAST_2_(PROCSTART_PUT_BOTH_1_, fn, __VA_ARGS__)
#define PROCSTART_ARG_RESULT_2_(fn, ...)                                                           \
    PROCSTART_TASK(fn), PROCSTART_LAST_3_(PROCSTART_PUT_BOTH_2_, fn, __VA_ARGS__)
#define PROCSTART_PUT_VALUE_1_(C, a, ...) PROCSTART_IN_(C, __VA_ARGS__), a
#define PROCSTART_PUT_VALUE_2_(C, a, b, ...) PROCSTART_IN_(C, __VA_ARGS__), a, b
#define PROCSTART_PUT_BOTH_1_(fn, result, a, ...)                                                  \
    PROCSTART_IN_(procstart__in_##fn, __VA_ARGS__), PROCSTART_RESULT_(fn, result), a
#define PROCSTART_PUT_BOTH_2_(fn, result, a, b, ...)                                               \
    PROCSTART_IN_(procstart__in_##fn, __VA_ARGS__), PROCSTART_RESULT_(fn, result), a, b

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

/* NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

#endif
