// Python in a job that `rankle debug` attaches to: values from memory, and the hook put in late.
#include "support/check.h"
#include "support/python.h"
#include "support/steer.h"

#include <signal.h>
#include <sys/syscall.h>

#define AT(mark) place("python_looping.py", mark)
#define NOT_NOW ", but Python cannot safely run where Rankle has stopped this rank; `next` or"

// Waits until the main thread reads its input, which is where the fixtures hang.
static void await_read(pid_t pid)
{
    shell_ok("until grep -q '^%d 0x0 ' /proc/%d/syscall; do sleep 0.02; done", SYS_read, pid);
}

static Job *start_hung(const char *python)
{
    Job *job = job_start("exec %s \"$FIXTURES/python_hung.py\"", python);
    job_await_output(job, "ready", 1);
    await_read(job->pid);
    return job;
}

// Each expression gives what the fixture's own Python has made of it. Of an error, that is its
// type.
static void assert_like_python(Job *session)
{
    g_autofree char *expected = shell_output("cat expected");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(expected), "\n", 0);
    g_assert_cmpuint(g_strv_length(lines), >, 70);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, "\t", 2);
        bool is_error = *parts[1] == '!';
        g_autofree char *reply = steer(session, "print %s", parts[0]);
        g_autofree char *wanted =
            g_strconcat(is_error ? "![0] " : "[0] ", parts[1] + is_error, NULL);
        g_test_message("%s", parts[0]);
        g_assert_cmpstr(is_error ? g_strdelimit(reply, ":", '\0') : reply, ==, wanted);
    }
}

static void test_values(const char *python, const void *data G_GNUC_UNUSED)
{
    // Each would have a wrong answer if only the stored values were read.
    static const char *const refusals[][2] = {
        {"config.twice", "`Config.twice` would have to run"},
        {"exposed.twice", "`Config.twice` would have to run"},
        {"lazy.other", "`Lazy.__getattr__` would have to run"},
        {"guarded.x", "`Guarded.__getattribute__` would have to run"},
        {"backwards[0]", "`Reversed.__getitem__` would have to run"},
        {"counts['new']", "`defaultdict.__missing__` would have to run"},
        {"by_enum[1]", "`Colour == int` would have to run"},
        {"items.append", "`list.append` would have to run"},
        {"sorted(items)", "`sorted` would have to run"},
        {"2 ** 64", "Only Python can compute `\\*\\*` for these numbers"},
        {"[n for n in items]", "Only Python can evaluate `for n in items\\]`"},
        {"rank +", "The expression is incomplete.*"},
    };
    g_autoptr(Job) job = start_hung(python);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_like_python(session);
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_autofree char *regex = g_strdup_printf("^!\\[0\\] %s" NOT_NOW, refusals[i][1]);
        assert_steer(session, regex, "print %s", refusals[i][0]);
    }
    assert_steer(session, "^!\\[0\\] Only Python can assign" NOT_NOW, "set var rank = 1");
    assert_steer(session, "^!\\[0\\] UnboundLocalError", "print later");
    assert_reply(session, "[0] <Config object: rate=0.1, name='größe'>", "print config");
    assert_reply(session, "[0] OrderedDict({'b': 2, 'a': 1})", "print ordered");
    assert_reply(session, "[0] (<function 'outer'>, <class '__main__.Base'>, 1)",
                 "print outer, Base, $rank + 1");
    assert_reply(session, "[0] argument = 41\nrest = (1, 2)\noptions = {'k': 'v'}", "info args");
    assert_steer(session,
                 "^\\[0\\] shadowed = 'local'\n(.*\n)*slotted = <Slotted object: first=11>",
                 "info locals");
    assert_reply(session, "[0] asyncio has no unfinished tasks.", "info tasks");
    assert_steer(session, "outer at", "up");
    assert_reply(session, "[0] ('global', 'from the closure')", "print shadowed, shared");
    g_assert_cmpint(job_finish(session), ==, 0);
    assert_job_unharmed(job);
    g_assert_cmpint(job_finish(job), ==, 0);
}

