"""Models of the input: samples, their friends, training sets and normalisation."""

from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from heppr.config.cuts import Cuts
from heppr.config.fields import (
    Blind,
    ConfigModel,
    Count,
    Derived,
    Expression,
    InMemory,
    Label,
    Many,
    Number,
    Positive,
    Repeatable,
    Text,
    distinct,
)

SAMPLE_KEYS = ("signal", "background", "classes", "samples")
"""The top-level keys that hold simulation."""
INPUT_KEYS = (*SAMPLE_KEYS, "observed")
NORMALISATIONS = ("cross_section", "expected_yield", "scale")
HOW_TO_NORMALISE = "Give each sample `cross_section`, `expected_yield` or `scale` (1 if its weights are yields already)"


class Friend(ConfigModel):
    """A tree whose entries line up with the sample's. Its branches are read as `NAME.branch`."""

    main_key = "files"

    files: Many[Text] = Field(
        default=(), description="Files that pair up in order with the sample's. Default: the sample's own files."
    )
    tree: Text | None = Field(default=None, description="The friend's tree. Default: the file's only tree.")


class Train(ConfigModel):
    """Where the training set is, for the overtraining check. It takes the sample's cuts and weights."""

    main_key = "files"

    files: Many[Text] = Field(default=(), description="The training set's files. Default: the sample's own files.")
    tree: Text | None = Field(default=None, description="The training set's tree. Default: as for the sample.")
    friends: dict[Text, Friend] = Field(default_factory=dict, description="The training set's friend trees, by name.")


class SumOfWeights(ConfigModel):
    """Where the sum of generator weights is stored in a sample's files: an expression, or a histogram's bin."""

    tree: Text | None = Field(
        default=None, description="The tree that holds it, such as `Runs`. Default: the sample's, before any cut."
    )
    expression: Expression | None = Field(default=None, description="What is summed over that tree's entries.")
    histogram: Text | None = Field(default=None, description="A stored histogram that holds it, such as a cut flow.")
    bin: Count | None = Field(default=None, description="That histogram's bin, counted from 1 as in ROOT.")


WeightSum = Annotated[
    Annotated[Positive, Tag("<number>")] | Annotated[SumOfWeights, Tag("<stored>")],
    Discriminator(lambda value: "<stored>" if isinstance(value, dict | SumOfWeights) else "<number>"),
]
Aliases = Annotated[dict[Text, Expression], Field(max_length=1000)]


class Alternative(ConfigModel):
    """The replacement for one direction of a variation. Missing keys come from the nominal sample."""

    main_key = "files"

    files: Many[Text] = Field(default=(), description="Paths, `file.root:tree`, globs or URLs.")
    data: InMemory = Field(default=None, description="From Python, in place of `files`: arrays or a DataFrame.")
    tree: Text | None = Field(default=None, description="Its tree.")
    cuts: Cuts | None = Field(
        default=None, alias="cut", description="In place of the sample's own `cut`. The top-level one still applies."
    )
    weight: Expression | None = Field(default=None, description="Each entry's weight.")
    extra_weight: Expression | None = Field(default=None, description="A factor on the weight.")
    aliases: Aliases = Field(default_factory=dict, description="Named expressions, merged with the sample's.")
    friends: dict[Text, Friend] | None = Field(default=None, description="Its friend trees, by name.")
    luminosity: Positive | None = Field(default=None, description="Integrated luminosity in 1/fb.")
    cross_section: Positive | None = Field(default=None, description="Cross-section in pb.")
    sum_of_weights: WeightSum | None = Field(
        default=None, description="Its own sum of generator weights. Needed if the sample's is typed as a number."
    )
    expected_yield: Positive | None = Field(
        default=None, description="Scale its weights to this sum after the cuts. Default: take the sample's factor."
    )
    scale: Positive | None = Field(default=None, description="Multiply its weights by this.")

    @classmethod
    def long_form(cls, value: Any) -> Any:
        return {"files": value} if isinstance(value, list | tuple) else super().long_form(value)

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        schema = super().__get_pydantic_json_schema__(core_schema, handler)
        handler.resolve_ref_schema(schema)["type"] = ["object", "string", "number", "array"]
        return schema

    @property
    def has_own_entries(self) -> bool:
        """Whether it names files or arrays."""
        return bool(self.files) or self.data is not None

    def of(self, sample: "Sample", common_cuts: tuple[str, ...]) -> "Sample":
        """Return a resolved sample with these keys in place of its own. `common_cuts` are the top-level ones."""
        plain = ("tree", "weight", "extra_weight", "friends", "luminosity", "sum_of_weights")
        update = {key: getattr(self, key) for key in self.given(*plain)}
        if self.has_own_entries:
            update |= {"files": self.files, "data": self.data}
        if self.cuts is not None:
            update["cuts"] = distinct(common_cuts + self.cuts)
        if self.given(*NORMALISATIONS):
            update |= {key: getattr(self, key) for key in NORMALISATIONS}
        return sample.model_copy(update=update | {"aliases": sample.aliases | self.aliases, "alternatives": {}})


