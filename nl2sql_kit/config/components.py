"""A component in a config: a registered name, and options that are its constructor's arguments."""

import inspect
import json
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, PydanticUserError, ValidationError, create_model

from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.registry import Registry

STRICT = ConfigDict(strict=True, extra="forbid", protected_namespaces=(), allow_inf_nan=False)
SUPPLIED = frozenset({"self", "input_size", "params"})  # arguments that the toolkit fills in


class Component(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")

    name: str

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def resolved(self, registry: Registry, place: str) -> "Component":
        """The component with its name and options checked, and every default written out."""
        return Component(name=self.name, **self._checked(registry, place).model_dump(mode="json"))

    def arguments(self, registry: Registry) -> dict[str, Any]:
        return dict(self._checked(registry, registry.kind))

    def build(self, registry: Registry, **supplied: Any) -> Any:
        part = registry.get(self.name)
        wanted = inspect.signature(part).parameters
        return part(**self.arguments(registry), **{key: value for key, value in supplied.items() if key in wanted})

    def _checked(self, registry: Registry, place: str) -> BaseModel:
        try:
            part = registry.get(self.name)
        except UserError as error:
            raise UserError(f"{place}.name: {error}") from error
        return validated(options_model(part), self.options, f"{place}.")


def options_model(part: type) -> type[BaseModel]:
    constructor = part.__init__  # type: ignore[misc]
    try:
        return _model_of(part.__name__, constructor)
    except (NameError, PydanticUserError) as error:
        raise UserError(f"the options of {part.__name__} must have types that JSON can spell: {error}") from error


def _model_of(title: str, constructor: Any) -> type[BaseModel]:
    hints = get_type_hints(constructor, include_extras=True)
    fields: dict[str, Any] = {
        name: (hints.get(name, Any), ... if argument.default is argument.empty else argument.default)
        for name, argument in inspect.signature(constructor).parameters.items()
        if name not in SUPPLIED and argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    }
    return create_model(title, __config__=STRICT, **fields)


def validated(model: type[BaseModel], values: dict[str, Any], prefix: str) -> Any:
    """An instance of `model`, or an error that names each offending key after `prefix`."""
    try:
        return model.model_validate_json(json.dumps(values))
    except ValidationError as error:
        lines = [
            f"{prefix}{'.'.join(map(str, problem['loc']))}: {_explain(model, problem)}" for problem in error.errors()
        ]
        raise UserError("\n".join(lines)) from error


def _explain(model: type[BaseModel], problem: Any) -> str:
    if problem["type"] == "missing":
        return "this key is required. Add it."
    if problem["type"] != "extra_forbidden":
        return f"{problem['msg']}, but it is {json.dumps(problem['input'], default=str)}."
    section: Any = model
    for key in problem["loc"][:-1]:
        section = section.model_fields[key].annotation if key in getattr(section, "model_fields", ()) else None
    known = [field.alias or name for name, field in getattr(section, "model_fields", {}).items()]
    return f"unknown key.{closest_match(problem['loc'][-1], known)}\n  Keys here: {', '.join(known) or 'none'}"
