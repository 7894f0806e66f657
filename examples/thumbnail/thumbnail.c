/* thumbnail [-s PIXELS] [-t SECONDS] [-o FOLDER] [--unconfined] FILE...
 *
 * Writes NAME.thumb.png for each NAME.png, beside it or in FOLDER. The files are not trusted:
 * workers decode them, and on Linux can do nothing else. A file that crashes or hangs its worker is
 * reported with a backtrace, and the others go on. The exit code is 1 if any file failed, and 2 if
 * the work could not begin.
 */
#include "confine.h"

#include <locale.h>
#include <string.h>

#include <png.h>
#include <procstart.h>

#define CHANNELS 4U
#define MAX_PIXELS ((guint64)1 << 27)

typedef struct {
    GBytes *png;
    guint side;
    guint milliseconds;
} Request;

PROCSTART_DEFINE_STRUCT(Request, PROCSTART_FIELDS(Request, png, side, milliseconds));

/* ---- The tasks, which run in a worker ---- */

static gboolean refuse(const char *why, GError **error) {
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, why);
    return FALSE;
}

/* The mean of a box of pixels, in which each colour counts as much as it is opaque. */
static void average(const guint8 *corner, gsize stride, gsize width, gsize height, guint8 *mean) {
    guint64 sums[CHANNELS] = {0};
    for (gsize y = 0; y < height; y++) {
        for (gsize x = 0; x < width; x++) {
            const guint8 *pixel = corner + y * stride + x * CHANNELS;
            for (int c = 0; c < 3; c++)
                sums[c] += (guint64)pixel[c] * pixel[3];
            sums[3] += pixel[3];
        }
    }
    for (int c = 0; c < 3; c++)
        mean[c] = (guint8)(sums[3] > 0 ? sums[c] / sums[3] : 0);
    mean[3] = (guint8)(sums[3] > 0 ? sums[3] / ((guint64)width * height) : 0);
}

static guint8 *shrink(const guint8 *pixels, const png_image *from, const png_image *to) {
    gsize stride = (gsize)from->width * CHANNELS;
    guint8 *small = g_malloc((gsize)to->width * to->height * CHANNELS);
    guint8 *next = small;
    for (guint64 y = 0; y < to->height; y++) {
        gsize top = (gsize)(y * from->height / to->height);
        gsize bottom = (gsize)((y + 1) * from->height / to->height);
        for (guint64 x = 0; x < to->width; x++, next += CHANNELS) {
            gsize left = (gsize)(x * from->width / to->width);
            gsize right = (gsize)((x + 1) * from->width / to->width);
            average(pixels + top * stride + left * CHANNELS, stride, right - left, bottom - top,
                    next);
        }
    }
    return small;
}

/* NULL with an error. */
static guint8 *decode(GBytes *png, png_image *image, GError **error) {
    gsize size;
    const void *data = g_bytes_get_data(png, &size);
    if (size == 0 || !png_image_begin_read_from_memory(image, data, size)) {
        refuse(size == 0 ? "the file is empty" : image->message, error);
        return NULL;
    }
    image->format = PNG_FORMAT_RGBA;
    guint64 n_pixels = (guint64)image->width * image->height;
    guint8 *pixels = n_pixels <= MAX_PIXELS ? g_try_malloc((gsize)n_pixels * CHANNELS) : NULL;
    if (pixels == NULL || !png_image_finish_read(image, NULL, pixels, 0, NULL)) {
        refuse(pixels == NULL ? "the image is too large" : image->message, error);
        g_clear_pointer(&pixels, g_free);
    }
    png_image_free(image);
    return pixels;
}

static gboolean encode(png_image *image, const guint8 *pixels, GBytes **png, GError **error) {
    png_alloc_size_t size = 0;
    if (!png_image_write_to_memory(image, NULL, &size, 0, pixels, 0, NULL))
        return refuse(image->message, error);
    guint8 *data = g_malloc(size);
    *png = g_bytes_new_take(data, size);
    return png_image_write_to_memory(image, data, &size, 0, pixels, 0, NULL) ||
           refuse(image->message, error);
}

