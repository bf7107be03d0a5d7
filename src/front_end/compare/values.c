#include "front_end/compare/values.h"

#include "common/base/error.h"
#include "common/base/scoped.h"

#include "front_end/compare/texts.h"

#include <inttypes.h>
#include <string.h>

enum {
    TILE_BYTES = 1 << 20,
    SQUARE_SIDE = 360, // Of a tile whose two sides are stored in opposite orders.
};

typedef struct {
    const RkComparedValue *values;
    RkTolerance tolerance;
    RkDifference *difference;
    RkRankSet *differing;
    bool ends_at_difference; // The tiles after the first that differs are not read.

    // Of the two arrays at hand.
    RkDistributedArray wholes[2];
    bool is_reversed;  // The second's axes are the first's, backwards.
    bool may_be_first; // No earlier pair has differed.
} Comparison;

static int64_t length_of(const RkDistributedArray *distributed, size_t axis)
{
    return distributed->axes[axis].layout.length;
}

static size_t other_axis(const Comparison *comparison, size_t axis)
{
    return comparison->is_reversed ? comparison->wholes[0].n_axes - 1 - axis : axis;
}

// Returns the axis of @distributed that varies @nth fastest.
static size_t nth_axis(const RkDistributedArray *distributed, size_t nth)
{
    return distributed->is_fortran ? nth : distributed->n_axes - 1 - nth;
}

static char *format_subscripts(const RkDistributedArray *distributed, const int64_t *index)
{
    const RkShape *shape = distributed->rank_values->shape;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < distributed->n_axes; i++) {
        // A whole array's bounds are taken to be those of its first local array.
        int64_t lower = rk_shape_n_axes(shape) == distributed->n_axes
                            ? rk_shape_axis(shape, i)->lower + distributed->axes[i].layout.ghosts
                            : 1;
        if (shape->is_fortran) {
            g_string_append_printf(text, "%c%" PRId64 "%s", i ? ',' : '(', index[i] + lower,
                                   i + 1 == distributed->n_axes ? ")" : "");
        } else {
            g_string_append_printf(text, "[%" PRId64 "]", index[i]);
        }
    }
    return rk_shape_n_axes(shape) ? g_strdup(text->str) : NULL;
}

static void note_difference(Comparison *comparison, const RkTile *tile, int64_t position,
                            const char *const elements[2])
{
    const RkDistributedArray *wholes = comparison->wholes;
    RkDifference *difference = comparison->difference;
    int64_t index[RK_MAX_DIMENSIONS], other[RK_MAX_DIMENSIONS], offset = 0;
    for (size_t nth = wholes->n_axes; nth-- > 0;) {
        size_t i = nth_axis(wholes, nth);
        other[other_axis(comparison, i)] = index[i] =
            tile->first[i] + position / tile->step[i] % tile->count[i];
        offset = offset * length_of(wholes, i) + index[i];
    }
    uint32_t rank = rk_distributed_array_find_owner(wholes, index)->rank;
    if (!rk_rank_set_contains(comparison->differing, rank)) {
        rk_rank_set_add(comparison->differing, rank);
    }
    if (comparison->may_be_first && (difference->n_differing == 0 || offset < difference->index)) {
        difference->index = offset;
        rk_difference_set(&difference->subscripts, format_subscripts(wholes, index));
        rk_difference_set_rank(difference, 0, rank);
        rk_difference_set_rank(difference, 1,
                               rk_distributed_array_find_owner(&wholes[1], other)->rank);
        rk_elements_differ((const RkShape *[]){wholes[0].model, wholes[1].model}, elements,
                           comparison->tolerance, &(double){0}, difference);
    }
    difference->n_differing++;
}

