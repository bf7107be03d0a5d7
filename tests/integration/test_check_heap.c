/* `rankle check --tool heap` on planted mistakes and on correct programs, and the command `heap`.
 */
#include "support/check.h"
#include "support/python.h"
#include "support/steer.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HEAP "--tool heap "
#define BUILD(compiler, source) compiler " -g -w \"$FIXTURES/" source "\" "

static const char all_mistakes[] = "overrun 1 fill allocated=field\n"
                                   "overrun 1 peek allocated=row\n"
                                   "overrun 1 free-odd allocated=odd\n"
                                   "use-after-free 1 late freed=free-stale allocated=stale\n"
                                   "use-after-free 1 use-old freed=move allocated=old\n"
                                   "double-free 1 second freed=first allocated=twice\n"
                                   "bad-free 1 inside allocated=whole\n"
                                   "bad-free 1 local\n"
                                   "overrun 1 pack allocated=edge\n"
                                   "overrun 0-1 uneven allocated=share";

static const char cpp_mistakes[] =
    "mismatched-free 0 scalar allocated=row\nmismatched-free 0 free allocated=one\n"
    "mismatched-free 0 delete allocated=raw\nmismatched-free 0 cookie allocated=names\n"
    "overrun 0 past allocated=cells";

static void test_mistakes(gconstpointer data)
{
    const char *mpi = data;
    shell_ok(BUILD("mpicc.%s", "heap_mistakes.c") "-o mistakes", mpi);
    g_autofree char *text = check(
        1,
        HEAP
        "-- mpirun.%s -n 2 ./mistakes uneven write read odd freed moved twice inside local pack",
        mpi);
    assert_findings(all_mistakes);
    assert_contains(text, "overrun on only rank 1, 3 times\n"
                          "  A write at offset 800 of a block of 800 bytes.");
    assert_contains(text, "A read at offset 0 of a freed block of 64 bytes.");
    assert_contains(text, "A write at offset 36 of a block of 36 bytes. It was found afterwards");
    assert_contains(text, "    MPI_Pack\n    pack_past");
    assert_jq(CHECKED, "[.outcome, (.unreached | length)]", "[\"finished\",0]");
    shell_ok(DEBIAN_PYTHON " \"$TESTS/support/check_schema.py\" " CHECKED);
    shell_ok("\"$RANKLE\" show out/logs >shown; grep -q 'A call of free on a freed block' shown");

    shell_ok("cp out/suppressions.txt all");
    check_ok(0, HEAP "--suppressions all -- mpirun.%s -n 2 ./mistakes write twice", mpi);
}

static void test_transfers(gconstpointer data)
{
    const char *mpi = data;
    shell_ok(BUILD("mpicc.%s", "heap_mistakes.c") "-o mistakes", mpi);
    g_autofree char *text =
        check(1, HEAP "-- sh -c 'mpirun.%s -n 2 ./mistakes send transfer >said'", mpi);
    assert_findings("overrun 0 send allocated=part\noverrun 1 receive allocated=part\n"
                    "overrun 1 save allocated=saved\noverrun 1 load allocated=loaded\n"
                    "use-after-free 1 tell freed=free-note allocated=note");
    assert_contains(text, "A read at offset 65520 of a block of 65520 bytes.\n");
    shell_ok("grep -qx 'moved 65536 32 65536 8' said");
}

// These run without a launcher.
static void test_options_and_endings(void)
{
    shell_ok(BUILD("mpicc.mpich", "heap_mistakes.c") "-o mistakes");
    check_ok(1, HEAP "--tool-args edge=exact -- ./mistakes odd child");
    assert_findings("overrun 0 poke allocated=odd\noverrun 0 copy allocated=text");
    assert_jq(CHECKED, "[.findings[].heap.process]", "[\"rank\",\"fork\"]");
    check_ok(1, HEAP "--tool-args 'guard=all edge=start' -- ./mistakes block before");
    assert_findings("underrun 0 under allocated=ghost");
    check_ok(1, HEAP "--tool-args guard=none -- ./mistakes write twice freed");
    assert_findings("overrun 0 ? allocated=field\n"
                    "double-free 0 second freed=first allocated=twice\n"
                    "use-after-free 0 stale freed=free-stale allocated=stale");
    check_ok(1, HEAP "-- ./mistakes before");
    assert_findings("underrun 0 ghost allocated=ghost");
    g_autofree char *aborted = check(1, HEAP "-- ./mistakes crash");
    assert_findings("overrun 0 name allocated=name");
    assert_contains(aborted, "the job failed: Aborted");
    g_autofree char *crashed = check(1, HEAP "-- ./mistakes away");
    assert_findings("overrun 0 run allocated=small");
    assert_contains(crashed, "the job failed: Segmentation fault");
}

