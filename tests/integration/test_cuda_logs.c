/* `rankle show` on logs of compute-sanitizer in each form that is known. None is a recording. */
#include "support/check.h"
#include "support/python.h"

#include <string.h>

#define SHOW(log) "\"$RANKLE\" show " log " --format json -o shown.json"
#define PLACE                                                                                      \
    "def place: .place | \"\\(.function // \"-\") \\(if .line then \"\\(.file | "                  \
    "sub(\".*/\"; \"\")):\\(.line)\" else \"-\" end)\"; "
#define DIGEST                                                                                     \
    PLACE "(.findings[] | \"\\(.kind) \\(.count) \\([., .related[] | place] | join(\" / \"))\"), " \
          "\"noise \\(.noise[]?.noise)\", .unreached[]?.cause"

// In a case, "|" stands for the tool's prefix. A line with ">" is one of the expected digest, and
// one with "~" is a regular expression for the text. A log without a banner is given a summary.
static void check_case(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) log = g_string_new(NULL), expected = g_string_new(NULL);
    const char *regex = NULL;
    for (char **line = lines; *line; line++) {
        if (**line == '|') {
            g_string_append_printf(log, "=========%s\n", *line + 1);
        } else if (**line == '>') {
            g_string_append_printf(expected, "%s%s", expected->len ? "\n" : "", *line + 2);
        } else if (**line == '~') {
            regex = *line + 2;
        }
    }
    g_string_append(log, strstr(text, " SUMMARY: ") ? "" : "========= ERROR SUMMARY: 1 error\n");
    g_test_message("%s", lines[0]);
    g_assert_true(g_file_set_contents("rank0.log", log->str, -1, NULL));
    shell_ok(SHOW("rank0.log"));
    assert_jq("shown.json", DIGEST, expected->str);
    if (regex) {
        g_autofree char *shown = shell_output("\"$RANKLE\" show rank0.log");
        assert_matches(shown, regex);
    }
}

// The tool's offsets count from the program's start, also where that has a fixed address.
static void test_offsets(const void *flag)
{
    g_autofree char *text = shell_output(
        "printf 'int main(void)\\n{ return 0; }\\n' >m.c && gcc -g %s m.c -o m && "
        "address() { nm m | awk -v name=$1 '$3 == name { print \"0x\" $1 }'; } && "
        "start=$(readelf -lW m | awk '$1 == \"LOAD\" { print $3; exit }') && "
        "printf '| Program hit cudaErrorInvalidValue (error 1) due to \"invalid argument\" on CUDA "
        "API call to cudaFree.\\n|     Saved host backtrace up to driver entry point at error\\n"
        "|         Host Frame: [%%#x] in %%s\\n> failed-call 1 main m.c:2\\n' "
        "$(($(address main) + 2 - start)) \"$PWD/m\"",
        (const char *)flag);
    check_case(text);
}

static void test_cases(gconstpointer name)
{
    g_autofree char *file = shell_output("cat \"$FIXTURES/cuda_logs/%s.txt\"", (const char *)name);
    g_auto(GStrv) cases = g_strsplit(file, "\n\n", -1);
    g_assert_cmpuint(g_strv_length(cases), >, 1);
    for (char **text = cases; *text; text++) {
        check_case(*text);
    }
}

static void test_kinds(void)
{
    static const char *const kinds[][2] = {
        {"Invalid __shared__ ? of size 64 bytes", "invalid-access"},
        {"Invalid __global__ system-scoped atomic of size 4 bytes", "invalid-write"},
        {"Invalid read operation (permission denied)", "invalid-read"},
        {"Shared address is not located in executing CTA", "invalid-access"},
        {"Malloc/Free Warning encountered : Device-side malloc failed", "failed-malloc"},
        {"Malloc/Free Error encountered : Device-side double free", "invalid-free"},
        {"Free-before-alloc on allocation of size 4 bytes at 0x1", "free-before-alloc"},
        {"Lane illegal address", "illegal-address"},
        {"Warp illegal address", "illegal-address"},
        {"Device Illegal Address", "illegal-address"},
        {"Out-of-range shared or local address", "out-of-range-address"},
        {"Misaligned Shared or Local Address", "misaligned-address"},
        {"Lane misaligned address", "misaligned-address"},
        {"Invalid Address Space", "invalid-address-space"},
        {"Illegal instruction", "illegal-instruction"},
        {"Invalid PC", "invalid-pc"},
        {"User stack overflow", "stack-overflow"},
        {"Hardware warp stack overflow", "stack-overflow"},
        {"Trace/breakpoint trap", "trap"},
        {"Warp assert", "assert"},
        {"Lane syscall error", "syscall-error"},
        {"Unknown Error", "hardware-exception"},
        {"Tensor Memory column 8 being accessed by instruction tcgen05.st is out of bounds.",
         "tensor-core"},
        {"A mishap of next year's GPUs", "error"},
    };
    g_autoptr(GString) text = g_string_new("# Kinds\n");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_string_append_printf(text, "| %s\n|     at k()+0x10 in a.cu:%zu\n> %s 1 k a.cu:%zu\n",
                               kinds[i][0], i + 1, kinds[i][1], i + 1);
    }
    check_case(text->str);
}

