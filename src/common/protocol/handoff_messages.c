#include "common/protocol/handoff_messages.h"

const RkSchema rk_handoff_process_schema = RK_SCHEMA(
    HandoffProcess, RK_FIELD(RkHandoffProcess, pid, I32, true),
    RK_FIELD(RkHandoffProcess, ledger_path, PATH), RK_FIELD(RkHandoffProcess, python_hook, I64),
    RK_FIELD(RkHandoffProcess, failed_tid, I32),
    RK_FIELD(RkHandoffProcess, failure, POINTER, .schema = &rk_failure_schema),
    RK_FIELD(RkHandoffProcess, core_path, PATH));

const RkSchema rk_handoff_list_schema = RK_SCHEMA(
    HandoffList, RK_FIELD(RkHandoffList, processes, LIST, .schema = &rk_handoff_process_schema));

const RkSchema rk_host_request_schema =
    RK_SCHEMA(HostRequest, RK_FIELD(RkHostRequest, environment, PATHS, true),
              RK_FIELD(RkHostRequest, folder, PATH));
