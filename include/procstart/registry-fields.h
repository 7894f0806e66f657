/* The machinery behind the PROCSTART_FIELD macros. Nothing here is for direct use. registry.h
 * includes it after the built-in types. Below, x is a member as an expression that is never
 * evaluated, and C is the C type of a token. */
#ifndef PROCSTART_REGISTRY_FIELDS_H
#define PROCSTART_REGISTRY_FIELDS_H

#ifdef __GNUC__ /* See registry-checks.h. */
#pragma GCC system_header
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */
/* NOLINTBEGIN(bugprone-sizeof-expression) */

#define PROCSTART_MEMBER_(S, m) (PROCSTART_NULL_(S)->m)

/* Evaluates body(S, m, x, C, ...). Where an expression can hold declarations, the member and the
 * token are named once, so that a wrong name gives one error and not dozens. */
#ifdef __cplusplus
typedef int procstart__c, procstart__m; /* what the names mean if their own typedefs fail */
#define PROCSTART_WITH_(S, m, C, body, ...)                                                        \
    [&] {                                                                                          \
        typedef C procstart__c;                                                                    \
        typedef decltype(PROCSTART_NULL_(S)->m) procstart__m;                                      \
        static_cast<void>(PROCSTART_NULL_(procstart__c));                                          \
        PROCSTART_AGAIN_(body(S, m, (*PROCSTART_NULL_(procstart__m)), procstart__c, __VA_ARGS__)); \
    }()
#elif PROCSTART_GNU_
#define PROCSTART_WITH_(S, m, C, body, ...)                                                        \
    __extension__({                                                                                \
        typedef C procstart__c G_GNUC_UNUSED;                                                      \
        typedef __typeof__(PROCSTART_NULL_(S)->m) procstart__m;                                    \
        body(S, m, (*PROCSTART_NULL_(procstart__m)), procstart__c, __VA_ARGS__);                   \
    })
#else
#define PROCSTART_WITH_(S, m, C, body, ...)                                                        \
    PROCSTART_AGAIN_(body(S, m, PROCSTART_MEMBER_(S, m), C, __VA_ARGS__))
#endif

#if PROCSTART_GNU_
#define PROCSTART_PLACE_(S, m, x) #m, offsetof(S, m), sizeof(x), __alignof__(PROCSTART_NULL_(S)->m)
#else
#define PROCSTART_PLACE_(S, m, x) #m, offsetof(S, m), sizeof(x), 0
#endif

/* ---- fields that name their type ---- */

/* check(x, C) says whether the member suits the form, and wanted says so in words. */
#define PROCSTART_FIELD_(S, m, C, getter, form, check, wanted)                                     \
    PROCSTART_WITH_(S, m, C, PROCSTART_ADD_, getter, form, check, wanted)
#define PROCSTART_ADD_(S, m, x, C, getter, form, check, wanted)                                    \
    (PROCSTART_REQUIRE_(check(x, C), "procstart: " #S "." #m                                       \
                                     " has the wrong type: it is described as " wanted),           \
     procstart__add_field(procstart__self, form, PROCSTART_PLACE_(S, m, x), getter))

#define PROCSTART_IS_ANYTHING_(x, C) 1
#define PROCSTART_IS_VALUE_(x, C) PROCSTART_READS_(&x, C)
#define PROCSTART_IS_ARM_(x, C)                                                                    \
    (PROCSTART_READS_(&x, C) || PROCSTART_IS_(PROCSTART_NULL_(C), void *))
#define PROCSTART_IS_POINTER_TO_(x, C) PROCSTART_READS_THROUGH_(&x, C)
#define PROCSTART_IS_POINTERS_(x, C)                                                               \
    (PROCSTART_READS_THROUGH_(&x, C *) || PROCSTART_READS_THROUGH_(&x, C const *))
#define PROCSTART_IS_ARRAY_(x, C) (PROCSTART_READS_(&x[0], C) && !PROCSTART_READS_THROUGH_(&x, C))
#define PROCSTART_IS_BLOB_(x, C)                                                                   \
    (PROCSTART_READS_THROUGH_(&x, void) || PROCSTART_READS_THROUGH_(&x, char) ||                   \
     PROCSTART_READS_THROUGH_(&x, guint8))
