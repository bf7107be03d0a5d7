// Seeded random decompositions of one array: a changed cell is found by global index and owner.
#include "front_end/compare/rank_orders.h"

#include "common/base/text.h"

#include <string.h>

enum {
    MAX_AXES = 3,
    N_CASES = 400,
};

typedef struct {
    size_t n_axes;
    int64_t lengths[MAX_AXES];
    int64_t changed; // Its offset in C's order, or -1.
} Whole;

typedef struct {
    RkLayout layout;
    GArray *rank_values;
    GPtrArray *memory;
    uint32_t owner; // Of the changed cell.
} Side;

static bool read_own(const RkRankValue *rank_value, uint64_t address, void *bytes, size_t size,
                     void *memory, GError **error G_GNUC_UNUSED)
{
    const GArray *cells = ((GPtrArray *)memory)->pdata[rank_value->rank];
    g_assert_cmpuint(address + size, <=, cells->len * sizeof(double));
    memcpy(bytes, cells->data + address, size);
    return true;
}

// Deals the indices out one by one. -1 stands for a ghost cell.
static GArray *deal(const RkLayoutAxis *axis, int64_t place)
{
    GArray *own = g_array_new(false, false, sizeof(int64_t));
    int64_t per_rank = (axis->length + axis->n_ranks - 1) / axis->n_ranks;
    for (int64_t i = -axis->ghosts; i < axis->length + axis->ghosts; i++) {
        bool is_ghost = i < 0 || i >= axis->length;
        if (is_ghost || (axis->block ? i / axis->block % axis->n_ranks : i / per_rank) == place) {
            g_array_append_vals(own, &(int64_t){is_ghost ? -1 : i}, 1);
        }
    }
    return own;
}

static void add_rank_value(Side *side, const Whole *whole, bool is_fortran, bool is_flat)
{
    uint32_t rank = side->rank_values->len;
    GArray *own[MAX_AXES] = {NULL}, *cells = g_array_new(false, false, sizeof(double));
    int64_t count = 1, strides[MAX_AXES] = {0};
    for (size_t i = whole->n_axes, rest = rank; i-- > 0; rest /= side->layout.axes[i].n_ranks) {
        own[i] = deal(&side->layout.axes[i], (int64_t)rest % side->layout.axes[i].n_ranks);
    }
    for (size_t nth = 0; nth < whole->n_axes; nth++) {
        size_t i = is_fortran ? nth : whole->n_axes - 1 - nth;
        strides[i] = count;
        count *= own[i]->len;
    }
    for (int64_t cell = 0; cell < count; cell++) {
        int64_t offset = 0;
        for (size_t i = 0; i < whole->n_axes; i++) {
            int64_t index = g_array_index(own[i], int64_t, cell / strides[i] % own[i]->len);
            offset = index < 0 || offset < 0 ? -2 : offset * whole->lengths[i] + index;
        }
        double value =
            offset < 0 ? g_test_rand_double() : (double)offset + (offset == whole->changed) / 2.0;
        side->owner = offset == whole->changed ? rank : side->owner;
        g_array_append_val(cells, value);
    }
    RkShape *shape = rk_shape_new();
    shape->type = "double";
    shape->is_fortran = is_fortran;
    shape->element_bytes = sizeof(double);
    rk_shape_add_leaf(shape, (RkLeaf){"", RK_LEAF_REAL, 0, sizeof(double), 1});
    if (is_flat) {
        rk_shape_add_axis(shape, (RkAxis){count, 0, sizeof(double)});
    }
    for (size_t i = 0; i < whole->n_axes; i++) {
        if (!is_flat) {
            rk_shape_add_axis(shape, (RkAxis){own[i]->len, 0, strides[i] * 8});
        }
        g_array_unref(own[i]);
    }
    g_array_append_vals(side->rank_values, &(RkRankValue){rank, shape}, 1);
    g_ptr_array_add(side->memory, cells);
}

static void rank_value_clear(gpointer rank_value)
{
    rk_shape_free((RkShape *)((RkRankValue *)rank_value)->shape);
}

static RkComparedValue decompose(Side *side, const Whole *whole, GRand *random, bool is_fortran)
{
    *side = (Side){.rank_values = g_array_new(false, false, sizeof(RkRankValue)),
                   .memory = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    g_array_set_clear_func(side->rank_values, rank_value_clear);
    g_autoptr(GString) text = g_string_new(NULL);
    int n_ranks = 1;
    for (size_t i = 0; i < whole->n_axes; i++) {
        int ranks = g_rand_int_range(random, 1, 4), block = g_rand_int_range(random, 0, 4);
        g_string_append_printf(text, "%s%d%c%d", i ? "," : "", (int)whole->lengths[i],
                               block == 1 ? '%' : '/', ranks);
        g_string_append_printf(text, block > 1 ? "%%%d" : "", block);
        g_string_append_printf(text, "+%d", g_rand_int_range(random, 0, 3));
        n_ranks *= ranks;
    }
    g_test_message("%s", text->str);
    g_assert_true(rk_layout_parse(text->str, &side->layout, NULL));
    bool is_flat = g_rand_boolean(random);
    for (int rank = 0; rank < n_ranks; rank++) {
        add_rank_value(side, whole, is_fortran, is_flat);
    }
    return (RkComparedValue){(RkRankValue *)side->rank_values->data,
                             n_ranks,
                             side->layout,
                             {read_own, side->memory, g_rand_int_range(random, 0, 100)}};
}

static void check_case(GRand *random, Whole whole)
{
    int count = 1;
    for (size_t i = 0; i < whole.n_axes; i++) {
        count *= (int)whole.lengths[i];
    }
    Side sides[2];
    RkComparedValue values[2];
    values[1] = decompose(&sides[1], &whole, random, g_rand_boolean(random));
    whole.changed = g_rand_int_range(random, 0, 4) ? g_rand_int_range(random, 0, count) : -1;
    values[0] = decompose(&sides[0], &whole, random, false);
    g_auto(RkDifference) difference = {0};
    g_autoptr(GError) error = NULL;
    rk_values_compare(values, (RkTolerance){0}, &difference, &error);
    g_assert_no_error(error);
    g_assert_cmpint(difference.n_compared, ==, count);
    g_assert_cmpint(difference.n_differing, ==, whole.changed >= 0);
    if (whole.changed >= 0) {
        g_assert_cmpint(difference.index, ==, whole.changed);
        g_autofree char *ranks = rk_rank_set_format(difference.ranks[0]);
        g_assert_cmpstr(ranks, ==, rk_text_intern_printf("%u", sides[0].owner));
        g_assert_cmpfloat(difference.largest_error, ==, 0.5);
    }
    for (size_t i = 0; i < 2; i++) {
        g_array_unref(sides[i].rank_values);
        g_ptr_array_unref(sides[i].memory);
    }
}

static void test_small(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int n = 0; n < N_CASES; n++) {
        Whole whole = {g_rand_int_range(random, 1, MAX_AXES + 1), .changed = -1};
        for (size_t i = 0; i < whole.n_axes; i++) {
            whole.lengths[i] = g_rand_int_range(random, 1, 12);
        }
        check_case(random, whole);
    }
}

