"""Numbers as they are printed beside a threshold."""

import math


def limit(threshold: float) -> str:
    """Return two decimals, or three where the threshold has more."""
    return f"{threshold:.3f}".removesuffix("0")


def against(value: float, threshold: float, refer_below: bool = False) -> str:
    """Return two decimals, or three where two would put the value on the wrong side of the printed threshold."""
    sign = -1 if refer_below else 1
    refers, printed = sign * value >= sign * threshold, sign * float(limit(threshold))
    if (sign * float(f"{value:.2f}") >= printed) == refers:
        return f"{value:.2f}"
    thousandths, edge = math.floor(sign * value * 1000 + 0.5), round(printed * 1000)
    return f"{abs(max(thousandths, edge) if refers else min(thousandths, edge - 1)) / 1000:.3f}"