#define PROCSTART_IS_PTR_ARRAY_(x, C) PROCSTART_POINTS_(&x, GPtrArray *)
#define PROCSTART_IS_GARRAY_(x, C) PROCSTART_POINTS_(&x, GArray *)
#define PROCSTART_IS_TABLE_(x, C) PROCSTART_POINTS_(&x, GHashTable *)
#define PROCSTART_IS_LIST_(x, C) (PROCSTART_POINTS_(&x, GList *) || PROCSTART_POINTS_(&x, GSList *))

#define PROCSTART_ADD_LIST_(S, m, x, C, getter)                                                    \
    PROCSTART_ADD_(S, m, x, C, getter,                                                             \
                   PROCSTART_POINTS_(&x, GList *) ? PROCSTART_FORM_LIST_ : PROCSTART_FORM_SLIST_,  \
                   PROCSTART_IS_LIST_, "a GList * or a GSList *")

#define PROCSTART_SELECTOR_(S, m, value) PROCSTART_WITH_(S, m, int, PROCSTART_SELECT_, value)
#define PROCSTART_SELECT_(S, m, x, C, value)                                                       \
    (PROCSTART_REQUIRE_(PROCSTART_IS_INTEGER_(x),                                                  \
                        "procstart: " #S "." #m                                                    \
                        " has the wrong type: a count or a tag is an integer"),                    \
     procstart__set_selector(procstart__self, #m, offsetof(S, m), sizeof(x),                       \
                             PROCSTART_IS_SIGNED_(x), PROCSTART_CAST_(gint64, value)))

/* ---- fixed arrays. PROCSTART_RANK_ is their number of dimensions, or 0 for anything else ---- */

#define PROCSTART_IS_FIXED_(x, C) (PROCSTART_RANK_(x, C) != 0)
#define PROCSTART_ADD_FIXED_(S, m, x, C, getter, wanted)                                           \
    (PROCSTART_ADD_(S, m, x, C, getter, PROCSTART_FORM_FIXED_, PROCSTART_IS_FIXED_, wanted),       \
     procstart__set_rows(procstart__self, PROCSTART_RANK_(x, C), sizeof(PROCSTART_ROW_(x, C)),     \
                         sizeof(PROCSTART_ROW_2_(x, C)), sizeof(PROCSTART_ROW_3_(x, C))))
#define PROCSTART_ROW_2_(x, C) PROCSTART_ROW_(PROCSTART_ROW_(x, C), C)
#define PROCSTART_ROW_3_(x, C) PROCSTART_ROW_(PROCSTART_ROW_2_(x, C), C)

#ifdef __cplusplus

extern "C++" {
template <class M, class C> struct procstart__rank : std::integral_constant<int, 0> {};
template <class E, size_t n, class C> struct procstart__rank<E[n], C> {
    static const int inner = procstart__rank<E, C>::value;
    static const int value = procstart__reads<C, E>::value ? 1
                             : inner != 0 && inner < 4     ? inner + 1
                                                           : 0;
};
}

#define PROCSTART_TYPE_OF_(x) std::remove_reference<decltype(x)>::type
#define PROCSTART_RANK_(x, C) (procstart__rank<PROCSTART_TYPE_OF_(x), C>::value)
#define PROCSTART_ROW_(x, C) (*PROCSTART_NULL_(std::remove_extent<PROCSTART_TYPE_OF_(x)>::type))

#else

/* clang-format off */

/* The first row of x. If its elements are no rows, it is a C[1], so that this can be nested. */
#define PROCSTART_ROW_(x, C) \
    (*_Generic(&x[0], C *: (C(*)[1])0, C const *: (C(*)[1])0, default: \
      _Generic(&x[0], const char **: (C(*)[1])0, const char *const *: (C(*)[1])0, default: \
               PROCSTART_FIRST_ROW_(x, C))))
#if PROCSTART_GNU_
#define PROCSTART_FIRST_ROW_(x, C) \
    __builtin_choose_expr(__builtin_classify_type(x[0]) == 5, &x[0], (C(*)[1])0)
#else
#define PROCSTART_FIRST_ROW_(x, C) &x[0]
#endif

