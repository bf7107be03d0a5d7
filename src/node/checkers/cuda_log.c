/* cuda_log.c: reads the text of compute-sanitizer, and of cuda-memcheck before it. The manual
 * documents that form and not the XML. The text may be part of a whole job's output. */
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/checkers/cuda_log_entry.h"
#include "node/checkers/cuda_log_kinds.h"
#include "node/checkers/cuda_log_totals.h"
#include "node/checkers/job_output.h"
#include "node/checkers/regexes.h"

#include <string.h>

#define PREFIX "========="
#define BANNER "(?:COMPUTE-SANITIZER|CUDA-MEMCHECK)"

// Headings that no other program would print after the prefix.
#define TYPICAL                                                                                    \
    "(?:Invalid __|Uninitialized __|Program hit |Leaked \\d|(?:ERROR|RACECHECK) SUMMARY: \\d|"     \
    "(?:\\w+: )?Race reported |Barrier error |Host API |Internal Sanitizer )"

// The lines under a heading. A web page may have lost their indentation.
#define DETAIL                                                                                     \
    "(?:at |by thread |and |in |Address |Access (?:at|to) |(?:Device|Host) Frame:|Saved host |"    \
    "(?:Read|Write) Thread |Current Value |Uninitialized access |Not written )"

// The program's own output may come before a heading in its line, but not before these.
#define FRESH_LINE "(?<!=)" PREFIX "(?: *$| " BANNER "|[ \\t]+" DETAIL ")"

// Other programs underline and decorate with the same signs, so the prefix alone is not enough.
#define SIGNATURE                                                                                  \
    "\\A ?" PREFIX " \\w(?!.*==\\s*$)|" PREFIX " +(?:" BANNER "|" TYPICAL                          \
    "|by thread \\(|(?:Device|Host) Frame:|  at )"

enum {
    PREFIXED,
    IS_DETAIL,
    FAILURE,
    N_PATTERNS,
};

static const char *const patterns[N_PATTERNS] = {
    [PREFIXED] = "(?:(?<!=)" PREFIX "|" PREFIX "(?= " TYPICAL "))(?: |(?=\\t))(.+)",
    [IS_DETAIL] = "^(?:  |\\t| ?" DETAIL ")",
    [FAILURE] = "^Program hit .*\\(error (\\d+)\\).* call to (\\w+)",
};

// What one writer's lines have said so far.
typedef struct {
    RkWriter writer;
    RkCudaEntry entry;
    RkCudaTotals totals;
    bool has_faulted, has_lost_context;
    uint64_t last_error; // Of the last call that failed and is no noise.
} Process;

typedef struct {
    RkLog *log;
    RkCudaSyntax *syntax;
    GPtrArray *patterns, *totals_patterns;
    GPtrArray *processes;
    GHashTable *process_of_writer;
} Reader;

// Calls that fail because of an earlier fault are classed as its aftermath, so that one mistake
// gives one finding.
static RkDefectClass classify(const Reader *reader, Process *process, const char *heading,
                              RkDefectClass class)
{
    // Some releases give the lost context this error, which is the tool's own word.
    bool is_unknown = process->has_faulted && (strstr(heading, "cudaErrorUnknown") ||
                                               strstr(heading, "CUDA_ERROR_UNKNOWN"));
    if (class == RK_DEFECT_AFTERMATH || is_unknown) {
        // If the tool has not reported the fault itself, the first call that fails is the only
        // evidence, and is kept.
        bool is_first = !process->has_faulted;
        process->has_faulted = process->has_lost_context = true;
        return is_first ? RK_DEFECT_ACCESS : RK_DEFECT_AFTERMATH;
    }
    g_auto(GStrv) failure = rk_log_match(reader->patterns->pdata[FAILURE], heading);
    uint64_t error = failure ? g_ascii_strtoull(failure[1], NULL, 10) : 0;
    if (error && error == process->last_error &&
        rk_text_matches(failure[2], "cudaGetLastError cudaPeekAtLastError")) {
        return RK_DEFECT_AFTERMATH;
    }
    process->last_error = error && class == RK_DEFECT_OTHER ? error : process->last_error;
    // In a context that is lost, no block can be freed.
    return class == RK_DEFECT_LEAK && process->has_lost_context ? RK_DEFECT_AFTERMATH : class;
}

