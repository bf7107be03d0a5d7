#include "node/doctor/diagnosis.h"

#include "common/base/scoped.h"
#include "common/base/system_paths.h"
#include "common/base/text.h"
#include "node/doctor/causes.h"
#include "node/doctor/ties.h"
#include "node/symbols/names.h"
#include "node/symbols/source_text.h"

#include <string.h>

enum {
    MAX_RIVALS = 3,
};

typedef struct {
    const RkDiagnosisInput *input;
    RkDiagnosis result;
    char *subject; // The file or function, as the user wrote it.
    GPtrArray *diagnostics;
} Case;

static void find_best(const GPtrArray *binaries, RkDiagnosis *result)
{
    RK_FOREACH (RkBinary, binary, binaries) {
        const RkLocationLookup *lookup = rk_location_look_up(binary, &result->location);
        if (lookup->state > (result->lookup ? result->lookup->state : RK_LOOKUP_ABSENT)) {
            result->binary = binary;
            result->lookup = lookup;
        }
    }
}

static const char *name_function(const RkLocationLookup *lookup)
{
    return lookup->function ? rk_name_shorten(lookup->function) : NULL;
}

static bool may_be_optimised(const RkLocationLookup *lookup)
{
    return g_strcmp0(lookup->optimisation, "-O0") != 0;
}

// Judges by the source text. A @file of NULL cannot be read, and so may have one.
static bool has_statement(const char *file, uint32_t line)
{
    RkSourceCache *sources = rk_source_cache_new();
    RkFrame frame = {.file = file, .line = line};
    rk_source_cache_fill(sources, &frame, 0, 0);
    rk_source_cache_free(sources);
    return !file || (frame.source && !rk_text_matches(frame.source, "//* /** #* !* { }") &&
                     !g_str_has_prefix(frame.source, "* "));
}

// A kernel leaves a stub on the host, with code on its first and last lines only.
static bool explain_device_code(const Case *own)
{
    const RkDiagnosis *result = &own->result;
    const char *file = result->lookup->file;
    if (result->binary->device.level == RK_DEVICE_CODE_ABSENT ||
        !rk_text_matches(strrchr(file, '.'), ".cu .cuh") ||
        !has_statement(result->move.file, result->location.line)) {
        return false;
    }
    rk_cause_add(own->diagnostics, result->binary,
                 (RkDiagnostic){RK_DIAGNOSTIC_DEVICE_CODE,
                                .file = rk_text_intern(rk_text_basename(file)),
                                .line = result->location.line,
                                .is_optimised = may_be_optimised(result->lookup)});
    return true;
}

// Explains a line without code of its own, where the line tables have code later or not at all.
static void explain_line(const Case *own)
{
    const RkLocationLookup *lookup = own->result.lookup;
    RkDiagnostic diagnostic = {.line = own->result.location.line,
                               .next_line = lookup->line,
                               .function = name_function(lookup)};
    bool is_statement = has_statement(own->result.move.file, diagnostic.line);
    if (lookup->state == RK_LOOKUP_EMPTY) {
        diagnostic.kind = is_statement ? RK_DIAGNOSTIC_NEVER_EMITTED : RK_DIAGNOSTIC_NO_CODE;
        diagnostic.file = rk_text_intern(rk_text_basename(lookup->file));
    } else if (is_statement && may_be_optimised(lookup)) {
        diagnostic.kind = RK_DIAGNOSTIC_OPTIMISED_AWAY;
        diagnostic.flag =
            rk_text_matches(lookup->optimisation, "-O*") ? lookup->optimisation : NULL;
    } else {
        diagnostic.kind = RK_DIAGNOSTIC_LINE_MOVED;
        diagnostic.subject = own->subject;
    }
    rk_cause_add(own->diagnostics, own->result.binary, diagnostic);
}

// @hint is the path that the user has given for the file, if the binary knows it by another.
static void check_source(Case *own, const char *hint)
{
    const RkBinary *binary = own->result.binary;
    const char *file = own->result.lookup->file;
    bool is_handled = own->input->is_debugged;
    RkMove move = own->result.move = rk_source_locate(binary, file, own->input->folder, hint);
    if (move.from) {
        rk_cause_add(own->diagnostics, binary,
                     (RkDiagnostic){RK_DIAGNOSTIC_MOVED_SOURCE, .file = file,
                                    .old_folder = move.from, .new_folder = move.to,
                                    .is_handled = is_handled});
    } else if (!move.file && !rk_binary_is_foreign(binary)) {
        rk_cause_add(own->diagnostics, binary,
                     (RkDiagnostic){RK_DIAGNOSTIC_MISSING_SOURCE, .file = file});
    } else if (hint) {
        rk_cause_add(
            own->diagnostics, binary,
            (RkDiagnostic){RK_DIAGNOSTIC_OTHER_PATH, .file = file, .is_handled = is_handled});
    }
    if (move.file && rk_binary_is_older(binary, move.file)) {
        rk_cause_add(own->diagnostics, binary,
                     (RkDiagnostic){RK_DIAGNOSTIC_STALE_SOURCE, .file = move.file});
    }
}

static const GPtrArray *browse(const Case *own)
{
    return rk_binary_cache_browse(own->input->binary_cache, own->input->folder);
}

