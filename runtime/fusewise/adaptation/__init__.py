"""The state that is kept between windows: sensor health, the choice of architecture, and `state`."""
