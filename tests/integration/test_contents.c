/* Ranks merge by what their values hold, however those are printed; and Python's are compared. */
#include "support/python.h"
#include "support/steer.h"

#define MPIRUN "mpirun.openmpi -n 2 "
#define PYTHON_FIXTURE DEBIAN_PYTHON " $FIXTURES/long_values.py"
#define TORCH TOOLS "/torch"

typedef struct {
    const char *expression;
    const char *remark; // What follows rank 1's value, in parentheses. NULL if the ranks merge.
} Row;

static void assert_remark(const char *reply, const char *remark)
{
    g_autofree char
        *escaped = remark ? g_regex_escape_string(remark, -1) : NULL,
        *regex = remark
                     ? g_strdup_printf(
                           "(?s)^\\[0\\] .*\\[1\\] .*  \\((\\d+ (element|character)[^;]*; )?%s\\)",
                           escaped)
                     : g_strdup("(?s)^\\[0-1\\] (?!.*(checksum|may differ))");
    assert_matches(reply, regex);
}

// Each row is printed. Those that are variables must be the same among the locals.
static void assert_rows(Job *session, const Row *rows)
{
    g_autofree char *locals = steer(session, "info locals");
    for (const Row *row = rows; row->expression; row++) {
        g_test_message("%s", row->expression);
        g_autofree char *reply = steer(session, "print %s", row->expression);
        assert_remark(reply, row->remark);
        if (row->remark && g_regex_match_simple("^\\w+$", row->expression, 0, 0)) {
            assert_remark(locals, row->remark);
        }
    }
}

// @first is a row of a variable.
static void assert_displayed_and_traced(Job *session, const char *where, Row first)
{
    g_free(steer(session, "display %s", first.expression));
    g_free(steer(session, "tbreak %s", where));
    assert_steer(session, "Tracepoint", "trace %s %s same", where, first.expression);
    g_autofree char *reply = steer(session, "continue");
    assert_contains(reply, first.remark);
    assert_matches(reply, "\\[0\\] Trace \\d, hit 1");
    assert_matches(reply, "\\[1\\] Trace \\d, hit 1");
}

static Job *run_to(const char *where, const char *arguments)
{
    Job *session = steer_start("%s", arguments);
    assert_steer(session, "reakpoint 1", "tbreak %s", where);
    assert_steer(session, "\\[0-1\\] .*reakpoint 1, ", "continue");
    return session;
}

// Returns from the first stop, with different values, and runs on to @where.
static void assert_finish_differs(Job *session, const char *regex, const char *where)
{
    g_autofree char *reply = steer(session, "finish");
    assert_matches(reply, "(?s)\\[0\\] [^[]*Value returned is .*checksum");
    assert_matches(reply, regex);
    g_free(steer(session, "tbreak %s", where));
    assert_steer(session, "\\[0-1\\] .*reakpoint 2, ", "continue");
}

#define FIRST "differs from rank 0 first at "
#define W_ROW                                                                                      \
    {                                                                                              \
        "w", "float32[5000] on cpu, min 0, max 0, 1 NaN; " FIRST "[2500]: nan against 0"           \
    }

