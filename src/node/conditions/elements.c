#include "node/conditions/elements.h"

#include "common/base/text.h"
#include "node/conditions/die_search.h"
#include "node/symbols/scope.h"

#include <dwarf.h>

typedef struct {
    Dwarf_Die ranges[RK_MAX_SUBSCRIPTS];
    size_t count;
} Dimensions;

static Dimensions list_dimensions(Dwarf_Die *array)
{
    Dimensions all = {0};
    Dwarf_Die die;
    for (int more = dwarf_child(array, &die); more == 0 && all.count < RK_MAX_SUBSCRIPTS;
         more = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_subrange_type) {
            all.ranges[all.count++] = die;
        }
    }
    return all;
}

static const RkFormula *multiply(RkSite *site, const RkFormula *a, const RkFormula *b)
{
    return a && b ? rk_formula_binary(site->formulas, RK_OP_MULTIPLY, a, b) : NULL;
}

static const RkFormula *compute_lower_bound(RkSite *site, Dwarf_Die *range, const RkFormula *object)
{
    return dwarf_hasattr(range, DW_AT_lower_bound)
               ? rk_storage_compute(site, range, DW_AT_lower_bound, object)
               : rk_formula_constant(site->formulas, site->is_fortran);
}

static const RkFormula *count_between(RkSite *site, const RkFormula *lower, const RkFormula *upper)
{
    return rk_formula_offset(site->formulas,
                             rk_formula_binary(site->formulas, RK_OP_SUBTRACT, upper, lower), 1);
}

static const RkFormula *compute_extent(RkSite *site, Dwarf_Die *range, const RkFormula *object)
{
    if (dwarf_hasattr(range, DW_AT_count)) {
        return rk_storage_compute(site, range, DW_AT_count, object);
    }
    const RkFormula *lower = compute_lower_bound(site, range, object),
                    *upper = rk_storage_compute(site, range, DW_AT_upper_bound, object);
    return lower && upper ? count_between(site, lower, upper) : NULL;
}

// Returns the bytes in an object of @type, or for an array in what @n_indexed subscripts select.
static const RkFormula *compute_size(RkSite *site, Dwarf_Die type, size_t n_indexed)
{
    uint64_t size = sizeof(uint64_t); // Clang gives a pointer no size.
    Dwarf_Die element;
    if (!type.addr ||
        (dwarf_hasattr(&type, DW_AT_declaration) && !rk_die_find_definition(site, &type))) {
        return NULL;
    }
    if (dwarf_tag(&type) != DW_TAG_array_type) {
        return rk_scope_read_constant(&type, DW_AT_byte_size, &size) ||
                       dwarf_tag(&type) == DW_TAG_pointer_type
                   ? rk_formula_constant(site->formulas, size)
                   : NULL;
    }
    const RkFormula *bytes =
        rk_scope_find_type(&type, &element) ? compute_size(site, element, 0) : NULL;
    Dimensions dimensions = list_dimensions(&type);
    for (size_t i = n_indexed; i < dimensions.count; i++) {
        bytes = multiply(site, bytes, compute_extent(site, &dimensions.ranges[i], NULL));
    }
    return bytes;
}

RkTerm rk_element_advance(RkSite *site, const RkTerm *pointer, const RkTerm *index)
{
    if (pointer->kind != RK_TERM_POINTER || index->kind != RK_TERM_INTEGER) {
        return rk_term_refuse(index->kind == RK_TERM_UNKNOWN ? index : pointer);
    }
    const RkFormula *offset = multiply(site, index->value, compute_size(site, pointer->type, 0));
    return offset ? (RkTerm){RK_TERM_POINTER,
                             .value = rk_formula_binary(site->formulas, RK_OP_ADD, pointer->value,
                                                        offset),
                             .size = pointer->size, .type = pointer->type}
                  : rk_term_unknown(RK_TRAP_TYPE);
}

RkTerm rk_element_subtract(RkSite *site, const RkTerm *pointer, const RkTerm *other)
{
    RkFormulas *all = site->formulas;
    const RkFormula *size = compute_size(site, pointer->type, 0);
    if (other->kind != RK_TERM_POINTER) {
        RkTerm back = *other;
        back.value =
            rk_formula_binary(all, RK_OP_SUBTRACT, rk_formula_constant(all, 0), back.value);
        return rk_element_advance(site, pointer, &back);
    }
    // gdb refuses pointers to things of different sizes.
    const RkFormula *other_size = compute_size(site, other->type, 0);
    if (pointer->kind != RK_TERM_POINTER || !size || !other_size) {
        return rk_term_unknown(RK_TRAP_TYPE);
    }
    size = rk_formula_require(all, rk_formula_binary(all, RK_OP_EQUAL, size, other_size), size);
    return (RkTerm){RK_TERM_INTEGER, .size = sizeof(int64_t), .is_signed = true,
                    .value = rk_formula_binary(
                        all, RK_OP_DIVIDE,
                        rk_formula_binary(all, RK_OP_SUBTRACT, pointer->value, other->value),
                        size)};
}

