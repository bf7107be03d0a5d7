#include "faces/web/endpoints.h"

const RkWebEndpoint *const rk_web_endpoint_tables[] = {
    rk_web_session_endpoints, rk_web_breakpoint_endpoints, rk_web_inspect_endpoints,
    rk_web_value_endpoints,   rk_web_run_actions,          rk_web_breakpoint_actions,
    rk_web_selection_actions, rk_web_watch_endpoints,      NULL};

const RkWebEndpoint *rk_web_endpoint_find(const char *path)
{
    for (const RkWebEndpoint *const *table = rk_web_endpoint_tables; *table; table++) {
        for (const RkWebEndpoint *endpoint = *table; endpoint->path; endpoint++) {
            if (*path == '/' && g_str_equal(path + 1, endpoint->path)) {
                return endpoint;
            }
        }
    }
    return NULL;
}

static void read_field(const RkField *field, const json_t *body, void *request)
{
    const RkSchema one = {.fields = (RkField[]){*field, {NULL}}};
    if (rk_fields_from_json(one.fields, body, request, NULL)) {
        return;
    }
    rk_schema_clear(&one, request);
    void **value = (void **)((char *)request + field->offset);
    if (field->required && field->type == RK_FIELD_STRING) {
        *value = g_strdup("");
    } else if (field->required && field->type == RK_FIELD_STRINGS) {
        *value = g_new0(char *, 1);
    }
}

static bool read_request(const RkWebEndpoint *endpoint, const json_t *body, void *request,
                         GError **error)
{
    if (endpoint->is_action) {
        return rk_fields_from_json(endpoint->request->fields, body, request, error);
    }
    for (const RkField *field = endpoint->request->fields; field->key; field++) {
        read_field(field, body, request);
    }
    return true;
}

json_t *rk_web_endpoint_call(const RkWebEndpoint *endpoint, RkWebState *state, const json_t *body,
                             GError **error)
{
    void *request = g_malloc0(endpoint->request->size),
         *response = g_malloc0(endpoint->response->size);
    json_t *result = read_request(endpoint, body, request, error) &&
                             endpoint->serve(state, request, response, error)
                         ? rk_fields_to_json(endpoint->response->fields, response)
                         : NULL;
    rk_schema_free(endpoint->request, request);
    rk_schema_free(endpoint->response, response);
    return result;
}
