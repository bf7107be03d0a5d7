// `rankle compare`, on versions of one small solver.
#include "support/steer.h"

#define STEP place("heat.c", "step")
#define WHOLE "--value 'u[0]@n+2' --layout block+1,10+1"
#define MPIRUN "mpirun.openmpi -n"

// Returns the status. The report is in "report.json".
#define compare(format, ...)                                                                       \
    take_status(shell("\"$RANKLE\" compare --format json -o report.json " format, __VA_ARGS__))

static int take_status(Output *output)
{
    int status = output->status;
    g_test_message("%s", output->err);
    output_free(output);
    return status;
}

#define assert_refused(regex, format, ...)                                                         \
    do {                                                                                           \
        g_autoptr(Output) refusal = shell("\"$RANKLE\" compare " format, __VA_ARGS__);             \
        assert_matches(refusal->err, regex);                                                       \
        g_assert_cmpint(refusal->status, ==, 2);                                                   \
        g_assert_cmpstr(refusal->out, ==, "");                                                     \
    } while (0)

// Rank 0 has rows 0 to 6, and sends row 5 for row 6. Heat is there after 5 steps, in column 3.
static void assert_halo_found(const char *subscripts)
{
    assert_jq("report.json", ".difference | [.kind, .visit, .ranks, .value, .against_value]",
              "[\"value\",6,\"1\",\"0.25\",\"0\"]");
    assert_jq("report.json", ".difference.subscripts", subscripts);
}

static void test_serial(void)
{
    g_assert_cmpint(
        compare("--at %s " WHOLE " --against ./serial -- " MPIRUN " 4 ./mpi halo", STEP), ==, 1);
    assert_halo_found("[7][3]");
    assert_jq("report.json", ".difference | [.index, .differing, .compared, .largest_error]",
              "[73,1,260,0.25]");
    assert_jq("report.json",
              "[.stacks[] | select(any(.frames[]; .function == \"main\")) | [.app, .ranks]] | sort",
              "[[\"against\",\"0\"],[\"run\",\"1\"]]");
    g_autofree char *text = shell_output("\"$RANKLE\" show report.json");
    assert_matches(
        text,
        "^Difference: at visit 6 of heat.c:\\d+, element \\[7\\]\\[3\\] .* is 0.25 in rank 1");
    shell_ok("\"$RANKLE\" show --format json report.json | cmp - report.json");
}

static void test_fortran(void)
{
    shell_ok("mpif90.openmpi -g \"$FIXTURES/heat.f90\" -o fortran");
    for (int is_seeded = 0; is_seeded < 2; is_seeded++) {
        g_assert_cmpint(
            compare("--at %s --value grid --layout block+1,10+1 --against-at %s --against-value "
                    "'u[0]@n+2' --against ./serial -- " MPIRUN " 4 ./fortran %s",
                    place("heat.f90", "step"), STEP, is_seeded ? "halo" : ""),
            ==, is_seeded);
    }
    assert_halo_found("(8,4)");
}

static void test_rank_by_rank(void)
{
    g_assert_cmpint(compare("--at %s --value step --value 'u[1]@n' --against '" MPIRUN
                            " 4 ./mpi' -- " MPIRUN " 4 ./mpi halo",
                            STEP),
                    ==, 1);
    assert_halo_found("[1][4]");
    assert_jq("report.json", ".difference.index", "4");
}

static void test_equal(void)
{
    g_assert_cmpint(
        compare("--at %s " WHOLE " --against '" MPIRUN " 6 ./mpi' -- " MPIRUN " 4 ./mpi", STEP), ==,
        0);
    assert_jq("report.json", "[has(\"difference\"), .difference, .verdict.kind]",
              "[true,null,\"no-difference\"]");
    g_assert_cmpint(
        compare("--at %s --value 'u[1]@n' --at %s --value n --against ./serial -- ./serial", STEP,
                place("heat.c", "end")),
        ==, 0);
    shell_ok("grep 'equal at 12 visits of heat.c:.* and 1 visit of heat.c' report.json");
}

// The bounds that an earlier call has left on the stack must not count.
static void test_procedure(void)
{
    shell_ok("gfortran -g \"$FIXTURES/compared.f90\" -o bounds");
    g_assert_cmpint(compare("--at scale --value row --against ./bounds -- ./bounds %s", "other"),
                    ==, 1);
    assert_jq("report.json", ".difference | [.visit, .subscripts]", "[2,\"(6)\"]");
}

