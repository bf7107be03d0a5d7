/* html.c: the text report as a page that needs nothing else, and runs no script. */
#include "render/render.h"

#include "base/text.h"

char *rk_render_html(const RkReport *report, const RkRenderOptions *options)
{
    g_autofree char *text =
        rk_render_text(report, &(RkRenderOptions){.all_frames = options->all_frames});
    const char *state = report->verdict ? report->verdict->kind : report->outcome;
    g_autofree char *title = rk_text_printable(state ? state : "report");
    return g_markup_printf_escaped(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width\">\n"
        "<meta name=\"color-scheme\" content=\"light dark\">\n"
        "<title>Rankle: %s</title>\n<pre style=\"white-space: pre-wrap\">%s</pre>\n</html>\n",
        title, text);
}
