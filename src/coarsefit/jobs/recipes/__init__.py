"""Recipes: several commands on named tables, saved as data, that make one document."""

import glob
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from coarsefit import limits
from coarsefit.errors import InputError, quoted
from coarsefit.jobs.recipes.document import Document, DocumentSection
from coarsefit.jobs.recipes.reading import (
    Recipe,
    Resolver,
    Step,
    blaming,
    find_job,
    read_recipe,
)
from coarsefit.options import checked, declared
from coarsefit.tables.recipe_text import write_recipe
from coarsefit.tables.scans.once import reading_once

__all__ = [
    "Document",
    "Recipe",
    "Step",
    "load_recipe",
    "read_recipe",
    "recipe_text",
    "run",
    "run_recipe",
]


def run(recipe: str | os.PathLike[str]) -> Document:
    """Make one document from the commands in a recipe.

    `recipe` is the path of a .toml file. The paths within it are relative to its folder.
    """
    return run_recipe(load_recipe(recipe))


def load_recipe(path: str | os.PathLike[str]) -> Recipe:
    path = Path(path).expanduser()
    name = quoted(path, 200)
    try:
        with path.open("rb") as file:
            content = file.read(limits.RECIPE_BYTES + 1)
        if len(content) > limits.RECIPE_BYTES:
            raise InputError(f"{name} is past a recipe's limit of {limits.RECIPE_BYTES:,} bytes.")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.", option="file") from None
    except UnicodeError:
        raise InputError(
            f"{name} is not UTF-8 text. A recipe is a .toml file, saved as UTF-8.", option="file"
        ) from None
    resolve: Resolver = partial(_beside, os.path.dirname(path))
    recipe = read_recipe(text, resolve)
    return replace(recipe, name=path.name, inputs=(str(path), *recipe.inputs))


def _beside(folder: str, path: str) -> list[str]:
    """The folder's own name is never a pattern, and a file named - is not standard input."""
    literal = os.path.join(folder or ("." if path == "-" else ""), os.path.expanduser(path))
    is_pattern = glob.has_magic(path) and not os.path.lexists(literal)
    return [os.path.join(glob.escape(folder), os.path.expanduser(path)) if is_pattern else literal]


def run_recipe(recipe: Recipe) -> Document:
    sections = []
    with reading_once():
        for step in recipe.steps:
            with blaming(step.place, step.homes):
                result = _run_step(step)
            sections.append(DocumentSection(step.title, step.text, result, step.table, step.plot))
    return Document(recipe.title, tuple(sections), recipe.name, recipe.files())


def _run_step(step: Step) -> Any:
    if not step.command:
        return None
    data = [] if step.data is None else [step.data]
    result = find_job(step.command)(*data, **step.options)
    for part in result.as_table().table.parts.values():
        part()  # So that any error names its section.
    return result


def recipe_text(command: str, files: Sequence[str], options: Mapping[str, Any]) -> str:
    """A recipe with one section, which runs a command on these files with these keywords."""
    declarations = declared(find_job(command))
    command = command.replace("_", "-")
    return write_recipe(command, files, checked(options, declarations), declarations)
