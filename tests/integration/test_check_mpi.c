/* `rankle check --tool mpi`: planted mistakes, correct programs and real applications. */
#include "support/check.h"
#include "support/python.h"

#define ABI TOOLS "/mpi-abi"
#define MPI "--tool mpi -- "

typedef struct {
    const char *name, *compiler, *launcher; // Shell words.
} Mpi;

static const Mpi mpis[] = {
    {"openmpi", "mpicc.openmpi", "mpirun.openmpi"},
    {"mpich", "mpicc.mpich", "mpirun.mpich"},
    {"standard-abi",
     "cc -DMPI_ABI -I" ABI "/include -L" ABI "/lib -Wl,-rpath," ABI
     "/lib,--no-as-needed,--allow-shlib-undefined -lmpi_abi",
     ABI "/bin/mpiexec"},
};

typedef struct {
    const char *name, *arguments;
    const char *findings; // Sorted. Each has its kind, its ranks, and the marks of its lines.
    bool is_quick;        // Under Open MPI and MPICH.
    int size;             // 0 for two ranks.
} Case;

static const Case cases[] = {
    {"arguments", "arguments",
     "bad-argument 1 count\nbad-argument 1 null-buffer\nbad-argument 1 null-comm\n"
     "bad-argument 1 null-request\nbad-argument 1 null-type\nbad-argument 1 operator\n"
     "bad-argument 1 rank\nbad-argument 1 root\nbad-argument 1 tag\n"
     "bad-argument 1 uncommitted made"},
    {"many",
     "lost thread types collectives parts roots leak overlap in_flight facing crossed small "
     "pending",
     "buffer-in-flight 1 changed changed-wait\nbuffer-in-flight 1 released released-wait\n"
     "buffer-overlap 1 both\nbuffer-overlap 1 row column\nbuffer-overlap 1 twice\n"
     "buffer-too-small 1 heap\nbuffer-too-small 1 local\nbuffer-too-small 1 static\n"
     "buffer-type 1 member-type\nbuffer-type 1 static-type\nhandle-leak 1 leak\n"
     "message-not-received 1 lost finalize\noperator-mismatch 1 max sum\n"
     "potential-deadlock 0-1 before-barrier barrier\npotential-deadlock 0-1 facing facing-back\n"
     "request-not-completed 1 forgotten finalize\nroot-mismatch 1 own-root root-zero\n"
     "size-mismatch 1 gather-few gather\nsize-mismatch 1 gatherv-few gatherv\n"
     "thread-level 1 thread init\ntype-mismatch 1 bcast-float bcast-int\n"
     "type-mismatch 1 receive-float send-int\ntype-mismatch 1 receive-probed send-probed\n"
     "type-mismatch 1 receive-struct send-struct\ntype-mismatch 1 wildcard send-vector",
     true},
    {"abort", "truncated", "size-mismatch 1 short long", true},
    {"values", "values",
     "bad-argument 1 block\nbad-argument 1 grid\nbad-argument 1 group\nbad-argument 1 not-grid\n"
     "bad-argument 1 part\nbuffer-too-small 1 attach"},
    {"pointers", "pointers", "buffer-type 1 element-type\nbuffer-type 1 pointer-type"},
    {"sparse", "sparse", "type-mismatch 1 bridge-float bridge\ntype-mismatch 1 line-float line"},
    {"sparse-of-three", "sparse",
     "type-mismatch 2 bridge-float bridge\ntype-mismatch 2 line-float line", .size = 3},
    {"receiving", "receiving", "buffer-in-flight 1 receiving receiving-wait"},
    {"receiving-far", "receiving_far", "buffer-in-flight 1 far far-wait"},
    {"window", "window",
     "buffer-in-flight 1 put fence\nepoch 1 no-epoch window\noutside-window 1 outside window\n"
     "type-mismatch 1 put-type"},
    {"unlocked", "unlocked", "epoch 1 unlock other-window"},
    {"freed-type", "freed_type", "bad-argument 1 freed free"},
    {"concurrent", "concurrent", "thread-level 1 concurrent inside"},
    {"calls", "calls", "collective-mismatch 1 reduce bcast"},
    {"skipped", "skipped", "skipped-collective 1 alone finalize"},
    {"overwritten", "overwritten", "handle-leak 1 overwritten"},
    {"exhaust", "exhaust", "handle-leak 1 exhaust"},
    {"hang", "hang", "deadlock 0-1 hang hang"},
    {"long-sends", "facing_long", "deadlock 0-1 long-send long-send"},
    {"stays-away", "stays_away", "deadlock 0-1 away without"},
    {"beside-wildcard", "beside_wildcard", "deadlock 0-1 beside"},
    {"wait-any", "wait_any", "deadlock 0-1 any"},
    {"probes", "probes", "deadlock 0-1 probe probe"},
    {"wrong-tag", "wrong_tag", "deadlock 1 tag-two finalize tag-one"},
    {"unfinished", "unfinished", "call-order 1 init"},
    {"late", "late", "call-order 1 late finalize"},
    {"one-of-three", "collectives roots facing",
     "operator-mismatch 2 max sum\npotential-deadlock 0,2 facing facing-back\n"
     "root-mismatch 2 own-root root-zero\nsize-mismatch 2 gather-few gather\n"
     "type-mismatch 2 bcast-float bcast-int",
     .size = 3},
};

