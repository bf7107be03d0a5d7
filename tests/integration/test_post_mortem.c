// A Python exception stops its rank: one that nothing catches, and with `catch exception` any.
#include "support/hang_job.h"
#include "support/python.h"
#include "support/steer.h"

#include <string.h>
#include <unistd.h>

#define FAILS " \"$FIXTURES/python_fails.py\" "
#define CATCHES " \"$FIXTURES/python_catches.py\""
#define TORCH_FAILS " \"$FIXTURES/torch_fails.py\" %s \"$(mktemp -u -p \"$PWD\")\""
#define ANY "(.|\n)*"
#define DIVIDE "divide at python_fails.py:14\n14  return share / count.*\nZeroDivisionError: "
#define DEAD_THREAD "thread loader of rank . raised \"ZeroDivisionError: .*\" at python_fails.py:14"

// Returns a session on the @job that `rankle run --on-crash debug` holds.
static Job *join(const Job *job)
{
    job_await_output(job, "join it with: ", 1);
    g_autofree char *target =
        shell_output("sed -n 's/.*join it with: rankle debug //p' %s", job->log);
    return steer_start("%s", target);
}

static void test_frames(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) session = steer_start("-- %s" FAILS "hook", python);
    assert_steer(session, "^\\[0\\] Uncaught exception, " DIVIDE "division by zero$", "continue");
    assert_reply(session, "[0] share = 1", "info locals");
    assert_reply(session, "[0] ('division by zero',)", "print $_exception.args");
    assert_steer(session,
                 "^[^\n]*\n.*traceback of Zero.*\n.*<module>.*\n.*main.*\n.*average.*\n.*divide",
                 "where");
    assert_steer(session, "raised \"ZeroDivisionError.* at python_fails.py:14, and is stopped",
                 "why");
    assert_steer(session, "^\\[0\\] average at python_fails.py:19", "up");
    assert_reply(session, "[0] ([], 0)", "print values, total");
    assert_steer(session, "> +19 +return divide", "list");
    assert_steer(session, "^\\[0\\] divide at", "down");
    assert_steer(session, "^!.*no frame that far in", "down");
    assert_steer(session, "^\\[0\\] main at", "frame 2");
    assert_steer(session, "^\\[0\\] divide at", "frame 0");
    assert_steer(session, "^!.*exception has ended these frames", "next");
    assert_reply(session, "[0] Exited with status 7", "continue");
}

static void test_chained(void)
{
    g_autoptr(Job) session =
        steer_start("-- env PYTHONPATH=\"$FIXTURES\" " DEBIAN_PYTHON " -B -m python_fails chained");
    assert_steer(session,
                 "Uncaught exception, configure at python_fails.py:32\n.*\nValueError: no setting\n"
                 "It follows from KeyError: 'depth' \\(raised in look_up at python_fails.py:23\\)$",
                 "continue");
    assert_steer(session, "traceback of the earlier KeyError.*\n.*configure.*\n.*look_up", "where");
    assert_steer(session, "^\\[0\\] look_up at python_fails.py:23", "down 2");
    assert_reply(session, "[0] 'depth'", "print key");
    assert_reply(session, "[0] Exited with status 1", "continue");
}

// The row has the fixture's mode and the reply to `continue`.
static void test_first_stop(gconstpointer data)
{
    const char *const *row = data;
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON FAILS "%s", row[0]);
    assert_steer(session, row[1], "continue");
}

static void test_syntax_error(void)
{
    g_autoptr(Output) session = shell(
        "echo 'def (' >broken.py; \"$RANKLE\" debug --batch -- " DEBIAN_PYTHON " -m broken 2>&1");
    assert_contains(session->out, "SyntaxError");
    assert_lacks(session->out, "Uncaught");
}

static void test_child(const char *python, const void *method)
{
    g_autoptr(Job) session = steer_start("-- %s" FAILS "%s", python, (const char *)method);
    assert_steer(session, "^\\[0\\] Uncaught exception in a worker process, " DIVIDE, "continue");
    assert_reply(session, "[0] 1", "print share");
    assert_steer(session, "traceback of ZeroDivisionError", "where");
    assert_reply(session, "[0] Exited with status 11", "continue");
}

static void test_before_abort(void)
{
    g_autoptr(Job) session =
        steer_start("-- mpirun.openmpi -n 2 " DEBIAN_PYTHON " -m mpi4py" FAILS "mpi");
    assert_steer(session,
                 "^\\[1\\] Uncaught exception, " DIVIDE ANY
                 "\\[0\\] Waiting in MPI_Barrier for rank 1",
                 "continue");
    assert_steer(session, "rank 1 raised" ANY "rank 0 +waits in MPI_Barrier", "why");
    g_autofree char *end = steer(session, "continue 1::");
    assert_matches(end,
                   "\\[1\\] (Exited with status 1|Died of|SIG)"); // The launcher may be quicker.
}

