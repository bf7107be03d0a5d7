#include "front_end/session/slice_origins.h"

#include "common/base/scoped.h"
#include "common/protocol/value_messages.h"
#include "front_end/session/requests.h"
#include "node/arrays/tokens.h"

#include <string.h>

// An integer that is written out, or that each rank has computed.
typedef struct {
    bool is_given;
    int64_t literal;
    RkAnswers *values; // NULL for a literal.
} Bound;

typedef struct {
    bool is_slice;
    Bound first, step;
    Bound length; // Only in Python, which counts a negative bound from the end.
} Axis;

struct RkSliceOrigins {
    RkSession *session;
    const RkSelection *ranks; // These two only while the bounds are read.
    Axis axes[RK_MAX_DIMENSIONS];
    size_t n_fixed; // The first axes, if subscripts after the slice's brackets have removed them.
};

static Bound read_bound(const RkSliceOrigins *origins, const char *text)
{
    Bound bound = {*text != '\0'};
    // In C a leading 0 means octal.
    bool is_decimal = g_regex_match_simple("^(0|-?[1-9]\\d*)$", text, G_REGEX_RAW, 0);
    if (*text && !(is_decimal && g_ascii_string_to_signed(text, 10, INT32_MIN, INT32_MAX,
                                                          &bound.literal, NULL))) {
        // The sum makes a plain number of a reference, a character or an enum.
        g_autofree char *sum = g_strdup_printf("(%s)+0", text);
        bound.values = rk_answers_new();
        rk_session_ask(origins->session, origins->ranks, &rk_values_request_schema,
                       &(RkValuesRequest){RK_VALUES_OF_EXPRESSION, sum}, bound.values);
    }
    return bound;
}

static Bound read_span(const RkSliceOrigins *origins, RkSpan span)
{
    g_autofree char *text = g_strchomp(rk_span_quote(span));
    return read_bound(origins, text);
}

static void bound_clear(Bound *bound)
{
    g_clear_pointer(&bound->values, rk_answers_free);
}

// NumPy and PyTorch print an integer as np.int64(3) or tensor(3).
static bool parse_integer(const RkAnswer *answer, int64_t *number)
{
    const RkValueList *list = rk_answer_as(answer, &rk_value_list_schema);
    const char *text =
        list && rk_list_length(list->values) ? ((RkValue *)list->values->pdata[0])->text : "";
    if (!g_regex_match_simple("^([\\w.]+\\()?-?(0x[0-9a-f]+|\\d+)\\)?$", text, G_REGEX_RAW, 0)) {
        return false;
    }
    *number = g_ascii_strtoll(strchr(text, '(') ? strchr(text, '(') + 1 : text, NULL, 0);
    return true;
}

// Leaves *@number alone if the bound is not given.
static bool find_bound(const Bound *bound, const char *app, uint32_t rank, int64_t *number)
{
    if (!bound->values) {
        *number = bound->is_given ? bound->literal : *number;
        return true;
    }
    RK_FOREACH (const RkAnswer, answer, bound->values->items) {
        if (answer->app == app && rk_rank_set_contains(answer->ranks, rank)) {
            return parse_integer(answer, number);
        }
    }
    return false;
}

static bool is_integer(const RkSliceOrigins *origins, RkSpan span)
{
    Bound bound = read_span(origins, span);
    bool is_in_all = true;
    RK_FOREACH (const RkAnswer, answer, bound.values ? bound.values->items : NULL) {
        is_in_all &= parse_integer(answer, &(int64_t){0});
    }
    bound_clear(&bound);
    return is_in_all;
}

// Tests whether @span only selects members and elements, with no operator outside its brackets.
static bool is_selection(RkSpan span, bool is_fortran)
{
    for (RkToken *token = span.first; token < span.end; token = rk_token_skip(token)) {
        bool starts_operand = token->kind == RK_TOKEN_NAME || token->kind == RK_TOKEN_VARIABLE;
        if (starts_operand ? rk_token_ends_operand(token - 1)
                           : token->kind != RK_TOKEN_OPEN &&
                                 !rk_token_is(token, is_fortran ? "% ::" : ". -> ::")) {
            return false;
        }
    }
    return !rk_span_is_empty(span);
}

