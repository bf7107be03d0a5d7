/* `rankle check` on GPU programs. There is no device here: the names say what plays it. */
#include "support/check.h"
#include "support/python.h"

#define SOURCE " \"$FIXTURES/gpu_mistakes.c\" "
#define STANDIN " \"$FIXTURES/gpu_standin.c\" "
#define NVCC TOOLS "/cuda/bin/nvcc -g -x cu -L" TOOLS "/cuda/lib" SOURCE
#define WITH_SANITIZER "PATH=" TOOLS "/sanitizer/bin:$PATH "

#define MIX_UP(ranks) "overrun " ranks " copy allocated=small\nwrong-direction " ranks " copy"

static void build_with_standin(const char *flags)
{
    shell_ok("gcc -g %s -shared -fPIC" STANDIN "-o libcudart.so.0 && "
             "gcc -g %s" SOURCE "./libcudart.so.0 -o mistakes",
             flags, flags);
}

static void test_standin(gconstpointer flags)
{
    build_with_standin(flags);
    check_ok(0, "--tool gpu-api -- ./mistakes");
    g_autofree char *text = check(1, "--tool gpu-api -- mpirun.mpich -n 4 ./mistakes mix-up");
    assert_findings(MIX_UP("1,3"));
    assert_contains(text, "Memcpy reads 256 bytes at offset 0 of a block of 64 bytes");
    assert_contains(text, "from host to device, but the source is device memory and the "
                          "destination host memory");

    check_ok(1, "--tool gpu-api -- ./mistakes misuse");
    assert_findings("overrun 0 fill allocated=?\n"
                    "overrun 0 rows allocated=?\n"
                    "wrong-direction 0 stack\n"
                    "bad-free 0 inside allocated=?\n"
                    "double-free 0 again freed=free allocated=?\n"
                    "use-after-free 0 stale freed=free allocated=?\n"
                    "failed-call 0 device\n"
                    "leak 0 leak");
    assert_jq(CHECKED,
              "[.findings[0].count, (.findings[6].message | test(\"InvalidDevice .101\"))]",
              "[3,true]");
}

static void test_standin_under_python(void)
{
    build_with_standin("");
    shell_ok("gcc -g -shared -fPIC" SOURCE "./libcudart.so.0 -o mistakes.so");
    check_ok(1, "--tool gpu-api -- " DEBIAN_PYTHON " -c 'import ctypes as c; "
                "c.CDLL(\"./mistakes.so\").main(2, (c.c_char_p * 2)(None, b\"mix-up\"))'");
    assert_findings(MIX_UP("0"));
}

static void test_unseen_standin(void)
{
    shell_ok("gcc -g -DCUDA" SOURCE STANDIN "-o within");
    g_autofree char *text = check(2, "--tool gpu-api -- ./within");
    assert_matches(text, "within has the GPU runtime linked in statically.*-cudart shared");
    g_autofree char *silent = check(2, "--tool gpu-api -- /bin/true");
    assert_contains(silent, "made no call of the HIP or CUDA runtime");
    shell_ok("! nm -D \"$BUILD\"/librankle-{preload,check}.so | grep -E ' (hip|cuda)'");
}

static void assert_failed_calls(const char *first)
{
    g_autofree char *findings = list_findings(CHECKED);
    assert_matches(findings, "\\Afailed-call 0 first$");
    assert_matches(findings, "^failed-call 0 launch$");
    assert_matches(findings, "^failed-call 0 small\nwrong-direction 0 copy$");
    g_autofree char *message = jq(CHECKED, ".findings[0].message");
    assert_matches(message, first);
}

static void test_real_hip(void)
{
    shell_ok("hipcc -g -O0 -w --offload-arch=gfx906 -x hip" SOURCE "-o hip");
    check_ok(1, "--tool gpu-api -- env HIP_VISIBLE_DEVICES=-1 ./hip mix-up");
    assert_failed_calls("^hipMalloc fails with hipError(NoDevice|InvalidDevice)");

    // The real header's types and the real compiler's calls, with the stand-in for the device.
    shell_ok("gcc -shared -fPIC" STANDIN "-o libamdhip64.standin.so");
    check_ok(1, "--tool gpu-api -- sh -c "
                "'LD_PRELOAD=$LD_PRELOAD:./libamdhip64.standin.so exec ./hip mix-up'");
    g_autofree char *more = list_findings(CHECKED);
    assert_contains(more, MIX_UP("0"));
}

static void test_real_cuda(void)
{
    shell_ok(NVCC "-o static && strip -o stripped static && " NVCC
                  "-cudart shared -Xlinker -rpath=" TOOLS "/cuda/lib -o shared");
    for (const char *const *name = (const char *[]){"static", "stripped", NULL}; *name; name++) {
        g_autofree char *text = check(2, "--tool gpu-api -- mpirun.mpich -n 2 ./%s", *name);
        assert_contains(text, "linked in statically");
    }
    check_ok(1, "--tool gpu-api -- env CUDA_VISIBLE_DEVICES=-1 ./shared mix-up");
    assert_failed_calls("^cudaMalloc fails with cudaError(NoDevice|InsufficientDriver)");
}

// Without a driver it only takes our options. A rank that it cannot check is not clean.
static void test_real_compute_sanitizer(gconstpointer tool)
{
    g_autoptr(Output) job = shell("rm -rf out; " WITH_SANITIZER CHECK "--tool %s --tool-args "
                                  "'--print-limit 5' -- mpirun.mpich -n 2 /bin/true",
                                  (const char *)tool);
    g_assert_cmpint(job->status, ==, 2);
    assert_matches(job->err, "ranks 0-1: compute-sanitizer says .*before first instrumented");
}

