#include "node/gdb/signal_handling.h"

#include "common/base/scoped.h"
#include "common/base/text.h"

#include <string.h>

// An entry of a table of signals.
enum {
    STOPS = 1 << 0,
    PRINTS = 1 << 1,
    PASSES = 1 << 2,
    IS_KNOWN = 1 << 3, // So that no entry is 0.
};

enum {
    LAST_NUMBERED_SIGNAL = 15, // gdb takes no higher numbers.
};

// One line of `info signals`. Texts are interned.
typedef struct {
    const char *name, *meaning;
    unsigned entry;
    bool is_named;       // By the command.
    unsigned set, unset; // What the command does to the entry.
} Signal;

static const struct {
    const char *name;
    size_t shortest;
    unsigned set, unset;
} actions[] = {
    {"stop", 1, STOPS | PRINTS, 0},    {"nostop", 3, 0, STOPS},  {"print", 2, PRINTS, 0},
    {"noprint", 4, 0, STOPS | PRINTS}, {"pass", 2, PASSES, 0},   {"nopass", 4, 0, PASSES},
    {"noignore", 3, PASSES, 0},        {"ignore", 1, 0, PASSES},
};

static GArray *parse_listing(const char *listing)
{
    GArray *signals = g_array_new(false, false, sizeof(Signal));
    g_autoptr(GRegex) regex = g_regex_new("^(\\S+)\\s+(Yes|No)\\s+(Yes|No)\\s+(Yes|No)\\s+(.*)",
                                          G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, listing, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        Signal signal = {rk_text_intern(parts[1]), rk_text_intern(parts[5]),
                         IS_KNOWN | (*parts[2] == 'Y' ? STOPS : 0) |
                             (*parts[3] == 'Y' ? PRINTS : 0) | (*parts[4] == 'Y' ? PASSES : 0)};
        g_array_append_val(signals, signal);
    }
    return signals;
}

// Returns 0 if the rank goes by gdb's entry for the signal with the interned @name.
static unsigned find_own_entry(const RkInferior *inferior, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(inferior->rank_process->user_state->signals, name));
}

static unsigned find_entry(const RkInferior *inferior, const Signal *signal)
{
    unsigned own = find_own_entry(inferior, signal->name);
    return own ? own : signal->entry;
}

// Returns the table in the layout of gdb's `info signals`.
static char *format_listing(const RkInferior *inferior, const GArray *signals, bool has_all)
{
    GString *text = g_string_new("Signal        Stop\tPrint\tPass to program\tDescription\n");
    RK_FOREACH_VALUE (const Signal, signal, signals) {
        unsigned entry = find_entry(inferior, signal);
        if (has_all || signal->is_named) {
            g_string_append_printf(text, "%-13s %s\t%s\t%s\t\t%s\n", signal->name,
                                   entry & STOPS ? "Yes" : "No", entry & PRINTS ? "Yes" : "No",
                                   entry & PASSES ? "Yes" : "No", signal->meaning);
        }
    }
    return g_string_free(text, false);
}

char *rk_signal_handling_amend_listing(const RkInferior *inferior, const char *listing)
{
    g_autoptr(GArray) signals = parse_listing(listing);
    return format_listing(inferior, signals, true);
}

// As in gdb, an action is for the signals that stand before it. Returns false if @word is none.
static bool take_action(GArray *signals, const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        if (strlen(word) < actions[i].shortest || !g_str_has_prefix(actions[i].name, word)) {
            continue;
        }
        RK_FOREACH_VALUE (Signal, signal, signals) {
            if (signal->is_named) {
                signal->set = (signal->set & ~actions[i].unset) | actions[i].set;
                signal->unset |= actions[i].unset;
            }
        }
        return true;
    }
    return false;
}

// @word is a name, a number, a range such as 14-15, or `all`. Returns false if it is none of them.
static bool take_signals(GArray *signals, const char *word)
{
    char *end;
    guint64 one = g_ascii_strtoull(word, &end, 10);
    guint64 other = *end == '-' ? g_ascii_strtoull(end + 1, &end, 10) : one;
    bool are_numbers = !*end && MIN(one, other) >= 1 && MAX(one, other) <= LAST_NUMBERED_SIGNAL;
    bool has_any = false;
    for (size_t i = 0; i < signals->len; i++) {
        Signal *signal = &g_array_index(signals, Signal, i);
        if (g_str_equal(signal->name, word) ||
            (are_numbers && i + 1 >= MIN(one, other) && i + 1 <= MAX(one, other)) ||
            (g_str_has_prefix("all", word) && !rk_text_matches(signal->name, "SIGINT SIGTRAP"))) {
            has_any = signal->is_named = true;
        }
    }
    return has_any;
}