static void test_core(void)
{
    g_autoptr(Job) job = start_hung(DEBIAN_PYTHON);
    shell_ok("gcore -o core %d", job->pid);
    g_autoptr(Job) session = steer_start("core.%d", job->pid);
    assert_like_python(session);
    assert_steer(session, "^!.*`Config.twice` would have to run, but a core file runs no code.$",
                 "print config.twice");
    assert_reply(session, "[0] (0.1, -5, float32)", "print single, whole[1] + 1, grid.dtype");
    assert_reply(session, "[0] {0, 3, 1, 4, 2, 5}  (float32[3][2] on cpu, min 0, max 5, 0 NaN)",
                 "print turned");
    assert_steer(session, "^!.*`float32 == float` would have to run", "print single == 0.1");
    assert_steer(session, "^!.*`MaskedArray.__getitem__` would have to run", "print masked[0, 0]");
    assert_steer(session, "^!.*`ndarray.item` would have to run", "print swapped[0].item()");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static Job *start_looping(const char *launch, const char *arguments)
{
    shell_ok("rm -rf stop late");
    Job *job = job_start("exec %s \"$FIXTURES/python_looping.py\" %s", launch, arguments);
    job_await_output(job, "ready", 1);
    return job;
}

// The fixture ends only once it has no trace function.
static void assert_ends_untraced(Job *job)
{
    shell_ok("touch stop");
    g_assert_cmpint(job_finish(job), ==, 0);
    g_autofree char *output = job_output(job);
    g_assert_cmpstr(output, ==, "ready\nfinished\n");
}

// Before Python 3.14 gdb must call a function, which gdb 13 cannot on a processor with AMX.
static bool is_refused_for_amx(const char *reply)
{
    if (!strstr(reply, "gdb cannot call functions")) {
        return false;
    }
    shell_ok("grep -qw amx_tile /proc/cpuinfo");
    g_test_skip("this machine has a processor on which its gdb cannot call functions");
    return true;
}

// Sets the first breakpoint. Returns false if the test is skipped.
static bool set_breakpoint(Job *session, const char *location)
{
    g_autofree char *reply = steer(session, "break %s", location);
    if (is_refused_for_amx(reply)) {
        return false;
    }
    assert_matches(reply, "^\\[0(-1)?\\] Breakpoint 1 at ");
    return true;
}

static void test_steering(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) job = start_looping(python, "");
    g_autoptr(Job) session = steer_start("%d", job->pid);
    g_autofree char *location = g_strconcat(AT("add"), " if total % 2 == 0", NULL);
    if (!set_breakpoint(session, location)) {
        return;
    }
    assert_steer(session, "Breakpoint 1, work at .*\n.*at: add$", "continue");
    assert_reply(session, "[0] [0, 2]", "print [double(n) for n in range(2)]");
    assert_steer(session, "^\\[0\\] double at .*\n.*at: double$", "step");
    assert_steer(session, "<module>  python_looping.py.*\n.*work .*\n.*double [^\n]*(\n|$)", "bt");
    assert_reply(session, "", "set var n = 21");
    assert_steer(session, "at: sleep\n\\[0\\] Value returned is 42$", "finish");
    assert_reply(session, "", "delete");
    assert_steer(session, "Breakpoint 2 at", "tbreak %s", AT("assist"));
    assert_steer(session, "Breakpoint 2, assist at", "continue");
    assert_steer(session, "is pending", "break plugin.py:run");
    shell_ok("mkdir late && printf 'def run():\\n    pass\\n' >new && mv new late/plugin.py");
    assert_steer(session, "Breakpoint 3, run at plugin.py:2", "continue");
    g_assert_cmpint(job_finish(session), ==, 0);
    assert_job_unharmed(job);

    // The hook's library is there already.
    g_autoptr(Job) second = steer_start("%d", job->pid);
    set_breakpoint(second, AT("double"));
    assert_steer(second, "Breakpoint 1, double at", "continue");
    assert_steer(second, "Released", "release");
    assert_ends_untraced(job);
}

// The step begins in a frame whose callee is blocked, and the job ends its wait only later.
static void test_step_from_wait(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) job = start_looping(python, "gated");
    await_read(job->pid);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "at: gate$", "up");
    g_assert_cmpint(write(job->input, "four\n", 5), ==, 5);
    g_autofree char *reply = steer(session, "step");
    if (is_refused_for_amx(reply)) {
        return;
    }
    assert_matches(reply, "^\\[0\\] work at .*\n.*at: past$");
    assert_reply(session, "[0] 'FOUR\\n'", "print line.upper()");
    g_assert_cmpint(job_finish(session), ==, 0);
    assert_ends_untraced(job);
}

