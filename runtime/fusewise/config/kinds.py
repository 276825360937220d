"""The kinds of sensor. Everything else asks for a trait, so a new kind is one more row here."""

from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    motion: bool = False  # it senses how the device moves; with three channels it is a vector
    gravity: bool = False  # at rest it points up
    angular: bool = False  # at rest it reads zero
    baseline: bool = False  # readings matter against a resting level, which creeps
    tabular: bool = False  # its values are features already, so a row can be a window
    units: tuple[str, ...] = ()  # those that boards usually send; `full_scale` and `movement` use the first
    full_scale: float | None = None  # past this, a reading is a damaged number
    movement: float | None = None  # the change in 0.1 s that a gesture exceeds and a resting hand does not
    spellings: tuple[str, ...] = ()  # words that mark a column as this kind's, as `acc` does in `acc_x`
    # For starter configs:
    heading: str = "(?!)"  # matches its columns' names, in lower case and without punctuation or axis
    short: str | None = None  # the sensor's name in the config
    rate_hz: float = 50  # where the data do not say
    window_s: float = 2
    warmup_s: float = 0

    @property
    def multiplicative(self) -> bool:
        """Ageing and concentration mostly scale its readings, as in an array of gas sensors."""
        return self.baseline or self.tabular


ACCELEROMETER = Kind(
    "accelerometer", motion=True, gravity=True, units=("g", "m/s2", "mg"), full_scale=50, movement=0.15,
    spellings=("a", "ac", "acc", "accel", "acceleration", "accelerometer"),
    heading=r"acc|gravity|gforce|^(a|ac|gf)\d?$", short="acc",
)  # fmt: skip
GYROSCOPE = Kind(
    "gyroscope", motion=True, angular=True, units=("deg/s", "rad/s", "mdps"), full_scale=4500, movement=30,
    spellings=("g", "gy", "gyr", "gyro", "gyroscope", "rotation"),
    heading=r"gyr|rotation|anglvel|angular|^(g|gy|w)\d?$", short="gyro",
)  # fmt: skip
MAGNETOMETER = Kind(
    "magnetometer",
    motion=True,
    units=("uT",),
    full_scale=5000,
    spellings=("m", "mag", "magnetometer"),
    heading=r"mag|compass|^[bmh]\d?$",
    short="mag",
)
GAS = Kind(
    "gas", baseline=True, units=("ohm", "ppm"), rate_hz=1, window_s=60, warmup_s=180,
    heading=r"^(mq|tgs|mics|gm)\d|gas|voc|resistance|alcohol|ethanol|benzene|smoke|toluen|aceton|methane|ammonia"
    r"|^e?(co2?|no2|nh[34]|h2s?|ch4|c3h8|c4h10|o3|so2|c2h5oh|hcho|lpg)(ppm)?$",
)  # fmt: skip
GENERIC = Kind("generic")
FEATURES = Kind("features", tabular=True)

KINDS = {kind.name: kind for kind in (ACCELEROMETER, GYROSCOPE, MAGNETOMETER, GAS, GENERIC, FEATURES)}
