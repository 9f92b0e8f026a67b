import pytest

from heppr.config import load_config
from heppr.errors import ConfigError

BINARY = {"signal": "s.root", "background": "b.root", "discriminants": "bdt"}
SCALED = BINARY | {"signal": "{files: s.root, scale: 1}", "background": "{files: b.root, scale: 1}"}
CLASSES = {"files": "f.root", "classes": "[{name: QCD, score: p}, {name: top, score: q}]"}
RIVALS = CLASSES | {"classes": "[{name: QCD}, {name: top}]", "classifiers": "{name: PN, scores: 'p_{class}'}"}
REGRESSION = {"files": "f.root", "target": "e", "predictions": "a"}
HISTOGRAMS = {"files": "f.root", "signal": "{histogram: s}", "background": "{histogram: b}"}

# A right configuration, the one line that spoils it, and what the message says.
MISTAKES = [
    (BINARY, "wieght: w", "wieght: Unknown key. Did you mean 'weight'?"),
    (BINARY, "selection: x", "Did you mean 'cut'?"),
    (BINARY, "base: /", "Unknown key"),
    (BINARY, "plots: {stlye: CMS}", "plots.stlye: Unknown key. Did you mean 'style'?"),
    (BINARY, "signal: {fiels: s.root}", "Did you mean 'files'?"),
    (BINARY, "friends: {nn: {fils: a.root}}", "friends.nn.fils: Unknown key. Did you mean 'files'?"),
    (BINARY, "split: {test: a, trian: b}", "Did you mean 'train'?"),
    (BINARY, "split: {test: a}", "'train' is missing"),
    (BINARY, "plots: {style: Atlass}", "Did you mean 'ATLAS'?"),
    (BINARY, "plots: CMS", "Expected keys with values"),
    (BINARY, "luminosity: 138 fb", "Expected a number, not '138 fb'"),
    (BINARY, "luminosity: true", "Expected a number"),
    (BINARY, "luminosity: inf", "finite"),
    (BINARY, "luminosity: .nan", "Expected a number"),
    (BINARY, "luminosity: 1e999", "finite"),
    (BINARY, "luminosity: -1", "greater than 0"),
    (BINARY, "skip_bad_files: maybe", "true or false"),
    (BINARY, "output: ${HEPPR_NO_SUCH_VARIABLE}/x", "HEPPR_NO_SUCH_VARIABLE is not set"),
    (BINARY, "output: ''", "not the name of a folder"),
    (BINARY, "data: x", "from Python"),
    (BINARY, "discriminants: []", "histogram: NAME"),
    (BINARY, "discriminants: BDT, DNN", "[BDT, DNN]"),
    (BINARY, "discriminants: []", "'discriminants' is missing"),
    (BINARY, "discriminants: {label: BDT}", "'expression' is missing"),
    (BINARY, "discriminants: [bdt, bdt]", "discriminants[1]: The name 'bdt' is repeated"),
    (BINARY, "discriminants: {name: bdt, signal: sginal}", "Did you mean 'signal'?"),
    (BINARY, "background: [a/x.root, b/x.root]", "'x' is repeated"),
    (BINARY, "background: ['*.root', x.root]", "No name can be derived"),
    (BINARY, "background: [x.root, {files: y.root, group: x}]", "outside this group"),
    (BINARY | {"signal": "{files: s.root, group: g}"}, "background: {files: y.root, group: g}", "group of signals"),
    (BINARY, "signal: {cut: x}", "There are no `files`"),
    (BINARY, "signal: {files: s.root, score: p}", "signal.score: This key has no meaning"),
    (BINARY, "reference: BDT", "Did you mean 'bdt'?"),
    (BINARY, "target: e", "no meaning"),
    (BINARY, "cut: pt >", "cut: "),
    (BINARY, "aliases: {a: b + 1, b: a}", "cycle"),
    (BINARY | {"aliases": "{a: b}"}, "signal: {files: s.root, aliases: {b: a}}", "cycle"),
    (BINARY, "working_points: [0.7]", "The keys here are name, signal_efficiency"),
    (BINARY, "working_points: {name: a}", "exactly one of"),
    (BINARY, "working_points: {signal_efficiency: 0.5, threshold: 0}", "exactly one of"),
    (BINARY, "working_points: {signal_efficiency: 70}", "less than or equal to 1"),
    (BINARY, "working_points: {signal_efficiency: 0}", "greater than 0"),
    (BINARY, "working_points: {threshold: 0, discriminant: nn}", "no discriminant named 'nn'"),
    (BINARY, "working_points: {background_efficiency: 0.1, background: QCD}", "no background process named 'QCD'"),
    (BINARY, "working_points: {threshold: 0, background: background}", "without `background_efficiency`"),
    (BINARY, "metrics: {partial_auc: [0.1, 0.01]}", "larger than the one before"),
    (BINARY, "metrics: {average_over: a}", "no meaning"),
    (BINARY, "versus: pt", "either `edges`, or `bins` and `range`"),
    (BINARY, "versus: {name: pt, edges: [0, 1], bins: 2, range: [0, 1]}", "either `edges`"),
    (BINARY, "versus: {name: pt, edges: [0, 2, 2]}", "larger than the one before"),
    (BINARY, "versus: {name: pt, edges: [0, x]}", "versus.edges[1]: Expected a number"),
    (BINARY, "versus: {name: pt, bins: 201, range: [0, 1]}", "200"),
    (BINARY, "versus: {name: pt, bins: 9, range: [1, 1.0000000000000002]}", "too narrow"),
    (SCALED, "background: b.root", "all must be"),
    (SCALED, "background: {files: b.root, scael: 1}", "Did you mean 'scale'?"),
    (SCALED, "background: {files: b.root, scale: one}", "Expected a number"),
    (SCALED, "signal: {files: s.root, scale: 1, expected_yield: 5}", "already normalises"),
    (SCALED, "signal: {files: s.root, cross_section: 1, luminosity: 5}", "needs `sum_of_weights`"),
    (SCALED, "signal: {files: s.root, cross_section: 1, sum_of_weights: 5}", "needs `luminosity`"),
    (SCALED, "signal: {files: s.root, scale: 1, luminosity: 5}", "without `cross_section`"),
    (SCALED, "sum_of_weights: 5", "without a sample that has a `cross_section`"),
    (SCALED, "sum_of_weights: genEventSumw", "{tree: Runs, expression: genEventSumw}"),
    (SCALED, "signal: {files: s, cross_section: 1, luminosity: 5, sum_of_weights: {tree: Runs}}", "Give a number; or"),
    (BINARY, "optimize: asimov", "depends on yields"),
    (BINARY, "optimize: {figure_of_merit: significance_improvement, categories: 2}", "needs yields"),
    (SCALED | {"optimize": "asimov"}, "exports: pyhf", "optimize: {categories: 4}"),
    (BINARY | {"train": "{tree: T}"}, "split: {test: a, train: b}", "`train` or `split`"),
    (BINARY, "train: {}", "Give `files`, `tree` or both"),
    (BINARY, "train: t.root", "the same training entries"),
    (BINARY | {"signal": "{files: s.root, train: t.root}"}, "background: b.root", "Give this one its `train`"),
    (BINARY, "variations: {name: v}", "`up`, `down` or both"),
    (BINARY, "variations: {name: v, up: {bdt: a +}}", "variations.up.bdt: "),
    (BINARY | {"weight": "puWeight"}, "variations: {name: v, up: {puweight: a}}", "Did you mean 'puWeight'?"),
    (BINARY | {"aliases": "{unused: x}"}, "variations: {name: v, up: {x: y}}", "changes no sample"),
    (CLASSES, "classes: {name: QCD, score: p}", "at least two"),
    (CLASSES, "classes: [{name: a, score: p}, {name: b}]", "its `score`"),
    (CLASSES, "metrics: {average_over: [tpo]}", "Did you mean 'top'?"),
    (CLASSES, "working_points: {threshold: 0.5, discriminant: p}", "no meaning with `classes`"),
    (CLASSES | {"classes": "[{name: a}, {name: b}]", "prediction": "y"}, "working_points: {threshold: 1}", "`score`"),
    (REGRESSION, "predictions: {name: a, signal_is: low}", "no meaning in a regression"),
    (REGRESSION, "working_points: {threshold: 1}", "no meaning in a regression"),
    (REGRESSION, "samples: {histogram: h}", "no meaning"),
    (HISTOGRAMS, "background: b.root", "do not mix with trees"),
    (HISTOGRAMS, "discriminants: [a, b]", "one discriminant"),
    (HISTOGRAMS, "signal: {histogram: s, weight: w}", "no meaning for stored histograms"),
    *((HISTOGRAMS, line, "no meaning for stored histograms") for line in ("cut: x", "weight: w")),
    *(
        (HISTOGRAMS, line, "no meaning for stored histograms")
        for line in (
            *("reference: discriminant", "versus: {name: x, edges: [0, 1]}", "train: {tree: T}"),
            *("split: {test: a, train: b}", "variations: {name: v, up: {tree: T}}"),
            *("observed: d.root", "regions: a", "models: {m: m.json}", "variables: pt"),
            "reweight: {to: signal, variables: {name: x, edges: [0, 1]}}",
            "discriminants: {name: d, folds: {index: k, scores: [a, b]}}",
            "discriminants: {name: d, scan: {name: f, value: 0, range: [0, 1]}}",
        )
    ),
    *((REGRESSION, line, "no meaning") for line in ("optimize: f1", "exports: root", "variations: {name: v}")),
    *((REGRESSION, line, "no meaning") for line in ("observed: d.root", "fit: a", "against: a", "importance: true")),
    (REGRESSION, "reference: b", "no prediction named 'b'"),
    (REGRESSION, "predictions: {name: a, parameter: 1}", "no meaning in a regression"),
    *(
        (BINARY, f"observed: {{files: d.root, {key}: 1}}", f"observed.{key}: This key has no meaning for observed data")
        for key in (
            "extra_weight",
            "scale",
            "cross_section",
            "expected_yield",
            "luminosity",
            "train",
            "group",
        )
    ),
    (BINARY, "observed: {files: d.root, name: signal}", "'signal' is repeated"),
    (BINARY, "observed: {files: d.root, blind: bdt >}", "observed.blind: "),
    (BINARY, "observed: {files: d.root, blind: [a]}", "observed.blind: Expected text"),
    (BINARY, "observed: {cut: a}", "There are no `files`"),
    (BINARY, "signal: {files: s.root, blind: true}", "outside `observed`"),
    (BINARY, "background: {files: b.root, parameter: 1}", "for a background"),
    (BINARY, "signal: [{files: a, group: g, parameter: 1}, {files: b, group: g}]", "the same `parameter`"),
    (BINARY, "parameter_label: mass", "has a `parameter`"),
    (BINARY, "regions: {cut: a, control: true}", "Every region is a control region"),
    (BINARY, "regions: {cut: a, blind: false}", "without `observed`"),
    (BINARY, "regions: [a, a]", "'a' is repeated"),
    (BINARY, "regions: {label: SR}", "Give a `name`, a `cut` or both"),
    (BINARY, "regions: {name: SR, cut: [a, b >]}", "regions.cut[1]: "),
    (BINARY, "variations: {name: v, normalisation: 0.1, up: {bdt: a}}", "not both"),
    (BINARY, "variations: {name: v, normalisation: 6%}", "percent sign"),
    (BINARY, "variations: {name: v, normalisation: 1.2}", "lnN"),
    (BINARY, "variations: {name: v, normalisation: 0.1, samples: sginal}", "Did you mean 'signal'?"),
    (BINARY | {"observed": "d.root"}, "variations: {name: v, normalisation: 0.1, samples: observed}", "no simulated"),
    (
        BINARY | {"signal": "{files: s.root, weight: w}"},
        "variations: {name: v, samples: background, up: {w: a}}",
        "changes none of its samples",
    ),
    (CLASSES, "variations: {name: v, up: {x: y}}", "changes no sample"),
    (SCALED, "optimize: {sigma: 5}", "unless `figure_of_merit` is 'punzi'"),
    (SCALED, "optimize: {figure_of_merit: pnzi, sigma: 5}", "Did you mean 'punzi'?"),
    (SCALED, "optimize: {figure_of_merit: f1, simulation_uncertainty: false}", "no meaning for 'f1'"),
    (BINARY, "optimize: expected_limit", "depends on yields"),
    (CLASSES, "optimize: f1", "depends on yields"),
    (SCALED, "fit: {free: background}", "optimize: {categories: 4}"),
    (SCALED, "exports: combine", "optimize: {categories: 4}"),
    (SCALED | {"optimize": "{categories: 2}"}, "fit: {free: signal}", "no background process named 'signal'"),
    (BINARY, "discriminants: {name: d, expression: x, folds: {index: k, scores: [a, b]}}", "`expression` or `folds`"),
    (BINARY, "discriminants: {folds: {index: k, scores: [a, b]}}", "Give a `name`"),
    (BINARY, "discriminants: {name: d, folds: {index: k, scores: [a]}}", "at least 2"),
    (BINARY, "discriminants: {name: d, folds: {index: k, scores: [a, b +]}}", "folds.scores[1]: "),
    (BINARY | {"train": "{tree: T}"}, "discriminants: {name: d, folds: {index: k, scores: [a, b]}}", "`train` or"),
    (BINARY, "discriminants: {name: x, scan: {name: f, value: 0, range: [0, 1]}}", "does not use 'f'"),
    (BINARY, "discriminants: {name: f, scan: {name: f, value: 2, range: [0, 1]}}", "outside the range"),
    (BINARY | {"aliases": "{f: 1}"}, "discriminants: {name: f, scan: {name: f, value: 0, range: [0, 1]}}", "an alias"),
    (BINARY, "models: {my-bdt: m.json}", "models.my-bdt: 'my-bdt' cannot stand in an expression"),
    (BINARY, "models: {m: {inputs: x}}", "'file' is missing"),
    (BINARY, "models: {m: {file: m.json, inputs: 'a, b'}}", "[a, b]"),
    (BINARY, "models: {m: {file: m.onnx, outputs: [a, a]}}", "repeated"),
    (BINARY, "models: {m: {function: os.system}}", "from Python"),
    (BINARY | {"aliases": "{m: x}"}, "models: {m: m.json}", "also the name of an alias"),
    (BINARY, "importance: true", "without `models`"),
    (BINARY, "variables: {name: x, edges: [0, 1], bins: 3}", "either `edges`"),
    (BINARY, "variables: {name: bdt, expression: x}", "also the name of a score"),
    (BINARY, "reweight: {to: sginal, variables: {name: x, edges: [0, 1]}}", "Did you mean 'signal'?"),
    (BINARY, "reweight: {to: signal, variables: x}", "either `edges`"),
    (BINARY, "reweight: {to: signal, variables: [x, y, z]}", "At most 2"),
    (BINARY, "working_points: {threshold: 0, signal: background}", "no signal process named"),
    (
        BINARY | {"signal": "[a.root, c.root]", "discriminants": "{name: x, signal: a}"},
        "working_points: {threshold: 0, signal: c}",
        "No discriminant that this point applies to",
    ),
    (BINARY, "against: background", "no meaning"),
    (CLASSES, "against: qcd", "Did you mean 'QCD'?"),
    (CLASSES, "reference: p", "without `classifiers`"),
    (CLASSES, "working_points: {threshold: 0, signal: tpo}", "Did you mean 'top'?"),
    (RIVALS, "classes: [{name: QCD, score: p}, {name: top}]", "beside `classifiers`"),
    (RIVALS, "prediction: y", "beside `classifiers`"),
    (RIVALS, "reference: PM", "no classifier named 'PM'"),
    (RIVALS, "working_points: {threshold: 0, discriminant: PM}", "no classifier named 'PM'"),
    (RIVALS, "classifiers: {name: A, scores: p}", "{index} or {class}"),
    (RIVALS, "classifiers: {name: A}", "Give `scores`, `folds` or `prediction`"),
    (RIVALS, "classifiers: {scores: {QCD: p, top: q}}", "Give it a `name`"),
    (RIVALS, "classifiers: {name: A, scores: {QCD: p}}", "'top' has no score"),
    (RIVALS, "classifiers: {name: A, scores: {QCD: p, tpo: q}}", "scores.tpo: There is no class named 'tpo'"),
    (RIVALS, "classifiers: {name: A, scores: 'p{index}', folds: {index: k, scores: ['a{index}', 'b{index}']}}", "both"),
    (RIVALS, "classifiers: {name: A, scores: 'p[{index}'}", "classifiers.scores: "),
]


