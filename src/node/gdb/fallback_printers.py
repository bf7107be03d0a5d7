"""Gives libstdc++ pretty-printers where gdb has found none for it.

An installation that has a gdb of its own has this file too, beside a copy of GCC's printers. A
site may have installed none, or may keep them where gdb does not look or will not trust them.
"""

import importlib.util
import os
import sys
from typing import Any

import gdb  # type: ignore


class _RankleFallbackPrinters:
    # The site's printers may be imported as "libstdcxx" too.
    package = "rankle_libstdcxx"
    start = os.path.join(os.path.dirname(__file__), "libstdcxx", "__init__.py")

    def load(self) -> Any:
        if self.package not in sys.modules:
            spec: Any = importlib.util.spec_from_file_location(self.package, self.start)
            sys.modules[self.package] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[self.package])
        return sys.modules[self.package]

    # gdb has run the library's own script by now, if there is one.
    def __call__(self, event: Any) -> None:
        library = event.new_objfile
        is_libstdcxx = os.path.basename(library.filename).startswith("libstdc++.so")
        if is_libstdcxx and library.owner is None and not library.pretty_printers:
            self.load().register_libstdcxx_printers(library)


gdb.events.new_objfile.connect(_RankleFallbackPrinters())
