/* starter.h: the ways to start an agent on other hosts. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    /**
     * The words before the agent's own. {host} makes it run once for each host. Otherwise it runs
     * once for all, with {hosts} and {count}. {job} is the scheduler's job.
     */
    const char *command;
    bool has_shell;  /* A shell on the other host reads the agent's words. */
    bool is_fragile; /* If one host is down, it starts no agent on any. */
    bool needs_file; /* It may not pass on its stdin. */
} RkStarter;

extern const RkStarter rk_starter_slurm, rk_starter_ssh;

/** Returns the site's own way, if RANKLE_AGENT_COMMAND gives one, and otherwise @usual. */
RkStarter rk_starter_choose(const RkStarter *usual);

bool rk_starter_is_per_host(const RkStarter *starter);

/** Returns the command that runs @agent on @hosts. @job may be NULL. */
char **rk_starter_make_command(const RkStarter *starter, const char *job, const GPtrArray *hosts,
                               char **agent, GError **error);

/** Tests whether @words, which a starter printed, say that its host cannot be reached. */
bool rk_starter_tells_of_dead_host(const char *words);

/** Returns where the other hosts have this program: RANKLE_REMOTE_PATH, or where we have it. */
char *rk_starter_remote_path(void);
