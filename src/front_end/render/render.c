#include "front_end/render/render.h"

#include "common/base/error.h"
#include "front_end/render/json_writer.h"

static const RkFormat formats[] = {
    {"text", rk_render_text, false}, {"json", rk_render_json, true},
    {"dot", rk_render_dot, false},   {"folded", rk_render_folded, false},
    {"html", rk_render_html, false}, {"sarif", rk_render_sarif, true},
};

const RkFormat *rk_format_find(const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_str_equal(name, formats[i].name)) {
            return &formats[i];
        }
        g_string_append_printf(names, i ? ", %s" : "%s", formats[i].name);
    }
    g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "there is no format '%s'; choose from %s", name,
                names->str);
    return NULL;
}

char *rk_render_json(const RkReport *report, const RkRenderOptions *options G_GNUC_UNUSED)
{
    g_autoptr(json_t) json = rk_report_to_json(report);
    RkJsonWriter *writer = rk_json_writer_new();
    rk_json_writer_put(writer, NULL, json);
    return rk_json_writer_finish(writer);
}
