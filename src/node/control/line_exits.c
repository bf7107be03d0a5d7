#include "node/control/line_exits.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/control/own_code.h"
#include "node/control/user_libraries.h"

enum {
    MAX_INSTRUCTIONS = 8192,
    MAX_EXITS = 64,
};

typedef enum {
    SITE_INSIDE,
    SITE_BETWEEN, // It has another line, but begins no statement, so a step does not end there.
    SITE_EXIT,
    SITE_OTHER_FUNCTION,
} Site;

typedef struct {
    RkInferior *inferior;
    const RkLineRange *lines;
    RkDebugInfo *info;
    uint64_t bias;
    Dwarf_Die function;
    GHashTable *seen;
    GArray *pending, *exits; // uint64_t
} Walk;

static bool is_in_lines(const RkLineRange *lines, const RkFrame *frame)
{
    return frame->file &&
           g_str_equal(rk_text_basename(frame->file), rk_text_basename(lines->file)) &&
           frame->line >= lines->first_line && frame->line <= lines->last_line;
}

static Site judge_site(const Walk *walk, uint64_t address)
{
    Dwarf_Die function;
    address -= walk->bias;
    if (!rk_debug_info_find_function(walk->info, address, &function) ||
        function.addr != walk->function.addr) {
        return SITE_OTHER_FUNCTION;
    }
    g_autoptr(GArray) frames = rk_frames_new();
    rk_debug_info_describe(walk->info, address, &(RkFrame){0}, frames);
    bool is_inside = false;
    RK_FOREACH_VALUE (const RkFrame, frame, frames) {
        if (is_inside && walk->lines->ends_at_own_code &&
            rk_own_code_has_frame(walk->inferior, frame)) {
            return SITE_EXIT;
        }
        is_inside |= is_in_lines(walk->lines, frame);
    }
    return is_inside                                             ? SITE_INSIDE
           : rk_debug_info_begins_statement(walk->info, address) ? SITE_EXIT
                                                                 : SITE_BETWEEN;
}

static void add_successor(Walk *walk, uint64_t address, Site site)
{
    if (address && g_hash_table_add(walk->seen, GSIZE_TO_POINTER(address))) {
        g_array_append_val(site == SITE_EXIT ? walk->exits : walk->pending, address);
    }
}

static void follow(Walk *walk, const RkInstruction *instruction)
{
    Site next = instruction->next ? judge_site(walk, instruction->next) : SITE_INSIDE,
         target = instruction->target ? judge_site(walk, instruction->target) : SITE_INSIDE;
    if ((!instruction->next && !instruction->target) || next == SITE_OTHER_FUNCTION ||
        target == SITE_OTHER_FUNCTION) {
        g_array_append_val(walk->exits, instruction->address);
        return;
    }
    add_successor(walk, instruction->target, target);
    add_successor(walk, instruction->next, next);
}

static uint64_t last_pending(const Walk *walk)
{
    return walk->pending->len ? g_array_index(walk->pending, uint64_t, walk->pending->len - 1) : 0;
}

// Returns false if some code cannot be read, or there is too much.
static bool follow_pending(Walk *walk)
{
    while (last_pending(walk)) {
        g_autoptr(GArray) instructions =
            walk->inferior->backend->inspect->list_instructions(walk->inferior, last_pending(walk));
        if (instructions->len == 0 || g_hash_table_size(walk->seen) > MAX_INSTRUCTIONS) {
            return false;
        }
        RK_FOREACH_VALUE (const RkInstruction, instruction, instructions) {
            if (instruction->address == last_pending(walk)) {
                g_array_set_size(walk->pending, walk->pending->len - 1);
                follow(walk, instruction);
            }
        }
    }
    return true;
}

GArray *rk_line_exits_find(RkInferior *inferior, uint64_t pc, const RkLineRange *lines)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) exits = g_array_new(false, false, sizeof(uint64_t));
    uint64_t own = pc;
    RkDebugInfo *info = rk_library_find_debug_info(inferior, &own);
    Walk walk = {inferior, lines, info, pc - own, .seen = seen, .pending = pending, .exits = exits};
    if (!info || !rk_debug_info_find_function(info, own, &walk.function) ||
        judge_site(&walk, pc) != SITE_INSIDE) {
        return NULL;
    }
    add_successor(&walk, pc, SITE_INSIDE);
    bool is_usable = follow_pending(&walk) && exits->len <= MAX_EXITS;
    RK_FOREACH_VALUE (const uint64_t, address, exits) {
        is_usable &= *address != pc;
    }
    return is_usable ? g_steal_pointer(&exits) : NULL;
}
