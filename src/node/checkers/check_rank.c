#include "node/checkers/check_rank.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/check_link.h"
#include "node/checkers/checker.h"
#include "node/checkers/program_files.h"
#include "node/checkers/records.h"
#include "node/launchers/rank_choice.h"

#include <string.h>

typedef struct {
    RkPlan plan;
    const char *folder;
    RkProcess *process;
    RkProcess *root; // Where a launcher gave it its rank; NULL for a serial program.
    bool is_launch;  // It is the user's command itself.
    char *executable;
} Candidate;

// Returns NULL on another host, where some other process may have the same id.
static const RkProcess *find_front_end(const RkPlan *plan, const RkProcessTree *tree)
{
    const RkProcess *process = rk_process_tree_find(tree, plan->front_end);
    return process && (int64_t)process->stat.start_ticks == plan->front_end_ticks ? process : NULL;
}

// Tests whether an ancestor within the same rank is being checked already. A checked serial program
// may still launch a job, whose ranks are then checked themselves.
static bool is_child_of_rank(const Candidate *candidate)
{
    const char *taken = g_getenv(RK_CHECK_TAKEN_VARIABLE);
    pid_t pid = taken ? (pid_t)g_ascii_strtoll(taken, NULL, 10) : 0;
    for (const RkProcess *process = candidate->process; taken && process;
         process = process->parent) {
        if (process->pid == pid || process == candidate->root) {
            return process->pid == pid;
        }
    }
    return taken != NULL;
}

static char **read_list(pid_t pid, const char *name)
{
    size_t length = 0;
    g_autofree char *text = rk_proc_read(pid, name, &length);
    GPtrArray *words = g_ptr_array_new();
    for (size_t at = 0; text && at < length; at += strlen(text + at) + 1) {
        g_ptr_array_add(words, g_strdup(text + at));
    }
    g_ptr_array_add(words, NULL);
    return (char **)g_ptr_array_free(words, false);
}

static void add_word(GString *answer, RkCheckWord kind, const char *word)
{
    g_string_append_printf(answer, "%c%s%c", kind, word, '\0');
}

// Keeps the program's first word if that leads to the executable, since the checker starts the
// program by that word, and Python finds its virtual environment by it.
static const char *name_program(const Candidate *candidate, const char *first_word)
{
    g_autofree char *found = first_word ? g_find_program_in_path(first_word) : NULL;
    g_autofree char *real = found ? realpath(found, NULL) : NULL;
    return g_strcmp0(real, candidate->executable) == 0 ? first_word : candidate->executable;
}

static void write_answer(const Candidate *candidate, const RkCheckStart *start, GString *answer)
{
    g_auto(GStrv) words = read_list(candidate->process->pid, "cmdline");
    const char *name = name_program(candidate, words[0]);
    g_autofree char *path =
        g_find_program_in_path(start->prefix->len ? start->prefix->pdata[0] : name);
    add_word(answer, RK_CHECK_EXECUTE, path ? path : name);
    RK_FOREACH (const char, word, start->prefix) {
        add_word(answer, RK_CHECK_ARGUMENT, word);
    }
    for (size_t i = 0; words[i]; i++) {
        add_word(answer, RK_CHECK_ARGUMENT, i == 0 && start->prefix->len ? name : words[i]);
    }
    for (char **setting = start->environment; *setting; setting++) {
        add_word(answer, RK_CHECK_SETTING, *setting);
    }
}

static const char *find_job_key(const Candidate *candidate)
{
    RkProcess *root = candidate->root;
    return root ? rk_identity_job_key(rk_process_own_identity(root), root->stat.parent) : "serial";
}

