/* Lists of hosts, the merging of their reports, and when one is the suspect. */
#include "common/base/error.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"
#include "common/model/merger.h"
#include "common/model/report_json.h"
#include "front_end/render/conclusion.h"
#include "support/shell.h"
#include "support/sketch.h"

static char *join(GPtrArray *names)
{
    g_autoptr(GPtrArray) owned = names;
    g_ptr_array_add(owned, NULL);
    return g_strjoinv(" ", (char **)owned->pdata);
}

static void test_lists(void)
{
    static const char *const rows[][3] = {
        {"node[08-10,12],login", "node08 node09 node10 node12 login", "login,node[08-10,12]"},
        {"n[9-11] n9\nme@a.b", "n9 n10 n11 me@a.b", "me@a.b,n[9-11]"},
        {"r[1-2]n[1,3].ib", "r1n1.ib r1n3.ib r2n1.ib r2n3.ib", "r1n1.ib,r1n3.ib,r2n1.ib,r2n3.ib"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        GPtrArray *names = rk_host_list_parse(rows[i][0], NULL);
        g_autofree char *brief = rk_host_list_format(names, SIZE_MAX);
        g_autofree char *all = join(names);
        g_assert_cmpstr(all, ==, rows[i][1]);
        g_assert_cmpstr(brief, ==, rows[i][2]);
    }
    static const char *const refused[] = {"",       "-x",    "a;b",  "a$(b)", "n[",         "n[]",
                                          "n[2-1]", "n[1,]", "n[a]", "n]",    "n[0-999999]"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(rk_host_list_parse(refused[i], &error));
        g_assert_error(error, RK_ERROR, RK_ERROR_USAGE);
    }
}

static void test_round_trip(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = 0; i < 20; i++) {
            g_string_append_printf(text, "%c%0*d,", g_rand_int_range(random, 'a', 'c'),
                                   g_rand_int_range(random, 1, 4), g_rand_int_range(random, 5, 14));
        }
        g_autoptr(GPtrArray) names = rk_host_list_parse(text->str, NULL);
        g_autofree char *brief = rk_host_list_format(names, SIZE_MAX);
        g_autoptr(GPtrArray) again = rk_host_list_parse(brief, NULL);
        g_assert_cmpuint(again->len, ==, names->len);
        RK_FOREACH (const char, name, names) {
            g_assert_true(g_ptr_array_find_with_equal_func(again, name, g_str_equal, NULL));
        }
    }
}

static void test_file(void)
{
    g_file_set_contents("hosts", "\xef\xbb\xbf# caf\xe9\r\n\r\n  a slots=4\r\nb:2 # x\nb\rc[1-2]",
                        -1, NULL);
    g_autofree char *all = join(rk_host_list_read_file("hosts", NULL));
    g_assert_cmpstr(all, ==, "a b c1 c2");
}

static RkReport *sketch_host(const char *name, const char *lines)
{
    RkReport *part = sketch_report(lines);
    g_autoptr(RkRankSet) ranks = rk_report_ranks_read(part);
    rk_labels_free(part->hosts);
    part->hosts = rk_labels_new();
    rk_labels_add(part->hosts, ranks, NULL, name);
    return part;
}

static void test_merger_equals_plain_merge(void)
{
    enum {
        NODES = 40
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    g_autoptr(RkReport) plain = rk_report_new();
    RkMerger merger = {0};
    for (int node = 0; node < NODES; node++) {
        g_autoptr(GString) lines = g_string_new(NULL);
        for (int rank = node; rank < 10 * NODES; rank += NODES) {
            g_string_append_printf(lines, "%d main:%d MPI_Barrier\n", rank,
                                   g_rand_int_range(random, 1, 4));
        }
        g_autofree char *name = g_strdup_printf("n%d", node);
        RkReport *part = sketch_host(name, lines->str);
        const RkStack *first = part->stacks->pdata[0];
        rk_labels_add(part->notes, first->ranks, NULL, "a note");
        rk_rank_set_add_all(part->moving, first->ranks);
        part->samples = 2;
        rk_report_merge(plain, part);
        rk_merger_add(&merger, part);
    }
    g_autoptr(RkReport) merged = rk_merger_finish(&merger);
    g_autoptr(json_t) ours = rk_report_to_json(merged), expected = rk_report_to_json(plain);
    g_assert_true(json_equal(ours, expected));
}

static void test_suspects(void)
{
    static const struct {
        const char *first, *second, *cause, *kind, *host;
    } rows[] = {
        {"0-3 main:1 MPI_Barrier", "4-5 main:2 read", NULL, "stall", "b"},
        {"0-3 main:1 MPI_Barrier", "4 main:2 read", NULL, "stall", NULL},
        {"0-2 main:1 MPI_Barrier\n3 main:2 read", "4-5 main:2 read", NULL, "stall", NULL},
        {"0-3 main:1 MPI_Barrier", "4-5 main:1 MPI_Barrier", "lost-node", "lost-node", "c"},
        {"0-3 main:1 MPI_Barrier", "4-5 main:1 MPI_Barrier", "no-agent", "undecided", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(RkReport) report = sketch_host("a", rows[i].first),
                            other = sketch_host("b", rows[i].second);
        rk_report_merge(report, other);
        if (rows[i].cause) {
            rk_labels_add_rank(report->hosts, report->size, NULL, "c");
            rk_labels_add_rank_cause(report->unreached, report->size++,
                                     rk_enum_parse(&rk_unreached_cause_enum, rows[i].cause),
                                     "c is silent");
        }
        rk_report_conclude(report, NULL);
        g_assert_cmpstr(rk_verdict_kind_name(report->verdict->kind), ==, rows[i].kind);
        g_assert_cmpstr(report->verdict->host, ==, rows[i].host);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/lists", test_lists);
    g_test_add_func("/round-trip", test_round_trip);
    g_test_add_func("/file", test_file);
    g_test_add_func("/merger-equals-plain-merge", test_merger_equals_plain_merge);
    g_test_add_func("/suspects", test_suspects);
    return suite_run();
}
