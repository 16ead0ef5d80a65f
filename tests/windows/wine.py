"""The Windows builds of Python and of Wiregrad under Wine, in a home folder with an accent in its name."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDER = Path(tempfile.gettempdir()) / "wiregrad-wine"
HOME = FOLDER / "Zoë Núñez"
PYTHON = HOME / "python"
ENVIRONMENT = os.environ | {
    "LC_ALL": "C.UTF-8",
    "WINEPREFIX": str(FOLDER / "prefix"),
    "WINEDEBUG": "-all",
    "WINEPATH": f"Z:{PYTHON};Z:{PYTHON / 'Library/bin'}",
    # NumPy does not run on Wine's own C runtime. And a crash must end the program, and not wait in a debugger.
    "WINEDLLOVERRIDES": "mscoree=;mshtml=;ucrtbase=n,b;winedbg.exe=d",
}


def install():
    """Python and the prefix are kept from one run to the next."""

    def call(*command, **variables):
        subprocess.run([*map(str, command)], env=ENVIRONMENT | variables, check=True, capture_output=True)

    if not PYTHON.exists():
        HOME.mkdir(parents=True, exist_ok=True)
        place = FOLDER / "python"  # micromamba takes no space in a path
        call(
            "micromamba",
            "create",
            "-y",
            "-p",
            place,
            "--platform=win-64",
            "-c",
            "conda-forge",
            "python=3.12",
            CONDA_OVERRIDE_WIN="10",
        )
        place.rename(PYTHON)
    if not (FOLDER / "prefix").exists():
        call("wine", "winecfg", "-v", "win10", DISPLAY="")
    with tempfile.TemporaryDirectory() as folder:
        listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard", "-z"], cwd=ROOT, text=True)
        for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
            (copy := Path(folder, "source", name)).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes((ROOT / name).read_bytes())
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, Path(folder, "source"))
        options = ["--upgrade", "--platform=win_amd64", "--python-version=3.12", "--only-binary=:all:"]
        call(
            sys.executable,
            "-m",
            "pip",
            "install",
            *options,
            "--target",
            PYTHON / "Lib/site-packages",
            *Path(folder).glob("*.whl"),
        )


def start(*arguments, cwd, display=""):
    """Its output is a pipe, which Python needs under Wine."""
    variables = {"DISPLAY": display, "WIREGRAD_CONFIG": f"Z:{cwd}/settings"}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(["wine", PYTHON / "python.exe", *arguments], cwd=cwd, env=ENVIRONMENT | variables, **pipes)


def run(*arguments, **options):
    with start(*arguments, **options) as process:
        output = process.stdout.read()
    assert process.returncode == 0, output
    return output


def stop():
    subprocess.run(["wineserver", "-k"], env=ENVIRONMENT, check=False)
