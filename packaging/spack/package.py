"""Spack's recipe. docs/install.md says how to use it with a checkout."""

from spack.package import conflicts, depends_on, license, variant, version, which
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Rankle(CMakePackage):  # type: ignore[misc]
    """A debugger for whole parallel jobs: which rank, which line, and why."""

    has_code = False  # There is no release to fetch yet.
    license("Apache-2.0")
    version("0.1.0")

    variant("web", default=False, description="Build `rankle debug --web`; runs `npm ci`")

    depends_on("c", type="build")
    depends_on("cxx", type="build")  # For its library's demangler.
    conflicts("%gcc@:7")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("glib@2.68:")
    depends_on("elfutils@0.176:")
    depends_on("jansson@2.11:")
    depends_on("yajl@2:")
    depends_on("libzmq@4.3: +libsodium")
    depends_on("libedit")
    depends_on("gdb@14: +python", type="run")
    depends_on("libmicrohttpd@0.9.71:", when="+web")
    depends_on("node-js@18:", type="build", when="+web")
    depends_on("npm", type="build", when="+web")

    def patch(self) -> None:
        if self.spec.satisfies("+web"):
            which("npm", required=True)("ci", "--ignore-scripts")

    def cmake_args(self) -> list[str]:
        return [self.define_from_variant("RANKLE_WEB", "web")]
