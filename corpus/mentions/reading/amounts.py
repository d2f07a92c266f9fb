"""A metric amount in a name, in the other units that it may be written in."""

import re
from decimal import Decimal

# For each kind of quantity, its units and their powers of ten.
_UNITS = (
    {"kg": 3, "g": 0, "mg": -3, "mcg": -6, "µg": -6, "ug": -6, "ng": -9},
    {"hl": 2, "l": 0, "dl": -1, "cl": -2, "ml": -3, "µl": -6, "ul": -6},
    {"km": 3, "m": 0, "cm": -2, "mm": -3, "µm": -6, "um": -6, "nm": -9},
    {"kw": 3, "w": 0},
    {"ghz": 9, "mhz": 6, "khz": 3, "hz": 0},
    {"tb": 12, "gb": 9, "mb": 6},
)
_KINDS = {unit: kind for kind in _UNITS for unit in kind}
# Python and Arrow both read it.
AMOUNT = rf"(?i)\b(\d+(?:[.,]\d+)?) ?({'|'.join(_KINDS)}|μ[glm])\b"
_AMOUNT = re.compile(rf"(?<![.,]){AMOUNT.removeprefix('(?i)')}", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_MOST_AMOUNTS, _MOST_DIGITS = 2, 5


def in_other_units(name: str) -> list[str]:
    """For "Metformin 1 g": "Metformin 1000 mg" and so on, in any unit that needs few digits."""
    forms = [name]
    for amount in reversed([*_AMOUNT.finditer(name)][:_MOST_AMOUNTS]):
        start, end = amount.span()
        forms += [
            f"{f[:start]}{other}{f[end:]}" for f in forms for other in _equals(*amount.groups())
        ]
    return forms[1:]


def _equals(number: str, unit: str) -> list[str]:
    unit = unit.lower().replace("μ", "µ")
    number = number.replace(",", "" if _THOUSANDS.fullmatch(number) else ".")
    kind = _KINDS.get(unit, {})
    values = {other: Decimal(number).scaleb(kind[unit] - power) for other, power in kind.items()}
    texts = {other: f"{value.normalize():f}" for other, value in values.items()}
    return [f"{text} {other}" for other, text in texts.items() if len(text) <= _MOST_DIGITS]
