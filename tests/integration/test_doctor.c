// `rankle doctor`, on really compiled code with each defect that it knows.
#include "support/job.h"
#include "support/project.h"
#include "support/python.h"

#include <elfutils/version.h>

// Leaves the report in report.json. @kinds are those of the findings, with spaces between.
static void assert_findings(const char *arguments, const char *kinds)
{
    g_autoptr(Output) output = shell("\"$RANKLE\" doctor --format json %s >report.json", arguments);
    g_assert_cmpstr(output->err, ==, "");
    assert_jq("report.json", "[.findings[].kind] | join(\" \")", kinds);
    g_assert_cmpint(output->status, ==, *kinds ? 1 : 0);
}

static void assert_line(const char *marker, const char *kinds)
{
    g_autofree char *arguments = g_strconcat("libpatient.so --at ", project_place(marker), NULL);
    assert_findings(arguments, kinds);
}

static void assert_says(const char *key, const char *part)
{
    g_autofree char *filter = g_strconcat(".findings[].", key, NULL),
                    *text = jq("report.json", filter);
    assert_contains(text, part);
}

static void test_builds(void)
{
    static const struct {
        const char *compiler, *expected, *kinds;
    } builds[] = {
        {"g++ -g", "full -O0", ""},
        {"g++ -g -O2 -gsplit-dwarf", "full -O2", ""},
        {"g++ -g1 -O", "lines -O1", ""},
        {"clang++ -g", "full -O0", ""},
        {"clang++ -g -O2", "full optimised", ""},
        {"g++", "none null", "no-line-tables"},
        {"g++ -g -s", "none null", "no-line-tables"},
    };
    project_enter();
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        shell_ok("%s " PATIENT_LIBRARY, builds[i].compiler);
        assert_findings("libpatient.so", builds[i].kinds);
        assert_jq("report.json", ".modules[0] | \"\\(.debug_info) \\(.optimisation)\"",
                  builds[i].expected);
        assert_line("plain", builds[i].kinds);
    }
    assert_says("message", "libpatient.so");
    assert_says("remedy", "CMAKE_BUILD_TYPE");
}

static void test_partial(void)
{
    project_enter();
    shell_ok("g++ -c src/patient.cpp && gcc -g src/main.c patient.o -o app");
    assert_findings("app", "partial-line-tables");
    assert_says("message", "not for patient.cpp");
    assert_findings("app --at patient.cpp:17", "partial-line-tables");
    assert_findings("app --at treat", "partial-line-tables");
    assert_findings("app --at main.c:3", "");

    // The C library's start-up code has a file of this name too.
    shell_ok("echo 'int set_up;' >init.c && gcc -c init.c && "
             "g++ -g -x c src/main.c -x none init.o src/patient.cpp -o app");
    assert_findings("app", "partial-line-tables");
    assert_says("message", "not for init.c");
}

static void test_unreadable(void)
{
    project_enter();
    shell_ok("g++ -g " PATIENT_LIBRARY " && objcopy --compress-debug-sections=zstd libpatient.so");
    assert_findings("libpatient.so", _ELFUTILS_PREREQ(0, 189) ? "" : "unreadable-debug-info");
    shell_ok("g++ -g -gsplit-dwarf " PATIENT_LIBRARY " && rm ./*.dwo");
    assert_line("plain", "unreadable-debug-info");
}

static void test_fortran(void)
{
    project_enter();
    shell_ok("printf '%%s\\n' 'program p' '! comment' 'print *, 1' end >p.f90 && "
             "gfortran -g p.f90 -o app && gfortran p.f90 -o bare");
    assert_findings("app --at p.f90:3", "");
    assert_findings("app --at p.f90:2", "line-moved");
    assert_findings("bare --at p.f90:3", "no-line-tables");
}

