/* `rankle check --tool gpu-api`. There is no device here: the names say what plays it. */
#include "support/check.h"
#include "support/python.h"

#define SOURCE " \"$FIXTURES/gpu_mistakes.c\" "
#define MEMORY " \"$FIXTURES/gpu_memory.c\" "
#define STANDIN " \"$FIXTURES/gpu_standin.c\" "
#define CALLERS " \"$FIXTURES/gpu_callers.c\" "
#define LOADER " \"$FIXTURES/gpu_loader.c\" "
#define NVCC TOOLS "/cuda/bin/nvcc -g -x cu -L" TOOLS "/cuda/lib" SOURCE
#define GPU_API "--tool gpu-api -- "
#define NO_DEVICE GPU_API "env CUDA_VISIBLE_DEVICES=-1 "

#define MIX_UP(ranks) "overrun " ranks " copy allocated=small\nwrong-direction " ranks " copy"
#define MISUSE                                                                                     \
    "overrun 0 fill allocated=?\n"                                                                 \
    "overrun 0 rows allocated=?\n"                                                                 \
    "wrong-direction 0 stack\n"                                                                    \
    "bad-free 0 inside allocated=?\n"                                                              \
    "double-free 0 again freed=free allocated=?\n"                                                 \
    "use-after-free 0 stale freed=free allocated=?\n"                                              \
    "failed-call 0 device\n"                                                                       \
    "leak 0 leak"

typedef struct {
    const char *flags;
    bool is_static;
} Build;

// Makes ./runtime, to be linked. Like NVIDIA's archive, a static one has hidden symbols and no
// lines.
static void build_standin(const Build *build)
{
    shell_ok(build->is_static ? "gcc %s -fPIC -fvisibility=hidden -c" STANDIN "-o runtime"
                              : "gcc %s -fPIC -shared -Wl,-soname,$PWD/libcudart.so.0" STANDIN
                                "-o libcudart.so.0 && ln -sf libcudart.so.0 runtime",
             build->flags);
}

static void test_program(gconstpointer data)
{
    const Build *build = data;
    build_standin(build);
    shell_ok("gcc -g %s" SOURCE "./runtime -o mistakes", build->flags);
    check_ok(0, GPU_API "./mistakes");
    g_autofree char *text = check(1, GPU_API "mpirun.mpich -n 4 ./mistakes mix-up");
    assert_findings(MIX_UP("1,3"));
    assert_matches(text, "Memcpy(_ptds)? reads 256 bytes at offset 0 of a block of 64 bytes");
    assert_contains(text, "from host to device, but the source is device memory and the "
                          "destination host memory");

    check_ok(1, GPU_API "./mistakes misuse");
    assert_findings(MISUSE);
    assert_jq(CHECKED,
              "[.findings[0].count, (.findings[6].message | test(\"InvalidDevice .101\"))]",
              "[3,true]");
}

static void test_threads_and_children(gconstpointer build)
{
    build_standin(build);
    shell_ok("gcc -g" SOURCE "./runtime -o mistakes");
    check_ok(1, GPU_API "./mistakes crowd");
    assert_jq(CHECKED, "[.findings[] | [.kind, .count]] | sort",
              "[[\"failed-call\",5],[\"failed-call\",400]]");
}

static void test_python(gconstpointer build)
{
    build_standin(build);
    shell_ok("gcc -g -shared -fPIC" SOURCE "./runtime -o mistakes.so");
    check_ok(1, GPU_API DEBIAN_PYTHON
             " -c 'import ctypes as c; "
             "c.CDLL(\"./mistakes.so\").main(2, (c.c_char_p * 2)(None, b\"mix-up\"))'");
    assert_findings(MIX_UP("0"));
}

// The name begins like those of NVIDIA's libraries, and is the user's.
static void build_libraries(void)
{
    build_standin(&(Build){"-DCUDA -O2", true});
    shell_ok("gcc -g -DCUDA -DEARLY -shared -fPIC" SOURCE "./runtime -o libcustom.so && "
             "cp libcustom.so second.so && gcc -g" LOADER "-Wl,-rpath,'$ORIGIN' -o loader");
}

