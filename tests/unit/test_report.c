/* Merging, the JSON form and the folding of recursion, on random reports. */
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/conclusion.h"
#include "front_end/render/render.h"
#include "support/sketch.h"

enum {
    SEED = 2,
    ROUNDS = 60,
    SIZE = 24,
};

static RkReport *random_rank(GRand *random, uint32_t rank)
{
    static const char *const callers[] = {"main:1", "main:2", "main:2 down:5 down:5", "ma\"i\\n:3"};
    static const char *const calls[] = {"MPI_Recv", "MPI_Barrier", "MPI_Finalize", "größe:9"};
    g_autofree char *line =
        g_strdup_printf("%u %s %s", rank, callers[g_rand_int_range(random, 0, 4)],
                        calls[g_rand_int_range(random, 0, 4)]);
    RkReport *part = sketch_report(line);
    RkStack *stack = part->stacks->pdata[0];
    stack->pid = 1000 + (int32_t)rank;
    if (g_rand_boolean(random)) {
        RkStack *other = rk_stack_copy(stack);
        other->thread = rk_text_intern("io");
        other->child = g_rand_boolean(random);
        other->note = rk_text_intern("cut short");
        RkFrame odd = {.address = UINT64_MAX, .guessed = true, .repeats = 3, .period = 1};
        g_array_append_val(other->frames, odd);
        rk_report_add_stack(part, other);
        rk_labels_add_rank(part->notes, rank, NULL, "a note");
    }
    return part;
}

// Merges random pairs until one is left, as any tree of relays would.
static RkReport *merge_at_random(GRand *random, const GPtrArray *ranks)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    RK_FOREACH (const RkReport, rank, ranks) {
        g_ptr_array_add(parts, rk_report_new());
        rk_report_merge(parts->pdata[parts->len - 1], rank);
    }
    while (parts->len > 1) {
        g_autoptr(RkReport) taken =
            g_ptr_array_steal_index(parts, g_rand_int_range(random, 0, (int)parts->len));
        rk_report_merge(parts->pdata[g_rand_int_range(random, 0, (int)parts->len)], taken);
    }
    rk_report_conclude(parts->pdata[0], NULL);
    return parts->pdata[0];
}

static GPtrArray *random_ranks(GRand *random)
{
    GPtrArray *ranks = g_ptr_array_new_with_free_func((GDestroyNotify)rk_report_free);
    for (uint32_t rank = 0; rank < SIZE; rank++) {
        g_ptr_array_add(ranks, random_rank(random, rank));
    }
    return ranks;
}

static void assert_same_json(const RkReport *a, const RkReport *b)
{
    g_autofree char *x = rk_render_json(a, NULL), *y = rk_render_json(b, NULL);
    g_assert_cmpstr(x, ==, y);
}

static void test_merging_in_any_order(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GPtrArray) ranks = random_ranks(random);
        g_autoptr(RkReport) a = merge_at_random(random, ranks), b = merge_at_random(random, ranks);
        assert_same_json(a, b);
        uint32_t main_threads = 0;
        RK_FOREACH (const RkStack, stack, a->stacks) {
            g_assert_cmpuint(stack->threads, ==, rk_rank_set_count(stack->ranks));
            g_assert_cmpint(stack->pid, ==, 1000 + rk_rank_set_next(stack->ranks, 0));
            main_threads += rk_stack_is_main(stack) ? stack->threads : 0;
        }
        g_assert_cmpuint(main_threads, ==, SIZE);
    }
}

static void test_json_round_trip(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GPtrArray) ranks = random_ranks(random);
        g_autoptr(RkReport) report = merge_at_random(random, ranks);
        rk_labels_add_rank_cause(report->unreached, report->size++, RK_UNREACHED_TRACED,
                                 "gdb has it");
        report->samples = 2;
        rk_rank_set_add(report->moving, round % SIZE);

        g_autofree char *text = rk_render_json(report, NULL);
        g_autoptr(json_t) json = json_loads(text, 0, NULL);
        g_autoptr(GError) error = NULL;
        g_autoptr(RkReport) read = rk_report_from_json(json, &error);
        g_assert_no_error(error);
        assert_same_json(report, read);
        RkRenderOptions options = {.all_frames = true};
        g_autofree char *before = rk_render_text(report, &options);
        g_autofree char *after = rk_render_text(read, &options);
        g_assert_cmpstr(before, ==, after);
    }
}

static void append_line(GArray *frames, uint32_t line)
{
    RkFrame frame = {.line = line};
    g_array_append_val(frames, frame);
}

