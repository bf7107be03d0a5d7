#include "front_end/agents/job_search.h"

#include "common/base/error.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/agents/deploy.h"
#include "front_end/agents/report_gather.h"
#include "node/launchers/slurm.h"

#include <netdb.h>

#define SURVEY_PATIENCE_US G_TIME_SPAN_MINUTE

// One job, as the nodes have told of it.
typedef struct {
    RkFoundJob *found;
    const char *launcher, *command, *step;
    uint32_t n_seen;
    bool fits;
    json_t *links;
} Candidate;

typedef struct {
    RkAgents *agents;
    const char *program;
    // What the job must have, where set. A step or a link need show on one of its nodes only.
    const char *key;
    RkSlurmPlace slurm;
    GHashTable *near_ends; // Of the launcher's links, each with its far end.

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
    Candidate *candidate = data;
    rk_found_job_free(candidate->found);
    json_decref(candidate->links);
    g_free(candidate);
}

static const char *get_text(const json_t *json, const char *key)
{
    return rk_text_intern(rk_message_text(json, key));
}

static Candidate *find_candidate(Search *search, const json_t *json)
{
    const char *key = get_text(json, "key");
    RK_FOREACH (Candidate, candidate, search->candidates) {
        if (key && candidate->found->key == key) {
            return candidate;
        }
    }
    RkFoundJob found = {key, (pid_t)rk_message_number(json, "pid"), rk_message_number(json, "size"),
                        g_ptr_array_new(), rk_node_ranks_new()};
    Candidate *candidate = g_new(Candidate, 1);
    *candidate = (Candidate){g_memdup2(&found, sizeof found), get_text(json, "launcher"),
                             get_text(json, "command"), .links = json_array()};
    g_ptr_array_add(search->candidates, candidate);
    return candidate;
}

static bool is_linked_to_launcher(const Search *search, const json_t *links)
{
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        if (g_hash_table_lookup(search->near_ends, get_text(link, "near")) ==
            get_text(link, "far")) {
            return true;
        }
    }
    return false;
}

static void take_sighting(Search *search, RkNode *node, const json_t *json)
{
    const char *step = get_text(json, "slurm_step");
    if ((search->slurm.job && search->slurm.job != get_text(json, "slurm_job")) ||
        (search->key && search->key != get_text(json, "key"))) {
        return;
    }
    Candidate *candidate = find_candidate(search, json);
    RkFoundJob *found = candidate->found;
    json_t *links = json_object_get(json, "links");
    candidate->step = candidate->step ? candidate->step : step;
    candidate->fits |= search->slurm.step  ? search->slurm.step == step
                       : search->near_ends ? is_linked_to_launcher(search, links)
                                           : true;
    json_array_extend(candidate->links, links);
    if (!g_hash_table_contains(found->placement, node)) {
        g_ptr_array_add(found->nodes, node);
    }
    rk_node_ranks_set(found->placement, node, rk_message_text(json, "ranks"));
    const RkRankSet *ranks = g_hash_table_lookup(found->placement, node);
    candidate->n_seen += ranks ? rk_rank_set_count(ranks) : 0;
    if (!found->held_at && json_is_true(json_object_get(json, "held"))) {
        found->held_at = node;
    }
}

static void take_survey(RkNode *node, json_t *answer, void *search)
{
    const json_t *jobs = json_object_get(answer, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        take_sighting(search, node, json_array_get(jobs, i));
    }
}

// Asks the nodes from number @first on.
static void survey(Search *search, size_t first)
{
    const GPtrArray *all = search->agents->nodes;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    for (size_t i = first; i < all->len; i++) {
        g_ptr_array_add(nodes, all->pdata[i]);
    }
    rk_agents_gather(
        search->agents, nodes,
        json_pack("{s:s, s:o*}", "type", "jobs", "program", rk_json_from_path(search->program)),
        SURVEY_PATIENCE_US, take_survey, search);
}

static bool visit(Search *search, const RkStarter *starter, const char *job, const GPtrArray *hosts,
                  GError **error)
{
    size_t first = search->candidates->len ? search->agents->nodes->len : 0;
    if (!rk_agents_deploy(search->agents, rk_starter_choose(starter), job, hosts, error)) {
        return false;
    }
    survey(search, first);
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

static GPtrArray *list_new_peers(const Search *search, const json_t *links)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(links); i++) {
        g_hash_table_add(search->known_peers, (gpointer)get_text(json_array_get(links, i), "own"));
    }
    for (size_t i = 0; i < json_array_size(links); i++) {
        const char *peer = get_text(json_array_get(links, i), "peer");
        if (peer && g_hash_table_add(search->known_peers, (gpointer)peer)) {
            g_ptr_array_add(hosts, name_address(peer));
        }
    }
    return hosts;
}

