#include "front_end/verdict/chain_causes.h"

#include "common/base/scoped.h"
#include "front_end/verdict/chain_evidence.h"
#include "front_end/verdict/from_exception.h"
#include "front_end/verdict/plain_cause.h"

#include <string.h>

const RkSchema rk_dead_worker_cause_schema =
    RK_SCHEMA(DeadWorkerCause, RK_FIELD(RkDeadWorkerCause, ranks, RANKS),
              RK_FIELD(RkDeadWorkerCause, program, TEXT), RK_FIELD(RkDeadWorkerCause, signal, TEXT),
              RK_FIELD(RkDeadWorkerCause, status, I32), RK_FIELD(RkDeadWorkerCause, file, TEXT),
              RK_FIELD(RkDeadWorkerCause, line, U32));

const RkSchema rk_held_lock_cause_schema = RK_SCHEMA(
    HeldLockCause, RK_FIELD(RkHeldLockCause, lock, ENUM, .enumeration = &rk_wait_kind_enum),
    RK_FIELD(RkHeldLockCause, ranks, RANKS), RK_FIELD(RkHeldLockCause, waiting, RANKS),
    RK_FIELD(RkHeldLockCause, call, TEXT), RK_FIELD(RkHeldLockCause, path, TEXT),
    RK_FIELD(RkHeldLockCause, outsider, TEXT), RK_FIELD(RkHeldLockCause, outsider_pid, I32));

static RkCause *blame_dead_worker(RkRankSet *ranks, const RkDeadChild *dead)
{
    RkDeadWorkerCause facts = {ranks,        dead->program,    dead->signal,
                               dead->status, dead->place.file, dead->place.line};
    return rk_cause_new(RK_CAUSE_DEAD_WORKER, RK_CERTAINTY_LIKELY, &rk_dead_worker_cause_schema,
                        &facts);
}

RkCause *rk_find_dead_worker(const RkCauseSearch *search)
{
    g_autoptr(GArray) list = rk_chain_evidence_in(search->report, search->blame->culprits);
    RK_FOREACH_VALUE (const RkChainEvidence, evidence, list) {
        if (rk_chain_has_dead_child(evidence->chain)) {
            return blame_dead_worker(evidence->ranks, &evidence->chain->dead);
        }
    }
    return NULL;
}

RkCause *rk_find_worker_behind_exception(const RkReport *report, const RkDeadChild **dead)
{
    const RkStack *traceback = rk_report_find_exception(report);
    const RkRankWaits *waits =
        traceback && strstr(traceback->exception, "BrokenProcessPool")
            ? rk_thread_waits_find(report->thread_waits, rk_rank_set_next(traceback->ranks, 0))
            : NULL;
    *dead = waits ? waits->dead : NULL;
    return *dead ? blame_dead_worker(traceback->ranks, *dead) : NULL;
}

RkCause *rk_find_thread_deadlock(const RkCauseSearch *search)
{
    const RkBlame *blame = search->blame;
    g_autoptr(RkRankSet) faulty = rk_chains_find_faulty(search->report, blame->culprits);
    if (!rk_rank_set_intersects(faulty, blame->culprits)) {
        return NULL;
    }
    return rk_cause_new(
        RK_CAUSE_THREAD_DEADLOCK, RK_CERTAINTY_PROVEN, &rk_plain_cause_schema,
        &(RkPlainCause){blame->culprits, blame->waits->len ? blame->waiters : NULL});
}

RkCause *rk_find_held_file_lock(const RkCauseSearch *search)
{
    const RkBlame *blame = search->blame;
    RK_FOREACH (const RkChain, chain, search->report->chains) {
        const RkChainLink *last = rk_chain_last_link(chain);
        bool is_holder_at_fault =
            chain->is_elsewhere && rk_rank_set_intersects(chain->ranks, blame->waiters) &&
            rk_rank_set_contains(rk_rank_set_is_empty(blame->ends) ? blame->waiters : blame->ends,
                                 chain->holder_rank);
        if (last->waits != RK_WAIT_FILE_LOCK ||
            !(is_holder_at_fault ||
              (chain->outsider && rk_rank_set_intersects(chain->ranks, blame->culprits)))) {
            continue;
        }
        g_autoptr(RkRankSet) holder =
            is_holder_at_fault ? rk_rank_set_new_single(chain->holder_rank) : NULL;
        RkHeldLockCause facts = {last->waits, holder,          chain->ranks,       NULL,
                                 last->path,  chain->outsider, chain->outsider_pid};
        RkCause *cause = rk_cause_new(RK_CAUSE_LOCK_HELD, RK_CERTAINTY_LIKELY,
                                      &rk_held_lock_cause_schema, &facts);
        // Ranks that each hold a lock that the other wants are equally to blame.
        if (blame->waits->len > 0) {
            cause->culprits = g_steal_pointer(&holder);
        }
        return cause;
    }
    return NULL;
}

RkCause *rk_find_lock_held_in_mpi(const RkCauseSearch *search)
{
    const RkBlame *blame = search->blame;
    if (!rk_rank_set_is_empty(blame->ends) || blame->waits->len == 0) {
        return NULL;
    }
    g_autoptr(GArray) list = rk_chain_evidence_in(search->report, blame->waiters);
    RK_FOREACH_VALUE (const RkChainEvidence, evidence, list) {
        const RkChainLink *last = rk_chain_last_link(evidence->chain);
        if (last->in_mpi && evidence->chain->links->len > 1 &&
            rk_wait_is_for_lock(last[-1].waits)) {
            RkHeldLockCause facts = {last[-1].waits, evidence->ranks, evidence->ranks, last->call};
            RkCause *cause = rk_cause_new(RK_CAUSE_LOCK_HELD, RK_CERTAINTY_LIKELY,
                                          &rk_held_lock_cause_schema, &facts);
            cause->culprits = rk_rank_set_copy(evidence->ranks);
            return cause;
        }
    }
    return NULL;
}
