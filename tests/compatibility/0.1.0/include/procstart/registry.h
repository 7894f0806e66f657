/** # Types, callbacks and tasks
 *
 * A value crosses to another process only if its type is described, and a function only if it is
 * registered. A type is named by one token, T below; all-lowercase tokens are reserved for built-in
 * types. DECLARE goes in a header and DEFINE in one source file; DEFINE alone serves a single file.
 *
 * Names belong to their program or shared object. To share a type or a task with another, export a
 * function that returns it, for the `_full` calls.
 *
 * Every call that takes `fn` or `T` is a macro over a `_full` function, which takes a ProcstartTask
 * or a ProcstartType and void pointers. A pointer, member or function of the wrong type is a
 * compile error. */
#ifndef PROCSTART_REGISTRY_H
#define PROCSTART_REGISTRY_H

#include "error.h"
#include "registry-macros.h"

#include <stdbool.h>

G_BEGIN_DECLS

/** The description of a type. It is never freed. */
typedef struct ProcstartType ProcstartType;

/** A function that can run in another process. It is never freed. */
typedef struct ProcstartTask ProcstartTask;

/** An open file, pipe or socket. */
typedef struct ProcstartHandle ProcstartHandle;

/** One end of a two-way channel for typed messages. */
typedef struct ProcstartChannel ProcstartChannel;

/** Memory that processes share. */
typedef struct ProcstartShared ProcstartShared;

/** The ProcstartType of the token T. */
#define PROCSTART_TYPE(T) (procstart__type_##T())

