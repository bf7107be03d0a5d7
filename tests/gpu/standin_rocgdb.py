#!/usr/bin/python3 -B
"""A stand-in for ROCgdb: a real gdb, whose threads called wave-BLOCK pass for waves of four lanes.

Its answers have the forms that ROCgdb's source prints and its test suite expects.

As on AMD's MI200, the dispatch and the indices of a wave are unknown if it began before the attach,
in a process without HSA_ENABLE_DEBUG=1. So are those of the block STANDIN_EARLY_BLOCK.
STANDIN_SHAPE is the grid and the workgroup, both in threads. With STANDIN_IMPRECISE set, the GPU
cannot report memory faults precisely.
"""

import os
import re
from pathlib import Path

from mi_relay import Relay, end_at_kernel, say

WAVE = re.compile(r'id="(\d+)",target-id="[^"]*",name="wave-(\d+)"')
CODE_OBJECT = "memory://1#offset=0x1000&size=4096"


class Rocgdb(Relay):
    def __init__(self):
        super().__init__()
        self.lanes, self.early_waves = {}, set()
        self.wants_precision = False

    def list_waves(self, thread=""):
        """Returns each wave's block by its thread's id."""
        return dict(WAVE.findall(self.ask(f"-thread-info {thread}")))

    def is_known(self, wave, block):
        return wave not in self.early_waves and block != os.environ.get("STANDIN_EARLY_BLOCK")

    def name_wave(self, match):
        wave, block = match.groups()
        if self.is_known(wave, block):
            return f'id="{wave}",target-id="AMDGPU Wave 1:1:1:{wave} ({block},0,0)/0",name="smooth"'
        return f'id="{wave}",target-id="AMDGPU Wave 1:1:?:{wave} (?,?,?)/?"'

    def list_lanes(self, thread):
        block = self.list_waves(thread).get(thread)
        if not block:
            lanes = [("A", "Thread 0x1000 (LWP 1)")]
        elif self.is_known(thread, block):
            # The last lane is past the workgroup's end, and its index wraps around.
            lanes = [(state, f"AMDGPU Lane 1:1:1:{thread}/{i} ({block},0,0)[{i % 3},0,{i // 3}]")
                     for i, state in enumerate("AAAU")]
        else:
            lanes = [(state, f"AMDGPU Lane 1:1:?:{thread}/{i} (?,?,?)[?,?,?]")
                     for i, state in enumerate("AAAI")]
        return "^done,lanes=[%s]" % ",".join(f'{{id="{i}",state="{state}",target-id="{name}"}}'
                                             for i, (state, name) in enumerate(lanes))

    def list_dispatches(self):
        if not any(self.is_known(*wave) for wave in self.list_waves().items()):
            return "^done,dispatches=[]"
        grid, workgroup = os.environ.get("STANDIN_SHAPE", "[6] [3]").split()
        return ('^done,dispatches=[{id="1.1",target-id="AMDGPU Dispatch 1:1:1 (PKID 0)",'
                f'grid="{grid}",workgroup="{workgroup}",fence="B|Aa|Ra",'
                f'kernel-function="{self.evaluate("&smooth"):#018x}"}}]')

    def attach(self, command):
        result = self.ask(command)
        environment = Path(f"/proc/{command.split()[-1]}/environ").read_bytes().split(b"\0")
        if b"HSA_ENABLE_DEBUG=1" not in environment:
            names = Path(f"/proc/{command.split()[-1]}/task").glob("*/comm")
            count = sum(name.read_text().startswith("wave-") for name in names)
            self.early_waves = {str(2 + i) for i in range(count)}
        say(f'=library-loaded,id="{CODE_OBJECT}",target-name="{CODE_OBJECT}",'
            f'host-name="{CODE_OBJECT}",symbols-loaded="0",thread-group="i1",'
            'ranges=[{from="0x1000",to="0x2000"}]')
        return result

    def show_precision(self):
        is_precise = self.wants_precision and not os.environ.get("STANDIN_IMPRECISE")
        say('~"AMDGPU precise memory access reporting is %s (currently %s).\\n"'
            % ("on" if self.wants_precision else "off", "enabled" if is_precise else "disabled"))
        return "^done"

    def answer(self, command):
        thread = "".join(re.findall(r"--thread (\d+)", command))
        if command.startswith("-target-attach"):
            return self.attach(command)
        if command.startswith("-lane-info"):
            return self.list_lanes(thread)
        if re.search(r'\$_lane$|"output \$_lane"', command):
            say(f'~"{self.lanes.get(thread, 0)}"')
            return f'^done,value="{self.lanes.get(thread, 0)}"'
        if chosen := re.fullmatch(r"-thread-select -l (\d+) (\d+)", command):
            self.lanes[chosen[2]] = chosen[1]
            return self.ask(f"-thread-select {chosen[2]}")
        if chosen := re.search(r'"lane (\d+)"', command):
            self.lanes[thread] = chosen[1]
            return "^done"
        if "set amdgpu precise-memory" in command:
            self.wants_precision = command.endswith('on"')
            return "^done"
        if "show amdgpu precise-memory" in command:
            return self.show_precision()
        if command == "-agent-info":
            return ('^done,agents=[{id="1.1",state="A",target-id="AMDGPU Agent (GPUID 1)",'
                    'architecture="gfx90a",name="Stand-in",cores="8",threads="64"}]')
        if command == "-dispatch-info":
            return self.list_dispatches()
        return WAVE.sub(self.name_wave, end_at_kernel(self.ask(command)))


Rocgdb().run()
