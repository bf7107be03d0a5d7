#include "node/gdb/members.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/gdb/inferior_commands.h"

#include <string.h>

enum {
    MAX_LEAVES = 4096,
};

typedef struct {
    const char *expression; // For gdb.
    const char *name;       // For people, such as ".position.x".
    bool is_in_union;
} Member;

typedef struct {
    Member self;
    const char *declaration; // What ptype prints; NULL for a base class that gdb cannot name.
} Record;

static void add_member(RkValueQuery *query, Member member, const RkType *type);

static void omit(RkValueQuery *query, Member member, RkOmissionReason reason)
{
    rk_shape_omit(query->shape, (RkOmission){reason, .name = (char *)member.name});
}

static void omit_type(RkValueQuery *query, Member member, const char *type_name)
{
    rk_shape_omit(query->shape, (RkOmission){RK_OMIT_MEMBER_TYPE, (char *)type_name,
                                             .name = (char *)member.name});
}

static void add_any_member(RkValueQuery *query, Member member)
{
    RkType type = rk_query_type(query, member.expression);
    add_member(query, member, &type);
}

// gdb gives a bit field the address and size of a whole number. Only `ptype/o` tells its bits.
static bool add_bit_field(RkValueQuery *query, const Record *record, Member member, const char *own)
{
    RkBitField field;
    if (!record->declaration ||
        !strstr(record->declaration, rk_query_printf(query, " %s : ", own))) {
        return false;
    }
    const char *layout = rk_query_try(query, "ptype/ormt", record->self.expression);
    if (layout && rk_type_find_member(layout, own, &field) && field.n_bits == 0) {
        return false; // The bit field of that name is in a nested record.
    }
    RkType type = rk_query_type(query, member.expression);
    uint64_t offset = rk_query_address(query, record->self.expression) - query->shape->address;
    if (!layout || !rk_type_find_member(layout, own, &field) || type.form != RK_TYPE_NUMBER ||
        offset >= query->shape->element_bytes) {
        omit(query, member, RK_OMIT_UNPLACED_BIT_FIELD);
        return true;
    }
    uint32_t first_bit = field.first_bit % 8;
    rk_shape_add_leaf(query->shape,
                      (RkLeaf){member.name, type.kind, offset + field.first_bit / 8,
                               (first_bit + field.n_bits + 7) / 8, 1, first_bit, field.n_bits});
    return true;
}

