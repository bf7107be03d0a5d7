#include "node/gdb/c_slices.h"

#include <inttypes.h>

enum {
    MAX_LISTED = 2000, // Each element is written out for gdb.
};

// Returns where the operand begins whose subscript opens at @open.
static RkToken *find_start(RkToken *open, const RkToken *limit)
{
    RkToken *start = open;
    while (start > limit &&
           (rk_token_ends_operand(start - 1) || rk_token_is(start - 1, ". -> ::"))) {
        start = start[-1].kind == RK_TOKEN_CLOSE ? start[-1].partner : start - 1;
    }
    return start;
}

static void replace_with_repetition(RkExpressionSite *site, RkToken *open, RkSpan around)
{
    RkSpan bounds = rk_token_inside(open),
           slice = {find_start(open, around.first), open->partner + 1};
    const char *lower = rk_site_join(site, rk_span_take(&bounds, ".."));
    // value_layout.c looks for the "@" outside all brackets.
    bool is_alone = slice.first[-1].kind == RK_TOKEN_EDGE && slice.end->kind == RK_TOKEN_EDGE;
    rk_span_replace(slice,
                    rk_query_printf(&site->query, "%s%s[%s]@(%s)-(%s)+1%s", is_alone ? "" : "(",
                                    rk_site_join(site, (RkSpan){slice.first, open}), lower,
                                    rk_site_join(site, bounds), lower, is_alone ? "" : ")"));
}

RkToken *rk_c_slice_find_end(RkToken *open, RkSpan around)
{
    RkToken *end = open;
    while (end < around.end) {
        if (rk_token_is(end, "[")) {
            end = end->partner + 1;
        } else if (rk_token_is(end, ". ->") && end[1].kind == RK_TOKEN_NAME) {
            end += 2;
        } else {
            break;
        }
    }
    return end;
}

typedef struct {
    int64_t lower, upper;
} Range;

// Returns the first slice in @selectors, or their end.
static RkToken *find_slice(RkSpan selectors)
{
    RkToken *token = selectors.first;
    while (token < selectors.end &&
           !(rk_token_is(token, "[") && rk_span_find(rk_token_inside(token), ".."))) {
        token = rk_token_skip(token);
    }
    return token;
}

// Without a frame gdb only checks the names, so one element will do.
static Range read_range(RkExpressionSite *site, RkToken *open)
{
    RkSpan upper = rk_token_inside(open), lower = rk_span_take(&upper, "..");
    return !site->has_frame
               ? (Range){0}
               : (Range){rk_query_integer(&site->query, rk_site_join(site, lower), true),
                         rk_query_integer(&site->query, rk_site_join(site, upper), true)};
}

// Appends a list in braces for each slice in @selectors, whose bounds are @ranges.
static void append_elements(RkExpressionSite *site, const char *array, RkSpan selectors,
                            const Range *ranges, GString *text)
{
    RkToken *open = find_slice(selectors);
    const char *before = rk_site_join(site, (RkSpan){selectors.first, open});
    if (open == selectors.end) {
        g_string_append_printf(text, "%s%s", array, before);
        return;
    }
    for (int64_t offset = 0; offset <= ranges->upper - ranges->lower; offset++) {
        // In hexadecimal, since the user may have changed the input radix.
        g_autofree char *element =
            g_strdup_printf("%s%s[(long)%#" PRIx64 "]", array, before, ranges->lower + offset);
        g_string_append_c(text, offset == 0 ? '{' : ',');
        append_elements(site, element, (RkSpan){open->partner + 1, selectors.end}, ranges + 1,
                        text);
    }
    g_string_append_c(text, '}');
}

static void replace_with_list(RkExpressionSite *site, RkSpan whole)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(Range));
    double count = 1;
    for (RkSpan rest = whole; (rest.first = find_slice(rest)) < rest.end;
         rest.first = rest.first->partner + 1) {
        Range range = read_range(site, rest.first);
        g_array_append_val(ranges, range);
        count *= range.upper < range.lower
                     ? 0
                     : (double)(uint64_t)(range.upper - (uint64_t)range.lower) + 1;
    }
    if (count == 0 || count > MAX_LISTED) {
        rk_site_fail(site,
                     "%s has %.0f elements, but must have 1 to %d here; the array functions and "
                     "the page's Array view take more",
                     rk_site_quote(site, whole), count, MAX_LISTED);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    append_elements(site, "", whole, (const Range *)ranges->data, text);
    rk_span_replace(whole, text->str);
    site->is_fleeting = true;
}

void rk_c_slice_replace(RkExpressionSite *site, RkToken *open, RkSpan around)
{
    RkSpan whole = {find_start(open, around.first), rk_c_slice_find_end(open, around)};
    if (whole.end == open->partner + 1) {
        replace_with_repetition(site, open, around);
    } else if (site->is_kept) {
        rk_site_fail(site, "%s is not in one piece of memory; name one of its elements",
                     rk_site_quote(site, whole));
    } else {
        replace_with_list(site, whole);
    }
}
