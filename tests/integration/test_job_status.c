/* `rankle run` ends only the step that is dead, and leaves the launch its own status. */
#include "support/hang_job.h"

#define DEAD "$MPIRUN -n 3 ./mpi_hangs.$M cycle"
#define CRASH "$MPIRUN -n 3 ./mpi_failures.$M segv"
#define GOOD "$MPIRUN -n 2 ./mpi_ordinary.$M handlers"
#define SUCCEEDS "$MPIRUN -n 2 ./mpi_bystanders.$M succeeds-on-sigterm"
#define SUMMARY "[.outcome, .verdict.kind, .failures[0].recovered]"

typedef struct {
    const char *name;
    Quick quick;
    const char *script; // The launch is its last command, if that begins with "exec".
    int status;
    const char *summary, *out, *options;
} Launch;

static const Launch launches[] = {
    {"step/fails", QUICK_MPICH, DEAD " >/dev/null || echo failed; exit 7", 7,
     "[\"hang\",\"deadlock\",null]", "failed"},
    {"step/fails-with-255", QUICK_MPICH, DEAD " || exit 255", 255, "[\"hang\",\"deadlock\",null]"},
    {"step/passed-on", QUICK_NEITHER, "set -e; " DEAD "; echo unreached", 124,
     "[\"hang\",\"deadlock\",null]"},
    {"step/under-timeout", QUICK_NEITHER, "exec timeout 200 " DEAD, 124,
     "[\"hang\",\"deadlock\",null]"},
    {"step/twice", QUICK_NEITHER, DEAD "; " DEAD "; " GOOD "; ls out/report.1.json", 0,
     "[\"hang\",\"deadlock\",null]", "handlers are right\nout/report.1.json"},
    {"step/ignores-sigterm", QUICK_NEITHER,
     "$MPIRUN -n 3 env --ignore-signal=TERM ./mpi_hangs.$M cycle || echo failed", 0,
     "[\"hang\",\"deadlock\",null]", "failed"},
    {"step/exits-with-0", QUICK_NEITHER, "set -e; " SUCCEEDS "; echo unreached", 124,
     "[\"hang\",\"deadlock\",null]"},
    {"step/exits-with-0-at-once", QUICK_NEITHER, "set -e; AT_ONCE=1 " SUCCEEDS "; echo unreached",
     124, "[\"hang\",\"deadlock\",null]"},
    {"step/from-a-driver", QUICK_NEITHER,
     "exec python3 -c \"import os; print('failed' * bool(os.system('" DEAD "')))\"", 0,
     "[\"hang\",\"deadlock\",null]", "failed"},
    {"step/serial", QUICK_MPICH, "sleep 200; echo next", 0, "[\"hang\",\"stall\",null]", "next",
     "--hang-after 500ms --on-hang kill"},
    {"status/fallback", QUICK_MPICH, CRASH " || " GOOD, 0, "[\"finished\",\"signal\",true]",
     "handlers are right"},
    {"status/ignored", QUICK_MPICH, CRASH "; ls; true", 0, "[\"crash\",\"signal\",null]"},
    {"status/fallback-fails", QUICK_NEITHER, CRASH " || " GOOD "; exit 3", 3,
     "[\"crash\",\"signal\",null]"},
    {"status/hidden", QUICK_MPICH, "exec $MPIRUN -n 2 sh -c './ordinary fault | cat'", 1,
     "[\"crash\",\"signal\",null]"},
    {"status/wrapper-goes-on", QUICK_NEITHER,
     "exec $MPIRUN -n 2 sh -c \"./ordinary fault; ./mpi_ordinary.$M handlers\"", 0,
     "[\"finished\",\"signal\",true]", "handlers are right"},
    {"status/abort-with-success", QUICK_MPICH,
     "exec $MPIRUN -n 2 ./mpi_ordinary.$M abort-with-success", 0,
     "[\"finished\",\"mpi-abort\",null]"},
};

