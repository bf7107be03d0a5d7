/* frame_roles.h: tells the user's code from the runtimes under it. Pure functions of the model. */
#pragma once

#include "common/model/site.h"
#include "common/model/stack.h"
#include "node/runtimes/mpi_calls.h"

/** What a thread is doing, as far as its stack says. Pointers are into the stack. */
typedef struct {
    const RkFrame *place; /* The innermost frame in the user's own code, or NULL. */
    const RkFrame *call;  /* The runtime function that this code called, or NULL. */
    const RkFrame *mpi;   /* The frame by which it entered MPI, or torch.distributed; else NULL. */
    RkMpiCall mpi_call;   /* Valid if @mpi is set. */
    RkOrigin origin;      /* Of that call. */
} RkActivity;

RkActivity rk_stack_activity(const RkStack *stack);

/** Returns the MPI call or library function that the thread is in, or NULL. */
const char *rk_activity_call_name(const RkActivity *activity);

/** Returns the name under which a program calls the runtime's @function, which may be NULL. */
const char *rk_runtime_public_name(const char *function);

/** Tests whether a file of this name is a language runtime, MPI, or a library under MPI. */
bool rk_module_is_runtime(const char *module);

/** Tests for one of libfabric's plugins, such as Intel MPI's libtcp-fi.so. */
bool rk_module_is_fabric_provider(const char *module);

/** Returns the names of MPI's libraries and plugins, as patterns for rk_text_matches(). */
const char *rk_mpi_module_patterns(void);

/** Tests whether a file of this name is the MPI library that programs link. */
bool rk_module_is_mpi_interface(const char *module);

bool rk_module_is_openmp(const char *module);
bool rk_module_is_libc(const char *module);
bool rk_module_is_python(const char *module);
bool rk_module_is_gpu(const char *module);

/** Tests whether @frame is in a runtime, is glue, or is inlined from a system header. */
bool rk_frame_is_runtime(const RkFrame *frame);

/** Returns the index of the call in which the host's @stack waits for a GPU, or -1. */
int rk_stack_find_gpu_wait(const RkStack *stack);

/** Tests whether @frame of @stack is surely in the user's own code. */
bool rk_frame_is_users(const RkStack *stack, const RkFrame *frame);

/** Tests whether @stack is a thread that a library started and that runs none of the user's code.
 */
bool rk_stack_is_idle_library_thread(const RkStack *stack);

/** Tests for a thread that is held at its uncaught exception, and has no frame of the user's left.
 */
bool rk_stack_only_holds_traceback(const RkStack *stack);

/**
 * Returns the frames that a person needs: no start-up code or glue, and of each run of runtime
 * frames only the first, with MPI's under the name of the MPI call.
 */
GArray *rk_stack_essential_frames(const RkStack *stack);
