#include "node/gdb/value_layout.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/content_shape.h"
#include "node/backend/gpu.h"
#include "node/doctor/paths.h"
#include "node/gdb/bytes.h"
#include "node/gdb/expression.h"
#include "node/gdb/members.h"
#include "node/target/memory.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_TEXT_BYTES = 1 << 20,
    MAX_DEPTH = 16, // Of containers within containers, as along a linked list.
};

// What the description of a value shares with those of the containers in it.
typedef struct {
    RkInferior *inferior;
    GStringChunk *texts;
    GHashTable *targets; // The addresses that Fortran's scalars have led to.
    uint32_t n_containers, depth;
} Reading;

// The array whose elements a shape's axes count. Only Fortran needs it, to name a later element.
typedef struct {
    const char *expression;
    RkType type;
} Array;

// gdb prints enough digits to give the same number back.
static void read_literal(RkValueQuery *query, const char *expression, const RkType *type)
{
    RkShape *shape = query->shape;
    RkLeaf leaf = {"", type->kind, 0, sizeof shape->address, 1};
    shape->is_literal = true;
    shape->element_bytes = sizeof shape->address;
    if (type->form != RK_TYPE_NUMBER) {
        query->is_optimized_out = true;
        rk_query_fail(query, rk_omission(RK_OMIT_OPTIMIZED_OUT, NULL));
    } else if (type->kind == RK_LEAF_REAL) {
        const char *text = rk_query_ask(query, "output", expression);
        double value = g_ascii_strtod(text, NULL);
        float narrow = (float)value;
        uint32_t bytes = rk_query_size(query, expression);
        leaf.bytes = bytes == sizeof narrow ? sizeof narrow : sizeof value;
        memcpy(&shape->address, leaf.bytes == sizeof narrow ? (void *)&narrow : &value, leaf.bytes);
        if (strchr(text, '<')) {
            rk_query_fail(query, rk_omission(RK_OMIT_NO_VALUE, text));
        } else if (bytes > sizeof value) {
            rk_shape_omit(shape, rk_omission(RK_OMIT_EXTRA_DIGITS, NULL));
        }
    } else {
        shape->address = rk_query_integer(query, expression, type->kind == RK_LEAF_SIGNED);
    }
    rk_shape_add_leaf(shape, leaf);
}

// A page at a time, since the memory after a string's end may be unreadable.
static void read_text(RkValueQuery *query, uint64_t address, uint64_t limit, bool ends_at_nul)
{
    GString *text = g_string_new(NULL);
    char page[RK_PAGE_BYTES];
    for (size_t size = 0, length = 0; length == size && text->len < limit && !query->failure;) {
        uint64_t at = address + text->len;
        size = MIN(limit - text->len, sizeof page - at % sizeof page);
        if (!rk_inferior_read(query->inferior, query->shape->space, at, page, size)) {
            rk_query_fail(query,
                          (RkOmission){RK_OMIT_UNREADABLE_MEMORY, .address = at, .count = size});
            break;
        }
        length = ends_at_nul ? strnlen(page, size) : size;
        g_string_append_len(text, page, (gssize)length);
        if (text->len > MAX_TEXT_BYTES) {
            rk_query_fail(query, rk_omission(RK_OMIT_LONG_STRING, NULL));
        }
    }
    query->shape->is_text = true;
    query->shape->text = g_string_free_to_bytes(text);
}

// By libstdc++'s layout, since Clang leaves the members of std::string out of a program's debug
// information. The old ABI keeps the length three words before the characters.
static void read_std_string(RkValueQuery *query, const char *expression, const RkType *type)
{
    bool is_old = strstr(type->name, "std::basic_string<") != NULL;
    if (!is_old && !strstr(type->name, "std::__cxx11::")) {
        rk_query_fail(query, rk_omission(RK_OMIT_FOREIGN_STRING, NULL));
    }
    const char *length = rk_query_printf(
        query, is_old ? "(*(unsigned long **)&(%s))[-3]" : "((unsigned long *)&(%s))[1]",
        expression);
    read_text(query,
              rk_query_address(query, rk_query_printf(query, "**(char **)&(%s)", expression)),
              rk_query_integer(query, length, false), false);
}