static bool has_printed_traceback(void)
{
    g_autoptr(Output) found = shell("grep -q Traceback stderr");
    return found->status == 0;
}

static void test_released(void)
{
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON FAILS "plain");
    assert_steer(session, "Uncaught exception", "continue");
    assert_steer(session, "Released", "release");
    await(has_printed_traceback());
}

static void test_held(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) job = hang_job_start("--on-crash debug", "%s" FAILS "hook", python);
    g_autoptr(Job) session = join(job);
    assert_steer(session, "^\\[0\\] Uncaught exception, divide at python_fails.py:14", "status");
    assert_steer(session, "^\\[0\\] average at", "up");
    assert_reply(session, "[0] 1", "print len([values])");
    assert_steer(session, "rank 0 raised \"ZeroDivisionError", "why");
    assert_reply(session, "[0] Exited with status 7", "continue");
    g_assert_cmpint(job_finish(session), ==, 0);
    g_assert_cmpint(job_finish(job), ==, 7);
    assert_failure("exit exception", "^Rank 0 raised \"ZeroDivisionError");
}

// The run's agent holds one rank, and has not yet heard the other.
static void test_all_held(void)
{
    g_autoptr(Job) job = hang_job_start("--on-crash debug", "mpirun.openmpi -n 2 " DEBIAN_PYTHON
                                                            " -m mpi4py" FAILS "mpi-all");
    g_autoptr(Job) session = join(job);
    // A rank that has yet to raise stops at the attach first.
    g_autofree char *status = steer(session, "status");
    if (!strstr(status, "[0-1] Uncaught")) {
        g_free(steer(session, "continue %d::", strstr(status, "[0] Uncaught") != NULL));
    }
    assert_reply(session, "[0-1] 1", "print share");
    g_assert_cmpint(job_finish(session), ==, 0);
    g_assert_cmpint(job_finish(job), !=, 0);
}

static void test_nobody_joins(void)
{
    g_autoptr(Output) job =
        hang_job_run("--on-crash debug --hold 100ms", DEBIAN_PYTHON FAILS "plain");
    g_autoptr(Output) plain = shell(DEBIAN_PYTHON FAILS "plain");
    g_assert_cmpint(job->status, ==, 1);
    assert_contains(job->err, plain->err);
    g_autoptr(Output) tolerated =
        hang_job_run("--on-crash debug", "sh -c '" DEBIAN_PYTHON FAILS "plain || true'");
    assert_finished(tolerated);
}

// Without `-m mpi4py` the rank goes on to wait in MPI_Finalize.
static void test_hang_after_hold(void)
{
    g_autoptr(Output) job = hang_job_run("--on-crash debug --hold 100ms",
                                         "mpirun.openmpi -n 2 " DEBIAN_PYTHON FAILS "mpi");
    g_assert_cmpint(job->status, ==, 124);
    assert_contains(job->err, "is held for");
    assert_failure("hang exception", "^Rank 1 raised \"ZeroDivisionError.*has not ended");
}

static void test_catch(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) session = steer_start("-- %s" CATCHES, python);
    assert_reply(session, "[0] Catchpoint 1: exception", "catch exception");
    assert_steer(session,
                 "^\\[0\\] Catchpoint 1, check at python_catches.py:20\n.*\nDiverged: step 0$",
                 "continue");
    assert_steer(session, "^\\[0\\] train at", "up");
    assert_reply(session, "[0] (0, Diverged('step 0'))", "print step, $_exception");
    assert_steer(session, "Diverged: step 1$", "continue");
    assert_steer(session, "Diverged: step 2$", "continue");
    assert_steer(session, "at: loads\nJSONDecodeError: .*\\(raised in raw_decode at decoder.py",
                 "continue");
    assert_steer(session, "at: open\nFileNotFoundError", "continue");
    assert_steer(session, "^\\[0\\] <module> at .*\n.*except OSError", "next");
    assert_steer(session, "at: again\nFileNotFoundError", "continue");
    assert_reply(session, "[0] 1  catch exception, hit 6 times", "info break");
    assert_reply(session, "[0] Exited with status 0", "continue");
    // No frame has been kept alive.
    g_assert_cmpint(job_finish(session), ==, 0);
    g_autofree char *printed = shell_output("grep -o 'caught\\|freed' stderr");
    g_autofree char *plain = shell_output("%s" CATCHES, python);
    g_assert_cmpstr(printed, ==, plain);
}

