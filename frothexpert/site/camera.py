"""A cell's camera, as `[cell.NAME.camera]` in cells.toml describes it."""

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt


class Camera(BaseModel):
    """Paths start from the site's folder, and pixels count from the frame's top left corner."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    # A stream's URL, a folder that the camera writes into, or a video file. It can hold a password.
    source: str | None = Field(default=None, repr=False)
    samples_per_second: float = Field(default=1, gt=0, le=60)
    timeout_seconds: PositiveFloat = 10
    # Frames a second, where image files are an unbroken run. Videos and streams carry their times.
    frame_rate: PositiveFloat | None = None
    mm_per_pixel: PositiveFloat | None = None
    frame_size: tuple[PositiveInt, PositiveInt] | None = None  # frames of any other are refused

    # Only what lies within all of these is froth.
    region: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None  # x y w h
    circle: tuple[int, int, PositiveInt] | None = None  # x, y, radius
    mask: str | None = None  # an image of the frame's size, white over the froth
