/* gpu_ops.h: how a GPU vendor's debugger is asked about kernels and their threads.
 *
 * An inferior is "on the GPU" while its selected thread is a kernel's. */
#pragma once

#include "common/protocol/run_messages.h"
#include "node/backend/native_stack.h"

/** Of a kernel that is spread over more places, only so many are listed. */
#define RK_MAX_GPU_THREAD_GROUPS 32

/** An index as text, such as "12" or "(1,2,0)"; RK_GPU_UNKNOWN_INDEX; or "" if there is none. It is
 * passed by value. */
typedef struct {
    char text[3 * sizeof "18446744073709551615" + sizeof "()"];
} RkGpuIndex;

/** Identifies one of a kernel's threads. */
typedef struct {
    RkGpuIndex block, thread;
} RkGpuIndices;

/** Threads of one kernel that are at one place. */
typedef struct {
    RkGpuIndices first;
    uint32_t count;
    RkNativeStack *stack; /* Of the first. */
} RkGpuThreadGroup;

/** A fault of one warp. A warp runs on for a while after its fault, before the GPU stops it. */
typedef struct {
    int64_t device; /* Negative if unknown. */
    /* Its threads that are at fault. There are none if they had ended when the GPU stopped. */
    uint32_t n_threads;
    RkGpuIndex block;
    const char *threads;  /* As RkGpuThreads' in_threads. */
    RkNativeStack *stack; /* Where they have stopped. */
    bool is_assertion;    /* Then they have stopped at once. */

    uint64_t
        address;    /* Of the instruction that has raised it; 0 if the GPU has not recorded that. */
    GArray *frames; /* RkFrame: that instruction's function, then those that are inlined there. */
    bool has_left;  /* The warp has stopped in another function, so the callers are unknown. */
} RkGpuFault;

/** A warning by which the debugger says that it cannot debug the kernels. */
typedef struct {
    const char *pattern; /* A regular expression. */
    RkRunNoticeKind notice;
} RkGpuComplaint;

struct RkGpuOps {
    const char *language;             /* Of a kernel's frames. */
    const RkGpuComplaint *complaints; /* Ends in one without a pattern. */
    /* What precedes the exception's number in the signal of a kernel's fault, or NULL. */
    const char *fault_signal;
    const char *focus_command; /* The start of the lines that are for run_focus_command(). */
    /* What the debugger prints for a value that a core dump lacks, or NULL. */
    const char *not_in_dump;
    RkGpuAdvice without_lines, without_variables; /* How to build a kernel that has them. */

    /** Returns the selected thread's indices, which are empty on the host. */
    RkGpuIndices (*read_focus)(RkInferior *inferior);
    /** Selects those of @wanted's indices that are not empty. Returns false if no thread has them.
     */
    bool (*select)(RkInferior *inferior, RkGpuIndices wanted);
    /** Runs a command of the vendor's that may select another thread. Returns what it has printed,
     * which the caller frees. */
    char *(*run_focus_command)(RkInferior *inferior, const char *line, bool *has_failed);

    void (*list_devices)(RkInferior *inferior, RkGpuDeviceList *list);
    void (*list_kernels)(RkInferior *inferior, RkGpuKernelList *list);
    /** Appends RkGpuThreadGroups, whose stacks the caller frees. May change the selection. */
    void (*list_thread_groups)(RkInferior *inferior, GArray *groups);

    /* These are NULL where they do not apply. */

    /** Selects the host's thread, in a debugger where a GPU's would hide it from commands. */
    void (*select_host)(RkInferior *inferior);
    /** Marks those of the debugger's threads that are a GPU's waves. */
    void (*mark_waves)(RkInferior *inferior);
    /** Tests whether a memory fault may be reported some instructions late. */
    bool (*reports_faults_late)(RkInferior *inferior);
    /**
     * Fills in the empty @fault with that of the selected thread's warp. If that thread has none,
     * it gets no threads, and the address that the debugger has announced with the stop.
     */
    void (*read_fault)(RkInferior *inferior, RkGpuFault *fault);
    /** Tests whether any wave has RK_GPU_UNKNOWN_INDEX. */
    bool (*has_unknown_waves)(RkInferior *inferior);
    /** Returns a program that the debugger needs in the selected kernel and lacks, or NULL. */
    const char *(*find_missing_tool)(RkInferior *inferior);
};
