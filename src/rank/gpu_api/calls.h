/* calls.h: the calls of the HIP and CUDA runtimes that gpu-api sees, in one table.
 *
 * BOTH(STEM, RULE, ROLES) stands for hipSTEM and cudaSTEM. STREAMED is the same, with the names
 * that a build with per-thread default streams calls. ONE has a whole name. ROLES has a letter for
 * each argument:
 *
 *   o  where the new pointer is put    d  the destination, or the block    s  the source
 *   n  bytes; of a row, if there is h  h  rows                             k  the direction
 *   D  the destination's pitch         S  the source's pitch               P  where a pitch is put
 *   .  of no interest
 *
 * A last letter 0 to 3 gives the direction of a copy that has no argument for it.
 *
 * Every call returns a status, and takes at most RK_GPU_MAX_WORDS words and no floating point. */
#pragma once

#define RK_GPU_MAX_WORDS 12

// clang-format off
#define RK_GPU_CALLS(BOTH, STREAMED, ONE) \
    BOTH(Malloc, ALLOCATE, "on") \
    BOTH(MallocPitch, ALLOCATE, "oPnh") \
    STREAMED(MallocAsync, ALLOCATE, "on") \
    STREAMED(MallocFromPoolAsync, ALLOCATE, "on") \
    ONE(hipExtMallocWithFlags, ALLOCATE, "on") \
    BOTH(MallocManaged, SHARE, "on") \
    BOTH(MallocHost, SHARE, "on") \
    BOTH(HostAlloc, SHARE, "on") \
    ONE(hipHostMalloc, SHARE, "on") \
    BOTH(HostRegister, REGISTER, "dn") \
    BOTH(HostUnregister, UNREGISTER, "d") \
    BOTH(Free, FREE, "d") \
    STREAMED(FreeAsync, FREE, "d") \
    BOTH(FreeHost, FREE, "d") \
    ONE(hipHostFree, FREE, "d") \
    STREAMED(Memcpy, COPY, "dsnk") \
    STREAMED(MemcpyAsync, COPY, "dsnk") \
    ONE(hipMemcpyWithStream, COPY, "dsnk") \
    STREAMED(Memcpy2D, COPY, "dDsSnhk") \
    STREAMED(Memcpy2DAsync, COPY, "dDsSnhk") \
    BOTH(MemcpyPeer, COPY, "d.s.n3") \
    BOTH(MemcpyPeerAsync, COPY, "d.s.n3") \
    ONE(hipMemcpyHtoD, COPY, "dsn1") \
    ONE(hipMemcpyHtoDAsync, COPY, "dsn1") \
    ONE(hipMemcpyDtoH, COPY, "dsn2") \
    ONE(hipMemcpyDtoHAsync, COPY, "dsn2") \
    ONE(hipMemcpyDtoD, COPY, "dsn3") \
    ONE(hipMemcpyDtoDAsync, COPY, "dsn3") \
    STREAMED(MemcpyToSymbol, COPY, ".sn.k") \
    STREAMED(MemcpyToSymbolAsync, COPY, ".sn.k") \
    STREAMED(MemcpyFromSymbol, COPY, "d.n.k") \
    STREAMED(MemcpyFromSymbolAsync, COPY, "d.n.k") \
    STREAMED(Memset, FILL, "d.n") \
    STREAMED(MemsetAsync, FILL, "d.n") \
    STREAMED(Memset2D, FILL, "dD.nh") \
    STREAMED(Memset2DAsync, FILL, "dD.nh") \
    STREAMED(Memcpy3D, STATUS, "") \
    STREAMED(Memcpy3DAsync, STATUS, "") \
    STREAMED(MemPrefetchAsync, STATUS, "") \
    BOTH(MemAdvise, STATUS, "") \
    BOTH(MemGetInfo, STATUS, "") \
    BOTH(MallocArray, STATUS, "") \
    BOTH(FreeArray, STATUS, "") \
    BOTH(HostGetDevicePointer, STATUS, "") \
    BOTH(GetSymbolAddress, STATUS, "") \
    BOTH(IpcGetMemHandle, STATUS, "") \
    BOTH(IpcCloseMemHandle, STATUS, "") \
    STREAMED(LaunchKernel, STATUS, "") \
    STREAMED(LaunchCooperativeKernel, STATUS, "") \
    STREAMED(LaunchHostFunc, STATUS, "") \
    ONE(__hipPushCallConfiguration, STATUS, "") \
    ONE(__cudaLaunchKernel, STATUS, "") \
    ONE(__cudaLaunchKernel_ptsz, STATUS, "") \
    ONE(cudaLaunchKernelExC, STATUS, "") \
    ONE(cudaLaunchKernelExC_ptsz, STATUS, "") \
    ONE(hipModuleLaunchKernel, STATUS, "") \
    ONE(hipModuleLoad, STATUS, "") \
    ONE(hipModuleGetFunction, STATUS, "") \
    BOTH(FuncSetAttribute, STATUS, "") \
    BOTH(GetDevice, STATUS, "") \
    BOTH(SetDevice, STATUS, "") \
    BOTH(SetDeviceFlags, STATUS, "") \
    BOTH(GetDeviceCount, STATUS, "") \
    BOTH(GetDeviceProperties, STATUS, "") \
    ONE(cudaGetDeviceProperties_v2, STATUS, "") \
    ONE(hipGetDevicePropertiesR0600, STATUS, "") \
    BOTH(DeviceGetAttribute, STATUS, "") \
    BOTH(DeviceSetLimit, STATUS, "") \
    BOTH(DeviceEnablePeerAccess, STATUS, "") \
    BOTH(DeviceSynchronize, STATUS, "") \
    BOTH(DeviceReset, STATUS, "") \
    BOTH(StreamCreate, STATUS, "") \
    BOTH(StreamCreateWithFlags, STATUS, "") \
    BOTH(StreamCreateWithPriority, STATUS, "") \
    BOTH(StreamDestroy, STATUS, "") \
    STREAMED(StreamSynchronize, STATUS, "") \
    STREAMED(StreamQuery, STATUS, "") \
    STREAMED(StreamWaitEvent, STATUS, "") \
    STREAMED(StreamBeginCapture, STATUS, "") \
    STREAMED(StreamEndCapture, STATUS, "") \
    BOTH(EventCreate, STATUS, "") \
    BOTH(EventCreateWithFlags, STATUS, "") \
    BOTH(EventDestroy, STATUS, "") \
    STREAMED(EventRecord, STATUS, "") \
    BOTH(EventSynchronize, STATUS, "") \
    BOTH(EventQuery, STATUS, "") \
    BOTH(EventElapsedTime, STATUS, "") \
    BOTH(GraphInstantiate, STATUS, "") \
    STREAMED(GraphLaunch, STATUS, "")
// clang-format on
