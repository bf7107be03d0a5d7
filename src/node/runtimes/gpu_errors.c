#include "node/runtimes/gpu_errors.h"

#include "common/base/text.h"

#include <string.h>

// All patterns are the runtimes' and frameworks' own words. HIP has CUDA's, and the same names.
typedef struct {
    RkCauseKind kind;
    const char *name, *driver_name; // Without "cudaError" or "hipError"; without "CUDA_ERROR_".
    const char *message;
    bool is_ambiguous; // Others use the same words, so the line must also mention a GPU.
} Error;

#define FAULT RK_CAUSE_GPU_FAULT
#define OTHER RK_CAUSE_GPU_ERROR

// The faults come first.
static const Error errors[] = {
    {FAULT, "IllegalAddress", "ILLEGAL_ADDRESS", "an illegal memory access was encountered"},
    {FAULT, "Assert", "ASSERT", "device-side assert triggered"},
    {FAULT, "LaunchFailure", "LAUNCH_FAILED", "unspecified launch failure"},
    {FAULT, "IllegalInstruction", "ILLEGAL_INSTRUCTION", "an illegal instruction was encountered"},
    {FAULT, "MisalignedAddress", "MISALIGNED_ADDRESS", "misaligned address", true},
    {FAULT, "InvalidAddressSpace", "INVALID_ADDRESS_SPACE",
     "operation not supported on global/shared address space"},
    {FAULT, "InvalidPc", "INVALID_PC", "invalid program counter", true},
    {FAULT, "HardwareStackError", "HARDWARE_STACK_ERROR", "hardware stack error"},
    {FAULT, "LaunchTimeout", "LAUNCH_TIMEOUT", "the launch timed out and was terminated"},
    {FAULT, "TensorMemoryLeak", "TENSOR_MEMORY_LEAK", "tensor memory not completely freed"},
    // NVIDIA's OpenACC runtime has words of its own.
    {FAULT, NULL, NULL, "Illegal address during kernel execution"},
    {FAULT, NULL, NULL, "Launch failed (often invalid pointer dereference)"},
    // AMD's driver reports these itself, and aborts.
    {FAULT, NULL, NULL, "Memory access fault by GPU"},
    {FAULT, NULL, NULL, "HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION"},
    {FAULT, NULL, NULL, "HSA_STATUS_ERROR_MEMORY_FAULT"},
    {FAULT, NULL, NULL, "HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION"},
    {FAULT, NULL, NULL, "HSA_STATUS_ERROR_EXCEPTION"},

    {RK_CAUSE_GPU_OUT_OF_MEMORY, "MemoryAllocation", "OUT_OF_MEMORY", "out of memory", true},
    {RK_CAUSE_GPU_OUT_OF_MEMORY, "OutOfMemory", "OUT_OF_MEMORY", "out of memory", true},

    {OTHER, "InsufficientDriver", NULL,
     "CUDA driver version is insufficient for CUDA runtime version"},
    {OTHER, "NoDevice", "NO_DEVICE", "no CUDA-capable device is detected"},
    {OTHER, "NoDevice", NULL, "no ROCm-capable device is detected"},
    {OTHER, "StubLibrary", "STUB_LIBRARY", "CUDA driver is a stub library"},
    {OTHER, "DevicesUnavailable", "DEVICE_UNAVAILABLE", "device(s) is/are busy or unavailable"},
    {OTHER, "SystemDriverMismatch", "SYSTEM_DRIVER_MISMATCH",
     "system has unsupported display driver / cuda driver combination"},
    {OTHER, "InvalidDevice", "INVALID_DEVICE", "invalid device ordinal"},
    {OTHER, "InvalidConfiguration", NULL, "invalid configuration argument"},
    {OTHER, "InvalidDeviceFunction", NULL, "invalid device function"},
    {OTHER, "InvalidDevicePointer", NULL, "invalid device pointer"},
    {OTHER, "InvalidSymbol", NULL, "invalid device symbol"},
    {OTHER, "InvalidPitchValue", NULL, "invalid pitch argument"},
    {OTHER, "InvalidMemcpyDirection", NULL, "invalid copy direction for memcpy"},
    {OTHER, "LaunchOutOfResources", "LAUNCH_OUT_OF_RESOURCES",
     "too many resources requested for launch"},
    {OTHER, "NoKernelImageForDevice", "NO_BINARY_FOR_GPU",
     "no kernel image is available for execution on the device"},
    {OTHER, "UnsupportedPtxVersion", "UNSUPPORTED_PTX_VERSION",
     "the provided PTX was compiled with an unsupported toolchain"},
    {OTHER, "ECCUncorrectable", "ECC_UNCORRECTABLE", "uncorrectable ECC error encountered"},
    {OTHER, "NvlinkUncorrectable", "NVLINK_UNCORRECTABLE", "uncorrectable NVLink error"},
    {OTHER, "StreamCaptureUnsupported", "STREAM_CAPTURE_UNSUPPORTED",
     "operation not permitted when stream is capturing"},
    {OTHER, "InvalidResourceHandle", "INVALID_HANDLE", "invalid resource handle", true},
    {OTHER, "InvalidValue", "INVALID_VALUE", "invalid argument", true},
    {OTHER, "InitializationError", "NOT_INITIALIZED", "initialization error", true},
};

