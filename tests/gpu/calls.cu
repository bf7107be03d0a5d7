// A program that uses each kind of memory correctly, and with an argument makes one mistake in each.
#include <cstdlib>
#include <cuda.h>
#include <dlfcn.h>
#include <vector>

constexpr size_t BYTES = 1000;

static size_t more;
static char *device;

// A static cudart asks for the driver's functions in this way too.
template <typename Function> static Function *find(const char *name)
{
    static auto look_up = (decltype(cuGetProcAddress) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW),
                                                              "cuGetProcAddress_v2");
    void *function = nullptr;
    look_up(name, &function, 12000, 0, nullptr);
    return (Function *)function;
}
#define DRIVER(name) find<decltype(name)>(#name)

__global__ void touch(char *cells)
{
    cells[0] = 1;
}

static void use_runtime()
{
    // The allocator's padding takes the byte too many.
    std::vector<char> host(BYTES - 10);
    cudaMemcpy(host.data(), device, host.size() + more, cudaMemcpyDeviceToHost); // at: host
    touch<<<1, more ? 5000 : 1>>>(device);                                       // at: launch

    cudaPitchedPtr cube;
    cudaMalloc3D(&cube, make_cudaExtent(10, 2, 3));
    cudaMemset3D(cube, 0, make_cudaExtent(10, 2, 3 + more)); // at: cube
    cudaFree(cube.ptr);
    cudaMemset(cube.ptr, 0, more);       // at: stale
    cudaFree(more ? cube.ptr : nullptr); // at: again

    void *pooled;
    cudaMallocAsync(&pooled, BYTES, 0);
    cudaMemsetAsync(pooled, 0, BYTES + more, 0); // at: pool
    cudaFreeAsync(pooled, 0);
    cudaDeviceSynchronize();
}

// A graph's allocation is one that Rankle does not see.
static void use_graph()
{
    cudaMemAllocNodeParams allocation = {};
    allocation.poolProps.allocType = cudaMemAllocationTypePinned;
    allocation.poolProps.location.type = cudaMemLocationTypeDevice;
    allocation.bytesize = BYTES;
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t launchable;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddMemAllocNode(&node, graph, nullptr, 0, &allocation);
    cudaGraphInstantiateWithFlags(&launchable, graph, 0);
    for (int i = 0; i < 2; i++) {
        cudaGraphLaunch(launchable, 0);
        cudaMemsetAsync(allocation.dptr, 0, BYTES, 0);
        cudaFreeAsync(allocation.dptr, 0);
    }
    cudaDeviceSynchronize();
}

static void use_driver()
{
    CUdeviceptr block;
    DRIVER(cuMemAlloc)(&block, BYTES);
    DRIVER(cuMemsetD32)(block, 0, BYTES / 4 + more); // at: driver
    DRIVER(cuMemFree)(block);

    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    size_t page;
    DRIVER(cuMemGetAllocationGranularity)(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    DRIVER(cuMemAddressReserve)(&block, 3 * page, 0, 0, 0);
    for (int i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle handle;
        DRIVER(cuMemCreate)(&handle, page, &properties, 0);
        DRIVER(cuMemMap)(block + i * page, page, 0, handle, 0);
        DRIVER(cuMemRelease)(handle);
    }
    DRIVER(cuMemSetAccess)(block, 2 * page, &access, 1);
    cudaMemset((void *)block, 0, 2 * page + more); // at: mapped
    cudaDeviceSynchronize();
    DRIVER(cuMemUnmap)(block, 2 * page);
    DRIVER(cuMemAddressFree)(block, 3 * page);
}

static void meet_expected_errors()
{
    void *page = aligned_alloc(4096, 4096);
    unsigned flags;
    cudaHostGetFlags(&flags, page);
    cudaHostRegister(page, 4096, 0);
    cudaHostRegister(page, 4096, 0);
    cudaHostUnregister(page);
    free(page);
}

int main(int argc, char **)
{
    more = argc > 1;
    cudaMalloc(&device, BYTES); // at: leak
    use_runtime();
    use_graph();
    use_driver();
    meet_expected_errors();
    if (!more) {
        cudaFree(device);
    }
    return 0;
}
