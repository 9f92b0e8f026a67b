"""The model of a whole configuration."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from heppr.config.cuts import Cuts
from heppr.config.fields import (
    AnyCase,
    ColumnName,
    ConfigModel,
    Derived,
    Expression,
    InMemory,
    Label,
    Many,
    OneOrMore,
    Positive,
    Proportion,
    Rising,
    Text,
    distinct,
)
from heppr.config.options.agreement import AgreementConfig
from heppr.config.options.classifiers import Classifier
from heppr.config.options.discriminants import Discriminant
from heppr.config.options.fit import FitBins, FitConfig
from heppr.config.options.models import TrainedModelConfig
from heppr.config.options.optimize import Optimize
from heppr.config.options.regions import Region
from heppr.config.options.reweight import Reweight
from heppr.config.options.variables import Variable
from heppr.config.options.variations import Variation
from heppr.config.options.versus import VersusConfig
from heppr.config.options.working_points import WorkingPointConfig
from heppr.config.plots import Plots
from heppr.config.samples import INPUT_KEYS, SAMPLE_KEYS, Aliases, Friend, Sample, Split, Train, WeightSum

IN_MEMORY = "<memory>"
MAX_ITEMS = dict.fromkeys(INPUT_KEYS, 2000) | {
    "discriminants": 500,
    "predictions": 500,
    "classifiers": 100,
    "variations": 500,
    "regions": 100,
}

Samples = Annotated[tuple[Sample, ...], Field(max_length=MAX_ITEMS["samples"]), OneOrMore()]
Discriminants = Annotated[tuple[Discriminant, ...], Field(max_length=MAX_ITEMS["discriminants"]), OneOrMore()]
Export = Annotated[Literal["root", "hepdata", "pyhf", "combine"], AnyCase()]


@dataclass(frozen=True)
class _Workflows:
    """The mark of a key that has a meaning only in some workflows. A key without one serves in all."""

    kinds: tuple[str, ...]


class _NeedsEntries:
    """The mark of a key that stored histograms cannot serve. The expressions under it are checked by their type."""


BINARY = _Workflows(("binary",))
MULTICLASS = _Workflows(("multiclass",))
CLASSIFICATION = _Workflows(("binary", "multiclass"))
REGRESSION = _Workflows(("regression",))
NEEDS_ENTRIES = _NeedsEntries()


class Metrics(ConfigModel):
    """Parameters of single metrics."""

    beta: Positive = Field(default=1.0, description="β of `fbeta`: recall counts β times as much as precision.")
    partial_auc: Annotated[tuple[Proportion, Proportion], Rising] | None = Field(
        default=None, description="A range of ε_b over which to give the partial AUC."
    )
    average_over: Annotated[Many[Text], AfterValidator(distinct)] = Field(
        default=(), description="With `classes`: the classes that the averages run over. Default: all."
    )


class Config(ConfigModel):
    """A job: its samples, scores, studies and output."""

    signal: Annotated[Samples, BINARY] = Field(
        default=(), description="The signal samples. Each process gets its own results."
    )
    background: Annotated[Samples, BINARY] = Field(default=(), description="The background samples.")
    discriminants: Annotated[Discriminants, BINARY] = Field(
        default=(), description="The scores that separate signal from background."
    )
    classes: Annotated[Samples, MULTICLASS] = Field(default=(), description="For several classes: one sample each.")
    classifiers: Annotated[
        tuple[Classifier, ...], Field(max_length=MAX_ITEMS["classifiers"]), OneOrMore(), MULTICLASS
    ] = Field(default=(), description="With `classes`: several models to compare. The classes then have no `score`.")
    against: Annotated[Text | None, MULTICLASS] = Field(
        default=None, description="With `classes`: judge only the pairs against this class."
    )
    prediction: Annotated[Expression | None, MULTICLASS] = Field(
        default=None, description="With `classes`: the predicted class's position, from 0. Default: the highest score."
    )
    target: Annotated[Expression | None, REGRESSION] = Field(
        default=None, description="For regression: the true value."
    )
    target_label: Annotated[Label | None, REGRESSION] = Field(
        default=None, description="The target's axis title. Default: its expression."
    )
    predictions: Annotated[Discriminants, REGRESSION] = Field(
        default=(), description="For regression: the estimates of the target."
    )
    samples: Annotated[Samples, REGRESSION] = Field(
        default=(), description="For regression: the samples. Default: one, from the top level."
    )
    observed: Annotated[Samples, CLASSIFICATION, NEEDS_ENTRIES] = Field(
        default=(), description="Observed data, which are summed. They are blind by default."
    )
    agreement: Annotated[AgreementConfig, CLASSIFICATION] = Field(
        default_factory=AgreementConfig.model_construct, description="How `observed` is compared with the simulation."
    )
    regions: Annotated[tuple[Region, ...], Field(max_length=MAX_ITEMS["regions"]), OneOrMore(), NEEDS_ENTRIES] = Field(
        default=(), description="Selections. Every study is repeated in each."
    )
    models: Annotated[dict[ColumnName, TrainedModelConfig], Field(max_length=500), NEEDS_ENTRIES] = Field(
        default_factory=dict, description="Trained models, by the name under which expressions use them."
    )

    # Resolving moves these into the samples and leaves them empty, but for `cut`, `weight` and `luminosity`.
    files: Many[Text] = Field(default=(), description="Default `files` for all samples.")
    data: InMemory = Field(default=None, description="From Python, in place of `files`: arrays or a DataFrame.")
    tree: Text | None = Field(default=None, description="Default `tree` for all samples.")
    weight: Expression | None = Field(default=None, description="Default `weight` for all samples. Without it, 1.")
    cuts: Cuts = Field(default=(), alias="cut", description="Cuts that every sample must pass. Each may have a name.")
    aliases: Aliases = Field(default_factory=dict, description="Named expressions that other expressions can use.")
    friends: dict[Text, Friend] = Field(default_factory=dict, description="Default `friends` for all samples.")
    luminosity: Positive | None = Field(
        default=None, description="Integrated luminosity in 1/fb, for cross-sections and for the figures' label."
    )
    sum_of_weights: WeightSum | None = Field(default=None, description="Default `sum_of_weights` for all samples.")
    train: Train | None = Field(default=None, description="Default training set for all samples.")

    split: Annotated[Split | None, NEEDS_ENTRIES] = Field(
        default=None, description="In place of `train`: test and training sets from one tree."
    )
    reference: Annotated[Text | None, NEEDS_ENTRIES] = Field(
        default=None, description="The discriminant, classifier or prediction that the others are compared with."
    )
    event_id: Annotated[Expression | None, NEEDS_ENTRIES] = Field(
        default=None, description="The event number. Entries that share it are not independent."
    )
    best_candidate: Annotated[Expression | None, NEEDS_ENTRIES] = Field(
        default=None,
        description="Keep one candidate per event: the one with the highest value, after the top-level `cut`.",
    )
    cutflow: Annotated[bool, NEEDS_ENTRIES] = Field(
        default=False, description="Give the yield and the efficiencies of each cut in turn."
    )
    working_points: Annotated[tuple[WorkingPointConfig, ...], Field(max_length=500), OneOrMore(), CLASSIFICATION] = (
        Field(default=(), description="The cuts to report. Default: signal efficiencies of 0.3, 0.5, 0.7 and 0.9.")
    )
    metrics: Metrics = Field(default_factory=Metrics.model_construct, description="Settings such as β of `fbeta`.")
    optimize: Annotated[Optimize | None, CLASSIFICATION] = Field(default=None, description="Find the best cut.")
    fit: Annotated[FitConfig, CLASSIFICATION] = Field(
        default_factory=FitConfig.model_construct, description="The fit for the expected significance and limit."
    )
    versus: Annotated[tuple[VersusConfig, ...], Field(max_length=100), OneOrMore(), NEEDS_ENTRIES] = Field(
        default=(),
        description="Show efficiencies, sculpting or response in bins of these variables.",
    )
    variables: Annotated[tuple[Variable, ...], Field(max_length=500), OneOrMore(), NEEDS_ENTRIES] = Field(
        default=(), description="Variables whose shapes and correlations are shown. Default: the inputs of `models`."
    )
    importance: Annotated[bool, BINARY] = Field(
        default=False, description="Give the AUC that is lost when a model's input is shuffled."
    )
    calibration: Annotated[bool | Annotated[Literal["equal"], AnyCase()], CLASSIFICATION, NEEDS_ENTRIES] = Field(
        default=False,
        description="Test whether the scores are probabilities: `true` for the classes as they are weighted, or "
        "`equal` for classes of equal weight.",
    )
    reweight: Annotated[Reweight | None, CLASSIFICATION, NEEDS_ENTRIES] = Field(
        default=None, description="Reweight all processes to one process's spectrum."
    )
    parameter_label: Annotated[Label | None, BINARY] = Field(
        default=None, description="The axis title of figures against `parameter`."
    )
    variations: Annotated[
        tuple[Variation, ...], Field(max_length=MAX_ITEMS["variations"]), OneOrMore(), CLASSIFICATION
    ] = Field(default=(), description="Systematic variations.")
    plots: Plots = Field(default_factory=Plots.model_construct, description="How the figures look.")
    exports: Annotated[Many[Export], AfterValidator(distinct), CLASSIFICATION] = Field(
        default=(),
        description="Also write `histograms.root` or `hepdata/`; with a fit, `workspace.json` or `combine/`.",
    )
    output: Path = Field(
        default_factory=Path,
        exclude=True,
        description="The output folder. Default: `results/NAME` in the working directory, for `NAME.yaml`.",
    )
    skip_bad_files: bool = Field(
        default=False, description="Skip missing and damaged files, and list them in the results."
    )
    base: Derived[Path] = Field(default_factory=Path, description="The absolute folder at which relative paths start.")

    @classmethod
    def keys_needing_entries(cls) -> list[str]:
        """Return the keys that are marked `NEEDS_ENTRIES`."""
        return [key for key, field in cls.keys_taken().items() if NEEDS_ENTRIES in field.metadata]

    @classmethod
    def keys_refused_in(cls, kind: str) -> list[str]:
        """Return the keys that are marked as only for other workflows than this one."""
        return [
            key
            for key, field in cls.keys_taken().items()
            if any(isinstance(mark, _Workflows) and kind not in mark.kinds for mark in field.metadata)
        ]

    @property
    def kind(self) -> Literal["binary", "multiclass", "regression"]:
        """The workflow that the keys ask for."""
        if self.signal or self.background:
            return "binary"
        if self.classes:
            return "multiclass"
        return "regression" if self.target or self.predictions else "binary"

    @property
    def is_classification(self) -> bool:
        """Whether it has scores that tell processes apart, be they two or more. If not, it is a regression."""
        return self.kind != "regression"

    @property
    def has_only_predicted_classes(self) -> bool:
        """Whether it has classes and a `prediction` of them, but no scores to cut on."""
        return bool(self.classes) and not any(classifier.has_scores for classifier in self.all_classifiers)

    @property
    def score_word(self) -> str:
        """What one of its scores is called in a heading."""
        return {"binary": "Discriminant", "multiclass": "Classifier", "regression": "Prediction"}[self.kind]

    @property
    def named_scores(self) -> tuple[Discriminant | Classifier, ...]:
        """Its discriminants, classifiers or predictions. A job has only one of the three."""
        return self.discriminants + self.classifiers + self.predictions

    @property
    def all_samples(self) -> tuple[Sample, ...]:
        """Every simulated sample, in the configuration's order, signal first."""
        return self.signal + self.background + self.classes + self.samples

    @property
    def all_classifiers(self) -> tuple[Classifier, ...]:
        """The ``classifiers``, or else one without a name, from the classes' own scores. None without classes."""
        if self.classifiers or not self.classes:
            return self.classifiers
        scores = {sample.name: sample.score for sample in self.classes if sample.score}
        return (Classifier.model_construct(scores=scores, prediction=self.prediction),)

    @property
    def fitted_regions(self) -> list[str]:
        """The names of the regions that a fit takes. A job without regions has one without a name."""
        return [region.name for region in self.regions if region.fit] if self.regions else [""]

    def is_observed(self, sample: Sample) -> bool:
        """Return whether a sample is one of those under ``observed``."""
        return any(sample is data for data in self.observed)

    def given_bins(self, region: str) -> FitBins | None:
        """Return the bins that a region is given for the fit: its own, or else the top-level ones if they serve it."""
        own = next((item for item in self.regions if item.name == region), None)
        if own and isinstance(own.fit, FitBins):
            return own.fit
        is_served = own is None or (own.fit and not own.control)
        return self.fit if self.fit.edges and is_served else None

    @property
    def has_fit(self) -> bool:
        """Whether there are bins to fit: given ones, or categories."""
        return bool(self.optimize and self.optimize.categories) or any(map(self.given_bins, self.fitted_regions))

    @property
    def has_rates(self) -> bool:
        """Whether the background's weights are normalised to rates."""
        return any(sample.rate is not None for sample in self.background)

    @property
    def lacks_background(self) -> bool:
        """Whether it has a signal and nothing to tell it from, so that there are only efficiencies."""
        return bool(self.signal) and not self.background

    @property
    def has_training_set(self) -> bool:
        """Whether `split` or any sample's `train` names a training set."""
        return bool(self.split or any(sample.train for sample in self.all_samples))

    @property
    def uses_folds(self) -> bool:
        """Whether any discriminant or classifier is given by its folds."""
        return any(score.folds for score in self.discriminants) or any(
            classifier.folds for classifier in self.classifiers
        )

    def located(self, *keys: str) -> list[tuple[tuple[str, int], Any]]:
        """Return the items of some lists, each after its key and position."""
        return [((key, index), item) for key in keys for index, item in enumerate(getattr(self, key))]

    def levels(self) -> "list[tuple[tuple[str | int, ...], Config | Sample]]":
        """Return the top level and each sample, which share many keys, each after its location."""
        return [((), self), *self.located(*INPUT_KEYS)]

    def to_json(self) -> dict[str, Any]:
        """Return the resolved configuration as strict JSON, which `load_config` takes back.

        ``base``, ``output`` and keys without a value are left out. The file of arrays or of a model in memory is
        ``"<memory>"``.
        """
        document = self.model_dump(mode="json", by_alias=True, exclude_none=True)
        samples = self.located(*INPUT_KEYS)
        # Repeated in hundreds of samples, the shared aliases would pass the limit on a configuration's size.
        document["aliases"] = shared = _shared([sample.aliases for _, sample in samples])
        for (key, index), sample in samples:
            document[key][index]["aliases"] = {
                name: text for name, text in sample.aliases.items() if name not in shared
            }
            if sample.data is not None:
                document[key][index]["files"] = [IN_MEMORY]
            for name, alternatives in sample.alternatives.items():
                for direction, alternative in alternatives.directions.items():
                    if alternative.data is not None:
                        document[key][index]["alternatives"][name][direction]["files"] = [IN_MEMORY]
            if key in SAMPLE_KEYS:
                del document[key][index]["blind"]
        for key in (*MAX_ITEMS, "variables"):
            document[key] = list(map(_without_empty, document[key]))
        document["models"] = {
            name: {"file": IN_MEMORY} | _without_empty(model) for name, model in document["models"].items()
        }
        document["fit"] = _without_empty(document["fit"])
        # An empty list of working points differs from none given, which brings the default ones.
        return _without_empty(document) | {"working_points": document["working_points"]}


def _shared(mappings: list[dict[str, str]]) -> dict[str, str]:
    first = mappings[0] if mappings else {}
    return {key: value for key, value in first.items() if all(other.get(key) == value for other in mappings)}


def _without_empty(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value not in ([], {}, "")}
