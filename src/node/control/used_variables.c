#include "node/control/used_variables.h"

#include "node/backend/command_ops.h"
#include "node/control/patch_set.h"
#include "node/control/python_link.h"
#include "node/control/python_orders.h"

static void description_clear(void *description)
{
    g_free(*(char **)description);
}

void rk_used_variables_check(RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(char *), description_clear};
    g_autofree char *expressions = rk_rank_breakpoints_join_expressions(inferior),
                    *now = inferior->backend->command->describe_variables(inferior, expressions);
    char **before = rk_inferior_part(inferior->rank_process, &part);
    bool has_changed = *now && g_strcmp0(*before, now) != 0;
    g_free(*before);
    *before = g_steal_pointer(&now);
    if (has_changed) {
        rk_patch_set_clear(inferior);
    }
    if (has_changed && rk_python_takes_requests(inferior->rank_process)) {
        rk_python_send_orders(inferior->rank_process);
    }
}
