// `rankle run --gpu-dumps` on real MPI and Python jobs, with a stand-in for NVIDIA's driver.
#include "support/gpu.h"
#include "support/steer.h"

#define RUN "\"$RANKLE\" run --dir out "
#define REPORT "out/report.json"
#define FAULT "export STANDIN_FAULT=$PWD/fault; "
#define STUCK "export STANDIN_STUCK=$PWD/stuck; "

static void prepare(void)
{
    shell_ok(
        "rm -rf out; test -e app || { cc -shared -fPIC -pthread -o libcuda.so.1 "
        "\"$FIXTURES/standin_driver.c\" && mpicc.openmpi -g -D_GNU_SOURCE \"$FIXTURES/mpi_gpu.c\" "
        "-o app ./libcuda.so.1; }");
    gpu_write_dump("lineinfo", "fault", "fault");
    gpu_write_dump("lineinfo", "stuck", "stuck");
}

static void assert_verdict(const char *kind, const char *ranks, const char *mark)
{
    g_autofree char *expected = g_strjoin(" ", kind, ranks, gpu_place(mark), NULL);
    assert_jq(REPORT,
              ".verdict | \"\\(.kind) \\(.culprits[] | \"\\(.ranks) \\(.file[1:]):\\(.line)\")\"",
              expected);
}

static void test_fault(void)
{
    // The program aborts the job, or takes no notice.
    static const struct {
        const char *argument;
        int status;
    } ways[] = {{"", 3}, {"ignore", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        prepare();
        g_autoptr(Output) output =
            shell(FAULT RUN "--gpu-dumps -- mpirun.openmpi -n 3 ./app %s", ways[i].argument);
        g_assert_cmpint(output->status, ==, ways[i].status);
        assert_contains(output->err, "GPU fault (proven): rank 2 used an illegal address on GPU 0, "
                                     "in kernel scatter, block 5, thread 37 at kernels.cu:");
        assert_verdict("gpu-fault", "2", "store");
        shell_ok("cmp fault out/core.rank2.nvcudmp");
    }
}

// The rank is held at an exit that is itself no failure.
static void test_held_fault(void)
{
    prepare();
    g_autoptr(Job) job = job_start(
        FAULT "exec " RUN "--gpu-dumps --on-crash debug -- mpirun.openmpi -n 1 ./app ignore");
    job_await_output(job, "join it with: ", 1);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "Ended after a fault on its GPU", "status");
    job_finish(session);
    g_assert_cmpint(job_finish(job), ==, 1);
}

static void test_python_assertion(void)
{
    prepare();
    gpu_write_dump("plain", "assert", "fault");
    shell_ok(
        "printf '%%s\\n' 'import ctypes' 'if ctypes.CDLL(\"./libcuda.so.1\").cuCtxSynchronize():' "
        "'    raise RuntimeError(\"device-side assert triggered\")' >train.py");
    g_autoptr(Output) output = shell(FAULT RUN "--gpu-dumps -- " DEBIAN_PYTHON " train.py");
    g_assert_cmpint(output->status, ==, 1);
    assert_contains(output->err,
                    "failed an assertion on GPU 0, in kernel insist, block 0, thread 9");
    assert_contains(output->err, "train.py:3");
    assert_contains(output->err, "CUDA_LAUNCH_BLOCKING=1");
}

static void test_stuck(void)
{
    prepare();
    g_autoptr(Output) output =
        shell(STUCK RUN "--gpu-dumps --hang-after 1s --on-hang kill -- mpirun.openmpi -n 3 ./app");
    g_assert_cmpint(output->status, ==, 124);
    assert_verdict("stall", "2", "peek");
    assert_jq(REPORT, "[.chains[].links[].waits]", "[\"gpu\",\"gpu-barrier\",null]");
    assert_matches(output->err,
                   "main  mpi_gpu.c.*\n(.*\n)?.*cuCtxSynchronize\n.*kernel relay <<<4, 128>>>");
}

