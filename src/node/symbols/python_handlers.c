#include "node/symbols/python_handlers.h"

#include <glib.h>
#include <string.h>

// Errors that are surely not a RuntimeError, and context managers that surely let one pass.
#define OTHER_ERRORS                                                                               \
    "^except[\\s(]+((KeyboardInterrupt|StopIteration|SystemExit|OSError|IOError|ValueError|"       \
    "KeyError|ImportError|FileNotFoundError)[\\s,)]*)+(as\\s+\\w+\\s*)?:"
#define PLAIN_MANAGERS                                                                             \
    "^with\\s+([\\w.]+\\.)?(no_grad|enable_grad|inference_mode|autocast|no_sync|accumulate|join|"  \
    "Join|profile|record_function|open|nullcontext|tqdm|device|stream)\\([^()]*(\\([^()]*\\)[^()]" \
    "*)*\\)"                                                                                       \
    "(\\s+as\\s+\\w+)?\\s*:"
// Anything but `raise`, `raise error` and `raise RuntimeError(...)`.
#define RAISES_OTHER_KIND "(^|[:;]\\s*)raise\\s++(?!#|$|[a-z_]+\\s*(#|$)|RuntimeError\\b)"

/** A line on which a statement begins. */
typedef struct {
    const char *text; // Without its indentation.
    size_t indent;
    uint32_t number;
} Statement;

// Returns where the string that opens at @at ends, or the end of the text.
static const char *skip_string(const char *at)
{
    size_t width = at[1] == at[0] && at[2] == at[0] ? 3 : 1;
    const char *end = at + width;
    while (*end && strncmp(end, at, width) != 0 && (width == 3 || *end != '\n')) {
        end += *end == '\\' && end[1] ? 2 : 1;
    }
    return *end && *end != '\n' ? end + width : end;
}

// Returns the start of the line after the statement at @at, which may span several.
static const char *skip_statement(const char *at)
{
    for (int depth = 0; *at && (*at != '\n' || depth > 0);) {
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        at = *at == '"' || *at == '\'' ? skip_string(at)
             : *at == '#'              ? at + strcspn(at, "\n")
                                       : at + (*at == '\\' && at[1] ? 2 : 1);
    }
    return *at ? at + 1 : at;
}

static GArray *list_statements(const char *source)
{
    GArray *statements = g_array_new(false, false, sizeof(Statement));
    uint32_t number = 1;
    for (const char *at = source; *at;) {
        size_t indent = strspn(at, " \t");
        if (!strchr("#\r\n", at[indent])) {
            g_array_append_vals(statements, &(Statement){at + indent, indent, number}, 1);
        }
        for (const char *next = skip_statement(at); at < next; at++) {
            number += *at == '\n';
        }
    }
    return statements;
}

static bool matches(const Statement *statement, const char *pattern)
{
    g_autofree char *line = g_strndup(statement->text, strcspn(statement->text, "\n"));
    return g_regex_match_simple(pattern, line, G_REGEX_RAW, 0);
}

// Returns the first statement after the block that @head opens.
static const Statement *skip_block(const Statement *head, const Statement *end)
{
    const Statement *next = head + 1;
    while (next < end && next->indent > head->indent) {
        next++;
    }
    return next;
}

// Tests whether the @clause may drop the error, or raise another kind that a caller expects.
static bool may_jump(const Statement *clause, const Statement *end)
{
    const Statement *after = skip_block(clause, end);
    for (const Statement *each = clause; each < after; each++) {
        if (matches(each, "\\b(return|continue|break|exit|_exit|exec[lv]p?e?|SystemExit)\\b") ||
            matches(each, RAISES_OTHER_KIND)) {
            return true;
        }
    }
    return false;
}

static bool always_raises(const Statement *handler, const Statement *end)
{
    const Statement *last = skip_block(handler, end) - 1;
    return !may_jump(handler, end) && last > handler && last->indent == handler[1].indent &&
           matches(last, "^raise\\b");
}

static bool may_swallow(const Statement *head, const Statement *end)
{
    if (matches(head, "^(async\\s+)?with\\b")) {
        return !matches(head, PLAIN_MANAGERS);
    }
    if (!matches(head, "^try\\s*:")) {
        return false;
    }
    for (const Statement *clause = skip_block(head, end);
         clause < end && clause->indent == head->indent &&
         matches(clause, "^(except|else|finally)\\b");
         clause = skip_block(clause, end)) {
        if (matches(clause, "^except")
                ? !matches(clause, OTHER_ERRORS) && !always_raises(clause, end)
                : matches(clause, "^finally") && may_jump(clause, end)) {
            return true;
        }
    }
    return false;
}

bool rk_python_line_is_guarded(const char *source, uint32_t line)
{
    g_autoptr(GArray) statements = list_statements(source);
    const Statement *all = (const Statement *)statements->data;
    size_t limit = SIZE_MAX;
    for (guint i = statements->len; i-- > 0;) {
        const Statement *each = &all[i];
        if (each->number > line || each->indent >= limit) {
            continue;
        }
        if (matches(each, "^(async\\s+)?def\\b")) {
            break;
        }
        if (may_swallow(each, all + statements->len)) {
            return true;
        }
        limit = each->indent;
    }
    return false;
}
