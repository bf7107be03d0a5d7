// `step` finds the user's code behind frameworks that Rankle knows nothing of, and behind PyTorch.
#include "support/python.h"
#include "support/steer.h"

#include <string.h>

#define AT(mark) place("dispatch/kernels.cpp", mark)
#define IN_SCRIPT(mark) place("dispatch/script.py", mark)
#define OTHER_THREAD "\nThis runs in another thread, which is now selected.$"
#define TORCH TOOLS "/torch"

typedef struct {
    const char *name, *library, *compiler, *gdb;
    bool is_quick;
} Build;

// The framework's library is compiled with the flags @library, and the user's code by @compiler.
static void build_with(const char *library, const char *compiler)
{
    shell_ok("cp -r \"$FIXTURES\"/dispatch/* . && "
             "g++ %s -pthread -shared -fPIC framework/src/router.cpp -o librouter.so && "
             "%s -g -fPIC -c kernels.cpp && "
             "g++ kernels.o -o app -L. -lrouter -Wl,-rpath,\"$PWD\" && "
             "g++ kernels.o -shared -o kernels.so -L. -lrouter -Wl,-rpath,\"$PWD\"",
             library, compiler);
}

static void run_to(Job *session, const char *place)
{
    assert_steer(session, "Breakpoint", "tbreak %s", place + strlen("dispatch/"));
    assert_steer(session, "Breakpoint", "continue");
}

