#include "node/gdb/array_calls.h"

#include "common/base/scoped.h"
#include "common/base/truth_values.h"
#include "node/arrays/reduction.h"
#include "node/backend/libraries.h"
#include "node/gdb/array_operands.h"
#include "node/gdb/array_results.h"
#include "node/gdb/c_slices.h"

#include <string.h>

// Returns the call of one of Rankle's functions that begins at @token, or an empty span.
static RkSpan find_call(RkToken *token)
{
    bool is_std = rk_token_is(token, "std") && rk_token_is(token + 1, "::");
    RkToken *name = token + (is_std ? 2 : 0);
    RkElementwiseOp op = rk_elementwise_find_function(name);
    bool is_ours = (op && op != RK_ELEMENTWISE_SQRT) || (!is_std && rk_reduction_find(name));
    return is_ours && !rk_token_is(token - 1, ". -> ::") && rk_token_is(name + 1, "(") &&
                   name[1].partner > name + 2
               ? (RkSpan){token, name[1].partner + 1}
               : (RkSpan){0};
}

bool rk_array_calls_may_be_in(RkSpan span)
{
    for (RkToken *token = span.first; token < span.end; token++) {
        if (rk_token_is(token, "..") || find_call(token).first) {
            return true;
        }
    }
    return false;
}

static RkToken *name_of(RkSpan call)
{
    return call.end[-1].partner - 1;
}

static RkSpan arguments_of(RkSpan call)
{
    return rk_token_inside(call.end[-1].partner);
}

static void replace_in_operand(RkExpressionSite *site, RkSpan span, bool keeps_slices);

// Replaces the calls in the operands of an argument, whose own functions are element-wise.
static GPtrArray *list_operands(RkExpressionSite *site, RkElementwise *argument)
{
    GPtrArray *operands = g_ptr_array_new();
    rk_elementwise_list_operands(argument, operands);
    RK_FOREACH (RkElementwise, operand, operands) {
        replace_in_operand(site, operand->span, true);
    }
    return operands;
}

static bool has_array(RkExpressionSite *site, RkElementwise *argument)
{
    g_autoptr(GPtrArray) operands = list_operands(site, argument);
    RK_FOREACH (const RkElementwise, operand, operands) {
        if (rk_operand_is_array(site, operand->span)) {
            return true;
        }
    }
    return false;
}

// Tests whether the program has a function or an array called @name. Its libraries' do not count.
static bool is_programs_own(RkExpressionSite *site, const char *name)
{
    const char *type = rk_query_try(&site->query, "ptype/rmt", name);
    if (!type || rk_type_parse(type, site->is_fortran).form == RK_TYPE_NUMBER) {
        return false;
    }
    const RkLibrary *library =
        rk_library_at(site->query.inferior, rk_query_address(&site->query, name));
    return !(library && rk_path_is_system_or_runtime(library->path)) &&
           g_regex_match_simple(site->is_fortran ? " \\(" : "\\(|no debug info", type, G_REGEX_RAW,
                                0);
}

static void read_operands(RkExpressionSite *site, RkElementwise *argument)
{
    g_autoptr(GPtrArray) operands = list_operands(site, argument);
    RK_FOREACH (RkElementwise, operand, operands) {
        operand->value = rk_operand_read(site, operand->span);
    }
}

static void reduce(RkExpressionSite *site, RkSpan call, RkReduction reduction,
                   RkElementwise *values, RkElementwise *mask)
{
    if (site->is_kept) {
        rk_site_fail(site,
                     "a watchpoint cannot take %s() of an array; use a breakpoint's condition",
                     name_of(call)->word);
        return;
    }
    read_operands(site, values);
    read_operands(site, mask);
    const char *result = rk_array_result_compute(site, reduction, values, mask);
    rk_span_replace(call, result ? result : "");
}

// Reads what follows the array in Fortran: a mask, and the dimension 1 of a list.
static RkSpan take_mask(RkExpressionSite *site, RkSpan rest, bool *has_dimension)
{
    RkSpan mask = {0};
    while (!rk_span_is_empty(rest)) {
        RkSpan argument = rk_span_take(&rest, ",");
        bool has_keyword = argument.first < argument.end && rk_token_is(argument.first + 1, "="),
             is_dimension = has_keyword ? rk_token_is(argument.first, "dim")
                                        : argument.first + 1 == argument.end &&
                                              argument.first->kind == RK_TOKEN_NUMBER;
        if (rk_span_is_empty(argument) ||
            (is_dimension ? !rk_token_is(argument.end - 1, "1")
                          : mask.first || (has_keyword && !rk_token_is(argument.first, "mask")))) {
            rk_site_fail(site,
                         "only a mask can follow the array, or dim=1 if it has one dimension");
        }
        *has_dimension |= is_dimension;
        mask = is_dimension ? mask : (RkSpan){argument.first + (has_keyword ? 2 : 0), argument.end};
    }
    return mask;
}