static void find_strides(RkValueQuery *query, const char *array, RkType *type)
{
    const char *first = rk_query_element(query, array, type, 0);
    int64_t next = 1; // The offset of the second element along an axis.
    for (size_t i = 0; i < type->n_axes; next *= type->axes[i++].count) {
        if (type->axes[i].count > 1 && next > 0) {
            type->axes[i].stride =
                (int64_t)(rk_query_address(query, rk_query_element(query, array, type, next)) -
                          rk_query_address(query, first));
        }
        if (type->axes[i].stride > INT64_MAX >> 8) {
            rk_query_fail(query, rk_omission(RK_OMIT_BACKWARD_SECTION, NULL));
        }
    }
}

// Adds the axes of @expression and returns its first element, or NULL if it is no array.
static const char *peel(RkValueQuery *query, const char *expression, RkType *type)
{
    RkShape *shape = query->shape;
    if (type->form == RK_TYPE_STD_ARRAY) {
        return rk_query_std_member(query, expression, "_M_elems", "__elems_");
    }
    if (type->form == RK_TYPE_VECTOR && rk_shape_n_axes(shape) == 0) {
        const char *begin = rk_query_std_member(query, expression, "_M_impl._M_start", "__begin_"),
                   *end = rk_query_std_member(query, expression, "_M_impl._M_finish", "__end_");
        RkAxis axis = {
            rk_query_integer(query, rk_query_printf(query, "%s - %s", end, begin), true)};
        rk_shape_add_axis(shape, axis);
        return rk_query_printf(query, "*%s", begin);
    }
    if (type->form == RK_TYPE_CHARACTERS && rk_shape_n_axes(shape) == 0 && !shape->is_fortran &&
        type->axes[0].count > MAX_TEXT_BYTES) {
        type->form = RK_TYPE_ARRAY;
    }
    if (type->form != RK_TYPE_ARRAY) {
        return NULL;
    }
    if (shape->is_fortran) {
        find_strides(query, expression, type);
    }
    for (size_t i = 0; i < type->n_axes; i++) {
        rk_shape_add_axis(shape, type->axes[i]);
    }
    return rk_query_element(query, expression, type, 0);
}

// gdb would read all of `p[0]@n` just to tell its type, so the counts are taken apart here.
static const char *take_counts(RkValueQuery *query, const char *expression)
{
    g_autoptr(GRegex) regex = g_regex_new("^((?:[^@()]|(\\((?:[^()]|(?2))*\\)))+(?:@.*)?)@([^@]+)$",
                                          G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, expression, 0, &match)) {
        return expression;
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    RkAxis axis = {rk_query_integer(query, parts[3], true), query->shape->is_fortran};
    rk_shape_add_axis(query->shape, axis);
    return take_counts(query, rk_query_printf(query, "%s", parts[1]));
}

static void describe_element(RkValueQuery *query, const char *expression, const RkType *type)
{
    RkShape *shape = query->shape;
    query->element = expression;
    rk_members_describe(query, type);
    // A record's container of pointers is not read. Like a pointer, it is only noted as not
    // compared.
    if (rk_list_length(shape->leaves) == 0 && rk_list_length(shape->containers) == 0 &&
        (!shape->name || !shape->pointer)) {
        RkOmissionReason reason = type->form == RK_TYPE_UNBOUNDED ? RK_OMIT_UNALLOCATED_TYPE
                                  : strchr(type->name, '*')       ? RK_OMIT_POINTER_TYPE
                                                                  : RK_OMIT_TYPE;
        rk_query_fail(query, rk_omission(reason, type->name));
    }
}

