/* sanitizer_log.c: reads the text of GCC's and Clang's sanitizers, and that of gpu-api and mpi. */
#include "common/base/text.h"

#include "common/base/hung_files.h"
#include "node/checkers/local_variables.h"
#include "node/checkers/log.h"

#include <string.h>

// The patterns of a defect's first line. Their groups are the message and the count. Where a row
// has no kind, the message's first words give it.
static const struct {
    const char *pattern, *tool, *kind;
} openings[] = {
    {"^((?:Direct|Indirect) leak of \\d+ byte\\(s\\) in (\\d+) object\\(s\\))", "lsan", "leak"},
    {"ERROR: (?:Address|Leak)Sanitizer: (?!detected memory)(.*?)(?: at pc .*| \\(pc .*|:)?$",
     "asan"},
    {"ERROR: ThreadSanitizer: (.*?)(?: \\(pc .*)?$", "tsan"},
    {"WARNING: ThreadSanitizer: (.*?) \\(pid=", "tsan"},
    {"ERROR: UndefinedBehaviorSanitizer: (.*?)(?: \\(pc .*)?$", "ubsan"},
    {": runtime error: (.*)", "ubsan", "undefined-behavior"},
    {"ERROR: GpuApi: [\\w-]+ \\(\\d+\\): (.*)", "gpu-api"},
    {"ERROR: MpiCheck: [\\w-]+ \\(\\d+\\): (.*)", "mpi"},
};

static const struct {
    const char *kinds;
    RkDefectClass class;
} classes[] = {
    {"leak", RK_DEFECT_LEAK},
    {"SEGV BUS heap-*", RK_DEFECT_ACCESS},
    {"data-race*", RK_DEFECT_RACE},
    {"lock-order-* unlock-of-* double-lock-* destroy-of-* read-lock-* read-unlock-* use-of-an-*",
     RK_DEFECT_LOCKING},
};

// MPI tries these, and takes another way if they fail.
static const char optional_calls[] =
    "cuInit* cuIpc* cudaIpc* hipIpc* cuMemHostRegister* cudaHostRegister* hipHostRegister* "
    "cuCtxEnablePeerAccess* cudaDeviceEnablePeerAccess* hipDeviceEnablePeerAccess*";

enum {
    FRAME,
    PYTHON_FRAME,
    LOCATION,
    SUMMARY,
    KIND,
    SOURCE,
    FATAL,
    UNCHECKED,
    NOTE,
    LOCAL_COPY,
    N_PATTERNS,
};

static const char *const patterns[N_PATTERNS] = {
    [FRAME] =
        "^#\\d+ +(?:0x\\w+ +)?(?:in )?(.*?) *(?:\\((/[^+]*(?:\\+[^+]*)*?|[^ ()]+)\\+(0x\\w+)\\)|"
        "\\(<unknown module>\\))?(?: \\(BuildId: \\w+\\))?$",
    [PYTHON_FRAME] = "^#\\d+ in (.*?) \\(Python (.*):(\\d+)\\)$",
    // A function's name may have spaces, and so may an absolute path.
    [LOCATION] = "^(?|(.*?) (/.*?)|(.*) (\\S*[./]\\w\\S*?))(?::(\\d+)(?::\\d+)?)?$",
    [SUMMARY] = "^SUMMARY: (?:Address|UndefinedBehavior)Sanitizer: ([A-Za-z][\\w-]+)",
    [KIND] = "(?:Sanitizer|GpuApi|MpiCheck): ([A-Za-z][A-Za-z -]*?)(?: on | \\(|:|$)(?:(\\d+)\\))?",
    [SOURCE] = "^(.*?):(\\d+)(?::\\d+)?: runtime error",
    [FATAL] = "^(?:==\\d+==)?((?:FATAL: \\w+Sanitizer|ERROR: \\w+Sanitizer failed|\\w+Sanitizer:? "
              "(?:has encountered|CHECK failed|failed to)).*)",
    [UNCHECKED] = "^==\\d+==WARNING: (?:GpuApi|MpiCheck): not checked: (.*)",
    [NOTE] = "^==\\d+==INFO: MpiCheck: note: (.*)",
    [LOCAL_COPY] =
        "^==\\d+==INFO: GpuApi: \\w+ \\((\\d+)\\): (\\w+ \\w+) (\\d+) bytes, (\\d+) below "
        "the CFA of (.*)\\+(0x\\w+)$",
};

typedef struct {
    RkLog *log;
    GRegex *openings[G_N_ELEMENTS(openings)], *patterns[N_PATTERNS];
    GHashTable *frames; // From the text of a frame to what it stands for. Logs repeat themselves.
    RkDefect *defect;
    RkFrame source; // UBSan's place, which is all there is without print_stacktrace.
    GString *label; // The last words, which name the stack that follows.
} Reader;

