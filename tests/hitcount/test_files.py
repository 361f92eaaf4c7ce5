import os
import shutil

from hitcount import files
from hitcount.files import FileFingerprint


def test_fingerprint_large_copy_is_hashed_once_and_changes_are_detected(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    original = tmp_path / "a"
    original.write_bytes(b"a" * 2_000_000)
    fingerprint = FileFingerprint.from_path(original)
    copy = shutil.copy(original, tmp_path / "b")
    assert fingerprint.matches(copy)
    with monkeypatch.context() as patch:
        patch.setattr(files, "_compute_sha256", None)  # hashing again would raise
        assert fingerprint.matches(copy)
    copy.write_bytes(b"b" * 2_000_000)
    os.utime(copy, (1, 1))  # the clock may not have advanced
    assert not fingerprint.matches(copy)
