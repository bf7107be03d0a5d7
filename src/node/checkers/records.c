#include "node/checkers/records.h"

#include "common/base/error.h"

#include <string.h>

const RkField rk_plan_fields[] = {
    {"tool", RK_FIELD_TEXT, offsetof(RkPlan, tool), true},
    {"tool_args", RK_FIELD_PATH, offsetof(RkPlan, tool_args)},
    {"program", RK_FIELD_TEXT, offsetof(RkPlan, program)},
    {"ranks", RK_FIELD_RANKS, offsetof(RkPlan, ranks)},
    {"library_folder", RK_FIELD_PATH, offsetof(RkPlan, library_folder), true},
    {"front_end", RK_FIELD_I32, offsetof(RkPlan, front_end)},
    {"front_end_ticks", RK_FIELD_I64, offsetof(RkPlan, front_end_ticks)},
    {"job_status", RK_FIELD_I32, offsetof(RkPlan, job_status)},
    {"launch", RK_FIELD_TEXT, offsetof(RkPlan, launch)},
    {"date", RK_FIELD_TEXT, offsetof(RkPlan, date)},
    {NULL},
};

const RkField rk_record_fields[] = {
    {"rank", RK_FIELD_U32, offsetof(RkRecord, rank), true},
    {"size", RK_FIELD_U32, offsetof(RkRecord, size), true},
    {"host", RK_FIELD_TEXT, offsetof(RkRecord, host), true},
    {"launcher", RK_FIELD_TEXT, offsetof(RkRecord, launcher)},
    {"program", RK_FIELD_TEXT, offsetof(RkRecord, program), true},
    {"exempt", RK_FIELD_BOOL, offsetof(RkRecord, exempt)},
    {"refusal", RK_FIELD_TEXT, offsetof(RkRecord, refusal)},
    {"caveat", RK_FIELD_TEXT, offsetof(RkRecord, caveat)},
    {NULL},
};

bool rk_record_save(const char *path, const RkField *fields, const void *source, GError **error)
{
    g_autoptr(json_t) json = rk_fields_to_json(fields, source);
    return json_dump_file(json, path, JSON_ENSURE_ASCII) == 0 ||
           rk_fail_errno(error, "cannot write %s", path);
}

bool rk_record_load(const char *path, const RkField *fields, void *target, GError **error)
{
    json_error_t problem;
    g_autoptr(json_t) json = json_load_file(path, 0, &problem);
    return json ? rk_fields_from_json(fields, json, target, error)
                : rk_fail(error, RK_ERROR_FORMAT, "%s", problem.text);
}

void rk_plan_clear(RkPlan *plan)
{
    g_free(plan->tool_args);
    rk_rank_set_free(plan->ranks);
    g_free(plan->library_folder);
}

char **rk_plan_split_args(const RkPlan *plan, GError **error)
{
    char **words = NULL;
    if (!plan->tool_args || !plan->tool_args[strspn(plan->tool_args, " \t\r\n")]) {
        return g_new0(char *, 1);
    }
    if (!g_shell_parse_argv(plan->tool_args, NULL, &words, error)) {
        g_prefix_error(error, "--tool-args: ");
    }
    return words;
}
