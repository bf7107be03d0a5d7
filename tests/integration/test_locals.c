/* The variables of a culprit's frame. */
#include "support/hang_job.h"
#include "support/python.h"

#include <string.h>

#define REPORT "out/report.json"

static void build(const char *compiler, const char *source)
{
    shell_ok("%s -g -w -o program $FIXTURES/%s", compiler, source);
}

// Asserts the variables of entry @index of the report. @expected has "name=value", or a name alone
// for a variable that must be left out, with " | " between.
static void assert_variables(unsigned index, const char *expected)
{
    g_autofree char *filter = g_strdup_printf(
        ".variables[%u].locals | to_entries | map(\"\\n\\(.key)=\\(.value)\") | add + \"\\n.\"",
        index);
    g_autofree char *lines = hang_job_query(filter);
    g_auto(GStrv) pairs = g_strsplit(expected, " | ", -1);
    for (char **pair = pairs; *pair; pair++) {
        bool is_wanted = strchr(*pair, '=') != NULL;
        g_autofree char *line = g_strconcat("\n", *pair, is_wanted ? "\n" : "=", NULL);
        check_contains(G_STRLOC, lines, line, is_wanted);
    }
}

static void assert_crash(const char *arguments, const char *expected)
{
    output_free(hang_job_run("", "prlimit --core=0 ./program %s", arguments));
    assert_variables(0, expected);
}

static void test_c(gconstpointer compiler)
{
    build(compiler, "locals.c");
    assert_crash("kinds",
                 "out=0x0 | shade=2 | n=42 | fresh | dt=0.25 | label=\"inlet\" | calls=5 | "
                 "done=false | grade='B' | byte=200 | big=-5000000000 | ratio=0.1 | wide=2.5 | "
                 "z=(1.5,-2.0) | phase=SOLVE | api_token=<hidden> | url=<hidden> | hub=<hidden> | "
                 "wild=0x1230 <unmapped>");
    assert_crash("members", "i=3 | grid->nx=8 | grid->cells=0x0 | steps=17");
}

static void test_registers(gconstpointer compiler)
{
    build(compiler, "locals.c");
    // In the second run, the registers of the fault are in a signal handler's frame.
    for (const char *const *how = (const char *[]){"scale", "handled", NULL}; *how; how++) {
        assert_crash(*how, "to=0x0 | value=4.5 | factor");
        assert_variables(1, "factor=1.5 | count=3 | value");
    }
}

// The frame that overflows the stack has not stored its argument, which would show as garbage.
static void test_overflow(void)
{
    build("gcc -O0", "locals.c");
    output_free(hang_job_run("", "prlimit --core=0 --stack=1000000 ./program recurse"));
    assert_jq(REPORT, ".variables[0].locals.depth | tonumber | . > 3000 and . < 5000", "true");
}

static void test_cxx(gconstpointer compiler)
{
    build(compiler, "locals.cpp");
    assert_crash("", "cells=<size 3> | index=5 | rank=6 | password=<hidden>");
    if (strstr(compiler, "-O0")) {
        assert_variables(0, "side=right | title=\"a title that is on the heap\"");
    }
}

static void test_fortran(gconstpointer compiler)
{
    build(compiler, "locals.f90");
    assert_crash("", "part%cells=<not associated> | n=7 | omega=1.25 | nx=12 | part%width=5 | "
                     "converged=.true. | link=null() | z=(1.0,-0.5) | quad=0.375");
    if (strstr(compiler, "-O0")) {
        assert_variables(0, "title='first pass' | field=<array(1:3,0:1)> | tolerance=<absent> | "
                            "note='made late' | stage='smooth'");
        assert_crash("1", "cells=<not associated> | i=4 | weight=0.5");
        assert_crash("1 2", "work=<not allocated> | limit=<absent> | tries=3");
    }
}

static void test_debug_file(void)
{
    build("gcc -O0", "locals.c");
    shell_ok("cp program twin && dwz -m \"$PWD/common.debug\" program twin && "
             "objcopy --only-keep-debug program program.debug && "
             "objcopy -g --add-gnu-debuglink=program.debug program");
    assert_crash("kinds", "out=0x0 | n=42 | phase=SOLVE | name=\"<b>a\\x1b[2J\\x0ab\"");
}

