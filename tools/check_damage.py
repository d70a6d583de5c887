"""Runs seeded truncations and byte changes of a corpus's models. Each must run or be refused, within 2 GB and 10 s."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CAPS = ["prlimit", "--as=2000000000", "timeout", "--signal=KILL", "10"]


def damaged(whole: bytes, dice: random.Random) -> bytes:
    """A large file is mostly weights, so most changes go near its ends, where its structure is."""
    if dice.random() < 0.15:
        return whole[: dice.randrange(len(whole))]
    changed = bytearray(whole)
    for _ in range(dice.choice([1, 1, 2, 4, 16])):
        place = dice.randrange(min(len(whole), dice.choice([4096, 65536, len(whole)])))
        place = dice.choice([place, -1 - place])
        changed[place] = dice.choice(
            [0, 1, 0x7F, 0x80, 0xFF, dice.randrange(256), changed[place] ^ 1 << dice.randrange(8)]
        )
    return bytes(changed)


def judge(tenon: str, groups: list[list[Path]], seed: int, folder: Path) -> str:
    dice = random.Random(seed)
    source = dice.choice(dice.choice(groups))
    path = folder / f"{seed}{source.suffix}"
    path.write_bytes(damaged(source.read_bytes(), dice))
    command = [*CAPS, tenon, "bench", str(path), "--runs", "1", "--threads", "1"]
    if source.parent.parent.name == "forms":  # these have loops, which damage can make endless
        command += ["--timeout", "4"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode == 0 or (result.returncode == 1 and "tenon: " in result.stderr):
        path.unlink()
        return "refused" if result.returncode else "ran"
    print(f"{path}, from {source}: status {result.returncode} {result.stderr[-200:]}", flush=True)
    return "failed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    groups = [models for part in sorted(arguments.corpus.iterdir()) if (models := sorted(part.glob("*/model.*")))]
    folder = Path(tempfile.mkdtemp(prefix="damaged-"))
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.count)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = Counter(pool.map(lambda seed: judge(arguments.tenon, groups, seed, folder), seeds))
    print(f"Damaged models: {counts['ran']} ran, {counts['refused']} were refused, {counts['failed']} failed")
    if counts["failed"] > 0:
        sys.exit(1)
    folder.rmdir()


if __name__ == "__main__":
    main()
