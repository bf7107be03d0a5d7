#include "node/launchers/error_line.h"

#include "common/base/text.h"

#include <string.h>

typedef enum {
    NOTICE,
    OTHER,
    CONSEQUENCE,
    CAUSE,
} Kind;

// The first row that matches decides. These are ssh's, Slurm's and the shell's own words.
static const struct {
    const char *pattern;
    Kind kind;
} kinds[] = {
    {"^\\W*$|^(\\S+: )*warning\\b|^\\*\\*|^debug\\d:|lacks support for cpu binding|"
     "Pseudo-terminal will not|Killed by signal|Failed to add the host to the list|"
     "Could not chdir to home|couldn't chdir to|TMPDIR|(job|step) .*has been allocated|"
     "queued and waiting|cannot be preloaded|^(stty|tput|tset|mesg): |no job control|"
     "cannot set terminal process group",
     NOTICE},
    {"tasks? [\\d,-]+: (Exited|Killed|Terminated|Aborted|Segmentation)|Job step aborted|"
     "Application launch failed|Timed out waiting for job step|Terminating (job step|StepId)|"
     "STEP \\S+ ON \\S+ CANCELLED|^Connection (to \\S+ )?(closed|reset)|^Disconnected from|"
     "^(kex|ssh)_exchange_identification|stdio forwarding failed",
     CONSEQUENCE},
    {"\\b(error|fatal|failed|failure|denied|refused|invalid|unable|cannot|could not|not found|"
     "no such|no route|timed out|unreachable|unrecognized|unknown)\\b",
     CAUSE},
};

static Kind classify(const char *line)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_regex_match_simple(kinds[i].pattern, line, G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
            return kinds[i].kind;
        }
    }
    return OTHER;
}

char *rk_error_line_find(const char *text)
{
    // Banners and notices come before the failure, so the last line of each kind is kept.
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
    char **last[CAUSE + 1] = {NULL};
    for (char **line = lines; *line; line++) {
        last[classify(g_strstrip(*line))] = line;
    }
    // A line that is not understood may be the cause, unless a known cause follows it.
    char **first = last[CAUSE] ? last[CAUSE] : last[OTHER];
    char **second = last[OTHER] && last[OTHER] > first ? last[OTHER] : NULL;
    // A banner may look like a cause, so ssh's last word is added. srun's adds nothing.
    if (last[CONSEQUENCE] && (!first || (last[CONSEQUENCE] > first && !second &&
                                         !g_str_has_prefix(*last[CONSEQUENCE], "srun: ")))) {
        second = last[CONSEQUENCE];
    }
    if (!first && !second) {
        return NULL;
    }
    g_autofree char *both = first && second ? g_strjoin("; ", *first, *second, NULL)
                                            : g_strdup(first ? *first : *second);
    return rk_text_printable(both);
}
