#include "common/model/finding.h"

#include "common/base/scoped.h"

#include <stddef.h>

static const RkField finding_fields[] = {
    {"tool", RK_FIELD_TEXT, offsetof(RkFinding, tool), true},
    {"kind", RK_FIELD_TEXT, offsetof(RkFinding, kind), true},
    {"message", RK_FIELD_TEXT, offsetof(RkFinding, message), true},
    {"remedy", RK_FIELD_TEXT, offsetof(RkFinding, remedy)},
    {"module", RK_FIELD_TEXT, offsetof(RkFinding, module)},
    {"ranks", RK_FIELD_RANKS, offsetof(RkFinding, ranks)},
    {"count", RK_FIELD_I64, offsetof(RkFinding, count)},
    RK_FIELD(RkFinding, heap, POINTER, .schema = &rk_heap_facts_schema),
    {"leak", RK_FIELD_BOOL, offsetof(RkFinding, leak)},
    {"noise", RK_FIELD_TEXT, offsetof(RkFinding, noise)},
    RK_FIELD(RkFinding, arithmetic, POINTER, .schema = &rk_float_hit_schema),
    RK_FIELD(RkFinding, first_us, I64),
    {NULL},
};

static const RkField trace_fields[] = {
    {"role", RK_FIELD_TEXT, offsetof(RkFindingStack, role)},
    {"label", RK_FIELD_TEXT, offsetof(RkFindingStack, label)},
    {NULL},
};

const RkField rk_build_fields[] = {
    {"path", RK_FIELD_TEXT, offsetof(RkBuild, path), true},
    {"debug_info", RK_FIELD_TEXT, offsetof(RkBuild, debug_info), true},
    {"optimisation", RK_FIELD_TEXT, offsetof(RkBuild, optimisation)},
    {"cuda", RK_FIELD_TEXT, offsetof(RkBuild, cuda)},
    {"system", RK_FIELD_BOOL, offsetof(RkBuild, system)},
    {NULL},
};

const RkField rk_fact_fields[] = {
    {"name", RK_FIELD_TEXT, offsetof(RkFact, name), true},
    {"value", RK_FIELD_TEXT, offsetof(RkFact, value), true},
    {NULL},
};

static void clear_trace(gpointer trace)
{
    g_array_unref(((RkFindingStack *)trace)->frames);
}

GArray *rk_traces_new(void)
{
    GArray *traces = g_array_new(false, true, sizeof(RkFindingStack));
    g_array_set_clear_func(traces, clear_trace);
    return traces;
}

static void clear_finding(gpointer data)
{
    RkFinding *finding = data;
    g_free(finding->heap);
    rk_rank_set_free(finding->ranks);
    rk_schema_free(&rk_float_hit_schema, finding->arithmetic);
    g_clear_pointer(&finding->traces, g_array_unref);
}

GArray *rk_findings_new(void)
{
    GArray *findings = g_array_new(false, true, sizeof(RkFinding));
    g_array_set_clear_func(findings, clear_finding);
    return findings;
}

static json_t *trace_to_json(const RkFindingStack *trace)
{
    json_t *object = rk_fields_to_json(trace_fields, trace);
    json_object_set_new(object, "place", rk_fields_to_json(rk_frame_fields, &trace->place));
    json_object_set_new(object, "frames", rk_array_to_json(rk_frame_fields, trace->frames));
    return object;
}

json_t *rk_findings_to_json(const GArray *findings)
{
    json_t *list = json_array();
    RK_FOREACH_VALUE (const RkFinding, finding, findings) {
        json_t *object = rk_fields_to_json(finding_fields, finding);
        if (finding->traces) {
            g_autoptr(json_t) own = trace_to_json(rk_traces_at(finding->traces, 0));
            json_t *related = json_array();
            for (size_t i = 1; i < finding->traces->len; i++) {
                json_array_append_new(related, trace_to_json(rk_traces_at(finding->traces, i)));
            }
            json_object_update(object, own);
            json_object_set_new(object, "related", related);
        }
        json_array_append_new(list, object);
    }
    return list;
}

static bool read_trace(const json_t *json, void *traces, GError **error)
{
    g_array_append_vals(traces, &(RkFindingStack){.frames = rk_frames_new()}, 1);
    RkFindingStack *trace = rk_traces_at(traces, ((GArray *)traces)->len - 1);
    const json_t *place = json_object_get(json, "place");
    return rk_fields_from_json(trace_fields, json, trace, error) &&
           (!place || rk_fields_from_json(rk_frame_fields, place, &trace->place, error)) &&
           rk_array_from_json(rk_frame_fields, json, "frames", trace->frames, error);
}

bool rk_finding_read(const json_t *json, void *findings, GError **error)
{
    g_array_append_vals(findings, &(RkFinding){0}, 1);
    RkFinding *finding =
        &g_array_index((GArray *)findings, RkFinding, ((GArray *)findings)->len - 1);
    if (!rk_fields_from_json(finding_fields, json, finding, error)) {
        return false;
    }
    finding->traces = finding->ranks ? rk_traces_new() : NULL;
    return !finding->traces ||
           (read_trace(json, finding->traces, error) &&
            rk_json_read_list(json, "related", read_trace, finding->traces, error));
}
