/* System calls end as they do without Rankle, whatever stops gdb takes their threads through. */
#include "common/base/scoped.h"
#include "node/target/sleeping_thread.h"
#include "support/hang_job.h"
#include "support/steer.h"

#include <sys/syscall.h>

#define RESULTS "grep -v 'ready\\| ms$' | grep -o '[a-z][a-z_2 ]*: -\\?[0-9]*, .*'"

static char *run_alone(const char *way)
{
    shell_ok("[ -e calls ] || cc -w -g -D_GNU_SOURCE -pthread \"$FIXTURES/long_calls.c\" -o calls");
    return shell_output("./calls %s 2>/dev/null | " RESULTS, way);
}

// The program ends only once all its timeouts have passed, however often its calls are interrupted.
static void test_signals(gconstpointer data)
{
    const char *way = data;
    g_autofree char *expected = run_alone(way);
    g_autofree char *debugged = shell_output(
        "\"$RANKLE\" debug --batch -ex continue -- ./calls %s | tr -d '\\r' | " RESULTS, way);
    g_assert_cmpstr(debugged, ==, expected);
    assert_contains(debugged, g_str_equal(way, "handled") ? "epoll_wait: -1, Interrupted"
                                                          : "epoll_wait: 0, Success\n");
}

static void test_attach_halt_and_detach(void)
{
    g_autofree char *expected = run_alone("");
    g_autoptr(Job) job = job_start("exec ./calls >results 2>/dev/null");
    shell_ok("until grep -qs ready results; do sleep 0.01; done");
    // The program may end during this.
    output_free(shell("\"$RANKLE\" debug --batch --timeout 20ms -ex continue -ex bt -ex halt "
                      "-ex continue %d",
                      job->pid));
    g_assert_cmpint(job_finish(job), ==, 0);
    g_autofree char *debugged = shell_output("<results " RESULTS);
    g_assert_cmpstr(debugged, ==, expected);
}

static bool read_timeout_ms(pid_t pid, int *timeout_ms)
{
    RkSleepingThread thread;
    bool is_waiting =
        rk_sleeping_thread_read(pid, &thread) && thread.call.number == SYS_epoll_pwait;
    *timeout_ms = is_waiting ? (int)thread.call.arguments[3] : 0;
    return is_waiting;
}

enum {
    TIMEOUT_MS = 1000000,
    BEFORE_MS = 1000
};

static void build_waiting(void)
{
    shell_ok("echo 'int main(void) { fixture_announce_ready(); struct epoll_event event; "
             "return epoll_pwait(epoll_create1(0), &event, 1, %d, NULL); }' | "
             "cc -g -include sys/epoll.h -include \"$FIXTURES/fixture.h\" -x c - -o waiting",
             TIMEOUT_MS);
}

static void test_time_left_after_detach(void)
{
    build_waiting();
    int64_t started_us = g_get_monotonic_time();
    g_autoptr(Job) job = job_start("exec ./waiting");
    int left_ms;
    await(read_timeout_ms(job->pid, &left_ms));
    // The time before the attach counts too, where the kernel tells when a thread last ran.
    g_usleep(BEFORE_MS * 1000);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "epoll_pwait", "bt");
    job_finish(session);
    await(read_timeout_ms(job->pid, &left_ms));
    int64_t now_us = g_get_monotonic_time();
    g_assert_cmpint(left_ms, >=, TIMEOUT_MS - (now_us - started_us) / 1000);
    int counted_ms = g_file_test("/proc/self/sched", G_FILE_TEST_EXISTS) ? BEFORE_MS * 9 / 10 : 0;
    g_assert_cmpint(left_ms, <=, TIMEOUT_MS - counted_ms);
}

// The agent of `rankle run` passes on to gdb how long the call has waited.
static void test_time_left_in_watched_job(void)
{
    build_waiting();
    int64_t started_us = g_get_monotonic_time();
    g_autoptr(Job) job = hang_job_start("", "./waiting");
    pid_t pid = hang_job_await_ready(job);
    int left_ms;
    await(read_timeout_ms(pid, &left_ms));
    g_usleep(5 * BEFORE_MS * 1000);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "epoll_pwait", "bt");
    job_finish(session);
    await(read_timeout_ms(pid, &left_ms));
    g_assert_cmpint(left_ms, >=, TIMEOUT_MS - (g_get_monotonic_time() - started_us) / 1000);
    g_assert_cmpint(left_ms, <=, TIMEOUT_MS - 4 * BEFORE_MS);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    if (g_str_equal(rk_arch.name, "x86-64")) {
        g_test_add_data_func("/ignored-signals", "ignored", test_signals);
        g_test_add_func("/time-left-after-detach", test_time_left_after_detach);
        g_test_add_func("/attach-halt-and-detach", test_attach_halt_and_detach);
        if (g_test_slow()) {
            g_test_add_func("/time-left-in-watched-job", test_time_left_in_watched_job);
            g_test_add_data_func("/late-signal", "late", test_signals);
            g_test_add_data_func("/handled-signal", "handled", test_signals);
        }
    }
    return suite_run();
}
