"""The tables and curves as a HEPData submission."""

import json
import re
from collections.abc import Mapping
from math import inf, isfinite
from pathlib import Path
from typing import Any

from heppr.analysis.analysis import Job
from heppr.metrics.intervals import Estimate
from heppr.report.columns import headline, named
from heppr.report.curves import Curve, curves_of
from heppr.report.latex import with_symbols
from heppr.report.points import totals_note
from heppr.report.table import Cell, Column, Cut, Named, Remark, Row, Table
from heppr.report.words import reference_text

_MISSING = "-"


def write(job: Job, tables: Mapping[str, Table], folder: Path) -> None:
    """Write ``hepdata/``: ``submission.yaml``, and a data file for each table and curve."""
    analysis, folder = job.main, folder / "hepdata"
    folder.mkdir()
    energy = analysis.config.plots.energy
    documents: list[dict[str, Any]] = [
        {"comment": f"{headline(analysis, labelled=True)}. {analysis.job.partial_note}".strip()}
    ]
    config = analysis.config
    labelled = {totals_note(analysis): totals_note(analysis, labelled=True)} if config.kind == "binary" else {}
    # Unlike the tables' own titles, HEPData can show a label that has mathematics.
    reference = next((score.label for score in config.named_scores if score.name == config.reference), "")
    for table in (*tables.values(), *(_curve_table(curve) for curve in curves_of(job))):
        (folder / f"{table.name}.yaml").write_bytes(_document(_data(table)).encode())
        title = table.title.replace(f"Comparison with {reference_text(analysis)}", f"Comparison with {reference}")
        notes = [labelled.get(note) or with_symbols(note) for note in table.footnotes]
        documents.append(
            {
                "name": table.name,
                "description": " ".join([f"{title if '$' in title else with_symbols(title)}.", *notes]),
                "keywords": [{"name": "cmenergies", "values": [1000 * energy]}] if energy else [],
                "data_file": f"{table.name}.yaml",
            }
        )
    (folder / "submission.yaml").write_bytes("---\n".join(map(_document, documents)).encode())


def _curve_table(curve: Curve) -> Table:
    unit, analysis = curve.unit, curve.unit.analysis
    columns = [Column("signal_efficiency", "ε_s", repeats=True), Column("threshold", "Cut")]
    processes = {process.name: named(process) for process in analysis.processes}
    for key in list(curve.cuts.bands)[1:]:
        name, _, process = key.partition("[")
        columns.append(Column.of(name, processes.get(process[:-1], ""), key=key))
    rows: list[Row] = [
        {key: band[position] for key, band in curve.cuts.bands.items()}
        | {"signal_efficiency": curve.cuts.bands["signal_efficiency"].value[position]}
        | {"threshold": Cut(threshold, unit.signal_is)}
        for position, threshold in enumerate(curve.cuts.thresholds)
    ]
    subject = curve.title
    if unit.is_discriminant:
        where = f" in {analysis.label}" if analysis.region else ""
        subject = f"{unit.discriminant.label} for {unit.signal[0].label}{where}"
    title = f"Cuts on {subject}, with intervals at a fixed signal efficiency"
    return Table(f"curve_{curve.name}", title, columns, rows, [totals_note(analysis)], analysis.job.partial_note)


def _data(table: Table) -> dict[str, Any]:
    variables: dict[str, list[dict[str, Any]]] = {"independent_variables": [], "dependent_variables": []}
    remarks = {column.remark: column for column in table.printed if any(row.get(column.remark) for row in table.rows)}
    for column in (*table.printed, *(Column(key, "Remark", about.detail) for key, about in remarks.items())):
        cells = [row.get(column.key) for row in table.rows]
        independent = column.key in ("from", "to", "process", "class", "category") or (
            column.repeats and not isinstance(cells[0], Estimate)
        )
        parts = (with_symbols(part) if isinstance(part, str) else part for part in (column.heading, column.detail))
        header = {"name": ", ".join(_text(part) for part in parts if part)}
        variable = {"header": header, "values": list(map(_value, cells))}
        variables["independent_variables" if independent else "dependent_variables"].append(variable)
    return variables


def _text(cell: str | Named) -> str:
    text = cell if isinstance(cell, str) else cell.label or cell.name
    # HEPData refuses text that looks like the range of a bin, such as 2016-2018.
    return re.sub(r"(?<=[\d.])(\s*)-(?=\s*[-+.\d])", r"\1–", text) if re.match(r"\s*[-+.\d]", text) else text


def _value(cell: Cell) -> dict[str, Any]:
    if isinstance(cell, str | Named):
        return {"value": _text(cell) or _MISSING}
    if isinstance(cell, Remark):
        return {"value": f"{cell.sign} {cell.words}"}
    if isinstance(cell, Cut):
        return {"value": cell.shown.text() if isfinite(cell.threshold) else _MISSING}
    if not isinstance(cell, Estimate):
        return {"value": cell if cell is not None and isfinite(cell) else _MISSING}
    if cell.high == inf and isfinite(cell.low):
        limit = f"> {float(cell.low)!r}"
        return {"value": f"{float(cell.value)!r} ({limit})" if isfinite(cell.value) else limit}
    plus, minus = cell.high - cell.value, cell.low - cell.value
    if not (isfinite(plus) and isfinite(minus) and (plus or minus)):
        return _value(cell.value)
    return {"value": cell.value, "errors": [{"label": "68% interval", "asymerror": {"plus": plus, "minus": minus}}]}


def _document(mapping: dict[str, Any]) -> str:
    return "".join(f"{key}: {_flow(value)}\n" for key, value in mapping.items())


def _flow(value: Any) -> str:
    """Write YAML in flow style. A YAML library takes seconds for these many numbers."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        indent = "\n  " if len(value) > 1 else ""
        return "[" + ",".join(indent + _flow(item) for item in value) + "]"
    if isinstance(value, float):
        # HEPData reads YAML 1.1, where an exponent without a decimal point makes text.
        text = repr(float(value))
        return text if "." in text else text.replace("e", ".0e")
    return json.dumps(value, ensure_ascii=False)
