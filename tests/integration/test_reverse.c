/* Running a replay backwards. */
#include "common/base/scoped.h"
#include "node/target/proc.h"
#include "support/steer.h"

#include <signal.h>
#include <string.h>

// The job may crash, which is what some tests record.
static void record(const char *arguments)
{
    shell_ok("rm -rf logs; \"$RANKLE\" record --ranks 0 --dir logs -- ./app %s "
             ">recorded 2>&1; ls logs >/dev/null",
             arguments);
}

static Job *start_replay(const char *environment)
{
    return job_start("exec env TMPDIR=$PWD %s \"$RANKLE\" replay --format json logs 2>stderr",
                     environment);
}

static Job *replay(const char *flags, const char *arguments, const char *environment)
{
    shell_ok(
        "test -e app%s || gcc -g %s -pthread \"$FIXTURES/reverse.c\" -o app%s; cp -f app%s app",
        flags, flags, flags, flags);
    record(arguments);
    return start_replay(environment);
}

static bool shell_holds(const char *command)
{
    g_autoptr(Output) output = shell("%s", command);
    return output->status == 0;
}

static void run_to(Job *session, const char *mark)
{
    assert_steer(session, "Breakpoint", "tbreak %s", place("reverse.c", mark));
    assert_steer(session, "Breakpoint", "continue");
}

static void test_from_crash(gconstpointer flags)
{
    g_autoptr(Job) session = replay(flags, "crash 10000000", "");
    assert_steer(session, "SIGSEGV.*\n.*at: crash", "continue");
    assert_steer(session, "Watchpoint 1", "watch table.target");
    assert_steer(session, "Watchpoint 1, fill at .*\n.*at: overrun", "reverse-continue");
    assert_reply(session, "[0] 6", "print round_number");
    assert_reply(session, "[0] 1", "print table.target == table.cells");
    assert_steer(session, "main .*\n.*crash .*\n.*fill [^\n]*$", "backtrace");
    assert_steer(session, "at: round$", "reverse-finish");

    // It has the same value at every checkpoint.
    assert_steer(session, "", "delete");
    assert_steer(session, "Watchpoint 2", "watch flipped");
    assert_steer(session, "at: flip-back", "rc");
    assert_reply(session, "[0] 1", "print flipped");
    assert_steer(session, "at: flip\n", "rc");
    assert_reply(session, "[0] 3", "print round_number");
    assert_steer(session, "Back at the start, main", "rc");
    assert_steer(session, "Back at the start, main", "reverse-next");
    assert_steer(session, "Watchpoint 2", "continue");
    assert_steer(session, "", "delete");
    assert_steer(session, "SIGSEGV.*\n.*at: crash", "continue");
    assert_reply(session, "[0] 499999950000000", "print sum");
}

// The line has run 30 million times, far too often for a trap at each.
static void test_hot_loop(gconstpointer flags)
{
    g_autoptr(Job) session = replay(flags, "crash 3000000", "");
    assert_steer(session, "SIGSEGV", "continue");
    assert_steer(session, "Breakpoint 1", "break %s", place("reverse.c", "hot"));
    assert_steer(session, "Breakpoint 1", "rc");
    assert_reply(session, "[0] 2999999", "print 44999985000000 - sum");
    assert_steer(session, "", "condition 1 44999985000000 - sum > 9000000");
    assert_steer(session, "Breakpoint 1", "rc");
    assert_reply(session, "[0] 11999990", "print 44999985000000 - sum");
    assert_steer(session, "", "delete");
    assert_steer(session, "at: spin$", "reverse-finish");
    assert_reply(session, "[0] 40499986500000", "print sum");
    assert_steer(session, "Watchpoint", "watch sum");
    assert_steer(session, "Watchpoint 2, spin", "rc");
    assert_reply(session, "[0] 2999999", "print 40499986500000 - sum");
    assert_reply(session, "[0] 8", "print round_number");
}

// gdb's own command stops at the entry of the innermost call.
static void test_finish_in_recursion(void)
{
    g_autoptr(Job) session = replay("-O0", "recursion", "");
    assert_steer(session, "Breakpoint", "tbreak %s if depth == 3", place("reverse.c", "ascent"));
    assert_steer(session, "Breakpoint", "continue");
    assert_steer(session, "at: recursion$", "reverse-finish");
    assert_reply(session, "[0] 4", "print depth");
    assert_steer(session, "at: descent$", "reverse-finish");
    assert_steer(session, "^!.*outermost", "reverse-finish");
    assert_steer(session, "Breakpoint", "break main if argc == 0");
    assert_steer(session, "Back at the start", "rc");
    assert_steer(session, "Exited with status 0", "continue");
}

