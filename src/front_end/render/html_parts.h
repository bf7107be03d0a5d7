/* html_parts.h: the parts of the HTML report.
 *
 * The page of `rankle debug --web` shows the verdict's parts too, and makes links of them. For
 * that, whatever stands for ranks has the attribute data-ranks, and a place has data-line, with its
 * file as the title. */
#pragma once

#include "front_end/render/render.h"

/** For g_date_time_format(). */
#define RK_HTML_DATE_FORMAT "%F %T %:z"

/** Returns the start of a page, with its styles. */
GString *rk_html_begin_page(void);

/** Appends the launch line and the date, or that they are not known. Only a job has the former. */
void rk_html_put_origin(GString *page, const RkReportOrigin *origin, bool is_job);

/** Appends one line of markup. Whatever the arguments hold becomes text. */
void rk_html_put(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/** Appends @text, whose lines stay lines. Whatever it holds becomes text. */
void rk_html_put_text(GString *page, const char *text);

typedef void (*RkHtmlItem)(GString *page, size_t index, void *data);

/**
 * Calls @put for each of @count items, of which @noun is the plural. Of a long list all but the
 * first hundred are in closed folds, which a browser need not lay out.
 */
void rk_html_put_list(GString *page, size_t count, const char *noun, RkHtmlItem put, void *data);

/** Appends @ranks as a badge, which stands out if all are among @culprits. */
void rk_html_put_ranks(GString *page, const RkRankSet *ranks, const RkRankSet *culprits);

/** Appends the file, the line and its text, as far as they are known. */
void rk_html_put_place(GString *page, const RkFrame *frame);

void rk_html_put_variables(GString *page, const RkReport *report, const RkRankSet *culprits);
void rk_html_put_graph(GString *page, const RkReport *report, const RkRankSet *culprits);
void rk_html_put_pending(GString *page, const RkReport *report, const RkRankSet *culprits,
                         bool is_complete);
void rk_html_put_memory(GString *page, const RkReport *report);
void rk_html_put_tree(GString *page, const RkReport *report, const RkTree *threads,
                      const RkRankSet *culprits, bool all_frames);
void rk_html_put_findings(GString *page, const RkReport *report, bool all_frames);
