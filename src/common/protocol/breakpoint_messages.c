#include "common/protocol/breakpoint_messages.h"

#include "common/base/error.h"

const RkEnum rk_breakpoint_kinds =
    RK_ENUM(BreakpointKind, "break", "trace", "dprintf", "catch", "watch", "rwatch", "awatch");

static const RkEnum changes =
    RK_ENUM(BreakpointChange, "enable", "disable", "delete", "condition", "ignore");

static const RkEnum states =
    RK_ENUM(BreakpointState, "pending", "awaits-python", "placed", "in-kernel", "refused");

static const RkEnum unsupported_reasons =
    RK_ENUM(UnsupportedReason, "python-no-hook", "python-catch", "python-full", "float-traps",
            "late-float-traps");

static const RkEnum never_hit_reasons =
    RK_ENUM(NeverHitReason, "never-placed", "never-reached", "never-true", "never-reached-or-true",
            "never-reached-or-true-python", "never-imported", "never-raised", "never-traced",
            "never-loaded", "never-reached-or-loaded");

static const RkEnum notice_kinds = RK_ENUM(BreakpointNoticeKind, "deferred", "not-set", "deleted",
                                           "will-ignore", "none-set", "saved", "saved-tracepoints");

const RkSchema rk_breakpoint_spec_schema = RK_SCHEMA(
    BreakpointSpec, RK_FIELD(RkBreakpointSpec, number, U32, .required = true),
    RK_FIELD(RkBreakpointSpec, kind, ENUM, .enumeration = &rk_breakpoint_kinds),
    RK_FIELD(RkBreakpointSpec, location, STRING, .required = true),
    RK_FIELD(RkBreakpointSpec, condition, STRING), RK_FIELD(RkBreakpointSpec, is_temporary, BOOL),
    RK_FIELD(RkBreakpointSpec, expressions, STRINGS), RK_FIELD(RkBreakpointSpec, threads, STRING));

const RkSchema rk_add_breakpoint_schema = RK_SCHEMA(
    AddBreakpoint,
    RK_FIELD(RkAddBreakpoint, spec, STRUCT, .required = true, .schema = &rk_breakpoint_spec_schema),
    RK_FIELD(RkAddBreakpoint, counts_from, U32));

const RkSchema rk_add_watchpoint_schema =
    RK_SCHEMA(AddWatchpoint, RK_FIELD(RkAddWatchpoint, spec, STRUCT, .required = true,
                                      .schema = &rk_breakpoint_spec_schema));

const RkSchema rk_change_breakpoint_schema =
    RK_SCHEMA(ChangeBreakpoint, RK_FIELD(RkChangeBreakpoint, number, U32, .required = true),
              RK_FIELD(RkChangeBreakpoint, change, ENUM, .enumeration = &changes),
              RK_FIELD(RkChangeBreakpoint, condition, STRING),
              RK_FIELD(RkChangeBreakpoint, ignore_count, U32));

const RkSchema rk_count_hits_schema =
    RK_SCHEMA(CountHits, RK_FIELD(RkCountHits, number, U32, .required = true));

const RkSchema rk_find_path_schema =
    RK_SCHEMA(FindPath, RK_FIELD(RkFindPath, number, U32, .required = true));

const RkSchema rk_list_functions_schema =
    RK_SCHEMA(ListFunctions, RK_FIELD(RkListFunctions, file, STRING),
              RK_FIELD(RkListFunctions, regex, STRING, .required = true));

const RkSchema rk_breakpoint_status_schema =
    RK_SCHEMA(BreakpointStatus, RK_FIELD(RkBreakpointStatus, number, U32, .required = true),
              RK_FIELD(RkBreakpointStatus, kind, ENUM, .enumeration = &rk_breakpoint_kinds),
              RK_FIELD(RkBreakpointStatus, location, STRING, .required = true),
              RK_FIELD(RkBreakpointStatus, state, ENUM, .enumeration = &states),
              RK_FIELD(RkBreakpointStatus, is_update, BOOL),
              RK_FIELD(RkBreakpointStatus, file, TEXT), RK_FIELD(RkBreakpointStatus, line, U32),
              RK_FIELD(RkBreakpointStatus, diagnostics, LIST, .schema = &rk_diagnostic_schema),
              RK_FIELD(RkBreakpointStatus, may_be_python, BOOL),
              RK_FIELD(RkBreakpointStatus, threads, STRING),
              RK_FIELD(RkBreakpointStatus, lacks_threads, BOOL),
              RK_FIELD(RkBreakpointStatus, is_optimised, BOOL));

const RkSchema rk_breakpoint_unsupported_schema = RK_SCHEMA(
    BreakpointUnsupported,
    RK_FIELD(RkBreakpointUnsupported, reason, ENUM, .enumeration = &unsupported_reasons),
    RK_FIELD(RkBreakpointUnsupported, obstacle, ENUM, .enumeration = &rk_python_obstacle_enum));

