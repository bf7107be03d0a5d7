/* The layout of each format, on made-up reports. */
#include "front_end/render/conclusion.h"
#include "front_end/render/screen.h"
#include "support/shell.h"
#include "support/sketch.h"

enum {
    SEED = 3,
    SCREEN_ROWS = 50,
    LARGE_JOB = 10000,
};

static RkReport *small_report(void)
{
    RkReport *report = sketch_report("0-2,4 _start main:9 solve:20 MPI_Allreduce MPIR_wait poll\n"
                                     "3 _start main:9 down:5 down:5 down:5 down:6 read");
    rk_report_conclude(report, NULL);
    return report;
}

static void test_text(void)
{
    g_autoptr(RkReport) report = small_report();
    g_autofree char *text = rk_render_text(report, &(RkRenderOptions){.width = 72});
    g_assert_cmpstr(text, ==,
                    "Stall (likely), if the job is stuck: rank 3 is outside MPI at app.c:6,\n"
                    "while ranks 0-2,4 wait in MPI_Allreduce at app.c:20.\n"
                    "\n"
                    "  rank 3       is outside MPI, in read, called by down\n"
                    "               app.c:6\n"
                    "  ranks 0-2,4  wait in MPI_Allreduce, called by solve\n"
                    "               app.c:20\n"
                    "\n"
                    "5 ranks on node1\n"
                    "└─ main  app.c:9         5  [0-4]\n"
                    "   ├─ down  app.c:5  ×3  1  [3]\n"
                    "   │  └─ down  app.c:6\n"
                    "   │     └─ read\n"
                    "   └─ solve  app.c:20    4  [0-2,4]\n"
                    "      └─ MPI_Allreduce\n"
                    "\n"
                    "One look cannot tell a hang from a slow moment; --samples 5 shows which\n"
                    "  ranks move.\n");
}

static void test_dot(void)
{
    g_autoptr(RkReport) report = sketch_report("0-14:2 main:9 MPI_Recv\n1,3-4 main:10");
    g_autofree char *dot = rk_render_dot(report, &(RkRenderOptions){0});
    assert_matches(dot, "^\t1 \\[label=\"main@app.c:10\"");
    assert_contains(dot, "\t0 -> 1 [label=\"3:[1,3-4]\"];");
    assert_contains(dot, "\t2 -> 3 [label=\"8:[0,2,4,6,8,10,12,14]\"];");
    assert_matches(dot, "\t2 .*(fillcolor=\"#\\w+\").*\n.*\n\t3 .*\\1");
}

static void test_folded(void)
{
    g_autoptr(RkReport) report = sketch_report("0-1 main:1 a;b:4\n2 main:2 a;b:5\n3 main:2");
    g_autofree char *folded = rk_render_folded(report, &(RkRenderOptions){0});
    g_assert_cmpstr(folded, ==, "main 1\nmain;a:b 3\n");
}

// Each rank but one is in one of @spread ^ 4 places.
static RkReport *scattered_report(uint32_t size, int spread)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autoptr(GString) lines = g_string_new("0 main:77 a_function_with_a_rather_long_name:78\n");
    for (uint32_t rank = 1; rank < size; rank++) {
        g_string_append_printf(lines, "%u", rank);
        for (int depth = 0; depth < 4; depth++) {
            g_string_append_printf(lines, " 格子%d:%d", depth,
                                   g_rand_int_range(random, 0, spread) + 1);
        }
        g_string_append(lines, " MPI_Allreduce\n");
    }
    RkReport *report = sketch_report(lines->str);
    rk_report_conclude(report, NULL);
    return report;
}

static void test_large_job_fits_a_screen(void)
{
    for (int spread = 1; spread <= 9; spread += 4) {
        g_autoptr(RkReport) report = scattered_report(LARGE_JOB, spread);
        g_autofree char *text = rk_render_text(report, &(RkRenderOptions){.width = 100});
        g_auto(GStrv) rows = g_strsplit(text, "\n", -1);
        g_assert_cmpuint(g_strv_length(rows) - 1, <=, SCREEN_ROWS);
        assert_matches(text, "─ main  app.c:77 +1  \\[0\\]$");
        assert_matches(text,
                       spread > 1 ? "└─ \\d+ more stacks: \\d+ ranks" : "9999  \\[1-9999\\]$");
    }
}

static void test_all_frames_leaves_nothing_out(void)
{
    g_autoptr(RkReport) report = scattered_report(200, 5);
    g_autofree char *text = rk_render_text(report, &(RkRenderOptions){.all_frames = true});
    g_auto(GStrv) parts = g_strsplit(text, "─ MPI_Allreduce", -1);
    g_assert_cmpuint(g_strv_length(parts), ==, report->stacks->len);
    assert_lacks(text, "more");
}

static void test_any_width(void)
{
    g_autoptr(RkReport) report = scattered_report(200, 2);
    for (unsigned width = 48; width <= 120; width++) {
        g_autofree char *text = rk_render_text(report, &(RkRenderOptions){.width = width});
        g_auto(GStrv) rows = g_strsplit(text, "\n", -1);
        for (char **row = rows; *row; row++) {
            g_assert_cmpuint(rk_screen_measure(*row), <=, width);
        }
        assert_matches(text, "app.c:77 +1  \\[0\\]$");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/render/text", test_text);
    g_test_add_func("/render/dot", test_dot);
    g_test_add_func("/render/folded", test_folded);
    g_test_add_func("/render/large-job", test_large_job_fits_a_screen);
    g_test_add_func("/render/all-frames", test_all_frames_leaves_nothing_out);
    g_test_add_func("/render/any-width", test_any_width);
    return g_test_run();
}
