#include "node/symbols/frame_locals.h"

#include "common/base/scoped.h"
#include "node/symbols/value_text.h"

#include <dwarf.h>
#include <string.h>

enum {
    MAX_LOCALS_BYTES = 3000, // With one more value, this fits an interned text.
    MAX_NAME_BYTES = 100,
    MAX_PATHS = 32,
};

// A name and the members that follow it, as in `grid->size.x` or `grid%nx`.
#define NAME "[A-Za-z_]\\w*+"
#define C_PATH "(?<![\\w.]|->|::)" NAME "(?:(?:\\.|->)" NAME ")*+(?!::)"
#define FORTRAN_PATH "(?<![\\w%])" NAME "(?:%" NAME ")*"

typedef struct {
    RkFrameState *state;
    const RkLocalsPlace *place;
    bool is_fortran;
    GArray *variables; // RkScopeVariable
    GHashTable *listed;
    GString *known, *lost; // Lines of "name=value".
} Listing;

// Of one name, only the innermost variable is in reach. One that is declared further down is not
// yet in scope. Fortran's are in scope throughout.
static const RkScopeVariable *find_variable(const Listing *listing, const char *name)
{
    for (size_t i = listing->variables->len; i-- > 0;) {
        const RkScopeVariable *variable = &g_array_index(listing->variables, RkScopeVariable, i);
        if (g_str_equal(variable->name, name) && (listing->is_fortran || variable->is_argument ||
                                                  variable->line <= (int)listing->place->line)) {
            return variable;
        }
    }
    return NULL;
}

// In `int x = *p;` x has no value yet, but the counter of a loop on one line has.
static bool is_being_declared(const Listing *listing, const RkScopeVariable *variable)
{
    const RkLocalsPlace *place = listing->place;
    Dwarf_Die die = variable->die;
    RkLocationRule rule;
    if (listing->is_fortran || variable->is_argument ||
        variable->line < (int)(place->first_line ? place->first_line : place->line) ||
        dwarf_hasattr_integrate(&die, DW_AT_const_value) ||
        (rk_scope_find_location(&die, DW_AT_location, listing->state->address, &rule) &&
         rule.is_listed)) {
        return false;
    }
    g_autofree char *name = g_regex_escape_string(variable->name, -1);
    g_autofree char *loop = g_strdup_printf("\\bfor\\s*\\([^;)]*\\b%s\\s*[=:{]", name);
    return !place->code || !g_regex_match_simple(loop, place->code, G_REGEX_RAW, 0);
}

// Of an array or of a variable that has no value, only the @important ones are worth their room.
static void add_value(Listing *listing, const char *name, const RkValue *value, bool important)
{
    if (strlen(name) > MAX_NAME_BYTES || listing->known->len > MAX_LOCALS_BYTES ||
        !g_hash_table_add(listing->listed, g_strdup(name))) {
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    RkValueOutcome outcome = rk_value_format(listing->state, *value, name, text);
    if (outcome == RK_VALUE_SHOWN || (outcome != RK_VALUE_NOT_SIMPLE && important)) {
        g_string_append_printf(outcome == RK_VALUE_LOST ? listing->lost : listing->known, "%s=%s\n",
                               name, text->str);
    }
}

static bool read_variable(const Listing *listing, const RkScopeVariable *variable, RkValue *value)
{
    listing->state->has_missed_memory = false;
    return !is_being_declared(listing, variable) &&
           rk_value_from_variable(listing->state, variable, value);
}

// Looks where the compiler did: among the locals, the members of `this`, and the globals.
static bool look_up(const Listing *listing, const char *name, RkValue *value)
{
    const RkScopeVariable *local = find_variable(listing, name);
    const RkScopeVariable *self = listing->is_fortran ? NULL : find_variable(listing, "this");
    RkScopeVariable global;
    if (local || !listing->place->follows_names) {
        return local && read_variable(listing, local, value);
    }
    if (self) {
        return read_variable(listing, self, value) &&
               rk_value_select_member(listing->state, value, name);
    }
    return rk_scope_find_global(&listing->state->function, listing->state->address,
                                listing->place->inline_depth, name, &global) &&
           rk_value_from_variable(listing->state, &global, value);
}

// Adds the variable at the start of @path, and its members as far as they can be followed.
static void add_path(Listing *listing, const char *path)
{
    static const char separators[] = ".->%";
    size_t end = strcspn(path, separators);
    g_autofree char *root = g_strndup(path, end);
    RkValue value;
    listing->state->has_missed_memory = false;
    for (bool goes_on = look_up(listing, root, &value); goes_on;) {
        g_autofree char *name = g_strndup(path, end);
        add_value(listing, name, &value, true);
        size_t start = end + strspn(path + end, separators);
        end = start + strcspn(path + start, separators);
        g_autofree char *member = g_strndup(path + start, end - start);
        goes_on = *member && listing->place->follows_names &&
                  rk_value_select_member(listing->state, &value, member);
    }
}

static void add_named(Listing *listing, const char *statement)
{
    g_autofree char *code =
        listing->is_fortran ? g_ascii_strdown(statement, -1) : g_strdup(statement);
    g_autoptr(GRegex) regex =
        g_regex_new(listing->is_fortran ? FORTRAN_PATH : C_PATH, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, code, 0, &match);
         g_match_info_matches(match) && g_hash_table_size(seen) < MAX_PATHS;
         g_match_info_next(match, NULL)) {
        char *path = g_match_info_fetch(match, 0);
        // MPI's handles are named constants in Fortran, and their numbers say nothing.
        if (g_hash_table_add(seen, path) &&
            !(listing->is_fortran && g_str_has_prefix(path, "mpi_"))) {
            add_path(listing, path);
        }
    }
}

static void add_rest(Listing *listing, bool arguments)
{
    RK_FOREACH_VALUE (const RkScopeVariable, variable, listing->variables) {
        Dwarf_Die die = variable->die;
        RkValue value;
        // Fortran's named constants would crowd the variables out: mpif.h has hundreds.
        if (variable->is_argument == arguments && dwarf_tag(&die) != DW_TAG_constant &&
            find_variable(listing, variable->name) == variable &&
            read_variable(listing, variable, &value)) {
            add_value(listing, variable->name, &value, arguments);
        }
    }
}

char *rk_frame_locals_format(RkFrameState *state, const RkLocalsPlace *place)
{
    g_autoptr(GArray) variables =
        rk_scope_list_variables(&state->function, state->address, place->inline_depth);
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) known = g_string_new(NULL), lost = g_string_new(NULL);
    Listing listing = {state, place, rk_scope_is_fortran(&state->function), variables, listed,
                       known, lost};
    if (place->code) {
        add_named(&listing, place->code);
    }
    add_rest(&listing, true);
    add_rest(&listing, false);
    // What is missing in a prologue is not lost, but has yet to be stored.
    g_string_truncate(lost, state->is_in_prologue ? 0 : lost->len);
    for (const char *line = lost->str, *end;
         known->len <= MAX_LOCALS_BYTES && (end = strchr(line, '\n')); line = end + 1) {
        g_string_append_len(known, line, end + 1 - line);
    }
    return g_strdup(known->str);
}
