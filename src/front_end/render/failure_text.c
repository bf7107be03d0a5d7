#include "front_end/render/failure_text.h"

#include "common/base/text.h"

#include <inttypes.h>

#define SEE_OUTPUT(whose) whose " message is in the job's output."

// A meaning with a conversion in it takes the address.
static const char *const fault_meanings[] = {
    [RK_FAULT_UNMAPPED] = "nothing is mapped at address 0x%" PRIx64,
    [RK_FAULT_NO_PERMISSION] = "no permission for address 0x%" PRIx64,
    [RK_FAULT_INVALID_ADDRESS] = "an invalid or misaligned address",
    [RK_FAULT_SEGMENTATION] = "segmentation fault",
    [RK_FAULT_NO_PAGE] = "the mapped file has no room or data for address 0x%" PRIx64,
    [RK_FAULT_MISALIGNED] = "address 0x%" PRIx64 " is misaligned",
    [RK_FAULT_BUS] = "bus error",
    [RK_FAULT_INTEGER_DIVISION] = "integer division by zero",
    [RK_FAULT_FLOAT_DIVISION] = "floating-point division by zero",
    [RK_FAULT_FLOAT_OVERFLOW] = "floating-point overflow",
    [RK_FAULT_FLOAT_UNDERFLOW] = "floating-point underflow",
    [RK_FAULT_FLOAT_INVALID] = "invalid floating-point operation",
    [RK_FAULT_ARITHMETIC] = "arithmetic error",
    [RK_FAULT_ILLEGAL_INSTRUCTION] = "illegal instruction",
    [RK_FAULT_TRAP] = "trap",
    [RK_FAULT_SYSTEM_CALL] = "forbidden system call",
    [RK_FAULT_ABORT] = "abort",
};

// The advice that points to the output gives way to the cause, where that could be read.
static const struct {
    const char *text, *advice;
} signs[] = {
    [RK_SIGN_MPI_ABORT] = {"called MPI_Abort"},
    [RK_SIGN_MPI_ERROR] = {"had a fatal MPI error",
                           "Rankle could not read from the rank which error it was."},
    [RK_SIGN_ASSERTION] = {"failed an assertion"},
    [RK_SIGN_THROW] = {"threw a C++ exception that nothing caught", SEE_OUTPUT("The exception's")},
    [RK_SIGN_TERMINATE] =
        {"called std::terminate",
         "That follows an exception in a noexcept function, or a thread that was never joined."},
    [RK_SIGN_OVERRUN] = {"overran a buffer", "Build with -fsanitize=address to find the write."},
    [RK_SIGN_HEAP_DAMAGE] = {"found its heap damaged",
                             "The damage came earlier. Build with -fsanitize=address to find it."},
    [RK_SIGN_SANITIZER] = {"was stopped by a sanitizer", SEE_OUTPUT("The sanitizer's")},
    [RK_SIGN_ERROR_STOP] = {"executed ERROR STOP"},
    [RK_SIGN_STOP] = {"executed STOP"},
    [RK_SIGN_FORTRAN_ERROR] = {"had a Fortran runtime error", SEE_OUTPUT("The runtime's")},
    [RK_SIGN_GPU_FAULT] = {"had a fault on its GPU",
                           "The driver's dump of it could not be read. Check for room in /tmp."},
};

static const char *choose_verb(const RkFailure *failure)
{
    return failure->ending.may_go_on ? "got" : "died of";
}

static char *describe_fault(const RkFailure *failure)
{
    RkFaultKind fault = failure->ending.fault;
    const char *meaning =
        fault && fault < G_N_ELEMENTS(fault_meanings) ? fault_meanings[fault] : "a fault";
    g_autofree char *detail = g_strdup_printf(meaning, failure->address);
    return g_strdup_printf("%s %s (%s)", choose_verb(failure), failure->signal, detail);
}

static char *describe_stack_sizes(const RkEnding *ending)
{
    g_autofree char *needed = rk_text_bytes(ending->stack_bytes);
    if (ending->stack_limit <= 0) {
        return g_strdup_printf("it needs %s%s", needed,
                               ending->stack_limit ? ", and there is no limit, but no room either"
                                                   : "");
    }
    g_autofree char *allowed = rk_text_bytes(ending->stack_limit);
    return g_str_equal(needed, allowed)
               ? g_strdup_printf("the limit is %s", allowed)
               : g_strdup_printf("it needs %s, and the limit is %s", needed, allowed);
}

