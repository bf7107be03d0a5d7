#include "front_end/render/text_examination.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

enum {
    INDENT = 2,
    GAP = 2,
};

static void put_findings(RkScreen *screen, const RkReport *report)
{
    guint count = report->findings->len;
    g_autofree char *title = count ? g_strdup_printf("%u finding%s for %s.", count,
                                                     count == 1 ? "" : "s", report->subject)
                                   : g_strdup_printf("No findings for %s.", report->subject);
    rk_screen_put_wrapped(screen, count ? RK_ALERT : RK_STRONG, title, 0);
    rk_screen_end_paragraph(screen);
    RK_FOREACH_VALUE (const RkFinding, finding, report->findings) {
        rk_screen_put_line(screen, RK_STRONG, INDENT, finding->message);
        if (finding->remedy) {
            rk_screen_put_line(screen, RK_PLAIN, INDENT, finding->remedy);
        }
        rk_screen_end_paragraph(screen);
    }
}

// @cells holds rows of @n_columns texts.
static void put_table(RkScreen *screen, const GPtrArray *cells, size_t n_columns)
{
    g_autofree size_t *widths = g_new0(size_t, n_columns);
    for (size_t i = 0; i < cells->len; i++) {
        widths[i % n_columns] = MAX(widths[i % n_columns], rk_screen_measure(cells->pdata[i]));
    }
    for (size_t row = 0; row < cells->len; row += n_columns) {
        for (size_t i = 0, column = 0; i < n_columns; column += widths[i++] + GAP) {
            rk_screen_pad(screen, column);
            rk_screen_put_wrapped(screen, RK_PLAIN, cells->pdata[row + i], column);
        }
        rk_screen_end_line(screen);
    }
    rk_screen_end_paragraph(screen);
}

static void put_builds(RkScreen *screen, const RkReport *report)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    size_t n_hidden = 0;
    RK_FOREACH_VALUE (const RkBuild, build, report->builds) {
        if (build->system && !screen->options->all_frames) {
            n_hidden++;
            continue;
        }
        const char *row[] = {
            rk_text_intern_printf("debug information: %s", build->debug_info),
            rk_text_intern_printf("%s%s%s",
                                  build->optimisation ? build->optimisation : "level unknown",
                                  build->cuda ? ", CUDA: " : "", build->cuda ? build->cuda : ""),
            build->path};
        for (size_t i = 0; i < G_N_ELEMENTS(row); i++) {
            g_ptr_array_add(cells, (gpointer)row[i]);
        }
    }
    put_table(screen, cells, 3);
    if (n_hidden) {
        g_autofree char *text = g_strdup_printf(
            "%zu %s of the system and of installed packages hidden (--all-frames shows all).",
            n_hidden, n_hidden == 1 ? "library" : "libraries");
        rk_screen_put_wrapped(screen, RK_FAINT, text, 0);
        rk_screen_end_paragraph(screen);
    }
}

void rk_screen_put_examination(RkScreen *screen, const RkReport *report)
{
    put_findings(screen, report);
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    RK_FOREACH_VALUE (const RkFact, fact, report->facts) {
        g_ptr_array_add(cells, (gpointer)fact->name);
        g_ptr_array_add(cells, (gpointer)fact->value);
    }
    put_table(screen, cells, 2);
    put_builds(screen, report);
}
