#include "runtimes/frame_roles.h"

#include "base/text.h"

#include <string.h>

// All tables are rk_text_matches() patterns.
static const char mpi_modules[] =
    "libmpi.* libmpi_* libmpich* libmpifort* libmpicxx* libmpiwrapper* libopen-pal* libopen-rte* "
    "mca_* libmca_* libpmix* libpmi.* libpmi2.* libpals.* librankle-preload.*";

static const char runtime_modules[] =
    "libc.so* libc-2.* ld-linux* ld-2.* ld-musl* libpthread* libm.so* libm-2.* libdl.* libdl-2.* "
    "librt.* librt-2.* [vdso] libgcc_s.* libstdc++.* libc++.* libc++abi.* libunwind* "
    "libgfortran* libifcore* libflang* libgomp* libomp.* libiomp5.* libasan.* libtsan.* "
    "libubsan.* liblsan.* libclang_rt.* libucp.* libuct* libucs* libucm.* libucc.* libfabric.* "
    "libpsm* libibverbs.* librdmacm.* libmlx5* libcxi.* libxpmem.* libhcoll.* libevent* libhwloc.*";

// For runtimes that are linked into the program.
static const char mpi_internals[] = "MPIR_* MPID* MPII_* MPIC_* ompi_* opal_* orte_* mca_*";
static const char runtime_functions[] = "__libc_* _gfortran_* GOMP_* gomp_* __kmp* __cxa_* "
                                        "__asan* __sanitizer* __interceptor_* std::* __gnu_cxx::*";
static const char startup_functions[] =
    "_start __libc_start_* start_thread clone clone3 __clone __clone3 thread_start";

static const char system_headers[] = "/usr/include/* /usr/lib/gcc/* /usr/lib/llvm*";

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

bool rk_module_is_runtime(const char *module)
{
    return rk_text_matches(module, runtime_modules) || rk_text_matches(module, mpi_modules);
}

bool rk_module_is_mpi_interface(const char *module)
{
    return rk_text_matches(module, "libmpi.* libmpi_* libmpich*");
}

static bool is_mpi_call(const RkFrame *frame, RkMpiCall *call)
{
    return rk_mpi_call_from_function(frame->function, rk_text_matches(frame->module, mpi_modules),
                                     call);
}

static bool is_mpi(const RkFrame *frame)
{
    RkMpiCall call;
    return rk_text_matches(frame->module, mpi_modules) ||
           rk_text_matches(frame->function, mpi_internals) || is_mpi_call(frame, &call);
}

static bool is_startup(const RkFrame *frame)
{
    return rk_text_matches(frame->function, startup_functions);
}

bool rk_frame_is_runtime(const RkFrame *frame)
{
    return frame->signal || rk_module_is_runtime(frame->module) || is_mpi(frame) ||
           is_startup(frame) || rk_text_matches(frame->function, runtime_functions) ||
           rk_text_matches(frame->file, system_headers) ||
           (frame->file && strstr(frame->file, "/include/c++/"));
}

// Code in a library that we do not know may be anybody's. With a line, or in the program itself,
// it is the user's.
static bool is_surely_users(const RkStack *stack, const RkFrame *frame)
{
    return (frame->line || (frame->module && frame->module == stack->program)) &&
           !rk_frame_is_runtime(frame);
}

// Returns the index after the run of frames that MPI was entered by at @entry, and what it called.
static size_t end_of_mpi(const RkStack *stack, size_t entry)
{
    size_t end = entry + 1;
    for (; end < stack->frames->len; end++) {
        const RkFrame *frame = rk_frames_at(stack->frames, end);
        // The user's reduction operator, error handler or signal handler.
        if (frame->signal ||
            (frame->module == stack->program && frame->line && !rk_frame_is_runtime(frame))) {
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
    *call = (RkMpiCall){.name = rk_text_intern("MPI"), .kind = RK_MPI_OTHER};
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

RkActivity rk_stack_activity(const RkStack *stack)
{
    RkActivity activity = {0};
    const RkFrame *with_line = NULL;
    for (size_t i = 0, depth = depth_before_runtime_handler(stack); i < depth;) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        size_t next = i + 1;
        if (is_mpi(frame)) {
            next = end_of_mpi(stack, i);
            activity.call = activity.mpi = name_mpi_call(stack, i, next, &activity.mpi_call);
        } else if (!rk_frame_is_runtime(frame) && (frame->module || frame->function)) {
            activity = (RkActivity){.place = frame};
            with_line = frame->line ? frame : with_line;
        } else if (activity.place && !activity.call && frame->function) {
            activity.call = frame;
        }
        i = next;
    }
    // A line in the user's code says more than an address in a library that it called.
    if (with_line && with_line != activity.place) {
        const RkFrame *callee = with_line + 1;
        activity.place = with_line;
        activity.call = activity.mpi ? activity.mpi : callee->function ? callee : activity.call;
    }
    return activity;
}

bool rk_stack_is_idle_library_thread(const RkStack *stack)
{
    if (rk_stack_is_main(stack) || stack->failed || stack->frames->len == 0) {
        return false;
    }
    bool in_mpi = false;
    for (size_t i = 0; i < stack->frames->len; i++) {
        const RkFrame *frame = rk_frames_at(stack->frames, i);
        RkMpiCall call;
        if (is_mpi_call(frame, &call) || (!in_mpi && is_surely_users(stack, frame))) {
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

GArray *rk_stack_essential_frames(const RkStack *stack)
{
    GArray *shown = rk_frames_new();
    bool in_runtime = false, has_users = false;
    size_t depth = depth_before_runtime_handler(stack);
    for (size_t i = skip_startup(stack); i < depth;) {
        RkFrame frame = *rk_frames_at(stack->frames, i);
        size_t next = i + 1;
        bool is_runtime = rk_frame_is_runtime(&frame);
        if (is_mpi(&frame)) {
            RkMpiCall call;
            next = end_of_mpi(stack, i);
            name_mpi_call(stack, i, next, &call);
            frame = (RkFrame){.function = call.name};
            g_array_append_val(shown, frame);
        } else if (!is_runtime || frame.signal) {
            g_array_append_val(shown, frame);
        } else if (frame.function && (!in_runtime || !has_users)) {
            // Which line of the C library waits is no reason for ranks to part.
            frame = (RkFrame){.function = rk_runtime_public_name(frame.function)};
            g_array_append_val(shown, frame);
        } else if (!in_runtime) {
            is_runtime = false; // Nameless: show the next one in its place.
        }
        in_runtime = is_runtime && !frame.signal;
        has_users = has_users || !rk_frame_is_runtime(rk_frames_at(stack->frames, i));
        i = next;
    }
    return shown;
}
