#include "front_end/render/gpu_error_text.h"

#include "common/base/text.h"
#include "common/model/clue.h"

// "the CUDA error cudaErrorAssert ("device-side assert triggered")"
static void append_error(GString *text, const RkFailureFacts *facts)
{
    g_string_append_printf(text, "the %s error ", facts->runtime);
    if (facts->error_class) {
        g_string_append(text, facts->error_class);
    }
    if (facts->message) {
        g_string_append_printf(text, facts->error_class ? " (\"%s\")" : "\"%s\"", facts->message);
    }
}

static void append_size(GString *text, const char *before, int64_t bytes, const char *after)
{
    g_autofree char *size = rk_text_bytes(bytes);
    if (bytes > 0) {
        g_string_append_printf(text, "%s%s%s", before, size, after);
    }
}

static void word_out_of_memory(const RkFailureFacts *facts, RkCauseWords *words)
{
    GString *text = words->sentence;
    g_string_append(text, "it ran out of GPU memory");
    append_size(text, " as it asked for ", facts->bytes, "");
    append_size(text, ", with ", facts->allocated_bytes, " allocated already");
    append_size(text, ". The GPU had ", facts->total_bytes, "");
    append_size(text, facts->total_bytes ? ", of which " : ". Only ", facts->free_bytes,
                " were free");
    words->advice = facts->bytes
                        ? "Use smaller batches or more GPUs, and check that the ranks do "
                          "not all use the same GPU."
                        : "Rankle has found no sizes in the error. `rankle check --tool gpu-api -- "
                          "LAUNCH` shows the call that failed. Check that the ranks do not "
                          "all use the same GPU.";
}

void rk_word_gpu_error(const RkCause *cause, RkCauseWords *words)
{
    const RkFailureFacts *facts = cause->facts;
    GString *text = words->sentence;
    bool is_hip = g_strcmp0(facts->runtime, "HIP") == 0;
    bool is_memory = cause->kind == RK_CAUSE_GPU_OUT_OF_MEMORY;
    if (is_memory) {
        g_string_append(text, facts->source == RK_SOURCE_OUTPUT ? "by what it had just printed, "
                              : facts->source == RK_SOURCE_VARIABLE
                                  ? "by the error in one of its variables, "
                                  : "");
        word_out_of_memory(facts, words);
        return;
    }
    g_string_append(text, facts->source == RK_SOURCE_OUTPUT     ? "it had printed "
                          : facts->source == RK_SOURCE_VARIABLE ? "one of its variables holds "
                                                                : "the cause is ");
    append_error(text, facts);
    // These are the runtimes' own words.
    if (facts->message && g_str_has_prefix(facts->message, "uncorrectable")) {
        words->advice = "That is a fault of the hardware. Have the node checked, and avoid it.";
        return;
    }
    if (cause->kind != RK_CAUSE_GPU_FAULT) {
        words->advice = "The error may be left from an earlier call or launch. To find the first "
                        "that failed, use `rankle check --tool gpu-api -- LAUNCH`.";
        return;
    }
    g_string_append(text, ", which is a fault in a kernel. Kernels run apart from the host, so the "
                          "host's line is only where the fault surfaced");
    words->advice = is_hip ? "To find the kernel and its line, use `rankle debug --debugger rocgdb "
                             "-ex continue -- LAUNCH`."
                           : "To find the kernel and its line, use `rankle run --gpu-dumps -- "
                             "LAUNCH`.";
}
