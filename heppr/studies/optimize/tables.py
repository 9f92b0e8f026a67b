"""The tables of the best cuts and the categories."""

from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.metrics.significance import Merit
from heppr.report.columns import CUT, INVERSE, REMARK, identity, unit_rows
from heppr.report.points import TOTALS, point_rows, totals, totals_note
from heppr.report.screen import Section, highest_first, lowest_first, ranked
from heppr.report.table import Column, Cut, Row, Table
from heppr.results.fit.boundaries import are_for_the_fit, merit_of_categories
from heppr.results.optimize import categories_of, merit_of


def tables(analysis: Analysis) -> list[Table]:
    """Return the best cuts and the categories."""
    optimize = analysis.config.optimize
    if optimize is None:
        return []
    best = [row for row in point_rows(analysis) if "figure_of_merit" in row]
    merit, of_categories = merit_of(optimize), merit_of_categories(optimize)
    totals_and_scope = [totals_note(analysis), _scope_note(analysis)]
    symbol, notes = merit.symbol, [*totals_and_scope, _uncertainty_note(merit)]
    category_notes = [*totals_and_scope, _uncertainty_note(of_categories)]
    chosen_for = "are those with the highest Z_A"
    if any(map(are_for_the_fit, analysis.shown)):
        chosen_for = "are chosen for the significance of the whole fit, which has these same categories"
        if optimize.figure_of_merit == "asimov":
            category_notes.append(f"The boundaries {chosen_for}.")
    if optimize.categories and optimize.figure_of_merit != "asimov":
        category_notes.append(f"The boundaries {chosen_for}. {symbol} chooses only the best cut.")
        if notes[-1] != (own := _uncertainty_note(of_categories)):
            notes.append(f"For the categories: {own[0].lower()}{own[1:]}")
    asimov = "Z_A: the median discovery significance, by the Asimov formula or, for few events, their Poisson counts."
    meanings = {
        "asimov": asimov,
        "expected_limit": "μ_95: the median expected 95% CLs upper limit on the signal strength.",
    }
    columns = [
        *identity(analysis),
        CUT,
        Column("figure_of_merit", symbol, meaning=meanings.get(optimize.figure_of_merit, ""), remark="remark"),
        Column.of("signal_efficiency", quoted=False),
        Column.of(INVERSE, quoted=False),
        Column("tp", "S", "passing"),
        Column("fp", "B", "passing"),
        Column("known_background", "Z_A", "known B", "Known B: for a background without any uncertainty.", digits=3),
        Column("combined_significance", "Z_A", f"{optimize.categories} categories", asimov, digits=3),
        REMARK,
        *TOTALS,
    ]
    category_columns = [
        *identity(analysis),
        Column("category", "Category", meaning="Category: an entry belongs to the first whose cut it passes."),
        CUT,
        Column("signal_yield", "S"),
        Column("background_yield", "B"),
        Column("effective_background", "Effective", "entries of B", digits=3),
        Column("significance", "Z_A", meaning=asimov, digits=3),
    ]
    title = f"The cut with the {'lowest' if merit.lower_is_better else 'highest'} {symbol}"
    best_first = (lowest_first if merit.lower_is_better else highest_first)("figure_of_merit")
    return [
        Table("best_cut", title, columns, best, notes, best_first=best_first),
        Table("categories", "Optimal categories", category_columns, unit_rows(analysis, _categories), category_notes),
    ]


def _categories(unit: Unit) -> list[Row]:
    found = categories_of(unit)
    if found is None:
        return []
    order = slice(None, None, -int(unit.judgement.sign))
    signal, background, edges = found.signal[order], found.background[order], found.short_edges[order].tolist()
    rows: list[Row] = [
        {
            "category": str(position + 1),
            "threshold": Cut(edges[position], unit.signal_is) if position < len(edges) else "the rest",
            "signal_yield": signal.weights[position],
            "background_yield": background.weights[position],
            "effective_background": background.effective[position],
            "significance": significance,
        }
        for position, significance in enumerate(found.significances[order])
    ]
    return [*rows, {"category": "combined", "threshold": "", "significance": found.significance, **totals(unit)}]


def _scope_note(analysis: Analysis) -> str:
    """Say what these significances lack, since the fit's is printed too and differs."""
    config = analysis.config
    has = {
        "the variations": config.variations,
        "the free normalisations": config.fit.free,
        "the other regions": len(config.regions) > 1,
    }
    lacking = [words for words, is_there in has.items() if is_there]
    if not lacking:
        return ""
    fitted = " Only a fit includes them." if config.has_fit else ""
    return f"These numbers leave out {' and '.join(lacking)}.{fitted}"


def _uncertainty_note(merit: Merit) -> str:
    sources = [f"{100 * merit.background_uncertainty:g}% in common"] if merit.background_uncertainty else []
    if merit.includes_simulation:
        sources.append("the statistics of its simulation")
    if not sources:
        return "The background is taken as known exactly."
    return f"The background is uncertain by {' and by '.join(sources)}."


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    optional = ["combined_significance", "known_background", "tp", "fp"]
    table = tables.get("best_cut")
    if table and analysis.config.variations:
        table = replace(table, title=f"{table.title}, without the variations")
    return [ranked(tables["summary"], table, ["threshold", "figure_of_merit"], optional)] if table else []
