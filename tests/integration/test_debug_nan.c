/* `catch nan` and `catch fpe`. */
#include "common/base/scoped.h"
#include "node/target/proc.h"
#include "support/steer.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_DELAY_US = 100000,
};

static const char *at(const char *mark)
{
    return place("nans.c", mark);
}

static const char *build(const char *flags)
{
    g_autofree char *name = g_strdelimit(g_strconcat("./nans", flags, NULL), " ", '_');
    shell_ok("test -e %s || gcc -g -D_GNU_SOURCE -fopenmp %s \"$FIXTURES/nans.c\" -o %s -lm", name,
             flags, name);
    return g_intern_string(name);
}

static Job *start(const char *ways, const char *command)
{
    Job *session = steer_start("-- %s %s", build("-O0"), ways);
    assert_steer(session, "^\\[0\\] Catchpoint 1: (nan|fpe)", "%s", command);
    return session;
}

// @mark may be NULL. @facts are the stop's last lines.
static void assert_stops(Job *session, const char *command, const char *mark, const char *facts)
{
    g_autofree char *reply = steer(session, "%s", command), *end = g_strconcat("\n", facts, NULL);
    assert_contains(reply, "] Catchpoint ");
    assert_contains(reply, mark ? at(mark) : "nans.c");
    g_assert_cmpstr(strstr(reply, end), ==, end);
}

static void assert_output_as_alone(Job *session, const char *program, const char *ways)
{
    g_assert_cmpint(job_finish(session), ==, 0);
    g_autofree char *alone = shell_output("%s %s", program, ways),
                    *debugged = shell_output("grep '^[a-z]' stderr");
    g_assert_cmpstr(debugged, ==, alone);
}

static void assert_ends_as_alone(Job *session, const char *ways)
{
    assert_reply(session, "[0] Exited with status 0", "continue");
    assert_output_as_alone(session, build("-O0"), ways);
}

static void test_scalars(void)
{
    static const char *const builds[] = {"-O0", "-O2", "-O2 -march=native -fno-plt", "-O0 -no-pie"};
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(builds) : 1); i++) {
        g_autoptr(Job) session = steer_start("-- %s none scalars", build(builds[i]));
        assert_reply(session, "[0] Catchpoint 1: nan", "catch nan");
        assert_stops(session, "continue", "divide", "NaN from 0 / 0");
        assert_stops(session, "continue", "subtract", "NaN from inf - inf");
        assert_steer(session, "Catchpoint 1, .*\n.*\nNaN from (inf \\* 0|0 \\* inf)$", "continue");
        assert_stops(session, "continue", "log", "NaN from log()");
        assert_stops(session, "continue", "log", "NaN from log()");
        assert_steer(session, "Catchpoint 1 in sqrt, called by make_scalars at ", "continue");
        assert_reply(session, "[0] Exited with status 0", "continue");
        assert_output_as_alone(session, build(builds[i]), "none scalars");
    }
}

static void test_infinities(void)
{
    g_autoptr(Job) session = start("none scalars", "catch fpe");
    assert_steer(session, "Will ignore", "ignore 1 6");
    assert_stops(session, "continue", "pole", "Division by zero in 1 / 0");
    assert_stops(session, "continue", "overflow", "Overflow in 1e+308 * 10");
    assert_stops(session, "continue", "narrow",
                 "Overflow in converting 1e+308 to single precision");
    assert_stops(session, "continue", "exp", "Overflow in exp()");
    assert_ends_as_alone(session, "none scalars");
}

static void test_vectors(void)
{
    bool has_fma = __builtin_cpu_supports("fma");
    const char *ways = has_fma ? "vectors wide" : "vectors";
    g_autoptr(Job) session = start(ways, "catch nan");
    assert_stops(session, "continue", NULL, "NaN from 0 / 0, in lane 1 of 2");
    assert_stops(session, "continue", NULL,
                 "NaN from sqrt(-0.1), in lane 1 of 4\nNaN from sqrt(-4), in lane 3 of 4");
    assert_stops(session, "continue", NULL, "NaN from inf + -inf, in lane 3 of 4");
    assert_stops(session, "continue", NULL, "NaN from 0 / 0");
    if (has_fma) {
        assert_stops(session, "continue", NULL, "NaN from 5 - 0 * -inf, in lane 3 of 4");
    }
    assert_ends_as_alone(session, ways);
}

// The libraries divide 0 by 0 to raise a flag, whatever their arguments are.
static void test_helpers(void)
{
    static const char *const builds[] = {"-O0", "-O2 -shared-libgcc", "-O0 -static"};
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(builds) : 1); i++) {
        g_autoptr(Job) session = steer_start("-- %s helpers", build(builds[i]));
        assert_reply(session, "[0] Catchpoint 1: nan", "catch nan");
        assert_stops(session, "continue", "quadruple",
                     "NaN from a subtraction in quadruple precision");
        assert_steer(session, "at: remainder\nNaN from (fmod\\(\\)|the math library)$", "continue");
        assert_stops(session, "continue", "complex",
                     "NaN from a complex division, which may yet give a number");
        g_free(steer(session, "delete"));
        assert_reply(session, "[0] Exited with status 0", "continue");
        assert_output_as_alone(session, build(builds[i]), "helpers");
    }
}