// The first step begins in an extension, and the hook comes only as that returns.
static void test_extension(const char *python, const void *data G_GNUC_UNUSED)
{
    shell_ok("rm -f stop && printf '%%s\\n' 'int twice(int x) {' 'return 2 * x; }' >e.c && "
             "cc -g -shared -fPIC e.c -o e.so && printf '%%s\\n' 'import ctypes, os, time' "
             "'twice = ctypes.CDLL(\"./e.so\").twice' "
             "'ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)' "
             "'print(\"ready\", flush=True)' 'while not os.path.exists(\"stop\"):' "
             "'    result = twice(21)' '    time.sleep(0.01)' 'print(\"finished\")' >caller.py");
    g_autoptr(Job) job = job_start("exec %s caller.py", python);
    job_await_output(job, "ready", 1);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "Breakpoint 1 at e.c:2", "tbreak twice");
    assert_steer(session, "twice at e.c:2", "continue");
    g_autofree char *probe = steer(session, "print twice(1)");
    if (!g_str_equal(probe, "[0] 2")) {
        is_refused_for_amx("gdb cannot call functions");
        return;
    }
    assert_steer(session, "^\\[0\\] <module> at caller.py:7", "finish");
    assert_reply(session, "[0] '42'", "print str(result)");
    assert_steer(session, "<module> at caller.py:6", "next 2");
    assert_steer(session, "^\\[0\\] twice at e.c:2", "step");
    g_assert_cmpint(job_finish(session), ==, 0);
    assert_ends_untraced(job);
}

// The interpreter comes to Rankle's request only after the session has ended.
static void test_released_early(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) job = start_looping(python, "gated");
    await_read(job->pid);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    set_breakpoint(session, AT("add"));
    g_assert_cmpint(job_finish(session), ==, 0);
    assert_job_unharmed(job);
    assert_ends_untraced(job);
}

// The job is stopped at a breakpoint when all of Rankle's processes die, and its gdb too.
static void test_killed(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) job = start_looping(python, "");
    g_autoptr(Job) session = steer_start("%d", job->pid);
    if (!set_breakpoint(session, AT("add"))) {
        return;
    }
    assert_steer(session, "Breakpoint 1, work", "continue");
    // So that gdb is no longer stopping any. From 3.14 on one may still be loading the hook.
    assert_steer(session, " 3  wait at", "info threads");
    g_autoptr(GArray) processes = list_process_tree(session->pid);
    for (size_t i = 0; i < processes->len; i++) {
        kill(g_array_index(processes, pid_t, i), SIGSTOP);
    }
    kill_process_tree(session->pid);
    shell_ok("until ! grep -q 'TracerPid:.[1-9]' /proc/%d/task/*/status; do sleep 0.02; done; kill "
             "-CONT %d",
             job->pid, job->pid); // A SIGSTOP of gdb's may be left; see docs/reference/effects.md.
    assert_ends_untraced(job);
}

// The handler runs inside Rankle's helper: after a stop, or while that tests a condition.
static void test_signal_handler(const char *python, const void *when)
{
    g_autoptr(Job) job = job_start("exec %s \"$FIXTURES/python_signalled.py\"", python);
    job_await_output(job, "ready", 1);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    bool is_in_condition = g_str_equal(when, "condition");
    g_autofree char *location = g_strconcat(place("python_signalled.py", "sleep"),
                                            is_in_condition ? " if expire()" : "", NULL);
    if (!set_breakpoint(session, location)) {
        return;
    }
    if (is_in_condition) {
        assert_steer(session, "Exited with status 0", "continue");
    } else {
        assert_steer(session, "Breakpoint 1, <module>", "continue");
        kill(job->pid, SIGUSR1);
        assert_reply(session, "[0] 2", "print len([1, 2])");
    }
    g_assert_cmpint(job_finish(session), ==, 0);
    g_assert_cmpint(job_finish(job), ==, 0);
    g_autofree char *output = job_output(job);
    g_assert_cmpstr(output, ==, "ready\nfinished\n");
}

