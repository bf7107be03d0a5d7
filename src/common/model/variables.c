#include "common/model/variables.h"

#include "common/base/error.h"

enum {
    MAX_MERGED = 64,
};

static const RkField fields[] = {
    RK_FIELD(RkFrameVariables, rank, U32, true),
    RK_FIELD(RkFrameVariables, later, BOOL),
    {NULL},
};

void rk_frame_variables_merge(GArray *variables, const GArray *part)
{
    g_array_append_vals(variables, part->data, variables->len < MAX_MERGED ? part->len : 0);
}

json_t *rk_frame_variables_to_json(const GArray *variables)
{
    json_t *list = json_array();
    RK_FOREACH_VALUE (const RkFrameVariables, entry, variables) {
        json_t *object = rk_fields_to_json(fields, entry);
        json_object_update_new(object, rk_fields_to_json(rk_frame_fields, &entry->frame));
        json_array_append_new(list, object);
    }
    return list;
}

bool rk_frame_variables_read(const json_t *element, void *variables, GError **error)
{
    RkFrameVariables entry = {0};
    if (!rk_fields_from_json(fields, element, &entry, error) ||
        !rk_fields_from_json(rk_frame_fields, element, &entry.frame, error)) {
        return false;
    }
    if (entry.rank >= RK_MAX_RANKS) {
        return rk_fail(error, RK_ERROR_FORMAT, "there is no rank %u", entry.rank);
    }
    g_array_append_val(variables, entry);
    return true;
}
