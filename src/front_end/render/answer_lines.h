/* answer_lines.h: answers as they are shown. Those that have the same words become one line. */
#pragma once

#include "common/protocol/answers.h"

typedef struct {
    RkRankSet *ranks;       /* Of all answers that have these words. */
    char *text;             /* Valid UTF-8. It may have several lines. */
    const RkAnswer *answer; /* The first of them, for its application, error flag and body. */
    /* The threads that have these words in each of the ranks; NULL for an answer of whole ranks.
     * The text then begins with a label for them, such as "threads 2-4: ", of this length. */
    RkRankSet *threads;
    size_t label_length;
} RkAnswerLine;

/** Returns the RkAnswerLines for @answers, in their order. They point into @answers. */
GPtrArray *rk_answer_lines_new(const RkAnswers *answers);

/** The same, but an RkTraceBatch stays one, whose text has a line for each hit. */
GPtrArray *rk_answer_lines_new_packed(const RkAnswers *answers);

/** Returns @line as a result of batch mode; see "Scripts" in docs/reference/debug.md. */
json_t *rk_answer_line_to_json(const RkAnswerLine *line, bool names_app);

/** Returns the line that stands for @count lines of a reply that a face has no room for. */
char *rk_answer_lines_describe_omitted(size_t count);

/** A face cuts the list of a line's ranks at this length, unless the reply is to be whole. */
#define RK_MAX_LINE_RANK_CHARS 48

bool rk_answer_ranks_are_cut(const RkRankSet *ranks);

/** The line that follows a reply in which that has happened. */
#define RK_RANKS_ARE_CUT "(lists of ranks are cut short; `values` lists all)"
