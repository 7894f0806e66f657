/* Checks that a struct's description covers each byte once, and turns its members into fields. */
#include "number.h"

/* The bytes of a member, or of its count or tag. */
typedef struct {
    const PstMember *member;
    gboolean is_selector;
    const char *name;
    gsize start;
    gsize end;
} Span;

G_GNUC_PRINTF(2, 3) static gboolean fault(ProcstartType *type, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    type->fault = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return FALSE;
}

static gboolean is_arm(const Span *span) {
    return span->member->form == PROCSTART_FORM_CASE_ && !span->is_selector;
}

static gboolean is_none(const PstMember *member) {
    return member->getter != NULL && member->getter()->kind == PST_TYPE_NONE;
}

static gboolean share_selector(const PstMember *a, const PstMember *b) {
    return a->selector.type != NULL && a->form == b->form &&
           a->selector.offset == b->selector.offset;
}

static gsize list_spans(const ProcstartType *type, Span *spans) {
    gsize n = 0;
    for (const PstMember *m = type->members; m < type->members + type->n_members; m++) {
        gsize selector = (gsize)m->selector.offset;
        if (m->selector.type != NULL)
            spans[n++] =
                (Span){m, TRUE, m->selector.name, selector, selector + m->selector.type->size};
        /* An empty case may name the tag, for want of an arm. */
        if (!is_none(m) || m->selector.type == NULL || m->offset != selector)
            spans[n++] = (Span){m, FALSE, m->name, m->offset, m->offset + m->size};
    }
    return n;
}

/* Two descriptions of the same bytes would let a message overwrite a pointer or a count. */
static gboolean may_overlap(const Span *a, const Span *b) {
    if (a->is_selector != b->is_selector)
        return (is_arm(a) && is_none(a->member)) || (is_arm(b) && is_none(b->member));
    if (a->is_selector || (is_arm(a) && is_arm(b)))
        return share_selector(a->member, b->member);
    return (is_arm(a) || a->member->form == PROCSTART_FORM_SKIP_) &&
           (is_arm(b) || b->member->form == PROCSTART_FORM_SKIP_);
}

