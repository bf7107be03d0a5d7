#include "node/gdb/array_operands.h"

#include "common/base/text.h"
#include "node/gdb/fortran_keywords.h"
#include "node/gdb/fortran_pointers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_COUNT (INT64_C(1) << 44)           // No memory holds more elements.
#define ADDRESS_MASK ((UINT64_C(1) << 60) - 1) // No process has a higher address.

// The way from an operand's first name to its elements.
typedef struct {
    RkExpressionSite *site;
    RkValueQuery *query;
    const char *whole;
    RkArray array;
    const char *first, *last; // Those elements, as far as the way has been gone.
    int64_t skew;             // What gdb's addresses of them lack.
} Walk;

static void extend(Walk *walk, const char *text)
{
    walk->first = rk_query_printf(walk->query, "%s%s", walk->first, text);
    walk->last = rk_query_printf(walk->query, "%s%s", walk->last, text);
}

static int64_t evaluate(const Walk *walk, RkSpan span)
{
    return CLAMP(rk_query_integer(walk->query, rk_site_join(walk->site, span), true), -MAX_COUNT,
                 MAX_COUNT);
}

// Unlike rk_query_address(), this passes gdb's reason on.
static uint64_t ask_address(const Walk *walk, const char *element)
{
    const char *printed =
        rk_query_ask(walk->query, "output/x", rk_query_printf(walk->query, "&(%s)", element));
    return strstr(printed, "0x") ? g_ascii_strtoull(strstr(printed, "0x"), NULL, 16) : 0;
}

static uint64_t locate(const Walk *walk, const char *element)
{
    uint64_t address = ask_address(walk, element);
    return walk->skew ? (address & ADDRESS_MASK) + walk->skew : address;
}

// C's axes are found from the slowest to the fastest.
static void add_axis(Walk *walk, RkAxis axis)
{
    RkArray *array = &walk->array;
    axis.count = MAX(axis.count, 0);
    if (array->n_axes == RK_MAX_DIMENSIONS ||
        axis.count > MAX_COUNT / MAX(rk_array_count(array), 1)) {
        rk_site_fail(walk->site, "%s is too large to be real", walk->whole);
        return;
    }
    size_t at = walk->site->is_fortran ? array->n_axes : 0;
    memmove(array->axes + at + 1, array->axes + at, (array->n_axes++ - at) * sizeof axis);
    array->axes[at] = axis;
}

// The walk is at the element 0 of a C array. Goes on to @count elements from @lower on.
static void take_elements(Walk *walk, int64_t lower, int64_t count)
{
    RkValueQuery *query = walk->query;
    add_axis(walk, (RkAxis){count, .stride = rk_query_size(query, walk->first)});
    // In hexadecimal, since the user may have changed the input radix.
    static const char format[] = "(*(&(%s)+(long)%#" PRIx64 "))";
    walk->first = rk_query_printf(query, format, walk->first, lower);
    walk->last = rk_query_printf(query, format, walk->last, lower + count - 1);
}

// Moves to the element 0 of a C or C++ array, and returns its length; or -1 if it is no array.
static int64_t enter_sequence(Walk *walk)
{
    RkValueQuery *query = walk->query;
    RkType type = rk_query_type(query, walk->first);
    const char *format = "(%s)[0]";
    int64_t count = type.axes[0].count;
    if (type.form == RK_TYPE_STD_ARRAY) {
        walk->first = rk_query_std_member(query, walk->first, "_M_elems", "__elems_");
        walk->last = rk_query_std_member(query, walk->last, "_M_elems", "__elems_");
        count = rk_query_type(query, walk->first).axes[0].count;
    } else if (type.form == RK_TYPE_VECTOR && walk->array.n_axes == 0) {
        const char *end = rk_query_std_member(query, walk->first, "_M_impl._M_finish", "__end_");
        walk->first = walk->last =
            rk_query_std_member(query, walk->first, "_M_impl._M_start", "__begin_");
        count = rk_query_integer(query, rk_query_printf(query, "%s - %s", end, walk->first), true);
        if (count < 0) {
            rk_site_fail(walk->site, "%s ends before it begins", walk->whole);
        }
    } else if (type.form != RK_TYPE_ARRAY && type.form != RK_TYPE_CHARACTERS) {
        return -1;
    }
    walk->first = rk_query_printf(query, format, walk->first);
    walk->last = rk_query_printf(query, format, walk->last);
    return count;
}

