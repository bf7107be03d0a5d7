/* How `rankle debug` meets a job, and how it leaves it. */
#include "common/base/scoped.h"
#include "node/target/proc.h"
#include "support/hang_job.h"
#include "support/steer.h"
#include "support/tmux.h"

#include <signal.h>
#include <string.h>

#define SPIN "mpirun.openmpi -n 3 ./steered.openmpi spin"

static Job *start_spinning(const char *front)
{
    shell_ok("rm -f stop");
    Job *job = job_start("exec %s " SPIN, front);
    job_await_output(job, "ready", 3);
    return job;
}

static bool is_gone(pid_t pid)
{
    RkProcStat stat;
    return !rk_proc_stat(pid, &stat) || stat.state == 'Z';
}

static void await_all_gone(const GArray *pids)
{
    RK_FOREACH_VALUE (const pid_t, pid, pids) {
        await(is_gone(*pid));
    }
}

static GArray *list_named(const Job *session, const char *name)
{
    g_autoptr(GArray) all = list_process_tree(session->pid);
    GArray *named = g_array_new(false, false, sizeof(pid_t));
    RK_FOREACH_VALUE (const pid_t, pid, all) {
        RkProcStat stat;
        g_array_append_vals(named, pid,
                            rk_proc_stat(*pid, &stat) && g_str_has_prefix(stat.name, name));
    }
    return named;
}

// A breakpoint that was left in the loop would kill it.
static void assert_ends_well(Job *job)
{
    assert_job_unharmed(job);
    shell_ok("touch stop");
    g_assert_cmpint(job_finish(job), ==, 0);
}

static void test_attached_job_survives(void)
{
    g_autoptr(Job) job = start_spinning("");
    // 0 stands for the end of its input.
    static const int signals[] = {0, SIGKILL, SIGHUP, SIGKILL};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autoptr(Job) session = steer_start("--timeout 300ms %d", job->pid);
        assert_steer(session, "^\\[0-2\\] Breakpoint 1 at", "break %s%s",
                     place("steered.c", "spin"), i % 2 ? " if rank == 7" : "");
        assert_steer(session, i % 2 ? "Did not arrive" : "Breakpoint 1, spin", "continue");
        g_autoptr(GArray) tree = list_process_tree(session->pid);
        // The last time, its agent goes too.
        for (size_t j = 0; signals[i] && j <= (i == 3); j++) {
            kill(g_array_index(tree, pid_t, j), signals[i]);
        }
        job_finish(session);
        await_all_gone(tree);
        assert_job_unharmed(job);
    }
    assert_ends_well(job);
}

static void test_launched_job_ends(void)
{
    for (int number = 0; number <= SIGKILL; number += SIGKILL) {
        shell_ok("rm -f stop");
        g_autoptr(Job) session = steer_start("--timeout 100ms -- sh -c 'sleep 1000 & " SPIN "'");
        assert_steer(session, "Did not arrive", "continue $a{0,1}::");
        g_autoptr(GArray) tree = list_process_tree(session->pid);
        kill(session->pid, number);
        job_finish(session);
        await_all_gone(tree);
    }
}

static bool tells_of_lost_gdb(Job *session)
{
    g_autofree char *reply = steer(session, "status");
    return strstr(reply, "Its gdb has ended") != NULL;
}

// Two programs, and so two gdbs.
static void test_ranks_run_programs(void)
{
    hang_job_build("openmpi", "runs_programs");
    g_autoptr(Job) session = steer_start("-- mpirun.openmpi -n 3 ./runs_programs.openmpi");
    assert_reply(session, "[0-2] Exited with status 0", "continue");
}

static void test_gdb_fails(void)
{
    shell_ok("cp -f steered.openmpi second");
    g_autoptr(Job) session =
        steer_start("-- mpirun.openmpi -n 1 ./steered.openmpi : -n 1 ./second");
    assert_reply(session, "[0-1] 1", "p goes_on");
    g_autoptr(GArray) gdbs = list_named(session, "gdb");
    g_assert_cmpuint(gdbs->len, ==, 2);
    pid_t victim = g_array_index(gdbs, pid_t, 0);
    kill(victim, SIGSTOP);
    assert_steer(session,
                 "(?=(.|\n)*^\\[\\d\\] 1$)(?=(.|\n)*^!\\[\\d\\] its gdb .* does not answer)",
                 "p goes_on");
    kill(victim, SIGKILL);
    await(is_gone(victim));
    await(tells_of_lost_gdb(session)); // That is told once its ranks have been repaired.
    assert_steer(session, "^\\[\\d\\] 1$", "p goes_on");
    assert_steer(session, "^!\\[\\d\\] Its gdb has ended", "status");
}

