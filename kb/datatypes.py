"""What a KB can declare of a property."""

from collections import defaultdict
from enum import StrEnum

import pyarrow as pa

from tablelink.common.errors import KbError

# Ends the property of a statement that one of a higher rank overrides, such as a former country.
# Rows may agree with it, but it is not the property's current value.
OUTRANKED = ".outranked"


class Datatype(StrEnum):
    NUMBER = "number"
    # A day, a month or a year.
    DATE = "date"
    YEAR = "year"
    # A string that is the same in every language, such as a postal code.
    CODE = "code"
    # Words in some language, or a URL.
    TEXT = "text"


def declared_datatypes(rows: pa.Table) -> dict[str, Datatype]:
    """From the table `property_datatypes`. A property whose rows disagree has none."""
    given = defaultdict(set)
    for property, name in zip(*rows.to_pydict().values(), strict=True):
        try:
            given[property].add(Datatype(name.strip().lower()))
        except ValueError:
            raise KbError(
                f"property_datatypes gives {property} the datatype {name!r}; "
                f"choose from {', '.join(Datatype)}"
            ) from None
    for own in given.values():
        own -= {Datatype.YEAR} if Datatype.DATE in own else set()
    return {property: own.pop() for property, own in given.items() if len(own) == 1}
