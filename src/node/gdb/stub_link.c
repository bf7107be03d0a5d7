#include "node/gdb/stub_link.h"

#include "common/base/text.h"
#include "node/backend/pool.h"
#include "node/reverse/stub.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

void rk_stub_link_connect(RkInferior *inferior, RkMiBatch *batch)
{
    // gdb gives the command to a shell. This name of our program needs no quoting.
    rk_gdb_send(rk_gdb_of(inferior), batch, inferior,
                "-interpreter-exec console \"target remote | exec /proc/%d/exe serve-replay %d\"",
                getpid(), inferior->pid);
}

void rk_stub_link_take_output(RkInferior *inferior, const char *text)
{
    if (!inferior->backend->traits.has_stub || !g_str_has_prefix(text, RK_STUB_STATUS)) {
        return;
    }
    char *rest;
    inferior->shown_pid = (pid_t)g_ascii_strtoll(text + strlen(RK_STUB_STATUS), &rest, 10);
    inferior->history_limit = g_ascii_strtoull(rest, &rest, 10);
    rk_gdb_state(inferior->instance)->is_at_history_limit = g_ascii_strtoull(rest, &rest, 10);
    if (g_ascii_strtoull(rest, NULL, 10)) {
        rk_inferior_reply(inferior, inferior->pool->log, &rk_run_notice_schema,
                          &(RkRunNotice){RK_RUN_NOTICE_UNDONE, rk_text_intern("")});
    }
}

void rk_stub_link_order(RkInferior *inferior, const char *order)
{
    rk_gdb_send(rk_gdb_of(inferior), NULL, NULL, "-interpreter-exec console \"monitor %s\"", order);
}

// Instructions can only be decoded forwards, so this lists the whole function.
uint64_t rk_stub_link_find_call(RkInferior *inferior, uint64_t address)
{
    g_autoptr(json_t) result = rk_inferior_ask(
        inferior, "-data-disassemble --language c -a %" PRIu64 " -- 0", address - 1);
    const json_t *instructions = json_object_get(result, "asm_insns"), *last = NULL;
    for (size_t i = 0; i < json_array_size(instructions); i++) {
        const json_t *instruction = json_array_get(instructions, i);
        uint64_t own = rk_mi_number(instruction, "address");
        last = own < address && own > rk_mi_number(last, "address") ? instruction : last;
    }
    // These are gdb's own words.
    const char *text = rk_mi_text(last, "inst");
    return text && g_regex_match_simple("^(\\w+ +)*call", text, 0, 0)
               ? rk_mi_number(last, "address")
               : 0;
}
