"""Fitting what the device's health monitor needs."""
