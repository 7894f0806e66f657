/* Values of every kind that 0.1.0 could store, described with 0.1.0's macros alone. */
#ifndef TEST_COMPATIBILITY_VALUES_H
#define TEST_COMPATIBILITY_VALUES_H

#include <procstart.h>

typedef struct {
    gboolean yes;
    bool no;
    int whole;
    guint natural;
    gint8 i8;
    guint8 u8;
    gint16 i16;
    guint16 u16;
    gint32 i32;
    guint32 u32;
    gint64 i64;
    guint64 u64;
    gsize size;
    float single;
    double twice;
} Numbers;
PROCSTART_DECLARE_TYPE(Numbers, Numbers);

typedef struct {
    char *name;
    char *not_utf8;
    char *missing;
    char label[8];
    char **words;
    GBytes *bytes;
    GVariant *variant;
} Texts;
PROCSTART_DECLARE_TYPE(Texts, Texts);

typedef struct Link {
    int value;
    struct Link *next;
} Link;

typedef struct {
    double *weights;
    char **names;
    gsize n;
    guint8 *octets;
    int n_octets;
    gint16 corner[3];
    Link *chain;
    GPtrArray *links;
    GHashTable *table;
} Containers;
PROCSTART_DECLARE_TYPE(Containers, Containers);

typedef enum {
    SHAPE_NONE,
    SHAPE_CIRCLE,
    SHAPE_WORD,
} ShapeKind;

typedef struct {
    ShapeKind kind;
    union {
        double radius;
        char *word;
    } as;
} Shape;

typedef int (*Operation)(int value);

typedef struct {
    Shape shapes[3];
    ShapeKind favourite;
    GString *text; /* by a proxy */
    Operation operation;
    void *local;
    void *skipped;
} Specials;
PROCSTART_DECLARE_TYPE(Specials, Specials);

/* make() fills a zeroed value, which procstart_clear_full() frees. */
typedef struct {
    const char *name;
    const ProcstartType *(*get_type)(void);
    gsize size;
    void (*make)(void *value);
} Sample;

#define N_SAMPLES 4
extern const Sample samples[N_SAMPLES];

#endif
