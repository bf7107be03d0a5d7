/* compute_sanitizer.c: NVIDIA's compute-sanitizer. Its text is read, since its manual documents
 * that form and not the XML. An entry's first line is followed by indented ones. */
#include "common/base/text.h"
#include "node/checkers/checker.h"

#include <inttypes.h>
#include <string.h>

#define PROGRAM "compute-sanitizer"
#define PREFIX "========= "

// Queries whose failure is a normal answer. MPI and NCCL use them to learn what kind a pointer or
// device is.
#define PROBES                                                                                     \
    "cu(da)?(PointerGetAttribute|FuncGetAttribute|GetLastError|GetProcAddress|CtxGet|"             \
    "MemRetainAllocationHandle|MemGetAddressRange)"

// After a fault in a kernel the context is lost, and every call fails with one of these.
#define STICKY "^Program hit .*\\(error (700|710|71[4-9])\\)|^CUDA API Error: Sticky error"

// The first that matches an entry's first line decides.
static const struct {
    const char *pattern, *tool, *kind;
    RkDefectClass class;
} openings[] = {
    {"^Invalid \\S+ read", "cuda-memcheck", "invalid-read"},
    {"^Invalid \\S+ (write|atomic)", "cuda-memcheck", "invalid-write"},
    {"^Malloc/Free error", "cuda-memcheck", "invalid-free"},
    {"^Use-after-free", "cuda-memcheck", "use-after-free"},
    {"^Use-before-alloc", "cuda-memcheck", "use-before-alloc"},
    {STICKY, "cuda-memcheck", "failed-call", RK_DEFECT_AFTERMATH},
    {"^Program hit .* call to " PROBES, "cuda-memcheck", "failed-call", RK_DEFECT_PROBE},
    {"^Program hit |^CUDA API Error", "cuda-memcheck", "failed-call"},
    {"^Leaked ", "cuda-memcheck", "leak", RK_DEFECT_LEAK},
    {"Race reported between|Potential \\w+ hazard detected", "racecheck", "race", RK_DEFECT_RACE},
    {"^Potential invalid ", "racecheck", "cluster-race"},
    {"^Deadlock detected", "racecheck", "deadlock"},
    {"^Uninitialized |^Host API (uninitialized )?memory access", "initcheck", "uninitialized"},
    {"^Unused .*memory in allocation", "initcheck", "unused-memory"},
    {"^Barrier error|^Warpgroup MMA sequence error", "synccheck", "barrier"},
    // Any other entry is a hardware exception if it has a place in a kernel, and otherwise a
    // message about the tool itself.
    {"", PROGRAM, "error"},
};

enum {
    PREFIXED,
    HARMLESS,
    FAILURE,
    SUMMARY,
    DEVICE_FRAME,
    HOST_FRAME,
    N_PATTERNS,
};

#define LINE ":(?<line>\\d+)"

static const char *const patterns[N_PATTERNS] = {
    // The program's own output may come before it in the line.
    [PREFIXED] = "(?<!=)" PREFIX "(.*)",
    [FAILURE] = "^Program hit .*\\(error (\\d+)\\).* call to (\\w+)",
    [HARMLESS] = "^(COMPUTE-SANITIZER|Target application returned an error|LEAK SUMMARY|"
                 "(?!Deadlock).* called by threads starting at)",
    [SUMMARY] = "^(?:ERROR|RACECHECK) SUMMARY: (\\d[\\d,]*) (?:error|hazard)s?(?: displayed.*)?$",
    // Releases before 2023 put the function last: "at 0x70 in /src/a.cu:12:kernel(int *)".
    [DEVICE_FRAME] =
        "(?:^at |access at |\\) at |: 0x\\w+ at |^Device Frame: ?)(?:\\[clone .*?\\] )?"
        "(?:(?<file>[^:]+)" LINE ":(?<function>.*) \\[0x\\w+\\]|"
        "0x\\w+ in (?:(?<file>.*?)" LINE ":)?(?<function>.*?)|"
        "(?<function>.*?)[+:]0x\\w+(?: in (?<file>.*?)" LINE ")?)"
        "(?: \\[(?<hazards>\\d+) hazards?\\])?$",
    // Those before 2025 put the file first, and the module on the next line.
    [HOST_FRAME] = "^Host Frame: *(?:(?<file>[^:]+)" LINE ":)?(?<function>.*?)"
                   "(?: \\[clone [^]]*\\])*(?: in (?<file>.*?)" LINE ")? *"
                   "(?:\\[(?<offset>0x\\w+)\\](?: in (?<module>.*))?)?$",
};

