// A program that is correct but for the defect that its argument plants on the odd ranks.
#include <cstdlib>
#include <cstring>

constexpr int THREADS = 64;

__global__ void fill(int *cells, int shift)
{
    cells[threadIdx.x + shift] = 1; // at: overrun
}

__global__ void increment(int *cells)
{
    cells[threadIdx.x] += 1; // at: unset
}

__global__ void mirror(int *cells, bool waits)
{
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = threadIdx.x; // at: race
    if (waits) {
        __syncthreads();
    }
    cells[threadIdx.x] = tile[THREADS - 1 - threadIdx.x];
}

// The mask has 16 threads. Any more that arrive are not in it.
__global__ void meet(int *cells, unsigned arrivals)
{
    if (threadIdx.x < arrivals) {
        __syncwarp(0xffff); // at: barrier
    }
    cells[threadIdx.x] = 2;
}

int main(int argc, char **argv)
{
    const char *rank = getenv("RANK");
    const char *defect = argc > 1 && rank && atoi(rank) % 2 == 1 ? argv[1] : "";
    auto has = [defect](const char *name) { return strcmp(defect, name) == 0; };
    int *cells = nullptr;
    cudaMalloc(&cells, THREADS * sizeof *cells); // at: leak
    if (!has("unset")) {
        fill<<<1, THREADS>>>(cells, has("overrun")); // at: launch
    }
    increment<<<1, THREADS>>>(cells);
    mirror<<<1, THREADS>>>(cells, !has("race"));
    meet<<<1, THREADS>>>(cells, has("barrier") ? 17 : 16);
    cudaDeviceSynchronize();
    if (!has("leak")) {
        cudaFree(cells);
    }
    cudaDeviceReset();
    return 0;
}
