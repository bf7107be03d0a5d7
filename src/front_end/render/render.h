/* render.h: a report in each format. Pure functions of the model. */
#pragma once

#include "common/model/report_json.h"
#include "front_end/render/tree.h"

typedef struct {
    bool all_frames; /* Hide, fold and shorten nothing. */
    bool colour;
    unsigned width; /* Of the terminal, in columns; 0 where lines may be of any length. */
    /* If set, a format may give it the start of a long text, and return only the rest. */
    void (*take_start)(const char *text, void *taker);
    void *taker;
} RkRenderOptions;

typedef struct {
    const char *name;
    char *(*render)(const RkReport *report, const RkRenderOptions *options);
    bool shows_all; /* It has every frame, whatever the options say. */
} RkFormat;

/** Fails with RK_ERROR_USAGE, listing the formats. */
const RkFormat *rk_format_find(const char *name, GError **error);

char *rk_render_text(const RkReport *report, const RkRenderOptions *options);
char *rk_render_json(const RkReport *report, const RkRenderOptions *options);
char *rk_render_dot(const RkReport *report, const RkRenderOptions *options);
char *rk_render_html(const RkReport *report, const RkRenderOptions *options);
char *rk_render_folded(const RkReport *report, const RkRenderOptions *options);

/** Has the findings alone. Files under the current folder get relative paths. */
char *rk_render_sarif(const RkReport *report, const RkRenderOptions *options);

/** rk_render_text() for a caller that needs the report's @tree too. */
char *rk_render_text_with_tree(const RkReport *report, const RkTree *tree,
                               const RkRenderOptions *options);

/** The parts of the text format, for a debugger's prompt. */
char *rk_render_verdict(const RkReport *report, const RkRenderOptions *options);
char *rk_render_tree(const RkReport *report, const RkRenderOptions *options);

/** The HTML format's sections with the verdict, the wait-for graph and the pending messages. */
char *rk_render_html_verdict(const RkReport *report);

/** Lists what @ranks have pending. Without a record of MPI calls, that is only what they wait for.
 */
char *rk_render_queues(const RkReport *report, const RkRankSet *ranks, bool is_recorded,
                       const RkRenderOptions *options);
