"""What in a CSV file is a row, and what is not: headers, footnotes and quotes that never close."""

import pytest

import lakelore

from support.scans import scanned

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

STATES = "state,code,n\nOhio,OH,4\nUtah,UT,5\nNew Mexico,NM,6\n"
NUMBERED = "id,name,n\n1,Ohio,4\n2,Utah,5\n3,Iowa,6\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return scanned(tmp_path / "t.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        STATES + '"Note: people may be counted in more than one state.",,\n',
        STATES + "Source: Census, 2020\n",
        STATES + ',,\n"* Figures are\nprovisional",,\nRounded,,\n\n',
        STATES + "Some people are counted in more than one state",
        STATES + "Exported on 2024-01-15,,\n",
        STATES + "Source:,Census,\n",
        STATES + "\nCompiled by the office\n",
        (STATES + "(3 rows)\n").replace("\n", "\r\n"),
        NUMBERED + "Provisional figures,,\n",
        "n\n4\n5\n6\nSource: Census\n",
    ],
)
def test_a_footnote_is_no_row(read, text):
    with pytest.warns(UserWarning, match=r"from line [56] on is taken for a footnote"):
        assert read(text)["n"].to_pylist() == [4, 5, 6]


@pytest.mark.parametrize(
    "text",
    [
        STATES + "District of Columbia,,\n",
        STATES + "Note: odd,NO,7\n",
        STATES + "Migrate the billing database to the new server,,\n",
        (STATES + "Migrate the billing database to the new server,,\n").replace("\n", "\r\r\n"),
        STATES + "Exported goods,,\n",
        STATES + "Copyright review,,\n",
        STATES + "#1042 Fix the login,,\n",
        STATES + "* Puerto Rico,PR,\n",
        NUMBERED + "4,,\n",
        "text,n\nIt broke,1\nNot as hoped,\nFine,2\nIt came late and one end of the box was torn open,\n",
        "tag,n\n# one of them,1\n# two of them,2\nother,3\n# three of them,\n",
    ],
)
def test_a_row_with_one_cell_filled_is_a_row(read, text):
    assert len(read(text)) == 4


def test_a_repeated_header_is_no_row(read):
    with pytest.warns(UserWarning, match="header is repeated"):
        assert read(STATES * 2)["n"].to_pylist() == [4, 5, 6] * 2


@pytest.mark.parametrize(
    "text",
    [
        "1|AAAB|2001-09-03||Y|2531\n2|AAAC|2001-09-04|2003-01-01|N|1564\n",
        "Ann,2024-01-15\nBo,2024-02-03\n",
        "Ann,2019\nBo,2020\n",
        "Ann,NA,1.5\nBo,3,2.5\n",
        "00123,Ann\n00456,Bo\n",
        "5f82-c2d9,Ann\n8bd1-a045,Bo\n",
        "Ann,open\nBo,open\nCy,shut\nDi,open\n",
        "1,Ann\n",
        "1\n2\n3\n",
    ],
)
def test_a_first_row_is_not_taken_for_names(read, text):
    with pytest.raises(lakelore.TableError, match="line 1 looks like a row of data"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nPeru,5,6.5\nChad,7,8\n",
        "country,2024-01-01\nPeru,5\nChad,7\n",
        "id,1,2\n1,5,6\n2,7,8\n",
        ",name\n0,Ann\n1,Bo\n",
        "col1,col2\nval1,val2\nval3,val4\n",
        "name,type\nname,text\ntype,text\n",
    ],
)
def test_odd_names_are_still_names(read, text):
    assert len(read(text)) == 2


@pytest.mark.parametrize(
    "rest", ["3,x\n4,y\n", '3,x\n4,"y"\n5,z\n', '3,x\n4,"y, z"\n5,"z"', '3,5" nail\n', "", '3,x\r4,"y"\r']
)
def test_a_quote_that_is_never_closed_is_an_error(read, rest):
    with pytest.raises(lakelore.TableError, match="a quote on line 3 is never closed"):
        read(f'id,note\n1,ok\n2,"unclosed\n{rest}')


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ('5" nail', '5" nail'),
        ('"Big" tent', "Big tent"),
        (' "a, b" ', "a, b"),
        ('"C:\\dir\\"', "C:\\dir\\"),
        (r'"say \"hi\", ok"', 'say "hi", ok'),
        (r'"5\", x\\y"', '5", x\\y'),
        (r'"\""', '"'),
        (r'"{\"a\":\"x\",\"b\":1}"', '{"a":"x","b":1}'),
    ],
)
def test_quotes_as_people_and_spark_write_them(read, cell, value):
    assert read(f'id,note,n\n1,{cell},1\n2,"two\nlines",2\n3,x,3\n')["note"].to_pylist() == [value, "two\nlines", "x"]
