#include "rank/replay/system/call.h"

#include "rank/buffers/readable_word.h"
#include "rank/replay/divergence.h"
#include "rank/replay/log_reader.h"
#include "rank/replay/log_writer.h"

#include <errno.h>
#include <fcntl.h>

static bool is_in_main;

static size_t measure_text(const char *text)
{
    return text ? (strlen(text) + 8) & ~(size_t)7 : 0;
}

static const char *find_text(const RkLogRecord *record, const char *name)
{
    const RkCallRecord *head = rk_log_data(record);
    const char *text = (const char *)(head + 1);
    if (record->size < sizeof *head || head->text_size > record->size - sizeof *head ||
        head->text_size % 8 != 0 || (head->text_size > 0 && text[head->text_size - 1])) {
        rk_log_reject(record, name);
    }
    return head->text_size > 0 ? text : "";
}

static bool is_next(const RkCall *call)
{
    const RkLogRecord *record = rk_log_peek(call->name);
    return record && record->type == RK_RECORD_SYSTEM + call->id &&
           strcmp(find_text(record, call->name), call->text ? call->text : "") == 0 &&
           ((const RkCallRecord *)rk_log_data(record))->number == call->number;
}

static bool is_about_descriptor(RkSystemCall id)
{
    return id == RK_CALL_read || id == RK_CALL_pread || id == RK_CALL_lseek ||
           id == RK_CALL_fstat || id == RK_CALL_mmap;
}

static void take(RkCall *call)
{
    const RkLogRecord *record = rk_log_take(RK_RECORD_SYSTEM + call->id, call->name);
    const char *text = find_text(record, call->name);
    const RkCallRecord *head = rk_log_data(record);
    // Not every descriptor has a name, nor does every form of fstat() give it.
    bool is_file = is_about_descriptor(call->id);
    bool is_comparable = !is_file || (*text && call->text && *call->text);
    if (is_comparable && strcmp(text, call->text ? call->text : "") != 0) {
        rk_diverge((RkDivergenceFacts){RK_DIVERGED_TEXT, call->name, is_file ? "file" : "name",
                                       .actual_text = call->text, .recorded_text = text});
    }
    bool is_size = call->id == RK_CALL_read || call->id == RK_CALL_pread ||
                   call->id == RK_CALL_getrandom || call->id == RK_CALL_mmap;
    rk_diverge_unless_equal(call->name,
                            is_size                     ? "size"
                            : call->id == RK_CALL_lseek ? "offset"
                            : call->id == RK_CALL_open  ? "mode"
                                                        : "argument",
                            call->number, head->number);
    call->is_replayed = true;
    call->record = record;
    call->result = head->result;
    call->error = head->error;
    call->data = (const char *)(head + 1) + head->text_size;
    call->size = record->size - sizeof *head - head->text_size;
}

// The header has room for only so many limits, so one call of a clock is named, and one of the
// rest.
static void name_thread_call(RkSystemCall id)
{
    static bool was_named[2];
    bool *flag = &was_named[id <= RK_CALL_getrusage];
    if (!__atomic_load_n(flag, __ATOMIC_RELAXED) &&
        !__atomic_exchange_n(flag, true, __ATOMIC_RELAXED)) {
        rk_log_name_limit(RK_LIMIT_THREAD_CALL, rk_system_call_name(id));
    }
}

static bool describes_host(const char *path)
{
    return path && (strncmp(path, "/sys/", strlen("/sys/")) == 0 ||
                    strncmp(path, "/proc/", strlen("/proc/")) == 0);
}

// A runtime's threads look at clocks and at the host, and that does no harm.
static bool would_invent_data(const RkCall *call)
{
    if (call->id == RK_CALL_open) {
        return call->text && (call->number & O_ACCMODE) != O_WRONLY && !(call->number & O_TRUNC) &&
               !describes_host(call->text);
    }
    return call->id == RK_CALL_getrandom || call->id == RK_CALL_arc4random ||
           call->id == RK_CALL_random_device || call->id == RK_CALL_opendir ||
           call->id == RK_CALL_fork || call->id == RK_CALL_system || call->id == RK_CALL_popen;
}

const char *rk_text_if_readable(const char *text)
{
    uintptr_t word = (uintptr_t)rk_maybe_null(text) & -(uintptr_t)sizeof(uint64_t);
    return word && rk_word_is_readable((const void *)word) ? text : NULL;
}

