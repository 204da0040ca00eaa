"""Run as a script: starts a command on what seems a kernel without Landlock and seccomp, as Windows is."""

import ctypes
import os
import struct
import sys

from stacklint.worker.guard.kernel import seccomp, syscalls

LANDLOCK_CREATE_RULESET, PR_SET_SECCOMP, MODE_FILTER = 444, 22, 2

if __name__ == "__main__":
    missing = seccomp._FAIL | 38
    calls = (LANDLOCK_CREATE_RULESET, seccomp._MACHINES[os.uname().machine].seccomp)
    steps = [step for call in calls for step in seccomp._rule(call, missing)]
    steps.append(seccomp._step(seccomp._RETURN, seccomp._ALLOW))
    code = ctypes.create_string_buffer(b"".join(steps))
    syscalls.give_up_privileges()
    header = struct.pack("HP", len(steps), ctypes.addressof(code))
    assert ctypes.CDLL(None).prctl(PR_SET_SECCOMP, ctypes.c_long(MODE_FILTER), header) == 0
    os.execv(sys.argv[1], sys.argv[1:])
