/* Rank sets, against a plain array of flags. */
#include "common/base/error.h"
#include "support/sketch.h"

#include <string.h>

enum {
    SEED = 1,
    ROUNDS = 500,
    SIZE = 120,
};

typedef struct {
    bool has[SIZE];
} Flags;

static RkRankSet *random_set(GRand *random, Flags *flags)
{
    RkRankSet *set = rk_rank_set_new();
    *flags = (Flags){0};
    for (int pieces = g_rand_int_range(random, 0, 7); pieces > 0; pieces--) {
        uint32_t first = g_rand_int_range(random, 0, SIZE), stride = g_rand_int_range(random, 1, 4);
        uint32_t last = g_rand_int_range(random, first, MIN(first + 40, SIZE));
        for (uint32_t rank = first; rank <= last; rank += stride) {
            flags->has[rank] = true;
            rk_rank_set_add_range(set, rank, stride == 1 ? last : rank);
        }
    }
    return set;
}

static void assert_holds(const RkRankSet *set, const Flags *flags)
{
    g_autoptr(RkRankSet) rebuilt = rk_rank_set_new();
    uint32_t count = 0, next = RK_NO_RANK;
    for (uint32_t rank = SIZE; rank-- > 0;) {
        if (flags->has[rank]) {
            rk_rank_set_add(rebuilt, next = rank);
            count++;
        }
        g_assert_cmpint(rk_rank_set_contains(set, rank), ==, flags->has[rank]);
        g_assert_cmpuint(rk_rank_set_next(set, rank), ==, next);
    }
    g_assert_cmpuint(rk_rank_set_count(set), ==, count);
    g_assert_cmpint(rk_rank_set_is_empty(set), ==, count == 0);
    g_assert_true(rk_rank_set_equal(set, rebuilt));
}

static void test_algebra(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        Flags a, b, either, only, both;
        g_autoptr(RkRankSet) sum = random_set(random, &a), other = random_set(random, &b);
        g_autoptr(RkRankSet) rest = rk_rank_set_copy(sum), common = rk_rank_set_copy(sum);
        for (size_t i = 0; i < SIZE; i++) {
            either.has[i] = a.has[i] || b.has[i];
            only.has[i] = a.has[i] && !b.has[i];
            both.has[i] = a.has[i] && b.has[i];
        }
        assert_holds(sum, &a);
        rk_rank_set_add_all(sum, other);
        rk_rank_set_remove_all(rest, other);
        rk_rank_set_keep(common, other);
        assert_holds(sum, &either);
        assert_holds(rest, &only);
        assert_holds(common, &both);
    }
}

static void test_text_round_trip(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        Flags flags;
        g_autoptr(RkRankSet) set = random_set(random, &flags);
        g_autofree char *text = rk_rank_set_format(set);
        g_autoptr(RkRankSet) parsed = sketch_ranks(text);
        assert_holds(parsed, &flags);

        g_autofree char *cut = rk_rank_set_format_short(set, 16);
        g_assert_cmpint(g_utf8_strlen(cut, -1), <=, 16);
        g_assert_true(g_str_equal(cut, text) || g_str_has_suffix(cut, ",…"));
        g_assert_cmpint(strncmp(text, cut, strcspn(cut, "…")), ==, 0);
    }
}

static void test_spellings(void)
{
    static const char *const rows[][3] = {
        {"3", "3", "rank 3"},
        {"0..3,8", "0-3,8", "ranks 0-3,8"},
        {"8, 2 - 3,0-2,8", "0-3,8", "ranks 0-3,8"},
        {"0-4092:4", "0-4092:4", "ranks 0-4092:4"},
        {"0-15:2", "0-14:2", "ranks 0-14:2"},
        {"0-12:2", "0,2,4,6,8,10,12", "ranks 0,2,4,6,8,10,12"},
        {"5-9:99999999999999999999", "5", "rank 5"},
        {"1000-1012:2,2000-2001", "1000,1002,1004,1006,1008,1010,1012,2000-2001",
         "9 ranks (1000,1002,1004,1006,1008,1010,…)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(RkRankSet) set = sketch_ranks(rows[i][0]);
        g_autofree char *text = rk_rank_set_format(set), *phrase = rk_rank_set_describe(set);
        g_assert_cmpstr(text, ==, rows[i][1]);
        g_assert_cmpstr(phrase, ==, rows[i][2]);
    }
}

static void test_refusals(void)
{
    static const char *const texts[] = {
        "x",   "-1",  "1-",  "3-1", "1,",  ",1", "1,,2", "0-6:0",
        "1:2", "1 2", "0x1", "1.5", "0-8", "8",  " ",    "99999999999999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(rk_rank_set_parse(texts[i], 8, &error));
        g_assert_error(error, RK_ERROR, RK_ERROR_USAGE);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rank-set/algebra", test_algebra);
    g_test_add_func("/rank-set/text-round-trip", test_text_round_trip);
    g_test_add_func("/rank-set/spellings", test_spellings);
    g_test_add_func("/rank-set/refusals", test_refusals);
    return g_test_run();
}