RkCall rk_call_begin(RkCall call, const void *caller, bool is_optional)
{
    bool is_programs = !rk_replay_is_guarded() && !rk_is_support_code(caller);
    if (is_programs && !is_about_descriptor(call.id)) {
        call.text = rk_text_if_readable(call.text);
        // Which of these files LLVM's OpenMP reads depends on cpuid, which is not recorded.
        is_programs = !describes_host(call.text) || !rk_is_openmp(caller);
    }
    if (!is_programs) {
        rk_replay_resume_guard(rk_replay_suspend_guard() + 1);
        return call;
    }
    RkReplayMode mode = rk_replay_enter();
    bool counts = is_in_main || call.id <= RK_LAST_EARLY_CALL;
    if (is_in_main && call.id != RK_CALL_write && rk_replay_is_other_thread()) {
        name_thread_call(call.id);
    }
    call.is_recorded = counts && mode == RK_REPLAY_RECORDING;
    if (counts && mode == RK_REPLAY_REPLAYING && ((is_in_main && !is_optional) || is_next(&call))) {
        take(&call);
    }
    call.is_unlogged = rk_replay.mode == RK_REPLAY_REPLAYING && !call.is_replayed;
    if (call.is_unlogged && is_in_main && rk_replay_is_other_thread() && would_invent_data(&call)) {
        rk_diverge_uncovered(call.name, RK_LIMIT_THREAD_CALL);
    }
    return call;
}

void rk_call_end(RkCall *call)
{
    if (call->is_replayed) {
        errno = call->error;
    }
    rk_replay_leave();
}

void *rk_call_reserve(const RkCall *call, size_t size)
{
    size_t head_size = call->is_recorded ? sizeof(RkCallRecord) + measure_text(call->text) : 0;
    char *room = call->is_recorded ? rk_log_reserve(head_size + size) : NULL;
    return room ? room + head_size : NULL;
}

void rk_call_commit(const RkCall *call, int64_t result, size_t size)
{
    size_t text_size = measure_text(call->text);
    RkCallRecord *head = rk_log_reserve(sizeof *head + text_size + size);
    if (head) {
        *head = (RkCallRecord){result, call->number, errno, (uint32_t)text_size};
        strncpy((char *)(head + 1), call->text ? call->text : "", text_size);
        rk_log_commit(RK_RECORD_SYSTEM + call->id, sizeof *head + text_size + size);
    }
}

void rk_call_log(const RkCall *call, int64_t result, const void *data, size_t size)
{
    void *room = rk_call_reserve(call, size);
    if (room) {
        memcpy(room, size > 0 ? data : "", size);
        rk_call_commit(call, result, size);
    }
}

void rk_call_exchange(const RkCall *call, int64_t result, void *data, size_t size)
{
    data = rk_maybe_null(data);
    size = data ? size : 0;
    if (!call->is_replayed) {
        rk_call_log(call, result, data, size);
        return;
    }
    rk_diverge_unless_equal(call->name, "size", (int64_t)size, (int64_t)call->size);
    if (size > 0) {
        memcpy(data, call->data, size);
    }
}

void rk_call_require(const RkCall *call, bool makes_sense)
{
    if (call->is_replayed && !makes_sense) {
        rk_log_reject(call->record, call->name);
    }
}

const char *rk_call_data_as_text(const RkCall *call)
{
    rk_call_require(call, call->size == 0 || !((const char *)call->data)[call->size - 1]);
    return call->size > 0 ? call->data : NULL;
}

void rk_call_refuse(const char *name, RkLimitKind limit, const void *caller)
{
    if (!is_in_main || rk_replay_is_guarded() || rk_is_support_code(caller)) {
        return;
    }
    rk_log_name_limit(limit, name);
    if (rk_replay.mode == RK_REPLAY_REPLAYING) {
        rk_diverge_uncovered(name, limit);
    }
}

void rk_call_note_main(void)
{
    RkReplayMode mode = rk_replay_enter();
    if (mode == RK_REPLAY_RECORDING) {
        rk_log_append(RK_RECORD_MAIN, NULL, 0, NULL, 0);
    } else if (mode == RK_REPLAY_REPLAYING) {
        for (const RkLogRecord *early; (early = rk_log_peek("main")) &&
                                       early->type - RK_RECORD_SYSTEM <= RK_LAST_EARLY_CALL;) {
            rk_log_take_any("main");
        }
        rk_log_take(RK_RECORD_MAIN, "main");
    }
    is_in_main = true;
    rk_replay_leave();
}

bool rk_call_is_in_main(void)
{
    return is_in_main;
}
