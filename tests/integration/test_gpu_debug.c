// GPUs at the prompt: a stand-in for ROCgdb, and the real cuda-gdb on host code and synthetic
// dumps.
#include "support/gpu.h"
#include "support/steer.h"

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

static Job *start_waves(const char *arguments)
{
    shell_ok("mkdir -p bin && ln -sf \"$TESTS/gpu/standin_rocgdb.py\" bin/rocgdb && "
             "cc -g -pthread \"$FIXTURES/waves.c\" -o waves");
    g_autofree char *folder = g_canonicalize_filename("bin", NULL);
    return start_with(folder, arguments);
}

static void test_kernel(void)
{
    g_autoptr(Job) session = start_waves("-- mpirun.openmpi -n 2 ./waves");
    assert_steer(session, "^\\[0-1\\] On the host, main at", "gpu");
    assert_steer(session, "^\\[0-1\\] Breakpoint 1 at", "break %s if block == 1", AT("kernel"));
    assert_steer(session, "^\\[0-1\\] Breakpoint 1 on the GPU in block 1, thread 0, smooth at",
                 "c");
    assert_reply(session, "[0-1] GPU 0  Stand-in (gfx942), 8 cores", "info gpu devices");
    assert_reply(session, "[0-1] smooth <<<2, 3>>>, 2 of 2 blocks running", "info gpu kernels");
    assert_steer(session, "\\[0-1\\] kernel .*: 3 threads in smooth at .*from block 1, thread 0",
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
}

static void test_choice(void)
{
    g_setenv("STANDIN_BUSY", "1", true);
    g_autoptr(Job) busy = start_waves("-- ./waves");
    g_unsetenv("STANDIN_BUSY");
    job_finish(busy);
    shell_ok("grep 'rocgdb cannot debug .* a GPU of its own' stderr");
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
    if (g_test_slow()) {
        g_test_add_func("/cuda-gdb/host", test_cuda_host);
        g_test_add_func("/cuda-gdb/synthetic/dumps", test_cuda_dumps);
        g_test_add_func("/cuda-gdb/synthetic/memory", test_cuda_memory);
    }
    return suite_run();
}
