// A comparison covers all of the data and ranks that were asked for, or says what it has left out.
#include "support/python.h"
#include "support/steer.h"

#define COMPARE "\"$RANKLE\" compare "
#define MPIRUN "mpirun.openmpi -n"
#define BUILD_MPI "mpicc.openmpi -g -DWITH_MPI \"$FIXTURES/heat.c\" -o mpi"

typedef const char *const Row[2];

static Job *start_both(const char *options, const char *source)
{
    Job *session = steer_start("%s -ex 'launch $a ./members other'", options);
    job_await_output(session, "\n", 1);
    assert_steer(session, "At the start", "launch $b ./members");
    for (const char *app = "ab"; *app; app++) {
        g_free(steer(session, "focus $%c", *app));
        g_free(steer(session, "break %s", place(source, "values")));
        assert_steer(session, "at: values", "continue");
    }
    return session;
}

static void assert_differences(Job *session, const Row *rows, size_t n_rows)
{
    for (size_t i = 0; i < n_rows; i++) {
        g_autofree char *reply = steer(session, "compare $a::%1$s == $b::%1$s", rows[i][0]);
        assert_contains(reply, "Different: ");
        assert_matches(reply, rows[i][1]);
        assert_lacks(reply, "Left out");
        assert_steer(session, "^[^!]*Equal", "compare $b::%1$s == $b::%1$s", rows[i][0]);
    }
}

static void assert_incomplete(Job *session, const Row *rows, size_t n_rows)
{
    for (size_t i = 0; i < n_rows; i++) {
        g_autofree char *reply = steer(session, "compare $a::%1$s == $b::%1$s", rows[i][0]);
        assert_matches(reply, "^!.*Incomplete: .*\n.*Left out: rank 0: ");
        assert_matches(reply, rows[i][1]);
    }
}

// @data is the compiler's command, and the options of `rankle debug`.
static void test_cpp(gconstpointer data)
{
    static const Row differing[] = {
        {"bits[0]", "inner.tail is 1 in rank 0, against 0"},
        {"bits[1]", "\\.on is 1 "},
        {"bits[2]", "delta is -1 "},
        {"bits[3]", "mode is 3 "},
        {"bits[4]", "hidden is 64 "},
        {"bits[5]", "low is 8 "},
        {"bits[6]", "\\].tail is 576460752303423488 "},
        {"bits", "7 of 7 elements differ"},
        {"packed", "straddles is 4611686018427387904 "},
        {"inherited", "delta is 1 "},
        {"shadowed", "count is 1 "},
        {"word", "word.real is 2 in rank 0, against 1"},
        {"tagged[0]", "word.real is 2 "},
        {"tagged[1]", "Color.red is 1 "},
        {"tagged[2]", "name is \"(\\\\0){7}b\""},
        {"tagged[3]", "users.* is 1 "},
        {"tagged[4]", "pair.* is 1 "},
        {"buffer", "is \"a\\\\0c\" in rank 0, against \"a\\\\0b\""},
        {"large", "\\[1500000\\] of large is 1 "},
        {"binary", "is \"a\\\\0c\""},
        {"named", "named.name is \"v\""},
        {"grown", "grown.values is double\\[3\\] in rank 0, against double\\[2\\]"},
        {"mesh", "mesh.fields\\[1\\].values\\[1\\] is 5 in rank 0, against 4"},
        {"ragged", "ragged\\[2\\]\\[1\\] is 4 "},
        {"body", "body.radius is 1 "},
        {"some_body[0]", "radius is 1 "},
        {"row", "row\\[0\\] is 1 "},
    };
    static const Row incomplete[] = {
        {"many", "many\\[256\\] is not compared: at most 256"},
        {"indexed", "indexed.index is not compared: .*std::map"},
        {"table", "table is not compared: .*std::map"},
        {"wide", "wide.sum is not compared: .*__int128"},
        {"message", "message.data is not compared"},
    };
    const char *const *tools = data;
    shell_ok("%s -g \"$FIXTURES/members.cpp\" -o members", tools[0]);
    g_autoptr(Job) session = start_both(tools[1], "members.cpp");
    assert_differences(session, differing, G_N_ELEMENTS(differing));
    assert_incomplete(session, incomplete, G_N_ELEMENTS(incomplete));
    assert_steer(session, "^[^!]*Equal", "compare $a::equal_bits == $b::equal_bits");
    assert_steer(session, "^[^!]*Equal", "compare $a::(char *)buffer == $b::(char *)buffer");
    assert_steer(session, "^[^!]*Equal.*\n.*Note: the field .reference of pointers",
                 "compare $a::pointers == $b::pointers");
    assert_steer(session, "Different: renumbered.id .*\n.*Left out.*renumbered.index",
                 "compare $a::renumbered == $b::renumbered");
    assert_steer(session, "Different", "compare $a::1e300 == $b::(float)(1.0 / 0)");
    g_assert_cmpint(job_finish(session), ==, 2);
}

