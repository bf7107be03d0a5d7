#include "node/control/source_listing.h"

#include "common/base/hung_files.h"
#include "common/base/rooted_path.h"
#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/backend/pool.h"

#include <unistd.h>

static void refuse(const RkInferior *inferior, enum RkInspectProblem problem, const char *name,
                   uint32_t number, RkAnswers *answers)
{
    rk_inferior_refuse(inferior, answers, &rk_inspect_refusal_schema,
                       &(RkInspectRefusal){problem, (char *)name, number});
}

// Returns the way to @file as the process sees it, which may be in a container. A container
// may also hide the folder in which the program was built.
static char *locate(const RkInferior *inferior, const char *file)
{
    g_autofree char *inside =
        g_strdup_printf("/proc/%d/root%s", inferior->pid ? inferior->pid : getpid(), file);
    char *resolved = rk_path_hangs(inside) ? g_strdup(inside) : rk_path_resolve(inside);
    return resolved ? resolved : g_strdup(*file == '/' ? file : inside);
}

static void list_lines(RkInferior *inferior, const char *file, uint32_t first, RkAnswers *answers)
{
    g_autofree char *path = locate(inferior, file);
    g_autoptr(GBytes) source = rk_source_load(path);
    RkSourceListing listing = {first, .missing_file = source ? NULL : file};
    uint32_t count = source ? rk_source_listing_fill(&listing, source) : UINT32_MAX,
             last = MIN(first + RK_LISTED_LINES - 1, count), line = inferior->place.line;
    if (first > count) {
        refuse(inferior, RK_INSPECT_PAST_END, rk_text_basename(file), count, answers);
    } else {
        listing.selected_line =
            file == inferior->place.file && line >= first && line <= last ? line : 0;
        inferior->user_state->source = (RkSourcePosition){file, first, last, file, last};
        rk_inferior_reply(inferior, answers, &rk_source_listing_schema, &listing);
    }
    g_strfreev(listing.lines);
}

void rk_source_read(const RkInferior *inferior, const RkReadSource *request, RkAnswers *answers)
{
    g_autofree char *path = locate(inferior, request->path);
    g_autoptr(GBytes) bytes = request->wants_bytes ? rk_source_load(path) : NULL;
    if (request->wants_bytes ? bytes != NULL : rk_source_is_readable(path)) {
        rk_inferior_reply(inferior, answers, &rk_source_text_schema, &(RkSourceText){bytes});
    }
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
        list_lines(inferior, file, MAX(middle, RK_LISTED_LINES / 2 + 1) - RK_LISTED_LINES / 2,
                   answers);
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
