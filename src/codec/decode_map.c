/* Reads a struct from a map, whose keys are the names of its members in any order. */
#include "decoder.h"

#include <stdlib.h>

/* A struct's record in the stack of maps. A flag for each field follows it, which says whether that
 * has come, and then the keys that belong to no field. */
typedef struct {
    guint64 pairs_left;
    gsize expected; /* the field after the last one, which is tried first */
} Record;

/* The text of a string, or else the argument of an integer. */
typedef struct {
    PstRun text;
    guint64 number;
    PstMajor major; /* TEXT for either kind of string */
} Key;

static gsize get_record_size(const ProcstartType *type) {
    return sizeof(Record) + (type->count / sizeof(Key) + 1) * sizeof(Key);
}

/* The records move as the stack grows. */
static Record *get_record(const PstDecoder *decoder, const PstWalkFrame *frame) {
    return pst_stack_at(&decoder->extras.maps, frame->capacity);
}

static guint8 *get_flags(Record *record) {
    return (guint8 *)(record + 1);
}

gboolean pst_decode_open_map(PstDecoder *decoder, const ProcstartType *type, guint8 *value,
                             guint64 n_pairs) {
    if (!pst_decoder_check_claim(decoder, n_pairs, 2))
        return FALSE;
    PstStack *maps = &pst_decoder_get_extras(decoder)->maps;
    gsize offset = maps->size;
    Record *record = pst_decoder_extend(decoder, maps, get_record_size(type));
    if (record == NULL)
        return FALSE;
    *record = (Record){.pairs_left = n_pairs};
    memset(get_flags(record), 0, type->count);
    pst_decoder_push(decoder, type, value, PST_FRAME_IS_MAP, value)->capacity = offset;
    return TRUE;
}

static gboolean is_named(const PstField *field, PstRun key) {
    return field->key_size == key.size && memcmp(field->key, key.data, key.size) == 0;
}

static gboolean is_named_in_any_case(const PstField *field, PstRun key) {
    return field->key_size == key.size &&
           g_ascii_strncasecmp(field->key, (const char *)key.data, key.size) == 0;
}

static gboolean fail_ambiguous(PstDecoder *decoder, PstRun key, const PstField *first,
                               const PstField *second) {
    char *quoted = pst_quote_key((const char *)key.data, key.size);
    pst_walk_fail(
        &decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
        "has the key %s, which could be %s or %s.\nWrite it in the member's own letter case.",
        quoted, first->key, second->key);
    g_free(quoted);
    return FALSE;
}

/* Sets the field, or NULL for an unknown key. */
static gboolean find_field(PstDecoder *decoder, const PstWalkFrame *frame, PstRun key,
                           const PstField **found) {
    const PstField *fields = frame->type->fields;
    *found = &fields[get_record(decoder, frame)->expected];
    if ((*found)->type != NULL && is_named(*found, key))
        return TRUE;
    for (*found = fields; (*found)->type != NULL; ++*found) {
        if (is_named(*found, key))
            return TRUE;
    }
    *found = NULL;
    for (const PstField *field = fields; field->type != NULL; field++) {
        if (!is_named_in_any_case(field, key))
            continue;
        if (*found != NULL)
            return fail_ambiguous(decoder, key, *found, field);
        *found = field;
    }
    return TRUE;
}

static gboolean skip_value(PstDecoder *decoder) {
    PstHead head;
    return pst_decode_head(decoder, &head) && pst_decode_skip(decoder, head);
}

static gboolean skip_unknown(PstDecoder *decoder, Key key) {
    Key *kept = pst_decoder_extend(decoder, &decoder->extras.maps, sizeof key);
    if (kept == NULL)
        return FALSE;
    *kept = key;
    return skip_value(decoder);
}

