// The calls that are written in a statement.
#include "node/symbols/statement.h"

static const struct {
    const char *file, *source;
    uint32_t line;
    const char *names;
} cases[] = {
    {"a.c", "x = f(g(1), h());", 1, "g h f"},
    {"a.c", "if (f(\")(\")) // g()\r\n    h();\r\n", 1, "f"},
    {"a.c", "a();\nb(1,\n  c(2));\nd();", 3, "c b"},
    {"a.c", "x = (int)(y) + sizeof(z) + (*p->hook)(1) + table[i](2);", 1, "hook table"},
    {"a.cpp", "find(name)(x); (*Registry::Get(\"a\"))(4);", 1, "find operator() Get operator()"},
    {"a.cpp", "Grid grid(size<int>()); if(x)(void)y;", 1, "size Grid"},
    {"a.cpp", "each(v, [](int i) { hidden(i); });", 1, "each"},
    {"a.py", "größe = len(f(x))  # g()", 1, "f len"},
    {"a.py", "def f(x): return (x, 'g()')", 1, ""},
    {"a.f90", "y = f(1) + &\r\n  g(2)\r\ncall h()", 2, "f g"},
    {"a.F90", "if (x > 0) call relax(norm(u)) ! f(x)", 1, "norm relax"},
};

static void test_calls(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(RkStatement) statement =
            rk_statement_read(cases[i].source, cases[i].file, cases[i].line, false);
        g_autoptr(GString) names = g_string_new(NULL);
        for (size_t j = 0; j < statement.calls->len; j++) {
            g_string_append_printf(names, j ? " %s" : "%s",
                                   g_array_index(statement.calls, RkWrittenCall, j).name);
        }
        g_assert_cmpstr(names->str, ==, cases[i].names);
    }
}

static void test_any_text(void)
{
    static const char alphabet[] = "((()))[]{}<>ab *.:-\"'#/!\n";
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < 600; round++) {
        char source[40] = {0};
        for (size_t i = 0; i + 1 < sizeof source; i++) {
            source[i] = alphabet[g_rand_int_range(random, 0, sizeof alphabet - 1)];
        }
        const char *file = (const char *[]){"a.cpp", "a.py", "a.f90"}[round % 3];
        g_auto(RkStatement) statement = rk_statement_read(source, file, 2, false);
        g_assert_cmpuint(statement.first_line, <=, 2);
        g_assert_cmpuint(statement.last_line, >=, 2);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calls", test_calls);
    g_test_add_func("/any-text", test_any_text);
    return g_test_run();
}
