/* `rankle check` with the real Valgrind and sanitizers: planted defects, and MPI's noise. */
#include "support/check.h"
#include "support/python.h"

#include <string.h>

#define SOURCE " -g -w -pthread \"$FIXTURES/defects.c\" "

typedef struct {
    const char *tool, *compiler; // With its flags.
    const char *mpi;             // NULL for a build without MPI, started by MPICH's launcher.
    const char *defects, *findings;
    bool is_quick;
} Case;

#define GCC(flag) "gcc -fsanitize=" flag
#define CLANG(flag) "clang -fsanitize=" flag
#define RECOVERING "address -fsanitize-recover=address"

#define ASAN_FINDINGS                                                                              \
    "heap-buffer-overflow 1,3 overrun allocated=overrun-block\n"                                   \
    "heap-use-after-free 1,3 stale freed=stale-free allocated=stale-block\n"                       \
    "leak 1,3 leak"
#define TSAN_FINDINGS                                                                              \
    "data-race 1,3 race access=race-other\nlock-order-inversion 1,3 inner\n"                       \
    "unlock-of-an-unlocked-mutex 1,3 unlock"
#define MEMCHECK_IN_MPI                                                                            \
    "InvalidRead 1 send allocated=send-block\nLeak_DefinitelyLost 1 type\n"                        \
    "Leak_DefinitelyLost 1 leak"

static const Case planted[] = {
    {"memcheck", "gcc", NULL, "leak overrun stale twice garbage",
     "InvalidWrite 1,3 overrun allocated=overrun-block\n"
     "InvalidRead 1,3 stale freed=stale-free allocated=stale-block\n"
     "InvalidFree 1,3 twice freed=? allocated=?\n"
     "UninitCondition 1,3 garbage origin=?\n"
     "Leak_DefinitelyLost 1,3 leak",
     true},
    {"helgrind", "gcc", NULL, "race order unlock",
     "Race 1,3 race access=race-other\nLockOrder 1,3 order\nUnlockUnlocked 1,3 unlock", true},
    {"drd", "gcc", NULL, "race unlock",
     "ConflictingAccess 1,3 race allocated=?\nMutexErr 1,3 unlock", true},
    {"asan", GCC(RECOVERING), NULL, "leak overrun stale", ASAN_FINDINGS, true},
    {"asan", CLANG(RECOVERING), NULL, "leak overrun stale", ASAN_FINDINGS, true},
    {"lsan", GCC("leak"), NULL, "leak", "leak 1,3 leak", true},
    {"lsan", CLANG("leak"), NULL, "leak", "leak 1,3 leak"},
    {"tsan", GCC("thread"), NULL, "race order unlock", TSAN_FINDINGS, true},
    {"tsan", CLANG("thread"), NULL, "race order unlock", TSAN_FINDINGS, true},
    {"ubsan", GCC("undefined"), NULL, "overflow", "signed-integer-overflow 1,3 overflow", true},
    {"ubsan", CLANG("undefined"), NULL, "overflow", "signed-integer-overflow 1,3 overflow"},
    {"ubsan", GCC("address,undefined"), NULL, "overflow", "undefined-behavior 1,3 overflow", true},
};

// Each rule on noise, beside a defect that it must not hide.
static const Case in_mpi[] = {
    {"memcheck", "gcc", "openmpi", "send type callback", MEMCHECK_IN_MPI, true},
    {"memcheck", "gcc", "mpich", "send type callback", MEMCHECK_IN_MPI},
    {"memcheck", "gcc", "openmpi", "init",
     "InvalidWrite 1 init freed=init-free allocated=init-block\n"
     "InvalidRead 1 init freed=init-free allocated=init-block"},
    // It frees so much as it starts that Valgrind forgets whose the block was.
    {"memcheck", "gcc", "mpich", "init", "InvalidWrite 1 init"},
    {"asan", GCC(RECOVERING), "openmpi", "callback send",
     "heap-buffer-overflow 1 send allocated=send-block\nleak 1 leak"},
    {"asan", CLANG(RECOVERING), "mpich", "callback send",
     "heap-buffer-overflow 1 send allocated=send-block\nleak 1 leak"},
    {"asan", CLANG("address"), "openmpi", "callback", "leak 1 leak"},
    {"asan", GCC("address"), "mpich", "callback", "leak 1 leak"},
    {"lsan", GCC("leak"), "openmpi", "callback", "leak 1 leak"},
    {"lsan", GCC("leak"), "mpich", "callback", "leak 1 leak"},
    {"tsan", GCC("thread"), "openmpi", "race", "data-race 1 race access=race-other"},
    {"tsan", CLANG("thread"), "openmpi", "race", "data-race 1 race access=race-other"},
    {"tsan", GCC("thread"), "mpich", "race", "data-race 1 race access=race-other"},
    {"helgrind", "gcc", "openmpi", "receive", "Race 1 receive access=race-other"},
    {"helgrind", "gcc", "mpich", "receive", "Race 1 receive access=race-other"},
    {"helgrind", "gcc", "mpich", "mpi-lock", "LockOrder 1 mpi-lock"},
    {"drd", "gcc", "openmpi", "receive", "ConflictingAccess 1 receive allocated=?"},
    {"drd", "gcc", "mpich", "receive", "ConflictingAccess 1 receive allocated=?"},
    {"ubsan", GCC("undefined"), "openmpi", "overflow", "signed-integer-overflow 1 overflow"},
};

