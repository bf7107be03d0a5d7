#include "node/gdb/expression.h"

#include "common/base/error.h"
#include "node/doctor/paths.h"
#include "node/gdb/array_calls.h"
#include "node/gdb/array_operands.h"
#include "node/gdb/convenience.h"
#include "node/gdb/fortran_names.h"
#include "node/gdb/function_operands.h"
#include "node/gdb/stack_listing.h"

#include <string.h>

enum {
    CHUNK_BYTES = 4096,
};

static RkExpressionSite site_new(RkInferior *inferior, const char *file)
{
    RkExpressionSite site = {{inferior, rk_shape_new(), g_string_chunk_new(CHUNK_BYTES)}};
    site.is_fortran = site.query.shape->is_fortran = rk_path_is_fortran(file);
    return site;
}

static void site_clear(RkExpressionSite *site)
{
    rk_shape_free(site->query.shape);
    g_string_chunk_free(site->query.texts);
    g_clear_pointer(&site->query.failure, rk_omission_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkExpressionSite, site_clear)

// A caller's address is that after its call, which may lie outside the call's scope.
static RkNativeFrame read_frame(const RkInferior *inferior, int thread, int level)
{
    g_autoptr(json_t) result =
        rk_inferior_ask(inferior, "-stack-list-frames --thread %d 0 %d", thread, level);
    const json_t *frames = json_object_get(result, "stack");
    RkNativeFrame frame = rk_native_frame_from_mi(json_array_get(frames, level));
    frame.address -= frame.address != rk_mi_number(json_array_get(frames, 0), "addr");
    return frame;
}

static bool needs_site(const char *text, const char *file)
{
    g_autoptr(RkTokens) tokens = rk_tokens_new(text, false);
    return rk_path_is_fortran(file) ||
           (tokens && (rk_array_calls_may_be_in(rk_tokens_span(tokens)) ||
                       rk_function_operands_may_be_in(rk_tokens_span(tokens), false)));
}

static RkExpressionSite site_new_in_frame(const RkExpressionUse *use)
{
    RkInferior *inferior = use->inferior;
    const RkInferiorThread *thread = rk_inferior_find_thread(inferior, use->thread);
    RkNativeFrame frame = !thread      ? read_frame(inferior, inferior->thread, inferior->frame)
                          : use->level ? read_frame(inferior, use->thread, use->level)
                                       : thread->stopped_at;
    RkExpressionSite site = site_new(inferior, frame.file);
    site.query.thread = use->thread;
    site.query.level = use->level;
    site.query.forbids_calls = use->forbids_calls;
    site.has_frame = true;
    site.address = frame.address;
    site.function = frame.function;
    return site;
}

static char *conclude(const RkExpressionSite *site, const char *text, GError **error)
{
    const RkOmission *failure = site->query.failure;
    if (failure && failure->reason == RK_OMIT_NO_VALUE) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET, "%s is %s", failure->expression,
                    failure->subject);
    } else if (failure) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "%s", failure->subject);
    }
    return failure ? NULL : g_strdup(text);
}

// gdb 13 takes a colon for a part of a Fortran name, as in `module::x`, and so cannot read a(i:j).
static void set_colons_apart(RkSpan span)
{
    for (RkToken *token = span.first; token < span.end; token++) {
        bool is_in_triplet =
            rk_token_is(token, ":") || (rk_token_is(token, "::") && token[1].kind != RK_TOKEN_NAME);
        if (is_in_triplet && token[-1].kind == RK_TOKEN_NAME) {
            g_autofree char *joined = token->written;
            token->written = g_strconcat(" ", joined, NULL);
        }
    }
}

static const char *rewrite(RkExpressionSite *site, const char *text)
{
    g_autoptr(RkTokens) tokens = rk_tokens_new(text, site->is_fortran);
    if (!tokens) {
        return text; // gdb says what is wrong with it.
    }
    RkSpan span = rk_tokens_span(tokens);
    if (site->is_fortran) {
        set_colons_apart(span);
        rk_fortran_names_replace(site, span);
    }
    rk_function_operands_check(site, span);
    rk_array_calls_replace(site, span);
    return rk_site_join(site, span);
}