// The log may have ended in the middle of its last entry. Without a frame that would pass for a new
// finding, so it counts only if it is the only one.
static void close_entry(const Reader *reader, Process *process, bool is_last)
{
    g_autoptr(RkDefect) defect = rk_cuda_entry_close(&process->entry);
    if (!defect) {
        return;
    }
    bool is_in_kernel = process->entry.is_in_kernel;
    const char *message = defect->message->str;
    process->totals.is_mixed |= process->entry.is_mixed;
    if (!is_in_kernel && g_str_equal(defect->kind, RK_CUDA_UNKNOWN_KIND)) {
        rk_cuda_totals_add_message(&process->totals, message);
    } else if (!is_last || is_in_kernel || rk_defect_frames(defect)->len ||
               !process->totals.n_read) {
        process->has_faulted |= is_in_kernel && !strcasestr(message, "warning");
        process->totals.n_read++;
        rk_tally_add(reader->log->tally, defect, process->writer.rank, reader->log->written_us);
    }
}

static void read_heading(const Reader *reader, Process *process, const char *heading)
{
    close_entry(reader, process, false);
    bool was_idle = process->totals.n_running == 0;
    if (!rk_cuda_totals_read(&process->totals, reader->totals_patterns, heading)) {
        process->entry = rk_cuda_entry_open(reader->syntax, heading);
        RkDefect *defect = process->entry.defect;
        defect->class = classify(reader, process, heading, defect->class);
    } else if (was_idle && process->totals.n_running) {
        // Another run begins, as of the next test.
        *process = (Process){process->writer, .totals = process->totals};
    }
}

static Process *process_of(Reader *reader, const RkWriter *writer)
{
    Process *process = g_hash_table_lookup(reader->process_of_writer, writer);
    if (!process) {
        process = g_memdup2(&(Process){*writer}, sizeof *process);
        g_ptr_array_add(reader->processes, process);
        g_hash_table_insert(reader->process_of_writer, (gpointer)writer, process);
    }
    return process;
}

static void read_line(const RkWriter *writer, char *line, bool is_whole, void *data)
{
    Reader *reader = data;
    g_auto(GStrv) parts =
        strstr(line, PREFIX) ? rk_log_match(reader->patterns->pdata[PREFIXED], line) : NULL;
    // A line that ends as it begins is a title of the program's, or of pytest's.
    if (!parts || g_str_has_suffix(line, "==")) {
        return;
    }
    Process *process = process_of(reader, writer);
    // A line that was being written may have half a name or line number.
    if (!is_whole && !strstr(line, " SUMMARY: ") && !g_str_has_suffix(line, "overflow).")) {
        return;
    }
    if (!rk_regexes_match(reader->patterns, IS_DETAIL, parts[1])) {
        read_heading(reader, process, g_strchug(parts[1]));
    } else if (process->entry.defect) {
        rk_cuda_entry_add_line(&process->entry, g_strchug(parts[1]));
    }
}

static void finish(const Reader *reader, Process *process)
{
    close_entry(reader, process, true);
    const RkWriter *writer = &process->writer;
    RkLogPart part = {writer->rank, writer->is_labelled, writer->doubt};
    rk_cuda_totals_judge(&process->totals, &part);
    if (process->totals.most_running > 1) {
        part.note = "a log has the lines of several processes without their ranks, so they count "
                    "as one; `rankle check` or the launcher's labels keep them apart";
    }
    g_array_append_val(reader->log->parts, part);
}

static void read_log(RkLog *log)
{
    g_autoptr(RkCudaSyntax) syntax = rk_cuda_syntax_new(log);
    g_autoptr(GPtrArray) regexes = rk_regexes_new(patterns, N_PATTERNS);
    g_autoptr(GPtrArray) totals_patterns = rk_cuda_totals_patterns_new();
    g_autoptr(GPtrArray) processes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) process_of_writer = g_hash_table_new(NULL, NULL);
    Reader reader = {log, syntax, regexes, totals_patterns, processes, process_of_writer};
    log->tool = rk_text_intern("compute-sanitizer");
    log->has_offsets = true;
    rk_job_output_read(log, FRESH_LINE, read_line, &reader);
    RK_FOREACH (Process, process, processes) {
        finish(&reader, process);
    }
    if (processes->len == 0) {
        log->damage = "none of compute-sanitizer's lines in it is whole";
    }
}

const RkLogFormat rk_log_compute_sanitizer = {SIGNATURE, read_log, .is_in_output = true};
