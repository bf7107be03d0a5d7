/* value_requests.c: serves the requests about expressions, variables and memory. */
#include "common/base/scoped.h"
#include "node/control/rank_call.h"
#include "node/gdb/bytes.h"
#include "node/gdb/convenience.h"
#include "node/gdb/value_layout.h"

static void describe_value(const RkRankCall *call)
{
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        g_autoptr(GError) error = NULL;
        g_autofree char *expression = rk_convenience_rewrite(inferior, call->text, NULL);
        g_autoptr(RkShape) shape = rk_shape_read(inferior, expression, &error);
        g_autofree char *text = shape ? rk_shape_encode(shape) : NULL;
        rk_inferior_answer(inferior, call->answers, !shape, "%s", shape ? text : error->message);
    }
}

static void read_memory(const RkRankCall *call)
{
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        g_autoptr(GError) error = NULL;
        g_autofree guchar *bytes = g_malloc(call->number);
        bool ok =
            rk_inferior_read(inferior, *call->argument ? call->argument : NULL,
                             g_ascii_strtoull(call->text, NULL, 10), bytes, call->number, &error);
        g_autofree char *text = ok ? g_base64_encode(bytes, call->number) : NULL;
        rk_inferior_answer(inferior, call->answers, !ok, "%s", ok ? text : error->message);
    }
}

const RkRankHandler rk_value_handlers[] = {
    {"shape", describe_value, true},
    {"read", read_memory, true},
    {NULL},
};
