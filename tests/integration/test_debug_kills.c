/* A job survives SIGKILL of any of the debugger's processes, at any moment. */
#include "common/base/scoped.h"
#include "node/recovery/repair.h"
#include "node/target/arch.h"
#include "node/target/proc.h"
#include "node/target/proc_syscall.h"
#include "support/hang_job.h"
#include "support/python.h"
#include "support/steer.h"
#include "support/untouched.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#define NEWEST_GDB TOOLS "/gdb/bin/gdb"
// After this a rank need not arrive: it may wait in MPI for the other, which has stopped.
#define BRIEFLY "set timeout 200ms"
#define SURVIVES                                                                                   \
    "^!\\[0-1\\] Its gdb has ended. The rank runs on by itself, with no breakpoint left in it.$"

enum {
    N_RANKS = 2,
    KILLS_PER_JOB = 10,
    MAX_DELAY_US = 200000,
};

// In the order in which they descend from each other.
typedef enum {
    FRONT_END,
    AGENT,
    GDB,
} Victim;

// Hits whose condition is false keep gdb stepping over breakpoints in all threads.
static const char *const scripts[][8] = {
    {"break halve if value < 0", "continue", "halt", "continue", "bt"},
    {"break *at_operand if 0", "break *at_call if 0", "break *at_branch if 0",
     "break *at_return if 0", "continue", "halt"},
    {"break do_round", "continue", "next 3", "step", "stepi 5", "finish", "continue"},
    {"watch watched if watched < 0", "break work if 0", "continue", "halt", "continue"},
    {"print is_negative(1.5, 50000)",
     "print is_negative(2, 0) + is_negative(3, 0) + is_negative(4, 0)", "break halve if value < 0",
     "print is_negative(-1, 50000)", "continue"},
    {"break blocking_step if 0", "continue", "halt", "continue"},
    {"trace halve value", "continue", "release"},
    {"break halve if $_inferior < 0", "continue", "halt", "continue", "bt"},
    {"break work if unused", "break halve if value < 0", "continue", "condition 2 value > 99",
     "continue", "delete 1", "continue"},
};

static GArray *list_named(pid_t root, const char *name)
{
    g_autoptr(GArray) all = list_process_tree(root);
    GArray *named = g_array_new(false, false, sizeof(pid_t));
    RK_FOREACH_VALUE (const pid_t, pid, all) {
        RkProcStat stat, parent;
        g_array_append_vals(named, pid,
                            rk_proc_stat(*pid, &stat) && rk_proc_stat(stat.parent, &parent) &&
                                g_str_has_prefix(stat.name, name) &&
                                !g_str_equal(stat.name, parent.name));
    }
    return named;
}

static bool is_gone(pid_t pid)
{
    RkProcStat stat;
    return !rk_proc_stat(pid, &stat) || stat.state == 'Z';
}

static pid_t find_victim(const Job *session, Victim victim)
{
    pid_t pid = session->pid;
    for (Victim generation = FRONT_END; generation < victim && pid; generation++) {
        g_autoptr(GArray) children = rk_proc_list_children(pid);
        pid = children->len ? g_array_index(children, pid_t, 0) : 0;
    }
    return pid;
}

static Job *start_job(const char *front, const char *mpi, const char *argument)
{
    hang_job_build(mpi, "survivor");
    shell_ok("rm -f stop");
    Job *job =
        job_start("exec %s mpirun.%s -n %d ./survivor.%s %s", front, mpi, N_RANKS, mpi, argument);
    job_await_output(job, "round", 1);
    return job;
}

static size_t count_rounds(const Job *job)
{
    g_autofree char *output = job_output(job);
    size_t count = 0;
    for (const char *at = output; (at = strstr(at, "round ")); at++) {
        count++;
    }
    return count;
}

static void assert_goes_on(const Job *job)
{
    size_t count = count_rounds(job);
    await(count_rounds(job) > count + 1 || is_gone(job->pid));
    g_autofree char *output = job_output(job);
    if (is_gone(job->pid)) {
        g_error("the job has ended:\n%s", output + MAX(strlen(output), 2000) - 2000);
    }
}

static void assert_ranks(pid_t root, void (*assert_code)(pid_t))
{
    g_autoptr(GArray) ranks = list_named(root, "survivor");
    g_assert_cmpuint(ranks->len, ==, N_RANKS);
    RK_FOREACH_VALUE (const pid_t, rank, ranks) {
        assert_code(*rank);
    }
}

// With the handler gone, a watchpoint that was left would have ended the job.
static void assert_ends_right(Job *job)
{
    shell_ok("touch stop");
    int status = job_finish(job);
    g_autofree char *output = job_output(job);
    assert_contains(output, "rank 0 is right");
    assert_contains(output, "rank 1 is right");
    g_assert_cmpint(status, ==, 0);
}

