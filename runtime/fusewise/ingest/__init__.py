"""Bytes to samples: one grammar, one set of units and one clock, for streams and files alike.

Terms used throughout:

    stamp    a timestamp as the board sent it, in its own unit
    tick     the seconds in one unit of a stamp
    period   the seconds between samples that the config states
    pace     the seconds between samples as measured
    bunch    rows that share a stamp, or nearly do, because they were stamped on arrival or by a coarse clock
    stretch  consecutive samples with no gap
    grid     the evenly spaced times, at the config's rate, onto which all sources are resampled
    slot     a place in a decoded row: one for each wanted channel, and a last one for the stamp
    subject  the sensor or node that some values are from, as `gyro` in "gyro: x=1 y=2 z=3"
"""
