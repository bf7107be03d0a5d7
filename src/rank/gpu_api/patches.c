#include "rank/gpu_api/patches.h"

#include "common/rank_interface/gpu_patch_plan.h"
#include "common/rank_interface/link.h"
#include "rank/gpu_api/intercept.h"
#include "rank/gpu_api/journal.h"
#include "rank/gpu_api/planner.h"

#include <stdio.h>
#include <string.h>

enum {
    ARENA_STEP_BYTES = 1 << 20,
    MAX_ARENA_STEPS = 1024,

    // After the table's functions, the plan has two that are only looked up.
    CUDA_NAMER = RK_GPU_N_FUNCTIONS,
    HIP_NAMER,
    N_SOUGHT,
};

_Static_assert((int)N_SOUGHT <= RK_GPU_MAX_PLANNED, "the plan has no room for the table");

static char *planner;

#ifdef __x86_64__
// A patched function jumps here with its RkHook in rax. All other registers are kept, and the stack
// is aligned: a compiler that sees both the caller and the function need not follow the ABI.
void rk_patches_enter(void);
__asm__(".pushsection .text\n"
        ".globl rk_patches_enter\n"
        ".hidden rk_patches_enter\n"
        ".type rk_patches_enter, @function\n"
        "rk_patches_enter:\n"
        ".cfi_startproc\n"
        "endbr64\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        ".irp r, r11, r10, r9, r8, rcx, rdx, rsi, rdi; push %\\r; .endr\n"
        "mov %rax, %rdi\n"
        "mov %rsp, %rsi\n"
        "lea 8(%rbp), %rdx\n"
        "sub $256, %rsp\n"
        "and $-16, %rsp\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movaps %xmm\\n, 16*\\n(%rsp); .endr\n"
        "call rk_intercept_enter\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; movaps 16*\\n(%rsp), %xmm\\n; .endr\n"
        "lea -64(%rbp), %rsp\n"
        ".irp r, rdi, rsi, rdx, rcx, r8, r9, r10, r11; pop %\\r; .endr\n"
        "pop %rbp\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size rk_patches_enter, . - rk_patches_enter\n"
        ".popsection");
#define HANDLER ((uintptr_t)rk_patches_enter)
#else
#define HANDLER 0 // The planner makes no patches for this processor.
#endif

void rk_patches_prepare(void)
{
    const char *path = planner ? NULL : getenv(RK_LINK_PROGRAM_VARIABLE);
    planner = path ? strdup(path) : planner;
}

static uintptr_t map_at(uintptr_t address)
{
    void *mapped = mmap((void *)address, RK_GPU_ARENA_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped != MAP_FAILED && (uintptr_t)mapped != address) {
        munmap(mapped, RK_GPU_ARENA_BYTES);
    }
    return (uintptr_t)mapped == address ? address : 0;
}

// A jump reaches 2 GiB. Below the module comes first, since the heap grows above the program.
static uintptr_t map_arena(const RkModule *module)
{
    uintptr_t arena = 0, low = module->start / ARENA_STEP_BYTES,
              high = module->end / ARENA_STEP_BYTES;
    for (uintptr_t step = 1; !arena && step < low && step <= MAX_ARENA_STEPS; step++) {
        arena = map_at((low - step) * ARENA_STEP_BYTES);
    }
    for (uintptr_t step = 1; !arena && step <= MAX_ARENA_STEPS; step++) {
        arena = map_at((high + step) * ARENA_STEP_BYTES);
    }
    return arena;
}

static void write_request(RkGpuPatchPlan *plan, const RkModule *module,
                          const RkStaticRuntime *runtime)
{
    // A library that was loaded from memory has no other name than its descriptor.
    static const char self[] = "/proc/self/";
    if (strncmp(module->path, self, strlen(self)) == 0) {
        snprintf(plan->path, sizeof plan->path, "/proc/%d/%s", getpid(),
                 module->path + strlen(self));
    } else {
        snprintf(plan->path, sizeof plan->path, "%s", module->path);
    }
    plan->bias = module->bias;
    plan->arena = runtime->arena;
    plan->handler = HANDLER;
    plan->n_functions = N_SOUGHT;
    for (size_t i = 0; i < RK_GPU_N_FUNCTIONS; i++) {
        snprintf(plan->functions[i].name, sizeof plan->functions->name, "%s",
                 rk_gpu_functions[i].name);
        plan->functions[i].argument = (uintptr_t)&runtime->hooks[i];
    }
    strcpy(plan->functions[CUDA_NAMER].name, "cudaGetErrorName");
    strcpy(plan->functions[HIP_NAMER].name, "hipGetErrorName");
}

