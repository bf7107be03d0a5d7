/* gdb is spared the loader's stops, and yet no breakpoint in a library is lost. */
#include "common/base/scoped.h"
#include "node/target/proc.h"
#include "support/python.h"
#include "support/steer.h"

#include <signal.h>

#define OLD_ROOT TOOLS "/glibc2.28/x86_64-conda-linux-gnu/sysroot"

typedef struct {
    const char *name, *debugger, *compiler;
    bool is_quick;
} Setup;

// That glibc's loader has SystemTap probes, as most distributions' have.
#define WITH_PROBES                                                                                \
    "gcc -DNO_MPI --sysroot=" OLD_ROOT " -B" OLD_ROOT "/usr/lib64 -L" OLD_ROOT "/lib64 "           \
    "-L" OLD_ROOT "/usr/lib64 -Wl,--dynamic-linker=" OLD_ROOT "/lib64/ld-linux-x86-64.so.2 "       \
    "-Wl,--disable-new-dtags,-rpath," OLD_ROOT "/lib64"

static const Setup setups[] = {
    {"openmpi", "gdb", "mpicc.openmpi", true},
    {"newest-gdb", TOOLS "/gdb/bin/gdb", "mpicc.openmpi"},
    {"probes", "gdb", WITH_PROBES},
    {"probes-newest-gdb", TOOLS "/gdb/bin/gdb", WITH_PROBES},
};

static void build(const Setup *setup)
{
    shell_ok("for i in 2 3; do test -e plugin$i.so || "
             "gcc -g -shared -fPIC -DPLUGIN=$i $FIXTURES/late_loads.c -o plugin$i.so; done && "
             "mkdir -p site-packages && echo 'void package_run(void) {}' >package.c && "
             "gcc -s -shared -fPIC package.c -o site-packages/package.so && "
             "{ test -e late.%s || %s -g $FIXTURES/late_loads.c -ldl -o late.%s; }",
             setup->name, setup->compiler, setup->name);
}

static Job *start(const Setup *setup)
{
    build(setup);
    return steer_start("--debugger %s -- mpirun.openmpi -n 2 ./late.%s", setup->debugger,
                       setup->name);
}

