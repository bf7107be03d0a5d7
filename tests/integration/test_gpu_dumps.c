// `rankle stacks` on synthetic dumps around nvcc's real code, with cuda-gdb as the oracle.
#include "node/runtimes/device_stacks.h"
#include "node/runtimes/kernel_names.h"
#include "support/gpu.h"

#include <string.h>

#define CULPRIT ".verdict.culprits[0] | \"\\(.function) \\(.file[1:]):\\(.line)\""
#define STACK(which) ".stacks[] | select(" which ") | [.frames[].function] | join(\" \")"

static void read_dump(const char *build, const char *scene)
{
    gpu_write_dump(build, scene, "dump");
    shell_ok("\"$RANKLE\" stacks dump --format json >report.json");
}

static void assert_culprit(const char *function, const char *mark)
{
    g_autofree char *expected = g_strjoin(" ", function, gpu_place(mark), NULL);
    assert_jq("report.json", CULPRIT, expected);
}

static void assert_summary(const char *part)
{
    g_autofree char *summary = jq("report.json", ".verdict.summary");
    assert_contains(summary, part);
}

static void test_fault(gconstpointer build)
{
    read_dump(build, "fault");
    assert_jq("report.json", "[.outcome, .verdict.kind] | join(\" \")", "crash gpu-fault");
    assert_summary("illegal address on GPU 0, in kernel scatter, block 5, thread 37 at");
    assert_culprit("store", "store");
    assert_jq("report.json", STACK(".failed"), "scatter put store");
    assert_jq("report.json", ".stacks[] | select(.failed) | .gpu",
              "{\"kernel\":\"scatter\",\"grid\":\"8\",\"block\":\"64\",\"in_blocks\":\"5\","
              "\"in_threads\":\"37\"}");
    read_dump(build, "warp");
    assert_summary("block 5, one or more of threads 32-63");
    read_dump(build, "left");
    assert_culprit("store", "store");
    assert_summary(". The warp ran on to kernels.cu:2");
    assert_jq("report.json", ".stacks[] | select(.failed) | .gpu.stopped_at[:12]", "kernels.cu:2");
    read_dump(build, "unplaced");
    shell_ok("grep -q 'has not recorded which instruction' report.json");
    read_dump(build, "late");
    assert_summary("threads that had ended");
    assert_culprit("store", "store");
    read_dump(build, "assert");
    assert_summary("failed an assertion on GPU 0, in kernel insist, block 0, thread 9");
    assert_culprit("insist", "assert");
}

static void test_stuck(gconstpointer build)
{
    for (const char *const *driver = (const char *[]){"400", "590", "999", NULL}; *driver;
         driver++) {
        g_autofree char *scene = g_strconcat("stuck --driver ", *driver, NULL);
        read_dump(build, scene);
        assert_summary("block 2 of kernel relay waits at a barrier for its thread 0");
        assert_culprit("peek", "peek");
        assert_jq("report.json", STACK(".threads == 1"), "relay await_flag peek");
        assert_jq("report.json", ".stacks[] | select(.gpu.at_barrier) | .threads", "127");
    }
    g_autofree char *direct = shell_output("\"$RANKLE\" stacks dump"),
                    *saved = shell_output("\"$RANKLE\" show report.json"),
                    *folded = shell_output("\"$RANKLE\" show report.json --format folded");
    assert_contains(direct, "(block 2: threads 1-127, at a barrier)");
    g_assert_cmpstr(saved, ==, direct);
    assert_contains(folded, "[kernel relay <<<4, 128>>>];relay 127\n");
}

static void test_without_lines(void)
{
    read_dump("plain", "fault");
    assert_jq("report.json", STACK(".failed"), "scatter put");
    assert_jq("report.json", ".notes[0].text | test(\"no lines.*-lineinfo\")", "true");
}

static void test_ranks(void)
{
    shell_ok("mkdir dumps");
    gpu_write_dump("lineinfo", "stuck", "dumps/core.rank1.nvcudmp");
    shell_ok(
        "cp dumps/core.rank{1,3}.nvcudmp && head -c 999 dumps/core.rank1.nvcudmp >dumps/cut && "
        "\"$RANKLE\" stacks dumps --format json >report.json");
    assert_jq("report.json", "[.stacks[] | \"\\(.ranks) \\(.threads)\"] | sort",
              "[\"1,3 2\",\"1,3 254\"]");
    assert_jq("report.json", ".notes[0].text | test(\"cut is damaged\")", "true");
    g_autoptr(Output) output = shell("\"$RANKLE\" stacks dumps/cut");
    g_assert_cmpint(output->status, ==, 2);
    assert_contains(output->err, "is damaged: it is cut short");
}

// ELF counts more than 65,279 sections in another way.
static void test_many_threads(void)
{
    read_dump("lineinfo", "fault --blocks 520");
    assert_jq("report.json", "[.stacks[].threads] | add", "33280");
    assert_jq("report.json", ".stacks[] | select(.threads > 64) | .gpu.in_blocks", "0-4,6-519");
}

