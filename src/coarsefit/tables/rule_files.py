"""Rules as users spell them: `--rule threshold:3`, or a TOML file."""

import io
import os
import tomllib
from typing import Unpack

from coarsefit import limits
from coarsefit.errors import InputError, listed, quoted, suggestion
from coarsefit.model.numbers import whole
from coarsefit.model.rule import Rule
from coarsefit.model.rules import Alarm, Bins, Count, Table, Threshold
from coarsefit.tables.options import RuleOptions

RuleFile = str | os.PathLike[str] | io.BytesIO

FORMAT = 1
_KEYS = ("format", "size", "reports")


def choose_rule(**options: Unpack[RuleOptions]) -> Rule:
    """The rule that `--rule`, `--sensitivity` and `--specificity` describe together."""
    rule = options.get("rule")
    rule = Alarm() if rule is None else to_rule(rule)
    sensitivity = options.get("sensitivity")
    specificity = options.get("specificity")
    if sensitivity is None and specificity is None:
        return rule
    if not isinstance(rule, Threshold):
        raise InputError(
            f"--sensitivity and --specificity go with the rules alarm and threshold, not {rule}. "
            "Other test errors go in a rule file.",
            option="sensitivity",
        )
    sensitivity = rule.sensitivity if sensitivity is None else sensitivity
    specificity = rule.specificity if specificity is None else specificity
    if rule.hits == 1:
        return Alarm(sensitivity=sensitivity, specificity=specificity)
    return Threshold(rule.hits, sensitivity=sensitivity, specificity=specificity)


def to_rule(rule: Rule | RuleFile) -> Rule:
    """A rule from itself, its name or its file."""
    if isinstance(rule, Rule):
        return rule
    is_file = isinstance(rule, io.BytesIO) or is_rule_file(rule)
    return load_rule(rule) if is_file else named_rule(str(rule))


def is_rule_file(rule: object) -> bool:
    return str(rule).lower().endswith(".toml")


def named_rule(text: str) -> Rule:
    """A rule from its name. This never opens a file."""
    kind, colon, detail = (part.strip() for part in text.lower().partition(":"))
    if kind == "alarm" and not colon:
        return Alarm()
    if kind == "count":
        return Count(
            whole(detail, "A count's limit", 1, limits.RULE_REPORTS, "rule") if colon else None
        )
    if kind == "threshold" and colon:
        hits = whole(detail, "A threshold", 1, limits.RULE_COUNT, "rule")
        return Alarm() if hits == 1 else Threshold(hits)
    if kind == "bins" and colon:
        return Bins(detail)
    raise InputError(
        f"{quoted(text)} is not a rule. Write alarm, count, count:250, threshold:3 or "
        "bins:0,1-3,4+, or name a .toml file.",
        option="rule",
    )


def load_rule(path: RuleFile) -> Table:
    """The table of P(report | count) in a rule file."""
    try:
        if isinstance(path, io.BytesIO):
            content = path.getvalue()
        else:
            with open(path, "rb") as opened:
                content = opened.read(limits.RULE_FILE_BYTES + 1)
        if len(content) > limits.RULE_FILE_BYTES:
            raise InputError(f"it is past the limit of {limits.RULE_FILE_BYTES:,} bytes.")
        return _table(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        cause = f"{error.strerror}."
    except UnicodeError:
        cause = "it is not UTF-8 text. Save it as UTF-8."
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        cause = f"it is not valid TOML. {error}."
    except InputError as error:
        cause = error.message
    name = getattr(path, "upload_name", path)
    raise InputError(f"The rule file {quoted(name, 200)} cannot be used: {cause}", option="rule")


def _table(content: dict[str, object]) -> Table:
    version = content.get("format", FORMAT)
    if type(version) is not int or version != FORMAT:
        raise InputError(f"it has format {version!r}, and this coarsefit reads format {FORMAT}.")
    for key in content:
        if key not in _KEYS:
            raise InputError(
                f"{quoted(key)} is not a key.{suggestion(key, _KEYS)} The keys are {listed(_KEYS)}."
            )
    reports, size = content.get("reports"), content.get("size")
    if not isinstance(reports, dict):
        raise InputError("it needs a [reports] section, with a list of probabilities for each.")
    return Table(reports, None if size is None else whole(size, "size", 1, limits.POOL_SIZE))
