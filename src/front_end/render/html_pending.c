/* html_pending.c: the pending sends and receives, each with the lines that began it. */
#include "front_end/render/html_parts.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/text_pending.h"

enum {
    MAX_ROWS = 16,
};

static void put_line(GString *page, size_t index, void *lines)
{
    const RkPendingLine *line = ((const GPtrArray *)lines)->pdata[index];
    g_autofree char *ranks = rk_rank_set_format(line->ranks);
    rk_html_put(page, "<pre class=\"pending\" data-ranks=\"%s\">%s", ranks, line->text);
    g_string_truncate(page, page->len - 1); // A line end would show.
    RK_FOREACH_VALUE (const RkPendingSite, site, line->sites) {
        g_autofree char *own = rk_rank_set_format(site->ranks);
        rk_html_put(page,
                    " <span class=\"place\" data-ranks=\"%s\" title=\"%s\" data-line=\"%u\">"
                    "%s:%u</span>",
                    own, site->file, site->line, rk_text_basename(site->file), site->line);
        g_string_truncate(page, page->len - 1);
    }
    rk_html_put(page, "</pre>");
}

void rk_html_put_pending(GString *page, const RkReport *report, const RkRankSet *culprits,
                         bool is_complete)
{
    if (report->pending->len == 0) {
        return;
    }
    size_t n_omitted;
    g_autoptr(GPtrArray) lines =
        rk_pending_lines_new(report, culprits, is_complete ? SIZE_MAX : MAX_ROWS, &n_omitted);
    rk_html_put(page, "<section><h2>Pending messages</h2>");
    rk_html_put_list(page, lines->len, "messages", put_line, lines);
    if (n_omitted > 0) {
        rk_html_put(page, "<p class=\"faint\">%zu more are not listed.</p>", n_omitted);
    }
    rk_html_put(page, "</section>");
}