static void test_extension(void)
{
    project_enter();
    shell_ok("cython3 \"$FIXTURES/operators.pyx\" -o operators.c && "
             "cc -shared -fPIC operators.c -o operators.so $(pkg-config --cflags python3)");
    assert_findings("operators.so", "no-line-tables");
    assert_says("remedy", "setuptools");
    assert_findings("operators.so --at operators.raise_by_one", "other-name no-line-tables");
    g_autoptr(Job) job =
        job_start("exec " DEBIAN_PYTHON " -c 'import operators; input(\"ready\\n\")'");
    job_await_output(job, "ready", 1);
    g_autofree char *pid = g_strdup_printf("%d", job->pid);
    assert_findings(pid, "no-line-tables");
    assert_says("message", "operators.so");
}

static void test_lines(gconstpointer compiler)
{
    project_enter();
    shell_ok("%s -g " PATIENT_LIBRARY, (const char *)compiler);
    assert_line("comment", "line-moved");
    assert_line("outside", "no-code");
    assert_line("template", "never-emitted");
    assert_line("header", "");
    assert_jq("report.json", ".facts[0].value | test(\"patient.h:5 in halve\")", "true");
    shell_ok("%s -g -O2 " PATIENT_LIBRARY, (const char *)compiler);
    assert_line("dead", "optimised-away");
    assert_line("header", "");
    assert_findings("libpatient.so --at halve", "");
}

static void test_names(void)
{
    project_enter();
    shell_ok("g++ -g " PATIENT_LIBRARY);
    assert_findings("libpatient.so --at treat", "");
    assert_findings("libpatient.so --at threat", "no-function");
    assert_findings("libpatient.so --at patent.cpp:17", "not-in-build");
    assert_says("remedy", "src/patient.cpp?");
    shell_ok("cp -r src copy");
    assert_findings("libpatient.so --at copy/patient.cpp:17", "other-path");
}

