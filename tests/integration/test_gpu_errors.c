// `rankle run` without --gpu-dumps, on jobs that fail with an error of CUDA or HIP.
#include "support/gpu.h"
#include "support/hang_job.h"

#define ILLEGAL "an illegal memory access was encountered"
#define CAUSE ".verdict.cause | \"\\(.kind) \\(.certainty) \\(.source)\""

static void assert_cause(const char *expected)
{
    assert_jq("out/report.json", CAUSE, expected);
}

static void test_reactions(const void *flags)
{
    static const struct {
        const char *way, *cause;
    } ways[] = {
        {"fprintf", "gpu-fault likely output"},  {"printf", "gpu-fault likely output"},
        {"puts", "gpu-fault likely output"},     {"cerr", "gpu-fault likely output"},
        {"vfprintf", "gpu-fault likely output"}, {"buffer", "gpu-fault likely output"},
        {"throw", "gpu-fault proven failure"},
    };
    shell_ok("c++ -g %s \"$FIXTURES/gpu_reactions.cpp\" -o react", (const char *)flags);
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autoptr(Output) alone = shell("./react %s '" ILLEGAL "'", ways[i].way);
        g_autoptr(Output) job = hang_job_run("", "./react %s '" ILLEGAL "'", ways[i].way);
        g_assert_cmpint(job->status, ==, alone->status);
        g_assert_cmpstr(job->out, ==, alone->out);
        assert_contains(job->err, alone->err);
        assert_cause(ways[i].cause);
        assert_jq(
            "out/report.json",
            ".verdict | (.summary | test(\"^Rank 0 .*gpu_reactions.cpp:.*" ILLEGAL
            ".*only where the fault surfaced\"; \"i\")) and (.advice | test(\"--gpu-dumps\"))",
            "true");
    }
}

static void test_other_evidence(void)
{
    shell_ok("c++ -g \"$FIXTURES/gpu_reactions.cpp\" -o react");
    output_free(hang_job_run("", "./react assert ''"));
    assert_cause("gpu-fault likely variable");
    output_free(hang_job_run("", "./react pieces 'out of memory'"));
    assert_cause("gpu-out-of-memory likely output");
    output_free(hang_job_run("", "./react sizes 'out of memory'"));
    assert_failure("exit exit", "ran out of GPU memory as it asked for 3.0 GiB");
    output_free(hang_job_run("", "./react vfprintf 'Memory access fault by GPU node-2'"));
    assert_jq("out/report.json", ".verdict | [.cause.runtime, (.advice | test(\"rocgdb\"))]",
              "[\"HIP\",true]");
}

static void test_not_blamed(void)
{
    shell_ok("c++ -g \"$FIXTURES/gpu_reactions.cpp\" -o react");
    static const char *const launches[] = {
        "./react recover 'CUDA error: out of memory'",
        "./react crash 'CUDA error: out of memory'",
        "./react recover-cerr 'CUDA error: out of memory'",
        "./react recover-cout 'CUDA error: out of memory'",
        "./react printf 'out of memory'",
        (DEBIAN_PYTHON " -c 'print(\"CUDA error: out of memory\"); {}[\"cudaErrorAssert\"]'"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(launches); i++) {
        output_free(hang_job_run("", "%s", launches[i]));
        assert_cause("null null null");
    }
}

// The hook that logs the text faults first, and must not be seen.
static void test_wild_string(void)
{
    shell_ok("c++ -g \"$FIXTURES/gpu_reactions.cpp\" -o react");
    output_free(hang_job_run("", "./react crash ''"));
    assert_culprit("0", "gpu_reactions.cpp", "wild");
    assert_jq("out/report.json", "any(.stacks[].frames[]; .module | test(\"rankle\"))", "false");
}

static void test_chained_exception(void)
{
    output_free(hang_job_run("", DEBIAN_PYTHON " -c 'try: raise RuntimeError(\"CUDA error: " ILLEGAL
                                               "\")\nfinally: int(\"x\")'"));
    assert_cause("gpu-fault proven failure");
}

static void raise_in_rank_1(const char *exception)
{
    g_autofree char *script = g_strdup_printf("from mpi4py import MPI\n"
                                              "if MPI.COMM_WORLD.rank == 1:\n"
                                              "    raise RuntimeError(\"%s\")\n"
                                              "MPI.COMM_WORLD.barrier()\n",
                                              exception);
    g_assert_true(g_file_set_contents("train.py", script, -1, NULL));
    output_free(hang_job_run("", "mpirun.openmpi -n 2 " DEBIAN_PYTHON " -m mpi4py train.py"));
}

static void test_python(void)
{
    raise_in_rank_1("CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity "
                    "of 79.00 GiB of which 512.00 MiB is free.");
    assert_failure("exit exception", "(?i)rank 1 .* train.py:3.* ran out of GPU memory as it asked "
                                     "for 2.0 GiB. The GPU had 79.* GiB, of which 512.* MiB");
    raise_in_rank_1("NCCL error in: a.cpp:1, unhandled cuda error\\nLast error:\\n"
                    "Cuda failure '" ILLEGAL "'");
    assert_cause("gpu-fault proven failure");
}

// Without a GPU the real runtime refuses every call, and with one it refuses this device.
static void test_static_runtime(void)
{
    shell_ok("printf '%%s\\n' '#include <cstdio>' 'int main() {' "
             "'  cudaError_t e = cudaSetDevice(999);' "
             "'  fprintf(stderr, \"failed: %%s\\n\", cudaGetErrorString(e));' '  exit(1);' '}' "
             ">real.cu && PATH=" CUDA_PATH ":$PATH nvcc -g -O2 real.cu -o real");
    output_free(hang_job_run("", "./real"));
    assert_cause("gpu-error likely output");
    assert_failure("exit exit", "real.cu:5.* had printed the CUDA error");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/reactions/O0", "-O0", test_reactions);
    g_test_add_data_func("/reactions/fortified", "-O2 -D_FORTIFY_SOURCE=2", test_reactions);
    g_test_add_func("/other-evidence", test_other_evidence);
    g_test_add_func("/not-blamed", test_not_blamed);
    g_test_add_func("/wild-string", test_wild_string);
    g_test_add_func("/chained-exception", test_chained_exception);
    g_test_add_func("/python", test_python);
    if (g_test_slow()) {
        g_test_add_func("/static-runtime", test_static_runtime);
    }
    return suite_run();
}
