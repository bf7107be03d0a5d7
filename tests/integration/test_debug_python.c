// Python at the prompt of `rankle debug`, on stock interpreters with real bindings.
#include "support/python.h"
#include "support/steer.h"

#define AT(mark) place("mixed.py", mark)
#define SCRIPT "\"$FIXTURES/mixed.py\""
#define ANY "(.|\n)*"
#define START "At the start, <module> at mixed.py:1\n"

static void test_lines(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) session = steer_start("-- mpirun -n 2 %s " SCRIPT, python);
    assert_steer(session, "^\\[0-1\\] " START, "status");
    assert_steer(session, "^\\[0-1\\] Breakpoint 1 at mixed.py:19\nLine 18 has no code.$",
                 "break %s if step == 2 if rank else step == 1", AT("comment"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1, train at mixed.py:19\n19  total \\+=", "c");
    assert_reply(session, "[0] 1\n[1] 2", "print step");
    assert_reply(session, "[0-1] [0, 3]", "print [n * steps for n in range(2)]");
    assert_steer(session, "^!\\[0-1\\] NameError: name 'stop' is not", "print stop");
    assert_reply(session, "[1] $late: $a{1}", "defset $late where step > 1");
    assert_reply(session, "[0-1] steps = 3", "info args");
    assert_reply(session, "[0] total = 0\nstep = 1\n[1] total = 6\nstep = 2", "info locals");
    assert_reply(session, "[0-1] scale  scale(step + rank)", "info calls");
    assert_steer(session, "^\\[0-1\\] scale at mixed.py:11", "step");
    assert_steer(session,
                 "<module>  mixed.py.*\n.*train  mixed.py:19.*\n.*scale  mixed.py:11[^\n]*$", "bt");
    assert_steer(session, "^\\[0-1\\] train at", "up");
    assert_reply(session, "[0-1] 3", "print steps");
    assert_steer(session, "^\\[0-1\\] scale at", "down");
    assert_reply(session, "", "set var x = 50");
    assert_steer(session, "^\\[0-1\\] train at mixed.py:17\n.*\n\\[0-1\\] Value returned is 100$",
                 "finish");
    assert_reply(session, "[0] 100\n[1] 106", "print total");

    // One stop for each statement, however often Python comes back to its line.
    assert_reply(session, "", "delete");
    assert_steer(session, "Breakpoint 2 at", "break %s", AT("comprehension"));
    assert_steer(session, "Breakpoint 3 at", "break %s", AT("long"));
    assert_steer(session, "Tracepoint 4 at mixed.py:11$", "trace mixed.py:scale x if x == 0");
    assert_steer(session, "^\\[0-1\\] Breakpoint 2, ", "continue");
    assert_steer(session, "^\\[0-1\\] Trace 4, hit 1: x = 0\n\\[0-1\\] Breakpoint 3, ", "continue");
    assert_steer(session, "^\\[0-1\\] train at .*\n.*at: return$", "next");
    assert_reply(session, "[0-1] Exited with status 0", "continue");
    g_assert_cmpint(job_finish(session), ==, 0);
}

static void test_refusals(void)
{
    g_assert_true(
        g_file_set_contents("block.py", "def f():\n    pass\n    # end\nf()\n", -1, NULL));
    g_assert_true(g_file_set_contents("broken.py", "def f(:\n", -1, NULL));
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " block.py");
    assert_steer(session, "^!.*\nLine 3 has no code, and none follows in its block.$",
                 "b block.py:3");
    assert_steer(session, "^!.*\n/.*/broken.py cannot be compiled: .*line 1", "b broken.py:1");
}

static void test_advice(void)
{
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " " SCRIPT);
    assert_steer(session, "^\\[0\\] Breakpoint 1 at mixd.py:3 is pending.\n.*Did you mean mixed.py",
                 "break mixd.py:3");
    assert_steer(session, "^!\\[0\\] Nothing can stop at .*\n.*no code from line 900", "b 900");
    assert_steer(session, "^!\\[0\\] Nothing .*\nmixed.py has no function run", "b mixed.py:run");
    assert_steer(session, "write FILE.py:train", "tbreak train");
    assert_steer(session, "Breakpoint 3 at", "break %s", AT("work"));
    assert_steer(session, "Breakpoint 4 at", "tbreak %s if missing", AT("loop"));
    assert_steer(session, "Breakpoint 4, " ANY "cannot be tested: NameError", "continue");
    assert_steer(session, "^!.*does not work in a Python frame", "advance 20");
    assert_steer(session,
                 "mixd.py:3 was never hit: that file was never imported" ANY "3 at .* not reached",
                 "continue");
}