static void test_libraries(void)
{
    build_libraries();
    shell_ok("gcc -L. -lcustom -Wl,-rpath,'$ORIGIN' -o linked");
    check_ok(1, GPU_API "./linked mix-up");
    assert_findings("failed-call 0 early\n" MIX_UP("0"));

    check_ok(1, GPU_API "./loader libcustom.so mix-up second.so mix-up");
    assert_jq(CHECKED, "[.findings[].count]", "[2,2,2]");

    // The second load gets the addresses of the first. The leak is logged when both are gone.
    check_ok(1, GPU_API "./loader -second.so -second.so misuse");
    assert_findings("failed-call 0 early\n" MISUSE);
    assert_jq(CHECKED, ".findings[0].count", "2");

    // Such a program has its own __gmon_start__, so the constructor's calls are not seen.
    shell_ok("gcc -g -pg -rdynamic" LOADER "-o profiled");
    check_ok(1, GPU_API "./profiled ./second.so mix-up");
    assert_findings(MIX_UP("0"));
}

static void test_program_notices_nothing(void)
{
    build_libraries();
    g_autofree char *alone = shell_output("./loader second.so libcustom.so");
    g_autoptr(Output) checked = shell(CHECK GPU_API "./loader second.so libcustom.so");
    assert_matches(alone, "^signals 0, children 0, next descriptor \\d+, driver 0$");
    g_assert_cmpstr(g_strchomp(checked->out), ==, g_strchomp(alone));
}

// Each library has a shared runtime of its own, which its calls must reach. NVIDIA's have their
// file's name as the version of each symbol.
static void test_two_shared_runtimes(void)
{
    shell_ok("echo 'int cudaSetDevice(int device) { return STATUS; }' >runtime.c && "
             "echo 'int main() { printf(\"%%d \", cudaSetDevice(0)); }' >user.c && "
             "for n in 11 12; do gcc -DSTATUS=$n -shared -fPIC runtime.c -o libcudart.so.$n "
             "-Wl,--default-symver,-soname,$PWD/libcudart.so.$n && gcc -w -shared -fPIC user.c "
             "./libcudart.so.$n -o $n.so; done && "
             "gcc" LOADER "-o local && gcc" LOADER "-Wl,--no-as-needed ./11.so -o global");
    for (const char *const *scope = (const char *[]){"local", "global", NULL}; *scope; scope++) {
        g_autoptr(Output) checked = shell(CHECK GPU_API "./%s ./11.so ./12.so", *scope);
        assert_matches(checked->out, "^11 12 ");
        assert_contains(checked->err, "cudaSetDevice fails");
    }
}

// A runtime that becomes global later does not take over the calls of a library that has its own.
static void test_later_runtime(void)
{
    shell_ok("echo 'int hipInit(int flags) { return STATUS; }' >runtime.c && for n in 5 6; do "
             "gcc -DSTATUS=$n -shared -fPIC runtime.c -o libamdhip64.so.$n; done && "
             "echo 'int main() { return hipInit(0) + 1; }' >user.c && "
             "gcc -w -shared -fPIC user.c ./libamdhip64.so.5 -o user.so");
    g_autoptr(Output) checked =
        shell(CHECK GPU_API DEBIAN_PYTHON " -c 'from ctypes import *; user = CDLL(\"./user.so\"); "
                                          "CDLL(\"./libamdhip64.so.6\", RTLD_GLOBAL); "
                                          "print(user.main() - 1)'");
    g_assert_cmpstr(checked->out, ==, "5\n");
}