static void start_rank(const Candidate *candidate, const RkChecker *checker, const char *stem,
                       bool is_exempt, GString *answer)
{
    const RkCheckerFamily *family = checker->family;
    g_autoptr(GPtrArray) prefix = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) tool_args = rk_plan_split_args(&candidate->plan, NULL);
    RkCheckStart start = {prefix,
                          read_list(candidate->process->pid, "environ"),
                          tool_args,
                          stem,
                          candidate->plan.library_folder,
                          .job_key = find_job_key(candidate)};
    g_autofree char *pid = g_strdup_printf("%d", candidate->process->pid);
    g_autofree char *end = g_strconcat(stem, RK_END_ENDING, NULL);
    start.environment = g_environ_setenv(start.environment, RK_CHECK_TAKEN_VARIABLE, pid, true);
    start.environment = g_environ_setenv(start.environment, RK_CHECK_END_VARIABLE, end, true);
    if (!is_exempt && family->program) {
        g_ptr_array_add(prefix, g_strdup(family->program));
    }
    if (!is_exempt) {
        family->prepare(checker, &start);
    } else if (family->exempt) {
        family->exempt(&start);
    }
    write_answer(candidate, &start, answer);
    g_strfreev(start.environment);
}

static bool take(const Candidate *candidate, const RkChecker *checker, GString *answer,
                 GError **error)
{
    const RkIdentity *identity =
        candidate->root ? rk_process_own_identity(candidate->root) : &(RkIdentity){.size = 1};
    pid_t pid = candidate->process->pid;
    RkRecord record = {identity->rank,
                       identity->size,
                       rk_text_intern(g_get_host_name()),
                       identity->launcher ? identity->launcher->name : NULL,
                       rk_process_program(candidate->process),
                       candidate->plan.ranks &&
                           !rk_rank_set_contains(candidate->plan.ranks, identity->rank)};
    g_autoptr(GPtrArray) files = rk_program_files_of_process(pid);
    g_autoptr(GError) refusal = NULL;
    if (!record.exempt && rk_checker_is_installed(checker, &refusal) && checker->family->admits) {
        checker->family->admits(checker, files, &record.caveat, &refusal);
    }
    // A script's serial steps need not be built for the checker.
    bool is_passed_over = refusal && !candidate->root && !candidate->is_launch;
    if (refusal) {
        *(is_passed_over ? &record.caveat : &record.refusal) = rk_text_intern(refusal->message);
        record.exempt = is_passed_over;
    }
    g_autofree char *host = g_strdelimit(g_strdup(record.host), "./", '_');
    g_autofree char *stem =
        g_strdup_printf("%s/rank%u-%s-%d-%" G_GINT64_MODIFIER "x", candidate->folder, record.rank,
                        host, pid, g_get_real_time() & 0xffff);
    g_autofree char *path = g_strconcat(stem, RK_RECORD_ENDING, NULL);
    if (!rk_record_save(path, rk_record_fields, &record, error) || record.refusal) {
        return false;
    }
    if (!is_passed_over) {
        start_rank(candidate, checker, stem, record.exempt, answer);
    }
    return true;
}

GString *rk_check_rank(GError **error)
{
    GString *answer = g_string_new(NULL);
    g_autofree char *folder = g_uri_unescape_string(g_getenv(RK_CHECK_VARIABLE), NULL);
    g_autofree char *plan_path = g_build_filename(folder ? folder : "", RK_PLAN_NAME, NULL);
    g_autofree char *executable = rk_proc_read_link(getppid(), "exe");
    g_autoptr(RkProcessTree) tree = rk_process_tree_read_lineage(getppid());
    Candidate candidate = {
        .folder = folder, rk_process_tree_find(tree, getppid()), .executable = executable};
    // A host that cannot reach the folder runs its ranks as they are, and the report misses them.
    const RkChecker *checker = rk_record_load(plan_path, rk_plan_fields, &candidate.plan, NULL)
                                   ? rk_checker_find(candidate.plan.tool, NULL)
                                   : NULL;
    if (checker && candidate.process && executable) {
        RkRankChoice choice = {candidate.plan.program, find_front_end(&candidate.plan, tree)};
        candidate.root = rk_rank_choice_find_root(choice, candidate.process);
        candidate.is_launch = choice.front_end && candidate.process->parent == choice.front_end;
        if (!is_child_of_rank(&candidate) &&
            rk_rank_choice_is_users_program(choice, candidate.process) &&
            !take(&candidate, checker, answer, error)) {
            add_word(answer, RK_CHECK_REFUSE, "");
        }
    }
    rk_plan_clear(&candidate.plan);
    return answer;
}