// The libraries are stripped and installed, and the newest has nothing to do with any header.
static void test_candidates(void)
{
    project_enter();
    shell_ok(
        "mkdir -p env/conda-meta env/lib && "
        "build() { echo \"const char *$1 = \\\"$2\\\";\" | "
        "gcc -s -shared -fPIC -x c - -o env/lib/lib$1.so; } && "
        "build core /b/fw/tensor.h && build ops apply_bc && build other my_tensor.h && build "
        "word update && "
        "echo '{\"files\": [\"include/fw/shape.h\", \"include/fw/common.h\", \"lib/libops.so\"]}' "
        ">env/conda-meta/fw.json && "
        "echo '{\"files\": [\"include/other/common.h\", \"lib/libother.so\"]}' "
        ">env/conda-meta/other.json && echo 'int main(void) { return 0; }' >m.c && "
        "gcc -g m.c -o app -Wl,--no-as-needed -Lenv/lib -lcore -lops -lother -lword "
        "-Wl,-rpath,\"$PWD/env/lib\"");
    static const struct {
        const char *location, *kind, *says;
    } cases[] = {
        {"tensor.h:3", "no-line-tables", "libcore.so, which has no line tables. Its messages"},
        {"fw/shape.h:3", "no-line-tables", "libops.so, which has no line tables. One package"},
        {"ape.h:3", "not-in-build", "4 loaded files have no line tables, but nothing ties"},
        {"fw/common.h:3", "no-line-tables", "libops.so, which has no line tables. One package"},
        {"common.h:3", "not-in-build", "nothing ties"},
        {"apply_bc", "no-line-tables", "libops.so, which has no line tables. Its messages"},
        {"Solver::apply_bc", "no-function", "nothing ties"},
        {"update", "no-function", "nothing ties"},
        {"missing", "no-function", "4 loaded files have no line tables, but nothing ties"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *arguments = g_strconcat("app --at ", cases[i].location, NULL);
        assert_findings(arguments, cases[i].kind);
        assert_says("message", cases[i].says);
        shell_ok("! grep -q 'libother\\|Rebuild it' <(jq .findings report.json)");
    }
}

// An inlined function has no symbol, and is known by its last name and its scopes.
static void test_inlined_namesake(void)
{
    project_enter();
    shell_ok("echo 'namespace a { struct B { int add(int); }; inline int B::add(int x) "
             "{ return x + 1; } } int main(int n, char **) { return a::B().add(n); }' >m.cpp && "
             "g++ -g -O2 m.cpp -o app");
    assert_findings("app --at a::B::add", "");
    assert_findings("app --at B::add", "");
    assert_findings("app --at other::add", "no-function");
}

static void test_pytorch(void)
{
    g_autoptr(Job) job = job_start("exec " TOOLS "/torch/bin/python -c 'import torch, signal; "
                                   "print(\"ready\", flush=True); signal.pause()'");
    job_await_output(job, "ready", 1);
    g_autofree char *real = g_strdup_printf("%d --at c10/core/TensorImpl.h:300", job->pid),
                    *made_up = g_strdup_printf("%d --at NoSuchHeader.h:3", job->pid);
    assert_findings(real, "no-line-tables");
    assert_jq("report.json", ".findings[0].module | test(\"lib(torch|c10)\")", "true");
    assert_findings(made_up, "not-in-build");
}

static void test_sources(void)
{
    project_enter();
    shell_ok("g++ -g -ffile-prefix-map=\"$PWD\"=/gone/away " PATIENT_LIBRARY);
    assert_line("plain", "moved-source");
    assert_says("remedy", "set substitute-path /gone/away ");
    shell_ok("g++ -g " PATIENT_LIBRARY " && touch -d '-1 hour' libpatient.so");
    assert_line("plain", "stale-source");
    assert_findings("libpatient.so", "stale-source");
    shell_ok("cp src/patient.cpp .. && mv src/patient.cpp src/renamed.cpp");
    assert_findings("libpatient.so --at patient.cpp:17", "missing-source");
    shell_ok("rm ../patient.cpp");
}

static void test_libraries(void)
{
    project_enter();
    shell_ok("g++ -g " PATIENT_LIBRARY " && gcc -g src/main.c -o app " PATIENT_LINK " && "
             "gcc -g src/main.c -o lost -L. -lpatient && "
             "echo 'int main(void) { return 0; }' >src/alone.c && gcc -g src/alone.c -o alone");
    assert_findings("app --at patient.cpp:17", "");
    assert_findings("alone --at patient.cpp:17", "not-loaded");
    assert_findings("lost", "missing-library");
    shell_ok("mkdir build && g++ -s " PATIENT_LIBRARY " && "
             "g++ -g -shared -fPIC src/patient.cpp -o build/libpatient.so");
    assert_findings("app --at patient.cpp:17", "other-copy");
    assert_says("remedy", "LD_LIBRARY_PATH=");
}

static void test_process(void)
{
    project_enter();
    shell_ok("g++ " PATIENT_LIBRARY " && gcc -g src/main.c -o app " PATIENT_LINK);
    g_autoptr(Job) job = job_start("./app");
    job_await_output(job, "ready", 1);
    g_autofree char *pid = g_strdup_printf("%d", job->pid);
    assert_findings(pid, "no-line-tables");
    shell_ok("rm libpatient.so");
    assert_findings(pid, "replaced");
    assert_job_unharmed(job);

    g_autoptr(Job) launcher = job_start("exec mpirun.openmpi -n 1 sh -c 'echo ready; exec cat'");
    job_await_output(launcher, "ready", 1);
    g_autoptr(Output) output = shell("\"$RANKLE\" doctor %d", launcher->pid);
    assert_contains(output->err, "is a launcher");
}

static void test_saved_report(void)
{
    project_enter();
    shell_ok("g++ " PATIENT_LIBRARY);
    assert_findings("libpatient.so", "no-line-tables");
    g_autoptr(Output) direct = shell("\"$RANKLE\" doctor libpatient.so");
    g_autofree char *shown = shell_output("\"$RANKLE\" show report.json");
    assert_contains(direct->out, "1 finding for libpatient.so.");
    g_assert_cmpstr(shown, ==, direct->out);
}

static void test_machine(void)
{
    project_enter();
    shell_ok(
        "ulimit -c 0; PATH=/nowhere \"$RANKLE\" doctor --format json >report.json; (($? == 1))");
    assert_says("kind", "core-limit");
    assert_says("message", "gdb is not in PATH");
    shell_ok("mkdir bin && printf '#!/bin/sh\\necho 9\\n' >bin/gdb && chmod +x bin/gdb && "
             "PATH=$PWD/bin:$PATH \"$RANKLE\" doctor --format json >report.json; (($? == 1))");
    assert_says("kind", "old-tool");
    shell_ok("\"$RANKLE\" doctor --format json >report.json; (($? < 2))");
    assert_jq("report.json", "any(.findings[]; .message | test(\"gdb is (not|older)\"))", "false");
    assert_jq("report.json", "any(.facts[]; .value | endswith(\"/mpirun\"))", "true");
}

// The kernel's settings are stood in for by files, in a mount namespace of the test's own.
static void test_settings(void)
{
    static const char *const cases[][3] = {
        {"0", "core.%p", ""},
        {"1", "core.%p", "ptrace"},
        {"0", "core", "core-pattern"},
        {"3", "|/bin/collector %p", "ptrace core-pattern"},
    };
    project_enter();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        shell_ok("mkdir -p kernel/yama && echo %s >kernel/yama/ptrace_scope && "
                 "echo '%s' >kernel/core_pattern && unshare -Urm sh -c 'mount --bind kernel "
                 "/proc/sys/kernel && \"$RANKLE\" doctor --format json' >report.json; (($? < 2))",
                 cases[i][0], cases[i][1]);
        assert_jq("report.json",
                  "[.findings[].kind | select(test(\"ptrace|pattern\"))] | join(\" \")",
                  cases[i][2]);
    }
    assert_says("remedy", "reboot");
}

