"""The figures of the example's quickstart.yaml, as one would write them with uproot, numpy and mplhep.

Usage: python plain_figures.py EXAMPLE_FOLDER OUTPUT_FOLDER

It draws the same figures in the same formats, size and resolution, with simple binomial bands. It writes no tables,
JSON or report.
"""

import sys
from pathlib import Path

import matplotlib

matplotlib.use("agg")

import matplotlib.pyplot as plt
import mplhep
import numpy as np
import uproot

SAMPLES = {"signal": 0.0012, "qcd": 12, "ttbar": 0.15, "wjets": 0.35}
LABELS = {"signal": "X (1.5 TeV)", "qcd": "QCD", "ttbar": r"$t\bar{t}$", "wjets": "W+jets"}
NAMES = {"qcd": "QCD", "ttbar": "ttbar", "wjets": "wjets"}
SCORES = {"bdt": ("BDT", 1), "nn": ("Network", 1), "distance": ("Centroid distance", -1)}
BACKGROUNDS = list(NAMES)
TARGETS = (0.3, 0.5, 0.7, 0.9)
SIGNAL = r"X (1.5 TeV) efficiency $\varepsilon_s$"


def read(folder):
    samples = {}
    for name, cross_section in SAMPLES.items():
        with uproot.open(folder / "data" / f"{name}.root") as file:
            columns = file["Events"].arrays([*SCORES, "genWeight", "puWeight", "pt", "mass"], library="np")
            factor = cross_section * 138e3 / file["Runs"]["genEventSumw"].array(library="np").sum()
        selected = (columns["pt"] > 300) & (columns["mass"] > 1000)
        samples[name] = {score: columns[score][selected] for score in SCORES}
        samples[name]["w"] = (columns["genWeight"] * columns["puWeight"])[selected].astype(float) * factor
    return samples


def joined(samples, names, column):
    return np.concatenate([samples[name][column] for name in names])


def scan(samples, score, backgrounds):
    """Return thresholds, and each class's passing weight, efficiency and its error, at 300 cuts."""
    sign = SCORES[score][1]
    cuts = np.quantile(sign * samples["signal"][score], np.linspace(0.9, 0, 300))
    found = {"t": sign * cuts}
    for role, names in (("s", ["signal"]), ("b", backgrounds)):
        values, weights = sign * joined(samples, names, score), joined(samples, names, "w")
        order = np.argsort(-values)
        passing = np.searchsorted(-values[order], -cuts, side="right")
        sums = np.append(0, np.cumsum(weights[order]))[passing]
        efficiency = np.clip(sums / weights.sum(), 1e-6, 1)
        error = np.sqrt(efficiency * (1 - efficiency) * (weights**2).sum()) / weights.sum()
        found |= {role.upper(): sums, role: efficiency, f"d{role}": error, f"all {role}": weights.sum()}
    found["p"] = found["S"] / (found["S"] + found["B"])
    found["dp"] = found["p"] * (1 - found["p"]) * found["db"] / found["b"]
    return found


def save(figure, ax, path, **titles):
    if titles:
        ax.set(**titles)
        if ax.get_legend_handles_labels()[0]:
            ax.legend()
    mplhep.label.exp_label(exp="", llabel="Simulated example", rlabel=r"$\sqrt{s}$ = 13 TeV, 138 fb$^{-1}$", ax=ax)
    figure.tight_layout()
    for suffix in (".pdf", ".png"):
        figure.savefig(path.with_suffix(suffix), dpi=150)
    plt.close(figure)


def curves(scans, path, point, **titles):
    figure, ax = plt.subplots()
    for score, each in scans.items():
        x, y, error = point(each)
        ax.plot(x, y, label=SCORES[score][0])
        ax.fill_between(x, y - error, y + error, alpha=0.25)
    grid = np.linspace(0.005, 1, 200)
    prevalence = each["all s"] / (each["all s"] + each["all b"]) + 0 * grid
    ax.plot(*point({"s": grid, "b": grid, "p": prevalence, "ds": 0, "db": 0, "dp": 0})[:2], ":", label="Random")
    save(figure, ax, path, **{"xlabel": SIGNAL, "xlim": (0, 1)} | titles)


