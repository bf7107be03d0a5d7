"""Makes an installation of Rankle independent of the conda environment that it was built in.

It adds the libraries, a gdb with its Python, and their licences, and then checks that every program
and library runs with the oldest glibc that is promised. scripts/build-portable runs this, with the
Python of that environment.
"""

import argparse
import json
import py_compile
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from os.path import relpath
from pathlib import Path
from typing import Any, Dict, Iterator, List

OLDEST_GLIBC = (2, 28)
GLIBC_FILES = re.compile(r"(lib(c|m|dl|rt|pthread|resolv|util)|ld-linux[\w-]*)\.so\.\d+")
TOOLS = Path(sys.prefix)
# What no pretty-printer needs of Python's library. Some of these would bring large libraries.
UNUSED_MODULES = re.compile(
    r"site-packages|lib-dynload|config-.*|__\w+__|test|idlelib|ensurepip|venv|pydoc_data|_pyrepl|"
    r"turtle.*|_?tkinter|_?sqlite3|_?ssl|_hashlib|_?curses.*|readline|_codecs_\w+|_sysconfig.*|"
    r"_test.*|_ctypes_test|_?xx.*")
# Systems differ in where they keep the descriptions of terminals.
TERMINFO = b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo"


def run(*command: Any) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def binutil(name: str) -> Path:
    return next(TOOLS.glob(f"bin/*-conda-linux-gnu-{name}"))


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def list_needed(path: Path) -> List[str]:
    names = run(TOOLS / "bin/patchelf", "--print-needed", path).split()
    return [name for name in names if not GLIBC_FILES.fullmatch(name)]


def forget_tools(path: Path) -> None:
    """Makes the folders that are compiled into a file the system's, and not the environment's.

    conda has written those paths when it installed the file, and has left zeros after them.
    """
    def replace(match: "re.Match[bytes]") -> bytes:
        text = match[0].rstrip(b"\0").replace(bytes(TOOLS / "share/terminfo"), TERMINFO)
        text = text.replace(bytes(TOOLS / "etc"), b"/etc").replace(bytes(TOOLS), b"/usr")
        if len(text) >= len(match[0]):
            sys.exit(f"bundle: {path} has no room for {text.decode()}")
        return text.ljust(len(match[0]), b"\0")

    path.write_bytes(re.sub(re.escape(bytes(TOOLS)) + rb"[^\0]*\0+", replace, path.read_bytes()))


def use_system_terminfo(path: Path) -> None:
    """conda's ncurses looks for the terminal xterm in 78/xterm, and systems have it in x/xterm."""
    path.write_bytes(path.read_bytes().replace(b"%s/./%02x/%s\0", b"%s/./%c/%s\0\0\0"))


