/* Mistakes that must not compile. As it stands this file is right. On request, the OR() of
 * one number gives its wrong form in place of its right one. */
#include <procstart.h>

/* check.py defines WRONG_n as "x," for one n, which shifts the arguments of SECOND(). */
#define OR(n, right, wrong) APPLY(SECOND, (WRONG_##n wrong, right, unused))
#define ONLY_IN_CPP OR
#define APPLY(macro, arguments) macro arguments
#define SECOND(first, second, ...) second

typedef struct {
    int x;
} Other;
PROCSTART_DEFINE_STRUCT(Other, PROCSTART_FIELD(Other, x, int));

typedef enum {
    KIND_NUMBER
} Kind;

typedef struct {
    OR(1, gint64, gint32) wide;
    OR(2, guint, int) sign;
    OR(3, char *, guint8 *) name;
    OR(4, Other, Other *) inner;
    OR(5, Other *pointer, Other pointer[1]);
    OR(6, Other *, void *) typed;
    OR(7, double *, float *) array;
    OR(8, int, double) count;
    OR(9, int fixed[2], int *fixed);
    OR(10, char text[8], char *text);
    OR(11, GPtrArray *, GArray *) list;
    OR(12, GHashTable *, GPtrArray *) table;
    OR(13, Kind, float) kind;
    union {
        OR(14, double, float) number;
    } as;
    OR(15, guint bits, guint bits : 3);
} Job;
PROCSTART_DEFINE_STRUCT(Job, PROCSTART_FIELD(Job, wide, int64), PROCSTART_FIELD(Job, sign, uint),
                        PROCSTART_FIELD(Job, name, string), PROCSTART_FIELD(Job, inner, Other),
                        PROCSTART_FIELD_POINTER(Job, pointer, Other),
                        PROCSTART_FIELD_POINTER(Job, typed, Other),
                        PROCSTART_FIELD_ARRAY(Job, array, count, double),
                        PROCSTART_FIELD_FIXED(Job, fixed, int), PROCSTART_FIELD_TEXT(Job, text),
                        PROCSTART_FIELD_PTR_ARRAY(Job, list, string),
                        PROCSTART_FIELD_TABLE(Job, table, string),
                        PROCSTART_FIELD_CASE(Job, as.number, double, kind, KIND_NUMBER),
                        PROCSTART_FIELD(Job, bits, uint));

typedef struct {
    OR(42, long, Other) deduced;
    OR(43, char *, void *) untyped;
    OR(44, double many[2], double *many);
    OR(45, char **strings, char *strings[2]);
    OR(46, float rows[2][2], float (*rows)[2]);
    OR(47, double, long double) precise;
    OR(48, int grid[2][2][2], int *grid[2][2]);
    OR(49, int, long) plane[2][2];
    OR(50, void *, int *) blob;
    OR(51, Other **, Other *) pointers;
    int n;
    OR(52, GSList *, GQueue *) list;
    OR(53, GArray *, GByteArray *) array;
    OR(54, Other *, Job *) shared;
    OR(55, long, long long) wide;
} Modern;
PROCSTART_DEFINE_STRUCT(
    Modern, PROCSTART_FIELDS(Modern, deduced, untyped, many, strings, rows, precise),
    PROCSTART_FIELD_FIXED(Modern, grid, int), PROCSTART_FIELD_FIXED(Modern, plane, int),
    PROCSTART_FIELD_BLOB(Modern, blob, n), PROCSTART_FIELD_POINTERS(Modern, pointers, n, Other),
    PROCSTART_FIELD_LIST(Modern, list, int), PROCSTART_FIELD_GARRAY(Modern, array, int),
    PROCSTART_FIELD_REF(Modern, shared, Other), PROCSTART_FIELD(Modern, wide, long));

typedef Other Misspelt;
PROCSTART_DEFINE_STRUCT(Misspelt, OR(56, PROCSTART_FIELD(Misspelt, x, int),
                                     PROCSTART_FIELD(Misspelt, x, intt)));

typedef Other Crowded;
#define EIGHT x, x, x, x, x, x, x, x
PROCSTART_DEFINE_STRUCT(Crowded, OR(57, PROCSTART_FIELDS(Crowded, x),
                                    PROCSTART_FIELDS(Crowded, EIGHT, EIGHT, EIGHT, EIGHT, x)));

#ifdef __cplusplus
struct Text {
    ~Text();
};

struct Note {
    ONLY_IN_CPP(58, Text *, Text) text;
};
PROCSTART_DEFINE_STRUCT(Note, PROCSTART_FIELD_SKIP(Note, text));
PROCSTART_DEFINE_LOCAL(Words, ONLY_IN_CPP(59, Text *, Text), "it is C++");
#endif

typedef OR(16, Kind, double) Level;
PROCSTART_DEFINE_ENUM(Level);

OR(17, gboolean, bool)
run(OR(18, const Job *, const Other *) job, OR(19, char **, const char **) result, GError **error);
PROCSTART_DEFINE_TASK(run, Job, string);

gboolean idle(OR(20, const void *, void *) arg, void *result, GError **error);
PROCSTART_DECLARE_TASK(idle, none, none);
PROCSTART_DEFINE_TASK(idle, none, none);

typedef int (*Hook)(int);
PROCSTART_DEFINE_CALLBACK_TYPE(Hook);
int hook(OR(21, int, long) x);
PROCSTART_DEFINE_CALLBACK(hook, Hook);

typedef OR(22, Hook, Other *) Handler;
PROCSTART_DEFINE_CALLBACK_TYPE(Handler);

gboolean to(const Other *value, OR(23, int *, gint64 *) out, GError **error);
gboolean from(const int *stand_in, OR(24, Other *, Job *) out, GError **error);
void clear(OR(25, Other *, Other) value);
PROCSTART_DEFINE_PROXY(Stand, Other, int, to, from, clear);

gboolean describe(OR(26, GDir *, GDir **) folder, char **key, GError **error);
OR(27, GDir *, void *) open_folder(char *const *key, GError **error);
OR(28, void, int) close_folder(GDir *folder);
PROCSTART_DEFINE_RESOURCE(Folder, GDir *, string, describe, open_folder, close_folder);

void use(Job *job, Other *other, void *untyped, GBytes *bytes, ProcstartPool *pool,
         ProcstartChannel *channel);

void use(Job *job, Other *other, void *untyped, GBytes *bytes, ProcstartPool *pool,
         ProcstartChannel *channel) {
    char *text = NULL;
    const char *constant = NULL;
    const Job *frozen = job;

    procstart_call(NULL, run, OR(29, job, other), OR(30, &text, &constant), NULL);
    procstart_call(NULL, run, OR(31, frozen, untyped), OR(32, &text, text), NULL);
    procstart_call(NULL, run, OR(33, job, NULL), OR(34, &text, NULL), NULL);
    procstart_call(NULL, idle, OR(35, NULL, job), OR(36, untyped, other), NULL);
    procstart_pool_map(pool, run, OR(37, job, &job), &text, 1, NULL);
    procstart_channel_send(channel, string, OR(38, &constant, constant), -1, NULL);
    procstart_encode(Other, OR(39, other, job), NULL);
    procstart_decode(Job, bytes, OR(40, job, frozen), NULL);
    procstart_clear(string, OR(41, &text, &constant));
}
