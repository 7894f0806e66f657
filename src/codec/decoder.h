/* What the decoder's walk (decode.c) and the files for each kind of value share.
 *
 * The decoder fills a zeroed value and stores each block before it fills that, so whatever it
 * leaves on failure can be cleared like any other value.
 *
 * A frame's value is where its result goes, and its mark is what was owed when it was opened. Its
 * capacity is the number of elements allocated, where a resource's key starts in the source, or
 * where the record of a struct's map starts. */
#ifndef PST_CODEC_DECODER_H
#define PST_CODEC_DECODER_H

#include "cbor.h"
#include "nodes.h"
#include "platform/memory.h"
#include "walk.h"

/* What few values need. It is set up when first asked for. */
typedef struct {
    PstNodes nodes;
    PstStack marks;      /* of gsize: for each tag 28 so far, the number of its node or 0 */
    PstStack maps;       /* a record for each struct that is being read from a map */
    PstStack definite;   /* the rest of the source with definite lengths, once one was not */
    guint n_new_domains; /* of errors */
} PstDecoderExtras;

typedef struct {
    const guint8 *at;
    const guint8 *end;
    const PstSource *source;
    /* The fewest bytes that the rest of the open values need. Without it, each level of nesting
     * could claim the same bytes, and have memory allocated for them. */
    gsize owed;
    /* The frames of containers and stand-ins. What they hold is freed by code that knows nothing of
     * the source, so it is never borrowed. */
    gsize n_foreign_owners;
    gint64 headroom; /* the memory that is taken to be free; see pst_decoder_ensure() */
    gboolean has_extras;
    PstDecoderExtras extras;
    PstWalk walk;
} PstDecoder;

static inline PstDecoderExtras *pst_decoder_get_extras(PstDecoder *decoder) {
    if (!decoder->has_extras)
        decoder->extras = (PstDecoderExtras){0};
    decoder->has_extras = TRUE;
    return &decoder->extras;
}

static inline gboolean pst_decoder_has_refs(const PstDecoder *decoder) {
    return decoder->walk.root->ref_targets != NULL;
}

/* Sets BAD_MESSAGE, with the path and the rest of a sentence, and is FALSE. */
#define PST_DECODER_FAIL(decoder, ...)                                                             \
    (pst_walk_fail(&(decoder)->walk, PROCSTART_ERROR_BAD_MESSAGE, __VA_ARGS__), FALSE)

static inline PstWalkFrame *pst_decoder_push(PstDecoder *decoder, const ProcstartType *type,
                                             gpointer base, gsize count, guint8 *value) {
    PstWalkFrame *frame = pst_walk_push(&decoder->walk, type, base, count);
    frame->value = value;
    frame->mark = decoder->owed;
    frame->capacity = count;
    decoder->n_foreign_owners += type->kind >= PST_TYPE_PTR_ARRAY;
    return frame;
}

/* A string in the source. */
typedef struct {
    const guint8 *data;
    gsize size;
} PstRun;

/* ---- memory: decode_memory.c ---- */

#define PST_DECODER_HEADROOM ((gint64)1024 * 1024)

/* What a block may take beyond its size: a page, once a thread's heap is full. */
#define PST_BLOCK_OVERHEAD 4096

void pst_decoder_take_reserve(PstDecoder *decoder);

/* Accounts for blocks from g_try_malloc() and its like. */
static inline void pst_decoder_spend(PstDecoder *decoder, gsize n_blocks, guint64 size) {
    decoder->headroom -= (gint64)(size + (guint64)n_blocks * PST_BLOCK_OVERHEAD);
    if (G_UNLIKELY(decoder->headroom < 0) && decoder->walk.reserve == NULL)
        pst_decoder_take_reserve(decoder);
}

/* Tries whether there is memory for size bytes and for a new headroom. */
gboolean pst_decoder_probe(PstDecoder *decoder, guint64 size);

/* GLib ends the process when it cannot allocate, so this comes before each call of it that does. */
static inline gboolean pst_decoder_ensure(PstDecoder *decoder, guint64 size) {
    decoder->headroom -= (gint64)size + PST_BLOCK_OVERHEAD;
    return G_LIKELY(decoder->headroom >= 0) || pst_decoder_probe(decoder, size);
}

