// Breakpoints for some threads, sets of threads, and values across threads.
#include "support/python.h"
#include "support/steer.h"

#define AT(mark) place("team.c", mark)
#define NEWEST_GDB "--debugger " TOOLS "/gdb/bin/gdb "

static Job *start_team(const char *options, const char *launcher)
{
    shell_ok("cc -g -D_GNU_SOURCE -fopenmp \"$FIXTURES/team.c\" -o team");
    return steer_start("%s -- %s ./team", options, launcher);
}

static void run_to(Job *session, const char *where)
{
    assert_steer(session, "reakpoint \\d+ at .*\\(for thread 1\\)", "tbreak %s thread 1", where);
    assert_steer(session, "at: met", "continue");
}

static void check_values(Job *session)
{
    assert_reply(session, "[0-1:1-2] 0\n[0-1:3-4] 1", "print $a{*:1..4}::half");
    assert_reply(session, "[0:1-12] 0\n[1:1-3,5-12] 0\n[1:4] 1", "print $a{*:*}::odd");
    assert_reply(session, "[0:2] 1\n[1:3] 2", "print $a{0:2,1:3}::id");
    assert_steer(session, "^min 0 \\[0-1\\] thread 1, max 11 \\[0-1\\] thread 12, 0 NaN",
                 "print $all{*:*}::id");
    assert_steer(session,
                 "^\\[1:4\\] .*differs from thread 3 of rank 0 first at \\[250\\]: 251 against 250",
                 "print $a{*:3,4}::cells");
    assert_reply(session, "![0] There is no thread 99; `info threads` lists them.",
                 "print $a{0:99}::id");
    assert_reply(session, "[0-1] 0", "print id");
}

static void check_focus(Job *session)
{
    assert_reply(session, "[0-1] Focus: $a{0..1:2..4}", "focus $a{*:2-4}");
    assert_steer(session, "\\A\\[0-1:2-4\\] meet at team.c:\\d+\nmain._omp_fn.0 at", "bt");
    assert_steer(session, "^\\[1:4\\] rank = 1\nid = 3$", "info args");
    assert_reply(session, "[1] $odd: $a{1:4}", "defset $odd where odd");
    assert_reply(session, "", "assign $odd::half 7");
    assert_reply(session, "[1:4] 7", "print $odd::half");
    assert_reply(session, "[0-1:2] 2\n[0-1:3] 3\n[0-1:4] 4", "eval \"output %%d\", id + 1");
    assert_steer(session, "Equal", "compare $a{0:3}::half == $a{0:4}::half");
    assert_steer(session, "is 7 in rank 1, against 1", "compare $odd::half == $a{0:4}::half");
    assert_steer(session, "^!.*one thread", "compare $a{0:3..4}::half == $a{1:4}::half");
    assert_steer(session, "^!.*`kill` is for whole ranks", "kill");
    assert_steer(session, "^!.*threads count from 1", "focus $a{0:0}");
    assert_steer(session, "^!.*no regular expression", "focus $a{0:\"(\"}");
    // What acts on one thread selects the first.
    assert_steer(session, "^\\[0-1\\] meet at", "frame");
    assert_reply(session, "[0-1] Focus: $a{0-1}", "focus all");
    assert_reply(session, "[0-1] 1", "print id");
}

static void test_sets(void)
{
    g_autoptr(Job) session = start_team("", "mpirun.openmpi -n 2");
    run_to(session, AT("met"));
    check_values(session);
    check_focus(session);
}

// Threads 13 to 16 run one after the other. Were their passes to trap, this would take hours.
static void test_breakpoints(gconstpointer options)
{
    g_autoptr(Job) session = start_team(options, "mpirun.openmpi -n 2");
    assert_steer(session, "\\(for thread 14, which does not exist now\\)",
                 "trace %s i, turn thread 14 if i %% 1000000 == 5", AT("loop"));
    assert_steer(session, "Breakpoint 2", "break %s if i == 1999999 thread 15", AT("loop"));
    assert_steer(session, "Breakpoint 3", "break %s thread \"^chosen\"", AT("add"));
    assert_steer(session, "Watchpoint 4", "watch total thread 16");
    assert_steer(session, "\\[0\\] Breakpoint 5 .*thread 1\\)\n\\[1\\] Breakpoint 6 .*thread 2,",
                 "break $a{0:1},$a{1:2}::%s", AT("loop"));
    assert_steer(session, "^!.*not a set of threads", "break main thread 1.2");
    assert_steer(session, "(?s)2  break team.c:\\d+ thread 15 if i == 1999999,.*2 runs in the rank",
                 "info break");
    assert_steer(session,
                 "\\A\\[0-1\\] Trace 1, hit 1: i = 5, turn = 1\n"
                 "\\[0-1\\] Trace 1, hit 2: i = 1000005, turn = 1\n\\[0-1\\] Breakpoint 2, work",
                 "continue");
    assert_steer(session, "^\\* 15  work at team.c:\\d+  \"chosen\"", "info threads");
    assert_reply(session, "[0-1:15] 2", "print $a{*:\"chos\"}::turn");
    assert_steer(session, "\\A\\[0-1\\] Thread 14 has ended.\nThread 15:\n",
                 "thread apply 14-15 p 1");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3, work", "continue");
    assert_reply(session, "[0-1] 15", "print $_thread");
    assert_steer(session, "^\\[0-1\\] Watchpoint 4(.|\n)*Old value = 6\nNew value = 10",
                 "continue");
    assert_steer(session, "^\\[0\\] Breakpoint 5 .* reached .*\\d{7} times, but never in thread 1.",
                 "continue");
}

