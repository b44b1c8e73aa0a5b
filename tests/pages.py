"""Run the manual's pages. As a script, remake the tutorials' code, output and pictures.

    python tests/pages.py [simulator ...]

A page's blocks run in order, in one empty folder. A block with a title is saved as that file. The
``python`` blocks share a namespace, and in a ``console`` block each line after ``$`` is a command.

A tutorial's code is written in ``examples/tutorials``: its ``python`` blocks are the ``# %%`` cells
of the script of the same name, and a block with a title is that file. They are copied into the
page, rather than included when the site is built, so that the Markdown can be read as it is.
"""

import contextlib
import io
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
EXAMPLES = ROOT / "examples" / "tutorials"
BLOCK = re.compile(r'^( *)```(\w*)(?: title="(.+?)")?\n(.*?)^\1```$', re.MULTILINE | re.DOTALL)


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def refill(block, body):
    """Return a block's text with another body."""
    return block.string[block.start() : block.start(4)] + body + block[1] + "```"


def with_code(page):
    """Return a tutorial's text, with the code and files that the examples now have."""
    script = EXAMPLES / f"{page.stem.replace('-', '_')}.py"
    cells = script.read_text(encoding="utf-8").split("# %%\n")[1:]

    def fill(block):
        if block[3]:
            return refill(block, (EXAMPLES / block[3]).read_text(encoding="utf-8"))
        return refill(block, cells.pop(0).strip() + "\n") if block[2] == "python" else block[0]

    text = BLOCK.sub(fill, page.read_text(encoding="utf-8"))
    assert not cells, f"{page.name} leaves out a cell of {script.name}"
    return text


def with_output(page):
    """Run a page in the current folder, and return its text with what the blocks printed.

    A ``text`` block gets the output of the ``python`` block before it.
    """
    text, namespace, printed = page.read_text(encoding="utf-8"), {"__name__": "__main__"}, ""
    fences = re.findall(r"^ *```", text, re.MULTILINE)
    assert len(fences) == 2 * len(BLOCK.findall(text)), "a fence is malformed"

    def fill(block):
        nonlocal printed
        language, title, code = block[2], block[3], textwrap.dedent(block[4])
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(4))
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(compile(lines_above + code, page, "exec"), namespace)
            printed = output.getvalue()
        elif language == "text":
            return refill(block, printed)
        elif language == "console":
            commands = re.findall(r"^\$ ((?:.*\\\n)*.*)", code, re.MULTILINE)
            return refill(block, "".join(f"$ {one}\n{run(one, shell=True)}" for one in commands))
        return block[0]

    return BLOCK.sub(fill, text)


def pictures(page):
    """Return the names of the pictures that a tutorial shows, which its run must write."""
    return re.findall(r"\]\(\.\./images/(.+?)\)", page.read_text(encoding="utf-8"))


def remake(page):
    from PIL import Image

    page.write_text(with_code(page), encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        page.write_text(with_output(page), encoding="utf-8")
        for name in pictures(page):
            with Image.open(name) as picture:
                picture.thumbnail((900, 900), Image.Resampling.LANCZOS)
                # A palette makes the file about a third of the size.
                small = picture.convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE)
                small.save(ROOT / "docs" / "images" / name, optimize=True)


if __name__ == "__main__":
    for tutorial in TUTORIALS:
        if tutorial.stem in sys.argv[1:] or not sys.argv[1:]:
            remake(tutorial)
