#include "node/checkers/log_folder.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/model/hung_file_notes.h"
#include "node/checkers/checker.h"
#include "node/checkers/log_list.h"
#include "node/checkers/records.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *folder;
    RkReport *report;
    RkTally *tally;
    RkBinaryCache *binary_cache;
    GHashTable *rules;
    const RkChecker *checker; // NULL for the user's own logs.
    bool uses_names;          // Some rank is known only from a log's name.
    int job_status;
    int64_t job_ended_us;
} Merge;

static void add_label(RkLabels *labels, uint32_t rank, RkUnreachedCause cause, const char *text)
{
    g_autoptr(RkRankSet) ranks =
        rank == RK_NO_RANK ? rk_rank_set_new() : rk_rank_set_new_single(rank);
    rk_labels_add_cause(labels, ranks, cause, text);
}

static void note_damage(Merge *merge, const char *name, uint32_t rank, const char *why)
{
    // The folder of Rankle's own logs is renamed when a newer check shares its parent.
    g_autofree char *path = merge->checker ? g_strconcat("the log ", name, NULL)
                                           : g_build_filename(merge->folder, name, NULL);
    add_label(merge->report->unreached, rank, RK_UNREACHED_UNREADABLE_LOG,
              rk_text_intern_printf("%s cannot be read: %s", path, why));
}

static void add_part(Merge *merge, const char *name, const RkLogPart *part)
{
    RkReport *report = merge->report;
    if (part->damage) {
        note_damage(merge, name, part->rank, part->damage);
    } else if (part->cut_short) {
        add_label(report->unreached, part->rank, RK_UNREACHED_CUT_SHORT, part->cut_short);
    }
    if (part->note) {
        add_label(report->notes, RK_NO_RANK, RK_UNREACHED_NONE, part->note);
    }
    if (part->rank != RK_NO_RANK) {
        report->size = MAX(report->size, part->rank + 1);
        merge->uses_names |= !part->is_labelled;
    }
}

// Rankle's own logs are called rankR-HOST-PID-TIME, with the writer's pid in their ending.
static bool is_log_of_child(const Merge *merge, const char *name)
{
    return merge->checker &&
           g_regex_match_simple("^[^.]*-(\\d+)-[0-9a-f]+\\.(.*\\.)?(?!\\1\\b)\\d+(\\.xml)?$", name,
                                G_REGEX_RAW, 0);
}

static void read_log(Merge *merge, const RkLogFile *file)
{
    RkReport *report = merge->report;
    g_autofree char *path = g_build_filename(merge->folder, file->name, NULL);
    FILE *stream = file->format ? fopen(path, "re") : NULL;
    struct stat status = {0};
    bool is_of_child = is_log_of_child(merge, file->name);
    // A child may be killed before it has written anything.
    if (is_of_child && stat(path, &status) == 0 && status.st_size == 0) {
        return;
    }
    if (!stream) {
        const char *why = file->format ? g_strerror(errno) : file->problem;
        add_part(merge, file->name, &(RkLogPart){file->rank, .damage = why});
        return;
    }
    fstat(fileno(stream), &status);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(RkLogPart));
    g_autofree RkLog *log = g_new(RkLog, 1);
    *log = (RkLog){
        stream,       file->rank,          file->is_named,        status.st_mtime * G_USEC_PER_SEC,
        merge->tally, merge->binary_cache, .rules = merge->rules, .parts = parts};
    log->notes = report->notes;
    log->histories = report->histories;
    log->job_status = merge->job_status;
    log->job_ended_us = merge->job_ended_us;
    log->is_of_child = is_of_child;
    file->format->read(log);
    if (log->unchecked) {
        add_label(report->unreached, file->rank, RK_UNREACHED_REFUSED, log->unchecked);
    }
    const char *damage = !log->damage && ferror(stream) ? g_strerror(errno) : log->damage;
    (void)fclose(stream);
    if (parts->len == 0) {
        g_array_append_vals(parts, &(RkLogPart){file->rank, .cut_short = log->cut_short}, 1);
    }
    RK_FOREACH_VALUE (RkLogPart, part, parts) {
        part->damage = damage ? damage : part->damage;
        add_part(merge, file->name, part);
        rk_rank_set_add(report->checked, part->rank);
    }
    if (!merge->checker && log->tool && !rk_text_matches(log->tool, report->checker)) {
        report->checker = rk_text_intern_printf("%s%s%s", report->checker ? report->checker : "",
                                                report->checker ? " and " : "", log->tool);
    }
}

