/* What the parent and a worker of any word size and byte order both define. */
#ifndef TESTS_CROSS_TASKS_H
#define TESTS_CROSS_TASKS_H

#include "tests/registry/record.h"

typedef enum {
    SHAPE_EMPTY = -1,
    SHAPE_CIRCLE = 1,
    SHAPE_NAMED = 70000,
} ShapeKind;

typedef struct {
    ShapeKind kind;
    union {
        double radius;
        char *name;
    } as;
} Shape;

typedef struct Node {
    gint64 value;
    struct Node *next;
} Node;

typedef int (*Transform)(int);

/* Every type and field form that can cross in both directions without an OS object. */
typedef struct {
    gboolean truth;
    bool c_truth;
    gint8 i8;
    guint8 u8;
    gint16 i16;
    guint16 u16;
    gint32 i32;
    guint32 u32;
    gint64 i64;
    guint64 u64;
    int plain;
    guint plain_unsigned;
    gsize size;
    float single;
    double precise;
    char *string;
    char **strings;
    GBytes *bytes;
    GVariant *variant;
    char text[8];
    gint16 fixed[3];
    gsize count; /* of each array below */
    guint32 *words;
    gint64 *longs;
    gsize *sizes;
    float *floats;
    double *doubles;
    Shape *shapes;
    Node *list;
    GPtrArray *names;
    GHashTable *table;
    GString *proxied;
    Transform transform;
    void *local;
    void *skipped;
} Everything;
PROCSTART_DECLARE_TYPE(Everything, Everything);

typedef struct {
    char *name;
} Store;

typedef struct {
    ProcstartHandle *file;
    ProcstartChannel *channel;
    ProcstartShared *memory;
    Store *store;
} Objects;
PROCSTART_DECLARE_TYPE(Objects, Objects);

/* The same value on every platform, made with that platform's own arithmetic. */
void make_everything(guint32 seed, Everything *value);

/* Compares member by member, without the library. Returns the first that differs, or NULL. */
const char *find_difference(const Everything *a, const Everything *b);

/* "64 little", say. */
PROCSTART_DECLARE_TASK(describe_platform, none, string);

/* Checks that the argument is the value for its seed, u16, and returns that of the next seed. */
PROCSTART_DECLARE_TASK(advance, Everything, Everything);

/* Copies "abcd" from the file to the memory, advances one value over the channel, and returns new
 * memory that holds the store's name. */
PROCSTART_DECLARE_TASK(use_objects, Objects, shared);

/* Squares a number, and ends the process for -1. */
PROCSTART_DECLARE_TASK(square, int64, int64);

PROCSTART_DECLARE_TASK(echo_size, size, size);
PROCSTART_DECLARE_TASK(echo_long, long, long);

/* Checks that the argument is the record for its seed, and returns that of the next seed. */
PROCSTART_DECLARE_TASK(advance_record, Record, Record);

/* The sample record as that platform stores it, in the named form. */
PROCSTART_DECLARE_TASK(store_sample, none, bytes);

/* Fails with G_FILE_ERROR_NOSPC. */
PROCSTART_DECLARE_TASK(refuse, string, none);

#endif