static void assert_marks(const char *expected)
{
    assert_jq(CHECKED,
              "def mark: (.place.source // \"\" | capture(\"at: (?<m>.*)\").m) // \"?\";"
              "[.findings[] | [.kind, .ranks, mark, (.related[] | mark)] | join(\" \")] | sort[]",
              expected);
}

// Builds ./FIXTURE.NAME, unless an earlier test has.
static void build(const Mpi *mpi, const char *fixture)
{
    shell_ok("p=%s.%s; test -e $p || %s -g -w -pthread \"$FIXTURES/mpi_%s.c\" -o $p", fixture,
             mpi->name, mpi->compiler, fixture);
}

// The data is the case's index times the number of MPIs, plus the MPI's.
static void test_planted(gconstpointer data)
{
    const Mpi *mpi = &mpis[GPOINTER_TO_SIZE(data) % G_N_ELEMENTS(mpis)];
    const Case *test = &cases[GPOINTER_TO_SIZE(data) / G_N_ELEMENTS(mpis)];
    build(mpi, "misuse");
    check_ok(1, MPI "%s -n %d ./misuse.%s %s", mpi->launcher, MAX(test->size, 2), mpi->name,
             test->arguments);
    assert_marks(test->findings);
}

static void assert_clean(const Mpi *mpi, int size, const char *arguments)
{
    g_autofree char *launch =
        g_strdup_printf("%s -n %d ./proper.%s %s", mpi->launcher, size, mpi->name, arguments);
    g_autofree char *out = shell_output("rm -rf out; " CHECK MPI "%s | grep ^sum; "
                                        "exit ${PIPESTATUS[0]}",
                                        launch);
    assert_matches(out, "^sum \\d+");
    if (g_test_slow()) {
        g_autofree char *bare = shell_output("%s | grep ^sum", launch);
        g_assert_cmpstr(out, ==, bare);
    }
}

static void test_correct(gconstpointer mpi)
{
    build(mpi, "proper");
    assert_clean(mpi, 2, "");
    assert_jq(CHECKED, "[.findings, .notes] | map(length)", "[0,0]");
    if (g_test_slow()) {
        assert_clean(mpi, 3, "");
        assert_clean(mpi, mpi == mpis ? 8 : 4, ""); // MPICH's ranks spin.
        assert_clean(mpi, 2, "threads");
        assert_jq(CHECKED, ".notes[] | .ranks + \" \" + (.text | test(\"threads\") | tostring)",
                  "0-1 true");
    }
}

static void test_random(gconstpointer data)
{
    const Mpi *mpi = data;
    int size = mpi == mpis ? 16 : 2; // MPICH's ranks spin.
    build(mpi, "random");
    for (int seed = 1; seed <= 3; seed++) {
        check_ok(0, MPI "%s -n %d ./random.%s %d", mpi->launcher, size, mpi->name, seed);
        check_ok(1, MPI "%s -n %d ./random.%s %d 2900", mpi->launcher, size, mpi->name, seed);
        assert_jq(CHECKED, ".findings[] | [.kind, .count]", "[\"type-mismatch\",1]");
    }
}

// Rank 0 sends from a callback that MPICH polls in its wait.
static void test_polled_callback(void)
{
    shell_ok(
        "mpicc.mpich -D_GNU_SOURCE -g -w -pthread -fopenmp \"$FIXTURES/mpi_bystanders.c\" -o app");
    shell_ok("DELAY=0 " CHECK MPI "mpirun.mpich -n 2 ./app polled-request");
}

// All ranks wait in MPI for longer than it takes to end a job that is deadlocked.
static void test_not_ended(gconstpointer data)
{
    const Mpi *mpi = data;
    shell_ok("mpicc.%s -D_GNU_SOURCE -g -w -pthread -fopenmp \"$FIXTURES/mpi_bystanders.c\" -o app",
             mpi->name);
    shell_ok("for name in sleeper usr1-from-child interrupt-from-timer timer-thread %s; do "
             "DELAY=3 " CHECK MPI "%s -n 2 ./app $name 2>&1 | tee log; "
             "grep -q ' from mpi on ' log && ! grep 'job failed' log || exit 1; done",
             mpi == mpis ? "" : "polled-request", mpi->launcher);
    build(mpi, "late_end");
    check_ok(0, MPI "%s -n 2 ./late_end.%s 3", mpi->launcher, mpi->name);
}