class Bundle:
    def __init__(self, root: Path, zydis: Path) -> None:
        self.root, self.zydis = root, zydis
        self.libraries = root / "lib/rankle/bundled"
        self.licences = root / "share/doc/rankle/licences"
        self.taken: List[Path] = []  # The environment's files that are in the bundle.

    def take_elf(self, source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        target.chmod(0o755)
        self.taken.append(source.resolve())
        run(binutil("strip"), "--strip-unneeded", target)
        forget_tools(target)
        if target.name.startswith("libtinfo"):
            use_system_terminfo(target)
        self.link(target)

    def link(self, path: Path) -> None:
        """Adds the libraries that a file needs, and makes it find them."""
        # Unlike RUNPATH, RPATH is searched before the user's LD_LIBRARY_PATH.
        run(TOOLS / "bin/patchelf", "--force-rpath", "--set-rpath",
            "$ORIGIN/" + relpath(self.libraries, path.parent), path)
        for name in list_needed(path):
            if not (self.libraries / name).exists():
                own = self.zydis / "lib" / name
                self.take_elf(own if own.exists() else TOOLS / "lib" / name, self.libraries / name)

    def add_gdb(self) -> None:
        folder = self.root / "lib/rankle/gdb"
        self.take_elf(TOOLS / "bin/gdb", folder / "bin/gdb")
        shutil.copytree(TOOLS / "share/gdb/python", folder / "share/gdb/python",
                        ignore=shutil.ignore_patterns("__pycache__", "dap"))
        library = Path(sysconfig.get_path("stdlib"))
        for module in sorted(library.glob("lib-dynload/*.so")):
            if not UNUSED_MODULES.fullmatch(module.name.split(".")[0]):
                self.take_elf(module, folder / "lib/modules" / module.name)
        # One file is kinder to a parallel file system than a thousand.
        with zipfile.ZipFile(folder / "lib/python.zip", "w", zipfile.ZIP_DEFLATED) as archive, \
                tempfile.NamedTemporaryFile() as compiled:
            for source in sorted(library.rglob("*.py")):
                name = source.relative_to(library)
                if name.stem == "__future__" or not UNUSED_MODULES.fullmatch(
                        name.parts[0].removesuffix(".py")):
                    py_compile.compile(str(source), compiled.name, str(name), doraise=True)
                    archive.write(compiled.name, name.with_suffix(".pyc"))
        # gdb tells its Python that it is this program. With such a file beside it, Python looks
        # only at these paths, and neither at the environment nor into the user's home.
        (folder / "bin/python._pth").write_text("../lib/modules\n../lib/python.zip\n")

    def list_packages(self) -> Iterator[Dict[str, Any]]:
        printers = [path.resolve() for path in TOOLS.glob("share/gcc-*/python/libstdcxx/v6/*.py")]
        files = {relpath(path, TOOLS) for path in self.taken + printers}
        for record in sorted(TOOLS.glob("conda-meta/*.json")):
            package = json.loads(record.read_text())
            if files.intersection(package["files"]):
                yield package

    def add_licence(self, package: Dict[str, Any]) -> str:
        """Returns what SOURCES says about the package."""
        info = Path(package["extracted_package_dir"]) / "info"
        if not info.is_dir():
            sys.exit(f"bundle: {info} has been cleaned away; remove {TOOLS}, and build again")
        folder = self.licences / package["name"]
        if (info / "licenses").is_dir():
            shutil.copytree(info / "licenses", folder)
        elif package["license"] == "GPL-3.0-only WITH GCC-exception-3.1":
            folder.mkdir()
            shutil.copy(next(TOOLS.rglob("RUNTIME.LIBRARY.EXCEPTION")), folder)
            gdb = json.loads(next(TOOLS.glob("conda-meta/gdb-*.json")).read_text())
            shutil.copy(next(Path(gdb["extracted_package_dir"]).glob("info/**/COPYING")), folder)
        else:
            sys.exit(f"bundle: the package {package['name']} comes without its licence")
        recipe = "".join(path.read_text() for name in ("rendered_recipe.yaml", "meta.yaml")
                         for path in info.glob("recipe/" + name))
        source = re.search(r"(?m)^[ -]*(?:(?:url|git|git_url): *)?(\w+://[^\s{]+)$", recipe)
        return (f"{package['name']} {package['version']}, {package['license']}\n"
                f"    conda-forge's package {package['fn']}\n"
                + (f"    built from {source[1]}\n" if source else ""))

    def add_licences(self) -> None:
        self.licences.mkdir(parents=True, exist_ok=True)
        entries = ["Where the libraries and gdb come from. Each package of conda-forge has the\n"
                   "recipe and the patches that it was built with. Rankle's packaging/bundle.py\n"
                   "has stripped their symbols, and has changed the paths in them.\n"]
        entries += [self.add_licence(package) for package in self.list_packages()]
        if self.zydis.exists():
            shutil.copyfile(self.zydis / "LICENCE", self.licences / "zydis")
            entries.append((self.zydis / "SOURCE").read_text())
        (self.licences / "SOURCES").write_text("\n".join(entries))

    def check(self) -> Iterator[str]:
        for path in sorted(self.root.rglob("*")):
            if not path.is_file() or not is_elf(path):
                continue
            needs = run(binutil("objdump"), "--private-headers", path)
            for version in re.findall(r" GLIBC_(\S+)$", needs.partition("Version References")[2],
                                      re.MULTILINE):
                if not version[0].isdigit() or tuple(map(int, version.split("."))) > OLDEST_GLIBC:
                    yield f"{path} needs GLIBC_{version}"
            if bytes(TOOLS) in path.read_bytes():
                yield f"{path} still names {TOOLS}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-gdb", action="store_true")
    parser.add_argument("zydis", type=Path, help="the folder of scripts/find-zydis, if it exists")
    parser.add_argument("root", type=Path, help="where Rankle is installed")
    arguments = parser.parse_args()
    bundle = Bundle(arguments.root, arguments.zydis)
    bundle.link(arguments.root / "bin/rankle")
    if not arguments.without_gdb:
        bundle.add_gdb()
    bundle.add_licences()
    faults = list(bundle.check())
    if faults:
        sys.exit("\n".join(f"bundle: {fault}" for fault in faults))


if __name__ == "__main__":
    main()
