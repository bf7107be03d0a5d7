#include "front_end/agents/job_search.h"

#include "common/base/error.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/agents/deploy.h"
#include "front_end/agents/job_choice.h"
#include "front_end/agents/report_gather.h"
#include "node/launchers/slurm.h"

#include <netdb.h>

#define LIST_PATIENCE_US G_TIME_SPAN_MINUTE

typedef struct {
    RkAgents *agents;
    const char *program;
    // What the job must have, where set. A step or a link need show on one of its nodes only.
    const char *key;
    RkSlurmPlace slurm;
    GHashTable *near_ends; // The launcher's links as its peers see them: near end to far end.

    GPtrArray *candidates;
    GHashTable *known_peers; // Addresses that an agent was asked for at, or that one has.
} Search;

void rk_found_job_free(RkFoundJob *job)
{
    if (job) {
        g_ptr_array_unref(job->nodes);
        g_hash_table_unref(job->placement);
        g_free(job);
    }
}

static void candidate_free(gpointer data)
{
    RkJobCandidate *candidate = data;
    rk_found_job_free(candidate->found);
    g_ptr_array_unref(candidate->steps);
    g_array_unref(candidate->links);
    g_free(candidate);
}

static GArray *links_new(void)
{
    return g_array_new(false, false, sizeof(RkTcpLink));
}

static void append_links(GArray *links, const GPtrArray *more)
{
    RK_FOREACH (const RkTcpLink, link, more) {
        g_array_append_vals(links, link, 1);
    }
}

static RkJobCandidate *find_candidate(Search *search, const RkJobPart *part)
{
    RK_FOREACH (RkJobCandidate, candidate, search->candidates) {
        if (part->key && candidate->found->key == part->key) {
            return candidate;
        }
    }
    RkFoundJob found = {part->key, part->script, part->size, g_ptr_array_new(),
                        rk_node_ranks_new()};
    RkJobCandidate *candidate = g_new(RkJobCandidate, 1);
    *candidate = (RkJobCandidate){g_memdup2(&found, sizeof found),
                                  part->launcher,
                                  part->command,
                                  part->program,
                                  g_ptr_array_new(),
                                  part->use,
                                  part->pid,
                                  .links = links_new()};
    g_ptr_array_add(search->candidates, candidate);
    return candidate;
}

static bool is_linked_to_launcher(const Search *search, const RkJobPart *part)
{
    RK_FOREACH (const RkTcpLink, link, part->links) {
        if (g_hash_table_lookup(search->near_ends, link->near_end) == link->far_end) {
            return true;
        }
    }
    return false;
}

static bool part_fits(const Search *search, const RkNode *node, const RkJobPart *part)
{
    const RkSlurmComponent *component = search->slurm.component;
    return search->slurm.step ? search->slurm.step == part->slurm_step
           : component
               ? g_ptr_array_find_with_equal_func(component->hosts, node->name, g_str_equal, NULL)
               : !search->near_ends || is_linked_to_launcher(search, part);
}

static void add_part(Search *search, RkNode *node, const RkJobPart *part)
{
    if ((search->slurm.job && search->slurm.job != part->slurm_job) ||
        (search->key && search->key != part->key)) {
        return;
    }
    RkJobCandidate *candidate = find_candidate(search, part);
    RkFoundJob *found = candidate->found;
    if (part->slurm_step && !g_ptr_array_find(candidate->steps, part->slurm_step, NULL)) {
        g_ptr_array_add(candidate->steps, (gpointer)part->slurm_step);
    }
    candidate->program = candidate->program == part->program ? part->program : NULL;
    candidate->use = MIN(candidate->use, part->use);
    candidate->fits |= (part->key || search->slurm.job) && part_fits(search, node, part);
    append_links(candidate->links, part->links);
    if (!g_hash_table_contains(found->placement, node)) {
        g_ptr_array_add(found->nodes, node);
    }
    rk_node_ranks_set(found->placement, node, part->ranks);
    candidate->n_seen += part->ranks ? rk_rank_set_count(part->ranks) : 0;
    if (!found->held_at && part->is_held) {
        found->held_at = node;
    }
}

static void merge_job_list(RkNode *node, RkMessage *reply, void *search)
{
    const RkJobList *list = rk_message_as(reply, &rk_job_list_schema);
    RK_FOREACH (const RkJobPart, part, list ? list->parts : NULL) {
        add_part(search, node, part);
    }
}

// Asks the nodes from number @first on.
static void list_jobs(Search *search, size_t first)
{
    const GPtrArray *all = search->agents->nodes;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    for (size_t i = first; i < all->len; i++) {
        g_ptr_array_add(nodes, all->pdata[i]);
    }
    RkListJobsRequest request = {(char *)search->program};
    rk_agents_request(search->agents,
                      &(RkAgentRequest){&rk_list_jobs_request_schema, &request, LIST_PATIENCE_US,
                                        merge_job_list, search, nodes});
}

// Has agents started on @hosts, by srun if @is_in_job, and asks them for their jobs.
static bool visit(Search *search, bool is_in_job, const char *job, const GPtrArray *hosts,
                  GError **error)
{
    size_t first = search->candidates->len ? search->agents->nodes->len : 0;
    if (is_in_job ? !rk_agents_deploy_in_job(search->agents, &search->slurm, hosts, error)
                  : !rk_agents_deploy_by_ssh(search->agents, job, hosts, error)) {
        return false;
    }
    list_jobs(search, first);
    return true;
}