static gboolean make_thumbnail(const Request *request, GBytes **png, GError **error) {
    png_image large = {.version = PNG_IMAGE_VERSION};
    crash_after(request->milliseconds);
    guint8 *pixels = decode(request->png, &large, error);
    crash_after(0);
    if (pixels == NULL)
        return FALSE;

    guint64 longest = MAX(large.width, large.height);
    guint64 side = MIN(request->side, longest);
    png_image small = {.version = PNG_IMAGE_VERSION,
                       .format = PNG_FORMAT_RGBA,
                       .width = (png_uint_32)MAX(large.width * side / longest, 1),
                       .height = (png_uint_32)MAX(large.height * side / longest, 1)};
    guint8 *shrunk = shrink(pixels, &large, &small);
    gboolean ok = encode(&small, shrunk, png, error);
    g_free(shrunk);
    g_free(pixels);
    return ok;
}
PROCSTART_DEFINE_TASK(make_thumbnail, Request, bytes);

static gboolean prepare_worker(const gboolean *is_unconfined, void *nothing, GError **error) {
    (void)nothing;
    return *is_unconfined || confine(error);
}
PROCSTART_DEFINE_TASK(prepare_worker, boolean, none);

/* ---- The parent, which alone touches files ---- */

typedef struct {
    int side;
    double seconds;
    char *folder;
    gboolean is_unconfined;
    char **paths;
    guint n_tried;
    GQueue under_way;    /* of paths, in the order in which their results come */
    GHashTable *written; /* the thumbnails' paths */
    gboolean has_failed;
} Job;

/* A worker may have written the text, so it must not reach a terminal raw. */
static void print_safely(const char *text) {
    char *valid = g_utf8_make_valid(text, -1);
    GString *shown = g_string_new(NULL);
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(shown,
                                g_unichar_iscntrl(character) && *at != '\n' ? '?' : character);
    }
    g_printerr("%s", shown->str);
    g_string_free(shown, TRUE);
    g_free(valid);
}

static void report(Job *job, const char *path, const GError *error) {
    const char *backtrace = procstart_error_get_backtrace(error);
    const char *verdict = "";
    if (g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_TIME_LIMIT) || is_hang(error))
        verdict = "hung: ";
    else if (g_error_matches(error, PROCSTART_ERROR, PROCSTART_ERROR_DIED))
        verdict = "crashed: ";
    char *text = g_strdup_printf("thumbnail: %s: %s%s\n%s", path, verdict, error->message,
                                 backtrace != NULL ? backtrace : "");
    print_safely(text);
    g_free(text);
    job->has_failed = TRUE;
}

static gboolean read_next(Request *request, gpointer user_data, GError **error) {
    Job *job = user_data;
    (void)error;
    while (job->paths[job->n_tried] != NULL) {
        char *path = job->paths[job->n_tried++];
        GError *failure = NULL;
        char *data;
        gsize size;
        if (g_file_get_contents(path, &data, &size, &failure)) {
            *request = (Request){g_bytes_new_take(data, size), (guint)job->side,
                                 (guint)(job->seconds * 1000)};
            g_queue_push_tail(&job->under_way, path);
            return TRUE;
        }
        report(job, path, failure);
        g_error_free(failure);
    }
    return FALSE;
}

static char *name_thumbnail(const Job *job, const char *path) {
    char *folder = job->folder != NULL ? g_strdup(job->folder) : g_path_get_dirname(path);
    char *base = g_path_get_basename(path);
    char *extension = strrchr(base, '.');
    if (extension != NULL && g_ascii_strcasecmp(extension, ".png") == 0)
        *extension = '\0';
    char *name = g_strconcat(folder, G_DIR_SEPARATOR_S, base, ".thumb.png", NULL);
    g_free(base);
    g_free(folder);
    return name;
}