static void take_slice(Walk *walk, RkSpan inside)
{
    int64_t lower = evaluate(walk, rk_span_take(&inside, "..")), upper = evaluate(walk, inside);
    int64_t length = enter_sequence(walk);
    if (length < 0) {
        walk->first = rk_query_printf(walk->query, "(*(%s))", walk->first);
        walk->last = rk_query_printf(walk->query, "(*(%s))", walk->last);
    } else if (length > 1 && lower <= upper && (lower < 0 || upper >= length)) {
        // An array of one element or none may stand for a longer one at the end of a struct.
        rk_site_fail(walk->site, "%s lies outside the array's %" PRId64 " elements", walk->whole,
                     length);
    }
    take_elements(walk, lower, upper - lower + 1);
}

static bool is_c_slice(RkToken *token)
{
    return rk_token_is(token, "[") && rk_span_find(rk_token_inside(token), "..");
}

static void walk_c(Walk *walk, RkSpan operand)
{
    RkSpan start = rk_span_take(&operand, "@");
    for (RkToken *token = start.first; token < start.end; token = rk_token_skip(token)) {
        if (is_c_slice(token)) {
            take_slice(walk, rk_token_inside(token));
        } else {
            extend(walk, g_ascii_isspace(*token->written) ? " " : "");
            extend(walk, rk_site_join(walk->site, (RkSpan){token, rk_token_skip(token)}));
        }
    }
    // In `x@m@n`, each count repeats all that is before it.
    for (int64_t bytes = 0; !rk_span_is_empty(operand) && !walk->query->failure;) {
        int64_t count = evaluate(walk, rk_span_take(&operand, "@"));
        if (bytes == 0) {
            take_elements(walk, 0, count);
        } else if (walk->array.n_axes < RK_MAX_DIMENSIONS) {
            add_axis(walk, (RkAxis){count, .stride = bytes});
            RkAxis *axes = walk->array.axes, slowest = axes[0];
            memmove(axes, axes + 1, (walk->array.n_axes - 1) * sizeof *axes);
            axes[walk->array.n_axes - 1] = slowest;
            walk->last = rk_query_printf(walk->query, "(*(&(%s)+(long)%#" PRIx64 "))", walk->last,
                                         (count - 1) * bytes / MAX(axes[0].stride, 1));
        }
        bytes =
            walk->query->failure ? 0 : rk_array_count(&walk->array) * walk->array.axes[0].stride;
    }
    for (int64_t length; !walk->query->failure && (length = enter_sequence(walk)) >= 0;) {
        take_elements(walk, 0, length);
    }
}

// One subscript of a section, which is a triplet unless its step is 0.
typedef struct {
    int64_t first, last, step;
} Subscript;

// Returns the bound of @axis that the triplet leaves out. @axis is NULL if it has none.
static int64_t find_bound(const Walk *walk, const RkAxis *axis, bool is_upper)
{
    if (!axis || (is_upper && axis->count == RK_ASSUMED_EXTENT)) {
        rk_site_fail(walk->site,
                     "the bounds of %s are unknown: it is not allocated, has an assumed size, or "
                     "they are optimized out",
                     walk->whole);
        return 0;
    }
    return is_upper ? axis->lower + axis->count - 1 : axis->lower;
}