static GArray *unfold(const GArray *folded)
{
    GArray *frames = rk_frames_new();
    for (size_t at = 0; at < folded->len;) {
        const RkFrame *first = rk_frames_at(folded, at);
        size_t period = first->repeats ? first->period : 1;
        for (size_t i = 0; i < MAX(first->repeats, 1) * period; i++) {
            append_line(frames, first[i % period].line);
        }
        at += period;
    }
    return frames;
}

static void test_folding_loses_nothing(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (int round = 0; round < 20 * ROUNDS; round++) {
        g_autoptr(GArray) frames = rk_frames_new();
        for (int depth = g_rand_int_range(random, 0, 60); depth > 0; depth--) {
            append_line(frames, g_rand_int_range(random, 1, 3 + round % 3));
        }
        g_autoptr(GArray) folded = g_array_copy(frames);
        // A deep stack is folded by its agent, and again to be shown.
        for (int pass = 0; pass < 2; pass++) {
            rk_frames_fold_recursion(folded);
            g_autoptr(GArray) unfolded = unfold(folded);
            g_assert_true(rk_frames_equal(frames, unfolded));
        }
    }
}

static void test_depth_is_limited(void)
{
    g_autoptr(GArray) cyclic = rk_frames_new(), distinct = rk_frames_new();
    for (uint32_t i = 0; i < 99999; i++) {
        append_line(cyclic, 1 + i % 3);
        append_line(distinct, 1 + i);
    }
    rk_frames_limit_depth(cyclic);
    g_assert_cmpuint(cyclic->len, ==, 3);
    g_assert_cmpuint(rk_frames_at(cyclic, 0)->repeats, ==, 33333);

    // As a damaged file could have it.
    *rk_frames_at(distinct, 127) = (RkFrame){.repeats = 1, .period = UINT32_MAX};
    rk_frames_limit_depth(distinct);
    g_assert_cmpuint(distinct->len, <, 300);
    uint32_t total = 0;
    for (size_t i = 0; i < distinct->len; i++) {
        total += MAX(rk_frames_at(distinct, i)->omitted, 1);
    }
    g_assert_cmpuint(total, ==, 99999);
    g_assert_cmpuint(rk_frames_at(distinct, distinct->len - 1)->line, ==, 99999);
}

// A later version may add words. They mean nothing to this one, which passes them on unchanged.
static void test_unknown_words(void)
{
    g_autofree char *text = g_strdelimit(
        g_strdup("{'format': 'rankle-report', 'version': 1, 'outcome': 'paused', 'size': 2,"
                 " 'verdict': {'kind': 'live-lock', 'certainty': 'sure', 'summary': 'So.',"
                 "  'culprits': [], 'details': []},"
                 " 'failures': [{'rank': 0, 'kind': 'melted', 'text': 'melted'}],"
                 " 'pending': [{'rank': 0, 'operation': 'put', 'peer': 1, 'tag': 0,"
                 "  'communicator': 'world', 'count': 1, 'state': 'cancelled'}], 'waits': [],"
                 " 'envelopes': [{'rank': 0, 'call': 'MPI_Get', 'operation': 'get'}],"
                 " 'chains': [{'ranks': '0', 'fault': 'starved',"
                 "  'links': [{'who': 'a thread', 'waits': 'semaphore'}, {'who': 'another'}]}],"
                 " 'hosts': {}, 'stacks': [], 'findings': [], 'notes': [],"
                 " 'unreached': [{'ranks': '0', 'cause': 'asleep', 'reason': 'why'},"
                 "  {'ranks': '1', 'reason': 'why'}]}"),
        "'", '"');
    g_autoptr(json_t) saved = json_loads(text, 0, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(RkReport) report = rk_report_from_json(saved, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(rk_verdict_kind_name(report->verdict->kind), ==, "live-lock");
    g_assert_true(report->verdict->certainty != RK_CERTAINTY_PROVEN);
    g_autoptr(json_t) again = rk_report_to_json(report);
    g_assert_true(json_equal(again, saved));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/report/merging-in-any-order", test_merging_in_any_order);
    g_test_add_func("/report/json-round-trip", test_json_round_trip);
    g_test_add_func("/report/unknown-words", test_unknown_words);
    g_test_add_func("/report/folding-loses-nothing", test_folding_loses_nothing);
    g_test_add_func("/report/depth-is-limited", test_depth_is_limited);
    return g_test_run();
}
