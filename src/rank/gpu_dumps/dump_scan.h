/* dump_scan.h: tells a dump that records an exception from one that was only asked for. */
#pragma once

typedef enum {
    RK_DUMP_EMPTY,
    RK_DUMP_DAMAGED,
    RK_DUMP_HEALTHY,
    RK_DUMP_FAULTED,
} RkDumpState;

RkDumpState rk_dump_scan(int fd);
