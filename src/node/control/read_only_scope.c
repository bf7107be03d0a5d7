#include "node/control/read_only_scope.h"

#include "common/protocol/command_messages.h"
#include "node/backend/value_ops.h"

RkReadOnlyScope rk_read_only_scope_begin(GPtrArray *inferiors, const char *expression,
                                         RkAnswers *answers)
{
    const RkInferior *checked = NULL;
    const char *refusal = NULL;
    for (guint i = inferiors->len; i-- > 0;) {
        RkInferior *inferior = inferiors->pdata[i];
        // The language and the macros are those of the line.
        if (!checked || checked->place.file != inferior->place.file ||
            checked->place.line != inferior->place.line) {
            refusal = inferior->backend->value->check_read_only(inferior, expression);
            checked = inferior;
        }
        if (refusal) {
            rk_inferior_refuse(inferior, answers, &rk_debugger_text_schema,
                               &(RkDebuggerText){(char *)refusal});
            g_ptr_array_remove_index(inferiors, i);
        }
    }
    RkInferior *first = inferiors->len > 0 ? inferiors->pdata[0] : NULL;
    if (first) {
        first->backend->value->set_read_only(first, true);
    }
    return (RkReadOnlyScope){first};
}

void rk_read_only_scope_end(RkReadOnlyScope *scope)
{
    if (scope->inferior) {
        scope->inferior->backend->value->set_read_only(scope->inferior, false);
    }
}
