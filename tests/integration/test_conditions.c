/* Conditions, ignore counts and tracepoints that run inside a rank. Each loop of the fixture is so
 * long that a trap at each pass would run into the test's deadline. */
#include "node/recovery/repair.h"
#include "node/target/proc.h"
#include "support/hang_job.h"
#include "support/steer.h"
#include "support/untouched.h"

#include <signal.h>
#include <string.h>

#define AT(mark) (place("conditions/hot.c", mark) + strlen("conditions/"))
#define HOT "\"$FIXTURES/conditions/hot.c\""

static void build(const char *level)
{
    shell_ok("test -e hot%s || gcc -g %s -D_GNU_SOURCE -fopenmp " HOT " -o hot%s -lm", level, level,
             level);
}

static Job *launch(const char *level, const char *mode)
{
    build(level);
    return steer_start("-- ./hot%s %s", level, mode);
}

static void assert_ends_with(Job *session, const char *result)
{
    assert_steer(session, "Exited with status 0", "continue");
    job_finish(session);
    g_autofree char *output = shell_output("cat stderr");
    assert_contains(output, result);
}

static void test_stops_and_steps(gconstpointer level)
{
    g_autoptr(Job) session = launch(level, "calls");
    assert_steer(session, "Breakpoint 1", "break %s if i == 15000000 && sink < 0", AT("loop"));
    assert_steer(session, "Breakpoint 2", "tbreak %s if i == 19000000", AT("mix"));
    assert_steer(session, "Breakpoint 1 runs in the rank", "info break");
    assert_steer(session, "Breakpoint 2, mix at", "continue");
    assert_reply(session, "[0] 19000000", "print i");
    assert_steer(session, "main .*\n.*calls .*\n.*loop .*\n.*mix ", "where");
    // The call returns to the site, where the condition is false.
    assert_steer(session, "^\\[0\\] loop at", "finish");
    assert_steer(session, AT("looped"), "advance %s", AT("looped"));
    assert_steer(session, "^\\[0\\] calls at", "finish");
    assert_steer(session, AT("second-call"), "until %s", AT("second-call"));
    assert_steer(session, "^\\[0\\] calls at", "next");
    assert_steer(session, AT("loop"), "advance %s", AT("loop"));
    assert_reply(session, "[0] 0", "print i");
    assert_steer(session, "reached 60000000 times, but", "continue");
}

// The first false hit, in a function that main() has called, ends gdb's own `advance`.
static void test_advance_past_false_hits(gconstpointer level)
{
    g_autoptr(Job) session = launch(level, "calls");
    assert_steer(session, "Breakpoint 1", "break %s if sink < 0", AT("loop"));
    assert_steer(session, "Breakpoint 2", "break %s if sink < 0", AT("looped"));
    assert_steer(session, AT("looped"), "advance %s", AT("looped"));
}

static void test_threads(gconstpointer level)
{
    g_autoptr(Job) session = launch(level, "threads");
    assert_steer(session, "Tracepoint 1", "trace %s i if i %% 5000000 == 4999999", AT("thread"));
    assert_steer(session, "Breakpoint 2", "break %s", AT("thread"));
    assert_steer(session, "Will ignore", "ignore 2 20000001");
    assert_steer(session, "Breakpoint 3", "break %s", AT("end"));
    g_autofree char *traces = steer(session, "continue");
    for (int i = 1; i <= 4; i++) {
        g_autofree char *hit = g_strdup_printf(": i = %d\n", i * 5000000 - 1);
        assert_contains(traces, hit);
    }
    assert_steer(session, "hit 4 times\n.*hit 20000000 times, ignores the next 1\n", "info break");
    assert_ends_with(session, "result 19999999");
}

static void test_counts_survive_interruptions(void)
{
    build("-O0");
    g_autoptr(Job) session = steer_start("--timeout 5ms -- ./hot-O0 timer");
    assert_steer(session, "Breakpoint 1", "break %s if i %% 2", AT("loop"));
    assert_steer(session, "Will ignore", "ignore 1 9999990");
    for (bool has_stopped = false; !has_stopped;) {
        g_free(steer(session, "continue"));
        g_free(steer(session, "halt"));
        g_autofree char *listing = steer(session, "info break");
        assert_contains(listing, "runs in the rank");
        has_stopped = strstr(listing, "hit 9999991 times") != NULL;
    }
    assert_reply(session, "[0] 19999981", "print i");
}

