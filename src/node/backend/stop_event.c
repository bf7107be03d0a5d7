#include "node/backend/stop_event.h"

void rk_stop_event_free(RkStopEvent *event)
{
    if (event) {
        g_free(event->old_value);
        g_free(event->value);
        g_free(event->returned);
        g_free(event->returned_variable);
        rk_schema_free(&rk_float_hit_schema, event->float_hit);
        g_clear_pointer(&event->condition_results, g_hash_table_unref);
        g_free(event);
    }
}

bool rk_stop_event_is_interruption(const RkStopEvent *event)
{
    return event && (event->kind == RK_EVENT_UNEXPLAINED || event->kind == RK_EVENT_INTERRUPTED);
}