static void check_native(const char *gdb, bool follows_threads, bool is_optimised)
{
    g_autoptr(Job) session = steer_start("--debugger %s -- ./app", gdb);
    run_to(session, AT("plain"));
    assert_steer(session, "^\\[0\\] square at .*\n.*at: square-body$", "step");
    assert_reply(session, "[0] 2", "print x");
    assert_steer(session, "^\\[0\\] main at kernels.cpp", "finish");
    run_to(session, AT("lambda"));
    assert_steer(session, "^\\[0\\] .*operator\\(\\).* at kernels.cpp", "step");
    run_to(session, AT("named"));
    assert_steer(session, "^\\[0\\] square at", "step square");
    assert_reply(session, "[0] 4", "print x");
    run_to(session, AT("header"));
    assert_steer(session, "^\\[0\\] from_header at own.h", "step");
    run_to(session, AT("pool"));
    if (follows_threads) {
        assert_steer(session, "at: square-body" OTHER_THREAD, "step");
        assert_reply(session, "[0] 6", "print x");
        assert_steer(session, "^\\[0\\] main at .*\n.*\nThis runs in another thread", "finish");
    }

    const char *caught = "^\\[0\\] throw_and_catch at .*\n.*at: (catch|handler)$";
    run_to(session, AT("try"));
    assert_steer(session, caught, "next");
    run_to(session, AT("pass-on"));
    assert_steer(session, caught, "next");
    run_to(session, AT("throw"));
    assert_steer(session, caught, "step");

    // All of this line's first instructions belong to the call that is inlined into it.
    assert_steer(session, "Breakpoint", is_optimised ? "tbreak %s" : "tbreak %s if x == 7",
                 AT("only-inlined") + strlen("dispatch/"));
    assert_steer(session, "^\\[0\\] Breakpoint \\d+, [^\n]*\n[^\n]*$", "continue");
    assert_steer(session, "at: square-body$", "step");

    run_to(session, AT("fork"));
    assert_steer(session, "at: end$", "step");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

static void check_python(const char *gdb)
{
    g_autoptr(Job) session = steer_start("--debugger %s -- " DEBIAN_PYTHON " script.py", gdb);
    run_to(session, IN_SCRIPT("square"));
    assert_steer(session, "at: square-body$", "step");
    assert_steer(session, "^\\[0\\] <module> at .*\n.*at: named", "finish");
    assert_steer(session, "at: square-body$", "step square");
    assert_reply(session, "[0] 9", "print x");
    run_to(session, IN_SCRIPT("exported"));
    assert_steer(session, "at: square-body$", "step");
    assert_steer(session, "^\\[0\\] <module> at .*\n.*at: missing", "finish");
    assert_steer(session, "at: refuse\nsquare was not entered: this line did not call it.$",
                 "step square");
    assert_steer(session, "^\\[0\\] refuse at", "step");
    assert_steer(session, "at: throw$", "next");
    assert_steer(session, "^\\[0\\] <module> at .*\n.*at: end$", "next");
    assert_steer(session, "sys.exit.*\ncubed was not entered: this line called nothing of that",
                 "step cubed");
}

static void test_framework(gconstpointer data)
{
    const Build *build = data;
    build_with(build->library, build->compiler);
    check_native(build->gdb, true, strstr(build->compiler, "-O2") != NULL);
    check_python(build->gdb);
}

// As with a vendor's gdb, or on another processor than x86-64.
static void test_without_traps(void)
{
    build_with("-s", "g++");
    shell_ok("printf '%%s\\n' '#!/bin/sh' 'LD_PRELOAD= exec gdb \"$@\"' >bare && chmod +x bare");
    check_native("./bare", false, false);
    check_python("./bare");
}

static void test_many_functions(void)
{
    shell_ok(
        "{ echo '#include <stdlib.h>'; seq 5000 | "
        "sed 's/.*/int f&(const void *a, const void *b) { return a < b; }/'; "
        "printf '%%s\\n' 'int main(void) {' 'int a[2] = {0};' 'qsort(a, 2, sizeof *a, f4321);' "
        "'return f17(a, a); }'; } >many.c && gcc -g many.c -o app");
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_steer(session, "many.c:5004", "next");
    assert_steer(session, "^\\[0\\] f4321 at many.c:4322", "step");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

// A thread that is at work in the user's code calls it all the time, while the line waits for it.
static void test_busy_thread(void)
{
    shell_ok(
        "printf '%%s\\n' '#include <pthread.h>' 'volatile int go, n;' 'void count(void) { n++; }' "
        "'void *work(void *p) { while (!go) count(); for (n = 0; n < 99;) count(); return p; }' "
        "'int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); while (!n) {}' "
        "'go = 1, pthread_join(t, 0);' 'return 0; }' >busy.c && gcc -g -pthread busy.c -o app");
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_steer(session, "Breakpoint", "tbreak busy.c:6");
    assert_steer(session, "main at busy.c:6", "continue");
    assert_steer(session, "^\\[0\\] main at busy.c:7\n[^\n]*$", "step");
}

// The first line loads the library that it calls, and the second one whose constructor it runs.
static void test_loaded_by_line(void)
{
    shell_ok(
        "printf '%%s\\n' 'int plug(int x)' '{' 'return x + 1; }' >plug.c && "
        "printf '%%s\\n' '#define AT_LOAD(f) int f(); int n = f(); int f()' 'AT_LOAD(set_up)' "
        "'{' 'return 1; }' >init.cpp && gcc -g -shared -fPIC plug.c -o plug.so && "
        "gcc -g -shared -fPIC init.cpp -o init.so && printf '%%s\\n' 'from ctypes import CDLL' "
        "'CDLL(\"./plug.so\").plug(4)' 'CDLL(\"./init.so\")' pass >use.py");
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " use.py");
    assert_steer(session, "use.py:2", "next");
    assert_steer(session, "^\\[0\\] plug at plug.c:3\n", "step");
    assert_reply(session, "[0] 4", "print x");
    assert_steer(session, "use.py:3", "finish");
    assert_steer(session, "^\\[0\\] set_up at init.cpp:4\n", "step");
    assert_steer(session, "^\\[0\\] <module> at use.py:4", "finish");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

// A step unwinds through a library with many symbols, and names its functions, without reading it.
static void test_large_library(void)
{
    shell_ok("{ echo '.section .note.GNU-stack,\"\",@progbits'; echo .data; seq 20000 | "
             "sed 's/.*/s&: .byte 0/'; } >many.s && "
             "echo 'int relay(int (*f)(int), int x) { return f ? f(x) + 1 : x; }' >big.c && "
             "gcc -fomit-frame-pointer -shared -fPIC big.c many.s -o libbig.so && "
             "printf '%%s\\n' 'int relay(int (*)(int), int), n;' 'int own(int x) {' 'return x; }' "
             "'int main(void) {' 'n = relay(0, 1);' 'n = relay(own, 2);' 'n = relay(own, 3);' "
             "'return 0; }' >main.c && gcc -g main.c -o app -L. -lbig -Wl,-rpath,\"$PWD\",-z,now");
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_steer(session, "main.c:6\n.*\nrelay was not entered: libbig.so has no line", "step");
    assert_steer(session, "^\\[0\\] own at main.c:3", "step");
    assert_steer(session, "^\\[0\\] main at main.c:6\n.*\n.*returned is 2$", "finish");
    assert_steer(session, "^\\[0\\] main at main.c:7", "next");
    assert_steer(session, "No +\\S*libbig.so", "info sharedlibrary libbig");
    assert_steer(session, "^\\[0\\] own at main.c:3", "step");
    assert_steer(session, "#1 .* in relay \\(\\) from \\S*libbig.so\n *#2 .* in main", "bt 3");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

// A step that leaves the region in one of the team's threads ends after the region.
static void test_openmp_worker(gconstpointer compiler)
{
    shell_ok("printf '%%s\\n' '#include <omp.h>' 'volatile int n;' 'int main(void) {' "
             "'for (int i = 0; i < 3; i++) {' '#pragma omp parallel num_threads(3)' "
             "'if (omp_get_thread_num() == 1)' 'n++;' 'n += 10; }' 'return n != 33; }' >team.c && "
             "%s -g -fopenmp team.c -o app",
             (const char *)compiler);
    g_autoptr(Job) session = steer_start("-- ./app");
    assert_steer(session, "Breakpoint", "break team.c:7");
    const char *const steps[] = {"step", "next", "finish"};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        assert_steer(session, "team.c:7", "continue");
        g_autofree char *reply = NULL;
        for (int n = 0; n < 4 && !(reply && g_str_has_prefix(reply, "[0] main at")); n++) {
            g_free(reply);
            reply = steer(session, "%s", steps[i]);
            assert_matches(reply, " at team.c:");
        }
        assert_matches(reply, "^\\[0\\] main at team.c:[58]\n.*" OTHER_THREAD);
    }
    assert_reply(session, "[0] Exited with status 0", "continue");
}

static void test_overloads(void)
{
    shell_ok("printf '%%s\\n' '#include <pybind11/pybind11.h>' 'volatile int sink;' "
             "'PYBIND11_MODULE(m, m) {' 'm.def(\"f\", [](std::string) { return sink = 1; });' "
             "'m.def(\"f\", [](int, int) { return sink = 2; });' "
             "'m.def(\"f\", [](double) { return sink = 3; });' "
             "'m.def(\"g\", [](int) { return sink = 4; }); }' >m.cpp && "
             "g++ -g -O2 -shared -fPIC m.cpp -o m.so $(pkg-config --cflags python3) && "
             "printf '%%s\\n' 'import m' 'm.f(1)' 'm.f(m.g(1), 2)' pass >use.py");
    g_autoptr(Job) session = steer_start("-- " DEBIAN_PYTHON " use.py");
    assert_steer(session, "use.py:2", "next");
    assert_steer(session, " at m.cpp:6\n", "step");
    assert_steer(session, "Breakpoint", "tbreak use.py:3");
    assert_steer(session, "use.py:3", "continue");
    assert_steer(session, " at m.cpp:5\n", "step f");
}

static void check_torch_names_and_threads(void)
{
    g_autoptr(Job) session = steer_start("-- " TORCH "/bin/python \"$FIXTURES/dispatch/deep.py\"");
    run_to(session, place("dispatch/deep.py", "kernel"));
    assert_steer(session, "^\\[0\\] cube_cpu at", "step cube_cpu");
    run_to(session, place("dispatch/deep.py", "operator"));
    assert_steer(session, "^\\[0\\] cube_autograd at", "step cube");
    assert_steer(session, "^\\[0\\] Cube::forward at cube.cpp:18", "step");
    // GCC gives a part of that line to the function's last.
    assert_steer(session, "^\\[0\\] Cube::forward at cube.cpp:19", "step");
    run_to(session, place("dispatch/deep.py", "backward"));
    assert_steer(session, "^\\[0\\] Cube::backward at .*\n.*" OTHER_THREAD, "step Cube::backward");
    assert_steer(session, "^\\[0\\] (Nest.)?backward at deep.py", "finish");
    assert_reply(session, "[0] Exited with status 0", "continue");
}

static void test_torch(void)
{
    assert_walk_through("Into an operator", TORCH "/bin/python cube.py");
    check_torch_names_and_threads();
}

int main(int argc, char **argv)
{
    static const Build builds[] = {
        {"/framework/with-lines", "-g", "g++", "gdb", true},
        {"/framework/stripped", "-s", "g++", "gdb"},
        {"/framework/optimised", "-s -O2", "g++ -O2", "gdb"},
        {"/framework/clang", "-g", "clang++", "gdb"},
        {"/framework/latest-gdb", "-g", "g++", TOOLS "/gdb/bin/gdb"},
    };
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        if (builds[i].is_quick || g_test_slow()) {
            g_test_add_data_func(builds[i].name, &builds[i], test_framework);
        }
    }
    g_test_add_func("/many-functions", test_many_functions);
    g_test_add_func("/busy-thread", test_busy_thread);
    g_test_add_func("/large-library", test_large_library);
    g_test_add_func("/loaded-by-line", test_loaded_by_line);
    g_test_add_data_func("/openmp-worker/gcc", "gcc", test_openmp_worker);
    if (g_test_slow()) {
        g_test_add_data_func("/openmp-worker/optimised", "gcc -O2", test_openmp_worker);
        g_test_add_func("/without-traps", test_without_traps);
        g_test_add_func("/overloads", test_overloads);
        g_test_add_func("/torch", test_torch);
    }
    return suite_run();
}
