/* What `rankle stacks` and `rankle show` print, in every format, for real processes. */
#include "front_end/render/screen.h"
#include "support/look.h"
#include "support/survey.h"

#include <string.h>

// Runs the command on a terminal of the given width.
#define ON_TERMINAL(columns, command)                                                              \
    "TERM=xterm script -qec 'stty -onlcr cols " #columns " rows 50; " command "' /dev/null"

#define DRAWN_LABELS "dot -Tjson | jq -r '.objects[]._ldraw_[] | .text // empty'"

// Starts three ranks of @program that wait for the end of stdin.
static Job *start_ranks(const char *program, unsigned announcements)
{
    return parked(job_start("for r in 0 1 2; do RANK=$r WORLD_SIZE=3 %s <&0 & done; wait", program),
                  3 * announcements);
}

static Job *start_shapes(void)
{
    shell_ok("[ -e shapes ] || g++ -g -O0 -pthread -o shapes $FIXTURES/shapes.cpp");
    return start_ranks("./shapes", 2);
}

// Returns a job whose rank 2 hangs in a receive and the others in a reduction.
static Job *start_mpi_hang(const char *mpi)
{
    shell_ok("mpicc.%s -g -O0 -o roles $FIXTURES/roles.c", mpi);
    Job *job =
        survey_start(4, "exec mpirun.%s -n 4 ./roles allreduce allreduce recv allreduce", mpi);
    survey_until(job, "", SURVEY_CALLS, "0-1,3 MPI_Allreduce, 2 MPI_Recv");
    return job;
}

// Leaves the report on such a job as hang.json, for the tests that need no running one.
static void save_mpi_hang(void)
{
    if (!g_file_test("hang.json", G_FILE_TEST_EXISTS)) {
        job_free(start_mpi_hang("openmpi"));
        shell_ok("mv report.json hang.json");
    }
}

static void test_tree_of_cxx(void)
{
    g_autoptr(Job) job = start_shapes();
    g_autofree char *text = survey(job, "");
    assert_matches(text, "^├─ main  shapes.cpp:45  3  \\[0-2\\]\n"
                         "│  └─ mesh::Solver<…>::sweep<…>  shapes.cpp:28\n"
                         "│     └─ main::\\{lambda\\}::operator\\(\\)  shapes.cpp:45\n"
                         "│        └─ mesh::refine  shapes.cpp:17  ×40-42\n"
                         "│           └─ mesh::refine  shapes.cpp:20\n"
                         "│              └─ getchar\n"
                         "└─ other threads        3  \\[0-2\\]\n"
                         "   └─ write_checkpoints  shapes.cpp:36\n"
                         "      └─ pause$");

    g_autofree char *all = survey(job, "--all-frames --ranks 2");
    assert_contains(all, "─ _start");
    assert_contains(all, "mesh::Solver<std::map<std::__cxx11::basic_string<char");
    g_auto(GStrv) parts = g_strsplit(all, "mesh::(anonymous namespace)::refine  shapes.cpp:17", -1);
    g_assert_cmpuint(g_strv_length(parts) - 1, ==, 42);
    release(job);
}

static void test_tree_of_fortran(void)
{
    shell_ok(
        "gcc -g -c $FIXTURES/park.c && gfortran -g -o modules $FIXTURES/chain_modules.f90 park.o");
    g_autoptr(Job) job = start_ranks("./modules", 1);
    g_autofree char *text = survey(job, "");
    assert_matches(text, "^└─ diffuse  chain_modules.f90:35  3  \\[0-2\\]\n"
                         "   └─ heat::relax  chain_modules.f90:7\n"
                         "      └─ heat::sweep  chain_modules.f90:12\n"
                         "         └─ wait_here  chain_modules.f90:27$");
    release(job);
}

static void test_tree_of_mpi(gconstpointer mpi)
{
    g_autoptr(Job) job = start_mpi_hang(mpi);
    g_autofree char *text = survey(job, "");
    assert_matches(text, "^4 ranks on \\S+ \\((Open MPI|MPICH)\\)\n"
                         "└─ main  roles.c:\\d+ +4  \\[0-3\\]\n"
                         "   ├─ play_recv  roles.c:\\d+ +1  \\[2\\]\n"
                         "   │  │  MPI_Recv\\(&value, .*\\);\n"
                         "   │  └─ MPI_Recv\n"
                         "   └─ play_allreduce  roles.c:\\d+ +3  \\[0-1,3\\]\n"
                         "      │  MPI_Allreduce\\(&rank, .*\\);\n"
                         "      └─ MPI_Allreduce\n\n");
    g_autofree char *threads =
        jq("report.json", "[.stacks[] | select(.thread != \"main\").threads] "
                          "| \"\\n\\(add) idle library threads hidden\"");
    assert_contains(text, threads);
    g_autofree char *all = survey(job, "--all-frames");
    assert_matches(all, "─ (other threads|thread )");
    assert_lacks(all, "hidden");

    for (const char *const *format = (const char *[]){"text", "dot", "folded", NULL}; *format;
         format++) {
        shell_ok("f=%s; diff <($RANKLE stacks --format $f %d) <($RANKLE show --format $f "
                 "report.json) >&2",
                 *format, job->pid);
    }
}

