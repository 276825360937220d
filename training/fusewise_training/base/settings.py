"""The tuned numbers of training, in one frozen object.

Numbers that define a named method, such as the papers' forests or an injected fault, stay beside its code.
What the device also needs is in `fusewise.adaptation.settings`.
"""

from msgspec import Struct

from fusewise.model.manifest import CusumSettings


class WindowSettings(Struct, frozen=True):
    """How many windows are cut, and how they are split."""

    folds: int = 5  # of cross-validation, at most
    min_per_class: int = 5  # not overlapping
    target_count: int = 4000  # fewer are cut again with overlap
    max_overlap: int = 6  # windows that cover one sample
    max_values: int = 2**26  # in all windows together; overlap is not added beyond this
    max_count: int = 16_000  # more are thinned
    thinning_run: int = 16  # consecutive windows that thinning keeps together
    min_changes: int = 5  # changes of class within files that are needed to estimate the dwell time
    min_labelled_share: float = 0.25  # of a window that begins in unlabelled rows
    min_spanning_share: float = 0.03  # if so many windows end in another class, `state` gets its own model


class BoardSettings(Struct, frozen=True):
    """Pairing a gyroscope with an accelerometer, by how well it predicts the rotation of gravity."""

    block_s: float = 0.5  # averaging over so long leaves mostly gravity in an accelerometer
    min_blocks: int = 4  # in a window
    min_agreement: float = 0.3  # the correlation that shows a shared board; another limb seldom reaches it
    min_contrary_agreement: float = 0.45  # the same, where sources or names say otherwise
    min_lead: float = 0.1  # over the agreement with any other accelerometer


class FeatureSettings(Struct, frozen=True):
    kernels: int = 24  # random filters at each time scale, for one sensor
    total_kernels: int = 72  # the same for the whole device
    max_segment: int = 256  # samples in one segment of a spectrum
    total_segment: int = 1024  # the same for the whole device
    taps: int = 9  # of each filter
    max_scales: int = 5  # dilations of each filter bank
    mixing: float = 0.3  # the chance that a filter also reads each of the other axes
    min_filtered_samples: int = 16  # shorter windows get no filters
    noise_floor: float = 2e-3  # in a channel's usual standard deviations; anything finer is quantisation
    min_array_size: int = 3  # like sensors that make an array, whose members are compared with each other
    rank_resolution: float = 1e-3  # the relative difference at which two sensors' ranks part
    tabular_knee: float = 0.1  # where log compression turns linear, so that it does not amplify noise
    # The same for a gas channel's mean, maximum, minimum, deviation and slope, and its 8 published features.
    gas_knees: tuple[float, ...] = (
        0.01,
        0.01,
        0.01,
        0.01,
        1e-3,
        0.01,
        0.1,
        1e-4,
        1e-3,
        3e-3,
        1e-4,
        1e-3,
        3e-3,
    )


class MemberSettings(Struct, frozen=True):
    """The default members, which are shrinkage LDA and extra trees."""

    shrinkage: float = 0.002  # added to the diagonal of the standardised covariance
    filter_bank_shrinkage: float = 0.03  # the same for filter banks, whose features are many and noisy
    logit_scale: float = 0.2  # correlated features make LDA overconfident; a fuser fits the exact scale
    z_limit: float = 8.0  # clips standardised features, so that one outlier cannot outweigh the rest
    trees: int = 30  # in a member of extra trees
    leaves: int = 256  # of each tree
    witness_share: float = 0.1  # in `blend`, the weight of a member on one sensor, against one on all
    pair_share: float = 0.5  # the same for a member on a pair of blocks
    tree_smoothing: float = 0.05  # the share of a forest's probability that is spread evenly
    max_blocks: int = 4  # into which sensors are divided; each block and pair of blocks gets a member
    max_single_sensors: int = 4  # with more, `blend` has members for pairs of blocks, not for each sensor
    max_specialist_sensors: int = 4  # with more, a faulty sensor is dropped and has no fault specialists
    rank_shrinkage: float = 0.03  # for an array's ranks, many of which never vary within a class
    array_trees: int = 20  # in each of an array's forests
    array_leaves: int = 300  # of each of those trees, at most
    array_tree_smoothing: float = 0.01  # the share of a forest's probability that is spread over all classes


