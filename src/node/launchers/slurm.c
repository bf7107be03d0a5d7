/* A heterogeneous job is several jobs to squeue, shown as LEADER+0, LEADER+1 and so on. They share
 * one sequence of step numbers, and all their processes have the leader's id in SLURM_JOB_ID.
 * `srun a : b` in any other job is one step, whose parts are shown as JOB.STEP+0 and JOB.STEP+1. */
#include "node/launchers/slurm.h"

#include "common/base/error.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"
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

// SLURM_INTERACTIVE_STEP in slurm.h: the shell that salloc starts on a node.
#define INTERACTIVE_STEP_ID "4294967290"

static void component_free(gpointer component)
{
    g_ptr_array_unref(((RkSlurmComponent *)component)->hosts);
    g_free(component);
}

void rk_slurm_place_clear(RkSlurmPlace *place)
{
    g_clear_pointer(&place->components, g_ptr_array_unref);
    g_clear_pointer(&place->step_hosts, g_ptr_array_unref);
}

GPtrArray *rk_slurm_place_hosts(const RkSlurmPlace *place)
{
    GPtrArray *hosts = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    RK_FOREACH (const RkSlurmComponent, component, place->components) {
        RK_FOREACH (char, host, component->hosts) {
            if (g_hash_table_add(seen, host)) {
                g_ptr_array_add(hosts, host);
            }
        }
    }
    return hosts;
}

static GPtrArray *list_jobs(const char *job, int64_t patience_us, GError **error)
{
    g_autofree char *which =
        job ? g_strconcat("--jobs=", job, NULL) : g_strdup_printf("--user=%u", getuid());
    char *argv[] = {"squeue", "--noheader", JOB_FORMAT, which, job ? NULL : "--states=RUNNING",
                    NULL};
    g_autoptr(GError) failure = NULL;
    g_autofree char *text = rk_child_run(argv, patience_us, &failure);
    // These are squeue's own words.
    if (!text && !strstr(failure->message, "Invalid job id")) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return NULL;
    }
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) row = g_strsplit(*line, "|", N_COLUMNS);
        if (g_strv_length(row) == N_COLUMNS) {
            g_ptr_array_add(rows, g_steal_pointer(&row));
        }
    }
    return rows;
}

static bool is_running(char **row)
{
    return g_str_equal(row[STATE], "RUNNING");
}

// Returns the number of the component that @row shows, or NULL if its job has none.
static const char *find_group(char **row)
{
    const char *plus = strchr(row[SHOWN_ID], '+');
    return plus ? rk_text_intern(plus + 1) : NULL;
}

static const char *name_whole_job(char **row)
{
    return rk_text_intern_printf("%.*s", (int)strcspn(row[SHOWN_ID], "+"), row[SHOWN_ID]);
}

static char **choose_job(const GPtrArray *rows, const char *job, int column, GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);
    char **chosen = rows->len ? rows->pdata[0] : NULL;
    RK_FOREACH (char *, row, rows) {
        // One member of an array has the id of the whole.
        if (g_strcmp0(row[column], job) == 0) {
            return row;
        }
        if (is_running(row) && g_hash_table_add(running, (gpointer)name_whole_job(row))) {
            chosen = row;
            g_autofree char *name = rk_text_printable(row[NAME]);
            g_string_append_printf(list, "\n  --job %s  %.60s, on %.60s%s", name_whole_job(row),
                                   name, row[HOSTS], find_group(row) ? " and others" : "");
        }
    }
    if (g_hash_table_size(running) > 1) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "there are %u Slurm jobs; name one:%s",
                    g_hash_table_size(running), list->str);
        return NULL;
    }
    if (!chosen || (job && strchr(job, '+'))) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET,
                    "Slurm has no running job %s; `squeue --me` lists yours",
                    job ? job : "of yours");
        return NULL;
    }
    return chosen;
}

static bool add_component(RkSlurmPlace *place, char **row, GError **error)
{
    RkSlurmComponent component = {rk_text_intern(row[RAW_ID]), find_group(row),
                                  rk_host_list_parse(row[HOSTS], error)};
    if (component.hosts) {
        g_ptr_array_add(place->components, g_memdup2(&component, sizeof component));
    }
    return component.hosts != NULL;
}

// @job is how the user has named the component that is shown in @named, or NULL.
static bool add_components(RkSlurmPlace *place, char **named, const char *job, int64_t patience_us,
                           GError **error)
{
    place->job = place->name;
    g_autoptr(GPtrArray) rows = list_jobs(place->job, patience_us, error);
    if (!rows || !add_component(place, named, error)) {
        return false;
    }
    place->component = job && !g_str_equal(job, place->job) ? place->components->pdata[0] : NULL;
    RK_FOREACH (char *, row, rows) {
        if (is_running(row) && !g_str_equal(row[RAW_ID], named[RAW_ID]) &&
            !add_component(place, row, error)) {
            return false;
        }
    }
    return true;
}

