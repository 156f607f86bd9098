"""How an image of any size becomes the size that a model takes."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Side = Annotated[int, Field(ge=1, le=2048)]


class Resize(BaseModel):
    """Scales an image, then keeps `width` × `height` pixels from its centre.

    Without `scale_to`, the whole image is stretched to that size, and nothing is cut off.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    width: Side
    height: Side
    scale_to: Side | tuple[Side, Side] | None = None  # the shorter side, keeping the proportions; or width and height
    filter: Literal["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"] = "bicubic"

    @model_validator(mode="after")
    def _crop_fits(self) -> Self:
        width, height = self.scaled(1, 1)
        if width < self.width or height < self.height:
            raise ValueError("scale_to is smaller than the width or the height")
        return self

    def scaled(self, width: int, height: int) -> tuple[int, int]:
        """An image's size after scaling and before the crop. It is rounded down, as transformers does."""
        if isinstance(self.scale_to, int):
            shorter = min(width, height)
            return self.scale_to * width // shorter, self.scale_to * height // shorter
        return self.scale_to or (self.width, self.height)
