import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import onlinefc.engine

CALLEE = "from onlinefc.engine.jit import inlined\n@inlined\ndef rate():\n    return {}\n"
CALLER = """
from onlinefc.engine.callee import rate
from onlinefc.engine.jit import compiled
@compiled
def cost(x):
    return x * rate()
"""
RUN = "from onlinefc.engine.caller import cost; print(cost(2), len(cost.stats.cache_hits))"


@pytest.fixture
def engine(tmp_path):
    """A package with only the compiler's files, a loop and its callee."""
    folder = tmp_path / "onlinefc" / "engine"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    for name in ("__init__.py", "jit.py", "machine_code.py"):
        shutil.copy(Path(onlinefc.engine.__file__).with_name(name), folder)
    shutil.copy(Path(onlinefc.__file__).with_name("garbage.py"), folder.parent)
    shutil.copytree(Path(onlinefc.engine.__file__).with_name("compiler"), folder / "compiler")
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(3))
    assert run(engine=folder) == (6, False)
    return folder


def run(engine):
    """The loop's result, and whether its code came from the cache."""
    command = [sys.executable, "-B", "-E", "-c", RUN]
    done = subprocess.run(command, cwd=engine.parents[1], capture_output=True, check=True)
    result, hits = map(int, done.stdout.split())
    return result, bool(hits)


def test_a_change_in_a_callee_is_compiled_again(engine):
    assert run(engine) == (6, True)
    (engine / "callee.py").write_text(CALLEE.format(4))
    assert run(engine) == (8, False)


def test_damage_costs_one_compile(engine):
    (index,), (code,) = engine.rglob("*.nbi"), engine.rglob("*.nbc")
    index.write_bytes(b"")
    assert run(engine) == (6, False)
    contents = bytearray(code.read_bytes())
    contents[len(contents) // 2] ^= 1
    code.write_bytes(contents)
    assert [run(engine), run(engine)] == [(6, False), (6, True)]


def test_a_cache_that_cannot_be_written_costs_a_compile(engine):
    (index,) = engine.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert run(engine) == (6, False)