static void test_fortran(void)
{
    static const Row differing[] = {
        {"one", "one%values\\(2,1\\) is 1 in rank 0, against 0"},
        {"sometimes", "sometimes%values is real.*\\(1,1\\) in rank 0, against empty"},
        {"fields", "fields\\(1,2\\)%values\\(2,1\\) is 1 "},
        {"box", "box%scalar is [01] "},
        {"chain(1)", "%next%next%id is [34] "},
        {"word", "is \"a\\\\0c\""},
    };
    static const Row incomplete[] = {
        {"named", "named%label is not compared"},
        {"polymorphic", "polymorphic%held is not compared"},
    };
    shell_ok("gfortran -g \"$FIXTURES/members.f90\" -o members");
    g_autoptr(Job) session = start_both("", "members.f90");
    assert_differences(session, differing, G_N_ELEMENTS(differing));
    assert_incomplete(session, incomplete, G_N_ELEMENTS(incomplete));
    assert_steer(session, "^[^!]*Equal.*\n.*Note: the field %view",
                 "compare $a::viewing == $b::viewing");
    assert_steer(session, "^[^!]*Equal", "compare $a::empty == $b::empty");
    assert_steer(session, "^[^!]*Equal", "compare $a::ring == $b::ring");
}

static char *compare(int status, const char *arguments)
{
    g_autoptr(Output) output = shell(COMPARE "--format json -o report.json %s", arguments);
    if (output->status != status) {
        g_error("status %d and not %d from compare %s:\n%s", output->status, status, arguments,
                output->err);
    }
    return shell_output("\"$RANKLE\" show report.json | tr '\\n' ' '");
}

#define VERDICT "[.verdict.kind, .verdict.certainty, .difference, (.unreached[] | .cause, .ranks)]"

static void test_c_records(void)
{
    shell_ok("printf '%%s\\n' 'struct { int n; unsigned a : 3, b : 3; union { int i; } u; } s;' "
             "'void visit(int unused) { __asm__ volatile(\"\"); }' "
             "'int main(int argc, char **argv) { int gone = argc * 77; s.b = argc; visit(1);' "
             "'visit(0); return 0; }' >c.c && cc -g c.c -o c && cc -g -O2 -fno-inline "
             "-fno-var-tracking-assignments c.c -o optimised");
    g_autofree char *differs = compare(1, "--at visit --value s --against ./c -- ./c other");
    assert_contains(differs, "s.b is 2 in rank 0, against 1");
    g_autofree char *text =
        compare(2, "--at c.c:4 --value gone --value s.n --against ./c -- ./optimised");
    assert_matches(text, "^Incomplete: .* Left out: rank 0: gone is not compared: it is optimised");
    assert_jq("report.json", VERDICT, "[\"incomplete\",\"unknown\",null,\"not-compared\",\"0\"]");
    g_free(compare(1, "--at c.c:4 --value gone --value s --against './c other' -- ./optimised"));
}

