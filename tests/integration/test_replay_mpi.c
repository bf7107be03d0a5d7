/* Recording and replaying MPI's calls. The fixtures begin each line with their rank, and a replay
 * is right if it prints that rank's lines. */
#include "support/hang_job.h"

#include <glib/gstdio.h>

#define RECORD "\"$RANKLE\" record --dir logs --ranks "
#define REPLAY "TMPDIR=$PWD \"$RANKLE\" replay --batch -ex continue logs "
#define FORTRAN "mpif90.$MPI -w -g -ffree-line-length-none -fallow-argument-mismatch "
#define STOPS "mpi_replay_stops.c"
#define ABI "\"$TESTS/../build-tools/mpi-abi\"" // From scripts/install-tools.

static char *scratch;

static void enter_new_folder(void)
{
    g_autofree char *folder = g_build_filename(scratch, "test-XXXXXX", NULL);
    g_assert_no_errno(g_chdir(g_mkdtemp(folder)));
}

static void assert_replays(int rank, const char *options)
{
    g_autofree char *recorded = shell_output("grep -o 'r%d .*' recorded", rank);
    g_autofree char *all = shell_output(REPLAY "--rank %d %s | tee replayed", rank, options);
    assert_contains(all, "Exited with status 0");
    g_autofree char *replayed = shell_output("grep -o '\\<r%d .*' replayed", rank);
    g_assert_cmpstr(replayed, ==, recorded);
}

// Each rank writes a file of its own, so that the launcher cannot mix their lines.
static void record(const char *launcher, const char *program)
{
    g_autoptr(Output) job = shell(RECORD "0-1 -- %s -n 2 sh -c 'exec %s >printed.$$' && "
                                         "cat printed.* >recorded && rm printed.*",
                                  launcher, program);
    g_assert_cmpint(job->status, ==, 0);
    assert_lacks(job->err, "MPI_");
}

// The rebuilt program has other bytes wherever MPI must not look.
static void test_all_calls_with(const char *compiler, const char *launcher)
{
    enter_new_folder();
    shell_ok("%s -w -O1 \"$FIXTURES/mpi_replayed.c\" -o app && "
             "%s -w -g -DNOISE=2 \"$FIXTURES/mpi_replayed.c\" -o rebuilt",
             compiler, compiler);
    record(launcher, "./app");
    shell_ok("%s -n 2 sh -c 'exec ./app >printed.$$' && grep -q 'r1 finalized 1' recorded && "
             "diff <(sort printed.*) <(sort recorded)",
             launcher);
    assert_replays(0, "--program rebuilt");
    assert_replays(1, "--program rebuilt");
    shell_ok("grep -q '^It has a window' replayed");
}

static void test_all_calls(const char *mpi, const void *data)
{
    (void)data;
    g_autofree char *compiler = g_strconcat("mpicc.", mpi, NULL);
    g_autofree char *launcher = g_strconcat("mpirun.", mpi, NULL);
    test_all_calls_with(compiler, launcher);
}

static void test_standard_abi(void)
{
    test_all_calls_with("MPICH_CC=gcc " ABI "/bin/mpicc_abi -Wl,-rpath," ABI "/lib",
                        ABI "/bin/mpiexec");
}

static void test_fortran(const char *mpi, const void *flags)
{
    enter_new_folder();
    shell_ok("MPI=%s; " FORTRAN "%s \"$FIXTURES/mpi_replayed.F90\" -o app", mpi,
             (const char *)flags);
    g_autofree char *launcher = g_strconcat("mpirun.", mpi, NULL);
    record(launcher, "./app");
    shell_ok("grep -q 'r1 second 75 ' recorded");
    assert_replays(1, "");
}

// Builds "app" and "changed" once for each MPI, and records rank 0 of @scenario in a new folder.
static Output *record_scenario(const char *mpi, const char *scenario, int size)
{
    enter_new_folder();
    shell_ok("MPI=%s; for n in 0 1; do test -e ../stops$n.$MPI || mpicc.$MPI -w -g -DCHANGED=$n "
             "\"$FIXTURES/" STOPS "\" -o ../stops$n.$MPI; done; "
             "ln ../stops0.$MPI app && ln ../stops1.$MPI changed",
             mpi);
    return shell(RECORD "0 -- mpirun.%s -n %d ./app %s >recorded", mpi, size, scenario);
}

