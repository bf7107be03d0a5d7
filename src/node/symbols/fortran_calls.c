#include "node/symbols/fortran_calls.h"

#include "common/base/scoped.h"

#include <string.h>

#define FLAGS (G_REGEX_CASELESS | G_REGEX_RAW)

enum {
    CONTINUATION_COLUMN = 5, // Of fixed form, counted from 0.
};

// The groups of statement_pattern.
typedef enum {
    LABEL = 1,
    ENDS_INTERFACE,
    BEGINS_INTERFACE,
    ENDS_PROCEDURE,
    ENDS_CONSTRUCT,
    BEGINS_CONDITION,
    BEGINS_LOOP,
    LOOP_LABEL,
    ADDS_CONDITION,
    ADDS_BRANCH,
} Group;

static const char statement_pattern[] =
    "^\\s*(?:(\\d+)\\s+)?(?:\\w+\\s*:\\s*)?(?:"
    "(end\\s*interface\\b)|((?:abstract\\s+)?interface\\b(?!\\s*[=%]))|"
    "(contains\\s*$|end\\s*$|end\\s*(?:subroutine|function|program|procedure)\\b)|"
    "(end\\s*(?:if|do|select)\\b)|"
    "(if\\s*\\(.*\\)\\s*then\\s*$|select\\s*(?:case|type|rank)\\b)|"
    "(do\\b(?!\\s*[=(%])\\s*(\\d*))|"
    "(else\\s*if\\b)|"
    "(else\\b(?!\\s*where)|case\\b(?!\\s*=)|(?:type|class)\\s+(?:is|default)\\b))?";

typedef struct {
    RkLineRange condition; // Or the procedure's head.
    uint32_t branch;
    bool is_loop;
    guint64 end_label;   // Of a loop that ends at a label.
    uint32_t last_child; // The line where the last statement or construct in it began.
} Construct;

typedef struct {
    GRegex *statement, *call;
    GArray *open; // Construct, outermost first. The first is the procedure.
    GArray *calls;
    int interfaces;
} Parser;

static Construct *innermost(const Parser *parser)
{
    return &g_array_index(parser->open, Construct, parser->open->len - 1);
}

static bool has_group(const GMatchInfo *match, Group group)
{
    int start = -1;
    return g_match_info_fetch_pos(match, (int)group, &start, NULL) && start >= 0;
}

static guint64 read_label(const GMatchInfo *match, Group group)
{
    g_autofree char *digits = g_match_info_fetch(match, (int)group);
    return digits ? g_ascii_strtoull(digits, NULL, 10) : 0;
}

static void close_construct(Parser *parser, uint32_t line)
{
    const Construct *construct = innermost(parser);
    RK_FOREACH_VALUE (RkFortranCall, call, parser->calls) {
        if (construct->is_loop && call->branch == construct->branch) {
            call->inherited = (RkLineRange){construct->last_child, line};
        }
    }
    g_array_set_size(parser->open, MAX(parser->open->len - 1, 1));
}

// Returns false at the end of the procedure.
static bool parse_statement(Parser *parser, const char *code, RkLineRange lines)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(parser->statement, code, 0, &match);
    parser->interfaces += has_group(match, BEGINS_INTERFACE) - has_group(match, ENDS_INTERFACE);
    if (parser->interfaces > 0 || has_group(match, ENDS_PROCEDURE)) {
        return parser->interfaces > 0;
    }
    Construct *construct = innermost(parser);
    if (has_group(match, ENDS_CONSTRUCT)) {
        close_construct(parser, lines.last);
        return true;
    }
    construct->last_child = lines.first;
    if (has_group(match, BEGINS_CONDITION) || has_group(match, BEGINS_LOOP)) {
        Construct inner = {lines, lines.first, has_group(match, BEGINS_LOOP),
                           read_label(match, LOOP_LABEL)};
        g_array_append_val(parser->open, inner);
    } else if (has_group(match, ADDS_CONDITION) || has_group(match, ADDS_BRANCH)) {
        construct->condition = has_group(match, ADDS_CONDITION) ? lines : construct->condition;
        construct->branch = lines.first;
    } else if (g_regex_match(parser->call, code, 0, NULL)) {
        RkFortranCall call = {lines, construct->condition, construct->branch};
        g_array_append_val(parser->calls, call);
    }
    for (guint64 label = read_label(match, LABEL);
         label && innermost(parser)->end_label == label;) {
        close_construct(parser, lines.last);
    }
    return true;
}

// Returns @line without its comment. In fixed form a comment may begin with "C ".
static char *copy_code(const char *line)
{
    bool is_comment =
        *line == '*' || *line == '#' || (g_ascii_tolower(*line) == 'c' && strchr(" \t-*", line[1]));
    return g_strchomp(g_strndup(line, is_comment ? 0 : strcspn(line, "!")));
}

// Only the marks that cannot begin a statement of free form count.
static bool is_fixed_continuation(const char *code)
{
    return strspn(code, " ") == CONTINUATION_COLUMN && code[CONTINUATION_COLUMN] &&
           strchr("&$+*.>123456789", code[CONTINUATION_COLUMN]);
}

static void parse_lines(Parser *parser, char *const *lines, uint32_t head)
{
    g_autoptr(GString) statement = g_string_new(NULL);
    RkLineRange range = {0};
    for (uint32_t i = 0; lines[i]; i++) {
        g_autofree char *code = i < head ? NULL : copy_code(lines[i]);
        if (!code || !*code) {
            continue;
        }
        if (statement->len && !g_str_has_suffix(statement->str, "&") &&
            !is_fixed_continuation(code)) {
            if (!parse_statement(parser, g_strdelimit(statement->str, "&", ' '), range)) {
                return;
            }
            g_string_truncate(statement, 0);
        }
        range = (RkLineRange){statement->len ? range.first : i + 1, i + 1};
        g_string_append(statement, code);
    }
}

GArray *rk_fortran_find_calls(const char *source, uint32_t head, const char *name)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    // A macro may stand for the keyword, as in PetscCall(VecNorm(...)).
    g_autofree char *pattern = g_strdup_printf("(?:\\bcall\\s+|call\\w*\\s*\\(\\s*)%s\\b", escaped);
    g_autoptr(GRegex) call = g_regex_new(pattern, FLAGS, 0, NULL);
    g_autoptr(GRegex) statement = g_regex_new(statement_pattern, FLAGS, 0, NULL);
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(Construct));
    g_array_append_vals(open, &(Construct){{head, head}, head}, 1);
    Parser parser = {statement, call, open,
                     g_array_sized_new(false, false, sizeof(RkFortranCall), 1)};
    g_auto(GStrv) lines = g_strsplit(source, "\n", -1);
    if (call) {
        parse_lines(&parser, lines, head);
    }
    return parser.calls;
}
