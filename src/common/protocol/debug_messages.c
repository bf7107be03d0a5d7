#include "common/protocol/debug_messages.h"

const RkSchema rk_attach_request_schema =
    RK_SCHEMA(AttachRequest, RK_FIELD(RkAttachRequest, options, JSON, true));

const RkSchema rk_attach_reply_schema =
    RK_SCHEMA(AttachReply, RK_FIELD(RkAttachReply, n_ranks, U32));

const RkSchema rk_rank_operation_schema =
    RK_SCHEMA(RankOperation, RK_FIELD(RkRankOperation, type, TEXT, true),
              RK_FIELD(RkRankOperation, body, JSON, true),
              RK_FIELD(RkRankOperation, threads, POINTER, .schema = &rk_thread_choice_schema),
              RK_FIELD(RkRankOperation, thread_use, ENUM, .enumeration = &rk_thread_use_enum),
              RK_FIELD(RkRankOperation, is_for_ended, BOOL));

const RkSchema rk_rank_reply_schema = RK_SCHEMA(RankReply, RK_FIELD(RkRankReply, served, RANKS),
                                                RK_FIELD(RkRankReply, answers, JSON));

const RkSchema rk_rank_events_schema =
    RK_SCHEMA(RankEvents, RK_FIELD(RkRankEvents, job, TEXT), RK_FIELD(RkRankEvents, size, U32),
              RK_FIELD(RkRankEvents, arguments, PATHS), RK_FIELD(RkRankEvents, changes, JSON),
              RK_FIELD(RkRankEvents, log, JSON), RK_FIELD(RkRankEvents, has_rerun, BOOL),
              RK_FIELD(RkRankEvents, is_spawned, BOOL), RK_FIELD(RkRankEvents, kept, RANKS));
