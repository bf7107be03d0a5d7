/* The syntax of GDB/MI, and what Rankle adds to expressions. */
#include "common/protocol/command_messages.h"
#include "front_end/render/value_stats.h"
#include "node/gdb/libraries.h"
#include "node/gdb/types.h"

#include <math.h>

#include <string.h>

static void test_records(void)
{
    static const char *const rows[][2] = {
        {"12^done,stack=[frame={level=\"0\",args=[]},frame={}],x=\"a\\\"\\n\\e\\303\\251\\377\"",
         "12^done {\"stack\":[{\"level\":\"0\",\"args\":[]},{}],\"x\":\"a\\\"\\n\\u001Bé\uFFFD\"}"},
        {"=breakpoint-modified,bkpt={script={\"a\",\"b\"},number=\"1.2\"}",
         "0=breakpoint-modified {\"bkpt\":{\"script\":{\"\":\"b\"},\"number\":\"1.2\"}}"},
        {"~\"cut", "0~ \"cut\""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        RkMiRecord record;
        g_assert_true(rk_mi_parse(rows[i][0], &record));
        g_autofree char *values = json_dumps(record.values, JSON_COMPACT | JSON_ENCODE_ANY);
        g_autofree char *whole =
            g_strdup_printf("%u%c%s %s", record.token, record.kind, record.name, values);
        g_assert_cmpstr(whole, ==, rows[i][1]);
        json_decref(record.values);
    }
    g_assert_false(rk_mi_parse("(gdb) ", &(RkMiRecord){0}));
    g_assert_false(rk_mi_parse("", &(RkMiRecord){0}));
}

static void test_any_text(void)
{
    static const char *const pieces[] = {"\"", "\\", "{", "}",  "[", "]", ",",
                                         "=",  "a",  "7", "\n", "é", " "};
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int i = g_rand_int_range(random, 0, 30); i > 0; i--) {
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        }
        g_autofree char *quoted = rk_mi_quote(text->str);
        g_autofree char *line = g_strconcat("^done,value=", quoted, ",", text->str, NULL);
        g_assert_null(strchr(quoted, '\n'));
        RkMiRecord record;
        g_assert_true(rk_mi_parse(line, &record));
        g_assert_cmpstr(rk_mi_text(record.values, "value"), ==, text->str);
        json_decref(record.values);
    }
}

static void ignore_event(RkGdb *gdb G_GNUC_UNUSED, const RkMiRecord *event G_GNUC_UNUSED,
                         void *data G_GNUC_UNUSED)
{
}

static void test_abandoned_calls(void)
{
    RkGdb *gdb = rk_gdb_start((RkGdbOptions){"gdb", false, -1}, ignore_event, NULL, NULL);
    g_assert_nonnull(gdb);
    RkMiBatch *abandoned = rk_mi_batch_new();
    rk_gdb_send(gdb, abandoned, NULL, "-data-evaluate-expression 1");
    g_ptr_array_unref(abandoned);

    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_gdb_send(gdb, batch, NULL, "-data-evaluate-expression 2");
    rk_mi_batch_await(batch);
    g_assert_cmpstr(rk_mi_text(call->result, "value"), ==, "2");

    call = rk_gdb_send(gdb, batch, NULL, "-data-evaluate-expression 3");
    rk_gdb_hang_up(gdb);
    g_assert_cmpint(rk_gdb_await_end(gdb, g_get_monotonic_time() + G_TIME_SPAN_MINUTE), ==,
                    RK_GDB_QUIT);
    rk_gdb_free(gdb);
    g_assert_nonnull(call->error);
}

static char *summarise(const char *list)
{
    g_autoptr(RkAnswers) values = rk_answers_new();
    g_auto(GStrv) words = g_strsplit(list, " ", -1);
    for (uint32_t rank = 0; words[rank]; rank++) {
        rk_answers_add_rank(values, rank,
                            (RkAnswer){.app = "a",
                                       .schema = &rk_debugger_text_schema,
                                       .body = &(RkDebuggerText){words[rank]}});
    }
    return rk_summarise_numbers(values, false);
}

static void test_summaries(void)
{
    g_autofree char *mixed = summarise("0 1 2 3 4 5 6 7 -nan(0x8) -inf");
    g_assert_cmpstr(mixed, ==, "min -inf [9], max 7 [7], 1 NaN [8], 1 outlying [9]\n▁▂▃▄▅▆▇█!↓");
    g_autofree char *extreme =
        summarise("inf -inf inf -inf inf -inf 1e308 -1e308 1 2 3 4 5 inf -inf");
    g_assert_true(g_str_has_prefix(extreme, "min -inf"));
    g_assert_null(summarise("1 2 3 1 2 3 1 2 3 1 2 3"));
    g_assert_null(summarise("0 1 2 3 4 5 6 7 8 {9}"));
}

static void test_overlapping_libraries(void)
{
    g_autoptr(GArray) libraries = g_array_new(false, false, sizeof(RkLibrary));
    g_array_append_vals(
        libraries, (RkLibrary[]){{"aligned", 0x600000, 0xa00000}, {"within", 0x9a5000, 0x9c9000}},
        2);
    const RkInferior inferior = {.libraries = libraries};
    g_assert_cmpstr(rk_library_at(&inferior, 0x9ae9fd)->path, ==, "within");
    g_assert_cmpstr(rk_library_at(&inferior, 0x601000)->path, ==, "aligned");
    g_assert_null(rk_library_at(&inferior, 0xa00000));
}

static void test_types(void)
{
    static const struct {
        const char *printed;
        int form;
    } rows[] = {
        {"type = double [128]", RK_TYPE_ARRAY},
        {"type = struct std::array<int, 1280> {\n}", RK_TYPE_STD_ARRAY},
        {"type = struct Key128 {\n}", RK_TYPE_RECORD},
        {"type = __int128 unsigned", RK_TYPE_OTHER},
        {"type = complex _Float128", RK_TYPE_OTHER},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_assert_cmpint(rk_type_parse(rows[i].printed, false).form, ==, rows[i].form);
    }
}

static void test_columns(void)
{
    g_autoptr(RkAnswers) values = rk_answers_new();
    for (uint32_t rank = 0; rank < 6400; rank++) {
        g_autofree char *text = rank == 150 ? g_strdup("nan") : g_strdup_printf("%u", rank);
        rk_answers_add_rank(
            values, rank,
            (RkAnswer){.schema = &rk_debugger_text_schema, .body = &(RkDebuggerText){text}});
    }
    g_autoptr(GArray) columns = rk_value_stats_columns(values);
    g_assert_cmpuint(columns->len, ==, 64);
    g_assert_true(isnan(g_array_index(columns, RkColumn, 1).low));
    g_assert_cmpfloat(g_array_index(columns, RkColumn, 2).low, ==, 200);
    g_assert_cmpfloat(g_array_index(columns, RkColumn, 2).high, ==, 299);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/records", test_records);
    g_test_add_func("/any-text", test_any_text);
    g_test_add_func("/abandoned-calls", test_abandoned_calls);
    g_test_add_func("/summaries", test_summaries);
    g_test_add_func("/overlapping-libraries", test_overlapping_libraries);
    g_test_add_func("/types", test_types);
    g_test_add_func("/columns", test_columns);
    return g_test_run();
}
