#include "node/control/float_catch.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/breakpoint_ops.h"
#include "node/control/float_origin.h"
#include "node/control/run_control.h"
#include "node/control/worker_group.h"
#include "node/doctor/linkage.h"
#include "node/patcher/returns.h"
#include "node/recovery/library.h"
#include "node/target/maps.h"

// The functions by which a program may mask the exceptions, and the libraries that have them.
static const char masking_functions[] =
    "fesetenv fesetmode fedisableexcept _gfortran_ieee_procedure_exit "
    "__ieee_exceptions_MOD_ieee_set_halting_mode __ieee_exceptions_MOD_ieee_set_status";
static const char masking_modules[] = "libm.so* libm-2.* libgfortran*";

// The RkFloatExceptions that the debugger's library catches in a process.
static unsigned *caught_in(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(unsigned)};
    return rk_inferior_part(inferior, &part);
}

unsigned rk_float_catch_exceptions(const RkBreakpointSpec *spec)
{
    if (spec->kind != RK_BREAKPOINT_CATCH) {
        return 0;
    }
    return g_str_equal(spec->location, "nan")   ? RK_FLOAT_INVALID
           : g_str_equal(spec->location, "fpe") ? RK_FLOAT_CATCHABLE
                                                : 0;
}

static unsigned find_wanted(const RkInferior *inferior)
{
    unsigned wanted = 0;
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        wanted |= breakpoint->is_disabled ? 0 : rk_float_catch_exceptions(&breakpoint->spec);
    }
    return wanted;
}

// Returns the addresses of the `ret`s of the masking_functions.
static GArray *list_masking_returns(pid_t pid)
{
    GArray *returns = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(RkMaps) maps = rk_maps_read(pid);
    RK_FOREACH_VALUE (const RkMapping, mapping, maps->mappings) {
        bool is_wanted = mapping->executable && mapping->path && !mapping->deleted &&
                         rk_text_matches(rk_text_basename(mapping->path), masking_modules);
        const RkMapping *header = is_wanted ? rk_maps_find_header(maps, mapping) : NULL;
        if (!header) {
            continue;
        }
        // In a container the process has other files than ours.
        g_autofree char *path = g_strdup_printf("/proc/%d/root%s", pid, mapping->path);
        g_autoptr(GArray) entries = rk_file_list_exports(path, masking_functions);
        RK_FOREACH_VALUE (const uint64_t, entry, entries) {
            rk_function_list_returns(pid, header->start + *entry, returns);
        }
    }
    return returns;
}

static void stay_unmasked(RkInferior *inferior, unsigned exceptions)
{
    g_autoptr(GArray) returns = list_masking_returns(inferior->pid);
    RK_FOREACH_VALUE (const uint64_t, address, returns) {
        inferior->backend->breakpoint->order_floats(
            inferior, &(RkFloatOrder){exceptions, .masking_return = *address});
    }
}

// Returns false if the process cannot catch them.
static bool update_process(RkInferior *inferior)
{
    unsigned wanted = find_wanted(inferior);
    if (wanted == *caught_in(inferior) || inferior->state >= RK_ENDED) {
        return true;
    }
    // A thread gets its new masks when it is resumed, which is in the next round.
    if (inferior->state == RK_RUNNING) {
        g_autoptr(GPtrArray) only = RK_LIST(inferior);
        rk_inferiors_pause(only);
    }
    if (!inferior->backend->breakpoint->order_floats(inferior, &(RkFloatOrder){wanted})) {
        return false;
    }
    if (!*caught_in(inferior) && !inferior->backend->traits.has_stub) {
        stay_unmasked(inferior, wanted);
    }
    *caught_in(inferior) = wanted;
    return true;
}

// Evaluating a condition at a hit must not wait for its variables to be made.
static void prepare_conditions(RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        if (breakpoint->spec.condition && rk_float_catch_exceptions(&breakpoint->spec)) {
            g_free(inferior->backend->run->expand_target(inferior, breakpoint->spec.condition));
        }
    }
}

bool rk_float_catch_update(const RkInferior *inferior)
{
    RkInferior *rank = inferior->rank_process;
    bool has_library = rank->backend->traits.preloads_recovery && rk_recovery_is_built();
    if ((!has_library && !rank->backend->traits.has_stub) || rank->instance->has_cores) {
        return false;
    }
    prepare_conditions(rank);
    RK_FOREACH (RkInferior, worker, rk_workers_list(rank)) {
        if (worker->state != RK_ATTACHING) {
            update_process(worker);
        }
    }
    return update_process(rank);
}

void rk_float_catch_share(RkInferior *worker)
{
    update_process(worker);
}

static RkFloatHit *describe(const RkFloatFault *fault, const RkFloatOrigin *origin)
{
    RkFloatHit hit = {NULL, fault->n_lanes, fault->element_bytes == sizeof(float),
                      origin->is_in_math_library, origin->function};
    for (size_t i = 0; i < MIN(fault->n_faulty, RK_MAX_FLOAT_LANES); i++) {
        rk_float_hit_add_lane(&hit, &fault->faulty[i]);
    }
    return g_memdup2(&hit, sizeof hit);
}

void rk_float_catch_examine(RkInferior *inferior, int thread, RkStopEvent *event)
{
    const RkBreakpointOps *ops = inferior->backend->breakpoint;
    RkFloatFault fault;
    if (event->kind != RK_EVENT_SIGNAL || g_strcmp0(event->signal, "SIGFPE") != 0 ||
        !ops->take_float_fault(inferior, thread, &fault)) {
        return;
    }
    event->kind = RK_EVENT_FLOAT_TRAP;
    RkFloatOrigin origin = rk_float_origin_find(inferior, thread, &event->frame);
    if (origin.purpose == RK_FLOAT_ALWAYS_MEANT) {
        ops->order_floats(
            inferior, &(RkFloatOrder){*caught_in(inferior), {event->frame.address, origin.caller}});
    } else if (origin.purpose == RK_FLOAT_NOT_MEANT) {
        event->float_hit = describe(&fault, &origin);
        event->level = origin.level;
    }
}

bool rk_float_catch_is_hit(const RkBreakpointSpec *spec, const RkStopEvent *event)
{
    unsigned exceptions = rk_float_catch_exceptions(spec);
    for (size_t i = 0; event->float_hit && i < rk_list_length(event->float_hit->lanes); i++) {
        const RkFloatLane *lane = event->float_hit->lanes->pdata[i];
        if (exceptions &
            (lane->outcome == RK_FLOAT_MAKES_NAN ? RK_FLOAT_INVALID : RK_FLOAT_OVERFLOW)) {
            return true;
        }
    }
    return false;
}