static Subscript read_subscript(const Walk *walk, RkSpan span, const RkAxis *axis)
{
    if (!rk_span_is_empty(span) && !rk_span_find(span, ": ::")) {
        int64_t only = evaluate(walk, span);
        return (Subscript){only, only};
    }
    bool lacks_upper = rk_span_find(span, "::") != NULL;
    RkSpan lower = rk_span_take(&span, ": ::"),
           upper = lacks_upper ? (RkSpan){0} : rk_span_take(&span, ":");
    Subscript triplet = {
        rk_span_is_empty(lower) ? find_bound(walk, axis, false) : evaluate(walk, lower),
        rk_span_is_empty(upper) ? find_bound(walk, axis, true) : evaluate(walk, upper),
        rk_span_is_empty(span) ? 1 : evaluate(walk, span)};
    if (triplet.step == 0) {
        rk_site_fail(walk->site, "%s has a stride of 0", walk->whole);
        return triplet;
    }
    int64_t count = MAX((triplet.last - triplet.first + triplet.step) / triplet.step, 0);
    triplet.last = triplet.first + (count - 1) * triplet.step;
    return triplet;
}

// Returns "(1,2)" for the first element, but with @moved's next subscript; or for the last element.
static const char *format_subscripts(const Walk *walk, const Subscript *all, size_t count,
                                     const Subscript *moved, bool is_last)
{
    const char *text = "";
    for (const Subscript *at = all; at < all + count; at++) {
        int64_t value = is_last ? at->last : at->first + (at == moved ? at->step : 0);
        text = rk_query_printf(walk->query, "%s%c%s%#" PRIx64, text, at == all ? '(' : ',',
                               value < 0 ? "-" : "", ABS(value));
    }
    return rk_query_printf(walk->query, "%s)", text);
}

// gdb takes a negative stride for unsigned, and loses its top bits. It also counts such an axis
// from the wrong end.
static void find_skew(Walk *walk, const char *array, const RkType *type)
{
    Subscript corner[RK_MAX_DIMENSIONS];
    for (size_t i = 0; i < type->n_axes; i++) {
        if (type->axes[i].count == 0) {
            return;
        }
        corner[i] = (Subscript){type->axes[i].lower, .step = 1};
    }
    for (size_t i = 0; i < type->n_axes; i++) {
        uint64_t addresses[2] = {0};
        for (size_t is_next = 0; type->axes[i].count > 1 && is_next < 2; is_next++) {
            const char *subscripts =
                format_subscripts(walk, corner, type->n_axes, is_next ? corner + i : NULL, false);
            addresses[is_next] =
                ask_address(walk, rk_query_printf(walk->query, "%s%s", array, subscripts));
        }
        if (addresses[1] > ADDRESS_MASK) {
            walk->skew +=
                (int64_t)(addresses[0] - (addresses[1] & ADDRESS_MASK)) * (type->axes[i].count - 1);
        }
    }
}

// The walk is at a Fortran array of this @type. Without @subscripts, all of it is taken.
static void take_section(Walk *walk, const RkType *type, RkSpan subscripts)
{
    Subscript all[RK_MAX_DIMENSIONS];
    size_t count = 0;
    bool is_whole = rk_span_is_empty(subscripts), has_bounds = type->form == RK_TYPE_ARRAY;
    while (count < RK_MAX_DIMENSIONS &&
           (is_whole ? count < MAX(type->n_axes, 1) : !rk_span_is_empty(subscripts))) {
        all[count] = read_subscript(walk, rk_span_take(&subscripts, ","),
                                    has_bounds && count < type->n_axes ? type->axes + count : NULL);
        count++;
    }
    const char *array = walk->first;
    size_t axis = walk->array.n_axes;
    for (const Subscript *at = all; at < all + count; at++) {
        if (at->step) {
            add_axis(walk, (RkAxis){(at->last - at->first) / at->step + 1});
        }
    }
    walk->first = rk_query_printf(walk->query, "%s%s", array,
                                  format_subscripts(walk, all, count, NULL, false));
    walk->last = rk_query_printf(walk->query, "%s%s", walk->last,
                                 format_subscripts(walk, all, count, NULL, true));
    if (walk->query->failure || rk_array_count(&walk->array) == 0) {
        walk->first = array;
        return;
    }
    if (has_bounds && !type->is_allocatable) {
        find_skew(walk, array, type);
    }
    uint64_t start = locate(walk, walk->first);
    for (const Subscript *at = all; at < all + count; axis += at++->step != 0) {
        if (at->first != at->last) {
            const char *next = rk_query_printf(walk->query, "%s%s", array,
                                               format_subscripts(walk, all, count, at, false));
            walk->array.axes[axis].stride = (int64_t)(locate(walk, next) - start);
        }
    }
}

