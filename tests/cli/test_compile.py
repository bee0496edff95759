import json
import subprocess
import sys

import click

from onlinefc.cli import main
from onlinefc.cli.warm_up import COMMAND_LINES

# In a new process, as other tests have loaded loops. A loop that only other loops call is part of
# their code, and is not loaded by itself.
UNREACHED = """
import importlib, json, pkgutil
from numba.core.dispatcher import Dispatcher
import onlinefc.engine
from onlinefc.cli import main

main(["compile"], standalone_mode=False)
found = pkgutil.walk_packages(onlinefc.engine.__path__, "onlinefc.engine.")
spaces = [vars(importlib.import_module(module.name)) for module in found]
loops = {value for space in spaces for value in space.values() if isinstance(value, Dispatcher)}
called = {
    loop.py_func.__globals__.get(name) for loop in loops for name in loop.py_func.__code__.co_names
    if isinstance(loop.py_func.__globals__.get(name), Dispatcher)
}
unreached = [loop for loop in loops - called if not loop.signatures]
print(json.dumps([f"{loop.__module__}.{loop.__name__}" for loop in unreached]))
"""


def test_it_reaches_every_loop_and_leaves_no_file(tmp_path):
    command = [sys.executable, "-c", UNREACHED]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == []
    assert not list(tmp_path.iterdir())


def test_it_runs_every_command():
    commands = set(main.list_commands(click.Context(main))) - {"compile"}
    assert {line.split()[0] for line in COMMAND_LINES} == commands
