#include "faces/web/session_log.h"

#include "common/base/text.h"

enum {
    MAX_ENTRIES = 20000, // In a book.
};

static const char *const names[RK_N_BOOKS] = {"prompt", "output", "trace"};

static void entry_free(gpointer entry)
{
    json_decref(entry);
}

void rk_journal_clear(RkJournal *journal)
{
    for (size_t i = 0; i < RK_N_BOOKS; i++) {
        g_queue_clear_full(&journal->books[i], entry_free);
    }
}

void rk_journal_add(RkJournal *journal, RkBook book, json_t *entry)
{
    json_object_set_new(entry, "number", json_integer(++journal->last_number));
    g_queue_push_tail(&journal->books[book], entry);
    if (journal->books[book].length > MAX_ENTRIES) {
        entry_free(g_queue_pop_head(&journal->books[book]));
    }
}

void rk_journal_add_answers(RkJournal *journal, const RkAnswers *answers)
{
    g_autoptr(json_t) list = rk_answers_to_printable_json(answers);
    for (size_t i = 0; i < answers->items->len; i++) {
        const RkAnswer *answer = answers->items->pdata[i];
        bool is_trace = g_regex_match_simple("^Trace \\d+, hit", answer->text, 0, 0);
        rk_journal_add(journal, is_trace ? RK_BOOK_TRACE : RK_BOOK_PROMPT,
                       json_incref(json_array_get(list, i)));
    }
}

static int64_t number_of(const GList *link)
{
    return json_integer_value(json_object_get(link->data, "number"));
}

json_t *rk_journal_since(const RkJournal *journal, int64_t number)
{
    json_t *books = json_object();
    for (size_t i = 0; i < RK_N_BOOKS; i++) {
        const GList *first = NULL;
        for (const GList *link = journal->books[i].tail; link && number_of(link) > number;
             link = link->prev) {
            first = link;
        }
        json_t *entries = json_array();
        for (const GList *link = first; link; link = link->next) {
            json_array_append(entries, link->data);
        }
        json_object_set_new(books, names[i], entries);
    }
    return books;
}

json_t *rk_json_printable(const char *text)
{
    g_auto(GStrv) lines = rk_text_printable_lines(text);
    g_autofree char *joined = g_strjoinv("\n", lines);
    return json_string(joined);
}

json_t *rk_answers_to_printable_json(const RkAnswers *answers)
{
    json_t *list = rk_answers_to_json(answers);
    for (size_t i = 0; i < answers->items->len; i++) {
        const RkAnswer *answer = answers->items->pdata[i];
        json_object_set_new(json_array_get(list, i), "text", rk_json_printable(answer->text));
    }
    return list;
}
