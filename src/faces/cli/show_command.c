#include "common/base/error.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "faces/cli/command.h"
#include "faces/cli/output.h"
#include "front_end/dumps/dump_files.h"
#include "front_end/dumps/dump_report.h"
#include "front_end/render/float_text.h"
#include "front_end/render/heap_text.h"
#include "front_end/storage/report_file.h"
#include "front_end/storage/report_names.h"
#include "node/checkers/log_folder.h"

static bool show_dumps(const GPtrArray *paths, const RkOutput *output, GError **error)
{
    RK_FOREACH (const char, path, paths) {
        if (!rk_output_check_inputs(output, (const char *[]){path, NULL}, error)) {
            return false;
        }
    }
    g_autoptr(RkReport) report = rk_report_from_dumps(paths, error);
    return report && rk_output_write_report(output, report, error);
}

static bool show_folder(const char *folder, const RkOutput *output, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(RkReport) merged = rk_log_folder_merge(folder, NULL, NULL, &problem);
    g_autoptr(GPtrArray) dumps = merged ? NULL : rk_dump_files_find(folder);
    if (rk_list_length(dumps) > 0) {
        return show_dumps(dumps, output, error);
    }
    if (!merged) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    rk_float_findings_word(merged);
    g_auto(GStrv) logs = output->path ? rk_log_folder_list_inputs(folder) : NULL;
    rk_heap_findings_word(merged);
    return rk_output_check_inputs(output, (const char *const *)logs, error) &&
           rk_output_write_report(output, merged, error);
}

// *@error says why @path is no report, and stands unless a checker's lines are in it.
static bool show_output(const char *path, const RkOutput *output, GError **error)
{
    g_autoptr(RkReport) report = rk_log_read_output(path);
    if (report) {
        g_clear_error(error);
    }
    return report && rk_output_write_report(output, report, error);
}

static bool show(const char *target, const RkOutput *output, GError **error)
{
    bool is_folder = g_file_test(target, G_FILE_TEST_IS_DIR);
    g_autofree char *path = g_str_equal(target, "-") ? g_strdup("/dev/stdin")
                            : is_folder ? g_build_filename(target, RK_REPORT_JSON, NULL)
                                        : g_strdup(target);
    if (is_folder && !g_str_equal(target, "-") && !g_file_test(path, G_FILE_TEST_EXISTS)) {
        return show_folder(target, output, error);
    }
    if (!rk_output_check_inputs(output, (const char *[]){path, NULL}, error)) {
        return false;
    }
    bool is_copied = output->format->render == rk_render_json, is_other_text = false;
    g_autofree char *copy = NULL;
    g_autoptr(RkReport) report =
        rk_report_file_read(path, target, is_copied ? &copy : NULL, &is_other_text, error);
    if (!report) {
        return is_other_text && g_file_test(target, G_FILE_TEST_IS_REGULAR) &&
               show_output(target, output, error);
    }
    return is_copied ? rk_output_write_text(output, copy, error)
                     : rk_output_write_report(output, report, error);
}

// The dumps of several hosts may be in a folder each.
static bool show_all(char **targets, const RkOutput *output, GError **error)
{
    g_autoptr(GPtrArray) dumps = g_ptr_array_new_with_free_func(g_free);
    bool has_dump = false;
    for (char **target = targets; *target; target++) {
        if (!g_str_equal(*target, "-") && !rk_file_check_answers(*target, error)) {
            return false;
        }
        if (targets[1] && g_file_test(*target, G_FILE_TEST_IS_DIR)) {
            GPtrArray *found = rk_dump_files_find(*target);
            has_dump |= found->len > 0;
            g_ptr_array_extend_and_steal(dumps, found);
        } else {
            has_dump = has_dump || rk_dump_file_is_likely(*target);
            g_ptr_array_add(dumps, g_strdup(*target));
        }
    }
    return has_dump ? show_dumps(dumps, output, error)
           : g_strv_length(targets) == 1
               ? show(targets[0], output, error)
               : rk_fail(error, RK_ERROR_USAGE, "name one report, as in `rankle show report.json`");
}

static int run_show(const RkCommand *command, char **argv, GError **error)
{
    g_auto(RkOutput) output = {0};
    rk_output_init(&output);
    g_auto(GStrv) reports =
        rk_command_parse(command, argv, (const GOptionEntry *[]){output.entries, NULL}, error);
    bool ok = reports && rk_output_check(&output, error) && show_all(reports, &output, error);
    return ok ? RK_EXIT_DONE : RK_EXIT_UNABLE;
}

const RkCommand rk_command_show = {
    .name = "show",
    .arguments = "REPORT",
    .summary = "Render a saved report",
    .description =
        "REPORT is a JSON report, a folder that holds report.json, or - for stdin.\n"
        "Any other folder is read as checkers' logs, which are merged, or else as the\n"
        "dumps of PyTorch's flight recorder, which are judged. Those can also be named\n"
        "one by one. A job's output with compute-sanitizer's lines in it can be named too.\n",
    .run = run_show,
};