static void test_extra_ranks(void)
{
    shell_ok(BUILD_MPI);
    const char *step = place("heat.c", "step");
    g_autofree char *arguments = g_strdup_printf(
        "--at %s --value step --against '" MPIRUN " 3 ./mpi' -- " MPIRUN " 2 ./mpi", step);
    g_autofree char *text = compare(2, arguments);
    assert_contains(text, "Left out: rank 2: in $against but not in the other run");
    assert_lacks(text, "wrote the same"); // MPI's own files are no clash.
    assert_jq("report.json", VERDICT, "[\"incomplete\",\"unknown\",null,\"extra-ranks\",\"2\"]");
}

static void test_rank_without_the_place(void)
{
    shell_ok("cc -g \"$FIXTURES/heat.c\" -o serial && cc \"$FIXTURES/heat.c\" -o bare");
    g_autofree char *arguments =
        g_strdup_printf("--at %1$s --value step --against '%2$s' -- %2$s", place("heat.c", "step"),
                        MPIRUN " 1 ./serial : -n 1 ./bare");
    g_autofree char *text = compare(2, arguments);
    assert_contains(text, "Left out: rank 1: in $run, no code was found for heat.c");
}

static void test_extra_ranks_at_prompt(void)
{
    shell_ok(BUILD_MPI);
    const char *step = place("heat.c", "step");
    g_autoptr(Job) session = steer_start("-ex 'launch $a " MPIRUN " 3 ./mpi'");
    job_await_output(session, "\n", 1);
    g_free(steer(session, "launch $b " MPIRUN " 2 ./mpi"));
    assert_steer(session, "^!.*Incomplete.*\n.*Left out: rank 2: in \\$a",
                 "compare $a::size == $b::size");
    assert_steer(session, "^[^!]*Equal: 3", "compare $a::size == $b{0}::size");
    assert_reply(session, "", "build $s");
    assert_reply(session, "", "assert $a::step@%1$s == $b::step@%1$s", step);
    assert_reply(session, "", "end");
    assert_steer(session, "^!.*Incomplete.*12 visits.*\n.*Left out: rank 2", "start $s");
    g_assert_cmpint(job_finish(session), ==, 2);
}

static void test_later_runs(void)
{
    shell_ok("cc -g \"$FIXTURES/heat.c\" -o serial");
    g_autofree char *text =
        compare(2, "--at relax --value n --against ./serial -- sh -c './serial; ./serial short'");
    assert_contains(text, "the launch line of $run goes on to another run");
    assert_jq("report.json", VERDICT, "[\"incomplete\",\"unknown\",null,\"later-runs\",\"0\"]");
    g_free(compare(0, "--at relax --value n --against ./serial -- sh -c './serial; touch last'"));
    shell_ok("test -e last");
}

static void test_same_file(void)
{
    shell_ok(
        "gfortran -g \"$FIXTURES/writes.f90\" -o writes && echo 1 >input && echo 0 >history && "
        "mkdir new old && cp input new && cp input old && printf '%%s\\n' '#!/bin/sh' "
        "'echo >part.$$; mv part.$$ moved; echo >log; exec ./writes' >job && chmod +x job");
    const char *end = place("writes.f90", "end");
    g_autoptr(Output) shared = shell(COMPARE "--at %s --value n --against ./job -- ./job", end);
    g_assert_cmpint(shared->status, ==, 0);
    assert_lacks(shared->out, "both runs wrote");
    shell_ok("test $(wc -l <history) = 2 -a -s log -a -s moved -a ! -e rankle-against");

    g_autoptr(Output) apart = shell(
        COMPARE "--at %s --value n --workdir new --against-workdir old --against ./writes -- "
                "./writes && test -s new/history -a -s old/history && ! ls -A | grep '^.rankle'",
        end);
    g_assert_cmpint(apart->status, ==, 0);
    assert_lacks(apart->out, "wrote the same");

    g_autoptr(Output) refusal =
        shell(COMPARE "--at %s --value n -o input --against 'sh job input' -- ./writes", end);
    assert_contains(refusal->err, "-o would overwrite input");
}

