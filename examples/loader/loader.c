/* loader [--create ROWS] [--epochs N] [--batch-size N] [--mirror] FILE
 *
 * A data loader for training. Workers read shuffled rows from an LMDB file, transform them, and
 * build each batch in shared memory. Four batches are prepared ahead, and they arrive in order.
 *
 *     loader --create 1000 images.lmdb
 *
 * In place of a training step it prints each batch's rows and the SHA-256 of its floats, which are
 * the same under every start method and with any number of workers.
 */
#include <locale.h>
#include <stdio.h>

#include "dataset.h"

#define PREFETCH 4

typedef void (*Transform)(const guint8 *pixels, float *image);
PROCSTART_DEFINE_CALLBACK_TYPE(Transform);

static void normalize(const guint8 *pixels, float *image) {
    for (gsize i = 0; i < IMAGE_PIXELS; i++)
        image[i] = (float)(pixels[i] - 128) / 128;
}
PROCSTART_DEFINE_CALLBACK(normalize, Transform);

static void mirror(const guint8 *pixels, float *image) {
    guint8 flipped[IMAGE_PIXELS];
    for (gsize i = 0; i < IMAGE_PIXELS; i++)
        flipped[i] = pixels[i / IMAGE_SIDE * IMAGE_SIDE + (IMAGE_SIDE - 1 - i % IMAGE_SIDE)];
    normalize(flipped, image);
}
PROCSTART_DEFINE_CALLBACK(mirror, Transform);

typedef struct {
    Dataset *dataset;
    Transform transform;
    ProcstartShared *images;
    guint32 *rows;
    gsize n_rows;
} Batch;
PROCSTART_DEFINE_STRUCT(Batch, PROCSTART_FIELD(Batch, dataset, Dataset),
                        PROCSTART_FIELD(Batch, transform, Transform),
                        PROCSTART_FIELDS(Batch, images),
                        PROCSTART_FIELD_ARRAY(Batch, rows, n_rows, uint32));

/* Runs in a worker. It has no result: the images are already where the parent reads them. */
static gboolean load_batch(const Batch *batch, void *result, GError **error) {
    (void)result;
    float *images = procstart_shared_get_data(batch->images, NULL);
    for (gsize i = 0; i < batch->n_rows; i++) {
        guint8 pixels[IMAGE_PIXELS];
        if (!dataset_read(batch->dataset, batch->rows[i], pixels, error))
            return FALSE;
        batch->transform(pixels, images + i * IMAGE_PIXELS);
    }
    return TRUE;
}
PROCSTART_DEFINE_TASK(load_batch, Batch, none);

static void train(int epoch, gsize number, const Batch *batch) {
    char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256,
                                               procstart_shared_get_data(batch->images, NULL),
                                               batch->n_rows * IMAGE_PIXELS * sizeof(float));
    printf("epoch %d batch %" G_GSIZE_FORMAT " %.16s rows", epoch, number, digest);
    for (gsize i = 0; i < batch->n_rows; i++)
        printf(" %u", batch->rows[i]);
    putchar('\n');
    g_free(digest);
}

typedef struct {
    ProcstartPool *pool;
    guint32 *order; /* this epoch's shuffle of the rows */
    gsize n_rows;
    gsize batch_size;
    /* Batch n uses slot n % PREFETCH, which is free again once that batch has been trained on. */
    Batch batches[PREFETCH];
    ProcstartFuture *futures[PREFETCH];
} Loader;

static void shuffle(Loader *loader, int epoch) {
    GRand *random = g_rand_new_with_seed((guint32)epoch);
    for (guint32 i = 0; i < loader->n_rows; i++) {
        gint32 other = g_rand_int_range(random, 0, (gint32)i + 1);
        loader->order[i] = loader->order[other];
        loader->order[other] = i;
    }
    g_rand_free(random);
}

static gboolean request_batch(Loader *loader, gsize number, GError **error) {
    gsize first = number * loader->batch_size;
    Batch *batch = &loader->batches[number % PREFETCH];
    batch->rows = loader->order + first;
    batch->n_rows = MIN(loader->batch_size, loader->n_rows - first);
    ProcstartFuture *future = procstart_pool_submit(loader->pool, load_batch, batch, error);
    loader->futures[number % PREFETCH] = future;
    return future != NULL;
}

