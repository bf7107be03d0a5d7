#include "node/control/divergence.h"

#include "common/base/text.h"
#include "node/backend/inspect_ops.h"
#include "node/backend/value_ops.h"

static bool read_facts(RkInferior *inferior, RkDivergence *facts)
{
    RK_FOREACH_VALUE (RkLibrary, library, inferior->libraries) {
        if (rk_text_matches(rk_text_basename(library->path), RK_REPLAY_LIBRARY)) {
            inferior->backend->inspect->read_symbols(inferior, library);
            uint64_t address =
                inferior->backend->inspect->find_address(inferior, RK_DIVERGENCE_SYMBOL);
            return address && inferior->backend->value->read_memory(inferior, NULL, address, facts,
                                                                    sizeof *facts);
        }
    }
    return false;
}

#define COPY_TEXT(array) g_strndup((array), sizeof(array))

void rk_divergence_examine(RkInferior *inferior, int thread, RkStop *stop)
{
    // The debugger is asked in the selected thread, and before the first stop there is none.
    inferior->thread = inferior->thread ? inferior->thread : thread;
    RkDivergence facts;
    if (!rk_text_matches(stop->signal, "SIGTRAP") || !read_facts(inferior, &facts) ||
        facts.kind == RK_DIVERGED_NOT || facts.kind > RK_DIVERGED_UNCOVERED) {
        return;
    }
    g_autofree char *call = COPY_TEXT(facts.call), *argument = COPY_TEXT(facts.argument);
    RkReplayStop divergence = {
        facts.kind,   facts.limits,   rk_text_intern(call),         rk_text_intern(argument),
        facts.actual, facts.recorded, COPY_TEXT(facts.actual_text), COPY_TEXT(facts.recorded_text)};
    rk_schema_clear(&rk_stop_schema, stop);
    *stop = (RkStop){RK_STOP_DIVERGENCE, .divergence = g_memdup2(&divergence, sizeof divergence)};
}

void rk_divergence_name_callee(const RkInferior *inferior, RkStop *stop)
{
    if (stop->divergence) {
        bool has_caller = !rk_text_matches(inferior->place.module, RK_REPLAY_LIBRARY);
        stop->callee = has_caller ? stop->divergence->call : NULL;
    }
}
