#include "node/gdb/stop_records.h"

#include "common/base/text.h"
#include "node/gdb/stack_listing.h"
#include "node/gdb/vendor.h"

static const struct {
    const char *reasons;
    RkStopEventKind kind;
} kinds[] = {
    {"signal-received", RK_EVENT_SIGNAL},
    {"breakpoint-hit", RK_EVENT_BREAKPOINT},
    {"watchpoint-trigger read-watchpoint-trigger access-watchpoint-trigger", RK_EVENT_WATCHPOINT},
    {"solib-event", RK_EVENT_LIBRARIES},
    {"exec", RK_EVENT_EXEC},
    {"end-stepping-range location-reached", RK_EVENT_STEP_ENDED},
    {"function-finished", RK_EVENT_RETURNED},
};

// gdb's own interruptions come with the signal "0".
static bool is_interruption(const char *signal, const RkBackendTraits *traits)
{
    return rk_text_matches(signal, "0 SIGSTOP") ||
           (traits->interrupt_signal && rk_text_matches(signal, RK_INTERRUPTION_NAME));
}

static RkStopEventKind find_kind(const json_t *values, const RkBackendTraits *traits)
{
    const char *reason = rk_mi_text(values, "reason");
    if (rk_mi_text(values, "wpnum")) {
        return RK_EVENT_WATCHPOINT_SCOPE;
    }
    if (!reason) {
        return RK_EVENT_UNEXPLAINED;
    }
    if (is_interruption(rk_mi_text(values, "signal-name"), traits)) {
        return RK_EVENT_INTERRUPTED;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (rk_text_matches(reason, kinds[i].reasons)) {
            return kinds[i].kind;
        }
    }
    return RK_EVENT_OTHER;
}

// Each kind of watchpoint has its number under another key.
static int find_watchpoint(const json_t *values)
{
    uint64_t number = rk_mi_number(values, "wpnum");
    for (const char *const *key = (const char *[]){"wpt", "hw-rwpt", "hw-awpt", NULL}; *key;
         key++) {
        number += rk_mi_number(json_object_get(values, *key), "number");
    }
    return (int)number;
}

RkStopEvent *rk_stop_event_from_mi(const json_t *values, const RkBackendTraits *traits)
{
    const json_t *watched = json_object_get(values, "value");
    const char *now = rk_mi_text(watched, "new");
    RkStopEvent event = {
        .kind = find_kind(values, traits),
        .reason = rk_text_intern(rk_mi_text(values, "reason")),
        .frame = rk_native_frame_from_mi(json_object_get(values, "frame")),
        .breakpoint = (int)rk_mi_number(values, "bkptno"),
        .watchpoint = find_watchpoint(values),
        .signal = rk_text_intern(rk_mi_text(values, "signal-name")),
        .signal_meaning = rk_text_intern(rk_mi_text(values, "signal-meaning")),
        .old_value = g_strdup(rk_mi_text(watched, "old")),
        .value = g_strdup(now ? now : rk_mi_text(watched, "value")),
        .returned = g_strdup(rk_mi_text(values, "return-value")),
        .returned_variable = g_strdup(rk_mi_text(values, "gdb-result-var")),
    };
    return g_memdup2(&event, sizeof event);
}
