import pytest
from hypothesis import given
from hypothesis import strategies as st

from sumsift.evaluation.metrics.facts import Facts, Rival
from sumsift.evaluation.metrics.tables import tables_as_prose


@pytest.mark.parametrize(
    ("stated", "same", "other"),
    [
        ("$1,750,000", "$1.75 million", "$17.5 million"),
        ("€320k", "320,000 euros", "320,000 dollars"),
        ("1.2bn pounds", "£1,200m", "£120m"),
        ("USD 3.5B", "$3,500 million", "$3.5 million"),
        ("45 cents", "$0.45", "$45"),
        ("2.500.000", "2.5m", "25m"),
        ("₹25,00,000", "25 lakh rupees", "25 crore rupees"),
        ("three thousand four hundred", "3,400", "4,300"),
        ("twenty-five", "25", "20"),
        ("two and a half million", "2,500,000", "2,000,000"),
        ("half a million", "500,000", "50,000"),
        ("two dozen", "24", "12"),
        ("twelve per cent", "12%", "20%"),
        ("50 basis points", "0.5 percentage points", "5 percentage points"),
        ("1,500 mg", "1.5 g", "1,500 g"),
        ("90 minutes", "1.5 hours", "1.9 hours"),
        ("half an hour", "30 minutes", "50 minutes"),
        ("18 months", "1.5 years", "18 years"),
        ("2,487,300", "2.5 million", "2.4 million"),
        ("2,487,300", "more than 2 million", "nearly 2 million"),
        ("39,870", "about 40,000", "40,000"),
        ("1,140", "over 1,000", "under 1,000"),
        ("2023-11-14", "November 14th, 2023", "November 4th, 2023"),
        ("14/11/2023", "November 2023", "October 2023"),
        ("05/03/2024", "5 March 2024", "03/05/2024"),
        ("14-Nov-2023", "14.11.2023", "14.11.2022"),
        ("Feb. 9, 2021", "2021-02-09", "2021-09-02"),
        ("twenty-first of May", "May 21", "May 12"),
        ("21:05", "9:05 pm", "9:05 am"),
        ("7.15pm", "19:15", "07:15"),
        ("noon", "12:00", "midnight"),
        ("quarter to seven", "18:45", "19:15"),
        ("seven o'clock", "7 pm", "8 pm"),
    ],
)
def test_a_figure_is_compared_by_its_value(stated, same, other):
    facts = Facts(f"It was {stated} then.")
    assert facts.in_own_notation(f"It was {same}.") == f"It was {stated}."
    assert facts.kinds_of_new(f"It was {same}.") == 0
    assert facts.in_own_notation(f"It was {other}.") == f"It was {other}."
    assert facts.kinds_of_new(f"It was {other}.") > 0


@pytest.mark.parametrize(
    ("document", "claim", "new"),
    [
        ("It will cost $2-3 million.", "It will cost $2 million to $3 million.", 0),
        ("It ran from 05/03/2024 to 25/03/2024.", "It began on 3 May 2024.", 1),
        ("It failed at 2024-03-05T15:30:00Z.", "It failed on 5 March at 3:30 pm.", 0),
        ("In 2024 it opened on 5 March.", "It opened on 5 March 2024.", 0),
        ("It opened on 5 March.", "It opened on 5 March 2024.", 1),
        ("We meet at 7.", "We meet at 7 pm.", 0),
        ("Half of them left.", "So 50% left.", 0),
        ("Sales rose in the third quarter.", "Sales rose in Q3.", 0),
        ("It has 5m users.", "It has 5 users.", 1),
        ("It cost $2.4 million.", "It cost $2 million.", 1),
        ("June was wet.", "It rained in June.", 0),
        ("It took a year.", "It took 12 months.", 0),
        ("She takes 12.4 mg.", "She takes 12 mg.", 1),
    ],
)
def test_a_figure_is_read_in_its_context(document, claim, new):
    assert min(Facts(document).kinds_of_new(claim), 1) == new


@pytest.mark.parametrize("claim", ["Her B12 was low on the 21st.", "It rose 12%.", "So 50 left."])
def test_a_spelling_that_would_make_nonsense_is_not_taken(claim):
    assert Facts("Half of twelve tests took twenty-one days.").in_own_notation(claim) == claim


def test_a_rival_has_the_figure_that_the_document_gives_for_the_same_thing():
    facts = Facts("Earnings per share were $3.15, including a $0.04 charge. Sales rose 9%.")
    assert facts.rivals("Earnings per share $0.04.") == [Rival("Earnings per share $3.15.", True)]
    assert facts.rivals("Earnings per share $3.15.") == []


def test_figures_that_changed_places_are_put_right_together():
    facts = Facts("Revenue rose to $88 million, while profit fell to $7 million.")
    rivals = facts.rivals("Revenue was $7 million and profit $88 million.")
    assert rivals[0].text == "Revenue was $88 million and profit $7 million."


PIECES = "1 0 31 2024 . , : / - $ m % May pm noon half a an one hundred and of over to first T | ²"
TEXT = st.lists(st.sampled_from([*PIECES.split(), " ", " ", "\t", "\n", "9" * 5000])).map("".join)


@given(TEXT, TEXT)
def test_any_text_can_be_checked(document, claim):
    facts = Facts(tables_as_prose(document))
    assert 0 <= facts.kinds_of_new(claim) <= 3
    assert all(rival.text for rival in facts.rivals(facts.in_own_notation(claim)))


@pytest.mark.parametrize(
    "table",
    [
        "| Office | Head | Sales ($m) |\n|:--|--|--:|\n| **Oslo** | Ann | 1.5 |\n| Lima | | 2 |",
        "Office | Head | Sales ($m)\nOslo | Ann | 1.5\nLima | | 2",
        "Office\tHead\tSales ($m)\r\nOslo\tAnn\t1.5\r\nLima\t\t2",
    ],
)
def test_a_cell_stands_with_its_row_its_column_and_its_unit(table):
    assert list(filter(None, tables_as_prose(f"Results\n{table}\nThe end.").splitlines())) == [
        "Results",
        "For Office Oslo, Head is Ann, Sales is $1.5 million.",
        "For Office Lima, Sales is $2 million.",
        "The end.",
    ]


def test_each_part_of_a_wide_row_names_the_row():
    table = "\t".join("kabcdefg") + "\nOslo\t" + "\t".join("1234567")
    assert tables_as_prose(table).strip().endswith("e is 5.\n\nFor k Oslo, f is 6, g is 7.")


@pytest.mark.parametrize(
    "text",
    [
        "Home | News | Sport\nIt rained.",
        "Name\tAnn\nTown\tOslo\nAge\t34",
        "Name\tAnn\nAge\t34",
        "Ann\tHello\nBo\tHi there",
        "2024-03-05 | ERROR | disk full\n2024-03-06 | INFO | restarted",
        "\tAn indented line.\n\tAnother.",
    ],
)
def test_what_has_no_header_stays_as_it_is(text):
    assert tables_as_prose(text) == text
