/* `rankle run` names the Python line that raised, although its frames are gone by then. */
#include "support/hang_job.h"
#include "support/python.h"

#define FILE_NAME "python_raises.py"
#define SCRIPT " \"$FIXTURES/" FILE_NAME "\" "

static void test_in_library(const char *python, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Output) job = hang_job_run("", "%s" SCRIPT "library", python);
    g_autoptr(Output) plain = shell("%s" SCRIPT "library", python);
    g_assert_cmpint(job->status, ==, 1);
    g_assert_true(g_str_has_prefix(job->err, plain->err));
    assert_failure("exit exception", "^Rank 0 raised \"JSONDecodeError: Expecting property name");
    assert_culprit("0", FILE_NAME, "parse");
}

static void test_debug_allocator(const char *python, G_GNUC_UNUSED const void *data)
{
    static const char *const settings[][2] = {{"", "-X dev"},
                                              {"", "-uXdev"},
                                              {"PYTHONDEVMODE=1", ""},
                                              {"PYTHONMALLOC=debug", ""},
                                              {"PYTHONMALLOC=default", ""},
                                              {"", "-X tracemalloc"}};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autoptr(Output) job =
            hang_job_run("", "env %s %s %s -c pass", settings[i][0], python, settings[i][1]);
        assert_finished(job);
    }
}

static void test_odd_messages(void)
{
    g_autoptr(Output) unprintable = hang_job_run("", DEBIAN_PYTHON SCRIPT "unprintable");
    assert_failure("exit exception", "raised \"Unprintable\" at");
    assert_culprit("0", FILE_NAME, "complain");
    output_free(hang_job_run("", DEBIAN_PYTHON SCRIPT "hostile"));
    g_autofree char *text = shell_output("\"$RANKLE\" show out");
    assert_contains(text, "raised \"ValueError: größe \\x1b[2J …\"");
}

static void test_printed_is_no_cause(void)
{
    g_autoptr(Output) job = hang_job_run("", DEBIAN_PYTHON SCRIPT "printed");
    assert_contains(job->err, "ZeroDivisionError");
    assert_failure("exit exit", "exited with status 4");
}

static void test_tolerated(void)
{
    g_autoptr(Output) job = hang_job_run("", "sh -c '" DEBIAN_PYTHON SCRIPT "library || true'");
    assert_finished(job);
}

static void test_fault(void)
{
    g_autoptr(Output) job =
        hang_job_run("--cores 1", DEBIAN_PYTHON " -X faulthandler" SCRIPT "fault");
    assert_failure("crash signal", "died of SIGSEGV");
    assert_culprit("0", FILE_NAME, "fault");
    shell_ok("\"$RANKLE\" stacks out --format json -o out/report.json");
    assert_culprit("0", FILE_NAME, "fault");
}

static void test_abort(gconstpointer arguments)
{
    g_autoptr(Output) job =
        hang_job_run("", "mpirun.openmpi -n 3 " DEBIAN_PYTHON "%s", (const char *)arguments);
    assert_failure("exit exception", "^Rank 1 raised \"JSONDecodeError");
    assert_culprit("1", FILE_NAME, "parse");
}

static void test_driver_only_passes_it_on(void)
{
    g_autoptr(Output) job = hang_job_run(
        "", DEBIAN_PYTHON " -c 'import subprocess, sys; subprocess.run(sys.argv[1:], check=True)' "
                          "mpirun.openmpi -n 2 " DEBIAN_PYTHON SCRIPT "hook");
    assert_contains(job->err, "CalledProcessError");
    assert_culprit("1", FILE_NAME, "parse");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    python_test_add("in-library", test_in_library, NULL);
    python_test_add("debug-allocator", test_debug_allocator, NULL);
    g_test_add_func("/odd-messages", test_odd_messages);
    g_test_add_func("/printed-is-no-cause", test_printed_is_no_cause);
    g_test_add_func("/tolerated", test_tolerated);
    g_test_add_func("/fault", test_fault);
    g_test_add_data_func("/abort/by-mpi4py", " -m mpi4py" SCRIPT "mpi", test_abort);
    g_test_add_data_func("/abort/by-hook", SCRIPT "hook", test_abort);
    g_test_add_func("/driver", test_driver_only_passes_it_on);
    return suite_run();
}