// Returns false if the call is the program's.
static bool replace_reduction(RkExpressionSite *site, RkSpan call)
{
    RkSpan rest = arguments_of(call), first = rk_span_take(&rest, ",");
    if (rk_span_is_empty(first) || (!site->is_fortran && !rk_span_is_empty(rest))) {
        return false;
    }
    g_autoptr(RkElementwise) values = rk_elementwise_parse(first, site->is_fortran);
    // gdb could not pass a test of a whole array to the program's function.
    if (is_programs_own(site, name_of(call)->word) &&
        !(rk_elementwise_is_test(values) && has_array(site, values))) {
        return false;
    }
    bool has_dimension = false;
    RkSpan masking = take_mask(site, rest, &has_dimension);
    g_autoptr(RkElementwise) mask =
        rk_span_is_empty(masking) ? NULL : rk_elementwise_parse(masking, site->is_fortran);
    reduce(site, call, rk_reduction_find(name_of(call)), values, mask);
    if (has_dimension && values->value.n_axes > 1) {
        rk_site_fail(site, "dim= is only for an array of one dimension; take a slice instead");
    }
    return true;
}

static bool may_have_effect(RkSpan span)
{
    for (const RkToken *token = span.first; token < span.end; token++) {
        if (rk_token_is(token, "= ++ --") ||
            (token->kind == RK_TOKEN_NAME && rk_token_is(token + 1, "("))) {
            return true;
        }
    }
    return false;
}

// C and Fortran spell only "==" alike. gdb knows Fortran's abs().
static void replace_scalar_function(RkExpressionSite *site, RkSpan call, RkElementwiseOp op)
{
    bool is_repeatable = site->is_fortran || !may_have_effect(arguments_of(call));
    replace_in_operand(site, arguments_of(call), false);
    const char *argument = rk_site_join(site, arguments_of(call));
    g_autoptr(GString) text =
        g_string_new(op == RK_ELEMENTWISE_IS_NAN        ? "((#==#)==0)"
                     : op == RK_ELEMENTWISE_IS_FINITE   ? "(#-#==0)"
                     : op == RK_ELEMENTWISE_IS_INFINITE ? "(((#-#==0)==(#==#))==0)"
                     : site->is_fortran                 ? "abs#"
                                                        : "(#>0?+#:0-#)");
    const char *value = is_repeatable ? rk_query_printf(&site->query, "(%s)", argument)
                                      : rk_site_new_variable(site);
    g_string_replace(text, "#", value, 0);
    rk_span_replace(call, is_repeatable ? text->str
                                        : rk_query_printf(&site->query, "(%s=(%s),%s)", value,
                                                          argument, text->str));
}

// A test of an array asks whether any element is bad.
static void replace_function(RkExpressionSite *site, RkSpan call)
{
    g_autoptr(RkElementwise) whole = rk_elementwise_parse(call, site->is_fortran);
    if (rk_elementwise_is_test(whole) && site->has_frame && has_array(site, whole)) {
        reduce(site, call, whole->op == RK_ELEMENTWISE_IS_FINITE ? RK_REDUCE_ALL : RK_REDUCE_ANY,
               whole, NULL);
    } else if (whole->op) {
        replace_scalar_function(site, call, whole->op);
    }
}

// gdb lacks Fortran's min() and max().
static void replace_extreme(RkExpressionSite *site, RkSpan call)
{
    g_autoptr(RkElementwise) whole = rk_elementwise_parse(call, true);
    if (whole->op && !is_programs_own(site, call.first->word) && !has_array(site, whole)) {
        reduce(site, call, RK_REDUCE_MAXVAL, whole, NULL);
    }
}

