/* A function that the user calls may run into a breakpoint. */
#include "support/steer.h"

#define TWO_RANKS "-- mpirun.openmpi -n 2 ./calls"

static const char program[] = "int calls;\n"
                              "int twice(int i) { calls++; return 2 * i; }\n"
                              "int main(void) {\n"
                              "    int x = 3;\n"
                              "    x += 1;\n"
                              "    return x - 4;\n"
                              "}\n";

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

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_file_set_contents("calls.c", program, -1, NULL);
    shell_ok("cc -g -o calls calls.c");
    g_test_add_data_func("/false-condition", "break twice if i == 99", test_hit_that_does_not_stop);
    g_test_add_data_func("/tracepoint", "trace twice i", test_hit_that_does_not_stop);
    g_test_add_func("/breakpoint", test_hit_that_stops);
    return suite_run();
}
