/* Typed answers as lines, and as the results of batch mode. */
#include "common/protocol/answer_facts.h"
#include "common/protocol/session_messages.h"
#include "front_end/render/answer_lines.h"

static void add_stop(RkAnswers *answers, uint32_t rank, RkStop stop)
{
    rk_answers_add_rank(
        answers, rank,
        (RkAnswer){.schema = &rk_state_change_schema, .body = &(RkStateChange){RK_STOPPED, &stop}});
}

static void assert_json(const RkAnswerLine *line, const char *expected)
{
    g_autoptr(json_t) json = rk_answer_line_to_json(line, false);
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    g_assert_cmpstr(g_strdelimit(text, "\"", '\''), ==, expected);
}

static void test_documented_keys(void)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    RkPlace place = {g_intern_string("solve"), g_intern_string("/src/a.c"), 7};
    add_stop(answers, 3, (RkStop){RK_STOP_BREAKPOINT, .breakpoint = 2, .place = place});
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(answers);
    assert_json(lines->pdata[0], "{'ranks':'3','state':'stopped','file':'/src/a.c','line':7,"
                                 "'breakpoint':2,'text':'Breakpoint 2, solve at a.c:7'}");
}

static void test_equal_words_merge(void)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    for (uint32_t rank = 0; rank < 2; rank++) {
        // The timeout is not among the words of this notice.
        rk_answers_add_rank(
            answers, rank,
            (RkAnswer){.error = true,
                       .schema = &rk_notice_schema,
                       .body = &(RkNotice){RK_NOTICE_HAS_ENDED, .timeout_us = rank}});
    }
    g_assert_cmpuint(answers->items->len, ==, 2);
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(answers);
    g_assert_cmpuint(lines->len, ==, 1);
    assert_json(lines->pdata[0], "{'ranks':'0-1','error':true,'text':'Has ended.'}");
}

static void test_files_of_one_name_stay_apart(void)
{
    g_autoptr(RkAnswers) answers = rk_answers_new();
    add_stop(answers, 0, (RkStop){.place = {g_intern_string("f"), g_intern_string("/x/a.c"), 7}});
    add_stop(answers, 1, (RkStop){.place = {g_intern_string("f"), g_intern_string("/y/a.c"), 7}});
    g_autoptr(GPtrArray) lines = rk_answer_lines_new(answers);
    g_assert_cmpuint(lines->len, ==, 2);
    const RkAnswerLine *first = lines->pdata[0], *second = lines->pdata[1];
    g_assert_cmpstr(first->text, ==, second->text);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/documented-keys", test_documented_keys);
    g_test_add_func("/equal-words-merge", test_equal_words_merge);
    g_test_add_func("/files-of-one-name-stay-apart", test_files_of_one_name_stay_apart);
    return g_test_run();
}