/* How many of the element fill x. It rounds up, since no array type may have a length of 0. */
#define PROCSTART_FILL_(x, element) [(sizeof(x) + sizeof(element) - 1) / sizeof(element)]
#define PROCSTART_LENGTH_(x) PROCSTART_FILL_(x, x[0])
#define PROCSTART_SHAPE_2_(x, C) PROCSTART_LENGTH_(x) PROCSTART_LENGTH_(PROCSTART_ROW_(x, C))
#define PROCSTART_SHAPE_3_(x, C) PROCSTART_SHAPE_2_(x, C) PROCSTART_LENGTH_(PROCSTART_ROW_2_(x, C))
#define PROCSTART_SHAPE_4_(x, C) PROCSTART_SHAPE_3_(x, C) PROCSTART_LENGTH_(PROCSTART_ROW_3_(x, C))
#define PROCSTART_RANK_(x, C) \
    _Generic(&x, C(*)PROCSTART_SHAPE_2_(x, C): 2, C(*)PROCSTART_SHAPE_3_(x, C): 3, \
             C(*)PROCSTART_SHAPE_4_(x, C): 4, default: PROCSTART_IS_ARRAY_(x, C))

/* clang-format on */

#endif

/* ---- PROCSTART_FIELDS. A rank of -1 means that it does not know the member's type ---- */

#define PROCSTART_DEDUCE_(S, m) PROCSTART_WITH_(S, m, int, PROCSTART_ADD_DEDUCED_, ~)
#define PROCSTART_ADD_DEDUCED_(S, m, x, C, unused)                                                 \
    (PROCSTART_REQUIRE_(PROCSTART_DEDUCED_RANK_(x) >= 0,                                           \
                        "procstart: " #S "." #m                                                    \
                        " has the wrong type for PROCSTART_FIELDS: give it a field of its own"),   \
     procstart__add_deduced(procstart__self, PROCSTART_PLACE_(S, m, x),                            \
                            PROCSTART_DEDUCED_GETTER_(x), PROCSTART_DEDUCED_RANK_(x),              \
                            PROCSTART_DEDUCED_ROW_(x)))

/* clang-format off */

/* signed char is left out: cl may refuse it beside char. */
#define PROCSTART_NUMBERS_(X, x) \
    X(bool, procstart__type_cbool, x) \
    X(char, procstart__type_char, x) \
    X(unsigned char, procstart__type_uchar, x) \
    X(short, procstart__type_short, x) \
    X(unsigned short, procstart__type_ushort, x) \
    X(int, procstart__type_int, x) \
    X(unsigned, procstart__type_uint, x) \
    X(long, procstart__type_long, x) \
    X(unsigned long, procstart__type_ulong, x) \
    X(long long, procstart__type_llong, x) \
    X(unsigned long long, procstart__type_ullong, x) \
    X(float, procstart__type_float, x) \
    X(double, procstart__type_double, x)

#define PROCSTART_POINTERS_(X) \
    X(char *, procstart__type_string, ~) \
    X(const char *, procstart__type_string, ~) \
    X(char **, procstart__type_strv, ~) \
    X(char *const *, procstart__type_strv, ~) \
    X(const char **, procstart__type_strv, ~) \
    X(const char *const *, procstart__type_strv, ~) \
    X(GBytes *, procstart__type_bytes, ~) \
    X(GVariant *, procstart__type_variant, ~) \
    X(GString *, procstart__type_gstring, ~) \
    X(GDateTime *, procstart__type_datetime, ~) \
    X(GError *, procstart__type_error, ~) \
    X(ProcstartHandle *, procstart__type_handle, ~) \
    X(ProcstartChannel *, procstart__type_channel, ~) \
    X(ProcstartShared *, procstart__type_shared, ~) \
    X(ProcstartLock *, procstart__type_lock, ~)

/* clang-format on */

#ifdef __cplusplus