// The function's own name comes after more text than a report keeps of one.
static void test_long_name(void)
{
    g_autofree char *argument = g_strnfill(100000, 'T');
    g_autofree char *text = g_strdup_printf("#\n| Illegal instruction\n|     at void Tile<%s>::load"
                                            "(int)+0x10 in a.cu:3\n"
                                            "> illegal-instruction 1 Tile<…>::load a.cu:3",
                                            argument);
    check_case(text);
}

// `sh rank.sh RANK ENTRIES` prints a rank's output. The odd ranks have errors, at their own line.
static void write_rank_script(void)
{
    shell_ok(
        "cat >rank.sh <<'END'\n"
        "awk -v rank=\"${1:-${PMI_RANK:-$OMPI_COMM_WORLD_RANK}}\" -v n=\"${2:-1}\" 'BEGIN {\n"
        "  p = \"========= \"; n *= rank %% 2; print p \"COMPUTE-SANITIZER\"\n"
        "  for (i = 0; i < n; i++) {\n"
        "    print \"step 7: sum=\" p \"Invalid __global__ write of size \" rank \" bytes\"\n"
        "    print p \"    at fill(int *)+0x10 in a.cu:3\"\n"
        "    print p \"    Saved host backtrace up to driver entry point at kernel launch time\"\n"
        "    print p \"        Host Frame: main in a.cu:2\" rank \" [0x10] in app\"; print p\n"
        "  }\n"
        "  print p \"ERROR SUMMARY: \" n \" errors\" }'\n"
        "END");
}

#define RANKS                                                                                      \
    "[.checked, (.findings[] | .ranks, .count, .place.line, .related[0].place.line), "             \
    "(.unreached | length), (.notes | length)]"

static void test_prefixes(void)
{
    static const char *const filters[] = {
        "sed 's/^/  /'",
        "sed 's/^/E       /; 1d'",
        "sed '1d; s/^step 7: sum=/test_a.py ..../'",
        "sed '1d; s/^step 7: sum=/7: /'",
        "sed 's/^/2026-05-04T10:20:30.1234567Z /; s/$/\\r/'",
        "sed 's/^/[10:20:30] /'",
        "sed 's/^/12: /'",
        "awk '{print NR \": \" $0}'",
        "sed 's/=\\{9\\}/\\x1b[1;31m&\\x1b[0m/; s/$/\\x1b[K\\r/'",
        "{ seq 30000; cat; }",
        "sed 's/=  \\+/=\\t/'",
        "sed 's/  /\\xc2\\xa0 /g'",
        "{ seq 1000; head -c 5000 /dev/zero; cat; }",
        "{ echo 'built without AddressSanitizer'; cat; }",
    };
    write_rank_script();
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        g_test_message("%s", filters[i]);
        shell_ok("sh rank.sh 1 | %s >rank5.log && " SHOW("rank5.log"), filters[i]);
        assert_jq("shown.json", RANKS, "[\"5\",\"5\",1,3,21,0,0]");
    }
}

static void test_loggers_line_is_no_rank(void)
{
    write_rank_script();
    shell_ok("sh rank.sh 1 | sed 's/^/INFO run.py line 42: /' >job.out && " SHOW("job.out"));
    assert_jq("shown.json", "[.checked, .findings[].ranks]", "[\"0\",\"0\"]");
}

static void test_other_output(void)
{
    g_autoptr(Output) shown = shell("printf 'a\\n========= Results\\n====== 3 passed ======\\n' "
                                    ">out.txt && \"$RANKLE\" show out.txt");
    g_assert_cmpint(shown->status, ==, 2);
    assert_contains(shown->err, "is not a JSON report");
}

