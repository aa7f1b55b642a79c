"""What the page sends: a job, the text of its controls, and whole files. None of it is a path."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from starlette.datastructures import UploadFile
from starlette.requests import Request

from coarsefit.errors import InputError
from coarsefit.web.messages import Message

DATA = "file"  # The control that holds the main files.
_MOST_FILES = 1_000
_MOST_CONTROLS = 2_000


class Upload(io.BytesIO):
    """An open file that the recorded command calls by the name which it has for the user."""

    def __init__(self, content: bytes, name: str, sheet: str) -> None:
        super().__init__(content)
        self.name = name
        self.upload_name = f"{name}#{sheet}" if sheet else name
        self.upload_sheet = sheet or None


class SentFile(NamedTuple):
    name: str
    content: bytes

    @property
    def is_toml(self) -> bool:
        return self.name.lower().endswith(".toml")

    def open(self, sheet: str = "") -> Upload:
        return Upload(self.content, self.name, sheet)


@dataclass(frozen=True)
class Submission:
    task: str
    values: Mapping[str, str]  # By the name of each control.
    files: Mapping[str, Sequence[SentFile]]

    @property
    def data(self) -> Sequence[SentFile]:
        """The main files. A recipe that is left among them is no table for another job."""
        files = self.files.get(DATA, ())
        return [file for file in files if self.task == "recipe" or not file.is_toml]

    def filled(self, suggested: Mapping[str, str]) -> "Submission":
        """A suggestion never replaces what the user chose, or chose to leave empty."""
        return replace(self, values={**suggested, **self.values})


async def receive(request: Request) -> Submission:
    files: dict[str, list[SentFile]] = {}
    text = "{}"
    async with request.form(max_files=_MOST_FILES, max_fields=1) as form:
        for control, part in form.multi_items():
            if isinstance(part, UploadFile):
                sent = SentFile(part.filename or "upload", await part.read())
                files.setdefault(control, []).append(sent)
            elif control == "choices":
                text = part
            else:
                raise InputError("Send each file itself, and the choices as JSON.", option=DATA)
    message = Message(text)
    message.only(("task", "values"))
    return Submission(message.text("task"), message.mapping("values", _MOST_CONTROLS), files)
