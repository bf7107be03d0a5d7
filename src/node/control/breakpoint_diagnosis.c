#include "node/control/breakpoint_diagnosis.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/breakpoint_locations.h"
#include "node/control/python_breakpoints.h"
#include "node/doctor/causes.h"
#include "node/doctor/diagnosis.h"
#include "node/gdb/libraries.h"

#include <string.h>

// Any path outside /lib and /usr/lib, as a basic regular expression. MPI loads dozens from there.
#define NOT_SYSTEMS                                                                                \
    "^\\([^/]\\|/[^lu]\\|/l[^i]\\|/li[^b]\\|/u[^s]\\|/us[^r]\\|/usr[^/]\\|/usr/[^l]\\|/usr/"       \
    "l[^i]\\)"

// One breakpoint in one inferior.
typedef struct {
    RkInferior *inferior;
    const RkBreakpointUse *use;
    const char *title, *asked;
    GArray *findings;
    RkDiagnosis diagnosis;
    const char *place; // Where it can be hit, or NULL. Interned.
} Review;

static void review_clear(Review *review)
{
    g_array_unref(review->findings);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Review, review_clear)

static void add_binary(const RkInferior *inferior, const char *path, GPtrArray *binaries)
{
    RkBinary *binary = rk_path_is_systems(path)
                           ? NULL
                           : rk_binary_cache_open(inferior->pool->binary_cache, path, NULL);
    if (binary) {
        g_ptr_array_add(binaries, binary);
    }
}

static void diagnose(Review *review, RkLocation location)
{
    const RkInferior *inferior = review->inferior;
    bool has_ended = inferior->state >= RK_ENDED;
    g_autoptr(GPtrArray) binaries = g_ptr_array_new();
    add_binary(inferior, inferior->instance->program, binaries);
    if (has_ended) {
        RK_FOREACH (const char, path, inferior->ever_loaded) {
            add_binary(inferior, path, binaries);
        }
    } else {
        RK_FOREACH_VALUE (const RkLibrary, library, inferior->libraries) {
            add_binary(inferior, library->path, binaries);
        }
    }
    RkDiagnosisInput input = {inferior->pool->binary_cache, binaries, inferior->folder, true,
                              has_ended};
    review->diagnosis = rk_diagnose(&input, location, review->findings);
}

static void map_sources(RkGdbInstance *instance, RkMove move)
{
    if (move.from && g_hash_table_add(instance->moves, (gpointer)move.from)) {
        g_autofree char *from = g_shell_quote(move.from), *to = g_shell_quote(move.to),
                        *command = g_strdup_printf("set substitute-path %s %s", from, to),
                        *quoted = rk_mi_quote(command);
        rk_gdb_send(instance->gdb, NULL, NULL, "-interpreter-exec console %s", quoted);
    }
}

static const char *name_place(const Review *review)
{
    const RkInferior *inferior = review->inferior;
    const char *place = NULL;
    g_autoptr(json_t) locations = rk_breakpoint_list_locations(inferior, review->use->gdb_number);
    for (size_t i = 0; i < json_array_size(locations); i++) {
        const json_t *location = json_array_get(locations, i);
        const char *file = rk_mi_text(location, "file");
        const char *own = file ? rk_text_intern_printf("%s:%s", rk_text_basename(file),
                                                       rk_mi_text(location, "line"))
                               : review->asked;
        uint64_t address = rk_mi_number(location, "addr");
        if (address && !rk_corrected_location_find(inferior, review->use->number, address)) {
            place = !place || place == own ? own : review->asked;
        }
    }
    const RkLocationLookup *lookup = review->diagnosis.lookup;
    return !place && lookup && rk_corrected_locations_have_added(inferior, review->use->number)
               ? rk_text_intern_printf("%s:%u", rk_text_basename(lookup->file), lookup->line)
               : place;
}

// Drops the findings that gdb's own place has overtaken.
static void weigh(Review *review)
{
    const RkLocationLookup *lookup = review->diagnosis.lookup;
    const char *line = lookup ? rk_text_intern_printf(":%u", lookup->line) : NULL;
    for (size_t i = review->findings->len; review->place && i-- > 0;) {
        const char *kind = g_array_index(review->findings, RkFinding, i).kind;
        // gdb also knows the system's libraries, and moves past a function's prologue.
        if (!lookup ||
            (g_str_equal(kind, "line-moved") && !g_str_has_suffix(review->place, line))) {
            g_array_remove_index(review->findings, i);
        }
    }
}

