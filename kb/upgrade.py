"""Opening an index of an earlier format, through a copy in the cache that has the current one."""

import logging

from tablelink.common.cache import cached_folder
from tablelink.kb.store import FORMAT, OLDEST_READ, Store

_log = logging.getLogger(__name__)


class _Upgraded(Store):
    """The cached copy, under the original's path and fingerprint, which runs record."""

    def __init__(self, copy: str, original: Store) -> None:
        super().__init__(copy)
        self._original = original
        self.path, self.fingerprint = original.path, original.fingerprint

    def verify(self, again: bool = False) -> None:
        self._original.verify(again)
        super().verify(again)


def open_store(path: str) -> Store:
    """The index at `path`. One too old to link with is upgraded once, and is not changed."""
    store = Store(path)
    if store.format >= OLDEST_READ:
        return store

    def upgrade(folder: str) -> None:
        from tablelink.kb.build.builder import build_again

        _log.info(
            "Upgrading %s from index format %d, once, into the cache. "
            "To upgrade it for good: tablelink kb build %s --output NEW",
            *(path, store.format, path),
        )
        build_again(path, folder)

    return _Upgraded(cached_folder("indexes", f"{store.fingerprint} {FORMAT}", "", upgrade), store)
