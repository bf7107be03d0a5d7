/* A function that the user calls may run into a breakpoint, and other ranks may stop meanwhile. */
#include "support/steer.h"

#define TWO_RANKS "-- mpirun.openmpi -n 2 ./calls"

static const char program[] = "int calls;\n"
                              "int twice(int i) { calls++; return 2 * i; }\n"
                              "int main(void) {\n"
                              "    int x = 3;\n"
                              "    x += 1;\n"
                              "    return x - 4;\n"
                              "}\n";

static const char loop[] =
    "int total, copy;\n"
    "int slow(int i) { for (int k = 0; k < 100000; k++) copy = k; return 2 * i; }\n"
    "int main(void) {\n"
    "    for (int i = 1; i <= 40; i++) {\n"
    "        total += i;\n"
    "        copy = i;\n"
    "    }\n"
    "    return total != 820;\n"
    "}\n";

#define FOUR_LOOPS "-- mpirun.openmpi -n 4 ./loop"

// The call runs to its end, and leaves the ranks where they were.
static void test_hit_that_does_not_stop(gconstpointer command)
{
    g_autoptr(Job) session = steer_start(TWO_RANKS);
    assert_steer(session, "^\\[0-1\\] ", "%s", (const char *)command);
    assert_steer(session, "calls.c:5", "next");
    assert_steer(session, "^!\\[0-1\\] ", "print twice(x)");
    assert_steer(session, "^\\[0-1\\] 31$", "print 10 * x + calls");
    assert_steer(session, "^\\[0-1\\] Exited with status 0", "continue");
    g_assert_cmpint(job_finish(session), ==, 0);
}

// As in gdb, the ranks stop in the function, and again once it has returned.
static void test_hit_that_stops(void)
{
    g_autoptr(Job) session = steer_start(TWO_RANKS);
    assert_steer(session, "Breakpoint 1", "break twice");
    assert_steer(session, "^!\\[0-1\\] ", "print twice(7)");
    assert_steer(session, "^\\[0-1\\] Breakpoint 1, twice at", "status");
    assert_steer(session, "^\\[0-1\\] 7$", "print i");
    assert_steer(session, "^\\[1\\] main at calls.c:4", "continue 1::");
    assert_steer(session, "^\\[0\\] main at calls.c:4", "continue 0::");
    assert_steer(session, "^\\[0-1\\] Exited with status 0", "continue");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_call_in_condition(void)
{
    g_autoptr(Job) session = steer_start(FOUR_LOOPS);
    assert_steer(session, "Breakpoint 1", "break loop.c:5 if slow(i) == 60");
    assert_steer(session, "^\\[0-3\\] Breakpoint 1, main at", "continue");
    assert_reply(session, "[0-3] 30", "print i");
    assert_steer(session, "^\\[0-3\\] Exited with status 0", "continue");
}

static void test_call_in_tracepoint(void)
{
    g_autoptr(Job) session = steer_start(FOUR_LOOPS);
    assert_steer(session, "Tracepoint 1", "trace loop.c:5 slow(i)");
    assert_steer(session,
                 "(?s)slow\\(i\\) = 2\\n.*slow\\(i\\) = 80\\n.*\\[0-3\\] Exited with status 0",
                 "continue");
}

// gdb reports both in one stop, since the tracepoint is right after the write. It gives the values
// only if the watchpoint is the older one.
static void test_watchpoint_before_tracepoint(void)
{
    g_autoptr(Job) session = steer_start("-- mpirun.openmpi -n 1 ./loop");
    assert_steer(session, "Watchpoint 1", "watch total");
    assert_steer(session, "Tracepoint 2", "trace loop.c:6 i");
    assert_steer(session, "(?s)i = 1\n.*Watchpoint 1, .*Old value = 0\nNew value = 1$", "continue");
    assert_steer(session, "", "delete 1");
    assert_steer(session, "Watchpoint 3", "watch total");
    assert_steer(session, "(?s)i = 2\n.*Watchpoint 3, main at loop.c:6", "continue");
    assert_reply(session, "[0] 3", "print total");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_file_set_contents("calls.c", program, -1, NULL);
    g_file_set_contents("loop.c", loop, -1, NULL);
    shell_ok("cc -g -o calls calls.c && cc -g -o loop loop.c");
    g_test_add_data_func("/false-condition", "break twice if i == 99", test_hit_that_does_not_stop);
    g_test_add_data_func("/tracepoint", "trace twice i", test_hit_that_does_not_stop);
    g_test_add_func("/breakpoint", test_hit_that_stops);
    g_test_add_func("/call-in-condition", test_call_in_condition);
    g_test_add_func("/call-in-tracepoint", test_call_in_tracepoint);
    g_test_add_func("/watchpoint-before-tracepoint", test_watchpoint_before_tracepoint);
    return suite_run();
}