static void test_stacks_through_the_debugger(void)
{
    g_autoptr(Job) job = start_spinning("");
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "spin  steered.c", "bt");
    shell_ok("\"$RANKLE\" stacks %d --format json -o look.json", job->pid);
    assert_jq("look.json", "[.size, .unreached]", "[3,[]]");
    g_autoptr(Output) second = shell("\"$RANKLE\" debug --batch %d", job->pid);
    assert_contains(second->err, "already traced by gdb");
    assert_reply(session, "", "set var goes_on = 0");
    assert_reply(session, "[0-2] Released", "release");
    g_assert_cmpint(job_finish(job), ==, 0);
}

static void test_cores(void)
{
    hang_job_build("mpich", "mpi_failures");
    g_autoptr(Output) run =
        hang_job_run("--cores 2", "mpirun.mpich -n 3 ./mpi_failures.mpich segv");
    g_autoptr(Job) session = steer_start("out");
    assert_steer(session,
                 "^\\[0\\] Stopped in MPI_Recv, called by single_out(.|\n)*^\\[1\\] Died of "
                 "SIGSEGV, segv at",
                 "status");
    assert_reply(session, "[0] 0\n[1] 1", "p rank");
    assert_steer(session, "segv  mpi_failures.c", "bt");
    assert_steer(session, "^!\\[0-1\\] This is a core file", "next");

    g_autoptr(Output) lost = shell("timeout 50 $RANKLE debug --batch --debugger /missing out");
    g_assert_cmpint(lost->status, ==, 2);
    assert_matches(lost->err, "/missing is not to be found");
}

static void test_held_crash(gconstpointer data)
{
    const char *const *row = data;
    hang_job_build("openmpi", "mpi_failures");
    g_autoptr(Job) job =
        hang_job_start("--on-crash debug", "mpirun.openmpi -n 3 ./mpi_failures.openmpi %s", row[0]);
    job_await_output(job, "join it with: ", 1);
    g_autofree char *target =
        shell_output("sed -n 's/.*join it with: rankle debug //p' %s", job->log);
    g_autoptr(Job) session = steer_start("%s", target);
    g_autofree char *regex =
        g_strdup_printf("^\\[0,2\\] Stopped in MPI_Recv(.|\n)*^\\[1\\] %s.* at %s$", row[1],
                        place("mpi_failures.c", row[0]));
    assert_steer(session, regex, "status");
    assert_reply(session, "[0-2] 4242", "p kept");
    assert_steer(session, "MPI_Recv from rank 1", "queues");
    g_assert_cmpint(job_finish(session), ==, 0);
    g_assert_cmpint(job_finish(job), !=, 0);
    assert_culprit("1", "mpi_failures.c", row[0]);
}

// gdb tells of an end first, and of its signal after.
static void test_late_cause_of_death(void)
{
    g_file_set_contents("slow-gdb",
                        "#!/bin/bash\nexec gdb \"$@\" > >(while read -r line; do\n"
                        "[[ $line != *exited-signalled* ]] || sleep 0.5\n"
                        "printf '%s\\n' \"$line\"; done)\n",
                        -1, NULL);
    shell_ok("chmod +x slow-gdb && echo 'int main(void) { return raise(SIGKILL); }' | "
             "cc -g -include signal.h -x c - -o killed");
    g_autoptr(Job) session = steer_start("--debugger ./slow-gdb -- ./killed");
    assert_reply(session, "[0] Died of SIGKILL", "continue");
}

// The processor is stood in for by a file, and gdb's version by a setting.
static void test_calls_with_amx(void)
{
    static const struct {
        const char *flags;
        int version;
        bool is_refused;
    } hosts[] = {{"avx2 amx_tile", 13, true}, {"avx2 amx_tile", 14}, {"avx2", 13}};
    shell_ok("echo 'int calls; void count(void) { calls++; } int main(void) { return 0; }' | "
             "cc -g -x c - -o counting");
    for (size_t i = 0; i < G_N_ELEMENTS(hosts); i++) {
        shell_ok(
            "echo 'flags : %s' >cpuinfo && printf '%%s\\n' '#!/bin/sh' "
            "'exec gdb -ex \"set \\$_gdb_major = %d\" \"$@\"' >dated-gdb && chmod +x dated-gdb",
            hosts[i].flags, hosts[i].version);
        g_autoptr(Job) session = job_start(
            "exec unshare -Urm sh -c 'mount --bind cpuinfo /proc/cpuinfo && exec \"$RANKLE\" debug "
            "--format json --debugger ./dated-gdb -- ./counting 2>stderr'");
        assert_steer(session, hosts[i].is_refused ? " is off" : " is on",
                     "gdb show may-call-functions");
        if (hosts[i].is_refused) {
            assert_steer(session, "^!.*AMX.*gdb 14 or later with --debugger$", "call count()");
            assert_reply(session, "[0] 0", "print calls");
            assert_reply(session, "[0] Exited with status 0", "continue");
        }
    }
}

