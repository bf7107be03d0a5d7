/* The lines have the forms of the runtimes' and frameworks' messages. */
#include "node/runtimes/gpu_errors.h"

#define GIB (INT64_C(1) << 30)

static void test_kinds(void)
{
    static const struct {
        RkCauseKind kind;
        const char *runtime, *line;
    } cases[] = {
        {RK_CAUSE_GPU_FAULT, "CUDA",
         "AcceleratorError: CUDA error: device-side assert triggered …"},
        {RK_CAUSE_GPU_FAULT, "HIP", "RuntimeError: HIP error: unspecified launch failure"},
        {RK_CAUSE_GPU_FAULT, "CUDA", "RuntimeError: Triton Error [CUDA]: misaligned address"},
        {RK_CAUSE_GPU_FAULT, "CUDA", "CUDARuntimeError: cudaErrorIllegalAddress: an illegal"},
        {RK_CAUSE_GPU_FAULT, "CUDA", "Call to cuMemcpyDtoH results in CUDA_ERROR_LAUNCH_FAILED"},
        {RK_CAUSE_GPU_FAULT, "HIP", "aborting with error : HSA_STATUS_ERROR_EXCEPTION: An HSAIL"},
        {RK_CAUSE_GPU_FAULT, "HIP", "hipErrorIllegalAddress at a.cpp:3"},
        {RK_CAUSE_GPU_OUT_OF_MEMORY, "CUDA", "GPUassert: out of memory a.c 3"},
        {RK_CAUSE_GPU_OUT_OF_MEMORY, "CUDA", "solve.cu:12: out of memory"},
        {RK_CAUSE_GPU_OUT_OF_MEMORY, "HIP", "hipErrorOutOfMemory"},
        {RK_CAUSE_GPU_OUT_OF_MEMORY, "CUDA", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling"},
        {RK_CAUSE_GPU_ERROR, "CUDA", "RuntimeError: CUDA error: invalid device ordinal"},
        {RK_CAUSE_GPU_ERROR, "CUDA", "RuntimeError: CUDA error: context is destroyed …"},
        {RK_CAUSE_GPU_ERROR, "CUDA", "status cudaErrorCdpNotSupported"},
        {RK_CAUSE_UNKNOWN, NULL, "gpu/cuda_io.c:3: out of memory"},
        {RK_CAUSE_GPU_FAULT, "CUDA", "error 700: Illegal address during kernel execution"},
        {RK_CAUSE_GPU_OUT_OF_MEMORY, "CUDA", "Kokkos ERROR: Cuda memory space failed to allocate"},
        {RK_CAUSE_GPU_ERROR, "CUDA", "code=2(cudaErrorMemoryAllocation) cudaMallocHost(&p, n)"},
        {RK_CAUSE_UNKNOWN, NULL, "malloc: out of memory"},
        {RK_CAUSE_UNKNOWN, NULL, "gpu_solver: host memory: out of memory"},
        {RK_CAUSE_UNKNOWN, NULL, "runtime error: load of misaligned address 0x1"},
        {RK_CAUSE_UNKNOWN, NULL, "ownership: invalid argument"},
        {RK_CAUSE_UNKNOWN, NULL, "CUDA error: no error"},
        {RK_CAUSE_UNKNOWN, NULL, "cudaError_t status = cudaErrorNotReady"},
        {RK_CAUSE_UNKNOWN, NULL, "\xff\xfe CUDA"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%zu", i);
        RkFailureFacts facts = {0};
        g_assert_cmpint(rk_gpu_error_parse(cases[i].line, &facts), ==, cases[i].kind);
        g_assert_cmpstr(facts.runtime, ==, cases[i].runtime);
    }
}

static void test_sizes(void)
{
    static const struct {
        int64_t asked, allocated, free, total;
        const char *line;
    } cases[] = {
        {2 * GIB, 70 * GIB, GIB / 2, 79 * GIB,
         "CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 79.00 GiB "
         "of which 512.00 MiB is free. Of the allocated memory 70.00 GiB is allocated by PyTorch"},
        {GIB, 3 * GIB, 0, 4 * GIB,
         "HIP out of memory. Tried to allocate 1024.00 MiB (GPU 0; 4.00 GiB total capacity; "
         "3.00 GiB already allocated; 0 bytes free; 3.50 GiB reserved in total by PyTorch)"},
        {8000000000, 1536, 0, 0,
         "Out of memory allocating 8,000,000,000 bytes (allocated so far: 1,536 bytes)."},
        {0, 0, 0, 0, "CUDA out of memory. Tried to allocate 99999999999999999999 TiB"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RkFailureFacts facts = {0};
        g_assert_cmpint(rk_gpu_error_parse(cases[i].line, &facts), ==, RK_CAUSE_GPU_OUT_OF_MEMORY);
        g_assert_cmpint(facts.bytes, ==, cases[i].asked);
        g_assert_cmpint(facts.allocated_bytes, ==, cases[i].allocated);
        g_assert_cmpint(facts.free_bytes, ==, cases[i].free);
        g_assert_cmpint(facts.total_bytes, ==, cases[i].total);
    }
}

static void test_choice_of_line(void)
{
    static const struct {
        RkErrorSearch search;
        const char *text, *line;
    } cases[] = {
        {RK_SEARCH_LAST_WORDS, "cudaErrorAssert\na\ncudaErrorInvalidValue\n", "cudaErrorAssert"},
        {RK_SEARCH_LAST_WORDS, "cudaErrorNoDevice\n  in f\n\n----\nAborting\n",
         "cudaErrorNoDevice"},
        {RK_SEARCH_LAST_WORDS, "cudaErrorNoDevice\ncannot open in.dat\n", NULL},
        {RK_SEARCH_LAST_WORDS, "cudaErrorNoDevice; using the host\n", NULL},
        {RK_SEARCH_FAULTS, "cudaErrorNoDevice\n", NULL},
        {RK_SEARCH_EXCEPTION, "Traceback\n  if e == cudaErrorAssert:", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *line = rk_gpu_error_find_line(cases[i].text, cases[i].search);
        g_assert_cmpstr(line, ==, cases[i].line);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kinds", test_kinds);
    g_test_add_func("/sizes", test_sizes);
    g_test_add_func("/choice-of-line", test_choice_of_line);
    return g_test_run();
}
