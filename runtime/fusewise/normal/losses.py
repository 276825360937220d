"""Lost samples. Filling their gaps changes a spectrum, which would pass for a change in the machine."""

import numpy as np

from fusewise.base.samples import Array, Windows
from fusewise.config import Config
from fusewise.model.manifest import NormalRecord
from fusewise.normal.impossible import vibrating

LEAST_PRESENT = 0.97  # of a vibrating sensor's samples
PATIENCE = 5.0  # window lengths in a row, after which such a sensor is `missing`


class Losses:
    def __init__(self, config: Config, record: NormalRecord) -> None:
        owners = config.signal.owners[vibrating(record)]
        self._vibrating = np.isin(np.arange(len(config.sensors)), owners)
        self._share, self._lasted = config.hop_fraction, np.zeros(len(config.sensors))

    def follow(self, windows: Windows) -> tuple[Windows, Array]:
        """The windows as the health monitor is to see them, and which sensors must not be read in each."""
        lossy, present = self._vibrating & (windows.present < LEAST_PRESENT), windows.present.copy()
        for own, row in zip(lossy, present, strict=True):
            self._lasted = (self._lasted + self._share) * own
            row[self._lasted >= PATIENCE] *= 0.5  # far too few for the monitor
        return windows._replace(present=present), lossy
