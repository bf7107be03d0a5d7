#include "node/control/breakpoint_diagnosis.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/gpu.h"
#include "node/backend/inspect_ops.h"
#include "node/backend/libraries.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/filter_block.h"
#include "node/control/pretests.h"
#include "node/control/python_link.h"
#include "node/control/worker_group.h"
#include "node/doctor/diagnosis.h"

#include <string.h>

// The result of checking one breakpoint against one inferior's binaries.
typedef struct {
    RkInferior *inferior;
    RkRankBreakpoint *breakpoint;
    RkBreakpointStatus status; // Owns only its diagnostics.
    RkDiagnosis diagnosis;
} Review;

static void review_clear(Review *review)
{
    g_ptr_array_unref(review->status.diagnostics);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Review, review_clear)

static bool is_placed(const Review *review)
{
    return review->status.state == RK_BREAKPOINT_PLACED ||
           review->status.state == RK_BREAKPOINT_IN_KERNEL;
}

static bool has_diagnostic(const Review *review, RkDiagnosticKind kind)
{
    return rk_diagnostics_have(review->status.diagnostics, kind);
}

// Returns the binary, unless it is left out.
static RkBinary *add_binary(const RkInferior *inferior, const char *path, GPtrArray *binaries)
{
    RkBinary *binary = rk_path_is_system_or_runtime(path)
                           ? NULL
                           : rk_binary_cache_open(inferior->pool->binary_cache, path, NULL);
    if (binary) {
        g_ptr_array_add(binaries, binary);
    }
    return binary;
}

static void diagnose(Review *review, RkLocation location)
{
    RkInferior *inferior = review->inferior;
    bool has_ended = inferior->state >= RK_ENDED;
    g_autoptr(GPtrArray) binaries = g_ptr_array_new();
    add_binary(inferior, rk_library_path(inferior, NULL), binaries);
    if (has_ended) {
        const GPtrArray *history = rk_inferior_library_history(inferior);
        RK_FOREACH (const char, path, history) {
            add_binary(inferior, path, binaries);
        }
    } else {
        RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
            RkBinary *binary = add_binary(inferior, library->path, binaries);
            // gdb finds a function's namesake only in the libraries whose symbols it has read.
            if (binary && location.function && rk_location_look_up(binary, &location)->state) {
                inferior->backend->inspect->read_symbols(inferior, library);
            }
        }
    }
    RkDiagnosisInput input = {inferior->pool->binary_cache, binaries, inferior->folder, true,
                              has_ended};
    review->diagnosis = rk_diagnose(&input, location, review->status.diagnostics);
    RkMove move = review->diagnosis.move;
    if (move.from) {
        inferior->backend->breakpoint->map_sources(inferior, move.from, move.to);
    }
}

// Notes that the breakpoint is on this line. @path is NULL for code without lines.
static void add_line(RkBreakpointStatus *status, const char *path, uint32_t line)
{
    const char *file = path ? rk_text_intern(rk_text_basename(path)) : NULL;
    bool is_only_line =
        status->state != RK_BREAKPOINT_PLACED || (status->file == file && status->line == line);
    status->state = RK_BREAKPOINT_PLACED;
    status->file = is_only_line ? file : NULL;
    status->line = status->file ? line : 0;
}

static void find_lines(Review *review)
{
    const RkInferior *inferior = review->inferior;
    uint32_t number = review->status.number;
    g_autoptr(GArray) locations =
        inferior->backend->breakpoint->list_locations(inferior, review->breakpoint->backend_number);
    RK_FOREACH_VALUE (const RkBackendLocation, location, locations) {
        if (location->address && !rk_corrected_location_find(inferior, number, location->address)) {
            add_line(&review->status, location->file, location->line);
        }
    }
    const RkLocationLookup *lookup = review->diagnosis.lookup;
    if (!is_placed(review) && lookup && rk_corrected_locations_have_added(inferior, number)) {
        add_line(&review->status, lookup->file, lookup->line);
    }
    review->status.is_optimised =
        lookup && lookup->optimisation && !g_str_equal(lookup->optimisation, "-O0");
}