static void describe_contents(RkValueQuery *query, const char *expression, const RkType *type)
{
    RkShape *shape = query->shape;
    bool is_scalar = rk_shape_n_axes(shape) == 0;
    bool may_be_bit_field =
        is_scalar && (type->kind == RK_LEAF_SIGNED || type->kind == RK_LEAF_UNSIGNED);
    if (is_scalar && type->form == RK_TYPE_STRING) {
        read_std_string(query, expression, type);
    } else if (is_scalar && type->form == RK_TYPE_C_STRING) {
        read_text(query, rk_query_address(query, rk_query_printf(query, "*(%s)", expression)),
                  UINT64_MAX, true);
    } else if (is_scalar && type->form == RK_TYPE_CHARACTERS) {
        shape->is_padded = true;
        read_text(query, rk_query_address(query, expression), rk_query_size(query, expression),
                  false);
    } else if (!may_be_bit_field && ((shape->address = rk_query_address(query, expression)) ||
                                     type->form == RK_TYPE_OTHER || type->form == RK_TYPE_POINTER ||
                                     type->form == RK_TYPE_UNBOUNDED)) {
        describe_element(query, expression, type);
    } else if (is_scalar) {
        read_literal(query, expression, type);
    } else {
        rk_query_fail(query, rk_omission(RK_OMIT_NULL_POINTER, NULL));
    }
    int64_t stride = shape->element_bytes;
    for (size_t i = rk_shape_n_axes(shape); i-- > 0;) {
        RkAxis *axis = rk_shape_axis(shape, i);
        axis->stride = axis->stride ? axis->stride : stride;
        stride = axis->stride * axis->count;
    }
}

static void check_axes(RkValueQuery *query)
{
    const RkShape *shape = query->shape;
    RK_FOREACH (const RkAxis, axis, shape->axes) {
        if (axis->count < 0 || rk_shape_count(shape) > INT64_MAX >> 20) {
            rk_query_fail(query, rk_omission(RK_OMIT_BAD_LENGTH, NULL));
        }
    }
    if (rk_shape_n_axes(shape) > RK_MAX_DIMENSIONS) {
        rk_query_fail(query, rk_omission(RK_OMIT_TOO_MANY_DIMENSIONS, NULL));
    }
}

// Returns what a Fortran component leads to; or NULL if that is nothing, or has been read already.
static const char *follow_scalar(Reading *reading, RkValueQuery *query, const char *expression)
{
    const char *target = rk_query_printf(query, "(*(%s))", expression);
    uint64_t address = rk_query_address(query, target);
    return address && g_hash_table_add(reading->targets, GSIZE_TO_POINTER(address)) ? target : NULL;
}

// Returns the whole object of which @expression may be a base, as its virtual table tells.
static const char *find_full_object(RkValueQuery *query, const char *expression)
{
    const char *pointer = rk_query_printf(query, "&(%s)", expression),
               *declared = rk_query_try(query, "with print object off -- output", pointer),
               *real = rk_query_try(query, "with print object on -- output", pointer);
    g_auto(GStrv) parts = g_regex_split_simple("^\\((?:const )?(.*) \\*[ a-z]*\\) 0x",
                                               real ? real : "", G_REGEX_RAW, 0);
    if (g_strcmp0(declared, real) == 0 || g_strv_length(parts) < 3) {
        return expression;
    }
    const char *full = rk_query_printf(
        query, strchr(parts[1], '(') ? "(*('%s' *)&(%s))" : "(*(%s *)&(%s))", parts[1], expression);
    if (!rk_query_address(query, full)) {
        rk_shape_omit(query->shape, rk_omission(RK_OMIT_DERIVED_PART, parts[1]));
        return expression;
    }
    return full;
}

static bool is_tensor(const RkType *type)
{
    return type->form == RK_TYPE_RECORD &&
           g_regex_match_simple("^(const )?(class )?at::Tensor(Base)?( &+)?$", type->name,
                                G_REGEX_RAW, 0);
}

// Its one member points to the description of its elements.
static void describe_tensor(RkValueQuery *query, const char *expression)
{
    uint64_t impl = rk_query_integer(
        query, rk_query_printf(query, "*(unsigned long *)&(%s)", expression), false);
    g_autoptr(RkContentListing) listing = rk_content_listing_of_tensor(query->inferior, impl);
    g_autoptr(RkShape) found = rk_content_shape_new(query->inferior, listing);
    RkShape empty = *query->shape;
    found->name = g_steal_pointer(&empty.name);
    *query->shape = *found;
    *found = empty;
}

