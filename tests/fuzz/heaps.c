/* heaps.c: the objects of Python and of PyTorch's flight recorder in a rank's memory.
 * memory_seeds.py writes the first inputs. */
#include "fuzz.h"

#include "common/base/scoped.h"
#include "node/python_memory/children.h"
#include "node/python_memory/expression.h"
#include "node/python_memory/items.h"
#include "node/python_memory/loading.h"
#include "node/python_memory/operand_text.h"
#include "node/python_memory/variables.h"
#include "node/runtimes/flight_recorder.h"
#include "node/runtimes/python_checksum.h"

#include <string.h>

/** An input is this, and then the pieces of a memory. */
typedef struct {
    uint64_t root;  /* Where the reading starts. */
    uint64_t minor; /* Python's version. */
} Start;

/** The bytes follow. The rest of their pages is zeros. */
typedef struct __attribute__((packed)) {
    uint64_t address;
    uint8_t length;
} Piece;

// The made-up interpreter has no file.
FUZZ_STAND_IN(rk_module_read);
__typeof__(rk_module_read) real_module_read __asm__("__real_rk_module_read");
bool stand_in_rk_module_read(const RkModule *module, uint64_t address, void *buffer, size_t size)
{
    return module && real_module_read(module, address, buffer, size);
}

static char *obtain_page(RkMemory *memory, GHashTable *pages, uint64_t address)
{
    char *page = g_hash_table_lookup(pages, GSIZE_TO_POINTER(address));
    if (!page) {
        g_hash_table_insert(pages, GSIZE_TO_POINTER(address), page = g_malloc0(RK_PAGE_BYTES));
        rk_memory_add(memory, address, g_bytes_new_take(page, RK_PAGE_BYTES));
    }
    return page;
}

static RkMemory *make_memory(const char *bytes, size_t size, Start *start)
{
    RkMemory *memory = rk_memory_new(0);
    g_autoptr(GHashTable) pages = g_hash_table_new(NULL, NULL);
    memcpy(start, bytes, MIN(size, sizeof *start));
    Piece piece;
    for (size_t at = sizeof *start; at + sizeof piece <= size; at += piece.length) {
        memcpy(&piece, bytes + at, sizeof piece);
        at += sizeof piece;
        size_t skip = piece.address % RK_PAGE_BYTES;
        memcpy(obtain_page(memory, pages, piece.address - skip) + skip, bytes + at,
               MIN(MIN(piece.length, size - at), RK_PAGE_BYTES - skip));
    }
    return memory;
}

// The later versions have a table of their layout. These keep that of 3.12, and take their own ways
// in the code.
static RkInterpreter make_interpreter(Start start)
{
    RkInterpreter interpreter = {.runtime = start.root};
    uint32_t minor = CLAMP(start.minor % 16, RK_PYTHON_OLDEST, RK_PYTHON_NEWEST);
    g_assert_true(rk_python_layout_from_version(MIN(minor, 12), &interpreter.layout));
    interpreter.layout.minor = minor;
    return interpreter;
}

static void examine(RkHeapReading *reading, RkOperand operand, int depth)
{
    G_GNUC_UNUSED g_auto(RkOperandText) shown = rk_operand_show(reading, operand, 200);
    rk_operand_classify(reading, operand, &(int64_t){0});
    rk_operand_length(reading, operand);
    rk_operand_is_true(reading, operand);
    rk_operand_item(reading, operand, rk_operand_from_int(-1));
    rk_operand_contains(reading, operand, rk_operand_from_utf8(reading, "key"));
    rk_reading_forget_failure(reading);
    g_autoptr(GArray) children = rk_operand_list_children(reading, operand, 0, 4);
    for (guint i = 0; children && depth > 0 && i < MIN(children->len, 4); i++) {
        examine(reading, g_array_index(children, RkChild, i).value, depth - 1);
    }
}

void fuzz_python_objects(const char *bytes, size_t size)
{
    Start start = {0};
    g_autoptr(RkMemory) memory = make_memory(bytes, size, &start);
    RkInterpreter interpreter = make_interpreter(start);
    g_autoptr(RkHeap) heap = rk_heap_new(memory, &interpreter);
    g_auto(RkHeapReading) reading = rk_reading_begin(heap);
    examine(&reading, rk_operand_load(&reading, start.root), 1);
    g_autoptr(GString) checksum = g_string_new(NULL);
    rk_python_checksum_append(checksum, heap, start.root, &(size_t){RK_PYTHON_CHECKSUM_ITEMS});
}

void fuzz_python_threads(const char *bytes, size_t size)
{
    Start start = {0};
    g_autoptr(RkMemory) memory = make_memory(bytes, size, &start);
    RkInterpreter interpreter = make_interpreter(start);
    g_autoptr(RkPython) python = rk_python_new(&interpreter, true);
    rk_python_capture(python, memory);
    rk_python_capture_tasks(python);
    rk_python_name_threads(python);
    RK_FOREACH (const RkPythonThread, thread, python->threads) {
        RK_FOREACH_VALUE (const RkPythonFrame, frame, thread->frames) {
            g_auto(RkHeapReading) reading = rk_reading_begin(python->heap);
            g_array_unref(rk_variables_list(python->heap, frame, false));
            rk_python_evaluate(&reading, frame, "(numbers[1:], table['key'], point.x, missing)");
        }
    }
}

static uint32_t name_site(const RkFlightFrame *frames, size_t count, void *data G_GNUC_UNUSED)
{
    return frames[count - 1].offset & 1;
}

// The root is the last page of the library's file.
void fuzz_flight_recorders(const char *bytes, size_t size)
{
    Start start = {0};
    g_autoptr(RkMemory) memory = make_memory(bytes, size, &start);
    g_autoptr(RkHeap) heap = rk_heap_new(memory, &(RkInterpreter){0});
    g_autoptr(RkMaps) maps = rk_maps_new();
    rk_maps_add(maps,
                &(RkMapping){start.root, start.root + RK_PAGE_BYTES, .path = "/libtorch_cuda.so"});
    RkFlightRecorder recorder = rk_flight_recorder_find(heap, maps, RK_GROUP_BACKEND_NCCL);
    if (!recorder.address) {
        return;
    }
    rk_flight_recorder_progress(heap, &recorder);
    g_autoptr(RkRankLedger) ledger = rk_rank_ledger_new();
    ledger->rank = 0;
    ledger->size = 2;
    RkFlightRecord *record = rk_flight_record_new(ledger);
    rk_flight_record_add_members(record, "0", (const uint32_t[]){0, 1}, 2);
    RkFlightReading reading = {name_site, .kept = 2};
    RkFlightResult result =
        rk_flight_recorder_read(&(RkCxxMemory){heap}, &recorder, &reading, record);
    rk_flight_record_finish(record, result == RK_FLIGHT_WRAPPED, reading.kept);
    g_assert_true(rk_rank_ledger_is_valid(ledger));
}
