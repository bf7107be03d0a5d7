/* value_requests.c: serves the requests of protocol/value_messages.h. */
#include "common/base/scoped.h"
#include "common/protocol/command_messages.h"
#include "node/backend/contents.h"
#include "node/backend/value_ops.h"
#include "node/control/python_values.h"
#include "node/control/rank_call.h"
#include "node/control/read_only_scope.h"

static void result_clear(gpointer data)
{
    RkValueResult *result = data;
    rk_value_list_clear(&result->list);
    g_free(result->error);
}

static void read_values(const RkRankCall *call)
{
    rk_contents_forget(call->inferiors);
    g_autoptr(GPtrArray) native = rk_python_read_values(call->inferiors, call->body, call->answers);
    const RkValuesRequest *request = call->body;
    g_auto(RkReadOnlyScope) scope = {0};
    if (request->wanted != RK_VALUES_OF_LOCALS) {
        scope = rk_read_only_scope_begin(native, request->expression, call->answers);
    }
    if (native->len == 0) {
        return;
    }
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(RkValueResult));
    g_array_set_clear_func(results, result_clear);
    RK_FOREACH (RkInferior, inferior, native) {
        g_array_append_vals(results, &(RkValueResult){inferior}, 1);
    }
    ((RkInferior *)native->pdata[0])->backend->value->read_values(results, call->body);
    RK_FOREACH_VALUE (const RkValueResult, result, results) {
        if (result->error) {
            rk_inferior_refuse(result->inferior, call->answers, &rk_debugger_text_schema,
                               &(RkDebuggerText){result->error});
        } else {
            rk_inferior_reply(result->inferior, call->answers, &rk_value_list_schema,
                              &result->list);
        }
    }
}

static void read_shape(const RkRankCall *call)
{
    const RkShapeRequest *request = call->body;
    g_autoptr(GPtrArray) native = rk_python_read_shapes(call->inferiors, request, call->answers);
    g_auto(RkReadOnlyScope) scope = {0};
    if (request->is_read_only) {
        scope = rk_read_only_scope_begin(native, request->expression, call->answers);
    }
    RK_FOREACH (RkInferior, inferior, native) {
        g_autoptr(RkOmission) refusal = NULL;
        g_autoptr(RkShape) shape =
            inferior->backend->value->read_shape(inferior, request->expression, &refusal);
        if (shape) {
            rk_inferior_reply(inferior, call->answers, &rk_shape_schema, shape);
        } else {
            rk_inferior_refuse(inferior, call->answers, &rk_omission_schema, refusal);
        }
    }
}

static void read_memory(const RkRankCall *call)
{
    const RkMemoryRequest *request = call->body;
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        void *buffer = g_malloc(request->size);
        bool ok = inferior->backend->value->read_memory(inferior, request->space, request->address,
                                                        buffer, request->size);
        g_autoptr(GBytes) bytes = g_bytes_new_take(buffer, request->size);
        if (ok) {
            rk_inferior_reply(inferior, call->answers, &rk_memory_bytes_schema,
                              &(RkMemoryBytes){bytes});
        } else {
            rk_inferior_refuse(inferior, call->answers, &rk_omission_schema,
                               &(RkOmission){RK_OMIT_UNREADABLE_MEMORY, .address = request->address,
                                             .count = request->size});
        }
    }
}

static void read_content_part(const RkRankCall *call)
{
    RK_FOREACH (RkInferior, inferior, call->inferiors) {
        RkContentPart part = {0};
        if (rk_content_read_part(inferior, call->body, &part)) {
            rk_inferior_reply(inferior, call->answers, &rk_content_part_schema, &part);
        }
        rk_schema_clear(&rk_content_part_schema, &part);
    }
}

const RkRankHandler rk_value_handlers[] = {
    {.schema = &rk_values_request_schema, .run = read_values, .needs_stop = true},
    {.schema = &rk_shape_request_schema, .run = read_shape, .needs_stop = true},
    {.schema = &rk_memory_request_schema, .run = read_memory, .needs_stop = true},
    {.schema = &rk_content_request_schema, .run = read_content_part, .needs_stop = true},
    {NULL},
};
