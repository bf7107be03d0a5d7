#include "common/model/json_fields.h"
#include "front_end/render/diagnostic_text.h"

#include <string.h>

static void test_each_kind_has_a_name_and_words(void)
{
    g_assert_cmpuint(g_strv_length((char **)rk_diagnostic_kinds.values), ==,
                     RK_DIAGNOSTIC_PYTHON_LINE_MOVED + 1);
    g_autoptr(GHashTable) messages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (RkDiagnosticKind kind = 0; rk_diagnostic_kinds.values[kind]; kind++) {
        RkDiagnostic sent = {kind,
                             "/work/app",
                             "/work/build/libsolve.so",
                             .subject = "solve.c",
                             .file = "/work/solve.c",
                             .function = "relax",
                             .line = 3,
                             .next_line = 5,
                             .old_folder = "/old",
                             .new_folder = "/work",
                             .names = (char *[]){"a.c", "b.c", NULL},
                             .detail = "A detail"};
        g_autoptr(json_t) json = rk_fields_to_json(rk_diagnostic_schema.fields, &sent);
        RkDiagnostic *received = rk_schema_from_json(&rk_diagnostic_schema, json, NULL);
        g_assert_true(rk_schema_equal(&rk_diagnostic_schema, &sent, received));
        char *message = rk_diagnostic_describe(received);
        g_assert_null(strstr(message, "(null)"));
        g_assert_true(g_hash_table_add(messages, message));
        rk_schema_free(&rk_diagnostic_schema, received);
    }
}

static void test_equal_ones_are_kept_once(void)
{
    g_autoptr(GPtrArray) diagnostics = rk_diagnostics_new();
    RkDiagnostic diagnostic = {RK_DIAGNOSTIC_NOT_LOADED, "/work/libsolve.so", .subject = "solve.c"};
    g_assert_true(rk_diagnostics_add(diagnostics, &diagnostic));
    g_assert_false(rk_diagnostics_add(diagnostics, &diagnostic));
    diagnostic.subject = "mesh.c";
    g_assert_true(rk_diagnostics_add(diagnostics, &diagnostic));
    g_assert_cmpuint(diagnostics->len, ==, 2);
    g_assert_true(rk_diagnostics_have(diagnostics, RK_DIAGNOSTIC_NOT_LOADED));
    g_assert_false(rk_diagnostics_have(diagnostics, RK_DIAGNOSTIC_NEVER_LOADED));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/diagnostic/each-kind", test_each_kind_has_a_name_and_words);
    g_test_add_func("/diagnostic/kept-once", test_equal_ones_are_kept_once);
    return g_test_run();
}
