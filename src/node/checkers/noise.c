#include "node/checkers/noise.h"

#include "common/base/hung_files.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>
#include <unistd.h>

// What these allocate is the caller's to free.
static const char constructors[] =
    "MPI_Alloc_mem MPI_Op_create MPI_Info_create MPI_Info_dup MPI_Type_contiguous MPI_Type_vector "
    "MPI_Type_indexed MPI_Type_dup MPI_Type_create_struct MPI_Type_create_subarray "
    "MPI_Type_create_resized MPI_Type_create_darray MPI_Type_create_h* "
    "MPI_Type_create_indexed_block";

// These keep the GPU's memory in pools until the process ends. So do Python's packages, except
// those that only pass a call on.
static const char pools[] = "libc10_* libtorch_* libtensorflow_* xla_*";
static const char foreign_calls[] = "libffi* _ctypes.* _cffi_backend.*";

typedef struct {
    RkDefectClass class;
    RkOwner own;       // Of the defect's own stack.
    RkOwner origin;    // Of where an undefined value came from.
    RkOwner block;     // Of where the memory was allocated.
    bool housekeeping; // On this side or, in a race, on the other.
    // MPI allocated the memory for itself, as it started or ended, or in a thread of its own.
    bool is_own_block;
    bool touches_users; // The user's code made the memory, the value or the other access, or took a
                        // lock.
} Evidence;

static RkOwner owner_of(const RkOwnership *ownership)
{
    return rk_text_matches(ownership->mpi_call, constructors) ? RK_OWNER_USER : ownership->owner;
}

static Evidence weigh(const RkDefect *defect, const RkOwnership *owners)
{
    bool is_leak = defect->class == RK_DEFECT_LEAK;
    Evidence evidence = {defect->class, is_leak ? owner_of(owners) : owners->owner,
                         .housekeeping = owners->is_housekeeping};
    for (size_t i = 1; i < defect->stacks->len; i++) {
        const RkLogStack *stack = defect->stacks->pdata[i];
        const char *role = owners[i].place ? stack->role : NULL;
        RkOwner owner = owner_of(&owners[i]);
        // Who started a thread says nothing of who took its locks.
        bool is_relevant =
            role || (defect->class == RK_DEFECT_LOCKING && !strstr(stack->label, " created by "));
        evidence.touches_users |= is_relevant && owner == RK_OWNER_USER;
        if (rk_text_matches(role, "origin")) {
            evidence.origin = owner;
        } else if (rk_text_matches(role, "allocated")) {
            evidence.block = owner;
            evidence.is_own_block = owners[i].is_housekeeping;
        } else if (rk_text_matches(role, "access")) {
            evidence.housekeeping |= owners[i].is_housekeeping;
        }
    }
    return evidence;
}

// A defect inside MPI is not noise for that reason alone, since a bad buffer of the user's also
// shows there.
static bool is_mpis(const Evidence *evidence)
{
    bool is_inside = evidence->own == RK_OWNER_MPI;
    if (evidence->class == RK_DEFECT_UNDEFINED && evidence->origin != RK_OWNER_NONE) {
        return is_inside && evidence->origin == RK_OWNER_MPI;
    }
    if (!is_inside || evidence->touches_users || evidence->block == RK_OWNER_PYTHON) {
        return false;
    }
    // A program that has damaged the heap, or passed a wild pointer, often fails in MPI_Finalize.
    if (evidence->class == RK_DEFECT_ACCESS) {
        return evidence->housekeeping && evidence->is_own_block;
    }
    return evidence->class == RK_DEFECT_LEAK || evidence->class == RK_DEFECT_LOCKING ||
           evidence->class == RK_DEFECT_PROBE || evidence->housekeeping ||
           (evidence->class == RK_DEFECT_RACE && evidence->block == RK_OWNER_MPI);
}

// CPython does not free everything when it exits, and 3.11 multiplies an unset digit by zero.
static bool is_pythons(const Evidence *evidence)
{
    return evidence->own == RK_OWNER_PYTHON &&
           (evidence->class == RK_DEFECT_LEAK ||
            (evidence->class == RK_DEFECT_UNDEFINED && evidence->origin == RK_OWNER_PYTHON));
}

static bool is_in(const RkLogStack *stack, size_t depth, const char *modules)
{
    const char *module =
        depth < stack->frames->len ? rk_frames_at(stack->frames, depth)->module : NULL;
    return module && rk_text_matches(rk_text_basename(module), modules);
}