static bool is_static(RkValueQuery *query, const Record *record, const char *own)
{
    g_autofree char *name = g_regex_escape_string(own, -1);
    return record->declaration &&
           g_regex_match_simple(rk_query_printf(query, "^    static .*[ *&]%s(\\[.*)?;$", name),
                                record->declaration, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static void add_children(RkValueQuery *query, const Record *record, const char *variable,
                         bool may_have_bases);

// The cast reaches members that the derived class hides, and shows a base that is a container.
static void add_base(RkValueQuery *query, const Record *record, const json_t *child)
{
    const char *name = rk_mi_text(child, "type");
    // gdb takes "(anonymous namespace)" only in quotes, and a short name only without.
    const char *quoted = rk_query_printf(query, strchr(name, '(') ? "'%s'" : "%s", name);
    Member base = record->self;
    base.expression = rk_query_printf(query, "*(%s *)&(%s)", quoted, base.expression);
    bool is_standard = g_str_has_prefix(name, "std::");
    if (!query->shape->space && rk_query_try(query, "whatis", base.expression)) {
        RkType type = rk_query_type(query, base.expression);
        // An allocator, or a trait, has no data.
        if (!is_standard || type.form != RK_TYPE_OTHER ||
            rk_query_size(query, base.expression) > 1) {
            add_member(query, base, &type);
        }
    } else if (is_standard) {
        omit_type(query, base, name);
    } else {
        add_children(query, &(Record){record->self, rk_query_try(query, "ptype/rmt", quoted)},
                     rk_mi_text(child, "name"), true);
    }
}

static void add_field(RkValueQuery *query, const Record *record, const char *own)
{
    const char *joint = query->shape->is_fortran ? "%" : ".";
    Member member = {rk_query_printf(query, "(%s)%s%s", record->self.expression, joint, own),
                     rk_query_printf(query, "%s%s%s", record->self.name, joint, own),
                     record->self.is_in_union};
    if (!g_str_has_prefix(own, "_vptr") && !is_static(query, record, own) &&
        !add_bit_field(query, record, member, own)) {
        add_any_member(query, member);
    }
}

// gdb lists C++'s base classes, access sections and unnamed members as children too.
static void add_children(RkValueQuery *query, const Record *record, const char *variable,
                         bool may_have_bases)
{
    // A pretty-printer would list children of its own in place of the members.
    rk_gdb_send(rk_gdb_of(query->inferior), NULL, NULL, "-var-set-visualizer \"%s\" None",
                variable);
    g_autoptr(json_t) result =
        rk_inferior_ask(query->inferior, "-var-list-children \"%s\"", variable);
    if (!json_object_get(result, "numchild")) {
        omit(query, record->self, RK_OMIT_UNLISTED_MEMBERS);
    }
    const json_t *children = json_object_get(result, "children");
    for (size_t i = 0; i < json_array_size(children); i++) {
        const json_t *child = json_array_get(children, i);
        const char *own = rk_mi_text(child, "exp"), *type = rk_mi_text(child, "type");
        if (own && (!type || *own == '<')) {
            Record same = *record;
            same.self.is_in_union |= g_str_equal(own, "<anonymous union>");
            add_children(query, &same, rk_mi_text(child, "name"), false);
        } else if (own && may_have_bases && g_str_equal(own, type)) {
            add_base(query, record, child);
        } else if (own) {
            add_field(query, record, own);
        }
    }
}

static void add_record(RkValueQuery *query, Member member, const RkType *type)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autofree char *quoted = rk_mi_quote(rk_query_expand(query, member.expression));
    const RkMiCall *call = rk_inferior_send(query->inferior, batch, "-var-create",
                                            rk_query_printf(query, "- * %s", quoted));
    rk_mi_batch_await(batch);
    if (call->error) {
        rk_query_fail(query, rk_omission(RK_OMIT_DEBUGGER_ERROR, call->error));
        return;
    }
    member.is_in_union |= type->is_union;
    Record record = {member, rk_query_ask(query, "ptype/rmt", member.expression)};
    add_children(query, &record, rk_mi_text(call->result, "name"), type->has_bases);
    rk_gdb_send(call->gdb, NULL, NULL, "-var-delete %s", rk_mi_text(call->result, "name"));
}

// Repeats the leaves from @first on, which are those of an inner array's first element.
static void repeat_leaves(RkValueQuery *query, size_t first, Member array, uint32_t count,
                          uint32_t bytes)
{
    RkShape *shape = query->shape;
    size_t n_own = rk_list_length(shape->leaves) - first;
    if (n_own == 0) {
        return;
    }
    RkLeaf *only = shape->leaves->pdata[first];
    if (n_own == 1 && only->bytes * only->count == bytes && g_str_equal(only->name, array.name)) {
        only->count *= count;
        return;
    }
    if (shape->leaves->len + (uint64_t)count * n_own > MAX_LEAVES) {
        omit(query, array, RK_OMIT_TOO_MANY_MEMBERS);
        count = 0;
    }
    g_autofree RkLeaf *own = g_new(RkLeaf, n_own);
    for (size_t j = 0; j < n_own; j++) {
        own[j] = *(RkLeaf *)shape->leaves->pdata[first + j];
    }
    rk_shape_truncate(shape, first, rk_list_length(shape->containers));
    for (uint32_t i = 0; i < count; i++) {
        for (size_t j = 0; j < n_own; j++) {
            RkLeaf leaf = own[j];
            leaf.name =
                rk_query_printf(query, "%s[%u]%s", array.name, i, leaf.name + strlen(array.name));
            leaf.offset += i * bytes;
            rk_shape_add_leaf(shape, leaf);
        }
    }
}

// Each container needs an expression of its own, so the first element cannot stand for the rest.
static void add_each_element(RkValueQuery *query, Member array, const RkType *type, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        Member element = {rk_query_element(query, array.expression, type, i),
                          rk_query_printf(query, "%s%s", array.name,
                                          rk_query_subscripts(query, type->axes, type->n_axes, i)),
                          array.is_in_union};
        if (rk_list_length(query->shape->containers) >= RK_MAX_CONTAINERS) {
            omit(query, array, RK_OMIT_TOO_MANY_CONTAINERS);
            return;
        }
        add_any_member(query, element);
    }
}

static void add_array(RkValueQuery *query, Member array, const RkType *type, uint32_t element_bytes)
{
    RkShape *shape = query->shape;
    uint32_t count = element_bytes ? rk_query_size(query, array.expression) / element_bytes : 0;
    size_t n_leaves = rk_list_length(shape->leaves),
           n_containers = rk_list_length(shape->containers);
    Member first = array;
    first.expression = rk_query_element(query, array.expression, type, 0);
    add_any_member(query, first);
    if (rk_list_length(shape->containers) == n_containers) {
        repeat_leaves(query, n_leaves, array, count, element_bytes);
        return;
    }
    rk_shape_truncate(shape, n_leaves, n_containers);
    add_each_element(query, array, type, count);
}