class Alternatives(ConfigModel):
    """The samples that replace this one in a variation."""

    main_key = "up"

    up: Alternative | None = Field(default=None, description="The sample at +1σ.")
    down: Alternative | None = Field(default=None, description="The same for −1σ.")

    @property
    def directions(self) -> dict[str, Alternative]:
        """``up`` and ``down``, as far as they are given."""
        return {name: given for name, given in (("up", self.up), ("down", self.down)) if given is not None}


class Sample(Repeatable):
    """A set of entries with one weight and one normalisation."""

    main_key = "files"

    name: Text = Field(
        default="",
        description="Its name in the results. Default: `signal`, `background` or `observed` for a lone sample; in a "
        "list, the file's stem or a glob's folder.",
    )
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")
    group: Text | None = Field(default=None, description="Samples of one group are summed and reported as one process.")
    files: Many[Text] = Field(default=(), description="Paths, `file.root:tree`, globs or URLs.")
    data: InMemory = Field(
        default=None,
        description="From Python, in place of `files`: a dict of arrays, a DataFrame, an awkward array or a histogram.",
    )
    tree: Text | None = Field(
        default=None, description="The TTree, RNTuple, or HDF5 dataset or group. Default: the file's only one."
    )
    histogram: Text | None = Field(default=None, description="A stored histogram of the score, in place of a tree.")
    cuts: Cuts = Field(default=(), alias="cut", description="Cuts to pass, besides the top-level `cut`.")
    weight: Expression | None = Field(default=None, description="Each entry's weight, in place of the top-level one.")
    extra_weight: Expression | None = Field(
        default=None, description="Multiplies the sample's or the top-level weight."
    )
    aliases: Aliases = Field(default_factory=dict, description="Named expressions, merged with the top-level ones.")
    friends: dict[Text, Friend] = Field(default_factory=dict, description="Friend trees, by name.")
    luminosity: Positive | None = Field(
        default=None, description="Integrated luminosity in 1/fb for this sample's cross-section, such as one year's."
    )
    cross_section: Positive | None = Field(
        default=None, description="Cross-section in pb. Needs `luminosity` and `sum_of_weights`."
    )
    sum_of_weights: WeightSum | None = Field(
        default=None, description="The sum of generator weights before any selection, or where it is stored."
    )
    expected_yield: Positive | None = Field(default=None, description="Scale the weights to this sum after the cuts.")
    scale: Positive | None = Field(
        default=None, description="Multiply the weights by this. 1 says that they are yields already."
    )
    rate: Positive | None = Field(
        default=None,
        description="Under `background`: its rate in kHz, before the top-level `cut`. Its yields are then rates.",
    )
    train: Train | None = Field(default=None, description="Its training set, in place of the top-level one.")
    alternatives: Annotated[dict[Text, Alternatives], Field(max_length=100)] = Field(
        default_factory=dict, description="Other files to read for a variation, by its name."
    )
    score: Expression | None = Field(default=None, description="Under `classes`: the score of this class.")
    color: Text | None = Field(default=None, description="A matplotlib colour. Put quotes around `'#rrggbb'`.")
    parameter: Number | None = Field(
        default=None,
        description="Under `signal`: its place on the x axis of figures against a parameter, such as mass.",
    )
    blind: Blind = Field(
        default=True, description="Under `observed`: hide all entries, none, or those that pass this expression."
    )
    replaces_weight: Derived[bool] = Field(
        default=False, description="It has a cross-section, and its own weight replaced a different top-level one."
    )
    reads_observed: Derived[tuple[str, ...]] = Field(
        default=(), description="The observed samples whose entries it reads. Known only once the files are found."
    )
    is_data: Derived[bool] = Field(default=False, description="It reads observed files that hold no simulation.")

    @property
    def process(self) -> str:
        """The name that it is reported under: its group's, or its own."""
        return self.group or self.name

    def under_alternatives(self, common_cuts: tuple[str, ...]) -> dict[tuple[str, str], "Sample"]:
        """Return what stands in for it, by variation and direction. `common_cuts` are the top-level ones."""
        return {
            (name, direction): alternative.of(self, common_cuts)
            for name, alternatives in self.alternatives.items()
            for direction, alternative in alternatives.directions.items()
        }

    @property
    def normalised(self) -> bool:
        """Whether its weights, once scaled, are expected yields."""
        return any(value is not None for value in (self.cross_section, self.expected_yield, self.scale))


class Split(ConfigModel):
    """Test and training sets from one tree. Yields are scaled to the whole sample."""

    test: Expression = Field(description="Selects the test set, after the cuts.")
    train: Expression = Field(description="Selects the training set, after the cuts.")
