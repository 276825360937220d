"""What every section of the config shares."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[float, Meta(gt=0, lt=1e9)]
Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_][A-Za-z0-9_-]{0,63}\Z")]  # safe in topics, ids and paths


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass
