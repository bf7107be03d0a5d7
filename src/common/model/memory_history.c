#include "common/model/memory_history.h"

#include "common/base/error.h"

#define MAX_INTERVAL_US (365 * G_TIME_SPAN_DAY)

static const RkField fields[] = {
    RK_FIELD(RkMemoryHistory, rank, U32, true),
    RK_FIELD(RkMemoryHistory, interval_us, I64, true),
    {NULL},
};

static void clear_history(gpointer data)
{
    RkMemoryHistory *history = data;
    g_array_unref(history->heap_bytes);
    g_array_unref(history->resident_bytes);
}

GArray *rk_memory_histories_new(void)
{
    GArray *histories = g_array_new(false, true, sizeof(RkMemoryHistory));
    g_array_set_clear_func(histories, clear_history);
    return histories;
}

static json_t *samples_to_json(const GArray *samples)
{
    json_t *list = json_array();
    RK_FOREACH_VALUE (const int64_t, bytes, samples) {
        json_array_append_new(list, json_integer(*bytes));
    }
    return list;
}

json_t *rk_memory_histories_to_json(const GArray *histories)
{
    json_t *list = json_array();
    RK_FOREACH_VALUE (const RkMemoryHistory, history, histories) {
        json_t *object = rk_fields_to_json(fields, history);
        json_object_set_new(object, "heap_bytes", samples_to_json(history->heap_bytes));
        json_object_set_new(object, "resident_bytes", samples_to_json(history->resident_bytes));
        json_array_append_new(list, object);
    }
    return list;
}

static bool read_sample(const json_t *json, void *samples, GError **error)
{
    int64_t bytes = json_integer_value(json);
    g_array_append_val(samples, bytes);
    return (json_is_integer(json) && bytes >= 0) ||
           rk_fail(error, RK_ERROR_FORMAT, "a sample is no number of bytes");
}

static bool is_consistent(const RkMemoryHistory *history, GError **error)
{
    return (history->rank < RK_MAX_RANKS && history->interval_us > 0 &&
            history->interval_us <= MAX_INTERVAL_US && history->heap_bytes->len > 0 &&
            history->heap_bytes->len == history->resident_bytes->len) ||
           rk_fail(error, RK_ERROR_FORMAT,
                   "a history of memory needs a rank, an interval and equally many samples");
}

bool rk_memory_history_read(const json_t *json, void *histories, GError **error)
{
    RkMemoryHistory history = {.heap_bytes = g_array_new(false, false, sizeof(int64_t)),
                               .resident_bytes = g_array_new(false, false, sizeof(int64_t))};
    bool ok =
        rk_fields_from_json(fields, json, &history, error) &&
        rk_json_read_list(json, "heap_bytes", read_sample, history.heap_bytes, error) &&
        rk_json_read_list(json, "resident_bytes", read_sample, history.resident_bytes, error) &&
        is_consistent(&history, error);
    if (ok) {
        g_array_append_val(histories, history);
    } else {
        clear_history(&history);
    }
    return ok;
}
