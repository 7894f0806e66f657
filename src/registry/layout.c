/* Checks that a struct's description covers each byte once. */
#include "type.h"

/* The bytes of a member, or of its count or tag. */
typedef struct {
    const PstMember *member;
    gboolean is_selector;
    const char *name;
    gsize start;
    gsize end;
} Span;

static gboolean is_arm(const Span *span) {
    return span->member->form == PROCSTART_FORM_CASE_ && !span->is_selector;
}

static gsize list_spans(const ProcstartType *type, Span *spans) {
    gsize n = 0;
    for (const PstMember *m = type->members; m < type->members + type->n_members; m++) {
        if (m->form == PROCSTART_FORM_OPTIONAL_)
            continue;
        gsize selector = (gsize)m->selector.offset;
        if (m->selector.type != NULL)
            spans[n++] =
                (Span){m, TRUE, m->selector.name, selector, selector + m->selector.type->size};
        /* An empty case may name the tag, for want of an arm. */
        if (!pst_member_is_none(m) || m->selector.type == NULL || m->offset != selector)
            spans[n++] = (Span){m, FALSE, m->name, m->offset, m->offset + m->size};
    }
    return n;
}

/* Two descriptions of the same bytes would let a message overwrite a pointer or a count. */
static gboolean may_overlap(const Span *a, const Span *b) {
    if (a->is_selector != b->is_selector)
        return (is_arm(a) && pst_member_is_none(a->member)) ||
               (is_arm(b) && pst_member_is_none(b->member));
    if (a->is_selector || (is_arm(a) && is_arm(b)))
        return pst_members_share_selector(a->member, b->member);
    return (is_arm(a) || a->member->form == PROCSTART_FORM_SKIP_) &&
           (is_arm(b) || b->member->form == PROCSTART_FORM_SKIP_);
}

static gboolean check_overlaps(ProcstartType *type, const Span *spans, gsize n) {
    for (const Span *a = spans; a < spans + n; a++) {
        for (const Span *b = a + 1; b < spans + n; b++) {
            if (a->start >= b->end || b->start >= a->end || may_overlap(a, b))
                continue;
            if (strcmp(a->name, b->name) == 0)
                return pst_type_set_fault(
                    type,
                    "%s.%s is described twice.\nList it once; PROCSTART_FIELD_ARRAY "
                    "covers its count, and PROCSTART_FIELD_CASE its tag.",
                    type->name, a->name);
            return pst_type_set_fault(type,
                                      "%s.%s overlaps %s.%s.\nDescribe the arms of a union with "
                                      "PROCSTART_FIELD_CASE, and a tag that lies outside it.",
                                      type->name, a->name, type->name, b->name);
        }
    }
    return TRUE;
}

static gboolean is_nested(const Span *span) {
    return strpbrk(span->name, ".[") != NULL;
}

static gsize lowest_bit(gsize number) {
    return number & (~number + 1);
}

/* Whether the struct is more strictly aligned than the sizes of its members explain, as it is when
 * one has _Alignas. */
static gboolean is_overaligned(const ProcstartType *type) {
    gsize natural = 1;
    for (const PstMember *m = type->members; m < type->members + type->n_members; m++) {
        natural = MAX(natural, lowest_bit(m->size));
        if (m->selector.type != NULL)
            natural = MAX(natural, m->selector.type->size);
    }
    return type->alignment > MIN(natural, sizeof(gint64));
}

/* Padding is always shorter than this. A member of an inner struct or union does not tell the
 * alignment of that whole, so the outer struct's has to serve. */
static gsize padding_bound(const ProcstartType *type, const Span *before, const Span *span) {
    if (is_nested(before))
        return type->alignment;
    gsize by_offset = MIN(type->alignment, lowest_bit(span->start));
    if (is_arm(span) || is_nested(span))
        return by_offset;
    if (!span->is_selector && span->member->alignment != 0)
        return span->member->alignment;
    return is_overaligned(type) ? by_offset : MIN(by_offset, lowest_bit(span->end - span->start));
}

/* span is NULL for the end of the struct. */
static gboolean check_gap_before(ProcstartType *type, const Span *spans, gsize n,
                                 const Span *span) {
    gsize start = span != NULL ? span->start : type->size;
    const Span *before = NULL;
    for (const Span *other = spans; other < spans + n; other++) {
        if (other->start < start && (before == NULL || other->end > before->end))
            before = other;
    }
    gsize end = before != NULL ? before->end : 0;
    if (end >= start)
        return TRUE;
    /* An arm does not tell the size of its union, which may have larger ones that are not listed.
     */
    if (before != NULL &&
        (is_arm(before) ||
         start - end < (span != NULL ? padding_bound(type, before, span) : type->alignment)))
        return TRUE;
    return pst_type_set_fault(
        type,
        "%s has %" G_GSIZE_FORMAT
        " bytes %s%s%s%s%s that no field describes.\nList every member in "
        "PROCSTART_DEFINE_STRUCT; PROCSTART_FIELD_SKIP is for one that should not cross.",
        type->name, start - end, before != NULL ? "after " : "", before != NULL ? before->name : "",
        before != NULL && span != NULL ? " and " : "", span != NULL ? "before " : "",
        span != NULL ? span->name : "");
}

gboolean pst_struct_check_layout(ProcstartType *type) {
    Span *spans = g_new(Span, 2 * type->n_members + 1);
    gsize n = list_spans(type, spans);
    gboolean ok = check_overlaps(type, spans, n);
    for (gsize i = 0; ok && i <= n; i++)
        ok = check_gap_before(type, spans, n, i < n ? &spans[i] : NULL);
    g_free(spans);
    return ok;
}
