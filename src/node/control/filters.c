#include "node/control/filters.h"

#include "common/base/scoped.h"
#include "common/base/truth_values.h"
#include "node/backend/breakpoint_ops.h"
#include "node/backend/command_ops.h"
#include "node/backend/libraries.h"
#include "node/conditions/compiler.h"
#include "node/conditions/operators.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/breakpoint_threads.h"
#include "node/control/user_libraries.h"
#include "node/recovery/library.h"

#include <string.h>

bool rk_filter_could_serve(const RkInferior *inferior, const RkRankBreakpoint *breakpoint)
{
    const RkBreakpointSpec *spec = &breakpoint->spec;
    return breakpoint->backend_number && !breakpoint->is_disabled &&
           !inferior->instance->has_cores && rk_breakpoint_kind_is_in_code(spec->kind) &&
           (spec->condition || spec->threads || breakpoint->n_to_ignore ||
            spec->kind != RK_BREAKPOINT_BREAK);
}

GArray *rk_filter_list_sites(const RkInferior *inferior, const RkRankBreakpoint *breakpoint)
{
    uint32_t number = breakpoint->spec.number;
    GArray *sites = rk_corrected_locations_list_added(inferior, number);
    g_autoptr(GArray) locations =
        inferior->backend->breakpoint->list_locations(inferior, breakpoint->backend_number);
    RK_FOREACH_VALUE (const RkBackendLocation, location, locations) {
        if (location->address && !rk_corrected_location_find(inferior, number, location->address)) {
            g_array_append_val(sites, location->address);
        }
    }
    return sites;
}

static char *ask(void *data, const char *expression)
{
    const RkFilterDraft *draft = data;
    const RkBreakpointOps *ops = draft->inferior->backend->breakpoint;
    RkEvaluationResult result = ops->finish_evaluation(
        ops->begin_evaluation(draft->inferior, draft->thread, 0, RK_EVALUATE_VALUE, expression));
    g_free(result.error);
    return result.text;
}

// A condition or a traced expression may assign to a variable at any hit. Otherwise only commands
// do, and used_variables.h sees to those.
static bool is_constant(void *data, const char *name)
{
    RkInferior *inferior = ((const RkFilterDraft *)data)->inferior;
    g_autofree char *all = rk_rank_breakpoints_join_expressions(inferior);
    return !g_regex_match_simple(
               "\"(?:\\\\.|[^\"\\\\\\n])*\"(*SKIP)(*FAIL)|" // As in dprintf's format.
               "\\+\\+|--|(?<![=!<>])=(?!=)|<<=|>>=",
               all, G_REGEX_RAW, 0) &&
           inferior->backend->command->is_number_variable(inferior, name + 1);
}

static RkLoadedBinary load(const RkInferior *inferior, const RkLibrary *library)
{
    RkLoadedBinary loaded = {rk_binary_cache_open(inferior->pool->binary_cache,
                                                  rk_library_path(inferior, library), NULL)};
    return loaded.binary && rk_library_find_bias(inferior, library, loaded.binary, &loaded.bias)
               ? loaded
               : (RkLoadedBinary){0};
}

static bool open_site(RkFilterDraft *draft)
{
    const RkInferior *inferior = draft->inferior;
    const RkLibrary *library = rk_library_at(inferior, draft->address);
    RkLoadedBinary program = load(inferior, NULL),
                   code = library ? load(inferior, library) : program;
    draft->site = (RkSite){code,
                           program,
                           draft->address - code.bias,
                           inferior->rank,
                           draft->function_name,
                           draft->thread ? ask : NULL,
                           draft,
                           is_constant};
    return code.binary && rk_site_init(&draft->site);
}

// The user may have had gdb read or print numbers in another base.
static bool is_decimal(RkFilterDraft *draft, bool in_output_too)
{
    g_autofree char *answer = draft->thread ? ask(draft, in_output_too ? "10" : "10==5+5") : NULL;
    return !draft->thread ||
           (in_output_too ? g_strcmp0(answer, "10") == 0 : rk_truth_parse(answer));
}

