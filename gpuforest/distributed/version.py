"""Making sure that a worker runs the same gpuforest as its caller."""

import hashlib
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

_IMPORTED = time.time()


@cache
def source_digest(package: Path = Path(__file__).parents[1]) -> str:
    """Files can be upgraded under a process that goes on running the old code, so newer ones are refused."""
    files = {path.relative_to(package).as_posix(): path for path in package.rglob("[!.]*.py")}
    if any(_IMPORTED < path.stat().st_mtime <= time.time() for path in files.values()):
        raise ValueError(f"{package} has changed since it was imported. Restart this program and the Dask workers.")
    source = b"\0".join(name.encode() + b"\0" + files[name].read_bytes() for name in sorted(files))
    return hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()[:12]


def on_same_version(target: str | None = None) -> Callable[..., Any]:
    """A function for workers, which checks their gpuforest and only then calls `target`, a "module:name".

    It is nested so that it travels as code, which a scheduler or a worker without gpuforest can unpickle.
    """
    expected = source_digest()

    def gpuforest_task(*arguments: Any) -> Any:
        from pkgutil import resolve_name
        from socket import gethostname

        def refusal(fault: str) -> ValueError:
            advice = "Install the same gpuforest on every machine, and restart the workers."
            return ValueError(f"A Dask worker on {gethostname()} {fault}. {advice}")

        try:
            package = resolve_name("gpuforest")
        except ImportError as error:
            raise refusal(f"cannot import gpuforest ({error})") from None
        try:
            digest = package.distributed.version.source_digest()
        except AttributeError:
            digest = "unknown"
        if digest != expected:
            raise refusal(f"has another version of gpuforest: its source is {digest}, and the caller's {expected}")
        return resolve_name(target)(*arguments) if target else None

    return gpuforest_task