// A rank's record shows what its logs cannot: that a log is missing, or that a rank without
// findings did not finish.
static void read_record(Merge *merge, const char *name, GHashTable *stems, GHashTable *ends)
{
    RkReport *report = merge->report;
    g_autofree char *path = g_build_filename(merge->folder, name, NULL);
    g_autofree char *stem = g_strndup(name, strcspn(name, "."));
    g_autoptr(GError) error = NULL;
    RkRecord record = {0};
    if (!rk_record_load(path, rk_record_fields, &record, &error) ||
        MAX(record.rank, record.size) >= RK_MAX_RANKS) {
        note_damage(merge, name, RK_NO_RANK, error ? error->message : "there is no such rank");
        return;
    }
    report->size = MAX(report->size, MAX(record.size, record.rank + 1));
    report->launcher = record.launcher ? record.launcher : report->launcher;
    rk_labels_add_rank(report->hosts, record.rank, NULL, record.host);
    const RkCheckerFamily *family = merge->checker->family;
    if (record.caveat) {
        add_label(report->notes, record.rank, RK_UNREACHED_NONE, record.caveat);
    }
    if (record.exempt) {
        return;
    }
    if (record.refusal) {
        add_label(report->unreached, record.rank, RK_UNREACHED_REFUSED, record.refusal);
    } else if (family->silence && !g_hash_table_contains(stems, stem)) {
        add_label(report->unreached, record.rank, RK_UNREACHED_NO_LOG, family->silence);
    } else {
        rk_rank_set_add(report->checked, record.rank);
        if (!family->program && !g_hash_table_contains(ends, stem) &&
            !rk_labels_find(report->unreached, record.rank)) {
            add_label(report->unreached, record.rank, RK_UNREACHED_CUT_SHORT,
                      "it did not reach its end, where leaks and the like are reported");
        }
    }
}

static void note_absent(RkReport *report, const RkPlan *plan)
{
    g_autoptr(RkRankSet) absent = rk_rank_set_new(), listed = rk_labels_ranks(report->unreached);
    rk_rank_set_add_range(absent, 0, MAX(report->size, 1) - 1);
    if (plan->ranks) {
        g_autoptr(RkRankSet) beyond = rk_rank_set_copy(plan->ranks);
        rk_rank_set_remove_all(beyond, absent);
        if (report->size && !rk_rank_set_is_empty(beyond)) {
            rk_labels_add_cause(
                report->unreached, beyond, RK_UNREACHED_ABSENT,
                rk_text_intern_printf("--ranks goes beyond the job's %u", report->size));
        }
        rk_rank_set_keep(absent, plan->ranks);
    }
    rk_rank_set_remove_all(absent, report->checked);
    rk_rank_set_remove_all(absent, listed);
    if (!rk_rank_set_is_empty(absent)) {
        rk_labels_add_cause(report->unreached, absent, RK_UNREACHED_ABSENT,
                            "no program was seen to start; it must be linked dynamically, inherit "
                            "LD_PRELOAD and reach the folder of --dir, and --program can name it; "
                            "in a container, Rankle's own program must be there and able to run");
    }
}

static void read_folder(Merge *merge, const GPtrArray *names)
{
    g_autoptr(GPtrArray) logs = g_ptr_array_new(), records = g_ptr_array_new();
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) ends = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RK_FOREACH (char, name, names) {
        if (merge->checker && g_str_has_suffix(name, RK_END_ENDING)) {
            g_hash_table_add(ends, g_strndup(name, strcspn(name, ".")));
        } else if (!merge->checker || !g_str_has_suffix(name, RK_RECORD_ENDING)) {
            g_hash_table_add(stems, g_strndup(name, strcspn(name, ".")));
            g_ptr_array_add(logs, name);
        } else if (!g_str_equal(name, RK_PLAN_NAME)) {
            g_ptr_array_add(records, name);
        }
    }
    const char *guess;
    g_autoptr(GArray) files = rk_log_list_new(merge->folder, logs, &guess);
    RK_FOREACH_VALUE (const RkLogFile, file, files) {
        read_log(merge, file);
    }
    for (size_t i = 0; merge->checker && i < records->len; i++) {
        read_record(merge, records->pdata[i], stems, ends);
    }
    if (guess && merge->uses_names) {
        add_label(merge->report->notes, RK_NO_RANK, RK_UNREACHED_NONE, guess);
    }
}