// The rank that the others wait for has a thread that would send later.
static void test_interrupted_with_thread(void)
{
    shell_ok(
        "mpicc.mpich -D_GNU_SOURCE -g -w -pthread -fopenmp \"$FIXTURES/mpi_bystanders.c\" -o app");
    shell_ok("DELAY=1000 " CHECK MPI "mpirun.mpich -n 2 ./app sleeper 2>log & "
             "until grep -q 'all ranks wait' log; do sleep 0.1; done; kill $!; wait; cat log");
    assert_jq(CHECKED, "[.findings[].kind, (.notes[].text | test(\"not proven\"))] | unique",
              "[true,\"deadlock\"]");
    g_autoptr(Output) from_logs = shell("\"$RANKLE\" show out/logs");
    assert_contains(from_logs->out, "its deadlock is not proven");
}

static void test_script_outlives_deadlock(void)
{
    build(mpis, "misuse");
    shell_ok("echo 'mpirun.openmpi -n 2 ./misuse.openmpi hang || touch went-on' >steps.sh");
    g_autofree char *text = check(1, MPI "bash steps.sh");
    assert_matches(text, "deadlocked, so the job is ended");
    shell_ok("test -e went-on");
}

static void test_finalize_in_destructor(void)
{
    shell_ok(
        "mpicc.mpich -g -shared -fPIC -DIN_LIBRARY \"$FIXTURES/mpi_late_end.c\" -o liblate.so && "
        "cc -L. -llate -Wl,-rpath,\"$PWD\" -o late");
    check_ok(0, MPI "mpirun.mpich -n 2 ./late 0");
}

static void test_session(void)
{
    build(&mpis[1], "session");
    const char *arguments[] = {"", "then-init"};
    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++) {
        g_autofree char *text = check(2, MPI "mpirun.mpich -n 2 ./session.mpich %s", arguments[i]);
        assert_matches(text, "uses a session");
        assert_jq(CHECKED, ".findings | length", "0");
    }
}

static void test_optimised(void)
{
    shell_ok("mpicc.openmpi -g -O2 -w -pthread \"$FIXTURES\"/mpi_misuse.c -o fast && "
             "mpicc.openmpi -g -O2 -w -pthread \"$FIXTURES\"/mpi_proper.c -o fast-proper");
    check_ok(0, MPI "mpirun.openmpi -n 2 ./fast-proper");
    check_ok(1, MPI "mpirun.openmpi -n 2 ./fast small");
    assert_marks("buffer-too-small 1 heap\nbuffer-too-small 1 local\nbuffer-too-small 1 static\n"
                 "buffer-type 1 member-type\nbuffer-type 1 static-type");
}

static void test_options(void)
{
    build(mpis, "misuse");
    check_ok(1, "--ranks 1 " MPI "mpirun.openmpi -n 2 ./misuse.openmpi lost types facing leak");
    assert_marks("handle-leak 1 leak");
    shell_ok("cp out/suppressions.txt known.txt && test ! -e out/logs/calls && "
             "\"$RANKLE\" show out/logs 2>&1 | grep -q '12 datatypes from MPI_Type_contiguous'");
    assert_jq("out/report.sarif", ".runs[0].results | length", "1");
    check_ok(0, "--suppressions known.txt " MPI "mpirun.openmpi -n 2 ./misuse.openmpi leak");
    g_autofree char *text = check(2, MPI "/bin/echo");
    assert_matches(text, "No rank was checked");
}

// Each job's messages are matched among its own ranks.
static void test_two_jobs(gconstpointer data)
{
    const Mpi *mpi = data;
    build(mpi, "misuse");
    build(mpi, "proper");
    shell_ok("echo \"%s -n 2 ./proper.%s & %s -n 2 ./misuse.%s lost; wait\" >two.sh", mpi->launcher,
             mpi->name, mpi->launcher, mpi->name);
    check_ok(1, MPI "bash two.sh");
    assert_marks("message-not-received 1 lost finalize");
}

// Returns the greatest resident size of Rankle and the ranks. The trace is larger than all that may
// be unread, so the ranks could not end if it were kept.
static long measure_kilobytes(int n_steps)
{
    g_autofree char *kilobytes =
        shell_output("rm -rf out; " DEBIAN_PYTHON " -c 'import resource, subprocess, sys\n"
                     "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
                     "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' " CHECK MPI
                     "mpirun.openmpi -n 2 ./proper.openmpi %d",
                     n_steps);
    return strtol(kilobytes, NULL, 10);
}