static void test_launch(const char *mpi, const void *data)
{
    const Launch *launch = data;
    hang_job_build(mpi, "mpi_hangs");
    hang_job_build(mpi, "mpi_failures");
    hang_job_build(mpi, "mpi_ordinary");
    shell_ok("m=%s; [ -e mpi_bystanders.$m ] || mpicc.$m -D_GNU_SOURCE -fopenmp "
             "\"$FIXTURES/mpi_bystanders.c\" -o mpi_bystanders.$m",
             mpi);
    // The name is that of a launcher, as far as a pattern can tell.
    g_autofree char *script =
        g_strdup_printf("#!/bin/bash\nM=%s MPIRUN=mpirun.%s\n%s\n", mpi, mpi, launch->script);
    g_assert_true(g_file_set_contents_full("mpirun_all", script, -1, G_FILE_SET_CONTENTS_CONSISTENT,
                                           0755, NULL));
    g_autoptr(Output) job = hang_job_run(launch->options ? launch->options : "", "./mpirun_all");
    if (job->status != launch->status) {
        g_error("status %d, not %d:\n%s%s", job->status, launch->status, job->out, job->err);
    }
    assert_jq("out/report.json", SUMMARY, launch->summary);
    assert_contains(job->out, launch->out ? launch->out : "");
    assert_lacks(job->out, "unreached");
    check_contains(G_STRLOC, job->err, "the launch recovered from",
                   g_str_has_suffix(launch->summary, "true]"));
}

// Whether a helper's end comes before or after its wrapper's is a race, so each way runs often.
static void test_wrappers_helper(const char *mpi, G_GNUC_UNUSED const void *data)
{
    static const char *const endings[] = {"kill $!", "kill -KILL $!", "kill $!; wait", "true"};
    hang_job_build(mpi, "mpi_ordinary");
    for (size_t i = 0; i < (g_test_slow() ? 5 * G_N_ELEMENTS(endings) : 2); i++) {
        g_autoptr(Output) job =
            hang_job_run("",
                         "mpirun.%s -n 2 bash -c 'sleep 2 &>/dev/null & \"$@\"; %s; exit 0' - "
                         "./mpi_ordinary.%s handlers",
                         mpi, endings[i % G_N_ELEMENTS(endings)], mpi);
        assert_finished(job);
        assert_lacks(job->err, "rankle:");
    }
}

// The outer run finds ranks by scanning, too, and must leave these to the inner one.
static void test_nested_run(void)
{
    g_autoptr(Output) job = hang_job_run(
        "", "\"$RANKLE\" run sh -c 'env -u LD_PRELOAD sh -c \"sleep 1 & sleep 0.5; grep TracerPid "
            "/proc/\\$!/status\"; pgrep -P $PPID'");
    assert_matches(job->out, "\\ATracerPid:\\s(\\d+)\\n(\\d+\\n)*\\1\\n");
}

static void test_launcher_lingers(void)
{
    shell_ok("cc \"$FIXTURES/deaf_launcher.c\" -o mpirun.deaf");
    g_autoptr(Output) job = hang_job_run("--hang-after 1s --on-hang kill",
                                         "sh -c './mpirun.deaf sleep 400; echo next'");
    g_assert_cmpint(job->status, ==, 0);
    assert_contains(job->out, "next");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    shell_ok("cc -w -g -pthread \"$FIXTURES/ordinary.c\" -o ordinary");
    for (size_t i = 0; i < G_N_ELEMENTS(launches); i++) {
        hang_test_add(launches[i].name, launches[i].quick, test_launch, &launches[i]);
    }
    hang_test_add("wrappers-helper", QUICK_MPICH, test_wrappers_helper, NULL);
    g_test_add_func("/nested-run", test_nested_run);
    if (g_test_slow()) {
        g_test_add_func("/step/launcher-lingers", test_launcher_lingers);
    }
    return suite_run();
}