// Returns whether the location is in a library under the user's folder that is not loaded.
static bool explain_unloaded(const Case *own)
{
    RkDiagnosis nearby = {own->result.location};
    find_best(browse(own), &nearby);
    if (!nearby.binary) {
        return false;
    }
    RK_FOREACH (const RkDiagnostic, known, own->diagnostics) {
        if (known->kind == RK_DIAGNOSTIC_REPLACED &&
            g_str_equal(known->binary, nearby.binary->path)) {
            return true; // An older build of it is loaded.
        }
    }
    g_autoptr(GPtrArray) built = RK_LIST((gpointer)nearby.binary);
    RK_FOREACH (const RkBinary, loaded, own->input->binaries) {
        if (rk_cause_other_copy(own->diagnostics, loaded, built)) {
            return true;
        }
    }
    rk_cause_add(own->diagnostics, nearby.binary,
                 (RkDiagnostic){own->input->has_ended ? RK_DIAGNOSTIC_NEVER_LOADED
                                                      : RK_DIAGNOSTIC_NOT_LOADED,
                                .subject = own->subject});
    if (nearby.lookup->state == RK_LOOKUP_BARE) {
        rk_cause_no_lines(own->diagnostics, nearby.binary, own->subject);
    }
    return true;
}

// Names the first of @candidates, and those that are tied as closely.
static void name_candidates(const Case *own, const GArray *candidates)
{
    const RkCandidate *best = (const RkCandidate *)candidates->data;
    char *rivals[MAX_RIVALS + 1] = {NULL};
    for (size_t i = 1; i < MIN(candidates->len, MAX_RIVALS + 1) && best[i].tie == best->tie; i++) {
        rivals[i - 1] = (char *)best[i].binary->name;
    }
    rk_cause_add(own->diagnostics, best->binary,
                 (RkDiagnostic){RK_DIAGNOSTIC_MAY_LACK_LINE_TABLES, .subject = own->subject,
                                .names = rivals, .tie = best->tie,
                                .is_installed =
                                    best->tie != RK_TIE_OWN && rk_binary_is_foreign(best->binary),
                                .is_system = rk_path_is_system_program(best->binary->path),
                                .is_header = rk_path_is_header(own->subject)});
    rk_cause_other_copy(own->diagnostics, best->binary, browse(own));
}

static void explain_absent(const Case *own)
{
    const RkDiagnosisInput *input = own->input;
    const RkLocation *location = &own->result.location;
    g_auto(GStrv) similar =
        location->function ? NULL : rk_source_list_near_matches(input->binaries, own->subject);
    uint32_t n_untied = 0;
    g_autoptr(GArray) candidates = rk_list_candidates(input->binary_cache, input->binaries,
                                                      location, input->folder, &n_untied);
    if (candidates->len > 0) {
        name_candidates(own, candidates);
    }
    if (similar || candidates->len == 0) {
        rk_diagnostics_add(own->diagnostics,
                           &(RkDiagnostic){location->function ? RK_DIAGNOSTIC_NO_FUNCTION
                                                              : RK_DIAGNOSTIC_NOT_IN_BUILD,
                                           .subject = own->subject, .names = similar,
                                           .n_untied = candidates->len ? 0 : n_untied,
                                           .is_header = rk_path_is_header(own->subject)});
    }
}

// A line of a package's header that the user's code does not use may still be in that package.
static void name_package(const Case *own)
{
    const RkDiagnosisInput *input = own->input;
    RkLocation found = {.file = own->result.lookup->file, .line = own->result.location.line};
    if (!rk_path_is_header(found.file) || !has_statement(own->result.move.file, found.line)) {
        return;
    }
    g_autoptr(GArray) candidates = rk_list_candidates(input->binary_cache, input->binaries, &found,
                                                      input->folder, &(uint32_t){0});
    if (candidates->len > 0 && g_array_index(candidates, RkCandidate, 0).tie > RK_TIE_OWN) {
        name_candidates(own, candidates);
    }
}

RkDiagnosis rk_diagnose(const RkDiagnosisInput *input, RkLocation location, GPtrArray *diagnostics)
{
    Case own = {input,
                {location},
                (char *)(location.function ? location.function : location.file),
                diagnostics};
    find_best(input->binaries, &own.result);
    g_autofree char *hint = NULL;
    if (!own.result.lookup && !location.function && strchr(location.file, '/')) {
        hint = g_canonicalize_filename(location.file, input->folder);
        const char *alias = rk_source_find_alias(input->binaries, hint);
        own.result.location.file = alias ? alias : location.file;
        find_best(input->binaries, &own.result);
    }
    const RkLocationLookup *lookup = own.result.lookup;
    if (!lookup) {
        if (!explain_unloaded(&own)) {
            explain_absent(&own);
        }
        return own.result;
    }
    if (lookup->alias && lookup->alias != location.function) {
        rk_cause_add(diagnostics, own.result.binary,
                     (RkDiagnostic){RK_DIAGNOSTIC_OTHER_NAME, .subject = own.subject,
                                    .function = lookup->alias});
    }
    size_t n_before = diagnostics->len;
    if (own.result.binary->problem && lookup->state != RK_LOOKUP_BARE) {
        rk_cause_no_lines(diagnostics, own.result.binary, own.subject);
    }
    if (lookup->state != RK_LOOKUP_BARE) {
        check_source(&own, hint);
    } else if (!location.function || !rk_binary_is_foreign(own.result.binary)) {
        rk_cause_no_lines(diagnostics, own.result.binary, own.subject);
    }
    if (lookup->state == RK_LOOKUP_EMPTY && !explain_device_code(&own)) {
        explain_line(&own);
        name_package(&own);
    }
    if (diagnostics->len > n_before) {
        rk_cause_other_copy(diagnostics, own.result.binary, browse(&own));
    }
    if (lookup->state == RK_LOOKUP_MOVED && !explain_device_code(&own)) {
        explain_line(&own);
    }
    return own.result;
}
