/* The array functions of `rankle debug`, and Fortran's names as the compiler has resolved them. */
#include "support/python.h"
#include "support/steer.h"

#define CXX(mark) place("arrays.cpp", mark)
#define FORTRAN(mark) place("as_written.F90", mark)

typedef struct {
    const char *expression, *value;
} Row;

// Each rank must print the row's value. A value that begins with "!" is the start of an error.
static void assert_rows(Job *session, const Row *rows)
{
    for (const Row *row = rows; row->expression; row++) {
        g_autofree char *reply = steer(session, "print %s", row->expression),
                        *value = g_regex_escape_string(row->value + (*row->value == '!'), -1),
                        *regex = g_strdup_printf(
                            *row->value == '!' ? "^!\\[0(-1)?\\] %s" : "^\\[0(-1)?\\] %s$", value);
        g_test_message("%s", row->expression);
        assert_matches(reply, regex);
    }
}

static const Row cxx_rows[] = {
    {"minval(u)", "-5"},
    {"minloc(u)", "4"},
    {"count(u < 0)", "2"},
    {"count(u < 0 || u == 3)", "3"},
    {"all(u[0..2] != 0)", "true"},
    {"sum(p[0..n-2])", "2.5"},
    {"sum(*p@3)", "2.5"},
    {"maxloc(*p@1@3)", "{2, 0}"},
    {"p[1..n-2]", "{-2, 3}"},
    {"/x m[1][0..1]", "{0x4, 0x5}"},
    {"m[0..1][0]", "{1, 4}"},
    {"/x m[1..1][0..1]", "{{0x4, 0x5}}"},
    {"m[0..2000][0]", "!m[0..2000][0] has 2001 elements"},
    {"minval(f)", "0.100000001"},
    {"isinf(f) && !isfinite(f)", "true"},
    {"maxval(wide) == wide[0]", "true"},
    {"maxloc(m)", "{0, 1}"},
    {"sum(m[0..1][1..2])", "11"},
    {"sum(m / 2)", "6"},
    {"count(m % 2 == 0)", "2"},
    {"-sum(-m * (double)2)", "32"},
    {"sum(letters)", "6"},
    {"minval(huge)", "18446744073709551614"},
    {"count(flags)", "2"},
    {"minval(fixed)", "-8"},
    {"maxloc(v)", "99998"},
    {"sum(v)", "100007"},
    {"sum(v[1..10])", "10"},
    {"count(v > 0.5 * maxval(v))", "1"},
    {"sum(empty)", "0"},
    {"maxloc(empty)", "-1"},
    {"maxval(std::abs(z))", "5"},
    {"sum(z)", "3 + 5i"},
    {"sum(cells[0..2].mass)", "4"},
    {"fabs(u[1]) + abs(m[1][2])", "8"},
    {"nowhere && all(nowhere[0..3] > 0)", "false"},

    // The program's own variables and function.
    {"sum + count", "7.25"},
    {"any(1)", "101"},
    {"any(m > 8)", "true"},

    {"maxval(p)", "!p is a pointer"},
    {"sum(n)", "!n is no array"},
    {"sum(cells)", "!cells is not made of numbers"},
    {"sum(cells[0..2].own[0])", "!the elements of cells[0..2].own[0] are not evenly spaced"},
    {"sum(u - v)", "!u and v differ in shape"},
    {"sum(u[0..6])", "!u[0..6] lies outside"},
    {"sum(nowhere[0..3])", "!cannot read 32 bytes"},
    {"sum(m / 0)", "!an integer is divided by zero"},
    {"maxval(z)", "!complex numbers have no order"},
    {"maxval(nothing)", "!No symbol \"nothing\""},
    {NULL},
};

