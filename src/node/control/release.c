#include "node/control/release.h"

#include "common/base/scoped.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/breakpoints.h"
#include "node/control/python_entry.h"
#include "node/control/python_link.h"
#include "node/control/run_control.h"
#include "node/control/stepping.h"
#include "node/control/worker_group.h"

// Undoes what control/ has set up in the paused @inferior, before the debugger detaches.
static void clean(RkInferior *inferior)
{
    rk_stepping_end(inferior);
    rk_python_disconnect(inferior);
    rk_python_entry_withdraw(inferior);
    rk_breakpoints_remove_all(inferior);
}

static void detach(const GPtrArray *inferiors, RkAnswers *answers)
{
    if (inferiors->len == 0) {
        return;
    }
    g_autofree char **errors = g_new0(char *, inferiors->len);
    ((RkInferior *)inferiors->pdata[0])->backend->run->detach(inferiors, errors);
    for (size_t i = 0; i < inferiors->len; i++) {
        g_autofree char *error = errors[i];
        if (!error) {
            rk_inferior_set_released(inferiors->pdata[i]);
        } else if (answers) {
            rk_inferior_refuse(inferiors->pdata[i], answers, &rk_run_refusal_schema,
                               &(RkRunRefusal){RK_RUN_REFUSAL_NOT_RELEASED, g_strchomp(error)});
        }
    }
}

static void forget(RkInferior *worker)
{
    rk_corrected_locations_clear(worker);
    rk_workers_remove(worker);
    worker->backend->run->remove_worker(worker);
}

void rk_release_worker(RkInferior *worker)
{
    g_autoptr(GPtrArray) only = RK_LIST(worker);
    rk_inferiors_pause(only);
    if (worker->state < RK_ENDED) {
        clean(worker);
        detach(only, NULL);
    }
    if (worker->state < RK_ENDED) {
        rk_inferior_set_ended(worker, &(RkEnd){RK_END_NOT_RELEASED});
    }
    forget(worker);
}

void rk_release_ranks(const GPtrArray *ranks, RkAnswers *answers)
{
    rk_inferiors_pause(ranks);
    g_autoptr(GPtrArray) live = g_ptr_array_new();
    RK_FOREACH (RkInferior, rank, ranks) {
        if (rank->state >= RK_ENDED) {
            continue;
        }
        const GPtrArray *workers = rk_workers_list(rank);
        while (workers->len > 0) {
            rk_release_worker(workers->pdata[0]);
        }
        clean(rank);
        g_ptr_array_add(live, rank);
    }
    detach(live, answers);
}

void rk_release_stray_workers(RkInferior *rank)
{
    const GPtrArray *workers = rk_workers_list(rank);
    for (size_t i = workers->len; i-- > 0;) {
        RkInferior *worker = workers->pdata[i];
        if (worker->state >= RK_ENDED) {
            forget(worker);
        } else if (rank->state >= RK_ENDED && worker->state != RK_ATTACHING) {
            rk_release_worker(worker);
        }
    }
}