static bool is_instance_of(const RkTerm *term, const char *prefix)
{
    Dwarf_Die type = term->type;
    const char *name = term->kind == RK_TERM_OBJECT ? dwarf_diename(&type) : NULL;
    return name && g_str_has_prefix(name, prefix);
}

// Returns one end of a std::vector, by the names in libstdc++ or in libc++.
static RkTerm select_end(RkSite *site, const RkTerm *vector, const char *gnu, const char *llvm)
{
    RkTerm inner = rk_term_select_member(site, vector, "_M_impl");
    RkTerm end = inner.kind == RK_TERM_OBJECT ? rk_term_select_member(site, &inner, gnu)
                                              : rk_term_select_member(site, vector, llvm);
    return end.kind == RK_TERM_POINTER && !is_instance_of(vector, "vector<bool")
               ? end
               : rk_term_unknown(RK_TRAP_TYPE);
}

static bool find_first_argument(Dwarf_Die instance, Dwarf_Die *type)
{
    Dwarf_Die die;
    for (int more = dwarf_child(&instance, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) == DW_TAG_template_type_parameter) {
            return rk_scope_find_type(&die, type);
        }
    }
    return false;
}

RkTerm rk_element_unwrap(RkSite *site, const RkTerm *term)
{
    if (is_instance_of(term, "shared_ptr<")) {
        RkTerm gnu = rk_term_select_member(site, term, "_M_ptr");
        return gnu.kind == RK_TERM_POINTER ? gnu : rk_term_select_member(site, term, "__ptr_");
    }
    // With the default deleter, a unique_ptr holds nothing but the pointer.
    RkTerm pointer = {RK_TERM_POINTER, .size = sizeof(uint64_t), .type = term->type};
    if (!is_instance_of(term, "unique_ptr<") ||
        !g_pattern_match_simple("unique_ptr<*, std::*default_delete<*",
                                dwarf_diename(&pointer.type)) ||
        dwarf_bytesize(&pointer.type) != pointer.size ||
        !find_first_argument(term->type, &pointer.type)) {
        return *term;
    }
    // Clang gives the argument of unique_ptr<T[]> with its brackets.
    if (dwarf_tag(&pointer.type) == DW_TAG_array_type &&
        (list_dimensions(&pointer.type).count != 1 || compute_size(site, pointer.type, 0) ||
         !rk_scope_find_type(&pointer.type, &pointer.type))) {
        return *term;
    }
    pointer.value = rk_storage_read(site, &term->storage, pointer.size, false);
    return pointer.value ? pointer : rk_term_unknown(RK_TRAP_OPTIMISED_OUT);
}

RkTerm rk_element_call(RkSite *site, const RkTerm *object, const char *method)
{
    RkTerm pointer = rk_element_unwrap(site, object);
    if (g_str_equal(method, "get") && object->kind == RK_TERM_OBJECT &&
        pointer.kind == RK_TERM_POINTER) {
        return pointer;
    }
    if (!is_instance_of(object, "vector<") || !rk_text_matches(method, "size empty front back")) {
        return rk_term_unknown(RK_TRAP_CALL);
    }
    RkFormulas *all = site->formulas;
    RkTerm start = select_end(site, object, "_M_start", "__begin_"),
           end = select_end(site, object, "_M_finish", "__end_");
    RkTerm count = end.kind == RK_TERM_POINTER && start.kind == RK_TERM_POINTER
                       ? rk_element_subtract(site, &end, &start)
                       : (RkTerm){0};
    if (count.kind != RK_TERM_INTEGER) {
        return rk_term_unknown(RK_TRAP_CALL);
    }
    count.is_signed = false;
    if (g_str_equal(method, "size")) {
        return count;
    }
    if (g_str_equal(method, "empty")) {
        return (RkTerm){RK_TERM_INTEGER, .value = rk_formula_not(all, count.value), .size = 1,
                        .is_logical = true};
    }
    count.value =
        rk_formula_require(all, count.value,
                           g_str_equal(method, "front") ? rk_formula_constant(all, 0)
                                                        : rk_formula_offset(all, count.value, -1));
    return rk_element_of_c(site, &start, &count);
}

