/* watch_endpoints.c: the list of watches, which all pages share. A page adds or removes one, and
 * never sends its own idea of the whole list. */
#include "faces/web/endpoint.h"
#include "faces/web/web_messages.h"

typedef struct {
    char *expression;
    bool remove;
} RkWatchChange;

static const RkSchema change_schema =
    RK_SCHEMA(WatchChange, RK_FIELD(RkWatchChange, expression, STRING, true),
              RK_FIELD(RkWatchChange, remove, BOOL));

static bool serve_change(RkWebState *state, const void *request, void *response G_GNUC_UNUSED,
                         GError **error G_GNUC_UNUSED)
{
    const RkWatchChange *change = request;
    size_t index = 0;
    while (index < json_array_size(state->watches) &&
           !g_str_equal(json_string_value(json_array_get(state->watches, index)),
                        change->expression)) {
        index++;
    }
    if (change->remove) {
        json_array_remove(state->watches, index);
    } else if (index == json_array_size(state->watches) && *change->expression) {
        json_array_append_new(state->watches, json_string(change->expression));
    }
    rk_web_state_mark_changed(state);
    return true;
}

const RkWebEndpoint rk_web_watch_endpoints[] = {
    {"change_watch", &change_schema, &rk_web_empty_schema, serve_change, .is_immediate = true},
    {NULL},
};
