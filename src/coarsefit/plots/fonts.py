"""Labels in any script, in an installed font that has them."""

import unicodedata
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from coarsefit.plots.canvas import caption


def use_fonts_for_labels(figure: Figure) -> None:
    """Give each text further fonts to fall back on, or say in the plot that there is none."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    wanted = {c for text in texts for c in text.get_text() if unicodedata.category(c)[0] != "C"}
    missing = _lacking(font_manager.findfont(font_manager.FontProperties()), wanted)
    families = []
    for path, family in _installed() if missing else ():
        if _lacking(path, missing) == missing:
            continue
        # Of two versions of one family, matplotlib may draw with the other.
        still = _lacking(
            font_manager.findfont(font_manager.FontProperties(family=[family])), missing
        )
        if still != missing:
            families.append(family)
        missing = still
        if not missing:
            break
    for text in texts if families else ():
        text.set_fontfamily([*text.get_fontfamily(), *families])
        text.set_fontweight("normal")  # Few such fonts have a bold.
    if missing:
        script = unicodedata.name(min(missing), "unusual").split()[0].title().replace("Cjk", "CJK")
        caption(figure, f"No installed font has the {script} characters of some labels.")


def _lacking(path: str, characters: set[str]) -> set[str]:
    with suppress(OSError, RuntimeError):  # A font may be damaged, or gone.
        font = FT2Font(path)
        return {each for each in characters if not font.get_char_index(ord(each))}
    return characters


@cache
def _installed() -> list[tuple[str, str]]:
    """Plain sans-serif fonts first. matplotlib's own list lacks any installed since it was made."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    fonts = [
        font
        for font in manager.ttflist
        # The Last Resort font has a placeholder for every character.
        if font.style == "normal" and font.weight in (400, "normal") and "Resort" not in font.name
    ]
    fonts.sort(key=lambda font: ("Sans" not in font.name, font.name))
    return [(font.fname, font.name) for font in fonts]
