// GPUs at the prompt: stand-ins for ROCgdb and a live cuda-gdb, and the real cuda-gdb on host code
// and synthetic dumps.
#include "support/gpu.h"
#include "support/steer.h"

#include <string.h>

#define AT(mark) place("waves.c", mark)

// Puts @folder first in PATH. Returns what that was.
static char *extend_path(const char *folder)
{
    char *before = g_strdup(g_getenv("PATH"));
    g_autofree char *path = g_strjoin(":", folder, before, NULL);
    g_setenv("PATH", path, true);
    return before;
}

static Job *start_with(const char *folder, const char *arguments)
{
    g_autofree char *before = extend_path(folder);
    Job *session = steer_start("%s", arguments);
    g_setenv("PATH", before, true);
    return session;
}

static void build_waves(void)
{
    shell_ok("[ -e waves ] || { mkdir bin && ln -s \"$TESTS/gpu/standin_rocgdb.py\" bin/rocgdb && "
             "ln -s \"$TESTS/gpu/standin_cuda_gdb.py\" cuda-gdb && "
             "cc -g -pthread \"$FIXTURES/waves.c\" -o waves; }");
}

static Job *start_waves(const char *arguments)
{
    build_waves();
    g_autofree char *folder = g_canonicalize_filename("bin", NULL);
    return start_with(folder, arguments);
}

// The same with a variable in the environment.
static Job *start_waves_with(const char *name, const char *value, const char *arguments)
{
    g_setenv(name, value, true);
    Job *session = start_waves(arguments);
    g_unsetenv(name);
    return session;
}

