/* Turns a struct's members, as the macros recorded them, into fields. */
#include "number.h"

static gboolean check_case(ProcstartType *type, const PstMember *member) {
    const ProcstartType *tag = member->selector.type;
    if (tag->size < 8 && !pst_number_fits(pst_number_from_bits((guint64)member->tag, 8, TRUE), tag))
        return pst_type_set_fault(
            type, "%s.%s cannot hold %" G_GINT64_FORMAT ", the value of the case %s.", type->name,
            member->selector.name, member->tag, member->name);
    for (const PstMember *other = type->members; other < member; other++) {
        if (pst_members_share_selector(member, other) && other->tag == member->tag)
            return pst_type_set_fault(
                type, "%s has two cases for %s = %" G_GINT64_FORMAT ": %s and %s.", type->name,
                member->selector.name, member->tag, other->name, member->name);
    }
    return TRUE;
}

/* Whether a PROCSTART_FIELD_OPTIONAL names the member, a struct around it, its count or its tag. */
static gboolean makes_optional(const PstMember *mark, const PstMember *member) {
    if (mark->form != PROCSTART_FORM_OPTIONAL_ || member->form == PROCSTART_FORM_OPTIONAL_)
        return FALSE;
    return member->offset - mark->offset < mark->size ||
           (member->selector.type != NULL && (gsize)member->selector.offset == mark->offset);
}

static gboolean check_optional(ProcstartType *type, const PstMember *mark) {
    for (gsize i = 0; i < type->n_members; i++) {
        if (makes_optional(mark, &type->members[i]))
            return TRUE;
    }
    return pst_type_set_fault(type,
                              "%s.%s is optional, but has no field.\nPROCSTART_FIELD_OPTIONAL goes "
                              "beside the member's own field.",
                              type->name, mark->name);
}

static gboolean holds_pointers(const PstMember *member) {
    return member->form == PROCSTART_FORM_PTR_ARRAY_ || member->form == PROCSTART_FORM_TABLE_ ||
           member->form == PROCSTART_FORM_LIST_ || member->form == PROCSTART_FORM_SLIST_;
}

