"""What a recipe makes: titled results and paragraphs, as one page, workbook or JSON file."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coarsefit.errors import Spelling, as_flag, require_choice, suggestion
from coarsefit.jobs.results import Results
from coarsefit.tables.recipe_text import as_key
from coarsefit.tables.workbook import Part, workbook
from coarsefit.tables.writing import require_writable, write_files
from coarsefit.views import notes, report
from coarsefit.views.view import Grid, printable

SUFFIXES = (".html", ".xlsx", ".json")


@dataclass(frozen=True)
class DocumentSection:
    title: str
    text: str
    result: Any  # What its command's function gives, or None for a paragraph alone.
    shows_table: bool = True
    shows_plot: bool = True

    @property
    def results(self) -> Results[Any] | None:
        return None if self.result is None else self.result.as_table()

    def chapter(self, plotted: bool) -> report.Chapter:
        results = self.results
        if results is None:
            return report.Chapter(self.title, self.text)
        view = results.shown()
        if not self.shows_table:
            sentences = [block for block in view.blocks if not isinstance(block, Grid)]
            view = replace(view, blocks=sentences, legend=notes.warnings_in(view.legend))
        images = results.images() if plotted and self.shows_plot else []
        return report.Chapter(self.title or view.title, self.text, view, images, results.table)


@dataclass(frozen=True, repr=False)
class Document:
    """A recipe's results. Index it by a section's title or position for that section's result."""

    title: str
    sections: tuple[DocumentSection, ...]
    recipe: str = ""  # The name of the recipe's file.
    inputs: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.sections)

    def __iter__(self) -> Iterator[Any]:
        return (section.result for section in self.sections)

    def __getitem__(self, key: int | str) -> Any:
        if not isinstance(key, str):
            return self.sections[key].result
        titles = [section.title for section in self.sections]
        if titles.count(key) != 1:
            near = "" if key in titles else suggestion(key, titles)
            raise KeyError(f"{titles.count(key)} sections have the title {key!r}.{near}")
        return self.sections[titles.index(key)].result

    def to_json(self) -> str:
        entries = []
        for section in self.sections:
            results = section.results
            head = {
                "title": section.title,
                "command": None if results is None else results.table.command,
            }
            head |= {"text": section.text} if section.text else {}
            entries.append(json.dumps(head) if results is None else results.table.to_json(head))
        sections = ",\n".join(entry.strip() for entry in entries)
        return f'{{"title": {json.dumps(self.title)}, "sections": [\n{sections}\n]}}\n'

    def to_bytes(self, suffix: str) -> bytes:
        """The content of an .html, .xlsx or .json file."""
        require_choice("output", suffix, SUFFIXES)
        if suffix == ".json":
            return self.to_json().encode()
        if suffix == ".xlsx":
            parts = [
                Part(each.title, each.text) if each.results is None
                else each.results.workbook_part(each.title)._replace(text=each.text)
                for each in self.sections
            ]  # fmt: skip
            return workbook(parts, self.title, self.recipe)
        chapters = [section.chapter(plotted=True) for section in self.sections]
        return report.page(self.title or "Report", chapters, recipe=self.recipe).encode()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file, chosen by its ending. An old one gives way only to a whole new one."""
        path = Path(path).expanduser()
        require_writable(path, SUFFIXES, self.inputs, "output")
        write_files({path: self.to_bytes(path.suffix.lower())})

    def text(self, spelling: Spelling = as_flag) -> str:
        included, chapters = report.said_once([each.chapter(False) for each in self.sections])
        parts = [_underlined(self.title, "="), printable(" ".join(included))]
        for heading, text, view, *_ in chapters:
            parts += [_underlined(heading, "-"), *map(printable, report.paragraphs(text))]
            if view:
                view = replace(view, title="" if view.title == heading else view.title)
                parts.append(view.text(spelling))
        return "\n\n".join(filter(None, parts))

    def account(self) -> list[str]:
        """The skipped rows and remarks, each with the sections that it concerns."""
        lines = {
            section.title or f"Section {number}": notes.account(section.results.table, as_key)
            for number, section in enumerate(self.sections, 1)
            if section.results is not None
        }
        return [
            f"{line} ({names})" if names else line
            for names, each in report.shared(lines).items()
            for line in each
        ]

    def __str__(self) -> str:
        return "\n\n".join([self.text(as_key), *map(printable, self.account())])

    __repr__ = __str__


def _underlined(heading: str, mark: str) -> str:
    heading = printable(heading)
    return f"{heading}\n{mark * min(len(heading), 80)}" if heading else ""
