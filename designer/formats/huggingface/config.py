"""The keys of a `config.json`, with what its family takes for those that it leaves out."""

from dataclasses import dataclass
from typing import Any

from designer.bundled import resource_root
from designer.model.errors import InputError
from designer.model.files import read_json

MAX_NUMBER = 10**9
BY_HAND = (
    'Describe the model in a workload file instead, by "layers", "hidden", "heads", "ffn_hidden", '
    '"layer_types" and the other keys under "The model" in docs/workloads.md.'
)


@dataclass(frozen=True)
class Config:
    """Each getter takes the names that families give one key, and reads the first that is set."""

    family: str
    keys: dict[str, Any]

    def find(self, *names: str) -> tuple[str, Any]:
        given = ((name, self.keys[name]) for name in names if self.keys.get(name) is not None)
        return next(given, (names[0], None))

    def number(self, *names: str) -> int:
        """Return a whole number, or 0 if none is given."""
        name, value = self.find(*names)
        if value is None:
            return 0
        if isinstance(value, str) and value.strip().isascii() and value.strip().isdigit():
            value = float(value)
        if type(value) not in (int, float) or not 0 <= value <= MAX_NUMBER or value != int(value):
            cause = f"expected a whole number up to {MAX_NUMBER:,}, found {str(value)[:40]}."
            raise InputError(cause, "Write one plain number.", name)
        return int(value)

    def needed(self, *names: str) -> int:
        """Return a number that the count cannot do without."""
        if number := self.number(*names):
            return number
        fix = "Check that it is the whole config.json of a language model."
        raise InputError(f'"{names[0]}" is missing.', fix)

    def flag(self, *names: str) -> bool:
        name, value = self.find(*names)
        word = str(value).strip().lower()
        if word not in ("none", "true", "false", "1", "0"):
            raise InputError(f"expected true or false, found {word[:40]}.", "Write one.", name)
        return word in ("true", "1")

    def word(self, *names: str) -> str:
        return str(self.find(*names)[1] or "").strip().lower()

    def items(self, *names: str) -> list[Any]:
        name, value = self.find(*names)
        if value is not None and not isinstance(value, list):
            raise InputError(f"expected a list, found {str(value)[:40]}.", "Write it in [ ].", name)
        return value or []

    def section(self, *names: str) -> "Config":
        name, value = self.find(*names)
        if value is not None and not isinstance(value, dict):
            cause = f"expected an object, found {str(value)[:40]}."
            raise InputError(cause, "Write it in { }.", name)
        return Config(self.family, value or {})

    def refusal(self, feature: str, place: str) -> InputError:
        name = self.family or "unnamed"
        return InputError(f'"{name}" models with {feature} are not counted.', BY_HAND, place)


def language_config(data: dict[str, Any]) -> Config:
    """Return the language model's keys, or refuse a family whose count was never checked.

    `families.json` gives each family's usual keys. It adds a few for what only a model's code
    says: `plain_mlp`, `separate_mlp`, `state_layer`, `parallel_state` and `lists_windows`.
    """
    outer = Config("", data)
    inner = outer.section("text_config", "llm_config", "language_config")
    family = inner.word("model_type") or outer.word("model_type")
    if not family:
        return Config("", data | inner.keys)
    groups = read_json(resource_root() / "workloads" / "families.json")
    for name in (family, f"{family}_text"):
        if found := [group["usual"] for group in groups if name in group["families"]]:
            usual = {key: value for keys in found for key, value in keys.items()}
            return Config(name, usual | data | inner.keys)
    cause = f'the family "{family[:80]}" is not one whose layers can be counted.'
    raise InputError(cause, BY_HAND, "model_type")