const RkSchema rk_breakpoint_never_hit_schema =
    RK_SCHEMA(BreakpointNeverHit, RK_FIELD(RkBreakpointNeverHit, number, U32, .required = true),
              RK_FIELD(RkBreakpointNeverHit, kind, ENUM, .enumeration = &rk_breakpoint_kinds),
              RK_FIELD(RkBreakpointNeverHit, location, STRING, .required = true),
              RK_FIELD(RkBreakpointNeverHit, reason, ENUM, .enumeration = &never_hit_reasons),
              RK_FIELD(RkBreakpointNeverHit, n_reached, I64),
              RK_FIELD(RkBreakpointNeverHit, may_be_reached_more, BOOL),
              RK_FIELD(RkBreakpointNeverHit, diagnostics, LIST, .schema = &rk_diagnostic_schema),
              RK_FIELD(RkBreakpointNeverHit, unfollowed_children, STRINGS),
              RK_FIELD(RkBreakpointNeverHit, has_unsupported_workers, BOOL),
              RK_FIELD(RkBreakpointNeverHit, worker_limit, U32),
              RK_FIELD(RkBreakpointNeverHit, may_predate_attach, BOOL),
              RK_FIELD(RkBreakpointNeverHit, threads, STRING),
              RK_FIELD(RkBreakpointNeverHit, has_condition, BOOL));

const RkSchema rk_hit_count_schema = RK_SCHEMA(
    HitCount, RK_FIELD(RkHitCount, number, U32, .required = true),
    RK_FIELD(RkHitCount, n_hits, U32, .required = true), RK_FIELD(RkHitCount, n_to_ignore, U32));

const RkSchema rk_breakpoint_path_schema = RK_SCHEMA(
    BreakpointPath, RK_FIELD(RkBreakpointPath, number, U32, .required = true),
    RK_FIELD(RkBreakpointPath, kind, ENUM, .enumeration = &rk_breakpoint_kinds),
    RK_FIELD(RkBreakpointPath, path, STRUCT, .required = true, .schema = &rk_hit_path_schema));

const RkSchema rk_slow_breakpoint_schema = RK_SCHEMA(
    SlowBreakpoint, RK_FIELD(RkSlowBreakpoint, number, U32, .required = true),
    RK_FIELD(RkSlowBreakpoint, kind, ENUM, .enumeration = &rk_breakpoint_kinds),
    RK_FIELD(RkSlowBreakpoint, percent, U32),
    RK_FIELD(RkSlowBreakpoint, is_software_watchpoint, BOOL),
    RK_FIELD(RkSlowBreakpoint, path, STRUCT, .required = true, .schema = &rk_hit_path_schema));

const RkSchema rk_traced_value_schema =
    RK_SCHEMA(TracedValue, RK_FIELD(RkTracedValue, expression, STRING, .required = true),
              RK_FIELD(RkTracedValue, value, STRING), RK_FIELD(RkTracedValue, error, STRING),
              RK_FIELD(RkTracedValue, content, POINTER, .schema = &rk_content_schema));

const RkSchema rk_trace_hit_schema =
    RK_SCHEMA(TraceHit, RK_FIELD(RkTraceHit, number, U32, .required = true),
              RK_FIELD(RkTraceHit, hit, U32, .required = true),
              RK_FIELD(RkTraceHit, values, LIST, .schema = &rk_traced_value_schema),
              RK_FIELD(RkTraceHit, output, STRING));

const RkSchema rk_matching_function_schema =
    RK_SCHEMA(MatchingFunction, RK_FIELD(RkMatchingFunction, file, TEXT, .required = true),
              RK_FIELD(RkMatchingFunction, function, TEXT, .required = true));

const RkSchema rk_breakpoint_notice_schema = RK_SCHEMA(
    BreakpointNotice, RK_FIELD(RkBreakpointNotice, kind, ENUM, .enumeration = &notice_kinds),
    RK_FIELD(RkBreakpointNotice, number, U32), RK_FIELD(RkBreakpointNotice, count, U32),
    RK_FIELD(RkBreakpointNotice, detail, STRING));

const RkSchema rk_breakpoint_listing_schema =
    RK_SCHEMA(BreakpointListing,
              RK_FIELD(RkBreakpointListing, spec, STRUCT, .required = true,
                       .schema = &rk_breakpoint_spec_schema),
              RK_FIELD(RkBreakpointListing, is_disabled, BOOL),
              RK_FIELD(RkBreakpointListing, commands, STRING),
              RK_FIELD(RkBreakpointListing, count, POINTER, .schema = &rk_hit_count_schema));

const RkSchema *const rk_breakpoint_answers[] = {&rk_breakpoint_status_schema,
                                                 &rk_breakpoint_unsupported_schema,
                                                 &rk_breakpoint_never_hit_schema,
                                                 &rk_hit_count_schema,
                                                 &rk_breakpoint_path_schema,
                                                 &rk_slow_breakpoint_schema,
                                                 &rk_trace_hit_schema,
                                                 &rk_trace_batch_schema,
                                                 &rk_matching_function_schema,
                                                 &rk_breakpoint_notice_schema,
                                                 &rk_breakpoint_listing_schema,
                                                 NULL};

const char *rk_breakpoint_exception_filter(const RkBreakpointSpec *spec)
{
    static const char word[] = "exception";
    const char *rest = spec->kind == RK_BREAKPOINT_CATCH && g_str_has_prefix(spec->location, word)
                           ? spec->location + sizeof word - 1
                           : NULL;
    return rest && (!*rest || g_ascii_isspace(*rest)) ? rest : NULL;
}

bool rk_breakpoint_check_exception_filter(const RkBreakpointSpec *spec, GError **error)
{
    const char *filter = rk_breakpoint_exception_filter(spec);
    return !filter ||
           g_regex_match_simple("^(\\s+-all)?(\\s+[^\\W\\d]\\w*(\\.\\w+)*)?\\s*$", filter, 0, 0) ||
           rk_fail(error, RK_ERROR_USAGE,
                   "write: catch exception [-all] [TYPE] [if CONDITION], with one class such as "
                   "KeyError");
}
