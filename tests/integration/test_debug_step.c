// `step` reaches the user's code in one press, through each kind of call.
#include "support/python.h"
#include "support/steer.h"

#include <string.h>

#define AT(mark) place("calls.cpp", mark)

typedef struct {
    const char *name, *compiler, *gdb;
    bool is_quick;
} Build;

static void run_to(Job *session, const char *mark)
{
    g_autofree char *regex = g_strdup_printf("^\\[0\\] from_\\w+ at %s\n", AT(mark));
    // In optimised code a line's own breakpoint may come after its inlined calls.
    assert_steer(session, "^\\[0\\] Breakpoint", "tbreak calls.cpp:%d",
                 (int)g_ascii_strtoll(strchr(AT(mark), ':') + 1, NULL, 10) - 1);
    g_autofree char *stop = steer(session, "continue");
    if (!strstr(stop, AT(mark))) {
        assert_steer(session, regex, "next");
    }
}

static void check_kinds(Job *session)
{
    // An optimised function may be entered on its first line, or on its first statement.
    static const char *const kinds[][2] = {
        {"unique", "Llvm::Build at"},
        {"shared", "Llvm::Build at"},
        {"own-pointer", "Llvm::Build at"},
        {"pointer", "twice at"},
        {"function", "thrice at"},
        {"lambda", "operator\\(\\).* at calls.cpp.*\n.*(lambda-body|from_lambda)"},
        {"packed", "operator\\(\\).* at calls.cpp.*\n.*(packed-body|ops.add\"\\] =)"},
        {"algorithm", "operator\\(\\).* at calls.cpp.*\n.*at: (each|algorithm)"},
        {"making", "Grid::Grid at"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_autofree char *regex = g_strconcat("^\\[0\\] .*", kinds[i][1], NULL);
        run_to(session, kinds[i][0]);
        assert_steer(session, regex, "step");
        if (g_str_equal(kinds[i][0], "lambda")) {
            assert_steer(session, "^\\[0\\] from_lambda at", "finish");
        }
    }
}

static void check_choices(Job *session)
{
    run_to(session, "several");
    assert_reply(session,
                 "[0] first   first(7)\nsecond  second(8)\nthird   third(9)\n"
                 "add     add(first(7), second(8) + third(9))",
                 "info calls");
    assert_steer(session, "^\\[0\\] add at", "step add");
    run_to(session, "several");
    assert_steer(session, "^\\[0\\] thrice at|The optimiser has hidden which", "step second");
    run_to(session, "several");
    assert_steer(session, "^\\[0\\] twice at", "step third");
    assert_reply(session, "[0] 9", "print x");
    run_to(session, "several");
    assert_steer(session, "^!\\[0\\] Nothing here is called subtract", "step subtract");
    assert_steer(session, "at: library\nfrom_unique was not entered: this line did not call it.$",
                 "step from_unique");
    assert_steer(session, "^\\[0\\] (from_several|main) at calls.cpp", "step");
    run_to(session, "several");
    assert_steer(session, "^\\[0\\] .* at (std_function.h|calls.cpp)", "step -plain");
}

static void check_started_threads(Job *session)
{
    run_to(session, "engine");
    assert_steer(session, "at: work\nThis runs in another thread, which is now selected.$", "step");
    run_to(session, "thread");
    assert_steer(session, "^\\[0\\] twice at .*\n.*\nThis runs in another thread", "step");
    assert_reply(session, "[0] 12", "print x");
    assert_steer(session, "Exited with status 0", "continue");
}

static void test_cxx(gconstpointer data)
{
    const Build *build = data;
    shell_ok("%s -g -std=c++17 -pthread \"$FIXTURES/calls.cpp\" -o calls", build->compiler);
    g_autoptr(Job) session = steer_start("--debugger %s -- ./calls", build->gdb);
    check_kinds(session);
    check_choices(session);
    check_started_threads(session);
}

static void test_without_lines(void)
{
    shell_ok("g++ -shared -fPIC \"$FIXTURES/patient.cpp\" -o libpatient.so && printf '%%s\\n' "
             "'int treat(int);' 'int main(void) {' 'int sum = treat(2);' "
             "'#pragma omp parallel num_threads(2)' '{' 'sum = 0;' '}' 'return sum; }' >main.c && "
             "gcc -g -fopenmp main.c -o app -L. -lpatient -Wl,-rpath,\"$PWD\"");
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_steer(session, "main.c:4\n.*\ntreat was not entered: libpatient.so has no line tables",
                 "step");
    assert_steer(session, "^\\[0\\] main._omp_fn.0 at main.c", "step");
}

// gdb takes the line with the inlined call for part of main's prologue.
static void test_early_line(void)
{
    shell_ok(
        "printf '%%s\\n' '#include <cstdio>' '#include <functional>' 'int main(int n, char **) {' "
        "'std::function<int(int)> say = [&](int i) { return printf(\"said %%d\\n\", i); };' "
        "'int sum = say(n);' 'sum += puts(\"done\");' 'return sum == 0; }' >early.cpp && "
        "g++ -g -O2 early.cpp -o app");
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_reply(session, "[0] Breakpoint 1 at early.cpp:5", "break early.cpp:5");
    assert_steer(session, "^\\[0\\] Breakpoint 1, .* at early.cpp:[45]\n", "continue");
}

static void test_fortran(void)
{
    shell_ok("printf '%%s\\n' 'program p' 'real :: a(3) = 1' 'a(1) = Half(a(2)) + a(3)' "
             "contains 'real function half(x)' 'half = x / 2' 'end function' end >p.f90 && "
             "gfortran -g p.f90 -o app");
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_steer(session, "p.f90:3", "next");
    assert_reply(session, "[0] Half  Half(a(2))", "info calls");
    assert_steer(session, "half at p.f90:6", "step Half");
}

int main(int argc, char **argv)
{
    static const Build builds[] = {
        {"/gcc/O0", "g++", "gdb", true},
        {"/gcc/O2", "g++ -O2", "gdb", true},
        {"/clang/O0", "clang++", "gdb"},
        {"/clang/O2", "clang++ -O2", "gdb"},
        {"/latest-gdb/O0", "g++", TOOLS "/gdb/bin/gdb"},
        {"/latest-gdb/O2", "g++ -O2", TOOLS "/gdb/bin/gdb"},
    };
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        if (builds[i].is_quick || g_test_slow()) {
            g_test_add_data_func(builds[i].name, &builds[i], test_cxx);
        }
    }
    g_test_add_func("/without-lines", test_without_lines);
    g_test_add_func("/early-line", test_early_line);
    g_test_add_func("/fortran", test_fortran);
    return suite_run();
}