static void test_optimised_line(void)
{
    g_autoptr(Job) session = steer_start("-- %s loop trapped-loop", build("-O2"));
    assert_reply(session, "[0] Catchpoint 1: nan", "catch nan");
    assert_stops(session, "continue", "ratio", "NaN from 0 / 0");
    assert_steer(session, "SIGFPE .*\n.*at: ratio", "continue");
}

static void test_threads_and_children(void)
{
    g_autoptr(Job) session = start("threads child reset", "catch nan");
    assert_stops(session, "continue", "thread", "NaN from 0 * inf");
    assert_stops(session, "continue", "region", "NaN from 0 / 0");
    assert_reply(session, "[0] 5", "print i");
    assert_steer(session, "Catchpoint 1 in a worker process, make_in_child", "continue");
    // By the second of these the worker has surely gone, and must not have taken libm with it.
    assert_stops(session, "continue", "reset", "NaN from acos()");
    assert_stops(session, "continue", "reset", "NaN from acos()");
    assert_ends_as_alone(session, "threads child reset");
}

// A timer's signal is pending at each `continue`.
static void test_as_breakpoint(void)
{
    g_autoptr(Job) session = start("many", "catch nan if i % 2 == 1 && $rank == 0");
    assert_steer(session, "Will ignore", "ignore 1 1");
    assert_stops(session, "continue", "many", "NaN from 0 / 0");
    assert_reply(session, "[0] 3", "print i");
    assert_steer(session, "IM DM ZM OM UM PM", "print $mxcsr");
    assert_stops(session, "continue", "many", "NaN from 0 / 0");
    assert_reply(session, "[0] 5", "print i");
    assert_steer(session, "1  catch nan if .*, hit 3 times$", "info break");
    assert_steer(session, "Saved 1", "save breakpoints saved");
    shell_ok("grep -q '^catch .*nan if i' saved");
    g_free(steer(session, "condition 1"));
    g_free(steer(session, "disable 1"));
    assert_steer(session, "^\\[0\\] make_many at ", "next 3");
    g_free(steer(session, "enable 1"));
    assert_stops(session, "next 4", "many", "NaN from 0 / 0");
    assert_reply(session, "[0] 7", "print i");
    // gdb now steps a copy of the instruction, to pass the breakpoint.
    assert_steer(session, "Breakpoint 2", "break *$pc");
    assert_steer(session, "Breakpoint 2, ", "continue");
    assert_stops(session, "continue", "many", "NaN from 0 / 0");
    assert_reply(session, "[0] 8", "print i");
    g_free(steer(session, "delete"));
    assert_ends_as_alone(session, "many");
}

// The instruction that traps is a copy in the condition's trampoline.
static void test_under_condition(void)
{
    g_autoptr(Job) session = start("many", "tcatch nan");
    assert_stops(session, "continue", "many", "NaN from 0 / 0");
    assert_steer(session, "Breakpoint 2", "break *$pc if i == 8");
    assert_steer(session, "Catchpoint 3", "catch nan if i == 6 || i == 8");
    assert_stops(session, "continue", "many", "NaN from 0 / 0");
    assert_reply(session, "[0] 6", "print i");
    assert_steer(session, "Breakpoint 2, ", "continue");
    assert_stops(session, "continue", "many", "NaN from 0 / 0");
    assert_reply(session, "[0] 8", "print i");
    assert_ends_as_alone(session, "many");
}

static void test_condition_in_callers_frame(void)
{
    g_autoptr(Job) session = steer_start("-- %s scalars", build("-O0"));
    assert_steer(session, "Breakpoint 1", "tbreak %s", at("log"));
    assert_steer(session, "Breakpoint 1", "continue");
    assert_steer(session, "Catchpoint 2", "tcatch nan if i == 1");
    assert_stops(session, "continue", "log", "NaN from log()");
    assert_reply(session, "[0] 1", "print i");
    assert_ends_as_alone(session, "scalars");
}

static void test_programs_own_traps(void)
{
    g_autoptr(Job) invalid = start("invalid", "catch nan");
    assert_steer(invalid, "SIGFPE .*\n.*first trap", "continue");
    assert_ends_as_alone(invalid, "invalid");

    g_autoptr(Job) division = start("division", "catch fpe");
    assert_stops(division, "continue", "first trap", "NaN from 0 / 0");
    assert_steer(division, "SIGFPE .*\n.*second trap", "continue");
    assert_ends_as_alone(division, "division");

    g_autoptr(Job) integers = start("integers", "catch nan");
    assert_stops(integers, "continue", NULL, "NaN from 0 / 0");
    assert_steer(integers, "SIGFPE ", "continue");
    assert_reply(integers, "[0] Died of SIGFPE", "continue");
}