static Array describe(Reading *reading, RkValueQuery *query, const char *expression)
{
    RkShape *shape = query->shape;
    expression = take_counts(query, expression);
    RkType type = rk_query_type(query, expression);
    if (is_tensor(&type) && rk_shape_n_axes(shape) == 0) {
        describe_tensor(query, expression);
        return (Array){expression, type};
    }
    const char *target =
        shape->name && type.is_fortran_scalar ? follow_scalar(reading, query, expression) : NULL;
    if (type.form == RK_TYPE_RECORD && !shape->is_fortran && !shape->name &&
        !rk_shape_n_axes(shape)) {
        target = find_full_object(query, expression);
    }
    if (target && target != expression) {
        type = rk_query_type(query, expression = target);
    }
    Array array = {expression, type};
    if (shape->name && (type.form == RK_TYPE_UNBOUNDED || type.is_fortran_scalar)) {
        rk_shape_add_axis(shape, (RkAxis){.lower = 1}); // It is not allocated.
        type.name = "";
    }
    for (const char *element; rk_shape_n_axes(shape) < RK_MAX_DIMENSIONS && !query->failure &&
                              rk_shape_count(shape) > 0 &&
                              (element = peel(query, expression, &type));) {
        expression = element;
        type = rk_shape_count(shape) > 0 ? rk_query_type(query, expression) : (RkType){.name = ""};
    }
    shape->type = type.name;
    shape->space = type.space;
    shape->pid = type.space ? 0 : shape->pid;
    check_axes(query);
    if (rk_shape_count(shape) > 0 && !query->failure) {
        describe_contents(query, expression, &type);
    }
    return array;
}

static RkShape *read_shape(Reading *reading, const char *expression, const char *name,
                           RkOmission **refusal);

// Returns the element at the offset @index, or NULL if it has no expression.
static const char *name_element(RkValueQuery *query, const Array *array, const char *first,
                                int64_t index)
{
    if (index == 0) {
        return first;
    }
    if (!query->shape->is_fortran) {
        return rk_query_printf(query, "(&(%s))[%" PRId64 "]", first, index);
    }
    return array->type.n_axes == rk_shape_n_axes(query->shape)
               ? rk_query_element(query, array->expression, &array->type, index)
               : NULL;
}

static void read_containers(Reading *reading, RkValueQuery *query, const Array *array)
{
    RkShape *shape = query->shape;
    const char *first = query->element;
    RkAxis axes[RK_MAX_DIMENSIONS] = {0};
    for (size_t i = 0; i < rk_shape_n_axes(shape); i++) {
        axes[i] = *rk_shape_axis(shape, i);
    }
    for (int64_t i = 0; rk_list_length(shape->containers) > 0 && i < rk_shape_count(shape); i++) {
        const char *subscripts = rk_query_subscripts(query, axes, rk_shape_n_axes(shape), i);
        query->element = name_element(query, array, first, i);
        RK_FOREACH (const RkContainer, container, shape->containers) {
            const char *name = rk_query_printf(query, "%s%s", subscripts, container->name);
            if (!query->element || reading->n_containers >= RK_MAX_CONTAINERS) {
                rk_shape_omit(shape,
                              (RkOmission){RK_OMIT_CONTAINER_LIMIT, .count = reading->n_containers,
                                           .name = (char *)name});
                return;
            }
            reading->n_containers++;
            RkShape *part =
                read_shape(reading, rk_query_expand(query, container->expression), name, NULL);
            part->element = i;
            rk_shape_add_part(shape, part);
        }
    }
}

static RkShape *new_shape(const RkInferior *inferior, const char *name)
{
    RkShape *shape = rk_shape_new();
    shape->name = g_strdup(name);
    shape->is_fortran = rk_path_is_fortran(inferior->place.file);
    shape->pid =
        inferior->instance->has_cores || rk_gpu_has_focus(inferior) ? 0 : inferior->shown_pid;
    return shape;
}