static bool is_fortran_array(const RkType *type)
{
    return type->form == RK_TYPE_ARRAY || type->form == RK_TYPE_UNBOUNDED;
}

// Returns the subscripts that @part ends with. They are empty if it has none.
static RkSpan find_subscripts(RkSpan part)
{
    RkToken *close = part.end - 1;
    return !rk_span_is_empty(part) && rk_token_is(close, ")") && close->partner > part.first
               ? rk_token_inside(close->partner)
               : (RkSpan){0};
}

static bool has_triplet(RkSpan subscripts)
{
    return rk_span_find(subscripts, ": ::") != NULL;
}

static void walk_fortran(Walk *walk, RkSpan operand)
{
    while (!rk_span_is_empty(operand) && !walk->query->failure && rk_array_count(&walk->array)) {
        RkSpan part = rk_span_take(&operand, "%"), subscripts = find_subscripts(part);
        bool is_section = has_triplet(subscripts);
        part.end = is_section ? subscripts.first - 1 : part.end;
        if (*walk->first && !rk_span_is_empty(part)) {
            walk->first = rk_fortran_select_member(walk->site, walk->first, part.first);
            walk->last = rk_fortran_select_member(walk->site, walk->last, part.first++);
        }
        extend(walk, rk_site_join(walk->site, part));
        RkType type = rk_query_type(walk->query, walk->first);
        if (is_section || is_fortran_array(&type)) {
            take_section(walk, &type, is_section ? subscripts : (RkSpan){0});
        }
    }
}

static RkNumberType find_number_type(const Walk *walk, const RkType *type)
{
    RkNumberType number = {type->kind == RK_LEAF_REAL       ? RK_NUMBER_REAL
                           : type->kind == RK_LEAF_UNSIGNED ? RK_NUMBER_UNSIGNED
                                                            : RK_NUMBER_SIGNED,
                           .is_complex = type->form == RK_TYPE_COMPLEX};
    bool is_quad =
             rk_text_matches(type->name, "real(kind=16) complex(kind=16) __float128 _Float128"),
         is_wide = rk_text_matches(type->name, "integer(kind=16) __int128");
    if (is_quad) {
        number = (RkNumberType){RK_NUMBER_QUAD, .is_complex = *type->name == 'c'};
    }
    number.bytes = rk_query_size(walk->query, walk->first) >> number.is_complex;
    bool is_number = type->form == RK_TYPE_NUMBER || number.is_complex || is_quad || is_wide;
    if (!walk->site->is_fortran && walk->array.n_axes == 0 &&
        (type->form == RK_TYPE_POINTER || type->form == RK_TYPE_C_STRING)) {
        rk_site_fail(walk->site, "%s is a pointer; say how far it goes, as in %s[0..9]",
                     walk->whole, walk->whole);
    } else if (!is_number || !rk_number_type_is_known(number)) {
        rk_site_fail(walk->site, "%s is not made of numbers, but of %s", walk->whole, type->name);
    }
    return number;
}

// gdb prints enough digits to give the same number back.
static void read_number(Walk *walk)
{
    RkArray *number = &walk->array;
    bool is_real = rk_number_type_is_real(number->type);
    const char *text = rk_query_ask(walk->query, is_real ? "output" : "output/d", walk->first);
    text = strstr(text, ": ") ? strstr(text, ": ") + 2 : text; // After a reference's address.
    char *end;
    number->real = strtold(text + (*text == '('), &end);
    if (number->type.is_complex) {
        number->imaginary = strtold(end + strspn(end, " +,"), NULL);
    } else if (end == text) {
        rk_site_fail(walk->site, "%s is %s", walk->whole, text);
    }
    if (is_real && number->type.bytes <= sizeof(double)) {
        number->real =
            number->type.bytes == sizeof(float) ? (float)number->real : (double)number->real;
    } else if (number->type.kind == RK_NUMBER_UNSIGNED && number->real < 0) {
        number->real += ldexpl(1, 8 * (int)number->type.bytes);
    }
}

