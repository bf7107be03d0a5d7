"""The checks in scripts/structure find planted faults, and pass their correct twins."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))
from structure import containers, cycles, layers, waits, wording  # noqa: E402

SENTENCES = 'a = "Died of %s"; b = "Value returned is %s"; c = "Trace %u, hit %u";'


class Checks(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.write("src/front_end/render/text.c", SENTENCES)

    def write(self, name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    def expect(self, check, name, wrong, right):
        for text in wrong + right:
            with self.subTest(text):
                self.write(name, text)
                self.assertEqual(len(list(check.check(Path()))), int(text in wrong))

    def test_wording_in_c(self):
        self.expect(wording, "src/faces/dap/threads.c",
                    ['rk_text_matches(words, "SIG* Died*")', 'strstr(x, "\\nValue returned is ")',
                     'g_regex_new("^Trace \\\\d+, hit", 0)', "g_str_has_prefix(answer->text, P)",
                     "strstr(f(a, ')'),\n verdict.summary)"],
                    ['g_str_equal(command, "setBreakpoints")', "// strstr(answer->text, P)",
                     "g_str_equal(a->text, b->text)",
                     "// These are gdb's own words.\nstrstr(answer->text, P)"])

    def test_wording_in_the_page(self):
        self.expect(wording, "page/groups.ts",
                    ["/^Died/.test(words)", "pattern.exec(answer.text)", "a?.text.startsWith(b)"],
                    ['answer.type === "Stop"', "names.includes(name)"])

    def test_layers(self):
        self.expect(layers, "src/node/control/stops.c",
                    ['#include "node/gdb/mi.h"', '#include "front_end/render/render.h"'],
                    ['#include "node/backend/backend.h"'])

    def test_containers(self):
        self.expect(containers, "src/node/a.c", ["f(&(GPtrArray){&a, 1})", "GArray a = {0};"],
                    ["GPtrArray *a = RK_LIST(b);", "g_autoptr(GArray) a = NULL;"])

    def test_waits(self):
        self.expect(waits, "src/node/a.c", ["poll(fds, 1, f(a, 0))", "g_usleep(10)"],
                    ["poll(fds, 1, 0)", "vendor->select(a)"])

    def test_cycles(self):
        def find(calls):
            entries = []
            for name, callee in calls.items():
                self.write(f"src/{name}.c", f"void {callee}(); void rk_{name}() {{ {callee}(); }}")
                command = f"cc -c src/{name}.c -o {name}.o"
                subprocess.run(command.split(), check=True)
                entries.append({"directory": os.getcwd(), "command": command,
                                "file": str(Path.cwd() / f"src/{name}.c")})
            self.write("build/compile_commands.json", json.dumps(entries))
            return cycles.find_circles(cycles.read_uses(Path("build")))

        self.assertEqual(find({"a": "rk_b", "b": "rk_c", "c": "other"}), [])
        self.assertEqual(find({"a": "rk_b", "b": "rk_c", "c": "rk_a", "d": "rk_a"}),
                         [["src/a.c", "src/b.c", "src/c.c"]])


if __name__ == "__main__":
    unittest.main()