/* Reads a key and sets its field, or passes over the whole pair and sets NULL. */
static gboolean take_key(PstDecoder *decoder, const PstWalkFrame *frame, const PstField **field) {
    PstHead head;
    PstRun text;
    *field = NULL;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    if (pst_head_major(head) <= PST_CBOR_NEGATIVE)
        return skip_unknown(decoder, (Key){.number = head.argument, .major = pst_head_major(head)});
    if (pst_head_major(head) == PST_CBOR_TAG)
        return pst_decoder_fail_kind(decoder, head, "the name of a member");
    if (!pst_head_is_string(head))
        return pst_decode_skip(decoder, head) && skip_value(decoder);
    if (!pst_decode_run(decoder, head, &text) || !find_field(decoder, frame, text, field))
        return FALSE;
    return *field != NULL || skip_unknown(decoder, (Key){text, text.size, PST_CBOR_TEXT});
}

static int compare_keys(const void *first, const void *second) {
    const Key *a = first;
    const Key *b = second;
    if (a->major != b->major)
        return a->major < b->major ? -1 : 1;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return a->text.size != 0 ? memcmp(a->text.data, b->text.data, a->text.size) : 0;
}

static gboolean fail_twice(PstDecoder *decoder, const Key *key) {
    PstNumberText number;
    char *shown = key->major == PST_CBOR_TEXT
                      ? pst_quote_key((const char *)key->text.data, key->text.size)
                      : g_strdup(pst_number_format((PstNumber){key->major == PST_CBOR_NEGATIVE
                                                                   ? PST_NUMBER_NEGATIVE
                                                                   : PST_NUMBER_UNSIGNED,
                                                               key->number},
                                                   &number));
    pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE, "has the key %s twice.", shown);
    g_free(shown);
    return FALSE;
}

static gboolean check_unknown_keys(PstDecoder *decoder, const PstWalkFrame *frame) {
    const PstStack *maps = &decoder->extras.maps;
    gsize start = frame->capacity + get_record_size(frame->type);
    gsize count = (maps->size - start) / sizeof(Key);
    Key *keys = pst_stack_at(maps, start);
    if (count > 1)
        qsort(keys, count, sizeof *keys, compare_keys);
    for (gsize i = 1; i < count; i++) {
        if (compare_keys(&keys[i - 1], &keys[i]) == 0)
            return fail_twice(decoder, &keys[i]);
    }
    return TRUE;
}

static gboolean close_map(PstDecoder *decoder, PstWalkFrame *frame) {
    const guint8 *has_come = get_flags(get_record(decoder, frame));
    for (gsize i = 0; i < frame->type->count; i++) {
        const PstField *field = &frame->type->fields[i];
        if (!has_come[i] && !field->is_optional)
            return PST_DECODER_FAIL(
                decoder,
                ".%s is missing from its map.\nWrite it, or add PROCSTART_FIELD_OPTIONAL(%s, %s).",
                field->key, frame->type->name, field->key);
    }
    if (!check_unknown_keys(decoder, frame))
        return FALSE;
    decoder->extras.maps.size = frame->capacity;
    frame->count = frame->index;
    return TRUE;
}

/* Other languages write null or undefined for a member that has no value. */
static gboolean take_absence(PstDecoder *decoder, const PstField *field) {
    if (!field->is_optional || decoder->at == decoder->end)
        return FALSE;
    if (*decoder->at != PST_CBOR_UNDEFINED)
        return !field->type->nullable && pst_decode_null(decoder);
    decoder->at++;
    return TRUE;
}

gboolean pst_decode_next_member(PstDecoder *decoder, PstWalkFrame *frame) {
    /* A bad key is the struct's fault, and not that of the member before. */
    frame->index = 0;
    decoder->owed = frame->mark;
    while (get_record(decoder, frame)->pairs_left-- != 0) {
        const PstField *field;
        if (!take_key(decoder, frame, &field))
            return FALSE;
        if (field == NULL)
            continue;

        Record *record = get_record(decoder, frame);
        gsize index = (gsize)(field - frame->type->fields);
        if (get_flags(record)[index])
            return PST_DECODER_FAIL(decoder, ".%s is in its map twice.", field->key);
        get_flags(record)[index] = TRUE;
        record->expected = index + 1;
        if (!take_absence(decoder, field)) {
            decoder->owed = frame->mark + 2 * (gsize)record->pairs_left;
            frame->index = index;
            return TRUE;
        }
    }
    return close_map(decoder, frame);
}