static void give_reason(RkHitPath *path, RkTrapReason reason, const char *detail)
{
    if (!path->reason) {
        *path = (RkHitPath){path->kind, reason, g_strdup(detail)};
    }
}

// Returns false if gdb must log the values.
static bool compile_values(RkFilterDraft *draft, const RkBreakpointSpec *spec,
                           RkFilterAction *action, RkTraceFormat *format, RkHitPath *path)
{
    size_t count = spec->expressions ? g_strv_length(spec->expressions) : 0;
    RkTrapReason reason = spec->kind == RK_BREAKPOINT_DPRINTF ? RK_TRAP_DPRINTF
                          : count > RK_MAX_TRACED_VALUES      ? RK_TRAP_TOO_LONG
                          : !is_decimal(draft, true)          ? RK_TRAP_RADIX
                                                              : RK_TRAP_NO_REASON;
    if (reason) {
        give_reason(path, reason, NULL);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        RkTerm term = rk_expression_compile(&draft->site, spec->expressions[i], path);
        action->values[i] = term.value;
        format->kinds[i] = rk_traced_kind_of(&term, draft->site.is_fortran);
        if (format->kinds[i] == RK_TRACED_NONE) {
            give_reason(path, RK_TRAP_TYPE, spec->expressions[i]);
            return false;
        }
    }
    format->number = spec->number;
    format->n_values = action->n_values = count;
    return true;
}

// Returns false if the action would pass no hit.
static bool compile_action(RkFilterDraft *draft, const RkRankBreakpoint *breakpoint, size_t index,
                           bool *may_ignore)
{
    RkSite *site = &draft->site;
    const RkBreakpointSpec *spec = &breakpoint->spec;
    RkFilterAction *action = &g_array_index(draft->actions, RkFilterAction, index);
    RkTraceFormat *format = &g_array_index(draft->formats, RkTraceFormat, index);
    RkHitPath *path = &g_array_index(draft->paths, RkHitPath, index);
    bool is_in_scope = breakpoint->out_of_scope_at != draft->address;
    RkTerm condition = spec->condition && is_in_scope
                           ? rk_expression_compile(site, spec->condition, path)
                           : rk_term_integer(site, is_in_scope, sizeof(int), true);
    action->condition = rk_term_test(site, &condition);
    if (action->condition->op == RK_OP_UNDECIDED) {
        give_reason(path, RK_TRAP_TYPE, spec->condition);
    }
    if (spec->threads) {
        RkTrapReason reason = RK_TRAP_NO_REASON;
        action->condition = rk_breakpoint_threads_compile(
            draft->inferior, draft->thread, spec, site->formulas, action->condition, &reason);
        give_reason(path, reason, NULL);
    }
    if (action->condition->op == RK_OP_UNDECIDED && (path->reason || !spec->threads)) {
        return false;
    }
    if (spec->kind == RK_BREAKPOINT_BREAK) {
        action->ignores = breakpoint->n_to_ignore > 0 && *may_ignore;
        *may_ignore &= !action->ignores;
    } else if (is_in_scope) {
        compile_values(draft, spec, action, format, path);
    }
    path->kind = path->reason ? RK_PATH_PARTLY : RK_PATH_IN_RANK;
    return spec->condition || spec->threads || action->ignores || format->number;
}

// Other filters may be wanted later, so their sites are left alone too.
static GArray *list_taken(const RkFilterDraft *draft)
{
    uint64_t bias = draft->site.code.bias;
    GArray *taken = g_array_new(false, false, sizeof(RkCodeRange));
    for (size_t i = 0; draft->taken && i < draft->taken->len; i++) {
        const RkCodeRange *range = &g_array_index(draft->taken, RkCodeRange, i);
        g_array_append_vals(taken, (&(RkCodeRange){range->start - bias, range->end - bias}), 1);
    }
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(draft->inferior)) {
        if (!rk_filter_could_serve(draft->inferior, breakpoint)) {
            continue;
        }
        g_autoptr(GArray) sites = rk_filter_list_sites(draft->inferior, breakpoint);
        RK_FOREACH_VALUE (const uint64_t, site, sites) {
            RkCodeRange range = {*site - bias, *site - bias + 1};
            g_array_append_vals(taken, &range, *site != draft->address);
        }
    }
    return taken;
}

