"""Proposes orders by named rules, over an allocation optimiser."""

from maproom.expert.allocation import allocate

__all__ = ["allocate"]
