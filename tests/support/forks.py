"""Processes that start with the imports done, which saves each about two seconds."""

import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

from airflow_crowder.cli.main import main

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["tests.support.preloaded"])


def fork(function, *arguments):
    process = _processes.Process(target=_call, args=(dict(os.environ), function, arguments))
    process.start()
    return process


def crowder(*arguments):
    """As ``processes.crowder``, which starts a new Python."""
    with TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        process = fork(_command, list(map(str, arguments)), outputs)
        process.join()
        return CompletedProcess(arguments, process.exitcode, *(file.read_text() for file in outputs))


def _call(environment, function, arguments):
    os.environ.clear()
    os.environ.update(environment)
    function(*arguments)


def _command(arguments, outputs):
    for number, file in enumerate(outputs, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), number)
    sys.argv = ["crowder", *arguments]
    main()