static void test_colour(void)
{
    save_mpi_hang();
    g_autofree char *piped = shell_output("COLUMNS=200 $RANKLE show hang.json");
    assert_lacks(piped, "\033");
    g_autofree char *coloured = shell_output(ON_TERMINAL(200, "$RANKLE show hang.json"));
    assert_contains(coloured, "\033[1;31mplay_recv\033[0m");
    assert_contains(coloured, "\033[0mplay_allreduce\033[");
    g_autoptr(GRegex) colours = g_regex_new("\033\\[[0-9;]*m", 0, 0, NULL);
    g_autofree char *stripped = g_regex_replace(colours, coloured, -1, 0, "", 0, NULL);
    g_assert_cmpstr(stripped, ==, piped);

    static const char *const plain[] = {
        ON_TERMINAL(200, "NO_COLOR=1 $RANKLE show hang.json"),
        ON_TERMINAL(200, "TERM=dumb $RANKLE show hang.json"),
        ON_TERMINAL(40, "$RANKLE show hang.json -o saved; cat saved"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        g_autofree char *text = shell_output("%s", plain[i]);
        g_assert_cmpstr(text, ==, piped);
    }
}

static size_t widest_row(const char *text)
{
    g_auto(GStrv) rows = g_strsplit(text, "\n", -1);
    size_t widest = 0;
    for (char **row = rows; *row; row++) {
        widest = MAX(widest, rk_screen_measure(*row));
    }
    return widest;
}

static void test_width(void)
{
    save_mpi_hang();
    g_autofree char *unbounded = shell_output("$RANKLE show hang.json");
    g_assert_cmpuint(widest_row(unbounded), >, 100);
    assert_lacks(unbounded, "…");
    g_autofree char *narrow = shell_output(ON_TERMINAL(50, "NO_COLOR=1 $RANKLE show hang.json"));
    g_assert_cmpuint(widest_row(narrow), ==, 50);
    assert_matches(narrow, "─ play_allreduce  roles.c:\\d+  3  \\[0-1,3\\]$");
    g_autofree char *by_variable = shell_output("COLUMNS=50 $RANKLE show hang.json");
    g_assert_cmpstr(by_variable, ==, narrow);
}

static void test_json(void)
{
    save_mpi_hang();
    assert_jq("hang.json", "[.format, .version, .outcome, .size, .hosts[], .findings, .unreached]",
              "[\"rankle-report\",1,\"running\",4,\"0-3\",[],[]]");
    assert_jq("hang.json",
              ".verdict.culprits[] | [.ranks, .function, .file == env.FIXTURES + \"/roles.c\"]",
              "[\"2\",\"play_recv\",true]");
    // Outermost first, and nothing is hidden.
    assert_jq_matches("hang.json",
                      ".stacks[] | select(.ranks == \"2\" and .thread == \"main\") "
                      "| [.frames[] | .function] | join(\" \")",
                      "^_start .* main play_recv P?MPI_Recv \\w+");
    assert_jq(
        "hang.json",
        "[.stacks[].frames[] | select(.function == \"main\") | [.module, .language]] | unique",
        "[[\"roles\",\"c\"]]");
    assert_jq("hang.json", "[.. | nulls] | length", "0");
}

static void test_dot(void)
{
    save_mpi_hang();
    g_autoptr(Output) drawn = shell("$RANKLE show hang.json --format dot | dot -Tsvg");
    g_assert_cmpint(drawn->status, ==, 0);
    g_assert_cmpstr(drawn->err, ==, "");
    assert_contains(drawn->out, ">MPI_Allreduce</text>");
    shell_ok("$RANKLE show hang.json --format dot | dot -Tjson >graph.json");
    assert_jq_matches("graph.json",
                      ".objects as $nodes | [.edges[] | .label + \" \" + $nodes[.head].label] | "
                      "sort | join(\" \")",
                      "^1:\\[2\\] MPI_Recv 1:\\[2\\] play_recv@roles.c:\\d+ "
                      "3:\\[0-1,3\\] MPI_Allreduce 3:\\[0-1,3\\] play_allreduce@roles.c:\\d+ "
                      "4:\\[0-3\\] main@roles.c:\\d+$");

    g_autoptr(Job) job = start_shapes();
    g_autofree char *labels =
        shell_output("$RANKLE stacks %d --format dot | " DRAWN_LABELS, job->pid);
    assert_matches(labels,
                   "^mesh::Solver<…>::sweep<…>@shapes.cpp:28\nmain::\\{lambda\\}::operator\\(\\)@");
}

static void test_folded(void)
{
    save_mpi_hang();
    g_autofree char *folded = shell_output("$RANKLE show hang.json --format folded");
    g_assert_cmpstr(folded, ==, "main;play_allreduce;MPI_Allreduce 3\nmain;play_recv;MPI_Recv 1\n");
    g_autofree char *counted = shell_output("$RANKLE show hang.json --format folded --all-frames | "
                                            "awk '{n += $NF} END {printf \"%%d\", n}'");
    assert_jq("hang.json", "[.stacks[].threads] | add", counted);
}

static void test_show_reads(void)
{
    save_mpi_hang();
    g_autofree char *expected = shell_output("$RANKLE show hang.json");
    static const char *const commands[] = {
        "$RANKLE show - <hang.json",
        "mkdir -p run && cp hang.json run/report.json && $RANKLE show run",
        "(printf '\\xef\\xbb\\xbf'; sed 's/$/\\r/' hang.json) | $RANKLE show -",
        // Variables are shown in the order of their keys, so those are not sorted.
        "jq -cS '.later = 1 | .stacks[].frames[].later = {} | .verdict.later = []' hang.json | "
        "jq --slurpfile saved hang.json '.variables = $saved[0].variables' | $RANKLE show -",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *text = shell_output("%s", commands[i]);
        g_assert_cmpstr(text, ==, expected);
    }
    shell_ok("$RANKLE show hang.json --format json | cmp - hang.json");
}

static void test_refusals(void)
{
    save_mpi_hang();
    static const char *const cases[][2] = {
        {"$RANKLE show", "name one report"},
        {"$RANKLE show absent.json", "absent.json"},
        {"$RANKLE show hang.json | $RANKLE show -", "is not a JSON report"},
        {"head -c 900 hang.json | $RANKLE show -", "is not a JSON report (line "},
        {"echo '{}' | $RANKLE show -", "lacks \"format\""},
        {"jq '.version = 2' hang.json | $RANKLE show -", "use a newer Rankle"},
        {"jq '.stacks[0].ranks = \"x\"' hang.json | $RANKLE show -", "ranks"},
        {"$RANKLE show hang.json --format yaml", "folded"},
        {"$RANKLE show hang.json -o absent/out", "cannot write absent/out"},
        {"$RANKLE show hang.json >/dev/full", "cannot write"},
        {"$RANKLE stacks hang.json", "rankle show"},
        {"$RANKLE stacks --samples 0 $$", "--samples"},
        {"$RANKLE stacks --interval soon $$", "--interval"},
        {"$RANKLE stacks --ranks 3-1 $$", "--ranks"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Output) output = shell("%s", cases[i][0]);
        assert_contains(output->err, cases[i][1]);
        g_assert_cmpint(output->status, ==, 2);
        g_assert_cmpstr(output->out, ==, "");
    }
}

static void assert_cannot_steer_terminal(const char *text)
{
    g_assert_true(g_utf8_validate(text, -1, NULL));
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c != '\n' && c != '\t' &&
            (g_unichar_iscntrl(c) || g_unichar_type(c) == G_UNICODE_FORMAT)) {
            g_error("U+%04X in:\n%s", c, text);
        }
    }
}

