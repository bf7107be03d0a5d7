/* `rankle run` ends only the step that is dead, and leaves the launch its own status. */
#include "support/hang_job.h"

#define DEAD "$MPIRUN -n 3 ./mpi_hangs.$M cycle"
#define CRASH "$MPIRUN -n 3 ./mpi_failures.$M segv"
#define GOOD "$MPIRUN -n 2 ./mpi_ordinary.$M handlers"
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
    {"step/passed-on", QUICK_NEITHER, "set -e; " DEAD "; echo unreached", 124,
     "[\"hang\",\"deadlock\",null]"},
    {"step/under-timeout", QUICK_NEITHER, "exec timeout 200 " DEAD, 124,
     "[\"hang\",\"deadlock\",null]"},
    {"step/twice", QUICK_NEITHER, DEAD "; " DEAD "; " GOOD "; ls out/report.1.json", 0,
     "[\"hang\",\"deadlock\",null]", "handlers are right\nout/report.1.json"},
    {"step/ignores-sigterm", QUICK_NEITHER,
     "$MPIRUN -n 3 env --ignore-signal=TERM ./mpi_hangs.$M cycle || echo failed", 0,
     "[\"hang\",\"deadlock\",null]", "failed"},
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
    // The name is that of a launcher, as far as a pattern can tell.
    g_autofree char *script =
        g_strdup_printf("#!/bin/bash\nM=%s MPIRUN=mpirun.%s\n%s\n", mpi, mpi, launch->script);
    g_assert_true(g_file_set_contents_full("mpirun_all", script, -1, 0, 0755, NULL));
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
    if (g_test_slow()) {
        g_test_add_func("/step/launcher-lingers", test_launcher_lingers);
    }
    return suite_run();
}
