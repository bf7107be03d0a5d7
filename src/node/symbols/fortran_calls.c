#include "node/symbols/fortran_calls.h"

#include <string.h>

#define FLAGS (G_REGEX_CASELESS | G_REGEX_RAW)
#define LABEL "^\\s*(\\d+\\s+)?"

// Its groups are numbered as in Statement.
static const char statement_pattern[] =
    "(?:" LABEL ")(?:(end\\s*interface\\b)|((?:abstract\\s+)?interface\\b(?!\\s*[=(%]))|"
    "(contains\\s*$|end\\s*$|end\\s*(?:subroutine|function|program|procedure)\\b)|"
    "((?:\\w+\\s*:\\s*)?(?:if|else|elseif|end|endif|enddo|do|case|select|type\\s+is|class|go\\s*to|"
    "return|exit|cycle|stop)\\b))?";

typedef enum {
    HAS_LABEL = 1,
    ENDS_INTERFACE,
    BEGINS_INTERFACE,
    ENDS_PROCEDURE,
    BRANCHES,
} Statement;

bool rk_fortran_is_head(const char *text)
{
    return g_regex_match_simple("^(?!\\s*end)[^!=]*\\b(program|subroutine|function|module\\s+"
                                "procedure)\\s+\\w",
                                text, FLAGS, 0);
}

static bool has_group(const GMatchInfo *match, Statement group)
{
    int start = -1;
    return g_match_info_fetch_pos(match, (int)group, &start, NULL) && start >= 0;
}

// Returns the line at @text without its comment. In fixed form a comment may begin with "C ".
static char *copy_code(const char *text)
{
    bool is_comment = *text == '*' || (g_ascii_tolower(*text) == 'c' && !g_ascii_isalnum(text[1]));
    return g_strndup(text, is_comment ? 0 : strcspn(text, "!\r\n"));
}

GArray *rk_fortran_find_calls(const char *source, uint32_t head, const char *name, uint32_t *end)
{
    g_autofree char *escaped = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf("\\bcall\\s+%s\\b", escaped);
    g_autoptr(GRegex) call = g_regex_new(pattern, FLAGS, 0, NULL);
    g_autoptr(GRegex) statement = g_regex_new(statement_pattern, FLAGS, 0, NULL);
    GArray *calls = g_array_new(false, false, sizeof(RkFortranCall));
    int interfaces = 0;
    bool is_straight = false;
    *end = 0;
    for (const char *text = source; call && text; text = strchr(text, '\n'), text += text != NULL) {
        if (++*end <= head) {
            continue;
        }
        g_autofree char *code = copy_code(text);
        g_autoptr(GMatchInfo) match = NULL;
        g_regex_match(statement, code, 0, &match);
        interfaces += has_group(match, BEGINS_INTERFACE) - has_group(match, ENDS_INTERFACE);
        if (interfaces <= 0 && has_group(match, ENDS_PROCEDURE)) {
            break;
        }
        bool branches = has_group(match, HAS_LABEL) || has_group(match, BRANCHES);
        is_straight = is_straight && !branches;
        if (g_regex_match(call, code, 0, NULL)) {
            g_array_append_vals(calls, &(RkFortranCall){*end, is_straight}, 1);
            is_straight = !branches;
        }
    }
    return calls;
}
