/* html.c: the report as a page that needs nothing else, and runs no script. */
#include "front_end/render/html_parts.h"

#include "common/base/text.h"

#include <string.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n<style>\n"
    ":root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --text: #1c2128; --faint: "
    "#5d6673;\n"
    "  --line: #d5d9e0; --calm: #e3edfb; --link: #1a5cb8; --alert: #b42318; --warm: #fde8e6 }\n"
    "@media (prefers-color-scheme: dark) { :root { --page: #12151a; --card: #1b2027; --text: "
    "#e3e7ed;\n"
    "  --faint: #98a2b0; --line: #363e49; --calm: #1d3352; --link: #82b4ff; --alert: #ff9489; "
    "--warm: #4a201d } }\n"
    "body { font: 15px/1.5 system-ui, sans-serif; background: var(--page); color: var(--text);\n"
    "  max-width: 62em; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }\n"
    "section { background: var(--card); border: 1px solid var(--line); border-radius: 10px;\n"
    "  padding: 1em 1.3em; margin: 1em 0 }\n"
    "h1 { font-size: 1.3em; line-height: 1.35; margin: 0 0 .7em }\n"
    "h2 { font-size: 1em; margin: 0 0 .6em } p { margin: .5em 0 }\n"
    "code, pre, .function, .place { font: 13px/1.6 ui-monospace, monospace }\n"
    "pre { white-space: pre-wrap; margin: 0 } .function { font-weight: 600 } .heading { "
    "font-style: italic }\n"
    "code { display: block; margin: .1em 0 .3em; padding: .1em .6em; background: var(--page); "
    "border-radius: 4px }\n"
    ".faint, .locals { color: var(--faint) } .place { color: var(--link) }\n"
    ".ranks { background: var(--calm); color: var(--link); border-radius: 1em; padding: .1em "
    ".7em;\n"
    "  font-size: 13px; font-weight: 600; white-space: nowrap }\n"
    ".ranks.blamed { background: var(--warm); color: var(--alert) }\n"
    ".party { margin: .6em 0 } summary { cursor: pointer; margin-left: -1em }\n"
    "summary code { margin-left: 1.15em }\n"
    "details { margin: .4em 0; padding-left: 1em } .branch { border-left: 2px solid var(--line); "
    "padding-left: 1.6em }\n"
    "svg { display: block; margin: auto; max-width: 100% } marker { fill: var(--faint) }\n"
    ".arrow { fill: none; stroke: var(--faint); stroke-width: 1.6; marker-end: url(#head) }\n"
    ".any { stroke-dasharray: 5 4 } .box rect { fill: var(--calm); stroke: var(--link) }\n"
    ".box.blamed rect { fill: var(--warm); stroke: var(--alert) }\n"
    "text { fill: var(--text); text-anchor: middle; font-size: 12px } .who { font-weight: 600; "
    "font-size: 13px }\n"
    ".grid { stroke: var(--line) } .curve { fill: none; stroke: var(--link); stroke-width: 1.6 }\n"
    ".curve.blamed { stroke: var(--alert) } text.blamed { fill: var(--alert) }\n"
    "text.before { text-anchor: end } text.after { text-anchor: start }\n"
    ".origin { display: grid; grid-template-columns: max-content 1fr; gap: 0 1em; margin: 0 }\n"
    ".origin dt { color: var(--faint) } .origin dd { margin: 0 }\n"
    ".origin .line { font: 13px/1.75 ui-monospace, monospace }\n"
    "</style>\n";

GString *rk_html_begin_page(void)
{
    return g_string_new(head);
}

static void put_preformatted(GString *page, const char *text)
{
    g_autofree char *markup = g_markup_escape_text(text, -1);
    g_string_append(g_string_append(g_string_append(page, "<pre>"), markup), "</pre>\n");
}

typedef struct {
    const GPtrArray *parties;
    const RkRankSet *culprits;
} Parties;

