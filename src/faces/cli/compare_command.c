#include "common/base/error.h"
#include "common/base/same_file.h"
#include "common/base/scoped.h"
#include "common/base/streams.h"
#include "common/base/text.h"
#include "faces/cli/command.h"
#include "faces/cli/output.h"
#include "front_end/render/answer_text.h"
#include "front_end/session/claimed_files.h"
#include "front_end/session/comparison_notes.h"
#include "front_end/session/comparison_report.h"
#include "front_end/session/lockstep_run.h"
#include "front_end/session/run_files.h"
#include "front_end/session/starting.h"

// Each option that says what to compare has a twin for the other run.
typedef struct {
    RkLockstep *lockstep;
    const char *at[2];
    size_t first_here;  // The first assertion at those places.
    RkLayout layout[2]; // For the values that have none of their own.
} Parsing;

static RkAssertion *find_last(const Parsing *parsing)
{
    GArray *assertions = parsing->lockstep->assertions;
    return assertions->len > parsing->first_here
               ? &g_array_index(assertions, RkAssertion, assertions->len - 1)
               : NULL;
}

static bool check_place(const Parsing *parsing, GError **error)
{
    return find_last(parsing) ||
           rk_fail(error, RK_ERROR_USAGE,
                   "say what to compare, as in: --at solve.c:88 --value 'u[0]@n'");
}

static gboolean take_at(const char *name, const char *text, gpointer data, GError **error)
{
    Parsing *parsing = data;
    GArray *assertions = parsing->lockstep->assertions;
    if (g_str_equal(name, "--at")) {
        if (parsing->at[0] && !check_place(parsing, error)) {
            return false;
        }
        parsing->first_here = assertions->len;
        parsing->at[0] = g_string_chunk_insert(parsing->lockstep->texts, text);
    }
    parsing->at[1] = g_string_chunk_insert(parsing->lockstep->texts, text);
    for (size_t i = parsing->first_here; i < assertions->len; i++) {
        g_array_index(assertions, RkAssertion, i).at[1] = parsing->at[1];
    }
    return parsing->at[0] || rk_fail(error, RK_ERROR_USAGE, "%s comes after its --at", name);
}

static gboolean take_value(const char *name, const char *text, gpointer data, GError **error)
{
    Parsing *parsing = data;
    bool is_own = g_str_equal(name, "--value");
    if (is_own ? !parsing->at[0] : !find_last(parsing)) {
        return rk_fail(error, RK_ERROR_USAGE, "%s comes after its %s", name,
                       is_own ? "--at" : "--value");
    }
    RkAssertion assertion = {{parsing->at[0], parsing->at[1]},
                             {g_string_chunk_insert(parsing->lockstep->texts, text)}};
    g_array_append_vals(parsing->lockstep->assertions, &assertion, is_own);
    find_last(parsing)->expression[1] = g_string_chunk_insert(parsing->lockstep->texts, text);
    return true;
}

static gboolean take_layout(const char *name, const char *text, gpointer data, GError **error)
{
    Parsing *parsing = data;
    size_t side = !g_str_equal(name, "--layout");
    if (!rk_layout_parse(text, &parsing->layout[side], error)) {
        return false;
    }
    if (find_last(parsing)) {
        find_last(parsing)->layout[side] = parsing->layout[side];
    }
    return true;
}

static void complete_layouts(const Parsing *parsing)
{
    RK_FOREACH_VALUE (RkAssertion, assertion, parsing->lockstep->assertions) {
        if (!assertion->layout[0].n_axes && !assertion->layout[1].n_axes) {
            assertion->layout[0] = parsing->layout[0];
            assertion->layout[1] = parsing->layout[1];
        }
    }
}

static void show_output(const RkApp *app, const char *text, void *data G_GNUC_UNUSED)
{
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    for (char **line = lines; *line; line++) {
        (void)fprintf(stderr, "<%s> %s\n", app->name, *line);
    }
}

static void show_long_wait(const RkApp *app, const RkRankSet *ranks)
{
    g_autofree char *who = ranks ? rk_rank_set_describe(ranks) : g_strdup("the launch line");
    (void)fprintf(stderr, "rankle: still waiting for %s of $%s; --timeout sets a limit\n", who,
                  app->name);
}

