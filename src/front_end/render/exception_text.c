#include "front_end/render/exception_text.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/inspect_text.h"
#include "front_end/render/position_text.h"
#include "front_end/verdict/dead_threads.h"
#include "node/runtimes/frame_roles.h"

enum {
    MAX_DETAILS = 8,
};

static bool is_same_line(const RkPlace *a, const RkPlace *b)
{
    return a->function == b->function && a->line == b->line;
}

void rk_stop_exceptions_append(GString *text, const RkStop *stop)
{
    RK_FOREACH (const RkRaised, raised, stop->exceptions) {
        bool is_earlier = raised != stop->exceptions->pdata[0];
        g_string_append_printf(text, "\n%s%s", is_earlier ? "It follows from " : "", raised->text);
        if (raised->place.line && (is_earlier || !is_same_line(&raised->place, &stop->place))) {
            g_string_append(text, " (raised in ");
            rk_place_append(text, &raised->place);
            g_string_append_c(text, ')');
        }
    }
}

static void add_details(const RkReport *report)
{
    size_t count = 0;
    RK_FOREACH (const RkStack, stack, report->stacks) {
        if (rk_stack_is_dead_thread(stack) && count++ < MAX_DETAILS) {
            rk_verdict_add_detail(report->verdict, stack->ranks,
                                  rk_text_intern_printf("lost the thread %s to \"%s\"",
                                                        stack->thread, stack->exception),
                                  rk_stack_activity(stack).place);
        }
    }
}

void rk_report_cite_dead_threads(RkReport *report)
{
    const RkStack *traceback = rk_report_find_dead_thread(report);
    if (!traceback) {
        return;
    }
    if (!report->verdict) {
        report->verdict = rk_verdict_new(RK_VERDICT_UNDECIDED, RK_CERTAINTY_UNKNOWN,
                                         "the stacks do not show whether the job hangs.");
    }
    RkVerdict *verdict = report->verdict;
    add_details(report);
    RkCause *cause = rk_dead_thread_cause_new(report, traceback);
    const RkFrame *place = rk_stack_activity(traceback).place;
    g_autofree char *who = rk_rank_set_describe(traceback->ranks);
    g_autofree char *where = rk_place_phrase(place ? place : &(RkFrame){0});
    verdict->summary =
        rk_text_intern_printf("%s %s thread %s of %s raised \"%s\"%s, which ends only that thread.",
                              verdict->summary, cause ? "The likely cause: the" : "The",
                              traceback->thread, who, traceback->exception, where);
    if (cause) {
        verdict->advice = rk_text_intern(
            "Python only prints an exception that ends a thread. Pass it on "
            "to the threads that wait for that one, or set threading.excepthook to end the job.");
        cause->earlier_error =
            verdict->cause ? g_steal_pointer(&verdict->cause->earlier_error) : NULL;
        rk_cause_free(verdict->cause);
        verdict->cause = cause;
    }
}