static void test_damage(gconstpointer build)
{
    gpu_write_dump(build, "stuck", "dump");
    g_autofree char *whole = NULL;
    gsize size;
    g_assert_true(g_file_get_contents("dump", &whole, &size, NULL));
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    unsigned n_refused = 0, n_rounds = g_test_slow() ? 5000 : 300;
    for (unsigned round = 0; round < n_rounds; round++) {
        g_autofree char *copy = g_memdup2(whole, size);
        for (int i = 0; i < 20; i++) {
            copy[g_rand_int_range(random, 0, (gint32)size)] = (char)g_rand_int(random);
        }
        g_file_set_contents_full("damaged", copy, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600,
                                 NULL);
        g_autoptr(GError) error = NULL;
        g_autoptr(RkCudaDump) dump = rk_cuda_dump_open("damaged", &error);
        g_auto(RkDeviceStacks) device = dump ? rk_device_stacks_read(dump) : (RkDeviceStacks){0};
        g_assert_true(!dump != !error);
        n_refused += !dump;
    }
    g_assert_cmpuint(n_refused, >, 0);
    g_assert_cmpuint(n_refused, <, n_rounds);
}

static void test_region_names(void)
{
    static const char *const cases[][3] = {
        {"__omp_offloading_fd02_1a2b3c__Z5solvePdi_l23", "solve", "the region at line 23"},
        {"__omp_offloading_10_2f_main_l7_debug__", "main", "the region at line 7"},
        {"nvkernel_relax__F1L41_2", "relax", "the region at line 41"},
        {"jacobi_45_gpu__red", "jacobi", "the region at line 45"},
        {"sweep$ck_L12_1", "sweep", "the region at line 12"},
        {"main$_omp_fn$0$impl", "main", "region 0"},
        {"_Z6to_gpuPf", "to_gpu", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RkKernelName name = rk_kernel_name(cases[i][0]);
        g_assert_cmpstr(name.function, ==, cases[i][1]);
        g_assert_cmpstr(name.region, ==, cases[i][2]);
    }
}

// With code that is compiled now, for each architecture.
static void test_against_cuda_gdb(gconstpointer architecture)
{
    shell_ok("PATH='" CUDA_PATH "':$PATH \"$TESTS/gpu/build-cubins\" . %s",
             (const char *)architecture);
    for (const char *const *build = (const char *[]){"G", "lineinfo", NULL}; *build; build++) {
        for (const char *const *scene = (const char *[]){"fault", "stuck", NULL}; *scene; scene++) {
            shell_ok("python3 \"$TESTS/gpu/synthesize.py\" kernels.%s.cubin %s dump && "
                     "\"$RANKLE\" stacks dump --format json >report.json",
                     *build, *scene);
            // It tells of a call that was inlined under -lineinfo as "FILE:LINE ... from
            // FILE:LINE".
            g_autofree char *theirs = shell_output(
                TOOLS
                "/cuda-gdb/bin/cuda-gdb -nx -batch -ex 'target cudacore dump' -ex 'echo ==\\n' "
                "-ex bt | sed '1,/^==/d' | grep -o 'kernels.cu:[0-9]*' | cut -d: -f2 | "
                "paste -sd' ' | tr -d '\\n'");
            assert_jq(
                "report.json",
                ".stacks[] | select(.threads == 1) | [.frames[].line] | reverse | join(\" \")",
                theirs);
            g_autofree char *focus = shell_output(
                TOOLS "/cuda-gdb/bin/cuda-gdb -nx -batch -ex 'target cudacore dump' | sed -En "
                      "'s/.*focus.*block .([0-9]+),.*thread .([0-9]+),.*/\\1 \\2/p' | tr -d '\\n'");
            assert_jq(
                "report.json",
                ".stacks[] | select(.threads == 1) | .gpu | \"\\(.in_blocks) \\(.in_threads)\"",
                focus);
        }
        assert_jq("report.json", "[.stacks[] | select(.gpu.at_barrier) | .threads] | add", "127");
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (const char *const *build = (const char *[]){"G", "lineinfo", NULL}; *build; build++) {
        g_autofree char *fault = g_strconcat("/synthetic/fault/", *build, NULL),
                        *stuck = g_strconcat("/synthetic/stuck/", *build, NULL),
                        *damage = g_strconcat("/synthetic/damage/", *build, NULL);
        const char *lasting = g_intern_string(*build);
        g_test_add_data_func(fault, lasting, test_fault);
        g_test_add_data_func(stuck, lasting, test_stuck);
        g_test_add_data_func(damage, lasting, test_damage);
    }
    g_test_add_func("/synthetic/without-lines", test_without_lines);
    g_test_add_func("/synthetic/ranks", test_ranks);
    g_test_add_func("/synthetic/many-threads", test_many_threads);
    g_test_add_func("/region-names", test_region_names);
    if (g_test_slow()) {
        g_test_add_data_func("/synthetic/cuda-gdb/sm_80", "sm_80", test_against_cuda_gdb);
        g_test_add_data_func("/synthetic/cuda-gdb/sm_90", "sm_90", test_against_cuda_gdb);
        g_test_add_data_func("/synthetic/cuda-gdb/sm_100", "sm_100", test_against_cuda_gdb);
    }
    return suite_run();
}