static void test_cxx(gconstpointer gdb)
{
    shell_ok("[ -e arrays ] || mpicxx.openmpi -g \"$FIXTURES/arrays.cpp\" -o arrays");
    g_autoptr(Job) session =
        steer_start("--debugger %s -- mpirun.openmpi -n 2 ./arrays", (const char *)gdb);
    assert_steer(session, "Breakpoint 1", "tbreak %s", CXX("filled"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1", "continue");
    assert_rows(session, cxx_rows);
    assert_reply(session, "[1] $bad: $a{1}", "defset $bad where isnan(u)");
    assert_reply(session, "[0] 4\n[1] 3", "print maxval(u)");
    assert_reply(session, "[0] -1\n[1] 3", "print maxloc(isnan(u))");
    assert_reply(session, "[0-1] 2", "print abs(minus_two())");
    assert_reply(session, "[0-1] 1", "print n_calls");
    assert_steer(session, "^!.*a watchpoint cannot take maxval", "watch maxval(u)");

    assert_steer(session, "^!.*step is a function here", "break %s if step == 44", CXX("each"));
    assert_steer(session, "^!.*step is a function here", "defset $odd where n < step");
    assert_steer(session, "^!.*No symbol \"nothing\"", "break %s if any(nothing[0..3])",
                 CXX("each"));
    assert_steer(session, "Breakpoint 2", "break %s if count(p[0..n-1] > 5) == 2 && abs(p[i]) > 1",
                 CXX("each"));
    assert_steer(session, "^!.*time is a function here", "condition 2 time > 0.5");
    assert_steer(session, "Tracepoint 3", "trace %s sum(p[0..2]), isnan(p[i]) if i == 1",
                 CXX("each"));
    assert_steer(session, "2.5", "display sum(p[0..2])");
    assert_steer(session,
                 "(?s)sum\\(p\\[0..2\\]\\) = 12.5, isnan\\(p\\[i\\]\\) = false.*Breakpoint 2, .*"
                 "1: sum\\(p\\[0..2\\]\\) = 22.5",
                 "continue");
    assert_reply(session, "[0-1] 2", "print i");
}

static const Row fortran_rows[] = {
    {"step", "0"},
    {"elapsed", "1.5"},
    {"time", "99"},
    {"WIDTH + count", "10"},
    {"rank + cells(2)%size", "14"},
    {"minloc(field)", "(9, 290)"},
    {"maxloc(isnan(field))", "(8, 290)"},
    {"isnan(field)", ".TRUE."},
    {"count(field < 0)", "1"},
    {"count(ieee_is_nan(field(:, 290)))", "1"},
    {"sum(cells%mass)", "4"},
    {"sum(cells(2:)%size)", "5"},
    {NULL},
};

static const Row unoptimised_rows[] = {
    {"sum(u(1:2, 2:3))", "106"},
    {"sum(u(:, 1))", "100"},
    {"maxloc(u)", "(8, 4)"},
    {"sum(u(::2, 4))", "168"},
    {"maxloc(u(6:-1:-3, 1))", "1"},
    {"sum(u(1:0, 1))", "0"},
    {"sum(u, mask = u > 44)", "91"},
    {"maxloc(line, dim=1)", "5"},
    {"minval(line, line .gt. 1.5_8)", "2"},
    {"maxloc(back)", "1"},
    {"sum(back(1:2))", "7"},
    {"10 * back(1) + back(first + 1)", "43"},
    {"rank == 12 .and. line(rank - 9) + line(cells(1)%size) == 4", ".TRUE."},
    {"any_cell%mass", "2.5"},
    {".not. hosted > 5 .and. -hosted**2 == -16", ".TRUE."},
    {"count(mod(tiny, 2) == 0) + sum(max(line, 2))", "14"},
    {"max(hosted, 2) + min(line(1), 0.5d0)", "4.5"},
    {"one", "!"},
    {"sum(sparse)", "108"},
    {"rank == 12 && step == 0", ".TRUE."},
    {"rank != 12 || any(single > 2 && single != 1)", ".TRUE."},
    {"maxval(single)", "2.5"},
    {"sum(quad)", "4"},
    {"sum(tiny**2)", "14"},
    {"count(.not. flags)", "1"},
    {"all(flags .or. tiny < 0)", ".TRUE."},
    {"maxval(abs(z))", "5"},
    {"sum(line * width * elapsed)", "105"},
    {"sum(u(1:9, 1))", "!no such vector element"},
    {"sum(absent)", "!the bounds of absent are unknown"},
    {"sum(u, dim=2)", "!only a mask can follow"},
    {NULL},
};

// Other threads write to u meanwhile, but not to its halo.
static const Row region_rows[] = {
    {"n", "4"},
    {"step + tally", "9"},
    {"u(-1, 4)", "39"},
    {"lbound(u, 1)", "-1"},
    {"sum(u(6, :))", "124"},
    {"line", "(0, 1, 2, 3, 4)"},
    {"shaped", "(1, 1, 1, 1)"},
    {"shaped(3)", "1"},
    {"sum(sized(:, 1:2))", "8"},
    {"sum(work) + sum(fixed)", "38"},
    {"m", "4"},
    {"n == 4 .and. u(-1, m) + line(n) + fixed(low) + shaped(n) == 50", ".TRUE."},
    {"count(line < line(n))", "4"},
    {"u(7, 1)", "!no such vector element"},
    {"maxval(sized)", "!the bounds of sized are unknown"},
    {NULL},
};

static Job *start_fortran(const char *gdb, const char *flags)
{
    shell_ok("gfortran -g %s -DNO_CODE -c \"$FIXTURES/as_written.F90\" -o data.o && "
             "gfortran -g %s -DNO_DATA \"$FIXTURES/as_written.F90\" data.o -o as_written",
             flags, flags);
    return steer_start("--debugger %s -- ./as_written", gdb);
}

static void run_to(Job *session, const char *mark, const char *condition, const char *function)
{
    assert_steer(session, "^\\[0\\] Breakpoint \\d+ at", "tbreak %s%s%s", FORTRAN(mark),
                 *condition ? " " : "", condition);
    g_autofree char *regex =
        g_strdup_printf("^\\[0\\] Breakpoint \\d+, %s at [^\n]*\n[^\n]*$", function);
    assert_steer(session, regex, "continue");
}

static void test_fortran(gconstpointer gdb)
{
    g_autoptr(Job) session = start_fortran(gdb, "-O0 -fopenmp");
    run_to(session, "filled", "", "as_written");
    assert_rows(session, fortran_rows);
    assert_rows(session, unoptimised_rows);
    assert_steer(session, "Saved corefile", "gcore filled.core");
    assert_steer(session, "Watchpoint 2", "watch -l line(3)");
    assert_steer(session, "^!.*step is not in scope here; write state::step",
                 "break %s if step == 44", FORTRAN("swapped"));

    run_to(session, "inner", "if hosted == rank - 8", "as_written::inner");
    assert_reply(session, "[0] 14.5", "print hosted + tally + elapsed");
    run_to(session, "swapped", "if first == 2", "swap");
    assert_reply(session, "[0] 4.25", "print second + pi");

    run_to(session, "region", "if u(i,j) == 32 .and. step == 0", "kernels::relax._omp_fn.0");
    assert_reply(session, "[0] 23", "print 10 * i + j");
    assert_rows(session, region_rows);
    assert_reply(session, "", "set var u(5, 1) = 77");
    run_to(session, "lacks-n", "if u(1,j) == 29", "kernels::smooth._omp_fn.0");
    assert_reply(session, "[0] 80", "print j + u(7, 1)");

    assert_steer(session, "Watchpoint 2, (.*\n)+Old value = 3\nNew value = 1$", "continue");
    assert_reply(session, "", "delete 2");
    run_to(session, "stepping", "if step==44", "as_written");
    assert_reply(session, "[0] 53", "print sum(line) + 3");

    g_autofree char *values =
        shell_output("\"$RANKLE\" debug --debugger %s --batch -ex 'print elapsed' "
                     "-ex 'print minloc(field)' filled.core",
                     (const char *)gdb);
    assert_contains(values, "[0] 1.5\n[0] (9, 290)");
}

static void test_region_in_rank(gconstpointer gdb)
{
    g_autoptr(Job) session = start_fortran(gdb, "-O0 -fopenmp");
    assert_steer(session, "Tracepoint 1",
                 "trace %s u(i,j), sized(i,2) + work(i), m + tally if u(i,j) > 43",
                 FORTRAN("region"));
    assert_steer(session, "Breakpoint 2", "break %s if u(3,j) == -64", FORTRAN("lacks-n"));
    assert_steer(session,
                 "^\\[0\\] Trace 1, hit 1: u\\(i,j\\) = 44, sized\\(i,2\\) \\+ work\\(i\\) = 6, m "
                 "\\+ tally = 13\n"
                 "\\[0\\] Breakpoint 2, [^\n]*\n[^\n]*$",
                 "continue");
    assert_reply(session, "[0] 4", "print j");
    assert_steer(session, "Tracepoint 1 runs in the rank.\n.*Breakpoint 2 runs in the rank",
                 "info break");
}

static void test_last_statements(gconstpointer gdb)
{
    g_autoptr(Job) session = start_fortran(gdb, "-O0 -fopenmp");
    run_to(session, "last", "if i == 2 .and. j == 3 && i != j", "kernels::relax._omp_fn.0");
    assert_reply(session, "[0] 56", "print u(i, j)");
    run_to(session, "last-of-one", "if j == 4", "kernels::smooth._omp_fn.0");
    assert_reply(session, "[0] 40", "print u(2, j)");
}

static void test_optimised_fortran(gconstpointer gdb)
{
    g_autoptr(Job) session = start_fortran(gdb, "-O2 -fopenmp");
    run_to(session, "inner", "if u(1,1) == 11", "[a-z_:]*inner");
    assert_reply(session, "[0] 100", "print sum(u(:, 1))");
    run_to(session, "region", "if u(-1,4) == 39 .and. step == 0", "kernels::relax._omp_fn.0");
    assert_reply(session, "[0] 10", "print sum(line)");
    assert_reply(session, "[0] (9, 290)", "print minloc(field)");
}

static void test_module_in_library(void)
{
    shell_ok("gfortran -g -shared -fPIC -DNO_CODE \"$FIXTURES/as_written.F90\" -o libdata.so && "
             "gfortran -g -DNO_DATA \"$FIXTURES/as_written.F90\" -L. -ldata -Wl,-rpath,\"$PWD\" -o "
             "as_written");
    g_autoptr(Job) session = steer_start("-- ./as_written");
    run_to(session, "stepping", "if step == 44", "as_written");
    assert_reply(session, "[0] 42.5", "print step + elapsed + minval(field)");
}

static void test_python(void)
{
    static const Row rows[] = {
        {"maxval(u)", "3.0"},
        {"minloc(u)", "(1, 1)"},
        {"maxloc(isnan(u))", "(1, 0)"},
        {"count(u < 0) + count", "9"},
        {"any(isnan(u[0]))", "False"},
        {"all(u[0] != 0)", "True"},
        {"sum(u[0, 1:]) + sum", "1.25"},
        {"len(u[isnan(u)])", "1"},
        {"isinf(plain), maxloc(plain), sum(x for x in plain if x < 5)", "(True, 1, 2)"},
        {"minval(u)", "\"the program's own\""},
        {NULL},
    };
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " \"$FIXTURES/arrays.py\"");
    assert_steer(session, "Breakpoint 1", "tbreak %s", place("arrays.py", "each"));
    assert_steer(session, "Breakpoint 1, main", "continue");
    assert_rows(session, rows);
    assert_reply(session, "[0] $bad: $a{0}", "defset $bad where isnan(u)");
    assert_steer(session, "Breakpoint 2", "break %s if count(u > 5) == 2",
                 place("arrays.py", "each"));
    assert_steer(session, "Breakpoint 2, main", "continue");
    assert_reply(session, "[0] 2", "print i");
}

// gdb alone gives other elements for most of these.
static void test_backward_strides(void)
{
    static const Row rows[] = {
        {"box%held(1)", "3"},
        {"box%held(rank - 1) + box%size(1)", "4"},
        {"reversed(box%held(2))", "3"},
        {"sum(box%held(1:2))", "5"},
        {"box%held(1:2)", "!gdb cannot cut a section from box%held,"},
        {"reversed(1:2)", "!gdb cannot cut a section from reversed,"},
        {"mirrored(:,1)", "!gdb cannot cut a section from mirrored,"},
        {"many(3:1:-1)", "(3, 2, 1)"},
        {"odd(1:2)", "(1, 3)"},
        {"(reversed)(1)", "!gdb cannot take an element of (reversed),"},
        {"$kept = reversed", "!gdb cannot keep reversed in a variable,"},
        {NULL},
    };
    shell_ok("gfortran -g \"$FIXTURES/strided.f90\" -o strided");
    g_autoptr(Job) session = steer_start("-- ./strided");
    assert_steer(session, "Breakpoint 1", "break %s if box%%held(1) == 3",
                 place("strided.f90", "values"));
    assert_steer(session, "\\A\\[0\\] Breakpoint 1, .*\n.*at: values\\z", "continue");
    assert_rows(session, rows);
    assert_steer(session, "\\(", "print reversed");
    assert_steer(session, "^!.*gdb cannot take an element of \\$", "print $(1)");
    assert_steer(session, "\\A\\[0\\] At the start", "start");
    assert_reply(session, "[0] 3", "output $1");
}

int main(int argc, char **argv)
{
    static const char *const gdbs[][2] = {{"gdb", "gdb"}, {"newest-gdb", TOOLS "/gdb/bin/gdb"}};
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {{"cxx", test_cxx},
                 {"fortran", test_fortran},
                 {"last-statements", test_last_statements},
                 {"region-in-rank", test_region_in_rank},
                 {"optimised-fortran", test_optimised_fortran}};
    suite_init(&argc, &argv);
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(gdbs) : 1); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(tests); j++) {
            g_autofree char *path = g_strdup_printf("/%s/%s", tests[j].name, gdbs[i][0]);
            g_test_add_data_func(path, gdbs[i][1], tests[j].run);
        }
    }
    g_test_add_func("/module-in-library", test_module_in_library);
    g_test_add_func("/backward-strides", test_backward_strides);
    g_test_add_func("/python", test_python);
    return suite_run();
}
