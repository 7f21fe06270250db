import errno

from numba.core import caching

from wakecast.parallel.compiled import compiled


def double(number):
    return 2 * number


def test_code_runs_where_no_folder_can_be_written(monkeypatch):
    def refuse(_):
        raise PermissionError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert compiled(double)(21) == 42


def test_code_runs_when_its_cache_cannot_be_read_or_saved(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "load", refuse)
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", refuse)
    assert compiled(double)(21) == 42
