#include "node/python_memory/expression.h"

#include "common/base/text.h"
#include "node/python_memory/attributes.h"
#include "node/python_memory/calls.h"
#include "node/python_memory/items.h"
#include "node/python_memory/literals.h"
#include "node/python_memory/operators.h"
#include "node/python_memory/variables.h"

#include <string.h>

enum {
    MAX_NESTING = 40,
};

#define KEYWORDS "and or not in is if else for lambda await yield"

// Each function parses one construct, and evaluates it as it goes.
typedef struct {
    RkHeapReading *reading;
    const RkPythonFrame *frame;
    const char *at;
    bool is_skipping; // Only the syntax is checked, and every value is None.
    size_t nesting;
} Parser;

static const RkOperand none = {RK_OPERAND_NONE};

static RkOperand parse_expression(Parser *parser);

static bool is_evaluating(const Parser *parser)
{
    return !parser->is_skipping && !rk_reading_has_failed(parser->reading);
}

static bool is_name_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || (uint8_t)byte >= 0x80;
}

static char peek(Parser *parser)
{
    parser->at += strspn(parser->at, " \t\r\n");
    return *parser->at;
}

// Takes @token if it comes next, and is not only the beginning of a longer one.
static bool take(Parser *parser, const char *token)
{
    size_t length = strlen(token);
    if (!peek(parser) || strncmp(parser->at, token, length) != 0 ||
        rk_reading_has_failed(parser->reading)) {
        return false;
    }
    char next = parser->at[length];
    if (is_name_byte(*token) ? is_name_byte(next) : strchr("*/<>", *token) && next == *token) {
        return false;
    }
    parser->at += length;
    return true;
}

// Takes one of the space-separated @tokens, and returns it; or NULL.
static const char *take_one_of(Parser *parser, const char *tokens)
{
    g_auto(GStrv) list = g_strsplit(tokens, " ", 0);
    for (char **token = list; *token; token++) {
        if (take(parser, *token)) {
            return rk_reading_keep(parser->reading, g_strdup(*token));
        }
    }
    return NULL;
}

static RkOperand refuse(Parser *parser)
{
    peek(parser);
    return rk_reading_need(parser->reading, RK_PYTHON_NEED_SYNTAX, parser->at);
}

static const char *take_name(Parser *parser)
{
    size_t length = 0;
    for (peek(parser); is_name_byte(parser->at[length]);) {
        length++;
    }
    const char *name = rk_reading_keep(parser->reading, g_strndup(parser->at, length));
    if (!length || g_ascii_isdigit(*name) || rk_text_matches(name, KEYWORDS)) {
        refuse(parser);
        return "";
    }
    parser->at += length;
    return name;
}

static RkOperand make_sequence(const Parser *parser, RkOperandKind kind, const RkOperand *items,
                               size_t count)
{
    return (RkOperand){
        kind, .count = count,
        .items = rk_reading_keep(parser->reading, g_memdup2(items, count * sizeof *items))};
}

// Parses items up to @closer. One alone stands for itself, unless @kind is a list.
static RkOperand parse_items(Parser *parser, RkOperandKind kind, const char *closer,
                             RkOperand (*parse_item)(Parser *parser))
{
    g_autoptr(GArray) items = g_array_new(false, false, sizeof(RkOperand));
    bool has_comma = true;
    while (has_comma && peek(parser) != *closer) {
        RkOperand item = parse_item(parser);
        g_array_append_val(items, item);
        has_comma = take(parser, ",");
    }
    if (*closer ? !take(parser, closer) : peek(parser)) {
        return refuse(parser);
    }
    return kind == RK_OPERAND_TUPLE && items->len == 1 && !has_comma
               ? g_array_index(items, RkOperand, 0)
               : make_sequence(parser, kind, (RkOperand *)items->data, items->len);
}

static RkOperand parse_subscript(Parser *parser)
{
    RkOperand parts[] = {peek(parser) == ':' ? none : parse_expression(parser), none, none};
    if (peek(parser) != ':') {
        return parts[0];
    }
    for (size_t i = 1; i < G_N_ELEMENTS(parts) && take(parser, ":"); i++) {
        parts[i] = strchr(":,]", peek(parser)) ? none : parse_expression(parser);
    }
    return make_sequence(parser, RK_OPERAND_SLICE, parts, G_N_ELEMENTS(parts));
}

static RkOperand parse_name(Parser *parser)
{
    const char *name = take_name(parser);
    if (rk_text_matches(name, "True False")) {
        return rk_operand_from_bool(*name == 'T');
    }
    if (g_str_equal(name, "None")) {
        return none;
    }
    if (take(parser, "(")) {
        RkOperand arguments = parse_items(parser, RK_OPERAND_LIST, ")", parse_expression);
        return is_evaluating(parser)
                   ? rk_call_function(parser->reading, parser->frame, name, arguments)
                   : none;
    }
    return is_evaluating(parser) ? rk_variable_look_up(parser->reading, parser->frame, name) : none;
}

static RkOperand parse_atom(Parser *parser)
{
    char first = peek(parser);
    if (g_ascii_isdigit(first) || (first == '.' && g_ascii_isdigit(parser->at[1]))) {
        return rk_literal_read_number(parser->reading, &parser->at);
    }
    if (first == '\'' || first == '"') {
        return rk_literal_read_string(parser->reading, &parser->at);
    }
    return take(parser, "(")   ? parse_items(parser, RK_OPERAND_TUPLE, ")", parse_expression)
           : take(parser, "[") ? parse_items(parser, RK_OPERAND_LIST, "]", parse_expression)
                               : parse_name(parser);
}