static bool matches_memory(const RkGpuPatchPlan *plan, const RkModule *module)
{
    for (const RkGpuCodeEdit *edit = plan->edits; edit < plan->edits + plan->n_edits; edit++) {
        if (edit->address < module->start || edit->address + edit->size > module->end ||
            memcmp((void *)edit->address, edit->original, edit->size) != 0) {
            return false;
        }
    }
    return true;
}

static bool write_edits(const RkGpuPatchPlan *plan)
{
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (const RkGpuCodeEdit *edit = plan->edits; edit < plan->edits + plan->n_edits; edit++) {
        low = edit->address < low ? edit->address : low;
        high = edit->address + edit->size > high ? edit->address + edit->size : high;
    }
    low &= -(uintptr_t)getpagesize();
    memcpy((void *)plan->arena, plan->code, sizeof plan->code);
    // The pages stay executable, since other threads may be running in them.
    if (mprotect((void *)plan->arena, RK_GPU_ARENA_BYTES, PROT_READ | PROT_EXEC) != 0 ||
        mprotect((void *)low, high - low, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
        return false;
    }
    for (const RkGpuCodeEdit *edit = plan->edits; edit < plan->edits + plan->n_edits; edit++) {
        memcpy((void *)edit->address, edit->patched, edit->size);
    }
    mprotect((void *)low, high - low, PROT_READ | PROT_EXEC);
    return true;
}

static void log_gap(const RkModule *module, const char *why)
{
    char reason[1024];
    snprintf(reason, sizeof reason,
             "a GPU runtime that is linked into %s cannot be reached, since %s; link it with "
             "`nvcc -cudart shared`",
             module->path, why);
    rk_journal_add_gap(reason);
}

static void follow_plan(const RkGpuPatchPlan *plan, RkModule *module, RkStaticRuntime *runtime)
{
    module->vendor_start = plan->vendor_start;
    module->vendor_end = plan->vendor_end;
    if (*plan->problem) {
        rk_journal_add_gap(plan->problem);
    }
    for (size_t i = 0; i < RK_GPU_N_FUNCTIONS; i++) {
        runtime->hooks[i] = (RkHook){&rk_gpu_functions[i], (void *)plan->functions[i].target};
    }
    runtime->name_cuda_error = (void *)plan->functions[CUDA_NAMER].target;
    runtime->name_hip_error = (void *)plan->functions[HIP_NAMER].target;
    if (!matches_memory(plan, module)) {
        log_gap(module, "its code is not that of the file");
    } else if (plan->n_edits && !write_edits(plan)) {
        log_gap(module, "this system does not let a process change its code");
    } else if (plan->n_edits) {
        runtime->first_patch = (const uint8_t *)plan->edits->address;
        runtime->first_byte = *runtime->first_patch;
        module->runtime = runtime;
    }
}

void rk_patches_apply(RkModule *module)
{
    RkStaticRuntime *runtime = calloc(1, sizeof *runtime);
    int fd = memfd_create("rankle-gpu-api", MFD_CLOEXEC);
    RkGpuPatchPlan *plan = runtime && ftruncate(fd, sizeof *plan) == 0
                               ? mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                               : MAP_FAILED;
    if (plan == MAP_FAILED) {
        log_gap(module, "memory or descriptors have run out");
    } else {
        runtime->arena = map_arena(module);
        write_request(plan, module, runtime);
        rk_planner_run(planner ? planner : "", fd);
        if (plan->is_answered) {
            follow_plan(plan, module, runtime);
        } else {
            log_gap(module, "`rankle plan-gpu-patches` gave no answer");
        }
        munmap(plan, sizeof *plan);
    }
    close(fd);
    if (runtime && !module->runtime) {
        munmap((void *)runtime->arena, runtime->arena ? RK_GPU_ARENA_BYTES : 0);
        free(runtime);
    }
}

bool rk_patches_hold(const RkModule *module)
{
    return !module->runtime || *module->runtime->first_patch == module->runtime->first_byte;
}

void rk_patches_release(const RkModule *module)
{
    if (module->runtime) {
        munmap((void *)module->runtime->arena, RK_GPU_ARENA_BYTES);
    }
}