static void test_packaged(void)
{
    g_autoptr(Output) output = shell("\"$RANKLE\" doctor lmp");
    assert_matches(output->out, "lmp has no line tables.\n +Install the system's debug package");
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"src/main.c", "is no compiled program"},   {"nothing", "cannot read nothing"},
        {"2147483647", "there is no process"},      {"--at a.c:1", "name one program"},
        {"sh --at train.py:3", "of compiled code"}, {"sh --format dot", "only text or json"},
    };
    project_enter();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Output) output = shell("\"$RANKLE\" doctor %s", cases[i][0]);
        g_assert_cmpint(output->status, ==, 2);
        assert_contains(output->err, cases[i][1]);
    }
}

static void test_cuda(void)
{
    static const char *const builds[][3] = {
        {"-G", "-G", ""}, {"-lineinfo", "-lineinfo", ""}, {"", "neither", "no-device-lines"}};
    project_enter();
    shell_ok("printf '%%s\\n' '__global__ void fill(int *p)' '{' '    *p = 1;' '}' "
             "'int main() { fill<<<1, 1>>>(nullptr); }' >src/fill.cu");
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        shell_ok(TOOLS "/cuda/bin/nvcc -g %s src/fill.cu -o fill", builds[i][0]);
        assert_findings("fill", builds[i][2]);
        assert_jq("report.json", ".modules[0].cuda", builds[i][1]);
    }
    assert_findings("fill --at fill.cu:3", "device-code no-device-lines");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/builds", test_builds);
    g_test_add_func("/partial", test_partial);
    g_test_add_data_func("/lines/gcc", "g++", test_lines);
    g_test_add_data_func("/lines/clang", "clang++", test_lines);
    g_test_add_func("/unreadable", test_unreadable);
    g_test_add_func("/fortran", test_fortran);
    g_test_add_func("/extension", test_extension);
    g_test_add_func("/names", test_names);
    g_test_add_func("/candidates", test_candidates);
    g_test_add_func("/inlined-namesake", test_inlined_namesake);
    g_test_add_func("/sources", test_sources);
    g_test_add_func("/libraries", test_libraries);
    g_test_add_func("/process", test_process);
    g_test_add_func("/saved-report", test_saved_report);
    g_test_add_func("/machine", test_machine);
    g_test_add_func("/settings", test_settings);
    g_test_add_func("/packaged", test_packaged);
    g_test_add_func("/refusals", test_refusals);
    if (g_test_slow()) {
        g_test_add_func("/cuda", test_cuda);
        g_test_add_func("/pytorch", test_pytorch);
    }
    return suite_run();
}
