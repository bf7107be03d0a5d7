// Sets of threads, the `thread` of a breakpoint, and the options of `launch`.
#include "common/base/scoped.h"
#include "front_end/commands/launch_options.h"
#include "front_end/commands/thread_clause.h"
#include "front_end/session/set_syntax.h"

// Each table has pairs of a text and its result, which is NULL if the text is refused.
typedef const char *const Pair[2];

static char *respell_set(const char *text, GError **error)
{
    g_autoptr(GArray) groups = rk_set_groups_parse(text, error);
    if (!groups) {
        return NULL;
    }
    GString *all = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkSetGroup, group, groups) {
        g_autoptr(RkRankSet) ranks =
            rk_rank_set_parse(*group->ranks == '*' ? "0-63" : group->ranks, 64, NULL);
        g_autofree char *one = rk_set_group_format(ranks, group->threads, SIZE_MAX);
        g_string_append_printf(all, "%s%s", all->len ? "|" : "", one);
    }
    return g_string_free(all, false);
}

static char *split_clause(const char *text, GError **error)
{
    g_autofree char *threads = NULL, *rest = rk_thread_clause_take(text, &threads, error);
    return rest ? g_strjoin("|", rest, threads, NULL) : NULL;
}

static void assert_pairs(char *(*convert)(const char *, GError **), const Pair *pairs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *result = convert(pairs[i][0], &error);
        g_assert_cmpstr(result, ==, pairs[i][1]);
        g_assert_true(!result != !error);
    }
}

static void test_sets(void)
{
    static Pair pairs[] = {
        {"0:2", "0:2"},
        {"*:2..7", "0..63:2..7"},
        {"0..3:2", "0..3:2"},
        {"0-6:2", "0,2,4,6"},
        {"0-3:2-4", "0..3:2..4"},
        {"0-62:2:3", "0-62:2:3"},
        {"0-14:2,20..23:5", "0-14:2,20..23:5"},
        {"1,3:5,2,3, 4", "1,3:2..5"},
        {"0:2,3,1:*", "0:2..3|1:*"},
        {"0:\"a:b,c{2}\",4", "0:4,\"a:b,c{2}\""},
        {"0:"},
        {"0:0"},
        {"0:3..2"},
        {"0:x"},
        {"0:\"open"},
        {"0:99999999999"},
    };
    assert_pairs(respell_set, pairs, G_N_ELEMENTS(pairs));
}

static void test_thread_clause(void)
{
    static Pair pairs[] = {
        {"a.c:3 thread 2", "a.c:3|2"},
        {"thread 2-4 if x", "if x|2..4"},
        {"f if thread == 2 thread 3, 5", "f if thread == 2|3,5"},
        {"f thread \"io if\" if(x)", "f if(x)|\"io if\""},
        {"thread", "thread"},
        {"f thread, x", "f thread, x"},
        {"f if thread * 2", "f if thread * 2"},
        {"f,\"in thread 2 if so\"", "f,\"in thread 2 if so\""},
        {"f thread 0"},
        {"f thread 1.2"},
        {"f thread 1 if x thread 2"},
    };
    assert_pairs(split_clause, pairs, G_N_ELEMENTS(pairs));
}

static void test_launch_options(void)
{
    static Pair pairs[] = {
        {"$a{2} -a \"0 40\" -g '-N 1' -l srun -i in -d 'a b' ./app",
         "$a{2} --args=\"0 40\" --launcher-args='-N 1' --launcher=srun --launcher-input=in "
         "--workdir='a b' ./app"},
        {"--debug $a{2} --gpu ./app --gpu --debug", "$a{2} ./app --gpu --debug"},
        {"$a{2} ./lmp -i in -l \"log\" -a 3", "$a{2} ./lmp -i in -l \"log\" -a 3"},
        {"$a{2} ./app -a \"1 2\"", "$a{2} ./app --args=\"1 2\""},
        {"$a{2} ./app -- -a \"1 2\"", "$a{2} ./app -- -a \"1 2\""},
        {"$b -d there mpirun -a \"x\" --env A=1", "$b --workdir=there mpirun -a \"x\" --env A=1"},
        {"$a{2} -a"},
        {"$a{2} -z ./app"},
        {"$a{2} --sbatch=job.slm ./app"},
    };
    assert_pairs(rk_launch_options_spell_out, pairs, G_N_ELEMENTS(pairs));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sets", test_sets);
    g_test_add_func("/thread-clause", test_thread_clause);
    g_test_add_func("/launch-options", test_launch_options);
    return g_test_run();
}
