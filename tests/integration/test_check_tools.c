/* What `rankle check` adds to Valgrind and the sanitizers: OpenMP's order, origins and children. */
#include "support/check.h"

#define SHARING " -g -fopenmp -fsanitize=thread \"$FIXTURES/openmp_sharing.c\" -latomic"
#define RACES "plain late named task unawaited"
#define MARK "(.place.source | capture(\"at: (?<m>.*)\").m)"

static void assert_only_real_races(const char *program, const char *races)
{
    check_ok(0, "--tool tsan -- %s", program);
    shell_ok("! " CHECK "--tool tsan -- %s race >shown 2>&1 && ! grep -E 'teams.c|tasks.c' shown",
             program);
    assert_jq(CHECKED, "[.findings[] | " MARK "] | join(\" \")", races);
}

static void test_openmp(gconstpointer compiler)
{
    shell_ok("%s" SHARING
             " -o sharing && %s -fopenmp \"$FIXTURES/openmp_sharing.c\" -latomic -o plain",
             (const char *)compiler, (const char *)compiler);
    // Archer's own locks order all critical sections.
    assert_only_real_races("./sharing",
                           g_str_equal(compiler, "clang") ? "plain late task unawaited" : RACES);
    shell_ok("test \"$(" CHECK "--tool tsan -- ./sharing)\" = \"$(./plain)\"");
}

static void test_openmp_targets(void)
{
    shell_ok("gcc -g -fopenmp -foffload=disable -fsanitize=thread \"$FIXTURES/openmp_targets.c\" "
             "-o targets");
    assert_only_real_races("./targets", "unawaited");
    shell_ok("test \"$(" CHECK "--tool tsan -- ./targets)\" = '4 7'");
}

// Only the plugin has the runtime in its scope.
static void test_openmp_in_plugin(void)
{
    shell_ok("gcc -shared -fPIC -Dmain=work" SHARING " -o sharing.so && cat >host.c <<'END'\n"
             "#include <dlfcn.h>\n"
             "int main(int argc, char **argv) {\n"
             "  int (*work)(int, char **) = dlsym(dlopen(\"./sharing.so\", RTLD_NOW), \"work\");\n"
             "  return work(argc, argv);\n"
             "}\n"
             "END\n"
             "gcc -g -fsanitize=thread host.c -o host");
    assert_only_real_races("./host", RACES);
}

static void test_openmp_in_fortran(gconstpointer data)
{
    const char *mpi = data;
    shell_ok("mpif90.%s -g -fopenmp -fsanitize=thread \"$FIXTURES/openmp_sharing.f90\" -o hybrid",
             mpi);
    check_ok(1, "--tool tsan -- mpirun.%s -n 2 ./hybrid race", mpi);
    assert_findings("data-race 1 race access=race");
}

static void test_threads_in_mpi(gconstpointer data)
{
    const char *mpi = data;
    shell_ok("mpicc.%s -g -fopenmp -fsanitize=thread \"$FIXTURES/openmp_messages.c\" -o app", mpi);
    g_autofree char *launch = g_strdup_printf("mpirun.%s -n 2 ./app", mpi);
    assert_only_real_races(launch, "sent");
}

static void test_origins(void)
{
    shell_ok("gcc -g -w \"$FIXTURES/unset_and_forked.c\" -o app");
    check_ok(1, "--tool memcheck -- ./app unset >/dev/null");
    assert_findings(
        "UninitCondition 0 first origin=allocate\nUninitCondition 0 other origin=allocate");
    assert_jq(CHECKED,
              "[.findings[0].related[1:][] | .place.source | capture(\"at: (?<m>.*)\").m][:2]",
              "[\"printed\",\"written\"]");
    shell_ok("cp out/suppressions.txt known");
    check_ok(0, "--tool memcheck --suppressions known -- ./app unset >/dev/null");

    // Valgrind gives two variables of one frame the same origin.
    shell_ok("printf 'UninitCondition unset_and_forked.c:%%s\\n' "
             "$(grep -n 'at: reviewed' \"$FIXTURES/unset_and_forked.c\" | cut -d: -f1) >known");
    check_ok(1, "--tool memcheck --suppressions known -- ./app locals >/dev/null");
    assert_findings("UninitCondition 0 fresh origin=?");
}

static void test_children(gconstpointer tool)
{
    bool is_valgrind = g_str_equal(tool, "memcheck");
    shell_ok("gcc -g -w %s \"$FIXTURES/unset_and_forked.c\" -o app",
             is_valgrind ? "" : "-fsanitize=address -fsanitize-recover=address");
    check_ok(1, "--tool %s -- ./app fork", (const char *)tool);
    assert_jq(CHECKED,
              "[.findings[] | \"\\(" MARK ") \\(.ranks) \\(.count)\"] | sort | join(\", \")",
              "executes 0 1, exits 0 2, inherited 0 2, killed 0 1");
    assert_jq(CHECKED, ".unreached", "[]");
    // A kind that suppressions do not know would be written with a wildcard.
    shell_ok("! grep '^[^ ]*[*] ' out/suppressions.txt");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_setenv("OMP_WAIT_POLICY", "passive", true);
    g_test_add_data_func("/openmp/gcc", "gcc", test_openmp);
    g_test_add_func("/openmp/targets", test_openmp_targets);
    g_test_add_func("/origins", test_origins);
    g_test_add_data_func("/children/memcheck", "memcheck", test_children);
    if (g_test_slow()) {
        g_test_add_data_func("/children/asan", "asan", test_children);
        g_test_add_data_func("/openmp/optimised", "gcc -O2", test_openmp);
        g_test_add_data_func("/openmp/clang", "clang", test_openmp);
        g_test_add_data_func("/openmp/messages/openmpi", "openmpi", test_threads_in_mpi);
        g_test_add_data_func("/openmp/messages/mpich", "mpich", test_threads_in_mpi);
        g_test_add_func("/openmp/plugin", test_openmp_in_plugin);
        g_test_add_data_func("/openmp/fortran/openmpi", "openmpi", test_openmp_in_fortran);
        g_test_add_data_func("/openmp/fortran/mpich", "mpich", test_openmp_in_fortran);
    }
    return suite_run();
}
