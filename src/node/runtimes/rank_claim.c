#include "node/runtimes/rank_claim.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/runtimes/python_values.h"
#include "node/runtimes/torch_groups.h"
#include "node/target/memory_lock.h"

struct RkClaimReader {
    RkModuleCache *modules;
    RkPythonFinder *python;
    RkTorchReader *torch;
};

RkClaimReader *rk_claim_reader_new(void)
{
    RkClaimReader *reader = g_new(RkClaimReader, 1);
    reader->modules = rk_module_cache_new(NULL);
    reader->python = rk_python_finder_new(reader->modules);
    reader->torch = rk_torch_reader_new(reader->modules, reader->python);
    return reader;
}

void rk_claim_reader_free(RkClaimReader *reader)
{
    rk_torch_reader_free(reader->torch);
    rk_python_finder_free(reader->python);
    rk_module_cache_free(reader->modules);
    g_free(reader);
}

static bool is_in(const RkPythonFrame *frame, const char *file, const char *functions)
{
    return rk_text_matches(frame->frame.function, functions) && frame->frame.file &&
           g_str_has_suffix(frame->frame.file, file);
}

static bool read_count(RkHeap *heap, const RkPythonFrame *frame, const char *name, uint32_t *count)
{
    g_autoptr(GArray) locals = rk_python_read_locals(heap, frame);
    RK_FOREACH_VALUE (const RkPythonLocal, local, locals) {
        guint64 value;
        if (g_str_equal(local->name, name) &&
            g_ascii_string_to_unsigned(local->text, 10, 0, RK_MAX_RANKS - 1, &value, NULL)) {
            *count = value;
            return true;
        }
    }
    return false;
}

// With init_method "env://", only the rendezvous has the numbers until all ranks have come.
static void read_frame(RkHeap *heap, const RkPythonFrame *frame, RkRankClaim *claim)
{
    uint32_t rank, size;
    if (is_in(frame, "/torch/distributed/distributed_c10d.py", "init_process_group") ||
        is_in(frame, "/torch/distributed/rendezvous.py",
              "_env_rendezvous_handler _tcp_rendezvous_handler")) {
        if (read_count(heap, frame, "rank", &rank) &&
            read_count(heap, frame, "world_size", &size) && rank < size) {
            claim->rank = rank;
            claim->size = size;
        }
    } else if (is_in(frame, "/torch/multiprocessing/spawn.py", "_wrap")) {
        claim->has_index |= read_count(heap, frame, "i", &claim->index);
    } else if (is_in(frame, "/torch/multiprocessing/spawn.py", "start_processes")) {
        read_count(heap, frame, "nprocs", &claim->n_children);
    }
}

// In a forked process, the frames beyond the first _bootstrap() are copies of its parent's.
static void read_thread(RkHeap *heap, const GArray *frames, RkRankClaim *claim)
{
    const char *target = NULL;
    RK_FOREACH_VALUE (const RkPythonFrame, frame, frames) {
        if (is_in(frame, "/multiprocessing/process.py", "_bootstrap")) {
            claim->target = target ? target : claim->target;
            return;
        }
        if (!is_in(frame, "/multiprocessing/process.py", "run")) {
            target = rk_text_intern_printf("%s %s", frame->frame.file, frame->frame.function);
        }
        read_frame(heap, frame, claim);
    }
}

static bool is_locked(pid_t pid)
{
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof pid);
    g_autoptr(GHashTable) locked = rk_find_locked_processes(g_array_append_val(pids, pid));
    return g_hash_table_size(locked) > 0;
}

void rk_claim_reader_read(RkClaimReader *reader, pid_t pid, RkRankClaim *claim)
{
    g_autoptr(RkSnapshot) snapshot = is_locked(pid) ? NULL : rk_snapshot_prepare(pid);
    if (!snapshot || !rk_snapshot_has_torch(snapshot)) {
        return;
    }
    RkInterpreter interpreter = rk_python_finder_find(reader->python, snapshot);
    if (!interpreter.runtime) {
        return;
    }
    g_autoptr(RkPython) python = rk_python_new(&interpreter, false);
    rk_python_capture(python, snapshot->memory);
    RK_FOREACH (const RkPythonThread, thread, python->threads) {
        read_thread(python->heap, thread->frames, claim);
    }
    uint32_t rank, size;
    if (rk_torch_reader_identify(reader->torch, pid, &rank, &size)) {
        claim->rank = rank;
        claim->size = size;
    }
}
