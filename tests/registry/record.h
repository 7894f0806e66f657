/* A struct as another library would have it, with 40 members, and a graph of shared nodes. */
#ifndef TESTS_REGISTRY_RECORD_H
#define TESTS_REGISTRY_RECORD_H

#include <procstart.h>
#include <time.h>

typedef enum {
    COLOUR_RED,
    COLOUR_GREEN,
} Colour;

typedef struct {
    char *key;
    long value;
} Pair;

typedef struct Vertex {
    int id;
    char *label;
    struct Vertex *left, *right;
} Vertex;

typedef struct {
    Vertex *from, *to;
} Edge;

typedef struct {
    char letter;
    signed char tiny;
    unsigned char octet;
    short brief;
    unsigned short port;
    int count;
    unsigned mask;
    long offset;
    unsigned long length;
    long long total;
    unsigned long long hash;
    size_t size;
    gssize delta;
    time_t created;
    gint64 stamp;
    bool flag;
    gboolean enabled;
    Colour colour;
    float ratio;
    double weight;
    char *name;
    char **tags;
    char code[8];
    long limits[2];
    double matrix[2][3];
    char aliases[2][4];
    GBytes *bytes;
    GString *text;
    GDateTime *when;
    GError *failure;
    gint16 cube[2][1][2];
    void *blob;
    size_t blob_size;
    Pair **pairs;
    int n_pairs;
    GList *names;
    GSList *history; /* of Pair */
    GArray *samples; /* of double */
    GArray *edges;   /* of Edge */
    Vertex *start;
} Record;

PROCSTART_DECLARE_TYPE(Pair, Pair);
PROCSTART_DECLARE_TYPE(Vertex, Vertex);
PROCSTART_DECLARE_TYPE(Edge, Edge);
PROCSTART_DECLARE_TYPE(Record, Record);

/* The value that interop-record.py also spells out. */
void record_make_sample(Record *value);

/* The same value for the same seed, on every platform. Its count is the seed. */
void record_generate(Record *value, int seed);

/* The name of a member that differs, or NULL. Graphs must share the same nodes. It does not use the
 * library. */
const char *record_compare(const Record *a, const Record *b);

#endif
