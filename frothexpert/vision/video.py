"""Frames from video files and network streams."""

import re
import time
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, VideoReformatter

from frothexpert import limits
from frothexpert.addresses import without_secrets
from frothexpert.errors import InputError, Place
from frothexpert.vision.frames import Frame, Pixels, too_large

_SCHEMES = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
_STREAM_OPTIONS = {
    "protocol_whitelist": "http,https,tcp,tls,rtp,udp,crypto",
    "rtsp_transport": "tcp",  # lost UDP packets smear the picture
    "analyzeduration": "500000",  # µs spent probing; the default would start 5 s behind
}
# Formats that carry no times: FFmpeg makes some up at 25 frames a second.
_UNTIMED = {"mpjpeg", "mjpeg", "image2", "jpeg_pipe", "h264", "hevc"}
_GRAY_FIRST = {f"yuv{full}{kind}p" for full in ("", "j") for kind in (420, 422, 444)} | {"nv12"}


def count_frames(path: Path) -> int | None:
    """As the file's header states it, if it does."""
    try:
        with _open_file(path) as container:
            return sum(stream.frames for stream in container.streams.video[:1]) or None
    except av.FFmpegError:
        return None


def video_frames(path: Path, frame_rate: float | None = None) -> Generator[Frame]:
    """A file's frames, named `path#1` and so on. Damage that ends it early raises InputError."""
    try:
        with _open_file(path) as container:
            yield from _frames(container, str(path), frame_rate)
    except av.FFmpegError:
        raise InputError(
            "the file is damaged, or is no image or video",
            place=Place(str(path)),
            cure="Use a JPEG, PNG, TIFF or BMP image, or a video such as MP4, AVI or MKV.",
        ) from None


def stream_frames(url: str, timeout: float, frame_rate: float | None = None) -> Generator[Frame]:
    """A stream's frames until it ends. Silence for `timeout` seconds raises InputError."""
    name, heard = without_secrets(url), time.monotonic()
    try:
        with av.open(url, options=_STREAM_OPTIONS, timeout=timeout) as container:
            for frame in _frames(container, name, frame_rate):
                yield replace(frame, received=time.time())
                heard = time.monotonic()
    except av.FFmpegError as error:
        # RTSP reports silence as bad data. The error's own text holds the URL's password.
        silent = time.monotonic() - heard >= timeout
        cause = "timed out" if silent else str(error.strerror).lower()
        raise InputError(f"the stream gives no picture ({cause})", place=Place(name)) from None


def require_stream(url: str) -> None:
    if not _SCHEMES.match(url):
        raise InputError(
            "this kind of address cannot be read",
            place=Place(without_secrets(url)),
            cure="Use one that starts with rtsp://, rtsps://, http:// or https://.",
        )


def _open_file(path: Path) -> InputContainer:
    # A playlist that poses as a video must not reach the network.
    return av.open(path, options={"protocol_whitelist": "file"})


def _frames(container: InputContainer, name: str, frame_rate: float | None) -> Generator[Frame]:
    if not container.streams.video:
        raise InputError("there is no video in it", place=Place(name), cure="Check the source.")
    stream = container.streams.video[0]
    if stream.codec_context is None:
        raise InputError("its codec is unknown", place=Place(name), cure="Use H.264 or MJPEG.")
    if stream.codec_context.width * stream.codec_context.height > limits.IMAGE_PIXELS:
        raise too_large(Place(name))
    timed = container.format.name not in _UNTIMED
    number = 0
    for packet in container.demux(stream):
        try:
            decoded = packet.decode()
        except av.InvalidDataError:
            continue  # the decoder recovers at the next key frame
        for picture in decoded:
            at = picture.time if timed else number / frame_rate if frame_rate else None
            number += 1
            yield Frame(f"{name}#{number}", partial(_pixels, picture), at)
    if not number:
        raise InputError("there is no frame in it", place=Place(name), cure="Check the source.")


def _pixels(picture: av.VideoFrame, with_colour: bool) -> Pixels:
    gray = _gray(picture)
    if not with_colour or len(picture.format.components) == 1:
        return Pixels(gray)
    width, height = (max(side // 8, 2) for side in (picture.width, picture.height))
    return Pixels(
        gray,
        _converted(picture, format="bgr24", width=width, height=height, interpolation="POINT"),
    )


def _gray(picture: av.VideoFrame) -> np.ndarray:
    if picture.format.name not in _GRAY_FIRST:
        return _converted(picture, format="gray")
    # FFmpeg's own conversion would cost as much as decoding did.
    plane = picture.planes[0]
    luma = np.asarray(memoryview(plane)).reshape(-1, plane.line_size)[:, : picture.width]
    if picture.color_range == ColorRange.JPEG or picture.format.name.startswith("yuvj"):
        return luma.copy()
    return cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)  # video's black is 16


def _converted(picture: av.VideoFrame, **wanted: Any) -> np.ndarray:
    # A frame's own reformatter may not be shared, and two threads can hold one frame.
    return VideoReformatter().reformat(picture, threads=1, **wanted).to_ndarray()
