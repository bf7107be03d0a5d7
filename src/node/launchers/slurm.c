#include "node/launchers/slurm.h"

#include "common/base/error.h"
#include "common/base/host_list.h"
#include "common/base/text.h"
#include "node/launchers/child.h"

#include <string.h>
#include <unistd.h>

// The format of squeue's lines. The name comes last, since it may contain any character.
#define JOB_FORMAT "--format=%A|%U|%T|%N|%i|%j"
enum {
    RAW_ID,
    USER,
    STATE,
    HOSTS,
    SHOWN_ID,
    NAME,
    N_COLUMNS
};

void rk_slurm_place_clear(RkSlurmPlace *place)
{
    g_clear_pointer(&place->hosts, g_ptr_array_unref);
}

static GPtrArray *list_jobs(const char *job, int64_t patience_us, GError **error)
{
    g_autofree char *which =
        job ? g_strconcat("--jobs=", job, NULL) : g_strdup_printf("--user=%u", getuid());
    char *argv[] = {"squeue", "--noheader", JOB_FORMAT, which, job ? NULL : "--states=RUNNING",
                    NULL};
    g_autofree char *text = rk_child_run(argv, patience_us, error);
    if (!text) {
        return NULL;
    }
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) row = g_strsplit(*line, "|", N_COLUMNS);
        if (g_strv_length(row) == N_COLUMNS) {
            g_ptr_array_add(rows, g_steal_pointer(&row));
        }
    }
    return rows;
}

static char **choose_job(const GPtrArray *rows, const char *job, int column, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        // One member of an array has the id of the whole.
        if (rows->len == 1 || g_strcmp0(row[column], job) == 0) {
            return row;
        }
        g_string_append_printf(list, "\n  --job %s  %.60s, on %.60s", row[SHOWN_ID], row[NAME],
                               *row[HOSTS] ? row[HOSTS] : "no host yet");
    }
    if (rows->len > 0) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "there are %u Slurm jobs; name one:%s",
                    rows->len, list->str);
    } else {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET,
                    "Slurm has no running job %s; `squeue --me` lists yours",
                    job ? job : "of yours");
    }
    return NULL;
}

static bool find_job(const char *job, int column, int64_t patience_us, RkSlurmPlace *place,
                     GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) rows = list_jobs(job, patience_us, &failure);
    if (!rows && strstr(failure->message, "Invalid job id")) {
        rows = g_ptr_array_new();
    } else if (!rows) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    char **row = choose_job(rows, job, column, error);
    if (!row) {
        return false;
    }
    if (g_ascii_strtoull(row[USER], NULL, 10) != getuid()) {
        return rk_fail(error, RK_ERROR_TARGET, "job %s is another user's; run Rankle as its owner",
                       row[SHOWN_ID]);
    }
    if (!g_str_equal(row[STATE], "RUNNING")) {
        return rk_fail(error, RK_ERROR_TARGET,
                       "job %s is %s, and Slurm starts agents only in a running one", row[SHOWN_ID],
                       row[STATE]);
    }
    *place =
        (RkSlurmPlace){rk_text_intern(row[RAW_ID]), NULL, rk_host_list_parse(row[HOSTS], error)};
    return place->hosts != NULL;
}

// Looks among the steps of @job, or of all jobs, for one whose description matches @pattern.
static bool find_step(const char *job, const char *pattern, int64_t patience_us,
                      RkSlurmPlace *place, GError **error)
{
    char *argv[] = {"scontrol", "--oneliner", "show", "step", (char *)job, NULL};
    g_autofree char *text = rk_child_run(argv, patience_us, error);
    g_autofree char *whole = g_strdup_printf(
        "^(?=.*%s)StepId=([\\d_+]+)\\.(\\w+) UserId=%u .*? NodeList=(\\S+)", pattern, getuid());
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!text || !g_regex_match(regex, text, 0, &match)) {
        return false;
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    if (!job && !find_job(parts[1], SHOWN_ID, patience_us, place, error)) {
        return false;
    }
    rk_slurm_place_clear(place);
    place->step = rk_text_intern(parts[2]);
    place->hosts = rk_host_list_parse(parts[3], error);
    return place->hosts != NULL;
}

bool rk_slurm_find(const char *id, int64_t patience_us, RkSlurmPlace *place, GError **error)
{
    if (id && !g_regex_match_simple("^\\d+([_+]\\d+)?(\\.(\\d+|batch))?$", id, 0, 0)) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "--job: '%s' is not a Slurm job; write it like 4711, or 4711.0 for a step",
                       id);
    }
    g_auto(GStrv) parts = g_strsplit(id ? id : "", ".", 2);
    if (!find_job(parts[0], SHOWN_ID, patience_us, place, error)) {
        return false;
    }
    if (!id || !parts[1]) {
        return true;
    }
    g_autofree char *pattern =
        g_strdup_printf("StepId=(?:\\Q%s\\E|%s)\\.%s ", parts[0], place->job, parts[1]);
    g_autoptr(GError) failure = NULL;
    if (find_step(place->job, pattern, patience_us, place, &failure)) {
        return true;
    }
    // scontrol may fail for a job with no steps. If it did not run or answer, nothing is known.
    if (failure && (failure->code == RK_ERROR_SYSTEM || failure->code == RK_ERROR_TIMEOUT)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    return rk_fail(error, RK_ERROR_TARGET,
                   "job %s has no running step %s; `squeue --steps --jobs %s` lists those it has",
                   parts[0], parts[1], parts[0]);
}

bool rk_slurm_find_own(const char *job, int64_t patience_us, RkSlurmPlace *place, GError **error)
{
    return find_job(job, RAW_ID, patience_us, place, error);
}

bool rk_slurm_find_step_of(pid_t srun, int64_t patience_us, RkSlurmPlace *place, GError **error)
{
    const char *name = g_get_host_name();
    g_autofree char *host = g_regex_escape_string(name, (int)strcspn(name, "."));
    g_autofree char *pattern = g_strdup_printf(" SrunHost:Pid=%s(?:\\.\\S*)?:%d\\b", host, srun);
    g_autoptr(GError) failure = NULL;
    return find_step(NULL, pattern, patience_us, place, &failure) ||
           rk_fail(error, RK_ERROR_TARGET, "Slurm shows no running step of srun (process %d): %s",
                   srun, failure ? failure->message : "it may still wait for nodes");
}