// The last element also tells whether the slice is within its bounds.
static void place(Walk *walk)
{
    RkArray *array = &walk->array;
    uint64_t last = array->address = locate(walk, walk->first);
    for (size_t i = 0; i < array->n_axes; i++) {
        if (ABS(array->axes[i].stride) > MAX_COUNT / array->axes[i].count * 16) {
            rk_site_fail(walk->site, "%s is too large to be real", walk->whole);
            return;
        }
        last += array->axes[i].stride * (array->axes[i].count - 1);
    }
    if (locate(walk, walk->last) != last) {
        rk_site_fail(walk->site, "the elements of %s are not evenly spaced in memory", walk->whole);
    }
}

// An empty array has no element whose type gdb could tell.
static RkNumberType guess_empty_type(const Walk *walk)
{
    const char *type = rk_query_try(walk->query, "whatis", walk->first);
    bool is_real = type && g_regex_match_simple("real|double|float", type, G_REGEX_RAW, 0);
    return (RkNumberType){is_real ? RK_NUMBER_REAL : RK_NUMBER_SIGNED,
                          is_real && !strstr(type, "kind=4") && !strstr(type, "float") ? 8 : 4};
}

RkArray rk_operand_read(RkExpressionSite *site, RkSpan operand)
{
    Walk walk = {site, &site->query, rk_site_quote(site, operand), .first = "", .last = ""};
    (site->is_fortran ? walk_fortran : walk_c)(&walk, operand);
    if (rk_array_count(&walk.array) == 0) {
        walk.array.type = guess_empty_type(&walk);
        return walk.array;
    }
    RkType type = rk_query_type(walk.query, walk.first);
    if (type.is_fortran_scalar) {
        walk.first = rk_query_printf(walk.query, "*(%s)", walk.first);
        walk.last = rk_query_printf(walk.query, "*(%s)", walk.last);
        type = rk_query_type(walk.query, walk.first);
    }
    walk.array.type = find_number_type(&walk, &type);
    walk.array.space = type.space;
    if (walk.array.n_axes == 0) {
        read_number(&walk);
    } else if (g_regex_match_simple("^\\$[$\\d]*$", walk.whole, G_REGEX_RAW, 0)) {
        rk_site_fail(site, "an array of the history is a copy; name the program's own");
    } else if (!walk.query->failure) {
        place(&walk);
    }
    return walk.array;
}

// Returns 0 unless @whole is an array that runs backwards.
static int64_t find_array_skew(RkExpressionSite *site, RkSpan whole)
{
    RkValueQuery *query = &site->query;
    Walk walk = {site, query};
    const char *array = rk_site_join(site, whole),
               *printed = rk_query_try(query, "ptype/rmt", array);
    RkType type = rk_type_parse(printed ? printed : "", true);
    // In an OpenMP region it is a pointer to the host's array.
    if (printed && strstr(printed, "PTR TO")) {
        array = rk_query_printf(query, "(*%s)", array);
        printed = rk_query_try(query, "ptype/rmt", array);
        type = rk_type_parse(printed ? printed : "", true);
    }
    if (type.form == RK_TYPE_ARRAY) {
        find_skew(&walk, array, &type);
    }
    return walk.skew;
}

RkSpan rk_operand_find_before(RkToken *token)
{
    RkSpan operand = {token, token};
    for (RkToken *last;
         last = operand.first - 1, rk_token_ends_operand(last) || rk_token_is(last, "% ::");) {
        operand.first = last->kind == RK_TOKEN_CLOSE ? last->partner : last;
    }
    return operand;
}

