#include "node/conditions/compiler.h"

#include "node/conditions/casts.h"
#include "node/conditions/elements.h"
#include "node/conditions/literals.h"
#include "node/conditions/names.h"
#include "node/conditions/omp_region.h"
#include "node/conditions/operators.h"
#include "node/conditions/user_variables.h"

#include <string.h>

enum {
    MAX_NESTING = 64,
};

typedef struct {
    RkSite *site;
    const char *at;
    RkHitPath *path;
    const char *error_at; // Where the text was first not understood, or NULL.
    unsigned nesting;
    bool is_in_bound; // The text is from a declaration.
} Parser;

typedef enum {
    IN_C = 1,
    IN_FORTRAN = 2,
    IN_BOTH = 3
} Languages;

typedef struct {
    const char *sign;
    RkOperator which;
    int precedence;
    Languages languages;
} Infix;

// A sign comes before any that it begins with.
static const Infix infixes[] = {
    {"||", RK_OPERATOR_OR, 1, IN_BOTH},
    {".or.", RK_OPERATOR_OR, 1, IN_FORTRAN},
    {"&&", RK_OPERATOR_AND, 2, IN_BOTH},
    {".and.", RK_OPERATOR_AND, 2, IN_FORTRAN},
    {"|", RK_OPERATOR_BIT_OR, 3, IN_C},
    {"^", RK_OPERATOR_BIT_XOR, 4, IN_C},
    {"&", RK_OPERATOR_BIT_AND, 5, IN_C},
    {"==", RK_OPERATOR_EQUAL, 6, IN_BOTH},
    {".eq.", RK_OPERATOR_EQUAL, 6, IN_FORTRAN},
    {"!=", RK_OPERATOR_NOT_EQUAL, 6, IN_BOTH},
    {"/=", RK_OPERATOR_NOT_EQUAL, 6, IN_FORTRAN},
    {".ne.", RK_OPERATOR_NOT_EQUAL, 6, IN_FORTRAN},
    {"<<", RK_OPERATOR_SHIFT_LEFT, 8, IN_C},
    {">>", RK_OPERATOR_SHIFT_RIGHT, 8, IN_C},
    {"<=", RK_OPERATOR_LESS_OR_EQUAL, 7, IN_BOTH},
    {".le.", RK_OPERATOR_LESS_OR_EQUAL, 7, IN_FORTRAN},
    {">=", RK_OPERATOR_GREATER_OR_EQUAL, 7, IN_BOTH},
    {".ge.", RK_OPERATOR_GREATER_OR_EQUAL, 7, IN_FORTRAN},
    {"<", RK_OPERATOR_LESS, 7, IN_BOTH},
    {".lt.", RK_OPERATOR_LESS, 7, IN_FORTRAN},
    {">", RK_OPERATOR_GREATER, 7, IN_BOTH},
    {".gt.", RK_OPERATOR_GREATER, 7, IN_FORTRAN},
    {"+", RK_OPERATOR_ADD, 9, IN_BOTH},
    {"-", RK_OPERATOR_SUBTRACT, 9, IN_BOTH},
    {"*", RK_OPERATOR_MULTIPLY, 10, IN_BOTH},
    {"/", RK_OPERATOR_DIVIDE, 10, IN_BOTH},
    {"%", RK_OPERATOR_REMAINDER, 10, IN_C},
};

static RkTerm parse_expression(Parser *parser);
static RkTerm parse_unary(Parser *parser);

static bool sees(Parser *parser, const char *sign)
{
    while (g_ascii_isspace(*parser->at)) {
        parser->at++;
    }
    return g_ascii_strncasecmp(parser->at, sign, strlen(sign)) == 0;
}

static bool take(Parser *parser, const char *sign)
{
    bool is_there = sees(parser, sign);
    parser->at += is_there ? strlen(sign) : 0;
    return is_there;
}

// Gives up on the whole text.
static RkTerm fail(Parser *parser)
{
    parser->error_at = parser->error_at ? parser->error_at : parser->at;
    parser->at = "";
    return rk_term_unknown(RK_TRAP_SYNTAX);
}

// Blames the text from @start on if @term is the first that is unknown.
static RkTerm blame(Parser *parser, const char *start, RkTerm term)
{
    if (term.kind == RK_TERM_UNKNOWN && !parser->path->reason && !parser->error_at) {
        parser->path->reason = term.reason;
        parser->path->detail = g_strstrip(g_strndup(start, parser->at - start));
    }
    return term;
}

static RkTerm expect(Parser *parser, const char *sign, RkTerm term)
{
    return take(parser, sign) ? term : fail(parser);
}

// Returns NULL if no name is next.
static char *take_name(Parser *parser)
{
    sees(parser, "");
    const char *start = parser->at, *end = start;
    while (g_ascii_isalpha(*end) || *end == '_' || *end == '$' ||
           (end > start && g_ascii_isdigit(*end)) || g_str_has_prefix(end, "::")) {
        end += *end == ':' ? 2 : 1;
    }
    parser->at = end;
    return end == start               ? NULL
           : parser->site->is_fortran ? g_ascii_strdown(start, end - start)
                                      : g_strndup(start, end - start);
}