// A launcher's daemons may form a tree, of which it sees only the top.
static bool follow_links(Search *search, const json_t *links, GError **error)
{
    while (links) {
        g_autoptr(GPtrArray) hosts = list_new_peers(search, links);
        if (hosts->len == 0) {
            break;
        }
        if (!visit(search, &rk_starter_ssh, NULL, hosts, error)) {
            return false;
        }
        links = NULL;
        RK_FOREACH (const Candidate, candidate, search->candidates) {
            if (candidate->fits && candidate->n_seen < candidate->found->size) {
                links = candidate->links;
            }
        }
    }
    return true;
}

static bool visit_slurm_job(Search *search, GError **error)
{
    return visit(search, &rk_starter_slurm, search->slurm.job, search->slurm.hosts, error);
}

static bool follow_leads(Search *search, const json_t *leads, GError **error)
{
    int64_t patience_us = search->agents->silence_us;
    const json_t *links = json_object_get(leads, "links");
    const char *job = rk_message_text(leads, "slurm_job");
    pid_t srun = (pid_t)rk_message_number(leads, "srun");
    search->key = get_text(leads, "key");
    if (srun) {
        return rk_slurm_find_step_of(srun, patience_us, &search->slurm, error) &&
               visit_slurm_job(search, error);
    }
    if (job || (!search->key && !rk_message_number(leads, "launcher"))) {
        return rk_slurm_find_own(job, patience_us, &search->slurm, error) &&
               visit_slurm_job(search, error);
    }
    search->near_ends = search->key ? NULL : g_hash_table_new(NULL, NULL);
    for (size_t i = 0; search->near_ends && i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        g_hash_table_insert(search->near_ends, (gpointer)get_text(link, "far"),
                            (gpointer)get_text(link, "near"));
    }
    return follow_links(search, links, error);
}

static bool follow_user(Search *search, const RkWhere *where, GError **error)
{
    // With a site's own command, the job need not be Slurm's.
    if (where->hosts && (!where->job || rk_starter_choose(&rk_starter_ssh).needs_file)) {
        return visit(search, &rk_starter_ssh, where->job, where->hosts, error);
    }
    return rk_slurm_find(where->job, search->agents->silence_us, &search->slurm, error) &&
           (where->hosts ? visit(search, &rk_starter_ssh, NULL, where->hosts, error)
                         : visit_slurm_job(search, error));
}

static void append_candidate(const Search *search, const Candidate *candidate, GString *list)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    RK_FOREACH (const RkNode, node, candidate->found->nodes) {
        g_ptr_array_add(names, (gpointer)node->name);
    }
    g_autofree char *hosts = rk_host_list_format(names, SIZE_MAX);
    if (search->slurm.job && candidate->step) {
        g_string_append_printf(list, "\n  --job %s.%s", search->slurm.job, candidate->step);
    } else {
        g_string_append_printf(list, "\n  --hosts '%s'", hosts);
    }
    g_string_append_printf(list, "  %s, %u rank%s: %s", candidate->launcher, candidate->n_seen,
                           candidate->n_seen == 1 ? "" : "s", candidate->command);
}

static RkFoundJob *choose(const Search *search, GError **error)
{
    Candidate *chosen = NULL;
    size_t count = 0;
    g_autoptr(GString) list = g_string_new(NULL);
    RK_FOREACH (Candidate, candidate, search->candidates) {
        if (candidate->fits && candidate->found->key) {
            chosen = candidate;
            count++;
            append_candidate(search, candidate, list);
        } else if (candidate->fits && search->slurm.job && count == 0) {
            chosen = candidate;
        }
    }
    if (count > 1) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE,
                    "there are %zu jobs; name one as below, by --program, or by its launcher's "
                    "process id:%s",
                    count, list->str);
        return NULL;
    }
    g_autofree char *lost = rk_agents_describe_strangers(search->agents);
    if (!chosen) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "no ranks of %s were found%s%s",
                    search->program ? search->program : "yours",
                    lost ? ": " : " there; the job has ended, or has yet to start them",
                    lost ? lost : "");
    }
    return chosen ? g_steal_pointer(&chosen->found) : NULL;
}

RkFoundJob *rk_search_job(RkAgents *agents, const RkWhere *where, const json_t *leads,
                          const char *program, GError **error)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(candidate_free);
    g_autoptr(GHashTable) peers = g_hash_table_new(NULL, NULL);
    Search search = {agents, program, .candidates = candidates, .known_peers = peers};
    bool ok = where ? follow_user(&search, where, error) : follow_leads(&search, leads, error);
    RkFoundJob *job = ok ? choose(&search, error) : NULL;
    rk_slurm_place_clear(&search.slurm);
    g_clear_pointer(&search.near_ends, g_hash_table_unref);
    return job;
}
