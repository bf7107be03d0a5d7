/* compute_sanitizer_log.c: reads the text of NVIDIA's compute-sanitizer, whose manual documents
 * that form and not the XML. An entry's first line is followed by indented ones. */
#include "base/text.h"
#include "checkers/log.h"

#include <string.h>

#define PREFIX "========= "

// The first that matches an entry's first line decides. Without a kind, the entry is no defect but
// says that the check is incomplete.
static const struct {
    const char *pattern, *tool, *kind;
    RkDefectClass class;
} openings[] = {
    {"^(Potential i|I)nvalid \\S+ read", "cuda-memcheck", "invalid-read"},
    {"^(Potential i|I)nvalid \\S+ (write|atomic)", "cuda-memcheck", "invalid-write"},
    {"^Malloc/Free error", "cuda-memcheck", "invalid-free"},
    {"^Program hit ", "cuda-memcheck", "failed-call"},
    {"^Leaked ", "cuda-memcheck", "leak", RK_DEFECT_LEAK},
    {"Race reported between|Potential \\w+ hazard detected", "racecheck", "race", RK_DEFECT_RACE},
    {"^Uninitialized |^Host API (uninitialized )?memory access", "initcheck", "uninitialized"},
    {"^Unused .*memory in allocation", "initcheck", "unused-memory"},
    {"^Barrier error", "synccheck", "barrier"},
    {"Internal Sanitizer Error|Target application (terminated|doesn't)|didn't terminate|"
     "errors? (were|was) not printed|overflow of tracked|Maximum number of|No attachable process|"
     "not supported|Failed to |Unable to "},
    {"", "compute-sanitizer", "error"},
};

static const char harmless[] = "^(COMPUTE-SANITIZER|Target application returned an error|"
                               "LEAK SUMMARY|(ERROR|RACECHECK) SUMMARY: \\d+ (error|hazard)s?"
                               "( displayed.*)?$)";

// Releases before 2023 put the offset first: "at 0x70 in /src/a.cu:12:kernel(int *)".
static const char device_place[] =
    "(?:^at |access at |\\) at |^Device Frame: ?)(?:0x\\w+ in (?:(.*?):(\\d+):)?(.*?)|"
    "(.*?)[+:]0x\\w+(?: in (.*?):(\\d+))?)(?: \\[(\\d+) hazards?\\])?$";
static const char host_place[] = "^Host Frame: ?(.*?) ?(?:in (\\S+):(\\d+) ?)?(?:\\[(0x\\w+)\\])?"
                                 "(?: in (.*))?$";

typedef struct {
    RkLog *log;
    GRegex *device_place, *host_place;
    RkDefect *defect;
    RkFrame host_frame; // Its module may follow on a line of its own.
    bool has_host_frame, has_hazards;
} Reader;

static const char *intern_unless_empty(const char *text, const char *otherwise)
{
    return *text || *otherwise ? rk_text_intern(*text ? text : otherwise) : NULL;
}

static void flush_host_frame(Reader *reader)
{
    if (reader->has_host_frame) {
        rk_log_add_frame(reader->log, rk_defect_frames(reader->defect), reader->host_frame);
    }
    reader->has_host_frame = false;
}

static void add_device_frame(Reader *reader, const char *line, char **parts)
{
    RkDefect *defect = reader->defect;
    if (rk_defect_frames(defect)->len && !g_str_has_prefix(line, "Device Frame")) {
        rk_defect_add_stack(defect, strstr(line, "Write ") ? "The other access, a write"
                                                           : "The other access, a read");
    }
    RkFrame frame = {intern_unless_empty(parts[3], parts[4]),
                     intern_unless_empty(parts[1], parts[5]), .language = rk_text_intern("cuda"),
                     .line = g_ascii_strtoull(*parts[2] ? parts[2] : parts[6], NULL, 10)};
    g_array_append_val(rk_defect_frames(defect), frame);
    if (*parts[7]) {
        defect->count = (reader->has_hazards ? defect->count : 0) +
                        (int32_t)g_ascii_strtoll(parts[7], NULL, 10);
        reader->has_hazards = true;
    }
}

static void add_line(Reader *reader, const char *line)
{
    if (reader->has_host_frame && g_str_has_prefix(line, "in ")) {
        reader->host_frame.module = rk_text_intern(line + strlen("in "));
        return;
    }
    flush_host_frame(reader);
    g_auto(GStrv) host = rk_log_match(reader->host_place, line);
    g_auto(GStrv) device = host ? NULL : rk_log_match(reader->device_place, line);
    if (host) {
        uint64_t offset = g_ascii_strtoull(host[4], NULL, 0); // That of the return.
        reader->host_frame =
            (RkFrame){intern_unless_empty(host[1], ""), intern_unless_empty(host[2], ""),
                      intern_unless_empty(host[5], ""), .address = offset - (offset > 0),
                      .line = g_ascii_strtoull(host[3], NULL, 10)};
        reader->has_host_frame = true;
    } else if (device) {
        add_device_frame(reader, line, device);
    } else if (g_str_has_prefix(line, "Saved host backtrace")) {
        if (rk_defect_frames(reader->defect)->len) {
            rk_defect_add_stack(reader->defect, strstr(line, "allocation")
                                                    ? "The block was allocated at"
                                                    : "The kernel was launched at");
        }
    } else if (reader->defect->stacks->len == 1 && !g_str_has_prefix(line, "Device Frame")) {
        g_string_append_printf(reader->defect->message, "%s %s",
                               g_ascii_isupper(line[0]) ? ";" : "", line);
    }
}

static void open_entry(Reader *reader, const char *line)
{
    size_t row = 0;
    while (!g_regex_match_simple(openings[row].pattern, line, 0, 0)) {
        row++;
    }
    if (!openings[row].kind) {
        reader->log->cut_short = rk_text_intern_printf("compute-sanitizer says \"%s\"", line);
        return;
    }
    reader->defect = rk_defect_new(openings[row].tool, openings[row].kind, openings[row].class);
    reader->has_hazards = false;
    g_auto(GStrv) place = rk_log_match(reader->device_place, line);
    g_string_assign(reader->defect->message, line);
    if (place) {
        add_device_frame(reader, line, place);
    }
}

static void close_entry(Reader *reader)
{
    flush_host_frame(reader);
    rk_log_commit(reader->log, &reader->defect);
}

static void read_log(RkLog *log)
{
    g_autoptr(GRegex) device = g_regex_new(device_place, 0, 0, NULL);
    g_autoptr(GRegex) host = g_regex_new(host_place, 0, 0, NULL);
    Reader reader = {log, device, host};
    bool has_summary = false;
    log->tool = rk_text_intern("compute-sanitizer");
    for (char *line; (line = rk_log_next_line(log));) {
        if (!g_str_has_prefix(g_strstrip(line), PREFIX)) {
            continue;
        }
        line += strlen(PREFIX);
        bool is_indented = g_str_has_prefix(line, "  ");
        g_strchug(line);
        if (is_indented && reader.defect) {
            add_line(&reader, line);
        } else if (!is_indented) {
            close_entry(&reader);
            has_summary |= rk_text_matches(line, "ERROR* RACECHECK*") && strstr(line, " SUMMARY:");
            if (!g_regex_match_simple(harmless, line, 0, 0)) {
                open_entry(&reader, line);
            }
        }
    }
    close_entry(&reader);
    if (!has_summary && !log->cut_short) {
        log->cut_short = "its log breaks off, as when it is killed";
    }
}

const RkLogFormat rk_log_compute_sanitizer = {"^ ?" PREFIX "\\w", read_log};