static const char *intern_known(const char *text)
{
    return *text && !g_str_equal(text, "<null>") ? rk_text_intern(text) : NULL;
}

// A relative path may contain spaces, and so may the function's name before it. The boundary is
// found by testing which path exists.
static void widen_path(char *function, char **path)
{
    for (char *space = function; **path != '/' && (space = strchr(space, ' ')); space++) {
        g_autofree char *longer = g_strconcat(space + 1, " ", *path, NULL);
        if (rk_path_test(longer, G_FILE_TEST_EXISTS)) {
            *space = '\0';
            g_free(*path);
            *path = g_steal_pointer(&longer);
            return;
        }
    }
}

static GArray *parse_frame(Reader *reader, const char *line)
{
    GArray *frames = rk_frames_new();
    g_auto(GStrv) python = rk_log_match(reader->patterns[PYTHON_FRAME], line);
    if (python) {
        RkFrame frame = {intern_known(python[1]), intern_known(python[2]),
                         .language = rk_text_intern("python"),
                         .line = g_ascii_strtoull(python[3], NULL, 10)};
        return g_array_append_val(frames, frame);
    }
    g_auto(GStrv) parts = rk_log_match(reader->patterns[FRAME], line);
    if (!parts) {
        return frames;
    }
    if (g_str_has_suffix(parts[1], "<null>")) {
        parts[1][strlen(parts[1]) - strlen("<null>")] = '\0';
    }
    g_auto(GStrv) location = rk_log_match(reader->patterns[LOCATION], g_strchomp(parts[1]));
    if (location) {
        widen_path(location[1], &location[2]);
    }
    char *function = location ? location[1] : parts[1], *offset = strstr(function, "+0x");
    if (offset) {
        *offset = '\0';
    }
    rk_log_add_frame(reader->log, frames,
                     (RkFrame){intern_known(function), location ? intern_known(location[2]) : NULL,
                               intern_known(parts[2]),
                               .address = g_ascii_strtoull(parts[3], NULL, 0),
                               .line = location ? g_ascii_strtoull(location[3], NULL, 10) : 0});
    return frames;
}

static void add_frame(Reader *reader, const char *line)
{
    RkDefect *defect = reader->defect;
    if (g_str_has_prefix(line, "#0 ") && rk_defect_frames(defect)->len) {
        rk_defect_add_stack(defect, reader->label->str);
    } else if (g_str_has_prefix(line, "#0 ") && reader->label->len) {
        g_string_append_printf(defect->message, ": %s", reader->label->str);
    }
    g_string_truncate(reader->label, 0);
    GArray *frames = g_hash_table_lookup(reader->frames, line);
    if (!frames) {
        g_hash_table_insert(reader->frames, g_strdup(line), frames = parse_frame(reader, line));
    }
    g_array_append_vals(rk_defect_frames(defect), frames->data, frames->len);
}

// Consecutive lines of text are joined, as for ASan's "freed by thread T0 here".
static void add_words(Reader *reader, const char *line)
{
    const char *words = g_str_has_prefix(line, "==") ? strstr(line + 2, "==") : NULL;
    words = words ? words + 2 : line;
    if (!*words || rk_text_matches(words, "Hint:* HINT:*") || reader->label->len > 256) {
        g_string_truncate(reader->label, *words ? reader->label->len : 0);
        return;
    }
    g_string_append_printf(reader->label, "%s%.*s", reader->label->len ? ", " : "",
                           (int)strlen(words) - g_str_has_suffix(words, ":"), words);
}

static void commit(Reader *reader)
{
    RkDefect *defect = reader->defect;
    if (!defect) {
        return;
    }
    if (reader->source.file && defect->stacks->len == 1 && !rk_defect_frames(defect)->len) {
        g_array_append_val(rk_defect_frames(defect), reader->source);
    }
    defect->class = g_str_equal(defect->tool, "asan") ? RK_DEFECT_ACCESS : defect->class;
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        if (rk_text_matches(defect->kind, classes[i].kinds)) {
            defect->class = classes[i].class;
        }
    }
    defect->is_of_gpu = g_str_equal(defect->tool, "gpu-api");
    if (g_str_equal(defect->kind, "failed-call") &&
        rk_text_matches(defect->message->str, optional_calls)) {
        defect->class = RK_DEFECT_PROBE;
    }
    defect->may_be_inherited = reader->log->is_of_child && g_str_equal(defect->tool, "lsan");
    reader->log->tool = reader->log->tool ? reader->log->tool : defect->tool;
    rk_log_commit(reader->log, &reader->defect);
}

