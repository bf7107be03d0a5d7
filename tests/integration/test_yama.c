/* Under Yama a rank admits Rankle and no other process. A stand-in applies Yama's rules. */
#include "support/hang_job.h"
#include "support/steer.h"

#define SOURCE "guarded.c"

// Runs @script, in which the job's stdin stays open until `finish`. `await TEXT` waits for its log.
static char *run_under_yama(const char *script)
{
    shell_ok("[ -e yama ] || { cc -w -D_GNU_SOURCE \"$FIXTURES/yama_standin.c\" -o yama && "
             "cc -g \"$FIXTURES/" SOURCE "\" -o guarded && "
             "cc -g -static \"$FIXTURES/" SOURCE "\" -o static; }; "
             "rm -rf out input log ptracers && mkfifo input");
    g_autofree char *whole = g_strconcat(
        "await() { until grep -qs \"$1\" log; do sleep 0.02; done; }\n"
        "start() { \"$RANKLE\" run --dir out \"$@\" <input >log 2>&1 & exec 3>input; await ready\n"
        "  pid=$(awk '/ready/ { print $2; exit }' log); }\n"
        "finish() { exec 3>&-; wait; }\n"
        "outsider() { gdb -nx -batch -p \"$pid\" -ex bt 2>&1; }\n",
        script, NULL);
    g_assert_true(g_file_set_contents("script", whole, -1, NULL));
    return shell_output("./yama bash script");
}

static void assert_never_open_to_all(void)
{
    g_autofree char *calls = shell_output("cat ptracers");
    assert_contains(calls, " rankle\n");
    assert_lacks(calls, " any\n");
}

static void test_watched(gconstpointer launch)
{
    g_autofree char *script =
        g_strdup_printf("start %s\n"
                        "\"$RANKLE\" stacks --format folded $pid\n"
                        "\"$RANKLE\" debug --batch -ex 'print 6 * 7' -ex where $pid\n"
                        "until grep -q 'TracerPid:.[1-9]' /proc/$pid/status; do sleep 0.02; done\n"
                        "finish",
                        (const char *)launch);
    g_autofree char *output = run_under_yama(script);
    assert_matches(output, "(?s)^main;.*\\] 42.*main +guarded.c:");
    assert_culprit("0", SOURCE, "fault");
    assert_never_open_to_all();
}

static void test_released(void)
{
    g_autofree char *output =
        run_under_yama("start ./guarded; \"$RANKLE\" release $pid; outsider; finish");
    assert_contains(output, "Operation not permitted");
}

static void test_own_choice_stays(gconstpointer program)
{
    g_autofree char *script = g_strdup_printf(
        "start ./guarded open-then-exec %s; \"$RANKLE\" release $pid; outsider; finish",
        (const char *)program);
    g_autofree char *output = run_under_yama(script);
    assert_contains(output, "in main (");
}

static void test_forked_worker(void)
{
    g_autofree char *script = g_strdup_printf(
        "\"$RANKLE\" debug --batch -ex 'break %s' -ex continue -- ./guarded fork 2>&1",
        place(SOURCE, "work"));
    g_autofree char *output = run_under_yama(script);
    assert_matches(output, "Breakpoint 1.*work");
    assert_never_open_to_all();
}

static void test_mpi(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    g_autofree char *script = g_strdup_printf(
        "\"$RANKLE\" run --dir out mpirun.%s -n 2 ./mpi_failures.%s segv; true", mpi, mpi);
    g_free(run_under_yama(script));
    assert_culprit("1", "mpi_failures.c", "segv");
    // Where MPI has opened a rank for its own transport, Rankle has named no one since.
    g_autofree char *last = shell_output("grep ^mpi_failures ptracers | cut -d' ' -f2 | uniq -c");
    assert_matches(last, "\\A *2 rankle\n( *\\d+ any\n)?\\z");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/yama/watched", "./guarded", test_watched);
    g_test_add_func("/yama/released", test_released);
    g_test_add_data_func("/yama/own-choice", "./guarded", test_own_choice_stays);
    g_test_add_func("/yama/forked-worker", test_forked_worker);
    if (g_test_slow()) {
        g_test_add_data_func("/yama/watched-static", "./static", test_watched);
        g_test_add_data_func("/yama/own-choice-static", "\"$RANKLE\" wrap ./static",
                             test_own_choice_stays);
    }
    hang_test_add("yama/mpi", QUICK_NEITHER, test_mpi, NULL);
    return suite_run();
}
