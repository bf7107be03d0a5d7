#include "faces/dap/neovim.h"

#include <string.h>

static bool has_reason(const json_t *stop, const char *reason)
{
    return g_strcmp0(rk_json_text(stop, "reason"), reason) == 0;
}

// The stop with the highest weight is the one to follow.
static int weigh(const RkAdapter *adapter, const json_t *stop)
{
    int64_t id = rk_json_number(stop, "threadId");
    return id == adapter->followed_thread  ? 4
           : id == adapter->wanted_thread  ? 3
           : has_reason(stop, "exception") ? 2
                                           : !has_reason(stop, "pause");
}

static void emit(RkAdapter *adapter, const json_t *stop, bool is_followed)
{
    json_t *body = json_deep_copy(stop);
    if (!is_followed || has_reason(stop, "pause")) {
        json_object_set_new(body, "reason", json_string(is_followed ? "halt" : "pause"));
    }
    json_object_set_new(body, "preserveFocusHint", json_boolean(!is_followed));
    rk_wire_emit(&adapter->wire, "stopped", body);
}

void rk_neovim_emit_stops(RkAdapter *adapter, const json_t *stops)
{
    const json_t *best = json_array_get(stops, 0);
    for (size_t i = 1; i < json_array_size(stops); i++) {
        const json_t *stop = json_array_get(stops, i);
        best = weigh(adapter, stop) > weigh(adapter, best) ? stop : best;
    }
    if (best && !adapter->followed_thread) {
        adapter->followed_thread = (int)rk_json_number(best, "threadId");
        adapter->wanted_thread = 0;
    }
    for (size_t i = 0; i < json_array_size(stops); i++) {
        const json_t *stop = json_array_get(stops, i);
        emit(adapter, stop, rk_json_number(stop, "threadId") == adapter->followed_thread);
    }
}

void rk_neovim_leave_thread(RkAdapter *adapter, int id)
{
    if (id && id == adapter->followed_thread) {
        adapter->followed_thread = 0;
        adapter->wanted_thread = id;
        rk_wire_emit(&adapter->wire, "continued",
                     json_pack("{s:i, s:b}", "threadId", id, "allThreadsContinued", false));
    }
}

void rk_neovim_note_resume(RkAdapter *adapter, int id)
{
    adapter->followed_thread = 0;
    adapter->wanted_thread = id;
    // It does not read `allThreadsContinued` in the response.
    if (adapter->is_neovim && !id) {
        rk_wire_emit(&adapter->wire, "continued",
                     json_pack("{s:i, s:b}", "threadId", 1, "allThreadsContinued", true));
    }
}

static const char *name_at(const GPtrArray *parts, size_t index)
{
    return ((const RkVariable *)parts->pdata[index])->name;
}

char **rk_neovim_name_parts(const RkAdapter *adapter, const GPtrArray *parts)
{
    bool are_numbered = false;
    for (size_t i = 1; adapter->is_neovim && i < parts->len && *name_at(parts, 0) == '('; i++) {
        are_numbered |= strcmp(name_at(parts, i - 1), name_at(parts, i)) > 0;
    }
    int width = g_snprintf(NULL, 0, "%u", parts->len);
    char **names = g_new0(char *, parts->len + 1);
    for (size_t i = 0; i < parts->len; i++) {
        const RkVariable *part = parts->pdata[i];
        bool is_rest = adapter->is_neovim && part->children.first > 0 && !part->is_rank_group;
        names[i] = is_rest        ? g_strconcat("…", part->name, NULL) // That sorts last.
                   : are_numbered ? g_strdup_printf("#%0*zu %s", width, i + 1, part->name)
                                  : g_strdup(part->name);
    }
    return names;
}
