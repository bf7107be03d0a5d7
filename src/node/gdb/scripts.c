#include "node/gdb/scripts.h"

#include "common/base/scoped.h"
#include "node/gdb/convenience.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

// gdb has no command to fail with a message, so a hook runs one that does not exist.
#define REFUSAL "rankle-refusal-"

// A hook tests gdb's variable for one of these. All are 0 while Rankle's own commands run.
enum {
    IN_SCRIPT = 1 << 0,
    FOR_SEVERAL_RANKS = 1 << 1,
    NOT_FOR_ALL_RANKS = 1 << 2,
};

enum {
    MAX_APPLIED_WORDS = 32,
};

static const struct {
    unsigned circumstance;
    const char *commands; // With commas between them.
    RkRemarkKind remark;
} refusals[] = {
    {IN_SCRIPT,
     "add-inferior,attach,clone-inferior,continue,core-file,detach,detach inferiors,disconnect,"
     "exec-file,file,inferior,interrupt,kill,kill inferiors,quit,remove-inferiors,run,start,starti",
     RK_REMARK_SCRIPT_ON_INFERIORS},
    {IN_SCRIPT,
     "awatch,break,catch catch,catch throw,clear,commands,condition,delete,delete breakpoints,"
     "disable,disable breakpoints,display,dprintf,enable,enable breakpoints,hbreak,ignore,rbreak,"
     "rwatch,save breakpoints,set logging enabled,set logging on,tbreak,thbreak,watch",
     RK_REMARK_SCRIPT_ON_ALL_RANKS},
    {FOR_SEVERAL_RANKS, "make,pipe,shell", RK_REMARK_SCRIPT_REPEATS_SHELL},
    {FOR_SEVERAL_RANKS,
     "append binary memory,append binary value,append memory,append value,dump binary memory,"
     "dump binary value,dump ihex memory,dump ihex value,dump memory,dump srec memory,"
     "dump srec value,dump tekhex memory,dump tekhex value,dump value,dump verilog memory,"
     "dump verilog value,generate-core-file,record save",
     RK_REMARK_SCRIPT_SHARES_FILE},
    {NOT_FOR_ALL_RANKS, "handle,skip,skip file,skip function", RK_REMARK_SCRIPT_BEYOND_FOCUS},
};

// All ranks' scripts run in the one module __main__. So while a rank's script runs, that module has
// the rank's globals, and the functions of gdb's module that would reach other ranks are replaced.
// A second rank may register the same pretty-printer, and errors are printed where we read them.
static const char python_support[] =
    "python\n"
    "def _rankle_install():\n"
    "    import __main__, gdb, gdb.printing, re, sys\n"
    "    names, by_rank, before, originals = vars(__main__), {}, {}, []\n"
    "    def replace(owner, name, make):\n"
    "        originals.append((owner, name, getattr(owner, name)))\n"
    "        setattr(owner, name, make(getattr(owner, name)))\n"
    "    def enter(rank, history):\n"
    "        for others in by_rank.values():\n"
    "            for name in others:\n"
    "                names.pop(name, None)\n"
    "        names.update(by_rank.setdefault(rank, {}))\n"
    "        before.update(names)\n"
    "        own = lambda n: history[n - 1] if 0 < n <= len(history) else n\n"
    "        renumber = lambda text: re.sub(r'(?<![\\w$])\\$(\\d+)',\n"
    "                                       lambda m: '$%d' % own(int(m.group(1))), text)\n"
    "        for name in 'execute', 'parse_and_eval':\n"
    "            replace(gdb, name, lambda f: lambda text, *a, **k: f(renumber(text), *a, **k))\n"
    "        replace(gdb, 'history', lambda f: lambda n: f(own(n)))\n"
    "        replace(gdb, 'inferiors', lambda f: lambda: (gdb.selected_inferior(),))\n"
    "        replace(gdb.printing, 'register_pretty_printer',\n"
    "                lambda f: lambda obj, printer, replace=False: f(obj, printer, True))\n"
    "        replace(sys, 'stderr', lambda f: sys.stdout)\n"
    "    def leave(rank):\n"
    "        while originals:\n"
    "            setattr(*originals.pop())\n"
    "        by_rank[rank] = dict((name, value) for name, value in names.items()\n"
    "                             if name in by_rank[rank] or before.get(name, before) is not "
    "value)\n"
    "        before.clear()\n"
    "        for others in by_rank.values():\n"
    "            for name in others:\n"
    "                names.setdefault(name, others[name])\n"
    "    gdb._rankle_enter, gdb._rankle_leave = enter, leave\n"
    "_rankle_install()\n"
    "del _rankle_install\n"
    "end\n";

char *rk_script_format_source(const char *text, int *fd)
{
    *fd = memfd_create("script", MFD_CLOEXEC);
    dprintf(*fd, "%s", text);
    return g_strdup_printf("source /proc/%d/fd/%d", getpid(), *fd);
}

