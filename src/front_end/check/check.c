#include "front_end/check/check.h"

#include "common/base/hung_files.h"
#include "front_end/check/mpi_follower.h"
#include "front_end/watch/standby.h"

#include "common/base/error.h"
#include "common/base/own_library.h"
#include "common/base/same_file.h"
#include "common/base/streams.h"
#include "common/base/task.h"
#include "common/base/text.h"
#include "common/rank_interface/check_link.h"
#include "front_end/render/float_text.h"
#include "front_end/render/heap_text.h"
#include "front_end/storage/run_folder.h"
#include "front_end/watch/launch.h"
#include "node/checkers/checker.h"
#include "node/checkers/log_folder.h"
#include "node/checkers/program_files.h"
#include "node/checkers/records.h"
#include "node/checkers/suppressions.h"
#include "node/doctor/binary.h"
#include "node/doctor/linkage.h"
#include "node/launchers/launch_line.h"
#include "node/launchers/launcher.h"
#include "node/launchers/rank_choice.h"
#include "node/target/proc.h"

#include <glib/gstdio.h>
#include <string.h>

#define LIBRARY_NAME "librankle-check.so"

static bool is_candidate(const RkPlan *plan, const char *path)
{
    const char *name = rk_text_basename(path);
    bool calls_mpi = rk_file_find_symbol(path, "MPI_Init MPI_Init_thread") == RK_SYMBOL_IMPORTED;
    return rk_file_has_section(path, ".text") && !strstr(name, ".so") &&
           rk_rank_choice_is_users_executable((RkRankChoice){plan->program}, path, calls_mpi);
}

// It cannot be known which word of a launch line is the program, so the line is accepted if the
// checker can handle any of them. A program that a script starts is tested by the rank itself.
static bool check_program(const RkChecker *checker, const RkPlan *plan, char **launch,
                          GError **error)
{
    g_autoptr(GError) refusal = NULL;
    for (char **word = launch; *word && !rk_program_is_python(rk_text_basename(*word)); word++) {
        g_autofree char *path =
            strchr(*word, '/') && rk_path_hangs(*word) ? NULL : g_find_program_in_path(*word);
        if (!path || !is_candidate(plan, path)) {
            continue;
        }
        g_autoptr(GError) failure = NULL;
        if (!rk_file_has_section(path, ".interp")) {
            g_set_error(
                &failure, RK_ERROR, RK_ERROR_USAGE,
                "%s is a static program, which no checker can enter; link it without -static",
                *word);
        } else if (checker->family->admits) {
            g_autoptr(GPtrArray) files = rk_program_files_of_path(path);
            if (files) {
                checker->family->admits(checker, files, &(const char *){0}, &failure);
            }
        }
        if (!failure) {
            return true;
        }
        g_clear_error(&refusal);
        refusal = g_steal_pointer(&failure);
    }
    return !refusal || rk_fail(error, RK_ERROR_USAGE, "%s", refusal->message);
}

static bool make_plan(const RkCheckOptions *options, RkPlan *plan, GError **error)
{
    *plan =
        (RkPlan){options->tool, g_strdup(options->tool_args), rk_text_intern(options->program),
                 .front_end = getpid(), .front_end_ticks = (int64_t)rk_proc_start_ticks(getpid())};
    if (options->ranks &&
        (!(plan->ranks = rk_rank_set_parse(options->ranks, RK_MAX_RANKS, error)) ||
         (rk_rank_set_is_empty(plan->ranks) &&
          !rk_fail(error, RK_ERROR_USAGE, "name at least one, as in 0-3,8")))) {
        g_prefix_error(error, "--ranks: ");
        return false;
    }
    const RkChecker *checker = rk_checker_find(options->tool, error);
    g_auto(GStrv) tool_args = checker ? rk_plan_split_args(plan, error) : NULL;
    return tool_args && checker->family->accepts(tool_args, error) &&
           rk_checker_is_installed(checker, error) &&
           check_program(checker, plan, options->launch, error) &&
           (plan->library_folder = rk_own_library_find_folder(LIBRARY_NAME, error));
}

// Signals go to the job, so that Ctrl-C on one that hangs still leads to a report.
static bool run_job(char **launch, const char *logs, RkMpiFollower *follower, int *wait_status,
                    GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(logs, NULL);
    g_autofree char *encoded = g_uri_escape_string(absolute, "/", false);
    g_auto(GStrv) environment =
        rk_launch_preload(LIBRARY_NAME, (const char *[]){RK_CHECK_VARIABLE, encoded, NULL}, error);
    g_autoptr(RkSignalRelay) signals = environment ? rk_signal_relay_new(error) : NULL;
    pid_t pid = signals ? rk_launch_start(launch, environment, signals, &(int){0}, error) : -1;
    if (pid > 0) {
        rk_standby_arm(pid, false);
    }
    while (pid > 0 && !rk_signal_relay_reap(signals, pid, wait_status)) {
        rk_wait_for_fd(rk_signal_relay_fd(signals), G_IO_IN,
                       follower ? rk_mpi_follower_poll(follower) : RK_NO_DEADLINE);
        for (int number; (number = rk_signal_relay_next(signals, &(pid_t){0}));) {
            rk_signal_relay_forward(signals, number, pid);
        }
    }
    rk_standby_disarm();
    if (signals) {
        rk_signal_relay_restore(signals);
    }
    return pid > 0;
}