static bool parse_arguments(GArray *signals, const char *arguments, const GPtrArray *outcomes)
{
    g_auto(GStrv) words = g_strsplit_set(arguments, " \t", -1);
    for (char **word = words; *word; word++) {
        if (**word && !take_action(signals, *word) && !take_signals(signals, *word)) {
            rk_outcomes_fail(outcomes, rk_remark(RK_REMARK_UNKNOWN_SIGNAL, *word));
            return false;
        }
    }
    if (!*words) {
        rk_outcomes_fail(outcomes, rk_remark(RK_REMARK_HANDLE_USAGE, NULL));
    }
    return *words != NULL;
}

// @asked has the own processes of the ranks that the command is for.
static void change_signal(const RkInstance *instance, GHashTable *asked, Signal *signal)
{
    unsigned in_any = 0, in_all = ~0U;
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        if (inferior == inferior->rank_process && inferior->state < RK_ENDED) {
            unsigned entry = find_entry(inferior, signal);
            if (g_hash_table_contains(asked, inferior)) {
                entry = (entry & ~signal->unset) | signal->set;
            }
            g_hash_table_insert(inferior->user_state->signals, (gpointer)signal->name,
                                GUINT_TO_POINTER(entry));
            in_any |= entry;
            in_all &= entry;
        }
    }
    signal->entry = in_any == in_all ? in_any : in_any | STOPS | PRINTS;
    RK_FOREACH (const RkInferior, inferior, instance->inferiors) {
        if (in_any == in_all) {
            g_hash_table_remove(inferior->user_state->signals, signal->name);
        }
    }
    rk_gdb_send(
        rk_gdb_state(instance)->gdb, NULL, NULL, "-interpreter-exec console \"handle %s %s %s %s\"",
        signal->name, signal->entry & PRINTS ? "print" : "noprint",
        signal->entry & STOPS ? "stop" : "nostop", signal->entry & PASSES ? "pass" : "nopass");
}

// Serves the command for those of @outcomes that share a gdb with @first.
static void change_in_gdb(const RkOutcome *first, const GPtrArray *outcomes, const char *arguments)
{
    const RkInstance *instance = first->inferior->instance;
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    RK_FOREACH (RkOutcome, outcome, outcomes) {
        if (outcome->inferior->instance == instance) {
            g_ptr_array_add(own, outcome);
            g_hash_table_add(asked, outcome->inferior->rank_process);
        }
    }
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    const RkMiCall *call = rk_inferior_console(first->inferior, batch, "info signals");
    rk_mi_batch_await(batch);
    g_autoptr(GArray) signals = parse_listing(call->console->str);
    if (call->error) {
        rk_outcomes_fail(own, rk_remark(RK_REMARK_TEXT, call->error));
    }
    if (call->error || !parse_arguments(signals, arguments, own)) {
        return;
    }
    RK_FOREACH_VALUE (Signal, signal, signals) {
        if (signal->is_named) {
            change_signal(instance, asked, signal);
        }
    }
    RK_FOREACH (RkOutcome, outcome, own) {
        g_autofree char *text = format_listing(outcome->inferior, signals, false);
        rk_outcome_print(outcome, text);
    }
}

void rk_signal_handling_change(const GPtrArray *outcomes, const char *arguments)
{
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    RK_FOREACH (const RkOutcome, outcome, outcomes) {
        if (g_hash_table_add(changed, outcome->inferior->instance)) {
            change_in_gdb(outcome, outcomes, arguments);
        }
    }
}

bool rk_signal_handling_passes_over(const RkInferior *inferior, int thread, const char *signal)
{
    unsigned entry = find_own_entry(inferior, rk_text_intern(signal));
    if (entry && !(entry & PASSES)) {
        rk_gdb_send(rk_gdb_of(inferior), NULL, NULL,
                    "-interpreter-exec --thread %d console \"queue-signal 0\"", thread);
    }
    return entry && !(entry & STOPS);
}