static void test_pending_calls_locked(const char *python, const void *data G_GNUC_UNUSED)
{
    if (strstr(python, "3.14") || strstr(python, "3.15")) {
        g_test_skip("does not apply: this version is entered without a pending call");
        return;
    }
    shell_ok(
        "rm -f stop; headers=$(%s -c 'import sysconfig; print(sysconfig.get_path(\"include\"))'); "
        "cc -shared -fPIC -I \"$headers\" -I \"$headers/internal/mimalloc\" "
        "\"$FIXTURES/pending_lock.c\" -o lock.so && printf '%%s\\n' 'import ctypes, os, sys' "
        "'ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)' "
        "'set_locked = ctypes.PyDLL(\"./lock.so\").set_locked' "
        "'set_locked(1); print(\"ready\", flush=True); input(); set_locked(0)' "
        "'print(\"unlocked\", flush=True); input()' 'print(\"finished\")' >locker.py",
        python);
    g_autoptr(Job) job = job_start("exec %s locker.py", python);
    job_await_output(job, "ready", 1);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "^!.*holds the interpreter's lock for pending calls",
                 "break locker.py:6");
    g_assert_cmpint(job_finish(session), ==, 0);
    g_assert_cmpint(write(job->input, "\n", 1), ==, 1);
    job_await_output(job, "unlocked", 1);
    await_read(job->pid);
    g_autoptr(Job) second = steer_start("%d", job->pid);
    if (set_breakpoint(second, "locker.py:6")) {
        g_assert_cmpint(write(job->input, "\n", 1), ==, 1);
        assert_steer(second, "Breakpoint 1, <module> at locker.py:6", "continue");
    }
}

static void test_under_run(void)
{
    shell_ok("rm -rf stop late");
    g_autoptr(Job) job =
        job_start("exec \"$RANKLE\" run -- mpirun -n 2 " DEBIAN_PYTHON
                  " -m mpi4py -c 'from mpi4py import MPI; import os, runpy; "
                  "runpy.run_path(os.environ[\"FIXTURES\"] + \"/python_looping.py\")'");
    job_await_output(job, "ready", 2);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    if (!set_breakpoint(session, AT("double"))) {
        return;
    }
    assert_steer(session, "\\[0-1\\] Breakpoint 1, double at", "continue");
    assert_reply(session, "[0-1] 2", "print sys.modules['mpi4py'].MPI.COMM_WORLD.allreduce(n)");
    g_assert_cmpint(job_finish(session), ==, 0);
    shell_ok("touch stop");
    g_assert_cmpint(job_finish(job), ==, 0);
}

// Rank 1 waits in a barrier to which rank 0 does not come.
static void test_collective(void)
{
    shell_ok(
        "printf '%%s\\n' 'from mpi4py import MPI' 'import ctypes, numpy, time' "
        "'rank = MPI.COMM_WORLD.rank' 'w = numpy.zeros(9999); w[77] = rank' "
        "'words = [\"long\" * 99999, rank]' "
        "'ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)' "
        "'print(\"ready\", flush=True); MPI.COMM_WORLD.Barrier() if rank else time.sleep(600)' "
        ">barrier.py");
    g_autoptr(Job) job = job_start("exec mpirun -n 2 " DEBIAN_PYTHON " barrier.py");
    job_await_output(job, "ready", 2);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_reply(session, "[0] 1\n[1] 2", "print rank+1");
    assert_steer(session, "^\\[0\\] .*max 0, .*\n\\[1\\] .*float64\\[9999\\] on cpu, min 0, max 1",
                 "print w");
    assert_steer(session, "^\\[0-1\\] {0, 0, 0}", "print w[:3]");
    assert_steer(session, "first at \\[1\\]: 1 against 0", "print words");
    g_assert_cmpint(job_finish(session), ==, 0);
    assert_job_unharmed(job);
}

static void test_own_trace(void)
{
    g_autoptr(Job) job = start_looping(DEBIAN_PYTHON, "traced");
    g_autoptr(Job) session = steer_start("%d", job->pid);
    if (!set_breakpoint(session, AT("add"))) {
        return;
    }
    shell_ok("touch stop");
    assert_steer(session, "the program has a trace function of its own(.|\n)*Exited with status 0",
                 "continue");
    assert_ends_untraced(job);
}

// It has kept the function from before the session.
static void test_later_trace(const char *python, const void *data G_GNUC_UNUSED)
{
    shell_ok("rm -f stop && printf '%%s\\n' 'import ctypes, os, sys, time' "
             "'from sys import settrace' 'own = lambda *unused: None' "
             "'ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(-1), 0, 0, 0)' "
             "'print(\"ready\", flush=True)' 'while not os.path.exists(\"stop\"):' "
             "'    time.sleep(0.01)' 'settrace(own)' 'assert sys.gettrace() is own' "
             "'print(\"finished\")' >later.py");
    g_autoptr(Job) job = job_start("exec %s later.py", python);
    job_await_output(job, "ready", 1);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    if (!set_breakpoint(session, "later.py:7")) {
        return;
    }
    assert_steer(session, "Breakpoint 1, ", "continue");
    shell_ok("touch stop");
    assert_steer(session, "later.py:8 calls sys.settrace\\(\\)(.|\n)*Exited with status 0",
                 "continue");
    assert_ends_untraced(job);
}

