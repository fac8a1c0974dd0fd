"""Settings of the evaluation protocols."""

from typing import Any, Literal

from pydantic import Field

from tagfield.config.build import SeedSettings
from tagfield.config.file import packaged_toml
from tagfield.config.settings import EndMoment
from tagfield.core.errors import SettingsError

ProtocolName = Literal["temporal", "latest", "hu", "rae", "cold", "replay", "newest"]
BY_DATE = ("temporal", "cold", "replay", "rae")


class ProtocolSettings(SeedSettings):
    """How a split is cut. What is left out comes from protocols.toml."""

    protocol: ProtocolName | None = Field(
        None, description="[default: temporal where photos are dated, else latest]"
    )
    train_share: float | None = Field(None, gt=0, lt=1, description="The share that is training.")
    cut: EndMoment | None = Field(None, description="Cut after this date, not at a share.")
    given: int | None = Field(None, ge=0, description="Tags given with each query.")
    test_tags: int | None = Field(None, ge=1, description="The fewest tags on a test photo.")
    test_photos: int | None = Field(None, ge=1, description="The most test photos a user.")
    test_users: int | None = Field(None, ge=1, description="Users a set (hu) or bucket (rae).")
    sets: int | None = Field(None, ge=1, description="The number of seeds (hu).")
    min_history: int | None = Field(
        None, ge=0, description="New tag sets (latest) or earlier photos (rae) that a user needs."
    )
    min_candidates: int | None = Field(
        None, ge=1, description="Later tag sets that a user needs (rae)."
    )
    max_queries: int | None = Field(None, ge=1, description="Past this, test a sample of users.")
    core: int | None = Field(
        None, ge=2, title="K", description="Keep the users, items and tags with K photos or more."
    )
    depth: int | None = Field(None, ge=1, le=1000, description="Where answers and fusions are cut.")

    def resolved(self, dated: bool) -> dict[str, Any]:
        """The protocol's name, seed and every threshold that it uses."""
        name = self.protocol or ("temporal" if dated else "latest")
        rules = packaged_toml("protocols.toml")[name]
        chosen = self.model_dump(include=set(ProtocolSettings.model_fields), exclude_none=True)
        usable = {"protocol", "random_seed", "core", *rules, *(["cut"] if name in BY_DATE else [])}
        if unusable := chosen.keys() - usable:
            flag = min(unusable).replace("_", "-")
            raise SettingsError(f"the {name} protocol has no {flag}; leave that setting out")
        fewest_tags = max(rules["test_tags"], chosen.get("given", 0) + 1)
        rules = {"protocol": name} | rules | {"test_tags": fewest_tags} | chosen
        if rules.get("given", 1) >= rules["test_tags"]:
            raise SettingsError("test photos need a tag to hide; raise test-tags or give fewer")
        return dict(rules)
