/* The manual is true: the guide's commands, the reference, the man pages and the report's schema.
 */
#include "support/python.h"
#include "support/shell.h"

#include <string.h>

#define DOCS "\"$TESTS\"/../docs"
#define CHECK_SCHEMA "/usr/bin/python3 \"$TESTS/support/check_schema.py\""

static void assert_has_line(const char *output, const char *line)
{
    g_autofree char *escaped = g_regex_escape_string(line, -1);
    g_autoptr(GString) pattern = g_string_new(escaped);
    g_string_replace(pattern, "…", ".*", 0);
    assert_matches(output, g_string_append_c(g_string_prepend_c(pattern, '^'), '$')->str);
}

// Runs the commands of one page's "console" blocks, in a copy of examples/. The blocks that need a
// GPU, a cluster or a person at the prompt are not marked so.
static void test_page(const void *page)
{
    g_autofree char *blocks =
        shell_output("rm -rf page && cp -r \"$TESTS/../examples\" page && mkdir page/bin && "
                     "ln -s " TOOLS "/torch/bin/{python,torchrun} page/bin && "
                     "sed -n '/^```console/,/^```$/{/^```/!p}' \"$TESTS/../%s\"",
                     (const char *)page);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(blocks), "\n", -1);
    g_autoptr(Output) last = NULL;
    g_assert_cmpuint(g_strv_length(lines), >, 1);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "$ ")) {
            g_clear_pointer(&last, output_free);
            last =
                shell("cd page; PATH=$BUILD:$PWD/bin:$PATH; exec 2>&1; %s", *line + strlen("$ "));
            g_assert_true(last->status == 0 || g_str_has_prefix(*line, "$ rankle"));
        } else if (**line) {
            assert_has_line(last ? last->out : "", *line);
        }
    }
    shell_ok("find page -name report.json | xargs -r " CHECK_SCHEMA);
}

static void add_page_tests(void)
{
    g_autofree char *list =
        shell_output("cd \"$TESTS/..\" && grep -l '^```console' README.md docs/guide/*.md");
    g_auto(GStrv) pages = g_strsplit(g_strchomp(list), "\n", -1);
    for (char **page = pages; *page; page++) {
        g_autofree char *name = g_strconcat("/page/", *page, NULL);
        g_test_add_data_func_full(name, g_strdup(*page), test_page, g_free);
    }
}

static void test_reference(void)
{
    shell_ok("\"$RANKLE\" describe reference | diff " DOCS "/reference/commands.md - >&2");
}

static void test_links(void)
{
    shell_ok("cd \"$TESTS/..\"; for page in README.md CHANGELOG.md docs/*.md docs/*/*.md; do "
             "for link in $(grep -oP '\\]\\(\\K[^):]+(?=\\))' $page); do "
             "file=$page; [[ $link == '#'* ]] || file=$(dirname $page)/${link%%#*}; "
             "test -e $file && { [[ $link != *#* ]] || sed -nE 's/^#+ //p' $file | tr 'A-Z ' a-z- "
             "| tr -cd 'a-z0-9_\\n-' | grep -qx -e ${link#*#}; } "
             "|| { echo $page: $link >&2; exit 1; }; done; done");
}

static void test_man_pages(void)
{
    g_autoptr(Output) pages =
        shell("groff -man -ww -Tascii -P-cbou -rLL=200n \"$BUILD\"/manual/*.1");
    g_assert_cmpstr(pages->err, ==, "");
    assert_matches(pages->out, "rankle-run - Run a job(.*\n)+ +--hang-after TIME\n +Report after");
    assert_matches(pages->out, "tbreak \\[LOCATION\\] \\[thread THREADS\\] \\[if CONDITION\\]\n"
                               " +Stop there once in each rank. Also: tb");
    assert_contains(pages->out, "rankle-doctor(1)");
}

static void test_completion(void)
{
    static const char *const cases[][2] = {{"d", "debug doctor dap"},
                                           {"run --on", "--on-hang --on-crash"},
                                           {"show re", ""},
                                           {"run -- mpirun --o", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *words =
            shell_output("source \"$BUILD/manual/rankle.bash\"; COMP_WORDS=(rankle %s); "
                         "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _rankle; echo -n ${COMPREPLY[*]}",
                         cases[i][0]);
        g_assert_cmpstr(words, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/reference", test_reference);
    g_test_add_func("/links", test_links);
    g_test_add_func("/man-pages", test_man_pages);
    g_test_add_func("/completion", test_completion);
    if (g_test_slow()) {
        add_page_tests();
    }
    return suite_run();
}