static void test_unusual_callers(void)
{
    build_standin(&(Build){""});
    shell_ok("gcc -g -shared -fPIC -DLIBRARY" CALLERS "./runtime -o library.so && "
             "gcc -g" CALLERS "-Wl,--no-as-needed ./library.so ./runtime -o shared");
    build_standin(&(Build){"", true});
    shell_ok("gcc -g" CALLERS "./runtime -o static");
    g_autoptr(Output) shared = shell(CHECK GPU_API "./shared");
    g_assert_cmpstr(shared->out, ==, "constructed\nweak 0 1\nreturned\n");
    g_assert_cmpint(shared->status, ==, 0);
    check_ok(0, GPU_API "./static");
}

// A leak is the user's if the script makes the call, and not if a package makes it for its pool.
static void test_ctypes(void)
{
    build_standin(&(Build){""});
    shell_ok("mkdir site-packages && cd site-packages && "
             "echo 'void *block; int grow() { return hipMalloc(&block, 8); }' >pool.c && "
             "gcc -w -shared -fPIC pool.c ../runtime -o pool.so && cp pool.so ../libc10_hip.so && "
             "echo 'def grow(runtime, block): runtime.hipMalloc(block, 8)' >wrapper.py");
    g_autofree char *text = check(1, GPU_API DEBIAN_PYTHON " \"$FIXTURES/gpu_ctypes.py\"");
    assert_findings("failed-call 0 inner\nfailed-call 0 outer\nleak 0 leak");
    assert_contains(text, "Noise hidden: 3 from a framework's pool");
}

// As through libffi, where no Python's frames can be read.
static void test_one_site_for_all_calls(void)
{
    build_standin(&(Build){""});
    shell_ok("echo 'int hipSetDevice(), hipDeviceEnablePeerAccess(), (*calls[])() = {hipSetDevice, "
             "hipDeviceEnablePeerAccess}; int main() { for (int i = 0; i < 2; i++) calls[i](7, 0); "
             "}' >foreign.c && gcc foreign.c ./runtime -o foreign");
    check_ok(1, GPU_API "./foreign");
    assert_jq(CHECKED, "[.findings[].message[:12]]", "[\"hipSetDevice\",\"hipDeviceEna\"]");
}

static void test_unseen(void)
{
    // What gives a stripped runtime away: NVIDIA's messages, or the device's code.
    build_libraries();
    shell_ok("echo 'const char text[] = \"CUDA driver version is insufficient for CUDA runtime "
             "version\"; void *dlopen(), *(*load)() = dlopen;' >text.c && "
             "echo '__attribute__((section(\".nvFatBinSegment\"))) int code = 1;' >code.c && "
             "gcc -s -DCUDA" SOURCE "text.c ./runtime -o stripped && "
             "gcc -s -DCUDA -shared -fPIC" SOURCE "code.c ./runtime -o stripped.so && "
             "gcc -g -DCUDA" SOURCE "text.c ./runtime -o plain");
    g_autofree char *program = check(2, GPU_API "./stripped");
    assert_matches(program, "stripped has the GPU runtime linked in statically, and its symbols "
                            "are stripped.*without `strip`.*-cudart shared");

    // Other calls are seen, and find nothing.
    shell_ok("gcc -g -DCUDA -shared -fPIC" SOURCE "./runtime -o clean.so");
    check_ok(0, GPU_API "./loader clean.so");
    g_autofree char *library = check(2, GPU_API "./loader clean.so stripped.so misuse");
    assert_matches(library, "stripped.so has the GPU runtime linked in statically");
    assert_jq(CHECKED, "[.unreached[].cause]", "[\"refused\"]");

    shell_ok("objcopy --only-keep-debug plain plain.debug && "
             "objcopy --strip-all --add-gnu-debuglink=plain.debug plain");
    check_ok(1, GPU_API "./plain mix-up");
    assert_findings(MIX_UP("0"));

    g_autofree char *silent = check(2, GPU_API "/bin/true");
    assert_contains(silent, "made no call of the HIP or CUDA runtime");
    shell_ok("! nm -D \"$BUILD\"/librankle-{preload,check}.so | grep -E ' (hip|cuda)'");
}