// The second plugin takes the first one's addresses. Later breakpoints find what was passed over.
static void test_stops_see_all_libraries(const void *setup)
{
    g_autoptr(Job) session = start(setup);
    assert_steer(session, "Breakpoint 1", "break %s", place("late_loads.c", "callback"));
    for (int factor = 2; factor <= 3; factor++) {
        assert_steer(session, "^\\[0-1\\] Breakpoint 1, called_back", "continue");
        assert_steer(session, "plugin_apply", "up");
        g_autofree char *expected = g_strdup_printf("^\\[0-1\\] .*\\b%d$", factor);
        assert_steer(session, expected, "print factor");
    }
    assert_steer(session, "Breakpoint 2", "break %s", place("late_loads.c", "system"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 2", "continue");
    assert_steer(session, "(?s)^\\[0.*package\\.so", "info sharedlibrary package");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3 at package_run", "break package_run");
    assert_steer(session, "^\\[0-1\\] Breakpoint 3 in package_run", "continue");
}

static void test_pending_breakpoints(const void *setup)
{
    g_autoptr(Job) session = start(setup);
    assert_steer(session, "pending", "break plugin_start");
    assert_steer(session, "pending", "break package_run");
    for (int i = 0; i < 2; i++) {
        assert_steer(session, "\\[0-1\\] Breakpoint 1, plugin_start", "continue");
    }
    assert_steer(session, "\\[0-1\\] Breakpoint 2 in package_run", "continue");
}

static void test_catch_load(const void *setup)
{
    g_autoptr(Job) session = start(setup);
    assert_steer(session, "Catchpoint 1", "catch load package");
    assert_steer(session, "^\\[0-1\\] Catchpoint 1", "continue");
}

static void test_gdb_is_spared(const void *data)
{
    Setup setup = *(const Setup *)data;
    shell_ok("printf '#!/bin/bash\\nexec %s \"$@\" > >(tee gdb.log)' >logged && chmod +x logged",
             setup.debugger);
    setup.debugger = "./logged";
    g_autoptr(Job) session = start(&setup);
    assert_steer(session, "pending", "break plugin_apply");
    assert_steer(session, "Breakpoint 2", "break %s", place("late_loads.c", "end"));
    assert_steer(session, "Breakpoint 1, plugin_apply", "continue");
    assert_steer(session, "Breakpoint 1, plugin_apply", "continue");
    assert_steer(session, "Breakpoint 2, main", "continue");
    g_autofree char *log = shell_output("cat gdb.log");
    assert_contains(log, "plugin2.so");
    assert_lacks(log, "package.so");
}

static pid_t find_child(pid_t pid)
{
    g_autoptr(GArray) children = rk_proc_list_children(pid);
    g_assert_cmpuint(children->len, >, 0);
    return g_array_index(children, pid_t, 0);
}

// The process does nothing but pass the loader's breakpoint.
static void test_halt_and_gdb_killed(void)
{
    build(&(Setup){"alone", .compiler = "gcc -DNO_MPI"});
    g_autoptr(Job) job = job_start("exec ./late.alone again");
    job_await_output(job, "round", 1);
    for (int i = 0; i < (g_test_slow() ? 30 : 2); i++) {
        g_autoptr(Job) session = steer_start("--timeout 100ms %d", job->pid);
        assert_steer(session, "still runs", "continue");
        assert_steer(session, "Halted", "halt");
        assert_steer(session, "main", "where");
        assert_steer(session, "still runs", "continue");
        kill(find_child(find_child(session->pid)), SIGKILL);
        job_finish(session);
        g_autofree char *output = job_output(job);
        g_auto(GStrv) rounds = g_strsplit(output, "round", 0);
        job_await_output(job, "round", g_strv_length(rounds) + 1);
        assert_job_unharmed(job);
    }
}

// The program has the function too, and the library is loaded after MPI's plugins.
static void test_namesake(void)
{
    shell_ok("echo 'int compute(void) { return 2; }' >twin.c && "
             "gcc -g -shared -fPIC twin.c -o twin.so && printf '%%s\\n' '#include <dlfcn.h>' "
             "'#include <mpi.h>' 'static int compute(void) { return 1; }' "
             "'int main(void) { MPI_Init(0, 0); int (*twin)(void) = "
             "dlsym(dlopen(\"./twin.so\", RTLD_NOW), \"compute\");' "
             "'twin(); compute(); return MPI_Finalize(); }' >host.c && "
             "mpicc.openmpi -g host.c -ldl -o host");
    g_autoptr(Job) session = steer_start("-- mpirun.openmpi -n 2 ./host");
    assert_steer(session, "Breakpoint 1 at host.c:3", "break compute");
    assert_steer(session, "\\[0-1\\] Breakpoint 1, compute at twin.c:1", "continue");
    assert_steer(session, "\\[0-1\\] Breakpoint 1, compute at host.c:3", "continue");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {{"stops", test_stops_see_all_libraries},
                 {"pending", test_pending_breakpoints},
                 {"spared", test_gdb_is_spared},
                 {"catch-load", test_catch_load}};
    for (size_t i = 0; i < G_N_ELEMENTS(setups); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(tests) && (setups[i].is_quick || g_test_slow()); j++) {
            g_autofree char *path = g_strdup_printf("/%s/%s", setups[i].name, tests[j].name);
            g_test_add_data_func(path, &setups[i], tests[j].run);
        }
    }
    g_test_add_func("/namesake", test_namesake);
    g_test_add_func("/halt-and-gdb-killed", test_halt_and_gdb_killed);
    return suite_run();
}