// NCCL calls no code of the user's, so any defect inside it is NCCL's own.
static bool is_nccls(const RkDefect *defect)
{
    const RkLogStack *stack = defect->stacks->pdata[0];
    for (size_t i = 0; defect->class == RK_DEFECT_PROBE && i < stack->frames->len; i++) {
        if (is_in(stack, i, "libnccl.*")) {
            return true;
        }
    }
    return false;
}

// A pool's block is allocated for one request of the user's, and then serves many others.
static bool is_pooled(const RkDefect *defect)
{
    const RkLogStack *stack = defect->stacks->pdata[0];
    for (size_t i = 0;
         defect->is_of_gpu && defect->class == RK_DEFECT_LEAK && i < stack->frames->len; i++) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        if (rk_frame_is_python(frame)) {
            return rk_frame_is_python_library(frame);
        }
        if (is_in(stack, i, pools)) {
            return true;
        }
        if (frame->file && (rk_path_hangs(frame->file) || access(frame->file, F_OK) == 0)) {
            return false;
        }
        if (rk_path_is_in_python_package(frame->module) && !is_in(stack, i, foreign_calls) &&
            !strstr(frame->module, "/cuda/bindings/")) {
            return true;
        }
    }
    return false;
}

// glibc 2.36 compares its copy of a path with "$ORIGIN" a word at a time, and so reads past its
// end. Valgrind 3.19 does not replace that strncmp.
static bool is_loaders(const RkDefect *defect)
{
    RkLogStack **stacks = (RkLogStack **)defect->stacks->pdata;
    return g_str_equal(defect->kind, "InvalidRead") && defect->stacks->len == 2 &&
           rk_text_matches(stacks[1]->role, "allocated") && is_in(stacks[0], 0, "ld-linux*") &&
           is_in(stacks[1], 1, "ld-linux*");
}

static bool is_intercepted(const RkFrame *frame)
{
    return rk_text_matches(frame->function,
                           "__interceptor_* ___interceptor_* __tsan_* memcpy memset memcmp memmove "
                           "malloc calloc realloc free memalign aligned_alloc "
                           "posix_memalign pthread_*");
}

// Returns the name of the module that has called the intercepted function in which @stack ends; or
// NULL. That function has several frames if the checker has debug information.
static const char *find_caller(const RkLogStack *stack)
{
    size_t depth = 0;
    while (depth < stack->frames->len && (is_intercepted(rk_frames_at(stack->frames, depth)) ||
                                          is_in(stack, depth, "vgpreload_*"))) {
        depth++;
    }
    const char *module =
        depth > 0 && depth < stack->frames->len ? rk_frames_at(stack->frames, depth)->module : NULL;
    return module ? rk_text_basename(module) : NULL;
}

// The sanitizer sees only the runtime's calls of memcpy(), free() and the like, on its own memory.
static bool is_openmps(const RkDefect *defect)
{
    for (size_t i = 0; g_str_equal(defect->tool, "tsan") && defect->class == RK_DEFECT_RACE &&
                       i < defect->stacks->len;
         i++) {
        const RkLogStack *stack = defect->stacks->pdata[i];
        const char *caller = find_caller(stack);
        if ((i == 0 || rk_text_matches(stack->role, "access")) && caller &&
            rk_module_is_openmp(caller)) {
            return true;
        }
    }
    return false;
}

// libgfortran takes the lock of its table of units and that of a unit in either order, so a program
// that opens a file would have a finding.
static bool is_fortrans(const RkDefect *defect)
{
    bool is_its_order = rk_text_matches(defect->kind, "lock-order-inversion LockOrder");
    for (size_t i = 0; is_its_order && i < defect->stacks->len; i++) {
        const RkLogStack *stack = defect->stacks->pdata[i];
        is_its_order = (i > 0 && strstr(stack->label, " created by ")) ||
                       rk_text_matches(find_caller(stack), "libgfortran*");
    }
    return is_its_order;
}

const char *rk_noise_source(const RkDefect *defect, const RkOwnership *owners)
{
    // That checker judges the program's calls, and not what MPI does in them.
    if (g_str_equal(defect->tool, "mpi")) {
        return NULL;
    }
    if (defect->class == RK_DEFECT_AFTERMATH) {
        return "aftermath";
    }
    if (defect->class == RK_DEFECT_MEANT) {
        return "meant";
    }
    if (is_nccls(defect)) {
        return "NCCL";
    }
    if (is_openmps(defect)) {
        return "OpenMP";
    }
    if (is_fortrans(defect)) {
        return "Fortran";
    }
    if (is_loaders(defect)) {
        return "loader";
    }
    Evidence evidence = weigh(defect, owners);
    return is_mpis(&evidence)      ? "MPI"
           : is_pooled(defect)     ? "pool"
           : is_pythons(&evidence) ? "Python"
                                   : NULL;
}
