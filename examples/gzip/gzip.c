/* procstart-gzip [-1 ... -9] [-p WORKERS] < FILE > FILE.gz
 *
 * Compresses stdin to stdout in a pool of processes, in bounded memory, as one ordinary gzip
 * member. The exit code is 1 if that failed, and 2 for a bad option.
 *
 * Each block is compressed with the end of the one before it as its dictionary, and ends on a byte
 * boundary, so the compressed blocks only have to be written one after another.
 */
#define ZLIB_CONST

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <procstart.h>
#include <zlib.h>

#ifdef G_OS_WIN32
#include <fcntl.h>
#include <io.h>
#endif

#define BLOCK_SIZE ((gsize)512 << 10)
#define DICTIONARY_SIZE ((gsize)32 << 10)

typedef struct {
    GBytes *data; /* the dictionary, and then what is to be compressed */
    guint32 dictionary_size;
    int level;
} Block;

PROCSTART_DEFINE_STRUCT(Block, PROCSTART_FIELDS(Block, data, dictionary_size, level));

typedef struct {
    GBytes *data;
    guint32 original_size;
    guint32 crc;
} Compressed;

PROCSTART_DEFINE_STRUCT(Compressed, PROCSTART_FIELDS(Compressed, data, original_size, crc));

/* ---- The task, which runs in a worker ---- */

static gboolean fail_in_zlib(int status, GError **error) {
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "zlib failed: %s", zError(status));
    return FALSE;
}

static gboolean compress_block(const Block *block, Compressed *result, GError **error) {
    /* A worker keeps its tables and its buffer from block to block. Data that does not compress
     * grows by less than a thousandth. */
    static z_stream stream;
    static guint8 out[BLOCK_SIZE + BLOCK_SIZE / 64];
    const int raw_window = -15;
    const int memory_level = 8;
    int status = stream.state != NULL ? deflateReset(&stream)
                                      : deflateInit2(&stream, block->level, Z_DEFLATED, raw_window,
                                                     memory_level, Z_DEFAULT_STRATEGY);
    gsize size;
    const guint8 *data = g_bytes_get_data(block->data, &size);
    if (status == Z_OK)
        status = deflateSetDictionary(&stream, data, block->dictionary_size);
    if (status != Z_OK)
        return fail_in_zlib(status, error);

    stream.next_in = data + block->dictionary_size;
    stream.avail_in = (uInt)(size - block->dictionary_size);
    result->original_size = stream.avail_in;
    result->crc = (guint32)crc32(0, stream.next_in, stream.avail_in);

    stream.next_out = out;
    stream.avail_out = sizeof out;
    status = deflate(&stream, Z_SYNC_FLUSH);
    result->data = g_bytes_new(out, sizeof out - stream.avail_out);
    if (status == Z_OK && stream.avail_out == 0)
        status = Z_BUF_ERROR;
    return status == Z_OK || fail_in_zlib(status, error);
}
PROCSTART_DEFINE_TASK(compress_block, Block, Compressed);

/* ---- The two ends of the stream ---- */

typedef struct {
    int level;
    guint8 dictionary[DICTIONARY_SIZE];
    gsize dictionary_size;
    guint32 crc;
    guint32 size; /* gzip keeps only the low 32 bits */
} Job;

static gboolean fail_with_errno(const char *what, GError **error) {
    int code = errno;
    g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(code), "cannot %s: %s", what,
                g_strerror(code));
    return FALSE;
}

static gboolean write_out(const void *data, gsize size, GError **error) {
    return (fwrite(data, 1, size, stdout) == size && fflush(stdout) == 0) ||
           fail_with_errno("write the output", error);
}

static gboolean read_block(Block *block, gpointer user_data, GError **error) {
    Job *job = user_data;
    guint8 *data = g_malloc(job->dictionary_size + BLOCK_SIZE);
    memcpy(data, job->dictionary, job->dictionary_size);
    gsize n_read = feof(stdin) ? 0 : fread(data + job->dictionary_size, 1, BLOCK_SIZE, stdin);
    gboolean ok = !ferror(stdin) || fail_with_errno("read the input", error);
    if (!ok || n_read == 0) {
        g_free(data);
        return FALSE;
    }

    gsize size = job->dictionary_size + n_read;
    *block = (Block){g_bytes_new_take(data, size), (guint32)job->dictionary_size, job->level};
    job->dictionary_size = MIN(size, DICTIONARY_SIZE);
    memcpy(job->dictionary, data + size - job->dictionary_size, job->dictionary_size);
    return TRUE;
}

static gboolean write_block(const Compressed *block, const GError *failure, gpointer user_data,
                            GError **error) {
    Job *job = user_data;
    if (failure != NULL) {
        g_propagate_error(error, g_error_copy(failure));
        return FALSE;
    }
    job->crc = (guint32)crc32_combine(job->crc, block->crc, (z_off_t)block->original_size);
    job->size += block->original_size;
    return write_out(g_bytes_get_data(block->data, NULL), g_bytes_get_size(block->data), error);
}

/* RFC 1952 has the header and the trailer, and RFC 1951 the empty block that ends the data. */
static gboolean compress_all(ProcstartPool *pool, Job *job, GError **error) {
    static const guint8 header[] = {0x1F, 0x8B, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 255};
    static const guint8 last_block[] = {3, 0};
    if (!procstart_pool_start(pool, error) || !write_out(header, sizeof header, error) ||
        !procstart_pool_stream(pool, compress_block, read_block, write_block, job, error))
        return FALSE;
    const guint32 trailer[] = {GUINT32_TO_LE(job->crc), GUINT32_TO_LE(job->size)};
    return write_out(last_block, sizeof last_block, error) &&
           write_out(trailer, sizeof trailer, error);
}

static gboolean read_options(char **options, int *level, guint64 *n_workers) {
    for (; *options != NULL; options++) {
        const char *option = *options;
        if (strlen(option) == 2 && option[0] == '-' && option[1] >= '1' && option[1] <= '9')
            *level = option[1] - '0';
        else if (strcmp(option, "-p") != 0 || *++options == NULL ||
                 !g_ascii_string_to_unsigned(*options, 10, 1, 65536, n_workers, NULL))
            return FALSE;
    }
    return TRUE;
}

int main(int argc, char **argv) {
    procstart_init(argc, argv);
    static Job job = {.level = 6};
    guint64 n_workers = 0;
    if (!read_options(argv + 1, &job.level, &n_workers)) {
        g_printerr("Usage: procstart-gzip [-1 ... -9] [-p WORKERS] < FILE > FILE.gz\n");
        return 2;
    }
#ifdef G_OS_WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif

    GError *error = NULL;
    ProcstartPool *pool = procstart_pool_new(NULL, (guint)n_workers);
    gboolean ok = compress_all(pool, &job, &error) && procstart_pool_close(pool, &error);
    procstart_pool_free(pool);
    if (!ok)
        g_printerr("procstart-gzip: %s\n", error->message);
    g_clear_error(&error);
    return ok ? 0 : 1;
}
