#include "node/runtimes/frame_roles.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/runtimes/jax_calls.h"
#include "node/runtimes/libraries.h"
#include "node/runtimes/origin.h"
#include "node/runtimes/role_cache.h"
#include "node/runtimes/torch_calls.h"

#include <string.h>

// All tables are rk_text_matches() patterns.
static const char mpi_modules[] =
    "libmpi.* libmpi_* libmpich* libmpifort* libmpicxx* libmpiwrapper* libopen-pal* libopen-rte* "
    "mca_* libmca_* libpmix* libpmi.* libpmi2.* libpals.* librankle-preload.*";

static const char libc_modules[] = "libc.so* libc-2.* libpthread.* libpthread-2.* ld-musl*";

static const char runtime_modules[] =
    "ld-linux* ld-2.* libm.so* libm-2.* libdl.* libdl-2.* "
    "librt.* librt-2.* [vdso] libgcc_s.* libstdc++.* libc++.* libc++abi.* libunwind* "
    "libgfortran* libifcore* libflang* libasan.* libtsan.* "
    "libubsan.* liblsan.* libclang_rt.* libucp.* libuct* libucs* libucm.* libucc.* libfabric.* "
    "libpsm* libibverbs.* librdmacm.* libmlx5* libcxi.* libxpmem.* libhcoll.* "
    "librankle-heap.* librankle-gpu-dumps.* librankle-replay.* librankle-openmp.* "
    "libevent.* libevent-* libevent_core* "
    "libevent_pthreads* libhwloc.*";

static const char gpu_modules[] =
    "libcuda.* libcudart.* libcudart-* libnvidia-* libamdhip64* libhsa-runtime* libomptarget* "
    "libacchost* libaccdevice* libacccuda* libnvomp*";

// CUDA's runtime is linked into the program by default. These count where they have no lines.
static const char gpu_functions[] =
    "cudaDevice* cudaStream* cudaEvent* cudaMem* cudaMalloc* "
    "cudaFree* cudaLaunch* cudaGraph* libcudart_* __cuda* __assertfail";

// Asynchronous calls wait too: for a copy to pageable memory, or for room in a full queue.
static const char gpu_waits[] =
    "cudaDeviceSynchronize cudaDeviceReset cudaStreamSynchronize* cudaEventSynchronize cudaMemcpy* "
    "cudaMemset* cudaMalloc* cudaFree* cudaLaunch* __cudaLaunch* cudaGraphLaunch* cudaEventRecord* "
    "cuCtxSynchronize* cuStreamSynchronize* cuEventSynchronize cuMemcpy* cuMemset* cuMemAlloc* "
    "cuMemFree* cuLaunch* cuGraphLaunch* cuEventRecord* "
    "hipDeviceSynchronize hipStreamSynchronize* hipEventSynchronize hipMemcpy* hipMemset* "
    "hipMalloc* hipFree* hipLaunch* hipModuleLaunch* hipExtLaunch* hipExtModuleLaunch* "
    "hipGraphLaunch* hipEventRecord*";
static const char gpu_drivers[] = "libcuda.* libamdhip64* libhsa-runtime*";

static const char openmp_modules[] = "libgomp.* libgomp-* libomp.* libomp-* libiomp5.*";
static const char python_modules[] = "python python3 python3.* libpython3*";

// For runtimes that are linked into the program.
static const char mpi_internals[] = "MPIR_* MPID* MPII_* MPIC_* ompi_* opal_* orte_* mca_*";
static const char runtime_functions[] = "__libc_* _gfortran_* GOMP_* gomp_* __kmp* __cxa_* "
                                        "__asan* __sanitizer* __interceptor_* std::* __gnu_cxx::*";
static const char startup_functions[] =
    "_start __libc_start_* start_thread clone clone3 __clone __clone3 thread_start";

// The C library's public functions that jump to these, and so leave no frame of their own.
static const struct {
    const char *name, *internals;
} public_names[] = {
    {"pthread_join", "__pthread_clockjoin_ex __pthread_timedjoin_ex"},
    {"system", "do_system"},
    {"sem_wait", "__new_sem_wait_slow*"},
};

const char *rk_runtime_public_name(const char *function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(public_names); i++) {
        if (rk_text_matches(function, public_names[i].internals)) {
            return rk_text_intern(public_names[i].name);
        }
    }
    return function;
}

const char *rk_mpi_module_patterns(void)
{
    return mpi_modules;
}

