"""Checks that each header compiles alone: `check_headers.py JOBS CLANG [FLAG...] -- HEADER...`.

A few headers are precompiled, and each of the others starts from one that it includes anyway. So it sees nothing that
it would not see alone.
"""

import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOTS = [Path("include"), Path("include/inlay/compat")]


@cache
def includes(header: Path) -> list[Path]:
    """Those before any #if. The project's headers are paths that exist, and the system's are bare names."""
    unconditional = re.split(r"^#if", header.read_text(), maxsplit=1, flags=re.MULTILINE)[0]
    names = re.findall(r'^#include [<"](.+)[>"]', unconditional, flags=re.MULTILINE)
    return [next((root / name for root in ROOTS if (root / name).is_file()), Path(name)) for name in names]


@cache
def closure(header: Path) -> frozenset[Path]:
    inner = includes(header) if header.is_file() else []
    return frozenset([header]).union(*map(closure, inner))


@cache
def cost(header: Path) -> int:
    """In rough units of one of the project's headers. Another package's, and those of isa/, cost most."""

    def own(part: Path) -> int:
        if part.is_file():
            return 20 if part.parent.name == "isa" else 1
        return 40 if len(part.parts) > 1 else 2

    return sum(map(own, closure(header)))


def choose_bases(headers: list[Path]) -> dict[Path, Path]:
    """Adds the base that saves the most parsing, until none repays precompiling it."""
    bases: dict[Path, Path] = {}

    def gains(base: Path) -> dict[Path, int]:
        saved = {user: cost(bases[user]) if user in bases else 0 for user in headers if base in closure(user)}
        return {user: cost(base) - before for user, before in saved.items() if cost(base) > before}

    def profit(base: Path) -> int:
        return sum(gains(base).values()) - 2 * cost(base)

    while profit(best := max(headers, key=profit)) > 0:
        bases |= dict.fromkeys(gains(best), best)
    return bases


def main() -> int:
    separator = sys.argv.index("--")
    jobs, *compiler = sys.argv[1:separator]
    headers = [Path(name) for name in sys.argv[separator + 1 :]]
    bases = choose_bases(headers)
    precompiled = set(bases.values())

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(int(jobs)) as pool:

        def stub(header: Path) -> Path:
            return Path(folder, f"{headers.index(header)}.hpp")

        def compiles(header: Path) -> bool:
            stub(header).write_text(f'#include "{header.resolve()}"\n')
            command = [*compiler, *(f"-I{root}" for root in ROOTS), "-x", "c++-header", str(stub(header))]
            if header in precompiled:
                command += ["-fpch-instantiate-templates", "-o", f"{stub(header)}.pch"]
            else:
                command += ["-fsyntax-only"]
                command += ["-include-pch", f"{stub(bases[header])}.pch"] if header in bases else []
            return subprocess.run(command, check=False).returncode == 0

        for group in (precompiled, set(headers) - precompiled):
            if False in list(pool.map(compiles, group)):
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
