"""Each request brings its file and its choices. None can name a path, a formula or code."""

import io
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from coarsefit.errors import InputError, require_choice
from coarsefit.jobs import report
from coarsefit.jobs.design import QUESTIONS, design
from coarsefit.jobs.fit import Fits, fit
from coarsefit.jobs.results import Results
from coarsefit.options import NumberOrColumn, declared
from coarsefit.tables.commands import command_line
from coarsefit.tables.rule_files import named_rule
from coarsefit.views import notes
from coarsefit.web.analyze.preview import preview
from coarsefit.web.messages import Message, json_reply, work_apart

VALUES = tuple(name for name, option in declared(fit).items() if option.takes == "value")
_READING = ("sheet", "encoding", "decimal", "dates", "totals", "last_line")
_TEXTS = (
    *_READING,
    "report",
    "rule",
    "sensitivity",
    "specificity",
    "per",
    "level",
    "like",
    "interval",
    "estimator",
)
_LISTS = ("by", "where", "means")
_DESIGN = (
    "rate",
    "size",
    "amount",
    "pools",
    "max_size",
    "width",
    "threshold",
    "power",
    "probability",
    "rule",
    "sensitivity",
    "specificity",
)
_NEEDED = {"evaluate": ("rate", "pools"), "power": ("rate", "threshold")}
_ROWS_ON_THE_PAGE = 5_000


class Upload(io.BytesIO):
    def __init__(self, content: bytes, name: str) -> None:
        super().__init__(content)
        self.name = self.upload_name = name


async def analyze(request: Request) -> Response:
    part = request.path_params["part"]
    if part != "preview" and part not in _PARTS:
        raise HTTPException(404)
    try:
        async with request.form(max_files=1, max_fields=4) as form:
            file, choices = form.get("file"), form.get("choices", "{}")
            upload = (
                Upload(await file.read(), file.filename or "upload")
                if isinstance(file, UploadFile)
                else None
            )
    except ClientDisconnect:
        return Response(status_code=400)
    if (
        isinstance(file, str)
        or not isinstance(choices, str)
        or (part == "preview" and upload is None)
    ):
        raise InputError("Send the file itself, and the choices as JSON.", option="file")
    options = _options(Message(choices))
    if part == "preview" and upload:
        return await work_apart(request, lambda: json_reply(preview(upload, options)))
    return await work_apart(request, lambda: _PARTS[part](fit(upload, **options).as_table()))


def answer_design(message: Message) -> dict[str, Any]:
    message.only(("question", *_DESIGN))
    question = message.text("question")
    require_choice("question", question, QUESTIONS)
    for name in _NEEDED.get(question, ("rate",)):
        if name not in message:
            raise InputError("This question needs a value here.", option=name)
    answer = design(question, **_texts(message, _DESIGN))
    return {"html": answer.view().html(), "command": command_line(answer.table), **_plot(answer)}


def _texts(message: Message, names: tuple[str, ...]) -> dict[str, Any]:
    texts = {name: message.text(name) for name in names if name in message}
    if "rule" in texts:
        named_rule(texts["rule"])  # Only a name passes, so no file is ever opened for it.
    return texts


def _options(message: Message) -> dict[str, Any]:
    message.only((*VALUES, *_TEXTS, *_LISTS))
    either = {name: NumberOrColumn(text) for name, text in _texts(message, VALUES).items()}
    return (
        either
        | {name: message.texts(name) for name in _LISTS if name in message}
        | _texts(message, _TEXTS)
    )


def _table(fits: Fits) -> Response:
    view = fits[:_ROWS_ON_THE_PAGE].view()
    if len(fits) > _ROWS_ON_THE_PAGE:
        cut = (
            f"These are the first {_ROWS_ON_THE_PAGE:,} of {len(fits):,} groups. A download has "
            "them all."
        )
        view = replace(view, blocks=[cut, *view.blocks])
    account = [*([] if fits.skipped else ["No rows were skipped."]), *notes.account(fits.table)]
    return json_reply(
        {"html": view.html(), "command": command_line(fits.table), "account": account}
    )


def _plot(results: Results[Any]) -> dict[str, str]:
    return {"image": results.images()[0]}


def _download(suffix: str, fits: Fits) -> Response:
    headers = {"content-disposition": f'attachment; filename="coarsefit{suffix}"'}
    return Response(fits.to_bytes(suffix), media_type="application/octet-stream", headers=headers)


_PARTS: Mapping[str, Callable[[Fits], Response]] = {
    "table": _table,
    "plot": lambda fits: json_reply(_plot(fits)),
    "audit": lambda fits: json_reply({"html": report.audit_view(fits).html()}),
    "checks": lambda fits: json_reply({"html": report.checks_view(fits).html()}),
    **{suffix: partial(_download, f".{suffix}") for suffix in ("csv", "xlsx", "html")},
}
