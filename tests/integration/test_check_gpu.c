/* `rankle check --tool gpu-api`. There is no device here: the names say what plays it. */
#include "support/check.h"
#include "support/python.h"

#define SOURCE " \"$FIXTURES/gpu_mistakes.c\" "
#define STANDIN " \"$FIXTURES/gpu_standin.c\" "
#define NVCC TOOLS "/cuda/bin/nvcc -g -x cu -L" TOOLS "/cuda/lib" SOURCE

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

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/gpu-api/stand-in-device/hip", "-O2", test_standin);
    g_test_add_data_func("/gpu-api/stand-in-device/cuda", "-DCUDA -no-pie", test_standin);
    g_test_add_func("/gpu-api/stand-in-device/python", test_standin_under_python);
    g_test_add_func("/gpu-api/stand-in-device/unseen", test_unseen_standin);
    if (g_test_slow()) {
        g_test_add_func("/gpu-api/hipcc-with-no-device-then-a-stand-in", test_real_hip);
        g_test_add_func("/gpu-api/nvcc-with-no-device", test_real_cuda);
    }
    return suite_run();
}
