"""Test Precordia at the lowest versions that it declares, in an environment of its own. It needs the `dev` extra."""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent
# Between them they reach every library but torch, in about two minutes of one core.
QUICK_TESTS = (
    "tests/cli/test_commands.py",
    "tests/dsp",
    "tests/io",
    "tests/modelfile",
    "tests/papers/test_cpet_wavelet.py",
    "tests/scale/test_cluster.py",
    "tests/scale/test_workers.py",
    "tests/web/test_api.py",
)


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], cwd=ROOT, check=True)


def pins_without_floors():
    """The locked versions of all that has no declared lowest version, so that a new release cannot change the run."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [*project["dependencies"], *(line for extra in project["optional-dependencies"].values() for line in extra)]
    floored = {requirement.name for requirement in map(Requirement, lines) if requirement.specifier}
    locked = [line for line in (ROOT / "requirements.lock").read_text().splitlines() if not line.startswith("#")]
    return "\n".join(line for line in locked if Requirement(line).name not in floored)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", default=QUICK_TESTS, help="default: a quick part of the suite")
    tests = parser.parse_args().tests
    with tempfile.TemporaryDirectory(prefix="precordia-lowest-") as scratch:
        pins, environment = Path(scratch, "pins.txt"), Path(scratch, "venv")
        python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        extras = ("--extra=web", "--extra=cluster", "--extra=dev")
        pins.write_text(pins_without_floors())  # uv keeps the versions in its output file wherever they fit.
        uv("pip", "compile", "--resolution=lowest-direct", *extras, "pyproject.toml", "--output-file", pins)
        uv("venv", "--python", sys.executable, environment)
        uv("pip", "install", "--python", python, "--requirements", pins, "--editable", ".")
        # Old releases warn about their newer neighbours, which no user of them minds.
        pytest = [python, "-m", "pytest", "-q", "-n", "auto", "--maxprocesses=4", "-W", "ignore::DeprecationWarning"]
        one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        sys.exit(subprocess.call([*pytest, "--dist=loadfile", *tests], cwd=ROOT, env=os.environ | one_thread))


if __name__ == "__main__":
    main()
