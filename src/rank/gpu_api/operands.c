#include "rank/gpu_api/operands.h"

#include <string.h>

enum {
    // The bits of a direction, which both vendors number alike.
    TO_DEVICE = 1,
    FROM_DEVICE = 2,
    N_DIRECTIONS = 4,

    // CUmemorytype
    DRIVER_HOST = 1,
    DRIVER_DEVICE = 2,
    DRIVER_ARRAY = 3,
};

// cudaExtent and cudaPos. x counts bytes.
typedef struct {
    size_t x, y, z;
} Triple;

// cudaPitchedPtr
typedef struct {
    uintptr_t address;
    size_t pitch, width, height;
} Pitched;

// A side of cudaMemcpy3DParms.
typedef struct {
    void *array;
    Triple position;
    Pitched memory;
} Side3d;

typedef struct {
    Side3d from, to;
    Triple extent;
    unsigned direction;
} Copy3d;

// A side of CUDA_MEMCPY2D, and one of CUDA_MEMCPY3D.
typedef struct {
    unsigned type;
    uintptr_t on_host, on_device, array;
} DriverMemory;

typedef struct {
    size_t x, y;
    DriverMemory memory;
    size_t pitch;
} DriverSide2d;

typedef struct {
    Triple position;
    size_t level;
    DriverMemory memory;
    void *reserved;
    size_t pitch, height;
} DriverSide3d;

typedef struct {
    DriverSide2d from, to;
    size_t width, height;
} DriverCopy2d;

typedef struct {
    DriverSide3d from, to;
    Triple extent;
} DriverCopy3d;

// Returns a * b + c, or the largest number if that overflows.
static uintptr_t multiply_add(uintptr_t a, uintptr_t b, uintptr_t c)
{
    return __builtin_mul_overflow(a, b, &a) || __builtin_add_overflow(a, c, &a) ? UINTPTR_MAX : a;
}

static RkOperand measure(Pitched memory, Triple position, Triple extent, RkStatedPlace place)
{
    uintptr_t last_row =
        multiply_add(position.z + extent.z - 1, memory.height, position.y + extent.y - 1);
    uintptr_t bytes = multiply_add(last_row, memory.pitch, multiply_add(1, position.x, extent.x));
    return (RkOperand){memory.address, extent.x && extent.y && extent.z ? bytes : 0,
                       last_row || position.x, place};
}

static RkStatedPlace place_by_direction(unsigned direction, unsigned bit)
{
    return direction >= N_DIRECTIONS ? RK_STATED_NOTHING
           : direction & bit         ? RK_STATED_DEVICE
                                     : RK_STATED_HOST;
}

static RkTransfer read_roles(const RkGpuCall *call)
{
    const char *roles = call->function->roles;
    unsigned direction = call->function->rule == RK_GPU_FILL
                             ? TO_DEVICE
                             : rk_gpu_call_argument(call, 'k', roles[strlen(roles) - 1] - '0');
    uintptr_t width = rk_gpu_call_argument(call, 'n', 0) |
                      multiply_add(rk_gpu_call_argument(call, 'm', 0), 2, 0) |
                      multiply_add(rk_gpu_call_argument(call, 'M', 0), 4, 0);
    Triple extent = {width, rk_gpu_call_argument(call, 'h', 1), 1};
    Pitched to = {rk_gpu_call_argument(call, 'd', 0), rk_gpu_call_argument(call, 'D', 0)};
    Pitched from = {rk_gpu_call_argument(call, 's', 0), rk_gpu_call_argument(call, 'S', 0)};
    return (RkTransfer){
        measure(to, (Triple){0}, extent, place_by_direction(direction, TO_DEVICE)),
        measure(from, (Triple){0}, extent, place_by_direction(direction, FROM_DEVICE))};
}

// Beside an array the width counts its elements, so more bytes may be touched than this says.
static RkOperand read_side_3d(const Copy3d *copy, const Side3d *side, unsigned bit)
{
    return measure(side->array ? (Pitched){0} : side->memory, side->position, copy->extent,
                   place_by_direction(copy->direction, bit));
}

