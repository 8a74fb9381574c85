"""Settings as Python callers give them."""

from datetime import date

import pytest

from loadkin import ForecastSettings, LoadkinError, MarketSettings


def test_one_value_stands_for_a_list_of_one():
    given = ForecastSettings(by="feeder", quantiles=0.5, extra_holidays="2024-12-24")
    assert given == ForecastSettings(by=["feeder"], quantiles=[0.5], extra_holidays=[date(2024, 12, 24)])
    assert MarketSettings(series=12).series == ("12",)


def test_a_location_is_a_pair_in_any_form():
    assert ForecastSettings(location="51.5,-0.13") == ForecastSettings(location=[51.5, -0.13])
    for wrong in ((51.5, -0.13, 20), (151.2, -33.9)):
        with pytest.raises(LoadkinError, match="--location"):
            ForecastSettings(location=wrong)
