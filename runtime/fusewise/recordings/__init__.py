"""Recorded files to samples.

In the order in which they are made:

    Sheet      one file, with its layout
    Part       a sheet, matched to some of the config's channels
    Take       the parts that were recorded together: one file, or one for each sensor
    Entry      a take, with what its path says (its Origin) and any labelled spans
    Piece      an unbroken stretch of a take, resampled to the config's rate
    Recording  the rows of a piece that have one label and one group
"""
