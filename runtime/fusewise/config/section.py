"""What every section of the config shares."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0, lt=1e9)]


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass
