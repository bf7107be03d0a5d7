#include "node/control/source_listing.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "common/protocol/inspect_messages.h"
#include "node/backend/pool.h"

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

static void list_files(const RkInferior *inferior, const char *path, RkAnswers *answers)
{
    const RkBinary *binary = rk_path_is_system_or_runtime(path)
                                 ? NULL
                                 : rk_binary_cache_open(inferior->pool->binary_cache, path, NULL);
    g_autoptr(GHashTable) sources = binary ? rk_binary_list_sources(binary) : NULL;
    g_autoptr(GList) files = sources ? g_hash_table_get_keys(sources) : NULL;
    for (const GList *file = files; file; file = file->next) {
        if (!rk_path_is_system_header(file->data)) {
            rk_inferior_reply(inferior, answers, &rk_source_file_schema,
                              &(RkSourceFile){rk_text_intern(file->data)});
        }
    }
}

void rk_source_list_files(const GPtrArray *inferiors, RkAnswers *answers)
{
    g_autoptr(GHashTable) programs = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkInferior, inferior, inferiors) {
        if (!g_hash_table_add(programs, (gpointer)inferior->instance->program)) {
            continue;
        }
        list_files(inferior, inferior->instance->program, answers);
        RK_FOREACH_VALUE (const RkLibrary, library, inferior->libraries) {
            list_files(inferior, library->path, answers);
        }
    }
}