static bool compare_tile(Comparison *comparison, RkTile *tile, char *const buffers[2],
                         GError **error)
{
    const RkDistributedArray *wholes = comparison->wholes;
    const RkShape *shapes[] = {wholes[0].model, wholes[1].model};
    RkTile other = {0};
    int64_t count = 1;
    for (size_t nth = 0; nth < wholes->n_axes; nth++) {
        size_t i = nth_axis(wholes, nth), j = other_axis(comparison, i);
        other.first[j] = tile->first[i];
        other.count[j] = tile->count[i];
        other.step[j] = tile->step[i] = count;
        count *= tile->count[i];
    }
    if (!rk_distributed_array_gather(&wholes[0], tile, &comparison->values[0].reader, buffers[0],
                                     error) ||
        !rk_distributed_array_gather(&wholes[1], &other, &comparison->values[1].reader, buffers[1],
                                     error)) {
        return false;
    }
    comparison->difference->n_compared += count;
    if (rk_elements_are_alike(shapes) &&
        memcmp(buffers[0], buffers[1], count * shapes[0]->element_bytes) == 0) {
        return true;
    }
    for (int64_t i = 0; i < count; i++) {
        const char *elements[] = {buffers[0] + i * shapes[0]->element_bytes,
                                  buffers[1] + i * shapes[1]->element_bytes};
        if (rk_elements_differ(shapes, elements, comparison->tolerance,
                               &comparison->difference->largest_error, NULL)) {
            note_difference(comparison, tile, i, elements);
        }
    }
    return true;
}

static bool compare_distributed_arrays(Comparison *comparison, GError **error)
{
    const RkDistributedArray *wholes = comparison->wholes;
    size_t n_axes = wholes->n_axes;
    size_t bytes = MAX(MAX(wholes[0].model->element_bytes, wholes[1].model->element_bytes), 1);
    size_t fastest = other_axis(comparison, nth_axis(&wholes[1], 0));
    bool is_crossed = fastest != nth_axis(wholes, 0);
    int64_t sides[RK_MAX_DIMENSIONS], n_tiles[RK_MAX_DIMENSIONS], at[RK_MAX_DIMENSIONS] = {0};
    int64_t room = MAX(TILE_BYTES / bytes, 1), count = 1;
    for (size_t nth = 0; nth < n_axes; nth++) {
        size_t i = nth_axis(wholes, nth);
        int64_t most = !is_crossed || i == fastest ? room : nth == 0 ? MIN(SQUARE_SIDE, room) : 1;
        sides[i] = CLAMP(length_of(wholes, i), 1, most);
        n_tiles[i] = (length_of(wholes, i) + sides[i] - 1) / sides[i];
        room /= sides[i];
        count *= n_tiles[i] ? sides[i] : 0;
    }
    g_autofree char *ours = g_malloc(count * bytes), *theirs = g_malloc(count * bytes);
    for (bool has_more = count > 0; has_more;
         has_more = rk_index_advance(at, n_tiles, n_axes, SIZE_MAX)) {
        RkTile tile = {0};
        for (size_t i = 0; i < n_axes; i++) {
            tile.first[i] = at[i] * sides[i];
            tile.count[i] = MIN(sides[i], length_of(wholes, i) - tile.first[i]);
        }
        if (!compare_tile(comparison, &tile, (char *[]){ours, theirs}, error)) {
            return false;
        }
        if (comparison->ends_at_difference && comparison->difference->n_differing > 0) {
            break;
        }
    }
    return true;
}

static char *format_whole_type(const RkDistributedArray *distributed)
{
    if (distributed->n_ranks == 1 && !distributed->axes->layout.ghosts) {
        g_autofree char *type = rk_shape_format_type(distributed->model);
        return g_strdup_printf("%s in rank %u", type, distributed->rank_values->rank);
    }
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < distributed->n_axes; i++) {
        g_string_append_printf(text, "%s%" PRId64, i ? " by " : "", length_of(distributed, i));
    }
    g_string_append_printf(text, " of %s in all", distributed->model->type);
    return g_string_free(text, false);
}

