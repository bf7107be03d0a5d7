#include "node/checkers/gpu_code.h"

#include "common/base/hung_files.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/checkers/regexes.h"
#include "node/symbols/names.h"

#include <string.h>
#include <unistd.h>

#define STUB "__device_stub_"
#define WRAPPER "__wrapper" STUB

enum {
    SOURCE_FILE,
    LIBRARY_MODULE,
    LIBRARY_FUNCTION,
    TOOLKIT_MODULE,
    TOOLKIT_FILE,
    TOOLKIT_FUNCTION,
    TOOLKIT_NAMESPACE,
    INTRINSIC,
    FRAMEWORK_MODULE,
    FRAMEWORK_NAMESPACE,
    FRAMEWORK_SCRIPT,
    N_PATTERNS,
};

#define BASENAME "(^|[/\\\\])"
#define MATH_LIBRARIES                                                                             \
    "cublas|cudnn|cufft|curand|cusolver|cusparse|cutensor|cudss|nvjpeg|nvcomp|nccl"

static const char *const patterns_text[N_PATTERNS] = {
    [SOURCE_FILE] = "(?i)\\.(cu|c|cc|cpp|cxx|hip|cuf|f|f\\d\\d|py)$",
    [LIBRARY_MODULE] = BASENAME "(lib)?(cudart|" MATH_LIBRARIES "|npp[a-z]*|nvblas|nvinfer|nvrtc|"
                                "nvshmem|cufile)(Lt|Mg|Mp|w|2k|64)?([-_][-\\w]*)?\\.(so|dll)",
    // A static library has its public names, and a hash for each of the others.
    [LIBRARY_FUNCTION] = "^((cuda|cu|" MATH_LIBRARIES "|npp[is])[A-Z]\\w*(<.*)?|nvshmemx?_\\w+|"
                         "lib\\w+_static_\\w*[[:xdigit:]]{16}|cudart::.*)$",
    // The drivers, and the runtimes of OpenACC, OpenMP and CUDA Fortran.
    [TOOLKIT_MODULE] = BASENAME "(lib(cuda|amdhip64|nvf|nvoptix|acc(nc?|gm?p?|api|gmp))\\.|nvcuda|"
                                "libsanitizer-|libhsa-runtime|libcudafor|libcudadevice)",
    [TOOLKIT_FILE] = BASENAME
    "(cuda_(runtime(_api)?|device_runtime_api|fp\\d+|bf16|pipeline\\w*|awbarrier\\w*)|"
    "device_(atomic_|double_)?functions|sm_\\d\\d+_\\w+|cooperative_groups|mma|cuComplex|"
    "(texture|surface)_(\\w+_)?functions|vector_functions|curand_\\w+|__clang_cuda_\\w+|"
    "hip_runtime_api|amd_hip_\\w+)\\.h(pp)?$|" BASENAME "(tmpxft_|nvcc_internal_)|"
    "\\.cudafe1\\.|/include/(cccl|thrust|cub|cooperative_groups|cuda/(std|__\\w+))/|"
    "(?i:[/\\\\]cuda[-/\\\\]v?\\d+\\.\\d[^/\\\\]*[/\\\\]include[/\\\\])",
    [TOOLKIT_FUNCTION] = "^(__cuda|__nv_h?dl_wrapper_t|__pgi_uacc_|NVIDIA Internal)|" STUB,
    [TOOLKIT_NAMESPACE] = "^((thrust|cub|cuda|nvcuda|cooperative_groups)::|\\$__)",
    // A compiler's kernels and OptiX's programs also begin with two underscores.
    [INTRINSIC] =
        "^(__(?!omp_|nv_\\w+_F\\d|[a-z]+__)|atomic[A-Z]|(tex|surf)[123]D|"
        "(mem(cpy|set)|malloc|free|v?printf|(a?(sin|cos|tan)|sincos|exp|log|pow|sqrt)f?)$)",
    [FRAMEWORK_MODULE] = BASENAME "(lib(torch(_\\w+)?|c10(_\\w+)?|kokkos\\w+|tensorflow_\\w+)|warp|"
                                  "__triton_launcher[-.\\w]*|xla_\\w+)\\.so",
    [FRAMEWORK_NAMESPACE] = "^(at|c10|c10d|torch|pybind11|wp|cutlass|cute|Kokkos|desul|RAJA|Eigen|"
                            "amrex|alpaka|cuco|raft|rmm)::|^__pyx_\\w+cupy",
    // The files through which PyTorch, Triton, Numba and Warp reach the GPU.
    [FRAMEWORK_SCRIPT] =
        "^(_(?!_main__)\\w+|functional|module|container|linear|conv|sparse|graphs?|"
        "streams|memory|function|jit|driver|autotuner|dispatcher|devicearray|"
        "context|distributed_c10d|c10d_logger|triton_heuristics)\\.py$",
};

