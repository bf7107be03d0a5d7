/* session_log.h: all that has been said in a session, so that a page that comes late misses
 * nothing. */
#pragma once

#include "common/protocol/answers.h"

/** Each keeps its own last entries, so that a flood in one costs the others nothing. */
typedef enum {
    RK_BOOK_PROMPT,
    RK_BOOK_OUTPUT,
    RK_BOOK_TRACE,
    RK_N_BOOKS,
} RkBook;

typedef struct {
    GQueue books[RK_N_BOOKS];
    int64_t last_number;
} RkJournal;

void rk_journal_clear(RkJournal *journal);

/** Takes the object @entry, and numbers it. */
void rk_journal_add(RkJournal *journal, RkBook book, json_t *entry);

/** Tracepoints' answers go into their own book, and the others into the prompt's. */
void rk_journal_add_answers(RkJournal *journal, const RkAnswers *answers);

/** Returns, by the books' names, the entries whose numbers are above @number. */
json_t *rk_journal_since(const RkJournal *journal, int64_t number);

/** Returns @text with its lines, and with control and direction characters spelled out. */
json_t *rk_json_printable(const char *text);

/** Like rk_answers_to_json(), with such texts. */
json_t *rk_answers_to_printable_json(const RkAnswers *answers);