static void test_kernel(void)
{
    g_autoptr(Job) session = start_waves("-- mpirun.openmpi -n 2 ./waves");
    assert_steer(session, "^\\[0-1\\] On the host, main at", "gpu");
    assert_steer(session, "^\\[0-1\\] Breakpoint 1 at", "break %s if block == 1", AT("kernel"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1 on the GPU in block 1, thread 0, smooth at",
                 "c");
    assert_reply(session, "[0-1] GPU 0  Stand-in (gfx90a), 8 cores", "info gpu devices");
    assert_reply(session, "[0-1] smooth <<<2, 3>>>, 2 of 2 blocks running", "info gpu kernels");
    assert_steer(session,
                 "\\[0-1\\] kernel smooth: 3 threads in smooth at .*from block 1, thread 0",
                 "info gpu threads");
    assert_steer(session, "^\\[0-1\\] On the GPU in block 0, thread 2, smooth",
                 "gpu block 0 thread 2");
    assert_reply(session, "[0-1] 0", "print block");
    assert_steer(session, "^\\[0-1\\] On the GPU in block 0, thread 1, ", "lane 1");
    assert_steer(session, "^!\\[0-1\\] No such thread", "gpu block 7");
    assert_steer(session, "^!\\[\\] write: gpu", "gpu warp 1");
    assert_steer(session, "main  waves.c(.*\n)*.*kernel .*\n(.*\n)*.*smooth  waves.c", "bt");
    // The host's thread may not have left pthread_create on one of the ranks.
    assert_steer(session, "^\\[0(-1)?\\]   1  main at waves.c:\\d+$", "info threads");

    assert_steer(session, "block 1, thread 0", "gpu block (1,0,0) thread 0");
    assert_steer(session, "^\\[0-1\\] On the GPU in block 1, thread 0, scale at", "step");
    assert_steer(session, "Value returned is 42$", "finish");
    assert_steer(session, "at: store$", "next");
    assert_reply(session, "", "set var value = 100");
    assert_steer(session, "^\\[0-1\\] main at", "thread 1");
    assert_reply(session, "[0-1] Exited with status 0", "continue");
}

static void test_fault(void)
{
    g_autoptr(Job) session = start_waves("-- ./waves wild");
    assert_steer(session, "^\\[0\\] SIGSEGV .* on the GPU in block 1, .*\n.*\n.*precise-memory on",
                 "continue");
    g_free(steer(session, "start"));
    assert_reply(session, "", "set amdgpu precise-memory on");
    assert_steer(session, "^\\[0\\] SIGSEGV .*\n.*at: store$", "continue");

    g_autoptr(Job) unable = start_waves_with("STANDIN_IMPRECISE", "1", "-- ./waves wild");
    assert_reply(unable, "", "set amdgpu precise-memory on");
    assert_steer(unable, "may have been on an earlier line", "continue");
}

static void test_shapes(void)
{
    g_autoptr(Job) session = start_waves_with("STANDIN_SHAPE", "[7,4] [3,2]", "-- ./waves");
    g_free(steer(session, "break %s", AT("kernel")));
    g_free(steer(session, "continue"));
    assert_reply(session, "[0] smooth <<<(3,2,1), (3,2,1)>>>, 2 of 6 blocks running",
                 "info gpu kernels");
}

#define REMEDY "\n.* started with HSA_ENABLE_DEBUG=1\\.$"

static void test_unknown_waves(void)
{
    build_waves();
    g_autoptr(Job) job = job_start("exec env -u HSA_ENABLE_DEBUG ./waves wait");
    job_await_output(job, "ready", 1);
    g_autofree char *pid = g_strdup_printf("%d", job->pid);
    g_autoptr(Job) session = start_waves(pid);
    assert_steer(session, "^\\[0\\] A kernel is running;.*" REMEDY, "info gpu kernels");
    assert_steer(session, "up to \\d threads in smooth .*indices are unknown; `thread 2` selects",
                 "info gpu threads");
    assert_steer(session, "^!\\[0\\] No such thread is known.*" REMEDY, "gpu block 0");
    assert_steer(session, "^!\\[0\\] No such thread is known", "gpu thread 0");
    g_autofree char *tree = steer(session, "bt");
    assert_matches(tree, "smooth  waves.c(.|\n)*HSA_ENABLE_DEBUG=1");
    g_assert_false(g_regex_match_simple("block [0?]", tree, 0, 0));
    assert_steer(session, "^\\[0\\] smooth at", "thread 3");
    assert_steer(session, "^\\[0\\] On the GPU in an unknown block, smooth at .*\n.*" REMEDY,
                 "gpu");
    assert_reply(session, "[0] 1", "print block");
    g_assert_cmpint(job_finish(session), ==, 0);
    assert_job_unharmed(job);
}

static void test_some_unknown_waves(void)
{
    g_autoptr(Job) session = start_waves_with("STANDIN_EARLY_BLOCK", "0", "-- ./waves");
    g_free(steer(session, "break %s", AT("kernel")));
    assert_steer(session,
                 "^\\[0\\] Breakpoint 1 on the GPU in an unknown block, smooth .*\n.*" REMEDY,
                 "continue");
    assert_steer(session, "^\\[0\\] smooth <<<2, 3>>>, at least 1 of 2 blocks running" REMEDY,
                 "info gpu kernels");
    assert_steer(session, "^!\\[0\\] No such thread is known", "gpu thread 1");
    assert_steer(session, "^\\[0\\] On the GPU in block 1, thread 2, ", "gpu block 1 thread 2");
    assert_steer(session, "^!\\[0\\] No such thread is known", "gpu block 0");
}

// The variable slows the launch of waves, so a job that is only watched does not get it.
static void test_variable(void)
{
    shell_ok(
        "unset HSA_ENABLE_DEBUG; debug() { \"$RANKLE\" debug --batch -ex continue -- env 2>&1; }; "
        "debug >usual; HSA_ENABLE_DEBUG=0 debug >own; grep -x '<a> HSA_ENABLE_DEBUG=1' usual && "
        "grep -x '<a> HSA_ENABLE_DEBUG=0' own && grep 'launch_agent=env .* HSA_ENABLE_DEBUG=0 ' "
        "own "
        "&& "
        "{ \"$RANKLE\" run -- env >watched; grep RANKLE_AGENT= watched; } && ! grep "
        "HSA_ENABLE_DEBUG watched");
}

#define UNDER_CUDA "--debugger \"$PWD/cuda-gdb\" -- "

static void test_warnings(void)
{
    static const char *const cases[][3] = {
        {"-- ./waves",
         "warning: amd-dbgapi: unable to enable GPU debugging due to a restriction error",
         "rocgdb cannot debug .* a GPU of its own"},
        {"-- ./waves", "amd-dbgapi: warning: AMD GPU driver's version 1.11 not supported",
         "rocgdb does not work with"},
        {UNDER_CUDA "./waves", "CUDA ELF Image contains unknown ABI version",
         "cuda-gdb is too old .* --debugger"},
        {UNDER_CUDA "./waves", "fatal:  Incompatible CUDA driver version.",
         "cuda-gdb does not work with"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) session = start_waves_with("STANDIN_WARNING", cases[i][1], cases[i][0]);
        job_finish(session);
        shell_ok("grep -e '%s' stderr", cases[i][2]);
    }
}

#define EXCEPTION "^\\[0\\] CUDA_EXCEPTION_14 \\(Warp Illegal Address\\)"

static void test_live_fault(void)
{
    g_autoptr(Job) session = start_waves(UNDER_CUDA "./waves wild");
    g_autofree char *stop = g_strdup_printf(
        "block 5, thread 33, scale at %s\n.*at: scale\nThe warp ran on to smooth at %s;[^\n]*$",
        AT("scale"), AT("store"));
    g_autofree char *verdict = g_strdup_printf(
        "GPU fault \\(proven\\): rank 0 used an illegal address on GPU 1, in kernel smooth, block "
        "5, one or more of threads 33-35 at %s\\. The warp ran on to %s\\.",
        AT("scale"), AT("store"));
    assert_steer(session, stop, "continue");
    g_autofree char *json = job_output(session);
    assert_matches(json, "\"warp_file\": \"[^\"]*waves.c\", \"warp_line\": \\d+");
    assert_steer(session, EXCEPTION " on the GPU in", "status");
    assert_steer(session, verdict, "why");
    assert_steer(
        session,
        "scale  waves.c.*\n.*\n.*\\(block 5: threads 33-35, at fault\\)\n.*ran on to waves.c",
        "bt");
    assert_reply(session, "[0] 42", "print value");
    assert_steer(session, stop, "gpu");
    assert_steer(session, "^\\[0\\] main at", "thread 1");
    assert_steer(session, "^\\[0\\] On the host, main at [^\n]*\n[^\n]*$", "gpu");
    assert_steer(session, verdict, "why");
    assert_steer(session, stop, "gpu block 5 thread 33");
}

static void test_imprecise_faults(void)
{
    g_autoptr(Job) unplaced =
        start_waves_with("STANDIN_FAULT", "unplaced", UNDER_CUDA "./waves wild");
    assert_steer(unplaced, EXCEPTION ".* smooth at .*\n.*\nThe GPU has not recorded which",
                 "continue");
    assert_steer(unplaced, "may lie before the place shown", "bt");
    g_autofree char *verdict = g_strdup_printf(
        "on its GPU, in threads that had ended when it was seen at %s", AT("scale"));
    for (const char *const *kind = (const char *[]){"ended", "bystander", NULL}; *kind; kind++) {
        g_autoptr(Job) ended = start_waves_with("STANDIN_FAULT", *kind, UNDER_CUDA "./waves wild");
        assert_steer(ended, EXCEPTION ", scale at .*\n.*at: scale\nThe threads at fault had ended",
                     "continue");
        assert_steer(ended, verdict, "why");
        assert_steer(ended, "^\\[0\\] On the .*, smooth at", "gpu");
    }
}

static void test_choice(void)
{
    g_autoptr(Job) plain = start_waves("--debugger gdb -- ./waves");
    assert_steer(plain, "^!\\[0\\] Its debugger knows no GPUs", "info gpu");
    shell_ok("PATH=/usr/bin \"$RANKLE\" debug --batch -- ./waves | grep 'rocgdb is not in PATH'");
}

// A vendor's gdb runs in all-stop mode, and is interrupted in another way.
static void check_attached(const char *debugger)
{
    shell_ok(
        "mpicc.openmpi -g -D_GNU_SOURCE \"$FIXTURES/mpi_gpu.c\" \"$FIXTURES/standin_driver.c\" "
        "-o app");
    g_autoptr(Job) job = job_start("exec mpirun.openmpi -n 2 ./app");
    job_await_output(job, "ready", 1);
    g_autoptr(Job) session = steer_start("--debugger %s --timeout 1s %d", debugger, job->pid);
    assert_steer(session, "Did not arrive", "continue");
    assert_steer(session, "MPI_Barrier", "bt");
    assert_steer(session, "^\\[0\\] Halted in MPI_Barrier(.*\n)*\\[1\\] Halted", "halt");
    assert_steer(session, "Did not arrive", "continue");
    g_assert_cmpint(job_finish(session), ==, 0);
    assert_job_unharmed(job);
}

static void test_attached(void)
{
    shell_ok("ln -sf \"$TESTS/gpu/standin_rocgdb.py\" rocgdb");
    check_attached("\"$PWD/rocgdb\"");
}

static void test_cuda_host(void)
{
    check_attached(TOOLS "/cuda-gdb/bin/cuda-gdb");
    shell_ok(TOOLS "/cuda/bin/nvcc -g -lineinfo \"$TESTS/gpu/kernels.cu\" -o kernels");
    g_autoptr(Job) session = start_with(CUDA_PATH, "-- mpirun.openmpi -n 2 ./kernels");
    assert_steer(session, "^\\[0-1\\] On the host, main at", "gpu");
    assert_steer(session, "once its kernel is loaded\n.* lack -G", "break %s", gpu_place("smooth"));
    assert_reply(session, "", "delete");
    assert_steer(session, "^\\[0-1\\] Breakpoint 2 at", "break %s if argc == 1", gpu_place("host"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 2, main at", "continue");
    assert_steer(session, "cudaMemset", "next");
    assert_reply(session, "[0-1] No kernel is running.", "info gpu kernels");
    assert_steer(session, "main  kernels.cu:\\d+ +2  \\[0-1\\]", "bt");
}

static void test_cuda_dumps(void)
{
    gpu_write_dump("G", "fault", "rank0");
    gpu_write_dump("G", "fault", "rank1");
    g_autoptr(Job) session = start_with(CUDA_PATH, "rank0 rank1");
    assert_steer(session, "^\\[0-1\\] Fault on the GPU in block 5, thread 37, store at", "status");
    assert_steer(session, "^\\[0-1\\] GPU 0  Synthetic GPU \\(sm_90\\)", "info gpu devices");
    assert_reply(session, "[0-1] scatter <<<8, 64>>>, 2 of 8 blocks running", "info gpu kernels");
    assert_steer(session, "^\\[0-1\\] .* 64 threads in scatter .*\n\\[0-1\\] .* in store at",
                 "info gpu threads");
    assert_reply(session, "[0-1] 37", "print threadIdx.x");
    assert_steer(session, "^\\[0-1\\] On the GPU in block 0, thread 22, scat",
                 "gpu block 0 thread 22");
    assert_steer(session, "The dump lacks that memory", "print cells");
    assert_steer(session, "That value is unavailable", "print at");
    assert_steer(session, "^\\[0-1\\] On the GPU in block 5, thread 3, store",
                 "cuda block 5 thread 3");
    assert_steer(session, "^\\[0-1\\] put at", "up");
    assert_steer(session, "^\\[0-1\\] .*BlockIdx", "info cuda threads");
    assert_steer(session, "at fault\\)[^\n]*$", "bt");
}

static void check_run_on(const char *build, const char *scene, const char *function)
{
    gpu_write_dump(build, scene, "dump");
    g_autoptr(Job) session = start_with(CUDA_PATH, "dump");
    g_autofree char *stop = g_strdup_printf(
        "on the GPU in block 5, thread 37, store at %s\nThe warp ran on to %s at kernels.cu:\\d+;",
        gpu_place("store"), function);
    g_autofree char *verdict = g_strdup_printf(
        "block 5, thread 37 at %s\\. The warp ran on to kernels.cu:\\d+\\.", gpu_place("store"));
    assert_steer(session, stop, "status");
    assert_steer(session, verdict, "why");
    assert_steer(session, "store  kernels.cu.*\n.*at fault\\)\n.*\\(the warp ran on to kernels.cu",
                 "bt");
    assert_steer(session, "^\\[0\\] On the GPU in block 5, thread 36, [^\n]*$", "gpu thread 36");
    assert_steer(session, stop + strlen("on "), "gpu thread 37");
}

static void test_cuda_run_on(void)
{
    check_run_on("G", "past", "put");
    check_run_on("G", "left", "scatter");
    check_run_on("lineinfo", "left", "scatter");
    gpu_write_dump("plain", "left", "dump");
    g_autoptr(Job) plain = start_with(CUDA_PATH, "dump");
    assert_steer(plain, "thread 37, put\nThe warp ran on to scatter;", "status");
    gpu_write_dump("G", "unplaced", "dump");
    g_autoptr(Job) session = start_with(CUDA_PATH, "dump");
    assert_steer(session, "store at .*\nThe GPU has not recorded which instruction", "status");
}

// Returns what Rankle says as it opens "dump" in a copy of cuda-gdb that has only @tools beside it.
static char *open_with_tools(const char *tools)
{
    return shell_output("rm -rf copy; mkdir -p copy/bin && ln -s %s/lib copy && "
                        "(cd %s/bin && cp cuda-gdb %s \"$OLDPWD/copy/bin\") && "
                        "PATH=/usr/bin \"$RANKLE\" debug --batch --debugger "
                        "\"$PWD/copy/bin/cuda-gdb\" dump 2>&1; true",
                        TOOLS "/cuda-gdb", TOOLS "/cuda-gdb", tools);
}

static void test_cuda_tools(void)
{
    gpu_write_dump("G", "fault", "dump");
    g_autofree char *none = open_with_tools(""), *one = open_with_tools("cuobjdump"),
                    *both = open_with_tools("cuobjdump nvdisasm");
    assert_contains(none, "cuda-gdb cannot find cuobjdump");
    assert_contains(one, "cuda-gdb cannot find nvdisasm");
    assert_contains(both, "store at");
    g_assert_false(strstr(both, "cannot find") || strstr(both, "too old"));
    gpu_write_dump("G", "fault --abi 99", "dump");
    g_autofree char *newer = open_with_tools("cuobjdump nvdisasm");
    assert_contains(newer, "cuda-gdb is too old");
}

// These differ from later ones in their MI, and in what they do without cuobjdump.
static void test_cuda_12(void)
{
    gpu_write_dump("G", "left --driver 400", "dump");
    shell_ok(
        "PATH=/usr/bin; for version in 12.1 12.4; do \"$RANKLE\" debug --batch --debugger " TOOLS
        "/cuda-gdb-$version/bin/cuda-gdb dump >$version 2>&1; done; "
        "grep 'cannot open dump: .* too old .* --debugger' 12.1 && grep 'is too old' 12.4 && "
        "grep 'cannot find cuobjdump' 12.4 && grep 'block 5, thread 37, store at' 12.4 && "
        "grep 'ran on to scatter at' 12.4");
}

// Sets a breakpoint at @location, and lets the program end without a device.
static void check_never_hit(const char *debugger, const char *program, const char *location,
                            const char *reason)
{
    g_autofree char *output =
        shell_output("CUDA_VISIBLE_DEVICES= \"$RANKLE\" debug --batch --debugger %s -ex 'break %s' "
                     "-ex continue -- ./%s 2>&1; true",
                     debugger, location, program);
    g_autofree char *expected = g_strconcat("was never hit", reason, NULL);
    assert_contains(output, expected);
}

static void test_never_loaded(void)
{
    const char *real = TOOLS "/cuda-gdb/bin/cuda-gdb", *never = ": its kernel was never loaded.";
    shell_ok(TOOLS "/cuda/bin/nvcc -g -G \"$TESTS/gpu/kernels.cu\" -o G");
    shell_ok(TOOLS "/cuda/bin/nvcc -g \"$TESTS/gpu/kernels.cu\" -o plain");
    g_autofree char *conditional = g_strconcat(gpu_place("smooth"), " if 1 > 2", NULL);
    check_never_hit(real, "G", gpu_place("smooth"), never);
    check_never_hit(real, "G", gpu_place("store"), never);
    check_never_hit(real, "G", conditional, never);
    check_never_hit(real, "G", "smooth", never);
    check_never_hit(real, "G", "await_flag", ": it was not reached on the host, and no kernel");
    check_never_hit(real, "G", "abort", ": it was in place, but not reached");
    check_never_hit(real, "plain", gpu_place("smooth"), ".\n");
    build_waves();
    check_never_hit("./cuda-gdb", "G", gpu_place("smooth"), never);
    g_setenv("STANDIN_LOADS", "1", true);
    check_never_hit("./cuda-gdb", "G", gpu_place("smooth"), ": it was in place, but not reached");
    g_unsetenv("STANDIN_LOADS");
}

static void test_cuda_memory(void)
{
    gpu_write_dump("G", "memory", "dump");
    g_autoptr(Job) session = start_with(CUDA_PATH, "dump");
    assert_steer(session, "block 12, thread 22, smooth", "gpu thread 22");
    assert_reply(session, "[0] 790", "print tile[22]");
    assert_reply(session, "[0] {22, 22, 22}", "print window");
    assert_reply(session, "[0] {0.25, 0.5, 0.25}", "print weights");
    assert_reply(session, "[0] 4", "print *(@global float *)0x7c0000000010");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/stand-in-rocgdb/kernel", test_kernel);
    g_test_add_func("/stand-in-rocgdb/fault", test_fault);
    g_test_add_func("/stand-in-rocgdb/choice", test_choice);
    g_test_add_func("/stand-in-rocgdb/attached", test_attached);
    g_test_add_func("/stand-in-rocgdb/shapes", test_shapes);
    g_test_add_func("/stand-in-rocgdb/unknown-waves", test_unknown_waves);
    g_test_add_func("/stand-in-rocgdb/some-unknown-waves", test_some_unknown_waves);
    g_test_add_func("/stand-in-cuda-gdb/fault", test_live_fault);
    g_test_add_func("/stand-in-cuda-gdb/imprecise-faults", test_imprecise_faults);
    g_test_add_func("/warnings", test_warnings);
    g_test_add_func("/hsa-enable-debug", test_variable);
    if (g_test_slow()) {
        g_test_add_func("/cuda-gdb/never-loaded", test_never_loaded);
        g_test_add_func("/cuda-gdb/synthetic/run-on", test_cuda_run_on);
        g_test_add_func("/cuda-gdb/synthetic/version-12", test_cuda_12);
        g_test_add_func("/cuda-gdb/synthetic/tools", test_cuda_tools);
        g_test_add_func("/cuda-gdb/host", test_cuda_host);
        g_test_add_func("/cuda-gdb/synthetic/dumps", test_cuda_dumps);
        g_test_add_func("/cuda-gdb/synthetic/memory", test_cuda_memory);
    }
    return suite_run();
}