// The diagnostics come from Rankle's own reading of the user's binaries. gdb may have placed the
// breakpoint all the same, in a library of the system's, or on another line, past a prologue.
static void drop_disproved_diagnostics(Review *review)
{
    const RkLocationLookup *lookup = review->diagnosis.lookup;
    GPtrArray *diagnostics = review->status.diagnostics;
    for (size_t i = diagnostics->len; is_placed(review) && i-- > 0;) {
        const RkDiagnostic *diagnostic = diagnostics->pdata[i];
        if (!lookup ||
            (diagnostic->kind == RK_DIAGNOSTIC_LINE_MOVED && review->status.line != lookup->line)) {
            g_ptr_array_remove_index(diagnostics, i);
        }
    }
}

// Rankle reads only the host's line tables. So a line that seems to have no code may be in a
// kernel, where a vendor's gdb can stop.
static bool may_be_in_kernel(const Review *review)
{
    return review->inferior->backend->gpu && (has_diagnostic(review, RK_DIAGNOSTIC_DEVICE_CODE) ||
                                              has_diagnostic(review, RK_DIAGNOSTIC_NEVER_EMITTED) ||
                                              has_diagnostic(review, RK_DIAGNOSTIC_OPTIMISED_AWAY));
}

static void leave_to_vendor(Review *review)
{
    const RkBinary *binary = review->diagnosis.binary;
    RkDeviceCodeLevel level = binary->device.level;
    review->status.state = RK_BREAKPOINT_IN_KERNEL;
    review->diagnosis.lookup = NULL;
    g_ptr_array_set_size(review->status.diagnostics, 0);
    if (level == RK_DEVICE_CODE_BARE || level == RK_DEVICE_CODE_WITH_LINES) {
        rk_diagnostics_add(
            review->status.diagnostics,
            &(RkDiagnostic){RK_DIAGNOSTIC_NO_DEVICE_DEBUG_INFO, rk_text_intern(binary->path),
                            .flag = level == RK_DEVICE_CODE_WITH_LINES ? rk_text_intern("-lineinfo")
                                                                       : NULL});
    }
}

// Also corrects gdb's locations for the breakpoint.
static Review examine(RkInferior *inferior, RkRankBreakpoint *breakpoint)
{
    Review review = {inferior, breakpoint,
                     rk_breakpoint_status_of(&breakpoint->spec, RK_BREAKPOINT_PENDING)};
    review.status.diagnostics = rk_diagnostics_new();
    RkLocation location;
    if (!inferior->instance->has_cores && rk_location_parse(breakpoint->spec.location, &location)) {
        diagnose(&review, location);
        if (may_be_in_kernel(&review)) {
            leave_to_vendor(&review);
            return review;
        }
        if (!location.function && inferior->state < RK_ENDED) {
            rk_breakpoint_correct_locations(inferior, breakpoint, &review.diagnosis.location);
        }
    }
    find_lines(&review);
    drop_disproved_diagnostics(&review);
    return review;
}

// Records @review's placement and diagnostics as reported. Returns whether any had not been
// reported before.
static bool note_reported(const Review *review)
{
    RkRankBreakpoint *breakpoint = review->breakpoint;
    bool is_new = is_placed(review) && !breakpoint->was_placed;
    breakpoint->was_placed |= is_placed(review);
    RK_FOREACH (const RkDiagnostic, diagnostic, review->status.diagnostics) {
        is_new |= rk_diagnostics_add(breakpoint->reported, diagnostic);
    }
    return is_new;
}

// A header's line is refused only if it has no statement, since a later library may have its code.
static bool can_never_be_hit(const Review *review)
{
    const RkLocationLookup *lookup = review->diagnosis.lookup;
    return !is_placed(review) && lookup && lookup->state == RK_LOOKUP_EMPTY &&
           (!rk_path_is_header(lookup->file) || has_diagnostic(review, RK_DIAGNOSTIC_NO_CODE));
}

