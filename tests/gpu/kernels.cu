// The kernels of the GPU tests. The argument chooses one: fault, stuck, assert or correct.
#include <cassert>
#include <cstdio>
#include <cstring>

__constant__ float weights[3] = {0.25F, 0.5F, 0.25F};

__device__ __forceinline__ void store(int *cell, int value)
{
    *cell = value; // at: store
}

__device__ __noinline__ void put(int *cells, long at, int value)
{
    store(cells + at, value); // at: put
}

// Thread 37 of block 5 stores far outside its buffer.
__global__ void scatter(int *cells)
{
    long at = blockIdx.x * blockDim.x + threadIdx.x;
    if (blockIdx.x == 5 && threadIdx.x == 37) {
        at += 1L << 34;
    }
    put(cells, at, threadIdx.x); // at: scatter
}

__device__ __forceinline__ int peek(volatile int *flag)
{
    return *flag; // at: peek
}

__device__ __noinline__ void await_flag(volatile int *flag)
{
    while (peek(flag) == 0) { // at: poll
    }
}

// Thread 0 of block 2 polls a flag that nobody sets, and the rest of its block wait for it.
__global__ void relay(int *cells)
{
    if (blockIdx.x == 2 && threadIdx.x == 0) {
        await_flag(cells); // at: relay
    }
    __syncthreads(); // at: barrier
    cells[1 + blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

__global__ void insist(int *cells)
{
    assert(threadIdx.x != 9); // at: assert
    cells[threadIdx.x] = 1;
}

// It is correct, and uses each kind of memory.
__global__ void smooth(float *values)
{
    __shared__ float tile[64];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = i;
    __syncthreads();
    float window[3];
    for (int k = 0; k < 3; k++) {
        window[k] = weights[k] * tile[(threadIdx.x + 63 + k) % 64];
    }
    values[i] = window[0] + window[1] + window[2]; // at: smooth
}

int main(int argc, char **argv)
{
    const char *which = argc > 1 ? argv[1] : "correct";
    int *cells = nullptr;
    cudaMalloc(&cells, 1024 * sizeof(int)); // at: host
    cudaMemset(cells, 0, 1024 * sizeof(int));
    if (strcmp(which, "fault") == 0) {
        scatter<<<8, 64>>>(cells);
    } else if (strcmp(which, "stuck") == 0) {
        relay<<<4, 128>>>(cells);
    } else if (strcmp(which, "assert") == 0) {
        insist<<<1, 32>>>(cells);
    } else {
        smooth<<<16, 64>>>(reinterpret_cast<float *>(cells));
    }
    puts("launched");
    fflush(stdout);
    cudaError_t status = cudaDeviceSynchronize(); // at: synchronize
    puts(cudaGetErrorString(status));
    cudaFree(cells);
    return status != cudaSuccess;
}