static void test_output_and_files(void)
{
    g_autoptr(Job) session = replay("-O0", "files", "");
    assert_steer(session, "Breakpoint 1", "break %s", place("reverse.c", "print"));
    const char *const moves[][2] = {{"continue", "8"},  {"continue", "16"}, {"continue", "24"},
                                    {"rc", "16"},       {"rc", "8"},        {"continue", "16"},
                                    {"continue", "24"}, {"continue", "32"}, {"rc", "24"}};
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        assert_steer(session, "Breakpoint 1", "%s", moves[i][0]);
        g_autofree char *expected = g_strconcat("[0] ", moves[i][1], NULL);
        assert_reply(session, expected, "print sum");
    }
    assert_steer(session, "", "delete");
    assert_reply(session, "[0] Exited with status 0", "continue");
    await(shell_holds("grep -q 'round 3' stderr"));
    shell_ok("diff <(grep -o 'round . has.*' stderr) <(grep -o 'round . has.*' recorded) >&2 && "
             "diff journal.txt \"$(find rankle-replay-* -name journal.txt)\" >&2");
}

static void test_receive(void)
{
    shell_ok("mpicc -g \"$FIXTURES/reverse_receive.c\" -o app && rm -rf logs && "
             "\"$RANKLE\" record --ranks 0 --dir logs -- mpirun -n 1 ./app");
    g_autoptr(Job) session = start_replay("");
    assert_steer(session, "Breakpoint", "tbreak %s", place("reverse_receive.c", "end"));
    assert_steer(session, "Breakpoint", "continue");
    assert_steer(session, "Watchpoint", "watch inbox[54321]");
    assert_steer(session, "Watchpoint 2 in MPI_Recv, called by main .*\n.*at: receive", "rc");
    assert_reply(session, "[0] 3", "print round");
    assert_reply(session, "[0] 2", "print sum(inbox)");
    assert_steer(session, "", "delete");
    assert_steer(session, "^\\[0\\] main at .*\n.*at: receive$", "reverse-next");
    assert_steer(session, "^\\[0\\] main at .*\n.*at: send$", "reverse-step");
    assert_steer(session, "at: fill$", "reverse-next");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

static void test_changes(void)
{
    g_autoptr(Job) session = replay("-O0", "crash 10", "");
    run_to(session, "flip");
    assert_reply(session, "[0] 2", "print descend(2)");
    assert_reply(session, "[0] 3", "print (int)strlen(\"abc\")");
    assert_reply(session, "[0] 41", "print own");
    assert_steer(session, "at: flip-back$", "next");
    assert_reply(session, "[0] 135", "print sum");
    assert_steer(session, "at: flip$", "reverse-next");

    assert_steer(session, "", "set var sum = 7");
    assert_reply(session, "[0] 7", "print sum");
    assert_steer(session, "What you had changed is undone(.*\n)+.*at: flip-back", "next");
    assert_reply(session, "[0] 135", "print sum");
}

static void test_nan(void)
{
    g_autoptr(Job) session = replay("-O0", "nan 3000000", "");
    assert_steer(session, "Catchpoint 1", "catch nan");
    assert_steer(session, "Catchpoint 1, divide .*\n.*at: divide\n.*NaN from 0 / 0", "continue");
    assert_reply(session, "[0] 3", "print round_number");
    assert_steer(session, "Catchpoint 1", "continue");
    assert_reply(session, "[0] 4", "print round_number");
    assert_steer(session, "", "delete");
    run_to(session, "end");
    assert_reply(session, "[0] 3", "print flipped");
    assert_steer(session, "^!.*from its start", "catch fpe");
    assert_steer(session, "Catchpoint", "catch nan if round_number < 8");
    assert_steer(session, "at: divide\n.*NaN from 0 / 0", "rc");
    assert_reply(session, "[0] 7", "print round_number");
    assert_steer(session, "", "delete");
    assert_steer(session, "Watchpoint", "watch width");
    assert_steer(session, "at: narrow", "rc");
    assert_steer(session, "", "delete");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

static void test_nan_in_thread(void)
{
    g_autoptr(Job) session = replay("-O0", "nan-in-thread", "");
    assert_steer(session, "Catchpoint 1", "catch nan if round_number == 5");
    assert_steer(session, "at: divide\n.*NaN from 0 / 0", "continue");
    assert_reply(session, "[0] 3", "print flipped");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

static void test_software_watchpoint(void)
{
    g_autoptr(Job) session = replay("-O0", "crash 10", "");
    run_to(session, "flip");
    assert_steer(session, "Watchpoint", "watch $rbx");
    assert_steer(session, "^!.*cannot watch \\$rbx.*watch -l", "rc");
}

// The MPI library writes a local, through frames that gdb cannot unwind without its symbols.
static void test_fortran(gconstpointer mpi)
{
    shell_ok("mpif90.%s -g -O2 \"$FIXTURES/reverse_sum.f90\" -o app && rm -rf logs && "
             "\"$RANKLE\" record --ranks 0 --dir logs -- mpirun.%s -n 1 ./app >recorded",
             (const char *)mpi, (const char *)mpi);
    g_autoptr(Job) session = start_replay("");
    assert_steer(session, "Watchpoint 1", "watch total");
    assert_steer(session, "Watchpoint 1 in MPI_Allreduce(.*\n)+.*New value = 1$", "continue");
    assert_steer(session, "New value = 2$", "continue");
    assert_steer(session, "New value = 1$", "rc");
    assert_steer(session, "", "delete");
    assert_steer(session, "^\\[0\\] \\w+ at reverse_sum.f90", "reverse-next");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

static void test_lasting_change(void)
{
    g_autoptr(Job) session = replay("-O0", "crash 10", "");
    run_to(session, "flip");
    assert_steer(session, "", "set var sum = 1000");
    run_to(session, "crash");
    assert_reply(session, "[0] 1315", "print sum");
    assert_steer(session, "No further back.*\n.*at: flip\nYou changed the rank here", "rc");
    assert_reply(session, "[0] 1000", "print sum");
}

static void test_own_signal(void)
{
    g_autoptr(Job) session = replay("-O0", "signal 30000000", "");
    run_to(session, "end");
    assert_steer(session, "Watchpoint", "watch flipped");
    assert_steer(session, "take_signal at .*\n.*at: handler", "rc");
    assert_steer(session, "Back at the start", "rc");
    assert_steer(session, "", "delete");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

static void test_refusals(void)
{
    g_autoptr(Job) session = replay("-O0", "threads", "");
    assert_steer(session, "takes no argument", "rc 3");
    assert_steer(session, "^!.*A replay cannot catch that", "catch syscall");
    run_to(session, "thread");
    assert_reply(session, "[0] 42", "print own");
    assert_steer(session, "^!.*since it has started a thread", "reverse-next");
    assert_steer(session, "return unused", "next");
    assert_reply(session, "[0] Exited with status 0", "continue");

    g_autoptr(Job) live = steer_start("-- ./app threads");
    assert_steer(live, "^!.*Only a replay can run backwards.*rankle record", "rc");
}

static void test_processors_clock(void)
{
    g_autoptr(Job) session = replay("-O0", "clock 10000000", "");
    run_to(session, "end");
    assert_steer(session, "Watchpoint", "watch flipped");
    assert_steer(session, "Back at the start", "rc");
}

static void test_lammps(void)
{
    shell_ok("rm -rf logs && \"$RANKLE\" record --ranks 1 --dir logs -- mpirun -n 2 lmp -log none "
             "-in /usr/share/lammps/examples/melt/in.melt");
    g_autoptr(Job) session = start_replay("");
    assert_steer(session, "Breakpoint", "tbreak LAMMPS_NS::Finish::end");
    assert_steer(session, "Breakpoint", "continue");
    assert_steer(session, "Breakpoint", "tbreak LAMMPS_NS::PairLJCut::compute");
    assert_steer(session, "PairLJCut::compute", "rc");
    assert_steer(session, "Verlet::run", "reverse-finish");
    assert_steer(session, "Back at the start", "rc");
    assert_reply(session, "[1] Exited with status 0", "continue");
}

// The one in cuda-gdb's folder cannot read XML.
static void test_other_gdb(gconstpointer folder)
{
    g_autofree char *path =
        g_strdup_printf("PATH=\"$TESTS/../build-tools/%s/bin:$PATH\"", (const char *)folder);
    g_autoptr(Job) session = replay("-O0", "crash 1000", path);
    assert_steer(session, "SIGSEGV", "continue");
    assert_steer(session, "Watchpoint 1", "watch table.target");
    assert_steer(session, "at: overrun", "rc");
    assert_steer(session, "at: round$", "reverse-finish");
    assert_steer(session, "", "delete");
    assert_steer(session, "Back at the start", "rc");
    assert_steer(session, "SIGSEGV", "continue");
}

static void test_astray(void)
{
    g_autoptr(Job) session = replay("-O0", "clock 10000000 random", "");
    run_to(session, "end");
    assert_steer(session, "Watchpoint", "watch flipped");
    assert_steer(session, "at: end\nRun again from a checkpoint, the rank has not done", "rc");
    assert_reply(session, "[0] 10", "print round_number");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

// The condition is never true, so the search would take hours.
static void test_halt(void)
{
    g_autoptr(Job) session = replay("-O0", "crash 3000000", "");
    assert_steer(session, "SIGSEGV", "continue");
    assert_steer(session, "Breakpoint 1", "break %s if i < 0", place("reverse.c", "hot"));
    assert_steer(session, "", "set timeout 0.5s");
    assert_steer(session, "still runs", "rc");
    assert_steer(session, "", "set timeout 60s");
    assert_steer(session, "Halted", "halt");
    assert_steer(session, "", "delete");
    assert_steer(session, "SIGSEGV", "continue");
    assert_reply(session, "[0] 44999985000000", "print sum");
}

static pid_t find_parent(pid_t pid)
{
    RkProcStat stat;
    g_assert_true(rk_proc_stat(pid, &stat));
    return stat.parent;
}

static pid_t find_rank(Job *session)
{
    g_autofree char *reply = steer(session, "info inferiors");
    assert_matches(reply, "process \\d+");
    return (pid_t)g_ascii_strtoll(strstr(reply, "process ") + strlen("process "), NULL, 10);
}

static void test_memory_is_bounded(void)
{
    g_autoptr(Job) session = replay("-O0", "churn 2000", "RANKLE_CHECKPOINT_MB=1");
    run_to(session, "end");
    g_autoptr(GArray) checkpoints = rk_proc_list_children(find_rank(session));
    g_assert_cmpuint(checkpoints->len, >=, 2);
    g_assert_cmpuint(checkpoints->len, <=, 3);
    assert_steer(session, "Watchpoint", "watch flipped");
    assert_steer(session, "at: churn", "rc");
    assert_reply(session, "[0] 2", "print round_number");
}

static bool is_gone(pid_t pid)
{
    RkProcStat stat;
    return !rk_proc_stat(pid, &stat) || stat.state == 'Z';
}

// @data is how many parents above the stub the victim is, or -1 for the rank.
static void test_killed(gconstpointer data)
{
    g_autoptr(Job) session = replay("-O0", "crash 3000000", "");
    assert_steer(session, "SIGSEGV", "continue");
    assert_steer(session, "crash", "reverse-next");
    pid_t rank = find_rank(session), stub = (pid_t)rk_proc_status_number(rank, "TracerPid"),
          victim = GPOINTER_TO_INT(data) < 0 ? rank : stub;
    g_autoptr(GArray) processes = rk_proc_list_children(rank);
    g_assert_cmpuint(processes->len, >=, 2);
    g_array_append_val(processes, rank);
    g_array_append_val(processes, stub);
    for (int i = 0; i < GPOINTER_TO_INT(data); i++) {
        victim = find_parent(victim);
    }
    g_assert_no_errno(kill(victim, SIGKILL));
    RK_FOREACH_VALUE (const pid_t, pid, processes) {
        await(is_gone(*pid));
    }
}

#define SHOW_MOMENT "printf \"moment %ld %d\\n\", (long)$pc - $begin, *$ticks"

// reverse-finish is left out of recursions, where gdb's is wrong.
static void test_as_gdb(gconstpointer build)
{
    static const char *const commands[] = {"reverse-next",   "reverse-step",  "reverse-step",
                                           "reverse-step",   "reverse-stepi", "reverse-nexti",
                                           "reverse-step 3", "next",          "stepi"};
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(build));
    g_autoptr(GString) script =
        g_string_new("set $begin = (long)&begin\nset $ticks = (int *)&ticks\nreverse-next 3\n");
    for (int i = 1; i <= (g_test_slow() ? 150 : 25); i++) {
        g_string_append_printf(script, "%s\n%s\n",
                               i % 25
                                   ? commands[g_rand_int_range(random, 0, G_N_ELEMENTS(commands))]
                                   : "tbreak square\nreverse-continue\nreverse-finish",
                               SHOW_MOMENT);
    }
    g_assert_true(g_file_set_contents("moves", script->str, -1, NULL));
    shell_ok("%s -g -o app", (const char *)build);
    record("");
    g_autofree char *own = shell_output("\"$RANKLE\" replay --batch -ex 'tbreak end' -ex continue "
                                        "-ex 'set language c' -x moves logs | grep -o 'moment .*'");
    g_autofree char *gdbs =
        shell_output("gdb -nx -batch -ex 'tbreak begin' -ex run -ex 'record full' -ex 'tbreak end' "
                     "-ex continue -ex 'set language c' -x moves ./app | grep -o '^moment .*'");
    assert_matches(own, "^(moment -?\\d+ \\d+\n){25}");
    g_assert_cmpstr(own, ==, gdbs);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/from-crash/O0", "-O0", test_from_crash);
    g_test_add_data_func("/hot-loop/O2", "-O2", test_hot_loop);
    g_test_add_func("/finish-in-recursion", test_finish_in_recursion);
    g_test_add_func("/output-and-files", test_output_and_files);
    g_test_add_func("/receive", test_receive);
    g_test_add_func("/changes", test_changes);
    g_test_add_func("/nan", test_nan);
    g_test_add_data_func("/fortran/mpich", "mpich", test_fortran);
    g_test_add_func("/refusals", test_refusals);
    g_test_add_data_func("/killed/gdb", GINT_TO_POINTER(1), test_killed);
    if (g_test_slow()) {
        g_test_add_data_func("/from-crash/O2", "-O2", test_from_crash);
        g_test_add_data_func("/hot-loop/O0", "-O0", test_hot_loop);
        g_test_add_func("/lasting-change", test_lasting_change);
        g_test_add_func("/nan-in-thread", test_nan_in_thread);
        g_test_add_func("/software-watchpoint", test_software_watchpoint);
        g_test_add_data_func("/fortran/openmpi", "openmpi", test_fortran);
        g_test_add_func("/own-signal", test_own_signal);
        g_test_add_func("/processors-clock", test_processors_clock);
        g_test_add_func("/lammps", test_lammps);
        g_test_add_data_func("/other-gdb/newest", "gdb", test_other_gdb);
        g_test_add_data_func("/other-gdb/no-xml", "cuda-gdb", test_other_gdb);
        g_test_add_func("/astray", test_astray);
        g_test_add_func("/halt", test_halt);
        g_test_add_func("/memory-is-bounded", test_memory_is_bounded);
        g_test_add_data_func("/killed/rank", GINT_TO_POINTER(-1), test_killed);
        g_test_add_data_func("/killed/stub", GINT_TO_POINTER(0), test_killed);
        g_test_add_data_func("/killed/agent", GINT_TO_POINTER(2), test_killed);
        g_test_add_data_func("/killed/front-end", GINT_TO_POINTER(3), test_killed);
    }
    static const char *const builds[][2] = {
        {"c-O0", "gcc -O0 \"$FIXTURES/reverse_steps.c\""},
        {"c-O2", "gcc -O2 \"$FIXTURES/reverse_steps.c\""},
        {"c++-O0", "g++ -O0 -x c++ \"$FIXTURES/reverse_steps.c\""},
        {"c++-O2", "g++ -O2 -x c++ \"$FIXTURES/reverse_steps.c\""},
        {"fortran-O0", "gfortran -O0 \"$FIXTURES/reverse_steps.f90\""},
        {"fortran-O2", "gfortran -O2 -fno-inline \"$FIXTURES/reverse_steps.f90\""},
    };
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(builds) : 1); i++) {
        g_autofree char *path = g_strconcat("/as-gdb/", builds[i][0], NULL);
        g_test_add_data_func(path, builds[i][1], test_as_gdb);
    }
    return suite_run();
}
