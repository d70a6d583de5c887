"""Estimates with llvm-mca how busy the matrix kernels' inner loops keep an Arm core, and prints a Markdown table.

It needs llvm. Run it from the project's root, after building the preset aarch64: python -m bench.arm_loops
"""

import argparse
import re
import subprocess
from collections.abc import Iterator

CORES = ["cortex-a55", "cortex-a76"]
# The multiplying instructions of each kernel, and the products that one of them adds up.
KERNELS = {"Float32": ("fmla", 4), "8 bits, NEON": ("smlal2?", 4), "8 bits, SDOT": ("sdot", 16)}


def inner_loops(library: str) -> Iterator[list[str]]:
    """Each stretch without a branch that ends in one back to its start, less that branch."""
    listing = subprocess.check_output(
        ["llvm-objdump-19", "-d", "--no-show-raw-insn", "--mattr=+all", library], text=True
    )
    stretch: dict[int, str] = {}
    for address, text in re.findall(r"^ +([0-9a-f]+): +\t(.*)$", listing, re.MULTILINE):
        if not re.match(r"(b|b\.\w+|bl|blr|br|[ct]bn?z|ret)\b", text):
            stretch[int(address, 16)] = text
            continue
        target = re.search(r"0x([0-9a-f]+) <", text)
        if target and (start := int(target[1], 16)) in stretch:
            yield [line for place, line in stretch.items() if place >= start]
        stretch = {}


def cycles(loop: list[str], core: str) -> float:
    command = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", "-iterations=100"]
    report = subprocess.check_output(command, input="\n".join(loop), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / 100


def count(instruction: str, loop: list[str]) -> int:
    return sum(bool(re.match(rf"{instruction}\t", line)) for line in loop)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default="build/aarch64/lib/libtenon.so")
    loops = list(inner_loops(parser.parse_args().library))
    print(
        f"| Loop | Instructions | Of them multiplying | {' | '.join(f'Products a cycle, {core}' for core in CORES)} |"
    )
    print("| --- |" + " ---: |" * (2 + len(CORES)))
    for name, (instruction, products) in KERNELS.items():
        loop = max(loops, key=lambda loop: count(instruction, loop) / len(loop))
        multiplying = count(instruction, loop)
        rates = " | ".join(f"{multiplying * products / cycles(loop, core):.1f}" for core in CORES)
        print(f"| {name} | {len(loop)} | {multiplying} | {rates} |")


if __name__ == "__main__":
    main()
