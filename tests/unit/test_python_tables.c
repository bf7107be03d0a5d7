/* What no real interpreter shows on demand: stacks that disagree, damaged tables, and the frames of
 * TVM and MXNet, for which names from their bug reports stand in. */
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/glue.h"
#include "node/runtimes/python_code.h"
#include "node/runtimes/python_stack.h"

#include <string.h>

#define EVAL "_PyEval_EvalFrameDefault"

static GArray *make_frames(const char *functions)
{
    GArray *frames = rk_frames_new();
    g_auto(GStrv) names = g_strsplit(functions, " ", -1);
    for (char **name = names; *name; name++) {
        g_array_append_vals(frames, &(RkFrame){rk_text_intern(*name)}, 1);
    }
    return frames;
}

static void assert_shown(const GArray *frames, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        g_string_append_printf(text, frame->glue ? "" : "%s ", frame->function);
    }
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

// Native frame number i has the stack from 100 * (i + 1) on. Each Python frame is an entry.
static const char *interleave(const char *native, const uint64_t anchors[2], const char *expected)
{
    g_autoptr(GArray) frames = make_frames(native);
    g_autoptr(GArray) spans = g_array_new(false, false, sizeof(RkSpan));
    for (size_t i = 0; i < frames->len; i++) {
        g_array_append_vals(spans, &(RkSpan){100 * (i + 1), i}, 1);
    }
    const RkPythonFrame both[] = {{{"inner"}, .is_entry = true, .anchor = anchors[0]},
                                  {{"outer"}, .is_entry = true, .anchor = anchors[1]}};
    g_autoptr(GArray) python = g_array_new(false, false, sizeof(RkPythonFrame));
    RkPythonThread thread = {.frames = g_array_append_vals(python, both, 2)};
    const char *note = rk_python_interleave(&thread, spans, frames);
    assert_shown(frames, expected);
    return note;
}

static void test_agreement(void)
{
    g_assert_null(interleave("read " EVAL " sort " EVAL " main", (uint64_t[]){0, 0},
                             "read inner " EVAL " sort outer " EVAL " main"));
    g_assert_null(interleave("read cold sort cold main", (uint64_t[]){250, 400},
                             "read inner cold sort outer cold main"));
}

static void test_disagreement(void)
{
    g_assert_nonnull(strstr(
        interleave("read " EVAL " main", (uint64_t[]){0, 0}, "read inner outer " EVAL " main"),
        "disagree"));
    g_assert_nonnull(interleave(EVAL " " EVAL " " EVAL, (uint64_t[]){0, 0},
                                "inner outer " EVAL " " EVAL " " EVAL));
    g_assert_nonnull(interleave("read lost", (uint64_t[]){900, 950}, "read lost inner outer"));
}

static void test_random_tables(void)
{
    for (int round = 0; round < 20000; round++) {
        size_t size = g_test_rand_int_range(0, 24);
        uint8_t *data = g_malloc(size);
        for (size_t i = 0; i < size; i++) {
            data[i] = g_test_rand_bit() ? 0xff : g_test_rand_int();
        }
        g_autoptr(GBytes) table = g_bytes_new_take(data, size);
        int64_t offset = g_test_rand_int_range(-2, 600);
        g_assert_cmpuint(rk_python_find_line(8 + round % 4, table, g_test_rand_int(), offset), <=,
                         INT32_MAX);
        g_assert_cmpuint(rk_python_find_handler_depth(table, offset), <=, INT32_MAX);
    }
}

static void test_table_with_wild_offset(void)
{
    uint64_t table[RK_PYTHON_TABLE_WORDS] = {[1] = 0x030d01f0};
    memcpy(table, "xdebugpy", sizeof *table);
    table[3] = table[6] = table[19] = table[28] = table[34] = 100; // The structs' sizes.
    RkPythonLayout layout;
    g_assert_true(rk_python_layout_from_table(table, &layout));
    table[29] = 100;
    g_assert_false(rk_python_layout_from_table(table, &layout));
}

static void test_frameworks_by_stand_in(void)
{
    g_setenv("RANKLE_GLUE", "/dev/null", true);
    RkGlue *glue = rk_glue_new();
    g_autoptr(GArray) tvm =
        make_frames("__pyx_f_3tvm_4_ffi_4_cy3_4core_FuncCall3 TVMFuncCall "
                    "tvm::runtime::PackedFuncObj::Extractor<Build>::Call Lower");
    rk_glue_mark(glue, tvm, NULL);
    assert_shown(tvm, "tvm::runtime::PackedFuncObj::Extractor<Build>::Call Lower");
    rk_frames_at(tvm, 2)->file = rk_text_intern("/src/tvm/include/tvm/runtime/packed_func.h");
    rk_glue_mark(glue, tvm, NULL);
    assert_shown(tvm, "Lower");
    g_autoptr(GArray) mxnet = make_frames(
        "MXImperativeInvokeEx MXImperativeInvokeImpl mxnet::Imperative::Invoke "
        "mxnet::Imperative::InvokeOp mxnet::imperative::PushFCompute mxnet::Engine::PushSync "
        "mxnet::engine::NaiveEngine::PushAsync mxnet::op::Dot thread_run");
    rk_glue_mark(glue, mxnet, NULL);
    assert_shown(mxnet, "mxnet::op::Dot thread_run");
    rk_glue_free(glue);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/agreement", test_agreement);
    g_test_add_func("/disagreement", test_disagreement);
    g_test_add_func("/random-tables", test_random_tables);
    g_test_add_func("/table-with-wild-offset", test_table_with_wild_offset);
    g_test_add_func("/frameworks-by-stand-in", test_frameworks_by_stand_in);
    return g_test_run();
}
