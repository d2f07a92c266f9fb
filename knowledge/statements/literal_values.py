"""Numbers, dates and codes in the form in which facts hold them."""

from decimal import Decimal, InvalidOperation

import numpy as np
import xxhash

from tablelink.knowledge.knowledge_records import AS_CODE, AS_DATE


def as_dates(numbers: np.ndarray) -> np.ndarray:
    """YYYYMMDD, also of a bare year."""
    return np.where(numbers > 9999, numbers, numbers * 10_000).clip(0, 1e9).astype(np.int64)


def code_key(code: str) -> str:
    return "".join(filter(str.isalnum, code)).casefold()


def code_number(code: str) -> int:
    return xxhash.xxh3_64_intdigest(code_key(code).encode()) >> 1


def same_value(datatype: str, one: str, other: str) -> bool:
    """Whether two values are the same, but for how exactly they are given."""
    if datatype == AS_DATE:
        return one.startswith(other) or other.startswith(one)
    if datatype == AS_CODE:
        return code_key(one) == code_key(other)
    try:
        first, second = Decimal(one), Decimal(other)
        step = Decimal(10) ** max(int(number.as_tuple().exponent) for number in (first, second))
        return 2 * abs(first - second) <= min(step, max(abs(first), abs(second)) / 10)
    except (InvalidOperation, ValueError):
        return False
