#include "node/gdb/threads.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/gpu.h"
#include "node/gdb/inferior_commands.h"

#include <string.h>

static RkMiCall *ask_identity(RkInferior *inferior, int thread, RkMiBatch *batch)
{
    return rk_gdb_send(rk_gdb_of(inferior), batch, inferior, "-thread-info %d", thread);
}

// gdb calls a thread "Thread 0x7f... (LWP 12)", "LWP 12", "Thread 10.12" or "process 10".
static pid_t read_tid(const RkMiCall *call)
{
    const char *name =
        rk_mi_text(json_array_get(json_object_get(call->result, "threads"), 0), "target-id");
    // These are gdb's own words.
    g_autoptr(GRegex) regex = g_regex_new("(?:LWP |process |Thread \\d+\\.)(\\d+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *number =
        name && g_regex_match(regex, name, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return number ? (pid_t)g_ascii_strtoll(number, NULL, 10) : 0;
}

pid_t rk_gdb_find_tid(RkInferior *inferior, int thread)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = ask_identity(inferior, thread, batch);
    rk_mi_batch_await(batch);
    return read_tid(call);
}

char *rk_gdb_read_thread_name(RkInferior *inferior, int thread)
{
    g_autoptr(json_t) result = rk_inferior_ask(inferior, "-thread-info %d", thread);
    return g_strdup(rk_mi_text(json_array_get(json_object_get(result, "threads"), 0), "name"));
}

int rk_gdb_find_thread(RkInferior *inferior, pid_t tid, int fallback)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        if (tid) {
            ask_identity(inferior, thread->id, batch);
        }
    }
    rk_mi_batch_await(batch);
    RK_FOREACH (const RkMiCall, call, batch) {
        if (read_tid(call) == tid) {
            return (int)rk_mi_number(json_array_get(json_object_get(call->result, "threads"), 0),
                                     "id");
        }
    }
    return fallback;
}

// Returns a command that prints all registers as one list, in the order of the kernel's register
// set.
static char *quote_register_list(void)
{
    g_auto(GStrv) names = g_strsplit(rk_arch.kernel_registers, " ", -1);
    g_autofree char *list = g_strjoinv(",(long)$", names);
    return g_strdup_printf("\"output/x {(long)$%s}\"", list);
}

static void ask_registers(RkInferior *inferior, RkMiBatch *batch)
{
    g_autofree char *command = quote_register_list();
    rk_gpu_mark_waves(inferior);
    rk_gpu_leave(inferior);
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        if (thread->is_wave) {
            continue;
        }
        ask_identity(inferior, thread->id, batch);
        rk_gdb_send(rk_gdb_of(inferior), batch, inferior,
                    "-interpreter-exec --language c --thread %d --frame 0 console %s", thread->id,
                    command);
    }
}

static void copy_thread(RkSnapshot *snapshot, const RkMiCall *identity, const RkMiCall *values)
{
    pid_t tid = read_tid(identity);
    if (values->error) {
        rk_snapshot_add_unread_thread(snapshot, tid, rk_text_intern(values->error));
        return;
    }
    union {
        struct user_regs_struct kernel;
        uint64_t words[sizeof(struct user_regs_struct) / sizeof(uint64_t)];
    } registers = {0};
    char *at = values->console->str;
    for (size_t i = 0; i < G_N_ELEMENTS(registers.words) && (at = strstr(at, "0x")); i++) {
        registers.words[i] = g_ascii_strtoull(at, &at, 16);
    }
    RkRegisters converted = rk_registers_from_kernel(&registers.kernel);
    rk_snapshot_add_thread(snapshot, tid, &converted);
}

void rk_gdb_copy_threads(const GPtrArray *inferiors, const GPtrArray *snapshots)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        ask_registers(inferior, batch);
    }
    rk_mi_batch_await(batch);
    size_t index = 0;
    for (size_t i = 0; i < batch->len; i += 2) {
        const RkMiCall *identity = batch->pdata[i];
        while (inferiors->pdata[index] != identity->owner) {
            index++;
        }
        RkSnapshot *snapshot = snapshots->pdata[index];
        if (identity->error) {
            snapshot->obstacle =
                (RkObstacle){RK_UNREACHED_TIMEOUT, rk_text_intern(identity->error)};
        } else {
            copy_thread(snapshot, identity, batch->pdata[i + 1]);
        }
    }
    RK_FOREACH (RkInferior, inferior, inferiors) {
        rk_gpu_restore_focus(inferior);
    }
}

void rk_gdb_synchronise(const GPtrArray *inferiors)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkInferior, inferior, inferiors) {
        // A dummy command: gdb answers in order, so its reply shows that all earlier commands are
        // done.
        if (g_hash_table_add(asked, inferior->instance)) {
            rk_gdb_send(rk_gdb_of(inferior), batch, NULL, "-gdb-show non-stop");
        }
    }
    rk_mi_batch_await(batch);
}