// The stand-in is also the driver, if its names are CUDA's.
static void build_memory(const char *flags, const char *own_flags)
{
    shell_ok("gcc %s -shared -fPIC -Wl,-soname,libcuda.so.1" STANDIN "-o libcuda.so.1 && "
             "gcc -g %s %s" MEMORY "./libcuda.so.1 -Wl,-rpath,'$ORIGIN' -o memory",
             flags, flags, own_flags);
    check_ok(0, GPU_API "./memory");
}

static void test_host_buffers(void)
{
    build_memory("", "");
    g_autofree char *text = check(1, GPU_API "./memory host");
    assert_findings("overrun 0 mapped\nwrong-direction 0 map-as-device\noverrun 0 variable\n"
                    "overrun 0 local\noverrun 0 small\noverrun 0 grown\noverrun 0 large\n"
                    "overrun 0 aligned\nwrong-direction 0 heap-as-device\n"
                    "overrun 0 scalar\noverrun 0 row");
    assert_contains(text, "writes 10 bytes at offset 24 of a variable of 30 bytes, rows");
    assert_contains(text, "reads 100 bytes at offset 1 of a variable of 100 bytes, table");
    assert_contains(text, "writes 101 bytes at offset 4900 of a heap block of 5000 bytes");
}

// The debug information lacks the temporary, which must not be taken for the array beside it.
static void test_temporary(gconstpointer compiler)
{
    build_standin(&(Build){"", true});
    shell_ok("printf '%%s\\n' 'extern \"C\" int "
             "hipMemcpy(void *, const void *, long, int);' 'struct Big { char bytes[400]; };' "
             "'Big make() { return Big(); }' 'int main(int argc, char **) {' 'char small[100];' "
             "'hipMemcpy(0, make().bytes, 400, 1);' "
             "'return hipMemcpy(0, small, 99 + argc, 1); }' >temporary.cpp && "
             "%s -g -w -fstack-protector-all temporary.cpp ./runtime -o temporary",
             (const char *)compiler);
    check_ok(0, GPU_API "./temporary");
    check_ok(1, GPU_API "./temporary more");
    assert_jq(CHECKED, "[.findings[].place.line]", "[7]");
}

static void test_equivalence(void)
{
    build_standin(&(Build){"", true});
    shell_ok("printf '%%s\\n' 'subroutine copy(n)' 'real short(10), long(40)' "
             "'equivalence (short(5), long(1))' 'short = 0' "
             "'call hipMemcpy(%%val(0_8), long, %%val(160_8 + n), %%val(1))' 'end' "
             "'call copy(command_argument_count())' 'end' >overlap.f90 && "
             "gfortran -g -fno-underscoring -Wl,--defsym=hipmemcpy=hipMemcpy overlap.f90 ./runtime "
             "-o overlap");
    check_ok(0, GPU_API "./overlap");
    g_autofree char *text = check(1, GPU_API "./overlap more");
    assert_contains(text, "reads 161 bytes at offset 0 of a variable of 160 bytes, long");
}

// As on Grace Hopper, the GPU can use any memory of the host's.
static void test_pageable_memory(void)
{
    build_memory("-DCUDA -DPAGEABLE", "");
    check_ok(1, GPU_API "./memory host");
    assert_jq(CHECKED, "[.findings[].kind] | unique", "[\"overrun\"]");
}

// LeakSanitizer would end the program with an error if it took the loader's blocks for leaks.
static void test_sanitized_program(void)
{
    build_standin(&(Build){"", true});
    shell_ok("gcc -g -fsanitize=address" MEMORY "./runtime -o memory");
    check_ok(0, GPU_API "./memory");
    g_autofree char *text = check(1, GPU_API "./memory host");
    assert_contains(text, "writes 101 bytes at offset 4900 of a heap block of 5000 bytes");
}