// Subscripts are matched if they can be; else C's order is matched with Fortran's as it is stored.
static bool match_distributed_arrays(Comparison *comparison, GError **error)
{
    const RkDistributedArray *wholes = comparison->wholes;
    const RkShape *shapes[] = {wholes[0].model, wholes[1].model};
    bool is_same = wholes[0].n_axes == wholes[1].n_axes,
         is_reversed = is_same && wholes[0].is_fortran != wholes[1].is_fortran;
    for (size_t i = 0; i < wholes->n_axes && (is_same || is_reversed); i++) {
        is_same &= length_of(&wholes[0], i) == length_of(&wholes[1], i);
        is_reversed &= length_of(&wholes[0], i) == length_of(&wholes[1], wholes->n_axes - 1 - i);
    }
    comparison->is_reversed = !is_same;
    bool fits = (is_same || is_reversed) && !shapes[0]->is_text && !shapes[1]->is_text &&
                (rk_shape_count(shapes[0]) == 0 || rk_elements_are_comparable(shapes));
    if (fits) {
        return compare_distributed_arrays(comparison, error);
    }
    g_autofree char *ours = format_whole_type(&wholes[0]), *theirs = format_whole_type(&wholes[1]);
    return rk_fail(error, RK_ERROR_USAGE, "it is %s, against %s", ours, theirs);
}

static RkLayout layout_of_whole(const RkShape *shape)
{
    RkLayout layout = {MAX(rk_shape_n_axes(shape), 1), {{1, 1}}};
    for (size_t i = 0; i < MIN(rk_shape_n_axes(shape), RK_MAX_DIMENSIONS); i++) {
        layout.axes[i] = (RkLayoutAxis){rk_shape_axis(shape, i)->count, 1};
    }
    return layout;
}

// Takes @values.
static void note_whole_difference(Comparison *comparison, const RkRankValue *const rank_values[2],
                                  int64_t index, char *const values[2])
{
    RkDifference *difference = comparison->difference;
    for (size_t side = 0; side < 2 && difference->n_differing == 0; side++) {
        difference->index = index;
        rk_difference_set_rank(difference, side, rank_values[side]->rank);
        rk_difference_set(&difference->value[side], g_strdup(values[side]));
    }
    g_free(values[0]);
    g_free(values[1]);
    difference->n_differing++;
    rk_rank_set_add(comparison->differing, rank_values[0]->rank);
}

static void compare_texts(Comparison *comparison, const RkRankValue *const rank_values[2])
{
    RkDifference *difference = comparison->difference;
    RkText texts[2];
    for (size_t side = 0; side < 2; side++) {
        const RkShape *shape = rank_values[side]->shape;
        gsize length = 0;
        const char *bytes = shape->text ? g_bytes_get_data(shape->text, &length) : NULL;
        texts[side] = (RkText){bytes ? bytes : "", length, shape->is_padded, shape->is_fortran};
    }
    size_t index;
    char *excerpts[2];
    difference->n_compared++;
    if (rk_texts_differ(texts, &index, excerpts)) {
        note_whole_difference(comparison, rank_values, (int64_t)index, excerpts);
    }
}

static bool compare_arrays(Comparison *comparison, const RkRankValue *const rank_values[2],
                           GError **error)
{
    bool ok = true;
    for (size_t side = 0; side < 2 && ok; side++) {
        // A row of elements takes the other's shape, as that is stored.
        const RkShape *own = rank_values[side]->shape, *other = rank_values[!side]->shape;
        const RkShape *model = rk_shape_n_axes(own) == 1 && rk_shape_n_axes(other) > 1 &&
                                       rk_shape_count(own) == rk_shape_count(other)
                                   ? other
                                   : own;
        ok = rk_distributed_array_init(&comparison->wholes[side], rank_values[side], 1,
                                       layout_of_whole(model), model->is_fortran, error);
    }
    comparison->may_be_first = comparison->difference->n_differing == 0;
    ok = ok && match_distributed_arrays(comparison, error);
    rk_distributed_array_clear(&comparison->wholes[0]);
    rk_distributed_array_clear(&comparison->wholes[1]);
    return ok;
}

static void omit(const RkComparedValue *value, uint32_t rank, const char *path,
                 RkOmissionReason reason)
{
    value->omit(rank, path, &(RkOmission){reason}, value->data);
}