static void assert_names_line(const char *text, const char *mark)
{
    g_autofree char *place = shell_output(
        "printf " STOPS ":%%s $(grep -n 'at: %s$' \"$FIXTURES/" STOPS "\" | cut -d: -f1)", mark);
    assert_contains(text, place);
}

static void test_any_source(const char *mpi, const void *data)
{
    (void)data;
    g_autoptr(Output) job = record_scenario(mpi, "any-source", 3);
    g_assert_cmpint(job->status, ==, 0);
    shell_ok("grep -q 'r0 order' recorded");
    for (int i = 0; i < (g_test_slow() ? 10 : 1); i++) {
        assert_replays(0, "");
    }
}

static void test_failed_polls(const char *mpi, const void *data)
{
    (void)data;
    g_autoptr(Output) job = record_scenario(mpi, "polls", 2);
    g_assert_cmpint(job->status, !=, 0);
    shell_ok("test $(stat -c %%s logs/rank-0.log) -lt 200000");
    g_autoptr(Output) replay = shell(REPLAY);
    assert_matches(replay->out, "(?s)r0 failed 40000.*SIGSEGV");
    assert_names_line(replay->out, "crash");
}

typedef struct {
    const char *scenario;
    Quick quick;
    const char *regex;
} Case;

static const Case divergences[] = {
    {"other-data", QUICK_MPICH, "(?s)r0 traded.*Diverged.* MPI_Sendrecv.*sendbuf.*Likely reason"},
    {"other-text", QUICK_NEITHER, "(?s)Diverged.* MPI_Sendrecv.*16 bytes in its sendbuf"},
    {"other-packed", QUICK_NEITHER, "(?s)Diverged.* MPI_Unpack.*4 bytes in its inbuf"},
    {"other-tag", QUICK_NEITHER, "(?s)Diverged.* MPI_Sendrecv.*sendtag is 1, and was 0"},
    {"other-type", QUICK_NEITHER, "(?s)Diverged.* MPI_Sendrecv.*sendtype is "},
    {"other-call", QUICK_NEITHER, "(?s)Diverged.* MPI_Sendrecv.*MPI_Barrier"},
    {"other-poll", QUICK_NEITHER, "(?s)Diverged.* MPI_Iprobe"},
};

static void test_divergence(const char *mpi, const void *data)
{
    const Case *expected = data;
    g_autoptr(Output) job = record_scenario(mpi, expected->scenario, 2);
    g_assert_cmpint(job->status, ==, 0);
    g_autoptr(Output) replay = shell(REPLAY "-ex continue --program changed");
    assert_matches(replay->out, expected->regex);
    assert_lacks(replay->out, "r0 done");
    if (strstr(expected->regex, "Sendrecv")) {
        assert_names_line(replay->out, "trade");
    }
    g_autoptr(Output) lenient = shell(REPLAY "--program changed --ignore-sent-data");
    check_contains(G_STRLOC, lenient->out, "r0 done", strstr(expected->regex, "buf"));
}

static const Case limits[] = {
    {"shared-window", QUICK_MPICH, "MPI_Win_allocate_shared"},
    {"uncovered", QUICK_NEITHER, "MPI_T_init_thread"},
    {"thread", QUICK_NEITHER, "MPI_Barrier"},
    {"freed-receive", QUICK_NEITHER, "MPI_Request_free"},
};

static void test_limit(const char *mpi, const void *data)
{
    const Case *expected = data;
    g_autoptr(Output) job = record_scenario(mpi, expected->scenario, 2);
    g_assert_cmpint(job->status, ==, 0);
    assert_matches(job->err, expected->regex);
    shell_ok("grep -q 'r0 done' recorded");
    g_autoptr(Output) replay = shell(REPLAY);
    assert_matches(replay->out, expected->regex);
    assert_lacks(replay->out, "r0 done");
}

