"""The decoder for a source."""

from collections.abc import Sequence

from fusewise.config.inputs import Source
from fusewise.errors import UserError
from fusewise.ingest.columns import Column
from fusewise.ingest.decoder import Decoder
from fusewise.ingest.scans import ScanDecoder
from fusewise.ingest.text import TextDecoder
from fusewise.ingest.witmotion import WitMotionDecoder


def text_decoder(source: Source, wanted: Sequence[Column]) -> TextDecoder:
    return ScanDecoder(wanted, source) if source.scan else TextDecoder(wanted, source)


def make_decoder(source: Source, wanted: Sequence[Column]) -> Decoder:
    try:
        return WitMotionDecoder(wanted) if source.format == "witmotion" else text_decoder(source, wanted)
    except ValueError as error:
        raise UserError(f"{source.title}: {error}") from error
