/* What Rankle's own checkers keep in a rank does not grow with the length of the run. */
#include "support/check.h"

typedef struct {
    const char *path, *options, *work;
    int status;
    // From a tenth of the run to its end. How many blocks have guard pages varies meanwhile.
    int64_t most_kibibytes, most_mappings;
} Case;

static const Case cases[] = {
    {"/heap/without-guards", "heap --tool-args guard=none", "heap 300000", 0, 1024, 4},
    {"/heap/all-guarded", "heap --tool-args guard=all", "heap 50000", 0, 4096, 200},
    {"/nan", "nan --tool-args traps=10000000", "nan 100000", 1, 128, 4},
};

// Returns the number in that @column of what the program has printed last, less that of its first
// line.
static int64_t read_growth(int column)
{
    g_autoptr(Output) output = shell("awk '/^size/ { last = $%d; if (!n++) first = last } END { "
                                     "print last - first; exit n != 2 }' sizes",
                                     column);
    g_assert_cmpint(output->status, ==, 0);
    return g_ascii_strtoll(output->out, NULL, 10);
}

static void test_memory(gconstpointer data)
{
    const Case *test = data;
    shell_ok("gcc -g -pthread \"$FIXTURES/long_run.c\" -o long_run");
    check_ok(test->status, "--tool %s -- ./long_run %s >sizes", test->options, test->work);
    assert_jq(CHECKED, "[.outcome, (.unreached | length)]", "[\"finished\",0]");
    g_assert_cmpint(read_growth(2), <=, test->most_kibibytes);
    g_assert_cmpint(read_growth(3), <=, test->most_mappings);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(cases); i++) {
        g_test_add_data_func(cases[i].path, &cases[i], test_memory);
    }
    return suite_run();
}