/* Zeroed and never empty. NULL with the error set. */
gpointer pst_decoder_allocate(PstDecoder *decoder, gsize count, gsize size);

/* The copy ends in a NUL. NULL with the error set. */
PST_ALWAYS_INLINE static inline gpointer pst_decoder_copy(PstDecoder *decoder, PstRun run) {
    guint8 *copy = g_try_malloc(run.size + 1);
    if (copy == NULL) {
        pst_walk_fail_memory(&decoder->walk, run.size, 1);
        return NULL;
    }
    pst_decoder_spend(decoder, 1, run.size);
    if (run.size >= PST_LONG_RUN)
        pst_memory_advise_fill(copy, run.size);
    copy[run.size] = '\0';
    pst_copy_run(copy, run.data, run.size);
    return copy;
}

/* As pst_stack_push(), but with the error set. */
gpointer pst_decoder_extend(PstDecoder *decoder, PstStack *stack, gsize size);

/* ---- items: decode_item.c ---- */

static inline gsize pst_decoder_left(const PstDecoder *decoder) {
    return (gsize)(decoder->end - decoder->at);
}

/* Returns FALSE. */
gboolean pst_decoder_fail_kind(PstDecoder *decoder, PstHead head, const char *wanted);

/* As pst_decode_head(), but slower. */
gboolean pst_decode_unusual_head(PstDecoder *decoder, PstHead *head);

/* Takes the next head, with a definite length. It passes over the tags that change no meaning. */
PST_ALWAYS_INLINE static inline gboolean pst_decode_head(PstDecoder *decoder, PstHead *head) {
    gsize size = pst_cbor_get_head(decoder->at, pst_decoder_left(decoder), head);
    if (G_UNLIKELY(size == 0 || pst_head_major(*head) == PST_CBOR_TAG))
        return pst_decode_unusual_head(decoder, head);
    decoder->at += size;
    return TRUE;
}

/* Passes over any self-describing tags, and then takes this tag if it is next. */
gboolean pst_decode_tag(PstDecoder *decoder, guint64 tag);

/* Takes a null, if one is next. */
static inline gboolean pst_decode_null(PstDecoder *decoder) {
    if (decoder->at == decoder->end)
        return FALSE;
    if (G_UNLIKELY(*decoder->at == (PST_CBOR_TAG << 5 | PST_CBOR_2_BYTES))) {
        pst_decode_tag(decoder, PST_TAG_SELF_DESCRIBED);
        if (decoder->at == decoder->end)
            return FALSE;
    }
    if (*decoder->at != PST_CBOR_NULL)
        return FALSE;
    decoder->at++;
    return TRUE;
}

/* Counts a tag 28 that has been taken, for the node of that number or for none. */
gboolean pst_decoder_add_mark(PstDecoder *decoder, gsize number);

/* The head must be that of an array of count items. */
gboolean pst_decoder_check_tuple(PstDecoder *decoder, PstHead head, gsize count);

static inline gboolean pst_decode_tuple(PstDecoder *decoder, gsize count) {
    PstHead head;
    if (count < PST_CBOR_1_BYTE && decoder->at != decoder->end &&
        *decoder->at == (PST_CBOR_ARRAY << 5 | count)) {
        decoder->at++;
        return TRUE;
    }
    return pst_decode_unusual_head(decoder, &head) && pst_decoder_check_tuple(decoder, head, count);
}

/* Refuses a count of items, of min_size bytes or more, that the rest of the source cannot hold. */
gboolean pst_decoder_check_claim(PstDecoder *decoder, guint64 count, gsize min_size);

gboolean pst_decoder_fail_run(PstDecoder *decoder, PstHead head);

/* Takes the bytes that follow the head of a string. */
static inline gboolean pst_decode_run(PstDecoder *decoder, PstHead head, PstRun *run) {
    if (head.argument > pst_decoder_left(decoder)) {
        pst_decoder_fail_run(decoder, head);
        return FALSE;
    }
    *run = (PstRun){decoder->at, (gsize)head.argument};
    decoder->at += run->size;
    return TRUE;
}

