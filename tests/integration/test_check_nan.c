/* `rankle check --tool nan`: the right lines, in order, from a program that runs as it does alone.
 */
#include "support/check.h"
#include "support/python.h"

#define HABITS " -g -D_GNU_SOURCE -pthread \"$FIXTURES/nan_habits.c\" -lm -o habits"
#define CUT_SHORT "[\"cut-short\"]"

typedef struct {
    const char *name, *command;
    const char *findings; // A line for each: its mark, its count and its message.
    const char *causes;   // Of what is incomplete; NULL for none.
} Case;

static const Case cases[] = {
    {"scalars", "./nans scalars",
     "divide 1 NaN from 0 / 0\nsubtract 1 NaN from inf - inf\nmultiply 1 NaN from inf * 0\n"
     "log 2 NaN from log()\nsqrt 1 NaN from sqrt()\npole 1 Division by zero in 1 / 0\n"
     "overflow 1 Overflow in 1e+308 * 10\n"
     "narrow 1 Overflow in converting 1e+308 to single precision\nexp 1 Overflow in exp()"},
    {"vectors", "./nans vectors",
     "? 1 NaN from 0 / 0, in lane 1 of 2\n? 2 NaN from sqrt(-0.1), in lane 1 of 4\n"
     "? 1 NaN from inf + -inf, in lane 3 of 4\n? 1 NaN from 0 / 0"},
    {"none", "./nans none", ""},
    {"threads", "./nans threads", "thread 1 NaN from 0 * inf\nregion 1 NaN from 0 / 0"},
    {"timer", "./nans many", "many 10 NaN from 0 / 0"},
    {"reset", "./nans reset", "reset 2 NaN from acos()"},
    {"own-trap", "./nans division",
     "first trap 1 NaN from 0 / 0\nsecond trap 1 Division by zero in 1 / 0", CUT_SHORT},
    {"fatal-trap", "./nans trapped-loop", "ratio 1 NaN from 0 / 0", CUT_SHORT},
    {"integers", "./nans integers", "? 1 NaN from 0 / 0", CUT_SHORT},
    {"jump", "./habits jump",
     "jumped 1 NaN from 0 / 0\ntrapped 1 Division by zero in 1 / 0\n"
     "recovered 1 Overflow in 1e+308 * 1e+308"},
    {"signals", "./habits signals", "blocked 1 NaN from 0 / 0\nunblocked 1 NaN from 0 / 0"},
    {"system-calls", "./habits syscall", "handled 1 NaN from 0 / 0\nblocked 1 NaN from 0 / 0"},
    {"blocked-threads", "./habits threads", "heir 1 NaN from 0 / 0"},
    {"small-stack", "./habits small", "deep 1 NaN from 0 / 0"},
    {"coroutine", "./habits coroutine", "coroutine 1 NaN from log()"},
    {"hold", "./habits hold", "updated 1 Division by zero in 1 / 0"},
    {"masked", "./habits mask", "", CUT_SHORT},
    {"long-double", "./habits long", "", CUT_SHORT},
    {"flags", "./habits flags", ""},
    {"children", "./habits children", "children 2002 NaN from 0 / 0"},
    {"killed", "./habits killed", "killed 50 NaN from 0 / 0", CUT_SHORT},
    {"many", "env COUNT=5003 ./habits flood",
     "flood 5003 NaN from 0 / 0\nafter 1 Overflow in 1e+308 * 1e+308"},
};

#define MARK "((.place.source // \"\" | capture(\"at: (?<m>.*)\").m) // \"?\")"

// Asserts that the output and the way of ending are those of the bare run.
static void run_both(const char *options, const char *command, int status)
{
    g_autoptr(Output) bare = shell("%s; exit $?", command);
    g_autoptr(Output) checked = shell("rm -rf out; " CHECK "--tool nan %s -- %s", options, command);
    g_assert_cmpstr(checked->out, ==, bare->out);
    g_assert_cmpint(checked->status, ==, status);
    assert_jq(CHECKED, ".outcome == \"finished\"", bare->status == 0 ? "true" : "false");
}

static void build_fixtures(void)
{
    shell_ok("test -e nans || gcc -g -fopenmp \"$FIXTURES/nans.c\" -D_GNU_SOURCE -lm -o nans; "
             "test -e habits || gcc" HABITS);
}

