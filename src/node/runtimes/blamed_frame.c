#include "node/runtimes/blamed_frame.h"

#include "common/base/text.h"
#include "node/runtimes/frame_roles.h"

#include <string.h>

enum {
    MAX_TRACEBACKS = 8, // Of one host, since every rank may raise the same exception.
};

// Returns the locals of @frame, with those that its line names first. Native frames have them so.
static const char *put_named_first(const RkFrame *frame)
{
    g_auto(GStrv) words = g_regex_split_simple("\\W+", frame->source ? frame->source : "", 0, 0);
    g_auto(GStrv) lines = g_strsplit(frame->locals, "\n", -1);
    g_autoptr(GString) named = g_string_new(NULL), others = g_string_new(NULL);
    for (char **line = lines; *line && **line; line++) {
        g_autofree char *name = g_strndup(*line, strcspn(*line, "="));
        g_string_append_printf(g_strv_contains((const char **)words, name) ? named : others, "%s\n",
                               *line);
    }
    return rk_text_intern(g_string_append(named, others->str)->str);
}

void rk_blamed_frame_add(GArray *variables, uint32_t rank, const RkStack *stack,
                         const RkFrame *frame, bool later)
{
    size_t count = 0;
    for (size_t i = frame ? frame - rk_frames_at(stack->frames, 0) + 1 : 0; i-- > 0 && count < 2;) {
        const RkFrame *next = rk_frames_at(stack->frames, i);
        // A Fortran program's main is the compiler's.
        if (!rk_frame_is_users(stack, next) || (count && rk_text_matches(next->function, "main") &&
                                                rk_text_matches(next->language, "fortran"))) {
            continue;
        }
        count++;
        if (next->locals) {
            RkFrameVariables entry = {rank, later, *next};
            entry.frame.repeats = entry.frame.period = 0;
            entry.frame.locals = rk_frame_is_python(next) ? put_named_first(next) : next->locals;
            g_array_append_val(variables, entry);
            count += !next->inlined;
        }
    }
}

static bool has_failed(const RkReport *report, uint32_t rank)
{
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (stack->failed && !stack->exception && rk_rank_set_contains(stack->ranks, rank)) {
            return true;
        }
    }
    return false;
}

void rk_blamed_frame_take_from_traceback(RkReport *report, RkStack *traceback)
{
    uint32_t rank = rk_rank_set_next(traceback->ranks, 0);
    if (rk_stack_is_fatal_traceback(traceback) && (report->variables->len < MAX_TRACEBACKS ||
                                                   traceback->failed || has_failed(report, rank))) {
        rk_blamed_frame_add(report->variables, rank, traceback, rk_stack_activity(traceback).place,
                            false);
    }
}