// gdb notices the end of a watched variable by a breakpoint where its function returns to.
static bool has_scoped_watchpoint(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        if (rk_breakpoint_kind_is_watchpoint(breakpoint->spec.kind) &&
            !g_str_has_prefix(breakpoint->spec.location, "-l")) {
            return true;
        }
    }
    return false;
}

static RkTrapReason find_obstacle(RkFilterDraft *draft)
{
    const RkBackendTraits *traits = &draft->inferior->backend->traits;
    return !traits->preloads_recovery || !rk_recovery_is_built() ? RK_TRAP_PLATFORM
           : !rk_patcher_is_built()                              ? RK_TRAP_NO_DECODER
           : !open_site(draft)                                   ? RK_TRAP_NO_DEBUG_INFO
           : !is_decimal(draft, false)                           ? RK_TRAP_RADIX
                                                                 : RK_TRAP_NO_REASON;
}

static GArray *new_results(size_t size, size_t count)
{
    return g_array_set_size(g_array_new(false, true, size), count);
}

void rk_filter_draft_make(RkFilterDraft *draft, const GArray *numbers)
{
    draft->actions = new_results(sizeof(RkFilterAction), numbers->len);
    draft->formats = new_results(sizeof(RkTraceFormat), numbers->len);
    draft->paths = new_results(sizeof(RkHitPath), numbers->len);
    g_array_set_clear_func(draft->paths, (GDestroyNotify)rk_hit_path_clear);
    RkTrapReason reason = find_obstacle(draft);
    bool may_ignore = !rk_inferior_is_worker(draft->inferior);
    for (size_t i = 0; i < numbers->len && !reason; i++) {
        const RkRankBreakpoint *breakpoint =
            rk_breakpoint_find(draft->inferior, g_array_index(numbers, uint32_t, i));
        if (!breakpoint || !compile_action(draft, breakpoint, i, &may_ignore)) {
            reason = RK_TRAP_SHARED;
        }
    }
    if (!reason) {
        g_autoptr(GArray) taken = list_taken(draft);
        draft->plan = rk_patch_plan_new(draft->site.code.binary, draft->site.address, taken);
        reason = !draft->plan ? RK_TRAP_NO_ROOM
                 : rk_patch_plan_follows_call(draft->plan) && has_scoped_watchpoint(draft->inferior)
                     ? RK_TRAP_WATCHPOINT
                     : RK_TRAP_NO_REASON;
    }
    if (reason) {
        rk_filter_draft_abandon(draft, reason);
    }
}

bool rk_filter_has_names_elsewhere(RkInferior *inferior, const RkRankBreakpoint *breakpoint,
                                   uint64_t address)
{
    g_autoptr(GArray) sites = rk_filter_list_sites(inferior, breakpoint);
    RK_FOREACH_VALUE (const uint64_t, site, sites) {
        g_auto(RkFilterDraft) draft = {inferior, *site};
        g_auto(RkHitPath) path = {0};
        if (*site == address || !open_site(&draft)) {
            continue;
        }
        rk_expression_compile(&draft.site, breakpoint->spec.condition, &path);
        if (path.reason == RK_TRAP_NO_REASON || path.reason == RK_TRAP_OPTIMISED_OUT) {
            return true;
        }
    }
    return false;
}

void rk_filter_draft_abandon(RkFilterDraft *draft, RkTrapReason reason)
{
    g_clear_pointer(&draft->plan, rk_patch_plan_free);
    RK_FOREACH_VALUE (RkHitPath, path, draft->paths) {
        if (reason != RK_TRAP_SHARED) {
            rk_hit_path_clear(path);
        }
        give_reason(path, reason, NULL);
        path->kind = RK_PATH_BY_TRAP;
    }
}

void rk_filter_draft_clear(RkFilterDraft *draft)
{
    rk_site_clear(&draft->site);
    g_clear_pointer(&draft->actions, g_array_unref);
    g_clear_pointer(&draft->formats, g_array_unref);
    g_clear_pointer(&draft->paths, g_array_unref);
    g_clear_pointer(&draft->plan, rk_patch_plan_free);
}