static void test_long_run(void)
{
    build(mpis, "proper");
    long brief = measure_kilobytes(40000), lasting = measure_kilobytes(400000);
    if (!g_getenv("ASAN_OPTIONS")) { // It keeps what is freed.
        g_assert_cmpint(lasting, <, brief + 10000);
    }
}

static void test_cxx(gconstpointer data)
{
    const Mpi *mpi = data;
    shell_ok("mpicxx.%s -g -w \"$FIXTURES/mpi_misuse.cpp\" -o app", mpi->name);
    check_ok(0, MPI "%s -n 2 ./app", mpi->launcher);
    check_ok(1, MPI "%s -n 2 ./app errs", mpi->launcher);
    assert_marks("buffer-too-small 1 send\nbuffer-type 1 send\nbuffer-type 1 vector");
}

static void test_fortran(gconstpointer data)
{
    const Mpi *mpi = data;
    const char *bindings[] = {"77", "90", "2008"};
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        shell_ok("mpif90.%s -g -w -fallow-argument-mismatch -DBINDING=%s "
                 "\"$FIXTURES/mpi_misuse.F90\" -o app",
                 mpi->name, bindings[i]);
        check_ok(0, MPI "%s -n 2 ./app", mpi->launcher);
        check_ok(1, MPI "%s -n 2 ./app errs", mpi->launcher);
        assert_marks("buffer-too-small 1 heap\nbuffer-type 1 allocatable\nbuffer-type 1 "
                     "declared\ntype-mismatch 1 receive send");
    }
}

static void test_merged_calls(void)
{
    shell_ok(
        "mpif90.%s -g -Os -w -fallow-argument-mismatch \"$FIXTURES/mpi_merged_calls.f90\" -o app",
        mpis[0].name);
    check_ok(1, MPI "%s -n 1 ./app errs", mpis[0].launcher);
    assert_marks("buffer-type 0 wrong");
}

static void test_mpi4py(gconstpointer python)
{
    check_ok(0, MPI "%s \"$FIXTURES/mpi_misuse.py\"", (const char *)python);
    check_ok(1, MPI "%s \"$FIXTURES/mpi_misuse.py\" errs", (const char *)python);
    assert_marks("message-not-received 1 lost ?\ntype-mismatch 1 receive send\n"
                 "type-mismatch 1 receive-pairs send-pairs");
}

static void add_slow_tests(void)
{
    g_test_add_data_func("/random/openmpi", &mpis[0], test_random);
    g_test_add_data_func("/random/mpich", &mpis[1], test_random);
    g_test_add_func("/polled-callback", test_polled_callback);
    g_test_add_data_func("/not-ended/openmpi", &mpis[0], test_not_ended);
    g_test_add_data_func("/not-ended/mpich", &mpis[1], test_not_ended);
    g_test_add_func("/interrupted-with-thread", test_interrupted_with_thread);
    g_test_add_func("/script-outlives-deadlock", test_script_outlives_deadlock);
    g_test_add_func("/finalize-in-destructor", test_finalize_in_destructor);
    g_test_add_func("/session", test_session);
    g_test_add_func("/optimised", test_optimised);
    g_test_add_func("/options", test_options);
    g_test_add_func("/long-run", test_long_run);
    g_test_add_data_func("/two-jobs/openmpi", &mpis[0], test_two_jobs);
    g_test_add_data_func("/two-jobs/mpich", &mpis[1], test_two_jobs);
    g_test_add_data_func("/cxx/openmpi", &mpis[0], test_cxx);
    g_test_add_data_func("/cxx/mpich", &mpis[1], test_cxx);
    g_test_add_data_func("/fortran/openmpi", &mpis[0], test_fortran);
    g_test_add_data_func("/fortran/mpich", &mpis[1], test_fortran);
    g_test_add_func("/fortran/merged-calls", test_merged_calls);
    g_test_add_data_func("/mpi4py/openmpi", "mpirun.openmpi -n 2 " DEBIAN_PYTHON, test_mpi4py);
    g_test_add_data_func("/mpi4py/mpich",
                         TOOLS "/mpi4py/bin/mpiexec -n 2 " TOOLS "/mpi4py/bin/python", test_mpi4py);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(mpis) : 2); i++) {
        g_autofree char *correct = g_strconcat("/correct/", mpis[i].name, NULL);
        g_test_add_data_func(correct, &mpis[i], test_correct);
        for (size_t j = 0; j < G_N_ELEMENTS(cases); j++) {
            g_autofree char *path = g_strdup_printf("/planted/%s/%s", mpis[i].name, cases[j].name);
            if (cases[j].is_quick || g_test_slow()) {
                g_test_add_data_func(path, GSIZE_TO_POINTER(j * G_N_ELEMENTS(mpis) + i),
                                     test_planted);
            }
        }
    }
    if (g_test_slow()) {
        add_slow_tests();
    }
    return suite_run();
}
