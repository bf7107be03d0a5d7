#include "node/doctor/diagnosis.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/doctor/causes.h"
#include "node/symbols/names.h"
#include "node/symbols/source_text.h"

#include <string.h>

typedef struct {
    const RkDiagnosisInput *input;
    RkDiagnosis result;
    const char *what; // The file or function, as the user wrote it.
    GArray *findings;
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
    return lookup->function ? rk_name_shorten(lookup->function) : "another function";
}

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
    if (!result->binary->device.flag || !rk_text_matches(strrchr(file, '.'), ".cu .cuh") ||
        !has_statement(result->move.file, result->location.line)) {
        return false;
    }
    rk_cause_add(own->findings, "device-code", result->binary,
                 "To stop in a kernel, build with `nvcc -g -G` and use cuda-gdb.",
                 "Line %u of %s has no code for the host; it may be in a kernel%s.",
                 result->location.line, rk_text_basename(file),
                 g_strcmp0(result->lookup->optimisation, "-O0") ? ", or optimised away" : "");
    return true;
}

static void explain_moved(const Case *own)
{
    const RkLocationLookup *lookup = own->result.lookup;
    uint32_t line = own->result.location.line;
    if (g_strcmp0(lookup->optimisation, "-O0") != 0 && has_statement(own->result.move.file, line)) {
        rk_cause_add(own->findings, "optimised-away", own->result.binary,
                     "To stop there, compile that file with -O0 -g.",
                     "Line %u has no code, and may have been optimised away (%s). The next in %s "
                     "is line %u.",
                     line,
                     rk_text_matches(lookup->optimisation, "-O*") ? lookup->optimisation
                                                                  : "level unknown",
                     name_function(lookup), lookup->line);
    } else {
        rk_cause_add(own->findings, "line-moved", own->result.binary,
                     rk_text_intern_printf("Write %s:%u.", own->what, lookup->line),
                     "Line %u has no code. The next in %s is line %u.", line, name_function(lookup),
                     lookup->line);
    }
}

static void explain_empty(const Case *own)
{
    const RkLocationLookup *lookup = own->result.lookup;
    const RkBinary *binary = own->result.binary;
    uint32_t line = own->result.location.line;
    g_autofree char *next = lookup->line ? g_strdup_printf(" The next code is on line %u, in %s.",
                                                           lookup->line, name_function(lookup))
                                         : g_strdup("");
    const char *name = rk_text_intern(rk_text_basename(lookup->file));
    if (!has_statement(own->result.move.file, line)) {
        rk_cause_add(own->findings, "no-code", binary, "Choose a line with a statement.",
                     "Line %u of %s has no code, and is in no function that has.%s", line, name,
                     next);
    } else {
        rk_cause_add(own->findings, "never-emitted", binary,
                     "Call that function or instantiate that template, and compile with -O0 -g; "
                     "for an inline function, add -fkeep-inline-functions.",
                     "Line %u of %s is in no function that %s has: it is in a template, inline or "
                     "unused function that was never emitted, in a declaration, or left out by "
                     "#if.%s",
                     line, name, binary->name, next);
    }
}

static void check_source(Case *own, const char *hint)
{
    const RkBinary *binary = own->result.binary;
    const char *file = own->result.lookup->file;
    RkMove move = own->result.move = rk_source_locate(binary, file, own->input->folder, hint);
    if (move.from) {
        rk_cause_add(
            own->findings, "moved-source", binary,
            own->input->is_debugged
                ? "They are read from there."
                : rk_text_intern_printf("In gdb: set substitute-path %s %s", move.from, move.to),
            "%s knows that file as %s; the sources seem to have moved to %s.", binary->name, file,
            move.to);
    } else if (!move.file && !rk_binary_is_foreign(binary)) {
        rk_cause_add(own->findings, "missing-source", binary,
                     "If it has moved, give its full path, or in the debugger: set substitute-path "
                     "OLD NEW",
                     "%s was built from %s, which is not there.", binary->name, file);
    } else if (hint) {
        rk_cause_add(own->findings, "other-path", binary,
                     own->input->is_debugged ? "The line is taken from that."
                                             : rk_text_intern_printf("In gdb, write %s", file),
                     "%s was built from a copy of that file, %s.", binary->name, file);
    }
    if (move.file && rk_binary_is_older(binary, move.file)) {
        rk_cause_stale(own->findings, binary, move.file, 0);
    }
}

static const GPtrArray *browse(const Case *own)
{
    return rk_binary_cache_browse(own->input->binary_cache, own->input->folder);
}