static void assert_allocators(void)
{
    check_ok(1, GPU_API "./memory allocators");
    assert_findings("overrun 0 fill-3d allocated=?\n"
                    "overrun 0 copy-3d allocated=?\n"
                    "overrun 0 managed allocated=?\n"
                    "overrun 0 imported allocated=?\n"
                    "use-after-free 0 pooled freed=? allocated=?\n"
                    "double-free 0 array-again freed=? allocated=?\n"
                    "leak 0 array");
    check_ok(1, GPU_API "./memory errors");
    assert_findings("failed-call 0 gone\nfailed-call 0 peer");
    check_ok(1, GPU_API "./memory reset");
    assert_findings("leak 0 lost");
}

static void test_allocators_of_hip(void)
{
    build_memory("", "");
    assert_allocators();
}

static void test_allocators_of_cuda(gconstpointer flags)
{
    build_memory("-DCUDA", flags);
    assert_allocators();
    g_autofree char *text = check(1, GPU_API "./memory driver");
    assert_findings("overrun 0 linked allocated=?\n"
                    "overrun 0 copy-2d allocated=?\n"
                    "overrun 0 words allocated=by-address\n"
                    "double-free 0 by-dlsym freed=? allocated=by-address\n"
                    "failed-call 0 not-a-block\n"
                    "overrun 0 mappings allocated=?\n"
                    "use-after-free 0 unmapped freed=? allocated=?");
    assert_contains(text, "cuMemFree_v2 fails with CUDA_ERROR_INVALID_VALUE (1)");
    assert_contains(text, "writes 8196 bytes at offset 0 of a block of 8192 bytes");
}

// Then a freed block is a finding only where the call fails.
static void test_runtime_without_answers(void)
{
    build_memory("-DNO_QUERIES", "");
    shell_ok("gcc -g" SOURCE "./libcuda.so.1 -Wl,-rpath,'$ORIGIN' -o mistakes");
    check_ok(1, GPU_API "./mistakes misuse");
    assert_findings(MISUSE);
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
    check_ok(1, GPU_API "env HIP_VISIBLE_DEVICES=-1 ./hip mix-up");
    assert_failed_calls("^hipMalloc fails with hipError(NoDevice|InvalidDevice)");

    // The real header's types and the real compiler's calls, with the stand-in for the device.
    shell_ok("gcc -shared -fPIC" STANDIN "-o libamdhip64.standin.so");
    check_ok(1,
             GPU_API "sh -c 'LD_PRELOAD=$LD_PRELOAD:./libamdhip64.standin.so exec ./hip mix-up'");
    g_autofree char *more = list_findings(CHECKED);
    assert_contains(more, MIX_UP("0"));
}

static void assert_failed_calls_of_cuda(void)
{
    assert_failed_calls("^cudaMalloc fails with cudaError(NoDevice|InsufficientDriver)");
    // The launch passes through two of the runtime's functions.
    assert_jq(CHECKED, "[.findings[].count] | unique", "[1]");
}

static void test_real_cuda(gconstpointer flags)
{
    shell_ok(NVCC "%s -o mistakes", (const char *)flags);
    check_ok(1, NO_DEVICE "./mistakes mix-up");
    assert_failed_calls_of_cuda();
}

static void test_real_cuda_in_libraries(void)
{
    shell_ok(NVCC "-shared -Xcompiler -fPIC -o first.so && cp first.so second.so && "
                  "gcc" LOADER "-o loader");
    check_ok(1, NO_DEVICE "./loader -./first.so mix-up");
    assert_failed_calls_of_cuda();
    check_ok(1, NO_DEVICE "mpirun.mpich -n 2 ./loader ./first.so ./second.so");
    assert_jq(CHECKED, "[.findings[] | [.ranks, .count]] | unique", "[[\"0-1\",4]]");
}

static void test_real_cuda_stripped(void)
{
    shell_ok(NVCC "-o static && strip -o stripped static && strip -x -o partly static && "
                  "gcc -s -DCUDA" SOURCE TOOLS
                  "/cuda/lib/libcudart_static.a -lstdc++ -o host-only");
    for (const char *const *name = (const char *[]){"stripped", "partly", "host-only", NULL}; *name;
         name++) {
        g_autofree char *text = check(2, GPU_API "mpirun.mpich -n 2 ./%s", *name);
        assert_contains(text, "its symbols are stripped");
    }
}

