/* Reads GLib's own values. */
#include "datetime.h"
#include "decoder.h"
#include "variant.h"

#define SECONDS_PER_DAY 86400
#define MAX_NEW_DOMAINS 1000

/* More than GLib keeps for each character of a variant's type. */
#define TYPE_INFO_SIZE 256

/* Takes the copy, which may be NULL after a failure. */
static inline GBytes *wrap_copy(PstDecoder *decoder, gpointer copy, gsize size) {
    if (copy != NULL && pst_decoder_ensure(decoder, 0))
        return g_bytes_new_take(copy, size);
    g_free(copy);
    return NULL;
}

/* Sharing keeps the whole source alive, so it is only for a run that is most of it. */
static GBytes *wrap_run(PstDecoder *decoder, PstRun run) {
    const PstSource *source = decoder->source;
    if (source->owner == NULL || run.size < PST_LONG_RUN || run.size <= source->size / 2 ||
        (guintptr)run.data % (2 * sizeof(gpointer)) != 0 ||
        (guintptr)run.data - (guintptr)source->data >= source->size)
        return wrap_copy(decoder, pst_decoder_copy(decoder, run), run.size);
    if (!pst_decoder_ensure(decoder, 0))
        return NULL;
    const guint8 *start = g_bytes_get_data(source->owner, NULL);
    return g_bytes_new_from_bytes(source->owner, (gsize)(run.data - start), run.size);
}

PST_NO_INLINE static GBytes *get_bytes_from_array(PstDecoder *decoder, guint64 count) {
    if (!pst_decoder_check_claim(decoder, count, 1))
        return NULL;
    guint8 *copy = pst_decoder_allocate(decoder, (gsize)count, 1);
    for (gsize i = 0; copy != NULL && i < count; i++) {
        if (!pst_decode_number(decoder, PROCSTART_TYPE(uint8), copy + i))
            g_clear_pointer(&copy, g_free);
    }
    return wrap_copy(decoder, copy, (gsize)count);
}

PST_NO_INLINE static GBytes *get_bytes_from_packed(PstDecoder *decoder, PstHead head) {
    PstPacked packed;
    if (!pst_decode_packed(decoder, head, PROCSTART_TYPE(uint8), &packed))
        return NULL;
    guint8 *copy = pst_decoder_allocate(decoder, packed.count, 1);
    if (copy != NULL && !pst_packed_copy(decoder, &packed, PROCSTART_TYPE(uint8), copy))
        g_clear_pointer(&copy, g_free);
    return wrap_copy(decoder, copy, packed.count);
}

static GBytes *get_bytes(PstDecoder *decoder) {
    PstHead head;
    PstRun run;
    if (!pst_decode_head(decoder, &head))
        return NULL;
    if (pst_head_major(head) == PST_CBOR_BYTES)
        return pst_decode_run(decoder, head, &run) ? wrap_run(decoder, run) : NULL;
    if (pst_head_major(head) == PST_CBOR_ARRAY)
        return get_bytes_from_array(decoder, head.argument);
    if (pst_head_major(head) == PST_CBOR_TAG && head.argument >= PST_TAG_ARRAY &&
        head.argument <= PST_TAG_ARRAY_LAST)
        return get_bytes_from_packed(decoder, head);
    pst_decoder_fail_kind(decoder, head, "a byte string");
    return NULL;
}

/* GLib reads data that is not in normal form as default values, which can take time and memory out
 * of all proportion to it. The size is compared first: GLib drops data of the wrong fixed size. */
static gboolean check_variant(PstDecoder *decoder, GVariant *variant, const char *type,
                              const void *data, gsize size) {
    if (!pst_variant_check(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE, variant, type, data, size))
        return FALSE;
    return (g_variant_get_size(variant) == size && g_variant_is_normal_form(variant)) ||
           PST_DECODER_FAIL(decoder, "is a GVariant that is not in normal form.");
}

