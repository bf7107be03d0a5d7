/* The reports in tests/reports were saved by the Rankle of their version, and are never changed.
 * Every later one must open them whole. */
#include "common/model/report_json.h"
#include "support/shell.h"

#define FOLDER RK_TEST_SOURCE_DIR "/reports/1"

// Keys may have been added.
static void assert_covers(const json_t *now, json_t *then, const char *key)
{
    const char *own;
    json_t *value;
    if (json_typeof(then) != (now ? json_typeof(now) : JSON_NULL) ||
        json_array_size(now) != json_array_size(then) ||
        (!json_is_object(then) && !json_is_array(then) && !json_equal(now, then))) {
        g_error("\"%s\" is not as it was saved", key);
    }
    json_object_foreach (then, own, value) {
        assert_covers(json_object_get(now, own), value, own);
    }
    for (size_t i = 0; i < json_array_size(then); i++) {
        assert_covers(json_array_get(now, i), json_array_get(then, i), key);
    }
}

static const char *const reports[][2] = {
    {"hang", "Deadlock (proven): ranks 0-7"},
    {"crash", "rank 3 died of SIGSEGV"},
    {"stacks", "Deadlock (likely)"},
    {"locks", "mutex"},
    {"gpu", "in kernel scatter, block 5, thread 37"},
    {"check", "InvalidWrite on only rank 3"},
    {"compare", "Difference: at visit 1 of advance"},
    {"doctor", "has no line tables"},
};

static void test_report(gconstpointer data)
{
    const char *const *entry = data;
    g_autofree char *path = g_strdup_printf(FOLDER "/%s.json", entry[0]),
                    *text = shell_output("\"$RANKLE\" show '%s'", path);
    assert_contains(text, entry[1]);
    g_autoptr(json_t) saved = json_load_file(path, 0, NULL);
    g_autoptr(RkReport) report = rk_report_from_json(saved, NULL);
    g_autoptr(json_t) again = rk_report_to_json(report);
    assert_covers(again, saved, "the report");
    shell_ok("/usr/bin/python3 \"$TESTS/support/check_schema.py\" '%s'", path);
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(reports); i++) {
        g_autofree char *name = g_strconcat("/version-1/", reports[i][0], NULL);
        g_test_add_data_func(name, reports[i], test_report);
    }
    return suite_run();
}