gboolean pst_decode_byte_string(PstDecoder *decoder, PstRun *run);

/* Passes over the rest of an item of any kind, after its head. */
gboolean pst_decode_skip(PstDecoder *decoder, PstHead head);

/* ---- indefinite lengths: decode_indefinite.c ---- */

/* Copies the rest of the source with every length made definite, and goes on in the copy. */
gboolean pst_decoder_make_definite(PstDecoder *decoder);

/* Says why there is no head at that place, and returns FALSE. */
gboolean pst_decoder_fail_head(PstDecoder *decoder, const guint8 *at);

/* ---- numbers: decode_number.c ---- */

gboolean pst_decode_number(PstDecoder *decoder, const ProcstartType *type, guint8 *value);

/* A typed array in the source. */
typedef struct {
    guint tag;
    gsize width;
    const guint8 *data;
    gsize count;
} PstPacked;

/* Takes the rest of a typed array, or of a bare byte string, for elements of the type. */
gboolean pst_decode_packed(PstDecoder *decoder, PstHead head, const ProcstartType *type,
                           PstPacked *packed);

/* Whether its bytes are those of a C array of the type. */
static inline gboolean pst_packed_is_native(const PstPacked *packed, const ProcstartType *type) {
    return packed->tag == pst_number_get_array_tag(type) && pst_number_is_native(type);
}

gboolean pst_packed_copy(PstDecoder *decoder, const PstPacked *packed, const ProcstartType *type,
                         guint8 *elements);

/* ---- other leaves: decode_text.c, decode_leaf.c and decode_glib.c ---- */

/* Takes the rest of a string that C can hold. */
gboolean pst_decode_text(PstDecoder *decoder, PstHead head, PstRun *run);

gboolean pst_decode_string(PstDecoder *decoder, char **string);
gboolean pst_decode_leaf(PstDecoder *decoder, const ProcstartType *type, guint8 *value);

/* A GBytes, GVariant, GString, GDateTime or GError that is not null. NULL with the error set. */
gpointer pst_decode_glib_value(PstDecoder *decoder, const ProcstartType *type);

/* ---- arrays, lists and tables: decode_array.c ---- */

/* Reads the start of one, and pushes its frame unless that was all of it. */
gboolean pst_decode_open_elements(PstDecoder *decoder, const ProcstartType *type, guint8 *value);
gboolean pst_decode_open_container(PstDecoder *decoder, const ProcstartType *type, guint8 *value);

gboolean pst_decode_grow_array(PstDecoder *decoder, PstWalkFrame *frame);
gboolean pst_decode_finish_table(PstDecoder *decoder, PstWalkFrame *frame);
void pst_decode_free_entries(const PstWalkFrame *frame);

/* Once a struct is read: checks that no array that shares a count was left empty. */
gboolean pst_decode_check_counts(PstDecoder *decoder, PstWalkFrame *frame);

static inline gsize pst_type_get_entry_size(const ProcstartType *type) {
    return type->target->min_size + (type->kind == PST_TYPE_TABLE);
}

/* ---- a struct from a map: decode_map.c ---- */

/* The count of such a struct's frame, until it is done. */
#define PST_FRAME_IS_MAP G_MAXSIZE

gboolean pst_decode_open_map(PstDecoder *decoder, const ProcstartType *type, guint8 *value,
                             guint64 n_pairs);

/* Reads on to the value of the next member, and sets the frame's index to its field. At the end of
 * the map it makes the frame's count equal to its index. */
gboolean pst_decode_next_member(PstDecoder *decoder, PstWalkFrame *frame);

/* ---- references: decode_ref.c ---- */

/* Comes before each value in a type that has REF members, and reads its tag 28 or 29 if it has one.
 * It follows a REF, and sets the type to NULL if nothing is left to read. */
gboolean pst_decode_sharing(PstDecoder *decoder, const ProcstartType **type, guint8 **value);

/* Reads the tag 28 of a struct that no REF leads to, if it has one. */
gboolean pst_decode_held_mark(PstDecoder *decoder, const ProcstartType *type, guint8 *value);

#endif