static void assert_no_format_steers_terminal(const char *command)
{
    static const char *const options[] = {"text", "text --all-frames", "json", "dot", "folded",
                                          "html"};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autofree char *text = shell_output("$RANKLE %s --format %s", command, options[i]);
        assert_cannot_steer_terminal(text);
    }
}

static void test_hostile_process(void)
{
    build_once("hostile_names");
    shell_ok("cp hostile_names $'\\e[31m\"{a|b}<c>&lt;\\\\\\xe2\\x80\\xae\\xc2\\x9b.hostile'");
    g_autoptr(Job) job = start_ranks("./*.hostile", 1);
    g_autofree char *command = g_strdup_printf("stacks %d", job->pid);
    assert_no_format_steers_terminal(command);
    g_autofree char *text = survey(job, "");
    assert_matches(
        text,
        "─ main  \\Q\\x1b]0;file\\x07\"]; injected -> file [\\x0a.c:\\E.*\n.*─ pthread_join$");

    // Graphviz draws the root, the thread's heading, five frames and a wait, each name as one text.
    g_autofree char *labels = shell_output("$RANKLE %s --format dot | " DRAWN_LABELS, command);
    g_auto(GStrv) rows = g_strsplit(g_strchomp(labels), "\n", -1);
    g_assert_cmpuint(g_strv_length(rows), ==, 8);
    assert_matches(labels, "^\\Qmain@\\x1b]0;file\\x07\"]; injected -> file [\\x0a.c:\\E\\d+$");
    g_autofree char *folded = survey(job, "--format folded");
    assert_matches(folded,
                   "\\A\\[thread [^;\n]+\\];park_in_thread;park;read 3\nmain;pthread_join 3\n\\z");
    release(job);
}

