/* calls.h: the calls of HIP, and of CUDA's runtime and driver, that gpu-api sees, in one table.
 *
 * BOTH(STEM, RULE, ROLES) stands for hipSTEM and cudaSTEM. STREAMED is the same, with the names
 * that a build with per-thread default streams calls. ONE has a whole name. SYNC and ASYNC have a
 * whole name too, and add the one that ends in _ptds or _ptsz. RULE is an RkGpuRule. ROLES has a
 * letter for each argument:
 *
 *   o  where the new pointer is put    d  the destination, or the block    s  the source
 *   n  bytes; of a row, if there is h  h  rows                             k  the direction
 *   m  like n, in units of 2 bytes     M  like n, in units of 4 bytes      P  where a pitch is put
 *   D  the destination's pitch         S  the source's pitch               .  of no interest
 *
 * A last digit gives the direction of a copy that has no argument for it. For LOOK_UP, s is the
 * name and v the version of CUDA. The rules for structs need no roles.
 *
 * Every call returns a status, and takes at most RK_GPU_MAX_WORDS words and no floating point. */
#pragma once

// clang-format off
#define RK_GPU_ALLOCATORS(BOTH, STREAMED, ONE, SYNC, ASYNC) \
    BOTH(Malloc, ALLOCATE, "on") \
    BOTH(MallocPitch, ALLOCATE, "oPnh") \
    BOTH(Malloc3D, ALLOCATE_3D, "") \
    ONE(hipExtMallocWithFlags, ALLOCATE, "on") \
    ONE(hipMemAllocPitch, ALLOCATE, "oPnh") \
    ONE(cuMemAlloc_v2, ALLOCATE, "on") \
    ONE(cuMemAllocPitch_v2, ALLOCATE, "oPnh") \
    STREAMED(MallocAsync, ALLOCATE_IN_POOL, "on") \
    STREAMED(MallocFromPoolAsync, ALLOCATE_IN_POOL, "on") \
    ASYNC(cuMemAllocAsync, ALLOCATE_IN_POOL, "on") \
    ASYNC(cuMemAllocFromPoolAsync, ALLOCATE_IN_POOL, "on") \
    BOTH(MallocManaged, SHARE, "on") \
    BOTH(MallocHost, SHARE, "on") \
    BOTH(HostAlloc, SHARE, "on") \
    ONE(hipHostMalloc, SHARE, "on") \
    ONE(hipMemAllocHost, SHARE, "on") \
    ONE(cuMemAllocManaged, SHARE, "on") \
    ONE(cuMemAllocHost_v2, SHARE, "on") \
    ONE(cuMemHostAlloc, SHARE, "on") \
    BOTH(IpcOpenMemHandle, IMPORT, "o") \
    BOTH(MemPoolImportPointer, IMPORT, "o") \
    BOTH(ExternalMemoryGetMappedBuffer, IMPORT, "o") \
    ONE(cuIpcOpenMemHandle, IMPORT, "o") \
    ONE(cuIpcOpenMemHandle_v2, IMPORT, "o") \
    ONE(cuMemPoolImportPointer, IMPORT, "o") \
    ONE(cuExternalMemoryGetMappedBuffer, IMPORT, "o") \
    BOTH(Free, FREE, "d") \
    STREAMED(FreeAsync, FREE, "d") \
    BOTH(FreeHost, FREE, "d") \
    BOTH(IpcCloseMemHandle, FREE, "d") \
    ONE(hipHostFree, FREE, "d") \
    ONE(cuMemFree_v2, FREE, "d") \
    ASYNC(cuMemFreeAsync, FREE, "d") \
    ONE(cuMemFreeHost, FREE, "d") \
    ONE(cuIpcCloseMemHandle, FREE, "d") \
    BOTH(HostRegister, REGISTER, "dn") \
    ONE(cuMemHostRegister_v2, REGISTER, "dn") \
    BOTH(HostUnregister, UNREGISTER, "d") \
    ONE(cuMemHostUnregister, UNREGISTER, "d") \
    BOTH(GraphAddMemFreeNode, FREE_LATER, "....d") \
    ONE(cuGraphAddMemFreeNode, FREE_LATER, "....d") \
    ONE(hipMemMap, MAP, "dn") \
    ONE(cuMemMap, MAP, "dn") \
    ONE(hipMemUnmap, UNMAP, "dn") \
    ONE(cuMemUnmap, UNMAP, "dn") \
    BOTH(MallocArray, CREATE_ARRAY, "o") \
    BOTH(Malloc3DArray, CREATE_ARRAY, "o") \
    BOTH(MallocMipmappedArray, CREATE_ARRAY, "o") \
    ONE(hipArrayCreate, CREATE_ARRAY, "o") \
    ONE(hipArray3DCreate, CREATE_ARRAY, "o") \
    ONE(hipMipmappedArrayCreate, CREATE_ARRAY, "o") \
    ONE(cuArrayCreate_v2, CREATE_ARRAY, "o") \
    ONE(cuArray3DCreate_v2, CREATE_ARRAY, "o") \
    ONE(cuMipmappedArrayCreate, CREATE_ARRAY, "o") \
    BOTH(FreeArray, DESTROY_ARRAY, "d") \
    BOTH(FreeMipmappedArray, DESTROY_ARRAY, "d") \
    ONE(hipArrayDestroy, DESTROY_ARRAY, "d") \
    ONE(hipMipmappedArrayDestroy, DESTROY_ARRAY, "d") \
    ONE(cuArrayDestroy, DESTROY_ARRAY, "d") \
    ONE(cuMipmappedArrayDestroy, DESTROY_ARRAY, "d") \
    BOTH(DeviceReset, RESET, "") \
    ONE(cudaThreadExit, RESET, "") \
    ONE(cuCtxDestroy_v2, RESET, "") \
    ONE(cuDevicePrimaryCtxReset_v2, RESET, "")

