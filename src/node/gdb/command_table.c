#include "node/gdb/command_table.h"

#include "common/base/text.h"

#include <string.h>

#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"

typedef struct {
    // The full name of the command whose subcommands these are, with dots for spaces, as
    // rk_text_matches() patterns. "-" stands for the top level.
    const char *parents;
    const char *names; // Separated by spaces. A name's aliases follow it after commas.
    RkGdbCommandKind kind;
    const char *note;
    RkRefusalReason refusal;
} Row;

// The top level has all commands of gdb 13 and 18, so that abbreviations are found as in gdb. Of
// the subcommands it has those that differ from their parent, and aliases that could be taken for
// them.
static const Row rows[] = {
    {"-", "python,py guile,gu source compile,expression maintenance,mt eval", RK_GDB_SCRIPT},
    {"-",
     "apropos complete demangle dont-repeat echo help,h info,i,inf macro overlay,ov,ovly pwd "
     "record,rec sharedlibrary show stop compare-sections",
     RK_GDB_PLAIN},
    {"-",
     "add-symbol-file add-symbol-file-from-memory agent-printf append backtrace,bt,where "
     "disassemble dump init-if-undefined memory-tag output print-object,po printf ptype "
     "queue-signal remove-symbol-file section symbol-file whatis",
     RK_GDB_EXPRESSION},
    {"-", "print,p,inspect call", RK_GDB_PRINT},
    {"-", "find", RK_GDB_FIND},
    {"-", "x", RK_GDB_EXAMINE},
    {"-", "list,l", RK_GDB_LIST},
    {"-", "forward-search,fo search reverse-search,rev", RK_GDB_SEARCH},
    {"-", "generate-core-file gcore", RK_GDB_WRITES_IMAGE},
    {"-", "restore", RK_GDB_READS_FILE},
    {"-", "return", RK_GDB_RETURN},
    {"-", "frame,f thread,t up down,dow,dwn,do", RK_GDB_SELECTS},
    {"-", "select-frame", RK_GDB_SELECTS, "frame"},
    {"-", "up-silently", RK_GDB_SELECTS, "up"},
    {"-", "down-silently", RK_GDB_SELECTS, "down"},
    {"-", "with,w", RK_GDB_WITH},
    {"-", "taas", RK_GDB_THREAD_APPLY, "all -s"},
    {"-", "tfaas", RK_GDB_THREAD_APPLY, "all -s -- frame apply all -s"},
    {"-", "faas", RK_GDB_FRAME_APPLY, "all -s"},
    {"-", "set", RK_GDB_SETTING},
    {"-", "handle", RK_GDB_HANDLE},
    {"-",
     "add-auto-load-safe-path add-auto-load-scripts-directory alias cd define-prefix "
     "directory path tty unset",
     RK_GDB_LOOKUP},
    {"-", "jit-reader-load jit-reader-unload mem skip", RK_GDB_EVERY_RANK},
    {"-",
     "advance awatch catch clear,cl condition continue,c,fg delete,d,del disable,dis,disa display "
     "enable,en finish,fin ignore interrupt jump,j make next,n nexti,ni pipe,| dprintf rbreak "
     "rwatch save "
     "shell,! signal step,s stepi,si tcatch trace,tp,tr,tra,trac undisplay until,u watch",
     RK_GDB_RANKLES},
    {"-", "attach break,b,br,bre,brea detach kill,k quit,q,exit run,r start tbreak", RK_GDB_REFUSED,
     .refusal = RK_REFUSED_RANKLE_HAS_IT},
    {"-",
     "add-inferior clone-inferior core-file disconnect exec-file file inferior remove-inferiors "
     "starti target",
     RK_GDB_REFUSED, .refusal = RK_REFUSED_CHANGES_INFERIORS},
    {"-", "commands define document end if while", RK_GDB_REFUSED,
     .refusal = RK_REFUSED_READS_COMMANDS},
    {"-", "explore guile-repl,gr python-interactive,pi", RK_GDB_REFUSED,
     .refusal = RK_REFUSED_ASKS_QUESTIONS},
    {"-", "edit focus,fs layout refresh tabset tui update winheight,wh + - < >", RK_GDB_REFUSED,
     .refusal = RK_REFUSED_NEEDS_TERMINAL},
    {"-", "interpreter-exec new-ui", RK_GDB_REFUSED, .refusal = RK_REFUSED_BYPASSES_RANKLE},
    {"-", "nosharedlibrary", RK_GDB_REFUSED, .refusal = RK_REFUSED_DROPS_SYMBOLS},
    {"-", "task", RK_GDB_REFUSED, .refusal = RK_REFUSED_ADA_TASKS},
    {"-", "hbreak break-range", RK_GDB_REFUSED, .refusal = RK_REFUSED_USE_BREAK},
    {"-", "thbreak", RK_GDB_REFUSED, .refusal = RK_REFUSED_USE_TBREAK},
    {"-",
     "actions collect flash-erase ftrace load monitor passcount remote strace tdump teval tfind "
     "tsave tstart tstatus tstop tvariable while-stepping,ws,stepping",
     RK_GDB_REFUSED, .refusal = RK_REFUSED_NEEDS_STUB},
    {"-",
     "bookmark checkpoint goto-bookmark restart reverse-continue,rc reverse-finish reverse-next,rn "
     "reverse-nexti,rni reverse-step,rs reverse-stepi,rsi",
     RK_GDB_REFUSED, .refusal = RK_REFUSED_RUNS_BACKWARDS},

    {"dump append", "binary", RK_GDB_EXPRESSION},
    {"dump", "ihex srec tekhex verilog", RK_GDB_EXPRESSION},
    {"dump dump.binary dump.ihex dump.srec dump.tekhex dump.verilog append append.binary",
     "memory value", RK_GDB_WRITES_FILE},
    {"record", "save", RK_GDB_WRITES_IMAGE},
    {"record", "stop,s", RK_GDB_PLAIN},
    {"record", "full goto", RK_GDB_REFUSED, .refusal = RK_REFUSED_RUNS_BACKWARDS},
    {"save", "gdb-index history skip user", RK_GDB_ONCE},
    {"macro", "define undef", RK_GDB_EVERY_RANK},
    {"overlay", "auto manual off", RK_GDB_EVERY_RANK},
    {"frame", "apply", RK_GDB_FRAME_APPLY},
    {"thread", "apply", RK_GDB_THREAD_APPLY},
    {"thread", "find", RK_GDB_THREAD_FIND},
    {"thread", "name", RK_GDB_PLAIN},

    {"delete", "display", RK_GDB_RANKLES, "undisplay"},
    {"delete", "breakpoints", RK_GDB_RANKLES, "delete"},
    {"enable", "breakpoints", RK_GDB_RANKLES, "enable"},
    {"disable", "breakpoints", RK_GDB_RANKLES, "disable"},
    {"enable disable", "display", RK_GDB_REFUSED, .refusal = RK_REFUSED_DISPLAYS},
    {"enable enable.breakpoints", "count delete once", RK_GDB_REFUSED,
     .refusal = RK_REFUSED_USE_TBREAK_OR_IGNORE},
    {"delete enable disable", "mem skip", RK_GDB_EVERY_RANK},
    {"enable disable",
     "frame-filter missing-debug-handler missing-objfile-handler pretty-printer probes "
     "type-printer "
     "unwinder xmethod",
     RK_GDB_EVERY_RANK},

    {"info", "breakpoints,b tracepoints,tp watchpoints", RK_GDB_RANKLES, "info breakpoints"},
    {"info", "display", RK_GDB_RANKLES, "display"},
    {"info", "frame,f stack,s symbol vtbl", RK_GDB_EXPRESSION},
    {"info", "line", RK_GDB_INFO_LINE},
    {"info", "macro macros scope source", RK_GDB_INFO_SOURCE},
    {"info", "signals handle", RK_GDB_INFO_SIGNALS},
    {"info", "threads", RK_GDB_INFO_THREADS},
    {"info", "inferiors", RK_GDB_INFO_INFERIORS},
    {"show", "check,c,ch", RK_GDB_PLAIN},
    {"show", "convenience", RK_GDB_SHOW_CONVENIENCE},
    {"show", "values", RK_GDB_SHOW_VALUES},
    {"show", "logging", RK_GDB_RANKLES, "set logging"},

    {"set", "check,c,ch gnutarget,g print,p,pr", RK_GDB_SETTING},
    {"set", "variable,var", RK_GDB_EXPRESSION},
    {"set", "logging", RK_GDB_RANKLES},
    {"set",
     "args auto-load auto-solib-add basenames-may-differ cwd data-directory debug "
     "debug-file-directory debuginfod directories environment extension-language history "
     "index-cache inferior-tty libthread-db-search-path script-extension solib-absolute-prefix "
     "solib-search-path source substitute-path sysroot",
     RK_GDB_LOOKUP},
    {"set",
     "architecture,processor breakpoint can-use-hw-watchpoints displaced-stepping endian "
     "frame-filter input-radix mem osabi radix range-stepping scheduler-locking step-mode "
     "stop-on-solib-events",
     RK_GDB_EVERY_RANK},
    {"set", "detach-on-fork follow-exec-mode follow-fork-mode", RK_GDB_REFUSED,
     .refusal = RK_REFUSED_FOLLOWS_FORKS},
    {"set",
     "exec-direction may-insert-breakpoints may-interrupt mi-async non-stop observer "
     "schedule-multiple",
     RK_GDB_REFUSED, .refusal = RK_REFUSED_RUN_CONTROL_SETTING},
};