// The same job as in test_bindings.c, whose proof needs every call to be counted once.
static void test_same_verdict(const char *mpi, const void *data)
{
    (void)data;
    enter_new_folder();
    shell_ok("MPI=%s; " FORTRAN "-DUSE_F08 \"$FIXTURES/mpi_binding.F90\" -o app", mpi);
    g_autoptr(Output) watched = shell("\"$RANKLE\" run -- mpirun.%s -n 2 ./app", mpi);
    g_autoptr(Output) recorded = shell(RECORD "0 -- mpirun.%s -n 2 ./app", mpi);
    g_assert_cmpint(recorded->status, ==, watched->status);
    assert_matches(recorded->err, "Rank 0 expects tag 7, but rank 1 has\\s+sent it tag 5");
    g_autoptr(Output) replay = shell(REPLAY);
    assert_matches(replay->out, "MPI_Recv.*mpi_binding.F90:32");
}

static void test_bad_buffer(const char *mpi, const void *data)
{
    (void)data;
    g_autoptr(Output) job = record_scenario(mpi, "unmapped", 2);
    assert_matches(job->err, "argument\\s+sendbuf\\s+of\\s+MPI_Sendrecv");
}

static void test_lammps(void)
{
    enter_new_folder();
    shell_ok(RECORD "0-1 -- mpirun.openmpi -n 2 lmp -in /usr/share/lammps/examples/melt/in.melt "
                    "-log none >recorded && grep -q 'Total wall time' recorded");
    shell_ok(REPLAY
             "--rank 0 >replayed && grep -q 'Exited with status 0' replayed && "
             "while read -r line; do grep -qF -- \"$line\" replayed || exit 1; done <recorded");
    shell_ok(REPLAY "--rank 1 | grep 'Exited with status 0'");
}

// Python loads MPI late, and outside the global scope.
static void test_mpi4py(void)
{
    enter_new_folder();
    shell_ok("echo 'from mpi4py import MPI; import os; w = MPI.COMM_WORLD; "
             "print(f\"r{w.rank}\", w.allgather(os.getpid()), w.allreduce(MPI.Wtime()))' >app.py");
    record("mpirun.openmpi", "/usr/bin/python3 app.py");
    assert_replays(1, "");
}

static void add_cases(const char *group, const Case *cases, size_t n, HangTest test)
{
    for (size_t i = 0; i < n; i++) {
        g_autofree char *name = g_strdup_printf("%s/%s", group, cases[i].scenario);
        hang_test_add(name, cases[i].quick, test, &cases[i]);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    scratch = g_get_current_dir();
    hang_test_add("all-calls", QUICK_BOTH, test_all_calls, NULL);
    hang_test_add("fortran/mpif.h", QUICK_NEITHER, test_fortran, "-DBINDING=77");
    hang_test_add("fortran/use-mpi", QUICK_NEITHER, test_fortran, "-DBINDING=90");
    hang_test_add("fortran/use-mpi-f08", QUICK_OPENMPI, test_fortran, "-DBINDING=2008");
    hang_test_add("any-source", QUICK_MPICH, test_any_source, NULL);
    hang_test_add("failed-polls", QUICK_MPICH, test_failed_polls, NULL);
    hang_test_add("same-verdict", QUICK_NEITHER, test_same_verdict, NULL);
    hang_test_add("bad-buffer", QUICK_NEITHER, test_bad_buffer, NULL);
    add_cases("divergence", divergences, G_N_ELEMENTS(divergences), test_divergence);
    add_cases("limit", limits, G_N_ELEMENTS(limits), test_limit);
    if (g_test_slow()) {
        g_test_add_func("/all-calls/standard-abi", test_standard_abi);
        g_test_add_func("/mpi4py", test_mpi4py);
        g_test_add_func("/lammps", test_lammps);
    }
    int status = suite_run();
    g_free(scratch);
    return status;
}
