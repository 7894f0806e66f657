/* The description by which a child finds a task. */
#include "src/wire/description.h"
#include "tests/support/test.h"

#include <string.h>

typedef struct {
    gint32 x, y;
} Point;
PROCSTART_DEFINE_STRUCT(Point, PROCSTART_FIELD(Point, x, int32), PROCSTART_FIELD(Point, y, int32));

static gboolean measure(const Point *point, int *length, G_GNUC_UNUSED GError **error) {
    *length = point->x + point->y;
    return TRUE;
}
PROCSTART_DEFINE_TASK(measure, Point, int);

static guint8 *find(guint8 *data, gsize size, const void *part, gsize length) {
    for (gsize at = 0; at + length <= size; at++)
        if (memcmp(data + at, part, length) == 0)
            return data + at;
    ck_abort_msg("The description lacks a part");
    return data;
}

/* Resolves the task's description after changing a word in it, and the argument's fingerprint. */
static GError *resolve_changed(const char *word, const char *replacement) {
    GError *error = NULL;
    gsize size;
    const void *original =
        g_bytes_get_data(pst_task_describe(PROCSTART_TASK(measure), NULL), &size);
    guint8 *copy = g_memdup2(original, size);
    guint64 fingerprint = GUINT64_TO_LE(pst_type_get_fingerprint(PROCSTART_TYPE(Point)));
    memcpy(find(copy, size, word, strlen(word)), replacement, strlen(word));
    *find(copy, size, &fingerprint, sizeof fingerprint) ^= 1;
    ck_assert_ptr_null(pst_task_resolve(copy, size, &error));
    g_free(copy);
    return error;
}

TEST(a_description_resolves_to_its_task_or_names_the_first_difference) {
    gsize size;
    const guint8 *data = g_bytes_get_data(pst_task_describe(PROCSTART_TASK(measure), NULL), &size);
    ck_assert_ptr_eq(pst_task_resolve(data, size, NULL), PROCSTART_TASK(measure));

    GError *error = resolve_changed("measure", "missing");
    ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "missing()", "PROCSTART_DEFINE_TASK");
    error = resolve_changed("y as int32", "y as int64");
    ASSERT_ERROR(&error, PROCSTART_ERROR_MISMATCH, "argument of measure()",
                 "parent has Point.y as int64", "child has Point.y as int32");
    while (size-- > 0) {
        ck_assert_ptr_null(pst_task_resolve(data, size, &error));
        ASSERT_ERROR(&error, PROCSTART_ERROR_BAD_MESSAGE);
    }
}