typedef struct {
    RkLog *log;
    GRegex *openings[G_N_ELEMENTS(openings)], *patterns[N_PATTERNS];
    RkDefect *defect;
    RkFrame host_frame; // Its module may follow on a line of its own.
    bool has_host_frame, has_hazards, is_in_kernel;
    bool has_faulted, has_lost_context, has_summary;
    uint64_t last_error; // Of the last call that failed and is no noise.
    uint64_t n_defects;  // Since the last summary.
    const char *shortfall;
} Reader;

static const char *fetch_text(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text && *text ? rk_text_intern(text) : NULL;
}

static uint64_t fetch_number(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    return text ? g_ascii_strtoull(text, NULL, 0) : 0;
}

static RkFrame fetch_frame(const GMatchInfo *match)
{
    return (RkFrame){fetch_text(match, "function"), fetch_text(match, "file"),
                     .line = fetch_number(match, "line")};
}

static void flush_host_frame(Reader *reader)
{
    if (reader->has_host_frame) {
        rk_log_add_frame(reader->log, rk_defect_frames(reader->defect), reader->host_frame);
    }
    reader->has_host_frame = false;
}

static bool read_host_frame(Reader *reader, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(reader->patterns[HOST_FRAME], line, 0, &match)) {
        return false;
    }
    uint64_t offset = fetch_number(match, "offset"); // The offset is that of the return address.
    RkFrame *frame = &reader->host_frame;
    *frame = fetch_frame(match);
    frame->module = fetch_text(match, "module");
    frame->address = offset - (offset > 0);
    if (frame->file && g_str_has_suffix(frame->file, ".py")) {
        frame->language = rk_text_intern("python");
    }
    return reader->has_host_frame = true;
}

static bool read_device_frame(Reader *reader, const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(reader->patterns[DEVICE_FRAME], line, 0, &match)) {
        return false;
    }
    RkDefect *defect = reader->defect;
    if (rk_defect_frames(defect)->len && !g_str_has_prefix(line, "Device Frame")) {
        // "Write" is one of the tool's own words.
        rk_defect_add_stack(defect, strstr(line, "Write ") ? "The other access, a write"
                                                           : "The other access, a read");
    }
    RkFrame frame = fetch_frame(match);
    frame.language = rk_text_intern("cuda");
    rk_log_add_frame(reader->log, rk_defect_frames(defect), frame);
    int64_t hazards = (int64_t)MIN(fetch_number(match, "hazards"), UINT32_MAX);
    if (hazards) {
        defect->count = (reader->has_hazards ? defect->count : 0) + hazards;
        reader->has_hazards = true;
    }
    return reader->is_in_kernel = true;
}

static void add_line(Reader *reader, const char *line)
{
    if (reader->has_host_frame && g_str_has_prefix(line, "in ")) {
        reader->host_frame.module = rk_text_intern(line + strlen("in "));
        return;
    }
    flush_host_frame(reader);
    if (read_host_frame(reader, line) || read_device_frame(reader, line)) {
        return;
    }
    if (g_str_has_prefix(line, "Saved host backtrace")) {
        if (rk_defect_frames(reader->defect)->len) {
            const char *label = strstr(line, "allocation")      ? "The block was allocated at"
                                : strstr(line, "kernel launch") ? RK_LAUNCH_LABEL
                                                                : line;
            rk_defect_add_stack(reader->defect, label);
        }
    } else if (reader->defect->stacks->len == 1 && !g_str_has_prefix(line, "Device Frame")) {
        reader->is_in_kernel |= g_str_has_prefix(line, "by thread ");
        g_string_append_printf(reader->defect->message, "%s %s",
                               g_ascii_isupper(line[0]) ? ";" : "", line);
    }
}

// Calls that fail because of an earlier fault are classed as its aftermath, so that one mistake
// gives one finding.
static RkDefectClass classify(Reader *reader, const char *line, RkDefectClass class)
{
    if (class == RK_DEFECT_AFTERMATH) {
        // If the tool has not reported the fault itself, the first call that fails is the only
        // evidence, and is kept.
        bool is_first = !reader->has_faulted;
        reader->has_faulted = reader->has_lost_context = true;
        return is_first ? RK_DEFECT_ACCESS : class;
    }
    g_auto(GStrv) failure = rk_log_match(reader->patterns[FAILURE], line);
    uint64_t error = failure ? g_ascii_strtoull(failure[1], NULL, 10) : 0;
    if (error && error == reader->last_error &&
        rk_text_matches(failure[2], "cudaGetLastError cudaPeekAtLastError")) {
        return RK_DEFECT_AFTERMATH;
    }
    reader->last_error = error && class == RK_DEFECT_OTHER ? error : reader->last_error;
    // In a context that is lost, no block can be freed.
    return class == RK_DEFECT_LEAK && reader->has_lost_context ? RK_DEFECT_AFTERMATH : class;
}

