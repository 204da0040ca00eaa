"""A script that denies each connection which a job's filter holds up, after telling the job about it.

It is a process and no thread, since the native code that waits for the answer may hold the interpreter's lock.
On descriptor 0, each job sends its filter's listener and a socket to itself.
"""

import _socket
import _thread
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
    intake = _socket.socket(fileno=0)
    while rights := intake.recvmsg(1, _socket.CMSG_SPACE(8))[1]:
        _thread.start_new_thread(_watch, struct.unpack("2i", rights[0][2]))


def _watch(listener: int, job: int) -> None:
    both = select.poll()
    for descriptor in (listener, job):
        both.register(descriptor, select.POLLIN)
    try:
        while set((events := dict(both.poll())).values()) == {select.POLLIN}:  # Any other means that the job has ended.
            if job in events:
                os.read(job, 64)
            else:
                _deny(listener, job)
    finally:
        os.close(listener)
        os.close(job)


def _deny(listener: int, job: int) -> None:
    try:
        fcntl.ioctl(listener, _RECEIVE, notice := bytearray(_NOTICE_BYTES))
        call, thread = struct.unpack_from("=QI", notice)
        os.write(job, struct.pack("=I", thread))
        select.select([job], [], [], _PATIENCE_SECONDS)
        fcntl.ioctl(listener, _SEND, struct.pack("=QqiI", call, 0, -errno.EACCES, 0))
    except OSError:  # A signal has interrupted the call.
        return


if __name__ == "__main__":
    main()
