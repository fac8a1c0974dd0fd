"""The size and shape of a synthetic world, and the ready-made ones."""

from typing import Self

from pydantic import Field, model_validator

from tagfield.config.settings import Settings


class WorldSettings(Settings):
    users: int = Field(2_000, ge=2, le=5_000_000, description="Users in all.")
    listed_users: int | None = Field(
        None, ge=1, description="Users whose contacts are known; everyone by default."
    )
    contacts: int = Field(20_000, ge=0, description="Contact edges, roughly.")
    photos: int = Field(100_000, ge=1, le=500_000_000, description="Photos in all.")
    groups: int = Field(200, ge=0, description="Groups, each with a pool.")
    heavy_taggers: int = Field(
        0, ge=0, description="Listed users who tag richly, as the papers' test users must."
    )
    max_contacts: int = Field(16_000, ge=1, description="The most contacts of one user.")
    max_photos: int = Field(100_000, ge=1, description="The most photos of one user.")
    max_groups: int = Field(2_500, ge=0, description="The most groups of one user.")
    located: float = Field(
        0.7,
        ge=0,
        le=1,
        description="The share of sessions with a place. At 0, photos have no further fields.",
    )
    real_words: bool = Field(False, description="Make every tag of real words, so of few kinds.")
    random_seed: int = Field(0, ge=0, description="The same seed gives the same world.")

    @property
    def listed(self) -> int:
        return self.listed_users or self.users

    @model_validator(mode="after")
    def _nested(self) -> Self:
        if not self.heavy_taggers <= self.listed <= self.users:
            raise ValueError("heavy_taggers may not exceed listed_users, nor listed_users users")
        return self

    @classmethod
    def paper_scale(cls, share: float = 1.0, random_seed: int = 0) -> Self:
        """A share of Hu's crawl. At 1 it has about 5 million tags and fills every protocol."""
        return cls.of(
            users=round(258_869 * share),
            listed_users=max(1, round(4_000 * share)),
            contacts=round(1_170_408 * share),
            photos=round(23_715_143 * share),
            groups=round(20_000 * share),
            heavy_taggers=round(1_200 * share),
            max_contacts=max(300, round(16_000 * share)),
            max_photos=max(1_000, round(100_000 * share)),
            random_seed=random_seed,
        )

    @classmethod
    def demo(cls, random_seed: int = 0) -> Self:
        """About 1,000 calls crawl all of it, three hops from the first user."""
        return cls.of(
            users=300,
            listed_users=160,
            real_words=True,
            contacts=2_000,
            photos=8_000,
            groups=60,
            max_contacts=30,
            max_photos=300,
            max_groups=20,
            random_seed=random_seed,
        )

    @classmethod
    def full_protocols(cls, random_seed: int = 0) -> Self:
        """A small world that fills the `hu` and `rae` protocols."""
        return cls.of(
            users=1_200,
            listed_users=1_100,
            contacts=79_000,
            photos=175_000,
            groups=100,
            heavy_taggers=1_100,
            max_contacts=280,
            max_photos=1_000,
            max_groups=30,
            random_seed=random_seed,
        )