static void test_catch_types(void)
{
    g_autoptr(Job) session = steer_start("-- mpirun.openmpi -n 2 " DEBIAN_PYTHON CATCHES);
    assert_steer(session, "Catchpoint 1",
                 "catch exception ArithmeticError if str($_exception) == 'step ' + str($rank + 1)");
    assert_steer(session, "^\\[1\\] Catchpoint 2: exception IOError$",
                 "tcatch 1::exception IOError");
    assert_steer(session, "Catchpoint 3", "catch exception json.JSONDecodeError");
    assert_steer(session, "No exception of that name.*Did you mean KeyError",
                 "catch exception KeyEror");
    assert_steer(session, "^!.*write: catch exception", "catch exception KeyError, OSError");
    assert_steer(session,
                 "^\\[0\\] Catchpoint 1, " ANY "step 1\n\\[1\\] Catchpoint 1, " ANY "step 2$",
                 "continue");
    assert_steer(session, "^\\[0-1\\] Catchpoint 3, .*\n.*at: loads", "continue");
    g_autofree char *reply = steer(session, "continue");
    assert_contains(reply, "[0] Catchpoint 4 for exception KeyEror was never hit");
    assert_matches(reply, "\\[1\\] Catchpoint 2, .*\n.*at: open");
    assert_steer(session, "\\[1\\] Exited with status 0", "continue");
}

static void test_catch_in_libraries(void)
{
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON CATCHES);
    assert_steer(session, "Catchpoint 1",
                 "catch exception -all KeyError if 'NO SUCH' in str($_exception)");
    assert_steer(session, "Catchpoint 2", "catch exception Diverged");
    assert_steer(session, "Catchpoint 3", "catch exception OSError");
    assert_steer(session, "Catchpoint 1, __getitem__ at .*os", "continue");
    assert_reply(session, "", "delete 1");
    assert_reply(session, "", "disable 2");
    assert_steer(session, "Catchpoint 3, .*\n.*at: open", "continue");
}

// mpi4py adds frames of its own to a traceback, under names that look like the user's files.
static void test_catch_from_cython(void)
{
    g_autoptr(Job) session = steer_start("-- mpirun.openmpi -n 1 " DEBIAN_PYTHON FAILS "mpi-call");
    assert_steer(session, "Catchpoint 1", "catch exception MPI.Exception");
    assert_steer(session, "Catchpoint 1, run_mpi .*\n.*at: send\nException: MPI_ERR_RANK",
                 "continue");
    assert_steer(session, "Uncaught exception, run_mpi .*\n.*at: send", "continue");
}

static void test_catch_without_python(void)
{
    g_autoptr(Job) session = steer_start("-- /bin/true");
    assert_steer(session, "^!.*cannot catch Python's exceptions.*catch throw", "catch exception");
}

static void test_thread_stops(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) session = steer_start("-- %s" FAILS "thread-timeout", python);
    assert_steer(session, "^\\[0\\] Uncaught exception of the thread loader, " DIVIDE, "continue");
    assert_reply(session, "[0] 1", "print share");
    assert_steer(session, DEAD_THREAD, "why");
    assert_steer(session, "^\\[0\\] Uncaught exception in get, called by main", "continue");
    assert_steer(session, "raised \"Empty\".*likely cause: the " DEAD_THREAD, "why");
}

static void test_thread_then_failure(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Output) good = hang_job_run("--on-crash debug", "%s" FAILS "thread", python);
    assert_finished(good);
    g_assert_cmpstr(good->err, ==, "own hook\n");
    output_free(hang_job_run("", "%s" FAILS "thread-timeout", python));
    assert_failure("exit exception", "^Rank 0 raised \"Empty\".*likely cause: the " DEAD_THREAD);
    assert_culprit("0", "python_fails.py", "timeout");
    assert_jq("out/report.json", ".verdict.cause | [.kind, .certainty, .thread, .line]",
              "[\"dead-thread\",\"likely\",\"loader\",14]");
}

static void test_thread_is_no_cause(void)
{
    output_free(hang_job_run("", DEBIAN_PYTHON FAILS "thread-unrelated"));
    assert_failure("exit exception", "^Rank 0 raised \"ValueError.*[0-9]\\. The " DEAD_THREAD);
    assert_jq("out/report.json", ".verdict.cause.kind", "null");
}

