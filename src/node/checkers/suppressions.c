#include "node/checkers/suppressions.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/checkers/cuda_log_kinds.h"

#include <string.h>

bool rk_suppressions_read(GPtrArray *rules, const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error)) {
        g_prefix_error(error, "--suppressions: ");
        return false;
    }
    g_auto(GStrv) lines = g_strsplit(text + (g_str_has_prefix(text, "\ufeff") ? 3 : 0), "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        if (!*g_strstrip(lines[i]) || lines[i][0] == '#') {
            continue;
        }
        g_auto(GStrv) rule = g_strsplit_set(lines[i], " \t", 2);
        if (!rule[1] || strpbrk(rule[0], ":{<")) {
            return rk_fail(error, RK_ERROR_FORMAT,
                           "%s:%zu: '%.60s' is not a kind and a place, such as 'InvalidRead "
                           "halo.c:31'; a file in the checker's own form goes in --tool-args",
                           path, i + 1, lines[i]);
        }
        g_strchug(rule[1]);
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

bool rk_suppressions_match(const GPtrArray *rules, const RkFinding *finding)
{
    const RkFrame *place = &rk_traces_at(finding->traces, 0)->place;
    g_autofree char *line = rk_frame_format_line(place);
    const char *names[] = {line, place->file ? rk_text_basename(place->file) : "", place->file,
                           place->function, place->module};
    RK_FOREACH (char *, rule, rules) {
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
            if (names[i] && matches_kind(rule[0], finding->kind) &&
                g_pattern_match_simple(rule[1], names[i])) {
                return true;
            }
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
        g_string_append_printf(text, "\n# %s\n%s %s\n", message, finding->kind, printable);
    }
    return g_string_free(text, false);
}