static void take_omissions(const RkComparedValue *value, const RkRankValue *rank_value,
                           const char *path)
{
    RK_FOREACH (const RkOmission, omission, rank_value->shape->omissions) {
        g_autofree char *whole = g_strconcat(path, omission->name, NULL);
        value->omit(rank_value->rank, whole, omission, value->data);
    }
}

static bool compare_pair(Comparison *comparison, const RkRankValue *const rank_values[2],
                         const char *path, GError **error);

static bool have_same_extents(const RkShape *a, const RkShape *b)
{
    bool is_so = rk_shape_count(a) == rk_shape_count(b);
    for (size_t i = 0; is_so && a->is_fortran == b->is_fortran && rk_shape_count(a) > 0 &&
                       i < MIN(rk_shape_n_axes(a), rk_shape_n_axes(b));
         i++) {
        is_so = rk_shape_axis(a, i)->count == rk_shape_axis(b, i)->count;
    }
    return is_so;
}

// Two containers of different lengths are a difference between the runs. Only for the value that
// the user has named is that an error.
static bool compare_part(Comparison *comparison, const RkRankValue parts[2], const char *path,
                         GError **error)
{
    const RkRankValue *const rank_values[] = {&parts[0], &parts[1]};
    const RkShape *ours = parts[0].shape, *theirs = parts[1].shape;
    if (ours && theirs &&
        (ours->is_unreadable || theirs->is_unreadable ||
         (ours->is_text == theirs->is_text && have_same_extents(ours, theirs)))) {
        return compare_pair(comparison, rank_values, path, error);
    }
    char *values[2];
    for (size_t side = 0; side < 2; side++) {
        const RkShape *shape = parts[side].shape;
        values[side] = !shape                  ? g_strdup("absent")
                       : rk_shape_count(shape) ? rk_shape_format_type(shape)
                                               : g_strdup("empty");
    }
    comparison->difference->n_compared++;
    note_whole_difference(comparison, rank_values, 0, values);
    return true;
}

static char *name_of(const RkShape *part)
{
    return part->name ? part->name : "";
}

// One of @parts may have no shape, if that side lacks it.
static bool compare_named_part(Comparison *comparison, const RkRankValue parts[2], const char *path,
                               GError **error)
{
    RkDifference *difference = comparison->difference;
    const RkShape *part = parts[0].shape ? parts[0].shape : parts[1].shape;
    g_autofree char *inner = g_strconcat(path, name_of(part), NULL);
    bool was_equal = difference->n_differing == 0;
    if (!compare_part(comparison, parts, inner, error)) {
        g_prefix_error(error, "in %s, ", name_of(part));
        return false;
    }
    if (was_equal && difference->n_differing > 0) {
        difference->index = part->element;
        rk_difference_set(&difference->field,
                          g_strdup_printf("%s%s%s", name_of(part),
                                          difference->subscripts ? difference->subscripts : "",
                                          difference->field ? difference->field : ""));
        rk_difference_set(&difference->subscripts, NULL);
    }
    return true;
}

static bool compare_parts(Comparison *comparison, const RkRankValue *const rank_values[2],
                          const char *path, GError **error)
{
    const RkShape *ours = rank_values[0]->shape, *theirs = rank_values[1]->shape;
    // Parts are listed as their elements are stored, which C and Fortran do in opposite orders.
    if (rk_list_length(ours->parts) != rk_list_length(theirs->parts) ||
        (rk_list_length(ours->parts) > 0 && ours->is_fortran != theirs->is_fortran &&
         rk_shape_n_axes(ours) > 1)) {
        omit(comparison->values, rank_values[0]->rank, path, RK_OMIT_UNMATCHED_CONTAINERS);
        return true;
    }
    for (size_t i = 0; i < rk_list_length(ours->parts); i++) {
        const RkRankValue parts[] = {{rank_values[0]->rank, ours->parts->pdata[i]},
                                     {rank_values[1]->rank, theirs->parts->pdata[i]}};
        if (!compare_named_part(comparison, parts, path, error)) {
            return false;
        }
    }
    return true;
}

