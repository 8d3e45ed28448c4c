"""Random streams keyed by what they are for, so that no stream depends on the order or the company of others."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

_SPARE_STREAM = np.random.MT19937(0)


@dataclass(frozen=True)
class Seed:
    digest: bytes = b""

    def keyed(self, *content: object) -> "Seed":
        """The seed for some plain data, such as a scenario's settings, a replication's number or a purpose."""
        return self.keyed_by_bytes(json.dumps(content, sort_keys=True).encode())

    def keyed_by_bytes(self, content: bytes) -> "Seed":
        return Seed(hashlib.sha256(self.digest + content).digest())

    def generator(self) -> np.random.Generator:
        # The digest has a fixed length, which matters: numpy takes [1, 2] and [1, 2, 0] for the same seed.
        return np.random.Generator(np.random.PCG64(np.frombuffer(self.digest, "<u4")))


@contextmanager
def global_stream(seed: int) -> Iterator[None]:
    """Runs users' code with numpy's global stream seeded, and then puts theirs back."""
    # Swapping streams takes a tenth of the time of saving and restoring a state.
    theirs = np.random.get_bit_generator()  # type: ignore[attr-defined]
    np.random.set_bit_generator(_SPARE_STREAM)  # type: ignore[attr-defined]
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_bit_generator(theirs)  # type: ignore[attr-defined]
