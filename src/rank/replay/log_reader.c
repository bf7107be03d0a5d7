#include "rank/replay/log_reader.h"

#include "rank/replay/divergence.h"
#include "rank/replay/kernel.h"
#include "rank/replay/system/call_names.h"

#include <fcntl.h>
#include <sys/stat.h>

const char *(*rk_log_name_mpi_record)(const RkLogRecord *record);

static struct {
    const RkLogHeader *header;
    uint64_t length, offset;
    const RkLogRecord *next; // The one at the offset, once it has passed its checksum.
} input;

bool rk_log_open(const char *path)
{
    long fd = rk_kernel(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    struct stat file = {0};
    long address = rk_kernel(SYS_fstat, fd, &file) < 0 || file.st_size < RK_LOG_FIRST_RECORD
                       ? -1
                       : rk_kernel(SYS_mmap, NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    rk_kernel(SYS_close, fd);
    if (address < 0) {
        return false;
    }
    rk_kernel(SYS_madvise, address, file.st_size, MADV_SEQUENTIAL);
    const RkLogHeader *header = input.header = (const RkLogHeader *)address;
    input.length = header->length & RK_LOG_LENGTH_MASK;
    input.length = input.length < (uint64_t)file.st_size ? input.length : (uint64_t)file.st_size;
    input.offset = RK_LOG_FIRST_RECORD;
    for (size_t i = 0; i < RK_LOG_MAX_LIMITS && header->limits[i].kind; i++) {
        rk_divergence_note_limit(header->limits[i].kind);
    }
    rk_replay.rank = header->rank;
    rk_replay.size = header->size;
    rk_replay.mode = RK_REPLAY_REPLAYING;
    return true;
}

static _Noreturn void stop_at_damage(uint64_t offset, const char *call)
{
    rk_diverge((RkDivergenceFacts){RK_DIVERGED_DAMAGE, call, .recorded = (int64_t)offset});
}

void rk_log_reject(const RkLogRecord *record, const char *call)
{
    stop_at_damage((const char *)record - (const char *)input.header, call);
}

const RkLogRecord *rk_log_peek(const char *call)
{
    if (!input.next && input.offset < input.length) {
        input.next = rk_log_record_at(input.header, input.length, input.offset);
        if (!input.next) {
            stop_at_damage(input.offset, call);
        }
    }
    return input.next;
}

const RkLogRecord *rk_log_take_any(const char *call)
{
    const RkLogRecord *record = rk_log_peek(call);
    if (!record) {
        rk_diverge(
            (RkDivergenceFacts){RK_DIVERGED_END_OF_LOG, call, .recorded = input.header->end});
    }
    input.next = NULL;
    input.offset += rk_log_record_span(record->size);
    rk_replay.n_taken++;
    return record;
}

const char *rk_log_name_record(const RkLogRecord *record)
{
    const char *name = record->type >= RK_RECORD_MPI && rk_log_name_mpi_record
                           ? rk_log_name_mpi_record(record)
                           : rk_system_call_name(record->type - RK_RECORD_SYSTEM);
    return name ? name : "another function";
}

const RkLogRecord *rk_log_take(uint32_t type, const char *call)
{
    const RkLogRecord *record = rk_log_peek(call);
    if (record && record->type != type) {
        rk_diverge((RkDivergenceFacts){RK_DIVERGED_CALL, call,
                                       .recorded_text = rk_log_name_record(record)});
    }
    return rk_log_take_any(call);
}