// Each command of a script is as likely to be hit as the attach and the quit.
static void kill_at_random(const Job *job, Victim victim, const char *debugger)
{
    const char *const *script = scripts[g_test_rand_int_range(0, G_N_ELEMENTS(scripts))];
    int n_commands = (int)g_strv_length((char **)script);
    int n_replies = g_test_rand_int_range(0, n_commands + 1);
    int delay_us = g_test_rand_int_range(0, MAX_DELAY_US) >> g_test_rand_int_range(0, 4);
    g_test_message("killing %d in '%s', %d us after reply %d, with %s", victim, script[0], delay_us,
                   n_replies, debugger);

    g_autoptr(Job) session = steer_start("--timeout 150ms --debugger %s %d", debugger, job->pid);
    await(find_victim(session, GDB));
    g_autoptr(GArray) processes = list_process_tree(session->pid);
    pid_t pid = find_victim(session, victim);
    uint64_t ticks = rk_proc_start_ticks(pid);
    for (int i = 0; i < n_commands; i++) {
        dprintf(session->input, "%s\n", script[i]);
    }
    job_await_output(session, "{\"command\"", n_replies);
    if (n_replies == n_commands) {
        rk_close(&session->input);
    }
    g_usleep(n_replies ? delay_us : 4 * delay_us);
    if (rk_proc_start_ticks(pid) == ticks) {
        kill(pid, SIGKILL);
    }
    job_finish(session);
    RK_FOREACH_VALUE (const pid_t, process, processes) {
        await(is_gone(*process));
    }
}

static void test_random_kills(void)
{
    int n_kills = g_test_slow() ? 200 : 6;
    for (int done = 0, round = 0; done < n_kills; round++) {
        bool is_lent = round % 4 == 3;
        g_autoptr(Job) job = start_job(is_lent ? "\"$RANKLE\" run --dir out --" : "",
                                       round % 3 == 2 ? "mpich" : "openmpi", "");
        for (int i = 0; i < KILLS_PER_JOB && done < n_kills; i++, done++) {
            // gdb's death is the hard case, and comes twice as often.
            kill_at_random(job, MIN(GDB, (done + 2) % 4),
                           g_test_slow() && g_test_rand_bit() ? NEWEST_GDB : "gdb");
            assert_goes_on(job);
            assert_ranks(job->pid, assert_code_restored);
            if (!is_lent) {
                assert_job_unharmed(job);
            }
        }
        assert_ends_right(job);
    }
}

static bool has_lost_ranks(Job *session)
{
    g_autofree char *status = steer(session, "status");
    return *status == '!';
}

static void kill_gdb(Job *session, const char *news)
{
    kill(find_victim(session, GDB), SIGKILL);
    await(has_lost_ranks(session));
    assert_steer(session, news, "status");
}

static Job *start_session(const Job *job, const char *const *commands)
{
    Job *session = steer_start("%d", job->pid);
    for (bool may_miss = false; *commands; commands++) {
        may_miss |= g_str_equal(*commands, BRIEFLY);
        assert_steer(session, may_miss ? "" : "^[^!]", "%s", *commands);
    }
    return session;
}

// The prompt stays, and the ranks are as they were found while it does.
static void test_gdb_killed(void)
{
    static const char *const sessions[][5] = {
        {"break halve", "continue", "stepi"},
        {"break blocking_step", "continue 0::"},
        {"watch watched", BRIEFLY, "continue"},
    };
    g_autoptr(Job) job = start_job("", "openmpi", "");
    for (size_t i = 0; i < G_N_ELEMENTS(sessions); i++) {
        g_autoptr(Job) session = start_session(job, sessions[i]);
        kill_gdb(session, SURVIVES);
        assert_goes_on(job);
        assert_ranks(job->pid, assert_code_untouched);
        assert_job_unharmed(job);
        job_finish(session);
    }
    assert_ends_right(job);
}

// Nobody is left to repair the ranks, so they do that themselves.
static void test_all_killed(void)
{
    g_autoptr(Job) job = start_job("", "openmpi", "catch");
    for (int round = 0; round < 2; round++) {
        // Both ranks must be at rest: a SIGSTOP that gdb has just sent would outlive it.
        g_autoptr(Job) session = start_session(
            job, (const char *[]){"break do_round", BRIEFLY, "continue", "set timeout 60s", "halt",
                                  "break halve", "bt", NULL});
        // The agent must not act on the death of gdb, nor gdb on that of the agent.
        pid_t agent = find_victim(session, AGENT), gdb = find_victim(session, GDB);
        kill(agent, SIGSTOP);
        kill(gdb, SIGKILL);
        kill(agent, SIGKILL);
        job_finish(session);
        assert_goes_on(job);
        assert_job_unharmed(job);
        if (round == 0) {
            shell_ok("\"$RANKLE\" debug --batch %d", job->pid); // It takes the handler out.
            assert_ranks(job->pid, assert_code_untouched);
        }
    }
    assert_ends_right(job);
}

static bool is_in_usleep(pid_t pid)
{
    g_autofree char *call = rk_proc_read_line(pid, "syscall");
    return call && strtol(call, NULL, 10) == SYS_clock_nanosleep;
}

static bool has_handler(pid_t root)
{
    g_autoptr(GArray) ranks = list_named(root, "survivor");
    return rk_repair_has_handler(g_array_index(ranks, pid_t, 0)) ||
           rk_repair_has_handler(g_array_index(ranks, pid_t, 1));
}

