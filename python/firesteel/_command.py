"""The `firesteel` command: `submit` is Python's, and the rest is the engine's."""

import signal
import sys

from firesteel import _native, _submit, _worker


def main() -> int:
    if sys.argv[1:2] == ["submit"]:
        return _submit.main(sys.argv[2:])
    # The engine handles Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command_line(["firesteel", *sys.argv[1:]], _worker.template({}))