// It has a child, and calls Python from threads of the C library's.
static void test_children_and_native_threads(void)
{
    shell_ok(
        "printf '%%s\\n' 'import ctypes as c, os, time' 'def back(unused):' '    time.sleep(.01)' "
        "'call, libc = c.CFUNCTYPE(None, c.c_void_p)(back), c.CDLL(None)' "
        "'thread, (end, start) = c.c_ulong(), os.pipe()' "
        "'os.fork() or (os.close(start), os.read(end, 1), os._exit(0))' "
        "'print(\"ready\", flush=True)' 'while not os.path.exists(\"enough\"):' "
        "'    libc.pthread_create(c.byref(thread), None, call, None)' "
        "'    libc.pthread_join(thread, None)' 'os.close(start), os.wait()' >native.py");
    g_autoptr(Job) job = job_start("exec " DEBIAN_PYTHON " native.py");
    job_await_output(job, "ready", 1);
    g_autoptr(Job) session = steer_start("--program python3 %d", job->pid);
    if (!set_breakpoint(session, "native.py:3")) {
        return;
    }
    assert_steer(session, "back at native.py:3", "continue");
    g_assert_cmpint(job_finish(session), ==, 0);
    shell_ok("touch enough");
    g_assert_cmpint(job_finish(job), ==, 0);
}

static void test_other_threads(void)
{
    g_autoptr(Job) job = start_looping(DEBIAN_PYTHON, "gated");
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "assist at", "thread 2");
    assert_steer(session, "^!.*only the main thread can load Rankle's hook", "next");
    g_assert_cmpint(job_finish(session), ==, 0);

    // The remote-debugging interface does not need the main thread, unless it is disabled.
    g_autoptr(Job) newer = start_looping(TOOLS "/python3.14/bin/python", "gated");
    g_autoptr(Job) second = steer_start("%d", newer->pid);
    assert_steer(second, "assist at", "thread 2");
    assert_steer(second, "^\\[0\\] assist at", "next");
    assert_reply(second, "[0] 4", "print double(2)");
    g_assert_cmpint(job_finish(second), ==, 0);
    assert_ends_untraced(newer);
    g_autoptr(Job) closed =
        start_looping("env PYTHON_DISABLE_REMOTE_DEBUG=1 " TOOLS "/python3.14/bin/python", "gated");
    g_autoptr(Job) third = steer_start("%d", closed->pid);
    assert_steer(third, "^!.*has remote debugging disabled", "break %s", AT("add"));
}

static void test_tasks(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) job = job_start("exec %s \"$FIXTURES/python_tasks.py\"", python);
    job_await_output(job, "ready", 1);
    await_read(job->pid);
    g_autofree char *tree = shell_output(
        "\"$RANKLE\" stacks %d --format json -o look.json && \"$RANKLE\" show look.json", job->pid);
    assert_matches(
        tree, "\nasyncio's tasks, and where each awaits:\n(.*\n)*"
              ".*consume  python_tasks.py:13 .*3 tasks\n.*\n.*fetch  python_tasks.py:9\n.*get ");
    assert_matches(tree, "task follower.*\n.*follow  python_tasks.py:26\n.*\\(awaits größe\\)\n");
    assert_matches(tree,
                   "task größe.*\n.*stream  python_tasks.py:21\n.*produce  python_tasks.py:17");
    assert_jq("look.json", "[.tasks[].state] | sort | join(\" \")",
              "not-started ready running waiting waiting waiting");

    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session,
                 "^\\[0\\] Task-1  main at python_tasks.py:48, running\n"
                 "(Task-[234]  fetch at python_tasks.py:9, in get\n){3}"
                 "Task-\\d  spin at python_tasks.py:31, in sleep, ready to run\n"
                 "follower  follow at python_tasks.py:26, awaits größe\n"
                 "größe  produce at python_tasks.py:17, in wait\n"
                 "late  idle at python_tasks.py:34, not started$",
                 "info tasks");
    assert_steer(session, "asyncio's tasks(.*\n)*.*fetch  python_tasks.py:9", "backtrace");
    g_assert_cmpint(job_finish(session), ==, 0);
    g_assert_cmpint(job_finish(job), ==, 0);
}