// The launch of one run.
typedef struct {
    char **launch;
    char *folder; // Or NULL.
    RkRunFiles files;
} Side;

static void side_clear(Side *side)
{
    g_strfreev(side->launch);
    g_free(side->folder);
    rk_run_files_clear(&side->files);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, side_clear)

static bool launch(RkSession *session, const char *name, Side *side, const RkClaims *claims,
                   RkApp **app, GError **error)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    *app = rk_session_obtain_app(session, name, error);
    (*app)->plan.argv = g_strdupv(side->launch);
    if (!rk_run_files_prepare(&side->files, &(*app)->plan, side->folder, error)) {
        return false;
    }
    rk_claims_announce(claims, g_str_equal(name, "run"), &(*app)->plan.variables);
    if (!rk_session_launch(session, *app, answers, error)) {
        return false;
    }
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (answer->error) {
            g_autofree char *who = rk_rank_set_describe(answer->ranks),
                            *reason = rk_answer_describe(answer);
            return rk_fail(error, RK_ERROR_TARGET, "%s of $%s: %s", who, name, reason);
        }
    }
    return true;
}

// @report may be NULL. The notes go to the terminal as well, unless the report will have them
// there.
static void show_notes(const GPtrArray *notes, RkReport *report, const RkOutput *output)
{
    g_autoptr(RkRankSet) nobody = rk_rank_set_new();
    RK_FOREACH (const char, note, notes) {
        if (report) {
            rk_labels_add(report->notes, nobody, NULL, rk_text_intern(note));
        }
        if (!report || output->path || output->format->render != rk_render_text) {
            rk_output_say(note);
        }
    }
}

static int compare_runs(RkLockstep *lockstep, Side *own, Side *other, const char *gdb,
                        const RkOutput *output, GError **error)
{
    lockstep->on_long_wait = show_long_wait;
    rk_reserve_streams();
    g_autoptr(RkSession) session = rk_session_new(
        &(RkSessionOptions){{.debugger = gdb ? gdb : ""}, .show_output = show_output});
    g_autoptr(GPtrArray) file_notes = rk_notes_new();
    RkClaims *claims = rk_claims_begin(own->folder, other->folder, file_notes);
    bool ok = launch(session, "run", own, claims, &lockstep->apps[0], error) &&
              launch(session, "against", other, claims, &lockstep->apps[1], error) &&
              rk_lockstep_run(lockstep, session, error);
    g_autoptr(RkReport) report = ok ? rk_report_comparison(lockstep) : NULL;
    g_clear_pointer(&session, rk_session_free);
    g_autofree char *clash = rk_run_files_describe_clash(&own->files, &other->files);
    if (clash) {
        rk_notes_add(file_notes, "%s", clash);
    }
    rk_claims_end(claims, file_notes);
    show_notes(file_notes, report, output);
    if (!report || !rk_output_write_report(output, report, error)) {
        return RK_EXIT_UNABLE;
    }
    return report->difference.kind         ? RK_EXIT_FINDINGS
           : report->unreached->items->len ? RK_EXIT_UNABLE
                                           : RK_EXIT_DONE;
}

// A launch line's words may be scripts and input files, and a place names a source file.
static bool check_inputs(const RkOutput *output, const RkLockstep *lockstep, const Side *side,
                         size_t index, GError **error)
{
    g_auto(GStrv) named = rk_paths_in_words((const char *const *)side->launch);
    bool ok = rk_output_check_inputs(output, (const char *const *)named, error);
    RK_FOREACH_VALUE (const RkAssertion, assertion, lockstep->assertions) {
        g_auto(GStrv) sources = rk_paths_in_words((const char *[]){assertion->at[index], NULL});
        ok = ok && rk_output_check_inputs(output, (const char *const *)sources, error);
    }
    return ok;
}