// With a @name and no @refusal, it reads a container within another value, and never fails.
static RkShape *read_shape(Reading *reading, const char *expression, const char *name,
                           RkOmission **refusal)
{
    g_autoptr(RkShape) shape = new_shape(reading->inferior, name);
    RkValueQuery query = {reading->inferior, shape, reading->texts};
    if (reading->depth > MAX_DEPTH) {
        rk_query_fail(&query, rk_omission(RK_OMIT_TOO_DEEP, NULL));
    }
    Array array = describe(reading, &query, expression);
    if (!query.failure) {
        reading->depth++;
        read_containers(reading, &query, &array);
        reading->depth--;
        rk_shape_truncate(shape, rk_list_length(shape->leaves), 0);
        return g_steal_pointer(&shape);
    }
    if (refusal && !query.is_optimized_out) {
        *refusal = query.failure;
        return NULL;
    }
    g_autoptr(RkOmission) failure = query.failure;
    RkShape *unreadable = new_shape(reading->inferior, name);
    unreadable->is_unreadable = true;
    rk_shape_omit(unreadable,
                  query.is_optimized_out ? rk_omission(RK_OMIT_OPTIMIZED_OUT, NULL) : *failure);
    return unreadable;
}

static RkShape *describe_array(const RkInferior *inferior, const RkArray *array)
{
    RkShape *shape = new_shape(inferior, NULL);
    RkNumberType type = array->type;
    RkLeafKind kind = rk_number_type_is_real(type)      ? RK_LEAF_REAL
                      : type.kind == RK_NUMBER_UNSIGNED ? RK_LEAF_UNSIGNED
                                                        : RK_LEAF_SIGNED;
    const char *name = type.is_complex ? "complex" : kind == RK_LEAF_REAL ? "real" : "integer";
    shape->type =
        shape->is_fortran ? rk_text_intern_printf("%s(kind=%u)", name, type.bytes)
        : kind != RK_LEAF_REAL
            ? rk_text_intern_printf("%sint%u_t", kind == RK_LEAF_SIGNED ? "" : "u", 8 * type.bytes)
            : rk_text_intern_printf("%s%s", type.is_complex ? "complex " : "",
                                    type.bytes == sizeof(float)    ? "float"
                                    : type.bytes == sizeof(double) ? "double"
                                                                   : "long double");
    shape->address = array->address;
    shape->space = array->space;
    shape->pid = array->space ? 0 : shape->pid;
    shape->element_bytes = type.bytes << type.is_complex;
    for (size_t i = 0; i < array->n_axes; i++) {
        RkAxis axis = array->axes[shape->is_fortran ? i : array->n_axes - 1 - i];
        rk_shape_add_axis(shape, (RkAxis){axis.count, shape->is_fortran,
                                          axis.stride ? axis.stride : shape->element_bytes});
    }
    rk_shape_add_leaf(shape, (RkLeaf){"", kind, 0, type.bytes, 1 + type.is_complex});
    return shape;
}

static RkShape *read_selection(const RkInferior *inferior, const RkArray *array,
                               RkOmission **refusal)
{
    RkOmission cause = {RK_OMIT_TYPE, array->type.kind == RK_NUMBER_QUAD ? "real(kind=16)" : NULL};
    for (size_t i = 0; i < array->n_axes; i++) {
        cause.reason = array->axes[i].stride < 0 ? RK_OMIT_BACKWARD_SECTION : cause.reason;
    }
    if (cause.subject || cause.reason != RK_OMIT_TYPE) {
        *refusal = rk_schema_copy(&rk_omission_schema, &cause);
        return NULL;
    }
    return describe_array(inferior, array);
}

RkShape *rk_shape_read(RkInferior *inferior, const char *expression, RkOmission **refusal)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(RK_PAGE_BYTES);
    g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);
    g_autoptr(GError) error = NULL;
    RkArray array;
    if (rk_expression_locate_selection(inferior, expression, &array, &error)) {
        return read_selection(inferior, &array, refusal);
    }
    g_autofree char *own =
        error ? NULL : rk_expression_prepare(&(RkExpressionUse){inferior}, expression, &error);
    if (!own) {
        RkOmission cause = rk_omission(RK_OMIT_DEBUGGER_ERROR, error->message);
        *refusal = rk_schema_copy(&rk_omission_schema, &cause);
        return NULL;
    }
    return read_shape(&(Reading){inferior, texts, targets}, own, NULL, refusal);
}
