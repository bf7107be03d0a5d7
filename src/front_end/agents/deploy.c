#include "front_end/agents/deploy.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/launchers/child.h"

#include <string.h>
#include <sys/stat.h>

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
    RkChild *child; // Owned by the RkAgents. NULL until it is started.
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

char *rk_ticket_file_choose(void)
{
    const char *named = g_getenv("RANKLE_SHARED_DIR");
    const char *folder = named && *named ? named : access(".", W_OK) == 0 ? "." : g_get_home_dir();
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *path = g_strdup_printf("%s/.rankle-key-%.8s", folder, id);
    return g_canonicalize_filename(path, NULL);
}

bool rk_ticket_file_write(const RkAgents *agents, const char *path, GError **error)
{
    g_autofree char *text = rk_ticket_format(rk_hub_ticket(agents->hub));
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, S_IRUSR | S_IWUSR,
                                  error)) {
        g_prefix_error(error, "RANKLE_SHARED_DIR must name a folder that all hosts share: ");
        return false;
    }
    return true;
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

static void plan(Deployment *deployment, const GPtrArray *nodes, size_t n_groups, bool is_retry)
{
    for (size_t group = 0; group < n_groups; group++) {
        Attempt attempt = {g_ptr_array_new(), .is_retry = is_retry};
        for (size_t i = group * nodes->len / n_groups; i < (group + 1) * nodes->len / n_groups;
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
    char *agent[] = {deployment->program,
                     "agent",
                     "--dial",
                     deployment->ticket_path ? deployment->ticket_path : "-",
                     names->len == 1 ? "--as" : NULL,
                     names->pdata[0],
                     NULL};
    g_auto(GStrv) command =
        rk_starter_make_command(&deployment->starter, deployment->job, names, agent, error);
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
        words = words   ? words
                : *text ? g_strndup(text, strcspn(text, "\r\n"))
                        : g_strdup("its starter ended without a word");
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
        plan(deployment, missing, MIN(missing->len, MAX_GROUPS), true);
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

bool rk_agents_deploy(RkAgents *agents, RkStarter starter, const char *job, const GPtrArray *hosts,
                      GError **error)
{
    if (!rk_agents_listen(agents, error)) {
        return false;
    }
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    RK_FOREACH (const char, host, hosts) {
        RkNode *node = rk_agents_expect(agents, host);
        if (!rk_node_is_connected(node)) {
            *node = (RkNode){node->name};
            g_ptr_array_add(nodes, node);
        }
    }
    g_autoptr(GPtrArray) attempts = g_ptr_array_new_with_free_func(attempt_free);
    g_autofree char *program = rk_starter_remote_path();
    g_autofree char *ticket = rk_ticket_format(rk_hub_ticket(agents->hub));
    g_autofree char *path = starter.needs_file ? rk_ticket_file_choose() : NULL;
    // Whether a shell will read the site's command is not known, so the path must need no quoting.
    if (path && !g_regex_match_simple("^[\\w./+@-]+$", path, G_REGEX_RAW, 0)) {
        g_clear_pointer(&path, g_free);
    }
    Deployment deployment = {agents, starter, job, program, ticket, path, nodes, attempts};
    plan(&deployment, nodes, rk_starter_is_per_host(&starter) ? nodes->len : 1, false);
    bool ok = (!path || rk_ticket_file_write(agents, path, error)) &&
              await_connections(&deployment, error);
    if (path) {
        unlink(path);
    }
    return ok;
}