// Returns the tokens between @open and its partner, with "::" as two colons; or NULL.
static RkTokens *split_colons(RkToken *open, bool is_fortran)
{
    g_autofree char *inside = rk_span_quote(rk_token_inside(open));
    g_autoptr(GString) text = g_string_new(inside);
    g_string_replace(text, "::", ": :", 0);
    return rk_tokens_new(text->str, is_fortran);
}

static Axis read_triplet(const RkSliceOrigins *origins, RkSpan triplet)
{
    RkSpan first = rk_span_take(&triplet, ":");
    rk_span_take(&triplet, ":");
    return (Axis){true, read_span(origins, first), read_span(origins, triplet)};
}

static void read_fortran(RkSliceOrigins *origins, RkSpan span)
{
    RkToken *open = span.first;
    while (open < span.end &&
           !(rk_token_is(open, "(") && rk_span_find(rk_token_inside(open), ": ::"))) {
        open = rk_token_skip(open);
    }
    g_autoptr(RkTokens) tokens = open < span.end ? split_colons(open, true) : NULL;
    g_autofree char *array = rk_span_quote((RkSpan){span.first, open});
    RkSpan rest = tokens ? rk_tokens_span(tokens) : (RkSpan){0};
    Axis *axis = origins->axes;
    for (int dimension = 1; !rk_span_is_empty(rest) && dimension <= RK_MAX_DIMENSIONS;
         dimension++) {
        RkSpan subscript = rk_span_take(&rest, ",");
        if (rk_span_find(subscript, ":")) {
            *axis = read_triplet(origins, subscript);
            g_autofree char *lower = g_strdup_printf("lbound(%s,%d)", array, dimension);
            axis->first = axis->first.is_given ? axis->first : read_bound(origins, lower);
            axis++;
        }
    }
}

// Returns the number of slices in @subscripts, with None if @counts_new; and of integers if
// @counts_integers.
static int count_subscripts(RkSpan subscripts, bool counts_new, bool counts_integers)
{
    int count = 0;
    while (!rk_span_is_empty(subscripts)) {
        RkSpan one = rk_span_take(&subscripts, ",");
        count += rk_span_find(one, ":")           ? true
                 : rk_token_is(one.first, "None") ? counts_new
                                                  : counts_integers;
    }
    return count;
}

// After "...", the array's dimensions are counted from its end.
static void read_python(RkSliceOrigins *origins, RkSpan span, size_t n_axes)
{
    RkToken *open = span.end[-1].partner;
    g_autoptr(RkTokens) tokens = split_colons(open, false);
    g_autofree char *array = rk_span_quote((RkSpan){span.first, open});
    RkSpan rest = tokens ? rk_tokens_span(tokens) : (RkSpan){0};
    for (int axis = 0, dimension = 0;
         !rk_span_is_empty(rest) && axis >= 0 && axis < RK_MAX_DIMENSIONS;) {
        RkSpan subscript = rk_span_take(&rest, ",");
        if (rk_span_find(subscript, ":")) {
            g_autofree char *length = dimension ? g_strdup_printf("%s.shape[%d]", array, dimension)
                                                : g_strdup_printf("len(%s)", array);
            origins->axes[axis] = read_triplet(origins, subscript);
            origins->axes[axis++].length = read_bound(origins, length);
            dimension++;
        } else if (rk_token_is(subscript.first, "None")) {
            axis++;
        } else if (rk_token_is(subscript.first, "..")) {
            int next = (int)n_axes - count_subscripts(rest, true, false);
            axis = next >= axis ? next : -1;
            dimension = -count_subscripts(rest, false, true);
        } else if (is_integer(origins, subscript)) {
            dimension++;
        } else {
            return; // A mask or a list of indices, which may move the axes.
        }
    }
}

