"""The tuned numbers of adaptation. Training imports them too, so that it simulates the same device."""

from msgspec import Struct


class Adaptation(Struct, frozen=True):
    # The CUSUM of each sensor. Its statistic is in log odds of "not healthy".
    probability_clip: float = 0.015  # keeps a window's probability so far from 0 and 1
    alarm_threshold: float = 3.0  # the statistic at which a sensor becomes suspect
    cusum_limit: float = 9.0  # caps the statistic, and so the time that recovery takes
    recovery_allowance: float = 0.5  # the drift term while a sensor is suspect; gives recovery hysteresis
    diagnosis_decay: float = 0.7  # per window, of the running sum of each condition's probability
    rediagnosis_ratio: float = 2.0  # how much likelier another condition must be to replace the present one
    dead_hold: float = 1.5  # windows for which a dead sensor stays out after it is back

    # Faults that rules find.
    min_present: float = 0.8  # the share of a window's samples below which a sensor is `missing`
    unit_check_windows: int = 50  # from the start, in which a wrong RMS is put down to a wrong unit
    min_flat_samples: int = 16  # the fewest that are examined for a flat line
    near_flat_steps: int = 3  # a range of so many quantisation steps is as good as flat

    # Mounting. Misfits, and the gains of one turn over another, are in nats for each window.
    min_gain: float = 12.0  # for a new turn to be tried
    confirmed_factor: float = 1.5  # times that, once the present turn has explained some windows
    well_confirmed: float = 8.0  # such windows, after which an odd still posture is not turned at all
    mounting_allowance: float = 4.0  # the drift term of a provisional turn's CUSUM
    mounting_cusum_limit: float = 24.0
    settling_gain: float = 100.0  # summed over windows, for a provisional turn to settle
    settling_windows: float = 8.0  # and the least time that that takes
    same_mounting_degrees: float = 22.0  # training's augmentation covers smaller rotations
    square_degrees: float = 10.0  # from a turn of the cube, within which that is taken
    turn_cost: float = 3.0  # of half a turn, against one window
    mirror_cost: float = 6.0  # likewise
    kept_per_class: int = 3  # windows that a turn is refitted to
    most_kept: int = 32
    longest_refit_gap: float = 256.0  # windows
    longest_search_gap: float = 4.0  # windows

    # Repair of an offset or a gain.
    repair_gap: float = 0.5  # window lengths between two fits, at least
    offset_fits: int = 9  # that an offset is the median of
    gain_change_cost: float = 40.0  # in nats; how much better another gain must be, summed over windows
    repair_patience: float = 3.0  # windows in a row that it may fail to explain
    max_repaired_values: int = 30_000  # in a window; the search would stall a device with more

    # Drift.
    drift_memory: float = 100.0  # the time constant of both moving averages, in window lengths
    drift_loss: float = 0.22  # the share of the members' usual agreement that is lost at the alarm
    drift_distance: float = 1.0  # the mean standardised distance at the alarm
    drift_distance_clip: float = 2.0  # so that it takes 69 window lengths at least, however strange they are
    drift_ends_below: float = 0.5  # in the score
    majority: float = 0.5  # agreement that is always enough while there is no drift

    # Novel windows that are answered all the same.
    vouching_agreement: float = 0.75  # the share of their usual agreement that members must show
    unfamiliar_ratio: float = 1.0  # novel windows over the others, from which conditions count as changed
    passing_share: float = 0.35  # of recent windows that may be novel, for that to be a passing thing
    passing_memory: float = 3.0  # the time constant of that share, in window lengths
    steady_windows: float = 20.0  # for which a class must have been familiar, to be still going on
    familiar_memory: float = 100.0  # the time constant of those counts, in window lengths
    longest_unfamiliar_run: float = 4.0  # windows of one run that count

    # Swapping.
    signature_windows: int = 4  # that one signature summarises
    signature_period: int = 8  # windows between signatures, while no condition changes
    healthy_margin_factor: float = 4.0  # times the swap margin, while all sensors are healthy

    # The state.
    longest_dwell: float = 30  # windows that a class is taken to last, at most
    assumed_dwell_s: float = 300  # how long, where the recordings do not tell,
    least_assumed_dwell: float = 5  # or so many windows, if that is longer
    evidence_floor: float = 0.003  # added to every probability, so that no window is proof
    evidence_windows: float = 0.5  # the windows of this much of a window's length and a hop count as one,
    evidence_dwells: float = 0.05  # or those of this share of the time that a class lasts, if that is less
    present_weight: float = 8.0  # multiplies the evidence of members that name the class at a window's end
    mean_windows: float = 4  # over which the leading class's probability is averaged, at most
    stale_holds: int = 3  # a state that no window has supported for so many holds becomes `unknown`


ADAPTATION = Adaptation()
