#include "verdict/verdict.h"

#include "base/text.h"
#include "verdict/from_failure.h"
#include "verdict/from_stacks.h"

void rk_report_conclude(RkReport *report)
{
    rk_report_sort(report);
    rk_verdict_free(report->verdict);
    if (report->failures->len > 0) {
        report->verdict = rk_verdict_from_failure(report);
        report->outcome = rk_text_intern("crash");
        return;
    }
    report->verdict = rk_verdict_from_stacks(report);
    // One look cannot tell a hang from a slow moment.
    bool hangs = report->samples > 1 && report->verdict &&
                 rk_text_matches(report->verdict->kind, "deadlock stall");
    report->outcome = rk_text_intern(hangs ? "hang" : "running");
}