static void test_several_tiles(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int n = 0; n < 4; n++) {
        check_case(random, (Whole){1, {300001}, -1});
        check_case(random, (Whole){2, {401, 733}, -1});
    }
}

// The second side's layout is given a wrong order. The right one is to be found unless a cell
// differs.
static void check_order(GRand *random, Whole whole)
{
    Side sides[2];
    RkComparedValue values[2];
    values[0] = decompose(&sides[0], &whole, random, false);
    whole.changed = g_rand_boolean(random) ? 7 : -1;
    values[1] = decompose(&sides[1], &whole, random, false);
    values[1].layout.axes[0].order = 1;
    bool matters = values[1].layout.axes[0].n_ranks > 1 &&
                   values[1].n_ranks > (size_t)values[1].layout.axes[0].n_ranks;
    char *layouts[2] = {NULL};
    if (matters) {
        g_assert_false(rk_values_are_equal(values, (RkTolerance){0}));
        g_assert_cmpint(rk_rank_orders_find_equal(values, (RkTolerance){0}, layouts), ==,
                        whole.changed < 0);
    }
    g_assert_null(layouts[0]);
    if (layouts[1]) {
        g_assert_true(rk_layout_parse(layouts[1], &values[1].layout, NULL));
        g_assert_true(rk_values_are_equal(values, (RkTolerance){0}));
        g_free(layouts[1]);
    }
    for (size_t i = 0; i < 2; i++) {
        g_array_unref(sides[i].rank_values);
        g_ptr_array_unref(sides[i].memory);
    }
}

static void test_orders(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int n = 0; n < N_CASES / 8; n++) {
        check_order(random, (Whole){2 + n % 2, {10, 11, 12}, -1});
    }
}

static void test_open_grid(void)
{
    g_autoptr(RkShape) shape = rk_shape_new();
    rk_shape_add_axis(shape, (RkAxis){4});
    rk_shape_add_axis(shape, (RkAxis){5});
    RkRankValue rank_values[6];
    for (uint32_t rank = 0; rank < G_N_ELEMENTS(rank_values); rank++) {
        rank_values[rank] = (RkRankValue){rank, shape};
    }
    RkLayout layout;
    g_auto(RkDistributedArray) distributed = {0};
    g_assert_true(rk_layout_parse("block,block", &layout, NULL));
    g_assert_true(rk_distributed_array_init(&distributed, rank_values, G_N_ELEMENTS(rank_values),
                                            layout, false, NULL));
    g_assert_cmpint(distributed.axes[0].layout.length, ==, 12);
    g_assert_cmpint(distributed.axes[1].layout.length, ==, 10);
    g_assert_cmpuint(rk_distributed_array_find_owner(&distributed, (int64_t[]){4, 9})->rank, ==, 3);
}

static void test_clauses(void)
{
    RkLayout brief, spelled;
    g_assert_true(rk_layout_parse("26/4 order(2),12,8%2 order(1)", &brief, NULL));
    g_assert_true(rk_layout_parse_clauses((char *[]){"26, 12, 8", "block,*,cyclic", "4,*,2", "3,1"},
                                          &spelled, NULL));
    g_assert_cmpmem(&brief, sizeof brief, &spelled, sizeof spelled);
}

static void test_long_text_field(void)
{
    char texts[2][100];
    memset(texts, '-', sizeof texts);
    texts[1][90] = '!';
    g_autoptr(RkShape) shape = rk_shape_new();
    rk_shape_add_leaf(shape, (RkLeaf){".name", RK_LEAF_TEXT, 0, sizeof texts[0], 1});
    g_auto(RkDifference) difference = {0};
    g_assert_true(rk_elements_differ((const RkShape *[]){shape, shape},
                                     (const char *[]){texts[0], texts[1]}, (RkTolerance){0},
                                     &(double){0}, &difference));
    g_assert_true(g_str_has_suffix(difference.value[1], "-!---------\""));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/small", test_small);
    g_test_add_func("/several-tiles", test_several_tiles);
    g_test_add_func("/orders", test_orders);
    g_test_add_func("/open-grid", test_open_grid);
    g_test_add_func("/clauses", test_clauses);
    g_test_add_func("/long-text-field", test_long_text_field);
    return g_test_run();
}
