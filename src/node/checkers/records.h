/* records.h: Rankle's own files in a folder of logs. The front end writes the plan, and each rank
 * a record as it starts. That is all that passes between them, so it works across hosts. */
#pragma once

#include "common/model/json_fields.h"

#define RK_PLAN_NAME "check.json"
#define RK_RECORD_ENDING ".json"
#define RK_END_ENDING ".end"

/** Texts are interned. */
typedef struct {
    const char *tool;
    char *tool_args;     /* As the user typed them, or NULL. */
    const char *program; /* Of --program, or NULL. */
    RkRankSet *ranks;    /* Of --ranks, or NULL. */
    char *library_folder;
    /* The front end's pid. With its start time, that tells it from a process with the same pid on
     * another host. */
    int32_t front_end;
    int64_t front_end_ticks;
    int32_t job_status; /* As wait() gives it. The plan is written again when the job has ended. */
    const char *launch, *date; /* For the report's RkReportOrigin. */
} RkPlan;

typedef struct {
    uint32_t rank, size;
    const char *host, *launcher, *program;
    bool exempt;         /* --ranks leaves it out. */
    const char *refusal; /* Why it is not checked, or NULL. */
    const char *caveat;  /* What limits its check, or NULL. */
} RkRecord;

extern const RkField rk_plan_fields[], rk_record_fields[];

bool rk_record_save(const char *path, const RkField *fields, const void *source, GError **error);
bool rk_record_load(const char *path, const RkField *fields, void *target, GError **error);

void rk_plan_clear(RkPlan *plan);

/** Splits the plan's tool_args as a shell would. */
char **rk_plan_split_args(const RkPlan *plan, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkPlan, rk_plan_clear)
