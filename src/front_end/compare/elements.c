#include "front_end/compare/elements.h"

#include "common/base/error.h"
#include "common/model/leaf_numbers.h"

#include "front_end/compare/texts.h"

#include <math.h>
#include <string.h>

bool rk_tolerance_parse(const char *text, double *tolerance, GError **error)
{
    char *end;
    double value = g_ascii_strtod(text, &end);
    if (end == text || *end || !isfinite(value) || value < 0) {
        return rk_fail(error, RK_ERROR_USAGE, "'%s' is no tolerance; write a number such as 1e-9",
                       text);
    }
    *tolerance = value;
    return true;
}

static const RkLeaf *leaf_at(const RkShape *shape, size_t index)
{
    return shape->leaves->pdata[index];
}

bool rk_elements_are_comparable(const RkShape *const shapes[2])
{
    bool is_so = rk_list_length(shapes[0]->leaves) == rk_list_length(shapes[1]->leaves);
    for (size_t i = 0; is_so && i < rk_list_length(shapes[0]->leaves); i++) {
        const RkLeaf *a = leaf_at(shapes[0], i), *b = leaf_at(shapes[1], i);
        is_so = a->count == b->count && (a->kind == RK_LEAF_TEXT) == (b->kind == RK_LEAF_TEXT);
    }
    return is_so;
}

bool rk_elements_are_alike(const RkShape *const shapes[2])
{
    bool is_so = shapes[0]->element_bytes == shapes[1]->element_bytes &&
                 rk_list_length(shapes[0]->leaves) == rk_list_length(shapes[1]->leaves);
    for (size_t i = 0; is_so && i < rk_list_length(shapes[0]->leaves); i++) {
        const RkLeaf *a = leaf_at(shapes[0], i), *b = leaf_at(shapes[1], i);
        is_so = a->kind == b->kind && a->offset == b->offset && a->bytes == b->bytes &&
                a->count == b->count && a->first_bit == b->first_bit && a->n_bits == b->n_bits &&
                a->is_bfloat == b->is_bfloat && a->is_negated == b->is_negated;
    }
    return is_so;
}

// Reals of 2 bytes are compared as they are.
static bool are_reals_of_two_sizes(const RkLeaf *a, const RkLeaf *b)
{
    return a->bytes != b->bytes && MIN(a->bytes, b->bytes) >= sizeof(float) &&
           a->kind == RK_LEAF_REAL && b->kind == RK_LEAF_REAL;
}

bool rk_elements_differ_in_precision(const RkShape *const shapes[2])
{
    for (size_t i = 0;
         i < MIN(rk_list_length(shapes[0]->leaves), rk_list_length(shapes[1]->leaves)); i++) {
        if (are_reals_of_two_sizes(leaf_at(shapes[0], i), leaf_at(shapes[1], i))) {
            return true;
        }
    }
    return false;
}

// A value that is too large for the narrower type does not become its infinity.
static long double round_to(long double value, uint32_t bytes)
{
    long double rounded = bytes == sizeof(float) ? (float)value : (double)value;
    return isinf(rounded) ? value : rounded;
}

// Returns the error, or 0 if they are equal.
static double measure(const RkLeaf *const leaves[2], const char *const at[2], RkTolerance tolerance)
{
    long double a = rk_leaf_load(leaves[0], at[0]), b = rk_leaf_load(leaves[1], at[1]);
    bool are_reals[] = {leaves[0]->kind == RK_LEAF_REAL, leaves[1]->kind == RK_LEAF_REAL};
    // The wider one is rounded as the narrower has been.
    if (are_reals_of_two_sizes(leaves[0], leaves[1])) {
        a = round_to(a, MIN(leaves[0]->bytes, leaves[1]->bytes));
        b = round_to(b, MIN(leaves[0]->bytes, leaves[1]->bytes));
    }
    if (a == b || (isnan(a) && isnan(b))) {
        return 0;
    }
    long double error = a > b ? a - b : b - a;
    if (!isfinite(error)) {
        return INFINITY;
    }
    return (are_reals[0] || are_reals[1]) &&
                   error <= tolerance.absolute + tolerance.relative * ABS(b)
               ? 0
               : MAX((double)error, DBL_TRUE_MIN);
}

static char *format_number(const RkLeaf *leaf, const char *at)
{
    return rk_leaf_format(leaf, rk_leaf_load(leaf, at));
}

static bool texts_differ(const RkShape *const shapes[2], const RkLeaf *const leaves[2],
                         const char *const at[2], char *excerpts[2])
{
    RkText texts[] = {{at[0], leaves[0]->bytes, true, shapes[0]->is_fortran},
                      {at[1], leaves[1]->bytes, true, shapes[1]->is_fortran}};
    return rk_texts_differ(texts, &(size_t){0}, excerpts);
}

// Puts the @nth number of @leaves, or their text, into @difference.
static void record(const RkShape *const shapes[2], const RkLeaf *const leaves[2], size_t nth,
                   const char *const at[2], RkDifference *difference)
{
    const char *name = leaves[0]->name;
    rk_difference_set(&difference->field,
                      leaves[0]->count > 1
                          ? g_strdup_printf(shapes[0]->is_fortran ? "%s(#%zu)" : "%s[%zu]", name,
                                            nth + shapes[0]->is_fortran)
                          : g_strdup(*name ? name : NULL));
    char *excerpts[2] = {NULL};
    bool is_text = leaves[0]->kind == RK_LEAF_TEXT && texts_differ(shapes, leaves, at, excerpts);
    for (size_t side = 0; side < 2; side++) {
        rk_difference_set(&difference->value[side],
                          is_text ? excerpts[side] : format_number(leaves[side], at[side]));
    }
}

bool rk_elements_differ(const RkShape *const shapes[2], const char *const elements[2],
                        RkTolerance tolerance, double *largest_error, RkDifference *described)
{
    bool differs = false;
    for (size_t i = 0; i < rk_list_length(shapes[0]->leaves); i++) {
        const RkLeaf *leaves[] = {leaf_at(shapes[0], i), leaf_at(shapes[1], i)};
        for (size_t n = 0; n < leaves[0]->count; n++) {
            const char *at[] = {elements[0] + leaves[0]->offset + n * leaves[0]->bytes,
                                elements[1] + leaves[1]->offset + n * leaves[1]->bytes};
            bool is_text = leaves[0]->kind == RK_LEAF_TEXT;
            double error = is_text ? 0 : measure(leaves, at, tolerance);
            if (is_text ? !texts_differ(shapes, leaves, at, NULL) : error == 0) {
                continue;
            }
            if (described && !differs) {
                record(shapes, leaves, n, at, described);
            }
            *largest_error = MAX(*largest_error, error);
            differs = true;
        }
    }
    return differs;
}