static gboolean check_overlaps(ProcstartType *type, const Span *spans, gsize n) {
    for (const Span *a = spans; a < spans + n; a++) {
        for (const Span *b = a + 1; b < spans + n; b++) {
            if (a->start >= b->end || b->start >= a->end || may_overlap(a, b))
                continue;
            if (strcmp(a->name, b->name) == 0)
                return fault(type,
                             "%s.%s is described twice.\nList it once; PROCSTART_FIELD_ARRAY "
                             "covers its count, and PROCSTART_FIELD_CASE its tag.",
                             type->name, a->name);
            return fault(type,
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

/* Padding is always shorter than this. A member of an inner struct or union does not tell the
 * alignment of that whole, so the outer struct's has to serve. */
static gsize padding_bound(const ProcstartType *type, const Span *before, const Span *span) {
    if (is_nested(before))
        return type->alignment;
    gsize lowest_bit = span->start & (~span->start + 1);
    if (is_arm(span) || is_nested(span))
        return MIN(type->alignment, lowest_bit);
    if (!span->is_selector && span->member->alignment != 0)
        return span->member->alignment;
    gsize both = span->start | (span->end - span->start);
    return MIN(type->alignment, both & (~both + 1));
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
    return fault(type,
                 "%s has %" G_GSIZE_FORMAT
                 " bytes %s%s%s%s%s that no field describes.\nList every member in "
                 "PROCSTART_DEFINE_STRUCT; PROCSTART_FIELD_SKIP is for one that should not cross.",
                 type->name, start - end, before != NULL ? "after " : "",
                 before != NULL ? before->name : "", before != NULL && span != NULL ? " and " : "",
                 span != NULL ? "before " : "", span != NULL ? span->name : "");
}

static gboolean check_layout(ProcstartType *type) {
    Span *spans = g_new(Span, 2 * type->n_members + 1);
    gsize n = list_spans(type, spans);
    gboolean ok = check_overlaps(type, spans, n);
    for (gsize i = 0; ok && i <= n; i++)
        ok = check_gap_before(type, spans, n, i < n ? &spans[i] : NULL);
    g_free(spans);
    return ok;
}

static gboolean check_case(ProcstartType *type, const PstMember *member) {
    const ProcstartType *tag = member->selector.type;
    if (tag->size < 8 && !pst_number_fits(pst_number_from_bits((guint64)member->tag, 8, TRUE), tag))
        return fault(type, "%s.%s cannot hold %" G_GINT64_FORMAT ", the value of the case %s.",
                     type->name, member->selector.name, member->tag, member->name);
    for (const PstMember *other = type->members; other < member; other++) {
        if (share_selector(member, other) && other->tag == member->tag)
            return fault(type, "%s has two cases for %s = %" G_GINT64_FORMAT ": %s and %s.",
                         type->name, member->selector.name, member->tag, other->name, member->name);
    }
    return TRUE;
}

static gboolean check_member(ProcstartType *type, const PstMember *member) {
    if (member->form == PROCSTART_FORM_CASE_)
        return check_case(type, member);
    if (is_none(member))
        return fault(type,
                     "%s.%s is described with the type none, which only a case or a task may have.",
                     type->name, member->name);
    gboolean is_container =
        member->form == PROCSTART_FORM_PTR_ARRAY_ || member->form == PROCSTART_FORM_TABLE_;
    if (is_container && member->getter()->is_pointer < 0)
        return fault(type,
                     "%s.%s holds %s, and this compiler cannot tell whether that is a pointer.\nIf "
                     "it is, write its C type with a star in its definition.",
                     type->name, member->name, member->getter()->name);
    return TRUE;
}

static ProcstartType *derive(PstTypeKind kind, gsize size, ProcstartType *target) {
    ProcstartType *type = procstart__new_type(NULL, NULL, size, 0, FALSE, NULL);
    type->kind = kind;
    type->target = target;
    type->owns = kind != PST_TYPE_TEXT;
    type->progress = PST_CHECK_BUILT;
    return type;
}

static ProcstartType *derive_array(const ProcstartType *owner, const PstMember *member,
                                   ProcstartType *target) {
    ProcstartType *type = derive(PST_TYPE_ARRAY, member->size, target);
    type->selector = member->selector;
    type->selector.offset -= (gssize)member->offset;
    for (const PstMember *other = owner->members; other < member; other++)
        type->shares_count |= share_selector(member, other);
    return type;
}

static ProcstartType *derive_container(PstTypeKind kind, ProcstartType *element) {
    if (!element->is_pointer)
        element = derive(PST_TYPE_POINTER, sizeof(gpointer), element);
    return derive(kind, sizeof(gpointer), element);
}

/* Gathers all the cases of a tag into the first. NULL for the others. */
static ProcstartType *derive_union(const ProcstartType *owner, const PstMember *member) {
    for (const PstMember *other = owner->members; other < member; other++) {
        if (share_selector(member, other))
            return NULL;
    }
    ProcstartType *type = derive(PST_TYPE_UNION, owner->size, NULL);
    type->selector = member->selector;
    type->fields = g_new(PstField, owner->n_members);
    for (const PstMember *arm = member; arm < owner->members + owner->n_members; arm++) {
        if (share_selector(member, arm))
            type->fields[type->count++] =
                (PstField){arm->name, arm->offset, (ProcstartType *)arm->getter(), 0, arm->tag};
    }
    return type;
}

static ProcstartType *get_field_type(const ProcstartType *owner, const PstMember *member) {
    if (member->form == PROCSTART_FORM_SKIP_)
        return NULL;
    if (member->form == PROCSTART_FORM_TEXT_)
        return derive(PST_TYPE_TEXT, member->size, NULL);

    ProcstartType *target = (ProcstartType *)member->getter();
    switch (member->form) {
    case PROCSTART_FORM_POINTER_:
        return derive(PST_TYPE_POINTER, member->size, target);
    case PROCSTART_FORM_ARRAY_:
        return derive_array(owner, member, target);
    case PROCSTART_FORM_FIXED_:
        return derive(PST_TYPE_FIXED, member->size, target);
    case PROCSTART_FORM_PTR_ARRAY_:
        return derive_container(PST_TYPE_PTR_ARRAY, target);
    case PROCSTART_FORM_TABLE_:
        return derive_container(PST_TYPE_TABLE, target);
    case PROCSTART_FORM_CASE_:
        return derive_union(owner, member);
    default:
        return target;
    }
}

void pst_struct_build(ProcstartType *type) {
    for (gsize i = 0; i < type->n_members; i++) {
        if (!check_member(type, &type->members[i]))
            return;
    }
    if (!check_layout(type))
        return;

    type->fields = g_new(PstField, type->n_members);
    for (const PstMember *m = type->members; m < type->members + type->n_members; m++) {
        PstField field = {.type = get_field_type(type, m)};
        if (m->form != PROCSTART_FORM_CASE_) {
            field.name = m->name;
            field.offset = m->offset;
        }
        if (field.type != NULL)
            type->fields[type->count++] = field;
    }
}
