#!/usr/bin/env bash
# Runs pytest, with the given arguments, on a Windows build of Python under Wine.
#
# It needs Linux on x86-64 with wine, ld, micromamba and uv.
# All that it sets up is in .venv-windows.
set -euo pipefail
cd "$(dirname "$0")/.."

for program in wine wineserver ld micromamba uv; do
    command -v $program > /dev/null || { echo "Install $program first." >&2; exit 2; }
done

# Later versions call functions that Wine 8 lacks, such as CopyFile2.
version=3.11
home=$(realpath .venv-windows)
python=$home/venv/Scripts/python.exe

export WINEPREFIX=$home/wine WINEDEBUG=-all
# Wine's own C runtime lacks functions that NumPy calls. The rest would open dialogs.
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml,winedbg.exe="
export WINEPATH="Z:$home/python;Z:$home/python/Library/bin"
# Bytecode holds the paths of its sources, so the two systems cannot share it.
export PYTHONPYCACHEPREFIX=Z:$home/bytecode
mkdir -p "$home"
trap 'wineserver --kill || true' EXIT

# Wine can hand Python a pipe, but not every kind of file or terminal.
run() { true | wine "$@" 2>&1 | cat; }

if [ ! -e "$python" ]; then
    micromamba create --quiet --yes --prefix "$home/python" --platform win-64 \
        --override-channels --channel conda-forge python=$version
    wine winecfg -v win10
    # Wheels written in Rust get random numbers from a library that Wine 8 lacks. This one passes
    # the call on to an older function that does the same.
    random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives
    if [ ! -e "$random.dll" ]; then
        printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' > "$random.def"
        ld -m i386pep --shared --entry 0 -o "$random.dll" "$random.def"
    fi
    # As most users have it, where python.exe is a launcher of the real one.
    run "$home/python/python.exe" -m venv --without-pip "Z:$home/venv"
fi

if [ pyproject.toml -nt "$home/installed" ]; then
    uv pip install --quiet --target "$home/venv/Lib/site-packages" --python-version $version \
        --python-platform x86_64-pc-windows-msvc --only-binary :all: \
        --requirements pyproject.toml --all-extras --group test pip hatchling editables
    run "$python" -m pip install --quiet --no-index --no-deps --no-build-isolation -e .
    touch "$home/installed"
fi

# Windows's clock ticks 64 times a second. On Wine's finer one, Dask waits forever for a repeat.
cat > "$home/venv/Lib/site-packages/sitecustomize.py" << END
import functools, time
time.time = functools.partial(lambda now: now() * 64 // 1 / 64, time.time)
END

run "$python" -m pytest "$@"
