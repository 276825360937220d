"""The decoder for a source."""

from collections.abc import Sequence

from fusewise.config.inputs import Source
from fusewise.decoding.decoder import Decoder
from fusewise.decoding.scans import ScanDecoder, Scans
from fusewise.decoding.text import TextDecoder
from fusewise.decoding.witmotion import NAMES, WitMotionDecoder
from fusewise.errors import UserError
from fusewise.names import key


def make_decoder(source: Source, wanted: Sequence[str]) -> Decoder:
    def text(names: Sequence[str]) -> Decoder:
        return TextDecoder(names, source.columns, source.time)

    if source.format == "witmotion":
        if unknown := [name for name in wanted if key(name) not in NAMES]:
            raise UserError(f"{source.title}: WitMotion has no channel {unknown[0]}; use {', '.join(NAMES)}")
        return WitMotionDecoder(wanted)
    return ScanDecoder(Scans(wanted, source.scan), text) if source.scan else text(wanted)