bool rk_diagnose_new_breakpoint(RkInferior *inferior, uint32_t number, RkAnswers *answers)
{
    g_auto(Review) review = examine(inferior, rk_breakpoint_find(inferior, number));
    RkBreakpointStatus *status = &review.status;
    status->may_be_python =
        !is_placed(&review) && rk_python_state(inferior)->hook && !strchr(status->location, ':');
    status->state = can_never_be_hit(&review) ? RK_BREAKPOINT_REFUSED : status->state;
    note_reported(&review);
    rk_breakpoint_report(inferior, status, answers);
    if (status->state == RK_BREAKPOINT_REFUSED) {
        return false;
    }
    inferior->backend->breakpoint->catch_event(inferior, RK_CATCH_LOAD);
    RK_FOREACH (RkInferior, worker, rk_workers_list(inferior)) {
        if (worker->state != RK_ATTACHING) {
            rk_diagnose_after_load(worker, false);
        }
    }
    return true;
}

static bool is_in_compiled_code(const RkRankBreakpoint *breakpoint)
{
    return breakpoint->backend_number && breakpoint->spec.number != RK_START_BREAKPOINT &&
           rk_breakpoint_kind_is_in_code(breakpoint->spec.kind);
}

static void log_if_changed(RkInferior *inferior, RkRankBreakpoint *breakpoint)
{
    g_auto(Review) review = examine(inferior, breakpoint);
    review.status.is_update = true;
    // Many libraries are loaded. Only one that has the location, or should have it, is reported.
    bool is_relevant = is_placed(&review) || review.diagnosis.lookup ||
                       has_diagnostic(&review, RK_DIAGNOSTIC_OTHER_COPY);
    if (is_relevant && note_reported(&review)) {
        rk_breakpoint_report(inferior, &review.status, inferior->pool->log);
    }
}

void rk_diagnose_after_load(RkInferior *inferior, bool is_new_program)
{
    (is_new_program ? rk_corrected_locations_clear : rk_corrected_locations_prune)(inferior);
    RK_FOREACH_VALUE (RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        if (is_in_compiled_code(breakpoint)) {
            inferior->backend->breakpoint->catch_event(inferior, RK_CATCH_LOAD);
            log_if_changed(inferior, breakpoint);
        }
    }
}

static bool was_in_kernel(const Review *review)
{
    return review->inferior->backend->breakpoint->was_in_kernel(review->inferior,
                                                                review->breakpoint->backend_number);
}

// cuda-gdb disables the locations in the host's stub for a kernel, which has the kernel's name and
// first line.
static bool is_only_in_stubs(const Review *review)
{
    const RkInferior *inferior = review->inferior;
    g_autoptr(GArray) locations =
        inferior->backend->breakpoint->list_locations(inferior, review->breakpoint->backend_number);
    bool has_stub = false;
    RK_FOREACH_VALUE (const RkBackendLocation, location, locations) {
        if (location->address && location->is_enabled) {
            return false;
        }
        has_stub |= location->address &&
                    !rk_corrected_location_find(inferior, review->status.number, location->address);
    }
    return has_stub;
}

// Returns true, and sets @reason, if the breakpoint is or may be meant for a kernel whose code the
// debugger has never seen.
static bool find_missing_kernel(const Review *review, RkNeverHitReason *reason)
{
    if (!review->inferior->backend->gpu || was_in_kernel(review) || review->breakpoint->n_reached) {
        return false;
    }
    // A kernel may have run unseen if it has no lines, or if the debugger could not see any.
    bool is_blind = rk_gpu_has_complained(review->inferior);
    if (review->status.state == RK_BREAKPOINT_IN_KERNEL) {
        is_blind |= review->diagnosis.binary->device.level == RK_DEVICE_CODE_BARE;
    } else if (!is_only_in_stubs(review)) {
        // The host has a function of the same name and line for each __device__ function.
        *reason = RK_NEVER_REACHED_OR_LOADED;
        return is_placed(review) && !is_blind && !review->breakpoint->spec.condition &&
               review->status.file &&
               g_regex_match_simple("\\.(cu|cuh|hip)$", review->status.file, G_REGEX_RAW, 0);
    }
    *reason = is_blind ? RK_NEVER_PLACED : RK_NEVER_LOADED;
    return true;
}

