/* Ctrl-C ends any command, also while a gdb or a node does not answer. */
#include "common/base/scoped.h"
#include "node/target/proc.h"
#include "support/steer.h"

#include <signal.h>

#define UNANSWERED "Had not answered when you interrupted"

// Rank 0 runs ./first and rank 1 ./second, so each has a gdb of its own.
#define TWO_GDBS "-- mpirun.openmpi -n 1 ./first : -n 1 ./second"

static const char program[] = "#include <fcntl.h>\n"
                              "#include <unistd.h>\n"
                              "int value = 7, waits;\n"
                              "int block(void) { creat(\"blocked\", 0600); return pause(); }\n"
                              "int main(void) { while (waits) pause(); return value; }\n";

// Presses Ctrl-C in @session once a file matches @pattern, which shows that a command has begun.
static Job *interrupt_after(const Job *session, const char *pattern)
{
    shell_ok("rm -f %s", pattern);
    return job_start("until compgen -G '%s'; do sleep 0.01; done; kill -INT %d", pattern,
                     session->pid);
}

// Waits until the stopped gdb with the given pid has a command to read.
#define UNTIL_ASKED                                                                                \
    "until ss -xpH | grep 'pid=%d,fd=0' | grep -qE 'ESTAB +[1-9]'; do sleep 0.01; done; "

static Job *interrupt_when_asked(const Job *session, pid_t gdb)
{
    return job_start(UNTIL_ASKED "kill -INT %d", gdb, session->pid);
}

// Returns the gdb that traces the rank of @session that runs @executable.
static pid_t find_gdb_of(const Job *session, const char *executable)
{
    g_autoptr(GArray) tree = list_process_tree(session->pid);
    RK_FOREACH_VALUE (const pid_t, pid, tree) {
        RkProcStat stat;
        if (rk_proc_stat(*pid, &stat) && g_str_equal(stat.name, executable)) {
            g_autofree char *tracer =
                shell_output("sed -n 's/^TracerPid:\\s*//p' /proc/%d/status", *pid);
            return (pid_t)g_ascii_strtoll(tracer, NULL, 10);
        }
    }
    g_assert_not_reached();
}

static void test_blocked_call(void)
{
    g_autoptr(Job) session = steer_start(TWO_GDBS);
    assert_reply(session, "[0-1] 7", "print value");
    g_autoptr(Job) user = interrupt_after(session, "blocked");
    assert_steer(session, "^!\\[1\\] " UNANSWERED, "print 1::block()");
    assert_reply(session, "[0] 7", "print 0::value");
    // The call has been given up, and the rank is where it was.
    assert_reply(session, "[0-1] 7", "print value");
    assert_steer(session, "^\\[0-1\\] .*main at", "frame");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_stopped_gdb(void)
{
    g_autoptr(Job) session = steer_start(TWO_GDBS);
    assert_reply(session, "[0-1] 7", "print value");
    pid_t gdb = find_gdb_of(session, "first");
    g_assert_cmpint(gdb, >, 0);
    kill(gdb, SIGSTOP);
    g_autoptr(Job) user = interrupt_after(session, "saved.1");
    assert_steer(session, "(?=(.|\n)*^\\[1\\] .*saved)(?=(.|\n)*^!\\[0\\] " UNANSWERED ")",
                 "dump binary value saved value");
    assert_reply(session, "[1] 7", "print 1::value");
    kill(gdb, SIGCONT);
    assert_reply(session, "[0-1] 7", "print value");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_interrupted_breakpoint(void)
{
    g_autoptr(Job) session = steer_start(TWO_GDBS);
    assert_reply(session, "[0-1] 7", "print value");
    pid_t gdb = find_gdb_of(session, "first");
    kill(gdb, SIGSTOP);
    g_autoptr(Job) user = interrupt_when_asked(session, gdb);
    assert_steer(session, "^!\\[0\\] " UNANSWERED, "break 0::block");
    kill(gdb, SIGCONT);
    assert_steer(session, "Breakpoint 2", "break main");
    assert_steer(session, "1 .*block", "info breakpoints");
    assert_reply(session, "", "delete 1");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_interrupted_release(void)
{
    g_autoptr(Job) session = steer_start("-- ./first");
    assert_reply(session, "", "set var waits = 1");
    pid_t gdb = find_gdb_of(session, "first");
    g_autofree char *rank =
        shell_output("grep -ls '^TracerPid:\\s*%d$' /proc/[0-9]*/status | cut -d/ -f3", gdb);
    kill(gdb, SIGSTOP);
    // Commands are given a moment to finish after Ctrl-C, so gdb stays stopped for longer.
    g_autoptr(Job) user =
        job_start(UNTIL_ASKED "kill -INT %d; sleep 1; kill -CONT %d", gdb, session->pid, gdb);
    assert_steer(session, "Released", "release");
    g_assert_cmpint(job_finish(session), ==, 0);
    shell_ok("grep -q '^State:\\s*[RS]' /proc/%s/status && kill %s", g_strstrip(rank), rank);
}

// Each application has an agent of its own, which stands for a node here.
static void test_stopped_agent(void)
{
    g_autoptr(Job) session = steer_start("-- ./first");
    assert_steer(session, "At the start", "launch $b ./second");
    RkProcStat gdb;
    g_assert_true(rk_proc_stat(find_gdb_of(session, "second"), &gdb));
    g_assert_cmpint(gdb.parent, !=, session->pid);
    kill(gdb.parent, SIGSTOP);
    g_autoptr(Job) user = interrupt_after(session, "saved.a.0");
    assert_steer(session, "^a\\[0\\] .*saved.*\n!b\\[0\\] " UNANSWERED,
                 "dump binary value saved value");
    assert_reply(session, "a[0] 7", "print $a::value");
    kill(gdb.parent, SIGCONT);
    assert_reply(session, "a[0] 7\nb[0] 7", "print value");
    g_assert_cmpint(job_finish(session), ==, 0);
}

// Rankle asks every node whom running ranks wait for, and a command must not depend on that.
static void test_running_ranks_on_a_stopped_agent(void)
{
    g_autoptr(Job) session = steer_start("--timeout 10ms -- ./first");
    assert_steer(session, "At the start", "launch $b ./second");
    assert_reply(session, "", "set var waits = 1");
    assert_steer(session, "^!b\\[0\\] Did not arrive", "continue $b::");
    RkProcStat gdb;
    g_assert_true(rk_proc_stat(find_gdb_of(session, "second"), &gdb));
    kill(gdb.parent, SIGSTOP);
    assert_reply(session, "", "set timeout 1s");
    assert_reply(session, "!a[0] Did not arrive within 1 s, and still runs.", "continue $a::");
    assert_steer(session, "^a\\[0\\] (Stopped|Halted)", "halt $a::");
    kill(gdb.parent, SIGCONT);
    g_assert_cmpint(job_finish(session), ==, 0);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_file_set_contents("first.c", program, -1, NULL);
    shell_ok("cc -g -o first first.c && cp first second");
    g_test_add_func("/blocked-call", test_blocked_call);
    g_test_add_func("/stopped-gdb", test_stopped_gdb);
    g_test_add_func("/interrupted-breakpoint", test_interrupted_breakpoint);
    g_test_add_func("/interrupted-release", test_interrupted_release);
    g_test_add_func("/stopped-agent", test_stopped_agent);
    g_test_add_func("/running-ranks-on-a-stopped-agent", test_running_ranks_on_a_stopped_agent);
    return suite_run();
}
