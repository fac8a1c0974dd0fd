"""The settings of `export`."""

from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from tagfield.config.settings import Settings

MIN_KEY_LENGTH = 16


class PseudonymSettings(Settings):
    pseudonymous: bool = Field(
        False, description="Key the ids, and leave out names and other telling details."
    )
    pseudonym_key: SecretStr | None = Field(
        None, description="A secret that gives the same pseudonyms each time.  [default: random]"
    )

    @model_validator(mode="after")
    def _key_is_usable(self) -> Self:
        if self.pseudonym_key is None:
            return self
        if len(self.pseudonym_key) < MIN_KEY_LENGTH:  # not a field's limit, whose message quotes it
            raise ValueError(
                f"the pseudonym key is too short; give at least {MIN_KEY_LENGTH} characters"
            )
        if not self.pseudonymous:
            raise ValueError("a pseudonym key is set; add --pseudonymous, or remove the key")
        return self


class ExportSettings(PseudonymSettings):
    format: Literal["csv", "parquet", "graphml"] = Field("csv", description="The kind of file.")
    split: str | None = Field(
        None, title="NAME", description="Write this split's training data, queries and qrels."
    )