// Each definition is read by itself, since some gdbs lack some of the commands, or Python.
static void define(RkInferior *inferior, const char *text)
{
    g_autoptr(RkMiBatch) batch = rk_mi_batch_new();
    rk_autofd int fd = -1;
    g_autofree char *command = rk_script_format_source(text, &fd);
    rk_inferior_console(inferior, batch, "%s", command);
    rk_mi_batch_await(batch);
}

// The hook of `dump binary value` is called `dump binary hook-value`.
static void define_hook(RkInferior *inferior, size_t refusal, const char *command)
{
    const char *space = strrchr(command, ' '), *last_word = space ? space + 1 : command;
    g_autofree char *joined = g_strdelimit(g_strdup(command), " ", '_');
    g_autofree char *text =
        g_strdup_printf("define %.*shook-%s\nif $_rankle_script_%u\n" REFUSAL "%zu-%s\nend\nend\n",
                        (int)(last_word - command), command, last_word,
                        refusals[refusal].circumstance, refusal, joined);
    define(inferior, text);
}

// In a list of threads, "*" stands for those of the selected inferior. `taas` and `tfaas` run this
// command too. A definition can pass its arguments on only one by one.
static void redefine_thread_apply_all(RkInferior *inferior)
{
    g_autoptr(GString) text = g_string_new("define thread apply all\n"),
                       arguments = g_string_new(NULL);
    for (int count = 1; count <= MAX_APPLIED_WORDS; count++) {
        g_string_append_printf(arguments, " $arg%d", count - 1);
        g_string_append_printf(text, "if $argc == %d\nthread apply *%s\nend\n", count,
                               arguments->str);
    }
    g_string_append_printf(text, "if $argc > %d\n" REFUSAL "0-thread_apply_all\nend\nend\n",
                           MAX_APPLIED_WORDS);
    define(inferior, text->str);
}

static void set_circumstances(RkInferior *inferior, unsigned circumstances)
{
    for (unsigned one = IN_SCRIPT; one <= NOT_FOR_ALL_RANKS; one <<= 1) {
        rk_gdb_send(rk_gdb_of(inferior), NULL, NULL,
                    "-data-evaluate-expression --language c $_rankle_script_%u=%d", one,
                    (circumstances & one) != 0);
    }
}

static void prepare_gdb(RkInferior *inferior)
{
    rk_convenience_find_new(inferior, false);
    set_circumstances(inferior, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_auto(GStrv) commands = g_strsplit(refusals[i].commands, ",", -1);
        for (char **command = commands; *command; command++) {
            define_hook(inferior, i, *command);
        }
    }
    redefine_thread_apply_all(inferior);
    define(inferior, python_support);
    rk_gdb_state(inferior->instance)->has_script_hooks = true;
}

// Python reports a hook's error in its own output, and then fails with other words.
static void explain_refusal(RkOutcome *outcome, const RkMiCall *call)
{
    g_autoptr(GRegex) regex = g_regex_new(REFUSAL "(\\d)-([\\w-]+)", G_REGEX_RAW, 0, NULL);
    g_autofree char *text = g_strconcat(call->console->str, call->error, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!call->error || !g_regex_match(regex, text, 0, &match)) {
        return;
    }
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    size_t index = MIN((size_t)g_ascii_digit_value(*parts[1]), G_N_ELEMENTS(refusals) - 1);
    const char *traceback = strstr(call->console->str, "Traceback (most recent");
    if (traceback) {
        g_string_truncate(call->console, traceback - call->console->str);
    }
    rk_outcome_fail(outcome, rk_remark(refusals[index].remark, g_strdelimit(parts[2], "_", ' ')));
}

static void enter_python(RkInferior *inferior)
{
    g_autoptr(GString) history = g_string_new(NULL);
    RK_FOREACH_VALUE (const uint32_t, number, inferior->rank_process->user_state->history) {
        g_string_append_printf(history, "%u,", *number);
    }
    rk_inferior_console(inferior, NULL, "python gdb._rankle_enter(%u, [%s])", inferior->rank,
                        history->str);
}

RkMiCall *rk_script_run(RkOutcome *outcome, const char *line, const RkCommandContext *context,
                        RkMiBatch *batch)
{
    RkInferior *inferior = outcome->inferior;
    if (!rk_gdb_state(inferior->instance)->has_script_hooks) {
        prepare_gdb(inferior);
    }
    rk_convenience_load(inferior, NULL);
    rk_history_load(inferior);
    enter_python(inferior);
    set_circumstances(inferior, IN_SCRIPT | (context->file_mark ? FOR_SEVERAL_RANKS : 0) |
                                    (context->is_for_all ? 0 : NOT_FOR_ALL_RANKS));
    RkMiCall *call = rk_inferior_console(inferior, batch, "%s", line);
    call->is_interruptible = true;
    set_circumstances(inferior, 0);
    rk_inferior_console(inferior, NULL, "python gdb._rankle_leave(%u)", inferior->rank);
    rk_mi_batch_await(batch);
    rk_convenience_find_new(inferior, true);
    rk_convenience_store(inferior, NULL);
    explain_refusal(outcome, call);
    return call;
}