char *rk_expression_prepare(RkExpressionUse *use, const char *text, GError **error)
{
    RkInferior *inferior = use->inferior;
    g_autofree char *own = rk_convenience_rewrite(inferior, text, use->outcome);
    if (!use->thread && (inferior->state != RK_STOPPED || !needs_site(own, inferior->place.file))) {
        return g_steal_pointer(&own);
    }
    g_auto(RkExpressionSite) site =
        use->is_for_any_frame ? site_new(inferior, inferior->place.file) : site_new_in_frame(use);
    site.is_kept = use->is_kept || use->is_for_any_frame;
    const char *rewritten = rewrite(&site, own);
    use->is_fleeting = site.is_fleeting;
    return conclude(&site, rewritten, error);
}

char *rk_expression_prepare_at(RkInferior *inferior, const RkBackendLocation *location,
                               bool is_kept, const char *text, GError **error)
{
    g_autofree char *own = rk_convenience_rewrite(inferior, text, NULL);
    g_auto(RkExpressionSite) site = site_new(inferior, location->file);
    site.is_kept = is_kept;
    site.address = location->address;
    site.line = location->file
                    ? rk_query_printf(&site.query, "'%s':%u", location->file, location->line)
                    : NULL;
    return conclude(&site, rewrite(&site, own), error);
}

static bool selects_from_slice(RkSpan span, bool is_fortran)
{
    bool has_selection = false;
    for (RkToken *token = span.first; token < span.end; token = rk_token_skip(token)) {
        if (token->kind == RK_TOKEN_OPERATOR && !rk_token_is(token, is_fortran ? "%" : ". -> ::")) {
            return false;
        }
        has_selection |= token->kind == RK_TOKEN_OPEN && token->partner + 1 < span.end &&
                         rk_span_find(rk_token_inside(token), is_fortran ? ": ::" : "..");
    }
    return has_selection;
}

bool rk_expression_locate_selection(RkInferior *inferior, const char *text, RkArray *array,
                                    GError **error)
{
    bool is_fortran = rk_path_is_fortran(inferior->place.file);
    g_autofree char *own = rk_convenience_rewrite(inferior, text, NULL);
    g_autoptr(RkTokens) tokens = rk_tokens_new(own, is_fortran);
    if (!tokens || !selects_from_slice(rk_tokens_span(tokens), is_fortran)) {
        return false;
    }
    g_auto(RkExpressionSite) site = site_new_in_frame(&(RkExpressionUse){inferior});
    if (is_fortran) {
        rk_fortran_names_replace(&site, rk_tokens_span(tokens));
    }
    *array = rk_operand_read(&site, rk_tokens_span(tokens));
    g_autofree char *unless_failed = conclude(&site, "", error);
    return unless_failed != NULL;
}

// For `watch -l`, gdb writes a cast in C and then parses it as Fortran. So it is given a pointer.
char *rk_expression_prepare_watch(RkInferior *inferior, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple("^\\s*(-l(?:ocation)?)\\s", text, G_REGEX_RAW, 0);
    RkExpressionUse use = {inferior, .is_kept = true};
    bool is_by_location = g_strv_length(parts) == 3;
    g_autofree char *own = rk_expression_prepare(&use, is_by_location ? parts[2] : text, error);
    if (!own || !is_by_location) {
        return g_steal_pointer(&own);
    }
    if (inferior->state != RK_STOPPED || !rk_path_is_fortran(inferior->place.file)) {
        return g_strconcat("-l ", own, NULL);
    }
    g_auto(RkExpressionSite) site = site_new_in_frame(&use);
    site.is_kept = true;
    const char *pointer = rk_site_new_variable(&site);
    rk_query_ask(&site.query, "set var", rk_query_printf(&site.query, "%s = &(%s)", pointer, own));
    return conclude(&site, rk_query_printf(&site.query, "*%s", pointer), error);
}