static bool open_defect(Reader *reader, const char *line)
{
    g_auto(GStrv) parts = NULL;
    size_t row = 0;
    while (row < G_N_ELEMENTS(openings) && !(parts = rk_log_match(reader->openings[row], line))) {
        row++;
    }
    if (!parts) {
        return false;
    }
    commit(reader);
    g_auto(GStrv) kind = rk_log_match(reader->patterns[KIND], line);
    g_auto(GStrv) source = rk_log_match(reader->patterns[SOURCE], line);
    reader->defect = rk_defect_new(openings[row].tool,
                                   openings[row].kind ? openings[row].kind
                                   : kind             ? g_strdelimit(kind[1], " ", '-')
                                                      : "error",
                                   RK_DEFECT_OTHER);
    g_string_assign(reader->defect->message, parts[1]);
    const char *count = parts[2] ? parts[2] : kind && *kind[2] ? kind[2] : "1";
    reader->defect->count = g_ascii_strtoll(count, NULL, 10);
    reader->source = (RkFrame){.file = source ? rk_text_intern(source[1]) : NULL,
                               .line = source ? g_ascii_strtoull(source[2], NULL, 10) : 0};
    g_string_truncate(reader->label, 0);
    return true;
}

// gpu-api logs the copies of local variables, whose sizes only the debug information has.
static void judge_local_copy(Reader *reader, char **parts)
{
    RkBinary *binary = rk_log_open_binary(reader->log, parts[5]);
    uint64_t bytes = g_ascii_strtoull(parts[3], NULL, 10);
    RkLocalVariable variable;
    commit(reader);
    if (binary &&
        rk_local_variable_find(binary, g_ascii_strtoull(parts[6], NULL, 0),
                               g_ascii_strtoull(parts[4], NULL, 10), &variable) &&
        bytes > variable.size - variable.offset) {
        g_autofree char *line = g_strdup_printf(
            "ERROR: GpuApi: overrun (%s): %s %s bytes at offset %zu of a variable of %zu bytes, %s",
            parts[1], parts[2], parts[3], (size_t)variable.offset, (size_t)variable.size,
            rk_text_intern(variable.name));
        open_defect(reader, line);
    }
}

static void read_line(Reader *reader, const char *line)
{
    if (line[0] == '#' && g_ascii_isdigit(line[1])) {
        if (reader->defect) {
            add_frame(reader, line);
        }
        return;
    }
    g_auto(GStrv) local_copy = rk_log_match(reader->patterns[LOCAL_COPY], line);
    if (local_copy) {
        judge_local_copy(reader, local_copy);
        return;
    }
    g_auto(GStrv) summary = rk_log_match(reader->patterns[SUMMARY], line);
    g_auto(GStrv) fatal = rk_log_match(reader->patterns[FATAL], line);
    g_auto(GStrv) unchecked = rk_log_match(reader->patterns[UNCHECKED], line);
    g_auto(GStrv) note = rk_log_match(reader->patterns[NOTE], line);
    if (note) {
        rk_log_add_note(reader->log, note[1]);
    } else if (unchecked) {
        const char *before = reader->log->unchecked;
        reader->log->unchecked =
            rk_text_intern_printf("%s%s%s", before ? before : "", before ? ". " : "", unchecked[1]);
    } else if (fatal) {
        reader->log->cut_short = rk_text_intern_printf("the checker gave up: %s", fatal[1]);
    } else if (summary && reader->defect && !g_str_equal(reader->defect->tool, "lsan")) {
        reader->defect->kind = rk_text_intern(summary[1]);
    }
    if (g_str_has_prefix(line, "SUMMARY:")) {
        commit(reader);
    } else if (!open_defect(reader, line) && reader->defect) {
        add_words(reader, line);
    }
}

static void read_log(RkLog *log)
{
    g_autoptr(GPtrArray) regexes = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_autoptr(GString) label = g_string_new(NULL);
    g_autoptr(GHashTable) frames =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    Reader reader = {log, .frames = frames, .label = label};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        g_ptr_array_add(regexes, reader.openings[i] = g_regex_new(openings[i].pattern, 0, 0, NULL));
    }
    for (size_t i = 0; i < N_PATTERNS; i++) {
        g_ptr_array_add(regexes, reader.patterns[i] = g_regex_new(patterns[i], 0, 0, NULL));
    }
    for (char *line; (line = rk_log_next_line(log));) {
        // A frame that was being written may have half a line number.
        if (feof(log->file) && g_strchug(line)[0] == '#') {
            log->cut_short = "its log breaks off, as when it is killed";
            break;
        }
        read_line(&reader, g_strstrip(line));
    }
    commit(&reader);
}

const RkLogFormat rk_log_sanitizer = {"(Address|Leak|Thread|UndefinedBehavior)Sanitizer|: runtime "
                                      "error: |GpuApi: |MpiCheck: |^==\\d+==WARNING: ",
                                      read_log};
