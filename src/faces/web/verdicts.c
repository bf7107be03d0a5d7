#include "faces/web/verdicts.h"

#include "common/base/hung_files.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/text_variables.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/app_states.h"
#include "front_end/session/inspection.h"
#include "front_end/verdict/positions.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    RkRankSet *ranks;
    const char *file;
    uint32_t line;
} RkRanksAtLine;

typedef struct {
    const char *app;
    char *html;
    GPtrArray *positions; // RkRanksAtLine: where each rank is, if that is on a line.
    GPtrArray *culprits;  // Likewise.
    json_t *paths;        // From each file that is named here to the debugger's path of it.
} RkWebVerdict;

typedef struct {
    GPtrArray *verdicts;
} RkWebVerdicts;

// clang-format off
static const RkSchema ranks_at_line_schema = RK_SCHEMA(RanksAtLine,
    RK_FIELD(RkRanksAtLine, ranks, RANKS, true),
    RK_FIELD(RkRanksAtLine, file, TEXT, true),
    RK_FIELD(RkRanksAtLine, line, U32, true));

static const RkSchema verdict_schema = RK_SCHEMA(WebVerdict,
    RK_FIELD(RkWebVerdict, app, TEXT, true),
    RK_FIELD(RkWebVerdict, html, STRING, true),
    RK_FIELD(RkWebVerdict, positions, LIST, true, &ranks_at_line_schema),
    RK_FIELD(RkWebVerdict, culprits, LIST, true, &ranks_at_line_schema),
    RK_FIELD(RkWebVerdict, paths, JSON, true, .typescript = "Record<string, string>"));

const RkSchema rk_web_verdicts_schema = RK_SCHEMA(WebVerdicts,
    RK_FIELD(RkWebVerdicts, verdicts, LIST, true, &verdict_schema));
// clang-format on

typedef struct {
    RkWebState *state;
    GPtrArray *built; // The source files, as the debug information names them.
    GPtrArray *found; // The other paths that the job has named, which are the debugger's.
    RkWebVerdict *verdict;
} Description;

static bool is_same_file(const char *a, const char *b)
{
    struct stat x, y;
    return !rk_path_hangs(a) && !rk_path_hangs(b) && stat(a, &x) == 0 && stat(b, &y) == 0 &&
           x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

// If the debugger has found the file @built at @found, returns where it would find @file, whose
// folder has moved likewise; or NULL.
static char *move_likewise(const char *file, const char *built, const char *found)
{
    size_t i = strlen(built), j = strlen(found), old_length = SIZE_MAX, new_length = 0;
    while (i > 0 && j > 0 && built[--i] == found[--j]) {
        if (built[i] == '/') {
            old_length = i;
            new_length = j;
        }
    }
    if (old_length == SIZE_MAX || strncmp(file, built, old_length + 1) != 0 ||
        rk_path_test(built, G_FILE_TEST_EXISTS)) {
        return NULL;
    }
    return g_strdup_printf("%.*s%s", (int)new_length, found, file + old_length);
}

// A report names a file as the debug information does, while a stop has the debugger's path, which
// is absolute and heeds `set substitute-path`. The page needs the second, to show both in one view.
static const char *find_path(const Description *description, const char *file)
{
    g_autofree char *ending = g_strconcat("/", file, NULL);
    bool is_missing = !rk_path_test(file, G_FILE_TEST_EXISTS);
    RK_FOREACH (const char, found, description->found) {
        if (g_path_is_absolute(file) ? is_same_file(file, found)
                                     : g_str_has_suffix(found, ending)) {
            return found;
        }
        for (size_t i = 0; is_missing && i < description->built->len; i++) {
            g_autofree char *moved = move_likewise(file, description->built->pdata[i], found);
            if (moved && rk_path_test(moved, G_FILE_TEST_IS_REGULAR)) {
                return rk_text_intern(moved);
            }
        }
    }
    return file;
}

static GPtrArray *list_other_files(GHashTable *files, const GPtrArray *known)
{
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    RK_FOREACH (char, path, known) {
        g_hash_table_add(index, path);
    }
    GPtrArray *others = g_ptr_array_new();
    g_autoptr(GList) paths = g_hash_table_get_keys(files);
    for (const GList *path = paths; path; path = path->next) {
        if (!g_hash_table_contains(index, path->data)) {
            g_ptr_array_add(others, path->data);
        }
    }
    return others;
}

static void add_file(const Description *description, const char *file)
{
    if (file && !json_object_get(description->verdict->paths, file)) {
        const char *path = find_path(description, file);
        rk_web_allow_file(description->state, path);
        json_object_set_new(description->verdict->paths, file, json_string(path));
    }
}

static void add_place(const Description *description, const RkRankSet *ranks, const RkFrame *place,
                      GPtrArray **list)
{
    if (place->file && place->line) {
        add_file(description, place->file);
        *(RkRanksAtLine *)rk_schema_list_add(&ranks_at_line_schema, list) =
            (RkRanksAtLine){rk_rank_set_copy(ranks), place->file, place->line};
    }
}

static void add_places(const Description *description, const RkReport *report)
{
    g_autoptr(GPtrArray) positions = rk_positions_find(report),
                         variables = rk_variable_groups_new(report);
    RK_FOREACH (const RkPosition, position, positions) {
        add_place(description, position->ranks, &position->place, &description->verdict->positions);
    }
    RK_FOREACH (const RkVariableGroup, group, variables) {
        add_file(description, group->frame->file);
    }
    RK_FOREACH_VALUE (const RkPending, pending, report->pending) {
        add_file(description, pending->file);
    }
    if (report->verdict) {
        RK_FOREACH (const RkParty, culprit, report->verdict->culprits) {
            add_place(description, culprit->ranks, &culprit->place,
                      &description->verdict->culprits);
        }
        RK_FOREACH (const RkParty, detail, report->verdict->details) {
            add_file(description, detail->place.file);
        }
    }
}

bool rk_web_serve_verdicts(RkWebState *state, const void *request G_GNUC_UNUSED, void *response,
                           GError **error)
{
    g_autoptr(GPtrArray) built = rk_session_list_source_files(state->session),
                         found = list_other_files(state->files, built);
    RK_FOREACH (RkApp, app, state->session->apps) {
        g_autoptr(RkRankSet) live = rk_app_ranks_in_state(app, RK_IS_LIVE),
                             all = rk_app_all_ranks(app);
        if (rk_rank_set_is_empty(live)) {
            continue;
        }
        g_autoptr(RkReport) report = rk_app_sample(app, all, false, error);
        if (!report) {
            return false;
        }
        rk_app_add_variables(app, report);
        RkWebVerdict *verdict =
            rk_schema_list_add(&verdict_schema, &((RkWebVerdicts *)response)->verdicts);
        *verdict =
            (RkWebVerdict){app->name, rk_render_html_verdict(report), .paths = json_object()};
        add_places(&(Description){state, built, found, verdict}, report);
    }
    return true;
}