static void test_ignore_and_step(void)
{
    g_autoptr(Job) session = start_team("", "");
    assert_steer(session, "Breakpoint 1", "break %s thread 14,16", AT("loop"));
    assert_steer(session, "Will ignore", "ignore 1 2000003");
    assert_steer(session, "Breakpoint 1, work", "continue");
    assert_reply(session, "[0] {3, 3}", "print {turn, i}");
    assert_steer(session, "Saved", "save breakpoints saved");
    shell_ok("grep -q 'team.c:[0-9]* thread 14,16$' saved");
    assert_reply(session, "", "delete");
    assert_steer(session, "Focus", "focus $a{0:1}");
    assert_steer(session, "^\\[0\\] main at", "next");
}

// The test for the other threads must fit into a patch.
static void test_large_team(void)
{
    shell_ok("printf '%%s\\n' 'int main(void) {' '#pragma omp parallel num_threads(150)' '{' "
             "'#pragma omp barrier' 'for (volatile int i = 0; i < 100000; i++)' 'i += 0;' '}}' "
             ">large.c && cc -g -fopenmp large.c -o large");
    g_autoptr(Job) session = steer_start("-- ./large");
    assert_steer(session, "Tracepoint 1", "trace large.c:6 i thread 2..70,500 if i == 99999");
    assert_steer(session, "\\A(.*Trace 1, hit \\d+: i = 99999\n){69}.*Exited", "continue");
}

static void test_cores(void)
{
    g_autoptr(Job) live = start_team("", "mpirun.openmpi -n 2");
    run_to(live, AT("met"));
    assert_steer(live, "Saved", "gcore core");
    g_autoptr(Job) session = steer_start("core.0 core.1");
    check_values(session);
}

static void test_slow_to_stop(void)
{
    shell_ok("cc -g -D_GNU_SOURCE -pthread \"$FIXTURES/slow_to_stop.c\" -o slow_to_stop");
    g_autoptr(Job) session = steer_start("-- ./slow_to_stop");
    assert_steer(session, "Breakpoint 1", "break %s", place("slow_to_stop.c", "busy"));
    for (int i = 0; i < 2; i++) {
        assert_steer(session, "at: busy", "continue");
        shell_ok("test $(cat /proc/$(cat pid)/task/*/status | grep -c 'tracing stop') = 2");
    }
}

static void test_fortran(void)
{
    shell_ok("gfortran -g -fopenmp \"$FIXTURES/team.f90\" -o team");
    g_autoptr(Job) session = steer_start("-- ./team");
    assert_steer(session, "Breakpoint 1", "break %s thread 3 if i == 900000",
                 place("team.f90", "loop"));
    assert_steer(session, "at: loop", "continue");
    assert_reply(session, "[0] 899999", "print part");
    // A new breakpoint takes the patch out. It must go in again, though now there are threads.
    assert_steer(session, "Breakpoint 2", "break %s thread 1", place("team.f90", "met"));
    assert_steer(session, "\\A\\[0\\] Breakpoint 2, .*\n.*at: met\\z", "continue");
    assert_reply(session, "[0:1-2] 0\n[0:3] 1000000", "print $a{*:*}::part");
}

static void check_python_values(Job *session)
{
    assert_steer(session, "^  3  work at team.py:\\d+  \"worker-1\"", "info threads");
    assert_reply(session, "[0:2-3] 0\n[0:4] 1", "print $a{*:\"^worker\"}::half");
    assert_reply(session, "[0:1] 3", "print $a{*:1}::len(team)");
}

static void test_python(void)
{
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " \"$FIXTURES/team.py\"");
    assert_steer(session, "Tracepoint 1", "trace %s number thread \"worker-2\"",
                 place("team.py", "arrive"));
    assert_steer(session, "Breakpoint 2", "break %s thread 3", place("team.py", "arrive"));
    assert_steer(session, "Breakpoint 3", "break %s", place("team.py", "met"));
    assert_steer(session, "Breakpoint 2, work", "continue");
    assert_reply(session, "[0] 1", "print number");
    assert_steer(session, "at: met", "continue");
    assert_steer(session, "1  trace .*, hit 1 time$", "info break");
    check_python_values(session);
    if (g_test_slow()) {
        assert_steer(session, "Saved", "gcore core");
        g_autoptr(Job) afterwards = steer_start("core");
        check_python_values(afterwards);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/sets", test_sets);
    g_test_add_data_func("/breakpoints", "", test_breakpoints);
    g_test_add_func("/ignore-and-step", test_ignore_and_step);
    g_test_add_func("/slow-to-stop", test_slow_to_stop);
    g_test_add_func("/fortran", test_fortran);
    g_test_add_func("/python", test_python);
    if (g_test_slow()) {
        g_test_add_func("/large-team", test_large_team);
        g_test_add_func("/cores", test_cores);
        g_test_add_data_func("/breakpoints-in-newest-gdb", NEWEST_GDB, test_breakpoints);
    }
    return suite_run();
}