static void open_entry(Reader *reader, const char *line)
{
    size_t row = 0;
    while (!g_regex_match(reader->openings[row], line, 0, NULL)) {
        row++;
    }
    reader->defect = rk_defect_new(openings[row].tool, openings[row].kind,
                                   classify(reader, line, openings[row].class));
    reader->has_hazards = reader->is_in_kernel = false;
    g_string_assign(reader->defect->message, line);
    read_device_frame(reader, line);
}

static void close_entry(Reader *reader)
{
    flush_host_frame(reader);
    g_autoptr(RkDefect) defect = g_steal_pointer(&reader->defect);
    RkLog *log = reader->log;
    if (defect && (reader->is_in_kernel || !g_str_equal(defect->kind, "error"))) {
        reader->has_faulted |= reader->is_in_kernel && !strcasestr(defect->message->str, "warning");
        reader->n_defects++;
        rk_log_commit(log, &defect);
    } else if (defect) {
        log->cut_short = rk_text_intern_printf(PROGRAM " says \"%s\"", defect->message->str);
    }
}

static void read_heading(Reader *reader, const char *line)
{
    close_entry(reader);
    g_auto(GStrv) summary = rk_log_match(reader->patterns[SUMMARY], line);
    reader->has_summary = summary || (reader->has_summary && !rk_text_matches(line, "COMPUTE-*"));
    if (summary) {
        if (g_ascii_strtoull(summary[1], NULL, 10) > reader->n_defects) {
            reader->shortfall = rk_text_intern_printf(
                "it says \"%s\", but has %" PRIu64 " in a known form", line, reader->n_defects);
        }
        reader->n_defects = 0;
    } else if (!g_regex_match(reader->patterns[HARMLESS], line, 0, NULL)) {
        open_entry(reader, line);
    }
}

static void read_line(Reader *reader, const char *line)
{
    g_auto(GStrv) parts = rk_log_match(reader->patterns[PREFIXED], line);
    if (parts && !g_str_has_prefix(parts[1], "  ")) {
        read_heading(reader, g_strchug(parts[1]));
    } else if (parts && reader->defect) {
        add_line(reader, g_strchug(parts[1]));
    }
}

static void read_log(RkLog *log)
{
    g_autoptr(GPtrArray) regexes = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    Reader reader = {log};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        g_ptr_array_add(regexes, reader.openings[i] = g_regex_new(openings[i].pattern, 0, 0, NULL));
    }
    for (size_t i = 0; i < N_PATTERNS; i++) {
        reader.patterns[i] = g_regex_new(patterns[i], G_REGEX_DUPNAMES, 0, NULL);
        g_ptr_array_add(regexes, reader.patterns[i]);
    }
    log->tool = rk_text_intern(PROGRAM);
    for (char *line; (line = rk_log_next_line(log));) {
        // A line that was being written may have half a line number.
        if (!feof(log->file) || strstr(line, " SUMMARY: ")) {
            read_line(&reader, g_strchomp(line));
        }
    }
    // An entry that was being written counts as soon as it has a frame.
    if (reader.defect && !g_str_equal(reader.defect->kind, "error") && !reader.is_in_kernel &&
        !reader.has_host_frame && !rk_defect_frames(reader.defect)->len) {
        g_clear_pointer(&reader.defect, rk_defect_free);
    }
    close_entry(&reader);
    // If the tool says why entries are missing, that is the better reason.
    log->damage = log->cut_short ? NULL : reader.shortfall;
    if (!reader.has_summary && !log->cut_short) {
        log->cut_short = "its log breaks off, as when it is killed";
    }
}

// From release 2025.1 on the tool strips folders from paths unless an option says otherwise. Older
// releases refuse that option.
static bool strips_paths(void)
{
    g_autofree char *help = NULL;
    g_spawn_sync(NULL, (char *[]){"timeout", "20", PROGRAM, "--help", NULL}, NULL,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &help, NULL, NULL,
                 NULL);
    return help && strstr(help, "--strip-paths");
}

static void prepare(const RkChecker *checker, RkCheckStart *start)
{
    rk_check_start_add_options(start, checker->options);
    // One bad kernel would use up the default limit of 100 entries. Each rank on a node also takes
    // a port, of which there are 10 by default.
    rk_check_start_add_options(start, "--print-limit=10000 --max-connections=512");
    if (strips_paths()) {
        rk_check_start_add_options(start, "--strip-paths=no");
    }
    rk_check_start_add_log(start, "--log-file", ".log");
}

static bool accepts(char **tool_args, GError **error)
{
    return rk_tool_args_avoid(tool_args, "--tool* --log-file* --prefix* --quiet -q", error);
}

const RkCheckerFamily rk_family_compute_sanitizer = {
    PROGRAM,
    "the CUDA toolkit, or conda-forge's cuda-sanitizer-api",
    prepare,
    .accepts = accepts,
    .log = &(const RkLogFormat){"^ ?" PREFIX "\\w", read_log},
    .silence = "compute-sanitizer wrote no log; see what it printed above",
};