// Leaves a call that gdb can parse, of a function that needs no symbol.
static void neutralise(RkSpan call)
{
    RkSpan arguments = arguments_of(call);
    for (RkToken *token = arguments.first; token < arguments.end; token++) {
        if (rk_token_is(token, "mask dim") && rk_token_is(token + 1, "=")) {
            rk_span_replace((RkSpan){token, token + 2}, "");
        } else if (rk_token_is(token, "sqrt")) {
            rk_span_replace((RkSpan){token, token + 1}, "");
        }
    }
    rk_span_replace((RkSpan){call.first, call.first + 1}, "$_rankle_function");
}

static void replace_in_operand(RkExpressionSite *site, RkSpan span, bool keeps_slices)
{
    for (RkToken *token = span.first, *next; token < span.end && !site->query.failure;
         token = next) {
        bool is_member = site->is_fortran && rk_token_is(token - 1, "%");
        RkSpan call = is_member ? (RkSpan){0} : find_call(token);
        next = rk_token_skip(token);
        if (site->is_fortran && !is_member && !site->is_kept && rk_token_is(token, "min max") &&
            rk_token_is(next, "(")) {
            call = (RkSpan){token, next->partner + 1};
            site->has_frame ? replace_extreme(site, call) : neutralise(call);
        } else if (call.first && !rk_reduction_find(name_of(call))) {
            replace_function(site, call);
        } else if (call.first && !site->has_frame && !site->is_kept) {
            neutralise(call);
        } else if (call.first && site->has_frame) {
            replace_reduction(site, call);
        } else if (token->kind == RK_TOKEN_OPEN && *token->word) {
            replace_in_operand(site, rk_token_inside(token), false);
            if (!keeps_slices && site->is_fortran && site->has_frame) {
                rk_operand_check_subscripts(site, token);
            }
            if (!keeps_slices && rk_token_is(token, "[") &&
                rk_span_find(rk_token_inside(token), "..")) {
                next = rk_c_slice_find_end(token, span);
                for (RkToken *later = token->partner + 1; later < next;
                     later = rk_token_skip(later)) {
                    if (later->kind == RK_TOKEN_OPEN) {
                        replace_in_operand(site, rk_token_inside(later), false);
                    }
                }
                rk_c_slice_replace(site, token, span);
            }
        }
    }
}

static bool has_reduction(RkSpan span)
{
    for (RkToken *token = span.first; token < span.end; token++) {
        if (rk_reduction_find(token) && find_call(token).first) {
            return true;
        }
    }
    return false;
}

static bool may_read_array(RkExpressionSite *site, RkElementwise *part)
{
    if (!part || has_reduction(part->span)) {
        return part != NULL;
    }
    bool is_test = part->op >= RK_ELEMENTWISE_IS_NAN && part->op <= RK_ELEMENTWISE_IS_FINITE;
    return is_test ? has_array(site, part)
                   : may_read_array(site, part->a) || may_read_array(site, part->b);
}

// In `p && any(p[0..9])` or `i == 5 && sum(u) > 1`, the array is read only if it matters.
static void replace_lazily(RkExpressionSite *site, RkElementwise *part)
{
    bool is_and = part->op == RK_ELEMENTWISE_AND,
         is_logic = is_and || part->op == RK_ELEMENTWISE_OR;
    bool is_extreme = part->op == RK_ELEMENTWISE_MIN || part->op == RK_ELEMENTWISE_MAX;
    if (is_extreme || (!part->b && part->op != RK_ELEMENTWISE_NOT)) {
        replace_in_operand(site, part->span, false);
        return;
    }
    replace_lazily(site, part->a);
    if (is_logic && may_read_array(site, part->b)) {
        g_autofree char *negated = rk_truth_negate(rk_site_join(site, part->a->span));
        bool holds = !rk_truth_parse(rk_query_ask(&site->query, "output", negated));
        rk_span_replace(holds == is_and ? part->a->span : part->span, holds ? "(0==0)" : "(0==1)");
        site->is_fleeting = true;
        if (holds != is_and) {
            return;
        }
    }
    if (part->b) {
        replace_lazily(site, part->b);
    }
}

void rk_array_calls_replace(RkExpressionSite *site, RkSpan span)
{
    if (!site->has_frame || site->is_kept || rk_span_is_empty(span)) {
        replace_in_operand(site, span, false);
        return;
    }
    if (site->is_fortran) {
        rk_operand_check_copy(site, span);
    }
    g_autoptr(RkElementwise) whole = rk_elementwise_parse(span, site->is_fortran);
    replace_lazily(site, whole);
}
