"""Fails if the inner loop of an x86 matrix kernel keeps a vector on the stack, or has lost its prefetches.

GCC does both after some harmless edits, and the kernel then gives the same results at down to a third of the speed.
Usage: check_inner_loops.py LIBRARY
"""

import re
import subprocess
import sys

KERNEL = re.compile(r"::Avx\w+::(\(anonymous namespace\)::)?(GemmTiles|SumDigits|AddStretch|SumIntegers|SumBlocks)<")
PRODUCT = re.compile(r"({vex} )?(vfmadd|vpdp|vpmadd)")
STREAMING_KERNEL = re.compile(r"SumIntegers|SumBlocks")
SPILL = re.compile(r"mm\d+.*\(%r[sb]p\)|\(%r[sb]p\).*mm\d")


def inner_loop(function: str) -> list[str]:
    """The shortest stretch that multiplies and ends in a jump back to its start, if there is one."""
    lines = {int(address, 16): text for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*)$", function, re.MULTILINE)}
    loops = [
        [line for place, line in lines.items() if int(jump[1], 16) <= place <= end]
        for end, text in lines.items()
        if (jump := re.match(r"j\w+ +([0-9a-f]+) ", text))
    ]
    return min((loop for loop in loops if any(map(PRODUCT.match, loop))), key=len, default=[])


def main(library: str) -> int:
    listing = subprocess.check_output(["objdump", "-dC", "--no-show-raw-insn", library], text=True)
    functions = {text.partition("\n")[0]: text for text in listing.split("\n\n")}
    loops = {name: inner_loop(text) for name, text in functions.items() if KERNEL.search(name)}
    spilling = [name for name, loop in loops.items() if any(map(SPILL.search, loop))]
    print(*spilling, f"{len(spilling)} of {len(loops)} matrix kernels keep a vector on the stack", sep="\n")
    waiting = [name for name, loop in loops.items() if STREAMING_KERNEL.search(name) and "prefetch" not in str(loop)]
    print(*waiting, f"{len(waiting)} stream their weights without fetching ahead", sep="\n")
    return 1 if spilling or waiting or not any(loops.values()) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
