"""A value written once, whose arrays every worker maps and so shares."""

import ctypes
import gc
import mmap
import os
import pickle
import struct
import tempfile
from dataclasses import dataclass
from typing import Any, Self

_ALIGNMENT = 64  # a cache line
_POSITION = struct.Struct("<Q")


@dataclass(frozen=True)
class Snapshot:
    """An open temporary file that has no name and is its owner's alone.

    Nobody can overwrite it, and it goes with the last process that holds it, even a killed one.
    That is also why it can be a pickle: only the server's own processes ever write or see it.

    It holds the arrays, then their places with the rest of the value, then where those start.
    """

    descriptor: int

    @classmethod
    def of(cls, value: object) -> Self:
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        with tempfile.TemporaryFile(prefix="fastrec-") as file:
            places = []
            for buffer in buffers:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                start = file.tell()
                places.append(slice(start, start + file.write(buffer.raw())))
            end = file.tell()
            pickle.dump((places, rest), file)
            file.write(_POSITION.pack(end))
            file.flush()
            return cls(os.dup(file.fileno()))

    def value(self) -> Any:
        """Its arrays are read-only, and outlive `close`."""
        memory = memoryview(mmap.mmap(self.descriptor, 0, access=mmap.ACCESS_READ))
        (end,) = _POSITION.unpack(memory[-_POSITION.size :])
        places, rest = pickle.loads(memory[end:])
        return pickle.loads(rest, buffers=[memory[place] for place in places])

    def close(self) -> None:
        os.close(self.descriptor)


def release_memory() -> None:
    """Hand back what a dropped model held, which the GNU C library would keep for the process."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
