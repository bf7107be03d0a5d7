#include "front_end/render/heap_text.h"

#include "common/base/duration.h"
#include "common/base/text.h"
#include "common/protocol/heap_messages.h"
#include "front_end/render/wording.h"

#include <inttypes.h>

static void describe_block(GString *text, bool is_freed, int64_t size)
{
    g_string_append_printf(text, "a %sblock of %" PRId64 " byte%s", is_freed ? "freed " : "", size,
                           size == 1 ? "" : "s");
}

static void describe_access(const RkHeapFacts *facts, GString *text)
{
    bool has_line = facts->sighting < RK_HEAP_SEEN_AT_FREE;
    g_string_append(text, facts->sighting == RK_HEAP_SEEN_READING     ? "A read "
                          : facts->sighting == RK_HEAP_SEEN_ACCESSING ? "An access "
                                                                      : "A write ");
    if (has_line || facts->kind != RK_HEAP_USE_AFTER_FREE) {
        g_string_append_printf(text, "at offset %" PRId64 " of ", facts->offset);
    } else {
        g_string_append(text, "to ");
    }
    describe_block(text, facts->is_freed, facts->size);
    g_string_append_c(text, '.');
    if (!has_line) {
        g_string_append_printf(text,
                               " It was found afterwards, so the place is where the block was %s. "
                               "For the line that wrote, try --tool-args '%s'.",
                               facts->sighting == RK_HEAP_SEEN_AT_FREE ? "freed" : "allocated",
                               facts->kind == RK_HEAP_USE_AFTER_FREE ? "guard=all"
                               : facts->kind == RK_HEAP_UNDERRUN     ? "guard=all edge=start"
                                                                     : "guard=all edge=exact");
    }
}

static void describe_free(const RkHeapFacts *facts, GString *text)
{
    g_string_append_printf(text, "A call of %s on ", facts->deallocator);
    if (!facts->allocator) {
        g_string_append(text, "a pointer that is not from the heap, or was freed long ago.");
        return;
    }
    if (facts->kind == RK_HEAP_BAD_FREE) {
        g_string_append_printf(text, "a pointer to offset %" PRId64 " of ", facts->offset);
    }
    describe_block(text, facts->is_freed, facts->size);
    if (facts->kind == RK_HEAP_MISMATCHED_FREE) {
        g_string_append_printf(text, " from %s", facts->allocator);
    }
    g_string_append_c(text, '.');
}

static void describe_growth(const RkHeapFacts *facts, GString *text)
{
    g_autofree char *rate = rk_text_bytes(facts->bytes_per_second);
    g_autofree char *rise = rk_text_bytes(facts->bytes_per_rise);
    g_autofree char *peak = rk_text_bytes(facts->peak_bytes);
    g_autofree char *span = rk_duration_format(facts->span_us);
    g_string_append_printf(text,
                           "The memory from here grew by %s a second until the end, to %s: %" PRId64
                           " times in %s, by %s on average. If the program is meant to collect "
                           "this data, suppress the finding.",
                           rate, peak, facts->n_rises, span, rise);
}

static void word_findings(GArray *findings)
{
    RK_FOREACH_VALUE (RkFinding, finding, findings) {
        const RkHeapFacts *facts = finding->heap;
        if (!facts) {
            continue;
        }
        g_autoptr(GString) text = g_string_new(NULL);
        if (facts->kind == RK_HEAP_GROWTH) {
            describe_growth(facts, text);
        } else if (facts->deallocator) {
            describe_free(facts, text);
        } else {
            describe_access(facts, text);
        }
        if (facts->program) {
            g_string_append_printf(text, " This was in a child that ran %s.", facts->program);
        } else if (facts->process == RK_HEAP_OF_FORK) {
            g_string_append(text, " This was in a forked child.");
        }
        finding->message = rk_text_intern(text->str);
    }
}

void rk_heap_findings_word(RkReport *report)
{
    word_findings(report->findings);
    word_findings(report->noise);
}

static void describe_places(const char *title, const GPtrArray *places, GString *text)
{
    g_string_append(text, rk_list_length(places) ? title : "");
    RK_FOREACH (const RkPlace, place, places) {
        g_string_append_printf(text, "\n  %s", place->function ? place->function : "??");
        if (place->file && place->line) {
            g_string_append_printf(text, " at %s:%u", rk_text_basename(place->file), place->line);
        } else if (place->module) {
            g_string_append_printf(text, " in %s", place->module);
        }
        if (place->source) {
            g_string_append_printf(text, "  %s", place->source);
        }
    }
}

static void describe_pointer(const void *body, GString *text)
{
    static const char *const sentences[] = {
        [RK_POINTER_NULL] = "A null pointer.",
        [RK_POINTER_INTO_STACK] = "Not in the heap: it points into the main thread's stack.",
        [RK_POINTER_INTO_FILE] = "Not in the heap: it points into ",
        [RK_POINTER_UNMAPPED] = "Not in the heap: nothing is mapped at that address.",
        [RK_POINTER_ELSEWHERE] = "Not in a block that is in use, or was freed lately.",
        [RK_POINTER_NO_ADDRESS] = "That is no pointer or array. For a variable's own address, "
                                  "write & before it.",
        [RK_POINTER_UNRECORDED] = "Its blocks are not recorded. Launch the job with `rankle debug "
                                  "--heap -- LAUNCH...`, and without a sanitizer.",
        [RK_POINTER_UNREADABLE_RECORD] =
            "The record of its blocks cannot be read, or is from another version of Rankle.",
    };
    const RkPointerTarget *target = body;
    if (target->kind != RK_POINTER_INTO_BLOCK) {
        g_string_append_printf(text, "%s%s%s", sentences[target->kind],
                               target->file ? target->file : "", target->file ? "." : "");
        return;
    }
    g_string_append_printf(text, "At offset %" PRId64 "%s ", target->offset,
                           target->offset < 0               ? ", before the start of"
                           : target->offset >= target->size ? ", past the end of"
                                                            : " of");
    describe_block(text, target->is_freed, target->size);
    g_string_append_printf(text, " from %s.", rk_enum_name(&rk_heap_family_enum, target->family));
    describe_places("\nAllocated by", target->allocated, text);
    describe_places("\nFreed by", target->freed, text);
}

const RkWording rk_heap_wordings[] = {
    {&rk_pointer_target_schema, describe_pointer},
    {NULL},
};