static bool has_finding(const Review *review, const char *kinds)
{
    RK_FOREACH_VALUE (const RkFinding, finding, review->findings) {
        if (rk_text_matches(finding->kind, kinds)) {
            return true;
        }
    }
    return false;
}

// The line tables that Rankle reads are the host's. A kernel's are left to the vendor's gdb.
static bool leave_to_vendor(Review *review)
{
    const RkBinary *binary = review->diagnosis.binary;
    if (!review->inferior->instance->vendor ||
        !has_finding(review, "device-code never-emitted optimised-away")) {
        return false;
    }
    g_array_set_size(review->findings, 0);
    review->diagnosis.lookup = NULL;
    if (binary->device.flag && !g_str_equal(binary->device.flag, "-G")) {
        rk_cause_add(review->findings, "no-device-lines", binary, "Rebuild it with nvcc's -G.",
                     "The kernels of %s lack -G, so %s.", binary->name,
                     *binary->device.flag == '-' ? "they have lines but no variables"
                                                 : "nothing can stop on their lines");
    }
    return true;
}

static Review examine(RkInferior *inferior, const RkBreakpointUse *use)
{
    const json_t *description = rk_breakpoint_describe(inferior, use);
    Review review = {inferior, use,
                     json_object_get(description, "trace") ? "Tracepoint" : "Breakpoint",
                     rk_text_intern(rk_mi_text(description, "location")),
                     g_array_new(false, false, sizeof(RkFinding))};
    RkLocation location;
    if (!inferior->instance->has_cores && rk_location_parse(review.asked, &location)) {
        diagnose(&review, location);
        map_sources(inferior->instance, review.diagnosis.move);
        if (leave_to_vendor(&review)) {
            review.place = rk_text_intern_printf("%s, once its kernel is loaded", review.asked);
            return review;
        }
        if (!location.function && inferior->state < RK_ENDED) {
            rk_breakpoint_correct_locations(inferior, use, &review.diagnosis.location);
        }
    }
    review.place = name_place(&review);
    weigh(&review);
    return review;
}

// Tests whether @text is news of this breakpoint.
static bool is_news(const Review *review, const char *text)
{
    return g_hash_table_add(review->inferior->head->told,
                            (gpointer)rk_text_intern_printf("%u %s", review->use->number, text));
}

// Returns whether any of them is news.
static bool append_findings(const Review *review, GString *text)
{
    bool has_news = false;
    RK_FOREACH_VALUE (const RkFinding, finding, review->findings) {
        has_news |= is_news(review, finding->message);
        g_string_append_printf(text, "\n%s%s%s", finding->message, finding->remedy ? " " : "",
                               finding->remedy ? finding->remedy : "");
    }
    return has_news;
}

static void watch_loads(RkInferior *inferior)
{
    if (inferior->instance->is_eager && !inferior->instance->has_cores) {
        rk_inferior_catch(inferior, &inferior->catches_loads, "load " NOT_SYSTEMS);
    }
}

bool rk_diagnose_new_breakpoint(RkInferior *inferior, const RkBreakpointUse *use,
                                RkAnswers *answers)
{
    g_auto(Review) review = examine(inferior, use);
    const RkLocationLookup *lookup = review.diagnosis.lookup;
    // Another library may yet bring code of a header.
    bool is_refused = !review.place && lookup && lookup->state == RK_LOOKUP_EMPTY &&
                      (!rk_path_is_header(lookup->file) || has_finding(&review, "no-code"));
    g_autoptr(GString) text = g_string_new(NULL);
    if (is_refused) {
        g_string_printf(text, "Nothing can stop at %s.", review.asked);
    } else {
        g_string_printf(text, "%s %u at %s%s", review.title, use->number,
                        review.place ? review.place : review.asked,
                        review.place           ? ""
                        : review.findings->len ? " is pending."
                                               : " is pending: nothing that is loaded so far has "
                                                 "that place");
        watch_loads(inferior);
        if (review.place) {
            is_news(&review, "placed");
        }
    }
    append_findings(&review, text);
    if (!review.place && inferior->python.hook && !strchr(review.asked, ':')) {
        g_string_append_printf(text, "\nFor a Python function, write FILE.py:%s.",
                               strrchr(review.asked, '.') ? strrchr(review.asked, '.') + 1
                                                          : review.asked);
    }
    if (is_refused) {
        rk_inferior_answer(inferior, answers, true, "%s", text->str);
    } else {
        rk_breakpoint_tell(inferior, use, review.place, text->str, answers);
    }
    RK_FOREACH (RkInferior, worker, inferior->workers) {
        if (!is_refused && worker->state != RK_ATTACHING) {
            rk_diagnose_after_load(worker, false);
        }
    }
    return !is_refused;
}