static int run_compare(const RkCommand *command, char **argv, GError **error)
{
    g_auto(RkOutput) output = {0};
    rk_output_init(&output);
    output.entries[0].description = "text (default), json or html";
    g_autoptr(RkLockstep) lockstep = rk_lockstep_new();
    Parsing parsing = {lockstep};
    g_autofree char *against = NULL, *rtol = NULL, *atol = NULL, *timeout = NULL, *gdb = NULL;
    g_auto(Side) own = {0}, other = {0};
    const GOptionFlags raw = G_OPTION_FLAG_FILENAME;
    const GOptionEntry entries[] = {
        {"at", 0, raw, G_OPTION_ARG_CALLBACK, take_at,
         "Compare at each visit of FILE:LINE or FUNCTION", "LOCATION"},
        {"value", 0, raw, G_OPTION_ARG_CALLBACK, take_value,
         "What to compare there, as in x, v or p[0]@n", "EXPRESSION"},
        {"layout", 0, raw, G_OPTION_ARG_CALLBACK, take_layout,
         "How it is spread over ranks, as in 100/4+1,12", "LAYOUT"},
        {"against", 0, 0, G_OPTION_ARG_FILENAME, &against, "The other run's launch line",
         "'LAUNCH'"},
        {"against-at", 0, raw, G_OPTION_ARG_CALLBACK, take_at, "The last --at, in the other run",
         "LOCATION"},
        {"against-value", 0, raw, G_OPTION_ARG_CALLBACK, take_value,
         "The last --value, in the other run", "EXPRESSION"},
        {"against-layout", 0, raw, G_OPTION_ARG_CALLBACK, take_layout,
         "The last --layout, in the other run", "LAYOUT"},
        {"workdir", 0, 0, G_OPTION_ARG_FILENAME, &own.folder, "The working folder of the run",
         "DIR"},
        {"against-workdir", 0, 0, G_OPTION_ARG_FILENAME, &other.folder,
         "The working folder of the other run", "DIR"},
        {"rtol", 0, 0, G_OPTION_ARG_FILENAME, &rtol, "Relative tolerance for reals (default 0)",
         "X"},
        {"atol", 0, 0, G_OPTION_ARG_FILENAME, &atol, "Absolute tolerance for reals (default 0)",
         "X"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout,
         "From one visit to the next (default none)", "TIME"},
        {"debugger", 0, 0, G_OPTION_ARG_FILENAME, &gdb, "The gdb to use", "PROGRAM"},
        {NULL},
    };
    own.launch = rk_command_parse_with(
        command, argv, (const GOptionEntry *[]){entries, output.entries, NULL}, &parsing, error);
    bool ok = own.launch &&
              (!output.format_name || rk_text_matches(output.format_name, "text json html") ||
               rk_fail(error, RK_ERROR_USAGE, "compare writes only text, json or html")) &&
              rk_output_check(&output, error) && check_place(&parsing, error) &&
              ((own.launch[0] && against) ||
               rk_fail(error, RK_ERROR_USAGE,
                       "give both launch lines: --against './old' -- mpirun -n 4 ./new")) &&
              g_shell_parse_argv(against, NULL, &other.launch, error) &&
              check_inputs(&output, lockstep, &own, 0, error) &&
              check_inputs(&output, lockstep, &other, 1, error) &&
              (!rtol || rk_tolerance_parse(rtol, &lockstep->tolerance.relative, error)) &&
              (!atol || rk_tolerance_parse(atol, &lockstep->tolerance.absolute, error)) &&
              rk_option_parse_duration("--timeout", timeout, &lockstep->timeout_us, error);
    if (!ok) {
        return RK_EXIT_UNABLE;
    }
    complete_layouts(&parsing);
    return compare_runs(lockstep, &own, &other, gdb, &output, error);
}

const RkCommand rk_command_compare = {
    .name = "compare",
    .arguments = "(--at LOCATION (--value EXPRESSION)...)... --against 'LAUNCH' -- LAUNCH...",
    .summary = "Run two versions side by side, and say where they first differ",
    .description =
        "Each --against-... option follows the option that it replaces in the other run.\n"
        "The status is 0 with no difference, 1 with one, and 2 if there was none\n"
        "but the comparison failed or is incomplete.\n",
    .run = run_compare,
    .takes_launch = true,
};
