"""Settings of `serve`."""

from pydantic import Field

from tagfield.config.settings import Settings


class ServeSettings(Settings):
    port: int = Field(8321, ge=0, le=65535, description="The port on 127.0.0.1; 0 is any free one.")
