#include "front_end/agents/deploy.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/agents/key_file.h"
#include "node/launchers/child.h"

#include <string.h>

#define TICK_US (20 * G_TIME_SPAN_MILLISECOND)

// sshd and jump hosts drop connections if too many arrive at once. So at most MAX_CONNECTING
// starters may be younger than this and still without their agents.
#define CONNECTING_US G_TIME_SPAN_SECOND

// After this long with no new connection, a fragile starter's missing hosts are tried in smaller
// groups.
#define STUCK_US (2 * G_TIME_SPAN_SECOND)

enum {
    MAX_CONNECTING = 64,
    MAX_GROUPS = 16,
};

// One run of the starter.
typedef struct {
    GPtrArray *nodes;
    const char *group; // Their component of a heterogeneous job, or NULL.
    RkChild *child;    // Owned by the RkAgents. NULL until it is started.
    int64_t started_us;
    bool is_settled; // It has ended, or its missing nodes have been handed on.
    bool is_retry;
} Attempt;

typedef struct {
    RkAgents *agents;
    RkStarter starter;
    const char *job;
    char *program, *ticket, *ticket_path;
    GPtrArray *nodes, *attempts;
    uint32_t n_connected;
    int64_t connected_us, deadline_us;
} Deployment;

static void attempt_free(gpointer attempt)
{
    g_ptr_array_unref(((Attempt *)attempt)->nodes);
    g_free(attempt);
}

static bool is_missing(const RkNode *node)
{
    return !node->host && !node->loss;
}

static GPtrArray *list_missing(const GPtrArray *nodes)
{
    GPtrArray *missing = g_ptr_array_new();
    RK_FOREACH (RkNode, node, nodes) {
        if (is_missing(node)) {
            g_ptr_array_add(missing, node);
        }
    }
    return missing;
}

static void plan(Deployment *deployment, const GPtrArray *nodes, const char *group, size_t n_shares,
                 bool is_retry)
{
    for (size_t share = 0; share < n_shares; share++) {
        Attempt attempt = {g_ptr_array_new(), group, .is_retry = is_retry};
        for (size_t i = share * nodes->len / n_shares; i < (share + 1) * nodes->len / n_shares;
             i++) {
            g_ptr_array_add(attempt.nodes, nodes->pdata[i]);
        }
        g_ptr_array_add(deployment->attempts, g_memdup2(&attempt, sizeof attempt));
    }
}

static bool start(Deployment *deployment, Attempt *attempt, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    RK_FOREACH (const RkNode, node, attempt->nodes) {
        g_ptr_array_add(names, (gpointer)node->name);
    }
    g_autofree char *option = g_strconcat("--het-group=", attempt->group, NULL);
    char *agent[] = {option,
                     deployment->program,
                     "agent",
                     "--dial",
                     deployment->ticket_path ? deployment->ticket_path : "-",
                     names->len == 1 ? "--as" : NULL,
                     names->pdata[0],
                     NULL};
    g_auto(GStrv) command = rk_starter_make_command(&deployment->starter, deployment->job, names,
                                                    attempt->group ? agent : agent + 1, error);
    if (!command || !(attempt->child = rk_child_start(command, deployment->ticket, error))) {
        return false;
    }
    g_ptr_array_add(deployment->agents->starters, attempt->child);
    attempt->started_us = g_get_monotonic_time();
    if (!attempt->is_retry) {
        deployment->deadline_us = attempt->started_us + deployment->agents->silence_us;
    }
    return true;
}

