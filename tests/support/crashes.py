"""Cuts a job short before one of its writes to the store."""

from contextlib import contextmanager

from support.simulation import Crash

_WRITES = ("put_", "delete_", "rename_", "add_to_")


@contextmanager
def crashing(store, at_write):
    """Swallows the crash. The list that it gives has a member afterward if there was one."""
    names = [name for name in dir(store) if name.startswith(_WRITES)]
    writes, crashes = [], []

    def counted(write):
        def call(*args):
            writes.append(write)
            if len(writes) == at_write:
                raise Crash
            return write(*args)

        return call

    vars(store).update({name: counted(getattr(store, name)) for name in names})
    try:
        yield crashes
    except Crash:
        crashes.append(at_write)
    finally:
        for name in names:
            del vars(store)[name]