// Clang's DWARF has only a stale copy of the counter, so it is better left out.
static void test_openmp_loop(gconstpointer compiler)
{
    build(compiler, "locals_loop.c");
    assert_crash("", "cells=0x0 | count=101 | height=35.0");
    assert_jq(REPORT, ".variables[0].locals.i // \"70\"", "70");
}

static void test_outputs(void)
{
    build("gcc -O0", "locals.c");
    g_autoptr(Output) job = hang_job_run("--cores 1", "prlimit --core=0 ./program kinds");
    assert_matches(job->err,
                   "\nVariables of rank 0 in kinds at locals.c:\\d+:\n  out=0x0  shade=2 ");
    assert_contains(job->err, "name=\"<b>a\\x1b[2J\\x0ab\"");
    g_autofree char *saved = shell_output("cat out/report.html out/report.json");
    assert_contains(saved, "name=&quot;&lt;b&gt;a");
    assert_lacks(saved, "hunter2");
    shell_ok(DEBIAN_PYTHON " $TESTS/support/check_schema.py " REPORT);
    g_autofree char *shown = shell_output("\"$RANKLE\" show out");
    assert_contains(shown, "\n  out=0x0  shade=2 ");

    // A core lacks the constants, such as the label.
    shell_ok("\"$RANKLE\" stacks out/core.rank0 --format json -o " REPORT);
    assert_variables(0, "out=0x0 | calls=5 | label=\"inlet\" | api_token=<hidden>");
}

static void test_python(const char *python, G_GNUC_UNUSED const void *data)
{
    for (const char *const *how = (const char *[]){"", "abort", NULL}; *how; how++) {
        g_autoptr(Output) job =
            hang_job_run("", "prlimit --core=0 %s $FIXTURES/python_locals.py %s", python, *how);
        assert_variables(0, "total=2.5 | parts=0 | done=None | api_key=<hidden> | other | huge");
        assert_jq(REPORT, "[.stacks[].frames[].locals // empty]", "[]");
        assert_lacks(job->out, "repr has run");
    }
}

static void test_failure(const char *mpi, const void *data)
{
    const char *const *failure = data;
    hang_job_build(mpi, "mpi_locals");
    output_free(hang_job_run("", "mpirun.%s -n 2 ./mpi_locals.%s %s", mpi, mpi, failure[0]));
    assert_jq(REPORT, "[.variables[].rank]", "[1]");
    assert_variables(0, failure[1]);
}

static void test_deadlock(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_locals");
    output_free(hang_job_run("", "mpirun.%s -n 3 ./mpi_locals.%s tag", mpi, mpi));
    assert_jq(REPORT, ".variables[] | select(.rank == 1) | .locals.tag", "8");
}

static bool is_stalled(const Job *job)
{
    g_autoptr(Output) text = shell("\"$RANKLE\" stacks %d", job->pid);
    return strstr(text->out, "ranks 3-4 are outside MPI") && strstr(text->out, "ranks 0-2 wait") &&
           strstr(text->out, "ranks 3-4  are outside MPI, in sleep");
}

static void test_live_job(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_locals");
    g_autoptr(Job) job = job_start("exec mpirun.%s -n 5 ./mpi_locals.%s stall", mpi, mpi);
    job_await_output(job, "ready", 2);
    await(is_stalled(job));
    g_autoptr(Output) text = shell("\"$RANKLE\" stacks %d", job->pid);
    assert_contains(text->out, "\n  quota=103 [3]  quota=104 [4]\n");
    assert_contains(text->out, "\n  limit=64\n");
    shell_ok("mkdir -p out && \"$RANKLE\" stacks %d --format json -o " REPORT, job->pid);
    assert_jq(REPORT, "[.variables[].rank]", "[3,4]");
    assert_jq(REPORT, "[.stacks[] | select(any(.frames[]; .function == \"wait_for_ever\")).ranks]",
              "[\"3-4\"]");
    shell_ok("\"$RANKLE\" stacks --no-pause --locals --ranks 4 %d --format json -o " REPORT,
             job->pid);
    assert_jq(REPORT, "[.stacks[].frames[].locals.share // empty]", "[\"40\"]");
    assert_job_unharmed(job);
}