static RkOperand read_driver_side(const DriverSide3d *side, Triple extent)
{
    unsigned type = side->memory.type;
    uintptr_t address = type == DRIVER_HOST    ? side->memory.on_host
                        : type == DRIVER_ARRAY ? 0
                                               : side->memory.on_device;
    return measure((Pitched){address, side->pitch, 0, side->height}, side->position, extent,
                   type == DRIVER_HOST                             ? RK_STATED_HOST
                   : type == DRIVER_DEVICE || type == DRIVER_ARRAY ? RK_STATED_DEVICE
                                                                   : RK_STATED_NOTHING);
}

static RkOperand read_driver_side_2d(const DriverCopy2d *copy, const DriverSide2d *side)
{
    return read_driver_side(
        &(DriverSide3d){{side->x, side->y}, .memory = side->memory, .pitch = side->pitch},
        (Triple){copy->width, copy->height, 1});
}

// Copies a large struct that is passed by value. AArch64 passes its address as the argument @index.
// x86-64 puts it on the stack, behind @words_before of other such structs.
static void read_struct(const RkGpuCall *call, size_t index, size_t words_before, void *copy,
                        size_t size)
{
#ifdef __x86_64__
    (void)index;
    memcpy(copy, call->words + RK_GPU_REGISTER_WORDS + words_before, size);
#else
    (void)words_before;
    memcpy(copy, (const void *)call->words[index], size);
#endif
}

static RkTransfer read_fill_3d(const RkGpuCall *call)
{
    Pitched memory;
    Triple extent;
    read_struct(call, 0, 0, &memory, sizeof memory);
    read_struct(call, 2, sizeof memory / sizeof(uintptr_t), &extent, sizeof extent);
    return (RkTransfer){measure(memory, (Triple){0}, extent, RK_STATED_DEVICE)};
}

RkTransfer rk_operands_of_transfer(const RkGpuCall *call)
{
    RkGpuRule rule = call->function->rule;
    const void *parameters = (const void *)call->words[0];
    if (rule == RK_GPU_COPY_3D && parameters) {
        const Copy3d *copy = parameters;
        return (RkTransfer){read_side_3d(copy, &copy->to, TO_DEVICE),
                            read_side_3d(copy, &copy->from, FROM_DEVICE)};
    }
    if (rule == RK_GPU_DRIVER_COPY_2D && parameters) {
        const DriverCopy2d *copy = parameters;
        return (RkTransfer){read_driver_side_2d(copy, &copy->to),
                            read_driver_side_2d(copy, &copy->from)};
    }
    if (rule == RK_GPU_DRIVER_COPY_3D && parameters) {
        const DriverCopy3d *copy = parameters;
        return (RkTransfer){read_driver_side(&copy->to, copy->extent),
                            read_driver_side(&copy->from, copy->extent)};
    }
    return rule == RK_GPU_FILL_3D                       ? read_fill_3d(call)
           : rule == RK_GPU_COPY || rule == RK_GPU_FILL ? read_roles(call)
                                                        : (RkTransfer){0};
}

RkOperand rk_operands_of_allocation(const RkGpuCall *call)
{
    if (call->function->rule == RK_GPU_ALLOCATE_3D) {
        const Pitched *memory = (const Pitched *)call->words[0];
        Triple extent;
        read_struct(call, 1, 0, &extent, sizeof extent);
        return memory ? (RkOperand){memory->address, memory->pitch * extent.y * extent.z}
                      : (RkOperand){0};
    }
    const uintptr_t *out = (const uintptr_t *)rk_gpu_call_argument(call, 'o', 0);
    const uintptr_t *pitch = (const uintptr_t *)rk_gpu_call_argument(call, 'P', 0);
    return (RkOperand){out ? *out : rk_gpu_call_argument(call, 'd', 0),
                       (pitch ? *pitch : rk_gpu_call_argument(call, 'n', 1)) *
                           rk_gpu_call_argument(call, 'h', 1)};
}
