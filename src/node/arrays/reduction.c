#include "node/arrays/reduction.h"

#include "common/base/error.h"
#include "node/arrays/tiles.h"

#include <float.h>
#include <math.h>

RkReduction rk_reduction_find(const RkToken *name)
{
    static const char *const names[] = {"",       "any",    "all",    "count", "sum",
                                        "minval", "maxval", "minloc", "maxloc"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (rk_token_is(name, names[i])) {
            return i;
        }
    }
    return RK_REDUCE_NONE;
}

// What is known after some tiles.
typedef struct {
    RkReduction reduction;
    const RkTile *values;
    const RkNumber *mask; // NULL for none.
    int64_t n_done;

    RkNumber real, imaginary;
    int64_t best; // The offset of the element that is @real, or -1.
} Progress;

static void count_true(Progress *progress, size_t count)
{
    // `all` counts the elements that speak against it.
    bool wanted = progress->reduction != RK_REDUCE_ALL;
    const RkNumber *values = progress->values->real, *mask = progress->mask;
    int64_t found = 0;
    for (size_t i = 0; i < count; i++) {
        found += (values[i] != 0) == wanted && (!mask || mask[i] != 0);
    }
    progress->real += found;
}

static RkNumber add_up(const RkNumber *values, const RkNumber *mask, size_t count)
{
    RkNumber sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += !mask || mask[i] != 0 ? values[i] : 0;
    }
    return sum;
}

static bool wants_least(RkReduction reduction)
{
    return reduction == RK_REDUCE_MINVAL || reduction == RK_REDUCE_MINLOC;
}

static void find_best(Progress *progress, size_t count)
{
    bool is_least = wants_least(progress->reduction);
    const RkNumber *values = progress->values->real, *mask = progress->mask;
    RkNumber best = progress->real;
    for (size_t i = 0; i < count; i++) {
        // This holds for a better element, and where either one is a NaN.
        bool may_be_better = is_least ? !(values[i] >= best) : !(values[i] <= best);
        if (may_be_better && (!mask || mask[i] != 0) && (progress->best < 0 || !isnan(values[i]))) {
            best = values[i];
            progress->best = progress->n_done + (int64_t)i;
        }
    }
    progress->real = best;
}

static void take_tile(Progress *progress, size_t count, bool is_complex)
{
    if (progress->reduction <= RK_REDUCE_COUNT) {
        count_true(progress, count);
    } else if (progress->reduction == RK_REDUCE_SUM) {
        progress->real += add_up(progress->values->real, progress->mask, count);
        progress->imaginary +=
            is_complex ? add_up(progress->values->imaginary, progress->mask, count) : 0;
    } else {
        find_best(progress, count);
    }
    progress->n_done += (int64_t)count;
}

// Returns what Fortran gives for the least or the greatest of no elements.
static RkNumber find_limit(RkNumberType type, bool is_least)
{
    if (rk_number_type_is_real(type)) {
        RkNumber huge = type.bytes == sizeof(float)    ? FLT_MAX
                        : type.bytes == sizeof(double) ? DBL_MAX
                                                       : LDBL_MAX;
        return is_least ? huge : -huge;
    }
    bool is_signed = type.kind == RK_NUMBER_SIGNED;
    RkNumber range = ldexpl(1, 8 * (int)type.bytes - is_signed);
    return is_least ? range - 1 : is_signed ? -range : 0;
}

static RkReduced conclude(const Progress *progress, const RkElementwise *values)
{
    const RkArray *array = &values->value;
    RkReduction reduction = progress->reduction;
    RkReduced result = {array->type, progress->real, progress->imaginary, array->n_axes};
    if (reduction <= RK_REDUCE_COUNT) {
        result.type = (RkNumberType){RK_NUMBER_SIGNED, sizeof(int64_t)};
        result.real = reduction == RK_REDUCE_COUNT
                          ? result.real
                          : (result.real > 0) == (reduction == RK_REDUCE_ANY);
    } else if (reduction > RK_REDUCE_SUM && progress->best < 0) {
        result.real = find_limit(array->type, wants_least(reduction));
    }
    bool holds_nowhere =
        reduction == RK_REDUCE_MAXLOC && rk_elementwise_is_test(values) && progress->real == 0;
    int64_t offset = holds_nowhere ? -1 : progress->best;
    for (size_t i = 0; i < array->n_axes; i++) {
        result.position[i] = offset < 0 ? -1 : offset % array->axes[i].count;
        offset = offset < 0 ? -1 : offset / array->axes[i].count;
    }
    return result;
}

bool rk_reduce(RkReduction reduction, RkElementwise *values, RkElementwise *mask,
               RkArrayMemory memory, RkReduced *result, GError **error)
{
    if (!rk_tiles_begin(values, memory, error) ||
        (mask &&
         (!rk_tiles_begin(mask, memory, error) || !rk_tiles_check_extents(values, mask, error)))) {
        return false;
    }
    bool is_complex = values->value.type.is_complex;
    if (is_complex && reduction != RK_REDUCE_SUM) {
        return rk_fail(error, RK_ERROR_USAGE, "complex numbers have no order; use abs()");
    }
    Progress progress = {reduction, values->tile, mask ? mask->tile->real : NULL,
                         .real = reduction > RK_REDUCE_SUM ? NAN : 0, .best = -1};
    int64_t total = rk_array_count(&values->value);
    while (progress.n_done < total && !(reduction < RK_REDUCE_COUNT && progress.real > 0)) {
        size_t count = MIN(total - progress.n_done, RK_TILE_LENGTH);
        if (!rk_tiles_compute(values, count, error) ||
            (mask && !rk_tiles_compute(mask, count, error))) {
            return false;
        }
        take_tile(&progress, count, is_complex);
    }
    *result = conclude(&progress, values);
    return true;
}