static void test_python(void)
{
    static const Row rows[] = {
        W_ROW,
        {"same"},
        {"short"},
        {"w[:2000] * 2"},
        {"numpy.ma.masked_invalid(w)", FIRST ".mask[2500]: 1 against 0"},
        {"w[::-2] + w[-2::-2]",
         "float32[2500] on cpu, min 0, max 0, 1 NaN; " FIRST "[1249]: nan against 0"},
        {"numbers", FIRST "[30000]: 1 against 0"},
        {"words", FIRST "byte 70001: …\"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaèz\" against "
                        "…\"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaéz\""},
        {"layer", FIRST ".weight: 1.015625 against 1.0"},
        {"[layer, w]", FIRST "[0].weight: 1.015625 against 1.0"},
        {"Rounded(1 + odd / 64)", "differs from rank 0: 1.015625 against 1.0"},
        {"Batch(w)", FIRST ".mask[2500]: nan against 0"},
        {"dict(a=w).values()", FIRST "[0][2500]: nan against 0"},
        {"{type('Key', (), {'__repr__': lambda _: '...', '__slots__': ()})(): w}",
         FIRST ".values()[0][2500]: nan against 0; not all of it was read, so ranks may differ"},
        {"numbers[:30000 + odd]", "differs from rank 0: int64[30001] against int64[30000]"},
        {NULL},
    };
    const char *where = place("long_values.py", "step");
    g_autoptr(Job) session = run_to(place("long_values.py", "halve"), "-- " MPIRUN PYTHON_FIXTURE);
    assert_finish_differs(session, "min 0, max 0, 1 NaN", where);
    assert_rows(session, rows);
    assert_steer(session, "\\['key90'\\]\\[1\\]: \"xx\" against \"x\"", "info locals");
    assert_steer(session, "max 0.5000000000009095, 0 NaN; differs", "print rounded");
    assert_steer(session, "\\(float16\\[100\\]\\[60\\] on cpu, min 0, max 6000, 0 NaN\\)$",
                 "print turned");
    assert_steer(session, "\\(int64\\[0\\]\\[100\\] on cpu, empty\\)$", "print same[:0]");
    assert_steer(session, "element \\[2500\\] of w is 0 in rank 0, against nan",
                 "compare $a{0}::w == $a{1}::w");
    assert_steer(session, "\\['new'\\] is absent in rank 0, against int",
                 "compare $a{0}::state == $a{0}::dict(state, new=1)");
    assert_steer(session, "is not compared",
                 "compare $a{0}::ValueError(w) == $a{1}::ValueError(w)");
    assert_displayed_and_traced(session, where, rows[0]);
}

static void test_cxx(gconstpointer gdb)
{
    static const Row rows[] = {
        {"numbers", FIRST "[700]: 701 against 700"},
        {"same"},
        {"*numbers@700"},
        {"/x numbers[0..750]", FIRST "[700]: 701 against 700"},
        {"cells", FIRST "[250].mass[1]: 3 against 2"},
        {"vector", FIRST "[99998]: 1 against 0"},
        {"table", FIRST ".shared[250]: 701 against 700"},
        {"map", FIRST "[900]: 901 against 900"},
        {NULL},
    };
    shell_ok("g++ -g \"$FIXTURES/long_values.cpp\" -o cxx");
    const char *where = place("long_values.cpp", "step");
    g_autofree char *arguments = g_strdup_printf("--debugger %s -- " MPIRUN "./cxx", (char *)gdb);
    g_autoptr(Job) session = run_to(place("long_values.cpp", "counted"), arguments);
    assert_finish_differs(session, "std::vector of length 100000", where);
    assert_steer(session, "(?s)^\\[0\\] .*\\[1\\] .*" FIRST "\\[700\\]", "call numbers");
    assert_rows(session, rows);
    assert_steer(session, FIRST "\\[19999\\]: 1 against 0", "info locals");
    assert_steer(session, FIRST "byte 400: …\"b+Xb+\"…", "print words");
    assert_steer(session, FIRST "byte 400 of \\[1\\]", "print lines");
    assert_steer(session, "^\\[0-1\\] .*may differ\\)$", "with print elements 4 -- output numbers");
    assert_displayed_and_traced(session, where, rows[0]);

    g_free(steer(session, "undisplay"));
    g_free(steer(session, "watch same"));
    assert_steer(
        session,
        "(?s)\\[0\\] Watchpoint \\d, spoil.*New value = [^(]*\\([^)]*checksum \\w+\\).*\\[1\\] "
        "Watchpoint",
        "continue");
    g_autofree char *backtrace = steer(session, "bt full");
    assert_matches(backtrace, "\n +same = {0, -1, [^(\n]*\\(300 elements, min -299, max 0\\)\n");
    assert_matches(backtrace, "\n +same = {0, 1, [^(\n]*\\(1000 elements[^;]*; " FIRST
                              "\\[900\\]: 902 against 901\\)\n");
}

static void test_fortran(gconstpointer gdb)
{
    static const Row rows[] = {
        {"grid", FIRST "(3,35): -1 against 1024"},
        {"same"},
        {"grid(0:28:2, :)"},
        {"grid(28:0:-2, :)"},
        {"grid(1:29:2, 2:40)", FIRST "(2,34): -1 against 1024"},
        {NULL},
    };
    shell_ok("gfortran -g \"$FIXTURES/long_values.f90\" -o fortran");
    g_autofree char *arguments =
        g_strdup_printf("--debugger %s -- " MPIRUN "./fortran", (char *)gdb);
    g_autoptr(Job) session = run_to(place("long_values.f90", "step"), arguments);
    assert_rows(session, rows);
    assert_steer(session, FIRST "byte 332", "print words");
    assert_steer(session, FIRST "\\(3,35\\): -1 against 1024", "bt full");
    assert_steer(session, FIRST ".*-1.* against .*1024", "print grid(29:1:-2, :)");
}

