#include "front_end/verdict/from_gpu_errors.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/gpu_errors.h"

// PyTorch and others speak of CUDA on AMD's GPUs too.
static bool uses_hip(const RkReport *report, uint32_t rank)
{
    RK_FOREACH (const RkStack, stack, report->stacks) {
        RK_FOREACH_VALUE (const RkFrame, frame, stack->frames) {
            if (rk_text_matches(frame->module, "libamdhip64* libhsa-runtime*") &&
                rk_rank_set_contains(stack->ranks, rank)) {
                return true;
            }
        }
    }
    return false;
}

static RkCause *parse(const RkReport *report, uint32_t rank, const char *line, RkErrorSource source)
{
    RkFailureFacts facts = {rank, .source = source};
    RkCauseKind kind = rk_gpu_error_parse(line, &facts);
    facts.runtime = kind && uses_hip(report, rank) ? rk_text_intern("HIP") : facts.runtime;
    RkCertainty certainty = source == RK_SOURCE_FAILURE ? RK_CERTAINTY_PROVEN : RK_CERTAINTY_LIKELY;
    return kind ? rk_cause_new(kind, certainty, &rk_failure_facts_schema, &facts) : NULL;
}

static RkCause *find_in_traceback(const RkReport *report, uint32_t rank)
{
    // These only quote a name or an expected text.
    static const char quoting[] = "AssertionError:* AttributeError:* ImportError:* KeyError:* "
                                  "NameError:* SyntaxError:*";
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (stack->exception && stack->failed && rk_rank_set_contains(stack->ranks, rank) &&
            !rk_text_matches(stack->exception, quoting)) {
            return parse(report, rank, stack->exception, RK_SOURCE_FAILURE);
        }
    }
    return NULL;
}

static RkCause *find_in_clue(const RkReport *report, uint32_t rank, RkCauseKind kind,
                             RkErrorSource source)
{
    RK_FOREACH (const RkClue, clue, report->clues) {
        if (clue->kind == kind && clue->facts.rank == rank) {
            return parse(report, rank, clue->facts.message, source);
        }
    }
    return NULL;
}

static RkCause *find_in_variables(const RkReport *report, uint32_t rank)
{
    RK_FOREACH_VALUE (const RkFrameVariables, variables, report->variables) {
        const char *locals = variables->rank == rank ? variables->frame.locals : NULL;
        g_auto(GStrv) lines = g_strsplit(locals ? locals : "", "\n", -1);
        for (char **line = lines; *line; line++) {
            // The value of an enum is a bare name.
            RkCause *cause = g_regex_match_simple("^\\w+=\\w+$", *line, G_REGEX_RAW, 0)
                                 ? parse(report, rank, strchr(*line, '='), RK_SOURCE_VARIABLE)
                                 : NULL;
            if (cause) {
                return cause;
            }
        }
    }
    return NULL;
}

RkCause *rk_find_gpu_error(const RkReport *report, uint32_t rank)
{
    RkCause *cause = find_in_traceback(report, rank);
    cause = cause ? cause : find_in_clue(report, rank, RK_CAUSE_CXX_EXCEPTION, RK_SOURCE_FAILURE);
    cause = cause ? cause : find_in_clue(report, rank, RK_CAUSE_FORTRAN_ERROR, RK_SOURCE_FAILURE);
    cause = cause ? cause : find_in_clue(report, rank, RK_CAUSE_GPU_ERROR, RK_SOURCE_OUTPUT);
    return cause ? cause : find_in_variables(report, rank);
}

RkCause *rk_find_printed_gpu_fault(const RkReport *report)
{
    RK_FOREACH (const RkClue, clue, report->clues) {
        g_autoptr(RkCause) cause =
            clue->kind == RK_CAUSE_GPU_ERROR
                ? parse(report, clue->facts.rank, clue->facts.message, RK_SOURCE_OUTPUT)
                : NULL;
        if (cause && cause->kind == RK_CAUSE_GPU_FAULT) {
            return g_steal_pointer(&cause);
        }
    }
    return NULL;
}