bool rk_module_is_fabric_provider(const char *module)
{
    return module && g_str_has_prefix(module, "lib") && g_str_has_suffix(module, "-fi.so");
}

bool rk_module_is_runtime(const char *module)
{
    return rk_text_matches(module, runtime_modules) || rk_text_matches(module, mpi_modules) ||
           rk_module_is_libc(module) || rk_module_is_openmp(module) ||
           rk_module_is_python(module) || rk_module_is_gpu(module) ||
           rk_module_is_fabric_provider(module);
}

bool rk_module_is_libc(const char *module)
{
    return rk_text_matches(module, libc_modules);
}

bool rk_module_is_python(const char *module)
{
    return rk_text_matches(module, python_modules);
}

bool rk_module_is_gpu(const char *module)
{
    return rk_text_matches(module, gpu_modules);
}

bool rk_module_is_openmp(const char *module)
{
    return rk_text_matches(module, openmp_modules);
}

bool rk_module_is_mpi_interface(const char *module)
{
    return rk_text_matches(module, "libmpi.* libmpi_* libmpich*");
}

static bool is_mpi_call(const RkFrame *frame, RkMpiCall *call)
{
    return rk_torch_call_from_frame(frame, call) || rk_jax_call_from_frame(frame, call) ||
           (!rk_frame_is_python(frame) &&
            rk_mpi_call_from_function(frame->function, rk_text_matches(frame->module, mpi_modules),
                                      call));
}

static bool has_mpi_name(const RkFrame *frame)
{
    RkMpiCall call;
    bool is_python_hook = frame->glue && rk_text_matches(frame->module, "librankle-preload.*");
    return (rk_text_matches(frame->module, mpi_modules) && !is_python_hook) ||
           (!rk_frame_is_python(frame) && rk_text_matches(frame->function, mpi_internals)) ||
           is_mpi_call(frame, &call);
}

static bool is_startup(const RkFrame *frame)
{
    return rk_text_matches(frame->function, startup_functions) && !rk_frame_is_python(frame);
}

static bool is_gpu_runtime(const RkFrame *frame)
{
    if (!frame->file) {
        return rk_text_matches(frame->function, gpu_functions) ||
               (rk_text_matches(frame->language, "cuda") &&
                rk_text_matches(frame->function, "__assert_fail"));
    }
    const char *toolkit = strstr(frame->file, "/targets/");
    return (toolkit && strstr(toolkit, "-linux/include/")) || strstr(frame->file, "/cuda/include/");
}

enum {
    IN_MPI = 1 << 0,
    IN_RUNTIME = 1 << 1,
};

static unsigned classify(const RkFrame *frame)
{
    bool in_mpi = has_mpi_name(frame);
    bool in_runtime =
        frame->glue || (!rk_frame_is_python(frame) &&
                        (frame->signal || in_mpi || rk_module_is_runtime(frame->module) ||
                         is_startup(frame) || rk_text_matches(frame->function, runtime_functions) ||
                         rk_path_is_system_header(frame->file) || is_gpu_runtime(frame)));
    return (in_mpi ? IN_MPI : 0) | (in_runtime ? IN_RUNTIME : 0);
}

static bool is_mpi(const RkFrame *frame)
{
    return rk_role_cache_obtain(frame, classify) & IN_MPI;
}

bool rk_frame_is_runtime(const RkFrame *frame)
{
    return rk_role_cache_obtain(frame, classify) & IN_RUNTIME;
}

// Tests for a function that a program may call, such as cuInit.
static bool is_gpu_interface(const RkFrame *frame)
{
    return rk_text_matches(frame->function, "cu* hip*") &&
           (rk_module_is_gpu(frame->module) || is_gpu_runtime(frame));
}

int rk_stack_find_gpu_wait(const RkStack *stack)
{
    int wait = -1, driver = -1, i = (int)stack->frames->len;
    bool does_other_work = false;
    while (i-- > 0 && rk_frame_is_runtime(rk_frames_at(stack->frames, i))) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        wait = rk_text_matches(frame->function, gpu_waits) ? i : wait;
        driver = rk_text_matches(frame->module, gpu_drivers) ? i : driver;
        // The compiler for PTX is a library of the driver's.
        does_other_work |= is_gpu_interface(frame) || is_mpi(frame) ||
                           rk_text_matches(frame->module, "libnvidia-*");
    }
    // Most of the driver's frames have no names. Its own threads, which only idle, have no caller.
    bool has_caller = i >= 0 || rk_stack_is_main(stack);
    return wait >= 0 ? wait : has_caller && !does_other_work ? driver : -1;
}

