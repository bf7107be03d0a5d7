#include "node/stacks/site_reader.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/stacks/site_names.h"

void rk_stack_reader_name_sites(RkStackReader *reader, pid_t pid, const RkLedgerReader *source,
                                RkRankLedger *ledger)
{
    g_autoptr(RkSnapshot) snapshot =
        ledger->whole && !ledger->gone && !ledger->sites->len ? rk_snapshot_prepare(pid) : NULL;
    if (!snapshot || snapshot->obstacle.cause) {
        return;
    }
    RkInterpreter python = rk_python_finder_find(rk_stack_reader_python_finder(reader), snapshot);
    g_autoptr(RkLabels) notes = rk_labels_new(); // The stacks give the same ones.
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    const char *path = snapshot->executable;
    RkSiteNamer sites = {{rk_stack_reader_modules(reader), rk_stack_reader_sources(reader),
                          rk_stack_reader_glue(reader), snapshot, notes,
                          .program = rk_text_intern(path ? rk_text_basename(path) : NULL),
                          .interpreter = python.module ? rk_module_name(python.module) : NULL},
                         rk_ledger_reader_sites(source),
                         ids,
                         ledger->sites};
    GArray *tables[] = {ledger->operations, ledger->locks, ledger->recent, ledger->tallies,
                        ledger->sends};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        RK_FOREACH_VALUE (RkMpiOperation, op, tables[i]) {
            op->site = op->site ? rk_site_namer_name(&sites, op->site) : 0;
        }
    }
}

RkFrame rk_stack_reader_find_site(RkStackReader *reader, pid_t pid, const RkLedgerReader *source,
                                  uint16_t number)
{
    g_autoptr(RkRankLedger) ledger = rk_rank_ledger_new();
    ledger->whole = true;
    g_array_append_vals(ledger->operations, &(RkMpiOperation){.site = number}, 1);
    rk_stack_reader_name_sites(reader, pid, source, ledger);
    RkSite site =
        rk_site_find(ledger->sites, g_array_index(ledger->operations, RkMpiOperation, 0).site);
    return site.place ? *site.place : (RkFrame){0};
}
