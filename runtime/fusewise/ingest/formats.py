"""The decoder for a source."""

from collections.abc import Sequence

from fusewise.config.inputs import Source
from fusewise.config.names import key
from fusewise.errors import UserError
from fusewise.ingest.decoder import Decoder
from fusewise.ingest.scans import ScanDecoder, Scans
from fusewise.ingest.text import TextDecoder
from fusewise.ingest.witmotion import NAMES, WitMotionDecoder


def make_decoder(source: Source, wanted: Sequence[str]) -> Decoder:
    def text(names: Sequence[str]) -> Decoder:
        return TextDecoder(names, source.columns, source.time)

    if source.format == "witmotion":
        if unknown := [name for name in wanted if key(name) not in NAMES]:
            raise UserError(f"{source.title}: WitMotion has no channel {unknown[0]}; use {', '.join(NAMES)}")
        return WitMotionDecoder(wanted)
    return ScanDecoder(Scans(wanted, source.scan), text) if source.scan else text(wanted)
