"""The table of ``geospiza suggest``: experiments that are done, and those still to fill in."""

import codecs
import csv
import io
import json
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import geospiza as gs
from geospiza.cli.problem.job import Job
from geospiza.evaluation.describe import columns
from geospiza.files.atomic import check_writable, write_atomically
from geospiza.files.cells import escaped
from geospiza.files.endings import check_ending
from geospiza.files.experiments import read_experiments
from geospiza.files.json_values import jsonable
from geospiza.files.outline import find_outline
from geospiza.files.table_options import TableOptions, find_name
from geospiza.files.tables import column_names, open_table, write_table
from geospiza.files.workbooks import EXACT_BELOW
from geospiza.spaces.headings import may_be_text
from geospiza.spaces.layout import Layout
from geospiza.spaces.recorded import encode_recorded, take_parameters

_WORKBOOKS = (".xlsx", ".xlsm")
# Enough random solutions to show every column and option of a conditional space.
_SAMPLE = 500
# ParEGO's weight on the sum, which breaks ties between solutions with the same worst objective.
_AUGMENTATION = 0.05


class Experiments:
    """The rows of a CSV file or a workbook, which need not exist yet.

    Attributes
    ----------
    done
        Each finished row's parameters and its outcome, which is None for a failure.
    waiting
        The solutions of the rows whose outputs are still empty.
    """

    def __init__(self, job: Job, path: Path, options: dict[str, Any]) -> None:
        # Only a spreadsheet program can begin a workbook with macros.
        check_ending(path, (".csv", ".tsv", ".txt", *_WORKBOOKS[: 1 + path.exists()]))
        check_writable(path)
        self.job, self.path, self.options = job, path, options
        self.done: list[tuple[Any, gs.Outcome | None]] = []
        self.waiting: list[Any] = []
        self._tried: list[Any] = []
        sampler = gs.Search(job.space, algorithm=gs.RandomSearch(), seed=0)
        self._sample = jsonable(list(sampler.ask(_SAMPLE)))
        self._separator, self._decimal = "\t" if path.suffix.lower() == ".tsv" else ",", "."
        self._header: list[str] = []
        self._content = path.read_bytes() if path.exists() else b""
        if self._content.removeprefix(codecs.BOM_UTF8).strip():
            self._read()

    def suggest(self, count: int) -> list[Any]:
        """Return new solutions."""
        directions, rng = self.job.directions, np.random.default_rng(self.job.options.get("seed"))
        if len(directions) == 1:
            known = [*self.job.known, gs.Known(self.done)]
            return self._ask(count, self.waiting, known=known, direction=directions[0])
        found: list[Any] = []
        # With a seed, each sitting must still draw other weights.
        weights = rng.dirichlet(np.ones(len(directions)), len(self.done) + count)[-count:]
        for row in weights:
            found += self._ask(1, self.waiting + found, known=self._scalarised(row))
        return found

    def append(self, solutions: list[Any]) -> dict[str, list[str]]:
        """Add rows in the file's own style, leaving the rest as it is, and return the cells."""
        table = columns([*solutions, *self._sample]).items()
        values = {name: one[: len(solutions)] for name, one in table}
        header = self._header or [*values, *self.job.scoring.outputs]
        empty = [None] * len(solutions)
        rows = [*zip(*(values.get(name, empty) for name in header), strict=True)]
        if self.path.suffix.lower() in _WORKBOOKS:
            self._append_to_workbook(header, [list(map(_sheet_cell, row)) for row in rows])
        else:
            self._append_to_text(header, [list(map(self._cell, row)) for row in rows])
        return {name: list(map(self._cell, one)) for name, one in values.items()}

    def _append_to_workbook(self, header: list[str], rows: list[list[Any]]) -> None:
        from geospiza.files.appending import append_rows

        if self._header:
            append_rows(self.path, self.options.get("sheet"), rows)
        else:
            write_table(pd.DataFrame(rows, columns=header, dtype=object), self.path)

    def _append_to_text(self, header: list[str], rows: list[list[str]]) -> None:
        encoding = self.options.get("encoding", "utf-8")
        old = self._content.decode(encoding) if self._header else ""
        ending = next((one for one in ("\r\n", "\n", "\r") if one in old), "\r\n")
        text = io.StringIO()
        text.write(old.rstrip("\r\n") + ending * bool(old))
        writer = csv.writer(text, delimiter=self._separator, lineterminator=ending)
        writer.writerows(rows if old else [list(map(escaped, header)), *rows])
        # Excel takes a file for UTF-8 only if it has a byte-order mark.
        is_marked = not old and encoding == "utf-8" and not text.getvalue().isascii()
        write_atomically(self.path, text.getvalue().encode("utf-8-sig" if is_marked else encoding))

    def _ask(self, count: int, waiting: list[Any], **options: Any) -> list[Any]:
        # The first that it proposes are likely to be near those that are already under way.
        search, found = self.job.search(**options), list[Any]()
        asked = search.ask(len(waiting) + count)
        while asked:
            found += (x for x in jsonable(list(asked)) if x not in waiting and x not in self._tried)
            asked = search.ask(max(0, count - len(found)))
        return found[-count:]

    def _scalarised(self, weights: Any) -> list[tuple[Any, Any]]:
        """Return the rows with one value each, by ParEGO's Chebyshev sum (Knowles, 2006)."""
        rows = [(x, one) for x, one in self.done if one and np.isfinite(one.value).all()]
        failed = [(x, None) for x, one in self.done if not (one and np.isfinite(one.value).all())]
        if not rows:
            return list(failed)
        signs = [1 if direction == "min" else -1 for direction in self.job.directions]
        costs = np.array([one.value for _, one in rows]) * signs
        parts = weights * (costs - costs.min(axis=0)) / (np.ptp(costs, axis=0) + 1e-300)
        values = parts.max(axis=1) + _AUGMENTATION * parts.sum(axis=1)
        pairs = zip(rows, values, strict=True)
        return [*((x, replace(one, value=value)) for (x, one), value in pairs), *failed]

    def _cell(self, value: Any) -> str:
        if isinstance(value, float):
            return np.format_float_positional(value, trim="-").replace(".", self._decimal)
        if isinstance(value, str):
            return str(escaped(value))
        return "" if value is None else json.dumps(value)

    def _read(self) -> None:
        source, settings = open_table(self.path, TableOptions(**self.options))
        above = (settings.header_line or 1) - 1
        lines = [one for one in source.content.split(b"\n")[above:] if one.strip(b" \t;,")]
        if is_bare := len(lines) == 1:
            # The outline of a table is found from its rows, so a lone header is given one.
            row = re.sub(rb"[^\t;,|]+", b"1", lines[0]) + b"\n"
            source = replace(source, content=source.content + row)
        outline = find_outline(source, settings)
        self._separator, self._decimal = outline.separator, outline.decimal
        names = column_names(source, outline)
        samples, outputs = columns(self._sample), self.job.scoring.outputs
        # A constant needs no column.
        wanted = [name for name, one in samples.items() if one.count(one[0]) < len(one)]
        wanted += [name for name in samples if name in names] + outputs
        ours = {find_name(names, name, source.name): name for name in wanted}
        self._header = [ours.get(name, name) for name in names]
        if not is_bare:
            self._read_rows(ours, samples)

    def _read_rows(self, ours: dict[str, str], samples: dict[str, list[Any]]) -> None:
        """Read the columns that `ours` gives our names for."""
        layout, outputs = Layout(self.job.space), self.job.scoring.outputs
        numeric = {name for name in ours if not may_be_text(layout, ours[name])}
        results = [name for name in ours if ours[name] in outputs]
        words = {
            name: {one for one in samples.get(own, ()) if isinstance(one, str)}
            for name, own in ours.items()
        }
        options = self.options | {"pad_rows": True}
        table, has_failed = read_experiments(self.path, options, numeric, results, words)
        for line, row in table[list(ours)].rename(columns=ours).astype(object).iterrows():
            self._add(
                layout, row.to_dict(), f"{self.path}, {table.index.name} {line}", has_failed[line]
            )

    def _add(self, layout: Layout, cells: dict[str, Any], place: str, has_failed: bool) -> None:
        scoring = self.job.scoring
        outputs = {name: cells.pop(name) for name in scoring.outputs}
        parameters = take_parameters(layout, cells)
        genomes, is_inside = encode_recorded(layout, parameters, place)
        if genomes is None:
            shown = ", ".join(f"{name} = {value}" for name, value in parameters.items())
            raise ValueError(f"{place} has a value that the space cannot hold: {shown}")
        x = jsonable(layout.solution(genomes)) if is_inside else parameters
        empty = [name for name, value in outputs.items() if np.isnan(value)]
        if has_failed or not empty:
            self._tried.append(x)
            self.done.append((parameters, None if has_failed else scoring.outcome(x, outputs)))
            return
        self.waiting.append(x)
        if len(empty) < len(outputs):
            warnings.warn(f"{place} has no {empty[0]} yet, so it is not used", stacklevel=1)


def _sheet_cell(value: Any) -> Any:
    """Return a number or text as it is, and the rest, which a sheet would change, as JSON."""
    is_exact = type(value) is int and abs(value) < EXACT_BELOW
    return value if is_exact or isinstance(value, float | str | None) else json.dumps(value)