static void test_faults(gconstpointer level)
{
    g_autoptr(Job) session = launch(level, "faults");
    assert_steer(session, "Breakpoint 1", "break %s if 10 / current->key == 0", AT("loop"));
    assert_steer(session, "Cannot access memory at address 0x10000000000", "continue");
    assert_steer(session, "Cannot access memory at address 0x0", "continue");
    assert_reply(session, "", "set var item.key = 0");
    assert_steer(session, "Division by zero", "continue");
    assert_reply(session, "", "set var item.key = 2");
    assert_ends_with(session, "result 39999998");
}

// The arithmetic is inexact and underflows, which the program has made fatal.
static void test_state_is_kept(void)
{
    g_autoptr(Job) session = launch("-O0", "state");
    assert_steer(session, "Breakpoint 1",
                 "break *at_state if tiny / third * i < 0 || i %% 9999991 == 77");
    for (int i = 0; i < 2; i++) {
        assert_steer(session, "Breakpoint 1", "continue");
    }
    assert_steer(session, "runs in the rank", "info break");
    assert_ends_with(session, "result 0\n");
}

static void test_child(void)
{
    g_autoptr(Job) session = launch("-O0", "children");
    assert_steer(session, "Breakpoint 1", "break %s if i == 19999999", AT("loop"));
    assert_steer(session, "Breakpoint 1", "continue");
    assert_steer(session, "Breakpoint 1 in a worker", "continue");
    assert_ends_with(session, "result 19999999");
}

static void test_library(void)
{
    shell_ok("gcc -g -shared -fPIC \"$FIXTURES/conditions/hot_plugin.c\" -o libhot_plugin.so");
    g_autoptr(Job) session = launch("-O0", "plugin");
    g_free(steer(session, "break %s if i == 19000000 + round + bias",
                 place("conditions/hot_plugin.c", "plugin")));
    assert_steer(session, "Breakpoint 1, spin", "continue");
    assert_reply(session, "[0] 19000005", "print i");
    assert_steer(session, "Breakpoint 1, spin", "continue");
    assert_reply(session, "[0] 19000006", "print i");
    assert_ends_with(session, "result 259999998");
}

static void test_reasons(void)
{
    static const char *const cases[][2] = {
        {"mix(i) == 9", "traps at each pass, since `mix\\(i\\)` needs a call"},
        {"i == 5 && mix(i) == 9", "runs partly in the rank, since `mix\\(i\\)` needs a call"},
        {"i == $limit", "traps at each pass, since `\\$limit` is not a variable"},
        {"(sink = 3) == 4", "traps at each pass, since only gdb understands `= 3"},
    };
    g_autoptr(Job) session = launch("-O0", "calls");
    assert_steer(session, "Breakpoint 1", "break %s", AT("loop"));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_reply(session, "", "condition 1 %s", cases[i][0]);
        assert_steer(session, cases[i][1], "info break");
    }
    assert_reply(session, "", "condition 1 i == 19999999 && mix(i) == 5");
    assert_steer(session, "Breakpoint 1, loop", "continue");
}

static void test_many_traces(void)
{
    build("-O0");
    g_autofree char *summary = shell_output(
        "\"$RANKLE\" debug --batch -ex 'trace %s i, i / 4.0 if i < 100000' -ex continue -- "
        "./hot-O0 calls | awk '$2 == \"Trace\" { n++; i = (n - 1) %% 100000; "
        "wrong += $5 + 0 != n || $8 + 0 != i || $NF != i / 4 } END { print n, wrong }'",
        AT("loop"));
    g_assert_cmpstr(summary, ==, "300000 0\n");
}

static void test_region_at_start(void)
{
    shell_ok("printf 'int n;\\nint main(void)\\n{\\n#pragma omp parallel num_threads(1)\\n n++;\\n"
             "return 0;\\n}\\n' >first.c && gcc -g -fopenmp first.c -o first");
    g_autoptr(Job) session = steer_start("-- ./first");
    assert_reply(session, "[0] 0", "print n");
    assert_steer(session, "Breakpoint 1", "break first.c:5 if n == 0");
    assert_steer(session, "Breakpoint 1, .* at first.c:5", "continue");
}

