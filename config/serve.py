"""Settings of `serve`."""

from pydantic import Field

from tagfield.config.methods import DEFAULT_METHOD
from tagfield.config.settings import Settings

# What pages show first, when there is room for only a few methods.
FIRST_METHODS = (DEFAULT_METHOD, "hu", "rae", "bll", "popular")


class ServeSettings(Settings):
    port: int = Field(8321, ge=0, le=65535, description="The port on 127.0.0.1; 0 is any free one.")