static void test_coroutine(const char *python, const void *data G_GNUC_UNUSED)
{
    shell_ok("printf '%%s\\n' 'import asyncio' 'async def nap():' '    await asyncio.sleep(0.01)' "
             "'    await asyncio.sleep(0.01)' '    return 7' 'asyncio.run(nap())' pass >nap.py");
    g_autoptr(Job) session = steer_start("-- %s nap.py", python);
    assert_steer(session, "Breakpoint 1 at", "tbreak 3");
    assert_steer(session, "nap at nap.py:3", "continue");
    assert_steer(session, "^\\[0\\] nap at nap.py:4", "next");
    assert_steer(session, "Value returned is 7$", "finish");
}

static void test_callback(void)
{
    shell_ok(
        "printf '%%s\\n' 'int apply(int (*f)(int)) {' 'int r = f(3);' 'return r + 1; }' >e.c && "
        "cc -g -shared -fPIC e.c -o e.so && printf '%%s\\n' 'import ctypes as c' 'def twice(x):' "
        "'    return 2 * x' 'f = c.CFUNCTYPE(c.c_int, c.c_int)(twice)' "
        "'for _ in 1, 2: c.CDLL(\"./e.so\").apply(f)' pass >back.py");
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " back.py");
    assert_steer(session, "Breakpoint 1 at", "break 3");
    assert_steer(session, "twice at back.py:3", "continue");
    assert_steer(session, "^\\[0\\] apply at e.c:2", "finish");
    assert_steer(session, "twice at back.py:3", "continue");
    assert_steer(session, "^\\[0\\] apply at e.c:2", "up");
    assert_steer(session, "^\\[0\\] apply at e.c:3", "next");
    assert_steer(session, "^\\[0\\] <module> at back.py(.*\n)*.*returned is 7$", "finish");
}

static void test_displaced(void)
{
    shell_ok("printf 'import sys\\r\\nsys.settrace(None)\\r\\nx = 1\\r\\n' >'mein gerät.py'");
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " 'mein gerät.py'");
    assert_steer(session, "^\\[0\\] Breakpoint 1 at mein gerät.py:3$", "break 3");
    assert_steer(session, "py:2 calls sys.settrace\\(\\)", "continue");
}

static void check_completion(Job *session)
{
    assert_reply(session, "[] print number", "complete print numb");
    assert_reply(session, "[] print 1+call_back", "complete print 1+call");
    assert_reply(session, "[] p box.width\np box.weight", "complete p box.w");
    assert_reply(session, "", "complete print PyEval_");
    assert_steer(session, "break PyEval_SetTrace", "complete break PyEval_SetTra");
}

static void test_native_threads(const char *python, const void *data G_GNUC_UNUSED)
{
    g_autoptr(Job) session = steer_start("-- %s \"$FIXTURES/python_native_threads.py\"", python);
    assert_steer(session, "Breakpoint 1", "break %s",
                 place("python_native_threads.py", "callback"));
    assert_steer(session, "Breakpoint 1, call_back", "continue");
    assert_reply(session, "[0] 5", "print number");
    assert_steer(session, "Breakpoint 1, call_back", "continue");
    assert_reply(session, "[0] 6", "print number");
    check_completion(session);
    // Before 3.12 Python tells nobody of a thread that `_thread` starts.
    g_autofree char *tells = steer(session, "print __import__('sys').version_info >= (3, 12)");
    assert_steer(session,
                 g_str_equal(tells, "[0] True") ? "py:\\d+ starts a thread with `_thread`" ANY
                                                  "Exited with status 0"
                                                : "Exited with status 0",
                 "continue");
}

static bool shows_wait_for_gil(Job *session)
{
    g_autofree char *tree = steer(session, "where");
    assert_lacks(tree, "MPI");
    assert_lacks(tree, "rk_python");
    return strstr(tree, "waits for the GIL") != NULL;
}

static void test_gil_callers(void)
{
    shell_ok("cc -g -shared -fPIC -Wl,-z,now \"$FIXTURES/gil_callers.c\" -o callers.so "
             "$(pkg-config --cflags python3) && printf '%%s\\n' 'import ctypes as c' 'def back():' "
             "'    return 1' 'c.PyDLL(\"./callers.so\").run(c.py_object(back))' >callers.py");
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " callers.py");
    assert_steer(session, "Breakpoint 1", "break 3");
    assert_steer(session, "Breakpoint 1, back at", "continue");
    assert_steer(session, "", "set timeout 0.5s");
    assert_steer(session, "", "continue");
    await(shows_wait_for_gil(session));
}