static void test_hostile_report(void)
{
    save_mpi_hang();
    shell_ok(
        "jq '\"\\u001b[2J\\u009b\\u007f\\u202e\\r\\\"]; x -> y [{a|b}<c>&lt;\\\\\" as $evil "
        "| .notes = [{ranks: \"1\", text: \"\"}] | .unreached = [{ranks: \"1\", reason: \"\"}] "
        "| .stacks[0].note = \"\" | .hosts = {($evil): \"0-3\"} "
        "| walk(if type == \"object\" then with_entries(if (.value | type) == \"string\" and "
        "(.key | IN(\"format\", \"ranks\", \"address\", $evil) | not) "
        "then .value += $evil else . end) else . end)' hang.json >hostile.json");
    assert_no_format_steers_terminal("show hostile.json");
    g_autofree char *labels =
        shell_output("$RANKLE show hostile.json --format dot | " DRAWN_LABELS);
    assert_matches(labels, "@roles.c\\S+\\Q\"]; x -> y [{a|b}<c>&lt;\\:\\E\\d+$");

    g_autofree char *page = shell_output("$RANKLE show hostile.json --format html");
    assert_contains(page, "&lt;c&gt;&amp;lt;");
    assert_lacks(page, "<c>");

    g_autoptr(Output) refusal = shell("printf '\\e[2J' >$'\\e[2J'; $RANKLE show $'\\e[2J'");
    assert_contains(refusal->err, "\\x1b[2J is not a JSON report");
    assert_cannot_steer_terminal(refusal->err);
}

// Each rank of a ring waits for the next, and the last ones find no room in the graph.
static void test_page(void)
{
    g_autofree char *page = shell_output(
        "jq -n '{format: \"rankle-report\", version: 1, size: 20, verdict: {kind: \"deadlock\", "
        "certainty: \"proven\", "
        "summary: \"A ring.\", culprits: [{ranks: \"19\"}]}, "
        "waits: [range(20) | {ranks: \"\\(.)\", for: \"\\((. + 1) %% 20)\", call: \"MPI_Recv\"}], "
        "stacks: [{ranks: \"0-18\", frames: [{function: \"main\"}, {function: \"f\", source: "
        "\"a<b\"}]}, "
        "{ranks: \"19\", frames: [{function: \"main\"}, {function: \"g\"}]}]}' >ring.json && "
        "\"$RANKLE\" show ring.json --format html | tr -d '\\n'");
    assert_contains(page, "<h1>Deadlock (proven): ");
    assert_matches(page,
                   "(class=\"arrow\".*?){11}.*<g class=\"box "
                   "blamed\"[^t]*transform[^>]*><rect[^>]*><text[^>]*>rank 19<.*8 more ranks wait");
    assert_matches(page, "ranks 0-19</span>.*>main<.*<details.*blamed[^>]*>rank "
                         "19</span>.*>g<.*<code>a&lt;b</code>");
    g_assert_false(g_regex_match_simple("<script|src=|href=|@import", page, 0, 0));
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_func("/tree/c++", test_tree_of_cxx);
    g_test_add_func("/tree/fortran", test_tree_of_fortran);
    survey_add_test_per_mpi("/tree/mpi", test_tree_of_mpi);
    g_test_add_func("/formats/colour", test_colour);
    g_test_add_func("/formats/width", test_width);
    g_test_add_func("/formats/json", test_json);
    g_test_add_func("/formats/dot", test_dot);
    g_test_add_func("/formats/folded", test_folded);
    g_test_add_func("/show/reads", test_show_reads);
    g_test_add_func("/show/refusals", test_refusals);
    g_test_add_func("/injection/process", test_hostile_process);
    g_test_add_func("/injection/report", test_hostile_report);
    g_test_add_func("/page", test_page);
    return suite_run();
}
