/* Running out of memory or of descriptors is called that, and leaves the job unharmed. */
#include "node/target/proc.h"
#include "support/job.h"

#include <signal.h>

#define JOB                                                                                        \
    "sh -c 'trap \"echo terminated; exit 9\" TERM; echo started; read line; echo ended; exit 7'"

enum {
    MAX_STEPS = 1000,
};

// AddressSanitizer has its own allocator, and needs terabytes of address space.
static bool applies(void)
{
#ifdef __SANITIZE_ADDRESS__
    g_test_skip("does not apply under AddressSanitizer");
    return false;
#else
    return true;
#endif
}

// Raises the limit @option of ulimit until @command gives its usual answer. Every answer before
// that must be the loader's, or name the shortage.
static void sweep(const char *option, unsigned first, unsigned step, const char *command,
                  const char *shortage)
{
    g_autoptr(Output) usual = shell("%s", command);
    unsigned n_named = 0;
    for (unsigned limit = first;; limit += step) {
        g_autoptr(Output) limited = shell("ulimit %s %u; %s", option, limit, command);
        if (limited->status == usual->status && g_str_equal(limited->out, usual->out)) {
            break;
        }
        g_test_message("ulimit %s %u: %d %s%s", option, limit, limited->status, limited->out,
                       limited->err);
        g_assert_cmpuint(limit, <, first + MAX_STEPS * step);
        g_assert_cmpint(limited->status, !=, 0);
        g_assert_cmpstr(limited->out, ==, "");
        // Under the lowest limits, the shell or the loader fails before Rankle runs.
        if (n_named > 0 || g_str_has_prefix(limited->err, "rankle: ")) {
            g_assert_cmpint(limited->status, ==, 2);
            assert_contains(limited->err, shortage);
            assert_matches(limited->err, "\\(ulimit -[vn]\\); raise that limit");
            n_named++;
        }
    }
    g_assert_cmpuint(n_named, >, 0);
}

static void sweep_memory(const char *command)
{
    sweep("-v", 16000, g_test_slow() ? 500 : 4000, command, "ran out of memory");
}

static void test_show(void)
{
    if (applies()) {
        shell_ok("python3 -B $FIXTURES/large_report.py deep 4 >large.json");
        sweep_memory("$RANKLE show large.json");
    }
}

static void test_doctor(void)
{
    if (applies()) {
        shell_ok("g++ -g -O0 -pthread -o shapes $FIXTURES/shapes.cpp");
        sweep_memory("$RANKLE doctor ./shapes");
        // ldd needs more for these libraries than Rankle needs to start.
        sweep("-v", 36000, 20000, "$RANKLE doctor $(type -P gdb)", "ran out of memory");
    }
}

static void test_stacks(void)
{
    if (!applies()) {
        return;
    }
    shell_ok("[ -e shapes ] || g++ -g -O0 -pthread -o shapes $FIXTURES/shapes.cpp");
    g_autoptr(Job) job = job_start("./shapes");
    job_await_output(job, "\n", 2);
    g_autofree char *command =
        g_strdup_printf("set -o pipefail; $RANKLE stacks %d --format json | jq -c "
                        "'[.stacks[].frames[] | select(.module == \"shapes\")], .notes'",
                        job->pid);
    sweep_memory(command);
    sweep("-n", 7, 1, command, "ran out of file descriptors");
    assert_job_unharmed(job);
}

static void test_harmless_refusals(void)
{
    if (!applies()) {
        return;
    }
    shell_ok("gcc -shared -fPIC -o refuse.so $FIXTURES/refuse.c");
    g_autoptr(Job) job = job_start("exec " JOB);
    job_await_output(job, "started\n", 1);
    RkProcStat stat;
    await(rk_proc_stat(job->pid, &stat) && stat.state == 'S');
    const char *stacks = "LD_PRELOAD=$PWD/refuse.so $RANKLE stacks";
    g_autofree char *unpaused = shell_output("%s --no-pause --all-frames %d", stacks, job->pid);
    assert_matches(unpaused, "[ _]read  ");
    g_autoptr(Output) paused = shell("%s %d", stacks, job->pid);
    assert_contains(paused->err, "cannot start a thread; check `ulimit -u`");

    shell_ok("gcore -o small %d && cp small.* huge && truncate -s 8G huge", job->pid);
    g_autofree char *cores = shell_output(
        "ulimit -v 2000000; $RANKLE stacks --all-frames small.* huge | tr -s '\\n ' ' '");
    assert_matches(cores,
                   "__libc_start_main.*cannot read .*huge: Rankle ran out of memory.*ulimit -v");
}

static Job *start_starvable(const char *command)
{
    shell_ok("[ -e starve.so ] || gcc -shared -fPIC -o starve.so $FIXTURES/starve.c");
    Job *job = job_start("exec env LD_PRELOAD=$PWD/starve.so $RANKLE %s -- " JOB, command);
    job_await_output(job, "started\n", 1);
    return job;
}

static void test_front_end_stands_by(void)
{
    for (int is_signalled = 0; is_signalled < 2 && applies(); is_signalled++) {
        g_autoptr(Job) job = start_starvable("run");
        shell_ok("touch starve.%d", job->pid);
        job_await_output(job, "rankle: ran out of memory", 1);
        job_await_output(job, "the job goes on", 1);
        if (is_signalled) {
            kill(job->pid, SIGTERM);
            job_await_output(job, "terminated\n", 1);
        }
        g_assert_cmpint(job_finish(job), ==, is_signalled ? 9 : 7);
    }
}

static void test_agent_of_run(void)
{
    if (applies()) {
        g_autoptr(Job) job = start_starvable("run");
        shell_ok("touch starve.$(pgrep -P %d -f 'rankle agent')", job->pid);
        job_await_output(job, "has lost its agent, which ran out of memory", 1);
        g_assert_cmpint(job_finish(job), ==, 7);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/shortage/show", test_show);
    g_test_add_func("/shortage/doctor", test_doctor);
    g_test_add_func("/shortage/stacks", test_stacks);
    g_test_add_func("/shortage/harmless-refusals", test_harmless_refusals);
    g_test_add_func("/shortage/front-end-stands-by", test_front_end_stands_by);
    g_test_add_func("/shortage/agent-of-run", test_agent_of_run);
    return suite_run();
}
