#!/usr/bin/python3
"""A stand-in for ROCgdb: a real gdb, whose threads called wave-BLOCK pass for waves of four lanes.

It answers in the formats of AMD's manual. With STANDIN_BUSY set, it cannot have the GPU.
"""

import os
import queue
import re
import subprocess
import sys
import threading

gdb = subprocess.Popen(["gdb", *sys.argv[1:]], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                       text=True, errors="replace", bufsize=1)
results = queue.Queue()
lanes, selected, precise = {}, ["1"], ["off"]


def say(line):
    os.write(1, line.encode() + b"\n")


def read_gdb():
    for line in gdb.stdout:
        if line.startswith("^"):
            results.put(line.strip())
            results.join()
        else:
            say(line.strip())
    os._exit(0)


def ask(command):
    print(command, file=gdb.stdin)
    return results.get()


def find_block(thread):
    block = re.search(r'name="wave-(\d+)"', ask(f"-thread-info {thread}"))
    results.task_done()
    return block and block[1]


def list_lanes(thread):
    block = find_block(thread)
    return "^done,lanes=[%s]" % ",".join(
        f'{{id="{lane}",state="{"AAAU"[lane]}",'
        f'target-id="AMDGPU Lane 1:1:1:{thread}/{lane} ({block},0,0)[{lane},0,0]"}}'
        for lane in range(4 if block else 0))


def answer_itself(command, thread):
    if command.startswith("-lane-info"):
        return list_lanes(thread)
    if re.search(r'\$_lane$|"output \$_lane"', command):
        say(f'~"{lanes.get(thread, 0)}"')
        return f'^done,value="{lanes.get(thread, 0)}"'
    if chosen := re.search(r'-thread-select -l (\d+) (\d+)|"lane (\d+)"', command):
        lanes[chosen[2] or thread] = chosen[1] or chosen[3]
        return "^done"
    if "amdgpu precise-memory" in command:
        precise[0] = "on" if command.endswith('on"') else precise[0]
        return f'^done,value="{precise[0]}"'
    if command == "-agent-info":
        return '^done,agents=[{id="1.1",state="A",architecture="gfx942",name="Stand-in",cores="8"}]'
    if command == "-dispatch-info":
        return ('^done,dispatches=[{id="1.1",grid=["6","1","1"],workgroup="[3,1,1]",'
                'target-id="AMDGPU Dispatch 1:1:1 (PKID 0)",kernel-function="smooth(void*)"}]')
    if command.startswith("-target-attach") and os.environ.get("STANDIN_BUSY"):
        say('&"warning: amd-dbgapi: unable to enable GPU debugging due to a restriction error\\n"')
    return None


threading.Thread(target=read_gdb, daemon=True).start()
for line in sys.stdin:
    token, command = re.fullmatch(r"(\d*)(.*)\n", line).groups()
    selected[:] = re.findall(r"--thread (\d+)", command) or selected
    if own := answer_itself(command, selected[0]):
        say(token + own)
        continue
    say(token + re.sub(r'id="(\d+)",target-id="[^"]*",name="wave-(\d+)"',
                       r'id="\1",target-id="AMDGPU Wave 1:1:1:\1 (\2,0,0)/0"', ask(command)))
    results.task_done()
gdb.stdin.close()
gdb.wait()