static GVariant *make_variant(PstDecoder *decoder, const char *type, GBytes *bytes) {
    gboolean is_swapped = G_BYTE_ORDER != G_LITTLE_ENDIAN;
    gsize size;
    const void *data = g_bytes_get_data(bytes, &size);
    if (!pst_decoder_ensure(decoder, (guint64)strlen(type) * TYPE_INFO_SIZE +
                                         (is_swapped ? 2 * (guint64)size : 0)))
        return NULL;
    GVariant *variant =
        g_variant_ref_sink(g_variant_new_from_bytes((const GVariantType *)type, bytes, FALSE));
    GVariant *native = NULL;
    if (check_variant(decoder, variant, type, data, size))
        native = is_swapped ? g_variant_byteswap(variant) : g_variant_ref(variant);
    g_variant_unref(variant);
    return native;
}

static GVariant *get_variant(PstDecoder *decoder) {
    char *type = NULL;
    GBytes *bytes = NULL;
    GVariant *variant = NULL;
    if (!pst_decode_tuple(decoder, 2) || !pst_decode_string(decoder, &type))
        goto out;
    if (!g_variant_type_string_is_valid(type) ||
        !g_variant_type_is_definite((const GVariantType *)type)) {
        pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                      "is a GVariant with no valid type.");
        goto out;
    }
    bytes = get_bytes(decoder);
    if (bytes != NULL)
        variant = make_variant(decoder, type, bytes);
out:
    g_bytes_unref(bytes);
    g_free(type);
    return variant;
}

/* GLib's test of UTF-8 stops at a NUL, which a GString may hold. */
static gboolean is_utf8(PstRun run) {
    const char *at = (const char *)run.data;
    const char *end = at + run.size;
    while (!g_utf8_validate_len(at, (gsize)(end - at), &at)) {
        if (*at++ != '\0')
            return FALSE;
    }
    return TRUE;
}

static GString *get_gstring(PstDecoder *decoder) {
    PstHead head;
    PstRun run;
    if (!pst_decode_head(decoder, &head))
        return NULL;
    if (!pst_head_is_string(head)) {
        pst_decoder_fail_kind(decoder, head, "a string");
        return NULL;
    }
    if (!pst_decode_run(decoder, head, &run))
        return NULL;
    if (pst_head_major(head) == PST_CBOR_TEXT && !is_utf8(run)) {
        pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                      "is a text string that is not UTF-8.");
        return NULL;
    }
    /* GLib rounds the size up to a power of two. */
    if (!pst_decoder_ensure(decoder, 2 * (guint64)run.size + PST_BLOCK_OVERHEAD))
        return NULL;
    return g_string_new_len((const char *)run.data, (gssize)run.size);
}

/* These three leave the time NULL if the item is of the right kind, but is no time. */

static gboolean take_time_text(PstDecoder *decoder, PstHead head, guint64 tag, GDateTime **time) {
    PstRun run;
    if (!pst_decode_text(decoder, head, &run))
        return FALSE;
    const char *text = (const char *)run.data;
    *time = tag == PST_TAG_DATE_TEXT ? pst_time_parse_date(text, run.size)
                                     : pst_time_parse(text, run.size, NULL);
    return TRUE;
}

static gboolean take_time_with_offset(PstDecoder *decoder, PstHead head, GDateTime **time) {
    PstRun run;
    gint32 offset;
    if (!pst_decoder_check_tuple(decoder, head, 2) || !pst_decode_head(decoder, &head) ||
        !pst_decode_text(decoder, head, &run) ||
        !pst_decode_number(decoder, PROCSTART_TYPE(int32), (guint8 *)&offset))
        return FALSE;
    *time = pst_time_parse((const char *)run.data, run.size, &offset);
    return TRUE;
}

