"""An array on disk with a few more rows after it, as one array and without a copy."""

import ctypes
import mmap
import sys

import numpy as np

# The same on Linux, macOS and the BSDs. Python's mmap has no way to give an address.
_MAP_FIXED = 0x10


def appended(head: np.ndarray, tail: np.ndarray) -> np.ndarray:
    """If `head` is the whole of a mapped file, the result shares its pages with other processes."""
    if not isinstance(head, np.memmap) or not head.filename or sys.platform == "win32":
        return np.concatenate([head, tail], dtype=head.dtype)
    length, rows = head.offset + head.nbytes, len(head) + len(tail)
    room = mmap.mmap(-1, length + tail.size * head.itemsize, mmap.MAP_PRIVATE)
    address = ctypes.addressof(ctypes.c_char.from_buffer(room))
    place = ctypes.CDLL(None, use_errno=True).mmap
    place.restype = ctypes.c_void_p
    place.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
    with open(head.filename, "rb") as file:
        if place(address, length, access, flags, file.fileno(), 0) != address:
            raise OSError(ctypes.get_errno(), f"cannot map {head.filename}")
    both: np.ndarray = np.ndarray((rows, *head.shape[1:]), head.dtype, room, head.offset)
    both[len(head) :] = tail
    return both
