"""The raw cells of a tally, read as numbers, labels and dates."""

from dataclasses import replace

import numpy as np
import polars as pl

from coarsefit.arrays import Bools, Floats
from coarsefit.errors import InputError, flag, quoted
from coarsefit.model.groups import Key
from coarsefit.model.rule import fold
from coarsefit.tables import dates, labels
from coarsefit.tables.cells import comparable, factorise
from coarsefit.tables.ledger import Ledger
from coarsefit.tables.numbers import read_numbers, snapped
from coarsefit.tables.scans.scan import Field

_WAS_A_FRACTION = "A spreadsheet turns an entry such as 3/3 into a date, unless its cell is text. "


class Rows(Ledger):
    def is_numeric(self, field: Field) -> bool:
        return self.tally.cells[field.column].dtype.is_numeric()

    def blank(self, field: Field | float) -> Bools:
        if isinstance(field, float):
            return np.zeros_like(self.live)
        if self.is_numeric(field):
            return np.isnan(self._floats(field))
        texts = self.texts(field)
        # R writes NA for a blank, but as a label it may be a region or a gene.
        return texts.where(texts.distinct.is_in([""] if field.is_label else ["", "NA"]))

    def numbers(
        self, field: Field | float, among: Bools | None = None, strict: bool = True
    ) -> Floats:
        """NaN for a blank cell. Text that is no number is refused in live rows, if `strict`."""
        if isinstance(field, float):
            return np.full(len(self.count), field)
        if self.is_numeric(field):
            return self._floats(field)
        texts = self.texts(field)
        among = self.live if among is None else among
        values, ambiguous = self._read_numbers(field)
        self.refuse(
            ambiguous & among,
            field,
            lambda row: (
                f"{quoted(texts.of_row(row))} is ambiguous: its mark could be a decimal mark or "
                "could separate thousands. Name the decimal mark with `--decimal point` or "
                "`--decimal comma`."
            ),
            "decimal",
        )
        self.refuse(
            np.isnan(values) & ~self.blank(field) & among & strict,
            field,
            lambda row: (
                f"{quoted(texts.of_row(row))} is not a number, which "
                f"{flag(field.option)} needs. "
                + _WAS_A_FRACTION * texts.of_row(row).endswith(" 00:00:00")
                + "Correct the cell, or leave the row out with --where."
            ),
        )
        return values

    def _read_numbers(self, field: Field) -> tuple[Floats, Bools]:
        """Files of each style settle their own decimal mark."""
        texts, places = self.texts(field), self.tally.places_of(field.column)
        values = np.empty(len(self.count))
        ambiguous = np.empty_like(self.live)
        for style in {file.style for file in places.files}:
            own = np.array([file.style == style for file in places.files])[places.file]
            used = np.bincount(texts.index[own], minlength=len(texts.distinct)) > 0
            decimal = self.options.get("decimal")
            read = read_numbers(texts.distinct.filter(used), style, decimal, field.is_count)
            place = (np.cumsum(used) - 1)[texts.index[own]]
            values[own] = snapped(read.values)[place]
            ambiguous[own] = read.ambiguous[place]
        return values, ambiguous

    def key(self, field: Field, strict: bool = True) -> Key:
        """Labels for every row. A date that cannot be read is refused if `strict`, else blank."""
        kind = None if field.part else self.scan.types.get(field.column)
        return replace(self._key(field, strict), type=kind)

    def comparable(self, field: Field) -> pl.Series:
        """For each row, a text that is equal wherever the labels are. It needs no order."""
        texts = self.texts(field)
        days = self._days(field)
        same = comparable(texts.distinct, self.keeps_case) if days is None else days.fill_null("")
        return same[texts.index]

    def _days(self, field: Field) -> pl.Series | None:
        """The date label of each distinct text, if the field is one of dates."""
        texts = self.texts(field).distinct
        if field.part:
            return self.date_labels(field, texts)
        return None if self.categories(field) else self._plain_days(field, texts)

    def categories(self, field: Field) -> list[str]:
        """The labels in their order, if a dataframe's column has one of its own."""
        kind = self.scan.types.get(field.column)
        ordered = kind and isinstance(kind.polars, pl.Enum) and not field.part
        return list(kind.polars.categories) if kind and ordered else []

    def _key(self, field: Field, strict: bool) -> Key:
        texts, cells = self.texts(field), self.tally.cells[field.column]
        plain = not field.part and "dates" not in self.options
        if plain and cells.dtype.is_integer() and not cells.has_nulls():
            return Key(texts.distinct.to_list(), texts.index, ordered=True)  # Already in order.
        days = self._days(field)
        if days is None:
            return self._label_key(field)
        self.refuse(
            texts.where(days.is_null() & (texts.distinct != "")) & strict,
            field,
            lambda row: (
                f"{quoted(texts.of_row(row))} is not a date. "
                + (
                    "If it is a spreadsheet's number of a day, add `--dates excel`."
                    if texts.of_row(row)[:5].isdecimal()
                    and len(texts.of_row(row).partition(".")[0]) == 5
                    else "Write it like 2024-03-04, or leave the row out with --where."
                )
            ),
        )
        return labels.label_key(days.fill_null(""), texts.index, self.count, field.part or "day")

    def _label_key(self, field: Field) -> Key:
        texts = self.texts(field)
        key = labels.label_key(
            texts.distinct, texts.index, self.count, "", self.keeps_case, self.categories(field)
        )
        if len(key.labels) < len(texts.distinct):
            spelled = texts.distinct.str.normalize("NFC").str.replace_all(r"\s+", " ")
            rows = pl.DataFrame({"label": key.index, "text": spelled[texts.index]})
            spellings = rows.filter(self.live).group_by("label").agg(pl.col("text").unique().sort())
            merged = spellings.filter(pl.col("text").list.len() > 1).sort("label")["text"]
            if len(merged) and "case" not in self.options:
                sets = [" and ".join(map(quoted, each[:4])) for each in merged.head(3).to_list()]
                more = f"; and so in {len(merged) - 3:,} more cases" if len(merged) > 3 else ""
                self.remarks.append(
                    f"In {quoted(self.name(field))}, these were each taken as one label: "
                    f"{'; '.join(sets)}{more}. Add `--case keep` to keep them apart."
                )
        return key

    def local_times(self, texts: pl.Series) -> pl.Series:
        """A time stays as it was recorded, unless a zone is named."""
        zone = self.options.get("time_zone")
        return dates.in_zone(texts, zone) if zone else texts

    def date_labels(self, field: Field, texts: pl.Series) -> pl.Series:
        name, part = self.name(field), field.part or "day"
        styles = [file.style for file in self.tally.places_of(field.column).files]
        order = self.options.get("dates")
        if order == "excel" and len({style.day_zero for style in styles}) > 1:
            raise InputError(
                f"Some of these files number the days of {quoted(name)} from 1900, and some from "
                "1904. Format that column as dates in each.",
                option="dates",
            )

        def labelled(times: pl.Series) -> pl.Series:
            days, index = factorise(times.str.replace(dates.CLOCK, ""))
            found = dates.date_labels(days.to_list(), part, order, name, styles[0].day_zero)
            return pl.Series(found, dtype=pl.String).gather(index)

        if styles[0].zone_lost and "time_zone" not in self.options:
            west, east = (labelled(dates.in_zone(texts, z)) for z in ("Etc/GMT+12", "Etc/GMT-14"))
            if not west.equals(east) and (dates.clocks(texts) != "00:00:00").any():
                raise InputError(
                    f"This engine does not keep the time zone of {quoted(name)}, and the {part} "
                    "depends on it. Name the zone in which the times were recorded, as in "
                    "`--time-zone UTC`.",
                    option="time_zone",
                    column=name,
                )
        return labelled(self.local_times(texts))

    def _plain_days(self, field: Field, texts: pl.Series) -> pl.Series | None:
        """Labels that are all whole days are spelled one way, to sort and plot by date."""
        filled = texts.filter(texts != "")
        if "dates" not in self.options and not filled.str.contains(labels.LOOKS_LIKE_A_DATE).all():
            return None
        if filled.is_empty() or (dates.clocks(self.local_times(filled)) != "00:00:00").any():
            return None
        if self.options.get("dates") == "excel" and "date" not in fold(self.name(field)):
            return None
        days = self.date_labels(field, texts)
        return days if days.count() == len(filled) else None

    def _floats(self, field: Field) -> Floats:
        cells = self.tally.cells[field.column]
        if cells.dtype == pl.Float32:  # Its decimal is what was meant: 0.1, not 0.100000001.
            cells = cells.cast(pl.String)
        values = cells.cast(pl.Float64).to_numpy()
        return values if cells.dtype.is_integer() else snapped(values)
