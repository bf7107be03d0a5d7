/* cuda_dump_layout.h: the tables in a dump of NVIDIA's driver, as cudacoredump.h describes them.
 * Plain C, since a library in the rank reads them too. */
#pragma once

#include <elf.h>
#include <stdint.h>

/* The types of sections. Each is a table, and names its parent's section and entry. */
#define RK_CUDA_IMAGE (SHT_LOUSER + 7)
#define RK_CUDA_CALLS (SHT_LOUSER + 8)
#define RK_CUDA_DEVICES (SHT_LOUSER + 9)
#define RK_CUDA_SMS (SHT_LOUSER + 11)
#define RK_CUDA_GRIDS (SHT_LOUSER + 12)
#define RK_CUDA_BLOCKS (SHT_LOUSER + 13)
#define RK_CUDA_WARPS (SHT_LOUSER + 14)
#define RK_CUDA_THREADS (SHT_LOUSER + 15)

typedef struct {
    uint32_t x, y, z;
} RkDim3;

/* Older drivers write fewer of an entry's fields, and later ones add fields at the end. */

typedef struct {
    uint64_t id, context, function, entry, module, parent, parameters;
    uint32_t type, origin, status, registers;
    RkDim3 grid, block;
} RkCudaGridEntry;

typedef struct {
    uint32_t id, unused, exception, has_fault;
    uint64_t fault;
} RkCudaSmEntry;

typedef struct {
    uint64_t grid;
    RkDim3 index;
} RkCudaBlockEntry;

typedef struct {
    uint64_t fault;
    uint32_t id, valid, active, is_broken, has_fault, unused[9], barrier_scope;
} RkCudaWarpEntry;

typedef struct {
    uint64_t address, offset;
    uint32_t lane;
    RkDim3 index;
    uint32_t exception;
} RkCudaThreadEntry;

typedef struct {
    uint64_t offset, address;
    uint32_t level;
} RkCudaCallEntry;