static void test_torch(gconstpointer release)
{
    g_autoptr(Job) job = job_start("rm -f gate && mkfifo gate && exec " TOOLS
                                   "/%s/bin/python -m torch.distributed.run "
                                   "--standalone --nproc-per-node 2 \"$FIXTURES/torch_hung.py\"",
                                   (const char *)release);
    job_await_output(job, "ready", 2);
    g_autofree char *stacks = shell_output("\"$RANKLE\" stacks --locals %d || true", job->pid);
    assert_contains(stacks, "rank=1  loss=tensor(6)");
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_reply(session, "[0] 1\n[1] 2", "print rank+1");
    assert_reply(session, "[0-1] (0.25, 2, 5, True)",
                 "print optimizer.param_groups[0]['lr'], len(model.layers), model.seen[1], "
                 "model.training");
    assert_reply(session, "[0-1] ((2, 3), float32, cpu, 0.5)",
                 "print model.layers[0].weight.shape, loss.dtype, loss.device, "
                 "model.layers[-2].weight[1, 2].item()");
    assert_reply(session, "[0] (3.0, 1.0)\n[1] (6.0, 2.0)",
                 "print loss.item(), model.layers[0].weight.grad[0, 0].item()");
    assert_reply(session, "[0-1] (None, 7.0, -2.0, 43)",
                 "print long.grad, others['view'][2, 1].item(), others['half'][1].item(), "
                 "others['six'][1, 0, 1, 0, 1, 1]");
    assert_steer(session,
                 "^\\[0\\] .*0 NaN.*\n\\[1\\] .*float32\\[5000\\] on cpu, min 0, max 0, 1 NaN",
                 "print long");
    assert_steer(session, "\n\\[1\\] .*first at \\[1\\]\\[2500\\]: nan against 0",
                 "print [0, long]");
    assert_steer(session,
                 "^\\[0-1\\] <Net object: training=True, _buffers={'seen': <Tensor int64\\[2\\]>}",
                 "print model");
    assert_steer(session, "^!\\[0-1\\] AttributeError", "print model.missing");
    assert_reply(session, "[0-1] -2.0", "print others['negated'][0].item()");
    for (const char *const *name = (const char *[]){"meta", "freed", "sparse", NULL}; *name;
         name++) {
        assert_steer(session, "^!\\[0-1\\] `Tensor.item` would have to run",
                     "print others['%s'][%s].item()", *name,
                     g_str_equal(*name, "sparse") ? "0, 0" : "0");
    }
    set_breakpoint(session, place("torch_hung.py", "step"));
    g_autoptr(Job) opener = job_start("echo >gate");
    assert_steer(session, "\\[0-1\\] Breakpoint 1, train at", "continue");
    assert_reply(session, "[0-1] 9.0", "print float(loss.detach())");
    g_assert_cmpint(job_finish(session), ==, 0);
    g_assert_cmpint(job_finish(job), ==, 0);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    python_test_add("values", test_values, NULL);
    python_test_add("steering", test_steering, NULL);
    python_test_add("step-from-wait", test_step_from_wait, NULL);
    python_test_add("extension", test_extension, NULL);
    python_test_add("killed", test_killed, NULL);
    python_test_add("signal-at-stop", test_signal_handler, "stop");
    python_test_add("tasks", test_tasks, NULL);
    g_test_add_func("/core", test_core);
    g_test_add_func("/collective", test_collective);
    g_test_add_func("/under-run", test_under_run);
    if (g_test_slow()) {
        python_test_add("released-early", test_released_early, NULL);
        python_test_add("later-trace", test_later_trace, NULL);
        python_test_add("signal-in-condition", test_signal_handler, "condition");
        python_test_add("pending-calls-locked", test_pending_calls_locked, NULL);
        g_test_add_func("/own-trace", test_own_trace);
        g_test_add_func("/children-and-native-threads", test_children_and_native_threads);
        g_test_add_func("/other-threads", test_other_threads);
        g_test_add_data_func("/torch/latest", "torch", test_torch);
        g_test_add_data_func("/torch/2.5", "torch-2.5", test_torch);
        g_test_add_data_func("/torch/2.8", "torch-2.8", test_torch);
    }
    return suite_run();
}
