#include "front_end/agents/job_choice.h"

#include "common/base/error.h"
#include "common/base/host_list.h"
#include "common/base/scoped.h"

// The lowest is the most likely to be meant. A shell counts only where no job runs.
static int find_place(const RkJobCandidate *candidate)
{
    enum {
        JOB,
        SHELL_WITH_PROGRAM,
        BATCH_SCRIPT,
        SHELL,
        UNFIT,
    };
    return !candidate->fits                               ? UNFIT
           : !candidate->found->key                       ? BATCH_SCRIPT
           : candidate->use == RK_STEP_JOB                ? JOB
           : candidate->use == RK_STEP_SHELL_WITH_PROGRAM ? SHELL_WITH_PROGRAM
                                                          : SHELL;
}

RkJobCandidate *rk_job_candidates_best(const GPtrArray *candidates)
{
    RkJobCandidate *best = NULL;
    RK_FOREACH (RkJobCandidate, candidate, candidates) {
        if (candidate->fits && (!best || find_place(candidate) < find_place(best))) {
            best = candidate;
        }
    }
    return best;
}

// Returns the other candidates that an option might select along with @candidate.
static GPtrArray *list_rivals(const GPtrArray *candidates, const RkJobCandidate *candidate)
{
    GPtrArray *rivals = g_ptr_array_new();
    RK_FOREACH (RkJobCandidate, other, candidates) {
        if (other != candidate && other->found->key && other->use <= candidate->use) {
            g_ptr_array_add(rivals, other);
        }
    }
    return rivals;
}

static const char *find_own_step(const RkJobCandidate *candidate, const GPtrArray *rivals)
{
    RK_FOREACH (const char, step, candidate->steps) {
        bool is_own = true;
        RK_FOREACH (const RkJobCandidate, rival, rivals) {
            is_own = is_own && !g_ptr_array_find(rival->steps, step, NULL);
        }
        if (is_own) {
            return step;
        }
    }
    return NULL;
}

static bool has_own_hosts(const RkJobCandidate *candidate, const GPtrArray *rivals)
{
    RK_FOREACH (const RkJobCandidate, rival, rivals) {
        RK_FOREACH (const RkNode, node, rival->found->nodes) {
            if (g_hash_table_contains(candidate->found->placement, node)) {
                return false;
            }
        }
    }
    return true;
}

static bool has_own_program(const RkJobCandidate *candidate, const GPtrArray *rivals)
{
    RK_FOREACH (const RkJobCandidate, rival, rivals) {
        if (!rival->program || rival->program == candidate->program) {
            return false;
        }
    }
    return candidate->program != NULL;
}

static char *format_hosts_option(const RkJobCandidate *candidate)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    RK_FOREACH (const RkNode, node, candidate->found->nodes) {
        g_ptr_array_add(names, (gpointer)node->name);
    }
    g_autofree char *hosts = rk_host_list_format(names, SIZE_MAX);
    return g_strdup_printf("--hosts '%s'", hosts);
}

static bool needs_no_quotes(const char *word)
{
    return g_regex_match_simple("^\\w[\\w./+-]*\\z", word, G_REGEX_RAW, 0);
}

static char *format_selection(const RkJobCandidate *candidate, const GPtrArray *rivals,
                              const char *slurm_job, const char *program)
{
    const char *step = slurm_job ? find_own_step(candidate, rivals) : NULL;
    if (!step && (slurm_job || !has_own_hosts(candidate, rivals))) {
        if (!has_own_program(candidate, rivals) || !needs_no_quotes(candidate->program)) {
            const RkNode *node = candidate->found->nodes->pdata[0];
            return g_strdup_printf("%d (when typed on %s)", candidate->pid, node->name);
        }
        program = candidate->program;
    }
    g_autofree char *place = step        ? g_strdup_printf("--job %s.%s", slurm_job, step)
                             : slurm_job ? g_strdup_printf("--job %s", slurm_job)
                                         : format_hosts_option(candidate);
    if (!program) {
        return g_steal_pointer(&place);
    }
    g_autofree char *word = needs_no_quotes(program) ? g_strdup(program) : g_shell_quote(program);
    return g_strdup_printf("%s --program %s", place, word);
}

bool rk_job_candidates_check_one(const GPtrArray *candidates, const char *slurm_job,
                                 const char *program, GError **error)
{
    const RkJobCandidate *best = rk_job_candidates_best(candidates);
    g_autoptr(GString) list = g_string_new(NULL);
    size_t count = 0;
    RK_FOREACH (const RkJobCandidate, candidate, best ? candidates : NULL) {
        if (candidate->found->key && find_place(candidate) == find_place(best)) {
            g_autoptr(GPtrArray) rivals = list_rivals(candidates, candidate);
            g_autofree char *selection = format_selection(candidate, rivals, slurm_job, program);
            g_string_append_printf(list, "\n  %s  %s, %u rank%s: %s", selection,
                                   candidate->launcher, candidate->n_seen,
                                   candidate->n_seen == 1 ? "" : "s", candidate->command);
            count++;
        }
    }
    return count <= 1 ||
           rk_fail(error, RK_ERROR_USAGE,
                   "there are %zu jobs; name one as below, by --program, or by its launcher's "
                   "process id:%s",
                   count, list->str);
}