static char *describe_overflow(const RkFailure *failure)
{
    g_autofree char *sizes = describe_stack_sizes(&failure->ending);
    return g_strdup_printf("%s a stack overflow (%s; %s at address 0x%" PRIx64 ")",
                           choose_verb(failure), sizes, failure->signal, failure->address);
}

static char *describe_outside_signal(const RkFailure *failure)
{
    const RkEnding *ending = &failure->ending;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s", failure->kind == RK_VERDICT_TERMINATED ? "got" : "was killed by",
                    failure->signal);
    if (failure->kind == RK_VERDICT_OUT_OF_MEMORY) {
        g_string_append(text, ", likely from the OOM killer");
    } else if (ending->sender_name) {
        g_string_append_printf(text, " from %s (process %d)", ending->sender_name, ending->sender);
    } else if (ending->sender) {
        g_string_append_printf(text, " from process %d", ending->sender);
    }
    return g_string_free(text, false);
}

static char *describe_ending(const RkFailure *failure)
{
    int status = failure->ending.status;
    switch (failure->ending.kind) {
    case RK_ENDING_FAULT:
        return describe_fault(failure);
    case RK_ENDING_STACK_OVERFLOW:
        return describe_overflow(failure);
    case RK_ENDING_EXIT:
        return g_strdup_printf("exited with status %d", status);
    case RK_ENDING_EARLY_EXIT:
        return g_strdup_printf("exited with status %d without MPI_Finalize", status);
    case RK_ENDING_LATE_EXIT:
        return g_strdup_printf("exited with status %d after MPI_Finalize", status);
    case RK_ENDING_MPI_ABORT:
        return g_strdup_printf("called MPI_Abort with code %d", status);
    case RK_ENDING_SIGNALLED:
        return describe_outside_signal(failure);
    case RK_ENDING_VANISHED:
        return g_strdup("ended without MPI_Finalize, likely by SIGKILL");
    case RK_ENDING_AFTER_GPU_FAULT:
        return g_strdup("ended after a fault on its GPU");
    default:
        return failure->ending.exception
                   ? g_strdup_printf("raised \"%s\"", failure->ending.exception)
                   : g_strdup("failed");
    }
}

static const char *advise(const RkFailure *failure)
{
    const RkEnding *ending = &failure->ending;
    if (ending->kind == RK_ENDING_STACK_OVERFLOW) {
        return rk_text_intern_printf(
            "Look for endless recursion or a large local array, or raise the limit with %s.",
            ending->in_main_thread ? "`ulimit -s`"
                                   : "OMP_STACKSIZE or pthread_attr_setstacksize()");
    }
    if (failure->kind == RK_VERDICT_OUT_OF_MEMORY) {
        return "The kernel's OOM killer ended a process on this host just then. Ask for more "
               "memory, or run fewer ranks per node.";
    }
    if (ending->is_not_oom) {
        return "The kernel's OOM killer was not the cause. SIGKILL names no sender: it may be a "
               "user, a launcher or a scheduler.";
    }
    return ending->is_unseen ? "It took signals or started threads too often for Rankle to trace "
                               "all its threads, so the line is unknown. `rankle debug` stops at a "
                               "fault in any thread."
                             : NULL;
}

void rk_failure_word(RkFailure *failure)
{
    if (failure->text) {
        return;
    }
    const RkEnding *ending = &failure->ending;
    g_autofree char *text = describe_ending(failure);
    if (!ending->sign || ending->sign >= G_N_ELEMENTS(signs)) {
        failure->text = rk_text_intern(text);
        failure->advice = rk_text_intern(advise(failure));
        return;
    }
    const char *cause = signs[ending->sign].text;
    // How MPI then ends the process says nothing more.
    bool is_mpis = ending->sign == RK_SIGN_MPI_ABORT || ending->sign == RK_SIGN_MPI_ERROR;
    failure->text = ending->call ? rk_text_intern_printf("%s in %s", cause, ending->call)
                    : is_mpis    ? rk_text_intern(cause)
                                 : rk_text_intern_printf("%s and %s", cause, text);
    failure->advice = rk_text_intern(signs[ending->sign].advice);
}