static void append_rules(GHashTable *set, GString *rules)
{
    g_autoptr(GList) texts = g_list_sort(g_hash_table_get_keys(set), (GCompareFunc)strcmp);
    for (const GList *text = texts; rules && text; text = text->next) {
        g_string_append_printf(rules, "%s\n", (char *)text->data);
    }
}

static RkReport *merge_files(const char *folder, const GPtrArray *names,
                             const GPtrArray *suppressions, GString *rules, GError **error)
{
    g_autofree char *plan_path = g_build_filename(folder, RK_PLAN_NAME, NULL);
    g_auto(RkPlan) plan = {0};
    g_autoptr(RkReport) report = rk_report_new();
    g_autoptr(RkTally) tally = rk_tally_new();
    g_autoptr(RkBinaryCache) binary_cache = rk_binary_cache_new();
    g_autoptr(GHashTable) set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Merge merge = {folder, report, tally, binary_cache, set};
    if (g_ptr_array_find_with_equal_func((GPtrArray *)names, RK_PLAN_NAME, g_str_equal, NULL) &&
        rk_record_load(plan_path, rk_plan_fields, &plan, NULL)) {
        merge.checker = rk_checker_find(plan.tool, NULL);
        // Like the logs' times, this is by the file system's clock.
        struct stat status;
        merge.job_status = plan.job_status;
        merge.job_ended_us = stat(plan_path, &status) == 0 ? status.st_mtime * G_USEC_PER_SEC : 0;
    }
    read_folder(&merge, names);
    if (merge.checker) {
        report->checker = plan.tool;
        report->origin = (RkReportOrigin){plan.launch, .date = plan.date};
        note_absent(report, &plan);
    } else if (rk_rank_set_is_empty(report->checked)) {
        const RkLabel *first =
            report->unreached->items->len ? report->unreached->items->pdata[0] : NULL;
        g_set_error(
            error, RK_ERROR, RK_ERROR_FORMAT,
            "%s has neither a report.json, a checker's log nor a flight recorder's dump%s%s",
            folder, first ? "; " : "", first ? first->text : "");
        return NULL;
    }
    report->checker = report->checker ? report->checker : rk_text_intern("a sanitizer");
    rk_tally_finish(tally, suppressions, report);
    rk_report_note_hung_files(report);
    rk_report_sort(report);
    append_rules(set, rules);
    return g_steal_pointer(&report);
}

RkReport *rk_log_folder_merge(const char *folder, const GPtrArray *suppressions, GString *rules,
                              GError **error)
{
    g_autoptr(GPtrArray) names = rk_folder_list(folder, error);
    return names ? merge_files(folder, names, suppressions, rules, error) : NULL;
}

RkReport *rk_log_read_output(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autoptr(GPtrArray) names = RK_LIST(name);
    g_autoptr(GArray) files = rk_log_list_new(folder, names, &(const char *){0});
    const RkLogFormat *format = g_array_index(files, RkLogFile, 0).format;
    return format && format->is_in_output ? merge_files(folder, names, NULL, NULL, NULL) : NULL;
}

char **rk_log_folder_list_inputs(const char *folder)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    g_autoptr(GPtrArray) names = rk_folder_list(folder, NULL);
    g_autoptr(GArray) files = names ? rk_log_list_new(folder, names, &(const char *){0}) : NULL;
    for (guint i = 0; files && i < files->len; i++) {
        const RkLogFile *file = &g_array_index(files, RkLogFile, i);
        g_autofree char *path = g_build_filename(folder, file->name, NULL);
        if (file->format || file->rank != RK_NO_RANK || g_str_equal(file->name, RK_PLAN_NAME)) {
            g_strv_builder_add(paths, path);
        }
    }
    return g_strv_builder_end(paths);
}
