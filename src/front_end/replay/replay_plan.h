/* replay_plan.h: from what the user has named to the command that starts a replay. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *path;    /* A folder of logs, or one log. */
    const char *program; /* In place of the recorded one, or NULL. */
    uint32_t rank;       /* Or RK_NO_RANK. */
} RkReplayOptions;

/** The caller owns all of it. */
typedef struct {
    char **argv;
    uint32_t rank;
    char *files;        /* See replay_folder.h. */
    char *introduction; /* Lines for the user. */
} RkReplayPlan;

/** Chooses the log and the program, and checks both. */
bool rk_replay_plan_make(const RkReplayOptions *options, RkReplayPlan *plan, GError **error);