// ssh knows hosts, and their keys, by name.
static char *name_address(const char *address)
{
    struct addrinfo *info = NULL;
    char name[NI_MAXHOST];
    bool ok =
        getaddrinfo(address, NULL, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &info) == 0 &&
        getnameinfo(info->ai_addr, info->ai_addrlen, name, sizeof name, NULL, 0, 0) == 0;
    g_clear_pointer(&info, freeaddrinfo);
    g_autoptr(GPtrArray) valid = ok ? rk_host_list_parse(name, NULL) : NULL;
    return g_strdup(valid ? valid->pdata[0] : address);
}

static GPtrArray *list_new_peers(const Search *search, const GArray *links)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func(g_free);
    RK_FOREACH_VALUE (const RkTcpLink, link, links) {
        g_hash_table_add(search->known_peers, (gpointer)link->near_address);
    }
    RK_FOREACH_VALUE (const RkTcpLink, link, links) {
        if (link->far_address &&
            g_hash_table_add(search->known_peers, (gpointer)link->far_address)) {
            g_ptr_array_add(hosts, name_address(link->far_address));
        }
    }
    return hosts;
}

// A launcher's daemons may form a tree, of which it sees only the top.
static bool follow_links(Search *search, const GArray *links, GError **error)
{
    while (links) {
        g_autoptr(GPtrArray) hosts = list_new_peers(search, links);
        if (hosts->len == 0) {
            break;
        }
        if (!visit(search, false, NULL, hosts, error)) {
            return false;
        }
        links = NULL;
        RK_FOREACH (const RkJobCandidate, candidate, search->candidates) {
            if (candidate->fits && candidate->n_seen < candidate->found->size) {
                links = candidate->links;
            }
        }
    }
    return true;
}

// A step may only start the job, as a shell does, or hold a part of it, as that of mpirun's daemons
// does. The rest is then on any of the allocation's hosts.
static bool look_beyond_step(Search *search, GError **error)
{
    const RkJobCandidate *best = rk_job_candidates_best(search->candidates);
    bool is_shell = best && best->use == RK_STEP_SHELL;
    if (!best || (!is_shell && best->n_seen >= best->found->size)) {
        return true;
    }
    g_autoptr(GPtrArray) all = rk_slurm_place_hosts(&search->slurm), others = g_ptr_array_new();
    RK_FOREACH (char, host, all) {
        if (!g_hash_table_contains(search->agents->by_name, rk_text_intern(host))) {
            g_ptr_array_add(others, host);
        }
    }
    if (others->len > 0 && !visit(search, true, NULL, others, error)) {
        return false;
    }
    RK_FOREACH (RkJobCandidate, candidate, is_shell ? search->candidates : NULL) {
        candidate->fits |= candidate->use == RK_STEP_JOB;
    }
    return true;
}

static bool visit_slurm_job(Search *search, GError **error)
{
    if (search->slurm.step) {
        return visit(search, true, NULL, search->slurm.step_hosts, error) &&
               look_beyond_step(search, error);
    }
    g_autoptr(GPtrArray) hosts = rk_slurm_place_hosts(&search->slurm);
    return visit(search, true, NULL, hosts, error);
}

static bool follow_hints(Search *search, const RkJobHints *hints, GError **error)
{
    int64_t patience_us = search->agents->silence_us;
    search->key = hints->key;
    if (hints->srun) {
        return rk_slurm_find_step_of(hints->srun, patience_us, &search->slurm, error) &&
               visit_slurm_job(search, error);
    }
    if (hints->slurm_job || (!hints->key && !hints->launcher)) {
        return rk_slurm_find_own(hints->slurm_job, patience_us, &search->slurm, error) &&
               visit_slurm_job(search, error);
    }
    if (!hints->key) {
        search->near_ends = g_hash_table_new(NULL, NULL);
        RK_FOREACH (const RkTcpLink, link, hints->links) {
            g_hash_table_insert(search->near_ends, (gpointer)link->far_end,
                                (gpointer)link->near_end);
        }
    }
    g_autoptr(GArray) links = links_new();
    append_links(links, hints->links);
    return follow_links(search, links, error);
}

static bool follow_user(Search *search, const RkJobLocation *where, GError **error)
{
    // With a site's own command, the job need not be Slurm's.
    if (where->hosts && (!where->job || rk_starter_choose(&rk_starter_ssh).needs_file)) {
        return visit(search, false, where->job, where->hosts, error);
    }
    return rk_slurm_find(where->job, search->agents->silence_us, &search->slurm, error) &&
           (where->hosts ? visit(search, false, NULL, where->hosts, error)
                         : visit_slurm_job(search, error));
}

static RkFoundJob *choose(const Search *search, GError **error)
{
    if (!rk_job_candidates_check_one(search->candidates, search->slurm.name, search->program,
                                     error)) {
        return NULL;
    }
    RkJobCandidate *chosen = rk_job_candidates_best(search->candidates);
    g_autofree char *lost = rk_agents_describe_unreached(search->agents);
    if (!chosen) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "no ranks of %s were found%s%s",
                    search->program ? search->program : "yours",
                    lost ? ": " : " there; the job has ended, or has yet to start them",
                    lost ? lost : "");
    }
    return chosen ? g_steal_pointer(&chosen->found) : NULL;
}

RkFoundJob *rk_search_job(RkAgents *agents, const RkJobLocation *where, const RkJobHints *hints,
                          const char *program, GError **error)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(candidate_free);
    g_autoptr(GHashTable) peers = g_hash_table_new(NULL, NULL);
    Search search = {agents, program, .candidates = candidates, .known_peers = peers};
    bool ok = where ? follow_user(&search, where, error) : follow_hints(&search, hints, error);
    RkFoundJob *job = ok ? choose(&search, error) : NULL;
    rk_slurm_place_clear(&search.slurm);
    g_clear_pointer(&search.near_ends, g_hash_table_unref);
    return job;
}
