/* python_values.c: expressions that Rankle evaluates for Python, and the listings of what values
 * hold. */
#include "fuzz.h"

#include "common/base/scoped.h"
#include "node/backend/content_listing.h"
#include "node/backend/contents.h"
#include "node/backend/inferior.h"
#include "node/backend/value_ops.h"
#include "node/python_memory/expression.h"
#include "node/python_memory/operand_text.h"

// The heap is empty, so only constants have values.
void fuzz_python_expressions(const char *text, size_t size G_GNUC_UNUSED)
{
    RkInterpreter interpreter = {0};
    g_assert_true(rk_python_layout_from_version(12, &interpreter.layout));
    g_autoptr(RkMemory) memory = rk_memory_new(0);
    g_autoptr(RkHeap) heap = rk_heap_new(memory, &interpreter);
    g_auto(RkHeapReading) reading = rk_reading_begin(heap);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    RkOperand value = rk_python_evaluate(&reading, &(RkPythonFrame){0}, valid);
    if (!rk_reading_has_failed(&reading)) {
        G_GNUC_UNUSED g_auto(RkOperandText) shown = rk_operand_show(&reading, value, 200);
    }
}

static bool read_memory(RkInferior *inferior G_GNUC_UNUSED, const char *space G_GNUC_UNUSED,
                        uint64_t address, void *bytes, size_t size)
{
    return fuzz_read_memory(address, bytes, size);
}

void fuzz_listings(const char *text, size_t size G_GNUC_UNUSED)
{
    RkInferior inferior = {.backend =
                               &(RkBackend){.value = &(RkValueOps){.read_memory = read_memory}}};
    g_autoptr(RkContentListing) listing = rk_content_listing_parse(&inferior, text);
    RkByteSource memory = rk_inferior_byte_source(&inferior);
    RK_FOREACH_VALUE (const RkContentItem, item, listing->items) {
        int64_t count = item->array ? rk_strided_array_count(item->array) : 0;
        // A longer one takes only longer.
        if (item->array && count < 1 << 16) {
            rk_schema_free(&rk_array_summary_schema,
                           rk_strided_array_summarise(item->array, memory));
            g_free(rk_strided_array_format_first(item->array, memory));
        }
        if (count > 0) {
            g_free(rk_content_item_name(item, count - 1));
            g_free(rk_strided_array_format(item->array, memory, count - 1));
        }
    }
}