#define FINDINGS                                                                                   \
    ".findings[] | \"\\(.tool) \\(.kind) \\(.ranks) \\(.count) \\(.place | "                       \
    "\"\\(.function):\\(.line)\") \\([.related[].place.line])\""
#define WRITTEN " \"$FIXTURES/compute_sanitizer.log\" "
#define MERGE(folder) "\"$RANKLE\" show " folder " --format json -o merged.json"

static void test_written_logs(void)
{
    shell_ok("mkdir logs && for rank in 1 3; do sed \"s/0x7f/0x7$rank/\"" WRITTEN
             ">logs/rank$rank.log; done && sed -n '1p; $s/15/0/p'" WRITTEN ">logs/rank0.log && "
             "grep -m1 -A4 'Invalid __global__'" WRITTEN ">logs/rank2.log && " MERGE("logs"));
    assert_jq("merged.json", FINDINGS,
              "cuda-memcheck failed-call 1,3 2 main:31 []\n"
              "cuda-memcheck failed-call 1,3 2 ask:35 []\n"
              "cuda-memcheck failed-call 1,3 2 train:40 []\n"
              "cuda-memcheck invalid-read 1,3 2 gather:21 [null]\n"
              "compute-sanitizer error 1,3 2 descend:28 []\n"
              "racecheck race 1,3 1024 reduce:41 [51,52]\n"
              "initcheck uninitialized 1,3 2 add:15 []\n"
              "synccheck barrier 1,3 2 meet:48 []\n"
              "cuda-memcheck invalid-write 1-3 5 fill:6 [70]\n"
              "cuda-memcheck leak 1,3 2 main:null []");
    assert_jq("merged.json", "[.noise[] | .noise, .place.line]",
              "[\"MPI\",20,\"MPI\",30,\"NCCL\",25,\"aftermath\",71]");
    assert_jq("merged.json", "[.unreached[] | .ranks, .cause]", "[\"2\",\"cut-short\"]");
}

// None of these may pass for clean, or for a defect that the tool did not report.
static void test_doubtful_logs(void)
{
    shell_ok("mkdir odd && cd odd && sed -n '1p;$p'" WRITTEN ">rank0 && "
             "printf '========= %%s\\n' 'Warning: News' 'ERROR SUMMARY: 0 errors' >rank1 && "
             "(grep -A3 'error 719'" WRITTEN "; tail -1" WRITTEN ") >rank2 && "
             "grep -A1 'Stack overflow'" WRITTEN "| head -c -2 >rank3 && cd .. && " MERGE("odd"));
    assert_jq("merged.json", FINDINGS, "cuda-memcheck failed-call 2 1 main:71 []");
    assert_jq("merged.json", ".unreached[] | \"\\(.ranks) \\(.cause)\"",
              "0 unreadable-log\n1 cut-short\n3 cut-short");
}

// They show the real tools on the defects that NVIDIA's samples plant. Some are shortened.
static void test_manuals_transcripts(void)
{
    static const char *const cases[][2] = {
        {"memcheck-demo-output-with-memcheck-debug-build",
         "cuda-memcheck invalid-write 1,3 2 unaligned_kernel:34 [null]\n"
         "cuda-memcheck invalid-write 1,3 2 out_of_bounds_function:39 [null]"},
        {"leak-checking-in-compute-sanitizer", "cuda-memcheck leak 1,3 2 main:null []"},
        {"block-level-hazards", "racecheck race 1,3 1016 sumKernel:41 [51]"},
        {"understanding-racecheck-hazard-reports", "racecheck race 1,3 2 WAW:20 [20]"},
        {"memset-error", "initcheck uninitialized 1,3 2 vectorAdd:41 []"},
        {"divergent-threads", "synccheck barrier 1,3 2 outlineSync:42 []"},
        {"illegal-syncwarp", "synccheck barrier 1,3 2 myKernel:48 []"},
    };
    shell_ok("python3 \"$FIXTURES/../gpu/manual_logs.py\" " TOOLS
             "/sanitizer/compute-sanitizer/docs/ComputeSanitizer/index.html manual");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        shell_ok(MERGE("manual/%s"), cases[i][0]);
        assert_jq("merged.json", FINDINGS, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/gpu-api/stand-in-device/hip", "-O2", test_standin);
    g_test_add_data_func("/gpu-api/stand-in-device/cuda", "-DCUDA -no-pie", test_standin);
    g_test_add_func("/gpu-api/stand-in-device/python", test_standin_under_python);
    g_test_add_func("/gpu-api/stand-in-device/unseen", test_unseen_standin);
    g_test_add_func("/compute-sanitizer/synthetic-logs/merged", test_written_logs);
    g_test_add_func("/compute-sanitizer/synthetic-logs/doubtful", test_doubtful_logs);
    if (g_test_slow()) {
        g_test_add_func("/gpu-api/hipcc-with-no-device-then-a-stand-in", test_real_hip);
        g_test_add_func("/gpu-api/nvcc-with-no-device", test_real_cuda);
        g_test_add_func("/compute-sanitizer/transcripts-in-its-manual", test_manuals_transcripts);
        for (const char *const *tool =
                 (const char *[]){"cuda-memcheck", "racecheck", "initcheck", "synccheck", NULL};
             *tool; tool++) {
            g_autofree char *path = g_strconcat("/compute-sanitizer/no-device/", *tool, NULL);
            g_test_add_data_func(path, *tool, test_real_compute_sanitizer);
        }
    }
    return suite_run();
}
