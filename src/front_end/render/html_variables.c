/* html_variables.c: the variables of the culprits' frames, under the verdict. */
#include "front_end/render/html_parts.h"
#include "front_end/render/text_locals.h"
#include "front_end/render/text_variables.h"

typedef struct {
    const GPtrArray *groups;
    const RkRankSet *culprits;
} List;

static void put_group(GString *page, size_t index, void *data)
{
    const List *list = data;
    const RkVariableGroup *group = list->groups->pdata[index];
    g_autofree char *where = rk_variable_group_describe(group, false);
    rk_html_put(page, "<div class=\"party\">");
    rk_html_put_ranks(page, group->ranks, list->culprits);
    rk_html_put(page, "%s", where);
    rk_html_put_place(page, &(RkFrame){.file = group->frame->file, .line = group->frame->line});
    g_autoptr(GArray) lines = rk_locals_format(group->locals, group->ranks);
    RK_FOREACH_VALUE (const RkLocalsLine, line, lines) {
        rk_html_put(page, "<code>%s</code>", line->text);
    }
    rk_html_put(page, "</div>");
}

void rk_html_put_variables(GString *page, const RkReport *report, const RkRankSet *culprits)
{
    g_autoptr(GPtrArray) groups = rk_variable_groups_new(report);
    if (groups->len > 0) {
        rk_html_put(page, "<h2>Variables</h2>");
    }
    rk_html_put_list(page, groups->len, "places", put_group, &(List){groups, culprits});
}
