"""The `demur` command, run inside the test's process: torch is then imported only once."""

import csv
import io
from dataclasses import dataclass

import pytest

from demur.cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def demur(capsys):
    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        result = Result(stopped.value.code or 0, *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return run


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command