#define RK_GPU_COPIES(BOTH, STREAMED, ONE, SYNC, ASYNC) \
    STREAMED(Memcpy, COPY, "dsnk") \
    STREAMED(MemcpyAsync, COPY, "dsnk") \
    ONE(hipMemcpyWithStream, COPY, "dsnk") \
    STREAMED(Memcpy2D, COPY, "dDsSnhk") \
    STREAMED(Memcpy2DAsync, COPY, "dDsSnhk") \
    STREAMED(Memcpy3D, COPY_3D, "") \
    STREAMED(Memcpy3DAsync, COPY_3D, "") \
    BOTH(MemcpyPeer, COPY, "d.s.n3") \
    BOTH(MemcpyPeerAsync, COPY, "d.s.n3") \
    STREAMED(MemcpyToSymbol, COPY, ".sn.k") \
    STREAMED(MemcpyToSymbolAsync, COPY, ".sn.k") \
    STREAMED(MemcpyFromSymbol, COPY, "d.n.k") \
    STREAMED(MemcpyFromSymbolAsync, COPY, "d.n.k") \
    STREAMED(MemcpyToArray, COPY, "...snk") \
    STREAMED(MemcpyFromArray, COPY, "d...nk") \
    STREAMED(Memcpy2DToArray, COPY, "...sSnhk") \
    STREAMED(Memcpy2DToArrayAsync, COPY, "...sSnhk") \
    STREAMED(Memcpy2DFromArray, COPY, "dD...nhk") \
    STREAMED(Memcpy2DFromArrayAsync, COPY, "dD...nhk") \
    ONE(hipMemcpyHtoD, COPY, "dsn1") \
    ONE(hipMemcpyHtoDAsync, COPY, "dsn1") \
    ONE(hipMemcpyDtoH, COPY, "dsn2") \
    ONE(hipMemcpyDtoHAsync, COPY, "dsn2") \
    ONE(hipMemcpyDtoD, COPY, "dsn3") \
    ONE(hipMemcpyDtoDAsync, COPY, "dsn3") \
    SYNC(cuMemcpy, COPY, "dsn4") \
    ASYNC(cuMemcpyAsync, COPY, "dsn4") \
    SYNC(cuMemcpyHtoD_v2, COPY, "dsn1") \
    ASYNC(cuMemcpyHtoDAsync_v2, COPY, "dsn1") \
    SYNC(cuMemcpyDtoH_v2, COPY, "dsn2") \
    ASYNC(cuMemcpyDtoHAsync_v2, COPY, "dsn2") \
    SYNC(cuMemcpyDtoD_v2, COPY, "dsn3") \
    ASYNC(cuMemcpyDtoDAsync_v2, COPY, "dsn3") \
    SYNC(cuMemcpyPeer, COPY, "d.s.n3") \
    ASYNC(cuMemcpyPeerAsync, COPY, "d.s.n3") \
    SYNC(cuMemcpyHtoA_v2, COPY, "..sn1") \
    SYNC(cuMemcpyAtoH_v2, COPY, "d..n2") \
    SYNC(cuMemcpy2D_v2, DRIVER_COPY_2D, "") \
    SYNC(cuMemcpy2DUnaligned_v2, DRIVER_COPY_2D, "") \
    ASYNC(cuMemcpy2DAsync_v2, DRIVER_COPY_2D, "") \
    SYNC(cuMemcpy3D_v2, DRIVER_COPY_3D, "") \
    ASYNC(cuMemcpy3DAsync_v2, DRIVER_COPY_3D, "") \
    STREAMED(Memset, FILL, "d.n") \
    STREAMED(MemsetAsync, FILL, "d.n") \
    STREAMED(Memset2D, FILL, "dD.nh") \
    STREAMED(Memset2DAsync, FILL, "dD.nh") \
    STREAMED(Memset3D, FILL_3D, "") \
    STREAMED(Memset3DAsync, FILL_3D, "") \
    ONE(hipMemsetD8, FILL, "d.n") \
    ONE(hipMemsetD8Async, FILL, "d.n") \
    ONE(hipMemsetD16, FILL, "d.m") \
    ONE(hipMemsetD16Async, FILL, "d.m") \
    ONE(hipMemsetD32, FILL, "d.M") \
    ONE(hipMemsetD32Async, FILL, "d.M") \
    SYNC(cuMemsetD8_v2, FILL, "d.n") \
    ASYNC(cuMemsetD8Async, FILL, "d.n") \
    SYNC(cuMemsetD16_v2, FILL, "d.m") \
    ASYNC(cuMemsetD16Async, FILL, "d.m") \
    SYNC(cuMemsetD32_v2, FILL, "d.M") \
    ASYNC(cuMemsetD32Async, FILL, "d.M") \
    SYNC(cuMemsetD2D8_v2, FILL, "dD.nh") \
    SYNC(cuMemsetD2D16_v2, FILL, "dD.mh") \
    SYNC(cuMemsetD2D32_v2, FILL, "dD.Mh")