static bool is_patched(pid_t pid)
{
    g_autoptr(Output) same = shell("grep -q memfd:rankle /proc/%d/maps", pid);
    return same->status == 0;
}

static pid_t find_child(pid_t pid)
{
    g_autoptr(GArray) children = rk_proc_list_children(pid);
    return g_array_index(children, pid_t, 0);
}

static void test_attached(gconstpointer end)
{
    build("-O2");
    shell_ok("rm -f stop wild");
    g_autoptr(Job) job = job_start("exec ./hot-O2 endless");
    job_await_output(job, "ready", 1);
    g_autoptr(Job) session = steer_start("--timeout 100ms %d", job->pid);
    assert_steer(session, "Breakpoint 1", "break %s if current->key == 2", AT("loop"));
    g_free(steer(session, "continue"));
    await(is_patched(job->pid));
    assert_steer(session, "Breakpoint 1 runs in the rank", "info break");
    pid_t agent = find_child(session->pid), gdb = find_child(agent);
    if (g_str_equal(end, "quit")) {
        job_finish(session);
    } else if (g_str_equal(end, "all-killed")) {
        kill(session->pid, SIGSTOP);
        kill(agent, SIGKILL);
        kill(gdb, SIGKILL);
        await(rk_proc_status_number(job->pid, "TracerPid") == 0);
        // Nobody is left to take the patch out, or to catch a fault of its condition.
        shell_ok("touch wild");
    } else {
        kill(g_str_equal(end, "gdb-killed") ? gdb : agent, SIGKILL);
    }
    if (!g_str_equal(end, "all-killed")) {
        await(!rk_repair_has_handler(job->pid));
        assert_code_untouched(job->pid);
        g_assert_false(is_patched(job->pid));
    } else {
        // A later session finds what is left, and takes it out.
        g_autoptr(Job) later = steer_start("%d", job->pid);
        assert_steer(later, "Breakpoint 1", "break %s if current != &item", AT("loop"));
        assert_steer(later, "Breakpoint 1, loop", "continue");
        job_finish(later);
        assert_code_untouched(job->pid);
    }
    shell_ok("touch stop");
    g_assert_cmpint(job_finish(job), ==, 0);
    g_autofree char *output = job_output(job);
    assert_contains(output, "result 0\n");
}

static void test_ranks(const char *mpi, const void *data G_GNUC_UNUSED)
{
    hang_job_build(mpi, "own_values");
    g_autoptr(Job) session = steer_start("-- mpirun.%s -n 3 ./own_values.%s", mpi, mpi);
    assert_steer(session, "Breakpoint 1", "break %s if i == 1 + $rank",
                 place("own_values.c", "loop"));
    assert_steer(session, "^\\[0-2\\] Breakpoint 1", "continue");
    assert_reply(session, "[0] 1\n[1] 2\n[2] 3", "print i");
    assert_steer(session, "\\[0-2\\] Breakpoint 1 runs in the rank", "info break");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (const char *const *level = (const char *[]){"-O0", "-O2", NULL}; *level; level++) {
        g_autofree char *steps = g_strconcat("/stops-and-steps/", *level + 1, NULL),
                        *threads = g_strconcat("/threads/", *level + 1, NULL),
                        *faults = g_strconcat("/faults/", *level + 1, NULL);
        g_test_add_data_func(steps, *level, test_stops_and_steps);
        g_test_add_data_func(threads, *level, test_threads);
        g_test_add_data_func(faults, *level, test_faults);
    }
    g_test_add_data_func("/advance-past-false-hits", "-O0", test_advance_past_false_hits);
    g_test_add_func("/interruptions", test_counts_survive_interruptions);
    g_test_add_func("/state-is-kept", test_state_is_kept);
    g_test_add_func("/child", test_child);
    g_test_add_func("/library", test_library);
    g_test_add_func("/region-at-start", test_region_at_start);
    g_test_add_func("/reasons", test_reasons);
    g_test_add_func("/many-traces", test_many_traces);
    g_test_add_data_func("/attached/quit", "quit", test_attached);
    g_test_add_data_func("/attached/gdb-killed", "gdb-killed", test_attached);
    g_test_add_data_func("/attached/agent-killed", "agent-killed", test_attached);
    g_test_add_data_func("/attached/all-killed", "all-killed", test_attached);
    hang_test_add("ranks", QUICK_OPENMPI, test_ranks, NULL);
    return suite_run();
}