// In `x[3]@m@n` the last count is the slowest axis, and m is the one that begins at 3.
static void read_c(RkSliceOrigins *origins, RkSpan span, RkSpan counts)
{
    size_t axis = 0;
    if (!rk_span_is_empty(counts)) {
        for (rk_span_take(&counts, "@"); !rk_span_is_empty(counts); rk_span_take(&counts, "@")) {
            axis++;
        }
        RkSpan inside =
            rk_token_is(span.end - 1, "]") ? rk_token_inside(span.end[-1].partner) : (RkSpan){0};
        if (inside.first && axis < RK_MAX_DIMENSIONS) {
            origins->axes[axis] = (Axis){true, read_span(origins, inside)};
        }
        return;
    }
    for (RkToken *token = span.first; token < span.end && axis < RK_MAX_DIMENSIONS;
         token = rk_token_skip(token)) {
        RkSpan inside = rk_token_is(token, "[") ? rk_token_inside(token) : (RkSpan){0};
        if (rk_span_find(inside, "..")) {
            origins->axes[axis++] = (Axis){true, read_span(origins, rk_span_take(&inside, ".."))};
        }
    }
}

static bool ends_in_python_slice(RkSpan span)
{
    RkSpan inside =
        rk_token_is(span.end - 1, "]") ? rk_token_inside(span.end[-1].partner) : (RkSpan){0};
    // C's "?:" and C++'s scopes may be in a subscript too. Their "bounds" are not found then.
    return rk_span_find(inside, ": ::") && !rk_span_find(inside, "?") &&
           !(rk_span_find(inside, "..") && !rk_span_find(inside, ","));
}

// Returns what is in the brackets of `(SLICE)`, or of `(SLICE)[2]`, as a slice's row is written.
static RkSpan remove_brackets(RkSpan span, size_t *n_fixed)
{
    while (!rk_span_is_empty(span) && rk_token_is(span.first, "(")) {
        RkToken *after = span.first->partner + 1;
        bool is_row =
            after + 3 == span.end && rk_token_is(after, "[") && after[1].kind == RK_TOKEN_NUMBER;
        if (after != span.end && !is_row) {
            break;
        }
        *n_fixed += is_row;
        span = rk_token_inside(span.first);
    }
    return span;
}

RkSliceOrigins *rk_slice_origins_read(RkSession *session, const RkSelection *ranks,
                                      const char *expression, bool is_fortran, size_t n_axes)
{
    RkSliceOrigins *origins = g_memdup2(&(RkSliceOrigins){session, ranks}, sizeof *origins);
    g_autoptr(RkTokens) tokens = rk_tokens_new(expression, is_fortran);
    RkSpan rest = tokens ? remove_brackets(rk_tokens_span(tokens), &origins->n_fixed) : (RkSpan){0};
    RkSpan span = rk_span_take(&rest, "@");
    if (!is_selection(span, is_fortran)) {
        return origins;
    }
    if (is_fortran) {
        read_fortran(origins, span);
    } else if (rk_span_is_empty(rest) && ends_in_python_slice(span)) {
        read_python(origins, span, n_axes + origins->n_fixed);
    } else {
        read_c(origins, span, rest);
    }
    return origins;
}

void rk_slice_origins_free(RkSliceOrigins *origins)
{
    for (Axis *axis = origins->axes; axis < origins->axes + RK_MAX_DIMENSIONS; axis++) {
        bound_clear(&axis->first);
        bound_clear(&axis->step);
        bound_clear(&axis->length);
    }
    g_free(origins);
}

bool rk_slice_origins_find(const RkSliceOrigins *origins, const char *app, uint32_t rank,
                           size_t axis, RkSliceStart *origin)
{
    axis += origins->n_fixed;
    const Axis *own = axis < RK_MAX_DIMENSIONS ? &origins->axes[axis] : NULL;
    int64_t first = 0, step = 1, length = 0;
    if (!own || !own->is_slice || !find_bound(&own->first, app, rank, &first) ||
        !find_bound(&own->step, app, rank, &step)) {
        return false;
    }
    if (own->length.is_given && (first < 0 || step < 0)) {
        if (!find_bound(&own->length, app, rank, &length)) {
            return false;
        }
        first = !own->first.is_given ? length - 1
                : first < 0          ? MAX(first + length, 0)
                                     : MIN(first, length - 1);
    }
    *origin = (RkSliceStart){first, step};
    return true;
}
