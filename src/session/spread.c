#include "session/spread.h"

#include "base/scoped.h"
#include "base/text.h"
#include "launchers/slurm.h"
#include "session/deploy.h"

static void await_watching(RkFleet *fleet)
{
    int64_t deadline_us = g_get_monotonic_time() + fleet->silence_us;
    RK_FOREACH (const RkNode, node, fleet->nodes) {
        while (node->n_owed > 0 && !node->cause && g_get_monotonic_time() < deadline_us) {
            rk_fleet_poll(fleet, NULL, 0, deadline_us);
        }
    }
}

// Where this fails, the ranks still bring their own agents.
static void deploy_in_job(RkWatch *watch, const char *job)
{
    g_auto(RkSlurmPlace) place = {0};
    RkFleet *fleet = watch->fleet;
    fleet->progress = watch->progress;
    if (rk_slurm_find_own(job, fleet->silence_us, &place, NULL)) {
        rk_fleet_deploy(fleet, rk_starter_choose(&rk_starter_slurm), place.job, place.hosts, NULL);
    }
    fleet->progress = (RkProgress){0};
    await_watching(fleet);
}

static bool open_up(RkWatch *watch, const char *slurm_job, GError **error)
{
    bool is_first = !watch->fleet->hub;
    if (!rk_fleet_listen(watch->fleet, error)) {
        return false;
    }
    if (slurm_job && rk_text_intern(slurm_job) != watch->slurm_job) {
        watch->slurm_job = rk_text_intern(slurm_job);
        deploy_in_job(watch, slurm_job);
    }
    return !is_first || rk_ticket_file_write(watch->fleet, watch->ticket_path, error);
}

bool rk_spread(RkWatch *watch, const RkNews *news, GError **error)
{
    bool ok = !rk_watch_is_on(watch) ||
              open_up(watch, rk_message_text(news->message, "slurm_job"), error);
    g_prefix_error(error, "ranks on other hosts may go unwatched: ");
    rk_watch_ask(watch, news->node, rk_message_new("proceed"), NULL);
    return ok;
}