@pytest.mark.parametrize(("right", "line", "expected"), MISTAKES, ids=[line for _, line, _ in MISTAKES])
def test_one_mistake_gives_one_message_with_its_line(refusal, right, line, expected):
    lines = [f"{key}: {value}" for key, value in right.items() if not line.startswith(f"{key}:")] + [line]
    message = refusal("\n".join(lines))
    assert message.startswith(f"job.yaml, line {len(lines)}: ")
    assert expected in message


def test_mistakes_of_every_kind_come_at_once_in_the_order_of_the_file(refusal):
    message = refusal(
        """
        reference: bbdt
        signal: s.root
        background:
          - files: a/tt.root
            wieght: w
          - b/tt.root
        discriminants:
          - bdt
          - name: nn
            signal_is: lo
            color: #ff0000
        weight: a * * b
        tree: A
        tree: B
        """
    )
    head, *rest = message.splitlines()
    assert head == "The configuration has 7 mistakes:"
    assert [int(line.split()[2][:-1]) for line in rest if line.startswith("  job.yaml")] == [1, 5, 6, 10, 11, 12, 14]


def test_a_flood_of_mistakes_is_cut_short():
    with pytest.raises(ConfigError, match="more than 50 mistakes") as caught:
        load_config({f"key{number}": 1 for number in range(5000)})
    assert len(str(caught.value).splitlines()) == 51


def test_what_is_no_configuration(tmp_path, refusal):
    for source, expected in [
        (tmp_path / "none.yaml", "No such file"),
        (tmp_path, "Cannot read"),
        (5, "path or a dict"),
    ]:
        with pytest.raises(ConfigError, match=expected):
            load_config(source)
    assert "is a ROOT file" in refusal(b"root\0\0\xf4")
    assert "empty" in refusal("# nothing")
    assert "not a list" in refusal("- a")
    assert "Give `signal`, `background` and `discriminants`" in refusal("tree: T")