static void test_case(gconstpointer data)
{
    const Case *test = data;
    build_fixtures();
    run_both("", test->command, *test->findings ? 1 : test->causes ? 2 : 0);
    assert_jq(CHECKED, ".findings[] | \"\\(" MARK ") \\(.count) \\(.message)\"", test->findings);
    assert_jq(CHECKED, "[.unreached[].cause]", test->causes ? test->causes : "[]");
}

// Each call counts once, however many exceptions it raises inside.
static void test_math_library(void)
{
    build_fixtures();
    run_both("", "./habits math", 1);
    assert_jq(CHECKED, "[.findings[] | " MARK "] | join(\" \")",
              "sqrt sqrtf log log10 pow power asin acosh atanh cosh fmod tgamma lgamma hypot expf "
              "ldexp");
    assert_jq(CHECKED, "all(.findings[]; .count == 1 and .arithmetic.function)", "true");
}

// With a trap for each, this would take many minutes.
static void test_flood(void)
{
    build_fixtures();
    run_both("--tool-args traps=100", "env COUNT=50000000 ./habits rest", 1);
    assert_jq(CHECKED, "[.findings[0, -1] | " MARK "]", "[\"flood\",\"later\"]");
    assert_jq(CHECKED, ".unreached[0].reason | test(\"part of the time\")", "true");
}

static void test_millions(void)
{
    build_fixtures();
    run_both("", "env COUNT=30000000 ./habits flood", 1);
    assert_jq(CHECKED, ".findings[0].count >= 1000000", "true");
    shell_ok("test $(cat out/logs/*.log.* | wc -c) -lt 50000");
}

static void test_guards(gconstpointer compiler)
{
    shell_ok("%s -g \"$FIXTURES/nan_guards.c\" -lm -o guards", (const char *)compiler);
    run_both("", "./guards", 0);
    run_both("", "./guards faulty", 1);
    assert_jq(CHECKED, ".findings[] | \"\\(" MARK ") \\(.count)\"", "chosen 3\nunguarded 44");
}

// -Ofast shuffles these results once they are no NaNs any more, or makes a vector before the loop.
#define DOUBTFUL "[\"count\", \"to_integer\", \"scale\"]"

static void test_detours(gconstpointer compiler)
{
    shell_ok("%s -g \"$FIXTURES/nan_detours.c\" -lm -o detours", (const char *)compiler);
    run_both("", "./detours", 0);
    run_both("", "./detours faulty", 1);
    assert_jq(CHECKED, "[.findings[].place.function] - " DOUBTFUL " | unique | join(\" \")",
              "clamp divide_pair limit minimise narrow round_down scatter widen");
    if (!strstr(compiler, "-Ofast")) {
        assert_jq(CHECKED, DOUBTFUL " - [.findings[].place.function]", "[]");
    }
}

#define DOUBTS "[.findings[] | [.place.function, (.remedy // \"\" | test(\"harmless\"))]]"

static void test_hoisted(gconstpointer compiler)
{
    shell_ok("%s -g \"$FIXTURES/nan_hoisted.c\" -o hoisted", (const char *)compiler);
    run_both("", "env CELLS=9 ./hoisted", 0);
    run_both("", "env CELLS=9 ./hoisted faulty", 1);
    assert_jq(CHECKED, DOUBTS " | map(.[0]) | unique", "[\"add_ratios\",\"add_up\",\"fill\"]");
    assert_jq(CHECKED, DOUBTS " | index([[\"fill\", false]]) != null", "true");
    // Clang gives no line to what it moves out of a loop.
    assert_jq(CHECKED, "any(.findings[]; .remedy // \"\" | test(\"no line\"))",
              g_str_has_prefix(compiler, "clang") ? "true" : "false");

    // These loops are too long to follow to their end.
    g_autofree char *text = check(1, "--tool nan -- env CELLS=5000 ./hoisted");
    assert_contains(text, "This may be harmless");
    assert_jq("out/report.sarif", ".runs[0].results[0].message.text | test(\"harmless\")", "true");
    assert_jq(CHECKED, DOUBTS " | all(.[1])", "true");
    check_ok(1, "--tool nan -- env CELLS=5000 ./hoisted faulty");
    assert_jq(CHECKED, DOUBTS " | index([[\"add_ratios\", false]]) != null", "true");
}

