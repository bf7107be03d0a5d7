// gdb4hpc's short options of `launch`, and the order() of its decompositions.
#include "support/look.h"
#include "support/steer.h"

#define SUGGESTED "block order(1),block order(2)"

static void test_short_options(void)
{
    shell_ok("printf '%%s\\n' '#include <stdio.h>' '#include <stdlib.h>' "
             "'int main(int n, char **v) { char line[9]; scanf(\"%%8s \", line);' "
             "'FILE *f = fopen(\"seen\", \"a\");' "
             "'fprintf(f, \"%%s %%s %%s %%s %%s %%d\\n\", v[1], v[2], v[3], getenv(\"X\"), line, "
             "getchar()); }' >app.c && "
             "cc -w -g app.c -o app && mkdir there && echo café >input");
    g_autoptr(Job) session = steer_start("-ex \"launch \\$a{1} -l mpirun.openmpi -g '-x X=y' -i "
                                         "input -d there $PWD/app -i -a 'b c'\"");
    job_await_output(session, "\n", 1);
    assert_steer(session, "Exited with status 0", "continue");
    assert_steer(session, "Exited with status 0", "run");
    g_autofree char *seen = shell_output("cat there/seen");
    assert_matches(seen, "\\A(-i b c y café -1\n?){2}\\z");
    assert_steer(session, "^!.*absent", "launch $b{1} -i absent ./app");
    assert_steer(session, "^!.*need a count", "launch $b -g -N2 ./app");
}

static void compare_tiles(const char *layout, const char *argument, int status)
{
    g_autoptr(Output) output =
        shell("\"$RANKLE\" compare --format json -o report.json --at %s --value u --layout '%s' "
              "--against ./tiles -- mpirun.openmpi -n 4 ./tiles %s",
              place("tiles.c", "filled"), layout, argument);
    g_assert_cmpint(output->status, ==, status);
}

static void test_order(void)
{
    shell_ok("cc -g \"$FIXTURES/tiles.c\" -o tiles");
    compare_tiles("block,block", "", 1);
    assert_jq("report.json", ".difference.suggested_layout", SUGGESTED);
    assert_jq_matches("report.json", ".verdict.summary",
                      "but all elements are equal with the layout");
    if (g_test_slow()) {
        shell_ok("rm report.json");
        compare_tiles(SUGGESTED, "", 0);
        shell_ok("rm report.json");
        compare_tiles("block,block", "wrong", 1);
        assert_jq("report.json", ".difference | has(\"suggested_layout\")", "false");
    }
}

static void test_order_at_the_prompt(void)
{
    shell_ok("cc -g \"$FIXTURES/tiles.c\" -o tiles");
    g_autoptr(Job) session = steer_start("-- mpirun.openmpi -n 4 ./tiles");
    assert_steer(session, "At the start", "launch $b ./tiles");
    g_free(steer(session, "break $all::%s", place("tiles.c", "filled")));
    assert_steer(session, "at: filled", "continue -a");
    g_free(steer(session, "decomposition $d 4/2,4/2"));
    assert_steer(session, "'4/2 order\\(1\\),4/2 order\\(2\\)' for the other run, so the ranks",
                 "compare $b::u == $d{$a::u}");
    g_free(steer(session, "decomposition $d 4/2 order(1),4/2 order(2)"));
    assert_steer(session, "Equal", "compare $b::u == $d{$a::u}");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/short-options", test_short_options);
    g_test_add_func("/order", test_order);
    if (g_test_slow()) {
        g_test_add_func("/order-at-the-prompt", test_order_at_the_prompt);
    }
    return suite_run();
}
