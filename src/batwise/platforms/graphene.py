"""Graphene, a cluster of Grid'5000 in Nancy, by the figures of its calibration for SimGrid."""

from batwise.platforms.simgrid import Link

CABINETS = (39, 35, 30, 40)
SPEED = 16.673e9
HOST_LINK = Link(bandwidth=125e6, latency=24e-6, both_ways=187.5e6)
UPLINK = Link(bandwidth=1162.5e6, latency=1.5e-6, both_ways=1511.25e6)
