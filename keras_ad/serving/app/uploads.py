"""A multipart upload, written to its case's folder as it arrives.

Starlette's own reader keeps each file under 1 MB in memory, which is all of a DICOM series.
"""

import asyncio
import io
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from keras_ad.errors import InputError
from keras_ad.serving.app.limits import Limits
from keras_ad.serving.app.unpacking import checked_name

MOST_VALUES = 100
MOST_BYTES_IN_A_VALUE = 200
# A sender who has gone quiet must not keep a place in the queue.
SECONDS_OF_SILENCE = 60
BROKEN = "The upload is cut short, or is not multipart/form-data. Send it again."


async def receive(request: Request, folder: Path, limits: Limits) -> dict[str, str]:
    """Write its files to `folder`, and return its other fields that are filled in."""
    limits.check_upload(int(request.headers.get("content-length", 0)))
    _, options = parse_options_header(request.headers.get("content-type"))
    if not options.get(b"boundary"):
        raise InputError(BROKEN)
    size, chunks = 0, request.stream()
    try:
        with closing(_Form(options[b"boundary"], folder, limits)) as form:
            while chunk := await asyncio.wait_for(anext(chunks), SECONDS_OF_SILENCE):
                limits.check_upload(size := size + len(chunk))
                await run_in_threadpool(form.parser.write, chunk)
    except (FormParserError, ClientDisconnect, TimeoutError) as error:
        raise InputError(BROKEN) from error
    if not form.is_whole:
        raise InputError(BROKEN)
    return {name: text for name, text in form.values.items() if text}


class _Form:
    def __init__(self, boundary: bytes, folder: Path, limits: Limits) -> None:
        self.values: dict[str, str] = {}
        self.is_whole = False
        self._folder, self._limits = folder, limits
        self._files = self._fields = 0
        self._name, self._header, self._header_value = "", bytearray(), bytearray()
        self._part: BinaryIO = io.BytesIO()
        self.parser = MultipartParser(
            boundary,
            {
                "on_part_begin": self._begin_part,
                "on_header_field": lambda data, a, b: self._header.extend(data[a:b]),
                "on_header_value": lambda data, a, b: self._header_value.extend(data[a:b]),
                "on_header_end": self._end_header,
                "on_part_data": lambda data, a, b: self._write(data[a:b]),
                "on_part_end": self._end_part,
                "on_end": lambda: setattr(self, "is_whole", True),
            },
        )

    def close(self) -> None:
        self._part.close()

    def _begin_part(self) -> None:
        self._name, self._part = "", io.BytesIO()

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            _, options = parse_options_header(bytes(self._header_value))
            self._name = options.get(b"name", b"").decode(errors="replace")
            if file := options.get(b"filename"):
                self._open(file.decode(errors="replace"))
        self._header.clear()
        self._header_value.clear()

    def _open(self, sent: str) -> None:
        self._files += 1
        self._limits.check_files(self._files)
        name = checked_name(sent.replace("\\", "/").rpartition("/")[2])
        try:
            self._part = (self._folder / name).open("xb")
        except FileExistsError as error:
            raise InputError(f"Two files are called {name}. Send one scan at a time.") from error

    def _write(self, data: bytes) -> None:
        self._part.write(data)
        if isinstance(self._part, io.BytesIO) and self._part.tell() > MOST_BYTES_IN_A_VALUE:
            raise InputError(
                f"The value of {self._name} is over {MOST_BYTES_IN_A_VALUE} bytes. Shorten it."
            )

    def _end_part(self) -> None:
        if isinstance(self._part, io.BytesIO):
            self._fields += 1
            text = self._part.getvalue().decode(errors="replace")
            if self._fields > MOST_VALUES:
                raise InputError(f"The upload has over {MOST_VALUES} values. Send fewer.")
            self.values[self._name] = " ".join(text.replace("\0", " ").split())
        self._part.close()