static RkNeverHitReason find_reason(const Review *review)
{
    const RkRankBreakpoint *breakpoint = review->breakpoint;
    const RkLocationLookup *lookup = review->diagnosis.lookup;
    RkNeverHitReason reason;
    if (find_missing_kernel(review, &reason)) {
        return reason;
    }
    if (breakpoint->spec.condition && (is_placed(review) || was_in_kernel(review)) &&
        review->inferior->backend->breakpoint->tests_condition(review->inferior,
                                                               breakpoint->spec.kind)) {
        return RK_NEVER_REACHED_OR_TRUE;
    }
    if (breakpoint->n_reached) {
        return RK_NEVER_TRUE;
    }
    return breakpoint->was_placed || was_in_kernel(review) ||
                   (lookup && lookup->state >= RK_LOOKUP_MOVED &&
                    !has_diagnostic(review, RK_DIAGNOSTIC_OTHER_NAME))
               ? RK_NEVER_REACHED
               : RK_NEVER_PLACED;
}

static void log_never_hit(RkInferior *inferior, RkRankBreakpoint *breakpoint)
{
    g_auto(Review) review = examine(inferior, breakpoint);
    const RkBreakpointSpec *spec = &breakpoint->spec;
    RkBreakpointNeverHit never_hit = {spec->number, spec->kind, spec->location,
                                      find_reason(&review)};
    if (never_hit.reason == RK_NEVER_TRUE) {
        never_hit.n_reached = breakpoint->n_reached;
        never_hit.may_be_reached_more = breakpoint->may_be_reached_more;
        never_hit.threads = spec->threads;
        never_hit.has_condition = spec->condition != NULL;
    } else {
        never_hit.diagnostics = review.status.diagnostics;
    }
    const RkUnfollowedChildren *unfollowed = rk_workers_unfollowed(inferior);
    bool has_unfollowed =
        unfollowed->programs->len > 0 || unfollowed->are_unsupported || unfollowed->worker_limit;
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    if (never_hit.reason == RK_NEVER_REACHED || never_hit.reason == RK_NEVER_REACHED_OR_LOADED ||
        ((never_hit.reason == RK_NEVER_PLACED || never_hit.reason == RK_NEVER_LOADED) &&
         has_unfollowed)) {
        g_ptr_array_extend(children, unfollowed->programs, NULL, NULL);
        g_ptr_array_add(children, NULL);
        never_hit.unfollowed_children = (char **)children->pdata;
        never_hit.has_unsupported_workers = unfollowed->are_unsupported;
        never_hit.worker_limit = unfollowed->worker_limit;
        never_hit.may_predate_attach = !inferior->is_launched;
    }
    rk_inferior_reply(inferior, inferior->pool->log, &rk_breakpoint_never_hit_schema, &never_hit);
}

static void log_never_hit_in_python(const RkInferior *inferior, const RkRankBreakpoint *breakpoint)
{
    const RkBreakpointSpec *spec = &breakpoint->spec;
    RkBreakpointNeverHit never_hit = {spec->number, spec->kind, spec->location,
                                      rk_python_state(inferior)->is_trace_replaced ? RK_NEVER_TRACED
                                      : spec->kind == RK_BREAKPOINT_CATCH          ? RK_NEVER_RAISED
                                      : !breakpoint->was_placed ? RK_NEVER_IMPORTED
                                      : spec->condition         ? RK_NEVER_REACHED_OR_TRUE_PYTHON
                                                                : RK_NEVER_REACHED};
    if (breakpoint->n_reached > 0 && spec->threads && !spec->condition) {
        never_hit.reason = RK_NEVER_TRUE;
        never_hit.n_reached = breakpoint->n_reached;
    }
    never_hit.threads = spec->threads;
    // That no exception was raised is no news, unless its name may be wrong.
    if (never_hit.reason != RK_NEVER_RAISED || !breakpoint->was_placed) {
        rk_inferior_reply(inferior, inferior->pool->log, &rk_breakpoint_never_hit_schema,
                          &never_hit);
    }
}

void rk_diagnose_after_exit(RkInferior *inferior)
{
    inferior->has_just_ended = false;
    rk_filter_block_close_actions(inferior);
    rk_pretests_end(inferior);
    rk_corrected_locations_clear(inferior);
    RK_FOREACH_VALUE (RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        if (rk_inferior_is_worker(inferior) || breakpoint->n_hits || breakpoint->is_disabled) {
            continue;
        }
        if (!breakpoint->backend_number) {
            log_never_hit_in_python(inferior, breakpoint);
        } else if (is_in_compiled_code(breakpoint)) {
            log_never_hit(inferior, breakpoint);
        }
    }
}
