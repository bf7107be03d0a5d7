/* arrays.c: slices, array functions and Fortran's names, with a stand-in for gdb. */
#include "fuzz.h"

#include "common/base/text.h"
#include "node/backend/pool.h"
#include "node/gdb/array_calls.h"
#include "node/gdb/bytes.h"
#include "node/gdb/fortran_names.h"
#include "node/gdb/function_operands.h"
#include "node/gdb/inferior_commands.h"

#include <stdio.h>
#include <string.h>

FUZZ_STAND_IN(rk_inferior_console);
FUZZ_STAND_IN(rk_mi_batch_new);
FUZZ_STAND_IN(rk_mi_batch_await);
FUZZ_STAND_IN(rk_gdb_is_read_only);
FUZZ_STAND_IN(rk_inferior_read);

// The first pattern that matches a command gives its answer; NULL is an error. C has the arrays u,
// m and v and the pointer p. Fortran has f, g, h and cells. Any other name is a number.
static const char *const answers[][2] = {
    {"^(ptype/rmt|whatis) (any|all|count|sum|m[aix]+(val|loc)?)$", NULL},
    {"^ptype/rmt u$", "type = double [100]\n"},
    {"^ptype/rmt m$", "type = float [10][10]\n"},
    {"^ptype/rmt (m\\[\\d\\]|\\(\\*\\(&\\(\\(m\\)\\[0\\]\\)[^&]*\\)\\))$", "type = float [10]\n"},
    {"^ptype/rmt v$", "type = class std::vector<double, std::allocator<double> >\n"},
    {"^ptype/rmt p$", "type = double *\n"},
    {"^ptype/rmt f$", "type = real(kind=8) (-2:7,5)\n"},
    {"^ptype/rmt (g|cells)$", "type = integer(kind=8), allocatable (20)\n"},
    {"^ptype/rmt h$", "type = real(kind=8) (*)\n"},
    {"^ptype/rmt .*\\bz\\b", "type = complex double\n"},
    {"^(ptype/rmt|whatis) .*\\b[gi]\\b", "type = long\n"},
    {"^(ptype/rmt|whatis) ", "type = double\n"},
    {"^output/d sizeof.*\\bz\\b", "16"},
    {"^output/d sizeof", "8"},
    {"^output/x", "0x10000"},
};

// A number stands for itself.
static const char *find_answer(const char *command)
{
    static GRegex *regexes[G_N_ELEMENTS(answers)];
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++) {
        regexes[i] = regexes[i] ? regexes[i] : g_regex_new(answers[i][0], G_REGEX_RAW, 0, NULL);
        if (g_regex_match(regexes[i], command, 0, NULL)) {
            return answers[i][1];
        }
    }
    const char *number = strpbrk(command, "-0123456789");
    return number ? number : "3";
}

RkMiCall *stand_in_rk_inferior_console(RkInferior *inferior G_GNUC_UNUSED, RkMiBatch *batch,
                                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *answer = find_answer(command);
    RkMiCall *call = g_new(RkMiCall, 1);
    *call = (RkMiCall){.error = answer ? NULL : g_strdup("No symbol."),
                       .console = g_string_new(answer)};
    g_ptr_array_add(batch, call);
    return call;
}

static void free_call(void *data)
{
    RkMiCall *call = data;
    g_string_free(call->console, true);
    g_free(call->error);
    g_free(call);
}

RkMiBatch *stand_in_rk_mi_batch_new(void)
{
    return g_ptr_array_new_with_free_func(free_call);
}

void stand_in_rk_mi_batch_await(const RkMiBatch *batch G_GNUC_UNUSED)
{
}

bool stand_in_rk_gdb_is_read_only(const RkGdb *gdb G_GNUC_UNUSED)
{
    return false;
}

// Only so much is read for one input, or an array with a stride of 0 could take for ever.
static int n_reads_left;

bool stand_in_rk_inferior_read(RkInferior *inferior G_GNUC_UNUSED, const char *space G_GNUC_UNUSED,
                               uint64_t address, void *bytes, size_t size)
{
    return n_reads_left-- > 0 && fuzz_read_memory(address, bytes, size);
}

static void rewrite(RkInferior *inferior, const char *text, bool is_fortran, bool has_frame)
{
    g_autoptr(RkTokens) tokens = rk_tokens_new(text, is_fortran);
    if (!tokens) {
        return;
    }
    g_autoptr(RkShape) shape = rk_shape_new();
    g_autoptr(GStringChunk) texts = g_string_chunk_new(BUFSIZ);
    RkExpressionSite site = {{inferior, shape, texts}, shape->is_fortran = is_fortran, has_frame};
    RkSpan span = rk_tokens_span(tokens);
    if (is_fortran) {
        rk_fortran_names_replace(&site, span);
    }
    rk_function_operands_check(&site, span);
    rk_array_calls_replace(&site, span);
    rk_site_join(&site, span);
    g_clear_pointer(&site.query.failure, rk_omission_free);
}

void fuzz_arrays(const char *text, size_t size)
{
    static RkPool pool;
    static RkGdbState state;
    static RkInstance instance = {.state = &state};
    static RkInferior *inferior;
    if (!inferior) {
        pool.caches = g_hash_table_new(NULL, NULL);
        pool.inferiors = g_ptr_array_new();
        inferior = rk_inferior_new(&pool, 0, 0);
        inferior->instance = &instance;
    }
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    n_reads_left = 100;
    rewrite(inferior, valid, false, size % 8 != 0);
    rewrite(inferior, valid, true, size % 8 != 0);
}