// Lists the files that were given to the check, or may have been given to the checker.
static char **list_inputs(const RkCheckOptions *options, const RkPlan *plan)
{
    g_auto(GStrv) tool_args = rk_plan_split_args(plan, NULL);
    g_auto(GStrv) environment = g_get_environ(); // Such as ASAN_OPTIONS and VALGRIND_OPTS.
    char **lists[] = {options->suppressions, tool_args, options->launch, environment};
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **word = lists[i]; word && *word; word++) {
            g_ptr_array_add(words, *word);
        }
    }
    g_ptr_array_add(words, NULL);
    return rk_paths_in_words((const char *const *)words->pdata);
}

// The plan is replaced in one step, so that it stays whole if the disk has filled up.
static void note_end(const char *plan_path, RkPlan plan, int wait_status)
{
    plan.job_status = wait_status;
    g_autofree char *draft = g_strconcat(plan_path, ".new", NULL);
    if (!rk_record_save(draft, rk_plan_fields, &plan, NULL) || g_rename(draft, plan_path) != 0) {
        g_unlink(draft);
    }
}

static RkCheckResult run_and_merge(const RkCheckOptions *options, const RkPlan *plan,
                                   const GPtrArray *suppressions, RkRunFolder *folder,
                                   GError **error)
{
    RkCheckResult result = {0};
    // Another check may be using the folder, so the logs get their lasting name with the report.
    g_autofree char *logs = g_build_filename(folder->path, "logs-XXXXXX", NULL);
    if (!g_mkdtemp(logs)) {
        rk_fail_errno(error, "cannot make a folder in %s", folder->path);
        return result;
    }
    g_autofree char *plan_path = g_build_filename(logs, RK_PLAN_NAME, NULL);
    bool is_mpi = rk_checker_find(plan->tool, NULL)->family == &rk_family_mpi;
    g_autoptr(RkMpiFollower) follower =
        is_mpi ? rk_mpi_follower_new(logs, plan->ranks, options->say, error) : NULL;
    if ((is_mpi && !follower) || !rk_record_save(plan_path, rk_plan_fields, plan, error) ||
        !run_job(options->launch, logs, follower, &result.wait_status, error)) {
        g_clear_pointer(&follower, rk_mpi_follower_free);
        g_unlink(plan_path);
        g_rmdir(logs);
        return result;
    }
    note_end(plan_path, *plan, result.wait_status);
    g_autoptr(GString) rules = g_string_new(NULL);
    if ((follower && !rk_mpi_follower_finish(follower, error)) ||
        !(result.report = rk_log_folder_merge(logs, suppressions, rules, error))) {
        return result;
    }
    rk_float_findings_word(result.report);
    result.report->outcome = rk_launch_outcome(result.wait_status);
    rk_heap_findings_word(result.report);
    g_autofree char *lines = rk_suppressions_format(result.report->findings);
    g_auto(GStrv) inputs = list_inputs(options, plan);
    RkCheckFiles files = {logs, lines, rules->len ? rules->str : NULL, (const char *const *)inputs};
    if (rk_run_folder_save_check(folder, result.report, &files, error)) {
        result.folder = g_strdup(folder->path);
        result.which_report = rk_run_folder_identify_report(folder);
    }
    return result;
}

RkCheckResult rk_check(const RkCheckOptions *options, GError **error)
{
    rk_reserve_streams();
    g_auto(RkPlan) plan = {0};
    g_autoptr(GPtrArray) suppressions = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    bool ok = make_plan(options, &plan, error);
    plan.launch = rk_launch_line_format((const char *const *)options->launch);
    plan.date = rk_report_date_now();
    for (char **path = options->suppressions; ok && path && *path; path++) {
        ok = rk_suppressions_read(suppressions, *path, options->tool, error);
    }
    g_autofree char *command = g_find_program_in_path(options->launch[0]);
    ok = ok && (command || rk_fail(error, RK_ERROR_USAGE,
                                   "cannot run %s: it is not in PATH, or is not executable",
                                   options->launch[0]));
    RkRunFolder folder = {0};
    RkCheckResult result = {0};
    if (ok && rk_run_folder_init(&folder, options->folder, error) &&
        rk_run_folder_make(&folder, error)) {
        result = run_and_merge(options, &plan, suppressions, &folder, error);
    }
    rk_run_folder_clear(&folder);
    return result;
}
