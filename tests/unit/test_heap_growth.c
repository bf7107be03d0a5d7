/* Which courses of a site's memory count as growth. */
#include "node/checkers/heap_growth.h"

#define MB INT64_C(1000000)
#define MS INT64_C(1000)

typedef enum {
    KEPT,
    FREED_AT_EXIT,
    FREED_EARLY,
} Fate;

typedef struct {
    const char *name;
    bool has_grown;
    int64_t start_ms, n_steps, step_ms, step_bytes;
    int64_t pause_ms; // From the last step to the end.
    Fate fate;
    RkHeapEnding ending;
    bool doubles;  // Its capacity, as a vector does.
    bool is_tight; // Its loop does nothing else.
} Case;

#define SUCCESS                                                                                    \
    {                                                                                              \
        .has_succeeded = true                                                                      \
    }
#define KILLED(unseen_ms, live)                                                                    \
    {                                                                                              \
        .has_run_out = true, (unseen_ms)*MS, (live)*MB                                             \
    }

static const Case cases[] = {
    {"steps", true, 500, 100, 50, 2 * MB, 50, KEPT, SUCCESS},
    {"steps/freed", true, 500, 100, 50, 2 * MB, 50, FREED_EARLY, SUCCESS},
    {"steps/small", true, 500, 3000, 10, 1000, 10, KEPT, SUCCESS},
    {"steps/tiny", false, 500, 3000, 10, 100, 10, KEPT, SUCCESS},
    {"steps/few", false, 500, 4, 1000, 50 * MB, 100, KEPT, SUCCESS},
    {"steps/interrupted", true, 500, 100, 50, 2 * MB, 0, KEPT, {.unseen_us = 2000 * MS}},
    {"steps/then-hung", false, 500, 100, 50, 2 * MB, 0, KEPT, {.unseen_us = 60000 * MS}},
    {"vector", true, 500, 250, 50, 2 * MB, 50, FREED_AT_EXIT, SUCCESS, true},
    {"vector/then-used", false, 500, 250, 50, 2 * MB, 9000, FREED_AT_EXIT, SUCCESS, true},
    {"list", false, 500, 100, 20, 2 * MB, 10, KEPT, SUCCESS, .is_tight = true},
    {"list/brief", false, 500, 100, 1, 2 * MB, 1, KEPT, SUCCESS, .is_tight = true},
    {"list/endless", true, 500, 1000, 20, 2 * MB, 10, KEPT, SUCCESS, .is_tight = true},
    {"setup", false, 500, 100, 20, 2 * MB, 1000, KEPT, SUCCESS},
    {"last-phase", false, 600000, 100, 20, 2 * MB, 10, KEPT, SUCCESS},
    {"brief", true, 500, 20, 1, 2 * MB, 1, KEPT, SUCCESS},
    {"brief/then-used", false, 500, 20, 1, 2 * MB, 10, KEPT, SUCCESS},
    {"brief/then-aborted", false, 500, 20, 1, 2 * MB, 1, KEPT, {0}},
    {"brief/destructed", false, 500, 20, 1, 2 * MB, 1, FREED_AT_EXIT, SUCCESS},
    {"brief/destructed/large", true, 500, 200, 1, 2 * MB, 1, FREED_AT_EXIT, SUCCESS},
    {"brief/freed", false, 500, 200, 1, 2 * MB, 1, FREED_EARLY, SUCCESS},
    {"killed", true, 600000, 200, 1, 2 * MB, 0, KEPT, KILLED(2000, 500)},
    {"killed/minor-site", false, 500, 200, 1, 2 * MB, 0, KEPT, KILLED(2000, 5000)},
    {"killed/long-after", false, 500, 200, 1, 2 * MB, 0, KEPT, KILLED(60000, 500)},
};

static void test_case(gconstpointer data)
{
    const Case *row = data;
    g_autoptr(GPtrArray) peaks = g_ptr_array_new_with_free_func(g_free);
    RkHeapPeak peak = {0};
    for (int64_t step = 1; step <= row->n_steps; step++) {
        if (!row->doubles || (step & (step - 1)) == 0) {
            peak = (RkHeapPeak){(row->start_ms + step * row->step_ms) * MS, step * row->step_bytes};
            g_ptr_array_add(peaks, g_memdup2(&peak, sizeof peak));
        }
    }
    RkHeapFrame frame = {1, "/app"};
    g_autoptr(GPtrArray) frames = RK_LIST(&frame);
    RkHeapSiteRecord site = {(row->start_ms + row->n_steps * row->step_ms + row->pause_ms) * MS,
                             row->fate == FREED_EARLY ? 0 : peak.bytes,
                             1,
                             row->fate == KEPT ? peak.bytes : 0,
                             peaks->len,
                             peaks,
                             frames,
                             row->is_tight ? 0 : peaks->len - 1,
                             row->is_tight ? 0
                                           : peak.time_us - (row->start_ms + row->step_ms) * MS};
    RkHeapFacts facts;
    g_assert_cmpint(rk_heap_growth_judge(&site, &row->ending, &facts), ==, row->has_grown);
    if (row->has_grown) {
        g_assert_cmpfloat_with_epsilon(facts.bytes_per_second, 1e3 * row->step_bytes / row->step_ms,
                                       2);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/", cases[i].name, "/case", NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    return g_test_run();
}
