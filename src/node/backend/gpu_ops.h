/* gpu_ops.h: how a GPU vendor's debugger is asked about kernels and their threads.
 *
 * An inferior is "on the GPU" while its selected thread is a kernel's. */
#pragma once

#include "common/protocol/inspect_messages.h"
#include "node/backend/native_stack.h"

/** Of a kernel that is spread over more places, only so many are listed. */
#define RK_MAX_GPU_THREAD_GROUPS 32

/** An index as text, such as "12" or "(1,2,0)"; "" if there is none. It is passed by value. */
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

struct RkGpuOps {
    const char *language; /* Of a kernel's frames. */
    /* A regular expression for the debugger's warning that it cannot have the GPU. */
    const char *refusal;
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
};