#define PLUGIN " -g -D_GNU_SOURCE \"$FIXTURES/nan_plugin.c\" -o "

static void test_unwrapped_signal_calls(void)
{
    shell_ok("gcc -DHOST" PLUGIN "host && gcc -shared -fPIC" PLUGIN "deep.so && "
             "gcc -shared -fPIC -O2 -DRAW" PLUGIN "raw.so && gcc -DRAW" PLUGIN "raw");
    run_both("", "./host ./deep.so", 1);
    assert_findings("nan 0 host\nnan 0 plugin");
    run_both("", "./host ./raw.so", 1);
    assert_findings("nan 0 host");
    assert_jq(CHECKED, ".unreached[].reason | test(\"system calls of its own\")", "true");
    run_both("", "./raw", 2);
}

static void test_blind_spots(void)
{
    build_fixtures();
    g_autofree char *text = check(0, "--tool nan -- ./nans none");
    assert_contains(text, "It does not see long double");
}

// Other tools would list the finding on the fewest ranks first.
static void test_ranks(gconstpointer data)
{
    const char *mpi = data;
    shell_ok("mkdir -p %s && cd %s && mpicc.%s -DWITH_MPI" HABITS, mpi, mpi, mpi);
    check_ok(1, "--tool nan -- mpirun.%s -n 3 %s/habits mpi", mpi, mpi);
    assert_jq(CHECKED, ".findings[0, 1] | [.kind, .ranks, .count, " MARK "] | join(\" \")",
              "nan 1-2 2 most\ndivision-by-zero 0 1 few");
    // Which rank adds is up to MPI.
    assert_jq(CHECKED, "[.findings[2:][] | .kind, " MARK "]", "[\"overflow\",\"reduce\"]");
    assert_jq(CHECKED, ".findings[1].arithmetic.lanes[0] | [.operation, .a]", "[\"divide\",2]");
    assert_jq("out/report.sarif", ".runs[0].results[0].ruleId", "nan/nan");
    g_autofree char *shown = shell_output("\"$RANKLE\" show out/logs; \"$RANKLE\" show out");
    assert_matches(shown, "(?s)(Division by zero in 2 / 0.*){2}");

    shell_ok("printf 'nan nan_habits.c\\noverflow *\\n' >known");
    check_ok(0, "--tool nan --ranks 1-2 --suppressions known -- mpirun.%s -n 3 %s/habits mpi", mpi,
             mpi);
}

static void test_fortran(void)
{
    shell_ok("gfortran -g \"$FIXTURES/nans.f90\" -o fortran");
    run_both("", "./fortran", 1);
    assert_findings("nan 0 root");
    shell_ok("gfortran -g -ffpe-trap=invalid \"$FIXTURES/nans.f90\" -o fortran");
    run_both("", "./fortran", 2);
}

static void test_vector_math(gconstpointer options)
{
    shell_ok("gfortran -g -fno-inline %s \"$FIXTURES/nan_where.f90\" -o where",
             (const char *)options);
    run_both("", "./where", 0);
    assert_jq(CHECKED, ".noise | length > 0", "true");
    run_both("", "./where faulty", 1);
    assert_findings("division-by-zero 0 unmasked");
}

static void test_numpy(gconstpointer python)
{
    g_autofree char *command = g_strconcat(python, " \"$FIXTURES/nans.py\" fail", NULL);
    run_both("", command, 1);
    assert_jq(CHECKED, ".findings[] | \"\\(" MARK ") \\(.kind) \\(.count)\"",
              "quotient nan 5\nroot nan 5\nmean nan 1\nproduct overflow 1\nworker overflow 4");
}

static void test_import(void)
{
    shell_ok("mkdir -p site-packages; echo 'x = 1e308; y = x * 10' >site-packages/probe.py; "
             "echo 'x = 1e308; y = x * 10  # at: own' >own.py; echo 'import probe, own' >main.py");
    run_both("", "env PYTHONPATH=\"$PWD/site-packages\" " DEBIAN_PYTHON " main.py", 1);
    assert_findings("overflow 0 own");
}