// Returns what @node's own agent has printed in @text, or NULL.
static char *find_agents_error(const char *text, const RkNode *node)
{
    g_autofree char *name = g_regex_escape_string(node->name, -1);
    g_autofree char *pattern = g_strdup_printf("^rankle: %s(?:\\.\\S*)?: ([^\\r\\n]+)", name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void give_up(const Deployment *deployment, const Attempt *attempt, const GPtrArray *missing)
{
    g_autofree char *text = rk_child_read(attempt->child->err);
    RK_FOREACH (RkNode, node, missing) {
        g_autofree char *words = find_agents_error(text, node);
        if (!words && attempt->child->pid) {
            rk_node_mark_silent(node, deployment->agents->silence_us);
            continue;
        }
        words = words ? words : rk_child_explain_failure(attempt->child);
        words[strlen(words) - g_str_has_suffix(words, ".")] = '\0';
        bool is_dead = rk_starter_tells_of_dead_host(words);
        node->loss = is_dead ? RK_LOSS_NODE : RK_LOSS_NO_AGENT;
        node->reason =
            rk_text_intern_printf(is_dead ? "cannot be reached (%s)" : "got no agent (%s)", words);
    }
}

static void check_attempt(Deployment *deployment, Attempt *attempt, int64_t now_us)
{
    bool has_ended = rk_child_await(attempt->child, 0);
    bool is_stuck = now_us - MAX(attempt->started_us, deployment->connected_us) >= STUCK_US;
    bool is_over = now_us >= deployment->deadline_us;
    g_autoptr(GPtrArray) missing = list_missing(attempt->nodes);
    // If a retry also brings no agent at all, no single dead host is the cause, and splitting
    // stops.
    bool can_split = deployment->starter.is_fragile && attempt->nodes->len > 1 && !is_over &&
                     (!attempt->is_retry || deployment->n_connected > 0);
    // A site's command may leave its agents running, and return.
    bool has_failed = has_ended && attempt->child->wait_status != 0;
    if (missing->len > 0 && can_split && (has_failed || is_stuck)) {
        plan(deployment, missing, attempt->group, MIN(missing->len, MAX_GROUPS), true);
    } else if (has_failed || is_over) {
        give_up(deployment, attempt, missing);
    } else if (missing->len > 0) {
        return;
    }
    attempt->is_settled = true;
}

static bool advance_attempts(Deployment *deployment, GError **error)
{
    int64_t now_us = g_get_monotonic_time();
    size_t n_connecting = 0;
    RK_FOREACH (Attempt, attempt, deployment->attempts) {
        if (!attempt->child && n_connecting < MAX_CONNECTING &&
            !start(deployment, attempt, error)) {
            return false;
        }
        if (attempt->child && !attempt->is_settled) {
            check_attempt(deployment, attempt, now_us);
            n_connecting += !attempt->is_settled && now_us - attempt->started_us < CONNECTING_US;
        }
    }
    return true;
}

// Returns how many nodes have neither connected nor been given up.
static uint32_t count_missing(Deployment *deployment)
{
    uint32_t n_connected = 0, n_missing = 0;
    RK_FOREACH (const RkNode, node, deployment->nodes) {
        n_connected += node->host != NULL;
        n_missing += is_missing(node);
    }
    if (n_connected > deployment->n_connected) {
        deployment->connected_us = g_get_monotonic_time();
        deployment->deadline_us = MAX(
            deployment->deadline_us, deployment->connected_us + deployment->agents->silence_us / 2);
    }
    deployment->n_connected = n_connected;
    return n_missing;
}

static bool await_connections(Deployment *deployment, GError **error)
{
    RkAgents *agents = deployment->agents;
    bool ok = true;
    int64_t tick_at_us = 0;
    for (uint32_t n_missing = deployment->nodes->len; n_missing > 0;) {
        if (g_get_monotonic_time() >= tick_at_us) {
            ok = advance_attempts(deployment, error);
            tick_at_us = g_get_monotonic_time() + TICK_US;
        }
        rk_condition_wait(&agents->changed, tick_at_us);
        n_missing = ok ? count_missing(deployment) : 0;
        if (agents->progress.show) {
            agents->progress.show(n_missing ? deployment->n_connected : deployment->nodes->len,
                                  deployment->nodes->len, agents->progress.data);
        }
    }
    return ok;
}

// Plans agents for those of @hosts that @wanted still has, and takes them out of it.
static void plan_hosts(Deployment *deployment, const GPtrArray *hosts, const char *group,
                       GHashTable *wanted)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    RK_FOREACH (const char, host, hosts) {
        RkNode *node =
            g_hash_table_remove(wanted, host) ? rk_agents_expect(deployment->agents, host) : NULL;
        if (node && !rk_node_is_connected(node)) {
            *node = (RkNode){node->name};
            g_ptr_array_add(nodes, node);
        }
    }
    g_ptr_array_extend(deployment->nodes, nodes, NULL, NULL);
    plan(deployment, nodes, group,
         rk_starter_is_per_host(&deployment->starter) ? nodes->len : MIN(nodes->len, 1), false);
}

// One srun starts processes in only one of the @components of a job.
static void plan_all(Deployment *deployment, const GPtrArray *hosts, const GPtrArray *components)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    RK_FOREACH (char, host, hosts) {
        g_hash_table_add(wanted, host);
    }
    RK_FOREACH (const RkSlurmComponent, component, components) {
        plan_hosts(deployment, component->hosts, component->group, wanted);
    }
    plan_hosts(deployment, hosts, NULL, wanted);
}

static bool deploy(RkAgents *agents, RkStarter starter, const char *job, const GPtrArray *hosts,
                   const GPtrArray *components, GError **error)
{
    if (!rk_agents_listen(agents, error)) {
        return false;
    }
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) attempts = g_ptr_array_new_with_free_func(attempt_free);
    g_autofree char *program = rk_starter_remote_path();
    g_autofree char *ticket = rk_ticket_format(rk_hub_ticket(agents->hub));
    g_autofree char *path = starter.needs_file ? rk_key_file_choose_path() : NULL;
    // Whether a shell will read the site's command is not known, so the path must need no quoting.
    if (path && !g_regex_match_simple("^[\\w./+@-]+$", path, G_REGEX_RAW, 0)) {
        g_clear_pointer(&path, g_free);
    }
    Deployment deployment = {agents, starter, job, program, ticket, path, nodes, attempts};
    plan_all(&deployment, hosts, components);
    g_autoptr(RkKeyFile) key = NULL;
    if (path) {
        rk_key_files_remove_abandoned(path);
        key = rk_key_file_write(path, rk_hub_ticket(agents->hub), error);
    }
    return (!path || key) && await_connections(&deployment, error);
}

bool rk_agents_deploy_by_ssh(RkAgents *agents, const char *job, const GPtrArray *hosts,
                             GError **error)
{
    return deploy(agents, rk_starter_choose(&rk_starter_ssh), job, hosts, NULL, error);
}

bool rk_agents_deploy_in_job(RkAgents *agents, const RkSlurmPlace *place, const GPtrArray *hosts,
                             GError **error)
{
    RkStarter starter = rk_starter_choose(&rk_starter_slurm);
    bool is_srun = starter.command == rk_starter_slurm.command;
    return deploy(agents, starter, place->job, hosts, is_srun ? place->components : NULL, error);
}