static RkOperand parse_attribute(Parser *parser, RkOperand owner)
{
    const char *name = take_name(parser);
    if (!take(parser, "(")) {
        return is_evaluating(parser) ? rk_operand_attribute(parser->reading, owner, name) : none;
    }
    RkOperand arguments = parse_items(parser, RK_OPERAND_LIST, ")", parse_expression);
    return is_evaluating(parser) ? rk_call_method(parser->reading, owner, name, arguments) : none;
}

static RkOperand parse_primary(Parser *parser)
{
    RkOperand value = parse_atom(parser);
    for (const char *mark; (mark = take_one_of(parser, ". ["));) {
        if (*mark == '.') {
            value = parse_attribute(parser, value);
        } else {
            RkOperand key = parse_items(parser, RK_OPERAND_TUPLE, "]", parse_subscript);
            value = is_evaluating(parser) ? rk_operand_item(parser->reading, value, key) : none;
        }
    }
    return value;
}

// Calls @parse, unless the expression is nested so deeply that the stack might overflow.
static RkOperand descend(Parser *parser, RkOperand (*parse)(Parser *parser))
{
    RkOperand value = ++parser->nesting > MAX_NESTING ? refuse(parser) : parse(parser);
    parser->nesting--;
    return value;
}

static RkOperand compute(const Parser *parser, const char *symbol, RkOperand left, RkOperand right)
{
    return is_evaluating(parser) ? rk_operand_compute(parser->reading, symbol, left, right) : none;
}

static RkOperand parse_factor(Parser *parser)
{
    const char *sign = take_one_of(parser, "+ - ~");
    if (sign) {
        RkOperand value = descend(parser, parse_factor);
        return is_evaluating(parser) ? rk_operand_compute_unary(parser->reading, *sign, value)
                                     : none;
    }
    RkOperand base = parse_primary(parser);
    return take(parser, "**") ? compute(parser, "**", base, descend(parser, parse_factor)) : base;
}

// Parses operands with the operators between them, as far as those have at least @precedence.
static RkOperand parse_arithmetic(Parser *parser, size_t precedence)
{
    static const char *const symbols[] = {"|", "^", "&", "<< >>", "+ -", "* // / %"};
    RkOperand value = parse_factor(parser);
    for (size_t level = G_N_ELEMENTS(symbols); level-- > precedence;) {
        for (const char *symbol; (symbol = take_one_of(parser, symbols[level]));) {
            value = compute(parser, symbol, value, parse_arithmetic(parser, level + 1));
        }
    }
    return value;
}

static RkOperand parse_comparison(Parser *parser)
{
    RkOperand left = parse_arithmetic(parser, 0), result = left;
    bool was_skipping = parser->is_skipping;
    for (const char *symbol; (symbol = take_one_of(parser, "== != <= >= < > is in not"));) {
        bool is_negated = *symbol == 'n' || (g_str_equal(symbol, "is") && take(parser, "not"));
        if (*symbol == 'n' && !take(parser, "in")) {
            return refuse(parser);
        }
        RkOperand right = parse_arithmetic(parser, 0);
        if (is_evaluating(parser)) {
            result = rk_text_matches(symbol, "in not")
                         ? rk_operand_contains(parser->reading, right, left)
                         : rk_operand_compare(parser->reading, symbol, left, right);
            result.integer ^= is_negated;
            parser->is_skipping = !result.integer;
        }
        left = right;
    }
    parser->is_skipping = was_skipping;
    return result;
}

static RkOperand parse_negation(Parser *parser)
{
    if (!take(parser, "not")) {
        return parse_comparison(parser);
    }
    RkOperand value = descend(parser, parse_negation);
    return is_evaluating(parser) ? rk_operand_from_bool(!rk_operand_is_true(parser->reading, value))
                                 : none;
}

// Parses parts that are joined by `or`, or else by `and`. The first that decides is the value.
static RkOperand parse_logical(Parser *parser, bool is_or)
{
    RkOperand value = is_or ? parse_logical(parser, false) : parse_negation(parser);
    bool was_skipping = parser->is_skipping;
    while (take(parser, is_or ? "or" : "and")) {
        parser->is_skipping =
            !is_evaluating(parser) || rk_operand_is_true(parser->reading, value) == is_or;
        RkOperand next = is_or ? parse_logical(parser, false) : parse_negation(parser);
        value = parser->is_skipping ? value : next;
    }
    parser->is_skipping = was_skipping;
    return value;
}

static RkOperand parse_alternatives(Parser *parser)
{
    return parse_logical(parser, true);
}

static RkOperand parse_expression(Parser *parser)
{
    return descend(parser, parse_alternatives);
}

RkOperand rk_python_evaluate(RkHeapReading *reading, const RkPythonFrame *frame,
                             const char *expression)
{
    // The syntax is checked first. Otherwise a comprehension's variable would seem undefined.
    Parser parser = {reading, frame, expression, .is_skipping = true};
    RkOperand value = parse_items(&parser, RK_OPERAND_TUPLE, "", parse_expression);
    if (!rk_reading_has_failed(reading)) {
        parser = (Parser){reading, frame, expression};
        value = parse_items(&parser, RK_OPERAND_TUPLE, "", parse_expression);
    }
    return rk_reading_has_failed(reading) ? (RkOperand){RK_OPERAND_FAILED} : value;
}