// Tests @word against @spellings, which are a command's name and its aliases.
static bool is_spelled(char **spellings, const char *word, bool may_abbreviate)
{
    for (; *spellings; spellings++) {
        if (may_abbreviate ? g_str_has_prefix(*spellings, word) : g_str_equal(*spellings, word)) {
            return true;
        }
    }
    return false;
}

// Returns NULL unless just one subcommand of @parent matches. Sets @name to its name.
static const Row *find_row(const char *parent, const char *word, bool may_abbreviate, char **name)
{
    const Row *found = NULL;
    size_t n_found = 0;
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        g_auto(GStrv) commands =
            g_strsplit(rk_text_matches(parent, row->parents) ? row->names : "", " ", -1);
        for (char **command = commands; *command; command++) {
            g_auto(GStrv) spellings = g_strsplit(*command, ",", -1);
            if (is_spelled(spellings, word, may_abbreviate) && n_found++ == 0) {
                found = row;
                *name = g_strdup(spellings[0]);
            }
        }
    }
    return n_found == 1 ? found : NULL;
}

// Takes the next word of @command's arguments into its name, if the table has that.
static bool descend(RkGdbCommand *command)
{
    const char *text = command->arguments;
    bool is_top = !*command->name;
    size_t length = is_top && *text && strchr("!|<>+", *text) ? 1 : strspn(text, WORD_CHARACTERS);
    g_autofree char *word = g_strndup(text, length), *name = NULL;
    g_autofree char *parent = g_strdelimit(g_strdup(is_top ? "-" : command->name), " ", '.');
    const Row *row = find_row(parent, word, false, &name);
    if (!row && !name && *word) {
        row = find_row(parent, word, true, &name);
    }
    if (row) {
        g_strlcat(command->name, is_top ? "" : " ", sizeof command->name);
        g_strlcat(command->name, name, sizeof command->name);
        command->kind = row->kind;
        command->note = row->note;
        command->refusal = row->refusal;
        command->arguments = text + length + strspn(text + length, " \t");
    }
    return row != NULL;
}

// `set` evaluates what is not the name of a setting, with or without a value.
static bool is_assignment(const char *arguments)
{
    return g_regex_match_simple("^(?![A-Za-z][\\w-]*(\\s|$))|^\\w+\\s*([-+*/%&|^<>:]*=|[[(]|->|"
                                "\\.\\s*\\w+\\s*=|%|\\+\\+|--)",
                                arguments, G_REGEX_RAW, 0);
}

RkGdbCommand rk_gdb_command_parse(const char *line)
{
    RkGdbCommand command = {RK_GDB_SCRIPT, .arguments = line + strspn(line, " \t")};
    while (descend(&command)) {
        if (g_str_equal(command.name, "set") && is_assignment(command.arguments)) {
            command.kind = RK_GDB_EXPRESSION;
            break;
        }
    }
    if (g_str_equal(command.name, "set") && strchr(command.arguments, '=')) {
        command.kind = RK_GDB_EXPRESSION;
    }
    if (!*command.arguments && rk_text_matches(command.name, "python guile compile")) {
        command.kind = RK_GDB_REFUSED;
        command.refusal = RK_REFUSED_READS_LINES;
    }
    return command;
}
