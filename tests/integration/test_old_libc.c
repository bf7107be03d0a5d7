/* The preload libraries load and work with another C library than the one they were built with. */
#include "support/check.h"
#include "support/hang_job.h"
#include "support/python.h"

#define LIBRARIES                                                                                  \
    "\"$BUILD\"/"                                                                                  \
    "librankle-{preload,entry,check,gpu-api,gpu-dumps,heap,mpi,nan,openmp,writes,python,replay}."  \
    "so"
#define CRASH_SOURCE "'int main(void) { return *(volatile int *)0; }'"
#define MPICH TOOLS "/mpich-for-glibc2.17"

static void assert_no_output(const char *command, const char *remedy)
{
    g_autofree char *output = shell_output("%s", command);
    if (*output) {
        g_error("%s; see src/rank/preload/libc_compat.h:\n%s", remedy, output);
    }
}

static void test_symbol_versions(void)
{
    assert_no_output("readelf -W --dyn-syms " LIBRARIES " | grep -o '[^ ]*@GLIBC_[^ ]*' | "
                     "awk -F'@GLIBC_2[.]' '!($2 ~ /^[0-9]/ && int($2) <= 17)'",
                     "these symbols are newer than glibc 2.17");
    assert_no_output("readelf -V " LIBRARIES " | awk '/Name: GLIBC_[A-Z]/'",
                     "these features of the loader are newer than glibc 2.17");
    assert_no_output("readelf -d " LIBRARIES " | awk '/NEEDED|R(UN)?PATH/ && "
                     "!/\\[lib(c.so.6|dl.so.2|pthread.so.0)\\]/'",
                     "a container may lack these files");
}

// Runs the programs that the shell words @compile build, with each library preloaded.
static void assert_loads_and_reports(const char *compile)
{
    shell_ok("echo 'int puts(const char *); int main(void) { puts(\"alive\"); return 7; }' "
             ">plain.c && %s plain.c -o plain && echo " CRASH_SOURCE " >crash.c && "
             "%s -g crash.c -o crash",
             compile, compile);
    g_autoptr(Output) plain =
        shell("for l in " LIBRARIES "; do LD_BIND_NOW=1 LD_PRELOAD=$l ./plain; echo $?; done");
    g_assert_cmpstr(plain->err, ==, "");
    g_autofree char *expected = shell_output("for l in " LIBRARIES "; do echo alive; echo 7; done");
    g_assert_cmpstr(plain->out, ==, expected);

    g_autoptr(Output) crash = hang_job_run("", "./crash");
    g_assert_cmpint(crash->status, ==, 128 + 11);
    assert_failure("crash signal", "SIGSEGV.* at crash.c:1");
}

static void test_musl(void)
{
    assert_loads_and_reports("musl-gcc");
}

// Returns the shell words that build a program which runs with that glibc's loader and libraries.
static char *old_compiler(const char *version)
{
    g_autofree char *root =
        g_strdup_printf(TOOLS "/glibc%s/x86_64-conda-linux-gnu/sysroot", version);
    return g_strdup_printf("gcc --sysroot=%s -B%s/usr/lib64 -L%s/lib64 -L%s/usr/lib64 "
                           "-Wl,--dynamic-linker=%s/lib64/ld-linux-x86-64.so.2 "
                           "-Wl,--disable-new-dtags,-rpath,%s/lib64",
                           root, root, root, root, root, root);
}

static void test_plain_programs(gconstpointer version)
{
    g_autofree char *compile = old_compiler(version);
    shell_ok("echo 'int puts(const char *); const char *gnu_get_libc_version(void); int main(void) "
             "{ puts(gnu_get_libc_version()); }' >which.c && %s which.c -o which && "
             "test $(./which) = %s && ! readelf -d which | grep -E 'libdl|libpthread'",
             compile, (const char *)version);
    assert_loads_and_reports(compile);
}

static void test_deadlock(gconstpointer version)
{
    g_autofree char *compile = old_compiler(version);
    shell_ok("%s -D_GNU_SOURCE -g -pthread \"$FIXTURES/mpi_hangs.c\" -I" MPICH "/include " MPICH
             "/lib/libmpi.so -Wl,--allow-shlib-undefined,-rpath," MPICH "/lib -o hangs",
             compile);
    g_autoptr(Output) job = hang_job_run("", MPICH "/bin/mpiexec -n 3 ./hangs cycle");
    assert_hang(job, "proven deadlock", "MPI_Recv");
}

static void test_gpu_api(gconstpointer version)
{
    g_autofree char *compile = old_compiler(version);
    shell_ok("%s -g -shared -fPIC \"$FIXTURES/gpu_standin.c\" -o libcudart.so.0 && "
             "%s -g -pthread \"$FIXTURES/gpu_mistakes.c\" ./libcudart.so.0 -o mistakes && "
             "%s -g -pthread \"$FIXTURES\"/gpu_{mistakes,standin}.c -o within",
             compile, compile, compile);
    check_ok(1, "--tool gpu-api -- ./within mix-up");
    assert_findings("overrun 0 copy allocated=small\nwrong-direction 0 copy");
    check_ok(0, "--tool gpu-api -- ./mistakes");
    check_ok(1, "--tool gpu-api -- mpirun.mpich -n 2 ./mistakes mix-up");
    assert_findings("overrun 1 copy allocated=small\nwrong-direction 1 copy");
}

static void test_heap(gconstpointer version)
{
    g_autofree char *compile = old_compiler(version);
    shell_ok("%s -g -w -D_GNU_SOURCE -pthread \"$FIXTURES/heap_habits.c\" -ldl -o habits", compile);
    check_ok(0, "--tool heap -- ./habits");
}

static void test_nan(gconstpointer version)
{
    g_autofree char *compile = version ? old_compiler(version) : g_strdup("musl-gcc");
    shell_ok("echo 'volatile double zero; int main(void) { zero /= zero; } // at: zero' >nan.c && "
             "%s -g nan.c -o nan",
             compile);
    check_ok(1, "--tool nan -- ./nan");
    assert_findings("nan 0 zero");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/symbol-versions", test_symbol_versions);
    g_test_add_func("/musl", test_musl);
    if (g_test_slow()) {
        g_test_add_data_func("/2.17/plain-programs", "2.17", test_plain_programs);
        g_test_add_data_func("/2.17/deadlock", "2.17", test_deadlock);
        g_test_add_data_func("/2.17/gpu-api", "2.17", test_gpu_api);
        g_test_add_data_func("/2.17/heap", "2.17", test_heap);
        g_test_add_data_func("/2.17/nan", "2.17", test_nan);
        g_test_add_data_func("/nan-with-musl", NULL, test_nan);
        g_test_add_data_func("/2.28/plain-programs", "2.28", test_plain_programs);
        g_test_add_data_func("/2.28/deadlock", "2.28", test_deadlock);
    }
    return suite_run();
}
