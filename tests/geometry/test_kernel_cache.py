"""Compiled loops work wherever their cache can or cannot lie, and whatever has happened to it."""

import runpy
import tempfile

import pytest
from numba.core import config

SOURCE = "from cross3dvg.geometry.kernels import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def module(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (tmp_path / "loops.py").write_text(SOURCE)
    return tmp_path / "loops.py"


def comes_from_cache(module):
    double = runpy.run_path(module, run_name=__name__)["double"]
    assert double(21) == 42
    return bool(double.stats.cache_hits)


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeros inside": lambda content: content[:100] + bytes(200) + content[300:],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_made_anew(module, suffix, damage):
    assert not comes_from_cache(module)
    (file,) = module.parent.glob(f"__pycache__/*.{suffix}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [comes_from_cache(module), comes_from_cache(module)] == [False, True]


@pytest.mark.parametrize("temporary", ["private", "open to all", "unusable"])
def test_without_a_writable_install_or_home_only_a_private_folder_is_used(module, monkeypatch, temporary):
    # A file in a folder's place stops even the superuser from writing there.
    blocked = module.parent / "__pycache__"
    blocked.touch()
    monkeypatch.setenv("HOME", str(blocked))
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    monkeypatch.setattr(tempfile, "tempdir", str(blocked if temporary == "unusable" else module.parent))
    assert not comes_from_cache(module)
    if temporary == "open to all":
        next(module.parent.glob("cross3dvg-kernels-*")).chmod(0o777)
    assert comes_from_cache(module) == (temporary == "private")