static gboolean take_time(PstDecoder *decoder, GDateTime **time) {
    PstHead head;
    PstNumber number;
    double count;
    if (!pst_decode_head(decoder, &head))
        return FALSE;
    guint64 tag = head.argument;
    if (pst_head_major(head) == PST_CBOR_TEXT)
        return take_time_text(decoder, head, PST_TAG_TIME_TEXT, time);
    if (pst_head_major(head) == PST_CBOR_ARRAY)
        return take_time_with_offset(decoder, head, time);
    if (pst_head_is_tag(head, PST_TAG_TIME_TEXT) || pst_head_is_tag(head, PST_TAG_DATE_TEXT))
        return pst_decode_head(decoder, &head) && take_time_text(decoder, head, tag, time);
    if (pst_head_to_number(head, &number))
        return PST_DECODER_FAIL(decoder, "is a bare number, which does not tell its unit.\nWrite a "
                                         "time with tag 1 if it counts seconds, or as text.");
    if (!pst_head_is_tag(head, PST_TAG_TIME_SECONDS) && !pst_head_is_tag(head, PST_TAG_DATE_DAYS))
        return pst_decoder_fail_kind(decoder, head, "a time");
    if (!pst_decode_number(decoder, PROCSTART_TYPE(double), (guint8 *)&count))
        return FALSE;
    *time = pst_time_from_seconds(tag == PST_TAG_DATE_DAYS ? count * SECONDS_PER_DAY : count);
    return TRUE;
}

static GDateTime *get_datetime(PstDecoder *decoder) {
    GDateTime *time = NULL;
    if (pst_decoder_ensure(decoder, (guint64)8 * PST_BLOCK_OVERHEAD) && take_time(decoder, &time) &&
        time == NULL)
        pst_walk_fail(&decoder->walk, PROCSTART_ERROR_BAD_MESSAGE,
                      "is no time in the years 1 to 9999.\nText needs its offset from UTC, as in "
                      "2026-12-25T19:00:00+01:00.");
    return time;
}

/* GLib keeps every quark for good, in a table that it hashes with no key and copies as it grows. So
 * the bytes of one value may add only so many. */
static GQuark get_domain(PstDecoder *decoder, const char *name) {
    /* An error of our own domain has private data, so that domain is set up before any is made. */
    (void)procstart_error_quark();
    GQuark domain = g_quark_try_string(name);
    if (domain == 0 && pst_decoder_get_extras(decoder)->n_new_domains++ < MAX_NEW_DOMAINS)
        domain = g_quark_from_string(name);
    if (domain == 0)
        pst_walk_fail(&decoder->walk, PROCSTART_ERROR_TOO_LARGE,
                      "brings more than %d new error domains in one value.\nSend it in parts.",
                      MAX_NEW_DOMAINS);
    return domain;
}

static GError *get_error(PstDecoder *decoder) {
    char *name = NULL;
    char *message = NULL;
    int code;
    GError *error = NULL;
    if (pst_decode_tuple(decoder, 3) && pst_decode_string(decoder, &name) &&
        pst_decode_number(decoder, PROCSTART_TYPE(int), (guint8 *)&code) &&
        pst_decode_string(decoder, &message) &&
        pst_decoder_ensure(decoder,
                           strlen(name) + strlen(message) + (guint64)4 * PST_BLOCK_OVERHEAD)) {
        GQuark domain = get_domain(decoder, name);
        error = domain != 0 ? g_error_new_literal(domain, code, message) : NULL;
    }
    g_free(name);
    g_free(message);
    return error;
}

gpointer pst_decode_glib_value(PstDecoder *decoder, const ProcstartType *type) {
    switch (type->kind) {
    case PST_TYPE_BYTES:
        return get_bytes(decoder);
    case PST_TYPE_VARIANT:
        return get_variant(decoder);
    case PST_TYPE_GSTRING:
        return get_gstring(decoder);
    case PST_TYPE_DATETIME:
        return get_datetime(decoder);
    default:
        return get_error(decoder);
    }
}