// Rank 0 goes on to the next step, where it waits in vain in one of the runs.
static void test_skipping_rank(void)
{
    g_assert_cmpint(compare("--at %s --value n --against '" MPIRUN " 2 ./mpi' -- " MPIRUN
                            " 2 ./mpi skip",
                            place("heat.c", "most")),
                    ==, 1);
    assert_jq("report.json", ".difference | [.visit, .ranks, .value]",
              "[3,\"1\",\"did not arrive\"]");
}

static void test_tolerance(void)
{
    static const struct {
        const char *option;
        int status;
    } cases[] = {{"--atol 0.4", 1}, {"--atol 0.5", 0}, {"--rtol 0.4", 1}, {"--rtol 0.5", 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpint(
            compare(
                "--at %s --value 'size * 1.5' --against-value 'size * 1.0' %s --against ./serial "
                "-- ./serial",
                place("heat.c", "end"), cases[i].option),
            ==, cases[i].status);
    }
}

static void test_partings(void)
{
    static const char *const cases[][3] = {
        {"short", "visits", "had finished"},
        {"crash", "crash", "SIGABRT"},
        {"exit", "exit", "exited with status 3"},
        {"hang", "hang", "did not arrive"},
    };
    for (size_t i = g_test_slow() ? 0 : 2; i < G_N_ELEMENTS(cases); i++) {
        bool hangs = g_str_equal(cases[i][0], "hang");
        g_assert_cmpint(compare("--at %s --value step %s --against '" MPIRUN " 2 ./mpi' -- " MPIRUN
                                " 2 ./mpi %s",
                                STEP, hangs ? "--timeout 6s" : "", cases[i][0]),
                        ==, 1);
        assert_jq("report.json", ".difference.kind", cases[i][1]);
        assert_jq("report.json", ".difference.visit", "4");
        g_autofree char *value = jq("report.json", ".difference.value");
        assert_contains(value, cases[i][2]);
    }
    assert_jq("report.json", ".verdict.certainty", "likely");
    g_assert_cmpint(compare("--at %s --value step --against './serial crash' -- ./serial", STEP),
                    ==, 1);
    assert_jq("report.json", ".difference.against_value | contains(\"SIGABRT\")", "true");
}

static void test_errors(void)
{
    const char *both = "--against ./serial -- ./serial";
    assert_refused("never reached heat.c", "--at %s --value rank %s", place("heat.c", "crash"),
                   both);
    assert_refused("nowhere.c", "--at nowhere.c:3 --value rank %s", both);
    assert_refused("No symbol \"v\"", "--at %s --value v %s", STEP, both);
    assert_refused("double\\[2\\]\\[12\\] in rank 0, against int",
                   "--at %s --value 'u[0]@2' --against-value n %s", STEP, both);
    assert_refused("layout is for 3 ranks, but the run has 1",
                   "--at %s --value 'u[1]@n' --layout 26/3,12 %s", STEP, both);
    assert_refused("both runs went wrong",
                   "--at %s --value n --against './serial crash' -- ./serial crash", STEP);
    assert_refused("'4x' is no layout", "--at %s --value n --layout 4x %s", STEP, both);
    assert_refused("say what to compare", "--at %s %s", STEP, both);
    assert_refused("give both launch lines", "--at %s --value n -- ./serial", STEP);
    assert_refused("'-1' is no tolerance", "--at %s --value n --rtol -1 %s", STEP, both);
    assert_refused("absent", "--at %s --value n --against ./absent -- ./serial", STEP);
}

static void test_mpich(void)
{
    shell_ok("mpicc.mpich -g -O1 -DWITH_MPI \"$FIXTURES/heat.c\" -o mpich");
    g_assert_cmpint(compare("--at relax " WHOLE " --against '" MPIRUN
                            " 8 ./mpi' -- mpirun.mpich -n 2 ./mpich %s",
                            ""),
                    ==, 0);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    shell_ok("cc -g \"$FIXTURES/heat.c\" -o serial && mpicc.openmpi -g -DWITH_MPI "
             "\"$FIXTURES/heat.c\" -o mpi");
    g_test_add_func("/halo/serial", test_serial);
    g_test_add_func("/halo/fortran", test_fortran);
    g_test_add_func("/halo/rank-by-rank", test_rank_by_rank);
    g_test_add_func("/equal", test_equal);
    g_test_add_func("/procedure", test_procedure);
    g_test_add_func("/skipping-rank", test_skipping_rank);
    g_test_add_func("/tolerance", test_tolerance);
    g_test_add_func("/partings", test_partings);
    g_test_add_func("/errors", test_errors);
    if (g_test_slow()) {
        g_test_add_func("/mpich", test_mpich);
    }
    return suite_run();
}
