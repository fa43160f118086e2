#!/usr/bin/env python3
"""Fails if a crate, or a package that the web app ships, has a licence that is not known to be permissive.

Its arguments, such as --offline, are passed to `cargo metadata`.
"""

import json
import re
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent

ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "bzip2-1.0.6",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unicode-DFS-2016",
    "Unlicense",
    "Zlib",
}

# Each holds only while the crate states exactly this licence.
EXCEPTIONS = {
    # MPL binds only the crate's own files, which are used unchanged.
    "option-ext": "MPL-2.0",
}

# These crates state no licence, and name a file that holds MIT's text.
MIT_BY_FILE = "temporalio-"
MIT_GRANT = "Permission is hereby granted, free of charge, to any person obtaining a copy"


class Package(NamedTuple):
    name: str
    version: str
    licence: str
    is_excepted: bool = False


def is_allowed(expression: str) -> bool:
    """Whether an SPDX expression can be met with allowed licences alone. A malformed one cannot."""
    # Older crates write `MIT/Apache-2.0`.
    tokens = deque(re.findall(r"[()]|[^\s()]+(?: WITH [^\s()]+)?", expression.replace("/", " OR ")))

    def take(token: str) -> bool:
        if not tokens or tokens[0] != token:
            return False
        tokens.popleft()
        return True

    def alternatives() -> bool:
        found = [conjunction()]
        while take("OR"):
            found.append(conjunction())
        return any(found)

    def conjunction() -> bool:
        found = [term()]
        while take("AND"):
            found.append(term())
        return all(found)

    def term() -> bool:
        if take("("):
            inner = alternatives()
            if take(")"):
                return inner
        elif tokens and tokens[0] not in ("AND", "OR", ")"):
            return tokens.popleft() in ALLOWED
        raise ValueError(expression)

    try:
        return alternatives() and not tokens
    except ValueError:
        return False


def crates() -> Iterator[Package]:
    """Those of every platform, and those that only tests and builds use."""
    command = ["cargo", "metadata", "--locked", "--format-version", "1", *sys.argv[1:]]
    metadata = subprocess.run(command, cwd=ROOT, check=False, stdout=subprocess.PIPE)
    if metadata.returncode:
        sys.exit("licences: cargo metadata failed")
    for crate in json.loads(metadata.stdout)["packages"]:
        name, licence = crate["name"], crate["license"] or ""
        if not licence and crate["license_file"] and name.startswith(MIT_BY_FILE):
            text = (Path(crate["manifest_path"]).parent / crate["license_file"]).read_text(encoding="utf-8")
            licence = "MIT" if MIT_GRANT in " ".join(text.split()) else ""
        yield Package(name, crate["version"], licence, EXCEPTIONS.get(name) == licence)


def web_packages() -> Iterator[Package]:
    lock = json.loads((ROOT / "web" / "package-lock.json").read_bytes())
    for path, package in lock["packages"].items():
        if path and not package.get("dev"):
            yield Package(path.rpartition("node_modules/")[2], package["version"], str(package.get("license", "")))


def main() -> int:
    packages = [*crates(), *web_packages()]
    refused = [package for package in packages if not package.is_excepted and not is_allowed(package.licence)]
    for package in refused:
        print(f"licences: {package.name} {package.version} has {package.licence or 'none stated'}", file=sys.stderr)
    print(f"licences: {len(packages) - len(refused)} of {len(packages)} packages are allowed")
    return 1 if refused else 0


if __name__ == "__main__":
    sys.exit(main())