static bool find_job(const char *job, int column, int64_t patience_us, RkSlurmPlace *place,
                     GError **error)
{
    g_autoptr(GPtrArray) rows = list_jobs(job, patience_us, error);
    char **row = rows ? choose_job(rows, job, column, error) : NULL;
    if (!row) {
        return false;
    }
    if (g_ascii_strtoull(row[USER], NULL, 10) != getuid()) {
        return rk_fail(error, RK_ERROR_TARGET, "job %s is another user's; run Rankle as its owner",
                       row[SHOWN_ID]);
    }
    if (!is_running(row)) {
        return rk_fail(error, RK_ERROR_TARGET,
                       "job %s is %s, and Slurm starts agents only in a running one", row[SHOWN_ID],
                       row[STATE]);
    }
    *place = (RkSlurmPlace){rk_text_intern(row[RAW_ID]), name_whole_job(row),
                            g_ptr_array_new_with_free_func(component_free)};
    return find_group(row)
               ? add_components(place, row, column == SHOWN_ID ? job : NULL, patience_us, error)
               : add_component(place, row, error);
}

// The parts of a step that scontrol has shown.
typedef struct {
    const char *job, *step; // Of the first.
    GString *hosts;         // Of all, with spaces between.
} Step;

static void step_clear(Step *step)
{
    g_string_free(step->hosts, true);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Step, step_clear)

// Looks among the steps of @job, or of all jobs, for those whose description matches @pattern.
static bool match_steps(const char *job, const char *pattern, int64_t patience_us, Step *step,
                        GError **error)
{
    char *argv[] = {"scontrol", "--oneliner", "show", "step", (char *)job, NULL};
    g_autofree char *text = rk_child_run(argv, patience_us, error);
    if (!text) {
        return false;
    }
    g_autofree char *whole = g_strdup_printf(
        "^(?=.*%s)StepId=([\\w+]+)\\.(\\w+)\\S* UserId=%u .*? NodeList=(\\S+)", pattern, getuid());
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        if (!step->job) {
            step->job = rk_text_intern(parts[1]);
            step->step = rk_text_intern(parts[2]);
        }
        g_string_append_printf(step->hosts, " %s", parts[3]);
    }
    return true;
}

static bool set_step(RkSlurmPlace *place, const Step *step, GError **error)
{
    place->component = NULL;
    place->step = step->step;
    place->step_hosts = rk_host_list_parse(step->hosts->str, error);
    return place->step_hosts != NULL;
}

static bool find_step(RkSlurmPlace *place, const char *name, int64_t patience_us, GError **error)
{
    g_autofree char *pattern = g_strdup_printf("StepId=[\\w+]+\\.%s[ +]", name);
    g_auto(Step) step = {.hosts = g_string_new(NULL)};
    RK_FOREACH (const RkSlurmComponent, component, place->components) {
        g_autoptr(GError) failure = NULL;
        // scontrol may fail for a job with no steps. If it did not run or answer, nothing is known.
        if (!match_steps(component->group ? component->id : place->name, pattern, patience_us,
                         &step, &failure) &&
            (failure->code == RK_ERROR_SYSTEM || failure->code == RK_ERROR_TIMEOUT)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return step.job ? set_step(place, &step, error)
                    : rk_fail(error, RK_ERROR_TARGET,
                              "job %s has no running step %s; `squeue --me --steps` lists yours",
                              place->name, name);
}

bool rk_slurm_find(const char *id, int64_t patience_us, RkSlurmPlace *place, GError **error)
{
    if (!id) {
        return find_job(NULL, SHOWN_ID, patience_us, place, error);
    }
    g_auto(GStrv) parts = g_regex_split_simple("^(\\d+(?:[_+]\\d+|_\\[[\\d,:%-]+\\])?)(?:\\.(\\d+|"
                                               "batch|interactive|extern)(?:\\+\\d+)?)?\\z",
                                               id, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 3) {
        return rk_fail(error, RK_ERROR_USAGE,
                       "--job: '%s' is not a Slurm job; write it like 4711, or 4711.0 for a step",
                       id);
    }
    // The extern step starts nothing. It only holds what comes into the job by ssh.
    bool has_step = *parts[2] && !g_str_equal(parts[2], "extern");
    return find_job(parts[1], SHOWN_ID, patience_us, place, error) &&
           (!has_step || find_step(place, parts[2], patience_us, error));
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
    g_auto(Step) step = {.hosts = g_string_new(NULL)};
    g_autoptr(GError) failure = NULL;
    if (!match_steps(NULL, pattern, patience_us, &step, &failure) || !step.job) {
        return rk_fail(error, RK_ERROR_TARGET,
                       "Slurm shows no running step of srun (process %d): %s", srun,
                       failure ? failure->message : "it may still wait for nodes");
    }
    return find_job(step.job, SHOWN_ID, patience_us, place, error) && set_step(place, &step, error);
}

const char *rk_slurm_step_name(const char *id)
{
    return rk_text_intern(!id                                    ? "batch"
                          : g_str_equal(id, INTERACTIVE_STEP_ID) ? "interactive"
                                                                 : id);
}

const char *rk_slurm_own_job_name(void)
{
    const char *array = g_getenv("SLURM_ARRAY_JOB_ID"), *member = g_getenv("SLURM_ARRAY_TASK_ID");
    return array && member ? rk_text_intern_printf("%s_%s", array, member)
                           : rk_text_intern(g_getenv("SLURM_JOB_ID"));
}