// Each run reads old files, changes them, and reads back what it has written.
static void test_files_kept_apart(void)
{
    shell_ok("cc -g \"$FIXTURES/heat.c\" -o heat && cp \"$FIXTURES/same_files.sh\" job && "
             "mkdir out .cache rankle-against && ln -s out link && "
             "for name in first second log gone; do echo old >out/$name; done");
    g_autofree char *text =
        compare(0, "--at relax --value n --against 'sh job against' -- sh job run");
    assert_matches(text,
                   "both runs wrote out/first, out/log, out/new and 1 more, each in a copy of "
                   "its own; .* \\S*/rankle-against-2");
    assert_matches(text, "both runs wrote the same file, \\S*/.cache/shared, so");
    g_autofree char *files = shell_output(
        "ls -A | grep '^\\.rankle'; grep -r . out rankle-against* *.seen | LC_ALL=C sort | xargs");
    g_assert_cmpstr(g_strchomp(files), ==,
                    "against.seen:old old old against against old against "
                    "out/against:against out/first:run out/log:old out/log:run out/new:run "
                    "out/run:run out/second:run rankle-against-2/out/first:against "
                    "rankle-against-2/out/log:against rankle-against-2/out/log:old "
                    "rankle-against-2/out/new:against rankle-against-2/out/second:against "
                    "run.seen:old old old run run old run");
}

static void test_files_of_a_killed_comparison(void)
{
    shell_ok("cc -g \"$FIXTURES/heat.c\" -o heat");
    // The second launch line waits, so the comparison cannot end by itself.
    g_autoptr(Job) killed = job_start(
        "exec " COMPARE "--at relax --value n --against \"sh -c 'echo against >out; : >ready; "
        "until test -d enough; do sleep .02; done'\" -- sh -c 'echo run >out; exec ./heat'");
    shell_ok("until test -e ready; do sleep .02; done; kill -9 %d; mkdir enough", killed->pid);
    job_finish(killed);
    g_autofree char *text = compare(0, "--at relax --value n --against ./heat -- ./heat");
    assert_contains(text, "an earlier comparison was killed");
    shell_ok(
        "grep -x run out && grep -x against rankle-killed/out && ! ls -A | grep rankle-compare");
}

// gcc keeps the sum in a register until the loop has ended.
static void test_moved_store(void)
{
    static const char doubt[] = ".verdict | [.certainty, (.summary | test(\"optimised\"))]";
    shell_ok("printf '%%s\\n' 'double sum, v[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};' "
             "'volatile int n = 9, seen;' 'int main(void) {' 'for (int i = 0; i < n; i++) {' "
             "'sum += v[i];' 'seen = i;' '}}' >sum.c && cc -g sum.c -o plain && "
             "cc -g -O2 sum.c -o fast");
    g_free(compare(1, "--at sum.c:6 --value sum --against ./plain -- ./fast"));
    assert_jq("report.json", doubt, "[\"likely\",true]");
    g_free(compare(1, "--at sum.c:6 --value sum --against-value 0 --against ./plain -- ./plain"));
    assert_jq("report.json", doubt, "[\"proven\",false]");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    g_test_add_data_func("/members/gcc", (const char *[]){"g++", ""}, test_cpp);
    g_test_add_func("/members/fortran", test_fortran);
    g_test_add_func("/members/c", test_c_records);
    g_test_add_func("/extra-ranks", test_extra_ranks);
    g_test_add_func("/rank-without-the-place", test_rank_without_the_place);
    g_test_add_func("/later-runs", test_later_runs);
    g_test_add_func("/same-file", test_same_file);
    g_test_add_func("/files-kept-apart", test_files_kept_apart);
    g_test_add_func("/moved-store", test_moved_store);
    const char *clang[] = {"clang++", ""};
    const char *newest[] = {"g++", "--debugger " TOOLS "/gdb/bin/gdb"};
    if (g_test_slow()) {
        g_test_add_func("/files-of-a-killed-comparison", test_files_of_a_killed_comparison);
        g_test_add_func("/extra-ranks-at-prompt", test_extra_ranks_at_prompt);
        g_test_add_data_func("/members/clang", clang, test_cpp);
        g_test_add_data_func("/members/newest-gdb", newest, test_cpp);
    }
    return suite_run();
}