GPtrArray *rk_gpu_code_patterns_new(void)
{
    return rk_regexes_new(patterns_text, N_PATTERNS);
}

static const char *name_of(const char *function)
{
    return function && strchr(function, '(') ? rk_name_from_signature(function) : function;
}

static RkGpuCode judge_python(const GPtrArray *patterns, const RkFrame *frame)
{
    bool is_library = rk_frame_is_python_library(frame) ||
                      (rk_regexes_match(patterns, FRAMEWORK_SCRIPT, frame->file) &&
                       (!rk_path_hangs(frame->file) && access(frame->file, F_OK) != 0));
    return is_library ? RK_GPU_CODE_FRAMEWORK : RK_GPU_CODE_OTHER;
}

RkGpuCode rk_gpu_code_of(const GPtrArray *patterns, const RkFrame *frame)
{
    if (rk_frame_is_python(frame)) {
        return judge_python(patterns, frame);
    }
    const char *name = name_of(frame->function);
    bool is_on_device = rk_text_matches(frame->language, "cuda");
    // The libraries' functions are C's, so one with parameters is the user's cudaInit(int).
    bool may_be_library =
        !frame->line && !is_on_device && name && (name == frame->function || strchr(name, '<'));
    if (rk_regexes_match(patterns, LIBRARY_MODULE, frame->module) ||
        (may_be_library && rk_regexes_match(patterns, LIBRARY_FUNCTION, name))) {
        return RK_GPU_CODE_LIBRARY;
    }
    // The libraries of templates are headers, so a source file has only the user's additions.
    const char *scoped = rk_regexes_match(patterns, SOURCE_FILE, frame->file) ? NULL : name;
    if (rk_regexes_match(patterns, TOOLKIT_MODULE, frame->module) ||
        rk_regexes_match(patterns, TOOLKIT_FILE, frame->file) ||
        rk_regexes_match(patterns, TOOLKIT_FUNCTION, name) ||
        rk_regexes_match(patterns, TOOLKIT_NAMESPACE, scoped) ||
        (is_on_device && !frame->line && rk_regexes_match(patterns, INTRINSIC, name))) {
        return RK_GPU_CODE_TOOLKIT;
    }
    bool is_framework = rk_regexes_match(patterns, FRAMEWORK_MODULE, frame->module) ||
                        rk_regexes_match(patterns, FRAMEWORK_NAMESPACE, scoped) ||
                        rk_path_is_in_python_package(frame->file);
    return is_framework ? RK_GPU_CODE_FRAMEWORK : RK_GPU_CODE_OTHER;
}

static size_t count_commas(const char *text)
{
    size_t count = 0;
    for (; *text; text++) {
        count += *text == ',';
    }
    return count;
}

// A launcher may be an overload of its kernel. The host and the device spell types differently, and
// a template's quite differently, so only the number of parameters is compared.
static bool is_named_like(const char *function, const char *name, const char *signature)
{
    const char *own = rk_name_shorten(name_of(function));
    return g_str_equal(own, rk_name_shorten(name)) &&
           (strchr(own, '<') || !g_str_has_suffix(function, ")") ||
            !g_str_has_suffix(signature, ")") || count_commas(function) == count_commas(signature));
}

bool rk_gpu_is_same_kernel(const char *function, const char *kernel)
{
    const char *name = function && kernel ? name_of(kernel) : NULL;
    return name && is_named_like(function, name, kernel);
}

bool rk_gpu_is_kernels_twin(const char *function, const char *callee)
{
    if (!function || !callee || !strstr(callee, STUB)) {
        return false;
    }
    // A template's twin calls a wrapper, whose name has the kernel's. A stub's has its symbol.
    g_autoptr(GString) kernel = g_string_new(name_of(callee));
    if (g_string_replace(kernel, WRAPPER, "", 1)) {
        return is_named_like(function, kernel->str, callee);
    }
    const char *language, *symbol = strstr(kernel->str, STUB "_Z");
    return symbol &&
           is_named_like(function, rk_name_from_symbol(symbol + strlen(STUB), false, &language),
                         callee);
}
