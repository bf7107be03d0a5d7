#include "node/gdb/fortran_names.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/arrays/declared_bounds.h"
#include "node/arrays/reduction.h"
#include "node/backend/libraries.h"
#include "node/backend/run_ops.h"
#include "node/gdb/array_operands.h"
#include "node/gdb/fortran_keywords.h"
#include "node/gdb/fortran_pointers.h"
#include "node/gdb/function_operands.h"
#include "node/gdb/libraries.h"
#include "node/symbols/fortran_scope.h"
#include "node/symbols/names.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#define MISSING "missing: " // The script prints this before its reason.

enum {
    MAX_TYPE_DEPTH = 16,
};

__asm__(".pushsection .rodata\n"
        "rk_omp_region_script: .incbin \"" RK_OMP_REGION_SCRIPT "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char rk_omp_region_script[] __attribute__((visibility("hidden")));

// The site in the debug information.
typedef struct {
    RkExpressionSite *site;
    const RkBinary *binary;
    Dwarf_Die function;
    uint64_t address;
    unsigned inline_depth;
    bool is_in_bound;           // The names are those of an array's bound.
    GPtrArray *pointer_members; // The tokens of components that may run backwards.
} Scope;

// A core has no /proc, but gdb lists its files: "0x1000 0x3000 0x2000 0x0 /usr/lib/libc.so.6".
static bool find_bias_in_core(RkExpressionSite *site, const RkBinary *binary, uint64_t *bias)
{
    const char *listing = rk_query_try(&site->query, "info proc mappings", "");
    g_autoptr(GRegex) regex = g_regex_new("^ *(0x\\S+) +(0x\\S+) +0x\\S+ +(0x\\S+) ",
                                          G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    Dwarf_Addr start = 0;
    dwfl_module_info(binary->module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    for (g_regex_match(regex, listing ? listing : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        if (g_ascii_strtoull(parts[3], NULL, 16) == 0) {
            *bias = g_ascii_strtoull(parts[1], NULL, 16) - start;
        }
        if (site->address < g_ascii_strtoull(parts[2], NULL, 16)) {
            return true;
        }
    }
    return false;
}

// At the first instruction of an inlined call, gdb may show the caller's frame.
static unsigned choose_inline_depth(Scope *scope)
{
    g_autoptr(GArray) calls = rk_scope_list_inlined_calls(&scope->function, scope->address);
    const char *shown = scope->site->function;
    unsigned depth = calls->len;
    while (shown && depth > 0 &&
           g_strcmp0(dwarf_diename(&g_array_index(calls, Dwarf_Die, depth - 1)),
                     rk_name_last(shown)) != 0) {
        depth--;
    }
    return depth;
}

static bool open_scope(Scope *scope)
{
    RkExpressionSite *site = scope->site;
    RkInferior *inferior = site->query.inferior;
    const RkBinary *binary = scope->binary = rk_binary_cache_open(
        inferior->pool->binary_cache, rk_library_path_at(inferior, site->address), NULL);
    uint64_t bias = 0;
    if (!binary || !binary->debug_info ||
        !(inferior->instance->has_cores
              ? find_bias_in_core(site, binary, &bias)
              : rk_library_find_bias(inferior, rk_library_at(inferior, site->address), binary,
                                     &bias))) {
        return false;
    }
    scope->address = site->address - bias;
    if (!rk_debug_info_find_function(binary->debug_info, scope->address, &scope->function)) {
        return false;
    }
    scope->inline_depth = choose_inline_depth(scope);
    return true;
}

static Dwarf *open_library(void *data, size_t index)
{
    const RkInferior *inferior = data;
    RK_FOREACH_VALUE (const RkLibrary, library, inferior->libraries) {
        const RkBinary *binary =
            rk_path_is_system_or_runtime(library->path)
                ? NULL
                : rk_binary_cache_open(inferior->pool->binary_cache, library->path, NULL);
        Dwarf_Addr bias;
        if (binary && binary->debug_info && index-- == 0) {
            return dwfl_module_getdwarf(binary->module, &bias);
        }
    }
    return NULL;
}

static RkMeaning find_meaning(Scope *scope, const RkToken *name)
{
    return rk_fortran_scope_find(&scope->function, scope->address, scope->inline_depth, name->word,
                                 &(RkOtherFiles){open_library, scope->site->query.inferior});
}

static void load_script(RkExpressionSite *site)
{
    RkGdbState *state = rk_gdb_state(site->query.inferior->instance);
    if (!state->has_region_script) {
        g_autofree char *script = rk_mi_quote(rk_omp_region_script);
        rk_query_ask(
            &site->query, "python",
            rk_query_printf(&site->query, "rankle_omp = {}; exec(%s, rankle_omp)", script));
        state->has_region_script = !site->query.failure;
    }
}

// Returns why the script's @call has failed, or NULL.
static const char *run_script(RkValueQuery *query, const char *call)
{
    const char *reason = strstr(rk_query_ask(query, "python", call), MISSING);
    reason = reason ? reason + strlen(MISSING) : NULL;
    return reason ? rk_query_printf(query, "%.*s", (int)strcspn(reason, "\n"), reason) : NULL;
}

// The host's frame lies beyond those of the OpenMP library, perhaps in a thread that runs.
static const char *search_stacks(RkValueQuery *query, const char *call)
{
    g_autoptr(GPtrArray) one = RK_LIST(query->inferior);
    rk_libraries_read_all(one);
    const char *reason = run_script(query, call);
    if (!reason || !rk_inferior_has_running_thread(query->inferior)) {
        return reason;
    }
    query->inferior->backend->run->pause(one);
    return run_script(query, call);
}

// Has the script point a variable at the array or the host's variable. Returns its name.
static const char *bind(Scope *scope, const char *function, const char *name, const char *bounds)
{
    RkExpressionSite *site = scope->site;
    RkValueQuery *query = &site->query;
    const char *variable = rk_site_new_variable(site),
               *call = rk_query_printf(query, "rankle_omp['bind']('%s', '%s', '%s', [%s])",
                                       variable + 1, function, name, bounds);
    const char *reason = NULL;
    if (site->has_frame) {
        load_script(site);
        reason = *bounds ? run_script(query, call) : search_stacks(query, call);
    }
    if (reason) {
        rk_site_fail(site, "%s", reason);
    }
    return variable;
}

static void replace_names(Scope *scope, RkSpan span);

// Reading a declaration takes longer than all else, and a condition needs it at every hit.
static char **find_bounds(const Scope *scope, RkMeaning *meaning)
{
    static const RkPoolCache by_variable = {.free_value = (GDestroyNotify)g_strfreev};
    RkPool *pool = scope->site->query.inferior->pool;
    GHashTable *known = rk_pool_cache(pool, &by_variable);
    if (!g_hash_table_contains(known, meaning->variable.die.addr)) {
        g_hash_table_insert(known, meaning->variable.die.addr,
                            rk_declared_bounds_find(pool->sources, scope->binary, &meaning->host,
                                                    meaning->variable.name));
    }
    return g_hash_table_lookup(known, meaning->variable.die.addr);
}

static bool needs_host(Scope *scope, RkSpan span)
{
    for (const RkToken *token = span.first; token < span.end; token++) {
        if (rk_token_is_plain_name(token, true) &&
            find_meaning(scope, token).kind == RK_MEANING_IN_HOST) {
            return true;
        }
    }
    return false;
}

// To find an element, the last bound is not needed. At a hit it is not worth pausing the others
// for.
static const char *bind_array(Scope *scope, RkMeaning *meaning, RkToken *name)
{
    bool is_element =
        rk_token_is(name + 1, "(") && !rk_span_find(rk_token_inside(name + 1), ": ::");
    RkValueQuery *query = &scope->site->query;
    const char *list = "", *lower = NULL;
    Scope in_bound = *scope;
    in_bound.is_in_bound = true;
    for (char **bound = scope->is_in_bound ? NULL : find_bounds(scope, meaning); bound && *bound;
         bound++) {
        g_autoptr(RkTokens) tokens = rk_tokens_new(*bound, true);
        bool is_assumed =
            !bound[1] && (g_str_equal(*bound, "*") || (is_element && query->thread &&
                                                       needs_host(scope, rk_tokens_span(tokens))));
        if (!is_assumed) {
            replace_names(&in_bound, rk_tokens_span(tokens));
        }
        lower = is_assumed ? rk_query_printf(query, "(%s)+%#x", lower, RK_ASSUMED_EXTENT - 1)
                           : rk_site_join(scope->site, rk_tokens_span(tokens));
        g_autofree char *quoted = rk_mi_quote(lower);
        list = rk_query_printf(query, "%s%s,", list, quoted);
    }
    return bind(scope, *list ? "declared" : "like_host", meaning->variable.name, list);
}

// Replaces all of `grid(1)%size`, which ends with @member. That of a whole array is an operand of
// an array function, which selects it in single elements.
static void escape_member(RkExpressionSite *site, RkToken *member)
{
    RkSpan record = rk_operand_find_before(member - 1);
    if (!rk_span_is_empty(record) && !(site->has_frame && rk_operand_is_array(site, record))) {
        rk_span_replace(
            (RkSpan){record.first, member + 1},
            rk_fortran_escape(site, member,
                              rk_fortran_spell_member(site, rk_site_join(site, record), member)));
    }
}

// A scalar that is called `count` or `size` leaves the function of that name usable.
static bool is_function_call(const RkToken *token, RkMeaning *meaning)
{
    Dwarf_Die type;
    return rk_token_is(token + 1, "(") && rk_scope_find_type(&meaning->variable.die, &type) &&
           dwarf_tag(&type) == DW_TAG_base_type;
}

static const char *spell_in_caller(RkExpressionSite *site, RkToken *token, unsigned n_levels)
{
    RkValueQuery *query = &site->query;
    int thread = query->thread, level = query->level;
    query->level = (thread ? level : query->inferior->frame) + (int)n_levels;
    query->thread = thread ? thread : query->inferior->thread;
    const char *spelled = rk_fortran_escape(site, token, token->word);
    query->thread = thread;
    query->level = level;
    return spelled;
}

// Returns NULL if gdb can be given the name itself.
static const char *spell(Scope *scope, RkToken *token, RkMeaning *meaning)
{
    RkValueQuery *query = &scope->site->query;
    if (meaning->kind == RK_MEANING_IN_MODULE) {
        return rk_query_printf(query, "%s::%s", meaning->module, meaning->variable.name);
    }
    if (meaning->kind == RK_MEANING_IN_CALLER) {
        return spell_in_caller(scope->site, token, meaning->n_levels);
    }
    if (meaning->kind >= RK_MEANING_UNBOUNDED) {
        return rk_fortran_follow(scope->site,
                                 meaning->kind == RK_MEANING_UNBOUNDED
                                     ? bind_array(scope, meaning, token)
                                     : bind(scope, "in_host", token->word, ""),
                                 token);
    }
    if (meaning->kind == RK_MEANING_POINTER) {
        return rk_fortran_follow(
            scope->site,
            rk_fortran_is_keyword(token) ? rk_fortran_copy(scope->site, token->word) : token->word,
            token);
    }
    if (rk_fortran_is_keyword(token)) {
        return rk_fortran_escape(scope->site, token, token->word);
    }
    // gdb would print a reference with its type and its address.
    bool is_alone = token[-1].kind == RK_TOKEN_EDGE && token[1].kind == RK_TOKEN_EDGE;
    return meaning->kind == RK_MEANING_REFERENCE && is_alone
               ? rk_query_printf(query, "(*&%s)", token->word)
               : NULL;
}

// Only a pointer or an assumed shape can.
static bool may_run_backwards(Dwarf_Die *variable)
{
    Dwarf_Die type;
    return rk_scope_find_type(variable, &type) && dwarf_hasattr(&type, DW_AT_data_location) &&
           !dwarf_hasattr(&type, DW_AT_allocated);
}

// Goes from the variable or component @die to its component @name, also through an array, a
// pointer, a parent type and a class.
static bool enter_member(Dwarf_Die *die, const char *name, unsigned depth)
{
    Dwarf_Die type = *die, member;
    for (unsigned i = 0; i == 0 || dwarf_tag(&type) != DW_TAG_structure_type; i++) {
        Dwarf_Die outer = type;
        if (i + depth >= MAX_TYPE_DEPTH || !rk_scope_find_type(&outer, &type)) {
            return false;
        }
    }
    if (dwarf_child(&type, &member) != 0) {
        return false;
    }
    Dwarf_Die first = member;
    do {
        if (g_strcmp0(dwarf_diename(&member), name) == 0) {
            *die = member;
            return true;
        }
    } while (dwarf_siblingof(&member, &member) == 0);
    *die = first;
    return enter_member(die, name, depth + 1);
}

// @token is the name of @variable, and the tokens after it are still as they were typed.
static void find_pointer_members(Scope *scope, RkToken *token, Dwarf_Die variable)
{
    for (;;) {
        token = rk_token_is(token + 1, "(") ? token[1].partner : token;
        if (!rk_token_is(token + 1, "%") || !enter_member(&variable, token[2].word, 0)) {
            return;
        }
        token += 2;
        if (rk_token_is(token + 1, "(") && may_run_backwards(&variable)) {
            g_ptr_array_add(scope->pointer_members, token);
        }
    }
}

// The @array is followed by subscripts. Returns their last token.
static RkToken *mend_element(Scope *scope, RkSpan array)
{
    RkSpan element = {array.first, array.end->partner + 1};
    replace_names(scope, rk_token_inside(array.end));
    const char *mended = rk_operand_mend_element(scope->site, element);
    if (mended) {
        rk_span_replace(element, mended);
    }
    return element.end - 1;
}

// gfortran makes class(t) a record of two pointers, to the data and to the type.
static bool is_polymorphic(RkMeaning *meaning)
{
    Dwarf_Die type;
    return rk_scope_find_type(&meaning->variable.die, &type) &&
           rk_text_matches(dwarf_diename(&type), "__class_*");
}

// gfortran leaves a PARAMETER out of an ONLY list. Returns what any module means by the name.
static RkMeaning replace_constant(Scope *scope, RkToken *token)
{
    RkMeaning meaning = rk_fortran_scope_find_anywhere(&scope->function, token->word);
    if (meaning.kind && dwarf_tag(&meaning.variable.die) == DW_TAG_constant) {
        rk_span_replace((RkSpan){token, token + 1}, spell(scope, token, &meaning));
    }
    return meaning;
}

// Tests whether gdb would take @name for a constant or a variable of one of the system's libraries.
static bool is_systems(RkValueQuery *query, const char *name)
{
    uint64_t address = rk_query_address(query, name);
    if (!address) {
        return rk_query_try(query, "with print max-depth 0 -- output", name) != NULL;
    }
    const char *symbol =
        rk_query_try(query, "info symbol", rk_query_printf(query, "%#" PRIx64, address));
    g_auto(GStrv) parts = g_regex_split_simple(" in section (?!\\.text)\\S+ of (.*)",
                                               symbol ? symbol : "", G_REGEX_RAW, 0);
    return g_strv_length(parts) > 1 && rk_path_is_system_or_runtime(parts[1]);
}

// For a name that is not in scope. The libraries have many short ones, such as `pi`, `one` and `a`.
static void replace_stray(Scope *scope, RkToken *token)
{
    RkExpressionSite *site = scope->site;
    RkMeaning meaning = replace_constant(scope, token);
    if (token->kind != RK_TOKEN_NAME) {
        return;
    }
    bool is_foreign = site->has_frame && is_systems(&site->query, token->word);
    if (meaning.kind && (is_foreign || rk_function_is_named(site, token->word) ||
                         (site->has_frame && !rk_query_address(&site->query, token->word)))) {
        rk_site_fail(site, "%s is not in scope here; write %s::%s for that module's", token->word,
                     meaning.module, token->word);
    } else if (is_foreign) {
        rk_site_fail(site, "%s is not in scope here", token->word);
    }
}

// Returns the last token that it has dealt with.
static RkToken *replace_name(Scope *scope, RkToken *token)
{
    RkMeaning meaning = find_meaning(scope, token);
    if (meaning.kind == RK_MEANING_NONE && !rk_token_is(token + 1, "(")) {
        replace_stray(scope, token);
    } else if (meaning.kind == RK_MEANING_NONE && !rk_reduction_find(token) &&
               !rk_elementwise_find_function(token)) {
        replace_constant(scope, token);
    }
    if (meaning.kind == RK_MEANING_NONE || is_function_call(token, &meaning)) {
        return token;
    }
    if (scope->site->has_frame) {
        find_pointer_members(scope, token, meaning.variable.die);
    }
    const char *meant = spell(scope, token, &meaning);
    if (is_polymorphic(&meaning) && rk_token_is(token + 1, "%") && token[2].word[0] != '_') {
        meant = rk_query_printf(&scope->site->query, "%s%%_data", meant ? meant : token->word);
    }
    if (meant) {
        rk_span_replace((RkSpan){token, token + 1}, meant);
    }
    if (!scope->site->has_frame || !rk_token_is(token + 1, "(") ||
        !may_run_backwards(&meaning.variable.die)) {
        return token;
    }
    return mend_element(scope, (RkSpan){token, token + 1});
}

static void replace_names(Scope *scope, RkSpan span)
{
    for (RkToken *token = span.first; token < span.end; token++) {
        bool is_label = rk_token_is(token, "mask dim") && rk_token_is(token + 1, "=") &&
                        rk_token_is(token - 1, ",");
        if (rk_token_is(token - 1, "%") && rk_fortran_is_keyword(token)) {
            escape_member(scope->site, token);
        } else if (token->kind == RK_TOKEN_NUMBER && strchr(token->word, '_')) {
            // gdb takes every real for a double, and does not know the kind in 1.0_8 or 1.0_wp.
            g_autofree char *digits = g_strndup(token->word, strcspn(token->word, "_"));
            rk_span_replace((RkSpan){token, token + 1}, digits);
        } else if (g_str_has_prefix(token->word, RK_DISTANCE_TO_HOST)) {
            rk_span_replace((RkSpan){token, token + 1},
                            rk_fortran_follow(scope->site,
                                              bind(scope, "distance",
                                                   token->word + strlen(RK_DISTANCE_TO_HOST), ""),
                                              token));
        } else if (scope->binary && rk_token_is_plain_name(token, true) && !is_label) {
            token = replace_name(scope, token);
        }
        if (g_ptr_array_find(scope->pointer_members, token, NULL)) {
            token = mend_element(scope, rk_operand_find_before(token + 1));
        }
    }
}

void rk_fortran_names_replace(RkExpressionSite *site, RkSpan span)
{
    g_autoptr(GPtrArray) pointer_members = g_ptr_array_new();
    Scope scope = {site, .pointer_members = pointer_members};
    if (!site->address || !open_scope(&scope)) {
        scope.binary = NULL;
    }
    replace_names(&scope, span);
}