static void test_planted(gconstpointer data)
{
    const Case *test = data;
    shell_ok("%s -DSERIAL" SOURCE "-o app", test->compiler);
    check_ok(1, "--tool %s -- mpirun.mpich -n 4 ./app %s", test->tool, test->defects);
    assert_findings(test->findings);
    assert_jq(CHECKED, "[.checked, .unreached, .outcome]", "[\"0-3\",[],\"finished\"]");
}

// Rank 0 has no defect, so the same run shows that a correct rank has no findings.
static void test_in_mpi(gconstpointer data)
{
    const Case *test = data;
    g_auto(GStrv) compiler = g_strsplit(test->compiler, " ", 2);
    shell_ok("OMPI_CC=%s MPICH_CC=%s mpicc.%s %s" SOURCE "-o app", compiler[0], compiler[0],
             test->mpi, compiler[1] ? compiler[1] : "");
    check_ok(1, "--tool %s -- mpirun.%s -n 2 ./app %s", test->tool, test->mpi, test->defects);
    assert_findings(test->findings);
    if (g_test_slow()) {
        check_ok(0, "--tool %s -- mpirun.%s -n 3 ./app", test->tool, test->mpi);
    }
}

// GCC gives a path as it was compiled.
static void test_spaces_in_path(void)
{
    shell_ok("mkdir 'my old src' && cp \"$FIXTURES/defects.c\" 'my old src/a b.c' && "
             "gcc -g -w -pthread -DSERIAL -fsanitize=address 'my old src/a b.c' -o app");
    check_ok(1, "--tool asan -- ./app overrun");
    assert_findings("heap-buffer-overflow 0 overrun allocated=overrun-block");
    assert_jq(CHECKED, ".findings[0].place.function", "overrun");
}

// No MPI here has such faults of its own, so the logs are synthetic.
static void test_written_logs(void)
{
    shell_ok("mkdir written && cd written && cat >rank0 <<'END' && cat >rank1 <<'END'\n"
             "WARNING: ThreadSanitizer: lock-order-inversion (potential deadlock) (pid=1)\n"
             "  Mutex M2 acquired here while holding mutex M1 in thread T1:\n"
             "    #0 PMPI_Send <null> (libmpi.so.40+0x3)\n"
             "    #1 worker /src/a.c:10 (app+0x4)\n\n"
             "  Thread T1 (tid=2, running) created by main thread at:\n"
             "    #0 main /src/a.c:20 (app+0x9)\n"
             "END\n"
             "==1==ERROR: AddressSanitizer: negative-size-param: (size=-1)\n"
             "    #0 0x1 in PMPI_Finalize (/lib/libmpi.so.40+0x3)\n"
             "    #1 0x2 in main /src/a.c:30\n"
             "END\n"
             "\"$RANKLE\" show . --format json -o ../written.json");
    assert_jq("written.json", "[.findings, .noise] | map(map(.kind))",
              "[[\"negative-size-param\"],[\"lock-order-inversion\"]]");
}

static void test_loader(void)
{
    shell_ok("gcc -DSERIAL" SOURCE "-o app && gcc -shared -x c /dev/null -o libneeded.so && "
             "gcc -shared -Wl,--no-as-needed,-rpath,'$ORIGIN/.' -L. -lneeded -o plugin.so");
    check_ok(0, "--tool memcheck -- ./app load");
    check_ok(1, "--tool memcheck -- ./app stale-load");
    g_autofree char *findings = list_findings(CHECKED);
    assert_matches(findings, "^InvalidRead 0 load freed=load-free allocated=load-block$");
}

