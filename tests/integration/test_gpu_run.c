// `rankle run --gpu-dumps` on real MPI and Python jobs, with a stand-in for NVIDIA's driver.
#include "support/gpu.h"
#include "support/steer.h"

#include <signal.h>

#define RUN "\"$RANKLE\" run --dir out "
#define REPORT "out/report.json"
#define FAULT "export STANDIN_FAULT=$PWD/fault; "
#define STUCK "export STANDIN_STUCK=$PWD/stuck; "

static void prepare(void)
{
    shell_ok(
        "rm -rf out went-on begun go asked mps; test -e app || { cc -s -shared -fPIC -pthread -o "
        "libcuda.so.1 "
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

static void assert_fault_reported(const char *output)
{
    assert_contains(output,
                    "GPU fault (proven): rank 1 used an illegal address on GPU 0, in kernel "
                    "scatter, block 5, thread 37 at kernels.cu:");
    assert_verdict("gpu-fault", "1", "store");
    shell_ok("cmp fault out/core.rank1.nvcudmp");
}

// The stand-in does not tell the program of the fault.
static void test_fault(const void *quirk)
{
    prepare();
    g_autoptr(Output) output =
        shell(FAULT "STANDIN_QUIRK=%s " RUN "--gpu-dumps -- mpirun.openmpi -n 2 ./app",
              (const char *)quirk);
    g_assert_cmpint(output->status, ==, 128 + SIGABRT);
    assert_fault_reported(output->err);
    shell_ok("test ! -e went-on");
}

// The rank's library and the agent must agree on what is a fault.
static void test_each_kind_of_dump(void)
{
    static const char *const scenes[] = {"warp", "late", "assert", "stuck"};
    for (size_t i = 0; i < G_N_ELEMENTS(scenes); i++) {
        prepare();
        gpu_write_dump("lineinfo", scenes[i], "fault");
        g_autoptr(Output) output =
            shell(FAULT RUN "--gpu-dumps -- " DEBIAN_PYTHON
                            " -c 'import ctypes; ctypes.CDLL(\"./libcuda.so.1"
                            "\").cuCtxSynchronize(); print(\"on\")'");
        bool is_healthy = g_str_equal(scenes[i], "stuck");
        g_assert_cmpstr(output->out, ==, is_healthy ? "on\n" : "");
        assert_jq(REPORT, ".verdict.kind", is_healthy ? "null" : "gpu-fault");
    }
}

static void test_fault_in_damaged_dump(void)
{
    prepare();
    g_autoptr(Output) output =
        shell("truncate -s 5000 fault; " FAULT RUN "--gpu-dumps -- mpirun.openmpi -n 2 ./app");
    g_assert_cmpint(output->status, ==, 128 + SIGABRT);
    assert_jq(REPORT, ".verdict | [.kind, .culprits[].ranks]", "[\"gpu-fault\",\"1\"]");
    shell_ok("test ! -e went-on");
}

static void test_dump_by_helper(const void *way)
{
    prepare();
    g_autoptr(Output) output =
        shell(FAULT "STANDIN_QUIRK=helper " RUN "--gpu-dumps -- mpirun.openmpi -n 2 ./app %s",
              (const char *)way);
    g_assert_cmpint(output->status, ==, 128 + SIGABRT);
    assert_fault_reported(output->err);
}

// The rank would end the job while its dump is half written. However long that takes, nothing may.
static void test_slow_dump(const void *way)
{
    prepare();
    g_autoptr(Job) job = job_start(FAULT "STANDIN_QUIRK=slow exec " RUN
                                         "--gpu-dumps -- mpirun.openmpi -n 2 ./app %s 2>err",
                                   (const char *)way);
    await(g_file_test("went-on", G_FILE_TEST_EXISTS));
    shell_ok("sleep %d; touch go", g_str_equal(way, "abort") ? 3 : 1);
    g_assert_cmpint(job_finish(job), !=, 0);
    g_autofree char *output = shell_output("cat err");
    assert_fault_reported(output);
}

static void test_held_fault(void)
{
    prepare();
    g_autoptr(Job) job =
        job_start(FAULT "exec " RUN "--gpu-dumps --on-crash debug -- mpirun.openmpi -n 1 ./app");
    job_await_output(job, "join it with: ", 1);
    g_autoptr(Job) session = steer_start("%d", job->pid);
    assert_steer(session, "SIGABRT", "status");
    job_finish(session);
    g_assert_cmpint(job_finish(job), !=, 0);
}

static void test_python_assertion(void)
{
    prepare();
    gpu_write_dump("plain", "assert", "fault");
    shell_ok(
        "printf '%%s\\n' 'import ctypes' 'if ctypes.CDLL(\"./libcuda.so.1\").cuCtxSynchronize():' "
        "'    raise RuntimeError(\"device-side assert triggered\")' >train.py");
    g_autoptr(Output) output = shell(FAULT RUN "--gpu-dumps -- " DEBIAN_PYTHON " train.py");
    g_assert_cmpint(output->status, ==, 128 + SIGABRT);
    assert_contains(output->err,
                    "failed an assertion on GPU 0, in kernel insist, block 0, thread 9");
    assert_contains(output->err, "train.py:2");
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
static void test_look(const void *quirk)
{
    prepare();
    g_autoptr(Job) job =
        job_start(STUCK "STANDIN_QUIRK=%s exec " RUN
                        "--gpu-dumps -- sh -c 'echo \"${CUDA_COREDUMP_FILE%%/*}\" >folder; "
                        "exec mpirun.openmpi -n 2 ./app'",
                  (const char *)quirk);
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

// The daemon may be there before the rank, or be started by the job.
static void test_mps(void)
{
    for (int is_late = 0; is_late < 2; is_late++) {
        prepare();
        const char *start_daemon = "mkdir -p mps; touch mps/control; ";
        g_autoptr(Job) job = job_start("%s" STUCK "CUDA_MPS_PIPE_DIRECTORY=$PWD/mps exec " RUN
                                       "--gpu-dumps -- mpirun.openmpi -n 1 ./app",
                                       is_late ? "" : start_daemon);
        job_await_output(job, "ready", 1);
        shell_ok("%s\"$RANKLE\" stacks %d --format json >look.json && kill %d", start_daemon,
                 job->pid, job->pid);
        assert_jq("look.json", "any(.notes[]; .text | test(\"under MPS\"))", "true");
        job_finish(job);
        shell_ok("test ! -e asked");
    }
    g_autoptr(Output) fault =
        shell(FAULT "CUDA_MPS_PIPE_DIRECTORY=mps " RUN "--gpu-dumps -- mpirun.openmpi -n 1 ./app");
    g_assert_cmpint(fault->status, ==, 3);
}

static bool succeeds(const char *command)
{
    g_autoptr(Output) output = shell("%s", command);
    return output->status == 0;
}

static void test_waits_without_dumps(void)
{
    static const char *const ways[] = {"copy", "launch", "nameless", "compile"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        prepare();
        g_autoptr(Job) job = job_start("exec mpirun.openmpi -n 2 ./app %s", ways[i]);
        job_await_output(job, "ready", 1);
        g_autofree char *look =
            g_strdup_printf("\"$RANKLE\" stacks %d --format json >look.json; "
                            "jq -e 'any(.stacks[].frames[]; .function // \"\" | test(\"pause\"))' "
                            "look.json",
                            job->pid);
        await(succeeds(look));
        assert_jq("look.json", ".verdict.summary | test(\"waits for the GPU\")",
                  g_str_equal(ways[i], "compile") ? "false" : "true");
    }
}

// Whatever a script changes, the rank fails: by the driver's abort, or by its own error.
static void test_changes_by_script(void)
{
    static const struct {
        const char *change;
        int status;
    } cases[] = {
        {"export CUDA_COREDUMP_FILE=mine", 128 + SIGABRT},
        {"unset LD_PRELOAD", 128 + SIGABRT},
        {"rmdir $folder", 3},
        {"rmdir $folder; ln -s $PWD $folder", 3}, // As another user could.
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        prepare();
        g_autoptr(Output) output =
            shell(FAULT RUN "--gpu-dumps -- sh -c 'folder=${CUDA_COREDUMP_FILE%%/*}; %s; "
                            "mpirun.openmpi -n 1 ./app; status=$?; rm -f $folder; exit $status'",
                  cases[i].change);
        g_assert_cmpint(output->status, ==, cases[i].status);
    }
}

static void test_fault_in_worker(void)
{
    prepare();
    g_autoptr(Output) output =
        shell(FAULT RUN "--gpu-dumps -- " DEBIAN_PYTHON " -c 'import ctypes, os\n"
                        "if os.fork() == 0: ctypes.CDLL(\"./libcuda.so.1\").cuCtxSynchronize()\n"
                        "raise SystemExit(os.wait()[1] != 0)'");
    assert_verdict("gpu-fault", "0", "store");
    shell_ok("cmp fault out/core.rank0.nvcudmp");
}

static void test_hang_after_printed_fault(void)
{
    prepare();
    g_autoptr(Output) output =
        shell(FAULT RUN "--hang-after 5s --on-hang kill -- mpirun.openmpi -n 2 ./app print");
    assert_jq(REPORT, ".verdict.summary | test(\"Rank 1 may be where this began.*IllegalAddress\")",
              "true");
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
    g_test_add_data_func("/stand-in-driver/fault/close", "", test_fault);
    g_test_add_func("/stand-in-driver/fault/damaged", test_fault_in_damaged_dump);
    g_test_add_data_func("/stand-in-driver/helper/lingers", "linger", test_dump_by_helper);
    g_test_add_data_func("/stand-in-driver/slow/abort", "abort", test_slow_dump);
    g_test_add_func("/stand-in-driver/mps", test_mps);
    g_test_add_func("/stand-in-driver/waits-without-dumps", test_waits_without_dumps);
    g_test_add_func("/stand-in-driver/held-fault", test_held_fault);
    g_test_add_func("/stand-in-driver/python-assertion", test_python_assertion);
    g_test_add_func("/stand-in-driver/stuck", test_stuck);
    g_test_add_data_func("/stand-in-driver/look/short-request", "", test_look);
    g_test_add_func("/stand-in-driver/settings", test_settings);
    g_test_add_func("/stand-in-driver/fault/worker", test_fault_in_worker);
    g_test_add_func("/stand-in-driver/printed-fault", test_hang_after_printed_fault);
    if (g_test_slow()) {
        g_test_add_data_func("/stand-in-driver/fault/fclose", "stdio", test_fault);
        g_test_add_func("/stand-in-driver/fault/each-kind", test_each_kind_of_dump);
        g_test_add_data_func("/stand-in-driver/helper/ends", "ignore", test_dump_by_helper);
        g_test_add_data_func("/stand-in-driver/slow/exit", "exit", test_slow_dump);
        g_test_add_data_func("/stand-in-driver/slow/_exit", "_exit", test_slow_dump);
        g_test_add_data_func("/stand-in-driver/look/long-request", "deaf", test_look);
        g_test_add_func("/stand-in-driver/no-answer", test_no_answer);
        g_test_add_func("/stand-in-driver/changes-by-script", test_changes_by_script);
    }
    return suite_run();
}