static bool explain_unloaded(const Case *own)
{
    RkDiagnosis nearby = {own->result.location};
    find_best(browse(own), &nearby);
    if (!nearby.binary) {
        return false;
    }
    RK_FOREACH_VALUE (const RkFinding, finding, own->findings) {
        if (g_str_equal(finding->kind, "replaced") &&
            g_str_has_prefix(finding->message, nearby.binary->path)) {
            return true; // An older build of it is loaded.
        }
    }
    RK_FOREACH (const RkBinary, loaded, own->input->binaries) {
        if (rk_cause_other_copy(own->findings, loaded,
                                &(GPtrArray){(gpointer *)&nearby.binary, 1})) {
            return true;
        }
    }
    rk_cause_add(own->findings, "not-loaded", nearby.binary,
                 own->input->has_ended
                     ? "Check that the program links, loads or imports it; LD_DEBUG=libs shows "
                       "where it looks."
                     : "A breakpoint there waits until the program loads or imports it.",
                 "%s is in %s, which %s loaded.", own->what, nearby.binary->path,
                 own->input->has_ended ? "was never" : "is not");
    if (nearby.lookup->state == RK_LOOKUP_BARE) {
        rk_cause_no_lines(own->findings, nearby.binary, own->what);
    }
    return true;
}

// Of those that may hold the place unseen, the newest is the likeliest to be the user's.
static const RkBinary *find_opaque(const Case *own)
{
    const RkBinary *newest = NULL;
    const char *file = own->result.location.file;
    RK_FOREACH (const RkBinary, binary, own->input->binaries) {
        bool may_hide =
            binary->is_stripped || !file || rk_path_is_header(file) || binary->device.flag;
        if (binary->units->len == 0 && may_hide && !rk_path_is_systems(binary->path) &&
            (!newest || binary->modified_us > newest->modified_us)) {
            newest = binary;
        }
    }
    return newest;
}

static void explain_absent(const Case *own)
{
    const RkLocation *location = &own->result.location;
    g_autofree char *near =
        location->function ? NULL : rk_source_list_near_matches(own->input->binaries, own->what);
    const RkBinary *opaque = find_opaque(own);
    if (opaque) {
        rk_cause_add(own->findings, "no-line-tables", opaque, rk_remedy_for_no_lines(opaque),
                     "%s may be in %s, which has no line tables.", own->what, opaque->path);
        rk_cause_other_copy(own->findings, opaque, browse(own));
    }
    if (location->function && !opaque) {
        rk_cause_add(
            own->findings, "no-function", NULL,
            "Check the name; in the debugger, `info functions PATTERN` lists them.",
            "Nothing that is loaded has a function %s. An inline function or template that is "
            "never used is not emitted.",
            own->what);
    } else if (near || !opaque) {
        rk_cause_add(
            own->findings, "not-in-build", NULL,
            near ? rk_text_intern_printf("Did you mean %s?", near)
            : g_str_has_suffix(own->what, ".pyx")
                ? "Cython's lines are those of its C file, unless it is run with --line-directives."
                : "Check the name, and that the build compiles it.",
            "Nothing that is loaded is known to be built from %s.%s", own->what,
            rk_path_is_header(own->what) ? " A header counts only if code of it was emitted." : "");
    }
}

RkDiagnosis rk_diagnose(const RkDiagnosisInput *input, RkLocation location, GArray *findings)
{
    Case own = {input, {location}, location.function ? location.function : location.file, findings};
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
        rk_cause_add(
            findings, "other-name", own.result.binary,
            rk_text_intern_printf("Write %s, or `step` into it from Python.", lookup->alias),
            "Cython has given %s another name.", own.what);
    }
    size_t n_before = findings->len;
    if (own.result.binary->problem && lookup->state != RK_LOOKUP_BARE) {
        rk_cause_no_lines(findings, own.result.binary, own.what);
    }
    if (lookup->state != RK_LOOKUP_BARE) {
        check_source(&own, hint);
    } else if (!location.function || !rk_binary_is_foreign(own.result.binary)) {
        rk_cause_no_lines(findings, own.result.binary, own.what);
    }
    if (lookup->state == RK_LOOKUP_EMPTY && !explain_device_code(&own)) {
        explain_empty(&own);
    }
    if (findings->len > n_before) {
        rk_cause_other_copy(findings, own.result.binary, browse(&own));
    }
    if (lookup->state == RK_LOOKUP_MOVED && !explain_device_code(&own)) {
        explain_moved(&own);
    }
    return own.result;
}
