#include "node/gdb/positions.h"

#include "common/base/text.h"

#include <inttypes.h>
#include <string.h>

// A vendor's gdb has one rank. Its own position knows the GPU's address space, which ours does not.
static bool keeps_memory_position(const RkInferior *inferior)
{
    return !inferior->backend->gpu;
}

void rk_position_restore_memory(RkInferior *inferior)
{
    const RkMemoryPosition *position = &inferior->rank_process->user_state->memory;
    if (keeps_memory_position(inferior)) {
        // gdb warns of a size that does not suit the format, so the size is set by itself first.
        rk_inferior_console(inferior, NULL, "x/0x%c 0", position->size);
        rk_inferior_console(inferior, NULL, "with language c -- x/0%c %#" PRIx64, position->format,
                            position->address);
    }
}

RkMiCall *rk_position_ask_memory(RkInferior *inferior, RkMiBatch *batch)
{
    return keeps_memory_position(inferior) ? rk_inferior_console(inferior, batch, "x/1xb") : NULL;
}

// gdb prints the address even if it then cannot read there.
void rk_position_take_memory(const RkMiCall *call)
{
    RkMemoryPosition *position = &((RkInferior *)call->owner)->rank_process->user_state->memory;
    const char *digits = strstr(call->console->str, "0x");
    if (digits) {
        position->address = g_ascii_strtoull(digits, NULL, 16);
        position->has_address = position->address != 0;
    }
}

// These are the rules of gdb's decode_format().
static void note_format(RkMemoryPosition *position, const char *letters)
{
    const char *size = strpbrk(letters, "bhwg"), *format = strpbrk(letters, "xduotacfsiz");
    if (format) {
        position->format = *format;
    }
    if (position->format == 's' || (position->format == 'c' && !size)) {
        position->size = 'b';
    } else if (size) {
        position->size = *size;
    } else if (position->format == 'a' || (position->format == 'f' && position->size != 'w')) {
        position->size = 'g';
    }
}

char *rk_position_complete_examine(RkInferior *inferior, const char *arguments)
{
    RkMemoryPosition *position = &inferior->rank_process->user_state->memory;
    size_t length =
        *arguments == '/' ? 1 + strspn(arguments + 1, "-" G_CSET_DIGITS G_CSET_a_2_z) : 0;
    if (!keeps_memory_position(inferior)) {
        return g_strdup(arguments);
    }
    if (!arguments[length + strspn(arguments + length, " \t")] && !position->has_address) {
        return NULL;
    }
    if (!*arguments) {
        return g_strdup_printf("/%" PRIu64, position->count);
    }
    g_autofree char *letters = g_strndup(arguments, length);
    position->count = MAX(g_ascii_strtoull(letters + strspn(letters, "/-"), NULL, 10), 1);
    note_format(position, letters);
    return g_strdup(arguments);
}

void rk_position_restore_source(RkInferior *inferior)
{
    const RkSourcePosition *position = &inferior->user_state->source;
    const RkFrame *place = &inferior->place;
    if (position->file) {
        rk_inferior_console(inferior, NULL, "list '%s':%u,%u", position->file, position->first_line,
                            position->last_line);
    } else if (place->file) {
        rk_inferior_console(inferior, NULL, "list '%s':%u,%u", place->file, place->line,
                            place->line);
    }
}

RkMiCall *rk_position_ask_source(RkInferior *inferior, RkMiBatch *batch)
{
    return rk_inferior_send(inferior, batch, "-file-list-exec-source-file", "");
}

static void set_source(RkInferior *inferior, const char *file, uint32_t first, uint32_t last)
{
    inferior->user_state->source = (RkSourcePosition){file, first, last, file, last};
}

void rk_position_take_source(const RkMiCall *call, const char *listing)
{
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    uint32_t first = 0, last = 0;
    for (char **line = lines; *line; line++) {
        uint32_t number = g_ascii_strtoull(*line, NULL, 10);
        // An ambiguous name gives several listings, and gdb goes on from the last.
        if (number) {
            first = first && number == last + 1 ? first : number;
            last = number;
        }
    }
    const char *file = rk_text_intern(rk_mi_text(call->result, "fullname"));
    if (file && last) {
        set_source(call->owner, file, first, last);
    }
}

char *rk_position_find_info_line(const RkInferior *inferior)
{
    const RkSourcePosition *position = &inferior->user_state->source;
    if (position->info_file) {
        return g_strdup_printf("'%s':%u", position->info_file, position->info_line);
    }
    return inferior->place.file
               ? g_strdup_printf("'%s':%u", inferior->place.file, inferior->place.line)
               : g_strdup("*$pc");
}

void rk_position_take_info_line(RkInferior *inferior, const char *output)
{
    g_autoptr(GRegex) regex = g_regex_new("[Ll]ine (\\d+) of \"([^\"]+)\"", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(regex, output, 0, &match)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        inferior->user_state->source.info_line = g_ascii_strtoull(parts[1], NULL, 10) + 1;
        inferior->user_state->source.info_file = rk_text_intern(parts[2]);
    }
}