// The opening parenthesis has been taken.
static size_t parse_arguments(Parser *parser, RkTerm arguments[RK_MAX_SUBSCRIPTS])
{
    size_t count = 0;
    if (take(parser, ")")) {
        return 0;
    }
    do {
        arguments[count++] = parse_expression(parser);
    } while (count < RK_MAX_SUBSCRIPTS && take(parser, ","));
    expect(parser, ")", (RkTerm){0});
    return count;
}

// For an array of an OpenMP region, whose bounds are compiled from its declaration.
static RkTerm parse_declared_element(Parser *parser, const RkTerm *pointer, char **declared)
{
    RkTerm indices[RK_MAX_SUBSCRIPTS], bounds[2 * RK_MAX_SUBSCRIPTS];
    take(parser, "(");
    size_t count = parse_arguments(parser, indices);
    if (g_strv_length(declared) != 2 * count) {
        return rk_term_unknown(RK_TRAP_TYPE);
    }
    for (size_t i = 0; i < 2 * count; i++) {
        g_auto(RkHitPath) ignored = {0};
        Parser inner = {parser->site, declared[i], &ignored, .is_in_bound = true};
        bounds[i] = parse_expression(&inner);
        if (inner.error_at || (sees(&inner, "") && *inner.at)) {
            bounds[i] = rk_term_unknown(RK_TRAP_SYNTAX);
        }
    }
    return rk_element_within(parser->site, pointer, bounds, indices, count);
}

static RkTerm parse_name(Parser *parser, const char *name)
{
    RkSite *site = parser->site;
    if (g_str_equal(name, "$rank")) {
        return rk_term_integer(site, site->rank, sizeof(int), true);
    }
    if (*name == '$') {
        // Its case matters, in Fortran too.
        g_autofree char *written = g_strndup(parser->at - strlen(name), strlen(name));
        if (!sees(parser, "(")) {
            return rk_user_variable_compile(site, written);
        }
    }
    if (!site->is_fortran && g_str_equal(name, "sizeof")) {
        RkTerm type;
        const char *start = parser->at - strlen(name);
        if (sees(parser, "(") && rk_cast_parse(site, &parser->at, &type)) {
            return rk_term_integer(site, type.size, sizeof(uint64_t), false);
        }
        parser->at = start;
        return fail(parser);
    }
    bool is_call = sees(parser, "(");
    RkTerm term = *name == '$' || (is_call && !site->is_fortran) ? rk_term_unknown(RK_TRAP_NAME)
                                                                 : rk_name_compile(site, name);
    g_auto(GStrv) declared = is_call && term.kind == RK_TERM_POINTER && !parser->is_in_bound
                                 ? rk_region_find_bounds(site, name)
                                 : NULL;
    if (declared) {
        return parse_declared_element(parser, &term, declared);
    }
    if (term.kind != RK_TERM_UNKNOWN || term.reason != RK_TRAP_NAME) {
        return term;
    }
    if (!is_call) {
        return rk_literal_from_word(site, name);
    }
    RkTerm arguments[RK_MAX_SUBSCRIPTS];
    take(parser, "(");
    return rk_operator_call(site, name, arguments, parse_arguments(parser, arguments));
}

static RkTerm parse_primary(Parser *parser)
{
    RkTerm term;
    if (take(parser, "(")) {
        return expect(parser, ")", parse_expression(parser));
    }
    if (rk_literal_parse(parser->site, &parser->at, &term)) {
        return term;
    }
    g_autofree char *name = take_name(parser);
    return name ? parse_name(parser, name) : fail(parser);
}

static RkTerm parse_member(Parser *parser, const RkTerm *object, bool is_arrow)
{
    RkSite *site = parser->site;
    g_autofree char *name = take_name(parser);
    RkTerm arguments[RK_MAX_SUBSCRIPTS];
    if (!name) {
        return fail(parser);
    }
    // A class may have an operator->() of its own.
    RkTerm pointer = rk_element_unwrap(site, object),
           whole = is_arrow ? rk_term_dereference(site, &pointer) : *object;
    if (site->is_fortran || !take(parser, "(")) {
        return rk_term_select_member(site, &whole, name);
    }
    return parse_arguments(parser, arguments) == 0 ? rk_element_call(site, &whole, name)
                                                   : rk_term_unknown(RK_TRAP_CALL);
}

static RkTerm parse_postfix(Parser *parser)
{
    RkSite *site = parser->site;
    const char *start = parser->at;
    RkTerm term = parse_primary(parser), indices[RK_MAX_SUBSCRIPTS];
    for (;;) {
        term = blame(parser, start, term);
        if (take(parser, site->is_fortran ? "%" : ".")) {
            term = parse_member(parser, &term, false);
        } else if (!site->is_fortran && take(parser, "->")) {
            term = parse_member(parser, &term, true);
        } else if (!site->is_fortran && take(parser, "[")) {
            indices[0] = expect(parser, "]", parse_expression(parser));
            term = rk_element_of_c(site, &term, indices);
        } else if (take(parser, "(")) {
            size_t count = parse_arguments(parser, indices);
            term = site->is_fortran && count > 0
                       ? rk_element_of_fortran(site, &term, indices, count)
                       : rk_term_unknown(RK_TRAP_CALL);
        } else {
            return term;
        }
    }
}

