"""The base of all models, and the types of their fields. The short forms are expanded here."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator
from pydantic.fields import FieldInfo
from pydantic.json_schema import SkipJsonSchema

from heppr.errors import suggest

Item = TypeVar("Item")

# What the escapes \t, \b, \r, \a, \e, \f, \v, \L and \P leave of LaTeX commands such as \tau and \bar.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029]")
ESCAPE_HINT = "In double quotes a backslash starts an escape: use single quotes, as in '$\\tau$' (in Python, r'...')."
SWITCHES = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_RESERVED = ("true", "false", "True", "False", "and", "or", "not")


@dataclass(frozen=True)
class UnknownKey:
    """Stands in for the value of an unknown key, so that pydantic's error carries the keys that would be right."""

    known: tuple[str, ...]


class ConfigModel(BaseModel):
    """A frozen part of the configuration that refuses unknown keys."""

    # Deferring builds one validator, for the whole configuration, and only when a configuration is read.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)

    main_key: ClassVar[str | None] = None
    """The key that a bare string stands for."""

    @classmethod
    @cache
    def keys_taken(cls) -> dict[str, FieldInfo]:
        """Return the fields by the keys that a user writes, without those that heppr works out."""
        return {field.alias or name: field for name, field in cls.model_fields.items() if not field.frozen}

    @classmethod
    @cache
    def _attribute_and_default(cls, key: str) -> tuple[str, Any]:
        name, field = next(pair for pair in cls.model_fields.items() if (pair[1].alias or pair[0]) == key)
        return name, field.get_default(call_default_factory=True)

    def given(self, *keys: str) -> list[str]:
        """Return those of the keys whose values differ from their defaults."""

        def differs(name: str, default: Any) -> bool:
            return getattr(self, name) is not None if default is None else bool(getattr(self, name) != default)

        return [key for key in keys if differs(*self._attribute_and_default(key))]

    @classmethod
    def long_form(cls, value: Any) -> Any:
        """Return the keys that a short form stands for, and any other value as it is."""
        return {cls.main_key: value} if cls.main_key and isinstance(value, str | int | float) else value

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        if isinstance(value, cls):
            return value
        keys, value = cls.keys_taken(), cls.long_form(value)
        if not isinstance(value, Mapping):
            raise ValueError(f"Expected keys with values, not {show(value)}. The keys here are {', '.join(keys)}.")
        unknown = UnknownKey(tuple(keys))
        return {
            key: item if key in keys else unknown
            for key, item in value.items()
            if item is not None or key not in keys or keys[key].default is None
        }

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: Any) -> Any:
        schema = handler(core_schema)
        full = handler.resolve_ref_schema(schema)
        if cls.main_key and "properties" in full:
            # JSON Schema applies `properties` and `required` to objects alone.
            full["type"] = ["object", "string", "number"]
        return schema


def show(value: Any) -> str:
    """Describe a value for a message, briefly."""
    if isinstance(value, Mapping):
        return "keys with values"
    if isinstance(value, list | tuple):
        return "a list"
    if not isinstance(value, str | int | float | None):
        return f"an object of type {type(value).__name__}"
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


class AnyCase:
    """Annotation of a ``Literal`` of strings that takes them in any letter case."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        options = {option.casefold(): option for option in get_args(source)}

        def choose(value: Any) -> str:
            text = value if isinstance(value, str) else show(value)
            if text.casefold() not in options:
                raise ValueError(f"{show(value)} is not an option.{suggest(text, options.values())}")
            return options[text.casefold()]

        return BeforeValidator(choose).__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> Any:
        schema = handler(core_schema)
        options = schema.get("enum") or [schema["const"]]
        patterns = ("".join(f"[{letter.lower()}{letter.upper()}]" for letter in option) for option in options)
        return {"anyOf": [schema, {"type": "string", "pattern": f"^({'|'.join(patterns)})$"}]}


class OneOrMore:
    """Annotation of a tuple that takes one item alone too. Limits on its length go before it."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
        return listed.__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> Any:
        schema = handler(core_schema)
        return {"anyOf": [schema["items"], schema]}


def _as_text(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise ValueError(f"Expected text, not {show(value)}. Put quotes around text that starts with [ or {{.")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"Expected text or a finite number, not {value}.")
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def _filled(text: str) -> str:
    if not text:
        raise ValueError("The text is empty. Give a value or remove the key.")
    return text


def _printable(text: str) -> str:
    if _CONTROL.search(text) or any("\n" in maths for maths in text.split("$")[1:-1:2]):
        raise ValueError(f"{show(text)} holds a control character. {ESCAPE_HINT}")
    return text