static gboolean check_member(ProcstartType *type, const PstMember *member) {
    if (member->form == PROCSTART_FORM_CASE_)
        return check_case(type, member);
    if (member->form == PROCSTART_FORM_OPTIONAL_)
        return check_optional(type, member);
    if (pst_member_is_none(member))
        return pst_type_set_fault(
            type, "%s.%s is described with the type none, which only a case or a task may have.",
            type->name, member->name);
    if (member->getter == NULL)
        return TRUE;

    const ProcstartType *target = member->getter();
    if (holds_pointers(member) && target->is_pointer < 0)
        return pst_type_set_fault(
            type,
            "%s.%s holds %s, and this compiler cannot tell whether that is a pointer.\nIf "
            "it is, write its C type with a star in its definition.",
            type->name, member->name, target->name);
    /* GLib's function that clears an element gets no data, so it has to be made for the type. */
    if (member->form == PROCSTART_FORM_GARRAY_ && target->clear_element == NULL &&
        (target->kind == PST_TYPE_OBJECT || target->anchor != NULL))
        return pst_type_set_fault(
            type, "%s.%s is a GArray of %s, whose elements it could not free.\n%s.", type->name,
            member->name, target->name,
            target->anchor != NULL ? "Compile the definition of that type again, with these headers"
                                   : "Hold them in a GPtrArray, with PROCSTART_FIELD_PTR_ARRAY");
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

static ProcstartType *derive_pointer(ProcstartType *target) {
    return derive(PST_TYPE_POINTER, sizeof(gpointer), target);
}

static ProcstartType *derive_array(ProcstartType *owner, const PstMember *member,
                                   ProcstartType *target) {
    ProcstartType *type = derive(PST_TYPE_ARRAY, member->size, target);
    type->is_blob = member->form == PROCSTART_FORM_BLOB_;
    type->selector = member->selector;
    type->selector.offset -= (gssize)member->offset;
    for (const PstMember *other = owner->members; other < owner->members + owner->n_members;
         other++)
        type->shares_count |= other != member && pst_members_share_selector(member, other);
    owner->shares_count |= type->shares_count;
    return type;
}

static ProcstartType *derive_container(PstTypeKind kind, const PstMember *member,
                                       ProcstartType *element) {
    ProcstartType *type =
        derive(kind, sizeof(gpointer), element->is_pointer ? element : derive_pointer(element));
    type->is_glist = member->form == PROCSTART_FORM_LIST_;
    return type;
}

/* An array of several dimensions is an array of its rows. PROCSTART_FIELDS takes a row of char for
 * text; its _Generic cannot tell char[N] from the string that it decays to. */
static ProcstartType *derive_fixed(const PstMember *member, ProcstartType *type) {
    gboolean is_text = member->is_deduced && (type->is_char || type->kind == PST_TYPE_STRING);
    for (int level = member->rank - 1; level >= 0; level--) {
        gsize size = level == 0 ? member->size : member->row_sizes[level - 1];
        type = is_text ? derive(PST_TYPE_TEXT, size, NULL) : derive(PST_TYPE_FIXED, size, type);
        is_text = FALSE;
    }
    return type;
}

static ProcstartType *derive_deduced_integer(const ProcstartType *built_in) {
    ProcstartType *type = derive(PST_TYPE_INTEGER, built_in->size, NULL);
    type->name = built_in->name;
    type->owns = FALSE;
    type->is_deduced = TRUE;
    type->is_signed = built_in->is_signed;
    type->is_char = built_in->is_char;
    type->packed_size = built_in->packed_size;
    return type;
}

/* Gathers all the cases of a tag into the first. NULL for the others. */
static ProcstartType *derive_union(const ProcstartType *owner, const PstMember *member) {
    for (const PstMember *other = owner->members; other < member; other++) {
        if (pst_members_share_selector(member, other))
            return NULL;
    }
    ProcstartType *type = derive(PST_TYPE_UNION, owner->size, NULL);
    type->selector = member->selector;
    type->fields = g_new(PstField, owner->n_members);
    for (const PstMember *arm = member; arm < owner->members + owner->n_members; arm++) {
        if (pst_members_share_selector(member, arm))
            type->fields[type->count++] = (PstField){.name = arm->name,
                                                     .offset = arm->offset,
                                                     .type = (ProcstartType *)arm->getter(),
                                                     .tag = arm->tag};
    }
    return type;
}

/* NULL for a member that makes no field. */
static ProcstartType *get_field_type(ProcstartType *owner, const PstMember *member) {
    if (member->form == PROCSTART_FORM_SKIP_ || member->form == PROCSTART_FORM_OPTIONAL_)
        return NULL;
    if (member->form == PROCSTART_FORM_TEXT_)
        return derive(PST_TYPE_TEXT, member->size, NULL);

    ProcstartType *target = (ProcstartType *)member->getter();
    if (member->is_deduced && target->kind == PST_TYPE_INTEGER &&
        !(target->is_char && member->rank > 0))
        target = derive_deduced_integer(target);
    switch (member->form) {
    case PROCSTART_FORM_POINTER_:
        return derive_pointer(target);
    case PROCSTART_FORM_REF_:
        return derive(PST_TYPE_REF, member->size, target);
    case PROCSTART_FORM_ARRAY_:
    case PROCSTART_FORM_BLOB_:
        return derive_array(owner, member, target);
    case PROCSTART_FORM_POINTERS_:
        return derive_array(owner, member, derive_pointer(target));
    case PROCSTART_FORM_FIXED_:
        return derive_fixed(member, target);
    case PROCSTART_FORM_GARRAY_:
        return derive(PST_TYPE_GARRAY, member->size, target);
    case PROCSTART_FORM_LIST_:
    case PROCSTART_FORM_SLIST_:
        return derive_container(PST_TYPE_LIST, member, target);
    case PROCSTART_FORM_PTR_ARRAY_:
        return derive_container(PST_TYPE_PTR_ARRAY, member, target);
    case PROCSTART_FORM_TABLE_:
        return derive_container(PST_TYPE_TABLE, member, target);
    case PROCSTART_FORM_CASE_:
        return derive_union(owner, member);
    default:
        return target;
    }
}

static void add_field(ProcstartType *owner, const PstMember *member, ProcstartType *type) {
    gboolean is_union = member->form == PROCSTART_FORM_CASE_;
    PstField *field = &owner->fields[owner->count++];
    field->type = type;
    field->name = is_union ? NULL : member->name;
    field->offset = is_union ? 0 : member->offset;
    field->key = is_union ? member->selector.name : member->name;
    field->key_size = strlen(field->key);
    for (gsize i = 0; i < owner->n_members; i++)
        field->is_optional |= makes_optional(&owner->members[i], member);
}

void pst_struct_build(ProcstartType *type) {
    for (gsize i = 0; i < type->n_members; i++) {
        if (!check_member(type, &type->members[i]))
            return;
    }
    if (!pst_struct_check_layout(type))
        return;

    type->fields = g_new0(PstField, type->n_members + 1);
    for (const PstMember *m = type->members; m < type->members + type->n_members; m++) {
        ProcstartType *field_type = get_field_type(type, m);
        if (field_type != NULL)
            add_field(type, m, field_type);
    }
}
