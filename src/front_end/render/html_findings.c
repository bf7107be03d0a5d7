/* html_findings.c: what a checker or the doctor has found. */
#include "front_end/render/html_parts.h"

#include "common/base/scoped.h"
#include "front_end/render/tree.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/mpi_calls.h"

#include <inttypes.h>

enum {
    MAX_OPEN_FINDINGS = 10,
};

static void put_trace(GString *page, const RkFindingStack *trace, bool all_frames)
{
    if (trace->label) {
        rk_html_put(page, "<p>%s</p>", trace->label);
    }
    for (size_t i = trace->frames->len; i-- > 0;) {
        const RkFrame *frame = rk_frames_at(trace->frames, i);
        RkMpiCall call;
        bool is_near = rk_frame_same_place(frame, &trace->place) ||
                       (i > 0 && rk_frame_same_place(frame - 1, &trace->place) &&
                        rk_mpi_call_from_function(frame->function, false, &call));
        bool is_kernel = i == 0 && g_strcmp0(frame->language, "cuda") == 0;
        if (all_frames || is_near || is_kernel || frame->omitted ||
            (frame->line && !rk_frame_is_runtime(frame))) {
            g_autofree char *label = rk_frame_label(frame, all_frames);
            rk_html_put(page, "<div class=\"frame\"><span class=\"function\">%s</span>", label);
            rk_html_put_place(page, frame);
            rk_html_put(page, "</div>");
        }
    }
}

typedef struct {
    const GArray *findings;
    bool all_frames;
} List;

static void put_finding(GString *page, size_t index, void *data)
{
    const List *list = data;
    const RkFinding *finding = &g_array_index(list->findings, RkFinding, index);
    rk_html_put(page, "<details class=\"branch\"%s><summary>",
                index < MAX_OPEN_FINDINGS ? " open" : "");
    if (finding->ranks) {
        rk_html_put_ranks(page, finding->ranks,
                          finding->leak || finding->noise ? NULL : finding->ranks);
    }
    rk_html_put(page, "<span class=\"function\">%s</span>", finding->kind);
    if (finding->count > 1) {
        g_autofree char *count = g_strdup_printf("%" PRId64, finding->count);
        rk_html_put(page, "<span class=\"faint\">%s %s</span>", count,
                    finding->leak ? "blocks" : "times");
    }
    rk_html_put(page, "</summary><p>%s %s</p>", finding->message,
                finding->remedy ? finding->remedy : "");
    for (size_t n = 0; finding->traces && n < finding->traces->len; n++) {
        put_trace(page, rk_traces_at(finding->traces, n), list->all_frames);
    }
    rk_html_put(page, "</details>");
}

static void put_list(GString *page, const char *title, const GArray *findings, bool all_frames)
{
    rk_html_put(page, "<section><h2>%s (%u)</h2>", title, findings->len);
    rk_html_put_list(page, findings->len, "findings", put_finding, &(List){findings, all_frames});
    rk_html_put(page, "</section>");
}

void rk_html_put_findings(GString *page, const RkReport *report, bool all_frames)
{
    if (report->findings->len > 0) {
        put_list(page, "Findings", report->findings, all_frames);
    }
    if (all_frames && report->noise->len > 0) {
        put_list(page, "Noise", report->noise, all_frames);
    }
}