/** Declares the token T, whose values are of the C type CType. */
#define PROCSTART_DECLARE_TYPE(T, CType)                                                           \
    typedef CType procstart__c_##T;                                                                \
    PROCSTART_EXTERN_ const ProcstartType *procstart__type_##T(void)                               \
        PROCSTART_HIDDEN_(procstart__type_##T)

/** No value: pass NULL. */
PROCSTART_BUILT_IN_(none, void);

/** Truth values and numbers. One that does not fit the receiver's C type is an error there. */
PROCSTART_BUILT_IN_(boolean, gboolean);
PROCSTART_BUILT_IN_(cbool, bool);
PROCSTART_BUILT_IN_(int, int);
PROCSTART_BUILT_IN_(uint, guint);
PROCSTART_BUILT_IN_(int8, gint8);
PROCSTART_BUILT_IN_(uint8, guint8);
PROCSTART_BUILT_IN_(int16, gint16);
PROCSTART_BUILT_IN_(uint16, guint16);
PROCSTART_BUILT_IN_(int32, gint32);
PROCSTART_BUILT_IN_(uint32, guint32);
PROCSTART_BUILT_IN_(int64, gint64);
PROCSTART_BUILT_IN_(uint64, guint64);
PROCSTART_BUILT_IN_(size, gsize);
PROCSTART_BUILT_IN_(float, float);
PROCSTART_BUILT_IN_(double, double);

/** NULL or any bytes up to a NUL. Members and arguments may be `const char *` too; results may
 * not. */
PROCSTART_BUILT_IN_(string, char *);

/** GLib's values. Each may be NULL. */
PROCSTART_BUILT_IN_(strv, char **);
PROCSTART_BUILT_IN_(bytes, GBytes *);
PROCSTART_BUILT_IN_(variant, GVariant *);

/** Values that hold an OS object. Each may be NULL. */
PROCSTART_BUILT_IN_(handle, ProcstartHandle *);
PROCSTART_BUILT_IN_(channel, ProcstartChannel *);
PROCSTART_BUILT_IN_(shared, ProcstartShared *);

/** A raw address. Legal only in the argument of a fork start or of a fork pool's initializer. */
PROCSTART_BUILT_IN_(inherited, void *);

/** Describes the struct S, a typedef name, by a list of PROCSTART_FIELD macros. List every member:
 * a gap that padding cannot explain is a CONFIG error, and a smaller one goes unseen. Bit-fields
 * and flexible arrays need a proxy. */
#define PROCSTART_DEFINE_STRUCT(S, ...)                                                            \
    PROCSTART_DECLARE_TYPE(S, S);                                                                  \
    PROCSTART_GETTER_(S, 0, __VA_ARGS__)

/** The member `T m`. */
#define PROCSTART_FIELD(S, m, T)                                                                   \
    PROCSTART_FIELD_(S, m, VALUE, procstart__type_##T,                                             \
                     PROCSTART_READS_(PROCSTART_AT_(S, m), procstart__c_##T))

/** The member `T *m`, which is NULL or points to one T. */
#define PROCSTART_FIELD_POINTER(S, m, T)                                                           \
    PROCSTART_FIELD_(S, m, POINTER, procstart__type_##T,                                           \
                     PROCSTART_READS_THROUGH_(PROCSTART_AT_(S, m), procstart__c_##T))

/** The member `T *m`, and the integer member that counts its elements. Arrays may share a count. */
#define PROCSTART_FIELD_ARRAY(S, m, count, T)                                                      \
    (PROCSTART_FIELD_(S, m, ARRAY, procstart__type_##T,                                            \
                      PROCSTART_READS_THROUGH_(PROCSTART_AT_(S, m), procstart__c_##T)),            \
     PROCSTART_SELECTOR_(S, count, 0))

/** The member `T m[N]`. */
#define PROCSTART_FIELD_FIXED(S, m, T)                                                             \
    PROCSTART_FIELD_(S, m, FIXED, procstart__type_##T, PROCSTART_IS_ARRAY_(S, m, procstart__c_##T))

/** The member `char m[N]`, which holds a string with its NUL. */
#define PROCSTART_FIELD_TEXT(S, m)                                                                 \
    PROCSTART_FIELD_(S, m, TEXT, NULL, PROCSTART_IS_ARRAY_(S, m, char))

/** The member `GPtrArray *m`. An element is the value itself if T's C type is a pointer, else a
 * g_malloc'd T. A decoded container owns its elements. */
#define PROCSTART_FIELD_PTR_ARRAY(S, m, T)                                                         \
    PROCSTART_FIELD_(S, m, PTR_ARRAY, procstart__type_##T,                                         \
                     PROCSTART_POINTS_(PROCSTART_AT_(S, m), GPtrArray *))

/** The member `GHashTable *m`, from strings to elements like those of a GPtrArray. */
#define PROCSTART_FIELD_TABLE(S, m, T)                                                             \
    PROCSTART_FIELD_(S, m, TABLE, procstart__type_##T,                                             \
                     PROCSTART_POINTS_(PROCSTART_AT_(S, m), GHashTable *))

/** The arm `T m` of a union, in use while the member tag equals value. It covers the tag and the
 * whole union. T may be none, and m is then the union or any of its arms. */
#define PROCSTART_FIELD_CASE(S, m, T, tag, value)                                                  \
    (PROCSTART_FIELD_(S, m, CASE, procstart__type_##T,                                             \
                      PROCSTART_READS_(PROCSTART_AT_(S, m), procstart__c_##T) ||                   \
                          PROCSTART_IS_(PROCSTART_NULL_(procstart__c_##T), void *)),               \
     PROCSTART_SELECTOR_(S, tag, value))

/** A member that does not cross. It arrives zeroed, and procstart_clear() does not free it. */
#define PROCSTART_FIELD_SKIP(S, m) PROCSTART_FIELD_(S, m, SKIP, NULL, 1)

/** Describes the enum or flags type E, a typedef name. It crosses as its number. */
#define PROCSTART_DEFINE_ENUM(E)                                                                   \
    PROCSTART_DECLARE_TYPE(E, E);                                                                  \
    PROCSTART_GETTER_(                                                                             \
        E, 0, procstart__set_enum(procstart__self, PROCSTART_IS_SIGNED_(*PROCSTART_NULL_(E))))

/** A type that crosses as a stand-in of the described type StandIn. `to` and `from` fill a zeroed
 * value, and the library clears every stand-in. `to` also gets NULL, and a `from` that fails frees
 * what it made. `clear` may be NULL, and never gets a value that is all zeros.
 *
 *     gboolean to(const CType *value, StandIn *out, GError **error)
 *     gboolean from(const StandIn *stand_in, CType *out, GError **error)
 *     void clear(CType *value)
 */
#define PROCSTART_DEFINE_PROXY(T, CType, StandIn, to, from, clear)                                 \
    PROCSTART_DECLARE_TYPE(T, CType);                                                              \
    PROCSTART_ASSERT_(                                                                             \
        PROCSTART_TAKES_(to, gboolean, procstart__c_##T, procstart__c_##StandIn *, GError **),     \
        "procstart: " #to " has the wrong type");                                                  \
    PROCSTART_ASSERT_(                                                                             \
        PROCSTART_TAKES_(from, gboolean, procstart__c_##StandIn, procstart__c_##T *, GError **),   \
        "procstart: " #from " has the wrong type");                                                \
    PROCSTART_FORWARD_(procstart__to_##T, to)                                                      \
    PROCSTART_FORWARD_(procstart__from_##T, from)                                                  \
    PROCSTART_RELEASE_(T, clear, procstart__c_##T *, PROCSTART_ANY_(procstart__value))             \
    PROCSTART_GETTER_(T, PROCSTART_IS_POINTER_(procstart__c_##T, #CType),                          \
                      procstart__set_proxy(procstart__self, procstart__type_##StandIn,             \
                                           procstart__to_##T, procstart__from_##T,                 \
                                           procstart__release_##T))

/** A live object, such as a database; CType is a pointer. It crosses as a key of the described type
 * Key, in arguments only. The child opens it once per key and closes it on exit; a forked child
 * never reuses the parent's.
 *
 *     gboolean describe(CType resource, Key *out, GError **error)
 *     CType open(const Key *key, GError **error)
 *     void close(CType resource)
 */
#define PROCSTART_DEFINE_RESOURCE(T, CType, Key, describe, open, close)                            \
    PROCSTART_DECLARE_TYPE(T, CType);                                                              \
    PROCSTART_ASSERT_(PROCSTART_FITS_(describe, gboolean (*)(procstart__c_##T,                     \
                                                             procstart__c_##Key *, GError **)),    \
                      "procstart: " #describe " has the wrong type");                              \
    PROCSTART_ASSERT_(PROCSTART_TAKES_(open, procstart__c_##T, procstart__c_##Key, GError **),     \
                      "procstart: " #open " has the wrong type");                                  \
    PROCSTART_THUNK_(procstart__to_##T) {                                                          \
        return describe(*PROCSTART_CAST_(const procstart__c_##T *, procstart__in),                 \
                        PROCSTART_ANY_(procstart__out), procstart__error);                         \
    }                                                                                              \
    PROCSTART_THUNK_(procstart__from_##T) {                                                        \
        procstart__c_##T procstart__opened =                                                       \
            open(PROCSTART_ANY_(procstart__in), procstart__error);                                 \
        *PROCSTART_CAST_(procstart__c_##T *, procstart__out) = procstart__opened;                  \
        return procstart__opened != NULL;                                                          \
    }                                                                                              \
    PROCSTART_RELEASE_(T, close, procstart__c_##T,                                                 \
                       *PROCSTART_CAST_(procstart__c_##T *, procstart__value))                     \
    PROCSTART_GETTER_(T, 1,                                                                        \
                      procstart__set_resource(procstart__self, procstart__type_##Key,              \
                                              procstart__to_##T, procstart__from_##T,              \
                                              procstart__release_##T))

/** A type that never crosses: anything but NULL is refused, with the reason. */
#define PROCSTART_DEFINE_LOCAL(T, CType, reason)                                                   \
    PROCSTART_DECLARE_TYPE(T, CType);                                                              \
    PROCSTART_GETTER_(T, PROCSTART_IS_POINTER_(procstart__c_##T, #CType),                          \
                      procstart__set_local(procstart__self, reason))

/** Describes the function pointer type T, a typedef name. */
#define PROCSTART_DEFINE_CALLBACK_TYPE(T)                                                          \
    PROCSTART_DECLARE_TYPE(T, T);                                                                  \
    PROCSTART_ASSERT_(PROCSTART_FITS_(**PROCSTART_NULL_(T), T),                                    \
                      "procstart: " #T " has the wrong type for a callback");                      \
    PROCSTART_GETTER_(T, 1, procstart__set_callback(procstart__self))

/** Lets the function fn cross, by name, as a value of the callback type T. It may be static. */
#define PROCSTART_DEFINE_CALLBACK(fn, T)                                                           \
    PROCSTART_ASSERT_(PROCSTART_FITS_(fn, procstart__c_##T),                                       \
                      "procstart: " #fn " has the wrong type for " #T);                            \
    PROCSTART_CONSTRUCTOR_(procstart__link_callback_##fn) {                                        \
        procstart__register_callback(&procstart__module, #fn, procstart__type_##T,                 \
                                     PROCSTART_ERASE_(fn));                                        \
    }                                                                                              \
    PROCSTART_END_

/** The ProcstartTask of the function fn. */
#define PROCSTART_TASK(fn) PROCSTART_TASK_(fn)

/** Declares the task fn, from the type In to the type Out. */
#define PROCSTART_DECLARE_TASK(fn, In, Out)                                                        \
    PROCSTART_DECLARE_TASK_(fn, procstart__c_##In, procstart__c_##Out)

/** Registers fn, which may be static, as a task. It borrows arg, and fills the zeroed result with
 * copies or references that the library frees. Its GError reaches the caller with domain, code and
 * message.
 *
 *     gboolean fn(const In *arg, Out *result, GError **error)
 */
#define PROCSTART_DEFINE_TASK(fn, In, Out)                                                         \
    PROCSTART_DECLARE_TASK_(fn, procstart__c_##In, procstart__c_##Out);                            \
    PROCSTART_DEFINE_TASK_(fn, procstart__type_##In, procstart__type_##Out)

/** Frees what a value owns, and zeroes it. Containers and other counted values lose one reference.
 * Resources, callbacks, local values and inherited addresses are not owned. */
#define procstart_clear(T, value)                                                                  \
    procstart_clear_full(PROCSTART_TYPE(T), PROCSTART_OUT_(procstart__c_##T, value))
PROCSTART_API_ void procstart_clear_full(const ProcstartType *type, void *value);

/** Plain CBOR, the same on every platform, for a value that holds no handle, channel, shared
 * memory, resource or inherited address. NOT_SENDABLE gives the path of what cannot be encoded. */
#define procstart_encode(T, value, error)                                                          \
    procstart_encode_full(PROCSTART_TYPE(T), PROCSTART_IN_(procstart__c_##T, value), error)
PROCSTART_API_ GBytes *procstart_encode_full(const ProcstartType *type, const void *value,
                                             GError **error);

/** Overwrites the value, and zeroes it on failure; free what it owns with procstart_clear(). The
 * bytes may be anything: what is not one value of the type is BAD_MESSAGE, with the path. It never
 * loads a module. */
#define procstart_decode(T, bytes, value, error)                                                   \
    procstart_decode_full(PROCSTART_TYPE(T), bytes, PROCSTART_OUT_(procstart__c_##T, value), error)
PROCSTART_API_ gboolean procstart_decode_full(const ProcstartType *type, GBytes *bytes, void *value,
                                              GError **error);

G_END_DECLS

#endif
