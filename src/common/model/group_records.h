/* group_records.h: the records of many ranks' process groups, as in RkReport.group_records. */
#pragma once

#include "common/model/rank_ledger.h"

/** Returns the compact form of @records, an array of RkRankLedger; NULL if it is empty. */
GBytes *rk_group_records_pack(const GPtrArray *records);

/** Appends to @records those in @bytes, which may be NULL. Fails if they are damaged. */
bool rk_group_records_unpack(GBytes *bytes, GPtrArray *records);

/** Lets the groups, members and operations of @record be changed, though others shared them. */
void rk_group_record_own_tables(RkRankLedger *record);

/**
 * Gives each record the members that it lacks, where another rank's record has them. A rank that
 * ends soon after it has made a group may never have been seen with them.
 */
void rk_group_records_share_members(GPtrArray *records);