static void put_party(GString *page, size_t index, void *data)
{
    const Parties *list = data;
    const RkParty *party = list->parties->pdata[index];
    rk_html_put(page, "<div class=\"party\">");
    rk_html_put_ranks(page, party->ranks, list->culprits);
    rk_html_put(page, "%s%s", party->text ? "" : "in ",
                party->text             ? party->text
                : party->place.function ? party->place.function
                                        : "unknown code");
    rk_html_put_place(page, &party->place);
    rk_html_put(page, "</div>");
}

static void put_verdict(GString *page, const RkVerdict *verdict, const RkRankSet *culprits)
{
    const GPtrArray *parties = verdict->details->len ? verdict->details : verdict->culprits;
    rk_html_put_list(page, parties->len, "entries", put_party, &(Parties){parties, culprits});
    if (verdict->advice) {
        rk_html_put(page, "<p class=\"faint\">%s</p>", verdict->advice);
    }
}

static void put_label(GString *page, size_t index, void *labels)
{
    const RkLabel *label = ((const GPtrArray *)labels)->pdata[index];
    rk_html_put(page, "<p>");
    rk_html_put_ranks(page, label->ranks, NULL);
    rk_html_put(page, "%s</p>", label->text);
}

static void put_labels(GString *page, const char *title, const RkLabels *labels)
{
    if (labels->items->len == 0) {
        return;
    }
    rk_html_put(page, "<section><h2>%s</h2>", title);
    rk_html_put_list(page, labels->items->len, "entries", put_label, labels->items);
    rk_html_put(page, "</section>");
}

static void put_conclusion(GString *page, const RkReport *report, const char *text,
                           const RkRankSet *culprits, const RkRenderOptions *plain)
{
    g_autofree char *headline = g_strndup(text, strcspn(text, "\n"));
    rk_html_put(page, "<section><h1>%s</h1>", headline);
    if (report->verdict) {
        put_verdict(page, report->verdict, culprits);
    }
    rk_html_put_variables(page, report, culprits);
    rk_html_put(page, "</section>");
    put_labels(page, report->checker || report->is_comparison ? "Incomplete" : "Unreached",
               report->unreached);
    rk_html_put_graph(page, report, culprits);
    rk_html_put_pending(page, report, culprits, plain->all_frames);
}

char *rk_render_html_verdict(const RkReport *report)
{
    g_autofree char *text = rk_render_verdict(report, &(RkRenderOptions){0});
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(report->verdict);
    GString *page = g_string_new(NULL);
    put_conclusion(page, report, text, culprits, &(RkRenderOptions){0});
    return g_string_free(page, false);
}

char *rk_render_html(const RkReport *report, const RkRenderOptions *options)
{
    RkRenderOptions plain = {.all_frames = options->all_frames};
    g_autoptr(RkTree) tree = rk_tree_new(report, plain.all_frames);
    g_autofree char *text = rk_render_text_with_tree(report, tree, &plain);
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(report->verdict);
    GString *page = rk_html_begin_page();
    rk_html_put(page, "<title>Rankle: %s</title><p class=\"faint\">Rankle's report%s%s</p>",
                report->verdict ? rk_verdict_kind_name(report->verdict->kind) : "report",
                report->launcher ? " on a job under " : "",
                report->launcher ? report->launcher : "");
    rk_html_put_origin(page, &report->origin, !report->subject);
    put_conclusion(page, report, text, culprits, &plain);
    rk_html_put_findings(page, report, plain.all_frames);
    rk_html_put_memory(page, report);
    rk_html_put_tree(page, report, tree, culprits, plain.all_frames);
    put_labels(page, "Notes", report->notes);
    rk_html_put(page, "<section><details%s><summary>As text</summary>",
                report->subject ? " open" : "");
    put_preformatted(page, text);
    rk_html_put(page, "</details></section></html>");
    return g_string_free(page, false);
}