class PoolingSettings(Struct, frozen=True):
    """The default fusers, which are weighted geometric means."""

    floor: float = 1e-9  # added to every probability, so that no member has a veto
    robust_floor: float = 0.01  # the same where drift may make some members confidently wrong
    max_rows: int = 3000  # to fit one exponent on
    max_specialist_ratio: float = 1.5  # caps a specialist's exponent, relative to its exponent alone
    ridge: float = 0.02  # pulls the exponents towards their mean, which generalises better


class HealthSettings(Struct, frozen=True):
    """Each sensor's fault classifier and Mahalanobis models."""

    trees: int = 24  # for one sensor
    total_trees: int = 384  # for the whole device
    total_leaves: int = 1000  # summed over one tree of each sensor
    healthy_rows: int = 1500  # of each healthy version, for the forest
    faulty_rows: int = 500  # of each fault, for the forest
    mahalanobis_rows: int = 3000  # of each version, for a Mahalanobis model
    max_dimensions: int = 64  # of a Mahalanobis model; PCA reduces more
    ridge: float = 0.004  # added to the diagonal of its standardised covariances
    class_ridge: float = 0.1  # the same for the distance from a class, except in an array
    witness_margin: float = 0.5  # log distance past the 97th percentile at which a sensor vouches for nothing
    gravity_tolerance: float = 0.15  # how far the log of an accelerometer's mean may be outside training's
    impossible_factor: float = 3.0  # the factor by which any other level or deviation may exceed training's
    resolution: float = 0.03  # the smallest change that matters in a diagnostic feature: a share or a log
    outlier_margin: float = 0.9  # log distance past the 99th percentile at which a window is an outlier
    healthy_peers: float = 0.8  # the share of an array that must look healthy for a fault to count in full


class MountingSettings(Struct, frozen=True):
    """The model of each board's orientation. Misfits are in nats."""

    ridge: float = 0.005  # added to the diagonal of each covariance
    freedom: float = 20.0  # the degrees of freedom of Student's t
    # The quantiles of held-out misfits past which a window is odd, and unexplained; their least and most.
    quantiles: tuple[float, float] = (0.8, 0.97)
    bounds: tuple[tuple[float, float], tuple[float, float]] = ((6, 16), (12, 30))
    # The misfit of a quarter turn about gravity, if a class has a direction. A still posture must show more,
    # since people sway in much the same way in one that training lacked.
    min_direction: tuple[float, float] = (6.0, 15.0)
    still: float = 0.2  # a class that moves less, in the accelerometer's standard deviations


class AlarmSettings(Struct, frozen=True):
    """Tuning each sensor's CUSUM and flat-line limit against false alarms."""

    # Where tuning starts: for a plain condition, and for one that a new activity can resemble.
    start: tuple[CusumSettings, CusumSettings] = (CusumSettings(0.5, 4), CusumSettings(0.0, 10))
    # The same where the split is by file or time, which shows too few false alarms.
    cautious_start: tuple[CusumSettings, CusumSettings] = (CusumSettings(1.5, 4), CusumSettings(2.5, 20))
    limit: CusumSettings = CusumSettings(2.0, 20)  # tuning raises nothing past this
    windows_per_false_alarm: int = 500  # the target, for the whole device
    min_gas_flat_s: float = 300.0  # a sensor with a baseline may always be flat for so long
    often_flat: float = 0.2  # a signal that is flat in this share of windows, like a switch, has no limit


class ConfidenceSettings(Struct, frozen=True):
    """Temperature scaling and the novelty threshold."""

    false_novel_rate: float = 0.04  # the share of held-out windows of known classes that may be `novel`
    min_novel_threshold: float = 3.0  # however alike the held-out windows were
    optimistic_factor: float = 1.6  # raises the thresholds where the split is by file or time
    strange_distance: float = 2.25  # the log distance past the usual that no other wearer or mount explains
    strange_array_distance: float = 4.0  # the same for an array, which drifts much further
    min_relative_spread: float = 0.15  # of a member's disagreement, which seems steady where it saturates
    min_samples: int = 10  # windows of a class, or episodes of a treatment, for a fit of its own


