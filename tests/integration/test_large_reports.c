/* `rankle show` on reports that are read piece by piece, and pages with long lists. */
#include "support/shell.h"

#define HEAD "\"format\": \"rankle-report\", \"version\": 1, \"size\": 2"

static void make_report(const char *shape, double megabytes)
{
    shell_ok("python3 -B $FIXTURES/large_report.py %s %g >large.json", shape, megabytes);
}

static void assert_same_output(const char *command, const char *other)
{
    g_autofree char *ours = shell_output("%s", command), *theirs = shell_output("%s", other);
    g_assert_cmpstr(ours, ==, theirs);
}

static void test_nothing_is_lost(void)
{
    make_report("deep", 0.8);
    assert_same_output("$RANKLE show - --format json <large.json", "jq . large.json");
    const char *frames = "jq '[.stacks[].frames[]] | length' large.json";
    assert_same_output("$RANKLE show large.json --format dot | grep -c -- '->'", frames);
    assert_same_output("$RANKLE show large.json --all-frames | grep -c stage_", frames);
    shell_ok("$RANKLE show large.json --format html -o page.html");
    assert_same_output("grep -c 'class=\"function\"' page.html", frames);
    assert_same_output("grep -c '<details' page.html", "grep -c '</details>' page.html");

    make_report("findings", 0.4);
    assert_same_output("$RANKLE show large.json --format sarif | jq '[.runs[0].results[].stacks[0]"
                       ".frames[].location.physicalLocation.region.startLine]'",
                       "jq '[.findings[].frames | reverse[].line]' large.json");
    g_autoptr(Output) full = shell("$RANKLE show large.json --format sarif >/dev/full");
    g_assert_cmpint(full->status, ==, 2);
    assert_contains(full->err, "No space left on device");
}

static void test_culprit_is_not_folded_away(void)
{
    make_report("wide", 0.5);
    g_autofree char *page = shell_output(
        "jq '.verdict = {kind: \"stall\", certainty: \"likely\", summary: \"x\", culprits: "
        "[{ranks: \"444\"}]}' large.json | $RANKLE show - --format html | "
        "sed -n '/<h2>Stacks/,/class=\"more\"/p'");
    assert_matches(page, "\" open><summary>\n<span class=\"ranks blamed\"[^>]*>rank 444<");
    assert_matches(page, "<details class=\"more\"><summary>[0-9]+ more branches</summary>\n\\z");
}

// The escapes fall on every position around the end of a piece, and one text outgrows a piece.
static void test_pieces_end_anywhere(void)
{
    g_autoptr(GString) text = g_string_new("{\"later\": [");
    for (size_t i = 0; i < 60000; i++) {
        g_string_append(text, "\"\\ud83d\\ude00\\\\ud800\xc3\xa9\",");
    }
    g_autofree char *long_text = g_strnfill(300000, 'x');
    g_string_append_printf(text, "\"%s\", [[], {}], -9007199254740991, 0.5, null], " HEAD "}",
                           long_text);
    g_assert_true(g_file_set_contents("odd.json", text->str, -1, NULL));
    assert_same_output("$RANKLE show odd.json --format json | jq -c . | cksum",
                       "jq -c . odd.json | cksum");
}

static void test_errors_keep_their_place(void)
{
    static const char *const cases[][2] = {
        {"", "(line 1: premature EOF)"},
        {"12", "(line 1: '{' expected)"},
        {"{\n\"a\": [1,\n2 3]}", "(line 3: "},
        {"{" HEAD "}\n\n{}", "(line 3: trailing garbage)"},
        {"{" HEAD "}\n\"cut", "(line 2: trailing garbage)"},
        {"{\n\"a\": \"\\ud800\\\\q\"}", "(line 2: invalid Unicode '\\ud800')"},
        {"{\"a\": \"\\udc00\"}", "(line 1: a string is not valid UTF-8)"},
        {"{\"\xff\": 1}", "(line 1: a string is not valid UTF-8)"},
        {"{\"a\": \"\\u0000\"}", "(line 1: \\u0000 is not allowed)"},
        {"{\"a\": 9223372036854775808}", "(line 1: a number is too large)"},
        {"[{" HEAD "}]", "lacks \"format\""},
        {"{" HEAD ", \"stacks\": {}}", "\"stacks\" is not a list"},
        {"{\"stacks\": [{\"ranks\": \"0\"}, {\"ranks\": \"1\", \"frames\": [{\"line\": \"x\"}]}, "
         "3], " HEAD "}",
         "stacks[1]: frames[0]: \"line\" is not a count"},
        {"{\"stacks\": [3], \"format\": \"rankle-report\", \"version\": 2}", "use a newer Rankle"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_true(g_file_set_contents("bad.json", cases[i][0], -1, NULL));
        g_autoptr(Output) shown = shell("$RANKLE show bad.json --format json");
        g_assert_cmpint(shown->status, ==, 2);
        g_assert_cmpstr(shown->out, ==, "");
        assert_contains(shown->err, cases[i][1]);
    }
    make_report("wide", 0.3);
    g_autoptr(Output) late = shell("sed '250s/:/;/' large.json | $RANKLE show -");
    assert_matches(late->err, "is not a JSON report \\(line 250: .*--format json` saves one");
    g_autoptr(Output) deep = shell("yes [ | $RANKLE show -");
    assert_contains(deep->err, "(line 2049: it is nested too deeply)");
}

// As for jq and Python, the last one counts.
static void test_key_given_twice(void)
{
    shell_ok("echo '%s' >twice.json",
             "{\"stacks\": [{\"ranks\": \"0\"}, 3], \"notes\": [{\"ranks\": \"0\", \"text\": "
             "\"old\"}], \"stacks\": [{\"ranks\": \"1\"}], \"notes\": [], " HEAD "}");
    assert_same_output("$RANKLE show twice.json", "jq . twice.json | $RANKLE show -");
    assert_same_output("$RANKLE show twice.json --format json | jq .", "jq . twice.json");
}

static void test_python_frame_without_file(void)
{
    g_autofree char *text = shell_output(
        "echo '{" HEAD ", \"stacks\": [{\"ranks\": \"0\", \"frames\": [{\"function\": \"train\", "
        "\"language\": \"python\"}]}]}' | $RANKLE show -");
    assert_contains(text, "└─ train");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/large-reports/nothing-is-lost", test_nothing_is_lost);
    g_test_add_func("/large-reports/culprit-is-not-folded-away", test_culprit_is_not_folded_away);
    g_test_add_func("/large-reports/pieces-end-anywhere", test_pieces_end_anywhere);
    g_test_add_func("/large-reports/errors-keep-their-place", test_errors_keep_their_place);
    g_test_add_func("/large-reports/key-given-twice", test_key_given_twice);
    g_test_add_func("/large-reports/python-frame-without-file", test_python_frame_without_file);
    return suite_run();
}
