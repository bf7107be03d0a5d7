/* torch_recorder.h: turns on PyTorch's flight recorder in the releases that leave it off. */
#pragma once

#include "rank/preload/python_api.h"

/** Takes each of Python's audit events. */
void rk_torch_recorder_audit(const char *event, PyObject *arguments);
