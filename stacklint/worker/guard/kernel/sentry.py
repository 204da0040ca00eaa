"""A script that denies each connection which the filter holds up, after telling the job about it.

It is a process and no thread, since the native code that waits for the answer may hold the interpreter's lock.
Descriptor 0 is the filter's listener, and 1 a socket to the job.
"""

import errno
import fcntl
import os
import select
import struct

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_NOTICE_BYTES = 80
_PATIENCE_SECONDS = 0.05
"""How long the job has to look at the stack of the waiting thread."""


def main() -> None:
    while True:
        if 1 in select.select([0, 1], [], [])[0]:
            if not os.read(1, 64):  # The job has ended.
                return
            continue
        try:
            fcntl.ioctl(0, _RECEIVE, notice := bytearray(_NOTICE_BYTES))
            call, thread = struct.unpack_from("=QI", notice)
            os.write(1, struct.pack("=I", thread))
            select.select([1], [], [], _PATIENCE_SECONDS)
            fcntl.ioctl(0, _SEND, struct.pack("=QqiI", call, 0, -errno.EACCES, 0))
        except OSError:  # A signal has interrupted the call.
            continue


if __name__ == "__main__":
    main()
