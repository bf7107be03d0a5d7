/* `rankle check` and compute-sanitizer, as far as that goes without a GPU. */
#include "support/check.h"
#include "support/python.h"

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
              "cuda-memcheck stack-overflow 1,3 2 descend:28 []\n"
              "racecheck race 1,3 1024 reduce:41 [51,52]\n"
              "initcheck uninitialized 1,3 2 add:15 []\n"
              "synccheck barrier 1,3 2 meet:48 []\n"
              "cuda-memcheck invalid-write 1-3 5 fill:6 [70]");
    assert_jq("merged.json", "[.noise[] | .noise, .place.line]",
              "[\"MPI\",20,\"MPI\",30,\"NCCL\",25,\"aftermath\",71,\"aftermath\",null]");
    assert_jq("merged.json", "[.unreached[] | .ranks, .cause]", "[\"2\",\"cut-short\"]");
}

#define HIT(error, call, line)                                                                     \
    "Program hit cudaError (error " #error ") on CUDA API call to " #call ".\n"                    \
    "    Host Frame: main in /src/a.cu:" #line " [0x10] in app\n"
#define WRITE_AT(place) "Invalid __global__ write of size 4 bytes\n    at " place "\n"
#define SUMMARY(count) "ERROR SUMMARY: " #count " errors\n"
#define CALLED(place, caller) WRITE_AT(place) "    Device Frame: " caller "\n" SUMMARY(1)
#define IN_THRUST WRITE_AT("void thrust::fill<int>(T1 *)+0x1 in /src/deps/fill.h:58")
#define LAUNCH(line)                                                                               \
    "    Saved host backtrace up to driver entry point at kernel launch time\n"                    \
    "        Host Frame: void thrust::launch<int>(T1) in /src/deps/run.h:90 [0x10] in app\n"       \
    "        Host Frame: main in /src/a.cu:" #line " [0x20] in app\n"

// Each has a log without its prefixes; then its findings' lines, its noise, and why it is
// incomplete.
static const char *const short_logs[][2] = {
    {"Leaked 4 bytes at 0x1\n    Host Frame: main in /src/a.cu:7\n" SUMMARY(1), "[[7],[],[]]"},
    {SUMMARY(2), "[[],[],[\"unreadable-log\"]]"},
    {HIT(1, cudaFree, 7) SUMMARY(2), "[[7],[],[\"unreadable-log\"]]"},
    {HIT(1, cudaFree, 7) SUMMARY(2) "ERROR SUMMARY: 1 error was not printed\n",
     "[[7],[],[\"cut-short\"]]"},
    {"Warning: News\n" SUMMARY(0), "[[],[],[\"cut-short\"]]"},
    {SUMMARY(0) "COMPUTE-SANITIZER\n", "[[],[],[\"cut-short\"]]"},
    {WRITE_AT("k()+0x1 in /src/a.cu:3") "Invalid __global__ write\n    at k()+0x1 in /src/a.cu:1",
     "[[3],[],[\"cut-short\"]]"},
    // One mistake, and what follows from it.
    {WRITE_AT("k()+0x1 in /src/a.cu:3") HIT(719, cudaFree, 7) "Leaked 4 bytes at 0x1\n" SUMMARY(3),
     "[[3],[\"aftermath\",\"aftermath\"],[]]"},
    {HIT(9, cudaLaunchKernel, 7) HIT(9, cudaGetLastError, 8) SUMMARY(2),
     "[[7],[\"aftermath\"],[]]"},
    {"Error: Race reported between Write access at k()+0x1 in /src/a.cu:3\n"
     "    and Read access at k()+0x2 in /src/a.cu:5 [1 hazard]\n"
     "    and Read access at k()+0x3 in /src/a.cu:7 [1 hazard]\n"
     "Error: Race reported between Read access at k()+0x3 in /src/a.cu:7\n"
     "    and Write access at k()+0x1 in /src/a.cu:3 [1 hazard]\n"
     "RACECHECK SUMMARY: 2 hazards displayed (2 errors, 0 warnings)\n",
     "[[3],[],[]]"},
    // A fault that the tool has not reported.
    {"Program hit CUDA_ERROR_ASSERT (error 710) on CUDA API call to cuCtxSynchronize.\n"
     "    Host Frame: PMPI_Finalize [0x10] in libmpi.so.40\n"
     "    Host Frame: main in /src/a.cu:7 [0x10] in app\n" HIT(710, cudaFree, 8) SUMMARY(2),
     "[[7],[\"aftermath\"],[]]"},
    {"Warning: Odd\n    at k()+0x1 in /src/a.cu:3\n" HIT(710, cudaFree, 7) SUMMARY(2),
     "[[3,7],[],[]]"},
    // The place is not in CUDA's headers, wherever they are.
    {CALLED("atomicAdd(int *, int)+0x1 in device_atomic_functions.hpp:107", "k()+0x2 in a.cu:3"),
     "[[3],[],[]]"},
    {CALLED("0x1 in /opt/cuda/include/sm_32_intrinsics.hpp:112:__ldg(const int *)",
            "/src/a.cu:3:k() [0x80]"),
     "[[3],[],[]]"},
    {CALLED("void cub::Load<int>(T1 *)+0x1 in /src/deps/load.cuh:58", "k()+0x2 in /src/a.cu:3"),
     "[[3],[],[]]"},
    // A kernel that has no line of the user's is known by its launch.
    {IN_THRUST LAUNCH(7) IN_THRUST LAUNCH(8) IN_THRUST LAUNCH(7) SUMMARY(3), "[[7,8],[],[]]"},
    {WRITE_AT("k()+0x1 in a.cu:3") LAUNCH(7) WRITE_AT("k()+0x1 in a.cu:3") LAUNCH(8) SUMMARY(2),
     "[[3],[],[]]"},
};

