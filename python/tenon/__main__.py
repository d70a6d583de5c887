"""Starts the tenon command that the package brings."""

import os
import signal
import sys

import tenon


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    os.environ["LD_ORIGIN_PATH"] = str(tenon.prefix() / "bin")  # without /proc, only this leads it to its library
    os.execv(tenon.prefix() / "bin" / "tenon", ["tenon", *sys.argv[1:]])


if __name__ == "__main__":
    main()