static bool has_watchpoints(void)
{
    static long word;
    struct perf_event_attr event = {.type = PERF_TYPE_BREAKPOINT,
                                    .size = sizeof event,
                                    .bp_type = HW_BREAKPOINT_W,
                                    .bp_addr = (uintptr_t)&word,
                                    .bp_len = sizeof word,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
    int fd =
        prctl(PR_GET_SECCOMP) > 0 ? -1 : (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    return fd >= 0 && close(fd) == 0;
}

static void test_edges(void)
{
    if (!has_watchpoints()) {
        g_test_skip("this machine gives programs no hardware watchpoints");
        return;
    }
    shell_ok(BUILD("mpicc.mpich", "heap_mistakes.c") "-o mistakes");
    g_autofree char *text = check(1, HEAP "-- ./mistakes edges");
    assert_findings("overrun 0 high allocated=counts\nunderrun 0 low allocated=cells\n"
                    "overrun 0 print allocated=title");
    assert_contains(text, "A write at offset 20 of a block of 20 bytes.\n");
    assert_contains(text, "A write at offset -4 of a block of 32 bytes.\n");
}

static void test_leaving_at_once(void)
{
    shell_ok("printf '#include <stdlib.h>\\nint main(int argc, char **argv) { if (argc > 2) "
             "execv(argv[1], argv + 2); if (argc > 1) quick_exit(0); _Exit(0); }' >leave.c && "
             "gcc -w leave.c -o leave && gcc -w -static leave.c -o static");
    check_ok(0, HEAP "-- ./leave");
    check_ok(0, HEAP "-- ./leave quickly");
    g_autofree char *text = check(2, HEAP "-- ./leave ./static static");
    assert_contains(text, "rank 0: it ended before its blocks were checked");
}

static void test_other_allocator(gconstpointer data)
{
    const char *library = data;
    shell_ok(BUILD("g++", "heap_mistakes.cpp") "-Wl,--no-as-needed -l:%s -o cpp", library);
    check_ok(0, HEAP "-- ./cpp");
    check_ok(1, HEAP "-- ./cpp all");
    assert_findings(cpp_mistakes);
    shell_ok(BUILD("mpicc.mpich", "heap_mistakes.c") "-Wl,--no-as-needed -l:%s -o c", library);
    check_ok(1, HEAP "-- mpirun.mpich -n 2 ./c twice inside local static");
    assert_findings("double-free 1 second freed=first allocated=twice\n"
                    "bad-free 1 inside allocated=whole\nbad-free 1 local\nbad-free 1 static");
}

static void test_damaged_logs(void)
{
    shell_ok(BUILD("g++", "heap_mistakes.cpp") "-o mistakes");
    check_ok(1, HEAP "-- ./mistakes all");
    static const char *const edits[][2] = {
        {"sed -i 's/$/\\r\\n/'", "[5,[]]"},
        {"truncate -s -20", "[4,[\"cut-short\"]]"},
        {"sed -i '6s/:/;/'", "[2,[\"unreadable-log\"]]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        shell_ok("rm -rf logs; cp -r out/logs . && %s logs/*.errors.* && "
                 "\"$RANKLE\" show --format json logs >shown.json",
                 edits[i][0]);
        assert_jq("shown.json", "[(.findings | length), [.unreached[].cause]]", edits[i][1]);
    }
}

static void test_refusals(void)
{
    g_autofree char *option = check(2, HEAP "--tool-args guard=some -- true");
    assert_contains(option, "heap has no option 'guard=some'; it takes guard=auto");
    shell_ok(
        "echo 'int main(void) {}' >empty.c && gcc -fsanitize=address empty.c -o sanitized && "
        "echo 'void *malloc(unsigned long n) { return 0; }' >own.c && gcc empty.c own.c -o own");
    g_autofree char *sanitized = check(2, HEAP "-- ./sanitized");
    assert_contains(sanitized, "sanitized is built with a sanitizer");
    g_autofree char *own = check(2, HEAP "-- ./own");
    assert_contains(own, "own has a malloc() of its own");
}

static void test_cpp(gconstpointer compiler)
{
    shell_ok(BUILD("%s -std=c++17", "heap_mistakes.cpp") "-o mistakes", (const char *)compiler);
    check_ok(1, HEAP "-- ./mistakes all");
    assert_findings(cpp_mistakes);
    assert_jq(CHECKED, ".outcome", "finished");
}

static void test_own_operators(gconstpointer flags)
{
    shell_ok(BUILD("g++ -std=c++17 %s", "heap_mistakes.cpp") "-o correct", (const char *)flags);
    check_ok(0, HEAP "-- ./correct");
}

// The library's hidden operators call malloc() and free(), and the program's are the checker's.
static void test_static_cpp_library(void)
{
    shell_ok(
        "echo 'int *make() { return new int; } void drop(int *p, int *q) { delete p; delete q; "
        "*new int = 0; }' >part.cpp && echo 'int *make(); void drop(int *, int *); int main() "
        "{ delete make(); drop(new int, make()); }' >main.cpp && "
        "g++ -shared -fPIC -static-libstdc++ -Wl,--exclude-libs,ALL part.cpp -o part.so && "
        "g++ main.cpp ./part.so -o mixed");
    check_ok(0, HEAP "-- ./mixed");
    shell_ok("strip part.so");
    check_ok(0, HEAP "-- ./mixed");
}

static void test_fortran(gconstpointer data)
{
    const char *mpi = data;
    shell_ok(BUILD("mpif90.%s -O0", "heap_mistakes.f90") "-o mistakes", mpi);
    check_ok(1, HEAP "-- mpirun.%s -n 2 ./mistakes all", mpi);
    assert_findings("overrun 1 past allocated=field\n"
                    "use-after-free 1 late freed=gone allocated=owner\n"
                    "double-free 1 again freed=gone allocated=owner");
}

static void test_habits(gconstpointer options)
{
    shell_ok(BUILD("gcc -D_GNU_SOURCE -pthread", "heap_habits.c") "-o habits");
    g_autofree char *output = shell_output("rm -rf out; " CHECK HEAP "--tool-args '%s' -- ./habits",
                                           (const char *)options);
    g_assert_cmpstr(output, ==, "done\n");
}

static void test_killed_for_memory(gconstpointer data)
{
    const char *mpi = data;
    shell_ok(BUILD("mpicc.%s", "heap_growth.c") "-o growth", mpi);
    g_autofree char *text = check(1, HEAP "-- mpirun.%s -n 2 ./growth killed 100 1", mpi);
    assert_findings("growth 1 history");
    assert_jq(CHECKED, ".findings[0] | [.leak, .heap.bytes_per_rise, .heap.bytes_per_second > 0]",
              "[true,1600000,true]");
    assert_matches(text, "rank 1: it was killed; its heap last had 1\\d\\d.\\d MiB, with "
                         "1\\d\\d.\\d MiB from heap_growth.c:\\d+");
    assert_jq(CHECKED, "[.memory_histories[] | [.rank, (.heap_bytes | max > 150e6)]]",
              "[[0,false],[1,true]]");
    shell_ok(DEBIAN_PYTHON " \"$TESTS/support/check_schema.py\" " CHECKED);
    shell_ok("\"$RANKLE\" show --format html -o again.html " CHECKED "; for page in again.html "
             "out/report.html; do test $(grep -c 'curve blamed.*<title>rank 1,' $page) = 2 && "
             "test $(grep -c '\"curve\".*<title>rank 0,' $page) = 2 || exit 1; done");
}

static void test_growth(gconstpointer data)
{
    const char *mpi = data;
    shell_ok(BUILD("mpicc.%s", "heap_growth.c") "-o growth", mpi);
    check_ok(1, HEAP "-- mpirun.%s -n 2 ./growth keep 100 30", mpi);
    assert_findings("growth 1 history");
    assert_jq(CHECKED, ".findings[0] | [.count, .heap.n_rises, .heap.peak_bytes]",
              "[100,99,160000000]");
    check_ok(1, HEAP "-- mpirun.%s -n 2 ./growth resize 100 30", mpi);
    assert_findings("growth 1 series");
    check_ok(0, HEAP "-- mpirun.%s -n 2 ./growth cache 100 30", mpi);
    g_autofree char *text = check(
        1, HEAP "-- sh -c 'ulimit -v 1500000; exec mpirun.%s -n 2 ./growth refused 9999 0'", mpi);
    assert_findings("growth 1 history");
    assert_contains(text, "rank 1: it could not allocate 1.5 MiB; its heap last had");
}

static void test_python(gconstpointer launch)
{
    check_ok(0, HEAP "--tool-args guard=all -- %s \"$FIXTURES/heap_script.py\" 0",
             (const char *)launch);
    check_ok(1, HEAP "-- %s \"$FIXTURES/heap_script.py\" 150", (const char *)launch);
    assert_findings("growth 1 state");
}

static void test_prompt(void)
{
    shell_ok(BUILD("g++", "heap_pointers.cpp") "-o pointers");
    g_autoptr(Job) session = steer_start("--heap -- ./pointers");
    assert_steer(session, "Breakpoint 1", "break %s", place("heap_pointers.cpp", "stop"));
    assert_steer(session, "Breakpoint 1", "continue");
    static const char *const answers[][2] = {
        {"field + 10", "At offset 80 of a block of 800 bytes from malloc.\\s+Allocated by\\s+"
                       "make at heap_pointers.cpp:\\d+ .*at: make\\s+main at"},
        {"&field[100]", "At offset 800, past the end of a block of 800 bytes"},
        {"(long)text + 1", "At offset 1 of a block of 10 bytes"},
        {"gone", "(?s)a freed block of 20 bytes from new\\[\\].*at: gone\\s+Freed by.*at: delete"},
        {"cells", "At offset 0 of a block of 28 bytes from new"},
        {"owned", "At offset 0 of a block of 8 bytes from new"},
        {"local", "the main thread's stack"},
        {"table", "it points into pointers"},
        {"none", "A null pointer"},
        {"0x1234", "nothing is mapped"},
        {"real", "!.*no pointer or array"},
        {"nonesuch", "!.*No symbol \"nonesuch\""},
        {"free(field)", "!.*would call"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        assert_steer(session, answers[i][1], "heap %s", answers[i][0]);
    }
    assert_steer(session, "main at heap_pointers.cpp", "step");
    assert_steer(session, "a freed block of 800 bytes", "heap field");
    assert_steer(session, "Exited with status 0", "continue");
}

static void test_prompt_with_sanitizer(gconstpointer sanitizer)
{
    shell_ok(BUILD("g++ -fsanitize=%s", "heap_pointers.cpp") "-o pointers",
             (const char *)sanitizer);
    g_autoptr(Job) session = steer_start("--heap -- ./pointers");
    assert_steer(session, "Breakpoint 1", "break %s", place("heap_pointers.cpp", "stop"));
    assert_steer(session, "Breakpoint 1", "continue");
    assert_steer(session, "!.*not recorded.*sanitizer", "heap field");
}

static void test_prompt_on_core(void)
{
    shell_ok(BUILD("g++", "heap_pointers.cpp") "-o pointers");
    shell_ok("gdb -nx -batch -ex \"set environment LD_PRELOAD=$BUILD/librankle-heap.so\" "
             "-ex 'break %s' -ex run -ex 'gcore core' ./pointers",
             place("heap_pointers.cpp", "stop"));
    g_autofree char *text =
        shell_output("\"$RANKLE\" debug --batch -ex 'heap field + 10' -ex 'heap gone' core");
    assert_contains(text, "At offset 80 of a block of 800 bytes from malloc.");
    assert_matches(text, "(?s)a freed block of 20 bytes.*at: gone\\s+Freed by.*at: delete");
}

static void test_prompt_in_other_languages(void)
{
    shell_ok(BUILD("mpif90.openmpi", "heap_mistakes.f90") "-o mistakes");
    g_autoptr(Job) fortran = steer_start("--heap -- mpirun.openmpi -n 2 ./mistakes");
    assert_steer(fortran, "Breakpoint 1", "break %s", place("heap_mistakes.f90", "gone"));
    assert_steer(fortran, "Breakpoint 1", "continue");
    assert_steer(fortran, "(?s)^\\[0-1\\] At offset 16 of a block of 800 .*at: field",
                 "heap field(3:5)");
    assert_steer(fortran, "(?s)^\\[0-1\\] At offset 0 .*at: owner", "heap alias");
    assert_steer(fortran, "no pointer or array", "heap n");

    g_autoptr(Job) python =
        steer_start("--heap -- " DEBIAN_PYTHON " \"$FIXTURES/heap_script.py\" 0");
    assert_steer(python, "Breakpoint 1", "break %s", place("heap_script.py", "stop"));
    assert_steer(python, "Breakpoint 1", "continue");
    assert_steer(python, "(?s)offset 0 of a block of 81608 bytes.*matrix = numpy", "heap matrix");
    assert_steer(python, "offset 8 of a block of 81608 bytes", "heap matrix.ctypes.data + 8");

    shell_ok(BUILD("g++", "heap_pointers.cpp") "-o pointers");
    g_autoptr(Job) plain = steer_start("-- ./pointers");
    assert_steer(plain, "main at", "next");
    assert_steer(plain, "!.*not recorded.*rankle debug --heap", "heap field");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/mistakes/openmpi", "openmpi", test_mistakes);
    g_test_add_func("/options-and-endings", test_options_and_endings);
    g_test_add_data_func("/transfers/mpich", "mpich", test_transfers);
    g_test_add_func("/edges", test_edges);
    g_test_add_func("/refusals", test_refusals);
    g_test_add_data_func("/c++/gcc", "g++", test_cpp);
    g_test_add_data_func("/fortran/mpich", "mpich", test_fortran);
    g_test_add_data_func("/habits/default", "", test_habits);
    g_test_add_data_func("/killed/mpich", "mpich", test_killed_for_memory);
    g_test_add_func("/prompt/c++", test_prompt);
    if (g_test_slow()) {
        g_test_add_data_func("/mistakes/mpich", "mpich", test_mistakes);
        g_test_add_data_func("/transfers/openmpi", "openmpi", test_transfers);
        g_test_add_data_func("/c++/clang", "clang++ -stdlib=libc++", test_cpp);
        g_test_add_data_func("/c++/replaced", "-DREPLACE", test_own_operators);
        g_test_add_data_func("/c++/replaced-inline", "-DREPLACE -O2", test_own_operators);
        g_test_add_data_func("/c++/static", "-static-libstdc++ -s", test_own_operators);
        g_test_add_func("/leaving-at-once", test_leaving_at_once);
        g_test_add_data_func("/allocator/jemalloc", "libjemalloc.so.2", test_other_allocator);
        g_test_add_data_func("/allocator/tcmalloc", "libtcmalloc_minimal.so.4",
                             test_other_allocator);
        // Its new cannot throw, since it is built as C.
        g_test_add_data_func("/allocator/mimalloc", "libmimalloc.so.2 -DNEW_ABORTS",
                             test_other_allocator);
        g_test_add_data_func("/prompt/asan", "address", test_prompt_with_sanitizer);
        g_test_add_data_func("/prompt/tsan", "thread", test_prompt_with_sanitizer);
        g_test_add_func("/prompt/core", test_prompt_on_core);
        g_test_add_func("/damaged-logs", test_damaged_logs);
        g_test_add_func("/c++/static-library", test_static_cpp_library);
        g_test_add_data_func("/fortran/openmpi", "openmpi", test_fortran);
        g_test_add_data_func("/habits/all", "guard=all", test_habits);
        g_test_add_data_func("/habits/none", "guard=none", test_habits);
        g_test_add_data_func("/habits/start", "guard=all edge=start", test_habits);
        g_test_add_data_func("/killed/openmpi", "openmpi", test_killed_for_memory);
        g_test_add_data_func("/growth/openmpi", "openmpi", test_growth);
        g_test_add_data_func("/growth/mpich", "mpich", test_growth);
        g_test_add_data_func("/python/openmpi", "mpirun.openmpi -n 2 " DEBIAN_PYTHON, test_python);
        g_test_add_func("/prompt/other-languages", test_prompt_in_other_languages);
    }
    return suite_run();
}