#define RK_GPU_OTHER_CALLS(BOTH, STREAMED, ONE, SYNC, ASYNC) \
    ONE(cuGetProcAddress, LOOK_UP, "sov") \
    ONE(cuGetProcAddress_v2, LOOK_UP, "sov") \
    ONE(hipGetProcAddress, LOOK_UP, "so") \
    ASYNC(cudaGetDriverEntryPoint, LOOK_UP, "so") \
    ASYNC(cudaGetDriverEntryPointByVersion, LOOK_UP, "sov") \
    BOTH(PointerGetAttributes, PROBE, "") \
    BOTH(HostGetFlags, PROBE, "") \
    STREAMED(Memcpy3DPeer, STATUS, "") \
    STREAMED(Memcpy3DPeerAsync, STATUS, "") \
    ASYNC(cudaMemcpyBatchAsync, STATUS, "") \
    STREAMED(MemPrefetchAsync, STATUS, "") \
    ASYNC(cudaMemPrefetchAsync_v2, STATUS, "") \
    BOTH(MemAdvise, STATUS, "") \
    BOTH(MemAdvise_v2, STATUS, "") \
    BOTH(MemGetInfo, STATUS, "") \
    BOTH(MemPoolCreate, STATUS, "") \
    BOTH(MemPoolDestroy, STATUS, "") \
    BOTH(MemPoolSetAccess, STATUS, "") \
    BOTH(MemPoolSetAttribute, STATUS, "") \
    BOTH(MemPoolTrimTo, STATUS, "") \
    ONE(hipMemAddressReserve, STATUS, "") \
    ONE(hipMemAddressFree, STATUS, "") \
    ONE(hipMemCreate, STATUS, "") \
    ONE(hipMemRelease, STATUS, "") \
    ONE(hipMemSetAccess, STATUS, "") \
    ONE(cuMemAddressReserve, STATUS, "") \
    ONE(cuMemAddressFree, STATUS, "") \
    ONE(cuMemCreate, STATUS, "") \
    ONE(cuMemRelease, STATUS, "") \
    ONE(cuMemSetAccess, STATUS, "") \
    BOTH(HostGetDevicePointer, STATUS, "") \
    BOTH(GetSymbolAddress, STATUS, "") \
    BOTH(IpcGetMemHandle, STATUS, "") \
    ONE(cuIpcGetMemHandle, STATUS, "") \
    BOTH(CreateTextureObject, STATUS, "") \
    BOTH(CreateSurfaceObject, STATUS, "") \
    STREAMED(LaunchKernel, STATUS, "") \
    STREAMED(LaunchCooperativeKernel, STATUS, "") \
    STREAMED(LaunchHostFunc, STATUS, "") \
    ONE(__hipPushCallConfiguration, STATUS, "") \
    ASYNC(__cudaLaunchKernel, STATUS, "") \
    ASYNC(cudaLaunchKernelExC, STATUS, "") \
    ASYNC(cuLaunchKernel, STATUS, "") \
    ASYNC(cuLaunchKernelEx, STATUS, "") \
    ASYNC(cuLaunchCooperativeKernel, STATUS, "") \
    ONE(hipModuleLaunchKernel, STATUS, "") \
    ONE(hipModuleLoad, STATUS, "") \
    ONE(hipModuleGetFunction, STATUS, "") \
    ONE(cuModuleLoad, STATUS, "") \
    ONE(cuModuleGetFunction, STATUS, "") \
    BOTH(FuncSetAttribute, STATUS, "") \
    ONE(hipInit, STATUS, "") \
    ONE(cuInit, STATUS, "") \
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
    BOTH(DeviceDisablePeerAccess, STATUS, "") \
    ONE(cuCtxEnablePeerAccess, STATUS, "") \
    BOTH(DeviceSynchronize, STATUS, "") \
    ONE(cuCtxSynchronize, STATUS, "") \
    ONE(cuCtxSynchronize_v2, STATUS, "") \
    BOTH(StreamCreate, STATUS, "") \
    BOTH(StreamCreateWithFlags, STATUS, "") \
    BOTH(StreamCreateWithPriority, STATUS, "") \
    BOTH(StreamDestroy, STATUS, "") \
    STREAMED(StreamSynchronize, STATUS, "") \
    ASYNC(cuStreamSynchronize, STATUS, "") \
    STREAMED(StreamQuery, STATUS, "") \
    STREAMED(StreamWaitEvent, STATUS, "") \
    STREAMED(StreamAddCallback, STATUS, "") \
    STREAMED(StreamAttachMemAsync, STATUS, "") \
    STREAMED(StreamBeginCapture, STATUS, "") \
    STREAMED(StreamEndCapture, STATUS, "") \
    BOTH(EventCreate, STATUS, "") \
    BOTH(EventCreateWithFlags, STATUS, "") \
    BOTH(EventDestroy, STATUS, "") \
    STREAMED(EventRecord, STATUS, "") \
    STREAMED(EventRecordWithFlags, STATUS, "") \
    BOTH(EventSynchronize, STATUS, "") \
    ONE(cuEventSynchronize, STATUS, "") \
    BOTH(EventQuery, STATUS, "") \
    BOTH(EventElapsedTime, STATUS, "") \
    ONE(cudaEventElapsedTime_v2, STATUS, "") \
    BOTH(GraphInstantiate, STATUS, "") \
    BOTH(GraphInstantiateWithFlags, STATUS, "") \
    STREAMED(GraphLaunch, STATUS, "")

/* The table, for a file that defines ONE. */
#define RK_GPU_BOTH(stem, ...) ONE(hip##stem, __VA_ARGS__) ONE(cuda##stem, __VA_ARGS__)
#define RK_GPU_SYNC(name, ...) ONE(name, __VA_ARGS__) ONE(name##_ptds, __VA_ARGS__)
#define RK_GPU_ASYNC(name, ...) ONE(name, __VA_ARGS__) ONE(name##_ptsz, __VA_ARGS__)
#define RK_GPU_STREAMED(stem, ...) \
    RK_GPU_BOTH(stem, __VA_ARGS__) \
    ONE(hip##stem##_spt, __VA_ARGS__) \
    ONE(cuda##stem##_ptds, __VA_ARGS__) \
    ONE(cuda##stem##_ptsz, __VA_ARGS__)
#define RK_GPU_PART(PART) PART(RK_GPU_BOTH, RK_GPU_STREAMED, ONE, RK_GPU_SYNC, RK_GPU_ASYNC)
#define RK_GPU_CALLS \
    RK_GPU_PART(RK_GPU_ALLOCATORS) RK_GPU_PART(RK_GPU_COPIES) RK_GPU_PART(RK_GPU_OTHER_CALLS)
// clang-format on
