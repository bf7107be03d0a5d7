/* stub_state.h: what the stub's handlers of packets share. */
#pragma once

#include "node/reverse/changes.h"
#include "node/reverse/packets.h"
#include "node/reverse/registers.h"
#include "node/reverse/threads.h"

typedef struct {
    RkPackets packets;
    RkRegisterSet registers;
    bool reads_xml; /* gdb does. */
    RkHistory *history;
    RkChanges *changes;
    RkTraps traps;

    /* RkStubThread. gdb knows the first by the rank's id, whichever fork it is shown. */
    GArray *threads;
    bool has_threads;
    pid_t selected;

    bool has_undone;             /* Changes of the user's, since the last stop. */
    bool is_continuing, has_hit; /* Backwards, since the last order. */
    bool is_over;
} RkStub;

/** The caller frees @history, after the stub. */
RkStub rk_stub_begin(RkHistory *history);
void rk_stub_clear(RkStub *stub);

/** Answers the next packet that has been read. Returns false if there is no whole one. */
bool rk_stub_answer_next(RkStub *stub);

/** Answers the packets that begin with @prefix. It gets the rest of the packet. */
typedef struct {
    const char *prefix;
    void (*serve)(RkStub *stub, const char *arguments, GString *reply);
} RkPacketHandler;

/** Each ends with a NULL prefix. */
extern const RkPacketHandler rk_query_packets[], rk_resume_packets[];

/** Tests whether the thread that gdb knows as @tid has stopped for `catch nan` or `catch fpe`. */
bool rk_stub_is_at_float_trap(const RkStub *stub, pid_t tid);

/** Reads a thread's id, such as "p1f.1f", at *@cursor. Returns 0 or -1 for any or all. */
static inline pid_t rk_packet_take_thread(const char **cursor)
{
    *cursor += **cursor == 'p';
    pid_t first = (pid_t)rk_packet_take_number(cursor);
    return (*cursor)[-1] == '.' ? (pid_t)rk_packet_take_number(cursor) : first;
}
