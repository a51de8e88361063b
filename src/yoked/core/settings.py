"""Typed settings: one definition serves `--set`, study files, help, stored records and Python."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from yoked.core.errors import YokedError, make_unknown_name_error


def _parse_list(value: object) -> object:
    """Convert JSON text, comma-separated text or a single number to a list."""
    if isinstance(value, str):
        with suppress(ValueError):
            return json.loads(value if value.lstrip().startswith("[") else f"[{value}]")
        return value.split(",")
    return [value] if isinstance(value, int | float) else value


ListParser = BeforeValidator(_parse_list)
Positive = Annotated[float, Field(gt=0, le=1e9)]
Probability = Annotated[float, Field(ge=0, le=1)]


def make_optional_field(default: Any, **constraints: Any) -> Any:
    """Return a field that dumps and `repr` omit while it has its `default`.

    Adding such a field to a task changes neither its stored settings nor its seeds.
    """
    return Field(default=default, exclude_if=lambda value: value == default, **constraints)


class Settings(BaseModel):
    """An immutable set of validated values. Each field's docstring is its help text."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Published sets of values, by name. Explicit settings override those of a preset."""
    preset_key: ClassVar[str] = "preset"
    """The name of the setting that selects a preset."""

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        fields = type(self).model_fields
        for name, value in super().__repr_args__():
            is_omitted = fields[name].exclude_if if name in fields else None
            if not (is_omitted and is_omitted(value)):
                yield name, value

    @classmethod
    def list_setting_names(cls) -> list[str]:
        """Return the field names, and `preset_key` if there are presets."""
        names = list(cls.model_fields)
        if cls.presets:
            names.append(cls.preset_key)
        return names

    @classmethod
    def expand_preset(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return `values` with the name of any preset replaced by the preset's values.

        Raise if `values` has an unknown key.
        """
        partition_settings(values, cls)
        overrides = dict(values)
        preset_name = overrides.pop(cls.preset_key, None)
        if preset_name is None:
            return overrides
        if str(preset_name) not in cls.presets:
            raise make_unknown_name_error(cls.preset_key, str(preset_name), cls.presets)
        return {**cls.presets[preset_name], **overrides}

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate user input, whose values may be strings, and raise `YokedError` if invalid."""
        try:
            return cls.model_validate(cls.expand_preset(values))
        except ValidationError as error:
            raise YokedError(_format_validation_error(error)) from None

    def with_overrides(self, **values: Any) -> Self:
        """Return a validated copy in which `values` replace the current ones."""
        return self.parse({**self.model_dump(), **values})


def _format_validation_error(error: ValidationError) -> str:
    """Return a one-line message for the first of the errors."""
    details = error.errors()[0]
    if details["type"] == "missing":
        return f"the setting {details['loc'][0]} is missing"
    reason = details["msg"].removeprefix("Value error, ")
    reason = reason[0].lower() + reason[1:]
    if not details["loc"]:
        return reason
    return f"setting {details['loc'][0]}={details['input']}: {reason}"


def partition_settings(
    values: Mapping[str, Any], *settings_types: type[Settings]
) -> list[dict[str, Any]]:
    """Assign each of `values` to the first of `settings_types` with a setting of its name.

    Returns
    -------
    list of dict
        The values of each type, in the order of `settings_types`. An unknown key raises.
    """
    partitions: list[dict[str, Any]] = [{} for _ in settings_types]
    names_by_type = [settings_type.list_setting_names() for settings_type in settings_types]
    for key, value in values.items():
        for partition, names in zip(partitions, names_by_type, strict=True):
            if key in names:
                partition[key] = value
                break
        else:
            valid_names = [name for names in names_by_type for name in names]
            raise make_unknown_name_error("setting", key, valid_names)
    return partitions