// Code in a library that we do not know may be anybody's. With a line, or in the program itself,
// it is the user's.
bool rk_frame_is_users(const RkStack *stack, const RkFrame *frame)
{
    return (rk_frame_is_in_source(frame) || (frame->module && frame->module == stack->program)) &&
           !rk_frame_is_runtime(frame) && !rk_frame_is_python_library(frame);
}

// @entry is the frame by which the thread entered MPI. Returns the index after the last frame that
// still belongs to MPI.
static size_t end_of_mpi(const RkStack *stack, size_t entry)
{
    size_t end = entry + 1;
    for (; end < stack->frames->len; end++) {
        const RkFrame *frame = rk_frames_at(stack->frames, end);
        // The user's reduction operator, error handler or signal handler.
        if (frame->signal || ((frame->module == stack->program || rk_frame_is_python(frame)) &&
                              frame->line && rk_frame_is_users(stack, frame))) {
            break;
        }
    }
    return end;
}

// Returns the frame that names the MPI call among those from @entry to @end, else the first.
static const RkFrame *name_mpi_call(const RkStack *stack, size_t entry, size_t end, RkMpiCall *call)
{
    for (size_t i = entry; i < end; i++) {
        if (is_mpi_call(rk_frames_at(stack->frames, i), call)) {
            return rk_frames_at(stack->frames, i);
        }
    }
    *call = (RkMpiCall){.name = rk_text_intern("MPI"), .kind = RK_MPI_OTHER, "MPI"};
    return rk_frames_at(stack->frames, entry);
}

// Counts the frames up to a signal handler that is a runtime's own, such as MPI's for a crash.
static size_t depth_before_runtime_handler(const RkStack *stack)
{
    size_t depth = stack->frames->len;
    for (size_t i = depth; i-- > 0 && rk_frame_is_runtime(rk_frames_at(stack->frames, i));) {
        depth = rk_frames_at(stack->frames, i)->signal ? i : depth;
    }
    return depth;
}

// Below Python code, a native library may have line tables and yet not be the user's. It counts as
// the user's only if its source file can be read.
static bool is_better_place(const RkFrame *frame, const RkFrame *best)
{
    bool is_under_script = best && rk_frame_is_python(best) && !rk_frame_is_python(frame);
    return rk_frame_is_in_source(frame) && !rk_frame_is_python_library(frame) &&
           (!is_under_script || frame->source);
}

// A library that calls MPI may have line tables, but the place is where the user has called it.
static void trace_origin(const RkStack *stack, const RkFrame *entry, RkActivity *activity)
{
    const RkFrame *first = rk_frames_at(stack->frames, 0);
    if (activity->place && rk_frame_is_library(activity->place)) {
        for (size_t i = activity->place - first; i-- > 0;) {
            if (rk_frame_is_users(stack, first + i) && !rk_frame_is_library(first + i)) {
                activity->place = first + i;
                break;
            }
        }
    }
    activity->origin =
        rk_origin_find(stack->frames, activity->place, entry, activity->mpi_call.name);
}

RkActivity rk_stack_activity(const RkStack *stack)
{
    RkActivity activity = {0};
    const RkFrame *with_line = NULL, *entry = NULL;
    for (size_t i = 0, depth = depth_before_runtime_handler(stack); i < depth;) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        size_t next = i + 1;
        if (is_mpi(frame)) {
            entry = frame;
            next = end_of_mpi(stack, i);
            activity.call = activity.mpi = name_mpi_call(stack, i, next, &activity.mpi_call);
        } else if (!rk_frame_is_runtime(frame) && (frame->module || frame->function)) {
            activity = (RkActivity){.place = frame};
            with_line = is_better_place(frame, with_line) ? frame : with_line;
        } else if (activity.place && !activity.call && frame->function && !frame->glue) {
            activity.call = frame;
        }
        i = next;
    }
    // A line in the user's code says more than an address in a library that it called.
    if (with_line && with_line != activity.place) {
        const RkFrame *callee = with_line + 1;
        while (callee->glue) {
            callee++;
        }
        activity.place = with_line;
        activity.call = activity.mpi ? activity.mpi : callee->function ? callee : activity.call;
    }
    if (activity.mpi && g_str_equal(activity.mpi_call.library, "MPI")) {
        trace_origin(stack, entry, &activity);
    }
    return activity;
}

