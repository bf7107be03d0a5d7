/* html_origin.c: the launch line and the date, at the top of every page. */
#include "front_end/render/html_parts.h"

static void put_line(GString *page, const char *title, const char *line)
{
    if (line) {
        rk_html_put(page, "<dt>%s</dt><dd class=\"line\">%s</dd>", title, line);
    }
}

// A saved report may have any text for a date.
static char *format_date(const char *date)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(date, NULL);
    return time ? g_date_time_format(time, RK_HTML_DATE_FORMAT) : g_strdup(date);
}

void rk_html_put_origin(GString *page, const RkReportOrigin *origin, bool is_job)
{
    rk_html_put(page, "<dl class=\"origin\">");
    put_line(page, "Launch line", origin->launch);
    put_line(page, "Against", origin->against);
    put_line(page, "A rank's command line", origin->command);
    if (is_job && !origin->launch && !origin->command) {
        rk_html_put(page, "<dt>Launch line</dt><dd>not recorded</dd>");
    }
    g_autofree char *date = format_date(origin->date ? origin->date : rk_report_date_now());
    rk_html_put(page, "<dt>Date</dt><dd>%s%s</dd></dl>",
                origin->date ? "" : "not recorded; this page was made on ", date);
}
