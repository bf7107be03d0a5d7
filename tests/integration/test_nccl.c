/* Jobs that use NCCL without PyTorch. NCCL is a stand-in, built on the real header, so these are in
 * the slow set. */
#include "support/hang_job.h"
#include "support/python.h"

#define HEADERS "-I " TOOLS "/nccl/include -I " TOOLS "/nccl/targets/*/include"
#define LAUNCH "mpirun.%s -n 3 ./%s.%s %s"

static void build(const char *mpi)
{
    shell_ok("test -e shared.%1$s && exit; "
             "cc -O1 -c -fPIC " HEADERS " \"$FIXTURES/nccl_standin.c\" && "
             "cc -shared nccl_standin.o -o libnccl.so -ldl && "
             "mpicc.%1$s -g -O2 " HEADERS " \"$FIXTURES/mpi_nccl.c\" nccl_standin.o -ldl "
             "-o static.%1$s && mpicc.%1$s -g " HEADERS " \"$FIXTURES/mpi_nccl.c\" -L. -lnccl "
             "-Wl,-rpath,\"$PWD\" -o shared.%1$s",
             mpi);
}

typedef struct {
    const char *name, *program, *verdict, *regex;
    const char *cited; // The mark of a line that enqueued something.
    const char *culprits;
} Mistake;

static const Mistake mistakes[] = {
    {"stall", "shared", "likely stall", "Rank 0 has not enqueued the ncclAllReduce .* 201 ",
     "first", "0"},
    {"size", "shared", "likely deadlock", "rank 0 enqueued ncclAllReduce of float32 \\[16\\]",
     "larger", "0"},
    {"order", "static", "likely deadlock", "rank 0 enqueued ncclBroadcast .* with root 2",
     "broadcast", "0"},
    {"crossed", "shared", "likely deadlock", "in different orders", "early", "0"},
    {"skip", "shared", "likely deadlock", "rank 0 waits in MPI_Barrier.*Rank 0 has not enqueued",
     "first", "0"},
    {"message", "shared", "likely deadlock", "Rank 0 has not enqueued the match of the ncclRecv",
     "receive"},
};

static void test_mistake(const char *mpi, const void *data)
{
    const Mistake *mistake = data;
    build(mpi);
    g_autoptr(Output) job =
        hang_job_run(KILL_WHEN_QUIET, LAUNCH, mpi, mistake->program, mpi, mistake->name);
    assert_hang(job, mistake->verdict, mistake->regex);
    g_autofree char *filter =
        g_strdup_printf("any(.verdict.details[]; (.text | test(\"enqueued\")) and "
                        "(.source // \"\" | endswith(\"at: %s\")))",
                        mistake->cited);
    assert_jq("out/report.json", filter, "true");
    if (mistake->culprits) {
        assert_jq("out/report.json", ".verdict.culprits[].ranks", mistake->culprits);
    }
}

static void test_nccl_alone_is_progress(const char *mpi, const void *data G_GNUC_UNUSED)
{
    build(mpi);
    g_autoptr(Output) job = hang_job_run(KILL_WHEN_QUIET, LAUNCH, mpi, "shared", mpi, "slow");
    assert_finished(job);
}

static void assert_profiler(const char *settings, const char *name)
{
    g_autoptr(Output) job = shell("NCCL_DEBUG=1 %s \"$RANKLE\" run --dir out -- " LAUNCH, settings,
                                  "openmpi", "shared", "openmpi", "none");
    g_autofree char *line = g_strdup_printf("profiler: %s\n", name);
    g_autofree char *lines = g_strconcat(line, line, line, NULL);
    g_assert_cmpint(job->status, ==, 0);
    g_assert_cmpstr(job->out, ==, lines);
}

static void test_gives_way(void)
{
    build("openmpi");
    shell_ok("mkdir own; echo 'static int none(void) { return 0; } "
             "void *ncclProfiler_v5[] = {\"own\", none, none, none, none, none};' | "
             "cc -x c -shared -fPIC - -o own/libnccl-profiler.so && "
             "cc -x c -shared /dev/null -o libtorch_cuda.so");
    assert_profiler("", "Rankle");
    assert_profiler("NCCL_PROFILER_PLUGIN=none", "none");
    assert_profiler("NCCL_PROFILER_PLUGIN=$PWD/own/libnccl-profiler.so", "own");
    assert_profiler("LD_LIBRARY_PATH=$PWD/own", "own");
    assert_profiler("LD_PRELOAD=$PWD/libtorch_cuda.so", "none");
}

static void test_python_without_mpi(void)
{
    build("openmpi");
    g_autoptr(Output) job = hang_job_run(
        KILL_WHEN_QUIET, "sh -c 'for rank in 0 1 2; do RANK=$rank WORLD_SIZE=3 MASTER_PORT=1 "
                         "MASTER_ADDR=127.0.0.1 " DEBIAN_PYTHON " -B \"$TESTS/gpu/nccl_alone.py\" "
                         "./libnccl.so ./libnccl.so & done; wait'");
    assert_contains(job->err, "hung step was ended");
    assert_failure("hang stall", "Rank 1 is outside NCCL .* ncclAllReduce enqueued at nccl_alone");
}

static void test_training_script_with_gloo(void)
{
    shell_ok(TOOLS "/torch/bin/python -B \"$TESTS/gpu/on_hardware.py\" \"$RANKLE\" gloo gloo");
}

static void test_is_not_taken_for_nccl(void)
{
    g_autofree char *found =
        shell_output("\"$RANKLE\" run --dir out -- " DEBIAN_PYTHON " -c 'import ctypes; "
                     "print([name for name in (\"ncclAllReduce\", \"ncclGetVersion\", "
                     "\"ncclProfiler_v5\") if hasattr(ctypes.CDLL(None), name)])'");
    g_assert_cmpstr(found, ==, "[]\n");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        hang_test_add(mistakes[i].name, QUICK_NEITHER, test_mistake, &mistakes[i]);
    }
    hang_test_add("progress", QUICK_NEITHER, test_nccl_alone_is_progress, NULL);
    if (g_test_slow()) {
        g_test_add_func("/gives-way", test_gives_way);
        g_test_add_func("/python", test_python_without_mpi);
        g_test_add_func("/training-script", test_training_script_with_gloo);
    }
    g_test_add_func("/probe", test_is_not_taken_for_nccl);
    return suite_run();
}