static const Infix *find_infix(Parser *parser)
{
    // These have a side effect, or bind otherwise in gdb than in Fortran.
    if (sees(parser, "++") || sees(parser, "--") ||
        (parser->site->is_fortran && sees(parser, "**"))) {
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(infixes); i++) {
        if (infixes[i].languages & (parser->site->is_fortran ? IN_FORTRAN : IN_C) &&
            sees(parser, infixes[i].sign)) {
            return &infixes[i];
        }
    }
    return NULL;
}

// gdb binds .not. tighter than a comparison, and Fortran does not.
static RkTerm parse_fortran_negation(Parser *parser)
{
    RkTerm operand = parse_unary(parser);
    const Infix *next = find_infix(parser);
    return next && next->which > RK_OPERATOR_AND
               ? fail(parser)
               : rk_operator_apply_unary(parser->site, '!', &operand);
}

static RkTerm parse_prefixed(Parser *parser)
{
    RkSite *site = parser->site;
    RkTerm type, operand;
    if (sees(parser, "++") || sees(parser, "--")) {
        return fail(parser);
    }
    if (site->is_fortran && take(parser, ".not.")) {
        return parse_fortran_negation(parser);
    }
    if (!site->is_fortran && rk_cast_parse(site, &parser->at, &type)) {
        operand = parse_unary(parser);
        return rk_cast_apply(site, &operand, &type);
    }
    char sign = *parser->at;
    if (!sign || !strchr(site->is_fortran ? "+-" : "+-~!*&", sign)) {
        return parse_postfix(parser);
    }
    parser->at++;
    operand = parse_unary(parser);
    operand = sign == '*' ? rk_element_unwrap(site, &operand) : operand;
    if (sign == '*' && operand.kind == RK_TERM_OBJECT) {
        return rk_term_unknown(RK_TRAP_TYPE);
    }
    return sign == '*'   ? rk_term_dereference(site, &operand)
           : sign == '&' ? rk_term_take_address(&operand)
                         : rk_operator_apply_unary(site, sign, &operand);
}

static RkTerm parse_unary(Parser *parser)
{
    sees(parser, "");
    const char *start = parser->at;
    RkTerm term = ++parser->nesting < MAX_NESTING ? parse_prefixed(parser) : fail(parser);
    parser->nesting--;
    return blame(parser, start, term);
}

// Only a square is sure to round as gdb's pow() does. gdb binds a sign tighter than Fortran does.
static RkTerm parse_power(Parser *parser)
{
    bool has_sign = sees(parser, "-") || sees(parser, "+") || sees(parser, ".not.");
    RkTerm base = parse_unary(parser);
    if (!parser->site->is_fortran || has_sign || !sees(parser, "**") ||
        !g_regex_match_simple("^\\*\\* *2(?![\\w]|\\.(?![a-zA-Z]{2}))", parser->at, G_REGEX_RAW,
                              0)) {
        return base;
    }
    parser->at = strchr(parser->at, '2') + 1;
    return rk_operator_apply(parser->site, RK_OPERATOR_MULTIPLY, &base, &base);
}

static RkTerm parse_infixed(Parser *parser, int precedence)
{
    const char *start = parser->at;
    RkTerm left = parse_power(parser);
    left = blame(parser, start, left);
    for (const Infix *infix; (infix = find_infix(parser)) && infix->precedence >= precedence;) {
        take(parser, infix->sign);
        RkTerm right = parse_infixed(parser, infix->precedence + 1);
        left = blame(parser, start, rk_operator_apply(parser->site, infix->which, &left, &right));
    }
    return left;
}

static RkTerm parse_expression(Parser *parser)
{
    const char *start = parser->at;
    RkTerm test = parse_infixed(parser, 0);
    if (parser->site->is_fortran || !take(parser, "?")) {
        return test;
    }
    RkTerm a = ++parser->nesting < MAX_NESTING ? parse_expression(parser) : fail(parser);
    RkTerm b = take(parser, ":") ? parse_expression(parser) : fail(parser);
    parser->nesting--;
    return blame(parser, start, rk_operator_choose(parser->site, &test, &a, &b));
}

RkTerm rk_expression_compile(RkSite *site, const char *text, RkHitPath *path)
{
    Parser parser = {site, text, path};
    RkTerm term = parse_expression(&parser);
    if (sees(&parser, "") && *parser.at) {
        fail(&parser);
    }
    if (!parser.error_at) {
        return term.kind == RK_TERM_OBJECT ? blame(&parser, text, rk_term_refuse(&term)) : term;
    }
    g_free(path->detail);
    path->reason = RK_TRAP_SYNTAX;
    path->detail = g_strdup(*parser.error_at ? parser.error_at : text);
    return rk_term_unknown(RK_TRAP_SYNTAX);
}
