/* sarif.c: a report's findings as SARIF 2.1.0, for CI systems. */
#include "front_end/render/render.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/json_writer.h"
#include "front_end/render/tree.h"

#include <string.h>

#define SCHEMA "https://json.schemastore.org/sarif-2.1.0.json"

typedef struct {
    RkJsonWriter *json;
    const char *folder;
    GHashTable *uris; // Of the files so far.
} Writer;

// Writes `@key: {@inner_key: @text}`.
static void put_wrapped(RkJsonWriter *json, const char *key, const char *inner_key,
                        const char *text)
{
    rk_json_writer_open_object(json, key);
    rk_json_writer_put_text(json, inner_key, text);
    rk_json_writer_close(json);
}

static void put_wrapped_number(RkJsonWriter *json, const char *key, const char *inner_key,
                               int64_t number)
{
    rk_json_writer_open_object(json, key);
    rk_json_writer_put_number(json, inner_key, number);
    rk_json_writer_close(json);
}

// Braces are SARIF's placeholders, and brackets its links.
static void put_message(RkJsonWriter *json, const char *text)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    for (; *text; text++) {
        if (strchr("{}[]", *text)) {
            g_string_append_c(plain, strchr("{}", *text) ? *text : '\\');
        }
        g_string_append_c(plain, *text);
    }
    put_wrapped(json, "message", "text", plain->str);
}

static void put_ranks(RkJsonWriter *json, const RkRankSet *ranks)
{
    g_autofree char *text = rk_rank_set_format(ranks);
    put_wrapped(json, "properties", "ranks", text);
}

// CI systems match a relative path with the repository's, so one under the folder is made so.
static const char *obtain_uri(const Writer *writer, const char *file)
{
    char *uri = g_hash_table_lookup(writer->uris, file);
    if (!uri) {
        const char *path =
            file + (g_str_has_prefix(file, writer->folder) ? strlen(writer->folder) : 0);
        g_autofree char *escaped = g_uri_escape_string(path, "/", false);
        uri = g_strconcat(path[0] == '/' ? "file://" : "", escaped, NULL);
        g_hash_table_insert(writer->uris, (gpointer)file, uri);
    }
    return uri;
}

// The caller closes it.
static void open_location(const Writer *writer, const char *key, const RkFrame *frame)
{
    RkJsonWriter *json = writer->json;
    rk_json_writer_open_object(json, key);
    if (frame->file) {
        rk_json_writer_open_object(json, "physicalLocation");
        put_wrapped(json, "artifactLocation", "uri", obtain_uri(writer, frame->file));
        if (frame->line) {
            put_wrapped_number(json, "region", "startLine", frame->line);
        }
        rk_json_writer_close(json);
    }
    if (frame->function) {
        rk_json_writer_open_list(json, "logicalLocations");
        put_wrapped(json, NULL, "fullyQualifiedName", frame->function);
        rk_json_writer_close(json);
    }
}

static void put_stack(const Writer *writer, const RkFinding *finding, size_t index)
{
    RkJsonWriter *json = writer->json;
    const RkFindingStack *trace = rk_traces_at(finding->traces, index);
    rk_json_writer_open_object(json, NULL);
    put_message(json, trace->label ? trace->label : finding->message);
    rk_json_writer_open_list(json, "frames");
    for (size_t depth = trace->frames->len; depth-- > 0;) {
        const RkFrame *frame = rk_frames_at(trace->frames, depth);
        rk_json_writer_open_object(json, NULL);
        open_location(writer, "location", frame);
        if (frame->omitted) {
            g_autofree char *label = rk_frame_label(frame, true);
            put_message(json, label);
        }
        rk_json_writer_close(json);
        if (frame->module) {
            rk_json_writer_put_text(json, "module", frame->module);
        }
        rk_json_writer_close(json);
    }
    rk_json_writer_close(json);
    // The schema wants stacks unique, which the index makes them.
    put_wrapped_number(json, "properties", "index", (int64_t)index);
    rk_json_writer_close(json);
}

