"""Room for the kernels' large arrays."""

import mmap

import numpy as np

from simstudy.arrays import Floats
from simstudy.kernels.compiling import helper, system_call

# Linux gives huge pages to what asks for them, as numpy's arrays do and numba's do not. Without them, the first touch
# of a large array costs more than a pass over it.
_HUGE_PAGES = getattr(mmap, "MADV_HUGEPAGE", 0)
_PAGE, _LARGE = mmap.PAGESIZE, 2**19
_advise = system_call("madvise") if _HUGE_PAGES else helper(lambda *_: 0)


@helper
def aligned(length: int) -> Floats:
    """To a cache line, for vector loads."""
    buffer = np.empty(length + 8)
    address = np.int64(buffer.ctypes.data)
    if length >= _LARGE:
        _advise(int(address + -address % _PAGE), 8 * length - _PAGE, _HUGE_PAGES)
    offset = (-address // 8) % 8
    return buffer[offset : offset + length]
