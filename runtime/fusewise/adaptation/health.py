"""The health monitor: every sensor's condition, window by window, with no labels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fusewise.adaptation.cusum import Cusum
from fusewise.adaptation.flatline import RESTING, FlatlineDetector, rms
from fusewise.adaptation.mounting import Mountings
from fusewise.adaptation.settings import ADAPTATION
from fusewise.base.samples import Array, Windows
from fusewise.config import units
from fusewise.config.signal import Signal
from fusewise.model.choices import AMBIGUOUS, DEAD, MISSING, OK, REMOUNTED, SILENT, UNLIKE, WRONG_UNIT
from fusewise.model.manifest import Manifest

TURNED = "turned"


class HealthState(NamedTuple):
    conditions: tuple[str, ...]
    faulty: tuple[bool, ...]  # the condition has lasted long enough to be published

    @property
    def degraded(self) -> bool:
        return self.conditions.count(OK) < len(self.conditions)

    @property
    def ambiguous(self) -> bool:
        """Some sensor is suspect, but a new activity could still be the explanation."""
        return any(each in AMBIGUOUS and not faulty for each, faulty in zip(*self, strict=True))

    def with_repairs(self, sensors: Sequence[int]) -> tuple[str, ...]:
        """The conditions once these sensors' signals have been repaired."""
        if not sensors:
            return self.conditions
        return tuple(OK if index in sensors else each for index, each in enumerate(self.conditions))

    def remounted(self, sensors: Sequence[int]) -> "HealthState":
        """A remounting explains these sensors, unless one has a plain fault."""
        explained = [
            index in sensors and each in (OK, *AMBIGUOUS) for index, each in enumerate(self.conditions)
        ]
        return HealthState(
            tuple(
                REMOUNTED if moved else each for moved, each in zip(explained, self.conditions, strict=True)
            ),
            tuple(faulty and not moved for moved, faulty in zip(explained, self.faulty, strict=True)),
        )


class HealthMonitor:
    """Joins a CUSUM for each sensor with the rules for missing samples, flat lines and wrong units."""

    def __init__(self, signal: Signal, manifest: Manifest, hop_s: float, hop_fraction: float) -> None:
        self._hop_fraction = hop_fraction
        self._cusums = [Cusum(baseline.cusum_settings, hop_fraction) for baseline in manifest.baselines]
        self._flatline = FlatlineDetector(signal, manifest.baselines, hop_s)
        self._slices = signal.slices
        self._seen = 0.0
        self._units: dict[int, str] = {}
        self.healthy = HealthState((OK,) * len(self._cusums), (False,) * len(self._cusums))
        self.reconfigure(manifest)

    def reconfigure(self, manifest: Manifest) -> None:
        """Use another bundle's thresholds. The sensors are the same, so each CUSUM keeps its statistic."""
        self._manifest, self._flatline.baselines = manifest, manifest.baselines
        self._certainly_ok = [float(condition == OK) for condition in manifest.conditions]
        for cusum, baseline in zip(self._cusums, manifest.baselines, strict=True):
            cusum.reconfigure(baseline.cusum_settings)

    def follow(
        self, windows: Windows, probabilities: Array, mountings: Sequence[Mountings]
    ) -> Iterator[HealthState]:
        flatlines = self._flatline.classify(windows.values)
        rows = zip(probabilities.tolist(), windows.present.tolist(), flatlines, strict=True)
        for index, (per_sensor, present, flat) in enumerate(rows):
            self._seen += self._hop_fraction
            all_ok, moved = True, mountings[index].provisional
            for sensor in mountings[index].resting if mountings[index].doubtful else ():
                if self._manifest.conditions[probabilities[index, sensor].argmax()] in AMBIGUOUS:
                    per_sensor[sensor] = self._certainly_ok  # a posture that training lacked explains it
            # A lasting suspicion waits to see whether a provisional turn settles.
            waiting = [self._cusums[sensor] for sensor in moved if self._cusums[sensor].lasting]
            for cusum, own, share, verdict in zip(self._cusums, per_sensor, present, flat, strict=True):
                if share < ADAPTATION.min_present:
                    verdict = MISSING if share else SILENT
                elif verdict == RESTING:  # the fault classifier may never have seen it flat
                    own, verdict = self._certainly_ok, None
                if verdict or cusum not in waiting:
                    cusum.step(own, verdict)
                all_ok = all_ok and cusum.condition == OK
            for sensor in mountings[index].resting:
                # Only movement tells a turned sensor from a tilted board, so the count to a fault waits.
                if (cusum := self._cusums[sensor]).condition == TURNED and not cusum.faulty:
                    cusum.age, moved = 0, (*moved, sensor)
            for sensor in moved:
                if (cusum := self._cusums[sensor]).condition in AMBIGUOUS:
                    cusum.faulty = False
            state = self.healthy if all_ok and not self._units else self._state(windows.values[index])
            yield state.remounted(moved) if moved else state

    def clear(self, sensors: Sequence[int]) -> None:
        for sensor in sensors:
            self._cusums[sensor].clear()

    def warnings(self) -> list[str]:
        sensors = self._manifest.sensors
        return [
            f"{sensors[index].name} seems to send {unit}, but the config and the bundle say "
            f"{sensors[index].unit}; make the board send that, or change the unit and train again"
            for index, unit in self._units.items()
        ]

    def _state(self, window: Array) -> HealthState:
        starting = self._seen <= ADAPTATION.unit_check_windows
        for index, cusum in enumerate(self._cusums):
            if cusum.condition == OK or cusum.condition in DEAD:
                self._units.pop(index, None)
            elif starting and (unit := self._other_unit(index, window[self._slices[index]])):
                self._units[index] = unit
        cusums = list(enumerate(self._cusums))
        if sum(cusum.condition == UNLIKE for cusum in self._cusums) > max(1, len(cusums) / 2):
            for cusum in self._cusums:  # more likely a new class than so many faults: delay `faulty`
                cusum.age = 0
        return HealthState(
            tuple(WRONG_UNIT if index in self._units else cusum.condition for index, cusum in cusums),
            tuple(cusum.faulty or index in self._units for index, cusum in cusums),
        )

    def _other_unit(self, index: int, values: Array) -> str | None:
        """If the window's RMS is far outside training's range, the unit that would bring it inside."""
        sensor, (least, most) = self._manifest.sensors[index], self._manifest.baselines[index].size
        size, known = float(rms(values)), sensor.traits.units
        if least / 3 <= size <= most * 3 or units.canonical(sensor.unit) not in known:
            return None
        factors = {
            unit: units.factor(unit, sensor.unit) for unit in known if units.same_quantity(unit, sensor.unit)
        }
        fitting = [unit for unit, factor in factors.items() if least * 0.9 <= size * factor <= most * 1.1]
        return max(fitting, key=factors.__getitem__, default=None)