static void add_slow_tests(void)
{
    g_test_add_data_func("/gpu-api/memory/temporary/clang", "clang++", test_temporary);
    g_test_add_func("/gpu-api/hipcc-with-no-device-then-a-stand-in", test_real_hip);
    g_test_add_data_func("/gpu-api/nvcc-with-no-device/default", "", test_real_cuda);
    g_test_add_data_func("/gpu-api/nvcc-with-no-device/optimised",
                         "-O3 -Xcompiler -no-pie --default-stream per-thread", test_real_cuda);
    g_test_add_data_func("/gpu-api/nvcc-with-no-device/shared",
                         "-cudart shared -Xlinker -rpath=" TOOLS "/cuda/lib", test_real_cuda);
    g_test_add_func("/gpu-api/nvcc-with-no-device/libraries", test_real_cuda_in_libraries);
    g_test_add_func("/gpu-api/nvcc-with-no-device/stripped", test_real_cuda_stripped);
    g_test_add_data_func("/gpu-api/memory/structs-of-nvidias-headers",
                         "-DCUDA_HEADERS -I" TOOLS "/cuda/targets/x86_64-linux/include",
                         test_allocators_of_cuda);
}

int main(int argc, char **argv)
{
    static const Build hip = {"-O2"}, cuda = {"-DCUDA -no-pie"}, static_hip = {"-O2", true},
                       static_cuda = {"-DCUDA -DPER_THREAD -O0 -no-pie", true};
    suite_init(&argc, &argv);
    g_test_add_data_func("/gpu-api/shared/hip", &hip, test_program);
    g_test_add_data_func("/gpu-api/shared/python", &hip, test_python);
    g_test_add_func("/gpu-api/shared/two-runtimes", test_two_shared_runtimes);
    g_test_add_func("/gpu-api/shared/unusual-callers", test_unusual_callers);
    g_test_add_func("/gpu-api/shared/ctypes", test_ctypes);
    g_test_add_data_func("/gpu-api/static/cuda", &static_cuda, test_program);
    g_test_add_data_func("/gpu-api/static/python", &static_hip, test_python);
    g_test_add_data_func("/gpu-api/static/threads-and-children", &static_hip,
                         test_threads_and_children);
    g_test_add_func("/gpu-api/static/libraries", test_libraries);
    g_test_add_func("/gpu-api/static/program-notices-nothing", test_program_notices_nothing);
    g_test_add_func("/gpu-api/static/unseen", test_unseen);
    g_test_add_func("/gpu-api/memory/host-buffers", test_host_buffers);
    g_test_add_data_func("/gpu-api/memory/temporary/gcc", "g++", test_temporary);
    g_test_add_data_func("/gpu-api/memory/cuda", "", test_allocators_of_cuda);
    g_test_add_func("/gpu-api/memory/runtime-without-answers", test_runtime_without_answers);
    if (g_test_slow()) {
        g_test_add_data_func("/gpu-api/shared/cuda", &cuda, test_program);
        g_test_add_data_func("/gpu-api/shared/threads-and-children", &hip,
                             test_threads_and_children);
        g_test_add_data_func("/gpu-api/static/hip", &static_hip, test_program);
        g_test_add_func("/gpu-api/memory/sanitized-program", test_sanitized_program);
        g_test_add_func("/gpu-api/memory/hip", test_allocators_of_hip);
        g_test_add_func("/gpu-api/memory/equivalence", test_equivalence);
        g_test_add_func("/gpu-api/memory/pageable", test_pageable_memory);
        g_test_add_func("/gpu-api/shared/later-runtime", test_later_runtime);
        g_test_add_func("/gpu-api/shared/one-site-for-all-calls", test_one_site_for_all_calls);
        add_slow_tests();
    }
    return suite_run();
}
