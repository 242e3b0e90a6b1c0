"""The inlay command."""

import os
import signal
import sys

from inlay import _inlay


def main() -> int:
    # Python's own handlers would wait until the command has finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _inlay.command([os.fsencode(word) for word in sys.argv])


if __name__ == "__main__":
    sys.exit(main())