static bool has_printed(const char *text)
{
    g_autofree char *output = NULL;
    return g_file_get_contents("stderr", &output, NULL, NULL) && strstr(output, text);
}

static void test_saved_masks_outlive_release(void)
{
    g_autoptr(Job) session = start("saved", "catch nan");
    assert_stops(session, "continue", "saved", "NaN from 0 / 0");
    assert_steer(session, "Released", "release");
    await(has_printed("restored -nan, flags 0x1"));
    g_assert_true(has_printed("masks 0x1f80"));
}

static void test_fortran(void)
{
    shell_ok("gfortran -g \"$FIXTURES/nans.f90\" -o fortran");
    g_autoptr(Job) session = steer_start("-- ./fortran");
    assert_steer(session, "Catchpoint 1", "catch nan");
    assert_steer(session, "Catchpoint 1, nans at .*\n.*at: root\nNaN from sqrt\\(-1\\)$",
                 "continue");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

static void test_ranks(void)
{
    static const char *const mpis[] = {"openmpi", "mpich"};
    for (size_t i = 0; i < (g_test_slow() ? G_N_ELEMENTS(mpis) : 1); i++) {
        shell_ok("mpicc.%s -g \"$TESTS/../examples/diffuse.c\" -o diffuse", mpis[i]);
        g_autoptr(Job) session = steer_start("-- mpirun.%s -n 4 ./diffuse", mpis[i]);
        assert_reply(session, "[0-2] Catchpoint 1: nan", "catch $a{0-2}::nan");
        assert_steer(session, "Breakpoint 2", "break diffuse.c:45");
        assert_steer(session,
                     "(?m)^\\[2\\] Catchpoint 1, advance at diffuse.c:25\n.*\nNaN from 0 / 0",
                     "continue");
        g_free(steer(session, "delete"));
        assert_steer(session, "Exited with status 0", "continue");
    }
}

static bool is_gone(pid_t pid)
{
    RkProcStat stat;
    return !rk_proc_stat(pid, &stat) || stat.state == 'Z';
}

// The front end, the agent and gdb descend from each other. One past them, nobody is killed.
static void kill_generation(const Job *job, unsigned generation, const char *script)
{
    g_autoptr(Job) session = steer_start("--timeout 100ms %d", job->pid);
    assert_steer(session, "Catchpoint 1", "catch nan");
    g_autoptr(GArray) processes = list_process_tree(session->pid);
    g_assert_cmpuint(processes->len, ==, 3);
    dprintf(session->input, "%s", script);
    g_usleep(g_test_rand_int_range(0, MAX_DELAY_US));
    if (generation < processes->len) {
        kill(g_array_index(processes, pid_t, generation), SIGKILL);
    }
    job_finish(session);
    RK_FOREACH_VALUE (const pid_t, process, processes) {
        await(is_gone(*process));
    }
}

static void test_kills(void)
{
    static const char *const scripts[] = {
        "condition 1 0\ncontinue\n",
        "continue\ncontinue\nnext\nprint is_told_to_stop()\ncontinue\n",
        "continue\nbreak *$pc if 0\ncondition 1 0\ncontinue\n",
        "continue\nbreak *$pc if $_inferior < 0\ncondition 1 0\ncontinue\ncontinue\n"};
    static const unsigned generations[] = {2, 1, 2, 0, 2, 3};
    for (size_t i = 0; i < (g_test_slow() ? 120 : G_N_ELEMENTS(generations)); i++) {
        shell_ok("rm -f stop");
        g_autoptr(Job) job = job_start("exec %s churn", build("-O0"));
        job_await_output(job, "ready", 1);
        kill_generation(job, generations[i % G_N_ELEMENTS(generations)],
                        scripts[g_test_rand_int_range(0, G_N_ELEMENTS(scripts))]);
        assert_job_unharmed(job);
        shell_ok("touch stop");
        g_assert_cmpint(job_finish(job), ==, 0);
        g_autofree char *output = job_output(job);
        assert_contains(output, "right, masks 0x1f80");
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/nan/scalars", test_scalars);
    g_test_add_func("/nan/infinities", test_infinities);
    g_test_add_func("/nan/vectors", test_vectors);
    g_test_add_func("/nan/helpers", test_helpers);
    g_test_add_func("/nan/optimised-line", test_optimised_line);
    g_test_add_func("/nan/threads-and-children", test_threads_and_children);
    g_test_add_func("/nan/as-breakpoint", test_as_breakpoint);
    g_test_add_func("/nan/under-condition", test_under_condition);
    g_test_add_func("/nan/condition-in-callers-frame", test_condition_in_callers_frame);
    g_test_add_func("/nan/programs-own-traps", test_programs_own_traps);
    g_test_add_func("/nan/saved-masks-outlive-release", test_saved_masks_outlive_release);
    g_test_add_func("/nan/fortran", test_fortran);
    g_test_add_func("/nan/ranks", test_ranks);
    g_test_add_func("/nan/kills", test_kills);
    return suite_run();
}