def shared_figures(samples, scans, output):
    def inverse(c):
        return c["s"], 1 / c["b"], c["db"] / c["b"] ** 2

    def improvement(c):
        return c["s"], c["s"] / np.sqrt(c["b"]), c["s"] * c["db"] / 2 / c["b"] ** 1.5

    title = r"Background rejection $1/\varepsilon_b$"
    curves(scans, output / "rejection", inverse, ylabel=title, yscale="log")
    for name in BACKGROUNDS:
        own = {score: scan(samples, score, [name]) for score in SCORES}
        curves(own, output / f"rejection_by_background_{NAMES[name]}", inverse, ylabel=title, yscale="log")
    title = r"Background efficiency $\varepsilon_b$"
    curves(scans, output / "roc", lambda c: (c["b"], c["s"], c["ds"]), xlabel=title, ylabel=SIGNAL)
    title = r"Background rejection $1 - \varepsilon_b$"
    curves(scans, output / "background_rejection", lambda c: (c["s"], 1 - c["b"], c["db"]), ylabel=title)
    title = r"Significance improvement $\varepsilon_s/\sqrt{\varepsilon_b}$"
    curves(scans, output / "significance_improvement", improvement, ylabel=title)
    curves(scans, output / "precision_recall", lambda c: (c["s"], c["p"], c["dp"]), ylabel=r"Purity $\rho$")

    figure, axes = plt.subplots(1, 4, sharey=True, figsize=(10, 3.4))
    for row, c in enumerate(scans.values()):
        values = (np.trapezoid(c["s"], c["b"]), np.trapezoid(c["p"], c["s"]), improvement(c)[1].max(), 1 / c["b"][133])
        for ax, value in zip(axes, values, strict=True):
            ax.plot(value, row, "o")
    titles = ("AUC", "Average precision", r"Highest $\varepsilon_s/\sqrt{\varepsilon_b}$", r"$1/\varepsilon_b$")
    for ax, title in zip(axes, titles, strict=True):
        ax.set_xlabel(title)
    axes[0].set_yticks(range(len(SCORES)), [label for label, _ in SCORES.values()])
    save(figure, axes[0], output / "summary")


def score_figures(samples, score, c, output):
    title, cuts = rf"{SCORES[score][0]} $\mathcal{{D}}$", np.interp(TARGETS, c["s"], c["t"])
    edges = np.linspace(*np.quantile(joined(samples, SAMPLES, score), [0.0005, 0.9995]), 33)
    sums = {name: np.histogram(each[score], edges, weights=each["w"])[0] for name, each in samples.items()}
    squares = {name: np.histogram(each[score], edges, weights=each["w"] ** 2)[0] for name, each in samples.items()}

    def finish(figure, ax, name, **titles):
        for cut in cuts:
            ax.axvline(cut, color="grey", linestyle="--")
        save(figure, ax, output / f"{name}_{score}", xlabel=title, **titles)

    for suffix, scale in (("", "linear"), ("_log", "log")):
        figure, ax = plt.subplots()
        for name, each in sums.items():
            error = np.sqrt(squares[name]) / each.sum()
            mplhep.histplot(each / each.sum(), edges, yerr=error, label=LABELS[name], ax=ax)
        finish(figure, ax, f"distribution{suffix}", ylabel="Fraction of entries", yscale=scale)
        figure, ax = plt.subplots()
        stack, labels = [sums[name] for name in BACKGROUNDS], [LABELS[name] for name in BACKGROUNDS]
        mplhep.histplot(stack, edges, stack=True, histtype="fill", label=labels, ax=ax)
        error = np.sqrt(sum(squares[name] for name in BACKGROUNDS))
        mplhep.histplot(sum(stack), edges, yerr=error, histtype="band", label="Stat. uncertainty", ax=ax)
        mplhep.histplot(sums["signal"], edges, yerr=np.sqrt(squares["signal"]), label=LABELS["signal"], ax=ax)
        finish(figure, ax, f"yields{suffix}", ylabel="Expected events", yscale=scale)

    figure, ax = plt.subplots()
    for key, label in (("s", SIGNAL), ("b", r"Background efficiency $\varepsilon_b$"), ("p", r"Purity $\rho$")):
        ax.plot(c["t"], c[key], label=label)
        ax.fill_between(c["t"], c[key] - c[f"d{key}"], c[key] + c[f"d{key}"], alpha=0.25)
    finish(figure, ax, "thresholds", ylabel="Efficiency or purity")

    figure, ax = plt.subplots()
    at = np.argmax(c["s"] >= 0.7)
    cells = np.array([[c[role.upper()][at], c[f"all {role}"] - c[role.upper()][at]] for role in "sb"])
    shares = cells / cells.sum(axis=1, keepdims=True)
    ax.pcolormesh(shares, cmap="Blues")
    names = [
        [("TP", r"\varepsilon_s"), ("FN", r"1 - \varepsilon_s")],
        [("FP", r"\varepsilon_b"), ("TN", r"1 - \varepsilon_b")],
    ]
    for (row, column), value in np.ndenumerate(cells):
        name, symbol = names[row][column]
        ax.text(column + 0.5, row + 0.5, f"{name} = {value:.4g}\n${symbol}$ = {shares[row, column]:.1%}", ha="center")
    ax.set_xticks([0.5, 1.5], ["Passes", "Fails"])
    ax.set_yticks([0.5, 1.5], [LABELS["signal"], "Background"])
    ax.minorticks_off()
    save(figure, ax, output / f"confusion_matrix_{score}", xlabel="Outcome of the cut", ylabel="True class")


def main(folder, output):
    output.mkdir(parents=True, exist_ok=True)
    plt.style.use([mplhep.style.ROOT, {"figure.figsize": (7, 5.8), "font.size": 15, "pdf.fonttype": 42}])
    samples = read(folder)
    scans = {score: scan(samples, score, BACKGROUNDS) for score in SCORES}
    shared_figures(samples, scans, output)
    for score, each in scans.items():
        score_figures(samples, score, each, output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