static void test_blind_spots(void)
{
    shell_ok("printf '%%s\\n' 'import os, _testcapi' '_testcapi.run_in_subinterp(\"1\")' "
             "'end, start = os.pipe()' 'for i in range(33):' '    if os.fork() == 0:' "
             "'        os.close(start), os.read(end, 1), os._exit(0)' 'os.close(start)' "
             "'os.wait()' >many.py");
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " many.py");
    assert_steer(session, "Breakpoint 1", "break 4 if False");
    assert_steer(session, "py:3 it has run a subinterpreter" ANY "more than 32 child processes",
                 "continue");
}

static void test_workers(const char *python, const void *data G_GNUC_UNUSED)
{
    for (const char *const *way = (const char *[]){"thread", "fork", "spawn", NULL}; *way; way++) {
        g_autoptr(Job) session = steer_start("-- %s " SCRIPT " spread %s", python, *way);
        assert_steer(session, "Breakpoint 1 at", "break %s", AT("work"));
        assert_steer(session, "^\\[0\\] Breakpoint 1( in a worker process)?, work at", "continue");
        assert_reply(session, "[0] 8", "print n + 1");
        assert_reply(session, "[0] Exited with status 0", "continue");
    }
}

typedef struct {
    const char *name, *build;
    bool is_quick;
    const char *python, *gdb;
} Binding;

#define CXX                                                                                        \
    "c++ -g -std=c++17 -shared -fPIC -fvisibility=hidden -o operators.so "                         \
    "\"$FIXTURES/operators.cpp\" "
#define INCLUDES "$(pkg-config --cflags python3)"
#define CYTHON(flags)                                                                              \
    "cython3 " flags " \"$FIXTURES/operators.pyx\" -o operators.c && "                             \
    "cc -g -shared -fPIC -o operators.so operators.c " INCLUDES

static const Binding bindings[] = {
    {"ctypes", CXX "-DPLAIN", true},
    {"pybind11", CXX INCLUDES, true},
    {"cython", CYTHON(""), true},
    {"ctypes-O2", CXX "-DPLAIN -O2"},
    {"pybind11-O2", CXX INCLUDES " -O2"},
    {"cython-binding-O2", CYTHON("-X binding=True") " -O2"},
    {"pybind11-latest-gdb", CXX INCLUDES, false, NULL, TOOLS "/gdb/bin/gdb"},
    {"nanobind", CXX NANOBIND_FLAGS, false, NANOBIND_PYTHON},
    {"nanobind-O2", CXX NANOBIND_FLAGS " -O2", false, NANOBIND_PYTHON},
};