static void test_short_logs(void)
{
    shell_ok("mkdir short");
    for (size_t i = 0; i < G_N_ELEMENTS(short_logs); i++) {
        g_assert_true(g_file_set_contents("bare", short_logs[i][0], -1, NULL));
        shell_ok("sed 's/^/========= /; 2s/^/own output/' bare >short/rank0 && " MERGE("short"));
        assert_jq("merged.json",
                  "[[.findings[].place.line], [.noise[].noise], [.unreached[].cause]]",
                  short_logs[i][1]);
    }
}

static void test_librarys_kernel(void)
{
    shell_ok("mkdir torch && sed 's/^/========= /' >torch/rank0 <<'END'\n"
             "Invalid __global__ read of size 4 bytes\n"
             "    at void at::native::gather<float>(T1 *)+0x90\n"
             "    Saved host backtrace up to driver entry point at kernel launch time\n"
             "        Host Frame: at::native::launch(int) [0x10] in libtorch_cuda.so\n"
             "        Host Frame: embed in /env/site-packages/torch/nn/functional.py:2551\n"
             "        Host Frame: step in /src/train.py:40\n"
             "ERROR SUMMARY: 1 error\n"
             "END");
    g_autofree char *text = shell_output("\"$RANKLE\" show torch");
    assert_matches(text, "^ +step  train.py:40\n  In the kernel\n +at::native::gather");
}

// The hardware's exceptions once had the kind "error", which users' files may still name.
static void test_old_suppression(void)
{
    shell_ok("mkdir bin && cat >bin/compute-sanitizer <<'END'\n"
             "#!/bin/sh\n"
             "for word; do case $word in --log-file=*)\n"
             "    cp" WRITTEN "\"${word#*=}\"\n"
             "esac; done\n"
             "END\n"
             "chmod +x bin/compute-sanitizer && echo 'error kernels.cu*' >old.txt");
    g_autoptr(Output) job =
        shell("PATH=$PWD/bin:$PATH " CHECK "--tool cuda-memcheck --suppressions "
              "old.txt -- mpirun.mpich -n 1 /bin/true");
    g_assert_cmpint(job->status, ==, 1);
    assert_jq(CHECKED, ".noise[] | select(.noise == \"suppressed\") | .kind", "stack-overflow");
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

// Without a driver it only takes our options. A rank that it cannot check is not clean.
static void test_real(gconstpointer toolkit)
{
    static const char *const tools[] = {"cuda-memcheck", "racecheck", "initcheck", "synccheck"};
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        g_autoptr(Output) job = shell("PATH=" TOOLS "/%s/bin:$PATH " CHECK "--tool %s --tool-args "
                                      "'--print-limit 5' -- mpirun.mpich -n 2 /bin/true",
                                      (const char *)toolkit, tools[i]);
        g_assert_cmpint(job->status, ==, 2);
        assert_matches(job->err, "ranks 0-1: compute-sanitizer says .*before first instrumented");
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/synthetic-logs/merged", test_written_logs);
    g_test_add_func("/synthetic-logs/short", test_short_logs);
    g_test_add_func("/synthetic-logs/librarys-kernel", test_librarys_kernel);
    g_test_add_func("/synthetic-logs/old-suppression", test_old_suppression);
    if (g_test_slow()) {
        g_test_add_func("/transcripts-in-its-manual", test_manuals_transcripts);
        g_test_add_data_func("/no-device/newest", "sanitizer", test_real);
        g_test_add_data_func("/no-device/cuda-12", "sanitizer-12", test_real);
    }
    return suite_run();
}
