from math import inf, nan

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heppr.metrics.intervals import Estimate
from heppr.report.rounding import round_estimate, round_p_value


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.827, 0.119, "0.83 ± 0.12"),
        (0.827, 0.367, "0.8 ± 0.4"),
        (0.827, 0.0354, "0.827 ± 0.035"),
        (0.827, 0.0355001, "0.83 ± 0.04"),
        (0.827, 0.0949, "0.83 ± 0.09"),
        (0.827, 0.0951, "0.83 ± 0.10"),
        (0.827, 0.09999, "0.83 ± 0.10"),
        (12345.6, 432.1, "12300 ± 400"),
        (-0.00004, 0.002, "0.0000 ± 0.0020"),
        (1.234e-6, 5e-8, "(1.23 ± 0.05)e-6"),
        (4.567e9, 2e7, "(4.567 ± 0.020)e9"),
        (1e9 + 0.123, 0.05, "1000000000.12 ± 0.05"),
    ],
)
def test_rule_of_the_particle_data_group(value, error, text):
    assert round_estimate(Estimate(value, value - error, value + error)).text() == text


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(1.0, 0.9954, 1.0), "1.000 +0.000 -0.005"),
        (Estimate(1.0, 0.79, 1.23), "1.00 ± 0.22"),
        (Estimate(1.0, 0.80, 1.24), "1.00 +0.24 -0.20"),
        (Estimate(-0.01, 0.0, 0.02), "-0.010 +0.030 +0.010"),
        (Estimate(441.0, 195.0, 10_262.0), "440 +9820 -250"),
        (Estimate(1.0, 1 - 1e-9, 1.004), "1.000 +0.004 -0.000"),
        (Estimate(1.0, 1.0, 39.5), "1 +38 -0"),
        (Estimate(nan, 99.99, inf), "> 99.9"),
        (Estimate(250.0, 80.0, inf), "250 (> 80)"),
        (Estimate(nan, 0.0, 1.0), "–"),
        (Estimate(inf), "–"),
        (Estimate(0.123456), "0.1235"),
        (Estimate(1.0, 1.0, 1.0), "1"),
    ],
)
def test_bounds_limits_and_gaps(estimate, text):
    assert round_estimate(estimate).text() == text


def test_a_p_value_at_its_floor_is_a_limit():
    assert [round_p_value(each, 0.0005).text() for each in (0.0005, 0.001, nan)] == ["< 0.0005", "0.001", "–"]
    assert round_p_value(0.0).text() == "< 1e-300"


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.floats(0.1, 10), st.integers(-30, 30))
def test_digits_read_back_within_a_part_of_the_error(value, down, ratio, power):
    value, down, up = (each * 10.0**power for each in (value, down, down * ratio))
    rounded = round_estimate(Estimate(value, value - down, value + up))
    scale = 10.0**rounded.exponent
    assert float(rounded.value) * scale == pytest.approx(value, abs=0.15 * max(up, down))
    assert float(rounded.errors[0]) * scale == pytest.approx(up, rel=0.2, abs=0)
    assert abs(float(rounded.errors[-1])) * scale == pytest.approx(down, rel=0.2, abs=0)
