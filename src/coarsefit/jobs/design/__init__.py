"""`design`: five questions to ask before a study."""

from typing import Any

from coarsefit.errors import require_choice
from coarsefit.jobs.design import detect, evaluate, power, precision, size
from coarsefit.jobs.design.answers import Designs

__all__ = ["QUESTIONS", "Designs", "design"]

QUESTIONS = ("evaluate", "size", "precision", "power", "detect")


class _Design:
    """Plan a study before collecting it.

    Ask as `cf.design.size(rate=0.01, pools=10)`, or as `cf.design("size", ...)`.
    """

    questions = QUESTIONS

    evaluate = staticmethod(evaluate.evaluate)
    size = staticmethod(size.size)
    precision = staticmethod(precision.precision)
    power = staticmethod(power.power)
    detect = staticmethod(detect.detect)

    def __call__(self, question: str, /, **options: Any) -> Designs:
        require_choice("question", question, QUESTIONS)
        answer: Designs = getattr(self, question)(**options)
        return answer


design = _Design()
