#include "rank/gpu_api/statuses.h"

#include <string.h>

static const struct {
    const char *name_part; // Empty for any call.
    RkGpuStatus statuses[3];
} expected[] = {
    // A static object's destructor has outlived the runtime.
    {"", {RK_STATUS_UNLOADING}},

    // What the call asks for holds already.
    {"EnablePeerAccess", {RK_STATUS_PEER_ACCESS_ALREADY_ENABLED}},
    {"DisablePeerAccess", {RK_STATUS_PEER_ACCESS_NOT_ENABLED}},
    {"HostRegister", {RK_STATUS_ALREADY_REGISTERED}},
    {"HostUnregister", {RK_STATUS_NOT_REGISTERED}},
    {"IpcOpenMemHandle", {RK_STATUS_ALREADY_MAPPED}},
    {"SetDeviceFlags", {RK_STATUS_SET_ON_ACTIVE_PROCESS}},

    // Is the work done? Is there a GPU? Does it have this attribute, kernel or kind of handle?
    {"", {RK_STATUS_NOT_READY}},
    {"GetDeviceCount",
     {RK_STATUS_NO_DEVICE, RK_STATUS_INSUFFICIENT_DRIVER, RK_STATUS_STUB_LIBRARY}},
    {"Init", {RK_STATUS_NO_DEVICE, RK_STATUS_INSUFFICIENT_DRIVER, RK_STATUS_STUB_LIBRARY}},
    {"DeviceGetAttribute", {RK_STATUS_INVALID_VALUE}},
    {"ModuleGetFunction", {RK_STATUS_NOT_FOUND}},
    {"MemCreate", {RK_STATUS_NOT_PERMITTED, RK_STATUS_NOT_SUPPORTED}},
};

bool rk_status_is_expected(const RkGpuFunction *function, int status)
{
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        for (size_t j = 0; j < sizeof expected->statuses / sizeof *expected->statuses; j++) {
            if ((int)expected[i].statuses[j] == status &&
                strstr(function->name, expected[i].name_part)) {
                return true;
            }
        }
    }
    return function->rule == RK_GPU_PROBE || function->rule == RK_GPU_LOOK_UP;
}

bool rk_status_blames_arguments(int status)
{
    return status == RK_STATUS_INVALID_VALUE || status == RK_STATUS_INVALID_PITCH ||
           status == RK_STATUS_INVALID_DEVICE_POINTER || status == RK_STATUS_INVALID_DIRECTION ||
           status == RK_STATUS_INVALID_HANDLE;
}
