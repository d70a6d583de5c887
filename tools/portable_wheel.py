"""Turns a wheel that needs this machine's libraries into one that needs only glibc and libstdc++.

auditwheel alone would copy most of them in, but would leave their symbols' names. A protobuf that another package loads
for the whole process would then answer Tenon's calls. So the copies get symbols of their own, and auditwheel only tags.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PREFIX = "private_"
ON_EVERY_SYSTEM = re.compile(r"(libc|libm|libdl|libpthread|librt|libgcc_s|libstdc\+\+)\.so|ld-linux")


def call(*command: str | Path) -> str:
    tools = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # patchelf is beside Python
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | {"PATH": tools})
    return done.stdout


def is_binary(file: Path) -> bool:
    return file.is_file() and file.read_bytes().startswith(b"\x7fELF")


def libraries_of(binaries: list[Path]) -> dict[str, Path]:
    """All that they load, by the name under which they ask for it."""
    found = re.findall(r"(\S+) => (/.+) \(0x", call("ldd", *binaries))
    return {name: Path(path).resolve() for name, path in found}


def symbols_of(libraries: list[Path]) -> set[str]:
    lines = call("nm", "--dynamic", "--defined-only", "--format=posix", *libraries).splitlines()
    symbols = [line.split() for line in lines if not line.endswith(":")]
    return {name.split("@")[0] for name, kind, *_ in symbols if kind != "A"}  # those are the names of versions


def copy_licence(library: Path, folder: Path) -> None:
    package = call("dpkg-query", "--search", f"*/{library.parent.name}/{library.name}").split(":")[0]
    shutil.copy(f"/usr/share/doc/{package}/copyright", folder / f"{package}.copyright")


def bundle(package: Path, renaming: Path) -> None:
    """Copies the libraries that the package needs into it, under new names. `renaming` is a scratch file."""
    binaries = [file for file in package.rglob("*") if is_binary(file)]
    outside = {name: path for name, path in libraries_of(binaries).items() if not path.is_relative_to(package)}
    system = [path for name, path in outside.items() if ON_EVERY_SYSTEM.match(name)]
    bundled = {name: path for name, path in outside.items() if path not in system}

    symbols = symbols_of(list(bundled.values())) - symbols_of(system)
    renaming.write_text("".join(f"{symbol} {PREFIX}{symbol}\n" for symbol in sorted(symbols)))
    copy_names = {name: name.replace("lib", f"lib{PREFIX}", 1) for name in bundled}
    for name, library in bundled.items():
        copy = Path(shutil.copy(library, package / "lib" / copy_names[name]))
        call("patchelf", "--set-soname", copy.name, copy)
        copy_licence(library, package / "share/doc/tenon-nn")
        binaries.append(copy)

    # One kind of change a call, since patchelf can lay a file out wrongly for several.
    replacements = [word for name, copy_name in copy_names.items() for word in ("--replace-needed", name, copy_name)]
    for binary in binaries:
        call("patchelf", "--rename-dynamic-symbols", renaming, binary)
        call("patchelf", *replacements, binary)
        call("patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(package / 'lib', binary.parent)}", binary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path, help="where the new wheel goes")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        call(sys.executable, "-m", "wheel", "unpack", "--dest", scratch, arguments.wheel)
        [unpacked] = scratch.iterdir()
        bundle(unpacked / "tenon", scratch / "renaming.txt")
        call(sys.executable, "-m", "wheel", "pack", "--dest-dir", scratch, unpacked)
        call(sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", arguments.folder, *scratch.glob("*.whl"))


if __name__ == "__main__":
    main()