// The job goes on, and can be asked again.
static void test_look(void)
{
    prepare();
    g_autoptr(Job) job = job_start(
        STUCK "exec " RUN "--gpu-dumps -- sh -c 'echo \"${CUDA_COREDUMP_FILE%%/*}\" >folder; "
              "exec mpirun.openmpi -n 2 ./app'");
    job_await_output(job, "ready", 1);
    for (int i = 0; i < 2; i++) {
        shell_ok("\"$RANKLE\" stacks %d --format json >look.json", job->pid);
        assert_jq("look.json", "[.stacks[] | select(.gpu) | .threads] | add", "128");
    }
    shell_ok("test -z \"$(find \"$(<folder)\" -type f)\" && kill %d", job->pid);
    job_finish(job);
    shell_ok("test ! -e \"$(<folder)\"");
}

static void test_settings(void)
{
    prepare();
    g_autofree char *unasked = shell_output(RUN "-- env");
    assert_lacks(unasked, "COREDUMP");

    // The user's own are kept and read. These abort, so no dump may be asked for.
    const char *own =
        "export CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1 CUDA_COREDUMP_FILE='my [dump].%p' "
        "CUDA_ENABLE_USER_TRIGGERED_COREDUMP=1 CUDA_COREDUMP_PIPE=pipe.%p; ";
    g_autoptr(Output) fault = shell("%s" FAULT RUN "--gpu-dumps -- mpirun.openmpi -n 1 ./app", own);
    assert_contains(fault->err, "your own settings");
    assert_verdict("gpu-fault", "0", "store");
    shell_ok("cmp fault 'my [dump]'.* && cmp fault out/core.rank0.nvcudmp");
    g_autoptr(Job) job = job_start("%s" STUCK "exec mpirun.openmpi -n 1 ./app", own);
    job_await_output(job, "ready", 1);
    shell_ok("\"$RANKLE\" stacks %d --format json >look.json", job->pid);
    assert_jq("look.json", "any(.stacks[]; .gpu)", "false");
    assert_job_unharmed(job);
}

static void test_foreign_folder(void)
{
    g_autofree char *switches =
        shell_output(RUN "--gpu-dumps -- sh -c 'folder=${CUDA_COREDUMP_FILE%%/*}; "
                         "show() { printenv CUDA_ENABLE_COREDUMP_ON_EXCEPTION "
                         "CUDA_ENABLE_USER_TRIGGERED_COREDUMP; }; show; "
                         "rmdir $folder; ln -s \"$PWD\" $folder; show; rm $folder' | xargs");
    g_assert_cmpstr(g_strchomp(switches), ==, "1 1 0 0");
}

static void test_no_answer(void)
{
    prepare();
    g_autoptr(Job) job = job_start("exec " RUN "--gpu-dumps -- mpirun.openmpi -n 1 ./app");
    job_await_output(job, "ready", 1);
    shell_ok("\"$RANKLE\" stacks %d --timeout 1s --format json >look.json && kill %d", job->pid,
             job->pid);
    assert_jq("look.json", "any(.notes[]; .text | test(\"GPU dump .* is damaged\"))", "true");
    assert_jq("look.json", "any(.stacks[].frames[]; .function == \"main\")", "true");
    job_finish(job);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/stand-in-driver/fault", test_fault);
    g_test_add_func("/stand-in-driver/held-fault", test_held_fault);
    g_test_add_func("/stand-in-driver/python-assertion", test_python_assertion);
    g_test_add_func("/stand-in-driver/stuck", test_stuck);
    g_test_add_func("/stand-in-driver/look", test_look);
    g_test_add_func("/stand-in-driver/settings", test_settings);
    g_test_add_func("/foreign-folder", test_foreign_folder);
    g_test_add_func("/stand-in-driver/no-answer", test_no_answer);
    return suite_run();
}
