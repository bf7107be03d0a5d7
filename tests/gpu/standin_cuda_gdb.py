#!/usr/bin/python3 -B
"""A stand-in for cuda-gdb on a live process, since the real one has kernels here only in dumps.

It is a real gdb. A thread of waves.c that gets SIGSEGV passes for threads 32-35 of block 5, which
have run on after a fault of the last three in scale(). Its tables have the real one's forms.
STANDIN_FAULT may be "unplaced", for a fault without an address, or "ended", for one whose warp has
ended; or "bystander", which then leaves the focus on an innocent thread.
With STANDIN_LOADS set, a breakpoint in a .cu file is for a moment in a kernel at `continue`.
"""

import os
import re

from mi_relay import Relay, end_at_kernel, say

FAULT = os.environ.get("STANDIN_FAULT")
FOCUS = "kernel 0, block (5,0,0), thread (33,0,0)"
NO_FOCUS = "Focus is not set on any active CUDA kernel."


def table(name, rows):
    return "^done,%sTable={body=[%s]}" % (name, ",".join(f"{name}Row={{{row}}}" for row in rows))


class CudaGdb(Relay):
    def __init__(self):
        super().__init__()
        self.warp, self.is_on_gpu = None, False
        self.error_pc, self.breakpoints = 0, []

    def edit_event(self, line):
        if not line.startswith("*stopped") or 'signal-name="SIGSEGV"' not in line:
            return line
        if FAULT != "ended":
            self.warp, self.is_on_gpu = re.search(r'thread-id="(\d+)"', line)[1], True
        origin = "" if FAULT == "unplaced" else f'pc="{self.error_pc:#x}",'
        return re.sub(r'signal-name="SIGSEGV",signal-meaning="[^"]*"',
                      'signal-name="CUDA_EXCEPTION_14",signal-meaning="Warp Illegal Address"',
                      line).replace("*stopped,", "*stopped," + origin)

    def prepare_to_resume(self):
        found = self.ask("-break-insert -d -t scale")
        if found.startswith("^done"):
            self.error_pc = int(re.search(r'addr="(\w+)"', found)[1], 16)
            self.ask("-break-delete " + re.search(r'number="(\d+)"', found)[1])
        for number in self.breakpoints if os.environ.get("STANDIN_LOADS") else []:
            for address in ("0x0000000700e73110", "<PENDING>"):
                say(f'=breakpoint-modified,bkpt={{number="{number}",type="breakpoint",enabled="y",'
                    f'addr="{address}",times="0"}}')

    def answer_about_gpu(self, command):
        if command.startswith("-cuda-focus-switch") and self.warp:
            self.is_on_gpu = True
            return self.ask(f"-thread-select {self.warp}")
        if command == "-cuda-info-lanes" and self.is_on_gpu:
            exceptions = ["None"] + ["None" if FAULT == "bystander" else "Warp Illegal Address"] * 3
            return table("InfoCudaLanes", [
                f'current="{" *  "[lane]}",physical_pc="0x100",threadIdx="({32 + lane},0,0)",'
                f'exception="{exceptions[lane]}"' for lane in range(4)])
        if command == "-cuda-info-threads" and self.warp:
            return table("CoalescedInfoCudaThreads", [
                'kernel="0",from_blockIdx="(5,0,0)",from_threadIdx="(32,0,0)",count="4"'])
        return f'^error,msg="{NO_FOCUS}"'

    def answer(self, command):
        if command.startswith("-cuda-"):
            return self.answer_about_gpu(command)
        if query := re.search(r'"cuda (device|kernel block thread)"', command):
            focus = "device 1" if query[1] == "device" else FOCUS
            say('~"%s\\n"' % (focus if self.is_on_gpu else NO_FOCUS))
            return "^done"
        if command.endswith(" $errorpc"):
            value = "<unavailable>" if FAULT == "unplaced" else f"{self.error_pc:#x} <scale+7>"
            return f'^done,value="{value}"'
        if '"continue ' in command:
            self.prepare_to_resume()
        self.is_on_gpu &= not command.startswith("-thread-select")
        if self.is_on_gpu:
            command = re.sub(r"--thread \d+", f"--thread {self.warp}", command)
        result = self.ask(command)
        if command.startswith("-break-insert") and ".cu:" in command:
            self.breakpoints.append(re.search(r'bkpt=\{number="(\d+)"', result)[1])
            self.ask(f"-break-disable {self.breakpoints[-1]}.1")  # It is in the host's stub.
        return end_at_kernel(result) if self.is_on_gpu else result


CudaGdb().run()