static gboolean run_epoch(Loader *loader, int epoch, GError **error) {
    gsize n_batches = (loader->n_rows + loader->batch_size - 1) / loader->batch_size;
    gsize requested = 0;
    shuffle(loader, epoch);
    for (gsize number = 0; number < n_batches; number++) {
        for (; requested < MIN(number + PREFETCH, n_batches); requested++) {
            if (!request_batch(loader, requested, error))
                return FALSE;
        }
        gsize slot = number % PREFETCH;
        if (!procstart_future_join(loader->futures[slot], load_batch, NULL, error))
            return FALSE;
        g_clear_pointer(&loader->futures[slot], procstart_future_free);
        train(epoch, number, &loader->batches[slot]);
    }
    return TRUE;
}

static gboolean run(Dataset *dataset, Transform transform, gsize batch_size, int epochs,
                    GError **error) {
    Loader loader = {.n_rows = dataset_get_n_rows(dataset), .batch_size = batch_size};
    loader.pool = procstart_pool_new(NULL, 0);
    loader.order = g_new0(guint32, loader.n_rows);
    gboolean ok = TRUE;
    for (gsize slot = 0; ok && slot < PREFETCH; slot++) {
        ProcstartShared *images =
            procstart_shared_new(batch_size * IMAGE_PIXELS * sizeof(float), error);
        loader.batches[slot] = (Batch){dataset, transform, images, NULL, 0};
        ok = images != NULL;
    }
    for (int epoch = 0; ok && epoch < epochs; epoch++)
        ok = run_epoch(&loader, epoch, error);
    ok = ok && procstart_pool_close(loader.pool, error); /* the workers close the data set */

    procstart_pool_free(loader.pool);
    for (gsize slot = 0; slot < PREFETCH; slot++) {
        g_clear_pointer(&loader.futures[slot], procstart_future_free);
        g_clear_pointer(&loader.batches[slot].images, procstart_shared_unref);
    }
    g_free(loader.order);
    return ok;
}

static int rows_to_create;
static int n_epochs = 3;
static int rows_per_batch = 16;
static gboolean mirrored;
static char **files;

static gboolean parse_arguments(char **argv, GError **error) {
    const GOptionEntry options[] = {
        {"create", 0, 0, G_OPTION_ARG_INT, &rows_to_create, "First write a made-up FILE", "ROWS"},
        {"epochs", 0, 0, G_OPTION_ARG_INT, &n_epochs, "Passes over the data (default: 3)", "N"},
        {"batch-size", 0, 0, G_OPTION_ARG_INT, &rows_per_batch, "Rows a batch (default: 16)", "N"},
        {"mirror", 0, 0, G_OPTION_ARG_NONE, &mirrored, "Swap each image's left and right", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files, NULL, "FILE"},
        {.long_name = NULL},
    };
#ifdef G_OS_WIN32
    (void)argv; /* it holds only what the ANSI code page has */
    char **arguments = g_win32_get_command_line();
#else
    char **arguments = g_strdupv(argv);
#endif
    GOptionContext *context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, options, NULL);
    gboolean ok = g_option_context_parse_strv(context, &arguments, error);
    g_option_context_free(context);
    g_strfreev(arguments);

    if (ok && (!files || files[1] || n_epochs < 0 || rows_to_create < 0 ||
               rows_to_create > 1000000 || rows_per_batch < 1 || rows_per_batch > 65536)) {
        g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                            "Give one FILE, --epochs of 0 or more, --batch-size from 1 to 65536 "
                            "and --create up to 1000000");
        return FALSE;
    }
    return ok;
}

int main(int argc, char **argv) {
    procstart_init(argc, argv);
    (void)setlocale(LC_ALL, "");

    GError *error = NULL;
    Dataset *dataset = NULL;
    if (parse_arguments(argv, &error) &&
        (rows_to_create == 0 || dataset_create(files[0], (guint32)rows_to_create, &error)))
        dataset = dataset_open(&files[0], &error);
    gboolean ok = dataset && run(dataset, mirrored ? mirror : normalize, (gsize)rows_per_batch,
                                 n_epochs, &error);
    if (!ok)
        g_printerr("loader: %s\n", error->message);
    g_clear_error(&error);
    g_clear_pointer(&dataset, dataset_close);
    g_strfreev(files);
    return ok ? 0 : 1;
}