class SelectionSettings(Struct, frozen=True):
    """Which architectures go into the bundle, and whether the bundle beats chance."""

    # The daemon has 100 MB for two sensors, and 150 for more. Trees may have what the rest leaves of it.
    max_tree_nodes: tuple[int, int] = (70_000, 300_000)  # about 80 bytes each
    reserved_nodes: int = 400  # what linear members and the health graph take, for each class and sensor
    min_gain: float = 0.005  # in accuracy, to displace the default architecture
    min_optimistic_gain: float = 0.05  # the same for a split by file or time, which rewards overfitting
    max_advice_gain: float = 0.025  # the most that an advised architecture is expected to add
    max_advice_distance: float = 0.4  # mean Canberra distance past which signatures are unlike
    chance_errors: float = 2.5  # standard errors by which a model must beat chance
    chance_lead: tuple[float, float] = (0.05, 0.6)  # bounds on that, from chance (0) to perfect (1)


class RecommenderSettings(Struct, frozen=True):
    """The device's recommender, and the simulated episodes that it learns from."""

    length: int = 8  # windows in an episode
    episode_windows: int = 24_000  # in all episodes together, at most
    episode_values: int = 2**25  # likewise
    reuse: int = 20  # the most episodes that a window is in, each with other trouble
    shares: tuple[float, ...] = (0.22, 0.04, 0.14, 0.6)  # of episodes: healthy, remounted, drifted, faulty
    multiple_share: float = 0.2  # of faulty episodes, in which several sensors may be faulty
    composed_share: float = 0.2  # of faulty sensors, which have two faults
    max_deficit: float = 0.15  # in held-out accuracy against the default, of an option for healthy sensors
    gain_margin: float = 0.04  # the lead that a swap needs, in accuracy
    paper_margin: float = 0.3  # the same for `--recommender paper`, in the probability of winning
    paper_search_rows: int = 500  # episodes that its SFFS sees
    paper_leaves: int = 128  # of each of its trees, to fit the device's memory


class EmbeddingSettings(Struct, frozen=True):
    """The space in which a device compares windows with its lessons."""

    axes: int = 64  # of most variance within a class, which are shrunk
    shrinkage: float = 0.75  # added to their variances, in units of the mean variance
    variance_floor: float = 0.05  # the share of a feature's overall variance that is added to its own
    z_limit: float = 8.0
    max_rows: int = 3000  # that the axes are found from
    max_prototypes: int = 128
    prototypes_per_class: tuple[int, int] = (2, 8)  # at least, and at most


class NormalSettings(Struct, frozen=True):
    """`train --normal`."""

    min_windows: int = 6  # not overlapping, in all recordings together
    target_windows: int = 400  # under so many, windows overlap
    most_windows: int = 10_000  # and up to so many, they overlap as they do on the device
    max_overlap: int = 10
    min_spectrum_hz: float = 10.0  # slower signals, and shorter windows, get no spectrum
    min_spectrum_samples: int = 32
    segment: int = 128  # samples of a spectrum, at most
    decimation: int = 8  # a long window's lowest eighth of frequencies gets a spectrum of its own
    # The least standard deviations. A change of a few of these alarms, however steady training was.
    log_floors: tuple[float, float] = (0.05, 0.3)  # of the logarithms of vibrating channels, and of slow ones
    level_floor: float = 0.05  # in a channel's deviations
    vector_floor: float = 0.02  # in a vector's size
    gas_floor: float = 0.03  # in a gas sensor's level
    rise_floor: float = 0.005  # likewise, for its rise over the baseline
    share_floor: float = 0.03  # of the logarithm of its ratio to the rest of an array
    min_array: int = 4  # like sensors that make an array
    smoothing_s: float = 10.0  # the control chart's time constant, counting half a window towards it
    coarse_run: int = 3  # equal readings in a row, which show a coarse sensor
    flat_runs: float = 10.0  # times its longest such run, for which it may be flat
    gravity_tolerance: float = 1.3  # the factor past which gravity's size shows a broken accelerometer
    fault_windows: float = 3.0  # that such a fault must last before `sensor_fault`


class Settings(Struct, frozen=True):
    windows: WindowSettings = WindowSettings()
    boards: BoardSettings = BoardSettings()
    features: FeatureSettings = FeatureSettings()
    members: MemberSettings = MemberSettings()
    pooling: PoolingSettings = PoolingSettings()
    health: HealthSettings = HealthSettings()
    mounting: MountingSettings = MountingSettings()
    alarms: AlarmSettings = AlarmSettings()
    confidence: ConfidenceSettings = ConfidenceSettings()
    selection: SelectionSettings = SelectionSettings()
    recommender: RecommenderSettings = RecommenderSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    normal: NormalSettings = NormalSettings()


SETTINGS = Settings()