static gboolean write_next(GBytes *const *png, const GError *failure, gpointer user_data,
                           GError **error) {
    Job *job = user_data;
    (void)error;
    const char *path = g_queue_pop_head(&job->under_way);
    if (failure != NULL) {
        report(job, path, failure);
        return TRUE;
    }
    GError *problem = NULL;
    char *name = name_thumbnail(job, path);
    if (*png == NULL)
        refuse("the worker gave no image", &problem);
    else if (!g_hash_table_add(job->written, g_strdup(name)))
        refuse("an earlier file has a thumbnail of the same name", &problem);
    else
        g_file_set_contents(name, g_bytes_get_data(*png, NULL), (gssize)g_bytes_get_size(*png),
                            &problem);
    if (problem != NULL)
        report(job, path, problem);
    g_clear_error(&problem);
    g_free(name);
    return TRUE;
}

static gboolean run(Job *job, GError **error) {
    ProcstartLauncher *launcher = procstart_launcher_new();
    procstart_launcher_set_backtrace(launcher, TRUE);
    procstart_launcher_redirect(launcher, PROCSTART_STREAM_STDIN, PROCSTART_REDIRECT_NULL);
    /* A worker that hangs ends itself, to show where. This is for one that will not. */
    procstart_launcher_set_time_limit(launcher, (gint64)((job->seconds + 10) * G_USEC_PER_SEC));
    ProcstartPool *pool = procstart_pool_new(launcher, 0);
    procstart_launcher_free(launcher);
    gboolean ok =
        procstart_pool_set_initializer(pool, prepare_worker, &job->is_unconfined, error) &&
        procstart_pool_start(pool, error) &&
        procstart_pool_stream(pool, make_thumbnail, read_next, write_next, job, error) &&
        procstart_pool_close(pool, error);
    procstart_pool_free(pool);
    return ok;
}

static gboolean read_options(Job *job, char **argv, GError **error) {
    const GOptionEntry entries[] = {
        {"size", 's', 0, G_OPTION_ARG_INT, &job->side, "The longer side (128)", "PIXELS"},
        {"time", 't', 0, G_OPTION_ARG_DOUBLE, &job->seconds, "For each file (10)", "SECONDS"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &job->folder, "Where to write", "FOLDER"},
        {"unconfined", 0, 0, G_OPTION_ARG_NONE, &job->is_unconfined,
         "Allow all system calls, as sanitizers and emulators need", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (gpointer)&job->paths, NULL,
         "FILE..."},
        {NULL, 0, 0, 0, NULL, NULL, NULL},
    };
#ifdef G_OS_WIN32
    (void)argv;
    char **arguments = g_win32_get_command_line();
#else
    char **arguments = g_strdupv(argv);
#endif
    GOptionContext *context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    gboolean ok = g_option_context_parse_strv(context, &arguments, error);
    g_option_context_free(context);
    g_strfreev(arguments);
    if (ok && (job->side < 1 || !(job->seconds >= 0.001 && job->seconds <= 86400)))
        return refuse("the size must be positive, and the time from 0.001 to 86400", error);
    return ok && (job->paths != NULL || refuse("no file was named; try --help", error));
}

int main(int argc, char **argv) {
    procstart_init(argc, argv);
    (void)setlocale(LC_CTYPE, "");
    Job job = {.side = 128,
               .seconds = 10,
               .written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    GError *error = NULL;
    int code = read_options(&job, argv, &error) && run(&job, &error) ? job.has_failed : 2;
    if (error != NULL)
        g_printerr("thumbnail: %s\n", error->message);
    g_clear_error(&error);
    g_queue_clear(&job.under_way);
    g_hash_table_unref(job.written);
    g_strfreev(job.paths);
    g_free(job.folder);
    return code;
}
