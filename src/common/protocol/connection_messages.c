#include "common/protocol/connection_messages.h"

const RkSchema rk_hello_schema =
    RK_SCHEMA(Hello, RK_FIELD(RkHello, version, TEXT, true), RK_FIELD(RkHello, name, TEXT),
              RK_FIELD(RkHello, host, TEXT, true), RK_FIELD(RkHello, host_id, TEXT));

const RkSchema rk_agent_ended_schema = RK_SCHEMA(
    AgentEnded, RK_FIELD(RkAgentEnded, is_expected, BOOL), RK_FIELD(RkAgentEnded, shortage, TEXT));

const RkSchema rk_bye_schema = RK_EMPTY_SCHEMA(Bye);
const RkSchema rk_ping_schema = RK_EMPTY_SCHEMA(Ping);
const RkSchema rk_pong_schema = RK_EMPTY_SCHEMA(Pong);
const RkSchema rk_progress_schema = RK_EMPTY_SCHEMA(Progress);
const RkSchema rk_cancel_schema = RK_EMPTY_SCHEMA(Cancel);

RkMessage *rk_connection_message_new(const RkSchema *schema, const void *body)
{
    return rk_message_address(rk_message_pack(schema, body), RK_MESSAGE_CONNECTION, 0);
}
