#include "node/control/source_listing.h"

#include "common/base/text.h"
#include "common/protocol/inspect_messages.h"

#include <unistd.h>

enum {
    LISTED_LINES = 10,
};

static void refuse(const RkInferior *inferior, enum RkInspectProblem problem, const char *name,
                   uint32_t number, RkAnswers *answers)
{
    rk_inferior_refuse(inferior, answers, &rk_inspect_refusal_schema,
                       &(RkInspectRefusal){problem, (char *)name, number});
}

// Reads @file as the process sees it, which may be in a container. Returns NULL if it cannot.
static char **read_lines(const RkInferior *inferior, const char *file)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%d/root%s", inferior->pid ? inferior->pid : getpid(), file);
    g_autofree char *source = NULL;
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
                   g_file_get_contents(path, &source, NULL, NULL)
               ? g_strsplit(g_strchomp(source), "\n", -1)
               : NULL;
}

static void list_lines(RkInferior *inferior, const char *file, uint32_t first, RkAnswers *answers)
{
    g_auto(GStrv) lines = read_lines(inferior, file);
    if (!lines) {
        refuse(inferior, RK_INSPECT_UNREADABLE_FILE, file, 0, answers);
        return;
    }
    uint32_t count = g_strv_length(lines), last = MIN(first + LISTED_LINES - 1, count);
    if (first > count) {
        refuse(inferior, RK_INSPECT_PAST_END, rk_text_basename(file), count, answers);
        return;
    }
    char *listed[LISTED_LINES + 1] = {NULL};
    RkSourceListing listing = {first, .lines = listed};
    for (uint32_t line = first; line <= last; line++) {
        listed[line - first] = g_strchomp(lines[line - 1]);
        if (file == inferior->place.file && line == inferior->place.line) {
            listing.selected_line = line;
        }
    }
    inferior->user_state->source = (RkSourcePosition){file, first, last, file, last};
    rk_inferior_reply(inferior, answers, &rk_source_listing_schema, &listing);
}

void rk_source_list(RkInferior *inferior, uint32_t line, RkAnswers *answers)
{
    const RkSourcePosition *listed = &inferior->user_state->source;
    const char *file = listed->file ? listed->file : inferior->place.file;
    if (!file) {
        refuse(inferior, RK_INSPECT_NO_LINES, NULL, 0, answers);
    } else if (!line && listed->file) {
        list_lines(inferior, file, listed->last_line + 1, answers);
    } else {
        uint32_t middle = line ? line : inferior->place.line;
        list_lines(inferior, file, MAX(middle, LISTED_LINES / 2 + 1) - LISTED_LINES / 2, answers);
    }
}