// The loop keeps twice == 2 * count on most of its lines. What is shown must fit the line that it
// is shown with, though statics are not on the stack.
static void test_moving_rank(void)
{
    shell_ok("cat >spin.c <<'END'\n"
             "#include <stdio.h>\n"
             "int main(void) { static long count, twice; long copy = 0; puts(\"ready\");\n"
             "  for (fflush(stdout);;) {\n"
             "    count++;\n"
             "    twice += 2;\n"
             "    copy++;\n"
             "} }\n"
             "END\n"
             "gcc -g -o spin spin.c");
    g_autoptr(Job) job = job_start("exec ./spin");
    job_await_output(job, "ready", 1);
    for (int i = 0; i < 5; i++) {
        shell_ok("\"$RANKLE\" stacks --locals %d --format json -o spin.json", job->pid);
        assert_jq("spin.json",
                  ".stacks[0].frames[].locals // empty | map_values(tonumber) | "
                  "(.count - .copy | IN(0, 1)) and (2 * .count - .twice | IN(0, 2))",
                  "true");
    }
}

static void test_against_gdb(gconstpointer data)
{
    const char *const *program = data;
    build(program[0], program[1]);
    g_autofree char *log = shell_output(
        "STOPS=%d gdb -nx -batch -x $TESTS/support/compare_locals.py --args ./program %s 2>&1 | "
        "tee gdb.log; tail -1 gdb.log >counts.json",
        g_test_slow() ? 500 : 25, program[2]);
    assert_lacks(log, "different");
    assert_jq("counts.json", ".equal >= 10", "true");
}

static void add(const char *group, const char *variant, bool is_quick, GTestDataFunc test,
                const void *data)
{
    g_autofree char *path = g_strdelimit(g_strdup_printf("/%s/%s", group, variant), " =", '_');
    if (is_quick || g_test_slow()) {
        g_test_add_data_func(path, data, test);
    }
}

// The first of @compilers is in the quick set.
static void add_each(const char *group, GTestDataFunc test, const char *const *compilers)
{
    for (size_t i = 0; compilers[i]; i++) {
        add(group, compilers[i], i == 0, test, compilers[i]);
    }
}

int main(int argc, char **argv)
{
    static const char *const failures[][2] = {{"error", "peer=99 | rank=1"},
                                              {"abort", "residual=1e+300 | token_count=3"},
                                              {"exit", "status=5"}};
    static const char *const compared[][3] = {
        {"g++ -O2", "locals_busy.cpp", ""},           {"gfortran -O2 -fopenmp", "locals.f90", ""},
        {"clang++ -O2", "locals_busy.cpp", ""},       {"g++ -O0", "locals_busy.cpp", ""},
        {"g++ -O3 -gdwarf-4", "locals_busy.cpp", ""}, {"gfortran -O0", "locals.f90", ""}};
    suite_init(&argc, &argv);
    add_each("c", test_c,
             (const char *[]){"gcc -O0", "clang -O0", "gcc -O0 -gdwarf-4", "clang -O0 -gdwarf-4",
                              "gcc -O0 -gsplit-dwarf", "gcc -O0 -no-pie", NULL});
    add_each("registers", test_registers,
             (const char *[]){"gcc -O2", "clang -O2", "gcc -O2 -gdwarf-4", "gcc -O2 -gsplit-dwarf",
                              "gcc -O2 -flto", NULL});
    add_each("c++", test_cxx,
             (const char *[]){"g++ -O0", "g++ -O2", "clang++ -O0 -fstandalone-debug",
                              "g++ -O0 -fdebug-types-section", NULL});
    add_each("openmp", test_openmp_loop, (const char *[]){"gcc -fopenmp", "clang -fopenmp", NULL});
    add_each("fortran", test_fortran,
             (const char *[]){"gfortran -O0 -fopenmp", "gfortran -O2 -fopenmp", NULL});
    for (size_t i = 0; i < G_N_ELEMENTS(compared); i++) {
        add("gdb", compared[i][0], i == 0, test_against_gdb, compared[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++) {
        hang_test_add(failures[i][0], i == 0 ? QUICK_OPENMPI : QUICK_NEITHER, test_failure,
                      failures[i]);
    }
    hang_test_add("deadlock", QUICK_OPENMPI, test_deadlock, NULL);
    hang_test_add("live-job", QUICK_OPENMPI, test_live_job, NULL);
    python_test_add("python", test_python, NULL);
    g_test_add_func("/overflow", test_overflow);
    g_test_add_func("/debug-file", test_debug_file);
    g_test_add_func("/outputs", test_outputs);
    g_test_add_func("/moving-rank", test_moving_rank);
    return suite_run();
}
