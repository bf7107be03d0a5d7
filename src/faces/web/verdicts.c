#include "faces/web/verdicts.h"

#include "common/base/scoped.h"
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

// Counts the last parts that two paths have in common.
static size_t count_common_parts(const char *a, const char *b)
{
    size_t i = strlen(a), j = strlen(b), count = 0;
    while (i > 0 && j > 0 && a[i - 1] == b[j - 1]) {
        count += a[--i] == '/';
        j--;
    }
    return count + (i == 0 && (j == 0 || b[j - 1] == '/'));
}

// A report names a file as the debug information does. The debugger has made that path absolute,
// and applied `set substitute-path`. Returns @file unless exactly one of @listed fits it best.
static const char *find_listed_path(const char *file, const GPtrArray *listed)
{
    const char *best = file;
    size_t most = 0;
    RK_FOREACH (const char, path, listed) {
        size_t count = count_common_parts(file, path);
        if (count > most) {
            best = path;
            most = count;
        } else if (count == most && path != best) {
            best = file;
        }
    }
    struct stat own, other;
    bool is_another_file =
        g_path_is_absolute(file) && stat(file, &own) == 0 &&
        (stat(best, &other) != 0 || own.st_dev != other.st_dev || own.st_ino != other.st_ino);
    return is_another_file ? file : best;
}

typedef struct {
    RkWebState *state;
    const GPtrArray *listed; // The debugger's source files.
    RkWebVerdict *verdict;
} Description;

static void add_file(const Description *description, const char *file)
{
    if (file && !json_object_get(description->verdict->paths, file)) {
        const char *path = find_listed_path(file, description->listed);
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
    g_autoptr(GPtrArray) listed = rk_session_list_source_files(state->session);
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
        add_places(&(Description){state, listed, verdict}, report);
    }
    return true;
}
