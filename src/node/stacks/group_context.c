#include "node/stacks/group_context.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/launchers/launcher.h"
#include "node/runtimes/environment.h"
#include "node/runtimes/python_values.h"
#include "node/symbols/python_handlers.h"
#include "node/target/proc.h"

#include <stdlib.h>
#include <string.h>

static int64_t read_variable(GBytes *environment, const char *name)
{
    const char *value = rk_environment_get(environment, name);
    return value ? g_ascii_strtoll(value, NULL, 10) : 0;
}

static bool will_be_restarted(pid_t pid)
{
    g_autoptr(GBytes) environment = pid ? rk_environment_read(pid) : NULL;
    return environment && read_variable(environment, "TORCHELASTIC_MAX_RESTARTS") >
                              read_variable(environment, "TORCHELASTIC_RESTART_COUNT");
}

// PyTorch, the frameworks around it and what starts a script at most log an error before the rank
// ends. Other parts of Python's library, such as asyncio, catch the errors of what they call.
static bool lets_errors_pass(const RkFrame *frame, bool calls_script)
{
    const char *package = strstr(frame->file, "-packages/");
    if (!rk_frame_is_python_library(frame)) {
        return false;
    }
    if (package) {
        return rk_text_matches(strchr(package, '/') + 1,
                               "torch/* lightning* pytorch_lightning/* accelerate/* "
                               "transformers/* deepspeed/* tqdm/* click/* hydra/*");
    }
    return !calls_script || frame->file[0] == '<' ||
           rk_text_matches(rk_text_basename(frame->file),
                           "runpy.py threading.py spawn.py forkserver.py popen_* context.py") ||
           g_str_has_suffix(frame->file, "/multiprocessing/process.py");
}

static bool catches_errors(const RkPythonThread *thread, RkSourceCache *sources, pid_t pid)
{
    bool has_script = false, is_spawned = false;
    RK_FOREACH_VALUE (const RkPythonFrame, each, thread->frames) {
        const RkFrame *frame = &each->frame;
        if (!frame->file) {
            continue;
        }
        has_script |= strstr(frame->file, "/torch/distributed/") != NULL;
        is_spawned |= strstr(frame->file, "/multiprocessing/") != NULL;
        // multiprocessing starts a script from a "<string>".
        if (lets_errors_pass(frame, has_script) || (is_spawned && frame->file[0] == '<')) {
            continue;
        }
        has_script = true;
        const char *source = rk_source_cache_read(sources, frame->file, pid);
        if (!source || rk_python_line_is_guarded(source, frame->line)) {
            return true;
        }
    }
    return false;
}

// Returns the global rank that the call in @frame names as its root, or -1.
static int32_t read_root(RkHeap *heap, const RkPythonFrame *frame, const RkRankSet *members)
{
    g_autoptr(GArray) locals = rk_python_read_locals(heap, frame);
    RK_FOREACH_VALUE (const RkPythonLocal, local, locals) {
        guint64 root = 0;
        if (!rk_text_matches(local->name, "src dst group_src group_dst") ||
            !g_ascii_string_to_unsigned(local->text, 10, 0, RK_MAX_RANKS, &root, NULL)) {
            continue;
        }
        if (!g_str_has_prefix(local->name, "group_")) {
            return (int32_t)root;
        }
        RK_FOREACH_RANK (member, members) {
            if (root-- == 0) {
                return (int32_t)member;
            }
        }
    }
    return -1;
}

// The flight recorder keeps no roots. The call's own frame has one for as long as it waits.
static void add_root(RkRankLedger *record, RkHeap *heap, const RkPythonThread *thread)
{
    const RkPythonFrame *frame =
        thread->frames->len ? &g_array_index(thread->frames, RkPythonFrame, 0) : NULL;
    if (!frame || !frame->frame.file ||
        !g_str_has_suffix(frame->frame.file, "/torch/distributed/distributed_c10d.py")) {
        return;
    }
    RkGroupOp *only = NULL;
    RK_FOREACH_VALUE (RkGroupOp, op, record->group_ops) {
        if (op->state == RK_GROUP_OP_PENDING && only) {
            return;
        }
        only = op->state == RK_GROUP_OP_PENDING ? op : only;
    }
    const RkGroup *group = only ? rk_groups_find(record->groups, only->group) : NULL;
    // NCCL's calls do not wait, so a pending operation may be an earlier call's.
    if (group && group->backend == RK_GROUP_BACKEND_GLOO && only->number == group->enqueued &&
        only->name == frame->frame.function && only->kind == RK_GROUP_OP_COLLECTIVE) {
        g_autoptr(RkRankSet) members = rk_group_members(record->group_members, group->id);
        only->root = read_root(heap, frame, members);
        only->has_root = only->root >= 0;
    }
}

// Each of gloo's groups has a thread for its connections. A spare one belongs to a group that was
// made without torch.distributed's registry, and whose messages cannot be read.
static void note_private_groups(RkRankLedger *record, pid_t pid)
{
    g_autoptr(GArray) tids = rk_proc_list_threads(pid);
    int spare = 0;
    RK_FOREACH_VALUE (const pid_t, tid, tids) {
        g_autofree char *name = rk_proc_read(*tid, "comm", NULL);
        spare += g_strcmp0(name, "gloo_tcp_loop\n") == 0;
    }
    RK_FOREACH_VALUE (const RkGroup, group, record->groups) {
        spare -= group->backend == RK_GROUP_BACKEND_GLOO && group->size > 0;
    }
    RK_FOREACH_VALUE (RkGroup, group, record->groups) {
        group->lacks_messages |= spare > 0 && group->backend == RK_GROUP_BACKEND_GLOO;
    }
}

void rk_group_context_add(RkRankLedger *record, const RkPython *python, RkSourceCache *sources,
                          pid_t pid)
{
    record->read_us = pid ? g_get_real_time() : 0;
    record->recovery = will_be_restarted(pid) ? RK_RECOVERY_RESTART : RK_RECOVERY_NONE;
    if (pid) {
        note_private_groups(record, pid);
    }
    RK_FOREACH (const RkPythonThread, thread, python && python->heap ? python->threads : NULL) {
        if (catches_errors(thread, sources, pid)) {
            record->recovery = RK_RECOVERY_HANDLER;
        }
        if (record->whole) {
            add_root(record, python->heap, thread);
        }
    }
}