// The program aborts if its plugin stays loaded.
static void test_unloaded_plugin(void)
{
    shell_ok("cat >plugin.c <<'END'\n"
             "#include <stdlib.h>\n"
             "void work(void) { for (int i = 0; i < 8; i++) malloc(9); } // at: plugin\n"
             "END\n"
             "gcc -g -w -shared -fPIC plugin.c -o plugin.so && gcc -DSERIAL" SOURCE "-o app");
    check_ok(1, "--tool memcheck -- ./app unload");
    assert_findings("Leak_DefinitelyLost 0 plugin");
    shell_ok("gcc -fsanitize=leak -DSERIAL" SOURCE "-o app");
    check_ok(1, "--tool lsan -- ./app unload");
    assert_findings("leak 0 plugin-call");
}

static void test_noise_is_shown(void)
{
    shell_ok("mpicc.openmpi -fsanitize=leak" SOURCE "-o app");
    g_autofree char *text = check(0, "--tool lsan -- mpirun.openmpi -n 2 ./app");
    assert_matches(text, "^No findings from lsan on 2 ranks");
    assert_matches(text, "^Noise hidden: [1-9]\\d* from MPI");
    g_autofree char *all = shell_output("\"$RANKLE\" show --all-frames out");
    assert_matches(all, "^leak on ranks 0-1, \\d+ blocks \\(noise: MPI\\)");
    // A frame of an unloaded plugin would be empty.
    assert_jq(CHECKED, "all(.noise[].frames[]; . != {})", "true");
}

// Open MPI's own unset bytes reach the same system call.
static void test_unset_buffer(void)
{
    shell_ok("mpicc.openmpi" SOURCE "-o app");
    check_ok(1, "--tool memcheck -- mpirun.openmpi --mca btl self,tcp --mca btl_tcp_if_include lo "
                "-n 2 ./app unset");
    assert_findings("SyscallParam 1 unset allocated=unset-block origin=unset-block");
    assert_jq(CHECKED, "any(.noise[]; .kind == \"SyscallParam\")", "true");
}

static void test_fortran(gconstpointer mpi)
{
    shell_ok("mpif90.%s -g \"$FIXTURES/defects.f90\" -o app", (const char *)mpi);
    check_ok(0, "--tool memcheck -- mpirun.%s -n 2 ./app", (const char *)mpi);
    check_ok(1, "--tool memcheck -- mpirun.%s -n 2 ./app overrun", (const char *)mpi);
    assert_findings("InvalidRead 1 send allocated=?");
}

static void test_mpi4py(gconstpointer python)
{
    shell_ok("gcc -shared -fPIC -DSERIAL" SOURCE "-o defects.so");
    g_autofree char *launch = g_strconcat(python, " \"$FIXTURES/defects.py\"", NULL);
    check_ok(0, "--tool memcheck -- %s", launch);
    check_ok(1, "--tool memcheck -- %s ./defects.so", launch);
    assert_findings("UninitCondition 1 garbage origin=?\nInvalidRead 1 ? allocated=?\n"
                    "Leak_DefinitelyLost 1 leak");
}

static void add_cases(const char *group, const Case *cases, size_t count, GTestDataFunc test)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = g_strdup_printf(
            "/%s/%s/%zu-%.*s%s%s", group, cases[i].tool, i, (int)strcspn(cases[i].compiler, " "),
            cases[i].compiler, cases[i].mpi ? "-" : "", cases[i].mpi ? cases[i].mpi : "");
        if (cases[i].is_quick || g_test_slow()) {
            g_test_add_data_func(path, &cases[i], test);
        }
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    add_cases("planted", planted, G_N_ELEMENTS(planted), test_planted);
    add_cases("noise", in_mpi, G_N_ELEMENTS(in_mpi), test_in_mpi);
    g_test_add_func("/planted/spaces-in-path", test_spaces_in_path);
    g_test_add_func("/planted/unloaded-plugin", test_unloaded_plugin);
    g_test_add_func("/noise/synthetic-logs", test_written_logs);
    g_test_add_func("/noise/shown", test_noise_is_shown);
    if (g_test_slow()) {
        g_test_add_func("/noise/loader", test_loader);
        g_test_add_func("/noise/unset-buffer", test_unset_buffer);
        g_test_add_data_func("/noise/fortran/openmpi", "openmpi", test_fortran);
        g_test_add_data_func("/noise/fortran/mpich", "mpich", test_fortran);
        g_test_add_data_func("/noise/mpi4py/openmpi", "mpirun.openmpi -n 2 " DEBIAN_PYTHON,
                             test_mpi4py);
        g_test_add_data_func("/noise/mpi4py/mpich",
                             TOOLS "/mpi4py/bin/mpiexec -n 2 " TOOLS "/mpi4py/bin/python",
                             test_mpi4py);
    }
    return suite_run();
}
