#include "node/checkers/suppressions.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/checkers/cuda_log_kinds.h"
#include "node/checkers/known_kinds.h"

#include <string.h>

static bool matches(const char *regex, const char *text)
{
    return g_regex_match_simple(regex, text, G_REGEX_RAW, 0);
}

// Ways to write a place that would never match one. The first that fits is told.
static const struct {
    const char *regex, *fault;
} slips[] = {
    {"^[\"'`]|^\\xe2\\x80[\\x98\\x9c]", "has quotes; write the place without them"},
    {"^\\xc2\\xa0|\\xc2\\xa0$", "has a no-break space; remove it"},
    {"\\s(//|[;!]|--)", "has more after its place; a comment begins with #"},
    {"^\\d+$", "has no file before its line, as in 'halo.c:31'"},
    {"\\.\\w+\\(\\d+\\)$", "has no colon before its line, as in 'halo.c:31'"},
    {"^(?!.*\\boperator\\b)[\\w:~]+\\([^()]*\\)$",
     "has parameters; give the function's name alone"},
    {"^(?!.*\\boperator\\b)[^<(/]*[,;][^/]*$|^\\S+\\s\\s[^/]*$|"
     "(?i)\\.(c|cc|cpp|cxx|cu|h|hpp|f|f90|py)[\\s,;]+\\S*\\.\\w",
     "has more than one place; give each its line"},
};

// A file's name may have spaces, and a C++ function's also colons.
static const char *find_fault_of_place(const char *place)
{
    for (size_t i = 0; i < G_N_ELEMENTS(slips); i++) {
        if (matches(slips[i].regex, place)) {
            return slips[i].fault;
        }
    }
    if (matches("(^|/)[^\\s/:]*\\.\\w+ +\\d+$", place)) {
        return "has no colon before its line, as in 'halo.c:31'";
    }
    if (matches("^:|(?<!:):(?!:|([1-9][\\d*?]*|[*?][\\d*?]*)$)", place) &&
        !strstr(place, "[abi:")) {
        return "has no single line number after its file, as in 'halo.c:31'";
    }
    bool may_have_spaces = matches("[(<*?]|\\boperator\\b|^[^.:]*\\.\\S*$|/", place);
    return strpbrk(place, " \t") && !may_have_spaces ? "has more than one place; give each its line"
                                                     : NULL;
}

// Returns what is wrong with a line, as a clause; or NULL.
static const char *find_fault(char **rule, const char *tool)
{
    if (!rule[1] || !matches("^[\\w*?-]+$", rule[0])) {
        return "is not a kind and a place, such as 'InvalidRead halo.c:31'; a file in the "
               "checker's own form goes in --tool-args";
    }
    if (rk_tool_has_known_kinds(tool) && !strpbrk(rule[0], "*?") && !rk_kind_is_known(rule[0])) {
        return "does not begin with a kind that any checker is known to report; copy the kind from "
               "a check's suppressions.txt, or write * for any";
    }
    return find_fault_of_place(g_strchug(rule[1]));
}

bool rk_suppressions_read(GPtrArray *rules, const char *path, const char *tool, GError **error)
{
    g_autofree char *text = NULL;
    size_t length;
    if (!g_file_get_contents(path, &text, &length, error)) {
        g_prefix_error(error, "--suppressions: ");
        return false;
    }
    if (strlen(text) != length) {
        return rk_fail(error, RK_ERROR_FORMAT,
                       "%s has zero bytes, as UTF-16 does; save it as UTF-8", path);
    }
    // A comment goes with its line's end.
    g_auto(GStrv) lines =
        g_regex_split_simple("(?:(?<![^\\s])#[^\\r\\n]*)?(?:\\r\\n?|\\n)|(?<![^\\s])#[^\\r\\n]*\\z",
                             text + (g_str_has_prefix(text, "\ufeff") ? 3 : 0), G_REGEX_RAW, 0);
    for (size_t i = 0; lines[i]; i++) {
        if (!*g_strstrip(lines[i])) {
            continue;
        }
        // GLib's patterns must be UTF-8. The names in a finding have been made so in the same way.
        g_autofree char *valid = g_utf8_make_valid(lines[i], -1);
        g_auto(GStrv) rule = g_strsplit_set(valid, " \t", 2);
        const char *fault = find_fault(rule, tool);
        if (fault) {
            g_autofree char *shown = rk_text_printable(lines[i]);
            return rk_fail(error, RK_ERROR_FORMAT, "%s:%zu: '%.60s' %s", path, i + 1, shown, fault);
        }
        g_ptr_array_add(rules, g_steal_pointer(&rule));
    }
    return true;
}

// A file may be from a version that had no kinds for a GPU's exceptions.
static bool matches_kind(const char *pattern, const char *kind)
{
    return g_pattern_match_simple(pattern, kind) ||
           (g_str_equal(pattern, RK_CUDA_UNKNOWN_KIND) && rk_cuda_kind_was_unknown(kind));
}

// A file may be named with any number of its folders.
static bool matches_file(const char *pattern, const RkFrame *place)
{
    while (g_str_has_prefix(pattern, "./") || g_str_has_prefix(pattern, "../")) {
        pattern = strchr(pattern, '/') + 1;
    }
    g_autofree char *with_line = g_strdup_printf("%s:%u", place->file, place->line);
    for (size_t i = 0; place->file[i]; i++) {
        if ((i == 0 || place->file[i - 1] == '/') &&
            (g_pattern_match_simple(pattern, place->file + i) ||
             g_pattern_match_simple(pattern, with_line + i))) {
            return true;
        }
    }
    return false;
}

static bool matches_place(const char *pattern, const RkFrame *place)
{
    g_autofree char *line = rk_frame_format_line(place);
    const char *names[] = {line ? line : "", place->function, place->module};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (names[i] && g_pattern_match_simple(pattern, names[i])) {
            return true;
        }
    }
    return place->file && matches_file(pattern, place);
}

bool rk_suppressions_match(const GPtrArray *rules, const RkFinding *finding)
{
    RK_FOREACH (char *, rule, rules) {
        if (matches_kind(rule[0], finding->kind) &&
            matches_place(rule[1], &rk_traces_at(finding->traces, 0)->place)) {
            return true;
        }
    }
    return false;
}

char *rk_suppressions_format(const GArray *findings)
{
    GString *text =
        g_string_new("# For `rankle check --suppressions`. Keep the lines to ignore.\n");
    RK_FOREACH_VALUE (const RkFinding, finding, findings) {
        const RkFrame *place = &rk_traces_at(finding->traces, 0)->place;
        g_autofree char *line = rk_frame_format_line(place);
        const char *name = line ? line : place->function ? place->function : place->module;
        g_autofree char *message = rk_text_printable(finding->message);
        g_autofree char *printable = rk_text_printable(name ? name : "*");
        // What would not be read back as it is becomes a wildcard.
        bool is_odd_kind =
            rk_tool_has_known_kinds(finding->tool) && !rk_kind_is_known(finding->kind);
        if (find_fault_of_place(printable) || matches("(^|\\s)#", printable)) {
            g_strdelimit(printable, " \t:#,;()\"'`", '?');
        }
        g_string_append_printf(text, "\n# %s\n%s%s %s\n", message, finding->kind,
                               is_odd_kind ? "*" : "", printable);
    }
    return g_string_free(text, false);
}