const char *rk_activity_call_name(const RkActivity *activity)
{
    return activity->mpi    ? activity->mpi_call.name
           : activity->call ? rk_runtime_public_name(activity->call->function)
                            : NULL;
}

bool rk_stack_is_idle_library_thread(const RkStack *stack)
{
    if (rk_stack_is_main(stack) || stack->failed || stack->gpu.kernel || stack->frames->len == 0) {
        return false;
    }
    bool in_mpi = false;
    for (size_t i = 0; i < stack->frames->len; i++) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        RkMpiCall call;
        // Any of Python's threads may come to run the user's code.
        if (frame->glue || rk_frame_is_python(frame) || rk_module_is_python(frame->module) ||
            is_mpi_call(frame, &call) || (!in_mpi && rk_frame_is_users(stack, frame))) {
            return false;
        }
        in_mpi = in_mpi || rk_text_matches(frame->module, mpi_modules);
    }
    return rk_frame_is_runtime(rk_frames_at(stack->frames, stack->frames->len - 1));
}

// Returns the index of the first frame worth showing.
static size_t skip_startup(const RkStack *stack)
{
    const GArray *frames = stack->frames;
    size_t first = 0, after_startup = 0;
    for (; first < frames->len; first++) {
        const RkFrame *frame = rk_frames_at(frames, first);
        // A stripped program's _start has no name; a Fortran program's main is the compiler's.
        bool calls_startup = first + 1 < frames->len && is_startup(frame + 1);
        bool is_fortran_main = g_strcmp0(frame->function, "main") == 0 && first + 1 < frames->len &&
                               (g_strcmp0(frame[1].function, "MAIN__") == 0 ||
                                (g_strcmp0(frame->language, "fortran") == 0 && frame[1].line &&
                                 frame[1].file == frame->file));
        if (is_startup(frame) || calls_startup || is_fortran_main) {
            after_startup = first + 1;
        } else if (is_mpi(frame) || !rk_frame_is_runtime(frame)) {
            return first;
        }
    }
    return after_startup < frames->len ? after_startup : 0;
}

static bool has_python(const RkStack *stack)
{
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (rk_frame_is_python(frame)) {
            return true;
        }
    }
    return false;
}

bool rk_stack_only_holds_traceback(const RkStack *stack)
{
    bool is_held = false;
    RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
        if (rk_frame_is_python(frame) && !frame->glue && (!frame->file || *frame->file != '<') &&
            !rk_frame_is_python_library(frame)) {
            return false;
        }
        is_held |= g_strcmp0(frame->function, "rankle_python_post_mortem") == 0;
    }
    return is_held;
}

GArray *rk_stack_essential_frames(const RkStack *stack)
{
    // If the Python frames could not be read, the interpreter's native frames are kept, since
    // nothing else shows that Python runs.
    const char *kept_glue = has_python(stack) ? "" : python_modules;
    GArray *shown = rk_frames_new();
    bool in_runtime = false, has_users = false;
    size_t depth = depth_before_runtime_handler(stack);
    for (size_t i = skip_startup(stack); i < depth;) {
        RkFrame frame = *rk_frames_at(stack->frames, i);
        size_t next = i + 1;
        if (frame.glue && !rk_text_matches(frame.module, kept_glue)) {
            i = next;
            continue;
        }
        bool is_runtime = rk_frame_is_runtime(&frame);
        bool is_users = !is_runtime;
        if (is_mpi(&frame)) {
            RkMpiCall call;
            next = end_of_mpi(stack, i);
            name_mpi_call(stack, i, next, &call);
            frame = (RkFrame){.function = call.name};
            g_array_append_val(shown, frame);
        } else if (!is_runtime || frame.signal) {
            g_array_append_val(shown, frame);
        } else if (frame.function && (!in_runtime || !has_users)) {
            // The line is dropped, so that ranks that wait at different lines of the C library are
            // merged.
            frame = (RkFrame){.function = rk_runtime_public_name(frame.function)};
            g_array_append_val(shown, frame);
        } else if (!in_runtime) {
            is_runtime = false; // Nameless: show the next one in its place.
        }
        in_runtime = is_runtime && !frame.signal;
        has_users = has_users || is_users;
        i = next;
    }
    return shown;
}