// Before 3.13 a function of Rankle's stands in for the one that starts threads.
static void test_thread_start_unchanged(const char *python, const void *data G_GNUC_UNUSED)
{
    shell_ok(
        "printf '%%s\\n' 'import threading, pickle' 'from _thread import start_new_thread as f' "
        "'print(f, f.__module__, f.__doc__, pickle.loads(pickle.dumps(f)) is f)' "
        "'class Proxy:' '    __call__ = done = threading.Event().set' "
        "'    def __getattr__(self, name): print(name)' "
        "'f(Proxy(), ()); Proxy.done.__self__.wait()' >start.py");
    g_autofree char *plain = shell_output("%s start.py", python);
    g_autoptr(Output) job = hang_job_run("", "%s start.py", python);
    g_assert_cmpstr(g_strchomp(job->out), ==, g_strchomp(plain));
}

static void test_thread_then_hang(void)
{
    g_autoptr(Output) job =
        hang_job_run(KILL_WHEN_QUIET, "mpirun.openmpi -n 2 " DEBIAN_PYTHON FAILS "mpi-thread");
    g_assert_cmpint(job->status, ==, 124);
    assert_jq("out/report.json", "[.outcome, .verdict.cause.kind, .verdict.cause.ranks]",
              "[\"hang\",\"dead-thread\",\"1\"]");
    assert_culprit("1", "python_fails.py", "get");
}

static void test_thread_seen_later(void)
{
    g_autoptr(Job) job = hang_job_start("", DEBIAN_PYTHON FAILS "thread-hang");
    pid_t pid = hang_job_await_ready(job);
    output_free(shell("\"$RANKLE\" stacks %d --format json -o report.json", pid));
    g_autofree char *summary = jq("report.json", ".verdict.summary");
    assert_matches(summary, DEAD_THREAD);
    g_autoptr(Job) session = steer_start("%d", pid);
    assert_steer(session, DEAD_THREAD, "why");
}

// The debugger loads a hook of its own for the catchpoint, beside that of the run's library.
static void test_attached_to_run(const char *python, const void *data G_GNUC_UNUSED)
{
    shell_ok("rm -f go");
    g_autoptr(Job) job = hang_job_start("", "%s" FAILS "wait", python);
    g_autoptr(Job) session = steer_start("%d", hang_job_await_ready(job));
    g_autofree char *reply = steer(session, "catch exception ArithmeticError");
    shell_ok("touch go");
    if (strstr(reply, "gdb cannot call functions")) {
        shell_ok("grep -qw amx_tile /proc/cpuinfo"); // An old gdb cannot load the hook there.
    } else {
        assert_steer(session, "^\\[0\\] Catchpoint 1, " DIVIDE, "continue");
    }
    assert_steer(session, "Uncaught exception, " DIVIDE, "continue");
    assert_steer(session, "^\\[0\\] average at", "up");
    assert_reply(session, "[0] 1", "print len([values])");
    assert_reply(session, "[0] Exited with status 1", "continue");
}

static char *format_torch_launch(const char *mode)
{
    return g_str_equal(mode, "spawn")
               ? g_strdup_printf(TOOLS "/torch/bin/python" TORCH_FAILS, mode)
               : g_strdup_printf(TOOLS
                                 "/torch/bin/torchrun --nproc-per-node 2 --master-addr 127.0.0.1 "
                                 "--master-port %d" TORCH_FAILS,
                                 20000 + getpid() % 10000, mode);
}

// Rank 0 would have raised too, had the group been destroyed.
static void assert_torch_stop(Job *session)
{
    assert_steer(session, "^\\[1\\] Uncaught exception, train at torch_fails.py:18", "status 1::");
    assert_reply(session, "[1] 6.0", "print 1::weights.sum().item()");
    assert_steer(session, "^\\[1\\] run at torch_fails.py", "up 1::");
    assert_steer(session, "rank 1 raised \"RuntimeError" ANY "rank 0 +(waits|is)", "why");
    g_autofree char *states = steer(session, "status 0::");
    assert_lacks(states, "Uncaught");
}

static bool has_rank_1_stopped(Job *session)
{
    g_usleep(G_USEC_PER_SEC / 2); // Each question costs the ranks processor time.
    g_autofree char *states = steer(session, "status");
    return strstr(states, "[1] Uncaught");
}

