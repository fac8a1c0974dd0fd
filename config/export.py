"""The settings of `export`."""

from typing import Literal, Self

from pydantic import Field, SecretStr, model_validator

from tagfield.config.settings import EndMoment, Settings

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
    outside_contacts: bool = Field(False, description="Add the contacts outside the crawl.")
    contact_history: bool = Field(
        False, description="Add when each crawled contact was first seen, and when it went."
    )
    contacts_at: EndMoment | None = Field(
        None, description="Write the contacts as they were then.  [default: now]"
    )

    @model_validator(mode="after")
    def _contacts_can_be_written(self) -> Self:
        if self.split and (self.outside_contacts or self.contact_history or self.contacts_at):
            raise ValueError("a split has the contacts of its own time; export others without it")
        if self.format == "graphml" and (self.outside_contacts or self.contact_history):
            raise ValueError("outside contacts and their history are tables; choose csv or parquet")
        return self