static void test_labels(void)
{
    // Each has the label of the rank $r, and the number of notes on it.
    static const struct {
        const char *label;
        int n_notes;
    } labels[] = {
        {"[1,$r]<stdout>:"},
        {"[prterun-node-77@1,$r][node:12$r]<stdout>: "},
        {"[$r] "},
        {"[rank$r]: "},
        {" $r: ", 1},
        {"[default$r]:", 1},
        {"2026-05-04T10:20:30Z 12: [1,$r]<stdout>:"},
        {"$((r / 2)): [default$((r % 2))]:", 1},
    };
    write_rank_script();
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        g_test_message("%s", labels[i].label);
        shell_ok(
            "for r in 0 1 2 3; do sh rank.sh $r 2 | sed \"s|^|%s|\" >$r.part; done && "
            "paste -d '\\n' 3.part 2.part 1.part 0.part >slurm-4711.out && " SHOW("slurm-4711.out"),
            labels[i].label);
        g_autofree char *expected =
            g_strdup_printf("[\"0-3\",\"1,3\",4,3,21,0,%d]", labels[i].n_notes);
        assert_jq("shown.json", RANKS, expected);
    }
}

static void test_one_rank_is_killed(void)
{
    write_rank_script();
    shell_ok("mkdir job && for r in 0 1 2; do sh rank.sh $r | sed \"s/^/$r: /\"; done | "
             "grep -v '^1: .*SUMMARY' >job/out.txt && " SHOW("job"));
    assert_jq("shown.json", "[.size, (.unreached[] | .ranks, .cause)]", "[3,\"1\",\"cut-short\"]");
}

// srun gives each 1,024 bytes of a line a label of their own.
static void test_sruns_long_lines(void)
{
    write_rank_script();
    shell_ok("for r in 1 3; do sh rank.sh $r | sed \"s/int \\*/$(printf %%03000d 0)/\" | "
             "fold -b -w 1024 | sed \"s/^/$r: /\" >$r.part; done && "
             "paste -d '\\n' 1.part 3.part >long.out && " SHOW("long.out"));
    assert_jq("shown.json", RANKS, "[\"1,3\",\"1,3\",2,3,21,0,1]");
}

// With this much output, the launchers put labels into the middle of lines.
static void test_launcher(gconstpointer launcher)
{
    write_rank_script();
    shell_ok("%s -n 4 sh rank.sh '' 600 >job.out && " SHOW("job.out"), (const char *)launcher);
    assert_jq("shown.json", RANKS, "[\"0-3\",\"1,3\",1200,3,21,0,0]");
}

static void test_ctest(void)
{
    write_rank_script();
    shell_ok("for t in 0 1 3; do echo \"add_test(t$t /bin/sh rank.sh $t)\"; done "
             ">CTestTestfile.cmake && ctest -V -j3 >rank0.out && " SHOW("rank0.out"));
    assert_jq("shown.json", "[.checked, .findings[].count, (.unreached, .notes | length)]",
              "[\"0\",2,0,0]");
}

// The frames are those that the real program has, and their lines are looked up in it.
static void test_nvccs_launches(gconstpointer flags)
{
    shell_ok(TOOLS "/cuda/bin/nvcc -g %s \"$FIXTURES/cuda_logs/launches.cu\" -o launches "
                   "-Xlinker --wrap=__cudaLaunchKernel && \"$PWD/launches\" >rank0.log && " SHOW(
                       "rank0.log"),
             (const char *)flags);
    g_autofree char *findings = list_findings("shown.json");
    g_assert_cmpstr(findings, ==,
                    "failed-call 0 plain\nfailed-call 0 template\nfailed-call 0 hidden\n"
                    "failed-call 0 c");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    static const char *const files[] = {"launches", "places", "frames", "cuda_memcheck", "totals"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_strconcat("/cases/", files[i], NULL);
        g_test_add_data_func(path, files[i], test_cases);
    }
    g_test_add_func("/kinds", test_kinds);
    g_test_add_data_func("/offsets/pie", "-pie", test_offsets);
    g_test_add_data_func("/offsets/fixed", "-no-pie", test_offsets);
    g_test_add_func("/long-name", test_long_name);
    g_test_add_func("/output/prefixes", test_prefixes);
    g_test_add_func("/output/loggers-line-is-no-rank", test_loggers_line_is_no_rank);
    g_test_add_func("/output/of-another-program", test_other_output);
    g_test_add_func("/output/labels", test_labels);
    g_test_add_func("/output/one-rank-is-killed", test_one_rank_is_killed);
    g_test_add_func("/output/sruns-long-lines", test_sruns_long_lines);
    g_test_add_data_func("/output/open-mpi", "mpirun.openmpi --tag-output --timestamp-output",
                         test_launcher);
    g_test_add_data_func("/output/mpich", "mpirun.mpich -prepend-rank", test_launcher);
    g_test_add_func("/output/ctest", test_ctest);
    if (g_test_slow()) {
        g_test_add_data_func("/nvcc/unoptimised", "-O0", test_nvccs_launches);
        g_test_add_data_func("/nvcc/optimised", "-O2", test_nvccs_launches);
    }
    return suite_run();
}
