#include "node/gdb/pretests.h"

#include "node/gdb/hit_evaluation.h"
#include "node/gdb/inferior_commands.h"

#include <string.h>

__asm__(".pushsection .rodata\n"
        ".globl rk_pretest_script\n"
        ".hidden rk_pretest_script\n"
        "rk_pretest_script: .incbin \"" RK_PRETEST_SCRIPT "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char rk_pretest_script[] __attribute__((visibility("hidden")));

// Python reads a string as JSON writes it.
static char *quote_for_python(const char *text)
{
    g_autoptr(json_t) string = json_string(text);
    return json_dumps(string, JSON_ENCODE_ANY);
}

// Returns false if this gdb has no Python, or too old a one.
static bool load_script(RkInferior *inferior)
{
    RkGdbState *state = rk_gdb_state(inferior->instance);
    if (!state->has_tried_pretests) {
        g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
        g_autofree char *script = quote_for_python(rk_pretest_script);
        const RkMiCall *call = rk_inferior_console(
            inferior, batch, "python gdb._rankle_pretests = {}; exec(%s, gdb._rankle_pretests)",
            script);
        rk_mi_batch_await(batch);
        state->has_tried_pretests = true;
        state->has_pretests = !call->error;
        // gdb's cache of memory (backends.c) copies byte by byte, which takes a quarter of each
        // pass.
        rk_gdb_send(state->gdb, NULL, NULL, "-interpreter-exec console \"disable mem 1\"");
    }
    return state->has_pretests;
}

bool rk_gdb_pretests_begin(RkInferior *inferior, int thread, int number, const char *condition)
{
    g_autofree char *negation = rk_hit_evaluation_find_negation(inferior, thread, condition),
                    *argument = negation ? quote_for_python(negation) : NULL;
    if (!argument || !load_script(inferior)) {
        return false;
    }
    RkGdb *gdb = rk_gdb_of(inferior);
    g_autofree char *command = g_strdup_printf("python gdb._rankle_pretests['begin'](%d, %s)",
                                               number, argument),
                    *quoted = rk_mi_quote(command);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    rk_gdb_suspend_calls(gdb, true);
    const RkMiCall *call = rk_gdb_send(
        gdb, batch, NULL, "-interpreter-exec --thread %d --frame 0 console %s", thread, quoted);
    rk_gdb_suspend_calls(gdb, false);
    rk_mi_batch_await(batch);
    if (!strstr(call->console->str, "begun")) {
        return false;
    }
    rk_gdb_state(inferior->instance)->hides_stops = true;
    rk_gdb_send(gdb, NULL, NULL, "-break-condition %d $_rankle_test(%#x, $pc)", number, number);
    return true;
}

GArray *rk_gdb_pretests_end(RkInferior *inferior)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_gdb_send(
        rk_gdb_of(inferior), batch, NULL,
        "-interpreter-exec console \"python gdb._rankle_pretests['end'](%d)\"", inferior->number);
    rk_mi_batch_await(batch);
    GArray *counts = g_array_new(false, false, sizeof(RkPassCount));
    g_auto(GStrv) lines = g_strsplit(call->console->str, "\n", 0);
    for (char **line = lines; *line; line++) {
        char *rest;
        RkPassCount count = {(int)g_ascii_strtoll(*line, &rest, 10)};
        count.n_passes = g_ascii_strtoll(rest, NULL, 10);
        g_array_append_vals(counts, &count, count.number > 0);
    }
    return counts;
}
