#include "front_end/render/text_findings.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/tree.h"
#include "node/runtimes/frame_roles.h"

#include <inttypes.h>

enum {
    MAX_FINDINGS = 20,
    MAX_CALLERS = 3,
    MAX_RELATED = 3,
    INDENT = 2,
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void put_title(RkScreen *screen, const RkReport *report)
{
    unsigned n_leaks = 0, n_checked = rk_rank_set_count(report->checked);
    RK_FOREACH_VALUE (const RkFinding, finding, report->findings) {
        n_leaks += finding->leak;
    }
    unsigned n_errors = report->findings->len - n_leaks;
    g_autoptr(GString) title = g_string_new(report->findings->len ? "" : "No findings");
    if (n_errors) {
        g_string_append_printf(title, "%u error%s%s", n_errors, plural(n_errors),
                               n_leaks ? " and " : "");
    }
    if (n_leaks) {
        g_string_append_printf(title, "%u leak%s", n_leaks, plural(n_leaks));
    }
    g_string_append_printf(title, " from %s on %u", report->checker, n_checked);
    if (n_checked < report->size) {
        g_string_append_printf(title, " of %u", report->size);
    }
    bool is_whole = report->unreached->items->len == 0;
    g_string_append_printf(title, " rank%s%s.", plural(MAX(n_checked, report->size)),
                           is_whole ? "" : ", but the check is incomplete");
    if (n_checked == 0) {
        g_string_printf(title, "No rank was checked by %s.", report->checker);
    }
    rk_screen_put_line(screen, report->findings->len || !is_whole ? RK_ALERT : RK_STRONG, 0,
                       title->str);
    rk_screen_end_paragraph(screen);
}

static bool is_on_gpu(const RkFrame *frame)
{
    return rk_text_matches(frame->language, "cuda");
}

static void put_frame(RkScreen *screen, const RkFrame *frame, bool is_place)
{
    bool wants_line = is_place || screen->options->all_frames || is_on_gpu(frame);
    g_autofree char *label = rk_frame_label(frame, screen->options->all_frames);
    g_autofree char *line = rk_frame_format_line(frame);
    bool is_named = frame->function || !line;
    rk_screen_pad(screen, 2 * INDENT);
    rk_screen_put(screen, is_place ? RK_STRONG : RK_PLAIN, is_named ? label : "");
    if (line && (wants_line || !rk_frame_is_runtime(frame))) {
        rk_screen_put(screen, RK_PLAIN, is_named ? "  " : "");
        rk_screen_put(screen, RK_PLACE, line);
    }
    if (frame->source) {
        rk_screen_pad(screen, screen->column + 2);
        rk_screen_put(screen, RK_FAINT, frame->source);
    }
    rk_screen_end_line(screen);
}

// The line of a header or library at which a kernel has done what the place asked for.
static void put_innermost_line(RkScreen *screen, const GArray *inner)
{
    for (size_t i = inner->len; i-- > 0;) {
        if (rk_frames_at(inner, i)->line && is_on_gpu(rk_frames_at(inner, i))) {
            put_frame(screen, rk_frames_at(inner, i), false);
            return;
        }
    }
}

// A GPU's stack always ends with its kernel. @n_left_out frames are between that and the last one.
static void put_kernel(RkScreen *screen, const RkFrame *kernel, size_t n_left_out)
{
    if (n_left_out > 0) {
        g_autofree char *gap =
            g_strdup_printf("(%zu frame%s left out)", n_left_out, plural(n_left_out));
        rk_screen_put_line(screen, RK_FAINT, 2 * INDENT, gap);
    }
    put_frame(screen, kernel, false);
}

// Innermost first, as checkers have it: the MPI call if there is one, the place, and its callers.
static void put_trace(RkScreen *screen, const RkFindingStack *trace)
{
    bool shows_all = screen->options->all_frames;
    size_t end = trace->frames->len;
    while (!shows_all && end > 0 &&
           !rk_frame_same_place(rk_frames_at(trace->frames, end - 1), &trace->place)) {
        end--;
    }
    g_autoptr(GArray) inner = g_array_append_vals(rk_frames_new(), rk_frames_at(trace->frames, end),
                                                  trace->frames->len - end);
    RkActivity activity = rk_stack_activity(&(RkStack){.frames = inner});
    if (activity.mpi) {
        rk_screen_put_line(screen, RK_PLAIN, 2 * INDENT, activity.mpi_call.name);
    }
    put_innermost_line(screen, inner);
    size_t last = 0;
    for (size_t shown = 0; end-- > 0 && (shows_all || shown <= MAX_CALLERS);) {
        const RkFrame *frame = rk_frames_at(trace->frames, end);
        bool is_place = rk_frame_same_place(frame, &trace->place);
        if (shows_all || is_place || (frame->line && !rk_frame_is_runtime(frame))) {
            put_frame(screen, frame, is_place);
            shown++;
            last = end;
        }
    }
    if (last > 0 && is_on_gpu(rk_frames_at(trace->frames, 0))) {
        put_kernel(screen, rk_frames_at(trace->frames, 0), last - 1);
    }
}

static void put_finding(RkScreen *screen, const RkReport *report, const RkFinding *finding)
{
    uint32_t n_ranks = rk_rank_set_count(finding->ranks);
    uint32_t n_checked = rk_rank_set_count(report->checked);
    bool is_rare = 2 * n_ranks <= n_checked;
    g_autofree char *who = rk_rank_set_describe(finding->ranks);
    g_autofree char *noise =
        finding->noise ? g_strdup_printf(" (noise: %s)", finding->noise) : NULL;
    g_autofree char *heading =
        g_strdup_printf("%s on %s%s, %" PRId64 " %s%s%s", finding->kind, is_rare ? "only " : "",
                        who, finding->count, finding->leak ? "block" : "time",
                        plural(finding->count), noise ? noise : "");
    rk_screen_put_line(screen, is_rare && !noise ? RK_ALERT : RK_STRONG, 0, heading);
    rk_screen_put_line(screen, RK_PLAIN, INDENT, finding->message);
    if (finding->remedy) {
        rk_screen_put_line(screen, RK_PLAIN, INDENT, finding->remedy);
    }
    for (size_t i = 0; i < finding->traces->len; i++) {
        const RkFindingStack *trace = rk_traces_at(finding->traces, i);
        // Damage to a block may be placed at the block's allocation.
        bool is_repeat = i > 0 && finding->heap && finding->heap->sighting == RK_HEAP_SEEN_LATER &&
                         rk_text_matches(trace->role, "allocated");
        if (!is_repeat && (screen->options->all_frames || i <= MAX_RELATED || trace->role)) {
            if (trace->label) {
                rk_screen_put_line(screen, RK_PLAIN, INDENT, trace->label);
            }
            put_trace(screen, trace);
        }
    }
    rk_screen_end_paragraph(screen);
}

static void put_list(RkScreen *screen, const RkReport *report, const GArray *findings)
{
    size_t listed = screen->options->all_frames ? findings->len : MIN(findings->len, MAX_FINDINGS);
    for (size_t i = 0; i < listed; i++) {
        const RkFinding *finding = &g_array_index(findings, RkFinding, i);
        if (finding->traces) {
            put_finding(screen, report, finding);
        }
    }
    rk_screen_put_remainder(screen, findings->len - listed);
}

static void put_noise(RkScreen *screen, const RkReport *report)
{
    static const char *const sources[][2] = {{"MPI", "from MPI"},
                                             {"NCCL", "from NCCL"},
                                             {"OpenMP", "from OpenMP"},
                                             {"Fortran", "from Fortran's runtime"},
                                             {"Python", "from Python"},
                                             {"loader", "from the loader"},
                                             {"pool", "from a framework's pool"},
                                             {"aftermath", "from an earlier error"},
                                             {"meant", "that libraries make on purpose"},
                                             {"suppressed", "suppressed"}};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        uint64_t count = 0;
        RK_FOREACH_VALUE (const RkFinding, finding, report->noise) {
            count += rk_text_matches(finding->noise, sources[i][0]) ? finding->count : 0;
        }
        if (count) {
            g_string_append_printf(text, "%s%" PRIu64 " %s",
                                   text->len ? ", " : "Noise hidden: ", count, sources[i][1]);
        }
    }
    if (text->len) {
        rk_screen_put_line(screen, RK_FAINT, 0,
                           g_string_append(text, " (`rankle show --all-frames` shows it).")->str);
    }
}

// What a checker cannot notice that it has missed. Anything else makes the check incomplete.
static void put_blind_spots(RkScreen *screen, const char *checker)
{
    static const char *const spots[][2] = {
        {"nan", "It does not see long double, half precision, GPU kernels, or a vector math "
                "library that returns a NaN without computing it."},
        {"heap", "It sees a bad read only in a block with guard pages, and no unset values or "
                 "leaks that do not grow; --tool memcheck finds those."},
        {"mpi",
         "It does not match partitioned messages or the starts of persistent collectives, "
         "look for races between one-sided calls, or know the type and size of every buffer."},
        {"tsan", "It sees a race only between accesses that ran in different threads this time."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spots); i++) {
        if (g_str_equal(checker, spots[i][0])) {
            rk_screen_put_line(screen, RK_FAINT, 0, spots[i][1]);
        }
    }
}

void rk_screen_put_findings(RkScreen *screen, const RkReport *report)
{
    put_title(screen, report);
    if (report->findings->len == 0 && rk_rank_set_count(report->checked) > 0) {
        put_blind_spots(screen, report->checker);
    }
    put_list(screen, report, report->findings);
    if (screen->options->all_frames) {
        put_list(screen, report, report->noise);
    } else {
        put_noise(screen, report);
    }
}
