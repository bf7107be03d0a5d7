/* memory.c: what Rankle's libraries and Python keep in a rank's memory. */
#include "fuzz.h"

#include "common/base/scoped.h"
#include "common/rank_interface/nccl_log.h"
#include "node/runtimes/ledger_reader.h"
#include "node/runtimes/nccl_record.h"
#include "node/runtimes/python_code.h"
#include "node/stacks/traceback.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

/** These records are large and mostly zeros. So an input has only pieces, each after this. */
typedef struct {
    uint32_t offset, length;
} Piece;

static void spread(const char *bytes, size_t size, char *record, size_t record_size)
{
    for (Piece piece; size >= sizeof piece;) {
        memcpy(&piece, bytes, sizeof piece);
        size_t length = MIN(piece.length, size - sizeof piece), offset = piece.offset % record_size;
        memcpy(record + offset, bytes + sizeof piece, MIN(length, record_size - offset));
        bytes += sizeof piece + length;
        size -= sizeof piece + length;
    }
}

// The same ledger stands for two ranks.
void fuzz_ledgers(const char *bytes, size_t size)
{
    rk_autofd int fd = memfd_create("ledger", MFD_ALLOW_SEALING);
    g_assert_no_errno(ftruncate(fd, sizeof(RkLedgerPage)));
    g_assert_no_errno(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
    RkLedgerPage *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    spread(bytes, size, (char *)page, sizeof *page);
    page->header.magic = RK_LEDGER_MAGIC;
    g_autoptr(GPtrArray) round = rk_rank_ledgers_new();
    for (int i = 0; i < 2; i++, page->header.rank ^= 1) {
        // No process has that id.
        g_autoptr(RkLedgerReader) reader = rk_ledger_reader_new(fd, INT32_MAX, NULL);
        g_autoptr(RkRankLedger) copy = rk_ledger_reader_copy(reader, RK_COPY_WHOLE);
        g_assert_true(rk_rank_ledger_is_valid(copy));
        copy->gone = false;
        if (copy->size <= FUZZ_MAX_RANKS) {
            g_ptr_array_add(round, g_steal_pointer(&copy));
        }
    }
    munmap(page, sizeof *page);
    fuzz_judge(round);
}

void fuzz_nccl(const char *bytes, size_t size)
{
    const uint64_t address = 1 << 20;
    RkNcclLog *log = g_new0(RkNcclLog, 1);
    spread(bytes, size, (char *)&log->calls, sizeof log->calls);
    log->calls.magic = RK_NCCL_MAGIC;
    g_autoptr(RkSnapshot) snapshot = rk_snapshot_new(0);
    snapshot->maps = snapshot->maps ? snapshot->maps : rk_maps_new();
    snapshot->memory = snapshot->memory ? snapshot->memory : rk_memory_new(0);
    rk_maps_add(snapshot->maps,
                &(RkMapping){address, address + sizeof *log, .path = "/memfd:" RK_NCCL_LOG_NAME});
    rk_memory_add(snapshot->memory, address, g_bytes_new_take(log, sizeof *log));
    g_autofree RkLedgerSites *sites = NULL;
    G_GNUC_UNUSED g_autoptr(RkRankLedger) record = rk_nccl_record_read(snapshot, 0, &sites);
}

void fuzz_python(const char *bytes, size_t size)
{
    g_autoptr(GBytes) table = g_bytes_new(bytes, size);
    for (int64_t offset = -2; offset < 1 << 20; offset = 8 * offset + 16) {
        for (uint32_t minor = 8; minor <= 15; minor++) {
            rk_python_find_line(minor, table, size % 2 ? INT32_MAX : 1, offset);
        }
        rk_python_find_handler_depth(table, offset);
    }
}

void fuzz_tracebacks(const char *bytes, size_t size)
{
    rk_autofd int fd = memfd_create("traceback", 0);
    g_assert_cmpint(write(fd, bytes, size), ==, size);
    G_GNUC_UNUSED g_autoptr(GPtrArray) stacks = rk_tracebacks_read(fd);
}