def _one_line(text: str) -> str:
    if "\n" in text:
        raise ValueError(f"{show(text)} holds a line break. Start each item of a list with '- '. {ESCAPE_HINT}")
    return _printable(_filled(text))


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"Expected a number, not {value}.")
    return value


def _column_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise ValueError(f"{show(text)} cannot stand in an expression. Use letters, digits and _, with a letter first.")
    if text in _RESERVED:
        raise ValueError(f"{show(text)} has a meaning of its own in expressions. Choose another name.")
    return text


def _switch_or_text(value: Any) -> bool | str:
    text = _filled(_as_text(value))
    return SWITCHES.get(text.casefold(), text)


def _rising(values: tuple[float, ...]) -> tuple[float, ...]:
    if list(values) != sorted(set(values)):
        raise ValueError("Each number must be larger than the one before it.")
    return values


def evenly_spaced(low: float, high: float, *, intervals: int) -> tuple[float, ...]:
    """Return the ends of equal intervals, from exact arithmetic on the decimals as written.

    Examples
    --------
    >>> evenly_spaced(0.1, 0.4, intervals=3)  # Floats would give 0.30000000000000004.
    (0.1, 0.2, 0.3, 0.4)
    """
    start, end = Fraction(repr(low)), Fraction(repr(high))
    return tuple(float(start + (end - start) * index / intervals) for index in range(intervals + 1))


def _derived(value: Any) -> Any:
    raise ValueError("Unknown key: heppr works this out by itself. Remove it.")


def distinct(items: tuple[Item, ...]) -> tuple[Item, ...]:
    """Return the items without repeats, in their order."""
    return tuple(dict.fromkeys(items))


_Scalar = Annotated[str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number"]})]

Text = Annotated[_Scalar, AfterValidator(_one_line)]
"""One line, such as a name or a path. A number is taken as text."""

Label = Annotated[_Scalar, AfterValidator(_printable)]
"""Text for a figure, which may be empty or hold line breaks and maths."""

_EXPRESSION_SCHEMA = WithJsonSchema({"type": ["string", "number", "boolean"], "format": "expression"})

Expression = Annotated[_Scalar, AfterValidator(_filled), _EXPRESSION_SCHEMA]
"""The text of an expression."""

ColumnName = Annotated[_Scalar, AfterValidator(_column_name)]
"""A name that expressions can use."""

Blind = Annotated[bool | Expression, BeforeValidator(_switch_or_text)]
"""Whether all entries are hidden, or an expression for those that are."""

SwitchOrName = Annotated[bool | Text, BeforeValidator(_switch_or_text)]
"""Yes, no, or a name. A YAML file gives all three as text."""

InMemory = Annotated[Any, Field(exclude=True, repr=False), SkipJsonSchema()]
"""An object from Python, which is passed on untouched."""

Rising = AfterValidator(_rising)

Number = Annotated[float, BeforeValidator(_not_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(_not_boolean)]
Proportion = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]

Many = Annotated[tuple[Item, ...], OneOrMore()]
"""A list, or one item alone."""

Derived = Annotated[Item, Field(frozen=True, exclude=True), BeforeValidator(_derived), SkipJsonSchema()]
"""A field that is worked out while resolving, and that no user writes."""

_ROWS_SCHEMA = {"type": ["object", "array"], "items": {"type": "object"}, "minItems": 1, "minProperties": 1}


def takes_expressions(field: FieldInfo) -> bool:
    """Return whether a field's type is `Expression`, or a union, list or mapping of it."""

    def has_mark(annotation: Any) -> bool:
        return annotation == _EXPRESSION_SCHEMA or any(map(has_mark, get_args(annotation)))

    return any(map(has_mark, [field.annotation, *field.metadata]))


class Repeatable(ConfigModel):
    """An item of a list that can stand for many."""

    # Such items are written out before validation. The field gives the key its place in the schema and the manual.
    each: Annotated[None, WithJsonSchema(_ROWS_SCHEMA)] = Field(
        default=None,
        exclude=True,
        repr=False,
        description="[Repeat it](#repeating-an-item) for every combination of some values, or for each of some rows.",
    )


class Quantity(ConfigModel):
    """A named expression."""

    main_key = "expression"

    name: Text = Field(default="", description="Its name in the results. Default: the expression.")
    expression: Expression = Field(default="", description="A branch or a formula. Default: the name.")
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")

    def resolved(self) -> Self:
        """Return it with the name, the expression and the label filled in."""
        name = self.name or " ".join(self.expression.split())
        return self.model_copy(
            update={"name": name, "expression": self.expression or name, "label": self.label or name}
        )