static void test_torch(void)
{
    shell_ok("cat >train.py <<'END'\n"
             "import torch\n"
             "scores = torch.ones(5, 3, requires_grad=True)\n"
             "torch.nn.functional.cross_entropy(scores, torch.tensor([0, 1, 2, 0, 1])).backward()\n"
             "for name in 'sigmoid silu mish softplus elu gelu logsigmoid'.split():\n"
             "    wide = torch.linspace(-4000, 4000, 70).double().requires_grad_()\n"
             "    getattr(torch.nn.functional, name)(wide).sum().backward()\n"
             "print(torch.zeros(3) / torch.zeros(3))  # at: zeros\n"
             "END");
    run_both("", TOOLS "/torch/bin/python train.py", 1);
    assert_findings("nan 0 zeros");
}

static void test_sanitized_program(void)
{
    shell_ok("mkdir -p asan && cd asan && gcc -fsanitize=address" HABITS);
    run_both("", "asan/habits jump", 1);
    assert_findings("nan 0 jumped\ndivision-by-zero 0 trapped\noverflow 0 recovered");
}

static void test_bad_input(void)
{
    g_autofree char *refusal = check(2, "--tool nan --tool-args traps=many -- true");
    assert_contains(refusal, "'traps=many' is no option of nan");
    build_fixtures();
    check_ok(1, "--tool nan -- ./habits hold");
    shell_ok("for log in out/logs/*.log.*; do echo 'site 1 2 1 99 8 0 1 0 0 0' >>$log; done; "
             "\"$RANKLE\" show out/logs --format json -o damaged.json");
    assert_jq("damaged.json", "[.findings[].kind, .unreached[].cause]",
              "[\"division-by-zero\",\"unreadable-log\"]");
}

static void add_guards(void)
{
    const struct {
        const char *path, *compiler;
        bool is_wanted;
    } builds[] = {
        {"/guards/clang", "clang -O2", true},
        {"/guards/gcc-fast", "gcc -Ofast", true},
        {"/guards/clang-avx2", "clang -O2 -mavx2 -fno-math-errno", __builtin_cpu_supports("avx2")},
        {"/guards/gcc-avx2", "gcc -Ofast -mavx2 -mfma",
         g_test_slow() && __builtin_cpu_supports("avx2")},
        {"/guards/clang-fast", "clang -Ofast -mavx2 -mfma",
         g_test_slow() && __builtin_cpu_supports("avx2")},
        {"/guards/gcc-native", "gcc -Ofast -march=native", g_test_slow()},
        {"/guards/clang-avx512", "clang -O3 -mavx512f -fno-math-errno",
         g_test_slow() && __builtin_cpu_supports("avx512f")},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        if (builds[i].is_wanted) {
            g_test_add_data_func(builds[i].path, builds[i].compiler, test_guards);
            g_autofree char *path = g_strconcat("/detours", builds[i].path, NULL);
            g_test_add_data_func(path, builds[i].compiler, test_detours);
        }
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/case/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    add_guards();
    if (__builtin_cpu_supports("avx2")) {
        g_test_add_data_func("/vector-math/avx2", "-Ofast -mavx2", test_vector_math);
    }
    if (g_test_slow() && __builtin_cpu_supports("avx512f")) {
        g_test_add_data_func("/vector-math/avx512", "-O3 -march=skylake-avx512", test_vector_math);
    }
    g_test_add_data_func("/hoisted/clang", "clang -O2", test_hoisted);
    g_test_add_data_func("/hoisted/gcc-fast", "gcc -Ofast", test_hoisted);
    g_test_add_func("/unwrapped-signal-calls", test_unwrapped_signal_calls);
    g_test_add_func("/blind-spots", test_blind_spots);
    g_test_add_func("/math-library", test_math_library);
    g_test_add_func("/flood", test_flood);
    g_test_add_func("/fortran", test_fortran);
    g_test_add_func("/import", test_import);
    g_test_add_func("/bad-input", test_bad_input);
    g_test_add_data_func("/ranks/mpich", "mpich", test_ranks);
    if (g_test_slow()) {
        g_test_add_data_func("/ranks/openmpi", "openmpi", test_ranks);
        g_test_add_data_func("/numpy/debian", DEBIAN_PYTHON, test_numpy);
        g_test_add_data_func("/numpy/conda", TOOLS "/torch/bin/python", test_numpy);
        g_test_add_func("/torch", test_torch);
        g_test_add_func("/millions", test_millions);
        g_test_add_func("/sanitized-program", test_sanitized_program);
    }
    return suite_run();
}