static void test_torch(gconstpointer mode)
{
    g_autofree char *launch = format_torch_launch(mode);
    g_autoptr(Job) session = steer_start("--timeout 4m -- %s", launch);
    // On a busy machine PyTorch takes longer to start than a test waits for one reply.
    assert_reply(session, "", "set timeout 1s");
    g_free(steer(session, "continue"));
    await(has_rank_1_stopped(session));
    assert_reply(session, "", "set timeout 4m");
    g_autofree char *reply = steer(session, "wait");
    assert_matches(reply, "\\[0\\] Waiting in .*all_reduce.* for rank 1, which is stopped");
    assert_lacks(reply, "Did not arrive within");
    assert_torch_stop(session);
    assert_steer(session, "\\[1\\] (Exited with status 1|SIGTERM)", "continue 1::");
}

static void test_torch_held(gconstpointer mode)
{
    g_autofree char *launch = format_torch_launch(mode);
    g_autoptr(Job) job = hang_job_start("--on-crash debug", "%s", launch);
    g_autoptr(Job) session = join(job);
    assert_torch_stop(session);
    g_assert_cmpint(job_finish(session), ==, 0);
    g_assert_cmpint(job_finish(job), ==, 1);
    assert_culprit("1", "torch_fails.py", "train");
}

static void test_torch_caught(void)
{
    g_autofree char *launch = format_torch_launch("caught");
    g_autoptr(Output) job = hang_job_run("--on-crash debug --hold 1s", "%s", launch);
    assert_finished(job);
    assert_lacks(job->err, "is held");
}

// destroy_process_group() is stood in for, so that the guess about each form needs no PyTorch.
static void test_teardown_forms(const char *python, const void *data G_GNUC_UNUSED)
{
    shell_ok("%s -B \"$FIXTURES/teardown_forms.py\" \"$TESTS/../src/rank/preload\"", python);
}

int main(int argc, char **argv)
{
    static const char *const first_stops[][2] = {
        {"exit", "^\\[0\\] Exited with status 3$"},
        {"interrupt", "^\\[0\\] (SIGINT|Died of SIGINT)"},
        {"hidden", "Uncaught exception, configure .*\n.*\nValueError: no setting$"},
        {"library", "Uncaught exception in loads, called by parse .*\n.*\nJSONDecodeError"},
        {"deep", "Uncaught exception, recurse .*\n.*\nRecursionError"},
    };
    static const char *const torch_modes[] = {"plain", "finally", "with", "spawn"};
    suite_init(&argc, &argv);
    python_test_add("frames", test_frames, NULL);
    g_test_add_func("/chained", test_chained);
    for (size_t i = 0; i < G_N_ELEMENTS(first_stops); i++) {
        g_autofree char *path = g_strconcat("/first-stop/", first_stops[i][0], NULL);
        g_test_add_data_func(path, first_stops[i], test_first_stop);
    }
    python_test_add("child/fork", test_child, "fork");
    g_test_add_func("/before-abort", test_before_abort);
    python_test_add("held", test_held, NULL);
    g_test_add_func("/all-held", test_all_held);
    g_test_add_func("/nobody-joins", test_nobody_joins);
    g_test_add_func("/hang-after-hold", test_hang_after_hold);
    python_test_add("catch", test_catch, NULL);
    g_test_add_func("/catch-types", test_catch_types);
    g_test_add_func("/catch-in-libraries", test_catch_in_libraries);
    g_test_add_func("/catch-without-python", test_catch_without_python);
    python_test_add("thread-stops", test_thread_stops, NULL);
    python_test_add("thread-then-failure", test_thread_then_failure, NULL);
    g_test_add_func("/thread-is-no-cause", test_thread_is_no_cause);
    python_test_add("thread-start-unchanged", test_thread_start_unchanged, NULL);
    g_test_add_func("/thread-seen-later", test_thread_seen_later);
    python_test_add("attached-to-run", test_attached_to_run, NULL);
    python_test_add("teardown-forms", test_teardown_forms, NULL);
    if (g_test_slow()) {
        g_test_add_func("/syntax-error", test_syntax_error);
        g_test_add_func("/catch-from-cython", test_catch_from_cython);
        g_test_add_func("/released", test_released);
        g_test_add_func("/thread-then-hang", test_thread_then_hang);
        python_test_add("child/spawn", test_child, "spawn");
        python_test_add("child/forkserver", test_child, "forkserver");
        g_test_add_func("/torch/caught", test_torch_caught);
    }
    for (size_t i = 0; g_test_slow() && i < G_N_ELEMENTS(torch_modes); i++) {
        g_autofree char *path = g_strconcat("/torch/debug/", torch_modes[i], NULL),
                        *held = g_strconcat("/torch/held/", torch_modes[i], NULL);
        g_test_add_data_func(path, torch_modes[i], test_torch);
        g_test_add_data_func(held, torch_modes[i], test_torch_held);
    }
    return suite_run();
}