// No Python can run in these ranks, so all is read from their memory.
static void test_hung(void)
{
    g_autoptr(Job) job = job_start("exec " MPIRUN PYTHON_FIXTURE " hang");
    job_await_output(job, "ready", 2);
    g_autofree char *stacks = shell_output("\"$RANKLE\" stacks --locals %d || true", job->pid);
    assert_contains(stacks, "loss=nan [1]"); // Rank 0's is an array, which stacks do not show.
    assert_contains(stacks, "total=0.1 [0]  total=nan [1]");
    for (const char *const *name = (const char *[]){"words", "tail", "nested", NULL}; *name;
         name++) {
        g_autofree char *regex = g_strdup_printf(" %s=[^\n]* \\(checksum \\w+\\) \\[0\\]", *name);
        assert_matches(stacks, regex);
    }
    assert_contains(stacks, "numbers=[0, 0, 0, 0, … 30006 in all] (may differ)");
    assert_matches(stacks, "settled=\\[0, 0, 0, 0, … 100 in all\\](?! [([])");

    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_rows(session, (const Row[]){W_ROW, {"same"}, {"short"}, {NULL}});
    assert_steer(session, "first at \\[30000\\]: 1 against 0", "print numbers");
    assert_steer(session, "element \\[2500\\] of w is 0 in rank 0, against nan",
                 "compare $a{0}::w == $a{1}::w");
    assert_steer(session, "odd is 0 in rank 0, against 1", "compare $a{0}::odd == $a{1}::odd");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_native_strings(void)
{
    shell_ok("g++ -g \"$FIXTURES/long_strings.cpp\" -o strings");
    g_autoptr(Job) job = job_start("exec " MPIRUN "./strings");
    job_await_output(job, "ready", 2);
    g_autofree char *stacks =
        shell_output("\"$RANKLE\" stacks --locals --format json -o saved.json %d || true; "
                     "\"$RANKLE\" show saved.json || true",
                     job->pid);
    assert_matches(stacks, " path=\"a+…\" \\(checksum \\w+\\) \\[0\\]");
    assert_matches(stacks, " pointer=\"a+…\" \\(checksum \\w+\\) \\[0\\]");
    assert_matches(stacks, " packet=\"a…\" \\(checksum \\w+\\) \\[0\\]");
    assert_matches(stacks, " same=\"s+…\"(?! [([])");
    assert_matches(stacks, " huge=\"h+…\" \\(may differ\\)");
}

static void test_compare(void)
{
    g_autoptr(Output) output =
        shell("\"$RANKLE\" compare --at %s --value step --value turned --value state "
              "--against \"" PYTHON_FIXTURE " odd\" -- " PYTHON_FIXTURE,
              place("long_values.py", "step"));
    g_assert_cmpint(output->status, ==, 1);
    assert_matches(output->out,
                   "at visit 3 of [^ ]*, state\\['bias'\\]\\[1\\]\\[2\\] is 1 in\\s+rank "
                   "0,\\s+against\\s+1.25");
}

static void test_torch(void)
{
    static const Row rows[] = {
        W_ROW,
        {"same"},
        {"turned",
         "float32[100][60] on cpu, min 0, max 5999, 0 NaN; " FIRST "[50][30]: 3051 against 3050"},
        {"model", FIRST "._parameters['weight'][20][25]: 0 against 0.005760935"},
        {"model.state_dict()", FIRST "['weight'][20][25]: 0 against 0.005760935"},
        {"model.bias"},
        {"moments", FIRST ".keys()[0][20][25]: 0 against 0.005760935"},
        {NULL},
    };
    static const char *const summaries[][2] = {
        {"brain", "(bfloat16[3] on cpu, min -2, max 1.5, 1 NaN)"},
        {"deep", "(float32[1][2][2][2][2][2] on cpu, min 32, max 63, 0 NaN)"},
        {"empty", "(float32[0][3] on cpu, empty)"},
        {"meta", "(float32[2][3] on meta, it has no data)"},
        {"sparse", "(sparse float32[9] on cpu, 2 stored, of which min -4, max 3, 0 NaN)"},
        {"half", "(float16[2][2] on cpu, min -2, max 65504, 0 NaN)"},
        {"whole", "(int64[2] on cpu, min -3, max 4611686018427387905)"},
        {"rounded", "max 0.50000095, 0 NaN; differs"},
        {"loss", "(float32 on cpu, min 0.6479"},
        {"torch.tensor([2j]).conj().imag", "min -2, max -2"},
        {"brain.to(torch.float8_e4m3fn)", "min -2, max 1.5, 1 NaN"},
        {"half.float().to_sparse_csr()", "[2][2] on cpu, 3 stored, of which min -2, max 65504"},
    };
    // The operator is called with w, turned and the first five of these.
    const size_t n_in_cxx = 5;
    shell_ok("g++ -g -std=c++20 -shared -fPIC -I " TORCH "/include \"$FIXTURES/tensor_look.cpp\" "
             "-o look.so -L " TORCH "/lib -lc10 -ltorch_cpu");
    g_autoptr(Job) session = run_to(place("tensor_values.py", "ready"),
                                    "--timeout 4m -- " MPIRUN TORCH
                                    "/bin/python \"$FIXTURES/tensor_values.py\" ./look.so");
    assert_rows(session, rows);
    for (size_t i = 0; i < G_N_ELEMENTS(summaries); i++) {
        g_autofree char *reply = steer(session, "print %s", summaries[i][0]);
        assert_contains(reply, summaries[i][1]);
    }
    g_free(steer(session, "break %s", place("tensor_look.cpp", "look")));
    for (size_t i = 0; i < 2 + n_in_cxx; i++) {
        assert_steer(session, "\\[0-1\\] Breakpoint 2, look", "continue");
        g_autofree char *reply = steer(session, "print x");
        assert_contains(reply, i < 2              ? rows[2 * i].remark
                               : i < n_in_cxx + 1 ? summaries[i - 2][1]
                                                  : "float32[9] on cpu, Rankle cannot read");
        if (i == 1) {
            assert_reply(session, "[0-1] <undefined tensor>", "print undefined");
            assert_steer(session, "\\[50\\]\\[30\\] of x is 3050", "compare $a{0}::x == $a{1}::x");
        }
    }
    static const char *const pending[] = {
        "[0-1] {(1, -2), (3, 4)}",
        "[0-1] {-2, 4, -2, 4, -2, 4}  (float32[3][2] on cpu, min -2, max 4,",
        "[0-1] {-2, 4, -2, 4, -2, 4}"};
    for (size_t i = 0; i < G_N_ELEMENTS(pending); i++) {
        assert_steer(session, "\\[0-1\\] Breakpoint 2, look", "continue");
        g_autofree char *reply = steer(session, "print x");
        assert_contains(reply, pending[i]);
    }
    // Only rank 0's is still to be negated.
    assert_steer(session, "^(?!!)(?!.*against)", "compare $a{0}::x == $a{1}::x");
    // The script checks its random state and its gradients.
    assert_steer(session, "\\[0-1\\] Exited with status 0", "continue");
}

static void test_trainings(void)
{
    g_autoptr(Output) output =
        shell("fit=\""
              "$TESTS/../build-tools/torch/bin/python $TESTS/../examples/fit.py\"; "
              "\"$RANKLE\" compare --at fit.py:17 --value loss --value 'model.state_dict()' "
              "--against \"$fit --clip\" -- $fit");
    g_assert_cmpint(output->status, ==, 1);
    assert_contains(output->out, "at visit 7 of fit.py:17, model.state_dict()['");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/python", test_python);
    g_test_add_data_func("/cxx/gdb", "gdb", test_cxx);
    g_test_add_data_func("/fortran/gdb", "gdb", test_fortran);
    g_test_add_func("/hung", test_hung);
    g_test_add_func("/native-strings", test_native_strings);
    g_test_add_func("/compare", test_compare);
    if (g_test_slow()) {
        g_test_add_data_func("/cxx/newest-gdb", TOOLS "/gdb/bin/gdb", test_cxx);
        g_test_add_data_func("/fortran/newest-gdb", TOOLS "/gdb/bin/gdb", test_fortran);
        g_test_add_func("/torch", test_torch);
        g_test_add_func("/trainings", test_trainings);
    }
    return suite_run();
}