static void put_traces(const Writer *writer, const RkFinding *finding)
{
    RkJsonWriter *json = writer->json;
    if (finding->traces->len > 0) {
        rk_json_writer_open_list(json, "locations");
        open_location(writer, NULL, &rk_traces_at(finding->traces, 0)->place);
        rk_json_writer_close(json);
        rk_json_writer_close(json);
    }
    rk_json_writer_open_list(json, "stacks");
    for (size_t i = 0; i < finding->traces->len; i++) {
        put_stack(writer, finding, i);
    }
    rk_json_writer_close(json);
    rk_json_writer_open_list(json, "relatedLocations");
    for (size_t i = 1; i < finding->traces->len; i++) {
        const RkFindingStack *trace = rk_traces_at(finding->traces, i);
        open_location(writer, NULL, &trace->place);
        rk_json_writer_put_number(json, "id", (int64_t)i);
        put_message(json, trace->label ? trace->label : finding->message);
        rk_json_writer_close(json);
    }
    rk_json_writer_close(json);
}

static const char *name_rule(const RkFinding *finding)
{
    return rk_text_intern_printf("%s/%s", finding->tool, finding->kind);
}

static void put_result(const Writer *writer, const RkFinding *finding)
{
    RkJsonWriter *json = writer->json;
    g_autofree char *who = finding->ranks ? rk_rank_set_describe(finding->ranks) : NULL;
    g_autofree char *what = g_strjoin(", on ", finding->message, who, NULL);
    g_autofree char *text = g_strjoin(". ", what, who ? finding->remedy : NULL, NULL);
    rk_json_writer_open_object(json, NULL);
    rk_json_writer_put_text(json, "ruleId", name_rule(finding));
    rk_json_writer_put_text(json, "level", finding->leak ? "warning" : "error");
    put_message(json, text);
    if (finding->traces) {
        rk_json_writer_put_number(json, "occurrenceCount", MAX(finding->count, 1));
        put_ranks(json, finding->ranks);
        put_traces(writer, finding);
    }
    rk_json_writer_close(json);
}

static void put_tool(RkJsonWriter *json, const RkReport *report)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    json_t *rules = json_array();
    RK_FOREACH_VALUE (const RkFinding, finding, report->findings) {
        const char *rule = name_rule(finding);
        if (g_hash_table_add(known, (gpointer)rule)) {
            json_array_append_new(rules, json_pack("{s:s}", "id", rule));
        }
    }
    g_autoptr(json_t) tool = json_pack("{s:{s:s, s:s, s:o}}", "driver", "name", "Rankle", "version",
                                       RK_VERSION, "rules", rules);
    rk_json_writer_put(json, "tool", tool);
}

static void put_invocation(RkJsonWriter *json, const RkReport *report)
{
    bool is_whole = report->unreached->items->len == 0 &&
                    (!report->outcome || report->outcome == RK_OUTCOME_FINISHED);
    rk_json_writer_open_object(json, NULL);
    rk_json_writer_put(json, "executionSuccessful", json_boolean(is_whole));
    rk_json_writer_open_list(json, "toolExecutionNotifications");
    RK_FOREACH (const RkLabel, label, report->unreached->items) {
        rk_json_writer_open_object(json, NULL);
        rk_json_writer_put_text(json, "level", "error");
        put_message(json, label->text);
        put_ranks(json, label->ranks);
        rk_json_writer_close(json);
    }
    rk_json_writer_close(json);
    rk_json_writer_close(json);
}

char *rk_render_sarif(const RkReport *report, const RkRenderOptions *options)
{
    g_autofree char *current = rk_current_folder(), *folder = g_strconcat(current, "/", NULL);
    g_autoptr(GHashTable) uris = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    RkJsonWriter *json = rk_json_writer_new();
    rk_json_writer_open_object(json, NULL);
    rk_json_writer_put_text(json, "$schema", SCHEMA);
    rk_json_writer_put_text(json, "version", "2.1.0");
    rk_json_writer_open_list(json, "runs");
    rk_json_writer_open_object(json, NULL);
    put_tool(json, report);
    rk_json_writer_open_list(json, "invocations");
    put_invocation(json, report);
    rk_json_writer_close(json);
    rk_json_writer_open_list(json, "results");
    RK_FOREACH_VALUE (const RkFinding, finding, report->findings) {
        put_result(&(Writer){json, folder, uris}, finding);
        rk_json_writer_drain(json, options->take_start, options->taker);
    }
    return rk_json_writer_finish(json);
}
