#include "node/symbols/statement.h"

#include "common/base/text.h"

#include <string.h>

#define QUOTED "\"(?:[^\"\\\\\\n]++|\\\\.)*+\"|(?<!\\d)'(?:[^'\\\\\\n]++|\\\\.)*+'"
// Its one group is the body.
#define LAMBDA                                                                                     \
    "(?<![\\w\\])])\\[[^\\[\\]]*\\]\\s*(?:\\([^{};]*\\))?[^{};()]*(\\{(?:[^{}]++|(?-1))*+\\})"

enum {
    MAX_LINES = 200,
    MAX_CALLS = 64,
};

typedef struct {
    const char *files, *inert; // Regular expressions.
    const char *keywords;
    enum {
        C_FAMILY,
        FORTRAN,
        PYTHON
    } kind;
} Language;

static const Language languages[] = {
    {"\\.py$", "#[^\\n]*|\"\"\".*?\"\"\"|'''.*?'''|" QUOTED,
     "if elif else while for in is not and or return yield await assert del with as raise except "
     "lambda import",
     PYTHON},
    {"(?i)\\.(f\\d*|for)$", "![^\\n]*|" QUOTED,
     "if while case where forall concurrent allocate deallocate read write open close", FORTRAN},
    {"", "//[^\\n]*|/\\*.*?\\*/|" QUOTED,
     "if else for while do switch case return throw new delete catch sizeof alignof decltype "
     "noexcept constexpr static_cast dynamic_cast const_cast reinterpret_cast co_await co_return "
     "void bool char short int long float double unsigned size_t auto",
     C_FAMILY},
};

static void blank(char *text, int from, int to)
{
    for (int i = from; i < to; i++) {
        text[i] = text[i] == '\n' ? '\n' : ' ';
    }
}

// Returns a copy of @text with spaces for the @group of each match of @pattern.
static char *blank_all(const char *text, const char *pattern, int group)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char *copy = g_strdup(text);
    int from, to;
    for (g_regex_match(regex, text, 0, &match);
         g_match_info_matches(match) && g_match_info_fetch_pos(match, group, &from, &to);
         g_match_info_next(match, NULL)) {
        blank(copy, from, to);
    }
    return copy;
}

static uint32_t count_lines(const char *text, size_t length)
{
    uint32_t count = 0;
    for (size_t i = 0; i < length; i++) {
        count += text[i] == '\n';
    }
    return count;
}

// By Fortran's or Python's sign before the line's @end.
static bool is_continued(const char *code, size_t end)
{
    while (end > 0 && strchr(" \t\r", code[end - 1])) {
        end--;
    }
    return end > 0 && strchr("&\\", code[end - 1]);
}

// Sets the lines of @statement, and returns where they begin and end in @code.
static size_t find_extent(const char *code, bool has_blocks, RkStatement *statement, size_t *end)
{
    g_autoptr(GString) open = g_string_new(NULL);
    uint32_t line = 1, wanted = statement->first_line;
    size_t begin = 0, at = 0, n_outside = 0;
    statement->first_line = 1;
    for (; code[at]; at++) {
        if (strchr("([{", code[at])) {
            g_string_append_c(open, code[at] == '{' && has_blocks ? '{' : '(');
        } else if (strchr(")]}", code[at]) && open->len > 0) {
            g_string_truncate(open, open->len - 1);
            n_outside = MIN(n_outside, open->len);
        }
        if (code[at] != '\n') {
            continue;
        }
        bool continues = is_continued(code, at);
        if (line >= wanted &&
            ((!strchr(open->str + n_outside, '(') && !continues) || line > wanted + MAX_LINES)) {
            break;
        }
        if (++line <= wanted && ((!g_str_has_suffix(open->str, "(") && !continues) ||
                                 line - statement->first_line > MAX_LINES)) {
            begin = at + 1;
            statement->first_line = line;
            n_outside = open->len;
        }
    }
    statement->last_line = line;
    *end = at;
    return begin;
}

static bool is_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || (c & 0x80);
}

static size_t before_spaces(const char *code, size_t at)
{
    while (at > 0 && g_ascii_isspace(code[at - 1])) {
        at--;
    }
    return at;
}

static size_t before_word(const char *code, size_t at)
{
    while (at > 0 && is_word(code[at - 1])) {
        at--;
    }
    return at;
}

// Returns where the @brackets, such as "<>", that close just before @at open; else @at.
static size_t before_brackets(const char *code, size_t at, const char *brackets)
{
    int depth = 0;
    for (size_t i = at; i-- > 0 && (depth > 0 || code[i] == brackets[1]);) {
        depth += (code[i] == brackets[1]) - (code[i] == brackets[0]);
        if (depth == 0) {
            return i;
        }
    }
    return at;
}

