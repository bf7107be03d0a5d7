// Steps over loops that lie within one line, which gdb would go through an instruction at a time.
#include "support/steer.h"

static void run_to(Job *session, const char *mark)
{
    assert_steer(session, "Breakpoint", "tbreak %s", place("loops.cpp", mark));
    assert_steer(session, "Breakpoint", "continue");
}

static void check_calls(Job *session)
{
    assert_steer(session, "at: template$", "step");
    assert_steer(session, "at: late-call$", "step");
    assert_steer(session, "^\\[0\\] twice at ", "step");
    assert_reply(session, "[0] 999999", "print x");
    run_to(session, "late-inlined");
    assert_steer(session, "^\\[0\\] inlined at .*\n.*at: inlined$", "step");
}

static void check_ways_out(Job *session)
{
    run_to(session, "recursion");
    assert_steer(session, "at: after-recursion$", "next");
    assert_reply(session, "[0] 1", "print depth");
    run_to(session, "return");
    assert_steer(session, "^\\[0\\] (leave_early at .*\n *\\d+  }|main at .*\n.*)$", "step");
    assert_reply(session, "[0] 1000000", "print sink");
    run_to(session, "throw");
    assert_steer(session, "^\\[0\\] main at .*\n.*at: (catch|handler)$", "next");
}

static void test_loops(gconstpointer compiler)
{
    shell_ok("%s -g \"$FIXTURES/loops.cpp\" -o app", (const char *)compiler);
    g_autoptr(Job) session = steer_start("-- ./app");
    run_to(session, "plain");
    assert_steer(session, "at: library$", "step");
    assert_reply(session, "[0] 999999", "print sink");
    check_calls(session);
    run_to(session, "before-inlined");
    assert_steer(session, "^\\[0\\] main at .*\n.*at: calls-inlined$", "next");
    assert_reply(session, "[0] 999999", "print sink");
    check_ways_out(session);
    assert_reply(session, "[0] Exited with status 0", "continue");
}

// gdb forgets the interruption of a process if a single step of its thread has just ended.
static void test_halt(void)
{
    shell_ok("printf '%%s\\n' 'volatile long n;' 'int main(void) {' 'while (n >= 0) n++;' "
             "'return 0; }' >spin.c && gcc -g spin.c -o app");
    g_autoptr(Job) session = steer_start("-- mpirun -n 2 ./app");
    const char *const steps[] = {"step -plain", "step", "next"};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        assert_steer(session, "", "set timeout 0.3s");
        assert_steer(session, "still runs", "%s", steps[i]);
        assert_steer(session, "", "set timeout 60s");
        assert_steer(session, "^\\[0-1\\] Halted, main at spin.c:3", "halt");
    }
}

// The function has one line, so that each of its calls looks like the one before.
static void test_calls_in_a_row(gconstpointer compiler)
{
    shell_ok("printf '%%s\\n' 'volatile int n;' "
             "'__attribute__((noinline)) void add(int x) { n += x; }' 'int main(void) {' "
             "'for (int i = 1; i <= 3; i++) add(i);' 'return n != 6; }' >row.c && "
             "%s -g row.c -o app",
             (const char *)compiler);
    g_autoptr(Job) session = steer_start("-- ./app");
    for (int i = 1; i <= 3; i++) {
        g_autofree char *value = g_strdup_printf("[0] %d", i);
        assert_steer(session, "^\\[0\\] add at row.c:2", "step");
        assert_reply(session, value, "print x");
    }
    assert_steer(session, "^\\[0\\] main at row.c:5", "step");
}

static void test_fortran_arrays(void)
{
    shell_ok("printf '%%s\\n' 'real, save :: a(1000000), t' 'a = 1' 't = sum(a)' 'print *, t' end "
             ">arrays.f90 && gfortran -g arrays.f90 -o app");
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_steer(session, "Breakpoint", "tbreak arrays.f90:3");
    assert_steer(session, "arrays.f90:3", "continue");
    assert_steer(session, "arrays.f90:4", "next");
    assert_reply(session, "[0] 1000000", "print t");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/plain", "g++", test_loops);
    g_test_add_data_func("/calls-in-a-row", "gcc", test_calls_in_a_row);
    if (g_test_slow()) {
        g_test_add_data_func("/optimised", "g++ -O2", test_loops);
        g_test_add_data_func("/clang", "clang++", test_loops);
        g_test_add_func("/halt", test_halt);
        g_test_add_func("/fortran-arrays", test_fortran_arrays);
    }
    return suite_run();
}