// Pairs the parts by their names. One that a side lacks is a difference.
static bool compare_keyed(Comparison *comparison, const RkRankValue *const rank_values[2],
                          const char *path, GError **error)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    RK_FOREACH (RkShape, part, rank_values[1]->shape->parts) {
        g_hash_table_insert(unmatched, name_of(part), part);
    }
    RkRankValue parts[] = {{rank_values[0]->rank}, {rank_values[1]->rank}};
    RK_FOREACH (const RkShape, part, rank_values[0]->shape->parts) {
        parts[0].shape = part;
        parts[1].shape = g_hash_table_lookup(unmatched, name_of(part));
        g_hash_table_remove(unmatched, name_of(part));
        if (!compare_named_part(comparison, parts, path, error)) {
            return false;
        }
    }
    RK_FOREACH (const RkShape, part, rank_values[1]->shape->parts) {
        parts[0].shape = NULL;
        parts[1].shape = part;
        if (g_hash_table_contains(unmatched, name_of(part)) &&
            !compare_named_part(comparison, parts, path, error)) {
            return false;
        }
    }
    return true;
}

static bool compare_pair(Comparison *comparison, const RkRankValue *const rank_values[2],
                         const char *path, GError **error)
{
    const RkShape *ours = rank_values[0]->shape, *theirs = rank_values[1]->shape;
    take_omissions(&comparison->values[0], rank_values[0], path);
    take_omissions(&comparison->values[1], rank_values[1], path);
    if (ours->is_unreadable || theirs->is_unreadable ||
        (ours->name && rk_shape_count(ours) == 0 && rk_shape_count(theirs) == 0)) {
        return true;
    }
    if (ours->is_keyed && theirs->is_keyed) {
        return compare_keyed(comparison, rank_values, path, error);
    }
    if (ours->is_text && theirs->is_text) {
        compare_texts(comparison, rank_values);
        return true;
    }
    return compare_arrays(comparison, rank_values, error) &&
           compare_parts(comparison, rank_values, path, error);
}

// A side that has no layout borrows the other's. If it is serial it may lack the ghost cells, or
// have the axes the other way round.
static bool lay_out(RkDistributedArray *distributed, const RkComparedValue *own,
                    const RkComparedValue *other, GError **error)
{
    bool is_fortran = own->rank_values->shape->is_fortran;
    RkLayout layout =
        own->layout.n_axes ? own->layout : rk_layout_adapt(other->layout, own->n_ranks);
    if (own->layout.n_axes || own->n_ranks > 1) {
        return rk_distributed_array_init(distributed, own->rank_values, own->n_ranks, layout,
                                         is_fortran, error);
    }
    for (unsigned way = 0; way < 4; way++) {
        RkLayout tried = layout;
        for (size_t i = 0; i < layout.n_axes; i++) {
            tried.axes[i] = layout.axes[way & 2 ? layout.n_axes - 1 - i : i];
            tried.axes[i].ghosts *= way & 1;
        }
        if (rk_distributed_array_init(distributed, own->rank_values, 1, tried, is_fortran, NULL)) {
            return true;
        }
        rk_distributed_array_clear(distributed);
    }
    return rk_distributed_array_init(distributed, own->rank_values, 1,
                                     layout_of_whole(own->rank_values->shape), is_fortran, error);
}

// Returns whether all the local arrays can be read.
static bool take_omissions_of_whole(const RkComparedValue *value)
{
    bool is_readable = true;
    for (const RkRankValue *rank_value = value->rank_values;
         rank_value < value->rank_values + value->n_ranks; rank_value++) {
        take_omissions(value, rank_value, "");
        is_readable &= !rank_value->shape->is_unreadable;
        if (rk_list_length(rank_value->shape->parts) > 0) {
            omit(value, rank_value->rank, "", RK_OMIT_CONTAINERS_WITH_LAYOUT);
        }
    }
    return is_readable;
}

