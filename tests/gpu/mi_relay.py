"""What the stand-ins for the vendors' debuggers share: a real gdb, whose GDB/MI they edit.

If STANDIN_WARNING is set, a stand-in gives that warning as it attaches.
"""

import os
import queue
import re
import subprocess
import sys
import threading


def say(line):
    os.write(1, line.encode() + b"\n")


def end_at_kernel(result):
    """Drops the frames of a stack that lie outside smooth(), since a kernel has no caller."""
    return re.sub(r'^(\^done,stack=.*func="smooth"[^}]*}).*', r"\1]", result)


class Relay:
    def __init__(self):
        self.gdb = subprocess.Popen(["gdb", *sys.argv[1:]], stdin=subprocess.PIPE, text=True,
                                    stdout=subprocess.PIPE, errors="replace", bufsize=1)
        self.results = queue.Queue()
        self.is_holding = False

    def edit_event(self, line):
        return line

    def answer(self, command):
        return self.ask(command)

    def ask(self, command):
        """Returns gdb's result. What gdb prints after it is held back until release()."""
        self.release()
        print(command, file=self.gdb.stdin)
        self.is_holding = True
        return self.results.get()

    def release(self):
        if self.is_holding:
            self.is_holding = False
            self.results.task_done()

    def evaluate(self, expression):
        """Returns the value of a C expression as a number."""
        result = self.ask(f'-data-evaluate-expression "(long)({expression})"')
        return int(re.search(r'value="(\d+)"', result)[1])

    def read_gdb(self):
        for line in map(str.strip, self.gdb.stdout):
            if line.startswith("^"):
                self.results.put(line)
                self.results.join()
            else:
                say(self.edit_event(line))
        os._exit(0)

    def run(self):
        threading.Thread(target=self.read_gdb, daemon=True).start()
        for line in sys.stdin:
            token, command = re.fullmatch(r"(\d*)(.*)\n", line).groups()
            if command.startswith("-target-attach") and os.environ.get("STANDIN_WARNING"):
                say('&"%s\\n"' % os.environ["STANDIN_WARNING"])
            say(token + self.answer(command))
            self.release()
        self.gdb.stdin.close()
        self.gdb.wait()