// Returns the beginning of what leads to the name at @at, as in "a[i].b()->".
static size_t before_object(const char *code, size_t at)
{
    for (;;) {
        size_t joint =
            at > 1 && (!strncmp(code + at - 2, "->", 2) || !strncmp(code + at - 2, "::", 2))
                ? 2
                : at > 0 && strchr(".%", code[at - 1]);
        if (joint == 0) {
            return at;
        }
        at =
            before_word(code, before_brackets(code, before_brackets(code, at - joint, "()"), "[]"));
    }
}

static const char *copy_part(const char *text, size_t from, size_t to)
{
    g_autofree char *part = g_strndup(text + from, to - from);
    g_auto(GStrv) words = g_regex_split_simple("\\s+", part, G_REGEX_RAW, 0);
    g_autofree char *joined = g_strjoinv(" ", words);
    return rk_text_intern(joined);
}

// For a call of what the brackets before @end give, as in find(name)(x) and (*pointer)(x).
static void add_unnamed_call(const Language *language, const char *text, const char *code,
                             size_t end, size_t close, GArray *calls)
{
    size_t open = before_brackets(code, end, "()"), word = before_word(code, open);
    size_t begin = before_object(code, word), pointer = before_word(code, end - 1);
    bool is_callee = word < open ? !rk_text_matches(copy_part(code, word, open), language->keywords)
                                 : open < end && code[open + 1] == '*';
    bool is_named = word == open && pointer < end - 1;
    RkWrittenCall call = {is_named ? copy_part(code, pointer, end - 1)
                                   : rk_text_intern("operator()"),
                          copy_part(text, begin, end), copy_part(text, begin, close + 1)};
    if (is_callee && calls->len < MAX_CALLS) {
        g_array_append_val(calls, call);
    }
}

// @code is @text with parts blanked, and has a closing bracket at @close.
static void add_call(const Language *language, const char *text, const char *code, size_t close,
                     GArray *calls)
{
    size_t end = before_spaces(code, before_brackets(code, close + 1, "()"));
    size_t name_end = language->kind == C_FAMILY ? before_brackets(code, end, "<>") : end;
    // With a subscript, as in table[i](x).
    name_end = language->kind == FORTRAN ? name_end : before_brackets(code, name_end, "[]");
    size_t name = before_word(code, name_end), begin = before_object(code, name);
    size_t word_end = before_spaces(code, begin), word = before_word(code, word_end);
    const char *before = copy_part(code, word, word_end);
    if (language->kind != FORTRAN && *before && !rk_text_matches(before, language->keywords) &&
        !memchr(code + word_end, '\n', begin - word_end)) {
        // A declaration, as `Grid grid(n)` is, calls its type.
        name = word, name_end = end = word_end, begin = before_object(code, word);
    }
    if (language->kind == C_FAMILY && end > 0 && code[end - 1] == ')') {
        add_unnamed_call(language, text, code, end, close, calls);
        return;
    }
    RkWrittenCall call = {copy_part(code, name, name_end), copy_part(code, begin, end),
                          copy_part(text, begin, close + 1),
                          language->kind == FORTRAN && g_ascii_strcasecmp(before, "call") != 0};
    if (*call.name && !g_ascii_isdigit(*call.name) && calls->len < MAX_CALLS &&
        !rk_text_matches(call.name, language->keywords) && !rk_text_matches(before, "def class")) {
        g_array_append_val(calls, call);
    }
}

RkStatement rk_statement_read(const char *source, const char *file, uint32_t line, bool in_lambda)
{
    RkStatement statement = {line, line, .calls = g_array_new(false, false, sizeof(RkWrittenCall))};
    if (!source || count_lines(source, strlen(source)) + 1 < line) {
        return statement;
    }
    const Language *language = languages;
    while (!g_regex_match_simple(language->files, file, G_REGEX_RAW, 0)) {
        language++;
    }
    g_autofree char *code = blank_all(source, language->inert, 0);
    size_t end, begin = find_extent(code, language->kind == C_FAMILY, &statement, &end);
    g_autofree char *own = g_strndup(code + begin, end - begin);
    bool has_lambdas = language->kind == C_FAMILY;
    statement.code = has_lambdas && !in_lambda ? blank_all(own, LAMBDA, 1) : g_strdup(own);
    for (size_t i = 0; statement.code[i]; i++) {
        if (statement.code[i] == ')') {
            add_call(language, source + begin, statement.code, i, statement.calls);
        }
    }
    return statement;
}

void rk_statement_clear(RkStatement *statement)
{
    g_clear_pointer(&statement->code, g_free);
    g_clear_pointer(&statement->calls, g_array_unref);
}