// The call outlasts the first repair. halve() then needs its argument, which is in a vector
// register.
static void test_killed_in_call(void)
{
    g_autoptr(Job) job = start_job("", "openmpi", "");
    g_autoptr(GArray) ranks = list_named(job->pid, "survivor");
    g_autoptr(Job) session = steer_start("--debugger " NEWEST_GDB " %d", job->pid);
    assert_steer(session, "Breakpoint 1",
                 "break *halve if $_thread == 1 && $xmm0.v2_double[0] > 0");
    assert_steer(session, "Breakpoint 1", "continue 0::");
    dprintf(session->input, "print 0::is_negative(-8, 2000000)\n");
    await(is_in_usleep(g_array_index(ranks, pid_t, 0)));
    kill(find_victim(session, GDB), SIGKILL);
    assert_goes_on(job);
    await(!has_handler(job->pid));
    assert_ranks(job->pid, assert_code_untouched);
    assert_ends_right(job);
}

static void test_stopped_job_stays_stopped(void)
{
    g_autoptr(Job) sleeper = job_start("exec sleep 1000");
    RkProcStat stat;
    await(rk_proc_stat(sleeper->pid, &stat) && g_str_equal(stat.name, "sleep"));
    kill(sleeper->pid, SIGSTOP);
    await(rk_proc_stat(sleeper->pid, &stat) && stat.state == 'T');
    g_autoptr(Job) session = start_session(sleeper, (const char *[]){"bt", NULL});
    kill_gdb(session, "stays stopped, as it was found");
    await(rk_proc_stat(sleeper->pid, &stat) && stat.state == 'T');
    assert_code_untouched(sleeper->pid);
}

// As under a GPU's debugger.
static void test_gdb_without_library(void)
{
    shell_ok(
        "printf '#!/bin/sh\\nunset LD_PRELOAD; exec gdb \"$@\"\\n' >bare-gdb; chmod +x bare-gdb");
    g_autoptr(Job) job = job_start("exec cat");
    dprintf(job->input, "ready\n");
    job_await_output(job, "ready", 1);
    g_autoptr(Job) session = steer_start("--timeout 100ms --debugger ./bare-gdb %d", job->pid);
    assert_steer(session, "Breakpoint 1", "break exit");
    assert_steer(session, "Did not arrive", "continue");
    kill_gdb(session, "breakpoints were taken out afterwards");
    assert_code_untouched(job->pid);
    g_assert_cmpint(job_finish(job), ==, 0);
}

static void test_launched_job_goes_on(void)
{
    hang_job_build("openmpi", "survivor");
    shell_ok("rm -f stop");
    g_autoptr(Job) session =
        steer_start("-- mpirun.openmpi -n %d ./survivor.openmpi catch", N_RANKS);
    assert_steer(session, "Breakpoint 1", "break halve");
    assert_steer(session, "Breakpoint 1, halve", "continue");
    assert_steer(session, "Breakpoint 2", "break do_round");
    kill_gdb(session, SURVIVES);
    shell_ok("touch stop; until [ $(grep -c 'is right' stderr) = %d ]; do sleep 0.05; done",
             N_RANKS);
}

// The step waits in the C library, with a trap in each of the program's functions.
static void test_killed_in_step(void)
{
    shell_ok("mkfifo gate && printf '%%s\\n' '#include <fcntl.h>' '#include <stdio.h>' "
             "'int later(void) { return puts(\"survived\") < 0; }' 'int main(void) {' "
             "'open(\"gate\", O_RDONLY);' 'return later(); }' >gate.c && gcc -g gate.c -o app");
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_reply(session, "", "set timeout 1s");
    assert_steer(session, "Did not arrive", "step");
    g_autoptr(GArray) ranks = list_named(session->pid, "app"),
                      gdbs = list_named(session->pid, "gdb");
    g_assert_cmpuint(gdbs->len, ==, 1);
    RkSleepingThread rank;
    await(rk_sleeping_thread_read(g_array_index(ranks, pid_t, 0), &rank) &&
          rank.call.number == SYS_openat);
    kill(g_array_index(gdbs, pid_t, 0), SIGKILL);
    shell_ok(": >gate; until grep -q survived stderr; do sleep 0.05; done");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    if (!g_str_equal(rk_arch.name, "x86-64")) {
        return suite_run();
    }
    g_setenv("UCX_MEM_MMAP_HOOK_MODE", "none", true); // Or MPICH patches the code of libc.
    g_test_add_func("/gdb-killed", test_gdb_killed);
    g_test_add_func("/killed-in-step", test_killed_in_step);
    g_test_add_func("/all-killed", test_all_killed);
    g_test_add_func("/stopped-job-stays-stopped", test_stopped_job_stays_stopped);
    g_test_add_func("/gdb-without-library", test_gdb_without_library);
    g_test_add_func("/launched-job-goes-on", test_launched_job_goes_on);
    if (g_test_slow()) {
        g_test_add_func("/killed-in-call", test_killed_in_call);
    }
    g_test_add_func("/random-kills", test_random_kills);
    return suite_run();
}