// All local arrays are read as if they had the type of one of them.
static bool check_one_type(const RkDistributedArray *distributed, GError **error)
{
    for (const RkRankValue *rank_value = distributed->rank_values;
         rank_value < distributed->rank_values + distributed->n_ranks; rank_value++) {
        if (rk_shape_count(rank_value->shape) > 0 &&
            !rk_elements_are_alike((const RkShape *[]){distributed->model, rank_value->shape})) {
            return rk_fail(error, RK_ERROR_USAGE, "it is %s in rank %u, but %s in another",
                           rank_value->shape->type, rank_value->rank, distributed->model->type);
        }
    }
    return true;
}

static bool compare_wholes(Comparison *comparison, GError **error)
{
    bool is_readable = take_omissions_of_whole(&comparison->values[0]);
    if (!take_omissions_of_whole(&comparison->values[1]) || !is_readable) {
        return true;
    }
    RkComparedValue values[] = {comparison->values[0], comparison->values[1]};
    size_t first = values[0].layout.n_axes == 0;
    bool ok = lay_out(&comparison->wholes[first], &values[first], &values[!first], error);
    for (size_t i = 0; ok && i < values[first].layout.n_axes; i++) {
        values[first].layout.axes[i].length = length_of(&comparison->wholes[first], i);
    }
    if (ok && !lay_out(&comparison->wholes[!first], &values[!first], &values[first], error)) {
        g_prefix_error(error, first ? "" : "in the other run, ");
        ok = false;
    }
    comparison->may_be_first = true;
    ok = ok && check_one_type(&comparison->wholes[0], error) &&
         check_one_type(&comparison->wholes[1], error) &&
         match_distributed_arrays(comparison, error);
    rk_distributed_array_clear(&comparison->wholes[0]);
    rk_distributed_array_clear(&comparison->wholes[1]);
    return ok;
}

static bool has_arrays(const RkComparedValue *value)
{
    bool has_any = false;
    for (size_t i = 0; i < value->n_ranks; i++) {
        has_any |= rk_shape_n_axes(value->rank_values[i].shape) > 0;
    }
    return has_any;
}

bool rk_values_compare(const RkComparedValue values[2], RkTolerance tolerance,
                       RkDifference *difference, GError **error)
{
    g_autoptr(RkRankSet) differing = rk_rank_set_new();
    Comparison comparison = {values, tolerance, difference, differing};
    bool is_whole = (values[0].layout.n_axes || values[1].layout.n_axes) &&
                    (has_arrays(&values[0]) || has_arrays(&values[1]));
    bool ok = !is_whole || compare_wholes(&comparison, error);
    size_t n_pairs = is_whole ? 0 : MAX(values[0].n_ranks, values[1].n_ranks);
    for (size_t i = 0; ok && i < n_pairs; i++) {
        ok = compare_pair(
            &comparison,
            (const RkRankValue *[]){&values[0].rank_values[i < values[0].n_ranks ? i : 0],
                                    &values[1].rank_values[i < values[1].n_ranks ? i : 0]},
            "", error);
    }
    if (ok && difference->n_differing > 0) {
        difference->kind = RK_DIFFERENCE_VALUE;
        rk_rank_set_free(difference->differing_ranks);
        difference->differing_ranks = rk_rank_set_copy(differing);
    }
    return ok;
}

static void note_omission(uint32_t rank G_GNUC_UNUSED, const char *path G_GNUC_UNUSED,
                          const RkOmission *omission G_GNUC_UNUSED, void *has_omissions)
{
    *(bool *)has_omissions = true;
}

bool rk_values_are_equal(const RkComparedValue values[2], RkTolerance tolerance)
{
    bool has_omissions = false;
    RkComparedValue own[] = {values[0], values[1]};
    own[0].omit = own[1].omit = note_omission;
    own[0].data = own[1].data = &has_omissions;
    g_autoptr(RkRankSet) differing = rk_rank_set_new();
    g_auto(RkDifference) difference = {0};
    Comparison comparison = {own, tolerance, &difference, differing, .ends_at_difference = true};
    return has_arrays(&own[0]) && compare_wholes(&comparison, NULL) && !has_omissions &&
           difference.n_compared > 0 && difference.n_differing == 0;
}