static RkTerm index_c_array(RkSite *site, const RkTerm *array, const RkFormula *index)
{
    RkTerm element = *array;
    const RkFormula *offset =
        multiply(site, index, compute_size(site, array->type, ++element.n_indexed));
    if (!offset || (!array->storage.address && offset->op != RK_OP_CONSTANT)) {
        return rk_term_unknown(RK_TRAP_OPTIMISED_OUT);
    }
    element.storage = array->storage.address
                          ? (RkStorage){rk_formula_binary(site->formulas, RK_OP_ADD,
                                                          array->storage.address, offset)}
                          : rk_storage_skip(site, &array->storage, offset->number);
    return element.n_indexed < list_dimensions(&element.type).count
               ? element
               : rk_term_from_storage(site, &element.type, element.storage);
}

RkTerm rk_element_of_c(RkSite *site, const RkTerm *base, const RkTerm *index)
{
    RkTerm sequence = rk_element_unwrap(site, base);
    if (is_instance_of(base, "vector<")) {
        sequence = select_end(site, base, "_M_start", "__begin_");
    } else if (is_instance_of(base, "array<")) {
        sequence = rk_term_select_member(site, base, "_M_elems");
        if (sequence.kind == RK_TERM_UNKNOWN) {
            sequence = rk_term_select_member(site, base, "__elems_");
        }
    }
    if (sequence.kind == RK_TERM_OBJECT && index->kind == RK_TERM_INTEGER) {
        return dwarf_tag(&sequence.type) == DW_TAG_array_type
                   ? index_c_array(site, &sequence, index->value)
                   : rk_term_unknown(RK_TRAP_CALL);
    }
    RkTerm pointer = rk_element_advance(site, &sequence, index);
    return rk_term_dereference(site, &pointer);
}

// Returns where the elements are, which a descriptor at @object may say.
static const RkFormula *locate_data(RkSite *site, Dwarf_Die *array, const RkFormula *object)
{
    const RkFormula *data = dwarf_hasattr(array, DW_AT_data_location)
                                ? rk_storage_compute(site, array, DW_AT_data_location, object)
                                : object;
    static const unsigned states[] = {DW_AT_allocated, DW_AT_associated};
    for (size_t i = 0; data && i < G_N_ELEMENTS(states); i++) {
        if (dwarf_hasattr(array, states[i])) {
            const RkFormula *state = rk_storage_compute(site, array, states[i], object);
            data = state ? rk_formula_require(site->formulas, state, data) : NULL;
        }
    }
    return data;
}

static const RkFormula *require_bounds(RkSite *site, const RkFormula *position,
                                       const RkFormula *extent)
{
    RkFormulas *all = site->formulas;
    const RkFormula *undecided = rk_formula_undecided(all),
                    *is_below =
                        rk_formula_binary(all, RK_OP_LESS, position, rk_formula_constant(all, 0));
    // Without a sign, one comparison tests both ends.
    return extent ? rk_formula_require(
                        all, rk_formula(all, (RkFormula){RK_OP_LESS, .a = position, .b = extent}),
                        position)
                  : rk_formula_select(all, is_below, undecided, position);
}

RkTerm rk_element_of_fortran(RkSite *site, const RkTerm *array, const RkTerm *indices, size_t count)
{
    RkFormulas *all = site->formulas;
    RkTerm whole = array->kind == RK_TERM_POINTER ? rk_term_dereference(site, array) : *array;
    Dwarf_Die element;
    if (whole.kind != RK_TERM_OBJECT || dwarf_tag(&whole.type) != DW_TAG_array_type ||
        !rk_scope_find_type(&whole.type, &element)) {
        return rk_term_refuse(&whole);
    }
    Dimensions dimensions = list_dimensions(&whole.type);
    const RkFormula *object = whole.storage.address, *stride = compute_size(site, element, 0),
                    *address = locate_data(site, &whole.type, object);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die *range = &dimensions.ranges[i];
        if (count != dimensions.count || indices[i].kind != RK_TERM_INTEGER) {
            return rk_term_refuse(&indices[i]);
        }
        if (dwarf_hasattr(range, DW_AT_byte_stride)) {
            stride = rk_storage_compute(site, range, DW_AT_byte_stride, object);
        }
        const RkFormula *lower = compute_lower_bound(site, range, object),
                        *extent = compute_extent(site, range, object);
        if (!address || !stride || !lower) {
            return rk_term_unknown(RK_TRAP_OPTIMISED_OUT);
        }
        const RkFormula *position = require_bounds(
            site, rk_formula_binary(all, RK_OP_SUBTRACT, indices[i].value, lower), extent);
        address = rk_formula_binary(all, RK_OP_ADD, multiply(site, position, stride), address);
        stride = multiply(site, stride, extent);
    }
    return rk_term_from_storage(site, &whole.type, (RkStorage){address});
}