static void test_held_hang(void)
{
    hang_job_build("openmpi", "mpi_hangs");
    g_autoptr(Output) unvisited = hang_job_run("--on-hang debug --hold 500ms",
                                               "mpirun.openmpi -n 3 ./mpi_hangs.openmpi cycle");
    assert_hang(unvisited, "proven deadlock",
                "join it with: rankle debug \\d+ .*no debugger has joined");

    g_autoptr(Job) job =
        hang_job_start("--on-hang debug", "mpirun.openmpi -n 3 ./mpi_hangs.openmpi wrong-tag");
    job_await_output(job, "join it with: ", 1);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "tag 6", "why");
    job_finish(session);
    // The run has its ranks again, and finds them as it left them.
    g_assert_cmpint(job_finish(job), ==, 124);
}

static void await_screen(const char *regex)
{
    for (gint64 deadline_us = test_deadline_us();; g_usleep(30000)) {
        g_autofree char *screen = g_strchomp(shell_output(TMUX "capture-pane -p"));
        if (g_regex_match_simple(regex, screen, G_REGEX_MULTILINE, 0)) {
            return;
        }
        if (g_get_monotonic_time() > deadline_us) {
            g_error("no match of /%s/ on:\n%s", regex, screen);
        }
    }
}

static void test_terminal(void)
{
    shell_ok("rm -f stop");
    tmux_start("XDG_DATA_HOME=$PWD \"$RANKLE\" debug -- " SPIN "; echo status $?; cat");
    await_screen("^rankle \\[0-2 stopped\\]>\\z");
    shell_ok(TMUX "send-keys tbr Tab spi Tab Enter");
    await_screen("> tbreak spin\n\\[0-2\\] Breakpoint 1 at");
    shell_ok(TMUX "send-keys c Enter");
    await_screen("Breakpoint 1, spin(.|\n)*stopped\\]>\\z");
    shell_ok(TMUX "send-keys 'focus 1-2' Enter c Enter");
    await_screen("^<a> ready(.|\n)*^\\[1-2\\] Waiting in MPI_Allreduce for rank 0, which is "
                 "stopped.(.|\n)*^rankle \\[1-2 running\\]>\\z");
    shell_ok(TMUX "send-keys unfinished C-c");
    await_screen("^\\[1-2\\] Halted in MPI_Allreduce(.|\n)*^rankle \\[1-2 stopped\\]>\\z");
    shell_ok(TMUX "send-keys 'p stop' Tab Enter");
    await_screen("> p stops\n\\[1-2\\] 0\n");
    shell_ok(TMUX "send-keys Up C-a C-e +5 Enter");
    await_screen("^\\[1-2\\] 5\n");
    shell_ok(TMUX "send-keys C-d");
    await_screen("^status 0");
    shell_ok(TMUX "kill-server; grep -q focus rankle/history");
}

static void test_crash_on_a_terminal(void)
{
    hang_job_build("mpich", "mpi_failures");
    tmux_start("XDG_DATA_HOME=$PWD \"$RANKLE\" run --on-crash debug --dir out -- "
               "mpirun.mpich -n 2 ./mpi_failures.mpich segv; echo status $?; cat");
    await_screen("^\\[1\\] Died of SIGSEGV(.|\n)*^rankle \\[0-1 stopped\\]>\\z");
    shell_ok(TMUX "send-keys 'p kept' Enter");
    await_screen("^\\[0-1\\] 4242");
    shell_ok(TMUX "send-keys q Enter");
    await_screen("^status [1-9]");
    shell_ok(TMUX "kill-server");
}

int main(int argc, char **argv)
{
    static const char *const crashes[][2] = {
        {"segv", "Died of SIGSEGV"}, {"mpi-abort", "Called MPI_Abort"}, {"exit", "Exited"}};
    suite_init(&argc, &argv);
    g_setenv("LC_ALL", "C.UTF-8", true);
    hang_job_build("openmpi", "steered");
    g_test_add_func("/attached-job-survives", test_attached_job_survives);
    g_test_add_func("/launched-job-ends", test_launched_job_ends);
    g_test_add_func("/ranks-run-programs", test_ranks_run_programs);
    g_test_add_func("/late-cause-of-death", test_late_cause_of_death);
    g_test_add_func("/calls-with-amx", test_calls_with_amx);
    g_test_add_func("/gdb-fails", test_gdb_fails);
    g_test_add_func("/stacks-through-the-debugger", test_stacks_through_the_debugger);
    g_test_add_func("/cores", test_cores);
    for (size_t i = 0; i < G_N_ELEMENTS(crashes); i++) {
        g_autofree char *path = g_strconcat("/held-crash-", crashes[i][0], NULL);
        g_test_add_data_func(path, crashes[i], test_held_crash);
    }
    g_test_add_func("/held-hang", test_held_hang);
    g_test_add_func("/terminal", test_terminal);
    g_test_add_func("/crash-on-a-terminal", test_crash_on_a_terminal);
    return suite_run();
}