static bool is_at_location(const RkInferior *inferior, const RkBreakpointUse *use)
{
    return use->gdb_number &&
           rk_text_matches(rk_mi_text(rk_breakpoint_describe(inferior, use), "kind"), "break");
}

static void tell_if_changed(RkInferior *inferior, const RkBreakpointUse *use)
{
    g_auto(Review) review = examine(inferior, use);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %u %s %s%s", review.title, use->number,
                    review.place ? "is now at" : "at", review.place ? review.place : review.asked,
                    review.place ? "" : " is still pending.");
    // While libraries keep coming, only one that has the place, or should have, is worth a word.
    if (!review.place && !review.diagnosis.lookup && !has_finding(&review, "other-copy")) {
        return;
    }
    bool is_newly_placed = review.place && is_news(&review, "placed");
    if (append_findings(&review, text) || is_newly_placed) {
        rk_breakpoint_tell(inferior, use, review.place, text->str, inferior->pool->log);
    }
}

void rk_diagnose_after_load(RkInferior *inferior, bool is_new_program)
{
    (is_new_program ? rk_corrected_locations_clear : rk_corrected_locations_prune)(inferior);
    RK_FOREACH_VALUE (const RkBreakpointUse, use, inferior->breakpoints) {
        if (is_at_location(inferior, use)) {
            watch_loads(inferior);
            tell_if_changed(inferior, use);
        }
    }
}

static void append_doubts(const RkInferior *inferior, GString *text)
{
    for (size_t i = 0; i < inferior->unfollowed->len; i++) {
        g_string_append_printf(text, "%s%s",
                               i ? ", " : "\nIt may have run in a child that was not followed: ",
                               (const char *)inferior->unfollowed->pdata[i]);
    }
    if (inferior->unfollowed->len > 0) {
        g_string_append(text, ". Debug another program with --program NAME.");
    }
    if (!inferior->is_launched) {
        g_string_append(text,
                        "\nIt may have run before Rankle attached, or in a short-lived "
                        "forked child. In a job that `rankle debug` launches, both are seen.");
    }
}

static void explain_silence(RkInferior *inferior, const RkBreakpointUse *use)
{
    g_auto(Review) review = examine(inferior, use);
    g_autoptr(GString) text = g_string_new(NULL);
    const RkLocationLookup *lookup = review.diagnosis.lookup;
    g_string_printf(text, "%s %u at %s was never hit", review.title, use->number, review.asked);
    if (inferior->instance->vendor &&
        rk_mi_text(rk_breakpoint_describe(inferior, use), "condition") && review.place) {
        g_string_append(text, ": it was not reached, or its condition was false.");
        append_findings(&review, text);
    } else if (use->n_reached) {
        g_string_append_printf(text, ": it was reached %u time%s, but its condition was false.",
                               use->n_reached, use->n_reached == 1 ? "" : "s");
    } else if (!is_news(&review, "placed") || (lookup && lookup->state >= RK_LOOKUP_MOVED &&
                                               !has_finding(&review, "other-name"))) {
        g_string_append(text, ": it was in place, but not reached after it was set.");
        append_findings(&review, text);
        append_doubts(inferior, text);
    } else {
        g_string_append_c(text, '.');
        append_findings(&review, text);
        if (inferior->unfollowed->len > 0) {
            append_doubts(inferior, text);
        }
    }
    rk_inferior_answer(inferior, inferior->pool->log, false, "%s", text->str);
}

void rk_diagnose_after_exit(RkInferior *inferior)
{
    inferior->needs_review = false;
    rk_corrected_locations_clear(inferior);
    RK_FOREACH_VALUE (const RkBreakpointUse, use, inferior->breakpoints) {
        if (inferior != inferior->head || use->n_hits || use->is_disabled) {
            continue;
        }
        if (!use->gdb_number) {
            rk_inferior_answer(inferior, inferior->pool->log, false,
                               "Breakpoint %u at %s was never hit: %s", use->number,
                               rk_mi_text(rk_breakpoint_describe(inferior, use), "location"),
                               rk_python_explain_silence(inferior, use));
        } else if (is_at_location(inferior, use)) {
            explain_silence(inferior, use);
        }
    }
}