extern "C++" {
template <class C> struct procstart__built_in {
    static const bool known = false;
    static ProcstartGetter_ getter() {
        return nullptr;
    }
};

#define PROCSTART_SPECIALIZE_(C, its_getter, unused)                                               \
    template <> struct procstart__built_in<C> {                                                    \
        static const bool known = true;                                                            \
        static ProcstartGetter_ getter() {                                                         \
            return its_getter;                                                                     \
        }                                                                                          \
    };
/* clang-format off */
PROCSTART_NUMBERS_(PROCSTART_SPECIALIZE_, ~)
PROCSTART_POINTERS_(PROCSTART_SPECIALIZE_)
PROCSTART_SPECIALIZE_(signed char, procstart__type_int8, ~)
/* clang-format on */

/* wchar_t and its kin are types of their own in C++, and stand for the integer of their size. */
template <class C, bool = std::is_integral<C>::value && !procstart__built_in<C>::known>
struct procstart__ordinary {
    typedef C type;
};
template <class C>
struct procstart__ordinary<C, true>
    : std::conditional<std::is_signed<C>::value, std::make_signed<C>, std::make_unsigned<C>>::type {
};

template <class M> struct procstart__deduce {
    typedef typename std::remove_cv<typename std::remove_all_extents<M>::type>::type Element;
    typedef procstart__built_in<
        typename procstart__ordinary<typename procstart__integer<Element>::type>::type>
        BuiltIn;
    static const int most = std::is_pointer<Element>::value ? 0 : 2;
    static const int dimensions = std::rank<M>::value;
    static const int rank = BuiltIn::known && dimensions <= most ? dimensions : -1;
};
}

#define PROCSTART_DEDUCED_RANK_(x) (procstart__deduce<PROCSTART_TYPE_OF_(x)>::rank)
#define PROCSTART_DEDUCED_GETTER_(x) procstart__deduce<PROCSTART_TYPE_OF_(x)>::BuiltIn::getter()
#define PROCSTART_DEDUCED_ROW_(x) sizeof(PROCSTART_ROW_(x, ~))

#else

/* clang-format off */

/* A _Generic with the associations that X makes of each type of number. */
#define PROCSTART_BY_NUMBER_(control, X, x, otherwise) \
    _Generic(control, PROCSTART_NUMBERS_(X, x) default: \
    _Generic(control, X(signed char, procstart__type_int8, x) default: otherwise))

/* Only the address of a member tells an array from a pointer. */
#define PROCSTART_RANK_OF_POINTER_(C, getter, x) C *: 0, C const *: 0,
#define PROCSTART_RANK_BY_ADDRESS_(C, getter, x) \
    C(*)PROCSTART_FILL_(x, C): 1, C const(*)PROCSTART_FILL_(x, C): 1, C(**)[]: -1, C(*const *)[]: -1,
#define PROCSTART_RANK_BY_VALUE_(C, getter, x) C: 0, C(*)[]: 2,
#define PROCSTART_DEDUCED_RANK_(x) \
    _Generic(&x, PROCSTART_POINTERS_(PROCSTART_RANK_OF_POINTER_) default: \
    PROCSTART_BY_NUMBER_(&x, PROCSTART_RANK_BY_ADDRESS_, x, \
    PROCSTART_BY_NUMBER_(x, PROCSTART_RANK_BY_VALUE_, x, PROCSTART_RANK_OF_ENUM_(x))))

/* An enum that has matched no integer type, as may happen with cl, where each is an int. */
#if PROCSTART_GNU_
#define PROCSTART_RANK_OF_ENUM_(x) -1
#else
#define PROCSTART_RANK_OF_ENUM_(x) _Generic(1 ? x : 0, int: 0, default: -1)
#endif

#define PROCSTART_GETTER_OF_POINTER_(C, getter, x) C: getter,
#define PROCSTART_GETTER_OF_NUMBER_(C, getter, x) \
    C: getter, C *: getter, C const *: getter, C(*)[]: getter,
#define PROCSTART_DEDUCED_GETTER_(x) \
    _Generic(x, PROCSTART_POINTERS_(PROCSTART_GETTER_OF_POINTER_) default: \
    PROCSTART_BY_NUMBER_(x, PROCSTART_GETTER_OF_NUMBER_, x, procstart__type_int))

#define PROCSTART_ROWS_OF_(C, getter, x) C(*)[]: x,
#define PROCSTART_DEDUCED_ROW_(x) sizeof(*PROCSTART_BY_NUMBER_(x, PROCSTART_ROWS_OF_, x, ""))

/* clang-format on */

#endif

/* NOLINTEND(bugprone-sizeof-expression) */
/* NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,cert-dcl*) */

#endif