static void test_binding(gconstpointer data)
{
    const Binding *binding = data;
    bool is_ctypes = g_str_has_prefix(binding->name, "ctypes");
    shell_ok("%s", binding->build);
    g_autoptr(Job) session = steer_start(
        "--debugger %s -- mpirun -n 2 %s " SCRIPT " call %s", binding->gdb ? binding->gdb : "gdb",
        binding->python ? binding->python : DEBIAN_PYTHON, is_ctypes ? "ctypes" : "module");
    assert_steer(session, "Breakpoint 1 at", "break %s", AT("call"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1, call at", "continue");
    assert_steer(session, "^\\[0-1\\] (operators.)?raise_by_one at operators.c", "step");
    assert_steer(session, "call  mixed.py.*\n.*raise_by_one  operators.c", "bt");
    assert_steer(session, "^\\[0-1\\] call at .*\n.*at: call$", "up");
    assert_reply(session, is_ctypes ? "[0-1] 'ctypes'" : "[0-1] 'module'", "print way");
    assert_steer(session, "^\\[0\\] 20\n\\[1\\] 21$|^!.*gdb cannot call functions",
                 "print numbers[0]");
    assert_steer(session, "raise_by_one at", "down");
    assert_steer(session, "^\\[0(-1)?\\] call at .*\n.*at: back", "finish");
    assert_reply(session, "[0] 21\n[1] 22", "print result");
    if (!is_ctypes) {
        assert_steer(session, "at: construct$", "step");
        assert_steer(session, "^\\[0-1\\] .*Counter(::Counter|.__init__) at", "step");
        assert_steer(session, "at: method", "finish");
        assert_steer(session, "^\\[0-1\\] .*Counter(::|.)advance at", "step");
    }
    assert_reply(session, "[0-1] Exited with status 0", "continue");
}

static void test_guide(void)
{
    assert_walk_through("A walk-through", "mpirun -n 4 " DEBIAN_PYTHON " train.py");
}

static void check_start(const char *launch, const char *ranks)
{
    g_autoptr(Job) session = steer_start("-- %s " SCRIPT, launch);
    g_autofree char *regex = g_strdup_printf("^\\[%s\\] Breakpoint 1, train at", ranks);
    assert_steer(session, START, "status");
    assert_steer(session, "Breakpoint 1 at", "tbreak %s", AT("loop"));
    assert_steer(session, regex, "continue");
    assert_steer(session, "Exited with status 0", "continue");
}

static void test_launches(void)
{
    shell_ok(DEBIAN_PYTHON
             " -m venv --without-pip venv && mkdir shims && printf '%%s\\n' "
             "'#!/usr/bin/env bash' 'top=$(dirname \"$(readlink -f \"$0\")\")' "
             "'exec \"$top/../venv/bin/python\" \"$@\"' >shims/python3 && chmod +x shims/*");
    check_start("venv/bin/python", "0");
    check_start("shims/python3", "0");
    check_start("mpirun -n 2 shims/python3", "0-1");
    // Rank 1 still runs other programs when rank 0 is known.
    check_start("mpirun -n 2 sh -c 'sleep $OMPI_COMM_WORLD_RANK; exec shims/python3 \"$0\"'",
                "0-1");
}

static void test_torchrun(void)
{
    check_start(TOOLS "/torch/bin/python " TOOLS
                      "/torch/bin/torchrun --standalone --nproc-per-node 2",
                "0-1");
}

static void test_attached(void)
{
    g_autoptr(Job) job = job_start("exec " DEBIAN_PYTHON " " SCRIPT " wait 600");
    job_await_output(job, "ready", 1);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "wait at mixed.py", "status");
    assert_reply(session, "[0] 600", "print seconds");
    assert_reply(session, "[0] 601", "print seconds + 1");
    assert_steer(session, "^\\[0\\] <lambda> at mixed.py", "up");
    g_assert_cmpint(job_finish(session), ==, 0);
    assert_job_unharmed(job);
}

static void test_halted(void)
{
    shell_ok("printf '%%s\\n' 'import sys' 'count = 41' 'line = sys.stdin.readline()' 'pass' "
             ">reader.py");
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " reader.py");
    assert_steer(session, "reader.py:3", "next 2");
    assert_reply(session, "", "set timeout 1s");
    assert_steer(session, "Did not arrive", "next");
    assert_reply(session, "", "set timeout 1m");
    assert_steer(session, "^\\[0\\] Halted in .*read.*, called by <module> at reader.py:3", "halt");
    assert_reply(session, "[0] 41", "print count");
    assert_steer(session, "^!\\[0\\] `str` would .* cannot safely run", "print str(count)");
    assert_reply(session, "", "input first");
    assert_steer(session, "^\\[0\\] <module> at reader.py:4", "next");
    assert_reply(session, "[0] 'first\\n'", "print line");

    // An expression that blocks does not block the prompt.
    assert_steer(session, "^!\\[0\\] No answer yet", "print sys.stdin.readline()");
    assert_reply(session, "", "input second");
    g_free(steer(session, "wait"));
    assert_steer(session, "Evaluated, <module> at reader.py:4\n.*\n'second", "status");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    python_test_add("lines", test_lines, NULL);
    python_test_add("workers", test_workers, NULL);
    python_test_add("coroutine", test_coroutine, NULL);
    g_test_add_func("/callback", test_callback);
    g_test_add_func("/advice", test_advice);
    g_test_add_func("/refusals", test_refusals);
    g_test_add_func("/displaced", test_displaced);
    python_test_add("native-threads", test_native_threads, NULL);
    g_test_add_func("/launches", test_launches);
    g_test_add_func("/attached", test_attached);
    g_test_add_func("/halted", test_halted);
    for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++) {
        g_autofree char *path = g_strconcat("/binding/", bindings[i].name, NULL);
        if (bindings[i].is_quick || g_test_slow()) {
            g_test_add_data_func(path, &bindings[i], test_binding);
        }
    }
    if (g_test_slow()) {
        g_test_add_func("/gil-callers", test_gil_callers);
        g_test_add_func("/blind-spots", test_blind_spots);
        g_test_add_func("/guide", test_guide);
        g_test_add_func("/torchrun", test_torchrun);
    }
    return suite_run();
}
