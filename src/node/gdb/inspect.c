#include "node/gdb/inspect.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/run_control.h"
#include "node/control/stops.h"
#include "node/gdb/gpu.h"
#include "node/gdb/positions.h"
#include "node/gdb/vendor.h"
#include "node/target/sleeping_thread.h"

#include <string.h>

enum {
    LISTED_LINES = 10,
};

static char *list_lines(RkInferior *inferior, const char *file, uint32_t first, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%d/root%s", inferior->pid ? inferior->pid : getpid(), file);
    g_autofree char *source = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &source, NULL, NULL)) {
        g_set_error(error, RK_ERROR, RK_ERROR_TARGET,
                    "%s cannot be read; if it has moved, use `set substitute-path`.", file);
        return NULL;
    }
    g_auto(GStrv) lines = g_strsplit(g_strchomp(source), "\n", -1);
    uint32_t count = g_strv_length(lines), last = MIN(first + LISTED_LINES - 1, count);
    if (first > count) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "%s has only %u lines.",
                    rk_text_basename(file), count);
        return NULL;
    }
    GString *text = g_string_new(NULL);
    for (uint32_t line = first; line <= last; line++) {
        bool is_selected = file == inferior->place.file && line == inferior->place.line;
        g_string_append_printf(text, "%c%4u  %s\n", is_selected ? '>' : ' ', line,
                               g_strchomp(lines[line - 1]));
    }
    rk_position_set_source(inferior, file, first, last);
    return g_string_free(text, false);
}

void rk_inspect_list(const GPtrArray *inferiors, uint32_t line, RkAnswers *answers)
{
    RK_FOREACH (RkInferior, inferior, inferiors) {
        const RkSourcePosition *listed = &inferior->user_state->source;
        const char *file = listed->file ? listed->file : inferior->place.file;
        if (!file) {
            rk_inferior_answer(inferior, answers, true, "This frame has no lines; build with -g.");
            continue;
        }
        uint32_t middle = line ? line : inferior->place.line;
        uint32_t first = !line && listed->file
                             ? listed->last_line + 1
                             : MAX(middle, LISTED_LINES / 2 + 1) - LISTED_LINES / 2;
        g_autoptr(GError) error = NULL;
        g_autofree char *text = list_lines(inferior, file, first, &error);
        rk_inferior_answer(inferior, answers, !text, "%s", error ? error->message : text);
    }
}

static RkMiCall *ask_identity(RkInferior *inferior, int thread, RkMiBatch *batch)
{
    return rk_gdb_send(inferior->instance->gdb, batch, inferior, "-thread-info %d", thread);
}

// gdb calls a thread "Thread 0x7f... (LWP 12)", "LWP 12", "Thread 10.12" or "process 10".
static pid_t read_tid(const RkMiCall *call)
{
    const char *name =
        rk_mi_text(json_array_get(json_object_get(call->result, "threads"), 0), "target-id");
    g_autoptr(GRegex) regex = g_regex_new("(?:LWP |process |Thread \\d+\\.)(\\d+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *number =
        name && g_regex_match(regex, name, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return number ? (pid_t)g_ascii_strtoll(number, NULL, 10) : 0;
}

pid_t rk_inspect_find_tid(RkInferior *inferior, int thread)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = ask_identity(inferior, thread, batch);
    rk_mi_batch_await(batch);
    return read_tid(call);
}

int rk_inspect_find_thread(RkInferior *inferior, pid_t tid, int fallback)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH_VALUE (const RkGdbThread, thread, inferior->threads) {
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

void rk_inspect_find_waves(RkInferior *inferior)
{
    g_autoptr(json_t) result = inferior->instance->vendor == &rk_vendor_rocm
                                   ? rk_inferior_ask(inferior, "-thread-info")
                                   : NULL;
    const json_t *threads = json_object_get(result, "threads");
    for (size_t i = 0; i < json_array_size(threads); i++) {
        const json_t *listed = json_array_get(threads, i);
        RkGdbThread *thread = rk_inferior_find_thread(inferior, (int)rk_mi_number(listed, "id"));
        if (thread) {
            thread->is_wave = rk_text_matches(rk_mi_text(listed, "target-id"), "AMDGPU*");
        }
    }
}

// gdb reads the kernel's register set, which we ask for as one list in the same order.
static char *quote_register_list(void)
{
    g_auto(GStrv) names = g_strsplit(rk_arch.kernel_registers, " ", -1);
    g_autofree char *list = g_strjoinv(",(long)$", names);
    return g_strdup_printf("\"output/x {(long)$%s}\"", list);
}

static void ask_registers(RkInferior *inferior, RkMiBatch *batch)
{
    g_autofree char *command = quote_register_list();
    rk_inspect_find_waves(inferior);
    rk_gpu_leave(inferior);
    RK_FOREACH_VALUE (const RkGdbThread, thread, inferior->threads) {
        if (thread->is_wave) {
            continue;
        }
        ask_identity(inferior, thread->id, batch);
        rk_gdb_send(inferior->instance->gdb, batch, inferior,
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

void rk_inspect_copy(RkGdbPool *pool, GPtrArray *snapshots)
{
    g_autoptr(GPtrArray) inferiors = g_ptr_array_new();
    g_autoptr(GHashTable) by_inferior = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkSnapshot, snapshot, snapshots) {
        RkInferior *inferior = rk_gdb_pool_find(pool, snapshot->pid);
        if (inferior && (inferior->state == RK_RUNNING || inferior->state == RK_STOPPED)) {
            snapshot->obstacle = (RkObstacle){0};
            g_ptr_array_add(inferiors, inferior);
            g_hash_table_insert(by_inferior, inferior, snapshot);
        } else if (!snapshot->obstacle.cause) {
            rk_snapshot_copy_without_pause(snapshot);
        }
    }
    rk_run_control_pause(pool, inferiors);
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    RK_FOREACH (RkInferior, inferior, inferiors) {
        ask_registers(inferior, batch);
    }
    rk_mi_batch_await(batch);
    for (size_t i = 0; i < batch->len; i += 2) {
        const RkMiCall *identity = batch->pdata[i];
        RkSnapshot *snapshot = g_hash_table_lookup(by_inferior, identity->owner);
        if (identity->error) {
            snapshot->obstacle =
                (RkObstacle){rk_text_intern("timeout"), rk_text_intern(identity->error)};
        } else {
            copy_thread(snapshot, identity, batch->pdata[i + 1]);
        }
    }
    RK_FOREACH (RkInferior, inferior, inferiors) {
        rk_snapshot_finish_copying(g_hash_table_lookup(by_inferior, inferior));
        rk_gpu_restore_focus(inferior);
    }
    // A proof of deadlock needs them to be seen running again.
    rk_gdb_pool_settle(pool);
    RK_FOREACH (RkGdbInstance, instance, pool->instances) {
        rk_gdb_send(instance->gdb, batch, NULL, "-gdb-show non-stop");
    }
    rk_mi_batch_await(batch);
}