RkTerm rk_element_within(RkSite *site, const RkTerm *pointer, const RkTerm *bounds,
                         const RkTerm *indices, size_t count)
{
    RkFormulas *all = site->formulas;
    RkTerm whole = rk_term_dereference(site, pointer);
    Dwarf_Die element;
    if (whole.kind != RK_TERM_OBJECT || list_dimensions(&whole.type).count != count ||
        !rk_scope_find_type(&whole.type, &element)) {
        return rk_term_refuse(&whole);
    }
    const RkFormula *address = whole.storage.address, *stride = compute_size(site, element, 0);
    for (size_t i = 0; i < count; i++) {
        const RkTerm *lower = &bounds[2 * i], *upper = lower + 1;
        if (indices[i].kind != RK_TERM_INTEGER) {
            return rk_term_refuse(&indices[i]);
        }
        if (!stride || lower->kind != RK_TERM_INTEGER) {
            return rk_term_unknown(RK_TRAP_OPTIMISED_OUT);
        }
        const RkFormula *extent = upper->kind == RK_TERM_INTEGER
                                      ? count_between(site, lower->value, upper->value)
                                      : NULL,
                        *position = require_bounds(
                            site,
                            rk_formula_binary(all, RK_OP_SUBTRACT, indices[i].value, lower->value),
                            extent);
        address = rk_formula_binary(all, RK_OP_ADD, multiply(site, position, stride), address);
        stride = multiply(site, stride, extent);
    }
    return rk_term_from_storage(site, &whole.type, (RkStorage){address});
}

static const RkFormula *inquire_state(RkSite *site, const char *name, RkTerm *array)
{
    unsigned state = g_str_equal(name, "allocated") ? DW_AT_allocated : DW_AT_associated;
    if (array->kind == RK_TERM_POINTER && state == DW_AT_associated) {
        return !array->type.addr || dwarf_tag(&array->type) == DW_TAG_array_type ? NULL
                                                                                 : array->value;
    }
    return array->kind == RK_TERM_OBJECT && dwarf_hasattr(&array->type, state)
               ? rk_storage_compute(site, &array->type, state, array->storage.address)
               : NULL;
}

// @dimension counts from 1, and is 0 for all of them. An empty array is left to gdb.
static const RkFormula *inquire_shape(RkSite *site, const char *name, RkTerm *array,
                                      uint64_t dimension)
{
    RkFormulas *all = site->formulas;
    const RkFormula *object = array->storage.address,
                    *data = locate_data(site, &array->type, object),
                    *zero = rk_formula_constant(all, 0), *value = rk_formula_constant(all, 1);
    Dimensions dimensions = list_dimensions(&array->type);
    bool is_size = g_str_equal(name, "size");
    if (!data || dimensions.count == 0 || dimension > dimensions.count ||
        (!dimension && !is_size)) {
        return NULL;
    }
    for (size_t i = MAX(dimension, 1) - 1; i < (dimension ? dimension : dimensions.count); i++) {
        const RkFormula *lower = compute_lower_bound(site, &dimensions.ranges[i], object),
                        *extent = compute_extent(site, &dimensions.ranges[i], object);
        if (!lower || !extent) {
            return NULL;
        }
        value = is_size ? multiply(site, value, extent)
                : *name == 'l'
                    ? lower
                    : rk_formula_offset(all, rk_formula_binary(all, RK_OP_ADD, lower, extent), -1);
        value = rk_formula_require(all, rk_formula_binary(all, RK_OP_LESS, zero, extent), value);
    }
    const RkFormula *fits = rk_formula_binary(
        all, RK_OP_EQUAL, rk_formula_extend(all, value, sizeof(int), true), value);
    return rk_formula_require(all, data, rk_formula_require(all, fits, value));
}

RkTerm rk_element_inquire(RkSite *site, const char *name, const RkTerm *arguments, size_t count)
{
    bool is_state = *name == 'a',
         has_dimension = count == 2 && arguments[1].kind == RK_TERM_INTEGER &&
                         arguments[1].value->op == RK_OP_CONSTANT && arguments[1].value->number;
    if (count != 1 && (is_state || !has_dimension)) {
        return rk_term_unknown(RK_TRAP_CALL);
    }
    RkTerm array = arguments[0];
    const RkFormula *value =
        is_state ? inquire_state(site, name, &array)
        : array.kind == RK_TERM_OBJECT && dwarf_tag(&array.type) == DW_TAG_array_type
            ? inquire_shape(site, name, &array, has_dimension ? arguments[1].value->number : 0)
            : NULL;
    if (!value) {
        return rk_term_refuse(&array);
    }
    RkFormulas *all = site->formulas;
    return (RkTerm){RK_TERM_INTEGER,
                    .value = is_state ? rk_formula_not(all, rk_formula_not(all, value)) : value,
                    .size = sizeof(int), .is_signed = true, .has_names = is_state};
}