static void add_container(RkValueQuery *query, Member member)
{
    if (member.is_in_union) {
        omit(query, member, RK_OMIT_CONTAINER_IN_UNION);
        return;
    }
    rk_shape_add_container(query->shape,
                           (RkContainer){(char *)member.name, (char *)member.expression});
}

static void note_pointer(RkShape *shape, Member member)
{
    shape->pointer = shape->pointer ? shape->pointer : rk_text_intern(member.name);
}

static void add_stored_member(RkValueQuery *query, Member member, const RkType *type)
{
    RkShape *shape = query->shape;
    const char *first = type->form == RK_TYPE_ARRAY
                            ? rk_query_element(query, member.expression, type, 0)
                            : member.expression;
    uint64_t offset = rk_query_address(query, first) - shape->address;
    if (offset >= shape->element_bytes) {
        if (shape->is_fortran && type->form == RK_TYPE_ARRAY) {
            note_pointer(shape, member);
        } else {
            omit(query, member, RK_OMIT_UNPLACED_MEMBER);
        }
        return;
    }
    uint32_t bytes = rk_query_size(query, first);
    if (type->form == RK_TYPE_RECORD) {
        add_record(query, member, type);
    } else if (type->form == RK_TYPE_ARRAY) {
        add_array(query, member, type, bytes);
    } else if (type->form == RK_TYPE_COMPLEX) {
        for (uint32_t part = 0; part < 2; part++) {
            rk_shape_add_leaf(
                query->shape,
                (RkLeaf){rk_query_printf(query, "%s.%s", member.name, part ? "im" : "re"),
                         type->kind, offset + part * bytes / 2, bytes / 2, 1});
        }
    } else {
        rk_shape_add_leaf(query->shape, (RkLeaf){member.name, type->kind, offset, bytes, 1});
    }
}

static void add_member(RkValueQuery *query, Member member, const RkType *type)
{
    bool is_element = g_str_equal(member.expression, RK_ELEMENT);
    bool is_unassociated = type->form == RK_TYPE_UNBOUNDED && !type->is_allocatable;
    if (query->failure) {
        return;
    }
    bool is_held_apart = (type->is_allocatable || type->is_fortran_scalar) && !is_element;
    if ((type->form == RK_TYPE_POINTER && !is_held_apart) || type->form == RK_TYPE_C_STRING ||
        (!is_element && (type->is_reference || is_unassociated))) {
        note_pointer(query->shape, member);
    } else if (type->form == RK_TYPE_VECTOR || type->form == RK_TYPE_STRING || is_held_apart) {
        add_container(query, member);
    } else if (type->form == RK_TYPE_INCOMPLETE) {
        omit(query, member, RK_OMIT_INCOMPLETE_TYPE);
    } else if (type->form == RK_TYPE_OTHER || type->form == RK_TYPE_UNBOUNDED ||
               (type->form == RK_TYPE_ARRAY && type->axes[0].count == 0)) {
        omit_type(query, member, type->name);
    } else if (type->form == RK_TYPE_STD_ARRAY) {
        member.expression = rk_query_std_member(query, member.expression, "_M_elems", "__elems_");
        add_any_member(query, member);
    } else {
        add_stored_member(query, member, type);
    }
}

static void copy_members(const RkShape *from, RkShape *to)
{
    to->element_bytes = from->element_bytes;
    to->pointer = from->pointer;
    RK_FOREACH (const RkLeaf, leaf, from->leaves) {
        rk_shape_add_leaf(to, *leaf);
    }
    RK_FOREACH (const RkContainer, container, from->containers) {
        rk_shape_add_container(to, *container);
    }
    RK_FOREACH (const RkOmission, omission, from->omissions) {
        rk_shape_omit(to, *omission);
    }
}

void rk_members_describe(RkValueQuery *query, const RkType *type)
{
    // Describing a record takes many commands, and types do not change, so the result is cached.
    static const RkPoolCache by_type = {g_str_hash, g_str_equal, g_free,
                                        (GDestroyNotify)rk_shape_free};
    RkShape *shape = query->shape;
    GHashTable *known = rk_pool_cache(query->inferior->pool, &by_type);
    const char *key = rk_query_printf(query, "%s %s %s", query->inferior->instance->program,
                                      query->inferior->place.file, type->printed);
    RkShape *model = g_hash_table_lookup(known, key);
    if (model) {
        copy_members(model, shape);
        return;
    }
    shape->element_bytes = rk_query_size(query, RK_ELEMENT);
    add_member(query, (Member){RK_ELEMENT, ""}, type);
    if (!query->failure) {
        copy_members(shape, model = rk_shape_new());
        g_hash_table_insert(known, g_strdup(key), model);
    }
}
