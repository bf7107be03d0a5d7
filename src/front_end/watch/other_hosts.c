#include "front_end/watch/other_hosts.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/agents/deploy.h"
#include "front_end/agents/key_file.h"
#include "node/launchers/slurm.h"

static void await_watching(RkAgents *agents)
{
    int64_t deadline_us = g_get_monotonic_time() + agents->silence_us;
    RK_FOREACH (const RkNode, node, agents->nodes) {
        while (node->n_owed > 0 && !node->loss && g_get_monotonic_time() < deadline_us) {
            rk_condition_wait(&agents->changed, deadline_us);
        }
    }
}

// Where this fails, the ranks still start their own agents.
static void deploy_in_job(RkWatch *watch, const char *job)
{
    g_auto(RkSlurmPlace) place = {0};
    RkAgents *agents = watch->agents;
    agents->progress = watch->progress;
    if (rk_slurm_find_own(job, agents->silence_us, &place, NULL)) {
        g_autoptr(GPtrArray) hosts = rk_slurm_place_hosts(&place);
        rk_agents_deploy_in_job(agents, &place, hosts, NULL);
    }
    agents->progress = (RkProgress){0};
    await_watching(agents);
}

static bool prepare_for_agents(RkWatch *watch, const char *slurm_job, GError **error)
{
    bool is_first = !watch->agents->hub;
    if (!rk_agents_listen(watch->agents, error)) {
        return false;
    }
    if (slurm_job && rk_text_intern(slurm_job) != watch->slurm_job) {
        watch->slurm_job = rk_text_intern(slurm_job);
        deploy_in_job(watch, slurm_job);
    }
    return !is_first || (watch->key_file = rk_key_file_write(
                             watch->ticket_path, rk_hub_ticket(watch->agents->hub), error));
}

bool rk_watch_other_hosts(RkWatch *watch, const RkRemoteLaunchEvent *event, GError **error)
{
    bool ok = !rk_watch_is_on(watch) || prepare_for_agents(watch, event->slurm_job, error);
    g_prefix_error(error, "ranks on other hosts may go unwatched: ");
    rk_watch_ask(watch, watch->agents->local_node, &rk_proceed_request_schema, NULL, NULL);
    return ok;
}