// Returns the first group of @pattern in @line, or NULL.
static char *find(const char *line, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static bool has(const char *line, const char *pattern)
{
    return g_regex_match_simple(pattern, line, G_REGEX_RAW, 0);
}

#define SIZE "([0-9][0-9,]*(?:\\.[0-9]+)? ?(?:[KMGT](?:i?B)?|bytes|B)\\b)"

// Returns the bytes of the SIZE in @pattern, or 0.
static int64_t find_size(const char *line, const char *pattern)
{
    g_autofree char *size = find(line, pattern);
    if (!size) {
        return 0;
    }
    g_autoptr(GString) digits = g_string_new(size);
    g_string_replace(digits, ",", "", 0);
    char *unit;
    double bytes = g_ascii_strtod(digits->str, &unit);
    static const char prefixes[] = "KMGT";
    for (const char *prefix = strchr(prefixes, *g_strchug(unit)); prefix && prefix >= prefixes;
         prefix = prefix > prefixes ? prefix - 1 : NULL) {
        bytes *= unit[1] == 'B' ? 1000 : 1024;
    }
    return bytes < 0x1p62 ? (int64_t)bytes : 0;
}

static void find_sizes(const char *line, RkFailureFacts *facts)
{
    facts->bytes = find_size(line, "(?i)(?:allocate|allocating|allocation of(?: size)?) " SIZE);
    facts->total_bytes = find_size(line, "(?|total capacit?y of " SIZE "|" SIZE " total capacity)");
    facts->free_bytes = find_size(line, SIZE " (?:is )?free");
    facts->allocated_bytes = find_size(line, "(?|allocated so far: " SIZE "|" SIZE
                                             " (?:already allocated|is allocated by))");
}

// A framework's allocator need not pass the runtime's error on.
static bool is_allocators_complaint(const char *line)
{
    return has(line, "Out of memory allocating .* bytes (\\(allocated so far|of device memory)|"
                     "\\b(CU|HIP|ROC)(BLAS|DNN|SOLVER|SPARSE|FFT)_(STATUS_)?ALLOC_FAILED\\b|"
                     "cuMemAlloc returned error 2\\b|OOM when allocating .*device:GPU|"
                     "Failed to allocate .* on device 'cuda|out_of_memory: RMM failure|"
                     "(Cuda|HIP) memory space failed to allocate|"
                     "Allocation on device .* would exceed allowed memory");
}

// The name of a program or a file does not count, unless the file is CUDA's by its suffix.
static bool mentions_gpu(const char *line)
{
    return has(line, "(?i)\\.cuh?\\b|(?<![\\w/])(cuda|gpu|rocm|hip\\b|(?-i)hip[A-Z])"
                     "(?![\\w-]*(/|\\.\\w)|_\\w+:)") &&
           !has(line, "(?i)\\b(host|cpu|pinned) +(memory|allocat|out of)");
}

static const Error *find_error(const char *line, const char *name)
{
    bool has_context = mentions_gpu(line);
    g_autofree char *stem = name ? find(name, "(?:Error|ERROR_)(.*)") : NULL;
    for (const Error *error = errors; error < errors + G_N_ELEMENTS(errors); error++) {
        if (stem ? g_strcmp0(stem, error->name) == 0 || g_strcmp0(stem, error->driver_name) == 0
                 : strstr(line, error->message) && (has_context || !error->is_ambiguous)) {
            return error;
        }
    }
    return NULL;
}

RkCauseKind rk_gpu_error_parse(const char *line, RkFailureFacts *facts)
{
    if (!line) {
        return RK_CAUSE_UNKNOWN;
    }
    g_autofree char *name = find(line, "\\b(?!\\w*NotReady|\\w*NOT_READY)"
                                       "((?:cuda|hip)Error[A-Z]\\w+|CUDA_ERROR_[A-Z_]+)\\b");
    const Error *error = find_error(line, name);
    g_autofree char *words = find(
        line, "(?|\\b(?:CUDA|HIP) (?:driver |runtime )?error: (?!no error)([\\w][^\"…]*?)[ .…]*$|"
              "(unhandled cuda error))");
    RkCauseKind kind = error                           ? error->kind
                       : is_allocators_complaint(line) ? RK_CAUSE_GPU_OUT_OF_MEMORY
                       : name || words                 ? RK_CAUSE_GPU_ERROR
                                                       : RK_CAUSE_UNKNOWN;
    if (!kind) {
        return kind;
    }
    // These calls give the same error for the host's memory.
    if (kind == RK_CAUSE_GPU_OUT_OF_MEMORY &&
        has(line, "MallocHost|MemAllocHost|Host(Alloc|Malloc|Register|Pinned)|\\bpinned\\b")) {
        kind = RK_CAUSE_GPU_ERROR;
    }
    bool is_hip = has(line, "\\bHIP\\b|\\bhip[A-Z]|ROCm|HSA_STATUS|fault by GPU");
    facts->runtime = rk_text_intern(is_hip ? "HIP" : "CUDA");
    facts->error_class = rk_text_intern(name);
    facts->message = rk_text_intern(error ? error->message : name ? NULL : words);
    if (kind == RK_CAUSE_GPU_OUT_OF_MEMORY) {
        find_sizes(line, facts);
    }
    return kind;
}

// It is quick, since every rank that has a GPU is searched for faults.
static bool may_name_fault(const char *line)
{
    for (const Error *error = errors; error->kind == FAULT; error++) {
        if (strstr(line, error->message) || (error->name && strstr(line, error->name)) ||
            (error->driver_name && strstr(line, error->driver_name))) {
            return true;
        }
    }
    return false;
}

// An error's report may go on with details, a farewell or a rule. Any other line shows that the
// program has gone on.
static bool continues_report(const char *line)
{
    return mentions_gpu(line) ||
           has(line, "(?i)^(\\s|\\W*$)|abort|exiting|terminat|backtrace|stack ?trace|https?://|"
                     "for more information|^(total/free|present table|failing in|host:0x|alloc)");
}

// A program says so when it makes do without the GPU.
static bool is_handled(const char *line)
{
    return has(line, "(?i)\\bwarn|fall(ing|s)? ?back|retry|(using|on) (the )?(host|cpu)\\b");
}

char *rk_gpu_error_find_line(const char *text, RkErrorSearch search)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    const char *best = NULL;
    int best_rating = 0;
    bool takes_any = search != RK_SEARCH_FAULTS;
    for (size_t i = g_strv_length(lines); i-- > 0;) {
        const char *line = lines[i];
        RkFailureFacts facts = {0};
        RkCauseKind kind = (takes_any || may_name_fault(line)) &&
                                   !(search == RK_SEARCH_EXCEPTION && g_ascii_isspace(*line))
                               ? rk_gpu_error_parse(line, &facts)
                               : RK_CAUSE_UNKNOWN;
        if (search == RK_SEARCH_LAST_WORDS && takes_any) {
            takes_any = !is_handled(line) && (kind || continues_report(line));
        }
        int rating = kind == RK_CAUSE_GPU_FAULT           ? 4
                     : !takes_any                         ? 0
                     : kind == RK_CAUSE_GPU_OUT_OF_MEMORY ? 2 + (facts.bytes > 0)
                                                          : kind != RK_CAUSE_UNKNOWN;
        if (rating > 0 && rating >= best_rating) {
            best = line;
            best_rating = rating;
        }
    }
    return g_strdup(best);
}
