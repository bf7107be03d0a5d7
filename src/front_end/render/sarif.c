/* sarif.c: a report's findings as SARIF 2.1.0, for CI systems. */
#include "front_end/render/render.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

#define SCHEMA "https://json.schemastore.org/sarif-2.1.0.json"

// Braces are SARIF's placeholders, and brackets its links.
static json_t *message(const char *text)
{
    GString *plain = g_string_new(NULL);
    for (; *text; text++) {
        if (strchr("{}[]", *text)) {
            g_string_append_c(plain, strchr("{}", *text) ? *text : '\\');
        }
        g_string_append_c(plain, *text);
    }
    g_autofree char *escaped = g_string_free(plain, false);
    return json_pack("{s:s}", "text", escaped);
}

// CI systems match a relative path with the repository's, so one under @folder is made so.
static json_t *location(const RkFrame *frame, const char *folder)
{
    json_t *object = json_object();
    if (frame->file) {
        const char *path =
            frame->file + (g_str_has_prefix(frame->file, folder) ? strlen(folder) : 0);
        g_autofree char *escaped = g_uri_escape_string(path, "/", false);
        g_autofree char *uri = g_strconcat(path[0] == '/' ? "file://" : "", escaped, NULL);
        json_object_set_new(object, "physicalLocation",
                            json_pack("{s:{s:s}, s:o*}", "artifactLocation", "uri", uri, "region",
                                      frame->line
                                          ? json_pack("{s:I}", "startLine", (json_int_t)frame->line)
                                          : NULL));
    }
    if (frame->function) {
        json_object_set_new(object, "logicalLocations",
                            json_pack("[{s:s}]", "fullyQualifiedName", frame->function));
    }
    return object;
}

static void add_traces(json_t *result, const RkFinding *finding, const char *folder)
{
    json_t *stacks = json_array(), *related = json_array();
    for (size_t i = 0; i < finding->traces->len; i++) {
        const RkFindingStack *trace = rk_traces_at(finding->traces, i);
        const char *label = trace->label ? trace->label : finding->message;
        json_t *frames = json_array(), *place = location(&trace->place, folder);
        for (size_t depth = trace->frames->len; depth-- > 0;) {
            const RkFrame *frame = rk_frames_at(trace->frames, depth);
            json_array_append_new(frames,
                                  json_pack("{s:o, s:s*}", "location", location(frame, folder),
                                            "module", frame->module));
        }
        // The schema wants stacks unique, which the index makes them.
        json_array_append_new(stacks, json_pack("{s:o, s:o, s:{s:i}}", "message", message(label),
                                                "frames", frames, "properties", "index", (int)i));
        if (i == 0) {
            json_object_set_new(result, "locations", json_pack("[o]", place));
        } else {
            json_object_set_new(place, "id", json_integer((json_int_t)i));
            json_object_set_new(place, "message", message(label));
            json_array_append_new(related, place);
        }
    }
    json_object_set_new(result, "stacks", stacks);
    json_object_set_new(result, "relatedLocations", related);
}

static json_t *make_result(const RkFinding *finding, const char *rule, const char *folder)
{
    g_autofree char *who = finding->ranks ? rk_rank_set_describe(finding->ranks) : NULL;
    g_autofree char *text = g_strjoin(", on ", finding->message, who, NULL);
    json_t *result = json_pack("{s:s, s:s, s:o}", "ruleId", rule, "level",
                               finding->leak ? "warning" : "error", "message", message(text));
    if (finding->traces) {
        json_object_set_new(result, "occurrenceCount", json_integer(MAX(finding->count, 1)));
        json_object_set_new(result, "properties",
                            json_pack("{s:o}", "ranks", rk_json_from_ranks(finding->ranks)));
        add_traces(result, finding, folder);
    }
    return result;
}

static json_t *make_invocation(const RkReport *report)
{
    json_t *notifications = json_array();
    RK_FOREACH (const RkLabel, label, report->unreached->items) {
        json_array_append_new(notifications,
                              json_pack("{s:s, s:o, s:{s:o}}", "level", "error", "message",
                                        message(label->text), "properties", "ranks",
                                        rk_json_from_ranks(label->ranks)));
    }
    bool is_whole = report->unreached->items->len == 0 &&
                    (!report->outcome || report->outcome == RK_OUTCOME_FINISHED);
    return json_pack("{s:b, s:o}", "executionSuccessful", is_whole, "toolExecutionNotifications",
                     notifications);
}

char *rk_render_sarif(const RkReport *report, const RkRenderOptions *options G_GNUC_UNUSED)
{
    g_autofree char *current = g_get_current_dir(), *folder = g_strconcat(current, "/", NULL);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    json_t *rules = json_array(), *results = json_array();
    RK_FOREACH_VALUE (const RkFinding, finding, report->findings) {
        const char *rule = rk_text_intern_printf("%s/%s", finding->tool, finding->kind);
        if (g_hash_table_add(known, (gpointer)rule)) {
            json_array_append_new(rules, json_pack("{s:s}", "id", rule));
        }
        json_array_append_new(results, make_result(finding, rule, folder));
    }
    g_autoptr(json_t) sarif = json_pack(
        "{s:s, s:s, s:[{s:{s:{s:s, s:s, s:o}}, s:[o], s:o}]}", "$schema", SCHEMA, "version",
        "2.1.0", "runs", "tool", "driver", "name", "Rankle", "version", RK_VERSION, "rules", rules,
        "invocations", make_invocation(report), "results", results);
    return rk_render_json_document(sarif);
}
