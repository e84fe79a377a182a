"""Wilson's interval, without NumPy, so that the console can import it."""

import math

Z_95 = 1.959964


def compute_wilson_interval(win_count: int, game_count: int) -> tuple[float, float]:
    """Return the score interval of a win rate (Wilson, 1927)."""
    win_rate = win_count / game_count
    correction = Z_95**2 / game_count
    center = (win_rate + correction / 2) / (1 + correction)
    half_width = math.sqrt(win_rate * (1 - win_rate) * correction + correction**2 / 4)
    half_width /= 1 + correction
    low = min(max(center - half_width, 0.0), win_rate)
    high = max(min(center + half_width, 1.0), win_rate)
    return low, high
