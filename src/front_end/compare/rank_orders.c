#include "front_end/compare/rank_orders.h"

enum {
    MAX_PERMUTED_AXES = 4,
    UNORDERED = 10, // An axis without order() varies more slowly than those with one.
};

// Tests whether the rank varies faster along the axis @i than along @j.
static bool is_faster(const RkLayout *layout, size_t i, size_t j)
{
    int64_t own = layout->axes[i].order ? layout->axes[i].order : UNORDERED,
            other = layout->axes[j].order ? layout->axes[j].order : UNORDERED;
    return own < other || (own == other && i > j);
}

static bool number_ranks_alike(const RkLayout *a, const RkLayout *b)
{
    for (size_t i = 0; i < a->n_axes; i++) {
        for (size_t j = 0; j < i; j++) {
            if (a->axes[i].n_ranks != 1 && a->axes[j].n_ranks != 1 &&
                is_faster(a, i, j) != is_faster(b, i, j)) {
                return false;
            }
        }
    }
    return true;
}

// Gives the order @next, and then the later ones, to the distributed axes of @partial that have
// none. Adds each result that differs from @given to @layouts.
static void add_orders(const RkLayout *given, RkLayout partial, int64_t next, GArray *layouts)
{
    bool is_complete = true;
    for (RkLayoutAxis *axis = partial.axes; axis < partial.axes + partial.n_axes; axis++) {
        if (axis->n_ranks != 1 && !axis->order) {
            is_complete = false;
            axis->order = next;
            add_orders(given, partial, next + 1, layouts);
            axis->order = 0;
        }
    }
    if (is_complete && !number_ranks_alike(given, &partial)) {
        g_array_append_val(layouts, partial);
    }
}

// Returns the layout of @value, followed by those that differ from it in their order alone.
static GArray *list_orders(const RkComparedValue *value)
{
    GArray *layouts = g_array_new(false, false, sizeof(RkLayout));
    g_array_append_val(layouts, value->layout);
    RkLayout unordered = value->layout;
    size_t n_distributed = 0;
    for (size_t i = 0; i < unordered.n_axes; i++) {
        unordered.axes[i].order = 0;
        n_distributed += unordered.axes[i].n_ranks != 1;
    }
    if (value->n_ranks > 1 && n_distributed <= MAX_PERMUTED_AXES) {
        add_orders(&value->layout, unordered, 1, layouts);
    }
    return layouts;
}

bool rk_rank_orders_find_equal(const RkComparedValue values[2], RkTolerance tolerance,
                               char *layouts[2])
{
    g_autoptr(GArray) ours = list_orders(&values[0]), theirs = list_orders(&values[1]);
    RkComparedValue tried[] = {values[0], values[1]};
    // A change of one layout is preferred to a change of both.
    for (int n_changes = 1; n_changes <= 2; n_changes++) {
        for (size_t pair = 0; pair < (size_t)ours->len * theirs->len; pair++) {
            size_t own = pair % ours->len, other = pair / ours->len;
            tried[0].layout = g_array_index(ours, RkLayout, own);
            tried[1].layout = g_array_index(theirs, RkLayout, other);
            if ((own > 0) + (other > 0) == n_changes && rk_values_are_equal(tried, tolerance)) {
                layouts[0] = own > 0 ? rk_layout_format(&tried[0].layout) : NULL;
                layouts[1] = other > 0 ? rk_layout_format(&tried[1].layout) : NULL;
                return true;
            }
        }
    }
    return false;
}
