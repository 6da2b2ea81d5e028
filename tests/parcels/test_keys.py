import pytest

from terradiff.parcels.keys import lost_digits, match_keys


@pytest.mark.parametrize(
    ("key", "name"),
    [
        *((key, "012-003-04") for key in ("1200304", "01200304", "12-3-4", "012 003 04")),
        *((key, "001200304") for key in ("1200304.0", "1,200,304.00", '="001200304"', "'1200304")),
        ("1.200304E+06", "1200304"),
        ("r12a", "R-12A"),
        ("12.034.00", "12-034-00"),
        ("123.0", "123.0"),
    ],
)
def test_a_worn_key_finds_its_zone(key, name):
    assert match_keys([key], [name, "1230", "12003040"]) == {key: [name]}


@pytest.mark.parametrize(("key", "name"), [("1-23", "12-3"), ("123.0", "1230"), ("120", "12")])
def test_another_key_does_not(key, name):
    assert match_keys([key], [name]) == {key: []}


def test_an_exact_key_is_trusted_unless_others_lost_their_zeros():
    names = ["0123", "123", "0456"]
    assert match_keys(["123", "0456"], names)["123"] == ["123"]
    assert match_keys(["123", "456"], names)["123"] == ["0123", "123"]


def test_a_number_that_was_cut_short_matches_nothing():
    assert lost_digits("1.23E+11")
    assert not lost_digits("1.23E+2")
    assert match_keys(["1.23E+11"], ["123000000000", "123E11"]) == {"1.23E+11": []}
