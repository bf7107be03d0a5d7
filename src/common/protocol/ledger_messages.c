#include "common/protocol/ledger_messages.h"

#include "common/model/packing.h"

const RkSchema rk_round_times_schema = RK_SCHEMA(RoundTimes, RK_FIELD(RkRoundTimes, start_us, I64),
                                                 RK_FIELD(RkRoundTimes, last_end_us, I64));

static const RkSchema summary_schema = RK_SCHEMA(
    LedgerSummary, RK_FIELD(RkLedgerSummary, progress, I64), RK_FIELD(RkLedgerSummary, size, U32),
    RK_FIELD(RkLedgerSummary, is_mixed, BOOL), RK_FIELD(RkLedgerSummary, n_still, U32),
    RK_FIELD(RkLedgerSummary, n_settled, U32), RK_FIELD(RkLedgerSummary, n_waiting, U32),
    RK_FIELD(RkLedgerSummary, n_unsent, U32), RK_FIELD(RkLedgerSummary, fewest_needed, U32),
    RK_FIELD(RkLedgerSummary, changed_us, I64), RK_FIELD(RkLedgerSummary, steady_us, I64));

GBytes *rk_ledger_summary_pack(RkLedgerSummary summary)
{
    RkPacker packer = rk_packer_new();
    rk_pack_changes(&packer, summary_schema.fields, &summary, &(RkLedgerSummary){0});
    return rk_packer_finish(&packer);
}

RkLedgerSummary rk_ledger_summary_unpack(GBytes *bytes)
{
    RkLedgerSummary summary = {0};
    RkUnpacker unpacker = rk_unpacker_new(bytes);
    rk_unpack_changes(&unpacker, summary_schema.fields, &summary);
    return rk_unpacker_finish(&unpacker) ? summary : (RkLedgerSummary){0};
}

static const RkEnum choice_enum = RK_ENUM(LedgerChoice, "", "settled", "still", "all", "fresh");

const RkSchema rk_ledgers_request_schema =
    RK_SCHEMA(LedgersRequest, RK_FIELD(RkLedgersRequest, job, TEXT),
              RK_FIELD(RkLedgersRequest, choice, ENUM, .enumeration = &choice_enum),
              RK_FIELD(RkLedgersRequest, known_us, I64), RK_FIELD(RkLedgersRequest, run_us, I64),
              RK_FIELD(RkLedgersRequest, run_since_us, I64));

const RkSchema rk_ledgers_reply_schema =
    RK_SCHEMA(LedgersReply, RK_FIELD(RkLedgersReply, states, BYTES),
              RK_FIELD(RkLedgersReply, kept, RANKS), RK_FIELD(RkLedgersReply, has_run, RANKS));
