"""Keeps sandboxes for the few conversations that were used last. Each is a whole Python."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol
from weakref import WeakKeyDictionary, WeakSet

from py_agent.host import Host

_KEPT = 3


class _Sandbox(Protocol):
    def release(self) -> None: ...

    def renew(self) -> None: ...


class RecentConversations:
    """Knows each conversation by its host."""

    def __init__(self) -> None:
        self._sandboxes: WeakKeyDictionary[Host, WeakSet[_Sandbox]] = WeakKeyDictionary()
        #: The latest is last.
        self._hosts: list[Host] = []
        self._runs: Counter[Host] = Counter()

    def add(self, host: Host, sandbox: _Sandbox) -> None:
        self._sandboxes.setdefault(host, WeakSet()).add(sandbox)

    @contextmanager
    def running(self, host: Host) -> Iterator[None]:
        if host not in self._hosts:
            for sandbox in self._sandboxes.get(host, ()):
                sandbox.renew()
        self._runs += Counter([host])
        self._use(host)
        try:
            yield
        finally:
            self._runs -= Counter([host])
            if host in self._hosts:
                self._use(host)

    def forget(self, host: Host) -> None:
        self._hosts = [each for each in self._hosts if each is not host]

    def _use(self, host: Host) -> None:
        self.forget(host)
        self._hosts.append(host)
        for old in self._hosts[:-_KEPT]:
            if old not in self._runs:
                self.forget(old)
                for sandbox in self._sandboxes.get(old, ()):
                    sandbox.release()


recent = RecentConversations()