// An array that is not in memory has no addresses to ask for.
static bool runs_backwards(RkExpressionSite *site, RkSpan array)
{
    return !rk_span_is_empty(array) && rk_query_address(&site->query, rk_site_join(site, array)) &&
           find_array_skew(site, array) != 0;
}

void rk_operand_check_subscripts(RkExpressionSite *site, RkToken *open)
{
    RkSpan array = rk_operand_find_before(open);
    if (has_triplet(rk_token_inside(open))) {
        if (runs_backwards(site, array)) {
            rk_site_fail(site,
                         "gdb cannot cut a section from %s, which runs backwards in memory; print "
                         "all of it or an element, or use an array function such as sum",
                         rk_site_quote(site, array));
        }
    } else if ((array.first->kind == RK_TOKEN_VARIABLE || rk_token_is(array.first, "(")) &&
               runs_backwards(site, array)) {
        rk_site_fail(site,
                     "gdb cannot take an element of %s, which runs backwards in memory; write the "
                     "array's own name",
                     rk_site_quote(site, array));
    }
}

void rk_operand_check_copy(RkExpressionSite *site, RkSpan assignment)
{
    RkToken *variable = assignment.first;
    if (assignment.end - variable < 3 || variable->kind != RK_TOKEN_VARIABLE ||
        !rk_token_is(variable + 1, "=")) {
        return;
    }
    // Asking for the address of any other expression would repeat its effects.
    RkSpan array = rk_operand_find_before(assignment.end);
    if (array.first == variable + 2 && assignment.end[-1].kind != RK_TOKEN_CLOSE &&
        runs_backwards(site, array)) {
        rk_site_fail(site,
                     "gdb cannot keep %s in a variable, since it runs backwards in memory; keep "
                     "its elements",
                     rk_site_quote(site, array));
    }
}

const char *rk_operand_mend_element(RkExpressionSite *site, RkSpan element)
{
    RkSpan subscripts = find_subscripts(element);
    if (rk_span_is_empty(subscripts) || has_triplet(subscripts)) {
        return NULL;
    }
    RkValueQuery *query = &site->query;
    site->is_fleeting = true; // The next call may pass another array.
    int64_t skew = find_array_skew(site, (RkSpan){element.first, subscripts.first - 1});
    if (skew == 0) {
        return NULL;
    }
    const char *pointer = rk_site_new_variable(site);
    rk_query_ask(query, "set var",
                 rk_query_printf(query, "%s = &(%s)", pointer, rk_site_join(site, element)));
    rk_query_ask(query, "with language c -- set var",
                 rk_query_printf(query,
                                 "%s = (typeof(%s))(((long)%s & %#" PRIx64 ") + %#" PRIx64 ")",
                                 pointer, pointer, pointer, ADDRESS_MASK, skew));
    return rk_fortran_follow(site, pointer, element.end - 1);
}

static bool has_array_type(RkExpressionSite *site, RkSpan span)
{
    const char *printed = rk_query_try(&site->query, "ptype/rmt", rk_site_join(site, span));
    RkType type = rk_type_parse(printed ? printed : "", site->is_fortran);
    return is_fortran_array(&type) || type.form == RK_TYPE_VECTOR || type.form == RK_TYPE_STD_ARRAY;
}

bool rk_operand_is_array(RkExpressionSite *site, RkSpan operand)
{
    if (operand.first + 1 == operand.end && operand.first->kind == RK_TOKEN_NUMBER) {
        return false;
    }
    for (RkSpan rest = operand; site->is_fortran && !rk_span_is_empty(rest);) {
        RkSpan part = rk_span_take(&rest, "%");
        if (has_triplet(find_subscripts(part)) ||
            has_array_type(site, (RkSpan){operand.first, part.end})) {
            return true;
        }
    }
    for (RkToken *token = operand.first; token < operand.end; token = rk_token_skip(token)) {
        if (is_c_slice(token) || rk_token_is(token, "@")) {
            return true;
        }
    }
    return !site->is_fortran && has_array_type(site, operand);
}
