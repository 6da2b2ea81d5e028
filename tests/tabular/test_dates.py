from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from terradiff.tabular.dates import AmbiguousDatesError, find_dates, read_dates

DAY = date(2021, 3, 25)


@pytest.mark.parametrize(
    "text",
    [
        *("2021-03-25", "2021/3/25", "20210325", "2021.03.25", "2021-03-25T23:30:00-08:00"),
        *("3/25/2021", "3/25/21 4:05 PM", "25.03.2021", "25. 3. 2021", "25-03-2021 00:00:00"),
        *("25-Mar-21", "March 25th, 2021", "Thu, 25 Mar 2021 at 10:00", "25MAR2021"),
        *("44280", "44280.75", "44280,75"),
        *("2021:03:25 10:43:43", "20210325T104343Z", "20210325104343"),
    ],
)
def test_usual_spellings(text):
    assert read_dates([text]) == {text: (DAY, DAY)}


def test_a_year_or_a_month_stands_for_all_its_days():
    year, *months = read_dates(["2016", "2021-02", "Feb 2021", "2/2021"]).values()
    assert year == (date(2016, 1, 1), date(2016, 12, 31))
    assert months == [(date(2021, 2, 1), date(2021, 2, 28))] * 3


@pytest.mark.parametrize("text", ["", "pending", "31/02/2021", "Mar-21", "210325", "45", "3/25"])
def test_what_is_no_date(text):
    assert read_dates([text]) == {text: None}


def test_one_date_settles_the_order_of_all_but_those_that_tell_their_own():
    spans = read_dates(["01/02/2024", "13/02/2024", "2024-01-02"])
    assert [str(span.first) for span in spans.values()] == [
        "2024-02-01",
        "2024-02-13",
        "2024-01-02",
    ]


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["01/01/2024", "01/02/2024"], "01/02/2024 could be day first or month first"),
        (["Thu 01/02/2024 4 PM"], "01/02/2024 could be"),
        (["21-03-25"], "could be day first or year first"),
        (["13/02/2024", "02/13/2024"], "13/02/2024 and 02/13/2024 do not"),
    ],
)
def test_an_order_is_never_guessed(texts, cause):
    with pytest.raises(AmbiguousDatesError, match=cause):
        read_dates(texts)


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")]
)
def test_the_order_can_be_given(order, day):
    assert str(read_dates(["01/02/03"], order)["01/02/03"].first) == day


@pytest.mark.parametrize("text", ["2021-03-25", "2020-12-31/2022-03-01"])
def test_days_print_as_they_are_read(text):
    assert str(read_dates([text])[text]) == text


def test_dates_are_found_in_a_name():
    found = find_dates("2016/m_3008601_20210325_20210231_620000.tif")
    assert found == [(date(2016, 1, 1), date(2016, 12, 31)), (DAY, DAY)]


PIECES = ["2021", "03", "31", "0", "9" * 30, "1e9", "Mar", "pm", "h", "T", "Z", "٣", "²", "nan"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, *"-/.: ,+\0"]), max_size=8).map("".join))
def test_any_text_is_a_date_or_none_or_ambiguous(text):
    spans = find_dates(text)
    with suppress(AmbiguousDatesError):
        spans += filter(None, read_dates([text]).values())
    assert all(span.first <= span.last for span in spans)
