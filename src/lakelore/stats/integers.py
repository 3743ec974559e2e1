"""Arithmetic on integers of any size, which a float would round."""


def ceil_div(dividend: int, divisor: int) -> int:
    return -(dividend // -divisor)
